"""Each binding against PyTorch, with options that all differ. The C++ tests cover the operations themselves."""

import random

import numpy as np
import pytest
import torch
from oracle import assert_same_function
from torch.nn import functional as F

import tegel
from tegel import ops

# The inputs' shapes, the call with an output after them, and the oracle.
CASES = {
    "fill": ([(3, 5)], lambda x, out: ops.fill(out, 2.5), lambda x: torch.full_like(x, 2.5)),
    "copy": ([(3, 5)], lambda x, out: ops.copy(x.T, out), lambda x: x.T),
    "leaky_relu": ([(3, 5)], lambda x, out: ops.leaky_relu(x, out, 0.2), lambda x: F.leaky_relu(x, 0.2)),
    "matmul": ([(2, 33, 17), (17, 9)], ops.matmul, torch.matmul),
    "attention": (
        [(2, 3, 19, 8), (2, 3, 23, 8), (2, 3, 23, 8)],
        lambda *tensors: ops.attention(*tensors, causal=True, scale=0.2),
        lambda *tensors: F.scaled_dot_product_attention(*tensors, is_causal=True, scale=0.2),
    ),
    "pool1d": (
        [(3, 41)],
        lambda x, out: ops.pool1d(x, out, 5, stride=3, padding=(2, 1), kind="sum"),
        lambda x: F.pad(x, (2, 1)).unfold(1, 5, 3).sum(-1),
    ),
    "dilated pool1d": (
        [(3, 41)],
        lambda x, out: ops.pool1d(x, out, 4, stride=2, padding=1, dilation=3, kind="max"),
        lambda x: F.max_pool1d(x, 4, 2, 1, 3),
    ),
    "pool2d": (
        [(2, 19, 23)],
        lambda x, out: ops.pool2d(x, out, (3, 4), stride=(2, 3), padding=(1, 2), dilation=(1, 2), kind="max"),
        lambda x: F.max_pool2d(x, (3, 4), (2, 3), (1, 2), (1, 2)),
    ),
    "conv1d": (
        [(2, 4, 41), (8, 1, 3)],
        lambda x, w, out: ops.conv1d(x, w, out, stride=3, padding=(5, 1), dilation=2, groups=4),
        lambda x, w: F.conv1d(F.pad(x, (5, 1)), w, stride=3, dilation=2, groups=4),
    ),
    "conv2d": (
        [(2, 4, 11, 13), (6, 2, 3, 2)],
        lambda x, w, out: ops.conv2d(x, w, out, stride=(1, 2), padding=((1, 0), (2, 3)), dilation=(2, 3), groups=2),
        lambda x, w: F.conv2d(F.pad(x, (2, 3, 1, 0)), w, stride=(1, 2), dilation=(2, 3), groups=2),
    ),
    "softmax": ([(7, 33)], ops.softmax, lambda x: x.softmax(-1)),
    "log_softmax": ([(7, 33)], lambda x, out: ops.log_softmax(x, out, 0), lambda x: x.log_softmax(0)),
    "layer_norm": (
        [(7, 33), (33,), (33,)],
        lambda x, w, b, out: ops.layer_norm(x, out, weight=w, bias=b, epsilon=0.1),
        lambda x, w, b: F.layer_norm(x, (33,), w, b, 0.1),
    ),
    "rms_norm": (
        [(3, 7, 5)],
        lambda x, out: ops.rms_norm(x, out, axes=2, epsilon=0.1),
        lambda x: F.rms_norm(x, (7, 5), eps=0.1),
    ),
    "transpose": ([(3, 7, 5)], lambda x, out: ops.transpose(x, out, 0, 1), lambda x: x.transpose(0, 1)),
    "permute": ([(3, 7, 5)], lambda x, out: ops.permute(x, out, (2, 0, 1)), lambda x: x.permute(2, 0, 1)),
}


@pytest.mark.parametrize("name", CASES)
def test_against_torch(name, device):
    shapes, call, oracle = CASES[name]
    torch.manual_seed(0)
    inputs = [torch.randn(shape, device=device) for shape in shapes]
    expected = oracle(*(x.double() for x in inputs)).float()
    out = torch.full(expected.shape, torch.nan, device=device)
    assert call(*inputs, out) is out
    torch.testing.assert_close(out, expected)


@pytest.mark.parametrize("length", [1594, 1596])
def test_permute_of_lines_that_are_no_whole_runs(length, device):
    x = torch.randn(7, 2, 3, length, device=device).bfloat16()
    assert torch.equal(ops.permute(x, None, (0, 2, 1, 3)), x.permute(0, 2, 1, 3))


def test_permutes_of_random_shapes(device):
    rng = random.Random(0)
    for _ in range(24):
        shape = [rng.choice([2, 3, 4, 6, 9, 31, 50]) for _ in range(rng.randint(1, 3))] + [rng.randint(2, 300)]
        rng.shuffle(shape)
        axes = rng.sample(range(len(shape)), len(shape))
        x = torch.randn(shape, device=device).bfloat16()[..., rng.randrange(2) :]
        assert torch.equal(ops.permute(x, None, axes), x.permute(axes)), (shape, axes)


@pytest.mark.parametrize("length", [2, 4, 12, 24, 84])
def test_norms_of_many_short_lines(length, device):
    torch.manual_seed(0)
    x, weight = (torch.randn(shape, device=device).bfloat16() for shape in [(600_001 // length, length), (length,)])
    expected = F.rms_norm(x.double(), (length,), weight.double(), 1e-5)
    torch.testing.assert_close(ops.rms_norm(x, weight=weight), expected.bfloat16())


@pytest.mark.parametrize("name", [name for name in CASES if name != "fill"])
def test_without_out_it_allocates_and_carries_gradients(name, device):
    shapes, call, oracle = CASES[name]
    torch.manual_seed(0)
    assert_same_function(lambda *x: call(*x, None), oracle, [torch.randn(shape, device=device) for shape in shapes])


@pytest.mark.parametrize("name", [name for name in CASES if name != "fill"])
def test_numpy_gets_an_array(name):
    shapes, call, oracle = CASES[name]
    torch.manual_seed(0)
    inputs = [torch.randn(shape) for shape in shapes]
    found = call(*(x.numpy() for x in inputs), None)
    assert isinstance(found, np.ndarray)
    torch.testing.assert_close(torch.from_numpy(found), oracle(*(x.double() for x in inputs)).float())


def test_scaled_matmul(device):
    torch.manual_seed(0)
    a, b = (torch.randint(-4, 5, shape, device=device).to(torch.float8_e4m3fn) for shape in [(33, 48), (17, 48)])
    a_scales, b_scales = torch.rand(33, 1, device=device), torch.rand(1, 17, device=device)
    expected = a.double() @ b.double().T * a_scales * b_scales
    torch.testing.assert_close(ops.scaled_matmul(a, a_scales, b.T, b_scales), expected.float())


@pytest.mark.parametrize(("precision", "bound"), [("split", 5e-5), ("bf16x3", 3e-4)])
def test_split_floats(precision, bound, device):
    torch.manual_seed(0)
    a, b = torch.rand(3, 131, 517, device=device) * 2 - 1, torch.rand(67, 517, device=device).T * 2 - 1
    assert (ops.matmul(a, b, precision=precision) - a.double() @ b.double()).abs().max() < bound


def test_tf32_rounds_its_operands():
    a = torch.full((1, 1), 1 + 2**-12)
    assert ops.matmul(a, a, torch.empty(1, 1)) > 1
    assert ops.matmul(a, a, torch.empty(1, 1), precision="tf32") == 1


def test_wrong_calls():
    x = torch.ones(7, 33)
    with pytest.raises(tegel.ArgumentError, match=r"^softmax: .*\(7, 32\)"):
        ops.softmax(x, torch.empty(7, 32))
    with pytest.raises(tegel.ArgumentError, match="'kind': it is 'min'"):
        ops.pool1d(x, x, 3, kind="min")
    with pytest.raises(tegel.ArgumentError, match=r"'padding'.*one number or two"):
        ops.conv1d(x, x, x, padding=(1, 2, 3))
    with pytest.raises(TypeError, match="'bias'"):
        ops.layer_norm(x, x, weight=x)
    with pytest.raises(tegel.ArgumentError, match=r"^matmul: .*\(7, 33\)"):
        ops.matmul(x, x)
    with pytest.raises(tegel.ArgumentTypeError, match="the first input is a list"):
        ops.softmax([1.0])

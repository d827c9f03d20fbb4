"""The fused layers, the loss, and the gradients of rows."""

import math

import pytest
import torch
from conftest import needs_gpu
from oracle import assert_near, assert_same_function, randn, ways
from torch.nn import functional as F

import tegel
from tegel import ops

ACTIVATIONS = {
    "none": lambda x: x,
    "relu": F.relu,
    "gelu": F.gelu,
    "gelu_tanh": lambda x: F.gelu(x, approximate="tanh"),
    "silu": F.silu,
}
slow = pytest.mark.slow
# Several rows in a tile, one, and a row in several tiles.
lengths = pytest.mark.parametrize("length", [33, pytest.param(2001, marks=slow), pytest.param(17003, marks=slow)])


@ways
@pytest.mark.parametrize("kind", ["gelu_tanh", *(pytest.param(kind, marks=slow) for kind in ["relu", "gelu", "silu"])])
def test_activate(way, kind):
    [x] = randn(way, (67, 71))
    x[0, :2] = torch.tensor([-3e4, 3e4])
    assert_same_function(
        lambda x: ops.activate(x.T, kind=kind, check=way[2])[2:], lambda x: ACTIVATIONS[kind](x.T)[2:], [x]
    )
    assert ops.activate(x, kind=kind)[0, :2].tolist() == [0, x[0, 1]]


@ways
@pytest.mark.parametrize(
    "sizes",
    [(35, 67, 45), *(pytest.param(sizes, marks=slow) for sizes in [(1, 77, 300), (300, 264, 136), (9, 8, 5001)])],
)
def test_linear(way, sizes):
    m, n, k = sizes
    assert_same_function(
        lambda x, w, b, r: ops.linear(x, w / 8, bias=b, activation="gelu_tanh", residual=r, check=way[2]),
        lambda x, w, b, r: ACTIVATIONS["gelu_tanh"](F.linear(x, w / 8, b)) + r,
        randn(way, (2, m, k), (n, k), (n,), (2, m, n)),
    )


@ways
@pytest.mark.parametrize("biases", [0, 1])
def test_linear_keeps_its_preactivation(way, biases):
    assert_same_function(
        lambda x, w, b=None: ops.linear(x, w / 8, bias=b, activation="gelu_tanh", check=way[2]),
        lambda x, w, b=None: ACTIVATIONS["gelu_tanh"](F.linear(x, w / 8, b)),
        randn(way, (135, 45), (131, 45), *[(131,)] * biases),
    )


@ways
def test_linear_adds_to_its_residual_in_place(way):
    x, weight, total = randn(way, (35, 45), (67, 45), (35, 67))
    expected = total.double() + ACTIVATIONS["gelu_tanh"](F.linear(x.double(), weight.double()))
    assert_near(ops.linear(x, weight, total, activation="gelu_tanh", residual=total, check=way[2]), expected, way[1])


@ways
@lengths
@pytest.mark.parametrize("name", ["softmax", "log_softmax"])
def test_softmax(way, length, name):
    ours = getattr(ops, name)
    assert_same_function(lambda x: ours(x, check=way[2]), lambda x: getattr(x, name)(-1), randn(way, (11, length)))


@ways
@lengths
def test_norms(way, length):
    x, residual, weight, bias = randn(way, (3, 7, length), (3, 7, length), (length,), (length,))
    check = {"check": way[2]}
    assert_same_function(
        lambda x, w, b: ops.layer_norm(x, weight=w, bias=b, **check),
        lambda x, w, b: F.layer_norm(x, w.shape, w, b),
        [x, weight, bias],
    )
    assert_same_function(
        lambda x, w: ops.rms_norm(x, weight=w, epsilon=0.1, **check),
        lambda x, w: F.rms_norm(x, w.shape, w, 0.1),
        [x, weight],
    )
    assert_same_function(
        lambda x, r, w, b: ops.add_layer_norm(x, r, weight=w, bias=b, activation="gelu_tanh", **check),
        lambda x, r, w, b: (ACTIVATIONS["gelu_tanh"](F.layer_norm(x + r, w.shape, w, b)), x + r),
        [x, residual, weight, bias],
    )
    assert_same_function(
        lambda x, r: ops.add_rms_norm(x, r, activation="gelu_tanh", **check),
        lambda x, r: (ACTIVATIONS["gelu_tanh"](F.rms_norm(x + r, [length], eps=1e-5)), x + r),
        [x, residual],
    )


@needs_gpu
@pytest.mark.parametrize("length", [768, 1000, 5120, 8192, 10000, 16384])
def test_norms_of_more_rows_than_blocks(length):
    assert_same_function(
        lambda x, r, w, b: ops.add_layer_norm(x, r, weight=w, bias=b),
        lambda x, r, w, b: (F.layer_norm(x + r, w.shape, w, b), x + r),
        randn(("cuda", torch.bfloat16), (6001, length), (6001, length), (length,), (length,)),
    )


@ways
def test_only_the_total_of_a_norm_is_used(way):
    assert_same_function(lambda *x: ops.add_rms_norm(*x, check=way[2])[1], torch.add, randn(way, (5, 33), (5, 33)))


@ways
def test_norms_of_many_rows_and_huge_values(way):
    x, weight = randn(way, (201 if way[2] else 20001, 33), (33,))
    assert_same_function(
        lambda x, w: ops.rms_norm(x * 2.0**100, weight=w, check=way[2]),
        lambda x, w: F.rms_norm(x, [33], w, 0),
        [x, weight],
    )


@ways
@lengths
@pytest.mark.parametrize("reduction", ["mean", "none"])
def test_cross_entropy(way, length, reduction):
    [logits] = randn(way, (3, 7, length))
    labels = (torch.arange(21, device=way[0]) * (length - 1) // 20).view(3, 7)
    labels[1, 2] = -100
    logits[0, 0, 1:9] = -math.inf
    assert_same_function(
        lambda x: ops.cross_entropy(x * 4, labels, reduction=reduction, check=way[2]),
        lambda x: F.cross_entropy(x.mT * 4, labels, reduction=reduction),
        [logits],
    )


@ways
@lengths
def test_cross_entropy_puts_its_gradient_in_place(way, length):
    [logits] = randn(way, (13, length))
    labels = torch.arange(13, device=way[0])
    exact = logits.double().requires_grad_()
    expected = F.cross_entropy(exact, labels, ignore_index=5, reduction="none")
    losses = torch.full([13], math.nan, device=way[0])
    ops.cross_entropy(logits, labels.int(), losses, grad_logits=logits, ignore_index=5, check=way[2])
    assert_near(losses, expected, torch.float32)
    assert_near(logits, torch.autograd.grad(expected.sum(), exact)[0], way[1])


@needs_gpu
@pytest.mark.parametrize("length", [50257, 128256, 170001])
def test_cross_entropy_of_many_long_rows(length):
    logits = randn(("cuda", torch.bfloat16), (701, length + -length % 8))[0][:, :length]
    labels = torch.arange(701, device="cuda") * (length - 1) // 700
    exact = logits.double().requires_grad_()
    expected = F.cross_entropy(exact, labels, ignore_index=0, reduction="none")
    losses = torch.full([701], math.nan, device="cuda")
    ops.cross_entropy(logits, labels, losses, grad_logits=logits, ignore_index=0)
    assert_near(losses, expected, torch.float32)
    torch.testing.assert_close(logits.double(), torch.autograd.grad(expected.sum(), exact)[0], rtol=2**-7, atol=0)


@ways
@pytest.mark.parametrize("classes", [33, pytest.param(2003, marks=slow)])
@pytest.mark.parametrize("reduction", ["mean", "none"])
def test_linear_cross_entropy(way, classes, reduction):
    labels = (torch.arange(21, device=way[0]) * (classes - 1) // 20).view(3, 7)
    labels[1, 2] = -100
    assert_same_function(
        lambda x, w: ops.linear_cross_entropy(x, w / 8, labels, reduction=reduction, check=way[2]),
        lambda x, w: F.cross_entropy(F.linear(x, w / 8).mT, labels, reduction=reduction),
        randn(way, (3, 7, 45), (classes, 45)),
    )


@pytest.mark.parametrize("label", [33, -1, 2**32 + 1])
def test_bad_label(device, label):
    x = torch.ones(2, 33, device=device)
    with pytest.raises(tegel.KernelError, match=f"row 1 has label {label} but there are 33 classes"):
        ops.cross_entropy(x, torch.tensor([0, label], device=device)).cpu()
        ops.copy(x)


def test_no_rows(device):
    x, weight = (torch.ones(shape, device=device, requires_grad=True) for shape in [(0, 33), (33,)])
    ops.rms_norm(x, weight=weight).sum().backward()
    assert weight.grad.tolist() == [0] * 33

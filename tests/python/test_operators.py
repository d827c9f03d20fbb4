"""The ready operations as PyTorch's operators."""

import pytest
import torch
from conftest import needs_gpu
from oracle import assert_near, randn
from torch.autograd import forward_ad
from torch.nn import functional as F
from torch.utils._python_dispatch import TorchDispatchMode

from tegel import ops


def layer(x, weight, gain, labels):
    hidden, total = ops.add_rms_norm(x, x, weight=gain, activation="gelu_tanh")
    heads = ops.linear(hidden, weight, bias=gain, activation="gelu_tanh").unflatten(-1, (2, 16)).transpose(1, 2)
    mixed = ops.attention(heads, heads, heads, causal=True).transpose(1, 2).flatten(2)
    return ops.cross_entropy(ops.matmul(ops.layer_norm(mixed + total), ops.softmax(weight)), labels)


def inputs_of_layer(device, length=19):
    floats = randn((device, torch.float32), (2, length, 32), (32, 32), (32,))
    return [*(x.requires_grad_() for x in floats), torch.arange(2 * length, device=device).view(2, length) % 32]


def loss_and_gradients(function, inputs):
    loss = function(*inputs)
    return [loss.detach(), *torch.autograd.grad(loss, inputs[:3])]


class Recorder(TorchDispatchMode):
    def __init__(self):
        super().__init__()
        self.calls = {}

    def __torch_dispatch__(self, op, types, args=(), kwargs=None):
        if op.namespace == "tegel":
            self.calls.setdefault(op, args)
        return op(*args, **(kwargs or {}))


def test_opcheck(device):
    inputs = inputs_of_layer(device)
    x, weight = inputs[0][0], inputs[1]
    with Recorder() as forward:
        loss = layer(*inputs) + ops.grouped_matmul(x, weight[None], torch.tensor([19], device=device)).sum()
        loss += ops.linear_cross_entropy(x, weight, inputs[3][0])
        loss += ops.self_attention(x[:18].view(1, 6, 3, 2, 16), causal=True).sum()
        loss += ops.quantized_linear(x, *ops.quantize_weight(weight.detach())).sum()
        loss += ops.pool2d(ops.conv2d(x[None], weight[:2, None, None, :3]), size=2).sum()
    with Recorder() as backward:
        loss.backward()
    assert len(forward.calls | backward.calls) >= 18
    for op, given in (backward.calls | forward.calls).items():
        wanted = [op in forward.calls and isinstance(x, torch.Tensor) and x.requires_grad for x in given]
        leaves = [
            x.detach().requires_grad_(w) if isinstance(x, torch.Tensor) else x
            for x, w in zip(given, wanted, strict=True)
        ]
        torch.library.opcheck(op, leaves)


@pytest.mark.parametrize("backend", ["aot_eager", pytest.param("inductor", marks=pytest.mark.slow)])
def test_compiles_whole(device, backend):
    torch.compiler.reset()
    compiled = torch.compile(layer, fullgraph=True, backend=backend)
    for length in (19, 23):
        inputs = inputs_of_layer(device, length)
        torch.testing.assert_close(loss_and_gradients(compiled, inputs), loss_and_gradients(layer, inputs))


def test_results_follow_each_call_of_many():
    for _ in range(2):
        for length in range(1, 300):
            x = torch.arange(2.0 * length).view(2, length)
            assert torch.equal(ops.transpose(x), x.T) and torch.equal(ops.transpose(x, first=1), x)
    assert ops.transpose(x.numpy()).tolist() == x.T.tolist()


def test_odd_tensors_take_the_dispatcher():
    x = torch.linspace(-1, 1, 9).view(3, 3)
    torch.testing.assert_close(ops.softmax(torch._neg_view(x)), (-x).softmax(-1))
    with torch.inference_mode():
        assert ops.softmax(x).is_inference()


def test_follows_autocast(device):
    x, weight = (x.requires_grad_() for x in randn((device, torch.float32), (19, 32), (24, 32)))
    with torch.autocast(device, torch.bfloat16):
        found, expected = ops.linear(x, weight), F.linear(x, weight)
        assert (found.dtype, ops.softmax(found).dtype) == (expected.dtype, expected.softmax(-1).dtype)
    assert_near(found, expected.double(), torch.bfloat16)
    assert torch.autograd.grad(found.sum(), x)[0].dtype == torch.float32


def test_a_second_derivative_is_right_or_raises():
    x = torch.linspace(-1, 1, 9).view(3, 3).requires_grad_()

    def second(function):
        [first] = torch.autograd.grad(function(x).square().sum(), x, create_graph=True)
        return torch.autograd.grad(first.square().sum(), x)

    torch.testing.assert_close(second(lambda x: ops.matmul(x, x)), second(lambda x: x @ x))
    torch.testing.assert_close(second(lambda x: ops.linear(x, x.T, bias=x[0])), second(lambda x: x @ x + x[0]))
    labels = torch.tensor([2, 1, 0])
    torch.testing.assert_close(
        second(lambda x: ops.linear_cross_entropy(x, x, labels, ignore_index=1)),
        second(lambda x: F.cross_entropy(x @ x.T, labels, ignore_index=1)),
    )
    for function in (ops.softmax, ops.layer_norm, lambda x: ops.activate(x, kind="gelu_tanh")):
        with pytest.raises(RuntimeError, match=r"no autograd formula|has no gradient"):
            second(function)


def test_transforms_reach_the_operators():
    x = torch.linspace(-1, 1, 9).view(3, 3).requires_grad_()
    found, expected = (
        torch.autograd.grad(y, x, torch.eye(9).view(9, 3, 3), is_grads_batched=True)
        for y in (ops.softmax(x), x.softmax(-1))
    )
    torch.testing.assert_close(found, expected)
    torch.testing.assert_close(torch.vmap(ops.softmax)(x.detach()), x.detach().softmax(-1))
    assert ops.softmax(x.to("meta")).is_meta


def test_forward_mode_raises():
    with forward_ad.dual_level(), pytest.raises(NotImplementedError, match="forward"):
        ops.softmax(forward_ad.make_dual(torch.ones(3), torch.ones(3)))


@needs_gpu
def test_graph_capture():
    inputs = inputs_of_layer("cuda")
    with torch.cuda.stream(torch.cuda.Stream()):
        loss_and_gradients(layer, inputs)
    torch.cuda.synchronize()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        found = loss_and_gradients(layer, inputs)
    inputs[0].detach().mul_(0.5)
    graph.replay()
    torch.testing.assert_close(found, loss_and_gradients(layer, inputs))

"""No call changes or drops a derivative in silence. PyTorch's own `out=` is the oracle."""

import contextlib
import itertools

import numpy as np
import pytest
import torch
from torch.autograd import forward_ad

import tegel
from tegel.torch import custom_op


@pytest.mark.parametrize("write", ["plain", "template", "view", "no_grad", "inference_mode"])
def test_writing_a_saved_tensor_fails_the_backward_pass(kernels, device, both_ways, write):
    weight, saved, other = (torch.full((5,), 3.0, device=device, requires_grad=grad) for grad in (True, False, False))
    loss = (weight * saved).sum()
    if write == "template":
        kernels.scale(other, saved, 2)
    elif write == "view":
        kernels.add(other[:2], other[:2], saved.detach()[3:])
    else:
        with getattr(torch, write, contextlib.nullcontext)():
            kernels.add(other, other, saved)
    assert other._version == 0
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        loss.backward()


def test_a_refused_call_writes_nothing(kernels):
    x, out = torch.ones(5), torch.ones(5)
    with pytest.raises(tegel.ArgumentTypeError):
        kernels.add(x, x.double(), out)
    assert out._version == 0


def made_under(mode, make):
    with mode():
        return make()


KINDS = {
    "plain": lambda x: x,
    "leaf": lambda x: x.requires_grad_(),
    "result": lambda x: x.requires_grad_() * 1,
    "view": lambda x: x.requires_grad_()[:],
    "view under no_grad": lambda x: made_under(torch.no_grad, lambda: x.requires_grad_()[:]),
    "detached": lambda x: x.requires_grad_().detach(),
    "inference": lambda x: made_under(torch.inference_mode, x.clone),
    "dual": lambda x: forward_ad.make_dual(x, torch.ones(5)),
    "view of a dual": lambda x: forward_ad.make_dual(x, torch.ones(5))[:],
}


@pytest.mark.parametrize("mode", [torch.enable_grad, torch.no_grad, torch.inference_mode])
def test_a_call_refuses_what_out_refuses(kernels, both_ways, mode):
    def is_refused(call, error, kind, position):
        with forward_ad.dual_level() if "dual" in kind else contextlib.nullcontext():
            three = [torch.ones(5) for _ in range(3)]
            three[position] = KINDS[kind](three[position])
            try:
                with mode():
                    call(*three)
            except error:
                return True
        return False

    for case in itertools.product(KINDS, [1, 2]):
        expected = is_refused(lambda a, b, out: torch.add(a, b, out=out), RuntimeError, *case)
        assert is_refused(kernels.add, tegel.ArgumentError, *case) == expected, case


def test_a_gradient_is_not_dropped_into_another_librarys_array(kernels):
    with pytest.raises(tegel.ArgumentError, match="add: argument 'b': it requires grad"):
        kernels.add(torch.ones(5), torch.ones(5, requires_grad=True), np.empty(5, np.float32))


def test_calls_work_inside_an_autograd_function(kernels):
    def double(x):
        out = torch.empty(x.shape)
        kernels.add(x.contiguous(), x.contiguous(), out)
        return out

    class Double(torch.autograd.Function):
        forward = backward = jvp = staticmethod(lambda _, x: double(x))

    x = torch.arange(5.0, requires_grad=True)
    assert torch.autograd.grad(Double.apply(x).sum(), x)[0].eq(2).all()
    with forward_ad.dual_level():
        tangent = forward_ad.unpack_dual(Double.apply(forward_ad.make_dual(x, torch.ones(5)))).tangent
    assert tangent.eq(2).all()


def test_forward_mode_through_an_operator_raises(kernels, device):
    @custom_op("test::sum_of", kernels.add)
    def sum_of(a: torch.Tensor, b: torch.Tensor) -> torch.Tensor:
        return torch.empty_like(a)

    x = torch.arange(5.0, device=device)
    refused = pytest.raises(NotImplementedError, match="'b': it has a forward-mode tangent")
    with refused:
        torch.func.jvp(lambda b: torch.ops.test.sum_of(x, b), (x,), (x,))
    with forward_ad.dual_level():
        assert torch.equal(sum_of(x, x), 2 * x)
        with refused, torch.no_grad():
            sum_of(x, forward_ad.make_dual(x, x))
    with pytest.raises(NotImplementedError, match="forward-mode tangent"):
        torch.func.jacfwd(lambda b: sum_of(x, b))(x)


def test_an_operator_may_mutate(kernels, device):
    @custom_op("test::add_into", kernels.add)
    def add_into(a: torch.Tensor, b: torch.Tensor, out: torch.Tensor) -> None:
        pass

    def accumulate(total, x):
        add_into(total.clone(), x, total)
        return total + 1

    x, total = torch.arange(5.0, device=device), torch.ones(5, device=device)
    torch.library.opcheck(add_into, (x, x.clone(), total.clone()))
    assert torch.equal(torch.compile(accumulate, backend="aot_eager", fullgraph=True)(total, x), x + 2)
    assert torch.equal(total, x + 1)
    weight = torch.ones(5, device=device, requires_grad=True)
    loss = (weight * total).sum()
    with pytest.raises(tegel.ArgumentError, match="'out': it requires grad"):
        add_into(x, x, weight * 2)
    add_into(x, x, total)
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        loss.backward()

"""Compares an operation, and its gradients, with PyTorch's own in float64."""

import pytest
import torch
from conftest import needs_gpu

# Of the greatest value.
TOLERANCE = {torch.float32: 2e-5, torch.float16: 3e-3, torch.bfloat16: 2e-2}

# A device, a dtype, and whether the checker runs the call.
ways = pytest.mark.parametrize(
    "way",
    [
        pytest.param(("cpu", torch.float32, False), id="cpu"),
        pytest.param(("cpu", torch.bfloat16, False), id="cpu-bf16", marks=pytest.mark.slow),
        pytest.param(("cpu", torch.bfloat16, True), id="checked", marks=pytest.mark.slow),
        pytest.param(("cuda", torch.float32, False), id="cuda", marks=needs_gpu),
        pytest.param(("cuda", torch.bfloat16, False), id="cuda-bf16", marks=needs_gpu),
    ],
)


def randn(way, *shapes):
    generator = torch.Generator().manual_seed(len(shapes))
    return [torch.randn(shape, generator=generator).to(way[0], way[1]) for shape in shapes]


def assert_near(found, expected, dtype, what="the result"):
    assert found.shape == expected.shape, what
    finite = expected.isfinite()
    bound = TOLERANCE[dtype] * float(expected.detach()[finite].abs().max()) if finite.any() else 0
    torch.testing.assert_close(found.double(), expected, rtol=0, atol=bound, msg=lambda text: f"{what}: {text}")


def assert_same_function(ours, oracle, inputs):
    """Either may give a tensor or several."""
    given, exact = ([x.detach().to(wide or x.dtype).requires_grad_() for x in inputs] for wide in (None, torch.float64))
    found, expected = ([y] if isinstance(y, torch.Tensor) else y for y in (ours(*given), oracle(*exact)))
    for i, (y, z) in enumerate(zip(found, expected, strict=True)):
        assert_near(y, z, inputs[0].dtype, f"result {i}")
    pulls = [randn((y.device, y.dtype), y.shape)[0] for y in found]
    gradients = (
        torch.autograd.grad(found, given, pulls),
        torch.autograd.grad(expected, exact, [x.double() for x in pulls]),
    )
    for i, (y, z) in enumerate(zip(*gradients, strict=True)):
        assert_near(y, z, inputs[0].dtype, f"the gradient of input {i}")

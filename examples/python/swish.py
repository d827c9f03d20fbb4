"""A forward and a backward kernel as one differentiable PyTorch operator."""

from pathlib import Path
from typing import Any

import torch

import tegel
from tegel.torch import custom_op

kernels = tegel.load(Path(__file__).with_name("swish.cpp"))


@custom_op("example::swish", kernels.swish)
def swish(x: torch.Tensor, beta: float = 1.0) -> torch.Tensor:
    return torch.empty_like(x)


@custom_op("example::swish_backward", kernels.swish_backward)
def swish_backward(x: torch.Tensor, grad: torch.Tensor, beta: float) -> torch.Tensor:
    return torch.empty_like(x)


def save(ctx: Any, inputs: tuple[torch.Tensor, float], output: torch.Tensor) -> None:
    x, ctx.beta = inputs
    ctx.save_for_backward(x)


def backward(ctx: Any, grad: torch.Tensor) -> tuple[torch.Tensor, None]:
    return swish_backward(ctx.saved_tensors[0], grad, ctx.beta), None


swish.register_autograd(backward, setup_context=save)

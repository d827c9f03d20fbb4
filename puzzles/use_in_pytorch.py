"""Trains through the kernels of puzzles 35 and 36: python use_in_pytorch.py [FOLDER]. It needs PyTorch."""

import sys
from pathlib import Path
from typing import Any

import torch

import tegel
from tegel.torch import custom_op

folder = Path(sys.argv[1]) if len(sys.argv) > 1 else Path(__file__).parent


@custom_op("course::unit_rows", tegel.load(folder / "35_operator.cpp").unit_rows)
def unit_rows(x: torch.Tensor) -> torch.Tensor:
    return torch.empty_like(x)  # the function only allocates what the kernel fills


@custom_op("course::unit_rows_backward", tegel.load(folder / "36_gradient.cpp").unit_rows_backward)
def unit_rows_backward(x: torch.Tensor, grad: torch.Tensor) -> torch.Tensor:
    return torch.empty_like(x)


def save(ctx: Any, inputs: tuple[torch.Tensor], output: torch.Tensor) -> None:
    ctx.save_for_backward(*inputs)


def backward(ctx: Any, grad: torch.Tensor) -> Any:
    return unit_rows_backward(ctx.saved_tensors[0], grad)


unit_rows.register_autograd(backward, setup_context=save)

# Gradient descent turns each row of x toward the same row of the goal.
torch.manual_seed(0)
device = "cuda" if torch.cuda.is_available() else "cpu"
goal = torch.nn.functional.normalize(torch.randn(5, 13, device=device))
x = torch.randn(5, 13, device=device, requires_grad=True)
optimizer = torch.optim.SGD([x], lr=3)
for step in range(41):
    loss = (unit_rows(x) - goal).square().sum()
    optimizer.zero_grad()
    torch.autograd.backward(loss)
    optimizer.step()
    if step % 10 == 0:
        print(f"step {step}: loss {loss.item():.6f}")
sys.exit(0 if loss.item() < 1e-4 else "the loss has not reached 0; are both puzzles solved?")

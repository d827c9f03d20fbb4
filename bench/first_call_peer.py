"""A plain product in Triton, for sizes that its tiles divide."""

import importlib
from typing import Any

triton: Any = importlib.import_module("triton")
tl: Any = importlib.import_module("triton.language")


def product(
    a: tl.tensor, b: tl.tensor, c: tl.tensor, n: tl.int32, k: tl.int32, side: tl.constexpr, depth: tl.constexpr
) -> None:
    rows = tl.program_id(1) * side + tl.arange(0, side)[:, None]
    cols = tl.program_id(0) * side + tl.arange(0, side)[None, :]
    sums = tl.zeros((side, side), tl.float32)
    for first in range(0, k, depth):
        step = first + tl.arange(0, depth)
        sums = tl.dot(tl.load(a + rows * k + step[None, :]), tl.load(b + step[:, None] * n + cols), sums)
    tl.store(c + rows * n + cols, sums.to(tl.bfloat16))


matmul = triton.jit(product)

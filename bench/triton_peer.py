"""Times Triton beside the tile examples, for tegel_bench: triton_peer.py REPORT.

REPORT gets a line for each kernel, with its name and the milliseconds of its best setting.
"""

import functools
import importlib
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

from first_call_peer import matmul, tl, triton

torch: Any = importlib.import_module("torch")


def softmax(x: tl.tensor, out: tl.tensor, width: tl.constexpr) -> None:
    at = tl.program_id(0) * width + tl.arange(0, width)
    row = tl.load(x + at).to(tl.float32)
    terms = tl.exp(row - tl.max(row, 0))
    tl.store(out + at, terms / tl.sum(terms, 0))


def layer_norm(x: tl.tensor, weight: tl.tensor, bias: tl.tensor, out: tl.tensor, width: tl.constexpr) -> None:
    cols = tl.arange(0, width)
    row = tl.load(x + tl.program_id(0) * width + cols).to(tl.float32)
    row -= tl.sum(row, 0) / width
    row *= tl.rsqrt(tl.sum(row * row, 0) / width + 1e-5)
    tl.store(out + tl.program_id(0) * width + cols, row * tl.load(weight + cols) + tl.load(bias + cols))


def attention(
    q: tl.tensor, k: tl.tensor, v: tl.tensor, out: tl.tensor, length: tl.constexpr, step: tl.constexpr
) -> None:
    first = (tl.num_programs(0) - 1 - tl.program_id(0)) * 128
    rows = first + tl.arange(0, 128)
    head = tl.program_id(1) * length * 128 + tl.arange(0, 128)[None, :]
    queries = tl.load(q + head + rows[:, None] * 128)
    top = tl.full((128,), -1e30, tl.float32)
    total = tl.zeros((128,), tl.float32)
    sums = tl.zeros((128, 128), tl.float32)
    for is_diagonal in tl.static_range(2):
        for start in range(first * is_diagonal, first + 128 * is_diagonal, step):
            cols = start + tl.arange(0, step)
            scores = tl.dot(queries, tl.trans(tl.load(k + head + cols[:, None] * 128))) * (1.44269504 / 128**0.5)
            if is_diagonal:
                scores = tl.where(cols[None, :] <= rows[:, None], scores, -1e30)
            peak = tl.maximum(top, tl.max(scores, 1))
            weights = tl.exp2(scores - peak[:, None])
            decay = tl.exp2(top - peak)
            total = total * decay + tl.sum(weights, 1)
            sums = tl.dot(
                weights.to(q.dtype.element_ty), tl.load(v + head + cols[:, None] * 128), sums * decay[:, None]
            )
            top = peak
    tl.store(out + head + rows[:, None] * 128, sums / total[:, None])


def uniform(*shape: int) -> Any:
    return torch.empty(shape, dtype=torch.bfloat16, device="cuda").uniform_(-1, 1)


def best_time(launch: Callable[..., object], settings: list[dict[str, int]], out: Any, expected: Any) -> float:
    times = []
    for setting in settings:
        out.fill_(torch.nan)
        call = functools.partial(launch, **setting)
        times.append(triton.testing.do_bench(call, warmup=2, rep=10, return_mode="median"))
        torch.testing.assert_close(out, expected, rtol=0, atol=float(expected.abs().max()) / 64)
    return float(min(times))


def main() -> None:
    functional = torch.nn.functional
    warps = [{"num_warps": count} for count in (8, 16)]
    a, b, c = (uniform(4096, 4096) for _ in range(3))
    x, y, weight, bias = uniform(16384, 8192), uniform(16384, 8192), uniform(8192), uniform(8192)
    q, k, v, out = (uniform(4, 16, 4096, 128) for _ in range(4))
    times = {
        "tile_matmul": best_time(
            functools.partial(matmul[32, 32], a, b, c, 4096, 4096, 128, 64),
            [{"num_warps": 4, "num_stages": 3}, {"num_warps": 8, "num_stages": 3}, {"num_warps": 4, "num_stages": 4}],
            c,
            a @ b,
        ),
        "tile_softmax": best_time(functools.partial(triton.jit(softmax)[16384,], x, y, 8192), warps, y, x.softmax(1)),
        "tile_layer_norm": best_time(
            functools.partial(triton.jit(layer_norm)[16384,], x, weight, bias, y, 8192),
            warps,
            y,
            functional.layer_norm(x, (8192,), weight, bias),
        ),
        "tile_attention": best_time(
            functools.partial(triton.jit(attention)[32, 64], q, k, v, out, 4096, num_warps=8, num_stages=3),
            [{"step": 64}, {"step": 128}],
            out,
            functional.scaled_dot_product_attention(q, k, v, is_causal=True),
        ),
    }
    Path(sys.argv[1]).write_text("".join(f"{name} {time}\n" for name, time in times.items()))


if __name__ == "__main__":
    main()

"""Work that memory bounds, against the better of PyTorch's eager and compiled code."""

import functools
import itertools
import math
import random
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import torch
from measure import Family, Work, poisoned, relative_error, size_between, uniform

import tegel
from tegel import ops


class Rows(NamedTuple):
    op: str
    shape: tuple[int, ...]
    axis: int = -1
    dtype: str = "float32"


class Permutation(NamedTuple):
    shape: tuple[int, ...]
    axes: tuple[int, ...]
    dtype: str = "float32"


@functools.cache
def _streams() -> tegel.Module:
    return tegel.load(Path(__file__).with_name("streams.cpp"))


def _eager_and_compiled(function: Callable[..., torch.Tensor], *inputs: torch.Tensor) -> list[Callable[[], object]]:
    torch.compiler.reset()
    return [functools.partial(f, *inputs) for f in (function, torch.compile(function, dynamic=False))]


def rows(case: Rows) -> Work:
    op, shape, axis, dtype = case.op, case.shape, case.axis, getattr(torch, case.dtype)
    x, weight, bias = uniform(*shape, dtype=dtype), uniform(shape[-1], dtype=dtype), uniform(shape[-1], dtype=dtype)
    out = poisoned(*(x.select(axis, 0).shape if op == "sum" else shape), dtype=dtype)
    both: dict[str, tuple[Callable[[], object], Callable[..., torch.Tensor]]] = {
        "softmax": (lambda: ops.softmax(x, out, axis), lambda x, w, b: x.softmax(axis)),
        "layer_norm": (
            lambda: ops.layer_norm(x, out, weight=weight, bias=bias),
            lambda x, w, b: torch.layer_norm(x, shape[-1:], w, b),
        ),
        "rms_norm": (
            lambda: ops.rms_norm(x, out, weight=weight),
            lambda x, w, b: torch.rms_norm(x, shape[-1:], w, 1e-5),
        ),
        "sum": (lambda: getattr(_streams(), f"sum_{case.dtype}")(x, out, axis), lambda x, w, b: x.sum(axis)),
        "scan": (lambda: getattr(_streams(), f"scan_{case.dtype}")(x, out, axis), lambda x, w, b: x.cumsum(axis)),
    }
    ours, peer = both[op]
    return Work(
        ours,
        _eager_and_compiled(peer, x, weight, bias),
        lambda: relative_error(out, peer(x.double(), weight.double(), bias.double())),
    )


def permute(case: Permutation) -> Work:
    x = uniform(*case.shape, dtype=getattr(torch, case.dtype))
    out = poisoned(*x.permute(case.axes).shape, dtype=x.dtype)
    return Work(
        lambda: ops.permute(x, out, case.axes),
        _eager_and_compiled(lambda x: x.permute(case.axes).contiguous(), x),
        lambda: relative_error(out, x.permute(case.axes).double()),
    )


def sort(case: Rows) -> Work:
    x, out = uniform(*case.shape, dtype=torch.float32), poisoned(*case.shape, dtype=torch.float32)
    indices = torch.empty_like(x, dtype=torch.int64)
    return Work(
        lambda: _streams().sort(x, out, indices),
        [x.sort],
        lambda: relative_error(out, x.sort()[0].double()) + relative_error(indices, x.argsort(stable=True).double()),
    )


def top_k(case: Rows, k: int = 50) -> Work:
    x, out = uniform(*case.shape, dtype=torch.float32), poisoned(case.shape[0], k, dtype=torch.float32)
    indices = torch.empty_like(out, dtype=torch.int64)
    return Work(
        lambda: _streams().top_k(x, out, indices),
        [lambda: x.topk(k)],
        lambda: relative_error(torch.stack([out, x.gather(1, indices)]), x.topk(k)[0].double()),
    )


def _draw_shape(rng: random.Random, rank: int) -> tuple[int, ...]:
    size = size_between(rng, 2**18, 2**27)
    cuts = sorted([0, 1, *(rng.random() for _ in range(rank - 1))])
    return tuple(max(round(math.pow(size, high - low)), 2) for low, high in itertools.pairwise(cuts))


def _draw_rows(rng: random.Random) -> Rows:
    op, rank = rng.choice(["softmax", "layer_norm", "rms_norm", "sum", "scan"]), rng.randint(2, 3)
    axis = -1 if op.endswith("norm") else rng.randrange(rank)
    return Rows(op, _draw_shape(rng, rank), axis, rng.choice(["float32", "bfloat16"]))


def _draw_permutation(rng: random.Random) -> Permutation:
    rank = rng.randint(2, 5)
    axes = list(range(rank))
    while axes == sorted(axes):
        rng.shuffle(axes)
    return Permutation(_draw_shape(rng, rank), tuple(axes), rng.choice(["float32", "bfloat16"]))


# fmt: off
family_of_rows = Family(rows, [
    Rows("softmax", (8, 128256)), Rows("softmax", (64, 12, 197, 197), dtype="bfloat16"), Rows("softmax", (65536, 8)),
    Rows("softmax", (16, 21, 512, 512), 1), Rows("softmax", (4096, 4096), 0),
    Rows("softmax", (4096, 50257), dtype="bfloat16"),
    Rows("layer_norm", (16384, 8191), dtype="bfloat16"), Rows("layer_norm", (200704, 96), dtype="bfloat16"),
    Rows("layer_norm", (1024, 768)), Rows("rms_norm", (128, 4096), dtype="bfloat16"),
    Rows("rms_norm", (262144, 128), dtype="bfloat16"), Rows("rms_norm", (8192, 5120), dtype="bfloat16"),
    Rows("sum", (16384, 768), 0, "bfloat16"), Rows("sum", (16, 128, 256), 1), Rows("sum", (64, 128, 128, 128), 2),
    Rows("sum", (4194304, 3), 0), Rows("sum", (131072, 49)), Rows("sum", (32, 50257)), Rows("sum", (8, 1024, 1024), 0),
    Rows("scan", (1048576,)), Rows("scan", (64, 50257)), Rows("scan", (65536, 255)), Rows("scan", (8, 4096, 1536), 1),
    Rows("scan", (262144, 8), 0),
], _draw_rows)

permutes = Family(permute, [
    Permutation((256, 3, 224, 224), (0, 2, 3, 1)), Permutation((256, 224, 224, 3), (0, 3, 1, 2), "bfloat16"),
    Permutation((64, 256, 56, 56), (0, 2, 3, 1), "bfloat16"), Permutation((256, 7, 7, 2048), (0, 3, 1, 2), "bfloat16"),
    Permutation((16, 1024, 12, 64), (0, 2, 1, 3), "bfloat16"), Permutation((64, 197, 3, 12, 64), (2, 0, 3, 1, 4)),
    Permutation((8388608, 2), (1, 0)), Permutation((2, 8388608), (1, 0), "bfloat16"), Permutation((8191, 8193), (1, 0)),
    Permutation((50257, 768), (1, 0), "bfloat16"), Permutation((16, 64, 2, 2, 128, 128), (0, 1, 4, 2, 5, 3)),
    Permutation((64, 3, 14, 16, 14, 16), (0, 2, 4, 3, 5, 1)), Permutation((512, 512, 3, 3), (0, 2, 3, 1)),
    Permutation((37, 41, 43, 47), (3, 2, 1, 0)),
], _draw_permutation)
# fmt: on

"""What a family of shapes is, and how one shape is timed and checked."""

import functools
import math
import random
import statistics
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Generic, NamedTuple, TypeVar

import torch

Shape = TypeVar("Shape")
TURNS = 3
RUNS = 5


class Work(NamedTuple):
    ours: Callable[[], object]
    # The quickest of them counts.
    peers: Sequence[Callable[[], object]]
    # Of what `ours` wrote, against float64.
    error: Callable[[], float]


@dataclass(frozen=True)
class Family(Generic[Shape]):
    prepare: Callable[[Shape], Work]
    shapes: Sequence[Shape]
    draw: Callable[[random.Random], Shape]


def only(prepare: Callable[[Any], Work], shape: Any) -> Family[Any]:
    return Family(prepare, [shape], lambda _: shape)


def uniform(*shape: int, dtype: torch.dtype) -> torch.Tensor:
    wide = torch.float32 if dtype.itemsize == 1 else dtype
    return torch.empty(shape, dtype=wide, device="cuda").uniform_(-1, 1).to(dtype)


def poisoned(*shape: int, dtype: torch.dtype) -> torch.Tensor:
    return torch.full(shape, math.nan, dtype=dtype, device="cuda")


def relative_error(found: torch.Tensor, expected: torch.Tensor) -> float:
    """The greatest difference over the greatest expected value; NaN if any value is."""
    return float((found.double() - expected).abs().max() / expected.abs().max().clamp_min(1e-300))


def size_between(rng: random.Random, least: int, most: int, multiple: int = 1) -> int:
    """As likely in one octave as in another."""
    return max(round(math.exp(rng.uniform(math.log(least), math.log(most))) / multiple), 1) * multiple


@functools.cache
def _larger_than_cache() -> torch.Tensor:
    return torch.zeros(2**27, dtype=torch.int32, device="cuda")


def milliseconds(calls: Sequence[Callable[[], object]]) -> list[float]:
    """The median time of each. They take turns of a few runs, of which the first warms up.

    Reading 512 MiB before each run empties the L2 cache, and hides the host's time.
    """
    marks: list[list[tuple[Any, Any]]] = [[] for _ in calls]
    for _ in range(TURNS):
        for call, own in zip(calls, marks, strict=True):
            call()
            for _ in range(RUNS):
                start, end = (torch.cuda.Event(enable_timing=True) for _ in range(2))  # type: ignore[no-untyped-call]
                _larger_than_cache().max()
                start.record()
                call()
                end.record()
                own.append((start, end))
    torch.cuda.synchronize()
    return [statistics.median(start.elapsed_time(end) for start, end in own) for own in marks]

from __future__ import annotations

import operator
from collections.abc import Sequence
from dataclasses import dataclass
from typing import SupportsIndex

from ._errors import ArgumentError, ArgumentTypeError

Counts = SupportsIndex | Sequence[SupportsIndex]


def _counts(what: str, given: Counts) -> tuple[int, ...]:
    try:
        counts = tuple(map(operator.index, given if isinstance(given, Sequence) else [given]))
    except TypeError:
        raise ArgumentTypeError(f"{what} is {given!r}, but must be one to three integers") from None
    if not 1 <= len(counts) <= 3 or not all(0 <= count < 2**63 for count in counts):
        raise ArgumentError(f"{what} is {given!r}, but must be one to three integers from 0 up to 2^63")
    return counts


def _xyz(what: str, given: Counts | None) -> tuple[int, ...]:
    return (*(() if given is None else _counts(what, given)), 1, 1, 1)[:3]


@dataclass(frozen=True)
class Grid:
    """As in C++. Each member is one to three counts, x first. A block-level kernel needs no threads."""

    blocks: Counts
    threads: Counts | None = None
    cluster: Counts | None = None
    # Of `tiles`, a tile's extent along y; -1 for `over`.
    _tile_rows: int = 0

    @staticmethod
    def over(shape: Counts) -> Grid:
        """Exactly one thread for each coordinate, with x along the last axis."""
        return Grid(_counts("the shape", shape)[::-1], _tile_rows=-1)

    @staticmethod
    def tiles(shape: Counts, tile: Counts, threads: Counts | None = None) -> Grid:
        """A block for each tile of a shape, with x along the last axis."""
        extents, sizes = _counts("the shape", shape)[::-1], _counts("the tile", tile)[::-1]
        if len(extents) != len(sizes) or 0 in sizes:
            raise ArgumentError(f"the tile is {tile!r}, but needs a positive size for each axis of {shape!r}")
        blocks = [-(-extent // size) for extent, size in zip(extents, sizes, strict=True)]
        return Grid(blocks, threads, _tile_rows=(*sizes, 1)[1])

    def _spelled(self) -> tuple[tuple[int, ...], tuple[int, ...]]:
        """For `grid_of` in tegel/export/kernel.hpp."""
        rest = (*_xyz("threads", self.threads), *_xyz("cluster", self.cluster))
        given = int(self.threads is not None), int(self.cluster is not None)
        return (*_xyz("the grid", self.blocks), self._tile_rows), (*rest, *given)

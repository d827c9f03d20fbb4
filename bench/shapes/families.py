"""Times families of shapes on a GPU, beside PyTorch. With --sweep, it draws random shapes and prints the worst."""

import argparse
import json
import math
import random
import statistics
import sys
from pathlib import Path
from typing import Any, NamedTuple

import attention
import convolution
import models
import products
import rows
from measure import Family, milliseconds, only

FAMILIES: dict[str, Family[Any]] = {
    "linear_bf16": products.linear_bf16,
    "weight_gradient": products.weight_gradient,
    "batched_bf16": products.batched_bf16,
    "matmul_f32": products.matmul_f32,
    "matmul_tf32": products.matmul_tf32,
    "matmul_fp8": products.matmul_fp8,
    "attention_prefill": attention.attention_prefill,
    "attention_decode": attention.attention_decode,
    "conv_channels": convolution.conv_channels,
    "rows": rows.family_of_rows,
    "permutes": rows.permutes,
    **models.MODELS,
    "sort": only(rows.sort, rows.Rows("sort", (2**26,))),
    "top_k": only(rows.top_k, rows.Rows("top_k", (64, 131072))),
}


class Timing(NamedTuple):
    shape: str
    ours_ms: float
    peer_ms: float
    error: float

    @property
    def ratio(self) -> float:
        return self.peer_ms / self.ours_ms

    def __str__(self) -> str:
        return f"{self.ours_ms:9.4f} {self.peer_ms:9.4f} {self.ratio:6.2f} {self.error:8.1e}  {self.shape}"


def time_shape(family: Family[Any], shape: Any) -> Timing:
    work = family.prepare(shape)
    ours, *peers = milliseconds([work.ours, *work.peers])
    words = ", ".join(f"{name} {value}" for name, value in shape._asdict().items())
    error = work.error()
    # JSON has neither NaN nor infinity.
    return Timing(words, ours, min(peers), error if math.isfinite(error) else sys.float_info.max)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("families", nargs="*", metavar="FAMILY", help="by default all: " + ", ".join(FAMILIES))
    parser.add_argument("--sweep", type=int, metavar="COUNT", help="that many random shapes of each family")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--json", type=Path, metavar="FILE", help="gets each shape's figures")
    options = parser.parse_args()
    if unknown := [name for name in options.families if name not in FAMILIES]:
        parser.error(f"there is no family '{unknown[0]}'")
    every = []
    for name in options.families or [
        name for name in FAMILIES if not (options.sweep and len(FAMILIES[name].shapes) == 1)
    ]:
        family, rng = FAMILIES[name], random.Random(options.seed)
        shapes = [family.draw(rng) for _ in range(options.sweep)] if options.sweep else family.shapes
        timings = sorted((time_shape(family, shape) for shape in shapes), key=lambda timing: timing.ratio)
        every += timings
        if options.json is None:
            print(f"{name}: {statistics.geometric_mean(timing.ratio for timing in timings):.2f}")
            print(*timings[: 3 if options.sweep else None], sep="\n", flush=True)
    if options.json is not None:
        options.json.write_text(json.dumps([timing._asdict() for timing in every]))


if __name__ == "__main__":
    main()

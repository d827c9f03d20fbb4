"""Layers of image networks in float16, against cuDNN with its search for the best algorithm."""

import math
import random
from typing import NamedTuple

import torch
from measure import Family, Work, poisoned, relative_error, size_between, uniform

from tegel import ops


class Layer(NamedTuple):
    batch: int
    inputs: int
    outputs: int
    side: int
    taps: int
    stride: int
    channels_last: bool
    groups: int = 1


def convolution(shape: Layer) -> Work:
    batch, inputs, outputs, side, taps, stride, channels_last, groups = shape
    padding = (taps - 1) // 2 if taps > stride else 0
    order = torch.channels_last if channels_last else torch.contiguous_format
    x = uniform(batch, inputs, side, side, dtype=torch.float16).contiguous(memory_format=order)
    weight = uniform(outputs, inputs // groups, taps, taps, dtype=torch.float16).contiguous(memory_format=order)
    length = (side + 2 * padding - taps) // stride + 1
    out = poisoned(batch, outputs, length, length, dtype=torch.float16).contiguous(memory_format=order)
    torch.backends.cudnn.benchmark = True

    def error() -> float:
        with torch.backends.cudnn.flags(enabled=False):
            ends = torch.conv2d(x[[0, -1]].double(), weight.double(), None, stride, padding, 1, groups)
        return math.nan if out.isnan().any() else relative_error(out[[0, -1]], ends)

    return Work(
        lambda: ops.conv2d(x, weight, out, stride=stride, padding=padding, groups=groups),
        [lambda: torch.conv2d(x, weight, None, stride, padding, 1, groups)],
        error,
    )


def _draw(rng: random.Random) -> Layer:
    inputs, side = size_between(rng, 32, 1024, 16), size_between(rng, 7, 128)
    outputs = max(round(inputs * rng.choice([0.25, 0.5, 1, 1, 2, 4]) / 16), 1) * 16
    batch = min(max(size_between(rng, 2**19, 2**25) // (max(inputs, outputs) * side * side), 1), 256)
    return Layer(
        batch, inputs, outputs, side, rng.choice([1, 1, 3, 3, 3, 5, 7]), rng.choice([1, 1, 2]), rng.random() < 0.5
    )


# fmt: off
conv_channels = Family(convolution, [
    *(Layer(*sizes, last) for last in (True, False) for sizes in [
        (64, 3, 64, 224, 7, 2), (64, 64, 64, 56, 3, 1), (64, 64, 256, 56, 1, 1), (64, 128, 128, 56, 3, 2),  # ResNet-50
        (64, 256, 256, 14, 3, 1), (64, 1024, 2048, 14, 1, 2), (64, 512, 512, 7, 3, 1), (1, 256, 256, 14, 3, 1),
        (2, 320, 320, 64, 3, 1),  # Stable Diffusion
        (32, 48, 64, 35, 5, 1),  # Inception
    ]),
    Layer(32, 3, 768, 224, 16, 16, False),  # ViT
    Layer(64, 192, 192, 28, 7, 1, True, 192), Layer(64, 144, 144, 56, 3, 2, False, 144),  # ConvNeXt, MobileNet
    Layer(64, 512, 512, 14, 3, 1, True, 32),  # ResNeXt
], _draw)
# fmt: on

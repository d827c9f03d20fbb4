"""The ready operations of docs/ops.md. Each takes its inputs and then `out`, which it fills and returns.

Their plans are part of the extension module. A kernel is compiled when a plan first names it, and then cached.
"""

import os
from collections.abc import Sequence
from pathlib import Path
from types import SimpleNamespace
from typing import Any, Literal, Protocol, TypeAlias, TypeVar, get_args

from . import _core
from ._build import Export, open_library
from ._errors import ArgumentError, ArgumentTypeError
from ._function import Function

__all__ = [
    "attention",
    "conv1d",
    "conv2d",
    "copy",
    "fill",
    "layer_norm",
    "leaky_relu",
    "log_softmax",
    "matmul",
    "permute",
    "pool1d",
    "pool2d",
    "rms_norm",
    "scaled_matmul",
    "softmax",
    "transpose",
]


class Array(Protocol):
    def __dlpack_device__(self) -> Any: ...


Out = TypeVar("Out", bound=Array)
# One number for both, or before and after; or for the rows and the columns.
Pair: TypeAlias = int | Sequence[int]
# One number, or a Pair for the rows and one for the columns.
Sides: TypeAlias = int | Sequence[Pair]
# In the order of the enumerations in C++.
PoolKind: TypeAlias = Literal["average", "sum", "max"]
Precision: TypeAlias = Literal["full", "tf32", "split"]


class _Built:
    """The extension module's own exports, which serve every device."""

    path = Path(_core.__file__)

    def resources(self, arch: str | None, defines: tuple[str, ...]) -> str:
        raise NotImplementedError("the ready operations have no source file")

    def build(self, on_gpu: bool = False, check: bool = False, defines: tuple[str, ...] = ()) -> dict[str, Export]:
        return open_library(os.fsencode(self.path))


_bound = SimpleNamespace(**{name: Function(_Built(), export, False) for name, export in _Built().build().items()})


def _pair(op: str, name: str, value: Any) -> list[Any]:
    if not isinstance(value, Sequence):
        return [value, value]
    if len(value) != 2:
        raise ArgumentError(f"{op}: argument '{name}': it is {value}, but must be one number or two")
    return list(value)


def _sides(op: str, padding: Sides) -> list[int]:
    return [side for axis in _pair(op, "padding", padding) for side in _pair(op, "padding", axis)]


def _choice(op: str, name: str, value: str, enumeration: object) -> int:
    words = get_args(enumeration)
    if value not in words:
        raise ArgumentError(f"{op}: argument '{name}': it is {value!r}, but must be one of {', '.join(words)}")
    return words.index(value)


def _norm_axes(op: str, axes: int | None, weight: Array | None) -> int | None:
    if axes is not None and weight is not None:
        raise ArgumentTypeError(f"{op}: argument 'axes': the weight's rank says how many there are; leave it out")
    return axes


def fill(out: Out, value: float, *, check: bool = False) -> Out:
    _bound.fill(out, value, bool(check))
    return out


def copy(x: Array, out: Out, *, check: bool = False) -> Out:
    """Copies, and converts to the dtype of `out`."""
    _bound.copy(x, out, bool(check))
    return out


def leaky_relu(x: Array, out: Out, slope: float = 0.01, *, check: bool = False) -> Out:
    _bound.leaky_relu(x, out, slope, bool(check))
    return out


def matmul(a: Array, b: Array, out: Out, *, precision: Precision = "full", check: bool = False) -> Out:
    """Batch axes broadcast. The other precisions let float32 run on tensor cores."""
    _bound.matmul(a, b, out, _choice("matmul", "precision", precision, Precision), bool(check))
    return out


def scaled_matmul(a: Array, a_scales: Array, b: Array, b_scales: Array, out: Out, *, check: bool = False) -> Out:
    """For float8. Along an axis the float32 scales have one for all, one for each 128, or, across k, one each."""
    _bound.scaled_matmul(a, a_scales, b, b_scales, out, bool(check))
    return out


def attention(
    query: Array,
    key: Array,
    value: Array,
    out: Out,
    *,
    causal: bool = False,
    scale: float | None = None,
    check: bool = False,
) -> Out:
    """The axes are (batch, head, position, feature), or the last two or three of those."""
    _bound.attention(query, key, value, out, causal, scale, bool(check))
    return out


def pool1d(
    x: Array,
    out: Out,
    size: int,
    *,
    stride: int = 1,
    padding: Pair = 0,
    kind: PoolKind = "average",
    check: bool = False,
) -> Out:
    op = "pool1d"
    _bound.pool1d(x, out, size, stride, _pair(op, "padding", padding), _choice(op, "kind", kind, PoolKind), bool(check))
    return out


def pool2d(
    x: Array,
    out: Out,
    size: Pair,
    *,
    stride: Pair = 1,
    padding: Sides = 0,
    dilation: Pair = 1,
    kind: PoolKind = "average",
    check: bool = False,
) -> Out:
    op = "pool2d"
    window = _pair(op, "size", size), _pair(op, "stride", stride), _sides(op, padding), _pair(op, "dilation", dilation)
    _bound.pool2d(x, out, *window, _choice(op, "kind", kind, PoolKind), bool(check))
    return out


def conv1d(
    x: Array,
    weight: Array,
    out: Out,
    *,
    stride: int = 1,
    padding: Pair = 0,
    dilation: int = 1,
    groups: int = 1,
    check: bool = False,
) -> Out:
    _bound.conv1d(x, weight, out, stride, _pair("conv1d", "padding", padding), dilation, groups, bool(check))
    return out


def conv2d(
    x: Array,
    weight: Array,
    out: Out,
    *,
    stride: Pair = 1,
    padding: Sides = 0,
    dilation: Pair = 1,
    groups: int = 1,
    check: bool = False,
) -> Out:
    op = "conv2d"
    window = _pair(op, "stride", stride), _sides(op, padding), _pair(op, "dilation", dilation)
    _bound.conv2d(x, weight, out, *window, groups, bool(check))
    return out


def softmax(x: Array, out: Out, axis: int = -1, *, check: bool = False) -> Out:
    _bound.softmax(x, out, axis, bool(check))
    return out


def log_softmax(x: Array, out: Out, axis: int = -1, *, check: bool = False) -> Out:
    _bound.log_softmax(x, out, axis, bool(check))
    return out


def layer_norm(
    x: Array,
    out: Out,
    *,
    weight: Array | None = None,
    bias: Array | None = None,
    axes: int | None = None,
    epsilon: float = 1e-5,
    check: bool = False,
) -> Out:
    """Over as many last axes as `weight` has; without one, over the last `axes`, which is 1 by default."""
    if (weight is None) != (bias is None):
        missing = "weight" if weight is None else "bias"
        raise ArgumentTypeError(f"layer_norm: argument '{missing}': give both a weight and a bias, or neither")
    _bound.layer_norm(x, weight, bias, out, _norm_axes("layer_norm", axes, weight), epsilon, bool(check))
    return out


def rms_norm(
    x: Array,
    out: Out,
    *,
    weight: Array | None = None,
    axes: int | None = None,
    epsilon: float = 1e-5,
    check: bool = False,
) -> Out:
    """Over the same axes as layer_norm."""
    _bound.rms_norm(x, weight, out, _norm_axes("rms_norm", axes, weight), epsilon, bool(check))
    return out


def transpose(x: Array, out: Out, first: int = -2, second: int = -1, *, check: bool = False) -> Out:
    _bound.transpose(x, out, first, second, bool(check))
    return out


def permute(x: Array, out: Out, axes: Sequence[int], *, check: bool = False) -> Out:
    """Axis i of `out` is axis axes[i] of `x`."""
    _bound.permute(x, out, axes, bool(check))
    return out

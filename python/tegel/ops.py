"""The ready operations of docs/ops.md and docs/training.md.

Each takes its inputs and then `out`, which it fills and returns. Without `out` it returns a new array, which on
PyTorch's tensors carries gradients. A kernel is compiled when a plan first names it, and then cached.
"""

import math
from collections.abc import Sequence
from typing import Any, Literal, Protocol, TypeAlias, get_args

from ._bound import BOUND
from ._calls import into_new, run
from ._errors import ArgumentError, ArgumentTypeError

__all__ = [
    "activate",
    "add_layer_norm",
    "add_rms_norm",
    "attention",
    "conv1d",
    "conv2d",
    "copy",
    "cross_entropy",
    "dequantize_weight",
    "fill",
    "grouped_matmul",
    "layer_norm",
    "leaky_relu",
    "linear",
    "linear_cross_entropy",
    "log_softmax",
    "matmul",
    "permute",
    "pool1d",
    "pool2d",
    "quantize_weight",
    "quantized_linear",
    "rms_norm",
    "scaled_matmul",
    "self_attention",
    "softmax",
    "transpose",
]


class Array(Protocol):
    def __dlpack_device__(self) -> Any: ...


# One number for both, or before and after; or for the rows and the columns.
Pair: TypeAlias = int | Sequence[int]
# One number, or a Pair for the rows and one for the columns.
Sides: TypeAlias = int | Sequence[Pair]
# In the order of the enumerations in C++.
PoolKind: TypeAlias = Literal["average", "sum", "max"]
Precision: TypeAlias = Literal["full", "tf32", "split", "bf16x3"]
Activation: TypeAlias = Literal["none", "relu", "gelu", "gelu_tanh", "silu"]
Reduction: TypeAlias = Literal["mean", "sum", "none"]
# torch.compile cannot follow get_args.
_POOLS, _PRECISIONS, _ACTIVATIONS, _REDUCTIONS = map(get_args, (PoolKind, Precision, Activation, Reduction))


def _pair(op: str, name: str, value: Any) -> list[Any]:
    if not isinstance(value, (list, tuple, range)):
        return [value, value]
    if len(value) != 2:
        raise ArgumentError(f"{op}: argument '{name}': it is {value}, but must be one number or two")
    return list(value)


def _sides(op: str, padding: Sides) -> list[int]:
    return [side for axis in _pair(op, "padding", padding) for side in _pair(op, "padding", axis)]


def _choice(op: str, name: str, value: str, words: tuple[str, ...]) -> int:
    if value not in words:
        raise ArgumentError(f"{op}: argument '{name}': it is {value!r}, but must be one of {', '.join(words)}")
    return words.index(value)


def _norm_axes(op: str, axes: int | None, weight: Array | None) -> int | None:
    if axes is not None and weight is not None:
        raise ArgumentTypeError(f"{op}: argument 'axes': the weight's rank says how many there are; leave it out")
    return axes


def _given(op: str, name: str, value: Any) -> Any:
    if value is None:
        raise ArgumentTypeError(f"{op}: it lacks the argument '{name}'")
    return value


def _matrix(x: Any) -> Any:
    return x.reshape(math.prod(x.shape[:-1]), x.shape[-1]) if getattr(x, "ndim", 0) not in (0, 2) else x


def _demand_pair(op: str, names: tuple[str, str], first: Array | None, second: Array | None) -> None:
    if (first is None) != (second is None):
        raise ArgumentTypeError(
            f"{op}: argument '{names[first is not None]}': give both a {names[0]} and a {names[1]}, or neither"
        )


def _loss(
    op: str, x: Any, weights: list[Array], labels: Any, options: list[Any], reduction: Reduction, check: bool
) -> Any:
    """The last option is the label that is ignored."""
    _choice(op, "reduction", reduction, _REDUCTIONS)
    if labels.shape != x.shape[:-1]:
        raise ArgumentError(f"{op}: the labels have shape {(*labels.shape,)}, but need {(*x.shape[:-1],)}")
    losses = into_new(op, _matrix(x), *weights, labels.reshape(-1), *options, bool(check))[0]
    if reduction == "none":
        return losses.reshape(labels.shape)
    return losses.sum() / (labels != options[-1]).sum(dtype=losses.dtype) if reduction == "mean" else losses.sum()


def fill(out: Array, value: float, *, check: bool = False) -> Any:
    BOUND["fill"](out, value, bool(check))
    return out


def copy(x: Array, out: Array | None = None, *, check: bool = False) -> Any:
    """Copies, and converts to the dtype of `out`."""
    return run("copy", (x,), out, (), check)


def leaky_relu(x: Array, out: Array | None = None, slope: float = 0.01, *, check: bool = False) -> Any:
    return run("leaky_relu", (x,), out, (slope,), check)


def activate(x: Array, out: Array | None = None, *, kind: Activation, check: bool = False) -> Any:
    return run("activate", (x, None), out, (_choice("activate", "kind", kind, _ACTIVATIONS),), check)


def matmul(a: Any, b: Any, out: Array | None = None, *, precision: Precision = "full", check: bool = False) -> Any:
    """Batch axes broadcast. The other precisions let float32 run on tensor cores."""
    if out is None and getattr(b, "ndim", 0) == 1:
        return matmul(a, b[:, None], precision=precision, check=check)[..., 0]
    if out is None and getattr(a, "ndim", 0) == 1:
        return matmul(a[None], b, precision=precision, check=check)[..., 0, :]
    return run("matmul", (a, b), out, (_choice("matmul", "precision", precision, _PRECISIONS),), check)


def linear(
    x: Any,
    weight: Array,
    out: Array | None = None,
    *,
    bias: Array | None = None,
    activation: Activation = "none",
    residual: Array | None = None,
    precision: Precision = "full",
    check: bool = False,
) -> Any:
    """activation(x weight^T + bias) + residual."""
    op = "linear"
    options = _choice(op, "activation", activation, _ACTIVATIONS), _choice(op, "precision", precision, _PRECISIONS)
    if out is not None or getattr(x, "ndim", 0) == 2:
        return run(op, (x, weight, bias, residual), out, options, check)
    result = run(op, (_matrix(x), weight, bias, _matrix(residual)), None, options, check)
    return result.reshape(*x.shape[:-1], result.shape[-1])


def scaled_matmul(
    a: Array, a_scales: Array, b: Array, b_scales: Array, out: Array | None = None, *, check: bool = False
) -> Any:
    """For float8. Along an axis the float32 scales have one for all, one for each 128, or, across k, one each."""
    return run("scaled_matmul", (a, a_scales, b, b_scales), out, (), check)


def grouped_matmul(a: Array, b: Array, sizes: Array, out: Array | None = None, *, check: bool = False) -> Any:
    """The first sizes[0] rows of `a` times b[0], the next sizes[1] times b[1], and so on. Further rows give zeros."""
    return run("grouped_matmul", (a, b, sizes), out, (), check)


def quantize_weight(weight: Any, *, bits: int = 4, group_size: int = 128, check: bool = False) -> Any:
    """Returns the packed weight and its scales."""
    if bits not in (4, 8):
        raise ArgumentError(f"quantize_weight: argument 'bits': it is {bits!r}, but must be 4 or 8")
    values = weight.detach() if getattr(weight, "requires_grad", False) else weight
    return into_new("quantize_weight", values, bits, group_size, bool(check))


def dequantize_weight(
    packed: Any,
    scales: Array,
    out: Array | None = None,
    *,
    length: int | None = None,
    group_size: int = 128,
    check: bool = False,
) -> Any:
    """`length` is that of the weight's rows; by default, all that `packed` holds."""
    if out is None and length is None:
        length = packed.shape[-1] * (2 if "uint8" in str(packed.dtype) else 1)
    return run("dequantize_weight", (packed, scales), out, (length or 0, group_size), check)


def quantized_linear(
    x: Any, packed: Array, scales: Array, out: Array | None = None, *, group_size: int = 128, check: bool = False
) -> Any:
    """x weight^T, for the weight that `quantize_weight` packed."""
    result = run("quantized_linear", (_matrix(x) if out is None else x, packed, scales), out, (group_size,), check)
    return result.reshape(*x.shape[:-1], result.shape[-1]) if out is None else result


def attention(
    query: Array,
    key: Array,
    value: Array,
    out: Array | None = None,
    *,
    causal: bool = False,
    scale: float | None = None,
    bottom_right: bool = False,
    window: int | Sequence[int | None] | None = None,
    bias: Array | None = None,
    query_lengths: Array | None = None,
    key_lengths: Array | None = None,
    query_starts: Array | None = None,
    key_starts: Array | None = None,
    page_table: Array | None = None,
    log_sum_exp: Array | bool = False,
    check: bool = False,
) -> Any:
    """The axes are (batch, head, position, feature), or the last two or three of those.

    `window` is how many keys before and after its own a query sees. `log_sum_exp` is an array to fill beside `out`;
    without `out`, True returns the two.
    """
    mask = bias, query_lengths, key_lengths, query_starts, key_starts, page_table
    if not bottom_right and window is None and log_sum_exp is False and all(part is None for part in mask):
        return run("attention", (query, key, value), out, (causal, scale), check)
    if (log_sum_exp is True and out is not None) or (not isinstance(log_sum_exp, bool) and out is None):
        raise ArgumentTypeError("attention: argument 'log_sum_exp': it must be an array with `out`, and a bool without")
    options = causal, scale, bottom_right, *_pair("attention", "window", window)
    if out is None:
        both = into_new("masked_attention", query, key, value, *mask, *options, bool(check))
        return both if log_sum_exp else both[0]
    BOUND["masked_attention"](
        query, key, value, *mask, out, None if log_sum_exp is False else log_sum_exp, *options, bool(check)
    )
    return out


def self_attention(qkv: Array, *, causal: bool = False, scale: float | None = None, check: bool = False) -> Any:
    """Attention on the queries, keys and values in one array, as a linear layer gives them; their gradient is one too.

    Its axes are (batch, position, 3, head, feature), and the result's (batch, position, head, feature).
    """
    return into_new("self_attention", qkv, causal, scale, bool(check))[0]


def pool1d(
    x: Array,
    out: Array | None = None,
    size: int | None = None,
    *,
    stride: int = 1,
    padding: Pair = 0,
    dilation: int = 1,
    kind: PoolKind = "average",
    check: bool = False,
) -> Any:
    op = "pool1d"
    window = _given(op, "size", size), stride, _pair(op, "padding", padding), dilation
    return run(op, (x,), out, (*window, _choice(op, "kind", kind, _POOLS)), check)


def pool2d(
    x: Array,
    out: Array | None = None,
    size: Pair | None = None,
    *,
    stride: Pair = 1,
    padding: Sides = 0,
    dilation: Pair = 1,
    kind: PoolKind = "average",
    check: bool = False,
) -> Any:
    op = "pool2d"
    window = _pair(op, "size", _given(op, "size", size)), _pair(op, "stride", stride), _sides(op, padding)
    return run(op, (x,), out, (*window, _pair(op, "dilation", dilation), _choice(op, "kind", kind, _POOLS)), check)


def conv1d(
    x: Array,
    weight: Array,
    out: Array | None = None,
    *,
    stride: int = 1,
    padding: Pair = 0,
    dilation: int = 1,
    groups: int = 1,
    check: bool = False,
) -> Any:
    return run("conv1d", (x, weight), out, (stride, _pair("conv1d", "padding", padding), dilation, groups), check)


def conv2d(
    x: Array,
    weight: Array,
    out: Array | None = None,
    *,
    stride: Pair = 1,
    padding: Sides = 0,
    dilation: Pair = 1,
    groups: int = 1,
    check: bool = False,
) -> Any:
    op = "conv2d"
    window = _pair(op, "stride", stride), _sides(op, padding), _pair(op, "dilation", dilation)
    return run(op, (x, weight), out, (*window, groups), check)


def softmax(x: Array, out: Array | None = None, axis: int = -1, *, check: bool = False) -> Any:
    return run("softmax", (x,), out, (axis,), check)


def log_softmax(x: Array, out: Array | None = None, axis: int = -1, *, check: bool = False) -> Any:
    return run("log_softmax", (x,), out, (axis,), check)


def cross_entropy(
    logits: Any,
    labels: Any,
    out: Array | None = None,
    *,
    grad_logits: Array | None = None,
    ignore_index: int = -100,
    reduction: Reduction | None = None,
    check: bool = False,
) -> Any:
    """Classes lie along the last axis. Without `out`, the float32 losses are reduced, by default to their mean.

    With it, the logits are a matrix, `out` gets each row's loss, and `grad_logits` its gradient, even in their place.
    """
    op = "cross_entropy"
    if (grad_logits is not None and out is None) or (reduction not in (None, "none") and out is not None):
        raise ArgumentTypeError(f"{op}: `grad_logits` is for calls with `out`, and `reduction` for those without")
    if out is not None:
        BOUND[op](logits, labels, None, out, grad_logits, ignore_index, bool(check))
        return out
    return _loss(op, logits, [], labels, [None, ignore_index], reduction or "mean", check)


def linear_cross_entropy(
    x: Any, weight: Array, labels: Any, *, ignore_index: int = -100, reduction: Reduction = "mean", check: bool = False
) -> Any:
    """cross_entropy(linear(x, weight), labels). The logits' gradient takes their place at once."""
    return _loss("linear_cross_entropy", x, [weight], labels, [ignore_index], reduction, check)


def layer_norm(
    x: Array,
    out: Array | None = None,
    *,
    weight: Array | None = None,
    bias: Array | None = None,
    axes: int | None = None,
    epsilon: float = 1e-5,
    check: bool = False,
) -> Any:
    """Over as many last axes as `weight` has; without one, over the last `axes`, which is 1 by default."""
    op = "layer_norm"
    _demand_pair(op, ("weight", "bias"), weight, bias)
    return run(op, (x, weight, bias), out, (_norm_axes(op, axes, weight), epsilon), check)


def rms_norm(
    x: Array,
    out: Array | None = None,
    *,
    weight: Array | None = None,
    axes: int | None = None,
    epsilon: float = 1e-5,
    check: bool = False,
) -> Any:
    """Over the same axes as layer_norm."""
    return run("rms_norm", (x, weight), out, (_norm_axes("rms_norm", axes, weight), epsilon), check)


def _add_norm(
    op: str, inputs: Sequence[Any], out: Any, total: Any, axes: int | None, epsilon: float, activation: str, check: bool
) -> Any:
    _demand_pair(op, ("out", "total"), out, total)
    options = (
        _norm_axes(op, axes, inputs[2]),
        epsilon,
        op == "add_layer_norm",
        _choice(op, "activation", activation, _ACTIVATIONS),
    )
    if out is None:
        return into_new("add_norm", *inputs, *options, bool(check))
    BOUND["add_norm"](*inputs, out, total, *options, bool(check))
    return out, total


def add_layer_norm(
    x: Array,
    residual: Array,
    out: Array | None = None,
    total: Array | None = None,
    *,
    weight: Array | None = None,
    bias: Array | None = None,
    axes: int | None = None,
    epsilon: float = 1e-5,
    activation: Activation = "none",
    check: bool = False,
) -> Any:
    """Returns activation(layer_norm(x + residual)), and x + residual."""
    _demand_pair("add_layer_norm", ("weight", "bias"), weight, bias)
    return _add_norm("add_layer_norm", (x, residual, weight, bias), out, total, axes, epsilon, activation, check)


def add_rms_norm(
    x: Array,
    residual: Array,
    out: Array | None = None,
    total: Array | None = None,
    *,
    weight: Array | None = None,
    axes: int | None = None,
    epsilon: float = 1e-5,
    activation: Activation = "none",
    check: bool = False,
) -> Any:
    return _add_norm("add_rms_norm", (x, residual, weight, None), out, total, axes, epsilon, activation, check)


def transpose(x: Array, out: Array | None = None, first: int = -2, second: int = -1, *, check: bool = False) -> Any:
    return run("transpose", (x,), out, (first, second), check)


def permute(x: Array, out: Array | None = None, axes: Sequence[int] | None = None, *, check: bool = False) -> Any:
    """Axis i of `out` is axis axes[i] of `x`."""
    return run("permute", (x,), out, (_given("permute", "axes", axes),), check)

"""The results of each ready operation, for the calls that leave `out` out."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import zip_longest
from typing import Any, NamedTuple, TypeAlias

from ._bound import BOUND


class Result(NamedTuple):
    shape: Sequence[int]
    # An array's own, or a name.
    dtype: Any
    # For PyTorch: its axes from the outermost in memory, unless it is row-major.
    order: Sequence[int] | None = None


# A function that makes an array, and its arguments.
Maker: TypeAlias = tuple[Callable[..., Any], tuple[Any, ...]]


@dataclass(frozen=True)
class Operator:
    # As PyTorch's schemas spell them. The tensors come first.
    parameters: str
    results: int
    # Takes those parameters, and gives None for a result that is not wanted.
    describe: Callable[..., Sequence[Result | None]]

    @property
    def names(self) -> list[str]:
        return [parameter.split()[1] for parameter in self.parameters.split(", ")]

    @cached_property
    def tensors(self) -> int:
        return self.parameters.count("Tensor")


def like(x: Any) -> Result:
    return Result(x.shape, x.dtype)


def _stride(x: Any, axis: int) -> int:
    return x.stride(axis) if hasattr(x, "stride") else 0


def _product(a: Any, b: Any) -> Result:
    (*left, rows, _), (*right, _, cols) = a.shape, b.shape
    if right:
        left = [y if x == 1 else x for x, y in zip_longest(left[::-1], right[::-1], fillvalue=1)][::-1]
    return Result([*left, rows, cols], "float32" if a.itemsize == 1 else a.dtype)


def _heads(model: Any, features: int) -> Result:
    """Heads that lie side by side in the input do so in the result."""
    side_by_side = model.ndim == 4 and _stride(model, 1) < _stride(model, 2)
    return Result([*model.shape[:-1], features], model.dtype, (0, 2, 1, 3) if side_by_side else None)


def _attention_gradients(query: Any, key: Any, value: Any, *rest: Any) -> list[Result | None]:
    scores = Result([*query.shape[:-1], key.shape[-2]], "float32") if rest[-1] else None
    return [*(_heads(x, x.shape[-1]) for x in (query, key, value)), scores]


def _linear_gradients(x: Any, weight: Any, _grad_out: Any, preactivation: Any, *rest: Any) -> list[Result | None]:
    """The weight's has the weight's own order, which spares a copy."""
    needs = rest[-3:]
    return [
        like(x) if needs[0] else None,
        Result(weight.shape, weight.dtype, (1, 0) if weight.stride(0) == 1 else None) if needs[1] else None,
        Result(weight.shape[:1], weight.dtype) if needs[2] else None,
        None if preactivation is None else like(preactivation),
    ]


def _mixed(qkv: Any, *_: Any) -> list[Result]:
    batches, length, _thirds, heads, features = qkv.shape
    return [Result([batches, length, heads, features], qkv.dtype), Result([batches, heads, length], "float32")]


def _windows(
    x: Any, sizes: Sequence[int], stride: Sequence[int], padding: Sequence[int], dilation: Sequence[int]
) -> list[int]:
    lengths = [
        x.shape[i - len(sizes)] + padding[2 * i] + padding[2 * i + 1] - (size - 1) * dilation[i]
        for i, size in enumerate(sizes)
    ]
    return [
        *x.shape[: -len(sizes)],
        *(max((length - 1) // step + 1, 0) for length, step in zip(lengths, stride, strict=True)),
    ]


def _convolved(x: Any, weight: Any, stride: Sequence[int], padding: Sequence[int], dilation: Sequence[int]) -> Result:
    shape = _windows(x, weight.shape[-len(stride) :], stride, padding, dilation)
    if weight.ndim == len(stride):
        return Result(shape, x.dtype)
    shape[-len(stride) - 1] = weight.shape[0]
    channels_last = x.ndim == weight.ndim == 4 and _stride(x, 1) == 1 and x.shape[1] > 1
    return Result(shape, x.dtype, (0, 2, 3, 1) if channels_last else None)


def _swapped(x: Any, first: int, second: int) -> Result:
    shape = [*x.shape]
    shape[first], shape[second] = shape[second], shape[first]
    return Result(shape, x.dtype)


def _packed(weight: Any, bits: int, group_size: int) -> list[Result]:
    rows, length = weight.shape
    packed = Result([rows, length], "int8") if bits == 8 else Result([rows, (length + 63) // 64 * 32], "uint8")
    return [packed, Result([rows, (length + group_size - 1) // group_size], weight.dtype)]


def _first(x: Any, *_: Any) -> list[Result]:
    return [like(x)]


def _outputs(x: Any, weight: Any, *_: Any) -> list[Result]:
    return [Result([*x.shape[:-1], weight.shape[0]], x.dtype)]


_HEADS = "Tensor query, Tensor key, Tensor value, Tensor? bias, Tensor? query_lengths, Tensor? key_lengths, "
_HEADS += "Tensor? query_starts, Tensor? key_starts, Tensor? page_table"
_SIGHT = "bool causal, float? scale, bool bottom_right, int? before, int? after"
_NORM = "int? axes, float epsilon"

# By the names of BOUND, whose parameters these are but for the outputs and `check`.
OPERATORS = {
    "copy": Operator("Tensor x", 1, _first),
    "leaky_relu": Operator("Tensor x, float slope", 1, _first),
    "activate": Operator("Tensor x, Tensor? grad_out, int kind", 1, _first),
    "transpose": Operator("Tensor x, int first, int second", 1, lambda *given: [_swapped(*given)]),
    "permute": Operator("Tensor x, int[] axes", 1, lambda x, axes: [Result([x.shape[i] for i in axes], x.dtype)]),
    "matmul": Operator("Tensor a, Tensor b, int precision", 1, lambda a, b, _: [_product(a, b)]),
    "scaled_matmul": Operator(
        "Tensor a, Tensor a_scales, Tensor b, Tensor b_scales", 1, lambda a, _, b, __: [_product(a, b)]
    ),
    "linear": Operator(
        "Tensor x, Tensor weight, Tensor? bias, Tensor? residual, int activation, int precision", 1, _outputs
    ),
    "activated_linear": Operator(
        "Tensor x, Tensor weight, Tensor? bias, int activation, int precision", 2, lambda *given: _outputs(*given) * 2
    ),
    "linear_backward": Operator(
        "Tensor x, Tensor weight, Tensor grad_out, Tensor? preactivation, int activation, int precision, "
        "bool needs_x, bool needs_weight, bool needs_bias",
        4,
        _linear_gradients,
    ),
    "grouped_matmul": Operator(
        "Tensor a, Tensor b, Tensor sizes", 1, lambda a, b, _: [Result([a.shape[0], b.shape[-1]], a.dtype)]
    ),
    "grouped_matmul_backward": Operator(
        "Tensor a, Tensor grad_out, Tensor sizes",
        1,
        lambda a, grad_out, sizes: [Result([sizes.shape[0], a.shape[1], grad_out.shape[1]], a.dtype)],
    ),
    "quantize_weight": Operator("Tensor weight, int bits, int group_size", 2, _packed),
    "dequantize_weight": Operator(
        "Tensor packed, Tensor scales, SymInt length, int group_size",
        1,
        lambda packed, scales, length, _: [Result([packed.shape[0], length], scales.dtype)],
    ),
    "quantized_linear": Operator("Tensor x, Tensor packed, Tensor scales, int group_size", 1, _outputs),
    "attention": Operator(
        "Tensor query, Tensor key, Tensor value, bool causal, float? scale",
        1,
        lambda query, _, value, *__: [_heads(query, value.shape[-1])],
    ),
    "masked_attention": Operator(
        f"{_HEADS}, {_SIGHT}",
        2,
        lambda query, _, value, *__: [_heads(query, value.shape[-1]), Result(query.shape[:-1], "float32")],
    ),
    "attention_backward": Operator(
        f"{_HEADS}, Tensor out, Tensor log_sum_exp, Tensor grad_out, Tensor? grad_log_sum_exp, {_SIGHT}, "
        "bool deterministic, bool needs_bias",
        4,
        _attention_gradients,
    ),
    "self_attention": Operator("Tensor qkv, bool causal, float? scale", 2, _mixed),
    "self_attention_backward": Operator(
        "Tensor qkv, Tensor out, Tensor log_sum_exp, Tensor grad_out, Tensor? grad_log_sum_exp, bool causal, "
        "float? scale, bool deterministic",
        1,
        _first,
    ),
    "softmax": Operator("Tensor x, int axis", 1, _first),
    "log_softmax": Operator("Tensor x, int axis", 1, _first),
    "softmax_backward": Operator("Tensor out, Tensor grad_out, int axis, bool logarithmic", 1, _first),
    "layer_norm": Operator(f"Tensor x, Tensor? weight, Tensor? bias, {_NORM}", 1, _first),
    "rms_norm": Operator(f"Tensor x, Tensor? weight, {_NORM}", 1, _first),
    "add_norm": Operator(
        f"Tensor x, Tensor residual, Tensor? weight, Tensor? bias, {_NORM}, bool centred, int activation",
        2,
        lambda x, *_: [like(x)] * 2,
    ),
    "norm_backward": Operator(
        f"Tensor x, Tensor? weight, Tensor grad_out, Tensor? grad_total, {_NORM}, bool centred",
        3,
        lambda x, weight, *rest: [
            like(x),
            *(like(weight) if weight is not None and wanted else None for wanted in (True, rest[-1])),
        ],
    ),
    "cross_entropy": Operator(
        "Tensor logits, Tensor labels, Tensor? grad_losses, int ignore_index",
        2,
        lambda logits, _, grad_losses, __: [
            Result(logits.shape[:1], "float32"),
            None if grad_losses is None else like(logits),
        ],
    ),
    "linear_cross_entropy": Operator(
        "Tensor x, Tensor weight, Tensor labels, int ignore_index",
        2,
        lambda x, weight, *_: [
            Result(x.shape[:1], "float32"),
            Result([x.shape[0], (weight.shape[0] + 63) // 64 * 64], x.dtype),
        ],
    ),
    "pool1d": Operator(
        "Tensor x, int size, int stride, int[] padding, int dilation, int kind",
        1,
        lambda x, size, stride, padding, dilation, _: [
            Result(_windows(x, [size], [stride], padding, [dilation]), x.dtype)
        ],
    ),
    "pool2d": Operator(
        "Tensor x, int[] size, int[] stride, int[] padding, int[] dilation, int kind",
        1,
        lambda x, *window: [Result(_windows(x, *window[:-1]), x.dtype)],
    ),
    "conv1d": Operator(
        "Tensor x, Tensor weight, int stride, int[] padding, int dilation, int groups",
        1,
        lambda x, weight, stride, padding, dilation, _: [_convolved(x, weight, [stride], padding, [dilation])],
    ),
    "conv2d": Operator(
        "Tensor x, Tensor weight, int[] stride, int[] padding, int[] dilation, int groups",
        1,
        lambda *given: [_convolved(*given[:-1])],
    ),
}


def described(name: str, arguments: Sequence[Any]) -> Sequence[Result | None]:
    """The last argument is `check`."""
    operator = OPERATORS[name]
    try:
        return operator.describe(*arguments[:-1])
    except (ArithmeticError, AttributeError, LookupError, TypeError, ValueError):
        # The operation itself says best what is wrong with its arguments.
        return [like(arguments[0])] * operator.results


def allocating(name: str, maker: Callable[[Any, Result], Maker]) -> Callable[[tuple[Any, ...]], Any]:
    """The operation, for a tuple of all arguments but the outputs. `maker` takes the first of them, and a result."""

    def makers(*arguments: Any) -> tuple[Maker | None, ...]:
        # The operation refuses what would make an extent negative.
        return tuple(
            result and maker(arguments[0], result._replace(shape=tuple(max(int(n), 0) for n in result.shape)))
            for result in described(name, arguments)
        )

    return partial(BOUND[name]._dispatcher.into_new, BOUND[name], makers)

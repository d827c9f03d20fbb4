"""The gradients of the operators in torch.ops.tegel."""

import functools
import itertools
import math
from collections import namedtuple
from collections.abc import Callable, Sequence
from types import SimpleNamespace
from typing import Any, cast

import torch
from torch import Tensor
from torch.nn import functional as F

from ._results import OPERATORS

Gradients = dict[str, Tensor | None]
# Takes what was kept of a call, and the gradient of each result. Where there are several, any may be None.
Formula = Callable[..., Gradients]

# The operators, by name. _torch_ops.py puts them here.
ops: Any = SimpleNamespace()
_FORMULAS: dict[str, tuple[list[str], Formula]] = {}


def _gradient(name: str, keeps: str = "") -> Callable[[Formula], Formula]:
    """`keeps` names the tensors that the formula needs: inputs, and the results `out` and `other`."""

    def note(formula: Formula) -> Formula:
        _FORMULAS[name] = keeps.split(), formula
        return formula

    return note


def gradient_of(name: str) -> tuple[Callable[..., None], Callable[..., Any]] | None:
    """What keeps a call in autograd's context, and its backward function.

    A formula finds the call's options by name too, the first input's `shape`, and what it `needs`.
    """
    if name not in _FORMULAS:
        return None
    keeps, formula = _FORMULAS[name]
    operator = OPERATORS[name]
    names, count, is_single = [*operator.names, "check"], operator.tensors, operator.results == 1
    places = [[*names, "out", "other"].index(key) for key in keeps]
    call = cast(Any, namedtuple)("Call", ["needs", "shape", *names[count:], *keeps])

    def keep(ctx: Any, inputs: tuple[Any, ...], output: Any) -> None:
        ctx.options = inputs[0].shape, *inputs[count:]
        given = (*inputs, output) if is_single else (*inputs, *output)
        ctx.save_for_backward(*[given[place] for place in places])
        if not is_single:
            ctx.set_materialize_grads(False)

    @functools.cache
    def wanted(flags: tuple[bool, ...]) -> tuple[frozenset[str], list[str]]:
        needs = frozenset(itertools.compress(names, flags))
        return needs, [key if key in needs else "" for key in names]

    def backward(ctx: Any, *grads: Tensor | None) -> tuple[Tensor | None, ...]:
        needs, keys = wanted(ctx.needs_input_grad)
        found = formula(call(needs, *ctx.options, *ctx.saved_tensors), *grads)
        if not needs.issubset(found):
            raise NotImplementedError(f"{name}: argument '{min(needs.difference(found))}' has no gradient; detach it")
        return tuple(map(found.get, keys))

    return keep, backward


def _or_zeros(g: Tensor | None, result: Tensor) -> Tensor:
    return torch.zeros_like(result) if g is None else g


@_gradient("copy")
def _copy(c: Any, g: Tensor) -> Gradients:
    return {"x": g}


@_gradient("leaky_relu", "x")
def _leaky_relu(c: Any, g: Tensor) -> Gradients:
    return {"x": torch.where(c.x > 0, g, g * c.slope)}


@_gradient("activate", "x grad_out")
def _activate(c: Any, g: Tensor) -> Gradients:
    return {} if c.grad_out is not None else {"x": ops.activate(c.x, g, c.kind, c.check)}


@_gradient("transpose")
def _transpose(c: Any, g: Tensor) -> Gradients:
    return {"x": g.transpose(c.first, c.second)}


@_gradient("permute")
def _permute(c: Any, g: Tensor) -> Gradients:
    return {"x": g.permute(sorted(range(g.ndim), key=lambda i: c.axes[i] % g.ndim))}


@_gradient("matmul", "a b")
def _matmul(c: Any, g: Tensor) -> Gradients:
    def product(name: str, left: Tensor, right: Tensor) -> Tensor | None:
        shape = getattr(c, name).shape
        return ops.matmul(left, right, c.precision, c.check).sum_to_size(shape) if name in c.needs else None

    if c.b.ndim == 2 and "b" in c.needs:  # all batches share b, and so make one product
        return {"a": product("a", g, c.b.mT), "b": product("b", c.a.flatten(0, -2).mT, g.flatten(0, -2))}
    return {"a": product("a", g, c.b.mT), "b": product("b", c.a.mT, g)}


def _linear_gradients(c: Any, g: Tensor, preactivation: Tensor | None) -> Gradients:
    needs = "x" in c.needs, "weight" in c.needs, "bias" in c.needs
    x, weight, bias, _ = ops.linear_backward(
        c.x, c.weight, g, preactivation, c.activation, c.precision, *needs, c.check
    )
    return {"x": x, "weight": weight, "bias": bias, "residual": g}


@_gradient("linear", "x weight bias")
def _linear(c: Any, g: Tensor) -> Gradients:
    sums = ops.linear(c.x, c.weight, c.bias, None, 0, c.precision, c.check) if c.activation != 0 else None
    return _linear_gradients(c, g, sums)


@_gradient("activated_linear", "x weight other")
def _activated_linear(c: Any, g: Tensor | None, grad_preactivation: Tensor | None) -> Gradients:
    g = _or_zeros(g, c.other)
    if grad_preactivation is None:
        return _linear_gradients(c, g, c.other)
    return _linear_gradients(c, ops.activate(c.other, g, c.activation, c.check) + grad_preactivation, None)


@_gradient("linear_backward", "x weight grad_out preactivation")
def _linear_backward(
    c: Any, g: Tensor | None, grad_weight: Tensor | None, grad_bias: Tensor | None, _: Tensor | None
) -> Gradients:
    if c.preactivation is not None:
        return {}

    def product(left: Tensor, right: Tensor) -> Any:
        return ops.matmul(left, right, c.precision, c.check)

    x, weight, grad_out = map(torch.zeros_like, (c.x, c.weight, c.grad_out))
    if c.needs_x and g is not None:
        weight, grad_out = product(c.grad_out.mT, g), product(g, c.weight.mT)
    if c.needs_weight and grad_weight is not None:
        x, grad_out = product(c.grad_out, grad_weight), grad_out + product(c.x, grad_weight.mT)
    if c.needs_bias and grad_bias is not None:
        grad_out = grad_out + grad_bias
    return {"x": x, "weight": weight, "grad_out": grad_out}


@_gradient("grouped_matmul", "a b sizes")
def _grouped_matmul(c: Any, g: Tensor) -> Gradients:
    return {
        "a": ops.grouped_matmul(g, c.b.mT, c.sizes, c.check) if "a" in c.needs else None,
        "b": ops.grouped_matmul_backward(c.a, g, c.sizes, c.check) if "b" in c.needs else None,
    }


@_gradient("quantized_linear", "packed scales")
def _quantized_linear(c: Any, g: Tensor) -> Gradients:
    weight = ops.dequantize_weight(c.packed, c.scales, c.shape[-1], c.group_size, c.check)
    return {"x": ops.matmul(g, weight, 0, c.check)}


_MASK = "bias query_lengths key_lengths query_starts key_starts page_table"


@_gradient("masked_attention", f"query key value {_MASK} out other")
def _attention(c: Any, g: Tensor | None, grad_log_sum_exp: Tensor | None) -> Gradients:
    # The kernel takes a key and a value for each batch, with equally many heads.
    heads = math.lcm(c.key.shape[-3], c.value.shape[-3]) if c.key.ndim > 2 else 1

    def widened(x: Tensor) -> Tensor:
        x = x.repeat_interleave(heads // x.shape[-3], -3) if x.ndim > 2 and x.shape[-3] != heads else x
        return x.expand(c.query.shape[0], *x.shape[1:]) if x.ndim == 4 and c.page_table is None else x

    def narrowed(x: Tensor, shape: torch.Size) -> Tensor:
        return (
            torch.unflatten(x, -3, (shape[-3], -1)).sum(-3) if x.ndim > 2 and shape[-3] != heads else x
        ).sum_to_size(shape)

    mask = (getattr(c, name) for name in _MASK.split())
    sight = c.causal, c.scale, c.bottom_right, c.before, c.after
    query, key, value, bias = ops.attention_backward(
        c.query,
        widened(c.key),
        widened(c.value),
        *mask,
        c.out,
        c.other,
        _or_zeros(g, c.out),
        grad_log_sum_exp,
        *sight,
        torch.are_deterministic_algorithms_enabled(),
        "bias" in c.needs,
        c.check,
    )
    bias = bias.sum_to_size(c.bias.shape).to(c.bias.dtype) if "bias" in c.needs else None
    return {"query": query, "key": narrowed(key, c.key.shape), "value": narrowed(value, c.value.shape), "bias": bias}


@_gradient("self_attention", "qkv out other")
def _self_attention(c: Any, g: Tensor | None, grad_log_sum_exp: Tensor | None) -> Gradients:
    options = c.causal, c.scale, torch.are_deterministic_algorithms_enabled(), c.check
    return {"qkv": ops.self_attention_backward(c.qkv, c.out, c.other, _or_zeros(g, c.out), grad_log_sum_exp, *options)}


@_gradient("softmax", "out")
def _softmax(c: Any, g: Tensor) -> Gradients:
    return {"x": ops.softmax_backward(c.out, g, c.axis, False, c.check)}


@_gradient("log_softmax", "out")
def _log_softmax(c: Any, g: Tensor) -> Gradients:
    return {"x": ops.softmax_backward(c.out, g, c.axis, True, c.check)}


def _norm(c: Any, x: Tensor, g: Tensor, centred: bool, grad_total: Tensor | None = None) -> Gradients:
    x, weight, bias = ops.norm_backward(x, c.weight, g, grad_total, c.axes, c.epsilon, centred, c.check)
    return {"x": x, "residual": x, "weight": weight, "bias": bias}


@_gradient("layer_norm", "x weight")
def _layer_norm(c: Any, g: Tensor) -> Gradients:
    return _norm(c, c.x, g, True)


@_gradient("rms_norm", "x weight")
def _rms_norm(c: Any, g: Tensor) -> Gradients:
    return _norm(c, c.x, g, False)


@_gradient("add_norm", "other weight bias")
def _add_norm(c: Any, g: Tensor | None, grad_total: Tensor | None) -> Gradients:
    g = _or_zeros(g, c.other)
    if c.activation != 0:
        norm, parameters = (ops.layer_norm, (c.weight, c.bias)) if c.centred else (ops.rms_norm, (c.weight,))
        g = ops.activate(norm(c.other, *parameters, c.axes, c.epsilon, c.check), g, c.activation, c.check)
    return _norm(c, c.other, g, c.centred, grad_total)


@_gradient("cross_entropy", "logits labels grad_losses")
def _cross_entropy(c: Any, g: Tensor | None, _: Tensor | None) -> Gradients:
    if c.grad_losses is not None:
        return {}
    return {"logits": None if g is None else ops.cross_entropy(c.logits, c.labels, g, c.ignore_index, c.check)[1]}


@_gradient("linear_cross_entropy", "x weight labels other")
def _linear_cross_entropy(c: Any, g: Tensor | None, grad_slopes: Tensor | None) -> Gradients:
    if g is None:
        g = c.x.new_zeros(c.labels.shape, dtype=torch.float32)
    # Each row's factor goes to the narrow matrices, which spares a pass over the wide one.
    slopes, factors = c.other[:, : c.weight.shape[0]], g[:, None]
    if grad_slopes is not None:  # for a second derivative
        classes = torch.arange(slopes.shape[1], device=slopes.device)
        softmax = slopes + ((c.labels[:, None] == classes) & (classes != c.ignore_index))
        bend = ops.softmax_backward(softmax, grad_slopes[:, : slopes.shape[1]], -1, False, c.check)
        slopes, factors = (slopes * factors + bend).to(slopes.dtype), torch.ones_like(factors)
    found: Gradients = {}
    if "x" in c.needs:
        found["x"] = ops.matmul(slopes, c.weight, 0, c.check).mul_(factors)
    if "weight" in c.needs:
        found["weight"] = ops.matmul(slopes.mT, (c.x * factors).to(c.x.dtype), 0, c.check)
    return found


def _sides(padding: Sequence[int]) -> list[int]:
    """As F.pad takes them."""
    return [*padding[2:], *padding[:2]]


def _pool(c: Any, x: Tensor, out: Tensor, g: Tensor, window: Sequence[Sequence[int]]) -> Tensor:
    """As in PyTorch, the first of equal maxima gets the gradient."""
    size, stride, padding, dilation = window
    padded = F.pad(x, _sides(padding), value=-math.inf)
    is_inside = F.pad(torch.ones_like(x, dtype=torch.bool), _sides(padding))
    found = torch.zeros_like(padded, dtype=torch.promote_types(x.dtype, torch.float32))
    rest = g / math.prod(size) if c.kind == 0 else g
    for tap in itertools.product(*map(range, size)):
        at: Any = (
            ...,
            *(
                slice(i * d, i * d + (n - 1) * s + 1, s)
                for i, d, n, s in zip(tap, dilation, g.shape[-2:], stride, strict=True)
            ),
        )
        if c.kind == 2:
            is_best = ((padded[at] == out) | padded[at].isnan()) & is_inside[at]
            found[at] += torch.where(is_best, rest, 0)
            rest = torch.where(is_best, 0, rest)
        else:
            found[at] += rest
    return F.pad(found, [-side for side in _sides(padding)]).to(x.dtype)


@_gradient("pool1d", "x out")
def _pool1d(c: Any, g: Tensor) -> Gradients:
    window = (1, c.size), (1, c.stride), (0, 0, *c.padding), (1, c.dilation)
    return {"x": _pool(c, c.x.unsqueeze(-2), c.out.unsqueeze(-2), g.unsqueeze(-2), window).squeeze(-2)}


@_gradient("pool2d", "x out")
def _pool2d(c: Any, g: Tensor) -> Gradients:
    return {"x": _pool(c, c.x, c.out, g, (c.size, c.stride, c.padding, c.dilation))}


def _conv(c: Any, x: Tensor, weight: Tensor, g: Tensor, window: Sequence[Sequence[int]]) -> Gradients:
    """Each gradient is a convolution too."""
    stride, padding, dilation = window
    if g.numel() == 0:
        return {"x": torch.zeros_like(c.x), "weight": torch.zeros_like(c.weight)}
    weight = weight if weight.ndim == 4 else weight[None, None]
    x, g = x.reshape(-1, weight.shape[1] * c.groups, *x.shape[-2:]), g.reshape(-1, weight.shape[0], *g.shape[-2:])
    found: Gradients = {}
    if "x" in c.needs:
        spread = g.new_zeros(*g.shape[:2], *((n - 1) * s + 1 for n, s in zip(g.shape[2:], stride, strict=True)))
        spread[..., :: stride[0], :: stride[1]] = g
        reach = [(taps - 1) * d for taps, d in zip(weight.shape[2:], dilation, strict=True)]
        ends = [n + before - own for n, before, own in zip(x.shape[2:], padding[::2], spread.shape[2:], strict=True)]
        spread = F.pad(spread, [reach[1] - padding[2], ends[1], reach[0] - padding[0], ends[0]])
        turned = torch.unflatten(weight, 0, (c.groups, -1)).transpose(1, 2).flatten(0, 1).flip(2, 3)
        found["x"] = ops.conv2d(spread, turned, [1, 1], [0] * 4, dilation, c.groups, c.check).reshape(c.x.shape)
    if "weight" in c.needs:
        images = torch.unflatten(x, 1, (c.groups, -1)).permute(2, 1, 0, 3, 4).flatten(1, 2)
        taps = ops.conv2d(images, g.transpose(0, 1), dilation, padding, stride, c.groups, c.check)
        found["weight"] = (
            taps[..., : weight.shape[2], : weight.shape[3]].transpose(0, 1).reshape(c.weight.shape).to(weight.dtype)
        )
    return found


@_gradient("conv1d", "x weight")
def _conv1d(c: Any, g: Tensor) -> Gradients:
    window = (1, c.stride), (0, 0, *c.padding), (1, c.dilation)
    return _conv(c, c.x.unsqueeze(-2), c.weight.unsqueeze(-2), g.unsqueeze(-2), window)


@_gradient("conv2d", "x weight")
def _conv2d(c: Any, g: Tensor) -> Gradients:
    return _conv(c, c.x, c.weight, g, (c.stride, c.padding, c.dilation))

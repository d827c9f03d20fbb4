"""The ready operations as PyTorch's operators, in torch.ops.tegel. Each takes `check` last."""

import functools
import itertools
from collections.abc import Callable
from typing import Any

import torch
from torch.autograd import forward_ad

from ._bound import BOUND
from ._results import OPERATORS, Maker, Result, allocating, described
from ._torch_gradients import gradient_of, ops
from .torch import _refuse_lost_derivatives

_C: Any = torch._C
# As autocast treats PyTorch's own. It widens the second kind on a GPU alone.
_NARROWED = (
    "matmul",
    "linear",
    "linear_cross_entropy",
    "grouped_matmul",
    "quantized_linear",
    "attention",
    "masked_attention",
    "self_attention",
    "conv1d",
    "conv2d",
)
_WIDENED = ("softmax", "log_softmax", "layer_norm", "rms_norm", "add_norm")
# A thread has other dispatch keys than these while a mode, a transform or a trace watches its calls.
_WATCHING = ~_C.DispatchKeySet(_C.DispatchKey.BackendSelect).add(_C.DispatchKey.ADInplaceOrView).raw_repr()


def _dtype(result: Result) -> Any:
    return getattr(torch, result.dtype) if isinstance(result.dtype, str) else result.dtype


def _empty(result: Result, device: torch.device | str) -> torch.Tensor:
    order = result.order or range(len(result.shape))
    return torch.empty_permuted(result.shape, [*order], dtype=_dtype(result), device=device)


def _maker(first: torch.Tensor, result: Result) -> Maker:
    """The functions with which Inductor allocates take a third of the time, but know only the current GPU."""
    shape, strides, device = result.shape, [1] * len(result.shape), first.device
    for inner, outer in itertools.pairwise(reversed(result.order or range(len(shape)))):
        strides[outer] = strides[inner] * max(shape[inner], 1)
    quick = getattr(_C._dynamo.guards, f"_empty_strided_{device.type}", None)
    if quick is not None and (device.type == "cpu" or torch.cuda.device_count() == 1):
        return quick, (shape, (*strides,), _dtype(result))
    return functools.partial(torch.empty_strided, dtype=_dtype(result), device=device), (shape, strides)


def _register(name: str) -> Callable[..., Any]:
    """Returns the operator. Where nothing watches a call, it passes PyTorch's dispatcher by, which is slow."""
    signature, gradient, compute = OPERATORS[name], gradient_of(name), allocating(name, _maker)

    def as_in_schema(results: Any, first: torch.Tensor) -> Any:
        return results if signature.results == 1 else tuple([first.new_empty(0) if x is None else x for x in results])

    def fake(*given: Any) -> Any:
        results = [result and _empty(result, given[0].device) for result in described(name, given)]
        return as_in_schema(results[0] if signature.results == 1 else results, given[0])

    returns = "Tensor" if signature.results == 1 else f"({', '.join(['Tensor'] * signature.results)})"
    op = torch.library.custom_op(
        f"tegel::{name}",
        lambda *given: as_in_schema(compute(given), given[0]),
        mutates_args=(),
        schema=f"({signature.parameters}, bool check) -> {returns}",
    )
    op.register_fake(fake)
    operator = recorded = getattr(torch.ops.tegel, name)
    if gradient is not None:
        keep, backward = gradient
        op.register_autograd(backward, setup_context=keep)

        def forward(ctx: Any, *given: Any) -> Any:
            results = compute(given)
            keep(ctx, given, results)
            return results

        methods = {"forward": staticmethod(forward), "backward": staticmethod(backward)}
        recorded = super(torch.autograd.Function, type(f"tegel_{name}", (torch.autograd.Function,), methods)).apply  # type: ignore[misc]
    _refuse_lost_derivatives(name, op, signature.names, False)
    requires_grad = BOUND[name]._dispatcher.requires_grad

    def shortcut(*given: Any) -> Any:
        if (
            torch.compiler.is_compiling()
            or forward_ad._current_level >= 0
            or _C._is_torch_function_mode_enabled()
            or _C._dispatch_tls_local_include_set().raw_repr() & _WATCHING
            or (tracks := requires_grad(given, torch.Tensor, torch.nn.Parameter)) is None
        ):
            return operator(*given)
        return recorded(*given) if tracks and torch.is_grad_enabled() else compute(given)

    return shortcut


for _name in OPERATORS:
    setattr(ops, _name, _register(_name))


def _autocast(name: str, arguments: tuple[Any, ...]) -> tuple[Any, ...]:
    device = arguments[0].device.type
    if device == "meta" or not torch.is_autocast_enabled(device):
        return arguments
    if name not in _NARROWED and (name not in _WIDENED or device != "cuda"):
        return arguments
    dtype = torch.get_autocast_dtype(device) if name in _NARROWED else torch.float32
    casts = (torch.float32, torch.float16, torch.bfloat16)
    cast = [x.to(dtype) if isinstance(x, torch.Tensor) and x.dtype in casts else x for x in arguments]
    if name in ("matmul", "linear") and cast[0].dtype == dtype:
        cast[-2] = 0  # the other precisions are for float32
    return tuple(cast)


def _records(inputs: tuple[Any, ...]) -> bool:
    return torch.is_grad_enabled() and any(getattr(x, "requires_grad", False) for x in inputs)


def call(name: str, arguments: tuple[Any, ...]) -> Any:
    """Where there will be a gradient, two operations take a form that keeps more for it."""
    if torch.compiler.is_compiling() or _C._is_any_autocast_enabled():
        arguments = _autocast(name, arguments)
    if name == "attention" and _records(arguments[:3]):
        return ops.masked_attention(*arguments[:3], *[None] * 6, *arguments[3:5], False, None, None, arguments[5])[0]
    if name == "linear" and arguments[4] != 0 and arguments[3] is None and _records(arguments[:3]):
        return ops.activated_linear(*arguments[:3], *arguments[4:])[0]
    return getattr(ops, name)(*arguments)

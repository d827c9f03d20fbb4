"""The ready operations as PyTorch's operators, in torch.ops.tegel. Each takes `check` last."""

import functools
import re
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch.autograd import forward_ad

from ._results import OPERATORS, Result, allocated, fill_results
from ._torch_gradients import gradient_of, ops
from .torch import _refuse_lost_derivatives

_C: Any = torch._C
# As autocast treats PyTorch's own. It widens the second kind on a GPU alone.
_NARROWED = (
    "matmul",
    "linear",
    "linear_cross_entropy",
    "grouped_matmul",
    "attention",
    "masked_attention",
    "self_attention",
    "conv1d",
    "conv2d",
)
_WIDENED = ("softmax", "log_softmax", "layer_norm", "rms_norm", "add_norm")


def _results(name: str, fills: bool, *given: Any) -> Any:
    arguments, first = given[:-1], given[0]

    def allocate(result: Result) -> torch.Tensor:
        shape, dtype, order = result
        dtype = getattr(torch, dtype) if isinstance(dtype, str) else dtype
        if order is None:
            return torch.empty(shape, dtype=dtype, device=first.device)
        return torch.empty_permuted(shape, [*order], dtype=dtype, device=first.device)

    results = allocated(name, arguments, allocate)
    if fills:
        fill_results(name, arguments, results, given[-1])
    return results[0] if len(results) == 1 else tuple([first.new_empty(0) if x is None else x for x in results])


@functools.cache
def _are_plain(keys: str) -> bool:
    """For the text of a set of dispatch keys. Any other than these may give a call another meaning."""
    plain = "DispatchKeySet BackendSelect ADInplaceOrView CPU CUDA AutogradCPU AutogradCUDA AutocastCPU AutocastCUDA"
    return {*re.findall(r"\w+", keys)} <= {*plain.split()}


def _with_shortcut(name: str, gradient: Any) -> Callable[..., Any]:
    """The operator. Where nothing watches a call, it passes PyTorch's dispatcher by, which takes most of the time."""
    operator, count = getattr(torch.ops.tegel, name), OPERATORS[name].tensors

    def forward(ctx: Any, *given: Any) -> Any:
        results = _results(name, True, *given)
        gradient[0](ctx, given, results)
        return results

    recorded = operator
    if gradient:
        methods = {"forward": staticmethod(forward), "backward": staticmethod(gradient[1])}
        recorded = super(torch.autograd.Function, type(f"tegel_{name}", (torch.autograd.Function,), methods)).apply  # type: ignore[misc]

    def shortcut(*given: Any) -> Any:
        if (
            torch.compiler.is_compiling()
            or forward_ad._current_level >= 0
            or _C._has_torch_function(given[:count])
            or not _are_plain(repr(_C._dispatch_tls_local_include_set()))
        ):
            return operator(*given)
        requires_grad = False
        for x in given[:count]:
            if x is not None:
                if not isinstance(x, torch.Tensor) or not _are_plain(repr(_C._dispatch_keys(x))):
                    return operator(*given)
                requires_grad |= x.requires_grad
        return recorded(*given) if requires_grad and torch.is_grad_enabled() else _results(name, True, *given)

    return shortcut


for _name, _operator in OPERATORS.items():
    _returns = ", ".join(["Tensor"] * _operator.results)
    _schema = f"({_operator.parameters}, bool check) -> " + (f"({_returns})" if _operator.results > 1 else _returns)
    _op = torch.library.custom_op(
        f"tegel::{_name}", functools.partial(_results, _name, True), mutates_args=(), schema=_schema
    )
    _op.register_fake(functools.partial(_results, _name, False))
    if _gradient := gradient_of(_name):
        _op.register_autograd(_gradient[1], setup_context=_gradient[0])
    _refuse_lost_derivatives(_name, _op, _operator.names, False)
    setattr(ops, _name, _with_shortcut(_name, _gradient))


def call(name: str, arguments: Sequence[Any], check: bool) -> Any:
    device = arguments[0].device.type
    if (
        device != "meta"
        and torch.is_autocast_enabled(device)
        and (name in _NARROWED or (name in _WIDENED and device == "cuda"))
    ):
        dtype = torch.get_autocast_dtype(device) if name in _NARROWED else torch.float32
        casts = (torch.float32, torch.float16, torch.bfloat16)
        arguments = [x.to(dtype) if isinstance(x, torch.Tensor) and x.dtype in casts else x for x in arguments]
        if name in ("matmul", "linear") and arguments[0].dtype == dtype:
            arguments[-1] = 0  # the other precisions are for float32
    if (
        name == "attention"
        and torch.is_grad_enabled()
        and any(getattr(x, "requires_grad", False) for x in arguments[:3])
    ):
        return ops.masked_attention(*arguments[:3], *[None] * 6, *arguments[3:], False, None, None, check)[0]
    return getattr(ops, name)(*arguments, check)

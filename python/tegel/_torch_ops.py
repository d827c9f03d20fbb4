"""The ready operations as PyTorch's operators, in torch.ops.tegel. Each takes `check` last."""

import functools
from collections.abc import Sequence
from typing import Any

import torch

from ._results import OPERATORS, Result, allocated, fill_results
from ._torch_gradients import register_gradient
from .torch import _refuse_lost_derivatives

# As autocast treats PyTorch's own. It widens the second kind on a GPU alone.
_NARROWED = ("matmul", "linear", "grouped_matmul", "attention", "masked_attention", "conv1d", "conv2d")
_WIDENED = ("softmax", "log_softmax", "layer_norm", "rms_norm", "add_norm")


def _results(name: str, fills: bool, *given: Any) -> Any:
    *arguments, check = given

    def allocate(result: Result) -> torch.Tensor:
        dtype = getattr(torch, result.dtype) if isinstance(result.dtype, str) else result.dtype
        order = result.order or range(len(result.shape))
        return torch.empty_permuted(result.shape, [*order], dtype=dtype, device=arguments[0].device)

    results = allocated(name, arguments, allocate)
    if fills:
        fill_results(name, arguments, results, check)
    tensors = [arguments[0].new_empty(0) if result is None else result for result in results]
    return tensors[0] if len(tensors) == 1 else tuple(tensors)


for _name, _operator in OPERATORS.items():
    _returns = ", ".join(["Tensor"] * _operator.results)
    _schema = f"({_operator.parameters}, bool check) -> " + (f"({_returns})" if _operator.results > 1 else _returns)
    _op = torch.library.custom_op(
        f"tegel::{_name}", functools.partial(_results, _name, True), mutates_args=(), schema=_schema
    )
    _op.register_fake(functools.partial(_results, _name, False))
    register_gradient(_name, _op)
    _refuse_lost_derivatives(_name, _op, _operator.names, False)


def call(name: str, arguments: Sequence[Any], check: bool) -> Any:
    tensors = [x for x in arguments if isinstance(x, torch.Tensor)]
    device = tensors[0].device.type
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
    if name == "attention" and torch.is_grad_enabled() and any(x.requires_grad for x in tensors):
        return torch.ops.tegel.masked_attention(*arguments[:3], *[None] * 6, *arguments[3:], False, None, None, check)[
            0
        ]
    return getattr(torch.ops.tegel, name)(*arguments, check)

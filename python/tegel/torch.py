"""Exported functions as PyTorch operators."""

import inspect
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import torch

from ._errors import ArgumentTypeError
from ._function import Function
from ._parameters import REQUIRED

if TYPE_CHECKING:
    from torch._library.custom_ops import CustomOpDef

__all__ = ["custom_op"]


def _demand_match(name: str, function: Function, inputs: list[str]) -> None:
    parameters = {parameter.name: parameter for parameter in function._parameters}
    for given in inputs:
        if given not in parameters:
            raise ArgumentTypeError(f"{name} takes '{given}', but {function!r} does not")
        if parameters[given].is_output:
            raise ArgumentTypeError(f"{name} takes '{given}', which {function.name} writes; allocate and return it")
    for parameter in function._parameters:
        if not parameter.is_output and parameter.default is REQUIRED and parameter.name not in inputs:
            raise ArgumentTypeError(f"{name} must take '{parameter.name}', which {function.name} needs")


def custom_op(name: str, function: Function) -> Callable[[Callable[..., Any]], "CustomOpDef"]:
    """A decorator that registers `function` as the functional operator `name`, as in "mine::swish".

    The decorated function takes the inputs, annotated and under their exported names. It returns a new, unfilled tensor
    for each tensor that `function` writes, in that order. It also serves as the fake kernel for torch.compile.
    """
    outputs = [parameter.name for parameter in function._parameters if parameter.is_output]

    def register(allocate: Callable[..., Any]) -> "CustomOpDef":
        signature = inspect.signature(allocate)
        inputs = list(signature.parameters)
        _demand_match(name, function, inputs)
        defaults = {key: p.default for key, p in signature.parameters.items() if p.default is not p.empty}

        def run(*args: Any, **kwargs: Any) -> Any:
            result = allocate(*args, **kwargs)
            made = result if isinstance(result, tuple | list) else (result,)
            if len(made) != len(outputs):
                raise ArgumentTypeError(f"{name} allocates {len(made)} tensors, but {function.name} writes {outputs}")
            given = defaults | dict(zip(inputs, args, strict=False)) | kwargs
            function(**given, **dict(zip(outputs, made, strict=True)))
            return result

        schema = torch.library.infer_schema(allocate, mutates_args=())
        op = torch.library.custom_op(name, run, mutates_args=(), schema=schema)
        op.register_fake(allocate)
        return op

    return register

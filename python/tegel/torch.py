"""Exported functions as PyTorch operators."""

import inspect
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any

import torch
from torch._library.autograd import make_autograd_impl

from ._errors import ArgumentError, ArgumentTypeError
from ._function import Function
from ._parameters import REQUIRED
from ._torch_tensors import has_tangent

if TYPE_CHECKING:
    from torch._library.custom_ops import CustomOpDef

__all__ = ["custom_op"]


def _demand_match(name: str, function: Function, inputs: list[str]) -> None:
    parameters = {parameter.name: parameter for parameter in function._parameters}
    for given in inputs:
        if given not in parameters:
            raise ArgumentTypeError(f"{name} takes '{given}', but {function!r} does not")
    for parameter in function._parameters:
        if not parameter.is_output and parameter.default is REQUIRED and parameter.name not in inputs:
            raise ArgumentTypeError(f"{name} must take '{parameter.name}', which {function.name} needs")


def _refuse_lost_derivatives(name: str, op: Any, inputs: list[str], mutates: bool) -> None:
    """PyTorch would take a tangent through the operator as zero, and leave a mutated tensor its old history."""
    differentiate = make_autograd_impl(op._opoverload, op)

    def tensors(args: tuple[Any, ...]) -> Iterator[tuple[str, torch.Tensor]]:
        return ((key, value) for key, value in zip(inputs, args, strict=False) if isinstance(value, torch.Tensor))

    def checked(keyset: Any, *args: Any, **kwargs: Any) -> Any:
        for key, tensor in tensors(args):
            if has_tangent(tensor):
                raise NotImplementedError(
                    f"{name}: argument '{key}': it has a forward-mode tangent, but an operator has only reverse mode; "
                    "call it inside a torch.autograd.Function that has a jvp"
                )
            if mutates and tensor.requires_grad and torch.is_grad_enabled():
                raise ArgumentError(
                    f"{name}: argument '{key}': it requires grad, but an operator that mutates its arguments has no "
                    "gradient; call under torch.no_grad(), or detach it"
                )
        return differentiate(keyset, *args, **kwargs)

    # These come before the operator's own kernel for all of autograd.
    for key in "AutogradCPU", "AutogradCUDA":
        op._lib.impl(op._name, checked, key, with_keyset=True)


def custom_op(name: str, function: Function) -> Callable[[Callable[..., Any]], "CustomOpDef"]:
    """A decorator that registers `function` as the operator `name`, as in "mine::swish".

    The decorated function takes the inputs, annotated and under their exported names. The operator mutates those that
    `function` writes. For each other tensor that `function` writes, in that order, the decorated function returns a
    new, unfilled one. It also serves as the fake kernel for torch.compile.
    """
    written = [parameter.name for parameter in function._parameters if parameter.is_output]

    def register(allocate: Callable[..., Any]) -> "CustomOpDef":
        signature = inspect.signature(allocate)
        inputs = list(signature.parameters)
        _demand_match(name, function, inputs)
        defaults = {key: p.default for key, p in signature.parameters.items() if p.default is not p.empty}
        mutated = [key for key in written if key in inputs]
        outputs = [key for key in written if key not in inputs]
        if mutated and not outputs and signature.return_annotation not in (None, "None"):
            raise ArgumentTypeError(
                f"{name} takes '{mutated[0]}', which {function.name} writes; "
                "declare it `-> None` to mutate that argument, or else allocate and return it"
            )

        def run(*args: Any, **kwargs: Any) -> Any:
            result = allocate(*args, **kwargs)
            made = () if result is None else result if isinstance(result, tuple | list) else (result,)
            if len(made) != len(outputs):
                raise ArgumentTypeError(f"{name} allocates {len(made)} tensors, but {function.name} writes {outputs}")
            given = defaults | dict(zip(inputs, args, strict=False)) | kwargs
            function(**given, **dict(zip(outputs, made, strict=True)))
            return result

        schema = torch.library.infer_schema(allocate, mutates_args=mutated)
        op = torch.library.custom_op(name, run, mutates_args=mutated, schema=schema)
        op.register_fake(allocate)
        _refuse_lost_derivatives(name, op, inputs, bool(mutated))
        return op

    return register

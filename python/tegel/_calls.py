"""How a ready operation runs: into the caller's outputs, or into new ones of the first input's library."""

import sys
from collections.abc import Sequence
from typing import Any

from ._bound import BOUND
from ._errors import ArgumentTypeError
from ._results import OPERATORS, Maker, Result, allocating


def run(name: str, inputs: Sequence[Any], out: Any, options: Sequence[Any], check: object) -> Any:
    """For an operation with one result."""
    if out is None:
        return into_new(name, *inputs, *options, bool(check))
    BOUND[name](*inputs, out, *options, bool(check))
    return out


def _is_from(library: str, array: Any) -> bool:
    return library in sys.modules and isinstance(array, sys.modules[library].ndarray)


def _empty_on(device: Any, shape: Sequence[int], dtype: Any) -> Any:
    with device:
        return sys.modules["cupy"].empty(shape, dtype)


def _maker(first: Any, result: Result) -> Maker:
    if _is_from("numpy", first):
        return sys.modules["numpy"].empty, (result.shape, result.dtype)
    return _empty_on, (sys.modules["cupy"].cuda.Device(first.device.id), result.shape, result.dtype)


_ON_ARRAYS = {name: allocating(name, _maker) for name in OPERATORS}


def into_new(name: str, *arguments: Any) -> Any:
    """Takes the inputs, the options and `check`."""
    first = arguments[0]
    if "torch" in sys.modules and isinstance(first, sys.modules["torch"].Tensor):
        from ._torch_ops import call

        return call(name, arguments)
    if _is_from("numpy", first) or _is_from("cupy", first):
        return _ON_ARRAYS[name](arguments)
    raise ArgumentTypeError(
        f"{name}: the first input is a {type(first).__name__}; give `out`, or an array of PyTorch, NumPy or CuPy"
    )

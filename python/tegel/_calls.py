"""How a ready operation runs: into the caller's outputs, or into new ones of the first input's library."""

import contextlib
import sys
from collections.abc import Sequence
from typing import Any

from ._bound import BOUND
from ._errors import ArgumentTypeError
from ._results import allocated, fill_results


def run(name: str, inputs: Sequence[Any], out: Any, options: Sequence[Any], check: object) -> Any:
    """For an operation with one result."""
    if out is None:
        return into_new(name, [*inputs, *options], bool(check))
    BOUND[name](*inputs, out, *options, bool(check))
    return out


def into_new(name: str, arguments: Sequence[Any], check: bool) -> Any:
    first = arguments[0]
    if "torch" in sys.modules and isinstance(first, sys.modules["torch"].Tensor):
        from . import _torch_ops

        return _torch_ops.call(name, arguments, check)
    for library in (sys.modules[known] for known in ("numpy", "cupy") if known in sys.modules):
        if isinstance(first, library.ndarray):
            with first.device if library.__name__ == "cupy" else contextlib.nullcontext():
                results = allocated(name, arguments, lambda result, new=library.empty: new(result.shape, result.dtype))  # type: ignore[misc]
            fill_results(name, arguments, results, check)
            return results[0] if len(results) == 1 else tuple(results)
    raise ArgumentTypeError(
        f"{name}: the first input is a {type(first).__name__}; give `out`, or an array of PyTorch, NumPy or CuPy"
    )

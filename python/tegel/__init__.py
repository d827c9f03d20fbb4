"""Builds Tegel kernels from C++ source, and calls them on NumPy, PyTorch, CuPy and JAX arrays."""

from . import _core, ops
from ._errors import (
    ArgumentError,
    ArgumentTypeError,
    BuildError,
    CheckError,
    DeviceError,
    Error,
    KernelError,
    LimitError,
    OutOfMemoryError,
)
from ._function import Function
from ._module import Module, load

__version__ = _core.version
__all__ = [
    "ArgumentError",
    "ArgumentTypeError",
    "BuildError",
    "CheckError",
    "DeviceError",
    "Error",
    "Function",
    "KernelError",
    "LimitError",
    "Module",
    "OutOfMemoryError",
    "load",
    "ops",
]

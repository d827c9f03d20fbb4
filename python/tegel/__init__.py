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
from ._exported_kernel import Kernel
from ._function import Function
from ._grid import Grid
from ._module import Module, load
from ._tuning import Tuned

__version__ = _core.version
__all__ = [
    "ArgumentError",
    "ArgumentTypeError",
    "BuildError",
    "CheckError",
    "DeviceError",
    "Error",
    "Function",
    "Grid",
    "Kernel",
    "KernelError",
    "LimitError",
    "Module",
    "OutOfMemoryError",
    "Tuned",
    "load",
    "ops",
]

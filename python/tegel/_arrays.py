"""From a caller's objects to what the dispatcher reads, and the stream to run on. No framework is imported first."""

import numbers
import operator
import sys
from typing import Any

from ._errors import ArgumentTypeError
from ._family import Family

_ON_GPU = (2, 13)  # DLPack's kDLCUDA and kDLCUDAManaged
_LEGACY_STREAM = 1  # DLPack's name for the null stream


def _capsule(array: Any, stream: int) -> object:
    options = {"stream": stream or _LEGACY_STREAM} if array.__dlpack_device__()[0] in _ON_GPU else {}
    try:
        return array.__dlpack__(max_version=(1, 1), **options)
    except TypeError:
        return array.__dlpack__(**options)


def _unknown_stream(array: Any) -> int | None:
    return -1 if array.__dlpack_device__()[0] in _ON_GPU else None


class _Bits:
    """A NumPy array's memory as writable unsigned integers."""

    def __init__(self, array: Any) -> None:
        self.array = array
        self.__array_interface__ = {
            "version": 3,
            "shape": array.shape,
            "strides": array.strides,
            "typestr": f"=u{array.itemsize}",
            "data": (array.ctypes.data, False),
        }


def _numpy(array: Any, _: int) -> object:
    try:
        return array.__dlpack__(max_version=(1, 1))
    except (BufferError, TypeError):
        # NumPy exports none of ml_dtypes's types, and before 2.1 nothing read-only.
        if not array.dtype.isnative:
            raise ArgumentTypeError(f"its dtype {array.dtype} has the wrong byte order") from None
        if array.itemsize not in (1, 2, 4, 8):
            raise ArgumentTypeError(f"its dtype is {array.dtype}, which Tegel does not have") from None
        return sys.modules["numpy"].asarray(_Bits(array)).__dlpack__(), array.dtype.name, not array.flags.writeable


def _cupy_family(cupy: Any) -> Family:
    def stream(array: Any) -> int:
        with array.device:
            return int(cupy.cuda.get_current_stream().ptr)

    def export(array: Any, on: int) -> object:
        with array.device:
            return _capsule(array, on)

    return Family(export, stream, 1)


def _integers(items: Any, _: int) -> object:
    try:
        return [operator.index(item) for item in items]
    except TypeError:
        raise ArgumentTypeError("a list can hold only integers; for a tensor, pass an array") from None


def _is_from(kind: type, module: str, name: str) -> bool:
    return module in sys.modules and issubclass(kind, getattr(sys.modules[module], name))


def _classify(value: object) -> Family:
    kind = type(value)
    if _is_from(kind, "torch", "Tensor"):
        from ._torch_tensors import FAMILY

        return FAMILY
    if _is_from(kind, "numpy", "ndarray"):
        return Family(_numpy)
    if _is_from(kind, "cupy", "ndarray"):
        return _cupy_family(sys.modules["cupy"])
    if "jax" in sys.modules and isinstance(value, sys.modules["jax"].core.Tracer):
        raise ArgumentTypeError("it is being traced by JAX, and so has no memory; call outside jit, grad and vmap")
    if "jax" in sys.modules and isinstance(value, sys.modules["jax"].Array):
        return Family(lambda array, stream: (_capsule(array, stream), None, True), _unknown_stream)
    if hasattr(kind, "__dlpack__"):
        return Family(_capsule, _unknown_stream)
    if _is_from(kind, "numpy", "bool_"):
        return Family(lambda flag, _: bool(flag))
    if isinstance(value, numbers.Integral):
        return Family(lambda number, _: int(number))
    if isinstance(value, numbers.Real):
        return Family(lambda number, _: float(number))
    if isinstance(value, list | tuple):
        return Family(_integers)
    raise ArgumentTypeError(f"it is a {kind.__name__}, but must be a number, None or an array with __dlpack__")


# None for what the dispatcher reads as it is.
FAMILIES: dict[type, Family | None] = {bool: None, int: None, float: None, type(None): None}


def learn(value: object) -> Family | None:
    """Enters the value's type in FAMILIES."""
    return FAMILIES.setdefault(type(value), _classify(value))

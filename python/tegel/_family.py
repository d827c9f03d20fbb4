"""What the dispatcher needs to know of a type of argument. python/core reads the members by position."""

from collections.abc import Callable
from typing import Any, NamedTuple, SupportsInt


class Autograd(NamedTuple):
    """The first four are quick, and tell which tensors `demand` must see."""

    is_grad_enabled: Callable[[], bool]
    is_inference_mode: Callable[[], bool]
    # Its `_current_level` is negative where no tensor has a tangent.
    forward_ad: object
    is_inference: Callable[[Any], bool]
    # Takes a tensor and whether the call writes it, and raises if the call may not have it.
    demand: Callable[[Any, bool], None]
    increment_versions: Callable[[list[Any]], object]


class Family(NamedTuple):
    """How to treat the objects of one type."""

    # Takes the object and the call's stream.
    export: Callable[[Any, int], object]
    # The stream that orders the object's use and its release; -1 if it is on a GPU but has none; None if on no GPU.
    stream: Callable[[Any], int | None] | None = None
    # The call runs on the stream of the first family, and takes memory from it.
    precedence: int = 0
    # The type's __dlpack_c_exchange_api__, a quicker way than `export` and `stream` for arrays that are all writable.
    exchange: object = None
    # With it, what DLPack does not tell: whether the values are yet to be negated, and a view's offset in elements.
    is_lazy: Callable[[Any], bool] | None = None
    offset: Callable[[Any], SupportsInt] | None = None
    autograd: Autograd | None = None
    # Takes bytes and a GPU. Gives an address for use on `stream` and what keeps it, or None where there is no room.
    allocate: Callable[[int, int], tuple[int, object] | None] | None = None

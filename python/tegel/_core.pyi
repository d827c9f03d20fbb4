from collections.abc import Callable
from typing import Any, Protocol, TypeAlias

from ._family import Family

# A number or None as it is, a list of integers as an empty list, and a tensor as its dtype's name, that type in C++,
# its rank, its layout's name and whether it is read-only.
Described: TypeAlias = bool | int | float | list[int] | tuple[str, str, int, str, bool] | None

class Owner(Protocol):
    _dispatcher: Dispatcher

    def _bind(self, args: list[object], kwargs: dict[str, object], /) -> list[object]: ...
    def _build(self, arguments: list[Described], on_gpu: bool, check: bool, /) -> int: ...
    def _refuse(self, position: int, error: BaseException, /) -> None: ...
    def _conclude(self, status: int, culprit: int, message: str, /) -> None: ...

class Dispatcher:
    # `constants` has a bit for each argument whose value, and not just its kind, selects the entry; `outputs`, for
    # each that the function writes.
    def __init__(
        self,
        count: int,
        constants: int,
        outputs: int,
        check: bool,
        families: dict[type, Family | None],
        learn: Callable[[object], Family | None],
        /,
    ) -> None: ...
    # A call with all arguments but the outputs, which it makes and returns. `describe` takes those arguments, and gives
    # for each output None, or a function and its arguments. It is asked once for each set of layouts and integers.
    def into_new(self, owner: Owner, describe: Callable[..., object], arguments: tuple[Any, ...], /) -> Any: ...
    # Of the inputs among such arguments. None unless each is None, or has memory and is of one of the two types.
    def requires_grad(self, arguments: tuple[Any, ...], tensor: type, parameter: type, /) -> bool | None: ...
    # A call with every argument, in a Mode of tegel/export/abi.hpp: 1 gives a profile, and 2 milliseconds.
    def measure(self, owner: Owner, arguments: list[object], mode: int, /) -> Any: ...
    # The arguments, their shapes, and their GPU or -1.
    def inspect(self, owner: Owner, arguments: list[object], /) -> tuple[list[Described], list[list[int]], int]: ...

version: str

# The __call__ of that class.
def call_method(owner: type[Owner], /) -> object: ...

# The members of each Function in tegel/export/abi.hpp.
def open_library(path: bytes, /) -> list[tuple[str, str, int, int, int, bool]]: ...

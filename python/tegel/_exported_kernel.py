from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any

from ._build import Export
from ._errors import ArgumentTypeError, Error
from ._function import Function
from ._grid import Counts, Grid
from ._parameters import Parameter, constant, marked_names, parse, refusal

if TYPE_CHECKING:
    from ._core import Described

GridLike = Grid | Counts | Callable[[Mapping[str, Any]], Grid | Counts]

# In the order of LaunchOptions.
_OPTIONS = {"max_threads": 0, "min_blocks": 0, "stages": 4, "dependent_launch": False}
_HIDDEN = 2


class Kernel(Function):
    """An exported kernel. `kernel[grid]` is a function that launches it."""

    _grid: GridLike | None = None

    def __getitem__(self, grid: GridLike) -> Kernel:
        """A function as the grid gets the arguments by name."""
        launch = object.__new__(type(self))
        launch.__dict__.update(vars(self), _grid=grid)
        return launch

    def __reduce__(self) -> tuple[Any, ...]:
        return *super().__reduce__(), {"_grid": self._grid}

    def __repr__(self) -> str:
        return f"<tegel.Kernel {self._signature()}>"

    def _parse(self, export: Export) -> tuple[Parameter, ...]:
        own = parse(export, tuple(_OPTIONS))
        if sorted(own, key=lambda parameter: parameter.is_constant) != [*own]:
            raise refusal(export, "the constexpr arguments come after the kernel's parameters")
        self._template = [(mark, name) for mark, name, _ in marked_names(export) if mark in ("typename", "constexpr")]
        for _, name in self._template:
            if all(name != parameter.name for parameter in own):
                raise refusal(export, f"'typename {name}' must name one of its tensors")
        if export.arity >= 0 and self._template:
            raise refusal(export, "the kernel is no template, and so has no typename or constexpr arguments")
        options = (Parameter(name, default, False, True) for name, default in _OPTIONS.items())
        return *own, *options, *(Parameter(f"grid {part}", (), False, False) for part in range(_HIDDEN))

    def _signature(self) -> str:
        return f"{self.name}[grid]({', '.join(map(str, self._parameters[: -_HIDDEN - len(_OPTIONS)]))})"

    def _bind(self, args: list[object], kwargs: dict[str, object], /) -> list[object]:
        if len(args) > len(self._parameters) - _HIDDEN - len(_OPTIONS):
            raise ArgumentTypeError(f"{self._signature()} was given {len(args)} arguments")
        values = super()._bind(args, kwargs)
        if (grid := self._grid) is not None:
            if callable(grid):
                grid = grid(dict(zip(self._positions, values[:-_HIDDEN], strict=False)))
            values[-_HIDDEN:] = (grid if isinstance(grid, Grid) else Grid(grid))._spelled()
        return values

    def _instance(self, arguments: list[Described]) -> tuple[str, ...]:
        def spell(mark: str | None, name: str) -> str:
            position = self._positions[name]
            given = arguments[position]
            try:
                if mark != "typename":
                    return str(constant(given))
                if not isinstance(given, tuple):
                    raise ArgumentTypeError("it must be an array")
                return given[1]
            except Error as error:
                raise type(error)(self._about(position, error)) from None

        options = [f".{name}={spell(None, name)}" for name in _OPTIONS]
        if self._export.arity >= 0 and options == [f".{name}={int(value)}" for name, value in _OPTIONS.items()]:
            return ()
        template = "" if self._export.arity >= 0 else f"<{','.join(spell(*marked) for marked in self._template)}>"
        launch = f"::tegel::LaunchOptions{{{','.join(options)}}}"
        body = f"::tegel::detail::exported::KernelBody<&::{self.name}{template},{launch}>"
        return (
            f'TEGEL_INSTANCE="{self.name}"',
            "TEGEL_INSTANCE_ARGUMENTS=",
            f"TEGEL_INSTANCE_OF_{self.name}(x)={body}{{}}",
        )

    def _entry_of(self, built: Export | None) -> int:
        if built is None or self._export.arity >= 0:
            return super()._entry_of(built)
        own = [parameter for parameter in self._parameters[:-_HIDDEN] if not parameter.is_constant]
        if built.arity != len(own):
            raise refusal(built, f"it names {len(own)} parameters, but launch takes {built.arity}")
        for position, parameter in enumerate(own):
            if built.outputs >> position & 1 and not parameter.is_output:
                raise refusal(built, f"the kernel may write '{parameter.name}'; name it 'mutable {parameter.name}'")
        return built.entry

from __future__ import annotations

import warnings
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any

from . import _core
from ._arrays import FAMILIES, learn
from ._build import Export, Origin
from ._errors import BY_STATUS, ArgumentTypeError, BuildError, CheckError, Error
from ._parameters import REQUIRED, Parameter, parse
from ._tuning import Tuned

if TYPE_CHECKING:
    from ._core import Described

_PROFILE = 1


class Function:
    """An exported function. It is called with its arguments after the queue, by position or by name."""

    def __init__(self, source: Origin, export: Export, check: bool, has_trials: bool = False) -> None:
        self.name = export.name
        self._parameters = self._parse(export)
        self._has_trials = has_trials
        self._source = source
        self._export = export
        self._check = check
        self._positions = {parameter.name: position for position, parameter in enumerate(self._parameters)}
        self._defaults = tuple(parameter.default for parameter in self._parameters)
        constants = sum(p.is_constant << position for position, p in enumerate(self._parameters))
        outputs = sum(p.is_output << position for position, p in enumerate(self._parameters))
        self._dispatcher = _core.Dispatcher(len(self._parameters), constants, outputs, bool(check), FAMILIES, learn)
        # By whether on a GPU, whether checked, and the instance's macros. 0 is one that is yet to be built.
        self._entries: dict[tuple[bool, bool, tuple[str, ...]], int] = {(False, check, ()): export.entry}

    def __repr__(self) -> str:
        return f"<tegel.Function {self._signature()}>"

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self._source, self._export._replace(entry=0), self._check, self._has_trials)

    if TYPE_CHECKING:

        def __call__(
            self, /, *args: object, check: bool | None = None, wait: bool = False, **kwargs: object
        ) -> Any: ...

    def profile(self, /, *args: object, **kwargs: object) -> str:
        """Makes the call under the checker, on the CPU, and returns the tables of `tegel profile`."""
        return str(self._dispatcher.measure(self, self._bind([*args], kwargs), _PROFILE))

    def resources(self, /, *args: object, arch: str | None = None, **kwargs: object) -> str:
        """The registers, shared memory and spills of the file's kernels, with those of this call. Nothing runs."""
        described, _, _ = self._dispatcher.inspect(self, self._bind([*args], kwargs))
        return self._source.resources(arch, self._instance(described))

    def tuned(self, /, *configurations: Mapping[str, int], **choices: Iterable[int]) -> Tuned:
        """The function with its `constexpr` arguments chosen by timing: each configuration, with each choice."""
        return Tuned(
            type(self)(self._source, self._export._replace(entry=0), self._check, True), configurations, choices
        )

    def _parse(self, export: Export) -> tuple[Parameter, ...]:
        return parse(export)

    def _signature(self) -> str:
        return f"{self.name}({', '.join(map(str, self._parameters))})"

    def _about(self, position: int, message: object) -> str:
        return f"{self.name}: argument '{self._parameters[position].name}': {message}"

    def _bind(self, args: list[object], kwargs: dict[str, object], /) -> list[object]:
        """The dispatcher asks unless it is given every argument, by position."""
        if len(args) > len(self._defaults):
            raise ArgumentTypeError(f"{self._signature()} was given {len(args)} arguments")
        values = [*args, *self._defaults[len(args) :]]
        for name, value in kwargs.items():
            position = self._positions.get(name, -1)
            if position < len(args):
                problem = "has no argument" if position < 0 else "was given two values for"
                raise ArgumentTypeError(f"{self._signature()} {problem} '{name}'")
            values[position] = value
        for position in range(len(args), len(values)):
            if values[position] is REQUIRED:
                raise ArgumentTypeError(f"{self._signature()} lacks the argument '{self._parameters[position].name}'")
        return values

    def _instance(self, arguments: list[Described]) -> tuple[str, ...]:
        """The macros that make tegel/export.hpp instantiate a template."""
        if self._export.arity >= 0:
            return ()
        spelled = ""
        for position, (parameter, given) in enumerate(zip(self._parameters, arguments, strict=True)):
            try:
                spelled += "," + parameter.spell(position, given)
            except Error as error:
                raise type(error)(self._about(position, error)) from None
        return f'TEGEL_INSTANCE="{self.name}"', f"TEGEL_INSTANCE_ARGUMENTS={spelled}"

    def _build(self, arguments: list[Described], on_gpu: bool, check: bool, /) -> int:
        """The dispatcher asks once for each kind of call."""
        defines = self._instance(arguments) + ("TEGEL_INSTANCE_HAS_TRIALS",) * self._has_trials
        key = (on_gpu, check, defines)
        if not self._entries.get(key):
            try:
                export = self._source.build(*key).get(self.name)
            except BuildError as error:
                given = "".join(f"\n  {p.explain(a)}" for p, a in zip(self._parameters, arguments, strict=True))
                cause = next((line for line in str(error).splitlines() if "error: " in line), "").partition("error: ")[
                    2
                ]
                raise BuildError(f"{self.name} cannot be built: {cause}\nThe arguments are:{given}\n{error}") from None
            self._entries[key] = self._entry_of(export)
        return self._entries[key]

    def _entry_of(self, built: Export | None) -> int:
        if built is None or built._replace(entry=0) != self._export._replace(entry=0):
            raise BuildError(f"the export of {self.name} in '{self._source.path}' differs from one build to another")
        return built.entry

    def _refuse(self, position: int, error: BaseException, /) -> None:
        """The dispatcher reports an argument that could not be exported."""
        if isinstance(error, Error):
            raise type(error)(self._about(position, error)) from None
        if isinstance(error, BufferError | RuntimeError | TypeError | ValueError):
            raise ArgumentTypeError(self._about(position, error)) from error
        raise error

    def _conclude(self, status: int, culprit: int, message: str, /) -> None:
        """The dispatcher reports a failure, or with status 0 the checker's warnings."""
        message = message.rstrip()
        if status == 0:
            warnings.warn(message, stacklevel=2)
            return
        kind = BY_STATUS[status - 1]
        if culprit >= 0:
            raise kind(self._about(culprit, message))
        raise kind(message if kind is CheckError or message.startswith(self.name + ":") else f"{self.name}: {message}")


if not TYPE_CHECKING:
    Function.__call__ = _core.call_method(Function)

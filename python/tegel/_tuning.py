from __future__ import annotations

import itertools
import os
from collections.abc import Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from typing import TYPE_CHECKING, Any, NamedTuple

from ._errors import ArgumentError, ArgumentTypeError, BuildError, Error, LimitError

if TYPE_CHECKING:
    from ._function import Function

_TRIAL = 2


class Tuning(NamedTuple):
    best: Mapping[str, int]
    # Of each configuration; None for one that does not build, or is over the device's limits.
    milliseconds: list[float | None]


class Tuned:
    """A function that runs with the fastest of its `configurations`. It times them once for each class of shapes."""

    def __init__(
        self, function: Function, configurations: Iterable[Mapping[str, int]], choices: Mapping[str, Iterable[int]]
    ) -> None:
        mixes = [dict(zip(choices, values, strict=True)) for values in itertools.product(*choices.values())]
        self.configurations = [{**given, **mix} for given in configurations or [{}] for mix in mixes]
        self.tunings: dict[tuple[object, ...], Tuning] = {}
        self._function = function
        self._names = {name for configuration in self.configurations for name in configuration}
        if not self._names:
            raise ArgumentError(f"{function.name}: there is nothing to choose from; write tuned(size=[64, 128])")
        if unknown := self._names - {parameter.name for parameter in function._parameters if parameter.is_constant}:
            raise ArgumentTypeError(f"{function._signature()} has no constexpr argument '{min(unknown)}'")

    def __getitem__(self, grid: Any) -> Tuned:
        """As a kernel's."""
        launch = object.__new__(Tuned)
        launch.__dict__.update(vars(self), _function=self._function[grid])  # type: ignore[index]
        return launch

    def __call__(self, /, *args: object, check: bool | None = None, wait: bool = False, **kwargs: object) -> Any:
        function = self._function
        if given := self._names & kwargs.keys():
            raise ArgumentTypeError(f"{function.name}: '{min(given)}' is tuned, and so takes no value")
        key = self._class_of(function._bind([*args], {**kwargs, **self.configurations[0]}))
        if key not in self.tunings:
            self.tunings[key] = self._time_each([function._bind([*args], kwargs | c) for c in self.configurations])
        return function(*args, check=check, wait=wait, **kwargs, **self.tunings[key].best)

    def _class_of(self, values: list[object]) -> tuple[object, ...]:
        """Extents and integers count by the next power of two, and by whether 16 divides them."""
        described, shapes, gpu = self._function._dispatcher.inspect(self._function, values)
        key: list[object] = [gpu]
        for parameter, given, shape in zip(self._function._parameters, described, shapes, strict=True):
            if parameter.is_constant or given is None or isinstance(given, bool):
                key.append(given)
            elif isinstance(given, tuple | int):
                sizes = shape if isinstance(given, tuple) else [given]
                key += [given[:4]] if isinstance(given, tuple) else []
                key += [((size - 1).bit_length(), size % 16 == 0) for size in sizes]
        return tuple(key)

    def _time_each(self, calls: list[list[object]]) -> Tuning:
        function = self._function
        inspected = [function._dispatcher.inspect(function, [*values]) for values in calls]
        with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
            builds = [pool.submit(function._build, described, gpu >= 0, False) for described, _, gpu in inspected]
        times: list[float | None] = []
        refusals: list[Error] = []
        for build, values in zip(builds, calls, strict=True):
            try:
                build.result()
                times.append(function._dispatcher.measure(function, values, _TRIAL))
            except (BuildError, LimitError) as error:
                times.append(None)
                refusals.append(error)
        if len(refusals) == len(calls):
            raise refusals[0]
        return Tuning(self.configurations[times.index(min(time for time in times if time is not None))], times)

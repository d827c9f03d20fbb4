"""What TEGEL_EXPORT says of a function's parameters, and the C++ that calls a template with given arguments."""

from __future__ import annotations

import keyword
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING

from ._build import Export
from ._errors import ArgumentError, ArgumentTypeError, BuildError

if TYPE_CHECKING:
    from ._core import Described

REQUIRED = object()
_PARAMETER = re.compile(r"(?:(mutable|constexpr|typename) )?([^\W\d]\w*)(?: ?= ?(.+))?")
_WORDS = {"true": True, "false": False, "nullopt": None, "std::nullopt": None}


def constant(given: Described) -> int:
    if not isinstance(given, int):
        raise ArgumentTypeError("it is a compile-time constant, and so must be an integer or a bool")
    if abs(given) >= 2**63 - 1:
        raise ArgumentError(f"{given} does not fit a Const")
    return int(given)


@dataclass(frozen=True)
class Parameter:
    name: str
    default: object
    is_output: bool
    is_constant: bool

    def __str__(self) -> str:
        return self.name if self.default is REQUIRED else f"{self.name}={self.default}"

    def spell(self, position: int, given: Described) -> str:
        """The argument in C++, in the terms of Arguments in tegel/export/call.hpp."""
        if self.is_constant:
            return f"::tegel::Const<{constant(given)}>{{}}"
        if given is None:
            return "::std::nullopt"
        if isinstance(given, list):
            return f"tegel_call.template take<::tegel::Dims>({position})"
        if not isinstance(given, tuple):
            if self.is_output:
                raise ArgumentTypeError("it is a number, but must be an array")
            return f"{{tegel_call.number({position})}}"
        _, element, rank, layout, is_read_only = given
        if self.is_output and is_read_only:
            raise ArgumentError("it is read-only, but the function writes to it")
        extents = ",".join(["::tegel::dyn"] * rank)
        tensor = f"::tegel::Tensor<{'' if self.is_output else 'const '}{element},::tegel::{layout}<{extents}>>"
        return f"tegel_call.template take<{tensor}>({position})"

    def explain(self, given: Described) -> str:
        """The same for a reader."""
        if isinstance(given, tuple):
            dtype, _, rank, layout, _ = given
            return f"{self.name}: {'mutable' if self.is_output else 'const'} {dtype}, rank {rank}, {layout}"
        return f"{self.name}: {given if self.is_constant or given is None else type(given).__name__}"


def _read_default(text: str) -> object:
    if text in _WORDS:
        return _WORDS[text]
    number = text.replace(" ", "").replace("'", "")
    if re.fullmatch(r"[-+]?(\d+|0[xX][0-9a-fA-F]+)[uUlL]*", number):
        return int(number.rstrip("uUlL"), 0)
    return float(number.rstrip("fF"))


def refusal(export: Export, reason: str) -> BuildError:
    macro = "TEGEL_EXPORT_KERNEL" if export.is_kernel else "TEGEL_EXPORT"
    return BuildError(f"{macro}({export.name}, {export.parameters}): {reason}")


def marked_names(export: Export) -> Iterator[tuple[str | None, str, object]]:
    """The mark, the name and the default of each of the macro's arguments."""
    for text in export.parameters.split(",") if export.parameters else []:
        match = _PARAMETER.fullmatch(text.strip())
        if match is None or (match[1] == "typename" and not export.is_kernel):
            raise refusal(
                export, f"'{text.strip()}' must look like 'x', 'alpha = 0.5', 'mutable out' or 'constexpr block'"
            )
        mark, name, value = match.groups()
        try:
            default = REQUIRED if value is None else _read_default(value)
        except ValueError:
            raise refusal(export, f"the default '{value}' must be a number, true, false or nullopt") from None
        yield mark, name + "_" * keyword.iskeyword(name), default


def parse(export: Export, keywords: tuple[str, ...] = ()) -> tuple[Parameter, ...]:
    parameters: list[Parameter] = []
    for mark, name, default in marked_names(export):
        if mark == "typename":
            continue
        if name in ("check", "wait", *keywords):
            raise refusal(export, f"every call takes the keyword '{name}'; give the parameter another name")
        if any(name == earlier.name for earlier in parameters):
            raise refusal(export, f"'{name}' appears twice")
        is_output = mark == "mutable" if export.arity < 0 else bool(export.outputs >> len(parameters) & 1)
        parameters.append(Parameter(name, default, is_output, mark == "constexpr"))
    if export.arity not in (-1, len(parameters)):
        has = f"launch takes {export.arity}" if export.is_kernel else f"the function has {export.arity} after its queue"
        raise refusal(export, f"it names {len(parameters)} parameters, but {has}")
    return tuple(parameters)

"""Libraries come from the tegel program, which knows the compilers and keeps the cache."""

import os
import subprocess
import warnings
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, Protocol

from . import _core
from ._errors import BuildError

PROGRAM = Path(_core.__file__).parent / "bin" / "tegel"


class Export(NamedTuple):
    """See Function in tegel/export/abi.hpp."""

    name: str
    parameters: str
    entry: int
    arity: int
    outputs: int


class Origin(Protocol):
    """Where a Function gets its code. It is pickled with the function."""

    @property
    def path(self) -> Path: ...

    def build(self, on_gpu: bool, check: bool, defines: tuple[str, ...] = ()) -> dict[str, Export]: ...


def open_library(path: bytes) -> dict[str, Export]:
    return {row[0]: Export(*row) for row in _core.open_library(path)}


def _environment() -> dict[str, str]:
    """This process's, with paths that mean the same in another folder."""
    variables = dict(os.environ)
    if variables.get("TEGEL_CACHE_DIR"):
        variables["TEGEL_CACHE_DIR"] = os.path.abspath(variables["TEGEL_CACHE_DIR"])
    for name in ("CXX", "CUDACXX"):
        if os.sep in variables.get(name, "") and os.path.isfile(variables[name]):
            variables[name] = os.path.abspath(variables[name])
    return variables


@dataclass(frozen=True)
class Source:
    path: Path
    options: tuple[str, ...]

    def build(self, on_gpu: bool, check: bool, defines: tuple[str, ...] = ()) -> dict[str, Export]:
        command = [str(PROGRAM), "library", str(self.path), *self.options, *(f"-D{define}" for define in defines)]
        if check:
            command.append("--check")
        elif on_gpu or self.path.suffix == ".cu":
            command.append("--cuda")
        # The working folder is part of the cache's key, so it is always the same.
        finished = subprocess.run(
            command,
            cwd=self.path.parent,
            env=_environment(),
            stdin=subprocess.DEVNULL,
            capture_output=True,
            check=False,
        )
        log = finished.stderr.decode(errors="backslashreplace").rstrip()
        if finished.returncode != 0:
            raise BuildError(log or f"the build of '{self.path}' ended with status {finished.returncode}")
        if log:
            warnings.warn(f"building '{self.path}':\n{log}", stacklevel=2)
        try:
            return open_library(finished.stdout.removesuffix(b"\n"))
        except OSError as error:
            raise BuildError(f"cannot load the build of '{self.path}': {error}") from None

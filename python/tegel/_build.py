"""Libraries come from the tegel program, which knows the compilers and keeps the cache."""

import fcntl
import os
import subprocess
import warnings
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
    is_kernel: bool


class Origin(Protocol):
    """Where a Function gets its code. It is pickled with the function."""

    @property
    def path(self) -> Path: ...

    def build(self, on_gpu: bool, check: bool, defines: tuple[str, ...] = ()) -> dict[str, Export]: ...

    def resources(self, arch: str | None, defines: tuple[str, ...]) -> str: ...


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


def _run(command: list[str], folder: Path, may_show_progress: bool) -> subprocess.CompletedProcess[bytes]:
    """Captures the compiler's messages, but lets word of a slow compile reach this process's standard error."""
    shows_progress = may_show_progress and (os.isatty(2) or os.environ.get("TEGEL_LOG"))
    progress = [fcntl.fcntl(2, fcntl.F_DUPFD_CLOEXEC, 3)] if shows_progress else []
    try:
        return subprocess.run(
            [*command, *(f"--progress-to={descriptor}" for descriptor in progress)],
            cwd=folder,  # part of the cache's key, and so always the same
            env=_environment(),
            stdin=subprocess.DEVNULL,
            capture_output=True,
            pass_fds=progress,
            check=False,
        )
    finally:
        for descriptor in progress:
            os.close(descriptor)


def ask_program(command: str, path: Path, options: list[str]) -> bytes:
    """Returns what a command that builds `path` prints."""
    finished = _run([str(PROGRAM), command, str(path), *options], path.parent, command == "library")
    log = finished.stderr.decode(errors="backslashreplace").rstrip()
    if finished.returncode != 0:
        raise BuildError(log or f"the build of '{path}' ended with status {finished.returncode}")
    if log:
        warnings.warn(f"building '{path}':\n{log}", stacklevel=2)
    return finished.stdout.removesuffix(b"\n")

import errno
import os
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from ._build import Source
from ._errors import BuildError
from ._function import Function


class Module:
    """A source file's exported functions, as attributes."""

    def __init__(self, source: Source, check: bool) -> None:
        self._tegel_path = source.path
        exports = source.build(on_gpu=False, check=check)
        if not exports:
            raise BuildError(
                f"'{source.path}' exports nothing; include <tegel/export.hpp>, "
                "and write TEGEL_EXPORT(function, parameter...) after a function"
            )
        for name, export in exports.items():
            setattr(self, name, Function(source, export, check))

    def __iter__(self) -> Iterator[Function]:
        return (value for value in vars(self).values() if isinstance(value, Function))

    def __getattr__(self, name: str) -> Function:
        names = ", ".join(function.name for function in self)
        raise AttributeError(f"there is no exported function '{name}'; there are: {names}")

    def __repr__(self) -> str:
        return f"<tegel.Module '{self._tegel_path}'>"


def load(
    path: str | os.PathLike[str],
    *,
    defines: Mapping[str, object] | None = None,
    include_dirs: Iterable[str | os.PathLike[str]] = (),
    check: bool = False,
) -> Module:
    """Builds a C++ file, unless the cache has it, and returns the functions that it exports.

    `defines` are macros. With `check`, calls run under the checker unless they say otherwise.
    """
    source = Path(path).absolute()
    if not source.exists():
        raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT), os.fspath(path))
    if isinstance(include_dirs, str | os.PathLike):
        include_dirs = [include_dirs]
    options = [f"-I{Path(folder).absolute()}" for folder in include_dirs]
    for name, value in (defines or {}).items():
        options.append(f"-D{name}={int(value) if isinstance(value, bool) else value}")
    return Module(Source(source, tuple(options)), check)

import errno
import os
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from ._errors import BuildError
from ._exported_kernel import Kernel
from ._function import Function
from ._snapshot import Snapshot


def _has_gpu() -> bool:
    """Whether a call may come for CUDA. Asking the driver takes long, and leaves it unusable in a forked child."""
    is_hidden = os.environ.get("CUDA_VISIBLE_DEVICES") in ("", "-1")
    return not is_hidden and any(map(os.path.exists, ["/dev/nvidiactl", "/dev/dxg"]))


class Module:
    """A source file's exported functions, as attributes."""

    def __init__(self, source: Snapshot, check: bool) -> None:
        self._tegel_path = source.path
        # Beside a GPU, only a call tells which back end is needed.
        exports = source.take(check, only_lists=not check and _has_gpu())
        if not exports:
            raise BuildError(
                f"'{source.path}' exports nothing; include <tegel/export.hpp>, "
                "and write TEGEL_EXPORT(function, parameter...) after a function"
            )
        for name, export in exports.items():
            setattr(self, name, (Kernel if export.is_kernel else Function)(source, export, check))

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
    macros = [f"{name}={int(value) if isinstance(value, bool) else value}" for name, value in (defines or {}).items()]
    return Module(Snapshot(source, [Path(folder).absolute() for folder in include_dirs], macros), check)

"""A module makes more builds long after its load: for CUDA, the checker and templates. All are of the same source."""

import os
import tempfile
import time
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

from ._build import Export, ask_program, open_library
from ._errors import BuildError


class Library(NamedTuple):
    path: bytes
    # The source, and those of its headers that are neither the system's nor Tegel's.
    sources: list[Path]


def _compile(path: Path, include_dirs: Iterable[Path], options: list[str]) -> Library:
    printed = ask_program("library", path, [*(f"-I{folder}" for folder in include_dirs), *options, "--sources"])
    library, *sources = printed.split(b"\0")
    return Library(library, [path.parent / os.fsdecode(source) for source in sources])


def _read(path: Path) -> bytes | None:
    try:
        return path.read_bytes()
    except OSError:
        return None


def _changed_since(path: Path, nanoseconds: int) -> bool:
    try:
        return path.stat().st_ctime_ns > nanoseconds
    except OSError:
        return True


class Snapshot:
    """A source and its own headers, as they were when it was loaded. Once they differ on disk, a copy is built."""

    def __init__(self, path: Path, include_dirs: list[Path], defines: list[str]) -> None:
        self.path = path
        self._include_dirs = include_dirs
        self._defines = defines
        self._texts: dict[Path, bytes | None] = {}
        self._time = 0
        self._folder: tempfile.TemporaryDirectory[str] | None = None

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_folder": None}

    def take(self, check: bool, only_lists: bool) -> dict[str, Export]:
        """The first build, which tells what the files are. With `only_lists`, the exports have no entries."""
        options = self._options(False, check, ())
        if only_lists and self.path.suffix.lower() != ".cu":
            options.append("--list")
        while True:
            self._time = time.time_ns()
            library = _compile(self.path, self._include_dirs, options)
            texts = {path: _read(path) for path in library.sources}
            # They were read after the build, so one that is newer than its start must be seen twice.
            if texts == self._texts or not any(_changed_since(path, self._time) for path in texts):
                self._texts = texts
                return self._open(library)
            self._texts = texts

    def build(self, on_gpu: bool, check: bool, defines: tuple[str, ...] = ()) -> dict[str, Export]:
        options = self._options(on_gpu, check, defines)
        if (edited := self._first_edited(self._texts)) is None:
            library = _compile(self.path, self._include_dirs, options)
            if (edited := self._first_edited([*self._texts, *library.sources])) is None:
                # A header that only some builds include is first seen here.
                self._texts = {path: _read(path) for path in library.sources} | self._texts
                return self._open(library)
        if self._folder is None:
            self._folder = tempfile.TemporaryDirectory(prefix="tegel-as-loaded-")
        root = Path(self._folder.name)
        try:
            library = self._compile_copy(root, options)
        except BuildError as error:
            raise BuildError(
                f"'{edited}' has changed since the load, and a copy of the files as they were does not build; "
                f"load '{self.path}' again\n{error}"
            ) from None
        # An #include with an absolute path leads out of the copy.
        if (edited := self._first_edited(path for path in library.sources if root not in path.parents)) is not None:
            raise BuildError(f"'{edited}' has changed since the load; load '{self.path}' again")
        return self._open(library)

    def resources(self, arch: str | None, defines: tuple[str, ...]) -> str:
        options = [*(f"-I{folder}" for folder in self._include_dirs), *self._options(False, False, defines)]
        options = [option for option in options if option != "--cuda"] + ([f"--arch={arch}"] if arch else [])
        table = ask_program("run", self.path, [*options, "--resources"])
        if (edited := self._first_edited(self._texts)) is not None:
            raise BuildError(f"'{edited}' has changed since the load; load '{self.path}' again")
        return table.decode(errors="backslashreplace")

    def _options(self, on_gpu: bool, check: bool, defines: tuple[str, ...]) -> list[str]:
        options = [f"-D{define}" for define in (*self._defines, *defines)]
        if check:
            return [*options, "--check"]
        if self.path.suffix.lower() == ".cu":
            return [*options, "--cuda"]
        return [*options, "--cuda", "-DTEGEL_NO_CPU_KERNELS"] if on_gpu else options

    def _open(self, library: Library) -> dict[str, Export]:
        try:
            return open_library(library.path)
        except OSError as error:
            raise BuildError(f"cannot load the build of '{self.path}': {error}") from None

    def _first_edited(self, paths: Iterable[Path]) -> Path | None:
        for path in paths:
            if _read(path) != self._texts[path] if path in self._texts else _changed_since(path, self._time):
                return path
        return None

    def _compile_copy(self, root: Path, options: list[str]) -> Library:
        def inside(path: Path) -> Path:
            return root / os.path.normpath(path).lstrip(os.sep)

        for path, text in self._texts.items():
            if text is not None and not inside(path).exists():
                inside(path).parent.mkdir(parents=True, exist_ok=True)
                # Another thread may be building, and must see all of the file or none.
                with tempfile.NamedTemporaryFile(dir=root, delete=False) as file:
                    file.write(text)
                os.replace(file.name, inside(path))
        for folder in self._include_dirs:
            inside(folder).mkdir(parents=True, exist_ok=True)
        return _compile(inside(self.path), map(inside, self._include_dirs), options)

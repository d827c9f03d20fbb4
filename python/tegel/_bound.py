"""The ready operations as python/core exports them. Each takes its inputs, its outputs, its options and `check`."""

import os
from pathlib import Path

from . import _core
from ._build import Export, open_library
from ._function import Function


class _Built:
    """The extension module's own exports, which serve every device."""

    path = Path(_core.__file__)

    def resources(self, arch: str | None, defines: tuple[str, ...]) -> str:
        raise NotImplementedError("the ready operations have no source file")

    def build(self, on_gpu: bool = False, check: bool = False, defines: tuple[str, ...] = ()) -> dict[str, Export]:
        return open_library(os.fsencode(self.path))


BOUND = {name: Function(_Built(), export, False) for name, export in _Built().build().items()}

"""Where the ready operations get their kernels. python/core/kernels.cpp asks, once for each."""

import os
import shutil
import sys
from pathlib import Path

from ._build import ask_program


def nvrtc_paths() -> bytes:
    """Where NVRTC may lie, a path to a line: in NVIDIA's wheels, or else in CUDA's toolkit."""
    if chosen := os.environb.get(b"TEGEL_NVRTC"):
        return chosen
    folders = [folder for root in sys.path for folder in sorted(Path(root).glob("nvidia/*/lib"))]
    nvcc = shutil.which(os.environ.get("CUDACXX") or "nvcc")
    toolkits = [nvcc and Path(nvcc).resolve().parents[1], os.environ.get("CUDA_HOME"), "/usr/local/cuda"]
    folders += [Path(toolkit, name) for toolkit in toolkits if toolkit for name in ("lib64", "lib")]
    names = ["libnvrtc.so.13", "libnvrtc.so.12"]
    found = [folder / name for folder in folders for name in names if (folder / name).exists()]
    return os.fsencode("\n".join([*map(str, found), *names]))


def build_for_cpu(header: str, kernel: str, check: bool) -> bytes:
    """The path of a library that holds one kernel."""
    # A macro that starts with TEGEL_ would give each kernel a precompiled header of its own.
    options = [f'-DKERNEL_HEADER="{header}"', f"-DKERNEL={kernel}", *["--check"] * check]
    return ask_program("library", Path(__file__).with_name("kernel.cpp"), options)

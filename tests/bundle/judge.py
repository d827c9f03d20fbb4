"""What the Tensara judge does with a submission, short of running it."""

import ctypes
import os
import re
import subprocess
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
SOLUTIONS = sorted((ROOT / "examples" / "tensara").glob("*.cpp"))
TARGETS = ["75", "80", "86", "89", "90a", "100a"]
REFUSED = re.compile(r"<thrust/|\b(thrust::|std::(stable_)?sort\b|qsort\s*\()", re.IGNORECASE)
ENTRY = re.compile(r"\bsolution\s*\(([^)]*)\)\s*\{")


class Rejected(Exception):
    pass


def call(command, folder=None, variables=None):
    """The output of a command that must succeed without a warning."""
    environment = {**os.environ, **(variables or {})}
    done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
    if done.returncode != 0 or done.stderr:
        raise Rejected(f"{' '.join(map(str, command))} ended with status {done.returncode}:\n{done.stderr[:4000]}")
    return done.stdout


def parameter_types(text):
    """The types of the entry's parameters, found as the judge finds them."""
    scalars = {"float": ctypes.c_float, "int": ctypes.c_int, "size_t": ctypes.c_size_t, "uint64_t": ctypes.c_uint64}
    return [ctypes.c_void_p if "*" in one else scalars[one.split()[0]] for one in ENTRY.search(text)[1].split(",")]


def build(tegel, source, target, folder):
    """Bundles a solution and builds it in an empty folder. Returns the library's path and the bundle's size."""
    text = call([tegel, "bundle", source])
    size = len(text.encode())
    if size >= 1_000_000:
        raise Rejected(f"the bundle has {size} bytes")
    if found := REFUSED.search(text):
        raise Rejected(f"the bundle holds {found[0]}")
    if ENTRY.search(text)[0].split() != ENTRY.search(source.read_text())[0].split():
        raise Rejected(f"the scan finds {ENTRY.search(text)[0]}")
    (folder / "solution.cu").write_text(text)
    command = f"nvcc -std=c++20 -O2 -Xcompiler -fPIC -arch=compute_{target} -code=sm_{target} -shared"
    call([*command.split(), "-o", "solution.so", "solution.cu"], folder)
    return folder / "solution.so", size


def load(library, source):
    """The entry, ready to call. Fails if any symbol is undefined."""
    entry = ctypes.CDLL(str(library), mode=os.RTLD_NOW).solution
    entry.argtypes = parameter_types(source.read_text())
    entry.restype = None
    return entry

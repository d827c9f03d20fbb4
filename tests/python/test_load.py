"""Building and the cache."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import tegel
from tegel import _core

SOURCE = """#include <tegel/export.hpp>
#include "value.hpp"
int answer(tegel::Queue&) { return N * value; }
TEGEL_EXPORT(answer);
"""


def test_only_a_change_builds_again(tmp_path, monkeypatch, count_builds):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")  # or else the list of exports is a build of its own
    folder = tmp_path / "a b,c'$é"
    (folder / "more").mkdir(parents=True)
    (folder / "-k.cpp").write_text(SOURCE, encoding="utf-8-sig", newline="\r\n")
    header = folder / "more" / "value.hpp"
    monkeypatch.chdir(folder)

    def load():
        return tegel.load("-k.cpp", defines={"N": 6}, include_dirs=["more"])

    header.write_text("constexpr int value = 7;")
    first = load()
    assert (first.answer(), load().answer(), count_builds()) == (42, 42, 1)
    header.write_text("constexpr int value = 8;")
    assert (load().answer(), first.answer(), count_builds()) == (48, 42, 2)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("int f() { return oops; }", r"(?s)k.cpp:1:.*oops"),
        ("int f() { return 1; }", "exports nothing"),
        (SOURCE.replace('#include "value.hpp"', "enum { N, value };").replace("(answer)", "(answer, x)"), "names 1"),
    ],
    ids=["error", "empty", "count"],
)
def test_a_bad_source_is_explained(tmp_path, text, words):
    (tmp_path / "k.cpp").write_text(text)
    with pytest.raises(tegel.BuildError, match=words):
        tegel.load(tmp_path / "k.cpp")


def test_a_missing_source_is_named():
    with pytest.raises(FileNotFoundError, match=r"nothing\.cpp"):
        tegel.load("nothing.cpp")


def test_a_programs_globals_are_finalised_at_exit():
    """The array's class leads from Tegel's globals to the program's, and a loaded function leads back."""
    program = """
import os, sys, numpy, tegel
class Mine(numpy.ndarray):
    def method(self): pass
class Last:
    def __del__(self, write=os.write): write(1, b"finalised")
last = Last()
kernels = tegel.load(sys.argv[1])
kernels.scale(numpy.ones(3, "f").view(Mine), numpy.ones(3, "f"), 2)
"""
    command = [sys.executable, "-c", program, Path(__file__).with_name("kernels.cpp")]
    assert subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout == "finalised"


def build(*options):
    command = [sys.executable, "-m", "tegel", "library", Path(__file__).with_name("kernels.cpp"), *options]
    return Path(subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout.strip())


def test_many_checked_libraries_load_together(tmp_path):
    """They would not if each took a piece of the little room that the loader has for static thread-local storage."""
    library = build("--check")
    for number in range(40):
        assert _core.open_library(os.fsencode(shutil.copy(library, tmp_path / f"{number}.so")))


@pytest.mark.skipif(not shutil.which("nvcc"), reason="there is no nvcc")
def test_nvcc_builds_a_library_that_also_runs_on_the_cpu(tmp_path):
    kernels = tegel.load(shutil.copy(Path(__file__).with_name("kernels.cpp"), tmp_path / "kernels.cu"))
    x, out = np.arange(5, dtype=np.float32), np.empty(5, np.float32)
    kernels.reverse(x, out)
    assert out.tolist() == [4, 3, 2, 1, 0]
    assert kernels.scale(x, out, 2.5) == 4117 and out.tolist() == [0, 2.5, 5, 7.5, 10]

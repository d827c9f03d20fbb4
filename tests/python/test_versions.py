"""A module runs the source that it was loaded from, whatever becomes of the files."""

import pickle
import shutil

import pytest

import tegel
from tegel import _module

SOURCE = """#include <tegel/export.hpp>
#include "../near.hpp"
#include "far.hpp"
int plain(tegel::Queue&) { return 100 + near + far; }
TEGEL_EXPORT(plain);
template <tegel::Index N>
int times(tegel::Queue& q, tegel::Const<N>) { return N * plain(q); }
TEGEL_EXPORT(times, constexpr n);
"""


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


def test_later_builds_are_of_the_source_as_loaded(tmp_path, monkeypatch):
    monkeypatch.setattr(_module, "_has_gpu", lambda: True)  # so that even the plain build comes later
    folder = tmp_path / "project"
    write(folder, {"src/k.cpp": SOURCE, "near.hpp": "const int near = 20;", "lib/far.hpp": "const int far = 3;"})
    kernels = tegel.load(folder / "src/k.cpp", include_dirs=[folder / "lib"])
    pickled = pickle.dumps(kernels.times)
    write(folder, {"src/far.hpp": "const int far = 4;"})
    assert kernels.plain() == 123
    write(folder, {"src/k.cpp": SOURCE.replace("100", "500"), "near.hpp": "const int near = 60;"})
    assert kernels.plain(check=True) == 123
    shutil.rmtree(folder)
    assert pickle.loads(pickled)(2) == 246


def test_an_edit_that_no_copy_undoes_is_refused(tmp_path):
    source = f"""#include <tegel/export.hpp>
#include "{tmp_path}/absolute.hpp"
#ifdef TEGEL_CHECKED
#include "unseen.hpp"
#endif
template <tegel::Index N>
int times(tegel::Queue&, tegel::Const<N>) {{ return N * value; }}
TEGEL_EXPORT(times, constexpr n);
"""
    write(tmp_path, {"k.cpp": source, "absolute.hpp": "const int value = 7;", "unseen.hpp": ""})
    kernels = tegel.load(tmp_path / "k.cpp")
    write(tmp_path, {"unseen.hpp": "#define value 8"})
    with pytest.raises(tegel.BuildError, match=r"unseen\.hpp' has changed since the load"):
        kernels.times(2, check=True)
    write(tmp_path, {"absolute.hpp": "const int value = 9;"})
    with pytest.raises(tegel.BuildError, match=r"absolute\.hpp' has changed since the load"):
        kernels.times(2)


def test_beside_a_gpu_a_load_builds_no_kernel_but_finds_its_errors(tmp_path, monkeypatch):
    monkeypatch.setattr(_module, "_has_gpu", lambda: True)
    source = """#include <tegel/export.hpp>
struct Kernel {
  template <class T>
  TEGEL_FN void operator()(tegel::Thread, T x) const { STATEMENT; }
};
void run(tegel::Queue& q, int x) { launch(q, tegel::Grid::over(1), Kernel{}, x); }
TEGEL_EXPORT(run, x);
"""
    write(tmp_path, {"k.cpp": source})
    # Only an assembler would object to this.
    assert tegel.load(tmp_path / "k.cpp", defines={"STATEMENT": 'asm("no_such_instruction")'}).run.name == "run"
    with pytest.raises(tegel.BuildError, match="no_such_member"):
        tegel.load(tmp_path / "k.cpp", defines={"STATEMENT": "x.no_such_member()"})

import pickle
import shutil

import pytest
import torch
from conftest import HERE

import tegel


@pytest.fixture(scope="module")
def module(cache):
    return tegel.load(HERE / "exported_kernels.cpp")


def tiles(named):
    return tegel.Grid.tiles(named["c"].shape, (named["rows"], 64))


def operands(device, rows=77):
    a, b = (torch.randint(-3, 4, shape, device=device).half() for shape in ((rows, 40), (40, 72)))
    return a, b, torch.ones(rows, 72, device=device)


def test_a_kernel_runs_on_a_grid(module, device):
    x, total = torch.arange(300.0, device=device), torch.zeros(300, device=device)
    module.add[tegel.Grid.over(300)](x, total)
    module.add[tegel.Grid(3, threads=100)](x, total, factor=2)
    pickle.loads(pickle.dumps(module.add[300]))(x, total)
    assert torch.equal(total, 4 * x)
    assert total._version == 3


def test_bad_launches_are_refused(module):
    x = torch.zeros(4)
    with pytest.raises(tegel.ArgumentTypeError, match=r"needs a grid"):
        module.add(x, x)
    with pytest.raises(tegel.ArgumentTypeError, match=r"the grid is 1.5"):
        module.add[1.5](x, x)
    with pytest.raises(tegel.ArgumentError, match=r"the grid is \(1, -1\)"):
        module.add[1, -1](x, x)
    with pytest.raises(tegel.LimitError, match="2000 threads"):
        module.add[tegel.Grid(1, 2000)](x, x)
    with pytest.raises(tegel.ArgumentTypeError, match=r"argument 'total': its dtype is int32"):
        module.add[4](x, x.int())
    with pytest.raises(tegel.ArgumentTypeError, match=r"add\[grid\]\(x, total, factor=1\) was given 4"):
        module.add[4](x, x, 1, 2)
    with pytest.raises(tegel.BuildError, match="name it 'mutable out'"):
        module.unmarked[4](x.int())


def test_a_template_takes_types_constants_and_options(module, device):
    a, b, c = operands(device)
    module.accumulate[tiles](a, b.T.contiguous().T, c, rows=128, stages=2)
    assert torch.equal(c, a.float() @ b.float() + 1)


def test_the_profile_names_a_conflict(module):
    x, out = torch.arange(1024.0).reshape(32, 32), torch.empty(32, 32)
    table = module.turn[tegel.Grid(1, (32, 32))].profile(x, out, 5)
    assert [line.split()[1:3] for line in table.splitlines() if "32-way conflict" in line] == [["shared", "load"]]
    assert torch.equal(out, x.T)
    with pytest.raises(tegel.CheckError, match="out-of-bounds"):
        module.add[5].profile(torch.ones(4), torch.ones(4))


@pytest.mark.skipif(shutil.which("nvcc") is None, reason="there is no nvcc")
def test_resources_list_the_instance(module):
    table = module.accumulate.resources(*operands("cpu"), rows=128, arch="sm_80")
    assert "registers" in table and "accumulate<" in table and "128" in table


def test_tuning_takes_effect_once_and_is_kept_by_shape_class(module, device):
    tuned = module.accumulate.tuned(rows=[256, 64])[tiles]
    for rows, classes in (77, 1), (99, 1), (129, 2):
        a, b, c = operands(device, rows)
        tuned(a, b, c)
        assert torch.equal(c, a.float() @ b.float() + 1)
        assert len(tuned.tunings) == classes
    assert all(one.best == {"rows": 64} and one.milliseconds[0] is None for one in tuned.tunings.values())
    with pytest.raises(tegel.ArgumentTypeError, match="no constexpr argument 'cols'"):
        module.accumulate.tuned(cols=[1])


def test_tuning_finds_the_quicker_function(module, device):
    x, total = torch.ones(9, device=device), torch.zeros(9, device=device)
    tuned = module.count_up.tuned({"repeats": 2048}, {"repeats": 1})
    tuned(x, total)
    assert [one.best for one in tuned.tunings.values()] == [{"repeats": 1}]
    assert torch.equal(total, x)

"""Arguments, templates, errors and the checker."""

import pickle
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
import torch

import tegel


def test_numbers(kernels):
    assert kernels.mix() == 15
    assert kernels.mix(large=2**64 - 3, small=np.int32(1)) == 2**64 - 2
    for arguments, words in [
        ((128,), "'small': 128 does not fit int8"),
        ((0, -1), "'large': -1 does not fit uint64"),
        ((2**64 - 1,), "'small': 18446744073709551615 does not fit"),
        ((0, 2**64), "'large': the integer does not fit 64 bits"),
        ((1.0,), "'small': it is a float, but must be an integer"),
        ((1, 2, 3), r"mix\(small=-1, large=16\) was given 3 arguments"),
    ]:
        with pytest.raises(tegel.Error, match=words):
            kernels.mix(*arguments)


def test_keywords(kernels):
    x, out = torch.arange(5.0), torch.empty(5)
    kernels.reverse(out=out, in_=x)
    assert torch.equal(out, x.flip(0))
    for keywords, words in [
        ({}, "lacks the argument 'out'"),
        ({"y": x}, "no argument 'y'"),
        ({"in_": x}, "two values"),
    ]:
        with pytest.raises(TypeError, match=words):
            kernels.reverse(x, **keywords)
    with pytest.raises(AttributeError, match="no exported function 'sub'; there are: affine, add"):
        kernels.sub()


@pytest.mark.parametrize(
    ("make", "constants", "instance"),
    [
        (lambda x: x.int(), {}, 4217),
        (lambda x: x.int(), {"digit": 3}, 4213),
        (lambda x: x.bfloat16().T, {}, 2227),
        (lambda x: x.double()[1, ::2], {}, 8107),
        (lambda x: x[2, 3], {}, 4017),
    ],
)
def test_a_template_has_an_instance_for_each_kind_of_call(kernels, device, make, constants, instance):
    x = make(torch.arange(35.0, device=device).view(5, 7))
    out = torch.empty_like(x)
    assert kernels.scale(x, out, 3, **constants) == instance
    assert torch.equal(out, 3 * x)


def test_a_template_names_wrong_arguments(kernels):
    x = np.ones((2, 3), np.int32)
    for arguments, words in [
        ((x, np.broadcast_to(x, x.shape), 1), "'out': it is read-only"),
        ((x, x, 1.5), "'factor': it is a float, but must be an integer"),
        ((x, x, 1, 2**15), "'unused': 32768 does not fit int16"),
        ((x, x, 1, 0, 0.5), "'digit': it is a compile-time constant"),
    ]:
        with pytest.raises(tegel.Error, match=words):
            kernels.scale(*arguments)
    with pytest.raises(tegel.BuildError, match=r"(?s)x: int\n  out: mutable int32, rank 2, RowMajor.*error"):
        kernels.scale(4, x, 1)


def test_faults_are_raised_once(kernels, device):
    with pytest.raises(tegel.KernelError, match="x must be positive"):
        kernels.demand_positive(torch.zeros(3, device=device), wait=True)
    with pytest.raises(tegel.LimitError, match="1024"):
        kernels.demand_positive(torch.ones(1025, device=device))
    kernels.demand_positive(torch.ones(3, device=device), wait=True)


def test_the_checker_raises_with_its_report(kernels):
    x, out = torch.arange(37.0), torch.empty(37)
    lines = Path(__file__).with_name("kernels.cpp").read_text().splitlines()
    line = next(number for number, text in enumerate(lines, 1) if text.endswith("// the race"))
    for _ in range(2):
        with pytest.raises(tegel.CheckError, match=rf"kernels.cpp:{line}\b.*\[race\]"):
            kernels.reverse(x, out, waits=False, check=True)
    with pytest.raises(tegel.CheckError, match=r"b\(36\) is outside.*\[out-of-bounds\]"):
        kernels.add(x, x[:36], out, check=True)
    kernels.reverse(x, out, check=True)
    assert torch.equal(out, x.flip(0))


def test_a_function_can_be_pickled(kernels):
    assert pickle.loads(pickle.dumps(kernels.mix))(1, 2) == 3


def test_threads_call_at_once(kernels):
    def work(seed):
        x, out = np.full(1001, seed, np.float32), np.zeros(1001, np.float32)
        for _ in range(200):
            kernels.add(x, out, out)
        return set(out)

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(work, range(4))) == [{200 * seed} for seed in range(4)]

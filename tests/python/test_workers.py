"""The CPU's workers in a Python process: forks, several libraries and Ctrl-C."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

START = """
import os, signal, sys, time, numpy, tegel
kernels = tegel.load(sys.argv[1])
def zero(): return numpy.zeros(1, numpy.int32)
def meet(): return kernels.meet(zero())
"""


def run(program):
    command = [sys.executable, "-c", START + program, Path(__file__).with_name("kernels.cpp")]
    variables = os.environ | {"TEGEL_THREADS": "5", "OMP_DYNAMIC": "true", "OMP_THREAD_LIMIT": "2"}
    return subprocess.run(command, env=variables, check=True, stdout=subprocess.PIPE, text=True, timeout=300).stdout


def test_libraries_share_workers_and_a_forked_child_gets_its_own(kernels):
    program = """
import multiprocessing, pathlib, torch
def workers():
    return sum(name.read_text() == "tegel-worker\\n" for name in pathlib.Path("/proc/self/task").glob("*/comm"))
def both():
    x = numpy.ones(100_003, "f")
    kernels.scale(x, x, 3)
    return meet(), float(x.sum()), workers()
torch.ones(999, 999).exp().sum()
print(*both())
with multiprocessing.get_context("fork").Pool(1) as pool:
    print(*pool.apply(both))
"""
    assert run(program) == "5 300009.0 4\n" * 2


@pytest.mark.parametrize(
    "endless", ["count_blocks(zero(), 2**31 - 1, 99)", "count_blocks(zero(), 1, 2**60)", "meet(zero(), more=1)"]
)
def test_a_signal_ends_a_call_only_if_its_handler_raises(kernels, endless):
    program = f"""
calls = []
def handler(*_):
    calls.append(time.monotonic())
    if len(calls) == 3:
        raise KeyboardInterrupt
signal.signal(signal.SIGALRM, handler)
meet()
signal.setitimer(signal.ITIMER_REAL, 0.2, 0.2)
try:
    kernels.{endless}
except KeyboardInterrupt:
    signal.setitimer(signal.ITIMER_REAL, 0)
    print(len(calls) >= 3, time.monotonic() - calls[2] < 5, meet())
"""
    assert run(program) == "True True 5\n"

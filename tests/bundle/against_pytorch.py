"""Calls the Tensara solutions through ctypes, compares them with PyTorch at the judge's tolerances, and times both.

On a GPU they are bundled and built as the judge builds them, and all loaded into this one process. With no GPU the
status is 77, unless --device cpu asks for the same sources on the CPU back end.
"""

import argparse
import math
import os
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import judge
import torch
from torch.nn import functional

OUT = object()  # stands for the output among a solution's arguments


def uniform(*shape):
    return torch.rand(shape) * 2 - 1


# Each of these gives the solution's arguments for one case, its float inputs, and PyTorch's function of those.
def leaky_relu(rows, cols):
    x = uniform(rows, cols) * 5
    return [x, 0.01, OUT, rows, cols], [x], lambda x: functional.leaky_relu(x, 0.01)


def matrix_multiplication(m, n, k):
    a, b = uniform(m, k), uniform(k, n)
    return [a, b, OUT, m, n, k], [a, b], torch.matmul


def avg_pool_1d(n, k, stride, pad):
    x = uniform(n)
    return [x, k, stride, pad, OUT, n], [x], lambda x: functional.avg_pool1d(x[None], k, stride, pad)[0]


def softmax(shape, dim):
    x = uniform(*shape) * 5
    return [x, dim, OUT, torch.tensor(shape), len(shape)], [x], lambda x: torch.softmax(x, dim)


def sum_dim(shape, dim):
    x = uniform(*shape)
    return [x, dim, OUT, torch.tensor(shape), len(shape)], [x], lambda x: x.sum(dim, keepdim=True)


def layer_norm(*shape):
    inputs = [uniform(*shape) + 2, uniform(*shape[1:]), uniform(*shape[1:])]
    return [*inputs, OUT, *shape], inputs, lambda x, gamma, beta: functional.layer_norm(x, shape[1:], gamma, beta, 1e-5)


def cumsum(n):
    x = uniform(n)
    return [x, OUT, n], [x], lambda x: x.cumsum(0)


def conv_2d(h, w, kh, kw):
    def convolve(a, b):
        return functional.conv2d(a[None, None], b[None, None], padding=(kh // 2, kw // 2))[0, 0]

    a, b = uniform(h, w), uniform(kh, kw)
    return [a, b, OUT, h, w, kh, kw], [a, b], convolve


@dataclass
class Problem:
    case: Callable
    rtol: float
    atol: float
    typical: tuple
    odd: list


AXES = [((3, 1001, 7), 1), ((5, 33, 129), 2), ((67, 3, 5, 9), 0), ((100_003,), 0), ((4, 1, 3), 1), ((3, 70_001), -1)]
PROBLEMS = {
    "leaky-relu": Problem(leaky_relu, 1e-4, 1e-6, (6144, 4096), [(1, 1), (1023, 517)]),
    "matrix-multiplication": Problem(
        matrix_multiplication, 2e-4, 5e-3, (4096, 4096, 4096), [(1, 1, 1), (127, 129, 33), (1031, 517, 1025)]
    ),
    "avg-pool-1d": Problem(
        avg_pool_1d, 2e-4, 4e-5, (2**26, 5, 3, 2), [(1, 1, 1, 0), (1001, 7, 4, 3), (99_991, 2, 1, 1)]
    ),
    "softmax": Problem(softmax, 2e-3, 1e-4, ((8, 1024, 1024), 1), AXES),
    "sum-dim": Problem(sum_dim, 2e-4, 9e-4, ((64, 128, 128, 128), 2), AXES),
    "layer-norm": Problem(layer_norm, 2e-4, 1e-4, (8, 256, 128, 128), [(1, 1, 1, 3), (3, 5, 7, 11), (2, 67, 129, 63)]),
    "cumsum": Problem(cumsum, 3e-2, 1e-2, (2**20,), [(1,), (1025,), (1_000_003,)]),
    "conv-2d": Problem(conv_2d, 2e-4, 1e-3, (4096, 4096, 9, 9), [(1, 1, 3, 3), (67, 131, 5, 3), (257, 129, 31, 63)]),
}


def milliseconds(work, wait, repeats):
    """The median time of a whole call, from an idle device to an idle device."""
    times = []
    for _ in range(repeats + 1):
        wait()
        start = time.perf_counter()
        work()
        wait()
        times.append(time.perf_counter() - start)
    return 1e3 * statistics.median(times[1:])


def run_case(entry, problem, sizes, wait, repeats):
    """The worst error as a share of what the judge allows, and a line that tells of it."""
    arguments, inputs, peer = problem.case(*sizes)
    expected = peer(*(x.double() for x in inputs))
    # A margin on each side of the output shows stores that stray.
    room = torch.full((expected.numel() + 128,), math.nan)
    out = room[64:-64].view(expected.shape)
    tensors = [out if argument is OUT else argument for argument in arguments]
    words = [x.data_ptr() if isinstance(x, torch.Tensor) else x for x in tensors]
    wait()
    entry(*words)
    wait()
    shares = (out - expected).abs() / (problem.atol + problem.rtol * expected.abs())
    worst = shares.nan_to_num(math.inf).max().item()
    if not (room[:64].isnan().all() and room[-64:].isnan().all()):
        return math.inf, "stores outside its output"
    line = f"error {worst:.3f} of the tolerance"
    if repeats > 0:
        ours = milliseconds(lambda: entry(*words), wait, repeats)
        line += f"; {ours:.3f} ms, PyTorch {milliseconds(lambda: peer(*inputs), wait, repeats):.3f} ms"
    return worst, line


def build(options, source, folder):
    folder.mkdir()
    if options.device == "cuda":
        target = "{}{}".format(*torch.cuda.get_device_capability())
        return judge.build(options.tegel, source, target + "a" if target + "a" in judge.TARGETS else target, folder)[0]
    command = [options.tegel, "run", source, "--device", "cpu", "--build-only", "-o", folder / "solution.so"]
    judge.call(command, variables={"CXX": os.environ.get("CXX", "c++") + " -shared -fPIC"})
    return folder / "solution.so"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tegel", type=lambda path: Path(path).resolve(), help="the tegel program")
    parser.add_argument("problems", nargs="*", help="default: all")
    parser.add_argument("--device", choices=["cuda", "cpu"], default="cuda")
    parser.add_argument("--odd-only", action="store_true", help="leave out the large, timed cases")
    parser.add_argument("--repeats", type=int, default=20, help="timed calls of each large case")
    parser.add_argument("--jobs", type=int, default=len(os.sched_getaffinity(0)))
    options = parser.parse_intermixed_args()
    if unknown := set(options.problems) - set(PROBLEMS):
        parser.error(f"there is no problem {unknown.pop()!r}; there are {', '.join(PROBLEMS)}")
    if options.device == "cuda" and not torch.cuda.is_available():
        print("skipped: PyTorch finds no GPU")
        return 77

    os.environ["TEGEL_DEVICE"] = options.device
    torch.set_default_device(options.device)
    torch.backends.cudnn.allow_tf32 = False
    torch.manual_seed(0)
    wait = torch.cuda.synchronize if options.device == "cuda" else lambda: None
    sources = [source for source in judge.SOLUTIONS if source.stem in (options.problems or PROBLEMS)]
    with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor(options.jobs) as pool:
        libraries = pool.map(lambda source: build(options, source, Path(folder) / source.stem), sources)
        entries = [judge.load(library, source) for library, source in zip(libraries, sources, strict=True)]

    print("on", torch.cuda.get_device_name() if options.device == "cuda" else "the CPU")
    failures = 0
    for source, entry in zip(sources, entries, strict=True):
        problem = PROBLEMS[source.stem]
        for sizes in problem.odd + ([] if options.odd_only else [problem.typical]):
            worst, line = run_case(entry, problem, sizes, wait, options.repeats if sizes is problem.typical else 0)
            failures += worst > 1
            print("ok    " if worst <= 1 else "FAILED", f"{source.stem} {sizes}: {line}", flush=True)
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())

"""Compares the Tensara solutions with PyTorch, at the judge's tolerances.

On a GPU they are bundled, built and called as the judge does, and timed beside PyTorch. With no GPU the status is 77,
unless --device asks for the odd sizes on the CPU back end or under the checker.
"""

import argparse
import math
import os
import statistics
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import judge
import torch
from problems import OUT, PROBLEMS


class Case:
    def __init__(self, name, sizes):
        self.name, self.sizes = name, sizes
        arguments, self.peer = PROBLEMS[name].case(*sizes)
        self.inputs = [x for x in arguments if isinstance(x, torch.Tensor)]
        expected = self.peer(*(x.double() if x.dtype == torch.float32 else x for x in self.inputs))
        self.expected = expected if isinstance(expected, tuple) else (expected,)
        # A margin on each side of an output shows stores that stray.
        self.rooms = [
            torch.full([x.numel() + 128], 77, dtype=torch.float32 if x.dtype == torch.float64 else x.dtype)
            for x in self.expected
        ]
        self.outputs = [room[64:-64] for room in self.rooms]
        unused = iter(self.outputs)
        self.arguments = [next(unused) if x is OUT else x for x in arguments]

    def report(self, more=""):
        """Returns whether it is right."""
        problem = PROBLEMS[self.name]
        is_right = all((room[:64] == 77).all() and (room[-64:] == 77).all() for room in self.rooms)
        for found, expected in zip(self.outputs, self.expected, strict=True):
            wanted = expected.flatten().to(found.dtype)
            is_right &= (
                torch.allclose(found, wanted, problem.rtol, problem.atol)
                if problem.atol
                else torch.equal(found, wanted)
            )
        print("ok    " if is_right else "FAILED", self.name, self.sizes, more, flush=True)
        return is_right


def milliseconds(work, repeats):
    """The median time of a whole call, from an idle device to an idle device. Slow work runs fewer times."""
    times = []
    while len(times) <= repeats and (len(times) < 2 or sum(times[1:]) < 0.2):
        torch.cuda.synchronize()
        start = time.perf_counter()
        work()
        torch.cuda.synchronize()
        times.append(time.perf_counter() - start)
    return 1e3 * statistics.median(times[1:])


def run_bundle(options, source, library):
    """Returns whether all cases are right, and the least ratio of PyTorch's time to ours."""
    entry, problem = judge.load(library, source), PROBLEMS[source.stem]
    is_right, least = True, math.inf
    for sizes in problem.odd + problem.judged:
        case = Case(source.stem, sizes)
        words = [x.data_ptr() if isinstance(x, torch.Tensor) else x for x in case.arguments]
        ours = milliseconds(lambda words=words: entry(*words), options.repeats)
        if sizes in problem.judged:
            theirs = milliseconds(lambda case=case: case.peer(*case.inputs), options.repeats)
            least = min(least, theirs / ours)
        is_right &= case.report(f"{ours:.3f} ms, PyTorch {theirs:.3f} ms" if sizes in problem.judged else "")
    return is_right, least


def on_gpu(options, sources, folder):
    target = "{}{}".format(*torch.cuda.get_device_capability())

    def build(source):
        (folder / source.stem).mkdir()
        return judge.build(
            options.tegel, source, target + "a" if target + "a" in judge.TARGETS else target, folder / source.stem
        )[0]

    with ThreadPoolExecutor(options.jobs) as pool:
        libraries = list(pool.map(build, sources))
    torch.set_default_device("cuda")
    torch.backends.cudnn.allow_tf32 = False
    results = [run_bundle(options, *pair) for pair in zip(sources, libraries, strict=True)]
    print(f"\n| Problem | Lines | Least ratio, on an {torch.cuda.get_device_name()} |\n|---|--:|--:|")
    for source, (_, ratio) in zip(sources, results, strict=True):
        lines = [line for line in source.read_text().splitlines() if line and not line.startswith(("//", "#", "using"))]
        print(f"| {source.stem} | {len(lines)} | {ratio:.2f} |")
    return all(is_right for is_right, _ in results)


def in_one_program(options, sources, cases, folder):
    """Several solutions share the time that their ops take to compile."""
    folder.mkdir()
    program, calls = [f'#include "{Path(__file__).with_name("driver.hpp").resolve()}"'], []
    for number, source in enumerate(sources):
        text = source.read_text().replace('extern "C" ', "").replace("static Queue q;", "Queue& q = the_queue();")
        program.append(f'namespace number_{number} {{\n#line 1 "{source}"\n{text.replace("#include", "//")}}}')
        calls.append(f'if (name == "{source.stem}") drive(number_{number}::solution);')
    (folder / "all.cpp").write_text(
        "\n".join([*program, "int main() { for (std::string name; std::cin >> name;) {", *calls, "}}"])
    )
    words, written = [], []
    for case in (case for case in cases if case.name in [source.stem for source in sources]):
        words.append(case.name)
        for x in case.arguments:
            if isinstance(x, torch.Tensor):
                file = folder / str(len(words))
                file.write_bytes(x.numpy().tobytes())
                written += [(file, x)] * any(x is output for output in case.outputs)
            words += [x.nbytes, file.name] if isinstance(x, torch.Tensor) else [x]
    command = ["check"] if options.device == "checker" else ["run", "--device", "cpu"]
    done = subprocess.run([options.tegel, *command, "all.cpp"], cwd=folder, input=" ".join(map(str, words)), text=True)
    for file, x in written:
        x.copy_(torch.frombuffer(bytearray(file.read_bytes()), dtype=x.dtype))
    return done.returncode == 0


def on_cpu(options, sources, folder):
    cases = [Case(source.stem, sizes) for source in sources for sizes in PROBLEMS[source.stem].odd]
    parts = [sources[first : first + 12] for first in range(0, len(sources), 12)]
    with ThreadPoolExecutor(options.jobs) as pool:
        ran = list(pool.map(lambda part: in_one_program(options, part, cases, folder / part[0].stem), parts))
    return all([*ran, *(case.report() for case in cases)])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tegel", type=lambda path: Path(path).resolve(), help="the tegel program")
    parser.add_argument("problems", nargs="*", help="default: all")
    parser.add_argument("--device", choices=["cuda", "cpu", "checker"], default="cuda")
    parser.add_argument("--repeats", type=int, default=20, help="timed calls of each case")
    parser.add_argument("--jobs", type=int, default=len(os.sched_getaffinity(0)))
    options = parser.parse_intermixed_args()
    assert {source.stem for source in judge.SOLUTIONS} == set(PROBLEMS)
    if unknown := set(options.problems) - set(PROBLEMS):
        parser.error(f"there is no problem {unknown.pop()!r}; there are {', '.join(PROBLEMS)}")
    if options.device == "cuda" and not torch.cuda.is_available():
        print("skipped: PyTorch finds no GPU")
        return 77
    torch.manual_seed(0)
    sources = [source for source in judge.SOLUTIONS if source.stem in (options.problems or PROBLEMS)]
    with tempfile.TemporaryDirectory() as folder:
        return 0 if (on_gpu if options.device == "cuda" else on_cpu)(options, sources, Path(folder)) else 1


if __name__ == "__main__":
    sys.exit(main())

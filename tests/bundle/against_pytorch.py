"""Compares the Tensara solutions with PyTorch, at the judge's tolerances.

On a GPU they are bundled, built and called as the judge does, and timed beside PyTorch. With no GPU the status is 77,
unless --device asks for the odd sizes on the CPU back end or under the checker.
"""

import argparse
import ctypes
import functools
import os
import statistics
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import definitions
import judge
import torch
from problems import OUT, PROBLEMS


class Case:
    def __init__(self, name, sizes):
        self.name, self.title = name, f"{name} {sizes}"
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

    def reference(self):
        return self.peer(*self.inputs)

    def is_right(self):
        problem = PROBLEMS[self.name]
        is_right = all((room[:64] == 77).all() and (room[-64:] == 77).all() for room in self.rooms)
        for found, expected in zip(self.outputs, self.expected, strict=True):
            wanted = expected.flatten().to(found.dtype)
            is_right &= (
                torch.allclose(found, wanted, problem.rtol, problem.atol)
                if problem.atol
                else torch.equal(found, wanted)
            )
        return bool(is_right)


def report(case, more=""):
    """Returns whether it is right."""
    is_right = case.is_right()
    print("ok    " if is_right else "FAILED", case.title, more, flush=True)
    return is_right


@functools.cache
def larger_than_cache():
    return torch.empty(40 << 20, device="cuda")


def milliseconds(calls, repeats):
    """The median time of each, as the judge takes it: between events, on an idle device with a cold cache.

    They have run before, and take turns. Slow ones run fewer times.
    """
    times, (start, end) = [[] for _ in calls], (torch.cuda.Event(enable_timing=True) for _ in range(2))
    for turn in range(repeats):
        for call, own in zip(calls, times, strict=True):
            if sum(own) > (100 if turn < 3 else 10):
                continue
            larger_than_cache().fill_(1)
            torch.cuda.synchronize()
            start.record()
            call()
            end.record()
            torch.cuda.synchronize()
            own.append(start.elapsed_time(end))
    return [statistics.median(own) for own in times]


def run_bundle(options, source, library):
    """Returns whether all cases are right, and the ratios of PyTorch's time to ours."""
    name, entry = source.stem, judge.load(library, source)
    has_reference = not name.startswith(("mxfp", "nvfp"))
    results, ratios = [], []

    def called(case):
        call = functools.partial(entry, *(x.data_ptr() if isinstance(x, torch.Tensor) else x for x in case.arguments))
        call()
        torch.cuda.synchronize()
        return call

    def own_case(sizes):
        with torch.device("cuda"):
            case = Case(name, sizes)
            case.reference()
            return case

    for case in map(own_case, PROBLEMS[name].odd):
        called(case)
        results.append(report(case))
    is_defined = has_reference and options.definitions
    for case in definitions.cases(options.definitions, name) if is_defined else map(own_case, PROBLEMS[name].judged):
        ours, *peer = milliseconds([called(case), *[case.reference] * has_reference], options.repeats)
        ratios += [theirs / ours for theirs in peer]
        times = f"{ours:.4f} ms" + "".join(f", PyTorch {theirs:.4f} ms, {theirs / ours:.2f}" for theirs in peer)
        results.append(report(case, times))
    return all(results), ratios


def table(results, machine):
    """`results` has what `run_bundle` gave for each source."""
    timed = [ratios for _, ratios in results.values() if ratios]
    least, means = [min(ratios) for ratios in timed], [statistics.geometric_mean(ratios) for ratios in timed]
    rows = [
        f"On an {machine}, of the {len(timed)} solutions with a reference to time, {sum(x >= 0.95 for x in least)} "
        f"reach 0.95 on every case,\n{sum(x >= 1 for x in least)} reach 1 and {sum(x >= 2 for x in least)} reach 2. "
        f"In the mean of their cases, {sum(x >= 2 for x in means)} reach 2.",
        "\n| Problem | Lines | Least ratio | Geometric mean |\n|---|--:|--:|--:|",
    ]
    for source, (is_right, own) in results.items():
        lines = [line for line in source.read_text().splitlines() if line and not line.startswith(("//", "#", "using"))]
        figures = f"{min(own):.2f} | {statistics.geometric_mean(own):.2f}" if own else "|"
        name = f"[{source.stem}](../examples/tensara/{source.name}){'' if is_right else ' (fails a case)'}"
        rows.append(f"| {name} | {len(lines)} | {figures} |")
    return "\n".join(rows)


def write_table(text):
    page = judge.ROOT / "docs" / "tensara.md"
    first, last = "<!-- tests/bundle/against_pytorch.py writes from here -->\n", "\n<!-- to here -->"
    before, rest = page.read_text().split(first)
    page.write_text(before + first + text + rest[rest.index(last) :])


def on_gpu(options, sources, folder):
    target = "{}{}".format(*torch.cuda.get_device_capability())

    def build(source):
        (folder / source.stem).mkdir()
        return judge.build(
            options.tegel, source, target + "a" if target + "a" in judge.TARGETS else target, folder / source.stem
        )[0]

    with ThreadPoolExecutor(options.jobs) as pool:
        libraries = list(pool.map(build, sources))
    torch.backends.cudnn.allow_tf32 = False
    results = {source: run_bundle(options, source, library) for source, library in zip(sources, libraries, strict=True)}
    text = table(results, f"{torch.cuda.get_device_name()} with PyTorch {torch.__version__.split('+')[0]}")
    print(f"\n{text}")
    if options.write:
        write_table(text)
    return all(is_right for is_right, _ in results.values())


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
            is_tensor = isinstance(x, torch.Tensor)
            if not is_tensor and not isinstance(x, ctypes.Array):
                words.append(x)
                continue
            file, data = folder / str(len(words)), x.numpy().tobytes() if is_tensor else bytes(x)
            file.write_bytes(data)
            written += [(file, x)] * any(x is output for output in case.outputs)
            words += ["device" if is_tensor else "host", len(data), file.name]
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
    return all([*ran, *map(report, cases)])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tegel", type=lambda path: Path(path).resolve(), help="the tegel program")
    parser.add_argument("problems", nargs="*", help="default: all")
    parser.add_argument("--device", choices=["cuda", "cpu", "checker"], default="cuda")
    parser.add_argument("--definitions", type=Path, help="a checkout of tensara/problems, for all the judge's cases")
    parser.add_argument("--write", action="store_true", help="put the table in docs/tensara.md")
    parser.add_argument("--repeats", type=int, default=31, help="timed calls of each case")
    parser.add_argument("--jobs", type=int, default=len(os.sched_getaffinity(0)))
    options = parser.parse_intermixed_args()
    assert {source.stem for source in judge.SOLUTIONS} == set(PROBLEMS)
    if unknown := set(options.problems) - set(PROBLEMS):
        parser.error(f"there is no problem {unknown.pop()!r}; there are {', '.join(PROBLEMS)}")
    if options.write and (options.problems or not options.definitions or options.device != "cuda"):
        parser.error("--write needs all problems, --definitions and a GPU")
    if options.device == "cuda" and not torch.cuda.is_available():
        print("skipped: PyTorch finds no GPU")
        return 77
    torch.manual_seed(0)
    sources = [source for source in judge.SOLUTIONS if source.stem in (options.problems or PROBLEMS)]
    with tempfile.TemporaryDirectory() as folder:
        return 0 if (on_gpu if options.device == "cuda" else on_cpu)(options, sources, Path(folder)) else 1


if __name__ == "__main__":
    sys.exit(main())

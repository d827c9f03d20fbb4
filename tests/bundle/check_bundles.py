"""Builds bundles with the judge's command, and loads them. Needs nvcc, but no GPU."""

import argparse
import itertools
import os
import re
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import judge


def check_solution(tegel, source, target, folder):
    library, size = judge.build(tegel, source, target, folder)
    judge.load(library, source)
    # The loader merges these among all libraries of a process, though each has a CUDA runtime of its own.
    symbols = judge.call(["nm", "--dynamic", "--demangle", library]).splitlines()
    if merged := [symbol for symbol in symbols if re.match(r"\w+ u (guard variable for )?tegel::", symbol)]:
        raise judge.Rejected(f"the library shares {merged[0]}")
    return f"{size:,} bytes"


def check_same_code(tegel, source, target, folder):
    """Pruning must not change what a program means: its PTX is the same as with all the headers."""
    judge.call([tegel, "bundle", source, "-o", folder / "bundled.cu"])

    def ptx_of(*arguments):
        command = ["nvcc", "-std=c++20", "--extended-lambda", f"-arch=compute_{target}", "--ptx", "-o", "out.ptx"]
        judge.call([*command, *arguments], folder)
        return (folder / "out.ptx").read_text()

    bundled = ptx_of("bundled.cu")
    whole = ptx_of("-x", "cu", "-DTEGEL_CUDA_ONLY", "-I", judge.ROOT / "include", source)
    if ".entry" not in whole or instructions(bundled) != instructions(whole):
        raise judge.Rejected("the bundle's PTX differs")
    return f"the same {len(instructions(whole)):,} instructions"


def check_headers(_tegel, include, _target, folder):
    """A bundle follows a header's names into what it includes, so each must include what it uses."""
    headers = [path for path in sorted(include.glob("tegel/*/**/*.hpp")) if path.parent.parent.name != "arch"]
    headers = [path for path in headers if not re.search("cuda|nvcc|opencl", path.name)]
    common = folder / "common.hpp"  # compiled once; it halves the time
    common.write_text("".join(f"#include <{name}>\n" for name in ["memory", "stdexcept", "string", "vector"]))
    compiler = ["g++", "-std=c++20", "-w", "-I", include, "-x", "c++-header"]
    judge.call([*compiler, common])
    judge.call([*compiler, "-fsyntax-only", "-include", common, *headers])
    return f"{len(headers)} headers compile on their own"


def instructions(ptx):
    """Without their operands, among which are names made from the file's."""
    return re.findall(r"^\t(?:@!?%p\d+ )?([a-z][\w.:]*)", ptx, re.MULTILINE)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tegel", type=lambda path: Path(path).resolve(), help="the tegel program")
    parser.add_argument("--all", action="store_true", help="every solution, some for every target, and every example")
    parser.add_argument("--jobs", type=int, default=len(os.sched_getaffinity(0)))
    options = parser.parse_args()

    examples = judge.ROOT / "examples"
    names = ["array-sort", "avg-pool-1d", "conv-2d", "nvfp4-quantize", "layer-norm", "matrix-multiplication", "softmax"]
    some = [examples / "tensara" / f"{name}.cpp" for name in names]
    if options.all:
        pairs = [*zip(judge.SOLUTIONS, itertools.cycle(judge.TARGETS)), *itertools.product(some, judge.TARGETS)]
        compared = [*some, *sorted(examples.glob("*.cpp"))]
    else:
        pairs = zip(some, itertools.cycle(judge.TARGETS))
        compared = [examples / "judge_matmul.cpp", examples / "vectors.cpp"]
    assert len(judge.SOLUTIONS) >= len(judge.TARGETS)
    work = [(check_solution, *pair) for pair in pairs] + [(check_same_code, source, "90a") for source in compared]
    work.append((check_headers, judge.ROOT / "include", "90a"))

    def passes(job):
        check, source, target = job
        with tempfile.TemporaryDirectory() as folder:
            try:
                print(f"ok      {source.stem} for sm_{target}: {check(options.tegel, source, target, Path(folder))}")
            except (judge.Rejected, OSError) as error:
                print(f"FAILED  {source.stem} for sm_{target}: {error}")
                return False
        return True

    with ThreadPoolExecutor(options.jobs) as pool:
        return 0 if all(list(pool.map(passes, work))) else 1


if __name__ == "__main__":
    sys.exit(main())

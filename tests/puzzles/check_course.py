"""Checks that each puzzle's solution passes, and that its blank builds and fails for the reason that it teaches."""

import argparse
import os
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

PUZZLES = Path(__file__).resolve().parents[2] / "puzzles"
WRONG = "Not solved: the output is wrong."
SLOW = "Not solved: the output is right, but a goal is missed."
LUCKY = "Not solved: the output is right this time, but the checker found errors ({})."
BROKEN = "Not solved: the output is wrong, and the checker found errors ({})."

# The blanks that hold a kernel already. The others leave the output unwritten.
VERDICTS = {
    "guards": LUCKY.format("out-of-bounds"),
    "hunt_edges": BROKEN.format("out-of-bounds"),
    "tiled_matmul": SLOW,
    "hunt_race": LUCKY.format("race"),
    "hunt_barrier": BROKEN.format("barrier-divergence, uninitialized"),
    "coalescing": SLOW,
    "vectors": SLOW,
    "bank_conflicts": SLOW,
    "async_copy": BROKEN.format("async-hazard, race"),
    "histogram": SLOW,
    "occupancy": SLOW,
    "mbarriers": BROKEN.format("async-hazard"),
    "hunt_cuda": BROKEN.format("race, out-of-bounds"),
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tegel", type=lambda path: Path(path).resolve(), help="the tegel program")
    parser.add_argument("numbers", nargs="*", type=int, help="default: all")
    parser.add_argument("--jobs", type=int, default=len(os.sched_getaffinity(0)))
    parser.add_argument("--verbose", action="store_true", help="show what each run prints")
    options = parser.parse_intermixed_args()

    blanks = sorted(PUZZLES.glob("[0-9]*"))
    assert [int(blank.name[:2]) for blank in blanks] == list(range(1, len(blanks) + 1)), "a number is missing"
    assert set(VERDICTS) <= {blank.stem[3:] for blank in blanks}, "a verdict is for no puzzle"

    def passes(job):
        blank, is_solution = job
        command = [options.tegel, "puzzle", blank.name[:2], *(["--solution"] if is_solution else [])]
        done = subprocess.run(command, cwd=folder, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
        verdict = done.stdout.splitlines()[-1]
        if is_solution:
            right = done.returncode == 0 and verdict.startswith("Solved.") and "warning:" not in done.stdout
        else:
            right = done.returncode == 1 and verdict == VERDICTS.get(blank.stem[3:], WRONG)
        shown = f"\n{done.stdout}" if options.verbose or not right else verdict
        print("ok    " if right else "FAILED", blank.stem, "solution:" if is_solution else "blank:", shown, flush=True)
        return right

    chosen = [blanks[number - 1] for number in options.numbers] or blanks
    with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor(options.jobs) as pool:
        subprocess.run([options.tegel, "puzzle", "--init"], cwd=folder, check=True, stdout=subprocess.DEVNULL)
        results = list(pool.map(passes, [(blank, is_solution) for blank in chosen for is_solution in (False, True)]))
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())

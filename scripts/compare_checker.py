#!/usr/bin/env python3
"""Usage: compare_checker.py CORPUS CORPUS_BOUNDS_CHECKED [BUG...]

Runs the CUDA builds of tests/check/corpus on a GPU: the first under each tool of compute-sanitizer, and the second by
itself. Prints a table of who finds which bug. The checker finds them all, as its own tests show.
"""

import os
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

TOOLS = ("memcheck", "racecheck", "initcheck", "synccheck")
SECONDS = 15


def output_of(*command: str) -> str | None:
    """None if it had to be stopped."""
    limited = ["timeout", "--kill-after=2", str(SECONDS), *command]
    result = subprocess.run(limited, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, check=False)
    return None if result.returncode in (124, 137, -9) else result.stdout


def row_of(corpus: str, bounds_checked: str, bug: str) -> str:
    alone = output_of(bounds_checked, bug)
    if alone is None:
        return f"| `{bug}` | hangs | hangs |"
    finders = []
    for tool in TOOLS:
        report = output_of("compute-sanitizer", "--tool", tool, "--report-api-errors", "no", corpus, bug)
        if report is None:
            finders.append(f"({tool} hangs)")
        elif "SUMMARY" not in report:
            raise SystemExit(f"{tool} did not run on {bug}:\n{report}")
        elif re.search(r"SUMMARY: [1-9]", report):
            finders.append(tool)
    return f"| `{bug}` | {', '.join(finders)} | {'found' if '[out-of-bounds]' in alone else ''} |"


def main(corpus: str, bounds_checked: str, *chosen: str) -> None:
    bugs = chosen or subprocess.run([corpus], check=True, stdout=subprocess.PIPE, text=True).stdout.split()
    print("| Bug | compute-sanitizer | Bounds checks |\n|---|---|---|")
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        for row in pool.map(lambda bug: row_of(corpus, bounds_checked, bug), bugs):
            print(row, flush=True)


if __name__ == "__main__":
    if len(sys.argv) < 3:
        sys.exit(__doc__)
    main(*sys.argv[1:])

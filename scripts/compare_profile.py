#!/usr/bin/env python3
"""Usage: compare_profile.py PATTERNS

Runs the CUDA build of tests/check/patterns under Nsight Compute, and prints its counts as a table beside those that
the profile's tests hold `tegel profile` to. Fails if any differ.
"""

import csv
import subprocess
import sys
import tempfile

METRICS = {
    "global": "l1tex__t_sectors_pipe_lsu_mem_global_op_{}.sum",
    "shared": "l1tex__data_pipe_lsu_wavefronts_mem_shared_op_{}.sum",
}


def main(program: str) -> int:
    names = ",".join(metric.format(operation) for metric in METRICS.values() for operation in ("ld", "st"))
    with tempfile.NamedTemporaryFile("r") as log:
        options = ["--clock-control", "none", "--csv", "--log-file", log.name, "--metrics", names]
        listing = subprocess.run(["ncu", *options, program], check=True, stdout=subprocess.PIPE, text=True).stdout
        rows = csv.DictReader(line for line in log if line.startswith('"'))
        counts = {(int(row["ID"]), row["Metric Name"]): row["Metric Value"] for row in rows}

    print("| Pattern | `tegel profile` | Nsight Compute |\n|---|---|---|")
    differing = 0
    for launch, line in enumerate(listing.splitlines()):
        memory, operation, cost, name = line.split(" ", 3)
        measured = counts[launch, METRICS[memory].format(operation)]
        differing += float(measured) != float(cost)
        print(f"| {name} | {cost} | {measured} |")
    return 1 if differing else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1]) if len(sys.argv) == 2 else __doc__)

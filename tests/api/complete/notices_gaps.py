"""Takes one name of each kind out of copies of the pin and the reference. check.py must name exactly those."""

import shutil
import sys
import tempfile
from pathlib import Path

import check

# The file, a text and what replaces it, and the complaint.
CUTS = [
    ("pin/kernels.hpp", "  atomic_fence();", "// atomic_fence();", "atomic_fence is not in the pin"),
    ("pin/kernels.hpp", "  cluster.wait();", "", "Cluster::wait is not in the pin"),
    ("pin/ops.hpp", "  ops::copy(q, in, out);", "", "ops::copy is not in the pin"),
    ("pin/signatures.txt", "\nround_up(", "\n# ", "signatures.txt lacks: round_up(a, step)"),
    (
        "pin/signatures.txt",
        "\nmix(",
        "\nmix(to, from, share)\nmix(",
        "the headers no longer have: mix(to, from, share)",
    ),
    ("pin/signatures.txt", "\nops::softmax(", "\nops::softmax(q, in, out)\nops::softmax(", None),  # it may grow so
    ("pin/kernels.hpp", "TEGEL_NO_UNROLL", "", "TEGEL_NO_UNROLL is not in the pin"),
    ("pin/program.py", '"--offsets",', "", "tegel layout --offsets is not in the pin"),
    ("test_api.py", "slope=0.01, ", "", "tegel.ops.leaky_relu(slope) is not in the pin"),
    ("reference.md", "`replay()`", "replay", "Graph::replay is not in the reference"),
    ("reference.md", "`--ptx`", "", "tegel run --ptx is not in the reference"),
    ("reference.md", "`TEGEL_THREADS`", "", "TEGEL_THREADS is not in the reference"),
    ("reference.md", "include_dirs", "", "tegel.load(include_dirs) is not in the reference"),
]

options = check.parse_options()
with tempfile.TemporaryDirectory() as temporary:
    folder = Path(temporary)
    options.pin = shutil.copytree(options.pin, folder / "pin")
    options.python_pin = Path(shutil.copy(options.python_pin, folder))
    options.reference = Path(shutil.copy(options.reference, folder))
    for file, old, new, _ in CUTS:
        (folder / file).write_text((folder / file).read_text().replace(old, new))
    if differences := set(check.gaps(options)) ^ {cut[-1] for cut in CUTS if cut[-1]}:
        sys.exit("Either expected or reported, but not both:\n" + "\n".join(sorted(differences)))

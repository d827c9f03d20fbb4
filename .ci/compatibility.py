"""Builds the examples, puzzle solutions and documented programs of version 0.1 against today's library."""

import os
import shutil
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

from commands import Command, option_parser, run_commands

RELEASE = "9e72b26a93d5feeaf7b2fc4309f53c1a314cb924"
ROOT = Path(__file__).resolve().parents[1]
CXX = os.environ.get("CXX", "c++")
COMPILE = [CXX, "-std=c++20", "-w", f"-I{ROOT / 'include'}"]
# The release's own scripts, which know how its pages are written.
BLOCKS = "tests/docs/blocks"


def unpack(old: Path) -> None:
    shutil.rmtree(old, ignore_errors=True)
    old.mkdir(parents=True)
    parts = ["README.md", "docs", "examples", "puzzles", BLOCKS]
    archive = subprocess.run(["git", "-C", ROOT, "archive", RELEASE, *parts], stdout=subprocess.PIPE, check=False)
    if archive.returncode != 0:
        raise SystemExit(f"This needs commit {RELEASE[:7]}. In a shallow clone, run `git fetch --unshallow`.")
    subprocess.run(["tar", "-x", "-C", old], input=archive.stdout, check=True)


def pages(old: Path) -> list[Path]:
    return [old / "README.md", *sorted(old.glob("docs/*.md"))]


def script(file: Path, **variables: object) -> list[str]:
    return ["cmake", *(f"-D{name}={value}" for name, value in variables.items()), "-P", str(file)]


def parses(old: Path) -> Iterator[Command]:
    header = old / "precompiled.hpp"
    header.write_text("#include <tegel/tegel.hpp>\n")
    subprocess.run([*COMPILE, "-x", "c++-header", header, "-o", f"{header}.gch"], check=True)
    parse = [*COMPILE, "-fsyntax-only", "-include", str(header)]
    for file in sorted([*old.glob("examples/**/*.cpp"), *old.glob("puzzles/solutions/*.cpp")]):
        yield Command(file, old, [*parse, str(file)])

    extract = old / "extract.cmake"
    extract.write_text(f"cmake_minimum_required(VERSION 3.22)\ninclude({BLOCKS}/extract.cmake)\nextract_blocks()\n")
    for page in pages(old):
        blocks = old / "blocks" / page.stem
        subprocess.run(script(extract, PAGE=page, OUTPUT=blocks), cwd=old, check=True)
        for file in [*old.glob(f"{BLOCKS}/contexts/{page.stem}.cpp"), *sorted(blocks.glob("*.cpp"))]:
            checked = ["-DTEGEL_CHECKED"] if page.stem == "checker" else []
            yield Command(file, old, [*parse, *checked, f"-I{blocks}", str(file)])


def runs(old: Path, tegel: str) -> Iterator[Command]:
    """Each of these programs verifies its own result."""
    for file in sorted(old.glob("examples/*.cpp")):
        yield Command(file, old, [tegel, "run", str(file)])
    for file in sorted(old.glob("puzzles/solutions/*.cpp")):
        yield Command(file, old, [tegel, "puzzle", str(int(file.name[:2])), str(file)])
    tools = {"TEGEL": tegel, "CXX": CXX, "NVCC": shutil.which("nvcc") or "", "INCLUDE": ROOT / "include"}
    for page in pages(old):
        places = {"PAGE": page, "CONTEXTS": old / BLOCKS / "contexts", "OUTPUT": old / "runs" / page.stem}
        yield Command(page, old, script(old / BLOCKS / "page.cmake", **tools, **places))


def main() -> int:
    parser = option_parser(__doc__)
    parser.add_argument("--all", action="store_true", help="also run them, with the build's tegel program")
    options = parser.parse_args()
    old = options.build.resolve() / "compatibility"
    unpack(old)
    commands = [*parses(old), *(runs(old, str(old.parent / "bin/tegel")) if options.all else [])]
    return run_commands(commands, options)


if __name__ == "__main__":
    sys.exit(main())

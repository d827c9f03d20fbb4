"""Checks a CUDA build without a GPU. Generating code is most of nvcc's work, so only some files get that far."""

import re
import subprocess
import sys
from collections.abc import Iterator
from dataclasses import replace

from commands import Command, option_parser, read_commands, run_commands

# Compiled and linked. They reach the primitives of arch/cuda, and the runtime.
BUILT = ["kernel_tests", "hopper_tests", "runtime_tests", "mixed_tests", "example_demo"]
# Their device code is generated and assembled for these GPUs too, on which some primitives have other bodies.
ASSEMBLED = {"kernel_tests": ["75", "80"], "numeric_tests": ["75", "80", "90a"], "example_demo": ["75", "80"]}
# All other files only pass through the front ends for the device and the host.
FRONT_ENDS = ["-fdevice-syntax-only", "-Xcompiler=-fsyntax-only"]
# Without --all, only these are built, and only these others pass through the front ends.
ALWAYS_BUILT = ["mixed_tests", "example_demo"]
ALWAYS_PARSED = ["kernel_tests", "stream_tests"]


def target_of(command: Command) -> str:
    output = command.words[command.words.index("-o") + 1]
    return output.partition("CMakeFiles/")[2].partition(".dir/")[0]


def varied(command: Command, suffix: str, added: list[str], dropped: str = "") -> Command:
    words = [word for word in command.words if not re.fullmatch(dropped, word)]
    words[words.index("-o") + 1] += suffix
    return replace(command, words=words + added)


def few_checks(commands: list[Command]) -> Iterator[Command]:
    yield from (varied(command, ".unused", FRONT_ENDS) for command in commands if target_of(command) in ALWAYS_PARSED)


def all_checks(commands: list[Command]) -> Iterator[Command]:
    for command in commands:
        for gpu in ASSEMBLED.get(target_of(command), []):
            yield varied(command, f".{gpu}.cubin", ["-cubin", f"-arch=sm_{gpu}"], dropped="-c|-gencode=.*")
    yield from (varied(command, ".unused", FRONT_ENDS) for command in commands if target_of(command) not in BUILT)


def main() -> int:
    parser = option_parser(__doc__)
    parser.add_argument("--all", action="store_true", help="every file, and every GPU")
    options = parser.parse_args()
    built, checks = (BUILT, all_checks) if options.all else (ALWAYS_BUILT, few_checks)
    commands = [command for command in read_commands(options.build) if command.source.suffix == ".cu"]
    if missing := {*BUILT, *ASSEMBLED, *ALWAYS_PARSED} - set(map(target_of, commands)):
        raise SystemExit(f"nvcc compiles nothing of {', '.join(sorted(missing))} in {options.build}")
    if not options.pattern:
        subprocess.run(["cmake", "--build", options.build, f"-j{options.jobs}", "--target", *built], check=True)
    return run_commands(checks(commands), options)


if __name__ == "__main__":
    sys.exit(main())

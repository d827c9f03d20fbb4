"""Runs clang-tidy once on each source file of a build.

Most of its time goes into system headers, so files that the build compiles together are read together. They are pasted
into one, since some checks and warnings pass over what is merely included.
"""

import re
import sys
from pathlib import Path

from commands import Command, option_parser, read_commands, run_commands

ROOT = Path(__file__).resolve().parents[1]
# Any macro's definition makes readability-duplicate-include forget the includes that it has seen.
SEPARATOR = ["#define TEGEL_NEXT_FILE", "#undef TEGEL_NEXT_FILE"]


def tidy(compiling: Command, source: Path) -> Command:
    flags = compiling.words[1 : compiling.words.index("-o")]
    options = ["--quiet", f"--config-file={ROOT / '.clang-tidy'}"]
    return Command(
        source, compiling.folder, ["clang-tidy", *options, str(source), "--", *flags, "-fno-caret-diagnostics"]
    )


def tidy_together(compiling: Command, covered: set[Path]) -> Command:
    """For a file that tegel_unite wrote. Adds it and its parts to `covered`."""
    unity = compiling.source
    command = tidy(compiling, unity.with_name("pasted_" + unity.name))
    lines: list[str] = []
    origins: list[str] = []
    for line in unity.read_text().splitlines():
        source, text = unity, [line]
        if included := re.fullmatch(r'#include "(.*)"', line):
            (source,) = (path for top in ("src", "tests") if (path := ROOT / top / included[1]).exists())
            text = source.read_text().split("\n") + SEPARATOR
            command.words += ["-iquote", str(source.parent)]
        lines += text
        origins += [f"{source}:{number + 1}" for number in range(len(text))]
        covered |= {unity, source}
    command.source.write_text("\n".join(lines) + "\n")
    place = re.compile(re.escape(str(command.source)) + r":(\d+)")
    command.reword = lambda output: place.sub(lambda found: origins[int(found[1]) - 1], output)
    return command


def main() -> int:
    options = option_parser(__doc__).parse_args()
    written = [command for command in read_commands(options.build) if command.source.name != "embedded.cpp"]
    by_source = {command.source: command for command in reversed(written)}
    covered: set[Path] = set()
    commands = [tidy_together(one, covered) for source, one in by_source.items() if source.name.startswith("unity_")]
    commands += [tidy(one, source) for source, one in by_source.items() if source not in covered]
    return run_commands(sorted(commands, key=lambda command: -command.source.stat().st_size), options)


if __name__ == "__main__":
    sys.exit(main())

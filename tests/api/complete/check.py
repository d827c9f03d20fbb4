"""Fails, naming each, if a public name, flag or variable is missing from the pin or from the reference."""

import argparse
import ast
import re
import subprocess
import sys
from pathlib import Path

import names

ROOT = Path(__file__).resolve().parents[3]

# C++ shows these, but they serve the library alone. A name covers its members.
INTERNAL = {
    "AnyLayout": "as is_row_major max_offset min_offset offset_of",
    "ColMajor": "Base Packed",
    "Fragment": "ColSpread RowSpread With cols_of held rows_of",
    "Layout": "Leaves Mode axis first_leaf is_axis leaves max_offset min_offset mode",
    "Mbarrier": "stamp state",
    "Registers": "elements",
    "RowMajor": "Base Packed",
    "SharedTensor": "Base",
    "Some": "count values",
    "Swizzle": "group period run",
    "Swizzled": "max_offset min_offset origin",
    "Tiled": "Source Stage most_stages stage_bytes suits_tma",
    "TmaSource": "Cut rounds shares writes",
    "Vec": "rest vec_type",
    "block_level": "FoundThroughArguments",
    "f16": "Bits format",
    "streams": "FoundThroughQueue",
}
# The program passes these to what it builds, or runs under the checker.
INTERNAL_VARIABLES = {"TEGEL_INSTANCE", "TEGEL_CHECK_DRIVEN", "TEGEL_CHECK_LIST_WAITS", "TEGEL_CHECK_SKIP_WAIT"}
# A program gets these types from calls, and never names them.
UNNAMED = {"Consumer", "Iterator", "Producer"}


def literal(path, variable):
    for node in ast.parse(path.read_text()).body:
        if isinstance(node, ast.Assign) and ast.unparse(node.targets[0]) == variable:
            return ast.literal_eval(node.value)
    raise SystemExit(f"{path} does not assign {variable}")


class Reference:
    """A name is described where one line, with the headings above it, has all its words as code."""

    def __init__(self, path):
        self.parts = {}
        part, headings = [], {}
        for line in path.read_text().splitlines():
            words = set(re.findall(r"(?<![\w-])-[\w-]+|\w+", " ".join(re.findall("`([^`]+)`", line))))
            if marks := re.match("(#+) (.*)", line):
                level = len(marks[1])
                headings = {other: above for other, above in headings.items() if other < level} | {level: words}
                if level == 2:
                    part = self.parts.setdefault(marks[2], [])
            part.append(words.union(*headings.values()))

    def describes(self, part, name):
        return any(words.issuperset(name) for words in self.parts.get(part, []))


def check_cpp(options, reference):
    pin = options.pin.resolve()
    unit = names.parse(pin / "all.cpp", ROOT / "include")
    internal = {(owner, member) for owner, members in INTERNAL.items() for member in members.split()}
    declared = list(names.public_declarations(unit))
    for name in sorted(internal - {name for name, _ in declared}):
        yield f"{'::'.join(name)} is listed as internal, but no longer exists"
    declared = [(name, cursor) for name, cursor in declared if name[:2] not in internal]

    used = names.used_names(unit, pin)
    code = re.sub("//.*", "", "".join(path.read_text() for path in pin.glob("*.hpp")))
    used |= {name for name, cursor in declared if names.is_opaque(cursor) and f"{name[-1]}<" in code}
    # Most of the kit is using-declarations, through which a reference leads to the original.
    used |= {("ops", "kit", word) for word in re.findall(r"\bkit::(\w+)", code)}
    for name in sorted({name for name, _ in declared if names.is_spelled(name) and name[-1] not in UNNAMED}):
        if name not in used:
            yield f"{'::'.join(name)} is not in the pin"
        if not reference.describes("C++", set(name) - UNNAMED):
            yield f"{'::'.join(name)} is not in the reference"

    named = [(name, cursor) for name, cursor in declared if name[-1] not in UNNAMED]
    found = [lines for name, cursor in named if (lines := names.signatures(name, cursor))]
    pinned = {line for line in (pin / "signatures.txt").read_text().splitlines() if line and line[0] != "#"}
    yield from (f"signatures.txt lacks: {line}" for line in sorted({lines[0] for lines in found} - pinned))
    yield from (f"the headers no longer have: {line}" for line in sorted(pinned.difference(*found)))


def check_program(options, reference):
    def help_of(*command):
        return subprocess.run([options.tegel, *command, "--help"], capture_output=True, text=True, check=True).stdout

    pinned = literal(options.pin / "program.py", "FLAGS")
    commands = re.findall(r"^ +(\w+) ", help_of().partition("ubcommands:")[2], re.MULTILINE)
    if not commands:
        yield "tegel --help lists no commands"
    for command in ["", *commands]:
        spellings = re.findall(r"^ {1,8}(-[\w-]+(?:, *-[\w-]+)*)", help_of(*command.split()), re.MULTILINE)
        flags = set(re.findall(r"-[\w-]+", " ".join(spellings))) - {"-h", "--help"}
        known = {use.split()[0] for use in pinned.get(command, [])}
        for flag in ["", *sorted(flags)]:
            name = f"tegel {command} {flag}".split()
            if command not in pinned or (flag and flag not in known):
                yield f"{' '.join(name)} is not in the pin"
            if not reference.describes("The program", name):
                yield f"{' '.join(name)} is not in the reference"


def check_settings(options, reference):
    """The sources show the environment variables. Which macros and CMake options are public, the reference decides."""
    sources = "".join(path.read_text() for top in ("include", "src") for path in (ROOT / top).rglob("*.[ch]pp"))
    for name in sorted(set(re.findall(r'\("(TEGEL_\w*[A-Z])"[,)]', sources)) - INTERNAL_VARIABLES):
        if not any(reference.describes(part, [name]) for part in ("Environment variables", "Macros")):
            yield f"{name} is not in the reference"
    pinned = "".join(path.read_text() for path in options.pin.iterdir() if path.is_file())
    for name in sorted(set(re.findall(r"\bTEGEL_\w+", options.reference.read_text()))):
        if not re.search(rf"{name}\b", pinned):
            yield f"{name} is not in the pin"


def python_names():
    """Yields each name in an `__all__`, and each function's name followed by a parameter's."""
    package = ROOT / "python" / "tegel"
    modules = [path for path in package.glob("*.py") if not path.name.startswith("_")]
    for path in [package / "__init__.py", *modules]:
        prefix = ("tegel", path.stem) if path in modules else ("tegel",)
        sources = [path] if path in modules else set(package.glob("*.py")) - set(modules)
        nodes = [node for source in sources for node in ast.parse(source.read_text()).body]
        for name in literal(path, "__all__"):
            yield (*prefix, name), ""
            for node in nodes:
                if isinstance(node, ast.FunctionDef) and node.name == name:
                    yield from (((*prefix, name), one.arg) for one in ast.walk(node.args) if isinstance(one, ast.arg))


def check_python(options, reference):
    pinned = literal(options.python_pin, "FUNCTIONS") | dict.fromkeys(literal(options.python_pin, "CLASSES"), "")
    for name, parameter in python_names():
        if name == ("tegel", "ops"):
            continue
        dotted = ".".join(name)
        shown = f"{dotted}({parameter})" if parameter else dotted
        if dotted not in pinned or parameter not in ["", *re.findall(r"\w+", pinned[dotted])]:
            yield f"{shown} is not in the pin"
        if not reference.describes("Python", {*name, parameter} - {""}):
            yield f"{shown} is not in the reference"


def parse_options(arguments=None):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tegel", help="the tegel program")
    parser.add_argument("--pin", type=Path, default=ROOT / "tests/api/pin")
    parser.add_argument("--python-pin", type=Path, default=ROOT / "tests/python/test_api.py")
    parser.add_argument("--reference", type=Path, default=ROOT / "docs/reference.md")
    return parser.parse_args(arguments)


def gaps(options):
    reference = Reference(options.reference)
    checks = (check_cpp, check_program, check_settings, check_python)
    return [gap for check in checks for gap in check(options, reference)]


if __name__ == "__main__":
    if found := gaps(parse_options()):
        advice = "Add what is new to tests/api/pin and docs/reference.md, or keep it out of the public namespaces."
        sys.exit("\n".join([*found, advice]))

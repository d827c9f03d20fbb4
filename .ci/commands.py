"""Reads a build's compiler commands, and runs variants of them."""

import argparse
import json
import os
import shlex
import subprocess
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path


@dataclass
class Command:
    source: Path
    folder: Path
    words: list[str]
    reword: Callable[[str], str] = str
    """Applied to the output."""


def option_parser(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("build", type=Path, help="the build folder")
    parser.add_argument("pattern", nargs="?", default="", help="run only the commands that hold this text")
    parser.add_argument("--jobs", type=int, default=len(os.sched_getaffinity(0)))
    return parser


def read_commands(build: Path) -> list[Command]:
    entries = json.loads((build / "compile_commands.json").read_text())
    return [Command(Path(one["file"]), Path(one["directory"]), shlex.split(one["command"])) for one in entries]


def run_commands(commands: Iterable[Command], options: argparse.Namespace) -> int:
    """Runs them all, starting them in order, and returns an exit status."""

    def passes(command: Command) -> bool:
        done = subprocess.run(
            command.words, cwd=command.folder, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, check=False
        )
        failure = f"FAILED: {shlex.join(command.words)}\n" if done.returncode != 0 else ""
        print(failure + command.reword(done.stdout), end="", flush=True)
        return done.returncode == 0

    chosen = [command for command in commands if options.pattern in " ".join(command.words)]
    if not chosen:
        raise SystemExit(f"no command for {options.build} holds '{options.pattern}'")
    with ThreadPoolExecutor(options.jobs) as pool:
        return 0 if all(list(pool.map(passes, chosen))) else 1

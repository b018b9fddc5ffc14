"""Start a project: a plan file, its actions and its tests."""

from __future__ import annotations

import argparse
import os
import shlex
import subprocess
from contextlib import ExitStack
from importlib import resources
from pathlib import Path

from bdi.cli.main import UsageError, writing

_FILES = {
    "greenhouse.bdi": "the agent's goals and plans",
    "actions.py": "the Python functions that its plans call",
    "test_greenhouse.bdi": "its tests",
}
_NEXT_COMMANDS = (
    "bdi run greenhouse.bdi --actions actions.py --clock virtual --trace run.jsonl",
    'bdi why run.jsonl "water(leeks)" --at 0.5',
    "bdi test",
)


def configure(parser: argparse.ArgumentParser) -> None:
    """Add the arguments of `bdi init`."""
    parser.add_argument("folder", metavar="DIR", help="made if it is not there; no file in it is ever overwritten")


def execute(arguments: argparse.Namespace) -> int:
    """Write the starter files, and print the commands to try next."""
    folder = Path(arguments.folder)
    if taken := [name for name in _FILES if os.path.lexists(folder / name)]:
        raise UsageError(f"{folder} already has {', '.join(taken)}, so nothing was written; name another folder")
    if os.path.lexists(folder) and not os.path.isdir(folder):
        raise UsageError(f"{folder} is not a folder")
    with writing(f"in {folder}"):
        _write(folder)
    width = max(map(len, _FILES))
    print("Wrote:", *[f"  {name:{width}}  {purpose}" for name, purpose in _FILES.items()], sep="\n")
    print("Next:", *[f"  {command}" for command in (*_cd_command(folder), *_NEXT_COMMANDS)], sep="\n")
    return 0


def _write(folder: Path) -> None:
    """Write all of the files or none, so that the command can be given again after a failure."""
    folder.mkdir(parents=True, exist_ok=True)
    with ExitStack() as undo:
        for name in _FILES:
            with open(folder / name, "xb") as file:
                undo.callback(os.remove, file.name)
                file.write((resources.files("bdi.cli") / "starter" / name).read_bytes())
        undo.pop_all()


def _cd_command(folder: Path) -> list[str]:
    if folder.samefile("."):
        return []
    path = os.path.join(".", folder) if str(folder).startswith("-") else str(folder)
    return [f"cd {subprocess.list2cmdline([path]) if os.name == 'nt' else shlex.quote(path)}"]

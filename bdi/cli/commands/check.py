"""Find mistakes in plan files without running them."""

from __future__ import annotations

import argparse
import json
import re
import sys
from dataclasses import asdict
from functools import partial
from pathlib import Path

from bdi.cli.main import UsageError, usage_errors


def configure(parser: argparse.ArgumentParser) -> None:
    """Add the arguments of `bdi check`."""
    add = parser.add_argument
    add("files", nargs="+", metavar="FILE", help="a plan file, a Jason .mas2j project, or a folder")
    add("--actions", metavar="FILE.py", help="the Python functions that the plans may call")
    add("--world", metavar="NAME", help="a bundled world, or package.module:Class")
    add("--set", action="append", default=[], metavar="KEY=VALUE", help="a parameter of the world")
    add("--given", action="append", default=[], metavar="NAME", help="a belief (at/1) or a goal (!go) from the host")
    add("--closed", action="store_true", help="take no other belief or goal to come from the host")
    add("--json", action="store_true", help="print the findings as one JSON list")


def execute(arguments: argparse.Namespace) -> int:
    """Check the files and print the findings. Return 1 if there are any."""
    from bdi.tools.check.check import check
    from bdi.tools.check.comments import GIVEN
    from bdi.tools.check.host import names_in_python

    if arguments.set and not arguments.world:
        raise UsageError("--set gives a world its parameters, so it needs --world")
    given = [name.strip() for names in arguments.given for name in names.split(",")]
    for name in given:
        if not GIVEN.fullmatch(name):
            raise UsageError(f"--given takes a belief as at or at/1, or a goal as '!deliver'; not {name}")
    world = setup = None
    if arguments.world:
        from bdi.cli.worlds import make_world

        world = partial(make_world, arguments.world, arguments.set, 0)
        world()  # so that a wrong name or parameter is refused even if no file loads
    if arguments.actions:
        from bdi.cli.actions_file import ActionsFile

        setup = ActionsFile(arguments.actions).install
        given += names_in_python(Path(arguments.actions))
    files = [file if Path(file).exists() else re.sub(r"#\d+$", "", file) for file in arguments.files]
    with usage_errors(FileNotFoundError):
        findings = check(*files, world=world, setup=setup, given=given, closed=arguments.closed or bool(setup))
    if arguments.json:
        print(json.dumps([asdict(finding) for finding in findings], indent=1))
    elif findings:
        print(*findings, sep="\n")
        print(f"{len(findings)} finding{'s' * (len(findings) > 1)}", file=sys.stderr)
    return int(bool(findings))

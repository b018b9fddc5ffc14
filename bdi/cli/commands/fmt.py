"""Lay out plan files in one style, keeping their meaning and their comments."""

from __future__ import annotations

import argparse
import os
import sys
from collections.abc import Iterator
from difflib import unified_diff
from io import StringIO
from pathlib import Path

from bdi.cli.main import COULD_NOT_RUN, UsageError
from bdi.host.files import plan_files_in, replace_file
from bdi.language.limits import MAX_FILE_SIZE
from bdi.language.loader import decode, text_of
from bdi.model import LoadError

STANDARD_INPUT = "-"
WOULD_CHANGE = 1


def configure(parser: argparse.ArgumentParser) -> None:
    """Add the arguments of `bdi fmt`."""
    parser.add_argument("files", nargs="+", metavar="FILE", help="a plan file, a folder of them, or - for a pipe")
    parser.add_argument("--check", action="store_true", help="write nothing; name the files that would change")
    parser.add_argument("--diff", action="store_true", help="write nothing; show what would change")


def execute(arguments: argparse.Namespace) -> int:
    """Format each file. Return 1 if `--check` or `--diff` found a change, and 2 if a file was refused."""
    status = 0
    for name in dict.fromkeys(_files(arguments.files)):
        try:
            status = max(status, _format(name, arguments))
        except (LoadError, UsageError) as error:
            print(error, file=sys.stderr)
            status = COULD_NOT_RUN
    return status


def _files(names: list[str]) -> Iterator[str]:
    for name in names:
        if name == STANDARD_INPUT or not os.path.isdir(name):
            yield name
        elif found := [str(path) for path in plan_files_in(name)]:
            yield from found
        else:
            raise UsageError(f"there is no .bdi or .asl file in {name}")


def _format(name: str, arguments: argparse.Namespace) -> int:
    from bdi.tools.format.formatter import formatted

    shown = "<stdin>" if name == STANDARD_INPUT else name
    before = _read(name, shown)
    after = formatted(before, shown)
    if arguments.check or arguments.diff:
        if after == before:
            return 0
        if arguments.diff:
            _show("".join(_diff(before, after, shown)))
        else:
            print(f"{shown} is not formatted")
        return WOULD_CHANGE
    if name == STANDARD_INPUT:
        _show(after)
    elif after != before:
        _write(name, before, after)
        print(f"formatted {name}")
    return 0


def _read(name: str, shown: str) -> str:
    """Return a file's text with its BOM and its own line ends."""
    # The loader is asked first, for its refusals of what is no plan file.
    if name == STANDARD_INPUT:
        data = sys.stdin.buffer.read(MAX_FILE_SIZE + 1)
        decode(data, shown)
    else:
        text_of(Path(name), None)
        data = Path(name).read_bytes()
    return data.decode()


def _write(name: str, before: str, after: str) -> None:
    if not os.access(name, os.W_OK):
        raise UsageError(f"can't write {name}: it is read-only")
    try:
        if Path(name).read_bytes() != before.encode():
            raise UsageError(f"{name} was changed while it was being formatted, so it is left alone")
        replace_file(name, after.encode())
    except OSError as error:
        raise UsageError(f"can't write {name}: {error.strerror}; it is unchanged") from None


def _show(text: str) -> None:
    """Print the text as bytes, so that neither the terminal's encoding nor the system's line ends alter it."""
    sys.stdout.buffer.write(text.encode())
    sys.stdout.buffer.flush()


def _diff(before: str, after: str, name: str) -> Iterator[str]:
    for line in unified_diff(StringIO(before).readlines(), StringIO(after).readlines(), name, name):
        yield line if line.endswith("\n") else f"{line}\n\\ No newline at end of file\n"

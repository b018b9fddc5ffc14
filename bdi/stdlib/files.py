"""Files."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import suppress

from bdi.core.agent_core import AgentCore
from bdi.stdlib.arguments import string_of
from bdi.stdlib.registry import action
from bdi.stdlib.regular_expressions import matches
from bdi.terms.term import Term, TermError, Text, make_list

MAX_ENTRIES = 100_000


@action(".list_files")
def list_files(core: AgentCore, folder: Term, second: Term, third: Term = None) -> bool:
    """`.list_files(Folder, Paths)`, `.list_files(Folder, Pattern, Paths)`: the files in and below a folder, sorted.

    The pattern is a regular expression for a file's whole name. A folder that doesn't exist has no files, and links
    to folders are not followed. A folder that can't be read is an error, and so are more than 100,000 entries.
    """
    pattern, result = (None, second) if third is None else (string_of(second), third)
    try:
        files = [file.path for file in _files(string_of(folder)) if pattern is None or matches(file.name, pattern)]
    except OSError as error:
        raise TermError(f"can't read {error.filename}: {error.strerror}") from None
    return core.unify(result, make_list(map(Text, sorted(files))))


def _files(root: str) -> Iterator[os.DirEntry[str]]:
    folders, seen = [root], 0
    while folders:
        with suppress(FileNotFoundError, NotADirectoryError, ValueError), os.scandir(folders.pop()) as entries:
            for entry in entries:
                seen += 1
                if seen > MAX_ENTRIES:
                    raise TermError(f"{root} has more than {MAX_ENTRIES:,} entries, the limit")
                if entry.is_dir(follow_symlinks=False):
                    folders.append(entry.path)
                elif os.path.isfile(entry):
                    yield entry

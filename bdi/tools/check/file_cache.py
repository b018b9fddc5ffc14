"""Loads plan files for the checker. It uses an editor's unsaved text, and parses a file again only if it changed."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from bdi.language.loader import SEARCH_PATH, Loader, plain_text, text_of
from bdi.language.namespaces import DEFAULT
from bdi.model import Library, LoadError
from bdi.model.definitions import Definition
from bdi.model.errors import Placed
from bdi.tools.check.usage_index import UsageIndex

_MAX_FILES_KEPT = 64
_kept: dict[tuple[str, ...], UsageIndex] = {}


class FileCache:
    """The files of one run of the checker. `unsaved` maps a file to the text that replaces its content."""

    def __init__(self, unsaved: Mapping[str, str]) -> None:
        self._unsaved = {os.path.realpath(file): plain_text(text) for file, text in unsaved.items()}
        self._indexes: dict[int, UsageIndex] = {}
        self.texts: dict[str, str] = {}
        """The text of each file that has been parsed, by the file name in its definitions."""

    def unsaved(self, file: str | Path) -> str | None:
        """Return the file's unsaved text, if it has any."""
        return self._unsaved.get(os.path.realpath(file)) if self._unsaved else None

    def text(self, file: str | Path) -> str:
        """Return the file's text, or "" if it can't be read."""
        try:
            return text_of(Path(file), None) if (unsaved := self.unsaved(file)) is None else unsaved
        except LoadError:
            return ""

    def library(self, path: Path, folders: Sequence[Path] = ()) -> Library:
        """Load the file and its includes, which are also looked for in `folders`. Raise `LoadError` on failure."""
        key = (str(path), os.getcwd(), os.environ.get(SEARCH_PATH, ""), *map(str, folders))
        usage = _kept.pop(key, None)
        if usage is None or any(self.text(each.file) != each.text or not each.text for each in usage.library.sources):
            usage = UsageIndex(self._load(path, folders))
        _kept[key] = self._indexes[id(usage.library)] = usage
        for old in list(_kept)[:-_MAX_FILES_KEPT]:
            _kept.pop(old, None)
        return self.usage(usage.library).library

    def partial(self, path: Path, included: Sequence[Path]) -> Library | None:
        """Load a file without the includes that are missing. One may be among `included`, in another folder."""
        loader = _PartialLoader(self, [folder for file in included for folder in file.parents[:2]])
        try:
            return loader.library(loader.read(path, None, DEFAULT))
        except LoadError:
            return None

    def usage(self, library: Library) -> UsageIndex:
        """Return the library's index of uses, which is built only once."""
        if id(library) not in self._indexes:
            self._indexes[id(library)] = UsageIndex(library)
        self.texts.update({source.file: source.text for source in library.sources})
        return self._indexes[id(library)]

    def _load(self, path: Path, folders: Sequence[Path]) -> Library:
        loader, text = _Loader(self, folders), self.unsaved(path)
        is_on_disk = text is None or os.path.isfile(path)
        return loader.library(loader.read(path, None, DEFAULT) if is_on_disk else loader.parse("", str(path)))


class _Loader(Loader):
    """A loader that parses a file's unsaved text in place of what is on disk."""

    def __init__(self, file_cache: FileCache, folders: Sequence[Path]) -> None:
        super().__init__(folders)
        self._file_cache = file_cache

    def parse(self, text: str, file: str, *rest: Any, **options: Any) -> list[Definition]:
        unsaved = self._file_cache.unsaved(file)
        return super().parse(text if unsaved is None else unsaved, file, *rest, **options)


class _PartialLoader(_Loader):
    """A loader that skips the includes that it can't find."""

    def find(self, name: str, asking_file: str, asked_at: Placed | None) -> Path:
        try:
            return super().find(name, asking_file, asked_at)
        except LoadError:
            return Path()

    def read(self, path: Path, asked_at: Placed | None, namespace: str) -> list[Definition]:
        return super().read(path, asked_at, namespace) if os.path.isfile(path) else []

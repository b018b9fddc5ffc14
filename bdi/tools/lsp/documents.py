"""The files that the editor has open and those on disk, and which of them make up one program."""

from __future__ import annotations

import os
from bisect import bisect_right
from collections.abc import Callable, Iterable
from functools import cached_property
from io import StringIO
from itertools import accumulate
from pathlib import Path

from lsprotocol import types
from pygls.uris import from_fs_path, to_fs_path
from pygls.workspace import PositionCodec, Workspace

from bdi.host.files import plan_files_in
from bdi.language.loader import Loader, plain_text, text_of
from bdi.model import LoadError
from bdi.tools.format.formatter import BOM
from bdi.tools.lsp.outline import FileOutline, Kind, Mention


class Document:
    """The text of one file. Offsets count characters in `text`, and positions are in the editor's units.

    It splits the lines itself, since pygls also ends one at a form feed or U+2028, and editors don't.
    """

    def __init__(self, uri: str, source: str, codec: PositionCodec) -> None:
        self.uri, self.source = uri, source
        self.path = path_of(uri)
        self.text = plain_text(source)
        self._codec = codec
        self._lines = StringIO(f"{self.text}\n").readlines()
        self._starts = [0, *accumulate(map(len, self._lines[:-1]))]
        self._bom_units = codec.client_num_units(BOM) * source.startswith(BOM)

    @cached_property
    def outline(self) -> FileOutline:
        """The items and mentions in the text."""
        return FileOutline(self.text)

    def offset(self, position: types.Position) -> int:
        """Convert an editor's position to an offset."""
        if position.line >= len(self._lines):
            return len(self.text)
        line = self._lines[position.line]
        units = types.Position(0, max(0, position.character - self._bom_units * (position.line == 0)))
        column = self._codec.position_from_client_units([line], units).character
        return self._starts[position.line] + min(column, len(line) - 1)

    def offset_of(self, line: int, column: int) -> int:
        """Convert a line and a column, which count from 1 as in findings, to an offset."""
        at = min(line, len(self._lines)) - 1
        return self._starts[at] + min(column, len(self._lines[at])) - 1

    def position(self, offset: int) -> types.Position:
        """Convert an offset to an editor's position."""
        at = bisect_right(self._starts, offset) - 1
        line, column = self._lines[at], offset - self._starts[at]
        units = column if line.isascii() else self._codec.client_num_units(line[:column])
        return types.Position(at, units + self._bom_units * (at == 0))

    def range(self, start: int, end: int) -> types.Range:
        """Convert two offsets to an editor's range."""
        return types.Range(self.position(start), self.position(end))

    def included_by(self, mention: Mention) -> Path | None:
        """Return the real path of the file that an include names, or None if it can't be found."""
        try:
            return _real(Loader().find(mention.name, str(self.path), None))
        except (LoadError, ValueError):
            return None


def path_of(uri: str) -> Path:
    """Return the path for a URI. A buffer that has never been saved gets a name in the current folder."""
    return Path(to_fs_path(uri) or uri.replace("/", "_"))


def _real(path: Path) -> Path:
    return Path(os.path.realpath(path))


class Documents:
    """The documents of a workspace. A file is parsed again only if its text has changed."""

    def __init__(self, workspace: Callable[[], Workspace]) -> None:
        self._workspace = workspace
        self._known: dict[str, Document] = {}

    def open(self, uri: str) -> Document:
        """Return the document as the editor has it now."""
        return self._document(uri, self._workspace().get_text_document(uri).source)

    def forget(self, uri: str) -> None:
        """Drop what is cached for a document that has been closed."""
        self._known.pop(uri, None)

    def at(self, path: Path | None) -> Document | None:
        """Return the file as the editor has it, or else as it is on disk. Return None if it can't be read."""
        if path is None:
            return None
        path = _real(path)
        if uri := self._open_paths().get(path):
            return self.open(uri)
        try:
            return self._document(from_fs_path(str(path)), text_of(path, None))
        except LoadError:
            return None

    def with_includes(self, *documents: Document) -> list[Document]:
        """Return the documents, followed by all that they include, directly or not."""
        found = list(documents)
        for document in found:
            for included in map(self.at, self._includes(document)):
                if included and included not in found:
                    found.append(included)
        return found

    def program_of(self, document: Document) -> list[Document]:
        """Return the document, the files in the workspace that include it, and all that any of those include."""
        others = [each for each in map(self.at, self._workspace_paths()) if each]
        found = [document]
        for part in found:
            path = _real(part.path)
            found += [
                each for each in others if path.name in each.text and each not in found and path in self._includes(each)
            ]
        return self.with_includes(*found)

    def _includes(self, document: Document) -> list[Path | None]:
        return [document.included_by(each) for each in document.outline.mentions if each.kind is Kind.FILE]

    def _open_paths(self) -> dict[Path, str]:
        return {_real(path_of(each.uri)): each.uri for each in self._workspace().text_documents.values()}

    def _workspace_paths(self) -> Iterable[Path]:
        workspace = self._workspace()
        folders = [path_of(folder.uri) for folder in workspace.folders.values()] or filter(None, [workspace.root_path])
        on_disk = [_real(path) for folder in folders for path in plan_files_in(folder)]
        return dict.fromkeys([*self._open_paths(), *on_disk])

    def _document(self, uri: str, source: str) -> Document:
        if uri not in self._known or self._known[uri].source != source:
            self._known[uri] = Document(uri, source, self._workspace().position_codec)
        return self._known[uri]

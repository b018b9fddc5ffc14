"""`bdi lsp` in a process of its own, behind pygls's client. Tests wait for answers, and never for a time."""

import asyncio
import sys
from collections import defaultdict
from itertools import count
from pathlib import Path

import pytest

CURSOR = "‸"
GIVE_UP = 120
"""Seconds, only so that a server that never answers can't hang the run."""


class Editor:
    """Positions are counted here independently of the server: by encoding the line."""

    def __init__(self, folder, encoding):
        self.types = pytest.importorskip("lsprotocol.types")
        self.folder, self._encoding = folder, encoding
        self.texts = {}
        self._versions = count(1)
        self._runner = asyncio.Runner()
        self._published = defaultdict(asyncio.Queue)
        self.client = self._wait(self._start())

    def _wait(self, awaitable):
        return self._runner.run(asyncio.wait_for(awaitable, GIVE_UP))

    async def _start(self):
        types = self.types
        client = pytest.importorskip("pygls.lsp.client").LanguageClient("tests", "1")
        client.feature(types.TEXT_DOCUMENT_PUBLISH_DIAGNOSTICS)(lambda sent: self._published[sent.uri].put_nowait(sent))
        await client.start_io(sys.executable, "-m", "bdi", "lsp")
        capabilities = types.ClientCapabilities(
            general=types.GeneralClientCapabilities(position_encodings=[self._encoding])
        )
        folders = [types.WorkspaceFolder(self.folder.as_uri(), "project")]
        await client.initialize_async(types.InitializeParams(capabilities, workspace_folders=folders))
        client.initialized(types.InitializedParams())
        return client

    def quit(self):
        """Gives the server's exit status, and what it wrote to standard error."""

        async def leave():
            await self.client.shutdown_async(None)
            self.client.exit(None)
            await self.client.stop()
            return self.client._server.returncode, await self.client._server.stderr.read()

        with self._runner:
            return self._wait(leave())

    def open(self, path, marked):
        """Or change, if it is open. The cursor goes where the text has its mark."""
        types, text = self.types, marked.replace(CURSOR, "")
        self.uri, self.version = path if isinstance(path, str) else path.as_uri(), next(self._versions)
        if self.uri in self.texts:
            document = types.VersionedTextDocumentIdentifier(self.version, self.uri)
            change = types.TextDocumentContentChangeWholeDocument(text)
            self.client.text_document_did_change(types.DidChangeTextDocumentParams(document, [change]))
        else:
            item = types.TextDocumentItem(self.uri, "bdi", self.version, text)
            self.client.text_document_did_open(types.DidOpenTextDocumentParams(item))
        self.texts[self.uri] = text
        lines = marked.partition(CURSOR)[0].split("\n")
        self.cursor = types.Position(len(lines) - 1, len(self._units(lines[-1])))

    def close(self, uri):
        del self.texts[uri]
        self.client.text_document_did_close(self.types.DidCloseTextDocumentParams(self._document(uri)))

    def save(self, uri):
        self.client.text_document_did_save(self.types.DidSaveTextDocumentParams(self._document(uri)))

    def diagnostics(self, version):
        """The next that are published for that version of the current text."""
        while (sent := self._wait(self._published[self.uri].get())).version != version:
            pass
        return list(sent.diagnostics)

    def ask(self, request, parameters, **more):
        async def answer():
            return await getattr(self.client, f"text_document_{request}_async")(
                getattr(self.types, parameters)(text_document=self._document(self.uri), **more)
            )

        return self._wait(answer())

    def parted(self, uri, span):
        """The text before a range, in it, and after it."""
        text = self.texts.get(uri)
        if text is None:
            text = Path(pytest.importorskip("pygls.uris").to_fs_path(uri)).read_text(encoding="utf-8")
        start, end = (self._offset(text, position) for position in (span.start, span.end))
        return text[:start], text[start:end], text[end:]

    def _offset(self, text, position):
        *above, line = text.split("\n")[: position.line + 1]
        column = next(at for at in range(len(line) + 1) if len(self._units(line[:at])) == position.character)
        return sum(len(each) + 1 for each in above) + column

    def _units(self, text):
        return text.encode() if self._encoding == "utf-8" else text.encode("utf-16-le")[::2]

    def _document(self, uri):
        return self.types.TextDocumentIdentifier(uri)


def session(folder, encoding):
    editor = Editor(folder, encoding)
    yield editor
    assert editor.quit() == (0, b"")


@pytest.fixture(scope="module")
def shared_editor(tmp_path_factory):
    yield from session(tmp_path_factory.mktemp("workspace"), "utf-16")


@pytest.fixture
def utf8_editor(tmp_path):
    yield from session(tmp_path, "utf-8")


@pytest.fixture
def editor(shared_editor):
    yield shared_editor
    for uri in list(shared_editor.texts):
        shared_editor.close(uri)


@pytest.fixture
def folder(shared_editor, tmp_path):
    """A folder of the test's own, within the workspace."""
    path = shared_editor.folder / f"{tmp_path.name} é"
    path.mkdir()
    return path

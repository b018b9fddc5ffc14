"""The language server, which hands each request of the protocol to the module that answers it."""

from __future__ import annotations

import asyncio
from importlib.metadata import version

from lsprotocol import types
from pygls.lsp.server import LanguageServer

from bdi.model import LoadError
from bdi.tools.format.formatter import formatted, with_line_ends_of
from bdi.tools.lsp import navigation
from bdi.tools.lsp.completion import completions
from bdi.tools.lsp.diagnostics import diagnostics
from bdi.tools.lsp.documents import Document, Documents
from bdi.tools.lsp.hover import description
from bdi.tools.lsp.outline import Kind, Mention, MentionRole

CHECK_DELAY = 0.2
"""Seconds without a change, after which a text is checked."""


class Server(LanguageServer):
    """A pygls server that keeps the workspace's documents and schedules their checks."""

    def __init__(self) -> None:
        super().__init__("bdi", version("bdi"), types.TextDocumentSyncKind.Full)
        self.documents = Documents(lambda: self.workspace)
        self.was_shut_down = False
        self._checks: dict[str, asyncio.TimerHandle] = {}

    def check(self, uri: str, delay: float = 0) -> None:
        """Check the document after a delay and publish its findings, in place of any check that is waiting."""
        self.cancel_check(uri)
        self._checks[uri] = asyncio.get_running_loop().call_later(delay, self._publish, uri)

    def cancel_check(self, uri: str) -> None:
        """Cancel the document's check, if one is waiting."""
        if waiting := self._checks.pop(uri, None):
            waiting.cancel()

    def _publish(self, uri: str) -> None:
        found = diagnostics(self.documents, self.documents.open(uri))
        checked = self.workspace.get_text_document(uri).version
        self.text_document_publish_diagnostics(types.PublishDiagnosticsParams(uri, found, checked))

    def mention_at(
        self, params: types.HoverParams | types.DefinitionParams | types.ReferenceParams
    ) -> tuple[Document, Mention | None]:
        """Return the document of a request, and the mention at its position."""
        document = self.documents.open(params.text_document.uri)
        return document, document.outline.at(document.offset(params.position))


server = Server()


@server.feature(types.TEXT_DOCUMENT_DID_OPEN)
def opened(params: types.DidOpenTextDocumentParams) -> None:
    """Check a document that has been opened."""
    server.check(params.text_document.uri)


@server.feature(types.TEXT_DOCUMENT_DID_CHANGE)
def changed(params: types.DidChangeTextDocumentParams) -> None:
    """Check a document once the typing pauses."""
    server.check(params.text_document.uri, CHECK_DELAY)


@server.feature(types.TEXT_DOCUMENT_DID_SAVE)
def saved(params: types.DidSaveTextDocumentParams) -> None:
    """Check every open document, since the checker reads a program's other files from disk."""
    for document in server.workspace.text_documents.values():
        server.check(document.uri)


@server.feature(types.TEXT_DOCUMENT_DID_CLOSE)
def closed(params: types.DidCloseTextDocumentParams) -> None:
    """Forget a document, and clear its findings."""
    uri = params.text_document.uri
    server.cancel_check(uri)
    server.documents.forget(uri)
    server.text_document_publish_diagnostics(types.PublishDiagnosticsParams(uri, []))


@server.feature(types.SHUTDOWN)
def shut_down(params: None) -> None:
    """Cancel the checks that are waiting, and note that the editor asked for the shutdown."""
    server.was_shut_down = True
    for document in server.workspace.text_documents.values():
        server.cancel_check(document.uri)


@server.feature(types.TEXT_DOCUMENT_DEFINITION)
def definition(params: types.DefinitionParams) -> list[types.Location]:
    """Return where the name is defined or, for an include, the start of its file."""
    document, mention = server.mention_at(params)
    if mention is None:
        return []
    if mention.kind is Kind.FILE:
        included = server.documents.at(document.included_by(mention))
        return [types.Location(included.uri, included.range(0, 0))] if included else []
    return [found.location for found in navigation.definitions(server.documents, document, mention)]


@server.feature(types.TEXT_DOCUMENT_REFERENCES)
def references(params: types.ReferenceParams) -> list[types.Location]:
    """Return where the name is used."""
    document, mention = server.mention_at(params)
    found = navigation.references(server.documents, document, mention) if mention else []
    wants_all = params.context.include_declaration
    return [each.location for each in found if wants_all or each.mention.role is not MentionRole.DEFINES]


@server.feature(types.TEXT_DOCUMENT_HOVER)
def hover(params: types.HoverParams) -> types.Hover | None:
    """Return the description of the name under the pointer."""
    document, mention = server.mention_at(params)
    if mention is None or not (text := description(server.documents, document, mention)):
        return None
    return types.Hover(types.MarkupContent(types.MarkupKind.Markdown, text), document.range(mention.start, mention.end))


@server.feature(types.TEXT_DOCUMENT_COMPLETION, types.CompletionOptions(trigger_characters=[".", "!", "?"]))
def completion(params: types.CompletionParams) -> list[types.CompletionItem]:
    """Return what can be written at the cursor."""
    document = server.documents.open(params.text_document.uri)
    return completions(server.documents, document, document.offset(params.position))


@server.feature(types.TEXT_DOCUMENT_DOCUMENT_SYMBOL)
def symbols(params: types.DocumentSymbolParams) -> list[types.DocumentSymbol]:
    """Return the document's outline."""
    return navigation.symbols(server.documents.open(params.text_document.uri))


@server.feature(types.TEXT_DOCUMENT_FORMATTING)
def formatting(params: types.DocumentFormattingParams) -> list[types.TextEdit]:
    """Return one edit, from the first difference to the last. Text that doesn't parse is left alone."""
    document = server.documents.open(params.text_document.uri)
    before = document.text
    try:
        after = formatted(before)
    except LoadError:
        return []
    if after == before:
        return []
    start = _shared_start(before, after)
    kept = _shared_start(before[start:][::-1], after[start:][::-1])
    text = with_line_ends_of(document.source, after[start : len(after) - kept])
    return [types.TextEdit(document.range(start, len(before) - kept), text)]


def _shared_start(one: str, other: str) -> int:
    differences = (at for at, (left, right) in enumerate(zip(one, other, strict=False)) if left != right)
    return next(differences, min(len(one), len(other)))

"""Converts the checker's findings to the protocol's diagnostics."""

from __future__ import annotations

from pathlib import Path

from lsprotocol import types

from bdi.tools.check.check import findings_in
from bdi.tools.check.findings import Finding
from bdi.tools.lsp.documents import Document, Documents
from bdi.tools.lsp.outline import Kind

_SEVERITIES = {"error": types.DiagnosticSeverity.Error, "warning": types.DiagnosticSeverity.Warning}


def diagnostics(documents: Documents, document: Document) -> list[types.Diagnostic]:
    """Check the document. A finding in another file is shown on the include that leads to that file."""
    shown = []
    for finding in findings_in(document.path, document.text):
        diagnostic = types.Diagnostic(
            document.range(0, 0), finding.message, _SEVERITIES[finding.severity], finding.name, source="bdi"
        )
        if finding.file == str(document.path):
            diagnostic.range = _range(document, finding)
        else:
            diagnostic.message = f"{Path(finding.file).name}:{finding.line}:{finding.column}: {finding.message}"
            if other := documents.at(Path(finding.file)):
                place = types.Location(other.uri, _range(other, finding))
                diagnostic.related_information = [types.DiagnosticRelatedInformation(place, finding.message)]
            diagnostic.range = _include_of(documents, document, Path(finding.file).resolve()) or diagnostic.range
        shown.append(diagnostic)
    return shown


def _range(document: Document, finding: Finding) -> types.Range:
    start = document.offset_of(finding.line, finding.column)
    return document.range(start, document.offset_of(finding.end_line, finding.end_column))


def _include_of(documents: Documents, document: Document, path: Path) -> types.Range | None:
    for mention in document.outline.mentions:
        if mention.kind is Kind.FILE:
            included = document.included_by(mention)
            first = documents.at(included)
            if included == path or (first and documents.at(path) in documents.with_includes(first)):
                return document.range(mention.start, mention.end)
    return None

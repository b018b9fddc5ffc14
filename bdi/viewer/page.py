"""Puts a trace's data, the scripts and the styles into one page."""

from __future__ import annotations

import base64
import gzip
import hashlib
import html
import json
import os
import re
from collections.abc import Sequence
from importlib import resources
from pathlib import Path

from bdi.core.evaluator import logger
from bdi.trace.joining import joined_records
from bdi.trace.reader import Numbered, numbered_records
from bdi.viewer.page_data import page_data

_SCRIPTS = (
    "tools",
    "run",
    "filter",
    "cursor",
    "shapes",
    "rows",
    "plot",
    "timeline",
    "slider",
    "source",
    "why",
    "conflicts",
    "panels",
    "main",
)
_FRAME_HEIGHT = 680


class View:
    """A trace as one HTML page, in `html`. A notebook shows it."""

    def __init__(self, records: Numbered, name: str, notes: Sequence[str] = ()) -> None:
        """Build the page. The notes, shown above the rest, are read last, so reading the records may add to them."""
        next(records)
        data = page_data(records, name) | {"title": Path(name).name, "notes": list(notes)}
        # Users' text is only ever in the packed data, whose alphabet can't end an element.
        packed = gzip.compress(json.dumps(data, separators=(",", ":")).encode(), compresslevel=4, mtime=0)
        script = '"use strict";\n' + "\n".join(_asset(f"{part}.js") for part in _SCRIPTS)
        style = _asset("page.css")
        parts = {
            "policy": f"default-src 'none'; script-src {_digest(script)}; style-src {_digest(style)}",
            "data": base64.b64encode(packed).decode(),
            "script": script,
            "style": style,
        }
        self.html = re.sub(r"\{\{(\w+)\}\}", lambda slot: parts[slot[1]], _asset("page.html"))

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the page to a file."""
        Path(path).write_text(self.html, encoding="utf-8", newline="\n")

    def _repr_html_(self) -> str:
        """Return the page in a frame, so that it and the notebook can't reach each other's styles, keys or data."""
        size = f"width: 100%; height: {_FRAME_HEIGHT}px; border: 1px solid #8884; border-radius: 6px"
        page = html.escape(self.html)
        return f'<iframe title="bdi view" sandbox="allow-scripts" style="{size}" srcdoc="{page}"></iframe>'


def view(trace: str | os.PathLike[str], *others: str | os.PathLike[str]) -> View:
    """Return the page for a trace file, or for those of several nodes. Raise `TraceError` if one can't be read."""
    notes: list[str] = []

    def warn(message: str) -> None:
        logger.warning("%s", message)
        notes.append(message.removeprefix(os.path.dirname(trace)).lstrip(os.sep))

    records = joined_records([trace, *others], warn) if others else numbered_records(trace, warn)
    return View(records, " + ".join([os.fspath(trace), *map(os.path.basename, others)]), notes)


def _asset(name: str) -> str:
    return (resources.files("bdi.viewer") / "assets" / name).read_text(encoding="utf-8")


def _digest(text: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"

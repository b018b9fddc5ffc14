"""MkDocs hooks that make the site from the same files that are read in a clone."""

import os
import re
from pathlib import Path

from mkdocs.structure.files import File

DOCS = Path(__file__).parent
FROM_THE_TOP = {"index.md": DOCS.parent / "README.md", "changelog.md": DOCS.parent / "CHANGELOG.md"}
_LINK = re.compile(r"\[((?:[^\[\]`]|`[^`]*`)*)\]\((?!https?:|#)([^)#\s]+)(#[^)]*)?\)")


def on_files(files, config):
    """Add the README as the home page, and the changelog."""
    for page, source in FROM_THE_TOP.items():
        files.append(File.generated(config, page, abs_src_path=str(source)))
    return files


def on_page_markdown(markdown, page, **_):
    """Point the links to and from those two pages at their places in the site. A link to source code becomes text."""
    place = DOCS / page.file.src_uri
    source = FROM_THE_TOP.get(page.file.src_uri, place)
    places = {source: DOCS / page for page, source in FROM_THE_TOP.items()}

    def rewritten(link):
        text, path, anchor = link.groups("")
        target = (source.parent / path).resolve()
        target = places.get(target, target)
        if target.is_relative_to(DOCS):
            return f"[{text}]({Path(os.path.relpath(target, place.parent)).as_posix()}{anchor})"
        if not target.exists():
            return link[0]
        name = target.relative_to(DOCS.parent).as_posix()
        return text if name in text else f"{text} (`{name}`)"

    return _LINK.sub(rewritten, markdown)

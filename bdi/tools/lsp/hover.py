"""What to show for the name under the pointer, as Markdown."""

from __future__ import annotations

import re

from bdi.tools.lsp import glossary
from bdi.tools.lsp.documents import Document, Documents
from bdi.tools.lsp.navigation import Found, definitions
from bdi.tools.lsp.outline import Kind, Mention

MAX_DEFINITIONS = 8
MAX_EXCERPT_LENGTH = 1000


def description(documents: Documents, document: Document, mention: Mention) -> str | None:
    """Return the help for a keyword or an internal action, or the definitions of a program's own name."""
    if mention.kind is Kind.CLAUSE:
        return glossary.CLAUSES.get(mention.within, {}).get(mention.name)
    if mention.kind is Kind.DECLARATION:
        return glossary.DECLARATIONS.get(mention.name)
    if mention.kind is Kind.VARIABLE:
        return None
    if mention.kind is Kind.ACTION and (text := glossary.builtin(mention.name)):
        return text
    found = list({each.mention.item: each for each in definitions(documents, document, mention)}.values())
    if not found:
        return None
    more = len(found) - MAX_DEFINITIONS
    code = _fenced("\n".join(_excerpt(each, document) for each in found[:MAX_DEFINITIONS]))
    return f"{code}\n\nand {more} more" if more > 0 else code


def _excerpt(found: Found, asking: Document) -> str:
    """Return the item with the comment above it. A plan's body is left out, unless the name is in it."""
    text, item = found.document.text, found.mention.item
    end = item.end if found.mention.start > item.head_end else item.head_end
    excerpt = text[_start_of_comment(text, item.start) : end].rstrip()
    if len(excerpt) > MAX_EXCERPT_LENGTH:
        excerpt = f"{excerpt[:MAX_EXCERPT_LENGTH]} …"
    if found.document is asking:
        return excerpt
    return f"// {found.document.path.name}:{found.document.position(item.start).line + 1}\n{excerpt}"


def _start_of_comment(text: str, start: int) -> int:
    while start and text[start - 1] == "\n":
        above = text.rfind("\n", 0, start - 1) + 1
        if not text.startswith("//", above):
            break
        start = above
    return start


def _fenced(code: str) -> str:
    """Return the code in a Markdown fence that nothing in the code can close."""
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", code))])
    return f"{fence}bdi\n{code}\n{fence}"

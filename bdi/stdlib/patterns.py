"""Regular expressions and replacements, as Java writes them."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

from bdi.stdlib.arguments import require_room
from bdi.terms.term import TermError

if TYPE_CHECKING:
    from regex import Match

LONGEST_SEARCH_SECONDS = 5

_QUOTATION = re.compile(r"\\Q(.*?)(?:\\E|\Z)|\\.", re.DOTALL)
_UNICODE_CLASS = re.compile(r"\\[pP]\{(?!Lower|Upper|Alpha|Digit|Alnum|Punct|XDigit|Space|Blank)")
_REPLACEMENT_PART = re.compile(r"\\(.)|\$(\d)|\$\{(\w+)\}", re.DOTALL)


def replace_all(text: str, pattern: str, replacement: str) -> str:
    # Unlike `re`, it reads Java's classes, and can give up on a pattern that would backtrack for years.
    import regex

    source = _QUOTATION.sub(lambda part: part[0] if part[1] is None else re.escape(part[1]), pattern)
    flags = regex.VERSION1 | (regex.UNICODE if _UNICODE_CLASS.search(source) else regex.ASCII)
    template = _REPLACEMENT_PART.sub(_python_replacement, replacement)
    size = len(text)

    def replace(match: Match[str]) -> str:
        nonlocal size
        new = match.expand(template)
        size += len(new) - len(match[0])
        require_room(size, "characters")
        return new

    try:
        return regex.sub(source, replace, text, flags=flags, timeout=LONGEST_SEARCH_SECONDS)
    except TimeoutError:
        raise TermError(f'the pattern "{pattern}" took more than {LONGEST_SEARCH_SECONDS} seconds, the limit') from None
    except (regex.error, IndexError) as error:
        raise TermError(f'"{pattern}" can\'t be replaced by "{replacement}": {error}') from None


def _python_replacement(part: re.Match[str]) -> str:
    return part[1].replace("\\", "\\\\") if part[1] else rf"\g<{part[2] or part[3]}>"

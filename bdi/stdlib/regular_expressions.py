"""Regular expressions and replacements, as Java writes them."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from bdi.stdlib.arguments import require_room
from bdi.terms.term import TermError

if TYPE_CHECKING:
    from regex import Match, Pattern

MAX_SEARCH_SECONDS = 5

_QUOTATION = re.compile(r"\\Q(.*?)(?:\\E|\Z)|\\.", re.DOTALL)
_UNICODE_CLASS = re.compile(r"\\[pP]\{(?!Lower|Upper|Alpha|Digit|Alnum|Punct|XDigit|Space|Blank)")
_REPLACEMENT_PART = re.compile(r"\\(.)|\$(\d)|\$\{(\w+)\}", re.DOTALL)


def matches(text: str, pattern: str) -> bool:
    """Return True if the pattern matches the whole of the text."""
    with _compiled(pattern) as compiled:
        return compiled.fullmatch(text, timeout=MAX_SEARCH_SECONDS) is not None


def replace_all(text: str, pattern: str, replacement: str) -> str:
    """Replace each match of the pattern. In the replacement, `$1` and `${name}` stand for groups."""
    template = _REPLACEMENT_PART.sub(_python_replacement, replacement)
    size = len(text)

    def replace(match: Match[str]) -> str:
        nonlocal size
        new = match.expand(template)
        size += len(new) - len(match[0])
        require_room(size, "characters")
        return new

    with _compiled(pattern) as compiled:
        return compiled.sub(replace, text, timeout=MAX_SEARCH_SECONDS)


@contextmanager
def _compiled(pattern: str) -> Iterator[Pattern[str]]:
    """Compile a Java pattern, and turn any error or time-out in the block that uses it into `TermError`."""
    # Unlike `re`, it reads Java's classes, and can give up on a pattern that would backtrack for years.
    import regex

    source = _QUOTATION.sub(lambda part: part[0] if part[1] is None else re.escape(part[1]), pattern)
    try:
        yield regex.compile(source, regex.VERSION1 | (regex.UNICODE if _UNICODE_CLASS.search(source) else regex.ASCII))
    except TimeoutError:
        raise TermError(f'the pattern "{pattern}" took more than {MAX_SEARCH_SECONDS} seconds, the limit') from None
    except (regex.error, IndexError) as error:
        raise TermError(f'the pattern "{pattern}" can\'t be used: {error}') from None


def _python_replacement(part: re.Match[str]) -> str:
    return part[1].replace("\\", "\\\\") if part[1] else rf"\g<{part[2] or part[3]}>"

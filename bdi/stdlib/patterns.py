"""Regular expressions and replacements, as Java writes them."""

from __future__ import annotations

import re
import string
import warnings
from functools import lru_cache

from bdi.terms.term import TermError

_CLASSES = {
    "Lower": "a-z",
    "Upper": "A-Z",
    "Alpha": "a-zA-Z",
    "Digit": "0-9",
    "Alnum": "a-zA-Z0-9",
    "XDigit": "0-9a-fA-F",
    "Punct": re.escape(string.punctuation),
    "Space": r"\s",
    "Blank": r" \t",
}
_PATTERN_PART = re.compile(r"\\Q(?P<quoted>.*?)(?:\\E|$)|\\p\{(?P<named>\w+)\}|\\.|\(\?<(?=[a-zA-Z])|[\[\]]", re.DOTALL)
_REPLACEMENT_PART = re.compile(r"\\(.)|\$(\d)|\$\{(\w+)\}", re.DOTALL)


def replace_all(text: str, pattern: str, replacement: str) -> str:
    try:
        return _compiled(pattern).sub(_REPLACEMENT_PART.sub(_python_replacement, replacement), text)
    except (re.error, IndexError, OverflowError, FutureWarning) as error:
        raise TermError(f'"{pattern}" can\'t be replaced by "{replacement}": {error}') from None


def _python_replacement(part: re.Match[str]) -> str:
    return part[1].replace("\\", "\\\\") if part[1] else rf"\g<{part[2] or part[3]}>"


@lru_cache(256)
def _compiled(pattern: str) -> re.Pattern[str]:
    is_in_class = False

    def translate(part: re.Match[str]) -> str:
        nonlocal is_in_class
        if part["quoted"] is not None:
            return re.escape(part["quoted"])
        if part["named"] in _CLASSES:
            return _CLASSES[part["named"]] if is_in_class else f"[{_CLASSES[part['named']]}]"
        if part[0] in "[]":
            is_in_class = part[0] == "["
        return {"(?<": "(?P<", r"\z": r"\Z"}.get(part[0], part[0])

    with warnings.catch_warnings():
        # Python only warns of nested classes and `&&`, and then reads them otherwise than Java does.
        warnings.simplefilter("error", FutureWarning)
        return re.compile(_PATTERN_PART.sub(translate, pattern), re.ASCII)

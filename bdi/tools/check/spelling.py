"""Finds the name or constant that was probably meant. A look-up costs the same however many names there are."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from difflib import get_close_matches
from functools import cached_property
from itertools import zip_longest

from bdi.compiler.vocabulary import Vocabulary
from bdi.model.syntax import Expression, ListOf, Literal, Number, String
from bdi.tools.check.usage_index import Use

_MAX_NAME_LENGTH = 64
_MAX_CANDIDATES = 20
_MAX_COMPARISONS = 20_000
_SHORTEST_SLIP = 4
_MARK = re.compile(r"\d+|(?<=_)[a-zA-Z](?![a-z])|(?<=[a-z])[A-Z](?![a-z])|^[a-zA-Z](?=[_A-Z])")
"""What tells the members of a family apart, as in `door1`, `pos_x` and `goalA`."""


def name_of(key: str) -> str:
    """Return the name in a key such as `at/1`."""
    return key.rpartition("/")[0] or key


def arity_of(key: str) -> str:
    """Return the number in a key such as `at/1`, or "" for a plain name."""
    return key.rpartition("/")[2] if "/" in key else ""


def suggesting(name: str) -> str:
    """Return "; did you mean NAME?", or "" if the name is empty."""
    return f"; did you mean {name}?" if name else ""


class Spelling:
    """An index of keys such as `at/1`, or of plain names, for finding those that are similar to another."""

    def __init__(self, known: Collection[str]) -> None:
        self._known = known
        self._comparisons_left = _MAX_COMPARISONS

    def other_arities(self, key: str) -> list[str]:
        """Return the keys with the same name and another number of arguments."""
        return [other for other in self._by_name.get(name_of(key), ()) if other != key]

    def slips(self, key: str) -> list[str]:
        """Return the keys with as many arguments whose name is one typing mistake away."""
        near = {other: None for each in _shortened(key) for other in self._by_shortened.get(each, ())}
        return [other for other in near if _is_slip(name_of(key), name_of(other))]

    def like(self, key: str) -> list[str]:
        """Return the keys that differ in their number of arguments, or by one typing mistake."""
        return [*self.other_arities(key), *self.slips(key)]

    def guess(self, key: str) -> str:
        """Return a suggestion of the likeliest name, to end a message with, or ""."""
        return suggesting(self.likeliest(key))

    def likeliest(self, key: str) -> str:
        """Return the closest name, or "". It looks further than `slips`, until its budget of comparisons is spent."""
        close = [name_of(other) for other in self.slips(key)]
        self._comparisons_left -= len(self._by_name)
        if not close and self._comparisons_left > 0 and len(key) <= _MAX_NAME_LENGTH:
            name = name_of(key)
            others = [other for other in self._by_name if other != name and not _differ_on_purpose(name, other)]
            close = get_close_matches(name, others, n=1, cutoff=0.8)
        return close[0] if close else ""

    @cached_property
    def _by_name(self) -> dict[str, list[str]]:
        found: dict[str, list[str]] = {}
        for key in self._known:
            found.setdefault(name_of(key), []).append(key)
        return found

    @cached_property
    def _by_shortened(self) -> dict[tuple[str, str], list[str]]:
        found: dict[tuple[str, str], list[str]] = {}
        for key in self._known:
            for shortened in _shortened(key):
                if len(keys := found.setdefault(shortened, [])) < _MAX_CANDIDATES:
                    keys.append(key)
        return found


def _normalised(name: str) -> str:
    return name.lower().replace("_", "")


def _shortened(key: str) -> Iterator[tuple[str, str]]:
    """Yield the name, and it with each letter left out. Two names that are one slip apart share one of these."""
    name, arity = _normalised(name_of(key)), arity_of(key)
    yield name, arity
    for at, letter in enumerate(name if len(name) <= _MAX_NAME_LENGTH else ""):
        if letter.isalpha():
            yield name[:at] + name[at + 1 :], arity


def _differ_on_purpose(one: str, other: str) -> bool:
    """Return whether the names differ only by a sign, a namespace, a number or a one-letter part."""
    return _MARK.sub("", one.rpartition("::")[2].lstrip("~")) == _MARK.sub("", other.rpartition("::")[2].lstrip("~"))


def _is_slip(one: str, other: str) -> bool:
    if _differ_on_purpose(one, other):
        return False
    one, other = _normalised(one), _normalised(other)
    if one == other:
        return True
    same = next(at for at, (ours, theirs) in enumerate(zip_longest(one, other)) if ours != theirs)
    ours, theirs = one[same:], other[same:]
    if ours[:2] == theirs[1::-1] and ours[2:] == theirs[2:]:
        return len(one) >= _SHORTEST_SLIP - 1
    # Real words often differ just in their first letter, as `locked` and `blocked` do; short ones, anywhere.
    if not same or max(len(one), len(other)) < _SHORTEST_SLIP:
        return False
    return ours[1:] == theirs or ours == theirs[1:] or ours[1:] == theirs[1:]


def unmatched_constants(
    uses: Iterable[Use], heads: Sequence[Use], vocabulary: Vocabulary
) -> Iterator[tuple[Use, Expression, str]]:
    """Yield each use with a constant argument that no head can match, that argument, and the one meant, or ""."""
    columns: dict[int, tuple[Collection[str | None], Spelling]] = {}
    for use in uses:
        for place, arg in enumerate(use.literal.args):
            if not (form := _form(arg, vocabulary)):
                continue
            if place not in columns:
                known = dict.fromkeys(_form(head.literal.args[place], vocabulary) for head in heads)
                columns[place] = known, Spelling(list(filter(None, known)))
            forms, spelling = columns[place]
            if form not in forms and None not in forms:
                slips = spelling.slips(form) if isinstance(arg, Literal | String) else []
                yield use, arg, name_of(slips[0]) if slips else ""


def _form(node: Expression, vocabulary: Vocabulary) -> str | None:
    """Return the term's constant or outermost shape, or None if it could be anything."""
    if isinstance(node, Number):
        return repr(node.value).removesuffix(".0")
    if isinstance(node, String):
        return f"{node.value}/0"
    if isinstance(node, ListOf):
        return "[|]" if node.items else None if node.tail else "[]"
    # A term with arguments may be a call of the host's function.
    is_plain = isinstance(node, Literal) and vocabulary.is_belief(node) and not node.args
    return node.key if isinstance(node, Literal) and (is_plain or node.key in ("true/0", "false/0")) else None

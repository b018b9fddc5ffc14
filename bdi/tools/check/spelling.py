"""The name that was probably meant. A look-up costs the same however many names there are."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator
from difflib import get_close_matches
from functools import cached_property
from itertools import zip_longest

_MAX_NAME_LENGTH = 64
_MAX_CANDIDATES = 20
_COMPARISONS_ALLOWED = 20_000
_SHORTEST_SLIP = 4
_MARK = re.compile(r"\d+|(?<=_)[a-zA-Z](?![a-z])|(?<=[a-z])[A-Z](?![a-z])|^[a-zA-Z](?=[_A-Z])")
"""What tells the members of a family apart, as in `door1`, `pos_x` and `goalA`."""


def name_of(key: str) -> str:
    return key.rpartition("/")[0] or key


def arity_of(key: str) -> str:
    return key.rpartition("/")[2] if "/" in key else ""


def suggesting(name: str) -> str:
    return f"; did you mean {name}?" if name else ""


class Spelling:
    """Of keys such as `at/1`, or of plain names."""

    def __init__(self, known: Collection[str]) -> None:
        self._known = known
        self._comparisons_left = _COMPARISONS_ALLOWED

    def other_arities(self, key: str) -> list[str]:
        return [other for other in self._by_name.get(name_of(key), ()) if other != key]

    def slips(self, key: str) -> list[str]:
        """Those with as many arguments, whose name is one slip of the fingers away."""
        near = {other: None for each in _shortened(key) for other in self._by_shortened.get(each, ())}
        return [other for other in near if _is_slip(name_of(key), name_of(other))]

    def like(self, key: str) -> list[str]:
        return [*self.other_arities(key), *self.slips(key)]

    def guess(self, key: str) -> str:
        """An ending for a message, or nothing."""
        return suggesting(self.likeliest(key))

    def likeliest(self, key: str) -> str:
        """A name, or nothing. It reaches further than `slips`, while there is time for that."""
        close = [name_of(other) for other in self.slips(key)]
        self._comparisons_left -= len(self._by_name)
        if not close and self._comparisons_left > 0 and len(key) <= _MAX_NAME_LENGTH:
            name = name_of(key)
            others = [other for other in self._by_name if other != name and not _are_kin(name, other)]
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


def _folded(name: str) -> str:
    return name.lower().replace("_", "")


def _shortened(key: str) -> Iterator[tuple[str, str]]:
    """Two names that are one slip apart are the same once each has lost at most one letter."""
    name, arity = _folded(name_of(key)), arity_of(key)
    yield name, arity
    for at, letter in enumerate(name if len(name) <= _MAX_NAME_LENGTH else ""):
        if letter.isalpha():
            yield name[:at] + name[at + 1 :], arity


def _are_kin(one: str, other: str) -> bool:
    """They differ on purpose: by a sign, a namespace, a number or a one-letter part."""
    return _MARK.sub("", one.rpartition("::")[2].lstrip("~")) == _MARK.sub("", other.rpartition("::")[2].lstrip("~"))


def _is_slip(one: str, other: str) -> bool:
    if _are_kin(one, other):
        return False
    one, other = _folded(one), _folded(other)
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

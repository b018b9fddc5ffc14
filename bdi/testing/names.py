"""Checks the names that a test uses against those in the program, so that a typo can't make the test pass."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator
from copy import copy
from functools import lru_cache
from typing import Any, Self

from bdi.explain.term_text import read_term
from bdi.host.loading import cached_by_library, host_calls
from bdi.language.parser import parse_expression
from bdi.lifecycle.states import State
from bdi.model import Library, LoadError
from bdi.model.errors import did_you_mean
from bdi.model.syntax import Achieve, Expression, Literal, Operation, Variable, walk
from bdi.terms import operators
from bdi.terms.keys import key_name
from bdi.terms.printing import show

__tracebackhide__ = True

_STRING_OR_SPACE = re.compile(r'"([a-z]\w*)"|("(?:[^"\\]|\\.)*"|\'[^\']*\')|(?<=[,(\[|])\s+|\s+(?=[,)\]|])')
_STRING_OR_WHOLE_FLOAT = re.compile(r'("(?:[^"\\]|\\.)*")|(?<![\w.])(\d+)\.0+\b')
_HAS_OTHER_SPELLINGS = re.compile(r"\{[^{}]*:|\d\.\d*[1-9]0+\b|\bbdi\.")
_MIN_LIKENESS = 0.75
_SHORTEST_ABBREVIATION = 3


@lru_cache(4096)
def plain(text: str) -> str:
    """Return a term's text in one standard spelling: no spaces, `3` for `3.0`, and no quotes around an atom's name."""
    if _HAS_OTHER_SPELLINGS.search(text) and (term := read_term(text)) is not None:
        text = show(term)
    text = _STRING_OR_SPACE.sub(lambda match: match[1] or match[2] or "", text.strip())
    return _STRING_OR_WHOLE_FLOAT.sub(lambda match: match[1] or match[2], text)


@lru_cache(1024)
def expression_in(text: str) -> Expression:
    """Parse text from a test as an expression. Raise ValueError if it is not one."""
    if not isinstance(text, str):
        raise TypeError(f"text is needed here, as it would be written in a plan file, not {text!r}")
    try:
        return parse_expression(text)
    except LoadError as error:
        raise ValueError(f"can't read {text!r}: {error.cause}") from None


def literal_in(text: str) -> Literal:
    """Parse text from a test as a literal, such as `drive(base)`. Raise ValueError if it is not one."""
    node = expression_in(text)
    if not isinstance(node, Literal):
        raise ValueError(f"a name with any arguments is needed, such as drive(base), not {text!r}")
    return node


class Names:
    """The actions, goals and other literals that a library mentions, as sets of keys such as `drive/1`."""

    def __init__(self, library: Library) -> None:
        nodes = list(walk(*library.definitions()))
        heads = [(plan.trigger.operator, plan.trigger.literal) for plan in library.plans]
        self.actions = {call.literal.key for _, call in host_calls(library) if call.is_step}
        self.goals = {goal.head.key for goal in library.goals}
        self.goals |= {head.key for operator, head in heads if operator == "+!" and isinstance(head, Literal)}
        self.goals |= {node.goal.key for node in nodes if isinstance(node, Achieve) and isinstance(node.goal, Literal)}
        self.managed = {goal.head.key for goal in library.goals}
        self.managed |= {
            plan.trigger.literal.key
            for plan in library.plans
            if plan.has_clauses and isinstance(plan.trigger.literal, Literal)
        }
        self.tests = {plan.trigger.literal.name for plan in library.plans if plan.is_marked("test")}
        self.mentioned = {node.key for node in nodes if isinstance(node, Literal)}
        self.takes_any_belief = any(operator in "+-" and isinstance(head, Variable) for operator, head in heads)

    def together_with(self, others: Iterable[Names]) -> Names:
        """Return these names and those of other libraries."""
        joined = copy(self)
        for other in others:
            vars(joined).update({kind: names | vars(other)[kind] for kind, names in vars(joined).items()})
        return joined


names_of = cached_by_library(Names)


def require(kind: str, key: str, known: Iterable[str], owner: str) -> None:
    """Raise ValueError, with the likely correction, unless `key` is among the `known` keys."""
    if key not in known:
        same_name = sorted(each for each in known if key_name(each) == key_name(key))
        advice = f"; it has {' and '.join(same_name)}" if same_name else did_you_mean(key, known)
        raise ValueError(f"{owner} has no {kind} {key}{advice}")


def likely_meant(key: str, known: Iterable[str]) -> str | None:
    """Return a known key that differs from `key` only in arity, by a typo or by abbreviation, or None."""
    from difflib import get_close_matches

    name, by_name = key_name(key), {key_name(each): each for each in sorted(known)}
    close = get_close_matches(name, by_name, n=1, cutoff=_MIN_LIKENESS)
    close += [each for each in by_name if _abbreviates(each, name) or _abbreviates(name, each)]
    return by_name[close[0]] if close else None


def _abbreviates(short: str, long: str) -> bool:
    """Return True if `short` abbreviates `long`, as `temp` does `temperature` but `door` doesn't `door_colour`."""
    return len(short) >= _SHORTEST_ABBREVIATION and long.startswith(short) and long[len(short) :].isalpha()


def beliefs_read(condition: Expression) -> Iterator[Literal]:
    """Yield the literals that a condition looks up as beliefs."""
    if isinstance(condition, Operation) and condition.operator in operators.LOGIC:
        for operand in condition.operands:
            yield from beliefs_read(operand)
    elif isinstance(condition, Literal) and "." not in condition.name and condition.name not in ("true", "false"):
        yield condition


def state_named(text: str) -> str:
    """Return the text if it names a goal's state, and otherwise raise ValueError."""
    if text not in list(State):
        raise ValueError(f"there is no state {text}{did_you_mean(text, map(str, State))}")
    return text


class WrittenName(str):
    """A string that checks what it is compared with. `read` returns that text's standard spelling, or raises."""

    __slots__ = ("_read",)

    _read: Callable[[str], str]

    def __new__(cls, text: str, read: Callable[[str], str]) -> Self:
        word = super().__new__(cls, text)
        word._read = read
        return word

    def __eq__(self, other: object) -> bool:
        return isinstance(other, str) and str.__eq__(self, other if type(other) is WrittenName else self._read(other))

    def __ne__(self, other: object) -> bool:
        return not self == other

    def __reduce__(self) -> tuple[Any, ...]:
        return str, (str(self),)

    __hash__ = str.__hash__


class WrittenNames(list[str]):
    """A list of `WrittenName` that checks what is looked for in it, even when it is empty."""

    def __init__(self, texts: Iterable[str], read: Callable[[str], str]) -> None:
        super().__init__([WrittenName(text, read) for text in texts])
        self._read = read

    def __contains__(self, text: object) -> bool:
        return isinstance(text, str) and super().__contains__(self._read(text))

    def count(self, text: str, /) -> int:
        """Return how often the text occurs, once it has been checked and respelt."""
        return super().count(self._read(text))

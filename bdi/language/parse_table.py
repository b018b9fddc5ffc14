"""lark's LALR table, in the form that `lexer` runs: linked rows, with a function for each reduction.

Each level of precedence is a rule, so a lone `1` would be reduced eight times on its way to being an argument.
The next token already says where that chain ends, and a shortcut state goes straight there. `lexer` gives the gain.
"""

from __future__ import annotations

import sys
from collections.abc import Callable, Mapping
from functools import cache
from operator import iadd
from typing import Any, TypeAlias

from lark.grammar import Rule

END = "$END"
_STATE = ""

Row: TypeAlias = dict[str, Any]
"""By symbol, the row to go to or the `Reduction` to make. An entry is missing until `ParseTable.action` has made it."""
Stack: TypeAlias = tuple[Row, Any, int, Any]
"""A row, the value that led to it, the depth, and the rest of the stack."""
Reduction: TypeAlias = Callable[[Stack], Stack]
"""Returns the stack with a rule's value in place of its parts."""
_Entries: TypeAlias = dict[str, int | Rule]

_REDUCTION = """
def bound(build, origin, action):
    def reduce(stack):
        {pops}
        value = {value}
        try:
            return stack[0][origin], value, stack[2] + 1, stack
        except KeyError:
            return action(stack[0], origin), value, stack[2] + 1, stack
    return reduce
"""


class ParseTable:
    """A parser's rows, each worked out when it is first reached. It accepts and refuses just what lark's table does."""

    def __init__(self, table: Any, transformer: object) -> None:
        self._states: Mapping[int, Mapping[str, tuple[Any, int | Rule]]] = table.states
        self._starts, self._ends = table.start_states, set(table.end_states.values())
        self._transformer = transformer
        self._values = {name for name in dir(transformer) if name.isupper()}
        """The tokens that are values by themselves."""
        self._row: Callable[[int], Row] = cache(lambda state: {_STATE: state})
        self._entries = cache(self._new_entries)
        self._reduction = cache(self._new_reduction)

    def first_row(self, start: str) -> Row:
        """Return the row from which the rule `start` is parsed."""
        return self._row(self._starts[start])

    def symbols(self, row: Row) -> Mapping[str, object]:
        """Return the symbols for which the row has an action."""
        return self._entries(row[_STATE])

    def action(self, row: Row, symbol: str) -> Any:
        """Make and return the row's entry for the symbol, or return None if the symbol can't come next."""
        entry = self._entries(row[_STATE]).get(symbol)
        if entry is None:
            return None
        row[symbol] = self._reduction(entry) if isinstance(entry, Rule) else self._row(entry)
        return row[symbol]

    def accepted(self, stack: Stack) -> set[str]:
        """Return the tokens that could be shifted onto this stack, after any reductions."""

        def is_accepted(token: str) -> bool:
            top = stack
            while isinstance(entry := self.symbols(top[0]).get(token), Rule):
                for _ in entry.expansion:
                    top = top[3]
                top = (self.action(top[0], entry.origin.name), None, 0, top)
            return entry is not None

        return {symbol for symbol in self.symbols(stack[0]) if symbol.isupper() and is_accepted(symbol)}

    def _new_entries(self, state: int) -> _Entries:
        """Return a state's entries. The number of a state after a reduction also encodes the one below it."""
        below, reached = divmod(state, len(self._states))
        if below:
            return self._shortcut(below - 1, reached)
        entries: _Entries = {END: state} if state in self._ends else {}
        for symbol, (_, target) in self._states[state].items():
            is_plain = isinstance(target, Rule) or (symbol.isupper() and symbol not in self._values)
            entries[_plain(symbol)] = target if is_plain else target + (state + 1) * len(self._states)  # type: ignore[operator]
        return entries

    def _shortcut(self, below: int, reached: int) -> _Entries:
        entries = dict(self._entries(reached))
        passed: dict[Any, _Entries] = {}
        for symbol, entry in entries.items():
            while isinstance(entry, Rule) and _passes_on(entry):
                state = self._states[below][entry.origin.name][1]
                later = passed[state] = self._entries(state)
                if symbol not in later:
                    break
                entry = entries[symbol] = later[symbol]
        for later in passed.values():
            entries |= {symbol: entry for symbol, entry in later.items() if not symbol.isupper()}
        return entries

    def _new_reduction(self, rule: Rule) -> Reduction:
        size, parts, name = len(rule.expansion), _parts(rule), rule.alias or rule.origin.name
        if parts and parts[0].startswith("*"):  # a repetition grows in place
            value = f"iadd({parts[0][1:]}, [{', '.join(parts[1:])}])"
        else:
            value = f"[{', '.join(parts)}]"
        if _passes_on(rule):
            value = parts[0]
        elif not name.startswith("_"):
            value = f"build({value})"
        pops = "; ".join([f"_, part{place}, _, stack = stack" for place in reversed(range(size))])
        bound = _compiled(_REDUCTION.format(pops=pops, value=value))
        reduction: Reduction = bound(getattr(self._transformer, name, None), _plain(rule.origin.name), self.action)
        return reduction


def _passes_on(rule: Rule) -> bool:
    """Return True if the rule's value is that of its only part."""
    return rule.options.expand1 and not rule.alias


def _parts(rule: Rule) -> list[str]:
    """Return code for a transformer's parts: no punctuation, `_rules` spliced in, and None for an absent `[part]`."""
    symbols = enumerate(rule.expansion)
    parts = []
    for is_absent in rule.options.empty_indices or [False] * len(rule.expansion):
        if is_absent:
            parts.append("None")
            continue
        place, symbol = next(symbols)
        if not getattr(symbol, "filter_out", False):
            parts.append(f"{'*' if symbol.name.startswith('_') else ''}part{place}")
    return parts


@cache
def _compiled(source: str) -> Any:
    defined = {"iadd": iadd}
    exec(compile(source, "<reduction>", "exec"), defined)
    return defined["bound"]


def _plain(name: str) -> str:
    """Return the name as an interned `str`. Some of lark's names are tokens, which are slow to look up."""
    return sys.intern(str(name))

"""lark's LALR table, with the reductions that build nothing skipped.

Each level of precedence is a rule, so a lone `1` would be reduced eight times on its way to being an argument.
The next token already says where that chain ends, and a shortcut state goes straight there. `lexer` gives the gain.
"""

from __future__ import annotations

import sys
from collections.abc import Callable, Mapping
from typing import Any, TypeAlias

from lark.grammar import NonTerminal, Rule

Row: TypeAlias = dict[str, tuple[Any, Any]]
"""By symbol: an action, with the state that it shifts to or the rule that it reduces by."""


class _Reduction:
    """What lark's loop reads of a rule. A `Rule` itself is hashed and compared in Python, at each reduction."""

    __slots__ = ("expansion", "origin", "passes_on")

    def __init__(self, rule: Rule) -> None:
        self.expansion = rule.expansion
        self.origin = NonTerminal(_plain(rule.origin.name))
        only = rule.expansion[0] if len(rule.expansion) == 1 else None
        is_whole = only is not None and not only.is_term and not only.name.startswith("_")
        self.passes_on = is_whole and rule.options.expand1 and not rule.alias


class Shortcuts(dict[int, Row]):
    """Rows by state, each worked out when it is first reached. It accepts and refuses just what the table does."""

    def __init__(self, table: Mapping[int, Row], callbacks: Mapping[Rule, Callable[..., Any]]) -> None:
        self._table = table
        self._reductions = {id(rule): _Reduction(rule) for rule in callbacks}
        self.callbacks: dict[Any, Any] = {self._reductions[id(rule)]: each for rule, each in callbacks.items()}
        self._own_rows: dict[int, Row] = {}

    def __missing__(self, state: int) -> Row:
        below, reached = divmod(state, len(self._table))
        row = self[state] = self._shortcut(below - 1, reached) if below else self._own_row(reached)
        return row

    def _own_row(self, state: int) -> Row:
        """Return the table's row, with each state after a reduction also encoding the one below it on the stack."""
        if state not in self._own_rows:
            row = {}
            for symbol, (action, target) in self._table[state].items():
                if isinstance(target, Rule):
                    target = self._reductions[id(target)]
                elif not symbol.isupper() and self._table[target]:
                    target += (state + 1) * len(self._table)
                row[_plain(symbol)] = action, target
            self._own_rows[state] = row
        return self._own_rows[state]

    def _shortcut(self, below: int, reached: int) -> Row:
        row = dict(self._own_row(reached))
        passed: dict[int, Row] = {}
        for symbol, entry in row.items():
            while type(entry[1]) is _Reduction and entry[1].passes_on:
                state = self._table[below][entry[1].origin.name][1]
                later = passed[state] = self._own_row(state)
                if symbol not in later:
                    break
                entry = row[symbol] = later[symbol]
        for later in passed.values():
            row |= {symbol: entry for symbol, entry in later.items() if not symbol.isupper()}
        return row


def _plain(name: str) -> str:
    """Return the name as an interned `str`. Some of lark's names are tokens, which are slow to look up."""
    return sys.intern(str(name))

"""Goals that the host adopts."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

from bdi.compiler.frames import BOTTOM
from bdi.execution.failure import Failure
from bdi.execution.intention import Intention
from bdi.language.clauses import READERS, read_clauses
from bdi.language.parser import Clause, parse_expression
from bdi.lifecycle.cycle import Reasoner
from bdi.lifecycle.messages import Message
from bdi.lifecycle.reasons import Reason
from bdi.lifecycle.states import State
from bdi.model import Goal
from bdi.model.definitions import out_of_range
from bdi.model.errors import did_you_mean
from bdi.terms.literals import SELF
from bdi.terms.printing import show_literal
from bdi.terms.term import Terms

_ONLY_DECLARED = ("for", "when", "maintain", "every")
_BY_HOST = Reason("dropped_by_host")


class AdoptedGoal:
    """What `Agent.adopt` returns."""

    def __init__(
        self,
        mind: Reasoner,
        submit: Callable[[Callable[[], None]], None],
        name: str,
        args: Terms,
        clauses: Mapping[str, Any],
    ) -> None:
        self._mind = mind
        self._submit = submit
        self._name = name
        self._args = args
        self._amounts, self._amendments = _read(clauses)
        self._state = State.NEW
        self._goal: Any = None
        self._intention: Intention | None = None

    def __str__(self) -> str:
        return show_literal(self._name, self._args)

    def __repr__(self) -> str:
        return f"<goal {self}, {self.state}>"

    @property
    def state(self) -> State:
        """A plain goal is `active` from when it is posted until it ends."""
        state: State = self._state if self._goal is None else self._goal.state
        return state

    def drop(self) -> None:
        self._submit(self._drop)

    def post(self) -> None:
        """For the agent, once it has started."""
        mind, key = self._mind, f"+!{self._name}/{len(self._args)}"
        if self._state is not State.NEW:
            return
        if key in mind.program.managed or self._amounts or self._amendments:
            engine = mind.lifecycle()
            spec, values = engine.specs.choose(mind, key, self._args)
            if self._amendments or (self._amounts and not spec.waits):
                spec = engine.specs.amended(spec, self._amendments)
            self._goal = engine.subgoals.post(spec, values, self._args, SELF, self._amounts)
        else:
            self._state = State.ACTIVE
            self._intention = mind.start((mind.code[key], BOTTOM, SELF, *self._args))
            self._intention.followers += (self._ended,)

    def _ended(self, intention: Intention, failure: Failure | None) -> None:
        if not self._state.has_ended:
            self._state = State.ACHIEVED if failure is None else State.FAILED

    def _drop(self) -> None:
        if self._goal is not None:
            self._mind.lifecycle().send(Message("DELETE", self._goal, _BY_HOST, State.DROPPED))
        elif not self._state.has_ended:
            self._state = State.DROPPED
            if self._intention is not None:
                self._mind.complete(self._intention)


def _read(clauses: Mapping[str, Any]) -> tuple[dict[str, float], tuple[tuple[str, Any], ...]]:
    """The clauses that are numbers, and the rest as fields of a declaration. Those are written as in a plan file."""
    amounts, written = {}, []
    for keyword, value in clauses.items():
        if keyword not in READERS["goal"] or keyword in _ONLY_DECLARED:
            raise TypeError(
                f"adopt has no clause {keyword}{did_you_mean(keyword, READERS['goal'].keys() - _ONLY_DECLARED)}"
            )
        if keyword in Goal.RANGES and not isinstance(value, str | bool):
            low, high = Goal.RANGES[keyword]
            if not low <= value <= high:
                raise ValueError(out_of_range(keyword, value, (low, high)))
            amounts[keyword] = value
        else:
            texts = (
                value if isinstance(value, list | tuple) else [str(value).lower() if isinstance(value, bool) else value]
            )
            written.append(Clause(keyword, tuple([(parse_expression(text), None) for text in texts]), 0, 0))
    return amounts, tuple(read_clauses("goal", written).items())

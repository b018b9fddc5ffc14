"""A view of an agent in a trace. One pass keeps what is alive, and only the latest of what has ended."""

from __future__ import annotations

import os
import re
from collections import deque
from collections.abc import Callable, Collection, Iterator
from functools import cached_property, partial
from operator import itemgetter
from typing import NoReturn

from bdi.compiler.program import Program
from bdi.core.clocks import HeldClock, VirtualClock
from bdi.explain.agent_view import FAILURES_KEPT, AgentView, GoalHistory, StateChange, key_of
from bdi.explain.condition_probe import Probe, Unknown
from bdi.explain.term_text import read_term
from bdi.explain.traced_beliefs import BeliefLog, TracedBeliefs
from bdi.model import Library, LoadError
from bdi.model.errors import did_you_mean
from bdi.stdlib import CATALOGUE
from bdi.terms.keys import key_name
from bdi.terms.literals import literal_parts
from bdi.terms.printing import show_literal
from bdi.terms.term import Term
from bdi.terms.unification import is_ground
from bdi.trace.fields import SIGNS_OF_DAMAGE, TraceError, damaged, origin_of
from bdi.trace.programs import changed
from bdi.trace.reader import Numbered, began_at, numbered_records
from bdi.trace.state_records import Data, safely_shown

_MAX_ENDED_GOALS = 200
_MAX_MOMENTS = 4
"""Each earlier moment takes another pass over the trace."""


def read_views(
    path: str | os.PathLike[str], goal: Term, until: float, agent: str | None, records: Numbered
) -> list[TraceView]:
    """Read the records up to the time `until`. Return a view of each agent, or of the one named.

    Of the goals and failures that are over, the views keep more of those that match `goal`.
    """
    views: dict[str, TraceView] = {}
    programs = TracedPrograms(path)
    names: dict[str, None] = {}
    may_be_goal, began, now = _text_filter(goal), None, 0.0
    next(records)
    for position, record in records:
        if began is None:
            began = began_at(record)
            until += origin_of(began) if until < began - 1e6 else 0
        if record["t"] > until:
            now = until
            if any(view.traced is not None for view in views.values()):
                break
        else:
            now = record["t"]
        name = record["agent"]
        names[name] = None
        try:
            program = programs.take(record, position) if record["kind"] == "program" else None
            if agent in (None, name):
                if name not in views:
                    views[name] = TraceView(path, name, may_be_goal, began)
                if program is not None:
                    views[name].traced = program
                elif record["t"] <= until:
                    views[name].take(record, position)
        except SIGNS_OF_DAMAGE as error:
            raise damaged(f"{path}:{position}", error) from None
    if agent is not None and agent not in names:
        raise TraceError(f"{path} has no agent named {agent}{did_you_mean(agent, names)}")

    def view_of(name: str) -> TraceView | None:
        if name in names and name not in views:
            views.update({it.name: it for it in read_views(path, goal, until, None, _read_again(path))} | views)
        return views.get(name)

    for view in views.values():
        view.now, view.view_of, view.agent_names = now, view_of, names
        # In a trace that is cut off in the middle of a cycle, the agent may not have looked for the goal's plans yet.
        view.is_settled = all(history.standing for history in view.alive.values() if may_be_goal(history.label))
    found = [view for view in views.values() if view.traced is not None]
    if not found:
        raise TraceError(f"{path} has no program in it: it was cut short, or the run ended before it began")
    return found


def _read_again(path: str | os.PathLike[str]) -> Numbered:
    if not os.path.isfile(path):  # opening a named pipe a second time would wait for ever
        raise TraceError(f"this answer takes two readings of the trace, so {path} must be a file and not a pipe")
    return numbered_records(path, warn=lambda _: None)


class TracedProgram:
    """A program as a trace has it: the parts of its library, as JSON values."""

    def __init__(self, record: Data, base: TracedProgram | None, place: str) -> None:
        self.parts: Data = changed({} if base is None else base.parts, record["changes"])
        self.is_revision = base is not None
        self._place = place
        self.functions = frozenset(record["functions"])

    @cached_property
    def program(self) -> Program:
        """The compiled program. Raises `TraceError` if the parts are damaged."""
        try:
            return Program(Library.model_validate(self.parts), CATALOGUE, self.functions)
        except (LoadError, *SIGNS_OF_DAMAGE):
            raise TraceError(f"{self._place}: the program here is damaged, or is from a newer bdi") from None


class TracedPrograms:
    """The programs that a trace has given so far, by id."""

    def __init__(self, path: object) -> None:
        self._path = path
        self._by_id: dict[int, TracedProgram] = {}

    def take(self, record: Data, position: int) -> TracedProgram:
        """Return the program that a `program` record gives, or refers to."""
        place = f"{self._path}:{position}"
        if "changes" in record:
            self._by_id[record["id"]] = TracedProgram(record, self._by_id.get(record.get("base", -1)), place)
        if record["id"] not in self._by_id:
            raise TraceError(f"{place}: the trace is damaged: no record before this one has the program {record['id']}")
        return self._by_id[record["id"]]


class TraceView(AgentView):
    """An agent as it stands after the records that `take` has been given."""

    def __init__(
        self, path: str | os.PathLike[str], name: str, may_be_goal: Callable[[str], bool], began: float
    ) -> None:
        self.name, self.began, self.is_settled = name, began, True
        self.traced: TracedProgram | None = None
        self.view_of: Callable[[str], TraceView | None] = lambda _: None
        """Gives the view of another agent at the same moment."""
        self.agent_names: Collection[str] = ()
        """The names of all the agents in the trace."""
        self.alive: dict[int, GoalHistory] = {}
        self.position = 1
        """The line of the last record that it took."""
        self._path = path
        self._may_be_goal = may_be_goal
        self._beliefs = BeliefLog()
        self._by_label: dict[str, dict[int, GoalHistory]] = {}
        self._by_claim: dict[str, dict[int, GoalHistory]] = {}
        self._ended: deque[GoalHistory] = deque(maxlen=_MAX_ENDED_GOALS)
        self._other_ended: deque[GoalHistory] = deque(maxlen=_MAX_ENDED_GOALS)
        """Goals that were not asked about may still be part of the answer."""
        self._has_lost_ended = False
        self._ended_earlier: frozenset[str] = frozenset()
        """The keys of goals that ended before the trace began."""
        self._intentions: dict[int, Data] = {}
        self._failures: deque[Data] = deque(maxlen=FAILURES_KEPT)
        self._other_failures: deque[Data] = deque(maxlen=FAILURES_KEPT)
        self._moments: dict[int, Probe] = {}

    def take(self, record: Data, position: int) -> None:
        """Bring the view up to date with one of the agent's records, which is at the line `position`."""
        kind, self.position = record["kind"], position
        if kind == "goal":
            self._move(record, StateChange(record["t"], record["to"], record["reason"], position))
        elif kind in ("belief", "start"):
            self._beliefs.take(record)
            if kind == "start":
                self._ended_earlier = frozenset(record.get("ended", ()))
        elif kind == "decision" and (history := self.alive.get(record["id"])):
            self._add(history, StateChange(record["t"], history.state, record["reason"], position))
        elif kind == "standing" and (history := self.alive.get(record["id"])):
            self._release(history)
            history.standing = record
            for claim in record.get("holds", ()):
                self._by_claim.setdefault(claim, {})[history.id] = history
        elif kind == "intention" and record["status"] == "ended":
            self._intentions.pop(record["id"], None)
        elif kind == "intention":
            self._intentions[record["id"]] = record
        elif kind == "step_failed":
            is_asked = any(self._may_be_goal(level["goal"]) for level in record["stack"])
            (self._failures if is_asked else self._other_failures).append(record | {"position": position})

    @property
    def program(self) -> Program:  # type: ignore[override]
        """The agent's latest program."""
        if self.traced is None:
            raise TraceError(f"{self._path} has no program for {self.name}: it was cut short")
        return self.traced.program

    @cached_property
    def probe(self) -> Probe:  # type: ignore[override]
        """A probe with the agent's latest beliefs."""
        return self._probe(self._beliefs, self.now)

    def term(self, text: str) -> Term | None:
        return read_term(text)

    def has_forgotten(self, goal: Term) -> bool:
        return self._has_lost_ended or key_of(goal) in self._ended_earlier

    def probe_at(self, position: int) -> Probe | None:
        if position not in self._moments and len(self._moments) < _MAX_MOMENTS:
            beliefs, now = BeliefLog(), self.now
            for number, record in _read_again(self._path):
                if number >= position:
                    now = record["t"]
                    break
                if record.get("agent") == self.name:
                    beliefs.take(record)
            self._moments[position] = self._probe(beliefs, now)
        return self._moments.get(position)

    def histories(self, pattern: Term) -> Iterator[GoalHistory]:
        may_match = _text_filter(pattern)
        for history in (*self.alive.values(), *reversed(self._ended), *reversed(self._other_ended)):
            if may_match(history.label) and self.is_match(pattern, history.label):
                yield history

    def history(self, identity: int) -> GoalHistory | None:
        ended = (history for history in (*self._ended, *self._other_ended) if history.id == identity)
        return self.alive.get(identity) or next(ended, None)

    def named(self, label: str) -> list[GoalHistory]:
        return list(self._by_label.get(label, {}).values())

    def holders(self, claims: list[str]) -> list[GoalHistory]:
        found = {identity: history for claim in claims for identity, history in self._by_claim.get(claim, {}).items()}
        return [found[identity] for identity in sorted(found) if found[identity].state == "active"]

    def other(self, name: str) -> TraceView | None:
        view = self.view_of(name)
        return None if view is None or view.traced is None else view

    def others_holding(self, claims: list[str]) -> list[str]:
        return sorted([name for name in self.agent_names if name != self.name])

    def intentions(self, pattern: Term) -> Iterator[Data]:
        for intention in self._intentions.values():
            yield from _with_strands(intention)
        for history in self.alive.values():
            if "intention" in (run := history.standing.get("run", {})):
                yield from (each | {"within": history.id} for each in _with_strands(run["intention"]))

    def failures(self) -> list[Data]:
        return sorted([*self._failures, *self._other_failures], key=itemgetter("position"))

    def undertaken(self, partner: str, identity: str) -> tuple[TraceView, Data] | None:
        if (view := self.view_of(partner)) is not None:
            for intention in view._intentions.values():
                if intention.get("undertaken", {}).get("id") == identity:
                    return view, intention
        return None

    def _move(self, record: Data, move: StateChange) -> None:
        history = self.alive.get(record["id"])
        if history is None:
            history = self.alive[record["id"]] = GoalHistory.begun(record, move)
            self._by_label.setdefault(history.label, {})[history.id] = history
        else:
            self._add(history, move)
        if not history.is_alive:
            del self.alive[history.id]
            _remove(self._by_label, history.label, history)
            self._release(history)
            if self._may_be_goal(history.label):
                self._has_lost_ended |= len(self._ended) == _MAX_ENDED_GOALS
                self._ended.append(history)
            else:
                self._other_ended.append(history)

    def _add(self, history: GoalHistory, move: StateChange) -> None:
        history.add(move)
        if "net_utility" in move.reason:  # until its next `standing`, what is known of its run is of an earlier plan
            history.standing = history.standing | {"running": False}

    def _release(self, history: GoalHistory) -> None:
        for claim in history.standing.get("holds", ()):
            _remove(self._by_claim, claim, history)

    def _probe(self, log: BeliefLog, now: float, beliefs: TracedBeliefs | None = None) -> Probe:
        program = self.program
        names = {key_name(key) for key in program.vocabulary.host_functions}
        functions = {name: partial(_not_recorded, name) for name in names}
        beliefs = TracedBeliefs(log) if beliefs is None else beliefs
        clock = HeldClock(now) if origin_of(self.began) else VirtualClock(now)
        return Probe(self.name, program, beliefs, list(log.by_predicate), clock, functions)


def _remove(index: dict[str, dict[int, GoalHistory]], key: str, history: GoalHistory) -> None:
    if index.get(key, {}).pop(history.id, None) is not None and not index[key]:
        del index[key]


def _with_strands(intention: Data) -> Iterator[Data]:
    yield intention
    for strand in intention.get("strands", ()):
        yield from _with_strands(strand)


def _not_recorded(name: str, *_: Term) -> NoReturn:
    raise Unknown(f"calls the Python function {name}, which a trace does not record")


def _text_filter(goal: Term) -> Callable[[str], bool]:
    """Return a quick test that passes the text of every goal that matches. Parsing each would take far longer."""
    name, args, _ = literal_parts(goal)
    parts = [re.escape(_unquoted(safely_shown(arg))) if is_ground(arg) else ".*" for arg in args]
    start = re.escape(_unquoted(show_literal(name, ())))
    if parts.count(".*") > 2:  # more gaps would make matching slow
        parts = [".*"]
    pattern = re.compile(rf"{start}\({','.join(parts)}\)" if args else start, re.DOTALL)
    return lambda text: pattern.fullmatch(_unquoted(text)) is not None


def _unquoted(text: str) -> str:
    """Remove quotes, since an atom matches the string with the same text."""
    return text.replace('"', "").replace("'", "")

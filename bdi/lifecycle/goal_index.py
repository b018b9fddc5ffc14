"""Finds an agent's goals by pattern, for `.intend`, `.drop_desire`, `why` and their like.

An agent has no such index until something asks for it. From then on, whatever changes an intention or a managed goal
marks it as dirty, and it is filed again before the next look-up.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from itertools import count, groupby
from operator import attrgetter
from typing import TYPE_CHECKING, Any

from bdi.compiler import frames
from bdi.compiler.frames import Frame
from bdi.core.intention import Intention
from bdi.core.parts import Pursuer
from bdi.lifecycle.options import run_of
from bdi.terms.literals import literal
from bdi.terms.term import Term, Var
from bdi.terms.term_index import IndexEntry, TermIndex
from bdi.terms.unification import resolve

if TYPE_CHECKING:
    from bdi.core.agent_core import AgentCore
    from bdi.lifecycle.cycle import Lifecycle
    from bdi.lifecycle.goals import LiveGoal

_SPARE_WATCHERS = 64
_NO_GOAL = IndexEntry(0, literal("[no goal]"), None)
"""Stands for a change to an intention with no goal. Only the watchers whose pattern is a variable are told of it."""


def goal_index(core: AgentCore[Lifecycle]) -> GoalIndex:
    """Return the agent's index of goals, which is built on the first call."""
    if not isinstance(core.goal_index, GoalIndex):
        core.goal_index, core.has_extras = GoalIndex(core), True
    return core.goal_index


class GoalIndex:
    """An agent's plain and managed goals by pattern, and the conditions that watch them."""

    def __init__(self, core: AgentCore[Lifecycle]) -> None:
        self._core = core
        self._watching = core.watchers = {} if core.watchers is None else core.watchers
        self._plain: TermIndex[tuple[Intention, Frame]] = TermIndex()
        self._managed: TermIndex[LiveGoal] = TermIndex()
        self._calls: dict[Intention, dict[int, IndexEntry[tuple[Intention, Frame]]]] = {}
        """The entries for the calls on each stack, outermost first, by the `id` of the frame."""
        self._goals: dict[int, IndexEntry[LiveGoal]] = {}
        self._watchers: TermIndex[Callable[[], None]] = TermIndex()
        """It may still hold some that have left `core.watchers`, which is the record of who watches."""
        self._serial = count()
        self._changed: dict[int, Term] = {}
        """The goals that have changed since the watchers were last told, by `id`."""
        self.dirty: dict[Any, None] = dict.fromkeys(core.intentions.values())
        """The intentions and managed goals that have changed since they were filed."""
        self.dirty |= dict.fromkeys(core.lifecycle.engine.each_goal() if core.lifecycle.engine else ())
        self._file_watchers()

    def intentions(self, pattern: Term) -> Iterator[Intention]:
        """Yield, oldest first, at least the intentions whose stacks have an event that matches the pattern."""
        self._update()
        return (each for each, _ in groupby(entry.item[0] for entry in self._plain.candidates(resolve(pattern))))

    def managed(self, pattern: Term) -> Iterator[LiveGoal]:
        """Yield, oldest first, at least the live managed goals that match the pattern."""
        self._update()
        return (entry.item for entry in self._managed.candidates(resolve(pattern)))

    def by_id(self, identity: int) -> LiveGoal | None:
        """Return the live managed goal with this id, or None."""
        self._update()
        return self._goals[identity].item if identity in self._goals else None

    def watch(self, pattern: Term) -> None:
        """If a watched condition is being evaluated, have it told when a goal that may match the pattern changes."""
        core = self._core
        if core.watch is None:
            return
        self._update()
        if len(self._watchers.entries) > 4 * len(self._watching) + _SPARE_WATCHERS:
            self._file_watchers()
        notify, pattern = core.watch.notify, resolve(pattern, {})
        patterns = self._watching.get(notify, ())
        if not patterns:
            core.recheck_when(self._watching)
        self._watching[notify] = (*patterns, pattern)
        self._watchers.add(next(self._serial), pattern, notify)

    def ended(self, pursuer: Pursuer) -> None:
        """Forget an intention or a managed goal."""
        self.dirty.pop(pursuer, None)
        if isinstance(pursuer, Intention):
            calls = self._calls.pop(pursuer, {})
            self._note_stack(pursuer, calls.values())
            for call in calls.values():
                self._plain.remove(call)
        else:
            self._remove_goal(pursuer)
        self.notify_watchers()

    def notify_watchers(self) -> None:
        """Tell the watchers of the goals that have changed. This is done after each turn, and when a goal ends."""
        if self._watching:
            self._update()
        if self._changed:
            told = {entry for goal in self._changed.values() for entry in self._watchers.candidates(goal)}
            self._changed.clear()
            for entry in sorted(told, key=attrgetter("rank")):
                self._watchers.remove(entry)
                if entry.item in self._watching:
                    entry.item()

    def _file_watchers(self) -> None:
        self._watchers = TermIndex()
        for notify, patterns in self._watching.items():
            for pattern in patterns or (Var(),):
                self._watchers.add(next(self._serial), pattern, notify)

    def _update(self) -> None:
        if (
            self._core.intention.id and not self._core.intention.has_ended
        ):  # its stack changes in the course of its turn
            self.dirty[self._core.intention] = None
        for pursuer in self.dirty:
            if not isinstance(pursuer, Intention):
                self._file_goal(pursuer)
            elif not pursuer.has_ended:
                self._file_stack(pursuer)
        self.dirty.clear()

    def _file_goal(self, goal: LiveGoal) -> None:
        self._remove_goal(goal)
        if not goal.state.has_ended:
            self._goals[goal.id] = self._managed.add(goal.id, _managed_term(goal), goal)
            self._note([self._goals[goal.id]])

    def _remove_goal(self, goal: Pursuer) -> None:
        if (entry := self._goals.pop(goal.id, None)) is not None:
            self._managed.remove(entry)
            self._note([entry])

    def _file_stack(self, intention: Intention) -> None:
        """File the intention's new calls. Frames never change, so all below a filed call are filed too."""
        calls = self._calls.setdefault(intention, {})
        new, kept = [], 0
        for frame in frames.stack(intention.frame):
            if id(frame) in calls:
                kept = calls[id(frame)].rank[1] + 1
                break
            if frames.event_of(frame):
                new.append(frame)
        gone = [calls.popitem()[1] for _ in range(len(calls) - kept)]
        for entry in gone:
            self._plain.remove(entry)
        for call in reversed(new):
            term = literal(call[0].event.name, call[3:], tuple(call[2]))
            calls[id(call)] = self._plain.add((intention.id, len(calls)), term, (intention, call))
        self._note(gone)
        self._note_stack(intention, calls.values())

    def _note_stack(self, intention: Intention, calls: Iterable[IndexEntry[Any]]) -> None:
        if self._watching:
            self._note(calls)
            own = self._goals.get(run.goal.id) if (run := run_of(intention)) else None
            self._note([own or _NO_GOAL])

    def _note(self, entries: Iterable[IndexEntry[Any]]) -> None:
        if self._watching:
            self._changed |= {id(entry.term): entry.term for entry in entries}


def _managed_term(goal: LiveGoal) -> Term:
    """Return the term to file a goal under. One that has posted itself again matches its first and latest arguments."""
    args = [now if now == first else Var() for now, first in zip(goal.args, goal.label.args, strict=True)]
    return literal(goal.spec.name, tuple(args), goal.annots)

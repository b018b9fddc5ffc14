"""A view of a live agent, read from its goals, its intentions and its bounded history."""

from __future__ import annotations

import math
from collections.abc import Iterator
from functools import cached_property
from typing import TYPE_CHECKING, Any

from bdi.compiler import frames
from bdi.core.clocks import HeldClock, RealClock, VirtualClock
from bdi.core.intention import Intention
from bdi.explain.agent_view import AgentView, GoalHistory, StateChange, key_of, matches
from bdi.explain.condition_probe import Probe
from bdi.explain.term_text import read_term
from bdi.lifecycle.claims import label_of
from bdi.lifecycle.goal_index import goal_index
from bdi.lifecycle.options import run_of
from bdi.lifecycle.reasons import Label
from bdi.lifecycle.states import ACTIVE, LIVE
from bdi.messaging.mailbox import MemberCore
from bdi.terms.literals import literal, literal_parts
from bdi.terms.term import Term, Var
from bdi.terms.unification import detached
from bdi.trace.state_records import Data, StateRecords, claims_of, predicate_of, safely_shown

if TYPE_CHECKING:
    from bdi.lifecycle.generation_specs import Generation
    from bdi.lifecycle.goals import LiveGoal
    from bdi.lifecycle.specs import Specs

_MAX_FRAMES = 200_000
_THIS_MOMENT = -1
_READ_BY_CONDITIONS = ("intentions", "intention", "lifecycle", "runnable", "goal_index", "watchers")


class LiveView(AgentView):
    """A live agent as it stands now. Make a new view after the agent has run."""

    def __init__(self, core: MemberCore) -> None:
        self._core = core
        self._terms: dict[str, Term] = {}
        self._goals: dict[int, LiveGoal] = {}
        self._history: Any = core.lifecycle.engine.history if core.lifecycle.engine else ()
        self.records = StateRecords(core, _MAX_FRAMES, self._shown)
        self.name, self.program, self.now, self.began = core.name, core.program, core.now(), core.began
        self.is_settled = core.lifecycle.engine is not None and not core.lifecycle.engine.has_work
        believed = [key for key, relation in core.beliefs.items() if relation.loose or relation.primary]
        readable = {name: getattr(core, name) for name in _READ_BY_CONDITIONS}
        own = core.scheduler.clock
        clock = HeldClock(self.now, own.zone) if isinstance(own, RealClock) else VirtualClock(self.now)
        self.probe = Probe(core.name, core.program, core.beliefs, believed, clock, core.functions, readable)

    @property
    def specs(self) -> Specs:
        return super().specs if self._core.lifecycle.engine is None else self._core.lifecycle.engine.specs

    def term(self, text: str) -> Term | None:
        return self._terms[text] if text in self._terms else read_term(text)

    def has_forgotten(self, goal: Term) -> bool:
        if self._core.lifecycle.engine is None:
            return False
        name, args, _ = literal_parts(goal)
        labels = {entry[1]: entry[2] for entry in self._history} | {
            each.id: each.label for each in self._core.lifecycle.engine.each_goal()
        }
        known = sum(
            not label.prefix and label.name == name and len(label.args) == len(args) for label in labels.values()
        )
        return known < self._core.lifecycle.engine.subgoals.made.get(f"+!{key_of(goal)}", 0)

    def probe_at(self, position: int) -> Probe | None:
        return self.probe if position == _THIS_MOMENT else None

    def scheduled_for(self, generation: Generation, goal: Term) -> float:
        until = self.rests_until(generation, goal, None, 0)
        return until if until > -math.inf else super().scheduled_for(generation, goal)

    def rests_until(self, generation: Generation, goal: Term, ended: GoalHistory | None, every: float) -> float:
        engine = self._core.lifecycle.engine
        cue = (
            engine.generator.cues.get((generation.key, literal_parts(goal)[1])) if engine and goal is not None else None
        )
        return -math.inf if cue is None else cue.rests_until

    def just_expired(self, identity: int) -> GoalHistory | None:
        """Return the history of a goal whose expiry is being reported, so that it ended with the beliefs of now."""
        if (history := self._remembered(identity)) is not None:
            history.last = history.last._replace(position=_THIS_MOMENT)
        return history

    def histories(self, pattern: Term) -> Iterator[GoalHistory]:
        for goal in goal_index(self._core).managed(_bare(pattern)):
            if _is_named(goal.label, pattern):
                yield self.history_of(goal)
        for _, identity, label, _, _, state, _ in reversed(self._history):
            if state not in LIVE and _is_named(label, pattern) and (history := self._remembered(identity)):
                yield history

    def history(self, identity: int) -> GoalHistory | None:
        goal = goal_index(self._core).by_id(identity)
        return self._remembered(identity) if goal is None else self.history_of(goal)

    def history_of(self, goal: LiveGoal) -> GoalHistory:
        """Return the history of a live goal, as far as the engine remembers it."""
        present = StateChange(goal.since, goal.state, self.records.reason(goal.reason))
        history = self._remembered(goal.id) or self._begun(goal.id, goal.label, present)
        history.standing, history.spec = self.records.standing(goal), goal.spec
        self._goals[goal.id] = goal
        return history

    def running_handlers(self, history: GoalHistory) -> list[Data]:
        engine = self._core.lifecycle.engine
        own = [it for it in engine.handlers.running.values() if str(it.label) == history.label] if engine else []
        return [{"clause": it.clause, "intention": self.records.intention(it.intention)} for it in own]

    def expected_start(self, history: GoalHistory) -> tuple[float | None, str] | None:
        from bdi.lifecycle.expected_start import outlook

        expected = outlook(self._goals[history.id]) if history.id in self._goals else None
        return expected and (expected.start, str(expected.goal.label))

    def named(self, label: str) -> list[GoalHistory]:
        # Not every label can be read back as the term that it shows.
        for pattern in filter(None, (self.term(label), Var())):
            if found := [goal for goal in goal_index(self._core).managed(pattern) if str(goal.label) == label]:
                return list(map(self.history_of, found))
        return []

    def holders(self, claims: list[str]) -> list[GoalHistory]:
        goals = {goal: None for claim in claims for goal in self._claims.get(claim, ())}
        return [self.history_of(goal) for goal in goals]

    def other(self, name: str) -> AgentView | None:
        core = self._core.mailbox.registry.members.get(name)
        return None if core is None else LiveView(core)

    def others_holding(self, claims: list[str]) -> Iterator[str]:
        if (engine := self._core.lifecycle.engine) is not None:
            shared = engine.group.claims
            holders = [
                goal for claim in shared.held() if str(label_of(claim)) in claims for goal in shared.holders(claim)
            ]
            yield from sorted({goal.core.name for goal in holders} - {self.name})

    def intentions(self, pattern: Term) -> Iterator[Data]:
        name = literal_parts(pattern)[0]
        for intention in goal_index(self._core).intentions(_bare(pattern)):
            if any(event and event.name == name for event in map(frames.event_of, frames.stack(intention.frame))):
                yield self.intention(intention)

    def intention(self, intention: Intention) -> Data:
        """Return an intention's record, with `within` if it works for a managed goal."""
        within = {"within": run.goal.id} if (run := run_of(intention)) else {}
        return self.records.intention(intention) | within

    def failures(self) -> list[Data]:
        return [
            {"t": t, "intention": identity, **self.records.failure(failure, frame)}
            for t, identity, frame, failure in self._core.recent_failures
        ]

    def undertaken(self, partner: str, identity: str) -> tuple[AgentView, Data] | None:
        other = self._core.mailbox.registry.members.get(partner)
        if other is None or identity not in other.mailbox.delegated_goals:
            return None
        view = LiveView(other)
        return view, view.intention(other.mailbox.delegated_goals[identity].intention)

    @cached_property
    def _claims(self) -> dict[str, list[LiveGoal]]:
        found: dict[str, list[LiveGoal]] = {}
        engine = self._core.lifecycle.engine
        for goal in sorted([*engine.queues[ACTIVE], *engine.waiting]) if engine else ():
            for claim in claims_of(goal):
                found.setdefault(claim, []).append(goal)
        return found

    def _remembered(self, identity: int) -> GoalHistory | None:
        history = None
        for t, _, label, previous, previous_reason, state, reason in (e for e in self._history if e[1] == identity):
            move = StateChange(t, state, self.records.reason(reason))
            if history is None:
                # If the move before it is forgotten, this one still says where it came from.
                first = move if previous is None else StateChange(t, previous, self.records.reason(previous_reason))
                history = self._begun(identity, label, first)
                if previous is None:
                    continue
            history.add(move)
        return history

    def _begun(self, identity: int, label: Label, move: StateChange) -> GoalHistory:
        text = label.prefix + self._shown(literal(label.name, label.args))
        record = {"id": identity, "goal": text, "predicate": predicate_of(label), "need": self.records.need(label)}
        return GoalHistory.begun(record, move)

    def _shown(self, term: Term) -> str:
        """Return a term's text, and remember the term so that `term` need not parse it."""
        text = safely_shown(term)
        (self._terms[text],) = detached((term,))
        return text


def _bare(pattern: Term) -> Term:
    return literal(*literal_parts(pattern)[:2])


def _is_named(label: Label, pattern: Term) -> bool:
    return not label.prefix and matches(pattern, literal(label.name, label.args))

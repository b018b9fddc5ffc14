"""Answers "why?" at every moment of a trace, in one pass over it, for the viewer."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import islice

from bdi.explain.agent_view import GoalHistory
from bdi.explain.condition_probe import MAX_LOOK_UPS, Probe
from bdi.explain.condition_text import brief
from bdi.explain.goal_endings import plain_failure_lines
from bdi.explain.goal_status import GoalStatus
from bdi.explain.questions import absent, not_again
from bdi.explain.sentences import failure_phrase, reason_phrase
from bdi.explain.trace_view import TracedProgram, TraceView
from bdi.explain.traced_beliefs import BeliefChange, BeliefLog, TracedBeliefs
from bdi.terms.keys import split_key
from bdi.terms.literals import literal
from bdi.terms.printing import show_literal
from bdi.terms.term import Var
from bdi.trace.state_records import Data

_MIN_LOOK_UPS = 200
_MAX_FACTS = 200
_MAX_GOALS_WITH_ONE_LABEL = 50
_CHANGES_KEPT = 10_000
_MOMENTS_KEPT = 8
OUTCOMES = {
    "achieved": "it ended well",
    "failed": "it failed",
    "dropped": "it was dropped",
    None: "this trace is from bdi 0.1, which did not record how it ended",
}


@dataclass
class WorkBudget:
    """The work that all the answers for a trace may do on conditions. Once it is spent, each may do a little."""

    look_ups: int = 4 * MAX_LOOK_UPS
    copied_beliefs: int = 150_000
    recompiled_definitions: int = 20_000
    """This is limited because an agent that keeps changing its plans has a new program at every turn."""

    def renew(self) -> None:
        """Give back all that has been spent."""
        vars(self).update(vars(WorkBudget()))


class TimelineView(TraceView):
    """A view that moves on with the trace. Set `now`, and ask between one record and the next."""

    def __init__(self, path: str, name: str, began: float, budget: WorkBudget) -> None:
        super().__init__(path, name, lambda _: False, began)
        self._budget = budget
        self._belief_base = TracedBeliefs(self._beliefs)
        self._changes: deque[tuple[int, BeliefChange]] = deque(maxlen=_CHANGES_KEPT)
        self._charged_program: TracedProgram | None = None
        self._in_use: list[Probe] = []
        self._seen: set[str] = set()
        self._earlier: dict[int, tuple[BeliefLog, TracedBeliefs]] = {}
        self._failure_times: dict[int, float] = {}

    def take(self, record: Data, position: int) -> None:
        if "failure" in record.get("reason", ()):
            self._failure_times[position] = record["t"]
        elif record["kind"] == "goal" and record["id"] not in self.alive:
            self._seen.add(record["predicate"])
        super().take(record, position)

    def take_belief(self, record: Data, position: int) -> BeliefChange:
        """Apply a `belief` record, and return the change."""
        change = self._beliefs.take(record)
        assert change is not None
        self._changes.append((position, change))
        self._belief_base.note(change)
        return change

    def goal_named(self, label: str) -> GoalHistory | None:
        """Return a live goal with that label, an Active one if possible."""
        histories = list(islice(self._by_label.get(label, {}).values(), _MAX_GOALS_WITH_ONE_LABEL))
        return next(
            (history for history in histories if history.state == "active"), histories[0] if histories else None
        )

    def of_goal(self, history: GoalHistory) -> list[str]:
        """Explain a managed goal as it stands now."""
        if not self._begin_answer(is_settled=bool(history.standing)):
            reason = "" if "options" in history.last.reason else f": {reason_phrase(history.last.reason)}"
            return [
                f"{brief(history.label)} is {history.state} since {self.time(history.last.t)}{reason}.",
                *self._why_so_short(),
            ]
        return GoalStatus(self).managed(history)

    def of_intention(self, name: str, intention: Data) -> list[str]:
        """Explain the plain goal `name`, from the latest record of its intention."""
        if intention["status"] == "ended":
            return [f"{brief(name)} is over since {self.time(intention['t'])}: {OUTCOMES[intention.get('outcome')]}."]
        if not self._begin_answer(is_settled=self.is_settled):
            return [f"{brief(name)} is unfinished.", *self._why_so_short()]
        return GoalStatus(self).plain(name, intention)

    def of_failure(self, name: str, level: int, failure: Data, sequel: Data | None = None) -> list[str]:
        """Explain a `step_failed` record that has its `position`. `sequel` says that no failure plan applied."""
        if not self._begin_answer(is_settled=self.is_settled):
            return [
                f"{brief(name)} failed at {self.time(failure['t'])}: {failure_phrase(failure)}.",
                *self._why_so_short(),
            ]
        return plain_failure_lines(self, name, level, failure, sequel)

    def of_no_successor(self, history: GoalHistory) -> list[str]:
        """Say why a generated goal that has ended is not generated again."""
        return not_again(self, history) if self._begin_answer() else []

    def of_absent_goals(self) -> Iterator[tuple[str, list[str]]]:
        """Yield each managed goal of which there has been none so far, with the explanation."""
        keys = sorted(key.removeprefix("+!") for key in self.program.managed) if self._has_program() else ()
        for name, arity in (split_key(key) for key in keys if key not in self._seen):
            self._begin_answer()
            blanks = f"({','.join('_' * arity)})" if arity else ""
            yield show_literal(name, ()) + blanks, absent(self, literal(name, tuple(Var() for _ in range(arity))))

    @cached_property
    def probe(self) -> Probe:  # type: ignore[override]
        """A probe with the beliefs of now, which lasts for one answer."""
        return self._probe(self._beliefs, self.now, self._belief_base)

    def probe_at(self, position: int) -> Probe | None:
        then = self._failure_times.get(position, self.now)
        if not self._changes or self._changes[-1][0] < position:
            return self._probe(self._beliefs, then, self._belief_base)
        if position not in self._earlier and not self._rewind_to(position):
            return None
        log, beliefs = self._earlier[position]
        return self._probe(log, then, beliefs)

    def undertaken(self, partner: str, identity: str) -> tuple[TraceView, Data] | None:
        view = self.view_of(partner)
        if not isinstance(view, TimelineView) or not view._begin_answer():
            return None
        view.now = self.now
        return super().undertaken(partner, identity)

    def _has_program(self) -> bool:
        """Tell whether the program is known, and the budget allows compiling it."""
        if self.traced is None:
            return False
        if self.traced is not self._charged_program and self.traced.is_revision:
            if self._budget.recompiled_definitions < 0:
                return False
            self._budget.recompiled_definitions -= sum(map(len, self.traced.parts.values()))
            self._charged_program = self.traced
        return True

    def _why_so_short(self) -> list[str]:
        if self.traced is None:
            return ["The trace was cut off before it had the agent's program, so there is no more to say."]
        return ["The agent's plans change too often to follow here. `bdi why --at` has the whole answer."]

    def _begin_answer(self, *, is_settled: bool = True) -> bool:
        """Charge and drop the last answer's probes. Return False if there is no program to answer with."""
        if not self._has_program():
            return False
        self.is_settled = is_settled
        self._budget.look_ups -= sum(probe.look_ups for probe in self._in_use)
        self._in_use.clear()
        self.__dict__.pop("probe", None)
        return True

    def _probe(self, log: BeliefLog, now: float, beliefs: TracedBeliefs | None = None) -> Probe:
        if beliefs is not None:
            beliefs.catch_up()
        probe = super()._probe(log, now, beliefs)
        probe.max_look_ups = min(MAX_LOOK_UPS, max(_MIN_LOOK_UPS, self._budget.look_ups))
        probe.max_facts = _MAX_FACTS
        self._in_use.append(probe)
        return probe

    def _rewind_to(self, position: int) -> bool:
        """Rebuild the beliefs at an earlier position by undoing changes. Return False if that can't be done."""
        is_forgotten = len(self._changes) == _CHANGES_KEPT and self._changes[0][0] > position
        if is_forgotten or self._budget.copied_beliefs < 0:
            return False
        log = BeliefLog()
        log.by_predicate = {key: dict(beliefs) for key, beliefs in self._beliefs.by_predicate.items()}
        self._budget.copied_beliefs -= sum(map(len, log.by_predicate.values()))
        for at, change in reversed(self._changes):
            if at < position:
                break
            log.put(change.key, change.belief, change.before)
            self._budget.copied_beliefs -= 1
        if len(self._earlier) == _MOMENTS_KEPT:
            del self._earlier[next(iter(self._earlier))]
        self._earlier[position] = log, TracedBeliefs(log)
        return True

"""`why` at every moment of a trace, in one pass over it."""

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
from bdi.explain.traced_beliefs import BeliefLog, Change, RecalledBeliefs
from bdi.terms.literals import literal
from bdi.terms.printing import show_literal
from bdi.terms.term import Var
from bdi.trace.state_records import Data

_MIN_LOOK_UPS = 200
_MAX_FACTS = 200
_MAX_NAMESAKES = 50
_CHANGES_KEPT = 10_000
_MOMENTS_KEPT = 8
_OUTCOMES = {
    "achieved": "it ended well",
    "failed": "it failed",
    "dropped": "it was dropped",
    None: "this trace is from bdi 0.1, which did not record how it ended",
}


@dataclass
class Allowance:
    """The work that all the answers for a trace may do on conditions. Once it is spent, each may do a little."""

    look_ups: int = 4 * MAX_LOOK_UPS
    copied_beliefs: int = 150_000
    recompiled_definitions: int = 20_000
    """An agent that keeps changing its plans has a new program at every turn."""

    def renew(self) -> None:
        vars(self).update(vars(Allowance()))


class Commentator(TraceView):
    """A scene that moves on with the trace. Set `now`, and ask between one record and the next."""

    def __init__(self, path: str, name: str, began: float, allowance: Allowance) -> None:
        super().__init__(path, name, lambda _: False, began)
        self._allowance = allowance
        self._recalled = RecalledBeliefs(self._beliefs)
        self._changes: deque[tuple[int, Change]] = deque(maxlen=_CHANGES_KEPT)
        self._paid_for: TracedProgram | None = None
        self._in_use: list[Probe] = []
        self._seen: set[str] = set()
        self._earlier: dict[int, tuple[BeliefLog, RecalledBeliefs]] = {}
        self._failure_times: dict[int, float] = {}

    def take(self, record: Data, position: int) -> None:
        if "failure" in record.get("reason", ()):
            self._failure_times[position] = record["t"]
        elif record["kind"] == "goal" and record["id"] not in self.alive:
            self._seen.add(record["predicate"])
        super().take(record, position)

    def take_belief(self, record: Data, position: int) -> Change:
        change = self._beliefs.take(record)
        assert change is not None
        self._changes.append((position, change))
        self._recalled.note(change)
        return change

    def foremost(self, label: str) -> GoalHistory | None:
        """A goal with that text that is alive, and if possible active."""
        stories = list(islice(self._by_label.get(label, {}).values(), _MAX_NAMESAKES))
        return next((history for history in stories if history.state == "active"), stories[0] if stories else None)

    def of_goal(self, history: GoalHistory) -> list[str]:
        if not self._has_program():
            reason = "" if "options" in history.last.reason else f": {reason_phrase(history.last.reason)}"
            return [
                f"{brief(history.label)} is {history.state} since {self.time(history.last.t)}{reason}.",
                *self._excuse(),
            ]
        self.is_settled = bool(history.standing)
        return self._accounts().managed(history)

    def of_intention(self, name: str, intention: Data) -> list[str]:
        if intention["status"] == "ended":
            return [f"{brief(name)} is over since {self.time(intention['t'])}: {_OUTCOMES[intention.get('outcome')]}."]
        if not self._has_program():
            return [f"{brief(name)} is unfinished.", *self._excuse()]
        return self._accounts().plain(name, max(0, len(intention["stack"]) - 1), intention)

    def of_failure(self, name: str, level: int, failure: Data, sequel: Data | None = None) -> list[str]:
        """Explain a `step_failed` record that has its `position`. `sequel` says that no failure plan applied."""
        if not self._has_program():
            return [f"{brief(name)} failed at {self.time(failure['t'])}: {failure_phrase(failure)}.", *self._excuse()]
        self._accounts()
        return plain_failure_lines(self, name, level, failure, sequel)

    def of_no_successor(self, history: GoalHistory) -> list[str]:
        """Why a goal that has ended is not generated again, if it is of a kind that is generated."""
        if not self._has_program():
            return []
        self._accounts()
        self.is_settled = True
        return not_again(self, history)

    def of_absent_goals(self) -> Iterator[tuple[str, list[str]]]:
        """The managed goals of which there has been none so far."""
        keys = sorted(key.removeprefix("+!") for key in self.program.managed) if self._has_program() else ()
        for name, _, arity in (key.rpartition("/") for key in keys if key not in self._seen):
            self._accounts()
            self.is_settled = True
            blanks = f"({','.join('_' * int(arity))})" if int(arity) else ""
            yield show_literal(name, ()) + blanks, absent(self, literal(name, tuple(Var() for _ in range(int(arity)))))

    @cached_property
    def probe(self) -> Probe:  # type: ignore[override]
        return self._probe(self._beliefs, self.now, self._recalled)

    def probe_at(self, position: int) -> Probe | None:
        then = self._failure_times.get(position, self.now)
        if not self._changes or self._changes[-1][0] < position:
            return self._probe(self._beliefs, then, self._recalled)
        if position not in self._earlier and not self._rewind_to(position):
            return None
        log, recalled = self._earlier[position]
        return self._probe(log, then, recalled)

    def undertaken(self, partner: str, identity: str) -> tuple[TraceView, Data] | None:
        view = self.scene_of(partner)
        if not isinstance(view, Commentator) or not view._has_program():
            return None
        view.now, view.is_settled = self.now, True
        view._accounts()
        return super().undertaken(partner, identity)

    def _has_program(self) -> bool:
        if self.traced is None:
            return False
        if self.traced is not self._paid_for and self.traced.is_revision:
            if self._allowance.recompiled_definitions < 0:
                return False
            self._allowance.recompiled_definitions -= sum(map(len, self.traced.parts.values()))
            self._paid_for = self.traced
        return True

    def _excuse(self) -> list[str]:
        if self.traced is None:
            return ["The trace was cut off before it had the agent's program, so there is no more to say."]
        return ["The agent's plans change too often to follow here. `bdi why --at` has the whole answer."]

    def _accounts(self) -> GoalStatus:
        """Begin an answer. The probes of the last one are of another moment."""
        self._allowance.look_ups -= sum(probe.look_ups for probe in self._in_use)
        self._in_use.clear()
        self.__dict__.pop("probe", None)
        return GoalStatus(self)

    def _probe(self, log: BeliefLog, now: float, beliefs: RecalledBeliefs | None = None) -> Probe:
        if beliefs is not None:
            beliefs.catch_up()
        probe = super()._probe(log, now, beliefs)
        probe.most_look_ups = min(MAX_LOOK_UPS, max(_MIN_LOOK_UPS, self._allowance.look_ups))
        probe.most_facts = _MAX_FACTS
        self._in_use.append(probe)
        return probe

    def _rewind_to(self, position: int) -> bool:
        is_forgotten = len(self._changes) == _CHANGES_KEPT and self._changes[0][0] > position
        if is_forgotten or self._allowance.copied_beliefs < 0:
            return False
        log = BeliefLog()
        log.by_predicate = {key: dict(beliefs) for key, beliefs in self._beliefs.by_predicate.items()}
        self._allowance.copied_beliefs -= sum(map(len, log.by_predicate.values()))
        for at, change in reversed(self._changes):
            if at < position:
                break
            log.put(change.key, change.belief, change.before)
            self._allowance.copied_beliefs -= 1
        if len(self._earlier) == _MOMENTS_KEPT:
            del self._earlier[next(iter(self._earlier))]
        self._earlier[position] = log, RecalledBeliefs(log)
        return True

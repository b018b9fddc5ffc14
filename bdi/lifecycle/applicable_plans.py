"""APU, the applicable plans updater: works out each goal's options, and moves goals between New and Ready."""

from __future__ import annotations

import math
from collections.abc import Hashable
from typing import TYPE_CHECKING, Any

from bdi.beliefs.watching import Watch
from bdi.lifecycle.claims import Want
from bdi.lifecycle.goals import LiveGoal, Option
from bdi.lifecycle.messages import Message
from bdi.lifecycle.reasons import Reason
from bdi.lifecycle.specs import PlanSpec, Way
from bdi.lifecycle.states import ACTIVE, NEW, PREVENTED, READY, SUSPENDED
from bdi.model.syntax import Literal
from bdi.terms.literals import literal
from bdi.terms.printing import show
from bdi.terms.term import LOOSE, Terms

if TYPE_CHECKING:
    from bdi.lifecycle.engine import Engine

_PLAN_APPLIES = Reason("plan_applies")
_OPTIONS_CHANGED = Reason("options_changed")


class ApplicablePlans:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self.stale: dict[LiveGoal, None] = {}
        self.experience: dict[PlanSpec, tuple[int, int]] = {}
        """Successes and trials, for plans that `learn`."""
        self._on_change = engine.marker(self.stale)

    def update(self) -> None:
        for goal in self._engine.take(self.stale):
            if not goal.state.has_ended and not goal.is_running:
                self._update(goal)

    def refresh(self, goal: LiveGoal) -> bool:
        """Work out the goal's options, and watch for what would change them. False if a clause failed."""
        self.stale.pop(goal, None)
        return self._engine.attempt(self._refresh, goal)

    def forget(self, goal: LiveGoal) -> None:
        """A goal that is running a plan has no use for its other options."""
        goal.options = []
        if goal.options_watch is not None:
            goal.options_watch.cancel()

    def reconsider(self, goal: LiveGoal, reason: Reason) -> None:
        """Send a Prevented goal to the filter again, unless a commitment makes its answer certain."""
        if goal.options and goal.reason.kind == "committed" and goal.motive and goal.motive.is_committed:
            self._engine.scheduler.prevented.reorder(goal)
        else:
            self._engine.messages.append(Message("READY", goal, reason))

    def learn(self, option: Option, *, succeeded: bool) -> None:
        if "learn" in option.amounts:
            successes, trials = self.experience.get(option.plan, (0, 0))
            self.experience[option.plan] = successes + succeeded, trials + 1

    def _update(self, goal: LiveGoal) -> None:
        engine, before = self._engine, _summary(goal)
        if not self.refresh(goal):
            return
        if goal.state is ACTIVE:
            engine.execution.may_resume[goal] = None
        elif goal.state is NEW or goal.state is READY:
            if bool(goal.options) != (goal.state is READY) or not (goal.options or goal.spec.waits):
                engine.messages.append(Message("READY" if goal.options else "NEW", goal, _PLAN_APPLIES, goal.options))
        elif goal.state is PREVENTED and (after := _summary(goal)) != before:
            if [key for key, _ in after] == [key for key, _ in before]:
                self.reconsider(goal, _OPTIONS_CHANGED)
            else:
                engine.messages.append(Message("READY", goal, _OPTIONS_CHANGED))
        elif goal.state is SUSPENDED:
            engine.monitor.urging[goal] = None

    def _refresh(self, goal: LiveGoal) -> None:
        goal.options = []
        if goal.options_watch is None:
            goal.options_watch = Watch(goal, self._on_change)
        goal.options = self._engine.mind.observe(goal.options_watch, self._options, goal)

    def _options(self, mind: Any, goal: LiveGoal) -> list[Option]:
        now = mind.now()
        if now < goal.begin:
            mind.look_again_at(goal.begin)
            return []
        options: dict[Hashable, Option] = {}
        remainder = None if goal.run is None else goal.run.option
        uses = goal.spec.uses(mind, goal.values)
        for way in self._engine.specs.ways[goal.spec.topic]:
            for option in self._solutions(mind, goal, way, uses):
                if option.key in goal.failed or (remainder is not None and option.key == remainder.key):
                    continue
                rival = options.get(option.key)
                if rival is None or option.net_utility(goal.utility) > rival.net_utility(goal.utility):
                    options[option.key] = option
        found = list(options.values())
        if remainder is not None:
            guard = remainder.plan.in_condition
            if guard is None or (goal.run and goal.run.has_ended) or guard(mind, *remainder.values) is not None:
                found.insert(0, remainder)
        return found if goal.deadline == math.inf else self._in_time(goal, found, now)

    def _solutions(self, mind: Any, goal: LiveGoal, way: Way, uses: tuple[Want, ...]) -> list[Option]:
        plan, found = way.plan, []
        inputs = (literal(goal.spec.name, goal.args, goal.annots),) if way.by_term else goal.args
        for row in way.solutions(mind, *inputs):
            values, args = row[: len(plan.variables)], row[len(plan.variables) :]
            telling = [show(values[at]) if type(values[at]) in LOOSE else values[at] for at in plan.telling]
            wants = plan.wants(mind, values) + (self._declared_uses(mind, plan, args) if goal.spec.need else uses)
            option = Option(plan, (plan, *telling), values, args, plan.amounts(mind, values), wants)
            if plan in self.experience:
                (successes, trials), weight = self.experience[plan], option.amounts["learn"]
                option.reliability = (weight * option.reliability + successes) / (weight + trials)
            found.append(option)
        return found

    def _declared_uses(self, mind: Any, plan: PlanSpec, args: Terms) -> tuple[Want, ...]:
        """A plan that is chosen for what it ensures still uses what its own goal's declaration says."""
        assert isinstance(plan.head, Literal)
        spec, values = self._engine.specs.choose(mind, f"+!{plan.head.key}", args)
        return spec.uses(mind, values)

    def _in_time(self, goal: LiveGoal, options: list[Option], now: float) -> list[Option]:
        """Leave out what `takes` too long, and let the quickest of the rest say when the goal turns urgent."""
        durations = {
            option: option.amounts["takes"] * option.share_left for option in options if "takes" in option.amounts
        }
        if not durations:
            return options
        feasible = [seconds for seconds in durations.values() if now + seconds <= goal.deadline]
        if feasible:
            self._engine.mind.look_again_at(math.nextafter(goal.deadline - max(feasible), math.inf) + 1e-9)
            if "urgent_from" not in goal.amounts:
                goal.urgent_from = goal.deadline - 2 * min(feasible)
                self._engine.monitor.due[goal] = None
        return [option for option in options if now + durations.get(option, 0) <= goal.deadline]


def _summary(goal: LiveGoal) -> list[tuple[Hashable, float]]:
    return [(option.key, option.net_utility(goal.utility)) for option in goal.options]

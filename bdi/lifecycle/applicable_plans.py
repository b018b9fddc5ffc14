"""APU, the applicable plans updater: works out each goal's options, and moves goals between New and Ready."""

from __future__ import annotations

import math
from collections.abc import Hashable
from typing import TYPE_CHECKING, Any

from bdi.beliefs.watching import Watch
from bdi.lifecycle.agenda import Agenda
from bdi.lifecycle.claims import Want
from bdi.lifecycle.goals import LiveGoal
from bdi.lifecycle.messages import Message
from bdi.lifecycle.options import Option
from bdi.lifecycle.reasons import Reason
from bdi.lifecycle.specs import PlanSpec
from bdi.lifecycle.states import ACTIVE, LIVE, NEW, PREVENTED, READY, SUSPENDED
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
        self.stale: Agenda[LiveGoal] = Agenda(engine.mind)
        self.experience: dict[PlanSpec, tuple[int, int]] = {}
        """Successes and trials, for plans that `learn`."""

    def update(self) -> None:
        for goal in self.stale.take():
            if goal.state in LIVE and not goal.is_running:
                self._update(goal)

    def refresh(self, goal: LiveGoal) -> bool:
        """Work out the goal's options, and watch for what would change them. False if a clause failed."""
        self.stale.pop(goal, None)
        return self._engine.attempt(self._refresh, goal)

    def forget(self, goal: LiveGoal) -> None:
        """A goal that is running a plan has no use for its other options."""
        goal.options = ()
        if goal.options_watch is not None:
            goal.options_watch.cancel()
            goal.options_watch = None

    def reconsider(self, goal: LiveGoal, reason: Reason) -> None:
        """Send a Prevented goal to the filter again, unless a commitment makes its answer certain."""
        if goal.options and goal.reason.kind == "committed" and goal.rival and goal.rival.is_committed:
            self._engine.scheduler.prevented.reorder(goal)
        else:
            self._engine.messages.append(Message("READY", goal, reason))

    def learn(self, option: Option, *, succeeded: bool) -> None:
        if "learn" in option.amounts:
            successes, trials = self.experience.get(option.plan, (0, 0))
            self.experience[option.plan] = successes + succeeded, trials + 1

    def _update(self, goal: LiveGoal) -> None:
        engine, before = self._engine, _summary(goal) if goal.state is PREVENTED else []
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
        goal.options = ()
        watch = goal.options_watch = goal.options_watch or Watch(goal, self.stale.mark)
        goal.options = self._engine.mind.observe(watch, self._options, goal)
        if not (watch.reads or watch.other_reads):
            goal.options_watch = None

    def _options(self, mind: Any, goal: LiveGoal) -> tuple[Option, ...]:
        now = mind.now()
        if now < goal.begin:
            mind.look_again_at(goal.begin)
            return ()
        options: dict[Hashable, Option] = {}
        run, failed = goal.run, goal.failed or ()
        if run is not None:
            guard = run.option.plan.in_condition
            if guard is None or run.has_ended or guard(mind, *run.option.values) is not None:
                options[run.option.key] = run.option
        uses = goal.spec.uses(mind, goal.values) if goal.spec.goal.uses else ()
        for way in self._engine.specs.ways[goal.spec.topic]:
            inputs = (literal(goal.spec.name, goal.args, goal.annots),) if way.by_term else goal.args
            for row in way.solutions(mind, *inputs):
                option = self._option(mind, goal, way.plan, row, uses)
                if option.key in failed or (run is not None and option.key == run.option.key):
                    continue
                twin = options.setdefault(option.key, option)
                if twin is not option and option.net_utility(goal.utility) > twin.net_utility(goal.utility):
                    options[option.key] = option
        found = tuple(options.values())
        return self._in_time(goal, found, now) if goal.deadline != math.inf and self._engine.specs.has_takes else found

    def _option(self, mind: Any, goal: LiveGoal, plan: PlanSpec, row: Terms, uses: tuple[Want, ...]) -> Option:
        count = len(plan.variables)
        values = row[:count]
        args = goal.args if goal.args is goal.label.args and not goal.spec.need else row[count:]
        telling = values if len(plan.telling) == count else [values[place] for place in plan.telling]
        if not LOOSE.isdisjoint(map(type, telling)):
            telling = [show(value) if type(value) in LOOSE else value for value in telling]
        wants = plan.wants(mind, values) + (self._declared_uses(mind, plan, args) if goal.spec.need else uses)
        if wants:
            self._engine.specs.exclusions.check(mind, wants)
        amounts = plan.amounts(mind, values)
        reliability = amounts.get("reliability", 1)
        if plan in self.experience:
            (successes, trials), weight = self.experience[plan], amounts["learn"]
            reliability = (weight * reliability + successes) / (weight + trials)
        return Option(plan, (plan, *telling), values, args, amounts, wants, reliability)

    def _declared_uses(self, mind: Any, plan: PlanSpec, args: Terms) -> tuple[Want, ...]:
        """A plan that is chosen for what it ensures still uses what its own goal's declaration says."""
        assert isinstance(plan.head, Literal)
        spec, values = self._engine.specs.choose(mind, f"+!{plan.head.key}", args)
        return spec.uses(mind, values)

    def _in_time(self, goal: LiveGoal, options: tuple[Option, ...], now: float) -> tuple[Option, ...]:
        """Leave out what `takes` too long, and let the quickest of the rest say when the goal turns urgent."""
        durations = {each: each.amounts["takes"] * each.share_left for each in options if "takes" in each.amounts}
        feasible = {each: seconds for each, seconds in durations.items() if now <= goal.deadline - seconds}
        if feasible:
            self._engine.mind.look_again_at(math.nextafter(goal.deadline - max(feasible.values()), math.inf))
            if "urgent_from" not in goal.amounts:
                goal.urgent_from = goal.deadline - 2 * min(feasible.values())
                self._engine.monitor.due[goal] = None
        return tuple([each for each in options if each in feasible or each not in durations])


def _summary(goal: LiveGoal) -> list[tuple[Hashable, float]]:
    return [(option.key, option.net_utility(goal.utility)) for option in goal.options]

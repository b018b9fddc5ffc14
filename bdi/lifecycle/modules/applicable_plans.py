"""APU, the applicable plans updater: works out each goal's options, and moves goals between New and Ready."""

from __future__ import annotations

import math
from collections.abc import Hashable
from typing import TYPE_CHECKING, Any

from bdi.beliefs.watching import Watch
from bdi.lifecycle.claims import Want
from bdi.lifecycle.goals import LiveGoal
from bdi.lifecycle.messages import GoalMessage
from bdi.lifecycle.options import Option, Run
from bdi.lifecycle.reasons import Reason
from bdi.lifecycle.shared_conditions import MIN_GOALS_TO_SHARE
from bdi.lifecycle.specs import CandidatePlan, CandidatePlans, PlanSpec
from bdi.lifecycle.states import ACTIVE, NEW, PREVENTED, READY, SUSPENDED
from bdi.lifecycle.work_set import BY_AGE, WorkSet
from bdi.model import Plan
from bdi.model.syntax import Literal
from bdi.terms.literals import literal
from bdi.terms.printing import show
from bdi.terms.term import LOOSE, BadValueError, Terms

if TYPE_CHECKING:
    from bdi.lifecycle.engine import Engine

_PLAN_APPLIES = Reason("plan_applies")
_OPTIONS_CHANGED = Reason("options_changed")

_DEFAULT_RELIABILITY = Plan.default("reliability")


class ApplicablePlans:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self.stale: WorkSet[LiveGoal] = WorkSet(engine.core, BY_AGE)
        self.experience: dict[PlanSpec, tuple[int, int]] = {}
        """Successes and trials, for plans that `learn`."""

    def update(self, goal: LiveGoal) -> None:
        """For a goal that was on the agenda."""
        if goal.is_running:
            return
        engine, state = self._engine, goal.state
        before = _summary(goal) if state is PREVENTED else None
        if self.stale:
            self.stale.pop(goal, None)
        was_watched = goal.options_watch is not None
        self._refresh(goal)
        if was_watched and (not goal.options if state is NEW else state is PREVENTED and _summary(goal) == before):
            self.share_conditions(goal)
        if state is NEW and goal.options:
            engine.messages.append(("READY", goal, _PLAN_APPLIES, goal.options))
        elif state is NEW or state is READY:
            if not goal.options and (state is READY or not goal.spec.waits):
                engine.messages.append(GoalMessage("NEW", goal, _PLAN_APPLIES))
        elif state is ACTIVE:
            engine.execution.may_resume[goal] = None
        elif state is SUSPENDED:
            engine.monitor.dirty_urgency[goal] = None
        elif before is not None and (after := _summary(goal)) != before:
            if [key for key, _ in after] == [key for key, _ in before]:
                self.reconsider(goal, _OPTIONS_CHANGED)
            else:
                engine.messages.append(GoalMessage("READY", goal, _OPTIONS_CHANGED))

    def refresh(self, goal: LiveGoal) -> bool:
        """Work out the goal's options, and watch for what would change them. False if a clause failed."""
        self.stale.pop(goal, None)
        return self._engine.attempt(self._refresh, goal)

    def share_conditions(self, goal: LiveGoal) -> None:
        """For a goal in a long queue, watch only which plans apply and what they claim, together with the others.

        Its options' other values and figures then go stale. They are worked out again before it is next filtered.
        """
        engine, watch = self._engine, goal.options_watch
        if watch is None or watch.stale or len(engine.queues[goal.state]) < MIN_GOALS_TO_SHARE:
            return
        is_weighed = goal.state is PREVENTED and (goal.is_urgent or goal.motive is not None)
        is_timed = engine.core.now() < goal.begin or (engine.specs.has_takes and goal.deadline < math.inf)
        if is_weighed or is_timed or goal.run or goal.failed or goal.spec.need:
            return
        ways = [way for way in engine.specs.ways[goal.spec.topic].each if isinstance(way, CandidatePlan)]
        if not any(way.by_term for way in ways):
            goal.options_watch = engine.shared.replace(watch, self._follow_conditions, goal, ways)

    def _follow_conditions(self, core: Any, goal: LiveGoal, ways: list[CandidatePlan]) -> None:
        for way in ways:
            self._engine.shared.follow((way.plan, "context"), goal.args)
            if way.plan.in_condition is not None:
                self._engine.shared.follow((way.plan, "while"), goal.args)
        # A claim can call a function that reads beliefs.
        goal.spec.uses(core, goal.values)
        for option in goal.options:
            option.plan.wants(core, option.values)

    def reconsider(self, goal: LiveGoal, reason: Reason) -> None:
        """Send a Prevented goal to the filter again, unless a commitment makes its answer certain."""
        if goal.options and goal.reason.kind == "committed" and goal.rival and goal.rival.is_committed:
            self._engine.scheduler.prevented.reorder(goal)
        else:
            self._engine.messages.append(GoalMessage("READY", goal, reason))

    def learn(self, option: Option, *, succeeded: bool) -> None:
        if "learn" in option.amounts:
            successes, trials = self.experience.get(option.plan, (0, 0))
            self.experience[option.plan] = successes + succeeded, trials + 1

    def _refresh(self, goal: LiveGoal) -> None:
        spec = goal.spec
        ways = self._engine.specs.ways[spec.topic]
        is_untried = goal.run is None and goal.failed is None and goal.options_watch is None
        if ways.options is not None and is_untried and goal.begin == goal.created and not spec.has_uses:
            goal.options = ways.options
            return
        goal.options = ()
        watch = goal.options_watch = goal.options_watch or Watch(goal, self.stale.mark)
        try:
            goal.options = self._engine.core.evaluate_watched(watch, self.options, goal, ways)
        except BadValueError as error:
            if not watch.reads or not (spec.waits or goal.is_interrupted):  # there is no better reading to wait for
                raise
            self._engine.report_bad_value(error)
        if not (watch.reads or watch.other_reads):
            goal.options_watch = None

    def options(
        self, core: Any, goal: LiveGoal, ways: CandidatePlans, *, heeds_guards: bool = True
    ) -> tuple[Option, ...]:
        """List the goal's options: its remainder, if that can go on, and each solution of each plan that applies."""
        if goal.begin > goal.created and core.now() < goal.begin:
            core.recheck_at(goal.begin)
            return ()
        run = goal.run
        found = [run.option] if run is not None and _may_go_on(core, run) else []
        if run is not None and run.paused_in_doubt:
            return self._sifted(goal, found)
        uses = goal.spec.uses(core, goal.values) if goal.spec.has_uses else ()
        guarding: list[PlanSpec] = []
        for way in ways.each:
            if guarding and any(ways.rules_out[earlier, way.plan] for earlier in guarding):
                continue
            if isinstance(way, CandidatePlan):
                inputs = (literal(goal.spec.name, goal.args, goal.annots),) if way.by_term else goal.args
                count = len(found)
                for row in way.solutions(core, *inputs):
                    found.append(self._option(core, goal, way.plan, row, uses))
                if heeds_guards and (len(found) > count or (way.guard and way.guard(core, *inputs) is not None)):
                    guarding.append(way.plan)
            elif uses:
                self._engine.specs.exclusions.check(core, uses)
                own = way.for_goal(goal.args)
                own.wants += uses
                found.append(own)
            else:
                found.append(way)
        return self._sifted(goal, found) if found else ()

    def _sifted(self, goal: LiveGoal, found: list[Option]) -> tuple[Option, ...]:
        """Without those that have failed, that the remainder stands for, that have a better twin or take too long."""
        options: dict[Hashable, Option] = {}
        remainder, failed = goal.run and goal.run.option, goal.failed or ()
        if remainder and remainder.plan.is_retired:
            # Starting the edited plan from its top would repeat what the old one has done.
            others = [option for option in found if option.plan.plan is not remainder.plan.successor]
            found = [remainder] if remainder in found else others
        if remainder and goal.run and goal.run.unrepeatable:
            found = [option for option in found if option is remainder or not _takes_same_steps(option, remainder)]
        for option in found:
            if option is remainder or not (option.key in failed or (remainder and option.key == remainder.key)):
                twin = options.setdefault(option.key, option)
                if twin is not option and option.net_utility(goal.utility) > twin.net_utility(goal.utility):
                    options[option.key] = option
        kept = tuple(options.values())
        return self._in_time(goal, kept) if self._engine.specs.has_takes and goal.deadline < math.inf else kept

    def _option(self, core: Any, goal: LiveGoal, plan: PlanSpec, row: Terms, uses: tuple[Want, ...]) -> Option:
        count = len(plan.variables)
        values = row[:count]
        args = goal.args if goal.args is goal.label.args and not goal.spec.need else row[count:]
        telling = values if len(plan.telling) == count else [values[place] for place in plan.telling]
        if not LOOSE.isdisjoint(map(type, telling)):
            telling = [show(value) if type(value) in LOOSE else value for value in telling]
        wants = plan.wants(core, values) + (self._declared_uses(core, plan, args) if goal.spec.need else uses)
        if wants:
            self._engine.specs.exclusions.check(core, wants)
        amounts = plan.amounts(core, values)
        reliability = amounts.get("reliability", _DEFAULT_RELIABILITY)
        if plan in self.experience:
            (successes, trials), weight = self.experience[plan], amounts["learn"]
            reliability = (weight * reliability + successes) / (weight + trials)
        return Option(plan, (plan, *telling), values, args, amounts, wants, reliability)

    def _declared_uses(self, core: Any, plan: PlanSpec, args: Terms) -> tuple[Want, ...]:
        """A plan that is chosen for what it ensures still uses what its own goal's declaration says."""
        assert isinstance(plan.head, Literal)
        spec, values = self._engine.specs.choose(core, f"+!{plan.head.key}", args)
        return spec.uses(core, values)

    def _in_time(self, goal: LiveGoal, options: tuple[Option, ...]) -> tuple[Option, ...]:
        """Leave out what `takes` too long, and let the quickest of the rest say when the goal turns urgent."""
        now = self._engine.core.now()
        durations = {each: each.amounts["takes"] * each.share_left for each in options if "takes" in each.amounts}
        feasible = {each: seconds for each, seconds in durations.items() if now <= goal.deadline - seconds}
        if feasible:
            self._engine.core.recheck_at(math.nextafter(goal.deadline - max(feasible.values()), math.inf))
            if "urgent_from" not in goal.amounts:
                goal.urgent_from = goal.deadline - 2 * min(feasible.values())
                self._engine.monitor.due[goal] = None
        return tuple([each for each in options if each in feasible or each not in durations])


def _may_go_on(core: Any, run: Run) -> bool:
    guard = run.option.plan.in_condition
    return guard is None or run.has_ended or guard(core, *run.option.values) is not None


def _takes_same_steps(option: Option, other: Option) -> bool:
    """Whether they are one plan, and differ only in values that its body doesn't use."""
    return option.plan is other.plan and (
        option.is_shared or all(option.values[place] == other.values[place] for place in option.plan.in_body)
    )


def _summary(goal: LiveGoal) -> list[tuple[Hashable, float]]:
    return [(option.key, option.net_utility(goal.utility)) for option in goal.options]

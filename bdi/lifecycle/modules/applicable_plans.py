"""APU, the applicable plans updater: works out each goal's options, and moves goals between New and Ready."""

from __future__ import annotations

import math
from collections.abc import Hashable

from bdi.beliefs.watching import Watch
from bdi.core.evaluator import Evaluator
from bdi.lifecycle.claims import Want
from bdi.lifecycle.goal_base import GoalBase
from bdi.lifecycle.goals import LiveGoal
from bdi.lifecycle.messages import MakeNew, MakeReady
from bdi.lifecycle.modules.belief_revision import BeliefRevision
from bdi.lifecycle.options import Option, Run
from bdi.lifecycle.reasons import Reason
from bdi.lifecycle.shared_conditions import MIN_GOALS_TO_SHARE
from bdi.lifecycle.specs import CandidatePlan, CandidatePlans, PlanSpec
from bdi.lifecycle.states import ACTIVE, NEW, PREVENTED, READY, SUSPENDED
from bdi.lifecycle.time_budget import TimeBudget
from bdi.lifecycle.work_set import BY_AGE, WorkSet
from bdi.model import Plan
from bdi.model.syntax import Literal
from bdi.terms.literals import literal
from bdi.terms.printing import show
from bdi.terms.term import LOOSE, BadValueError, Terms

_PLAN_APPLIES = Reason("plan_applies")
_OPTIONS_CHANGED = Reason("options_changed")
_OUT_OF_TIME = Reason("out_of_time")

_DEFAULT_RELIABILITY = Plan.default("reliability")


class ApplicablePlans:
    """Keeps `options` up to date for each goal that is not running a plan."""

    def __init__(self, base: GoalBase, revision: BeliefRevision) -> None:
        self._base, self._core, self._ask = base, base.core, base.ask
        self._revision = revision
        self.stale: WorkSet[LiveGoal] = WorkSet(base.core, BY_AGE)
        self.experience: dict[PlanSpec, tuple[int, int]] = {}
        """Successes and trials, for plans that `learn`."""
        self.work = (self.stale,)
        base.ask.check_options = self.stale.setdefault

    def run(self, budget: TimeBudget | None) -> None:
        """Update the options of each goal whose plans' conditions may have changed."""
        self._base.work_through(self.stale, self._update, budget)

    def catch_up(self, goal: LiveGoal) -> None:
        """Update one goal's options now, if the next cycle would."""
        if goal in self.stale:
            self._update(goal)

    def _update(self, goal: LiveGoal) -> None:
        if goal.is_running:
            return
        base, state = self._base, goal.state
        before = _summary(goal) if state is PREVENTED else None
        if self.stale:
            self.stale.pop(goal, None)
        was_watched, had = goal.options_watch is not None, goal.options
        self._refresh(goal)
        if state is not NEW:
            base.update_contender(goal)
        if was_watched and (not goal.options if state is NEW else state is PREVENTED and _summary(goal) == before):
            self.share_conditions(goal)
        if state is NEW and goal.options:
            base.enqueue(MakeReady(goal, _PLAN_APPLIES, goal.options))
        elif state is NEW or state is READY:
            if not goal.options and (state is READY or not goal.spec.waits):
                base.enqueue(MakeNew(goal, _PLAN_APPLIES))
        elif state is ACTIVE:
            self._ask.try_to_resume(goal)
        elif state is SUSPENDED:
            self._ask.check_urgency(goal)
        elif before is not None and (after := _summary(goal)) != before:
            if [key for key, _ in after] == [key for key, _ in before]:
                base.reconsider(goal, _OPTIONS_CHANGED)
            else:
                is_late = not after and all(self._is_too_slow(goal, option) for option in had)
                base.enqueue(MakeReady(goal, _OUT_OF_TIME if is_late else _OPTIONS_CHANGED))

    def _is_too_slow(self, goal: LiveGoal, option: Option) -> bool:
        return "takes" in option.amounts and self._core.now() > goal.deadline - option.time_needed

    def refresh(self, goal: LiveGoal) -> bool:
        """Work out the goal's options, and watch for what would change them. Return False if a clause failed."""
        self.stale.pop(goal, None)
        is_fresh = self._base.attempt(self._refresh, goal)
        self._base.update_contender(goal)
        return is_fresh

    def share_conditions(self, goal: LiveGoal) -> None:
        """For a goal in a long queue, watch only which plans apply and what they claim, together with the others.

        Its options' other values and figures then go stale. They are worked out again before it is next filtered.
        """
        base, watch = self._base, goal.options_watch
        if watch is None or watch.stale or len(base.queues[goal.state]) < MIN_GOALS_TO_SHARE:
            return
        is_weighed = goal.state is PREVENTED and (goal.is_urgent or goal.motive is not None)
        is_timed = self._core.now() < goal.begin or (base.specs.has_takes and goal.deadline < math.inf)
        if is_weighed or is_timed or goal.run or goal.failed or goal.spec.need:
            return
        candidates = [
            candidate
            for candidate in base.specs.candidates[goal.spec.topic].each
            if isinstance(candidate, CandidatePlan)
        ]
        if not any(candidate.by_term for candidate in candidates):
            goal.options_watch = self._revision.replace(watch, self._follow_conditions, goal, candidates)

    def _follow_conditions(self, core: Evaluator, goal: LiveGoal, candidates: list[CandidatePlan]) -> None:
        for candidate in candidates:
            self._revision.follow((candidate.plan, "context"), goal.args)
            if candidate.plan.in_condition is not None:
                self._revision.follow((candidate.plan, "while"), goal.args)
        # A claim can call a function that reads beliefs.
        goal.spec.uses(core, goal.values)
        for option in goal.options:
            option.plan.wants(core, option.values)

    def learn(self, option: Option, *, succeeded: bool) -> None:
        """Count a success or a failure of a plan that has `learn`."""
        if "learn" in option.amounts:
            successes, trials = self.experience.get(option.plan, (0, 0))
            self.experience[option.plan] = successes + succeeded, trials + 1

    def _refresh(self, goal: LiveGoal) -> None:
        spec = goal.spec
        candidates = self._base.specs.candidates[spec.topic]
        is_untried = goal.run is None and goal.failed is None and goal.options_watch is None
        if candidates.options is not None and is_untried and goal.begin == goal.created and not spec.has_uses:
            goal.options = candidates.options
            return
        goal.options = ()
        watch = goal.options_watch = goal.options_watch or Watch(goal, self.stale.mark)
        try:
            goal.options = self._core.evaluate_watched(watch, self.options, goal, candidates)
        except BadValueError as error:
            if not watch.reads or not (spec.waits or goal.is_interrupted):  # there is no better reading to wait for
                raise
            self._base.report_bad_value(error)
        if not (watch.reads or watch.other_reads):
            goal.options_watch = None

    def options(
        self, core: Evaluator, goal: LiveGoal, candidates: CandidatePlans, *, heeds_guards: bool = True
    ) -> tuple[Option, ...]:
        """List the goal's options: its remainder, if that can go on, and each solution of each plan that applies."""
        if goal.begin > goal.created and core.now() < goal.begin:
            core.recheck_at(goal.begin)
            return ()
        run = goal.run
        found = [run.option] if run is not None and _may_go_on(core, run) else []
        if run is not None and run.paused_in_doubt:
            return self._usable(goal, found)
        uses = goal.spec.uses(core, goal.values) if goal.spec.has_uses else ()
        guarding: list[PlanSpec] = []
        for candidate in candidates.each:
            if guarding and any(candidates.rules_out[earlier, candidate.plan] for earlier in guarding):
                continue
            if isinstance(candidate, CandidatePlan):
                inputs = (literal(goal.spec.name, goal.args, goal.annots),) if candidate.by_term else goal.args
                count = len(found)
                for row in candidate.solutions(core, *inputs):
                    found.append(self._option(core, goal, candidate.plan, row, uses))
                if heeds_guards and (
                    len(found) > count or (candidate.guard and candidate.guard(core, *inputs) is not None)
                ):
                    guarding.append(candidate.plan)
            elif uses:
                self._base.specs.exclusions.check(core, uses)
                own = candidate.for_goal(goal)
                own.wants += uses
                found.append(own)
            else:
                found.append(candidate)
        return self._usable(goal, found) if found else ()

    def _usable(self, goal: LiveGoal, found: list[Option]) -> tuple[Option, ...]:
        """Drop options that have failed, that the remainder stands for, that have a better twin or take too long."""
        options: dict[Hashable, Option] = {}
        remainder, failed = goal.run and goal.run.option, goal.failed or ()
        if remainder and remainder.plan.is_retired and remainder in found:
            found = [remainder]
        elif (remainder or failed) and (retired := goal.retired_plans):
            edited = {id(each) for plan in retired for each in plan.successors}
            found = [option for option in found if id(option.plan.plan) not in edited]
        if remainder and goal.run and goal.run.unrepeatable:
            found = [option for option in found if option is remainder or not _takes_same_steps(option, remainder)]
        for option in found:
            if option is remainder or not (option.key in failed or (remainder and option.key == remainder.key)):
                twin = options.setdefault(option.key, option)
                if twin is not option and option.net_utility(goal.utility) > twin.net_utility(goal.utility):
                    options[option.key] = option
        kept = tuple(options.values())
        return self._in_time(goal, kept) if self._base.specs.has_takes and goal.deadline < math.inf else kept

    def _option(self, core: Evaluator, goal: LiveGoal, plan: PlanSpec, row: Terms, uses: tuple[Want, ...]) -> Option:
        count = len(plan.variables)
        values = row[:count]
        args = goal.args if goal.args is goal.label.args and not goal.spec.need else row[count:]
        key_values = values if len(plan.key_places) == count else [values[place] for place in plan.key_places]
        if not LOOSE.isdisjoint(map(type, key_values)):
            key_values = [show(value) if type(value) in LOOSE else value for value in key_values]
        wants = plan.wants(core, values) + (self._declared_uses(core, plan, args) if goal.spec.need else uses)
        if wants:
            self._base.specs.exclusions.check(core, wants)
        amounts = plan.amounts(core, values)
        reliability = amounts.get("reliability", _DEFAULT_RELIABILITY)
        if plan in self.experience:
            (successes, trials), weight = self.experience[plan], amounts["learn"]
            reliability = (weight * reliability + successes) / (weight + trials)
        return Option(plan, (plan, *key_values), values, args, amounts, wants, reliability)

    def _declared_uses(self, core: Evaluator, plan: PlanSpec, args: Terms) -> tuple[Want, ...]:
        """Return the `uses` of the goal that a plan is written for, when the plan is chosen for what it ensures."""
        assert isinstance(plan.head, Literal)
        spec, values = self._base.specs.choose(core, f"+!{plan.head.key}", args)
        return spec.uses(core, values)

    def _in_time(self, goal: LiveGoal, options: tuple[Option, ...]) -> tuple[Option, ...]:
        """Leave out what `takes` too long, and let the quickest of the rest say when the goal turns urgent."""
        now = self._core.now()
        durations = {each: each.time_needed for each in options if "takes" in each.amounts}
        feasible = {each: seconds for each, seconds in durations.items() if now <= goal.deadline - seconds}
        if feasible:
            self._core.recheck_at(math.nextafter(goal.deadline - max(feasible.values()), math.inf))
            if "urgent_from" not in goal.amounts:
                goal.urgent_from = goal.deadline - 2 * min(feasible.values())
                self._ask.check_times(goal)
        return tuple([each for each in options if each in feasible or each not in durations])


def _may_go_on(core: Evaluator, run: Run) -> bool:
    guard = run.option.plan.in_condition
    return guard is None or run.has_ended or guard(core, *run.option.values) is not None


def _takes_same_steps(option: Option, other: Option) -> bool:
    """Return True if they are one plan, and differ only in values that its body doesn't use."""
    return option.plan is other.plan and (
        option.is_shared or all(option.values[place] == other.values[place] for place in option.plan.in_body)
    )


def _summary(goal: LiveGoal) -> list[tuple[Hashable, float]]:
    return [(option.key, option.net_utility(goal.utility)) for option in goal.options]

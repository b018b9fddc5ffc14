"""Lists the plans that the lifecycle would consider for a goal now, without starting any."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from bdi.lifecycle.conflicts import Candidate
from bdi.lifecycle.engine import Engine
from bdi.lifecycle.goals import LiveGoal
from bdi.lifecycle.messages import Activate, Prevent
from bdi.lifecycle.options import Option
from bdi.lifecycle.reasons import Label, Reason
from bdi.terms.literals import SELF
from bdi.terms.term import Terms
from bdi.terms.values import to_python


@dataclass(frozen=True, slots=True)
class PlanOption:
    """A plan that applies, with one solution of its context. `plan` is its label, or else `+!goal`."""

    plan: str
    file: str
    line: int
    values: dict[str, Any]
    net_utility: float | None
    """None for a plain goal, which takes the first plan that applies."""
    blockers: tuple[str, ...]
    is_chosen: bool
    is_remainder: bool


def preview(engine: Engine, key: str, args: Terms) -> list[PlanOption]:
    """List the options of the latest such goal that is alive, or else of one as it would be if it were posted now."""
    core = engine.core
    for goal in reversed(engine.goals()):
        if goal.spec.key == key and not goal.spec.need and goal.label.args == args:
            return _weighed(engine, goal, is_plain=False)
    (spec, values), now = engine.specs.choose(core, key, args), core.now()
    label, reason = Label(spec.name, args), Reason("posted")
    goal = LiveGoal(core, 0, spec, label, values, args, args, SELF, {}, reason, engine.cycles, now, now, now, {})
    goal.is_independent = True
    try:
        engine.subgoals.read_clauses(goal, None, None)
        return _weighed(engine, goal, is_plain=key not in core.program.managed)
    finally:
        engine.monitor.forget(goal)
        if goal.motive is not None:
            engine.motives.leave(goal, goal.motive)


def _weighed(engine: Engine, goal: LiveGoal, *, is_plain: bool) -> list[PlanOption]:
    kept = goal.options, goal.urgent_from
    try:
        goal.options = engine.plans.options(
            engine.core, goal, engine.specs.candidates[goal.spec.topic], heeds_guards=not is_plain
        )
        chosen = _choice(engine, goal, is_plain=is_plain)
        return [_described(goal, each, chosen, is_plain=is_plain) for each in engine.conflicts.candidates(goal)]
    finally:
        goal.options, goal.urgent_from = kept


def _choice(engine: Engine, goal: LiveGoal, *, is_plain: bool) -> Option | None:
    if goal.is_running and goal.run is not None:
        return goal.run.option
    if is_plain or not goal.options:
        return next(iter(goal.options), None)
    decision = engine.filter.decide(goal)
    if isinstance(decision, Prevent):
        return None
    return decision.option if isinstance(decision, Activate) else decision.chosen.option


def _described(goal: LiveGoal, candidate: Candidate, chosen: Option | None, *, is_plain: bool) -> PlanOption:
    option = candidate.option
    values = goal.args if option.is_shared else option.values
    return PlanOption(
        plan=str(option.plan.reference["name"]),
        file=option.plan.plan.file,
        line=option.plan.plan.line,
        values=dict(zip(option.plan.variables, map(to_python, values), strict=True)),
        net_utility=None if is_plain else candidate.net_utility,
        blockers=tuple([blocker.name_for(goal) for blocker in candidate.blockers]),
        is_chosen=option is chosen,
        is_remainder=option.run is not None,
    )

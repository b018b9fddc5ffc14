"""Checks for deadlines and timeouts that no plan can meet."""

from __future__ import annotations

from collections.abc import Iterator

from bdi.model import Goal, Plan
from bdi.model.syntax import Achieve, Body, Do, Fork, If, Literal, Node, Number, Step
from bdi.tools.check.checked_agents import CheckedAgent
from bdi.tools.check.findings import Diagnostic, place_of, warning
from bdi.tools.check.internal_actions import PRINTING
from bdi.tools.check.shadowing import hidden_declarations

_MAX_DEPTH = 50
"""Subgoals and blocks below this count as taking no time."""
_MAX_MENTIONS = 20


def short_deadlines(agent: CheckedAgent) -> Iterator[Diagnostic]:
    """Report each constant deadline or timeout that is shorter than the least time its plans take."""
    times = _Durations(agent)
    hidden = {id(each) for each, _ in hidden_declarations(agent.library)}
    for goal in agent.library.goals:
        if id(goal) in hidden:
            continue
        if not isinstance(goal.deadline, Number) or not (goal.begin is None or isinstance(goal.begin, Number)):
            continue
        deadline, begin = goal.deadline.value, _constant(goal.begin)
        least, plan = times.quickest(goal)
        if begin > deadline:
            fault = f"{goal.head.name} expires at {deadline:g}, before it can begin at {begin:g}"
            yield warning("short-deadline", goal, goal.deadline, fault, "both are counted from its adoption")
        elif plan is not None and begin + least > deadline:
            left = f"{deadline - begin:g} after it begins" if begin else f"{deadline:g}"
            fault = f"{goal.head.name} has {left}, and its quickest plan, at {place_of(plan, goal)}, takes {least:g}"
            yield warning("short-deadline", goal, goal.deadline, fault, "allow longer, or add a quicker plan")
    for plan in agent.library.plans:
        if isinstance(plan.timeout, Number):
            least = max(_constant(plan.takes), times.of_body(plan.body, 0))
            if least > plan.timeout.value:
                fault = f"this plan takes {least:g}, and fails after {plan.timeout.value:g}; allow longer"
                yield warning("short-deadline", plan, plan.timeout, fault)


def _constant(amount: Node | None) -> float:
    return min(amount.value, 1e300) if isinstance(amount, Number) else 0


class _Durations:
    """Lower bounds on how long goals and plans take, from `takes` and from waits of a constant length."""

    def __init__(self, agent: CheckedAgent) -> None:
        self._agent, self._goals = agent, agent.usage.goals
        self._least: dict[str, float] = {}
        self._quickest: dict[tuple[str, bool, bool], tuple[float, Plan | None]] = {}
        self._end_early = {goal.head.key for goal in agent.library.goals if _may_end_early(goal)}

    def quickest(self, goal: Goal) -> tuple[float, Plan | None]:
        """Return the least time that the goal takes, and the plan that takes it, if there is one."""
        case = key, ends_early, has_progress = goal.head.key, _may_end_early(goal), goal.progress is not None
        if case not in self._quickest:
            times = []
            for plan in self._plans(key):
                body = () if has_progress else _idle_start(plan.body) if ends_early else plan.body
                times.append((max(_constant(plan.takes), self.of_body(body, 0)), plan))
            self._quickest[case] = min(times, key=lambda each: each[0]) if times else (0, None)
        return self._quickest[case]

    def of_body(self, body: Body, depth: int) -> float:
        """Return the least time that the steps take. `depth` counts the blocks and subgoals around them."""
        total = 0.0
        for step in body if depth < _MAX_DEPTH else ():
            if isinstance(step, Do) and isinstance(step.formula, Literal) and step.formula.name == ".done":
                break
            total += self._of_step(step, depth + 1)
        return round(total, 9)

    def _plans(self, key: str) -> list[Plan]:
        if self._goals.supplies_any or self._agent.learns_plans or self._agent.is_in_code(key):
            return []
        return self._agent.usage.program.plans_for(f"+!{key}")

    def _of_step(self, step: Step, depth: int) -> float:
        if isinstance(step, If):
            return min(self.of_body(body, depth) for body in (step.otherwise, *[each.body for each in step.branches]))
        if isinstance(step, Fork):
            return (max if step.kind == "|&|" else min)(self.of_body(each.body, depth) for each in step.strands)
        if isinstance(step, Achieve) and not step.separate and isinstance(step.goal, Literal):
            return self._of_subgoal(step.goal.key, depth)
        if isinstance(step, Do) and isinstance(step.formula, Literal) and step.formula.key in (".sleep/1", ".wait/1"):
            time = step.formula.args[0]
            is_in_seconds = step.formula.name == ".sleep" or (isinstance(time, Number) and time.is_duration)
            return max(0, _constant(time)) / (1 if is_in_seconds else 1000)
        return 0

    def _of_subgoal(self, key: str, depth: int) -> float:
        # One with a failure plan, or that another plan may stop, can be over at any moment.
        is_cut_short = key in self._end_early or any(
            not isinstance(use.definition, Goal) for use in self._goals.mentioned.get(key, ())[:_MAX_MENTIONS]
        )
        if key not in self._least and not is_cut_short:
            self._least[key] = 0
            self._least[key] = min((self.of_body(plan.body, depth) for plan in self._plans(key)), default=0)
        return self._least.get(key, 0)


def _may_end_early(goal: Goal) -> bool:
    return goal.target_condition is not None or goal.progress is not None


def _idle_start(body: Body) -> Body:
    """Return the steps before the first one that could make a target true."""
    for place, step in enumerate(body):
        if not (isinstance(step, Do) and getattr(step.formula, "name", "") in (".sleep", ".wait", *PRINTING)):
            return body[:place]
    return body

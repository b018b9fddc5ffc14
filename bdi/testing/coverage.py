"""Which plans, steps, branches and goal outcomes of plan files were exercised."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

from bdi.explain.condition_text import written
from bdi.host.agent import Agent
from bdi.model import Goal, Library, Plan
from bdi.model.syntax import Achieve, Do, Fork, If, Literal, Loop, Node, Query, Update, walk
from bdi.observers import Process
from bdi.trace.observer import Observer

if TYPE_CHECKING:
    from bdi.core.agent_core import AgentCore
    from bdi.lifecycle.goals import LiveGoal
    from bdi.lifecycle.reasons import Reason
    from bdi.lifecycle.states import State

Key: TypeAlias = tuple[str, int, int, str]
"""A file's real path, a line, a column, and which point there: `plan`, `step`, an arm's number, or a goal's state."""
KINDS = ("plans", "steps", "branches", "outcomes")


class CoveragePoint(NamedTuple):
    """Something that a test can exercise. `missed` says that none did."""

    kind: str
    name: str
    missed: str
    within: tuple[Key, ...] = ()
    """The points that must be reached before this one can be."""


class Coverage(Observer):
    """Measures every agent that is made between `start` and `stop`, from a library that was not run before."""

    def __init__(self) -> None:
        self.points: dict[Key, CoveragePoint] = {}
        self.hits: Counter[Key] = Counter()
        self._libraries: dict[int, tuple[Library, dict[str, list[Key]]]] = {}

    def start(self) -> None:
        """Measure the agents that are made from now on."""
        self.attach(Process)
        Agent.on_created.append(self._watch)

    def stop(self) -> None:
        """Stop measuring new agents."""
        self.detach(Process)
        Agent.on_created.remove(self._watch)

    def include(self, library: Library) -> dict[str, list[Key]]:
        """Add the library's points to those counted. Return the places of its goal declarations, by goal name."""
        if id(library) not in self._libraries:
            declared: dict[str, list[Key]] = {}
            for plan in library.plans:
                if os.path.isfile(plan.file) and not plan.is_marked("test"):
                    self.points.update(_points_of_plan(plan))
            for goal in [goal for goal in library.goals if os.path.isfile(goal.file)]:
                declared.setdefault(goal.head.full_name, []).append(_key(goal.file, goal, ""))
                for state in _outcomes(goal, library):
                    name = written(goal.head)
                    point = CoveragePoint("outcomes", name, f"goal {name} never {state}")
                    self.points[_key(goal.file, goal, state)] = point
            self._libraries[id(library)] = library, declared
        return self._libraries[id(library)][1]

    def as_data(self) -> list[Any]:
        """Return the points and their counts as plain data, for another process to `merge`."""
        return [(key, tuple(point), self.hits[key]) for key, point in self.points.items()]

    def merge(self, data: Iterable[Any]) -> None:
        """Add the points and counts that another process's `as_data` returned."""
        for key, point, hits in data:
            self.points[key] = CoveragePoint(*point)
            self.hits[key] += hits

    def place_compiled(
        self,
        file: str,
        node: Node,
        arm: int | None,
        scope: Mapping[str, str],
        add: Callable[[Callable[[], object]], None],
    ) -> None:
        add(partial(self._hit, _key(file, node, _kind(node) if arm is None else str(arm))))

    def _hit(self, key: Key) -> None:
        self.hits[key] += 1

    def _watch(self, agent: Agent) -> None:
        if declared := self.include(agent.library):
            _OutcomeCounter(declared, self.hits).attach(agent.core)


class _OutcomeCounter(Observer):
    """Counts the states that one agent's declared goals enter."""

    def __init__(self, declared: dict[str, list[Key]], hits: Counter[Key]) -> None:
        self._declared = declared
        self._hits = hits

    def goal_changed(self, core: AgentCore, goal: LiveGoal, previous: State | None, reason: Reason, now: float) -> None:
        if previous is not goal.state and not goal.label.prefix:
            for place in self._declared.get(goal.label.name, ()):
                self._hits[(*place[:3], goal.state)] += 1


def _key(file: str, node: Node, which: str) -> Key:
    return os.path.realpath(file), node.line, node.column, which


def _kind(node: Node) -> str:
    """Return the kind of a point. A fork has its own, because it starts at the same place as its first step."""
    return "plan" if isinstance(node, Plan) else node.kind if isinstance(node, Fork) else "step"


def _points_of_plan(plan: Plan) -> Iterator[tuple[Key, CoveragePoint]]:
    name = f"@{plan.label.name}" if plan.label else plan.trigger.operator + written(plan.trigger.literal)
    key = _key(plan.file, plan, "plan")
    yield key, CoveragePoint("plans", name, f"plan {name} never ran")
    for sub_plan in plan.sub_plans:
        yield from _points_of_plan(sub_plan.model_copy(update={"file": plan.file}))
    for body in (plan.body, plan.on_pause, plan.on_resume, plan.cleanup):
        yield from _points_of_block(plan.file, body or (), (key,))


def _points_of_block(file: str, steps: Iterable[Node], within: tuple[Key, ...]) -> Iterator[tuple[Key, CoveragePoint]]:
    for step in steps:
        key, text = _key(file, step, _kind(step)), _step_text(step)
        yield key, CoveragePoint("steps", text, f"step {text} never ran", within)
        for strand in step.strands if isinstance(step, Fork) else ():
            yield from _points_of_block(file, strand.body, (*within, key))
        for number, (missed, body) in enumerate(_arms(step)):
            arm = _key(file, step, str(number))
            yield arm, CoveragePoint("branches", text, missed, (*within, key))
            yield from _points_of_block(file, body, (*within, arm))


def _arms(step: Node) -> list[tuple[str, tuple[Node, ...]]]:
    if isinstance(step, Loop):
        return [(f"{_step_text(step)} never entered", step.body)]
    if not isinstance(step, If):
        return []
    arms = [(f"if ({written(branch.condition)}) never true", branch.body) for branch in step.branches]
    return [*arms, (f"if ({written(step.branches[-1].condition)}) never false", step.otherwise)]


def _step_text(step: Node) -> str:
    match step:
        case Do(formula=formula):
            return written(formula)
        case Query(formula=formula):
            return f"?{written(formula)}"
        case Achieve(goal=goal, separate=separate):
            return "!" * (1 + separate) + written(goal)
        case Update(operator=operator, belief=belief):
            return operator + written(belief)
        case If(branches=branches):
            return f"if ({written(branches[0].condition)})"
        case Loop(kind=kind, condition=condition):
            return f"{kind} ({written(condition)})"
    return str(getattr(step, "kind", ""))


def _outcomes(goal: Goal, library: Library) -> list[str]:
    """Return the states that the program's clauses allow the goal to reach."""
    heads = [(plan, plan.trigger.literal) for plan in library.plans if plan.trigger.operator == "+!"]
    plans = [plan for plan, head in heads if isinstance(head, Literal) and head.key == goal.head.key]
    has_claims = bool(goal.uses or library.conflicts) or any(plan.uses or plan.ensures for plan in plans)
    has_rivals = goal.motive is not None and (
        len(goal.head.args) > len(goal.motive.args)
        or any(other is not goal and other.motive and other.motive.key == goal.motive.key for other in library.goals)
    )
    others = [other for other in library.goals if other is not goal or goal.head.args]
    may_be_urged = any(
        clause is not None
        for other in others
        for clause in (other.urgent, other.maintain, other.urgent_from, *[each.urgent_at for each in library.motives])
    ) or any(plan.takes is not None for plan in library.plans)
    has_steps_that_fail = any(isinstance(node, Do | Query | Achieve) for node in walk(*plans))
    possible = {
        "achieved": True,
        "failed": has_steps_that_fail and goal.retry != "forever",
        "expired": goal.deadline is not None or goal.due is not None,
        "dropped": goal.drop is not None,
        "prevented": (has_claims and bool(others)) or has_rivals,
        "suspended": has_claims and may_be_urged,
    }
    return [state for state, is_possible in possible.items() if is_possible]

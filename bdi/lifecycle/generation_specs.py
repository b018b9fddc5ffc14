"""The conditions under which a declaration generates goals, compiled."""

from __future__ import annotations

from bdi.compiler.program import Program
from bdi.core.clocks import Clock, zone_of
from bdi.lifecycle.specs import GoalSpec, Specs, as_variables
from bdi.lifecycle.when_joins import Join
from bdi.model.cron import next_time, zone_named
from bdi.model.syntax import (
    Expression,
    Literal,
    Node,
    Variable,
    all_of,
    conjuncts,
    operation,
    rewritten,
    variables,
    walk,
)
from bdi.model.unchecked import unchecked


class Generation:
    """The compiled conditions of one declaration that generates goals."""

    def __init__(self, program: Program, spec: GoalSpec, number: int) -> None:
        self.spec = spec
        self.number = number
        """Its place among the program's declarations that generate goals."""
        goal = spec.goal
        self.key = spec.key
        """Declarations with the same key share their goals' cues. Each schedule has a key of its own."""
        if goal.schedule is not None:
            earlier = program.shared[Specs].generated()[:number]
            self.key = f"{sum(each.key == spec.key and bool(each.goal.schedule) for each in earlier)}{spec.key}"
        self.join = self.compile_when(program)
        unmet = [operation("not", c) for c in (goal.maintain, goal.target, goal.drop) if c is not None]
        self.is_wanted = spec.clauses.condition(all_of(*readings(program, goal.maintain), *unmet) if unmet else None)
        intensity = spec.motive.motive.intensity if spec.motive else None
        self.every = 1 if goal.maintain is not None or intensity is not None else None

    def next_time(self, clock: Clock, after: float) -> float:
        """Return the first time later than `after` that the declaration's `schedule` names."""
        schedule, zone = self.spec.goal.schedule, self.spec.goal.zone
        assert schedule is not None
        return next_time(schedule.value, zone_of(clock) if zone is None else zone_named(zone.value), after)

    def compile_when(self, program: Program) -> Join:
        """Compile `when` for the program's present rules. A solution is the variables, then the goal's arguments."""
        spec, goal = self.spec, self.spec.goal
        parts = [*conjuncts(goal.when), *motive_instances(spec)]
        return Join(program, parts, [*as_variables(spec.variables), *goal.head.args], goal.file, spec.name)


def generations(program: Program) -> list[Generation]:
    """Compile the program's declarations that generate goals, in source order."""
    specs: Specs = program.shared[Specs]
    return [Generation(program, spec, number) for number, spec in enumerate(specs.generated())]


def cue_keys(program: Program) -> dict[str, dict[str, None]]:
    """Return, by the key of each goal that is generated, the keys of its cues."""
    keys: dict[str, dict[str, None]] = {}
    for generation in program.shared[generations]:
        keys.setdefault(generation.spec.key, {})[generation.key] = None
    return keys


def motive_instances(spec: GoalSpec) -> list[Expression]:
    """Return the conditions that find the instances of the goal's motive, unless the goal's `when` finds them."""
    goal = spec.goal
    if spec.motive is None or goal.motive is None or set(variables(goal.motive)) <= set(variables(goal.when)):
        return []
    motive = spec.motive.motive
    felt = all_of(motive.when, motive.intensity.condition if motive.intensity else None)
    same = zip(motive.head.args, goal.motive.args, strict=True)
    return [*conjuncts(rewritten(felt, _apart)), *[operation("=", ours, rewritten(its, _apart)) for its, ours in same]]


def _apart(node: Node) -> Node:
    is_named = isinstance(node, Variable) and node.name != "_"
    return node.model_copy(update={"name": f"{node.name}.motive"}) if isinstance(node, Variable) and is_named else node


def readings(program: Program, maintained: Expression | None) -> list[Expression]:
    """Return tests that each `single` belief in a `maintain` has a value, since no reading is not a bad reading."""
    found: list[Expression] = []
    for node in walk(maintained):
        if isinstance(node, Literal) and node.key in program.singles:
            keys = program.singles[node.key]
            args = tuple(
                [arg if place in keys else unchecked(Variable, name="_") for place, arg in enumerate(node.args)]
            )
            found.append(operation("not", operation("not", node.model_copy(update={"args": args}))))
    return found

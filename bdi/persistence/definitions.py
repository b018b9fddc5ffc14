"""Plans and declarations as records, and finding them again in a program that may have been edited.

A place in a plan is the plan as it was written and the path to a step in it, and never anything compiled.
"""

from __future__ import annotations

import hashlib
import json
from collections.abc import Callable
from copy import copy
from dataclasses import replace
from typing import Any, TypeAlias, TypeVar

from pydantic import TypeAdapter

from bdi.compiler.frames import Code, EventKind, Site
from bdi.compiler.program import OnDemand, Program
from bdi.compiler.queries import Queries
from bdi.compiler.sub_plans import trigger_key
from bdi.compiler.triggers import compile_attempt
from bdi.compiler.unit import block_of, continuations
from bdi.lifecycle.specs import GoalSpec, MotiveSpec, PlanSpec, Specs
from bdi.model import Goal, Motive, Plan
from bdi.model.syntax import Body, Fork, If, Loop, Node, signature, variables
from bdi.persistence import schema
from bdi.persistence.fields import InvalidStateError, as_kind, read_topic, require
from bdi.persistence.terms import Reference

Kind = TypeVar("Kind", bound=schema.BaseRecord)
_STEPS: TypeAdapter[Body] = TypeAdapter(Body, config={"defer_build": True})
_Units: TypeAlias = dict[tuple[int, str, str | None, bool], dict[tuple[int, ...], list[Code]]]


def source_of(node: Node) -> dict[str, Any]:
    """Return a definition as JSON."""
    return node.model_dump(mode="json", exclude_none=True)


class DefinitionWriter:
    """Gives each definition of one program its key, and puts its record in a table."""

    def __init__(self, program: Program, table: dict[str, schema.Definition], used: list[Reference]) -> None:
        """Each key that it gives out is added to `used`."""
        self._program = program
        self._table = table
        self._used = used
        self._keys: dict[int, tuple[object, str]] = {}

    def add(self, record: schema.Definition) -> str:
        """Put a record in the table, and return its key."""
        text = json.dumps(schema.as_json(record), sort_keys=True)
        self._table[key := hashlib.sha256(text.encode()).hexdigest()[:16]] = record
        return key

    def key(self, thing: Any, record_of: Callable[[Any], schema.Definition]) -> str:
        """Return the key of something whose record is made only the first time."""
        if id(thing) not in self._keys:
            self._keys[id(thing)] = thing, self.add(record_of(thing))
        self._used.append(("definitions", key := self._keys[id(thing)][1]))
        return key

    def plan(self, plan: Plan) -> str:
        """Return the key of a plan."""
        return self.key(plan, self._plan)

    def body(self, code: Code) -> str:
        """Return the key of the plan, or the steps, that a frame's code is a part of."""
        site: Site = code.__dict__["site"]
        return self.key(block_of(code), _steps) if site.plan is None else self.plan(site.plan)

    def motive(self, spec: MotiveSpec) -> str:
        """Return the key of a motive's declaration."""
        return self.key(spec, lambda _: schema.DeclarationRecord(kind="motive", source=source_of(spec.motive)))

    def goal(self, spec: GoalSpec, specs: Specs) -> str:
        """Return the key of a goal's declaration."""
        return self.key(spec, lambda _: self._goal(spec, specs))

    def _plan(self, plan: Plan) -> schema.PlanDefinition:
        table = self._program.table
        parts = table.entries[table.places[id(plan)]].parts[1:] if id(plan) in table.places else ()
        return schema.PlanDefinition(
            kind="plan",
            source=source_of(plan),
            twin=next((place for place, each in enumerate(_alike(self._program, plan)) if each is plan), None),
            sub_plans=[source_of(part) for _, part in sorted(parts, key=lambda part: -part[0])],
        )

    def _goal(self, spec: GoalSpec, specs: Specs) -> schema.Definition:
        if spec.need or spec is specs.goals[spec.key][-1]:
            return schema.ImpliedGoal(kind="need" if spec.need else "undeclared goal", topic=spec.topic)
        twins, motive = _same_heads(specs, spec.goal), None if spec.motive is None else self.motive(spec.motive)
        twin = twins.index(spec) if spec in twins else None
        return schema.DeclarationRecord(kind="goal", source=source_of(spec.goal), twin=twin, motive=motive)


class DefinitionReader:
    """Finds the definitions in a table among those of one program, or else compiles them as they were."""

    def __init__(self, program: Program, table: dict[str, schema.Definition]) -> None:
        self._program = program
        self._table = table
        self.changed_goals: dict[str, Goal] = {}
        """The declarations that the program has no counterpart of."""
        self.bodies: OnDemand[str, Plan | Body] = OnDemand(self._body)
        self.plans: OnDemand[str, PlanSpec] = OnDemand(self._plan_spec)
        self.motives: OnDemand[str, MotiveSpec] = OnDemand(self._motive)
        self.goals: OnDemand[str, GoalSpec] = OnDemand(self._goal)
        self._units: _Units = {}

    def record(self, key: str, kind: type[Kind]) -> Kind:
        """Look up a record that must be of this kind."""
        return as_kind(self._table[key], kind, f"the definition {key} is of another kind")

    def code(self, frame: schema.StepFrame) -> Code:
        """Return the code that goes on from a frame's place."""
        # Where a plan's code has its frames depends on the rest of the program, which may have been edited.
        found = self._unit(frame, False).get(path := tuple(frame.path)) or self._unit(frame, True).get(path)
        found = as_kind(found, list, "a frame stands at no step of its plan")
        return found[frame.strand if path else min(frame.strand, len(found) - 1)]

    def site(self, frame: schema.EndFrame) -> Site:
        """Return the place of a body's last step."""
        if frame.definition is None:
            return Site(frame.file, frame.line, None, tuple(frame.path))
        plan = self.plans_body(frame.definition)
        moved_by = plan.line - self.record(frame.definition, schema.PlanDefinition).source.get("line", 0)
        steps_after(plan.body, frame.path, has_forked=True)
        return Site(plan.file, frame.line + moved_by, plan, tuple(frame.path))

    def plans_body(self, key: str) -> Plan:
        """Return the plan with this key."""
        return as_kind(self.bodies[key], Plan, f"the definition {key} is not a plan")

    def _body(self, key: str) -> Plan | Body:
        if isinstance(steps := self._table[key], schema.StepsDefinition):
            return _STEPS.validate_python(steps.source)
        record = self.record(key, schema.PlanDefinition)
        saved = Plan.model_validate(record.source)
        if record.twin is not None and (twins := _alike(self._program, saved)):
            return twins[min(record.twin, len(twins) - 1)]
        return saved

    def _unit(self, frame: schema.StepFrame, is_stepwise: bool) -> dict[tuple[int, ...], list[Code]]:
        """Return the code for each place in a body. That of the program's own plans is kept for later restores."""
        body, program = self.bodies[frame.definition], self._program
        units: _Units = program.shared[_units] if id(body) in program.table.places else self._units
        if (key := (id(body), frame.definition, frame.event, is_stepwise)) not in units:
            by_path: dict[tuple[int, ...], list[Code]] = {}
            for code in continuations(self._compiled(*key[1:])):
                by_path.setdefault(code.__dict__["site"].path, []).append(code)
            units[key] = by_path
        return units[key]

    def _compiled(self, key: str, event: str | None, is_stepwise: bool) -> Code:
        body, vocabulary = self.bodies[key], replace(self._program.vocabulary, is_stepwise=is_stepwise)
        if not isinstance(body, Plan):
            record = self.record(key, schema.StepsDefinition)
            return Queries(vocabulary, record.file, "steps").block(body, record.inputs)
        if event is not None:
            return compile_attempt(vocabulary, EventKind.of(event), body)
        spec, event = self.plans[key], trigger_key(body.trigger)
        return (
            Queries(vocabulary, body.file, event).block(body.body, spec.variables, body, event)
            if is_stepwise
            else spec.body
        )

    def _plan_spec(self, key: str) -> PlanSpec:
        plan, program = self.plans_body(key), self._program
        if id(plan) in program.table.places:
            spec: PlanSpec = program.shared[Specs]._plan(plan)
            return spec
        spec = PlanSpec(program, plan)
        spec.is_retired = self.record(key, schema.PlanDefinition).twin is not None
        return spec

    def _motive(self, key: str) -> MotiveSpec:
        saved = Motive.model_validate(self.record(key, schema.DeclarationRecord).source)
        spec: MotiveSpec | None = self._program.shared[Specs].motives.get(saved.head.key)
        return (
            spec if spec and spec.variables == variables(saved.head, saved.when) else MotiveSpec(self._program, saved)
        )

    def _goal(self, key: str) -> GoalSpec:
        """Find a declaration. One that was edited applies from now on, if it has the same variables and motive."""
        specs: Specs = self._program.shared[Specs]
        if isinstance(implied := self._table[key], schema.ImpliedGoal):
            require((implied.kind == "need") != implied.topic.startswith("+!"), f"{implied.topic} is not a topic")
            return specs.needs[read_topic(implied.topic)] if implied.kind == "need" else specs.goals[implied.topic][-1]
        record = self.record(key, schema.DeclarationRecord)
        saved, motive = Goal.model_validate(record.source), self.motives[record.motive] if record.motive else None
        if record.twin is not None:
            for spec in _same_heads(specs, saved)[record.twin :][:1]:
                if spec.motive is motive and spec.variables == variables(saved.head, saved.when, saved.motive):
                    return spec
            self.changed_goals[key] = saved
        specs = copy(specs)
        specs.motives = {} if motive is None else {motive.motive.head.key: motive}
        return GoalSpec(specs, saved, waits=True)


def steps_after(body: Body, path: list[int], *, has_forked: bool) -> list[Node]:
    """List the steps that can follow the one at `path`. A fork's strands count unless it `has_forked`."""
    if not path:
        return list(body)
    step, later = body[path[0]], body[path[0] + 1 :]
    if isinstance(step, Loop) or (isinstance(step, Fork) and len(path) == 1 and not has_forked):
        return [step, *later]
    if len(path) == 1:
        return list(later)
    if not isinstance(step, If | Fork):
        raise InvalidStateError("a frame stands at no step of its plan")
    bodies = [part.body for part in (step.branches if isinstance(step, If) else step.strands)]
    return [*steps_after([*bodies, getattr(step, "otherwise", ())][path[1]], path[2:], has_forked=has_forked), *later]


def _units(_: Program) -> _Units:
    return {}


def _steps(block: tuple[Any, ...]) -> schema.StepsDefinition:
    steps, inputs, _, _, file = block
    source = _STEPS.dump_python(steps, mode="json", exclude_none=True)
    return schema.StepsDefinition(kind="steps", source=source, file=file, inputs=inputs)


def _same_heads(specs: Specs, goal: Goal) -> list[GoalSpec]:
    declared = specs.goals[f"+!{goal.head.key}"][:-1]
    return [each for each in declared if signature(each.goal.head) == signature(goal.head)]


def _alike(program: Program, plan: Plan) -> list[Plan]:
    twins: list[Plan] = program.shared[_by_signature][trigger_key(plan.trigger)].get(signature(plan), [])
    return twins


def _by_signature(program: Program) -> OnDemand[str, dict[tuple[Any, ...], list[Plan]]]:
    def plans_for(event: str) -> dict[tuple[Any, ...], list[Plan]]:
        found: dict[tuple[Any, ...], list[Plan]] = {}
        for plan in program.table.by_event.get(event, {}).values():
            found.setdefault(signature(plan), []).append(plan)
        return found

    return OnDemand(plans_for)

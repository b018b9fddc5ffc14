"""How a snapshot names things in the program: by what was written, and never by what it was compiled to.

Each plan, goal and motive that is in use is saved whole. On restoring, it is found again by what it says, wherever
in the files that now stands.
"""

from __future__ import annotations

import hashlib
from collections.abc import Callable
from copy import copy
from dataclasses import replace
from difflib import SequenceMatcher
from functools import cached_property
from typing import Any

from pydantic import TypeAdapter

from bdi.compiler.frames import Code, EventKind, Site
from bdi.compiler.program import Program
from bdi.compiler.queries import Queries
from bdi.compiler.rules import is_rule
from bdi.compiler.sub_plans import ScopedPlan, trigger_key
from bdi.compiler.triggers import compile_attempt
from bdi.compiler.unit import block_of, continuations
from bdi.lifecycle.generation_specs import Generation, generations
from bdi.lifecycle.specs import GoalSpec, MotiveSpec, PlanSpec, Specs
from bdi.messaging.member import Member
from bdi.model import Belief, Goal, InitialGoal, Motive, Plan
from bdi.model.syntax import Body, Named, Node, signature, variables, walk

_STEPS: TypeAdapter[Body] = TypeAdapter(Body, config={"defer_build": True})
_STEPWISE = "$stepwise"
_MIN_LIKENESS = 0.5
PLACED = (Plan, Site, PlanSpec, GoalSpec, MotiveSpec, Generation)


def as_json(node: Node) -> Any:
    return node.model_dump(mode="json", exclude_none=True)


def digest(program: Program) -> str:
    """Of all that a live goal can depend on. Initial beliefs and goals are not used by a restored agent."""
    kept = [
        each
        for each in program.library.definitions()
        if not isinstance(each, InitialGoal) and not (isinstance(each, Belief) and not is_rule(each))
    ]
    return hashlib.sha256(repr(signature(*kept)).encode(errors="backslashreplace")).hexdigest()


class PlaceWriter:
    """For one agent. `number` gives the number of the entry for anything that is in `PLACED`, or is a frame's code."""

    def __init__(self, member: Member) -> None:
        self._member = member
        self.entries: list[dict[str, Any]] = []
        self._numbers: dict[int, tuple[int, object]] = {}

    def number(self, thing: Any) -> int:
        if id(thing) not in self._numbers:
            self.entries.append(self._entry(thing))
            self._numbers[id(thing)] = len(self.entries) - 1, thing
        return self._numbers[id(thing)][0]

    def _entry(self, thing: Any) -> dict[str, Any]:
        program = self._member.program
        if isinstance(thing, Plan):
            twins = _alike(program, thing)
            twin = next((place for place, each in enumerate(twins) if each is thing), None)
            return {"kind": "plan", "plan": as_json(thing), "has scope": type(thing) is ScopedPlan, "twin": twin}
        if isinstance(thing, Site):
            plan = None if thing.plan is None else self.number(thing.plan)
            return {"kind": "step", **thing._asdict(), "plan": plan}
        if isinstance(thing, PlanSpec):
            return {"kind": "plan's clauses", "plan": self.number(thing.plan), "is retired": thing.is_retired}
        if isinstance(thing, MotiveSpec):
            return {"kind": "motive", "motive": as_json(thing.motive)}
        if isinstance(thing, GoalSpec):
            return self._goal(thing)
        if isinstance(thing, Generation):
            return {"kind": "generation", "goal": self.number(thing.spec)}
        if (event := thing.__dict__.get("event")) is not None:
            is_announced = program.announces and thing is not program.choosers[event.key()]
            return {"kind": "event", "event": event.key(), "is announced": is_announced}
        return self._rest_of_body(thing)

    def _goal(self, spec: GoalSpec) -> dict[str, Any]:
        if spec.need:
            return {"kind": "need", "topic": spec.topic}
        *declared, undeclared = self._member.lifecycle().specs.goals[spec.key]
        if spec is undeclared:
            return {"kind": "undeclared goal", "event": spec.key}
        motive = None if spec.motive is None else self.number(spec.motive)
        twins = [each for each in declared if signature(each.goal.head) == signature(spec.goal.head)]
        twin = twins.index(spec) if spec in twins else None
        return {"kind": "goal", "goal": as_json(spec.goal), "motive": motive, "twin": twin}

    def _rest_of_body(self, code: Code) -> dict[str, Any]:
        site: Site = code.__dict__["site"]
        entry = {"kind": "rest", "step": self.number(site), "strand": _at(code, site.plan, site.path).index(code)}
        entry["is stepwise"] = _STEPWISE in code.__globals__
        if (block := block_of(code)) is None:
            return entry | {"event": code.__name__.rpartition("#")[0]}
        steps, inputs, plan, event_key, _ = block
        written = _STEPS.dump_python(steps, mode="json", exclude_none=True) if plan is None else None
        return entry | {"event": event_key, "inputs": list(inputs), "steps": written}


class PlaceReader:
    def __init__(self, member: Member, entries: list[dict[str, Any]]) -> None:
        self._member = member
        self._program = member.program
        self._entries = entries
        self._found: dict[int, Any] = {}
        self.changed_plans: dict[int, Plan] = {}
        """By identity: those that the program had, and has no more. They are as the snapshot has them."""
        self.changed_goals: list[Goal] = []
        """Declarations that the program has no counterpart of."""
        self.variables_then: dict[Code, tuple[str, ...]] = {}
        self._readers: dict[str, Callable[[dict[str, Any]], Any]] = {
            "plan": self._plan,
            "step": self._step,
            "plan's clauses": self._clauses,
            "motive": self._motive,
            "need": lambda entry: self._specs.needs[entry["topic"]],
            "undeclared goal": lambda entry: self._specs.goals[entry["event"]][-1],
            "goal": self._goal,
            "generation": self._generation,
            "event": lambda entry: (self._program.code if entry["is announced"] else self._program.choosers)[
                entry["event"]
            ],
            "rest": self._rest_of_body,
        }

    def __getitem__(self, number: int) -> Any:
        if number not in self._found:
            entry = self._entries[number]
            self._found[number] = self._readers[entry["kind"]](entry)
        return self._found[number]

    @cached_property
    def _specs(self) -> Specs:
        return self._member.lifecycle().specs

    def _plan(self, entry: dict[str, Any]) -> Plan:
        saved = (ScopedPlan if entry["has scope"] else Plan).model_validate(entry["plan"])
        if entry["twin"] is None:  # it had been removed or edited already, and was running to its end
            return saved
        if twins := _alike(self._program, saved):
            return twins[min(entry["twin"], len(twins) - 1)]
        self.changed_plans[id(saved)] = saved
        return saved

    def _step(self, entry: dict[str, Any]) -> Site:
        site = Site(entry["file"], entry["line"], None, tuple(entry["path"]), tuple(entry["variables"]))
        if entry["plan"] is None:
            return site
        plan = self[entry["plan"]]
        moved_by = plan.line - self._entries[entry["plan"]]["plan"]["line"]
        return site._replace(file=plan.file, line=site.line + moved_by, plan=plan)

    def _clauses(self, entry: dict[str, Any]) -> PlanSpec:
        plan = self[entry["plan"]]
        if id(plan) in self._program.table.places:
            return self._specs._plan(plan)
        spec = PlanSpec(self._program, plan)
        if entry.get("is retired") or id(plan) in self.changed_plans:
            spec.is_retired, spec.successor = True, _successor(self._program, plan)
        return spec

    def _motive(self, entry: dict[str, Any]) -> MotiveSpec:
        saved = Motive.model_validate(entry["motive"])
        spec = self._specs.motives.get(saved.head.key)
        fits = spec is not None and spec.variables == variables(saved.head, saved.when)
        return spec if spec is not None and fits else MotiveSpec(self._program, saved)

    def _goal(self, entry: dict[str, Any]) -> GoalSpec:
        """A declaration that was edited applies from now on, if it is about the same variables and motive."""
        saved = Goal.model_validate(entry["goal"])
        motive = None if entry["motive"] is None else self[entry["motive"]]
        if entry["twin"] is not None:
            declared = self._specs.goals[f"+!{saved.head.key}"][:-1]
            twins = [each for each in declared if signature(each.goal.head) == signature(saved.head)]
            for spec in twins[entry["twin"] :][:1]:
                if spec.motive is motive and spec.variables == variables(saved.head, saved.when, saved.motive):
                    return spec
            self.changed_goals.append(saved)
        specs = copy(self._specs)
        specs.motives = {} if saved.motive is None or motive is None else {saved.motive.key: motive}
        return GoalSpec(specs, saved, waits=True)

    def _generation(self, entry: dict[str, Any]) -> Generation | None:
        return next((each for each in self._program.shared[generations] if each.spec is self[entry["goal"]]), None)

    def _rest_of_body(self, entry: dict[str, Any]) -> Code:
        site: Site = self[entry["step"]]
        # Where a plan's code has its frames depends on the rest of the program, which may have been edited.
        found = _at(self._compiled(entry, site, is_stepwise=entry.get("is stepwise", False)), site.plan, site.path)
        found = found or _at(self._compiled(entry, site, is_stepwise=True), site.plan, site.path)
        code: Code = found[entry["strand"] if site.path else min(entry["strand"], len(found) - 1)]
        self.variables_then[code] = site.variables
        return code

    def _compiled(self, entry: dict[str, Any], site: Site, *, is_stepwise: bool) -> Code:
        program, plan = self._program, site.plan
        vocabulary = replace(program.vocabulary, is_stepwise=is_stepwise)
        queries = Queries(vocabulary, site.file, entry["event"] or "steps")
        kept = program.shared[_compiled_plans] if id(plan) in program.table.places else {}
        key = (id(plan), entry["event"], "inputs" in entry, is_stepwise)
        if plan is None:
            kept[key] = queries.block(_STEPS.validate_python(entry["steps"]), entry["inputs"])
        elif key not in kept and "inputs" in entry:
            kept[key] = queries.block(plan.body, entry["inputs"], plan, entry["event"])
        elif key not in kept:
            kept[key] = compile_attempt(vocabulary, EventKind.of(entry["event"]), plan)
        code: Code = kept[key]
        if is_stepwise:
            code.__globals__[_STEPWISE] = True
        return code


def _successor(program: Program, old: Plan) -> Plan | None:
    """Return the plan that is most likely the edited version of `old`: one with its label, or else the most alike."""

    def likeness(plan: Plan) -> float:
        if old.label is not None and old.label.name and plan.label is not None and plan.label.name == old.label.name:
            return 2
        return SequenceMatcher(None, _words(old), _words(plan), autojunk=False).ratio()

    best = max(program.table.by_event.get(trigger_key(old.trigger), {}).values(), key=likeness, default=None)
    return best if best is not None and likeness(best) >= _MIN_LIKENESS else None


def _words(plan: Plan) -> list[str]:
    return [node.name for node in walk(plan.context, *plan.body) if isinstance(node, Named)]


def _compiled_plans(_: Program) -> dict[tuple[int, str, bool, bool], Code]:
    return {}


def _alike(program: Program, plan: Plan) -> list[Plan]:
    by_event = program.shared[_by_signature]
    key = trigger_key(plan.trigger)
    if key not in by_event:
        by_event[key] = {}
        for each in program.table.by_event.get(key, {}).values():
            by_event[key].setdefault(signature(each), []).append(each)
    twins: list[Plan] = by_event[key].get(signature(plan), [])
    return twins


def _by_signature(_: Program) -> dict[str, dict[tuple[Any, ...], list[Plan]]]:
    return {}


def _at(code: Code, plan: Plan | None, path: tuple[int, ...]) -> list[Code]:
    """The functions that stand at one step: one, or for a fork, one for each strand and then one for what follows."""
    return [
        each
        for each in continuations(code)
        if each.__dict__["site"].plan is plan and each.__dict__["site"].path == path
    ]

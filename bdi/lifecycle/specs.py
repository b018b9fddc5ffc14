"""Motives, goals and plans with their clauses compiled. They belong to a program, so all its agents share them."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property, lru_cache
from typing import Any, NamedTuple, cast

from bdi.compiler.frames import Code
from bdi.compiler.program import OnDemand, Program
from bdi.compiler.queries import Every, First, match_inputs
from bdi.compiler.term_shapes import input_names
from bdi.core.evaluator import Evaluator
from bdi.lifecycle.claims import Exclusions, Role, Topic, topic_of
from bdi.lifecycle.clause_compiler import Clauses
from bdi.lifecycle.options import Option
from bdi.lifecycle.plan_guards import rules_out
from bdi.model import Goal, Motive, Plan
from bdi.model.definitions import signed_literals
from bdi.model.syntax import Expression, Literal, Variable, all_of, conjuncts, operation, variables
from bdi.model.unchecked import unchecked
from bdi.terms.keys import split_key
from bdi.terms.term import Terms

_NO_AGENT = cast("Evaluator", None)
"""Enough for clauses that are all constants."""


def as_variables(names: Sequence[str]) -> list[Variable]:
    """Make a variable's node for each name."""
    return [unchecked(Variable, name=name) for name in names]


class PlanSpec:
    """A plan for a managed goal, with its clauses compiled."""

    def __init__(self, program: Program, plan: Plan) -> None:
        self.plan = plan
        self.is_retired = False
        """An edit of the file has removed or replaced the plan. A run of it that is under way goes on."""
        self.successors: list[Plan] = []
        """For a retired plan, those that may be its edited versions. Starting one would repeat what it has done."""
        self.head = plan.trigger.literal
        self.variables = variables(plan.trigger, plan.context)
        name = plan.label.name if plan.label and plan.label.name else f"+!{self.head.name}"
        self.reference = {"name": name, "file": plan.file, "line": plan.line}
        self._clauses = clauses = Clauses(program, plan, name, self.variables)
        self.amounts = clauses.amounts()
        self.in_condition = clauses.condition(plan.in_condition)
        self.ensures = clauses.condition(plan.ensures)
        self.needs = clauses.wants(clauses.literals(plan.needs, Role.AIM))
        self.wants = clauses.wants(
            clauses.literals(plan.ensures, Role.EFFECT),
            clauses.literals(plan.in_condition, Role.KEPT),
            [("resource", resource, Role.USED) for resource in plan.uses or ()],
        )
        self.has_needs, self.has_cleanup = plan.needs is not None, plan.cleanup is not None
        self.learns = plan.learn is not None
        is_unconditional = not conjuncts(plan.context) and plan.in_condition is None and plan.takes is None
        self.is_fixed = is_unconditional and clauses.are_fixed and not self.learns
        """Whatever is believed, it applies to each goal that its head matches, and on the same terms."""
        default = "restart" if plan.cleanup is not None and plan.on_pause is None else "continue"
        self.restarts = (plan.resume or default) == "restart"
        handlers = (*(plan.on_pause or ()), *(plan.on_resume or ()), *(plan.cleanup or ()))
        used = variables(
            plan.trigger, *plan.body, *handlers, plan.ensures, plan.in_condition, plan.needs, *(plan.uses or ())
        )
        self.key_places = [place for place, variable in enumerate(self.variables) if variable in used]
        """The places of the variables that tell one option of this plan from another."""
        self.in_body = [place for place, variable in enumerate(self.variables) if variable in variables(*plan.body)]
        """The places of the variables that its steps use."""
        self.handlers: OnDemand[str, Code] = OnDemand(
            lambda clause: clauses.queries.block(getattr(plan, clause), self.variables)
        )

    @cached_property
    def body(self) -> Code:
        """The plan's steps, compiled when they are first needed."""
        key = f"+!{self.head.key}" if isinstance(self.head, Literal) else ""
        return self._clauses.queries.block(self.plan.body, self.variables, self.plan, key)

    def as_candidate(self, patterns: Sequence[Expression], *, by_term: bool = False) -> CandidatePlan:
        """Compile the test of whether the plan applies to the goals whose arguments match these patterns."""
        matches, inputs = match_inputs(patterns)
        in_condition, queries = self.plan.in_condition, self._clauses.queries
        holds = None if in_condition is None else operation("not", operation("not", in_condition))
        head_args = self.head.args if isinstance(self.head, Literal) else ()
        results = [*as_variables(self.variables), *head_args]
        solutions = queries.every(all_of(matches, self.plan.context, holds), inputs, results, is_context=True)
        guard = None if holds is None else queries.first(all_of(matches, self.plan.context), inputs)
        return CandidatePlan(self, solutions, guard, by_term)


class CandidatePlan(NamedTuple):
    """A plan that may apply to a goal. If it is `by_term`, `solutions` takes the whole goal, not its arguments."""

    plan: PlanSpec
    solutions: Every
    """The plan's variables, then its goal's arguments, for each way in which it applies."""
    guard: First | None
    """For a plan that has a `while`: its head and context alone."""
    by_term: bool


class CandidatePlans:
    """The plans for one topic, in source order. One that needs nothing worked out stands as its option."""

    def __init__(self, each: list[CandidatePlan | Option]) -> None:
        self.each = each
        options = tuple([candidate for candidate in each if isinstance(candidate, Option)])
        self.options = options if len(options) == len(each) else None
        """Their options, if none of them needs anything worked out."""
        self.rules_out: OnDemand[tuple[PlanSpec, PlanSpec], bool] = OnDemand(lambda pair: _rules_out(*pair))
        """By an earlier and a later plan: whether the later is no option while the earlier one's guard holds."""


class Deliberation(NamedTuple):
    """A motive's clauses that see its active goal. Each takes the motive's variables at `places`, then the goal's."""

    places: list[int]
    reconsider: Every | None
    on_deliberate: Code | None


class MotiveSpec:
    """A motive's declaration, with its clauses compiled."""

    def __init__(self, program: Program, motive: Motive) -> None:
        self.motive = motive
        self.variables = variables(motive.head, motive.when)
        self.clauses = clauses = Clauses(program, motive, motive.head.name, self.variables)
        matches, inputs = match_inputs(motive.head.args)
        results = as_variables(self.variables)
        self.bind_head = clauses.queries.first(matches, inputs, results)
        felt = motive.intensity.condition if motive.intensity else None
        level = [motive.intensity.value] if motive.intensity else []
        self.feel = clauses.queries.first(all_of(matches, motive.when, felt), inputs, [*results, *level])
        """The motive's variables, then its intensity if it has one; or None while it is not felt at all."""
        self.amounts = clauses.amounts()
        self.priority = clauses.reading("priority")
        others = [
            motive.priority,
            motive.threshold,
            motive.urgent_at,
            None if motive.commit == "bold" else motive.commit,
        ]
        self.needs_when = bool(set(variables(*others)) & (set(self.variables) - set(variables(motive.head))))


class GoalSpec:
    """A goal's declaration, with its clauses compiled.

    `waits` is false for a goal that nobody declared, which fails at once if no plan applies.
    """

    def __init__(
        self, specs: Specs, goal: Goal, *, waits: bool, need: Topic | None = None, is_amended: bool = False
    ) -> None:
        self.goal = goal
        self.name = goal.head.full_name
        self.key = f"+!{goal.head.key}"
        self.waits = waits
        self.is_amended = is_amended
        self.need = "" if need is None else f"needs {need.label.prefix}"
        """For the goal of bringing about a plan's `needs`: what its label starts with."""
        self.topic: str = need or self.key
        """What its plans are found by: an event, or for a need, the topic of a claim."""
        self.motive = None if goal.motive is None else specs.motives[goal.motive.key]
        self.variables = variables(goal.head, goal.when, goal.motive)
        self.clauses = clauses = Clauses(specs.program, goal, self.name, self.variables)
        self.amounts = clauses.amounts("priority", "utility")
        self.priority = clauses.reading("priority") if goal.priority and goal.priority.condition else None
        self.utility = clauses.reading("utility") if goal.utility and goal.utility.condition else None
        self.progress = clauses.reading("progress")
        self.target_condition = goal.target_condition
        self.target = clauses.condition(self.target_condition)
        self.is_unique = self.target is not None or goal.is_generated
        """Its goals can be joined, or must not be generated twice."""
        self.drop = clauses.condition(goal.drop)
        self.urgent = clauses.condition(
            unchecked(Literal, name="true") if goal.urgent is None and goal.maintain else goal.urgent
        )
        self.aims = clauses.wants(clauses.literals(self.target_condition, Role.AIM))
        self.uses = clauses.wants([("resource", resource, Role.USED) for resource in goal.uses])
        self.motive_args = clauses.queries.first(None, self.variables, goal.motive.args if goal.motive else ())
        self.is_declared_to_conflict = topic_of("goal", goal.head.key) in specs.exclusions.pairs
        in_clauses = variables(*[node for field, node in goal if field != "head" and hasattr(node, "line")], *goal.uses)
        self.reads_arguments = self.is_declared_to_conflict or bool(set(in_clauses) & set(variables(goal.head)))
        self.has_aims = self.target is not None or self.is_declared_to_conflict or self.motive is not None
        self.has_ending = self.target is not None or self.drop is not None
        self.has_uses = bool(goal.uses)
        self.takes_any_arguments = _are_the_variables(goal.head.args, self.variables)

    def values_for(self, core: Evaluator, args: Terms) -> Terms | None:
        """Return the values of the declaration's variables for a posted goal, or None if its head doesn't match."""
        with_when, without = self._binders
        return with_when(core, *args) or without(core, *args)

    @cached_property
    def _binders(self) -> tuple[First, First]:
        matches, inputs = match_inputs(self.goal.head.args)
        first, results = self.clauses.queries.first, as_variables(self.variables)
        return first(all_of(matches, self.goal.when), inputs, results), first(matches, inputs, results)

    @cached_property
    def answer(self) -> First:
        """A query that fills in the goal's open arguments from its target."""
        matches, inputs = match_inputs(self.goal.head.args)
        return self.clauses.queries.first(all_of(matches, self.target_condition), inputs, as_variables(inputs))

    @cached_property
    def deliberation(self) -> Deliberation:
        """The `reconsider` and `on_deliberate` of the goal's motive, compiled to see this goal's variables."""
        assert self.motive is not None
        motive, queries = self.motive.motive, self.motive.clauses.queries
        own = [place for place, name in enumerate(self.motive.variables) if name not in self.variables]
        inputs = [*[self.motive.variables[place] for place in own], *self.variables]
        cue = motive.reconsider
        reconsider = None if cue is None else queries.every(cue, inputs, as_variables(variables(cue)))
        on_deliberate = None if motive.on_deliberate is None else queries.block(motive.on_deliberate, inputs)
        return Deliberation(own, reconsider, on_deliberate)


class Specs:
    """All of a program's motives, goals and plans. Most are compiled when they are first needed."""

    def __init__(self, program: Program) -> None:
        self.program = program
        self.exclusions = Exclusions(program)
        self.motives = {motive.head.key: MotiveSpec(program, motive) for motive in program.library.motives}
        self.counts_actions = any(motive.commit not in (None, "bold") for motive in program.library.motives)
        self.has_takes = any(plan.takes is not None for plan in program.library.plans)
        self._declarations: dict[str, list[Goal]] = {}
        for goal in program.library.goals:
            self._declarations.setdefault(f"+!{goal.head.key}", []).append(goal)
        self._plans: dict[int, PlanSpec] = {}
        self.candidates: OnDemand[str, CandidatePlans] = OnDemand(
            lambda topic: CandidatePlans(self._candidates_for(topic))
        )
        """By the `topic` of a goal's spec."""
        self.goals: OnDemand[str, list[GoalSpec]] = OnDemand(self._goal_specs)
        """By event key: the declarations in source order, and last the spec for a goal that matches none."""
        self.needs: OnDemand[Topic, GoalSpec] = OnDemand(self._need_spec)
        """By the topic of a claim."""
        self.amended = lru_cache(256)(self._amended)

    def with_plans_of(self, program: Program) -> Specs:
        """Return the specs for an agent whose plans have changed. Declarations, and plans that remain, keep theirs."""
        specs = Specs(program)
        specs.exclusions, specs.motives = self.exclusions, self.motives
        specs.has_takes |= self.has_takes
        specs.goals.update(self.goals)
        specs.needs.update(self.needs)
        specs._plans = {id(plan): self._plans[id(plan)] for plan in program.library.plans if id(plan) in self._plans}
        return specs

    def generated(self) -> list[GoalSpec]:
        """List the declarations that generate goals, in source order."""
        keys = [key for key, goals in self._declarations.items() if any(goal.is_generated for goal in goals)]
        found = {id(spec.goal): spec for key in keys for spec in self.goals[key]}
        return [found[id(goal)] for goal in self.program.library.goals if goal.is_generated]

    def choose(self, core: Evaluator, key: str, args: Terms) -> tuple[GoalSpec, Terms]:
        """Return the first declaration whose head matches a posted goal, and the values of its variables."""
        for spec in self.goals[key]:
            if spec.takes_any_arguments:
                return spec, args
            if (values := spec.values_for(core, args)) is not None:
                return spec, values
        raise AssertionError("the last spec matches any arguments")

    def _amended(self, spec: GoalSpec, clauses: tuple[tuple[str, Any], ...]) -> GoalSpec:
        """Make the spec for a goal that the host adopts with clauses of its own."""
        return GoalSpec(self, Goal.model_validate(dict(spec.goal) | dict(clauses)), waits=True, is_amended=True)

    def _plan(self, plan: Plan) -> PlanSpec:
        if id(plan) not in self._plans:
            self._plans[id(plan)] = PlanSpec(self.program, plan)
        return self._plans[id(plan)]

    def _candidates_for(self, key: str) -> list[CandidatePlan | Option]:
        if isinstance(key, Topic):
            return self._candidates_to_ensure(key)
        candidates: list[CandidatePlan | Option] = []
        for plan in map(self._plan, self.program.plans_for(key)):
            head = plan.head
            if isinstance(head, Literal) and head.annotations is None and not head.has_variable_namespace:
                candidates.append(self._shared_option(plan, head) or plan.as_candidate(head.args))
            else:
                candidates.append(plan.as_candidate([head], by_term=True))
        return candidates

    def _shared_option(self, plan: PlanSpec, head: Literal) -> Option | None:
        if not plan.is_fixed or not _are_the_variables(head.args, plan.variables):
            return None
        amounts, wants = plan.amounts(_NO_AGENT, ()), plan.wants(_NO_AGENT, ())
        if any(self.exclusions.can_fail(topic) for (topic, _), _ in wants):
            return None
        return Option(
            plan,
            (plan,),
            (),
            (),
            amounts,
            wants,
            amounts.get("reliability", Plan.default("reliability")),
            is_shared=True,
        )

    def _goal_specs(self, key: str) -> list[GoalSpec]:
        declared = [GoalSpec(self, goal, waits=True) for goal in self._declarations.get(key, ())]
        return [*declared, GoalSpec(self, unchecked(Goal, head=_any_literal(key[2:])), waits=False)]

    def _candidates_to_ensure(self, topic: Topic) -> list[CandidatePlan | Option]:
        candidates: list[CandidatePlan | Option] = []
        for plan in self.program.library.plans:
            for positive, effect in signed_literals(plan.ensures):
                if effect.key == topic.key and positive == (topic.kind == "+"):
                    candidates.append(self._plan(plan).as_candidate(effect.args))
        return candidates

    def _need_spec(self, topic: Topic) -> GoalSpec:
        head = _any_literal(topic.key)
        goal = unchecked(Goal, head=head, target=head if topic.kind == "+" else operation("not", head))
        return GoalSpec(self, goal, waits=False, need=topic)


def _rules_out(earlier: PlanSpec, later: PlanSpec) -> bool:
    """Return True if the earlier plan's guard rules out the later. Plans for different goals have no order."""
    heads = earlier.head, later.head
    is_same_goal = len({head.key for head in heads if isinstance(head, Literal)}) < 2
    return is_same_goal and earlier is not later and rules_out(earlier.plan, later.plan)


def _are_the_variables(args: Sequence[Expression], names: tuple[str, ...]) -> bool:
    return names == tuple([arg.name if isinstance(arg, Variable) else None for arg in args])


def _any_literal(key: str) -> Literal:
    name, arity = split_key(key)
    return unchecked(Literal, name=name, args=tuple(as_variables(input_names(arity))))

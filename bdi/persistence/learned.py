"""The plans and rules that an agent has gained or lost while running, as a difference from its file."""

from __future__ import annotations

import re
from collections.abc import Iterable
from typing import Any

from bdi.compiler.checks import Checker
from bdi.compiler.own_program import OwnProgram
from bdi.compiler.program import Program
from bdi.compiler.sub_plans import SCOPE, flattened, trigger_key
from bdi.core.plan_library import own_program
from bdi.messaging.mailbox import MemberCore
from bdi.model import Belief, Function, Plan
from bdi.model.syntax import Literal, signature
from bdi.persistence import schema
from bdi.persistence.definitions import source_of
from bdi.persistence.terms import TermReader, TermWriter
from bdi.terms.keys import split_key
from bdi.terms.literals import SELF


def as_loaded(program: Program) -> Program:
    """Return the program as its file gave it."""
    return program._origin if isinstance(program, OwnProgram) else program


def write_learned(program: Program, terms: TermWriter) -> dict[str, Any]:
    """Return the fields of a `schema.ProgramRecord` that say what has been learned."""
    if not isinstance(program, OwnProgram):
        return {}
    before, now = program._origin.table, program.table
    plans = [
        schema.LearnedPlan(
            source=source_of(entry.plan),
            sources=terms.terms(now.entries[place].sources) if place in now.entries else None,
            number=0 if place in before.entries else place - before._count if place > 0 else place + before._count,
        )
        for place, entry in (before.entries | now.entries).items()
        if now.entries.get(place) is not before.entries.get(place)
    ]
    old = {id(rule): rule for key in program._clauses for _, rule in program._origin.clauses_of(key) if rule}
    new = {id(rule): (order, rule) for clauses in program._clauses.values() for order, rule in clauses if rule}
    return {
        "plans": plans,
        "plans_gained": now._count - before._count,
        "removed_rules": [source_of(rule) for key, rule in old.items() if key not in new],
        "added_rules": [(order, source_of(rule)) for key, (order, rule) in new.items() if key not in old],
        "functions": sorted(
            program.vocabulary.rule_functions.items() - program._origin.vocabulary.rule_functions.items()
        ),
    }


def read_learned(member: MemberCore, record: schema.ProgramRecord, terms: TermReader) -> None:
    """Give an agent that has its file's plans and rules the ones that it had."""
    if record.plans or record.plans_gained or record.added_rules or record.removed_rules or record.functions:
        _read_plans(own_program(member), record, terms)
        _read_rules(member, own_program(member), record)
    for event in record.announced:
        member.program.notify_when_posted(event)


def keep_sub_plans(member: MemberCore, running: Iterable[schema.PlanDefinition]) -> None:
    """Have the agent learn the sub-plans that its running plans were written with, if an edit has removed them."""
    for record in running:
        parts = (
            _by_position(member.program, record)
            if record.sub_plans is None
            else map(Plan.model_validate, record.sub_plans)
        )
        for part in reversed(list(parts)):
            known = member.program.table.by_event.get(trigger_key(part.trigger), {}).values()
            if signature(part) not in map(signature, known):
                own_program(member).add_plan(part, SELF, in_front=True)


def _by_position(program: Program, record: schema.PlanDefinition) -> list[Plan]:
    """List today's sub-plans for a plan from version 1, which named a scope after the plan's place in the file."""
    plan = Plan.model_validate(record.source)
    scope = plan.scope_terms[0] if plan.scope_terms else None
    if not isinstance(scope, Literal) or not (found := re.fullmatch(rf"{SCOPE}(\d+)", scope.name)):
        return []
    heads = signature(plan.trigger, plan.context)
    alike = [each for each in program.table.in_order() if signature(each.plan.trigger, each.plan.context) == heads]
    alike.sort(key=lambda entry: entry.place != int(found[1]))
    parts = list(flattened(alike[0].plan, found[1]))[1:] if alike else []
    return [part for _, part in sorted(parts, key=lambda part: -part[0])]


def _read_plans(program: OwnProgram, record: schema.ProgramRecord, terms: TermReader) -> None:
    table, count = program.table, program.table._count
    for learned in record.plans:
        plan, sources = Plan.model_validate(learned.source), terms.terms(learned.sources or [])
        if learned.number:
            Checker(program.vocabulary.catalogue).definition(plan)
            table._count = count + abs(learned.number) - 1
            program.add_plan(plan, sources, in_front=learned.number < 0)
        elif (entry := table.twin_of(plan)) is not None and learned.sources is None:
            program.remove_plan(entry)
        elif entry is not None:
            table.entries[entry.place] = entry._replace(sources=sources)
    table._count = count + max([record.plans_gained, *[abs(learned.number) for learned in record.plans]])


def _read_rules(member: MemberCore, program: OwnProgram, record: schema.ProgramRecord) -> None:
    for removed in map(Belief.model_validate, record.removed_rules):
        if (rule := program.twin_of(removed)) is not None:
            program.remove_rule(rule)
    for order, source in sorted(record.added_rules, key=lambda added: abs(added[0])):
        rule = Belief.model_validate(source)
        Checker(program.vocabulary.catalogue).definition(rule)
        if rule.head.key not in program.vocabulary.derived:
            member.beliefs.indexes.derive(rule.head.key, member.derived_facts)
        program.add_rule(rule, order)
    for key, predicate in record.functions:
        name, arity = split_key(key)
        program.add_function(Function(name=name, arity=arity, predicate=predicate))

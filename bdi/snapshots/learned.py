"""The plans and rules that an agent has gained or lost while running, as a difference from its program."""

from __future__ import annotations

from functools import partial
from typing import Any

from bdi.compiler.own_program import OwnProgram
from bdi.compiler.program import Program
from bdi.core.plan_library import own_program
from bdi.messaging.member import Member
from bdi.model import Belief, Function, Plan
from bdi.model.syntax import signature
from bdi.snapshots.places import as_json
from bdi.snapshots.terms import TermReader, TermWriter


def as_loaded(program: Program) -> Program:
    return program._origin if isinstance(program, OwnProgram) else program


def write_learned(program: Program, terms: TermWriter) -> dict[str, Any]:
    written: dict[str, Any] = {"announced": sorted(program._announced)}
    if not isinstance(program, OwnProgram):
        return written
    before, now = program._origin.table, program.table
    plans = [
        {
            "plan": as_json(entry.plan),
            "sources": terms.terms(now.entries[place].sources) if place in now.entries else None,
        }
        for place, entry in before.entries.items()
        if now.entries.get(place) is not entry
    ]
    added = [
        {
            "plan": as_json(entry.plan),
            "sources": terms.terms(entry.sources),
            "number": abs(place) - before._count,
            "in front": place < 0,
        }
        for place, entry in now.entries.items()
        if place not in before.entries
    ]
    rules_before = [clause for key in program._clauses for clause in program._origin.clauses_of(key) if clause[1]]
    rules_now = [clause for clauses in program._clauses.values() for clause in clauses if clause[1]]
    old, new = {id(rule) for _, rule in rules_before}, {id(rule) for _, rule in rules_now}
    functions = program.vocabulary.rule_functions.items() - program._origin.vocabulary.rule_functions.items()
    return written | {
        "changed plans": plans,
        "added plans": added,
        "plans ever added": now._count - before._count,
        "removed rules": [as_json(rule) for _, rule in rules_before if rule and id(rule) not in new],
        "added rules": [[order, as_json(rule)] for order, rule in rules_now if rule and id(rule) not in old],
        "functions": sorted(functions),
    }


def read_learned(member: Member, data: dict[str, Any], terms: TermReader) -> None:
    if "added plans" in data:
        program = own_program(member)
        _read_plans(program, data, terms)
        _read_rules(member, program, data)
    for event in data["announced"]:
        member.program.announce(event)


def _read_plans(program: OwnProgram, data: dict[str, Any], terms: TermReader) -> None:
    table, count = program.table, program.table._count
    for change in data["changed plans"]:
        if (entry := table.twin_of(Plan.model_validate(change["plan"]))) is None:
            continue
        if change["sources"] is None:
            program.remove_plan(entry)
        else:
            table.entries[entry.place] = entry._replace(sources=terms.terms(change["sources"]))
    for added in data["added plans"]:
        table._count = count + added["number"] - 1
        program.add_plan(Plan.model_validate(added["plan"]), terms.terms(added["sources"]), in_front=added["in front"])
    table._count = count + data["plans ever added"]


def _read_rules(member: Member, program: OwnProgram, data: dict[str, Any]) -> None:
    for removed in map(Belief.model_validate, data["removed rules"]):
        for _, rule in list(program.clauses_of(removed.head.key)):
            if rule is not None and signature(rule) == signature(removed):
                program.remove_rule(rule)
    for order, written in sorted(data["added rules"], key=lambda added: abs(added[0])):
        rule = Belief.model_validate(written)
        if rule.head.key not in program.vocabulary.derived:
            member.beliefs.indexes.derive(rule.head.key, partial(member.derived_facts, rule.head.key))
        program.add_rule(rule, order)
    for key, predicate in data["functions"]:
        name, _, arity = key.rpartition("/")
        program.add_function(Function(name=name, arity=int(arity), predicate=predicate))

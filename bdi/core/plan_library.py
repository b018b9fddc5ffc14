"""Changing an agent's plans and rules while it runs, and reading them as terms."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from bdi.compiler import frames
from bdi.compiler.checks import Checker
from bdi.compiler.own_program import OwnProgram
from bdi.compiler.plan_table import GIVEN_LABEL, PlanEntry, content_of, label_of
from bdi.compiler.quoting import Unquoter, is_code
from bdi.compiler.rules import is_rule
from bdi.compiler.runtime import untrusted
from bdi.compiler.sub_plans import trigger_key
from bdi.core.event_listeners import event_key
from bdi.language.loader import Loader
from bdi.language.parser import parse_expression
from bdi.model import Belief, Library, Plan
from bdi.model.definitions import Definition
from bdi.model.syntax import Literal
from bdi.terms import operators
from bdi.terms.literals import INDIRECT, SELF, literal, literal_parts, merged, outsider_of
from bdi.terms.printing import show
from bdi.terms.term import Nil, Struct, Term, TermError, Terms, Text, one_or_many, struct
from bdi.terms.unification import detached, resolve, unifiable

if TYPE_CHECKING:
    from bdi.core.agent_core import AgentCore


def own_program(core: AgentCore) -> OwnProgram:
    """Return the agent's program, after giving it a copy of its own if it still shares one."""
    if not isinstance(core.program, OwnProgram):
        core.use(OwnProgram(core.program))
    assert isinstance(core.program, OwnProgram)
    core.note_change(core.program)  # every change to it begins here
    return core.program


def place_of_step(core: AgentCore) -> tuple[str, int]:
    """Return the file and the line of the step that is running."""
    sites = map(frames.site_of, frames.stack(core.intention.frame))
    return next(((site.file, site.line) for site in sites if site and site.line), ("", 0))


def add_plans(core: AgentCore, plans: Term, source: Term, *, in_front: bool = False) -> None:
    """Add a plan or a list of them, each in braces or as text. If one has an error, none is added."""
    found = [plan for term in one_or_many(resolve(plans)) for plan in _plans_in(core, term)]
    for plan in found:
        check(core, plan)
    for plan in found:
        add_plan(core, plan, struct("source", detached((source,))), in_front=in_front)


def add_plan(core: AgentCore, plan: Plan, source: Term = SELF[0], *, in_front: bool = False) -> None:
    """Add a plan. One that the agent has already just gains the source."""
    program = own_program(core)
    table, label = program.table, label_of(plan)
    same = table.entries[table.labels[label]] if label in table.labels else None if label else table.twin_of(plan)
    if same is None:
        _tell_lifecycle(core, program.add_plan(plan, (source,), in_front=in_front))
    elif content_of(same.plan) == content_of(plan):
        table.entries[same.place] = same._replace(sources=merged(same.sources, (source,)))
    else:
        raise TermError(f"there is another plan with the label {label} already")


def remove_plans(core: AgentCore, labels: Term, source: Term) -> None:
    """Take the source from each plan, given by its label or in braces, and remove those that have none left."""
    for term in one_or_many(resolve(labels)):
        entry = _entry_named(core, term)
        if entry is not None and struct("source", (source,)) in entry.sources:
            program = own_program(core)
            if left := tuple([each for each in entry.sources if each.args != (source,)]):
                program.table.entries[entry.place] = entry._replace(sources=left)
            else:
                program.remove_plan(entry)
                _tell_lifecycle(core, entry)


def plan_term(core: AgentCore, entry: PlanEntry) -> Term:
    """Return a plan as a term, with its sources among its label's annotations."""
    (term,) = core.program.quoter(entry.plan)(core) or ()
    label = term.args[0]
    _, args, annots = ("", (), ()) if isinstance(label, Nil) else literal_parts(label)
    return struct(operators.PLAN, (literal(entry.label, args, merged(annots, entry.sources)), *term.args[1:]))


def relevant_plans(core: AgentCore, trigger: Term) -> list[Term]:
    """Return the plans whose trigger matches. As in Jason, a trigger with no source matches any source."""
    event, table = require_trigger(core, trigger), core.program.table
    key = event_key(event)
    if key == event.name:
        entries = [entry for entry in table.in_order() if entry.plan.trigger.operator == key]
    else:
        entries = [table.entries[place] for place in dict.fromkeys(table.places[id(p)] for p in table.plans_for(key))]
    terms = [plan_term(core, entry) for entry in entries]
    return [term for term in terms if term.args[1].name == event.name and _answers(term.args[1].args[0], event.args[0])]


def as_trigger(term: Term) -> Struct | None:
    """Return the term as a trigger, or None. `{+b}` is parsed as a body of one step, and counts too."""
    if is_code(term, operators.SEQUENCE) and len(term.args) == 1:
        term = term.args[0]
    is_trigger = isinstance(term, Struct) and len(term.args) == 1 and term.name in {"+", "-", *operators.GOAL_TRIGGERS}
    return term if is_trigger else None


def require_trigger(core: AgentCore, term: Term) -> Struct:
    """Return the trigger that is given in braces or as text, or raise TermError."""
    if type(term) is Text:
        _require_trusted(term, "read as a trigger")
        (term,) = core.program.queries("", "trigger").first(None, (), [parse_expression(f"{{{term}}}")])(core) or ()
    trigger = as_trigger(resolve(term))
    if trigger is None:
        raise TermError(f"{show(term)} is not a trigger, such as {{+!goal}}")
    return trigger


def add_rule(core: AgentCore, rule: Term | Belief, *, in_front: bool = True) -> None:
    """Add a rule, unless the agent has it already."""
    if not isinstance(rule, Belief):
        rule = Unquoter(rule, *place_of_step(core)).rule()
        check(core, rule)
    if own_program(core).twin_of(rule) is None:
        program, key = own_program(core), rule.head.key
        if key not in program.vocabulary.derived:
            core.beliefs.indexes.derive(key, core.derived_facts)
        program.add_rule(rule, core.beliefs[key].reserve_order(None if in_front else program.last_order + 1))
        core.beliefs[key].notify_watchers()


def remove_rule(core: AgentCore, term: Term) -> None:
    """Remove a rule, if the agent has it."""
    if (rule := own_program(core).twin_of(Unquoter(term, "", 0).rule())) is not None:
        own_program(core).remove_rule(rule)
        core.beliefs[rule.head.key].notify_watchers()


def rule_terms(core: AgentCore, key: str) -> list[Term]:
    """Return a predicate's rules as terms."""
    return [term for rule in _rules(core, key) for term in core.program.quoter(rule)(core) or ()]


def check(core: AgentCore, definition: Definition) -> None:
    """Check a new plan or rule as loading a file would, and raise an error if it can't be used."""
    supplied = {*core.functions, *core.actions}
    Checker(core.program.vocabulary.catalogue, supplied=supplied).definition(definition)
    if isinstance(definition, Plan) and definition.uses:
        Library(plans=(definition,), resources=core.program.library.resources)


def _plans_in(core: AgentCore, term: Term) -> Iterator[Plan]:
    if type(term) is not Text:
        yield _as_new(Unquoter(term, *place_of_step(core)).plan())
        return
    _require_trusted(term, "read as a plan")
    text = term.strip()
    text = text[1:-1].strip() if text.startswith("{") and text.endswith("}") else text
    for definition in Loader().parse(text if text.endswith((".", "}")) else f"{text} .", "<plan>", directives=False):
        if not isinstance(definition, Plan):
            raise TermError(f"{show(term)} is not a plan")
        yield _as_new(definition)


def _require_trusted(text: Text, role: str) -> None:
    if (sender := outsider_of(text)) is not None:
        raise untrusted(text, sender, role)


def _as_new(plan: Plan) -> Plan:
    """Return the plan without what another agent's table added to its label."""
    label = plan.label
    if label is None:
        return plan
    changes: dict[str, Any] = {"name": ""} if label.name.startswith(GIVEN_LABEL) else {}
    if label.annotations is not None:
        kept = [item for item in label.annotations.items if not (isinstance(item, Literal) and item.name == "source")]
        changes["annotations"] = label.annotations.model_copy(update={"items": tuple(kept)}) if kept else None
    return plan.model_copy(update={"label": label.model_copy(update=changes)})


def _entry_named(core: AgentCore, term: Term) -> PlanEntry | None:
    table = core.program.table
    if is_code(term, operators.PLAN) or as_trigger(term) is not None:
        plan = Unquoter(term, "", 0).plan()
        if not label_of(plan):
            return table.twin_of(plan)
        label = label_of(plan)
    else:
        label = term.removeprefix("@") if type(term) is Text else literal_parts(term)[0]
    return table.entries[table.labels[label]] if label in table.labels else None


def _answers(head: Term, event: Term) -> bool:
    if not isinstance(event, Struct | Text) or is_code(event, INDIRECT):
        return unifiable((event,), (head,))
    name, args, annots = literal_parts(event)
    sources: Terms = tuple([each for each in getattr(head, "annots", ()) if is_code(each, "source")])
    is_open = not any(is_code(each, "source") for each in annots)
    return unifiable((head,), (literal(name, args, (*annots, *sources) if is_open else annots),))


def _tell_lifecycle(core: AgentCore, entry: PlanEntry) -> None:
    core.lifecycle.plans_changed([trigger_key(part.trigger) for _, part in entry.parts])


def _rules(core: AgentCore, key: str) -> list[Belief]:
    return [rule for _, rule in core.program.clauses_of(key) if rule is not None and is_rule(rule)]

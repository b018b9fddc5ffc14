"""Plans, rules and modules."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

from bdi.compiler.builtins import Form
from bdi.compiler.quoting import is_code
from bdi.compiler.rules import is_rule
from bdi.core import plan_library
from bdi.core.agent_core import AgentCore
from bdi.core.event_listeners import event_key
from bdi.language.loader import Loader
from bdi.lifecycle.initial_goals import post_initial_goals
from bdi.lifecycle.modules import belief_revision
from bdi.model import Belief, Function, InitialGoal, Plan
from bdi.stdlib.registry import action
from bdi.terms import operators
from bdi.terms.literals import DEFAULT_NAMESPACE, literal_parts, split_name
from bdi.terms.printing import show
from bdi.terms.term import Atom, Term, TermError, Text, Var, make_list, struct
from bdi.terms.unification import unifiable, unify_each

_SELF = Atom("self")


@action(".add_plan", ends_turn=True)
def add_plan(core: AgentCore, plans: Term, source: Term = _SELF, place: Term = None) -> None:
    """`.add_plan(Plan, Source, begin)`: add a plan in braces, the text of one, or a list of them.

    It goes behind the others, unless the third argument is `begin`. The source is `self` unless one is given.
    """
    plan_library.add_plans(core, plans, source, in_front=place == "begin")


@action(".remove_plan", ends_turn=True)
def remove_plan(core: AgentCore, labels: Term, source: Term = _SELF) -> None:
    """`.remove_plan(Label, Source)`: take the source from a plan, or from a list of them. One with none left goes."""
    plan_library.remove_plans(core, labels, source)


@action(".relevant_plans")
def relevant_plans(core: AgentCore, trigger: Term, plans: Term, labels: Term = None) -> bool:
    """`.relevant_plans({+!goal}, Plans, Labels)`: the plans whose trigger matches, and their labels."""
    found = plan_library.relevant_plans(core, trigger)
    answer = make_list([make_list(found), make_list([plan.args[0] for plan in found])])
    return core.unify(make_list([plans, Var() if labels is None else labels]), answer)


@action(".relevant_plan", Form.SEARCH)
def relevant_plan(core: AgentCore, trigger: Term, plan: Term) -> Iterator[None]:
    """`.relevant_plan({+!goal}, Plan)`: each plan whose trigger matches; or, given a plan, its trigger."""
    if type(trigger) is Var and is_code(plan, operators.PLAN):
        return unify_each(trigger, (plan.args[1],), core.trail)
    return unify_each(plan, plan_library.relevant_plans(core, trigger), core.trail)


@action(".plan_label", Form.SEARCH)
def plan_label(core: AgentCore, plan: Term, label: Term) -> Iterator[None]:
    """`.plan_label(Plan, Label)`: the plan with that label, the label of that plan, or each plan with its label."""
    table = core.program.table
    if type(label) is Var and is_code(plan, operators.PLAN):
        return unify_each(label, (plan.args[0],), core.trail)
    if type(plan) is Var and type(label) is not Var:
        name = literal_parts(label)[0]
        entries = [table.entries[table.labels[name]]] if name in table.labels else []
        return unify_each(plan, [plan_library.plan_term(core, entry) for entry in entries], core.trail)
    terms = (plan_library.plan_term(core, entry) for entry in table.in_order())
    return unify_each(make_list([plan, label]), (make_list([term, term.args[0]]) for term in terms), core.trail)


@action(".list_plans", ends_turn=True)
def list_plans(core: AgentCore, trigger: Term = None) -> None:
    """Print every plan, or with `.list_plans({+!goal})` those for one trigger."""
    every = (plan_library.plan_term(core, entry) for entry in core.program.table.in_order())
    for plan in every if trigger is None else plan_library.relevant_plans(core, trigger):
        core.say(_as_written(plan))


@action(".relevant_rules", Form.VALUE)
def relevant_rules(core: AgentCore, head: Term) -> Term:
    """`.relevant_rules(Head, Rules)`: the rules whose head matches."""
    key = event_key(struct("+", (head,)))[1:]
    rules = [
        rule
        for each in ([key] if key else sorted(core.program.vocabulary.derived))
        for rule in plan_library.rule_terms(core, each)
    ]
    return make_list([rule for rule in rules if unifiable((head,), rule.args[:1])])


@action(".list_rules", ends_turn=True)
def list_rules(core: AgentCore) -> None:
    """Print every rule."""
    for key in sorted(core.program.vocabulary.derived):
        for rule in plan_library.rule_terms(core, key):
            core.say(_as_written(rule))


@action(".include", ends_turn=True, step_only=True)
def include(core: AgentCore, file: Term, namespace: Term = DEFAULT_NAMESPACE) -> None:
    """`.include("file.asl", Namespace)`: take in a file's beliefs, rules, plans and goals.

    If the namespace is a variable, it is given a new name.
    """
    if type(file) is not Text or not (type(namespace) is Var or isinstance(namespace, Text)):
        raise TermError(".include takes the name of a file, and perhaps a namespace")
    program = plan_library.own_program(core)
    loader = Loader([Path(source.file).parent for source in program.library.sources], program.serials)
    name = loader.new_namespace() if type(namespace) is Var else str(namespace)
    definitions = loader.read(loader.find(str(file), plan_library.place_of_step(core)[0], None), None, name)
    for definition in definitions:
        if not isinstance(definition, Belief | Plan | InitialGoal | Function):
            raise definition.error("a declaration can't be included while the agent runs; use { include(...) }")
        plan_library.check(core, definition)
    for definition in definitions:
        if isinstance(definition, Function):
            program.add_function(definition)
        elif isinstance(definition, Plan):
            plan_library.add_plan(core, definition)
        elif isinstance(definition, Belief) and is_rule(definition):
            plan_library.add_rule(core, definition, in_front=False)
    facts = [each for each in definitions if isinstance(each, Belief) and not is_rule(each)]
    belief_revision.take_in(core, [program.fact(fact, program.last_order + 1) for fact in facts])
    post_initial_goals(core, [each for each in definitions if isinstance(each, InitialGoal)])
    core.unify(namespace, Atom(name))


@action(".namespace", Form.SEARCH)
def namespace(core: AgentCore, name: Term) -> Iterator[None]:
    """`.namespace(Name)`: each namespace that has a belief in it."""
    names = dict.fromkeys(["default", *[split_name(key)[0] for key in core.predicates()]])
    return unify_each(name, [Atom(each) for each in names if not each.startswith("#")], core.trail)


@action(".namespace_set_prop")
def namespace_set_prop(core: AgentCore, name: Term, key: Term, value: Term) -> None:
    """`.namespace_set_prop(Namespace, Key, Value)`: keep a value with a namespace."""
    core.namespace_properties = core.namespace_properties or {}
    core.namespace_properties.setdefault(literal_parts(name)[0], {})[Atom(literal_parts(key)[0])] = value


@action(".namespace_get_prop", Form.SEARCH)
def namespace_get_prop(
    core: AgentCore, name: Term, key: Term, value: Term = None, default: Term = None
) -> Iterator[None]:
    """`.namespace_get_prop(Namespace, Key, Value, Default)`: the value for the key, or each key with its value."""
    kept = (core.namespace_properties or {}).get(literal_parts(name)[0], {})
    pairs = list(kept.items())
    if type(key) is not Var and key not in kept:
        # As in Jason, it succeeds with no value for a key that is not there.
        pairs = [(key, Var() if default is None else default)]
    wanted = struct("=", (key, Var() if value is None else value))
    return unify_each(wanted, [struct("=", pair) for pair in pairs], core.trail)


def _as_written(code: Term) -> str:
    return f"{show(code).removeprefix('{ ').removesuffix(' }')}."

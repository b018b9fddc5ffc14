"""Checks for variables that are used with no value, or only once."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterator
from functools import cache, partial

from bdi.language.namespaces import CONDITION_FIELDS
from bdi.model import Belief, ConditionalValue, Goal, InitialGoal, Motive, Plan
from bdi.model.definitions import Definition
from bdi.model.syntax import Achieve, Do, ListOf, Literal, Node, variables, walk
from bdi.tools.check.bindings import Bindings, occurrences
from bdi.tools.check.checked_agents import CheckedAgent
from bdi.tools.check.findings import Diagnostic
from bdi.tools.check.spelling import Spelling, suggesting

_NOT_CLAUSES = ("head", "trigger", "label", "context", "when", "motive", "body", "sub_plans")
_TRUTHS = ("True", "False")


def misused_variables(agent: CheckedAgent) -> Iterator[Diagnostic]:
    """Report variables that are unbound where a value is needed, are used only once, or are misspelt."""
    library, vocabulary = agent.library, agent.usage.program.vocabulary
    refused = {id(definition) for _, definition in agent.usage.errors}
    # A motive's `reconsider` and `on_deliberate` see the variables of its goals.
    of_goals: defaultdict[str, set[str]] = defaultdict(set)
    for goal in library.goals:
        of_goals[goal.motive.key if goal.motive else ""].update(variables(goal.head, goal.when, goal.motive))
    deliberated = {each.head.key: variables(each.reconsider, *each.on_deliberate or ()) for each in library.motives}
    for definition in (*library.beliefs, *library.initial_goals, *library.motives, *library.goals, *library.plans):
        if id(definition) in refused or agent.is_implicit(definition):
            continue
        uses: dict[str, list[Node]] = {}
        for name, node in occurrences(definition):
            uses.setdefault(name, []).append(node)
        if not uses:
            continue
        bindings, shared = Bindings(vocabulary), set[str]()
        if isinstance(definition, Motive):
            shared = of_goals[definition.head.key]
            _follow_declaration(bindings, definition, shared)
            shared = shared | set(variables(definition.reconsider))
        elif isinstance(definition, Goal):
            shared = set(deliberated[definition.motive.key] if definition.motive else ())
            _follow_declaration(bindings, definition, ())
        elif isinstance(definition, Plan):
            _follow_plan(bindings, definition)
        elif isinstance(definition, Belief):
            _follow_rule(bindings, definition)
        yield from _diagnostics(definition, uses, bindings, shared)


def _follow_rule(bindings: Bindings, rule: Belief) -> None:
    computed: list[Node] = []
    bindings.pattern(rule.head, defers=computed)
    bindings.condition(rule.condition)
    for node in computed:
        bindings.value(node)


def _follow_plan(bindings: Bindings, plan: Plan) -> None:
    bindings.bind(variables(plan.trigger, plan.label))
    bindings.condition(plan.context)
    _follow_clauses(bindings, plan, ())
    for sub_plan in plan.sub_plans:
        with bindings.scope():
            _follow_plan(bindings, sub_plan)
    bindings.steps(plan.body)


def _follow_declaration(bindings: Bindings, declaration: Goal | Motive, of_goals: Collection[str]) -> None:
    bindings.bind(variables(declaration.head, getattr(declaration, "motive", None)))
    bindings.condition(declaration.when)
    _follow_clauses(bindings, declaration, of_goals)


def _follow_clauses(bindings: Bindings, definition: Definition, of_goals: Collection[str]) -> None:
    for field, clause in vars(definition).items():
        if field in _NOT_CLAUSES or not clause or not isinstance(clause, Node | tuple):
            continue
        with bindings.scope("a value that it gets in one clause is not seen outside that clause"):
            bindings.bind(of_goals if field in ("reconsider", "on_deliberate") else ())
            if field in CONDITION_FIELDS[type(definition)]:
                bindings.condition(getattr(definition, field))
            elif isinstance(clause, ConditionalValue):
                bindings.condition(clause.condition)
                bindings.value(clause.value)
            elif isinstance(clause, Node):
                bindings.value(clause)
            elif field == "uses":
                for resource in clause:
                    bindings.value(resource)
            else:
                bindings.steps(clause)


def _diagnostics(
    definition: Definition, uses: dict[str, list[Node]], bindings: Bindings, shared: set[str]
) -> Iterator[Diagnostic]:
    file, spelling = definition.file, Spelling(uses)
    explained = shared | bindings.in_code
    for name in (name for name in _TRUTHS if name in uses):
        explained.add(name)
        yield Diagnostic("misspelt", file, uses[name][0], f"{name} is a variable; did you mean {name.lower()}?")
    for variable, reason in {each.name: (each, reason) for each, reason in reversed(bindings.unbound)}.values():
        if (name := variable.name) in _TRUTHS:
            continue
        meant = "" if reason else spelling.likeliest(name)
        advice = suggesting(meant) or (f": {reason}" if reason else _for_unbound(name, uses))
        explained |= {name, meant}
        yield Diagnostic("unbound-variable", file, variable, f"{name} has no value here{advice}")
    argument_names = cache(partial(_argument_names, definition))
    # Of two that are alike and each used once, the later is taken for the slip.
    for name, nodes in reversed(uses.items()):
        if len(nodes) > 1 or name.startswith("_") or name in explained:
            continue
        meant = next(iter(spelling.slips(name)), "")
        if meant:
            explained.add(meant)
            yield Diagnostic("misspelt", file, nodes[0], f"{name} is used only once; did you mean {meant}?")
        elif name not in argument_names():
            advice = f"if any value will do, write _{name}"
            if _is_lone_in_a_fact(definition):
                advice = f"a name starts in lower case, as in {name[0].lower()}{name[1:]}; {advice}"
            message = f"{name} is a variable that is used only once; {advice}"
            yield Diagnostic("single-use-variable", file, nodes[0], message)


def _for_unbound(name: str, uses: dict[str, list[Node]]) -> str:
    if len(uses[name]) > 1:
        return "; put what gives it one before this"
    return f"; give it one first, or if it is a name, write {name[0].lower()}{name[1:]}"


def _is_lone_in_a_fact(definition: Definition) -> bool:
    """Return whether it is a fact or initial goal with one variable, as in `likes(John, mary)`."""
    is_fact = isinstance(definition, InitialGoal) or (isinstance(definition, Belief) and definition.condition is None)
    return is_fact and len(variables(definition)) == 1


def _argument_names(definition: Definition) -> Collection[str]:
    """Return the variables that may be there only to name an argument.

    Those in a declaration's head may. In an `.asl` file, so may those in any head or in a pattern with several
    arguments, as is the custom in AgentSpeak.
    """
    if isinstance(definition, Goal | Motive):
        return variables(definition.head)
    if not definition.file.endswith(".asl") or _is_lone_in_a_fact(definition):
        return ()
    nodes = list(walk(definition))
    heads = [node.trigger if isinstance(node, Plan) else node.head for node in nodes if isinstance(node, Plan | Belief)]
    actions = [node.formula for node in nodes if isinstance(node, Do) and "." not in getattr(node.formula, "name", ".")]
    goals = [node.goal for node in nodes if isinstance(node, Achieve | InitialGoal)]
    patterns = [
        node for node in nodes if isinstance(node, ListOf) or (isinstance(node, Literal) and len(node.args) > 1)
    ]
    return set(variables(*heads, *patterns)) - set(variables(*actions, *goals))

"""Variables that are used with no value, or only once."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterator
from functools import partial

from bdi.checking.bindings import Bindings, occurrences
from bdi.checking.findings import Alarm
from bdi.checking.spelling import Spelling
from bdi.checking.subjects import Subject
from bdi.language.namespaces import CONDITION_FIELDS
from bdi.model import Belief, Estimate, Goal, InitialGoal, Motive, Plan
from bdi.model.definitions import Definition
from bdi.model.syntax import Node, variables, walk

_NOT_CLAUSES = ("head", "trigger", "label", "context", "when", "motive", "body", "sub_plans")


def misused_variables(subject: Subject) -> Iterator[Alarm]:
    library, vocabulary = subject.library, subject.survey.program.vocabulary
    refused = {id(definition) for _, definition in subject.survey.errors}
    # A motive's `reconsider` and `on_deliberate` see the variables of its goals.
    of_goals: defaultdict[str, set[str]] = defaultdict(set)
    for goal in library.goals:
        of_goals[goal.motive.key if goal.motive else ""].update(variables(goal.head, goal.when, goal.motive))
    deliberated = {each.head.key: variables(each.reconsider, *each.on_deliberate or ()) for each in library.motives}
    for definition in (*library.beliefs, *library.initial_goals, *library.motives, *library.goals, *library.plans):
        if id(definition) in refused or subject.is_generated(definition):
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
        yield from _alarms(definition, uses, bindings, shared)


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
        with bindings.apart():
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
        with bindings.apart("a value that it gets in one clause is not seen outside that clause"):
            bindings.bind(of_goals if field in ("reconsider", "on_deliberate") else ())
            if field in CONDITION_FIELDS[type(definition)]:
                bindings.condition(getattr(definition, field))
            elif isinstance(clause, Estimate):
                bindings.condition(clause.condition)
                bindings.value(clause.value)
            elif isinstance(clause, Node):
                bindings.value(clause)
            elif field == "uses":
                for resource in clause:
                    bindings.value(resource)
            else:
                bindings.steps(clause)


def _alarms(
    definition: Definition, uses: dict[str, list[Node]], bindings: Bindings, shared: set[str]
) -> Iterator[Alarm]:
    alarm, spelling = partial(_alarm, definition.file), Spelling(uses)
    explained = shared | bindings.in_code
    for variable, reason in {each.name: (each, reason) for each, reason in reversed(bindings.unbound)}.values():
        name = variable.name
        guess = "" if reason else spelling.guess(name)
        advice = guess or (f": {reason}" if reason else _for_unbound(name, uses))
        explained |= {name, guess.removeprefix("; did you mean ").removesuffix("?")}
        yield alarm("unbound-variable", variable, f"{name} has no value here{advice}")
    parameters = _parameters(definition)
    # Of two that are alike and each used once, the later is taken for the slip.
    for name, nodes in reversed(uses.items()):
        if len(nodes) > 1 or name.startswith("_") or name in explained:
            continue
        meant = next(iter(spelling.slips(name)), "")
        if meant:
            explained.add(meant)
            yield alarm("misspelt", nodes[0], f"{name} is used only once; did you mean {meant}?")
        elif name not in parameters:
            advice = f"if any value will do, write _{name}"
            if isinstance(definition, InitialGoal | Belief) and getattr(definition, "condition", None) is None:
                advice = f"a name starts in lower case, as in {name[0].lower()}{name[1:]}; {advice}"
            yield alarm("single-use-variable", nodes[0], f"{name} is a variable that is used only once; {advice}")


def _alarm(file: str, name: str, at: Node, message: str) -> Alarm:
    return Alarm(name, file, at, message)


def _for_unbound(name: str, uses: dict[str, list[Node]]) -> str:
    if len(uses[name]) > 1:
        return "; put what gives it one before this"
    return f"; give it one first, or if it is a name, write {name[0].lower()}{name[1:]}"


def _parameters(definition: Definition) -> Collection[str]:
    """Variables that are there to name an argument: a declaration's; and by custom in `.asl` files, any head's."""
    if isinstance(definition, Goal | Motive):
        return variables(definition.head)
    if not definition.file.endswith(".asl"):
        return ()
    if isinstance(definition, Belief):
        return variables(definition.head if definition.condition else None)
    return variables(*[plan.trigger for plan in walk(definition) if isinstance(plan, Plan)])

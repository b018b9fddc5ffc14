"""Calls that nothing answers, and names that stand where a number is needed."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from itertools import chain
from pathlib import Path

from bdi.compiler.checks import HostCall
from bdi.explain.condition_text import written
from bdi.host.loading import could_be_a_goal, host_calls, no_such_internal
from bdi.host.required_calls import CallShape, wrong_count
from bdi.model import LoadError, Plan
from bdi.model.definitions import Definition
from bdi.model.syntax import Expression, Literal, Number, String, is_operation, variables, walk
from bdi.stdlib import CATALOGUE
from bdi.terms import operators
from bdi.tools.check.checked_agents import CheckedAgent
from bdi.tools.check.discovery import is_test_file
from bdi.tools.check.findings import Diagnostic
from bdi.tools.check.spelling import Spelling, arity_of, name_of

_NEVER_THE_HOSTS = ("print", "println", "my_name", "findall", "stopMAS")


def refusals(subject: CheckedAgent) -> Iterator[Diagnostic]:
    """All that the compiler would refuse, and not just the first."""
    for error, definition in subject.usage.errors:
        yield Diagnostic.of(error, definition.file, _name_for(error, definition))
    if subject.usage.errors:
        return
    try:
        if subject.usage.program.observes:
            host_calls(subject.library)
        if subject.has_tests and is_test_file(Path(subject.file)):
            from bdi.testing.plan_steps import suite_of

            suite_of(subject.library, subject.file)
    except LoadError as error:
        yield Diagnostic.of(error, subject.file)


def _name_for(error: LoadError, definition: Definition) -> str:
    for node in walk(definition):
        if isinstance(node, Literal) and "." in node.name and (node.line, node.column) == (error.line, error.column):
            builtin = CATALOGUE.actions.get(node.name) or CATALOGUE.functions.get(node.name)
            if builtin is None:
                return "unknown-action"
            if len(node.args) not in builtin.arities:
                return "wrong-arity"
    return "load-error"


def unanswered_calls(subject: CheckedAgent) -> Iterator[Diagnostic]:
    is_function = subject.usage.program.vocabulary.is_function
    calls = [
        (call, definition)
        for call, definition in subject.usage.host_calls
        if not is_function(call.literal) and call.literal.key not in subject.host.functions
    ]
    # A test's actions are all fakes.
    if subject.host.actions is not None and not subject.has_tests:
        return _missing(subject, calls)
    dotted = [(call, definition) for call, definition in calls if call.literal.name.startswith(".")]
    others = [(call, definition) for call, definition in calls if not call.literal.name.startswith(".")]
    return chain(_unknown_internal(subject, dotted), _suspect(subject, others))


def _unknown_internal(subject: CheckedAgent, calls: list[tuple[HostCall, Definition]]) -> Iterator[Diagnostic]:
    """A name with a leading dot is not taken on trust, since it is more often a slip than the host's own."""
    nodes = walk(*subject.library.plans) if calls and subject.has_tests else ()
    fakes = [node for node in nodes if isinstance(node, Literal) and node.name == "test.fake" and node.args]
    faked = {getattr(fake.args[0], "name", "") for fake in fakes}
    for (call, is_step), definition in calls:
        if not (subject.is_given(call.key) or call.name in faked or call.name in (subject.host.actions or ())):
            cause = no_such_internal(call.name, is_step, ())
            advice = f"{' If' if cause.endswith('?') else '; if'} the host has it, say `// bdi: given {call.name}`"
            is_slip = bool(Spelling([f"{name}/{len(call.args)}" for name in CATALOGUE.actions]).slips(call.key))
            yield Diagnostic("unknown-action", definition.file, call, cause + advice, "error" if is_slip else "warning")


def _missing(subject: CheckedAgent, calls: list[tuple[HostCall, Definition]]) -> Iterator[Diagnostic]:
    actions = subject.host.actions or {}
    action_names, functions = Spelling(actions), Spelling(sorted(subject.host.functions))
    for (call, is_step), definition in calls:
        name, count = call.full_name, len(call.args)
        if is_step and name in actions:
            if (cause := wrong_count(actions[name], CallShape.of(call))) is None:
                continue
            kind, message = "wrong-arity", cause
        elif others := functions.other_arities(call.key):
            wanted = " or ".join(map(arity_of, others))
            kind, message = "wrong-arity", f"the function {name} takes {wanted} argument(s), not {count}"
        elif name.startswith("."):
            kind, message = "unknown-action", no_such_internal(name, is_step, {*actions, *subject.host.functions})
        else:
            advice = _lost_prefix(subject, call) or action_names.guess(name) if is_step else functions.guess(call.key)
            what = "action" if is_step else "function"
            kind, message = "unknown-action", f"the host has no {what} {call.key}{advice or '; define it there'}"
        yield Diagnostic(kind, definition.file, call, message, "error")


def _lost_prefix(subject: CheckedAgent, call: Literal) -> str:
    if could_be_a_goal(subject.usage.program, call):
        return f"; to post the goal, write !{call.name}"
    builtin = CATALOGUE.actions.get(f".{call.name}")
    return f"; the internal action is .{call.name}" if builtin and len(call.args) in builtin.arities else ""


def _suspect(subject: CheckedAgent, calls: list[tuple[HostCall, Definition]]) -> Iterator[Diagnostic]:
    """With no host to ask, a call is taken on trust unless the program itself speaks against it."""
    counts = Counter(call.literal.key for call, _ in calls)
    spelling, usage = Spelling(counts), subject.usage
    wrapped = {call.literal.key for call, definition in calls if _is_plan_for(definition, call.literal)}
    for (call, is_step), definition in calls:
        key = call.key
        if subject.is_given(key):
            continue
        # A goal that is posted in the usual way may well share its name with an action.
        is_posted = key in usage.goals.wanted or key in subject.received.posted or subject.is_given(key, "!")
        is_lost_goal = key in usage.goals.supplied and key not in wrapped and not is_posted
        if is_step and (is_lost_goal or call.name in _NEVER_THE_HOSTS) and (advice := _lost_prefix(subject, call)):
            fault = f"this calls an action of the host{advice}; if that is meant, say `// bdi: given {call.name}`"
            yield Diagnostic("unknown-action", definition.file, call, fault)
        elif not is_step and not call.args:
            message = f"{call.name} is a name, and a number is needed here{_for_a_value(call)}"
            yield Diagnostic("compared-with-number", definition.file, call, message)
        elif counts[key] == 1 and (meant := [other for other in spelling.slips(key) if counts[other] > 1]):
            message = f"{call.name} is called only here; did you mean {name_of(meant[0])}?"
            yield Diagnostic("misspelt", definition.file, call, message)


def _is_plan_for(definition: Definition, call: Literal) -> bool:
    return isinstance(definition, Plan) and definition.trigger.literal.name == call.name


def names_as_numbers(subject: CheckedAgent) -> Iterator[Diagnostic]:
    for comparison, definition in subject.usage.comparisons:
        for name, other in (comparison.operands, comparison.operands[::-1]):
            is_number = isinstance(other, Number) or is_operation(other, *operators.ARITHMETIC)
            is_order = comparison.operator in ("<", "<=", ">", ">=")
            is_belief = isinstance(name, Literal) and _has_value(subject, name)
            if not _is_no_number(subject, name) or not (is_number or (is_order and is_belief and variables(other))):
                continue
            # Any other term is above every number.
            above = (">", ">=") if name is comparison.operands[0] else ("<", "<=")
            verdict = "always" if comparison.operator in (*above, "\\==") else "never"
            kind = "a string" if isinstance(name, String) else "a name"
            effect = "is an error" if is_order and isinstance(name, String) else f"{verdict} holds"
            fault = f"{written(name)} is {kind}, so against a number this {effect}"
            yield Diagnostic("compared-with-number", definition.file, name, fault + _for_a_value(name))


def _is_no_number(subject: CheckedAgent, node: Expression) -> bool:
    if not isinstance(node, Literal):
        return isinstance(node, String)
    if not subject.usage.program.vocabulary.is_belief(node) or subject.is_given(node.key):
        return False
    # With arguments it may be the function of a host that we don't know.
    return not node.args or subject.host.actions is not None or _has_value(subject, node)


def _has_value(subject: CheckedAgent, name: Literal) -> bool:
    """Whether there is a belief with that name and one more argument."""
    key = f"{name.full_name}/{len(name.args) + 1}"
    return subject.usage.beliefs.count(key) > 0 or key in subject.host.given


def _for_a_value(name: Expression) -> str:
    if not isinstance(name, Literal):
        return "; write the number without quotes"
    args = "".join(f"{written(arg)}, " for arg in name.args)
    return f"; to get a belief's value, write {name.full_name}({args}X) and use X"

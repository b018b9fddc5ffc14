"""Checks for load errors, calls of actions and functions that don't exist, and names used as numbers."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from itertools import chain
from pathlib import Path

from bdi.compiler.checks import HostCall
from bdi.explain.condition_text import written
from bdi.host.actions.required_calls import CallShape, could_be_a_goal, no_such_internal, wrong_count
from bdi.host.loading import host_calls
from bdi.model import LoadError, Plan
from bdi.model.definitions import Definition
from bdi.model.syntax import Expression, Literal, Number, String, is_operation, variables, walk
from bdi.stdlib import CATALOGUE
from bdi.terms import operators
from bdi.tools.check.checked_agents import CheckedAgent
from bdi.tools.check.discovery import is_test_file
from bdi.tools.check.findings import Diagnostic, warning
from bdi.tools.check.spelling import Spelling, arity_of, name_of

_LIKELY_INTERNAL = ("print", "println", "my_name", "findall", "stopMAS")


def load_errors(agent: CheckedAgent) -> Iterator[Diagnostic]:
    """Report each definition that the compiler would refuse, where loading stops at the first."""
    for error, definition in agent.usage.errors:
        yield Diagnostic.of(error, definition.file, _name_for(error, definition))
    if agent.usage.errors:
        return
    try:
        if agent.usage.program.observes:
            host_calls(agent.library)
        if agent.has_tests and is_test_file(Path(agent.file)):
            from bdi.testing.plan_steps import suite_of

            suite_of(agent.library, agent.file)
    except LoadError as error:
        yield Diagnostic.of(error, agent.file)


def _name_for(error: LoadError, definition: Definition) -> str:
    """Return the name of the finding that fits a compiler's error."""
    for node in walk(definition):
        if isinstance(node, Literal) and "." in node.name and (node.line, node.column) == (error.line, error.column):
            builtin = CATALOGUE.actions.get(node.name) or CATALOGUE.functions.get(node.name)
            if builtin is None:
                return "unknown-action"
            if len(node.args) not in builtin.arities:
                return "wrong-arity"
    return "load-error"


def unanswered_calls(agent: CheckedAgent) -> Iterator[Diagnostic]:
    """Report calls that the host can't answer or, if the host is not known, that look like mistakes."""
    is_function = agent.usage.program.vocabulary.is_function
    calls = [
        (call, definition)
        for call, definition in agent.usage.host_calls
        if not is_function(call.literal) and call.literal.key not in agent.host.functions
    ]
    # A test's actions are all fakes.
    if agent.host.actions is not None and not agent.has_tests:
        return _missing(agent, calls)
    dotted = [(call, definition) for call, definition in calls if call.literal.name.startswith(".")]
    others = [(call, definition) for call, definition in calls if not call.literal.name.startswith(".")]
    return chain(_unknown_internal(agent, dotted), _suspicious_calls(agent, others))


def _unknown_internal(agent: CheckedAgent, calls: list[tuple[HostCall, Definition]]) -> Iterator[Diagnostic]:
    """Report unknown names with a leading dot, which are more often slips than the host's own actions."""
    nodes = walk(*agent.library.plans) if calls and agent.has_tests else ()
    fakes = [node for node in nodes if isinstance(node, Literal) and node.name == "test.fake" and node.args]
    faked = {getattr(fake.args[0], "name", "") for fake in fakes}
    for (call, is_step), definition in calls:
        if not (agent.is_given(call.key) or call.name in faked or call.name in (agent.host.actions or ())):
            cause = no_such_internal(call.name, is_step, ())
            advice = f"{' If' if cause.endswith('?') else '; if'} the host has it, say `// bdi: given {call.name}`"
            is_slip = bool(Spelling([f"{name}/{len(call.args)}" for name in CATALOGUE.actions]).slips(call.key))
            yield Diagnostic("unknown-action", definition.file, call, cause + advice, "error" if is_slip else "warning")


def _missing(agent: CheckedAgent, calls: list[tuple[HostCall, Definition]]) -> Iterator[Diagnostic]:
    """Report calls that a known host doesn't have, or has with another number of arguments."""
    actions = agent.host.actions or {}
    action_names, functions = Spelling(actions), Spelling(sorted(agent.host.functions))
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
            kind, message = "unknown-action", no_such_internal(name, is_step, {*actions, *agent.host.functions})
        else:
            advice = _lost_prefix(agent, call) or action_names.guess(name) if is_step else functions.guess(call.key)
            what = "action" if is_step else "function"
            kind, message = "unknown-action", f"the host has no {what} {call.key}{advice or '; define it there'}"
        yield Diagnostic(kind, definition.file, call, message, "error")


def _lost_prefix(agent: CheckedAgent, call: Literal) -> str:
    """Return advice if the call would make sense with `!` or `.` before it, or else ""."""
    if could_be_a_goal(agent.usage.program, call):
        return f"; to post the goal, write !{call.name}"
    builtin = CATALOGUE.actions.get(f".{call.name}")
    return f"; the internal action is .{call.name}" if builtin and len(call.args) in builtin.arities else ""


def _suspicious_calls(agent: CheckedAgent, calls: list[tuple[HostCall, Definition]]) -> Iterator[Diagnostic]:
    """Report calls to an unknown host that the program itself suggests are mistakes."""
    counts = Counter(call.literal.key for call, _ in calls)
    spelling, usage = Spelling(counts), agent.usage
    wrapped = {call.literal.key for call, definition in calls if _is_plan_for(definition, call.literal)}
    for (call, is_step), definition in calls:
        key = call.key
        if agent.is_given(key):
            continue
        # A goal that is posted in the usual way may well share its name with an action.
        is_posted = key in usage.goals.wanted or key in agent.received.posted or agent.is_given(key, "!")
        is_lost_goal = key in usage.goals.supplied and key not in wrapped and not is_posted
        if is_step and (is_lost_goal or call.name in _LIKELY_INTERNAL) and (advice := _lost_prefix(agent, call)):
            fault = f"this calls an action of the host{advice}; if that is meant, say `// bdi: given {call.name}`"
            yield warning("unknown-action", definition, call, fault)
        elif not is_step and not call.args:
            message = f"{call.name} is a name, and a number is needed here{_for_a_value(call)}"
            yield warning("compared-with-number", definition, call, message)
        elif counts[key] == 1 and (meant := [other for other in spelling.slips(key) if counts[other] > 1]):
            message = f"{call.name} is called only here; did you mean {name_of(meant[0])}?"
            yield warning("misspelt", definition, call, message)


def _is_plan_for(definition: Definition, call: Literal) -> bool:
    return isinstance(definition, Plan) and definition.trigger.literal.name == call.name


def names_as_numbers(agent: CheckedAgent) -> Iterator[Diagnostic]:
    """Report comparisons of a number with a name or a string, as in `battery < 20`."""
    for comparison, definition in agent.usage.comparisons:
        for name, other in (comparison.operands, comparison.operands[::-1]):
            is_number = isinstance(other, Number) or is_operation(other, *operators.ARITHMETIC)
            is_order = comparison.operator in ("<", "<=", ">", ">=")
            is_belief = isinstance(name, Literal) and _has_value(agent, name)
            if not _is_no_number(agent, name) or not (is_number or (is_order and is_belief and variables(other))):
                continue
            # Any other term is above every number.
            above = (">", ">=") if name is comparison.operands[0] else ("<", "<=")
            verdict = "always" if comparison.operator in (*above, "\\==") else "never"
            kind = "a string" if isinstance(name, String) else "a name"
            effect = "is an error" if is_order and isinstance(name, String) else f"{verdict} holds"
            fault = f"{written(name)} is {kind}, so against a number this {effect}"
            yield warning("compared-with-number", definition, name, fault + _for_a_value(name))


def _is_no_number(agent: CheckedAgent, node: Expression) -> bool:
    if not isinstance(node, Literal):
        return isinstance(node, String)
    if not agent.usage.program.vocabulary.is_belief(node) or agent.is_given(node.key):
        return False
    # With arguments it may be the function of a host that we don't know.
    return not node.args or agent.host.actions is not None or _has_value(agent, node)


def _has_value(agent: CheckedAgent, name: Literal) -> bool:
    """Return whether there is a belief with that name and one more argument."""
    key = f"{name.full_name}/{len(name.args) + 1}"
    return agent.usage.beliefs.count(key) > 0 or key in agent.host.given


def _for_a_value(name: Expression) -> str:
    if not isinstance(name, Literal):
        return "; write the number without quotes"
    args = "".join(f"{written(arg)}, " for arg in name.args)
    return f"; to get a belief's value, write {name.full_name}({args}X) and use X"

"""Checks for goals that can't be generated, and for alternatives that would all be carried out."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator

from bdi.model import Goal, Motive
from bdi.model.syntax import Expression, Literal, Variable, all_of, is_operation, signature, variables, walk
from bdi.terms import operators
from bdi.tools.check.bindings import bound_by
from bdi.tools.check.checked_agents import CheckedAgent
from bdi.tools.check.findings import Diagnostic, warning
from bdi.tools.check.internal_actions import is_pure_function
from bdi.tools.check.spelling import Spelling


def unbound_heads(agent: CheckedAgent) -> Iterator[Diagnostic]:
    """Report generated goals whose head has a variable that gets no value, unless the goal is also posted."""
    vocabulary = agent.usage.program.vocabulary
    motives = {motive.head.key: motive for motive in agent.library.motives}
    posted = {*agent.usage.goals.wanted, *agent.received.posted}
    for goal in agent.library.goals:
        key = goal.head.key
        if not goal.is_generated or key in posted or agent.is_given(key, "!") or agent.is_in_code(key):
            continue
        if goal.when is None and goal.maintain is None and agent.is_open:
            continue
        bound = bound_by(goal.when, vocabulary)
        if goal.motive is not None and not set(variables(goal.motive)) <= set(variables(goal.when)):
            motive = motives[goal.motive.key]
            felt = bound_by(all_of(motive.when, motive.intensity.condition if motive.intensity else None), vocabulary)
            for its, ours in zip(motive.head.args, goal.motive.args, strict=True):
                bound |= set(variables(ours)) if set(variables(its)) <= felt else set()
        unbound = [
            node for node in walk(*goal.head.args) if isinstance(node, Variable) and node.name not in bound - {"_"}
        ]
        for variable in unbound[:1]:
            name = variable.name
            if goal.when is None:
                advice = "; add a `when` that gives it one"
            elif name in variables(goal.when):
                advice = "; `not` and comparisons give none, so add a belief that does to its `when`"
            else:
                advice = Spelling(variables(goal.when)).guess(name) or "; name it in a belief of its `when`"
            fault = f"{goal.head.name} is never generated, because {name} gets no value"
            yield warning("unbound-head", goal, variable, fault + advice)


def motives_never_off(agent: CheckedAgent) -> Iterator[Diagnostic]:
    """Report motives that nothing can turn off, so that achieving one alternative doesn't end the others."""
    alternatives: defaultdict[str, dict[object, Goal]] = defaultdict(dict)
    posted = agent.usage.goals.wanted
    for goal in agent.library.goals:
        # A `drop` or a shared target ends one when the other is achieved. One that recurs or is posted is meant to run.
        is_lasting = not (goal.drop or goal.every or goal.schedule or goal.maintain)
        if goal.motive is not None and is_lasting and goal.head.key not in posted:
            alternatives[goal.motive.key].setdefault(signature(goal.target) if goal.target else id(goal), goal)
    changes = _ChangeSearch(agent)
    for motive in agent.library.motives:
        goals = list(alternatives[motive.head.key].values())
        if len(goals) > 1 and not changes.can_go_off(motive):
            names = " and ".join(goal.head.name for goal in goals[:2])
            cause = "nothing can make its conditions false" if motive.when or motive.intensity else "it has no `when`"
            fault = f"{motive.head.name} is never off, because {cause}, so {names} are both carried out"
            yield warning(
                "motive-never-off", motive, motive.head, fault, "give it a `when` that achieving one makes false"
            )


class _ChangeSearch:
    """Finds out whether anything can change the beliefs that a motive depends on."""

    def __init__(self, agent: CheckedAgent) -> None:
        self._agent = agent
        self._rules = agent.library.rules_by_key()
        self._steady: set[tuple[str, bool | None]] = set()

    def can_go_off(self, motive: Motive) -> bool:
        """Return whether some change of beliefs could make the motive's `when` false or lower its intensity."""
        # An intensity can fall by a change either way, which None stands for.
        pending: list[tuple[Expression | None, bool | None]] = [(motive.when, True)]
        pending += [(motive.intensity.value, None), (motive.intensity.condition, None)] if motive.intensity else []
        opened: set[tuple[str, bool | None]] = set()
        for node, sign in pending:
            if is_operation(node, *operators.LOGIC):
                inner = sign if sign is None or node.operator != "not" else not sign
                pending += [(operand, inner) for operand in node.operands]
            elif any(isinstance(each, Literal) and _is_opaque(each) for each in walk(node)):
                return True
            elif isinstance(node, Literal) and (node.key, sign) not in opened and (node.key, sign) not in self._steady:
                opened.add((node.key, sign))
                if node.key not in ("true/0", "false/0") and self._can_change(node.key, sign):
                    return True
                pending += [(rule.condition, sign) for rule in self._rules.get(node.key, ())]
        self._steady |= opened
        return False

    def _can_change(self, key: str, sign: bool | None) -> bool:
        agent, usage = self._agent, self._agent.usage
        if agent.is_given(key) or agent.is_in_code(key) or usage.uses_data_as_code:
            return True
        if key in agent.received.told or key in agent.received.untold:
            return True
        if agent.is_open and key not in self._rules:
            return True
        is_replaced = key in usage.program.singles and key in usage.changed
        return key in usage.removed or is_replaced or (sign is not True and key in usage.changed)


def _is_opaque(literal: Literal) -> bool:
    """Return whether the beliefs that the literal depends on can't be told from the text."""
    return ("." in literal.name and not is_pure_function(literal)) or literal.has_variable_namespace

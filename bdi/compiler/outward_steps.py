"""Finds, from a program's text, the host actions and messages that each goal can lead to."""

from __future__ import annotations

from collections.abc import Iterable

from bdi.compiler.program import OnDemand, Program
from bdi.model import Plan
from bdi.model.syntax import Achieve, Do, Literal, Update, Variable, walk

SENDING = (".send", ".broadcast", ".delegate")
"""The internal actions that are not repeatable."""


def outward_steps(program: Program) -> OnDemand[str, list[Literal]]:
    """Map each event, as in `+!pay/1`, to the actions and messages that its plans can lead to."""
    return OnDemand(lambda key: _reachable(program, program.plans_for(key)))


def is_outward(step: Literal) -> bool:
    """Return True if the step is an action of the host's, or sends a message."""
    return step.name in SENDING or not (step.name.startswith(".") or step.key in ("true/0", "false/0"))


def _reachable(program: Program, first: Iterable[Plan]) -> list[Literal]:
    plans = list(first)
    keys: set[str] = set()
    found: dict[str, Literal] = {}
    for plan in plans:
        for node in walk(plan):
            if not isinstance(node, Do | Achieve | Update):
                continue
            subject = node.formula if isinstance(node, Do) else node.goal if isinstance(node, Achieve) else node.belief
            if isinstance(subject, Variable) and "" not in keys:  # it could be anything
                keys.add("")
                plans += program.library.plans
            elif isinstance(subject, Literal) and type(node) is Do:
                if is_outward(subject):
                    found.setdefault(subject.key, subject)
            elif isinstance(subject, Literal):
                for sign in ("+!", "-!") if type(node) is Achieve else "+-":
                    if sign + subject.key not in keys:
                        keys.add(sign + subject.key)
                        plans += program.plans_for(sign + subject.key)
    return list(found.values())

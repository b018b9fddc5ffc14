"""Posting and dropping goals for the host. A managed goal is a `LiveGoal`, and a plain one is just an intention."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from numbers import Real
from typing import Any, TypeAlias

from bdi.compiler.checks import Checker
from bdi.compiler.frames import BOTTOM
from bdi.compiler.program import Program
from bdi.core import intention_control
from bdi.core.intention import Intention
from bdi.host.clause_keywords import as_number, clause_of
from bdi.language.clauses import read_clauses
from bdi.lifecycle.cycle import Reasoner
from bdi.lifecycle.goals import LiveGoal
from bdi.lifecycle.messages import GoalMessage
from bdi.lifecycle.reasons import Reason
from bdi.lifecycle.states import DROPPED
from bdi.model import Goal, Library
from bdi.model.errors import did_you_mean
from bdi.model.syntax import Literal
from bdi.terms.literals import SELF
from bdi.terms.term import Terms

HostGoal: TypeAlias = LiveGoal | Intention

_ADOPTABLE = {keyword: clause for keyword, clause in Goal.CLAUSES.items() if not clause.generates}
_BY_HOST = Reason("dropped_by_host")


def post(core: Reasoner, name: str, args: Terms, clauses: Mapping[str, Any]) -> HostGoal:
    key = f"+!{name}/{len(args)}"
    if key not in core.program.managed and not clauses:
        return core.start((core.code[key], BOTTOM, SELF, *args))
    amounts, amendments = read_goal_clauses(clauses)
    engine = core.lifecycle()
    spec, values = engine.specs.choose(core, key, args)
    if amendments or (amounts and not spec.waits):
        spec = engine.specs.amended(spec, amendments)
    return engine.subgoals.post(spec, values, args, SELF, amounts)


def drop(core: Reasoner, pursuit: HostGoal) -> None:
    if isinstance(pursuit, LiveGoal):
        core.lifecycle().send(GoalMessage("DELETE", pursuit, _BY_HOST, DROPPED))
    else:
        intention_control.drop(core, pursuit)


def check_clauses(program: Program, clauses: Mapping[str, Any], supplied: Collection[str]) -> None:
    """Raise now what a plan file with these clauses would raise when it was loaded."""
    if amendments := read_goal_clauses(clauses)[1]:
        goal = Goal(head=Literal(name="adopted"), file="<adopt>", **dict(amendments))
        Library(goals=(goal,), resources=program.library.resources)
        Checker(program.vocabulary.catalogue, supplied=supplied).definition(goal)


def read_goal_clauses(clauses: Mapping[str, Any]) -> tuple[dict[str, float], tuple[tuple[str, Any], ...]]:
    """The clauses that are numbers, and the rest as fields of a declaration."""
    amounts, written = {}, []
    for keyword, given in clauses.items():
        value = as_number(keyword, given)
        if keyword not in _ADOPTABLE:
            raise TypeError(f"adopt has no clause {keyword}{did_you_mean(keyword, _ADOPTABLE)}")
        clause = _ADOPTABLE[keyword]
        if clause.limits and isinstance(value, Real) and not isinstance(value, bool):
            low, high = clause.limits
            if not low <= float(value) <= high:
                raise ValueError(clause.out_of_range(value))
            amounts[keyword] = value if isinstance(value, int) else float(value)
        else:
            written.append(clause_of(keyword, value))
    return amounts, tuple(read_clauses("goal", written).items()) if written else ()

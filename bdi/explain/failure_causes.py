"""Sentences about the conditions behind a failure or a wait."""

from __future__ import annotations

from collections.abc import Callable

from bdi.compiler.term_shapes import expression_of, shape_of
from bdi.explain.agent_view import AgentView, key_of
from bdi.explain.condition_probe import Probe
from bdi.explain.conditions import Examiner
from bdi.explain.plans import need_lines, plan_lines
from bdi.explain.sentences import indented, lack_lines, place
from bdi.model.syntax import Expression, conjuncts, rewritten
from bdi.terms.literals import literal, literal_parts
from bdi.terms.operators import RELATIONS
from bdi.terms.term import Term, TermError, Terms, Var, deref
from bdi.trace.state_records import Data

ERRORS_OF_CONDITIONS = ("no_applicable", "no_relevant", "test_goal_failed", "constraint_failed")
_BY_PRESENT_BELIEFS = "By the beliefs of now, which may have changed since:"


def condition_lines(probe: Probe, condition: Term, where: Data) -> list[str]:
    """Say what a condition that is held as a term lacks, such as that of a `.wait` or a test goal."""
    terms: list[Term] = []
    try:
        expression = expression_of(shape_of(condition, terms, probe.program.vocabulary))
    except TermError:
        return []
    # A variable that occurs twice has to be one variable of the condition.
    names: dict[int, str] = {}
    renamed, values = {}, {}
    for at, term in enumerate(map(deref, terms)):
        own = f"{term.name}.{at}" if type(term) is Var else f".{at}"
        renamed[f"Value.{at}"] = name = names.setdefault(id(term), own) if type(term) is Var else own
        values[name] = term

    def placed(node: Expression) -> Expression:
        name = {"name": renamed[node.name]} if node.kind == "variable" else {}
        return node.model_copy(update={"line": where.get("line", 0), **name})

    lack = Examiner(probe, where.get("file", "")).lack(conjuncts(rewritten(expression, placed)), values)
    return [] if lack is None else lack_lines(lack, place(where))


def causes_of(view: AgentView, probe: Probe, failure: Data) -> list[str]:
    """Say what the conditions behind a failure lack. Return nothing for a failure with another cause."""
    code = view.term(failure["code"]) if "code" in failure else None
    if code is None:
        return []
    is_comparison = getattr(code, "name", "") in RELATIONS  # its message has the values already
    if failure["error"] == "test_goal_failed" or (failure["error"] == "constraint_failed" and not is_comparison):
        return condition_lines(probe, code, failure)
    if failure["error"] not in ("no_applicable", "no_relevant") or "bring itself about" in failure["message"]:
        return []
    if failure["message"].startswith("needs "):
        return need_lines(probe, code, positive=not failure["message"].startswith("needs not "))
    level = failure["stack"][0] if failure.get("stack") else {}
    if level.get("goal") != failure["code"]:
        is_test = not probe.program.has_plans(f"+!{key_of(code)}") and probe.program.has_plans(f"+?{key_of(code)}")
        return plan_lines(probe, code, "+?" if is_test else "+!")
    annots: Terms = tuple(view.term(level.get("annotations", "")) or ())
    return plan_lines(probe, literal(*literal_parts(code)[:2], annots), level["event"])


def past_causes(view: AgentView, failure: Data, position: int) -> list[str]:
    """Return `causes_of` an earlier failure, indented, by the beliefs at `position` if they are kept."""
    if "code" not in failure or failure["error"] not in ERRORS_OF_CONDITIONS:
        return []
    if "causes" in failure:
        return indented(failure["causes"])
    return in_hindsight(view, position, lambda probe: causes_of(view, probe, failure))


def in_hindsight(view: AgentView, position: int, explain: Callable[[Probe], list[str]]) -> list[str]:
    """Return the lines that `explain` gives for the beliefs at an earlier `position`, indented.

    If those beliefs are not kept, it is given the present ones, and a first line says so.
    """
    past = view.probe_at(position)
    probe = past or view.probe
    probe.has_read_beliefs = False
    lines = explain(probe)
    return indented([_BY_PRESENT_BELIEFS, *lines] if lines and past is None and probe.has_read_beliefs else lines)

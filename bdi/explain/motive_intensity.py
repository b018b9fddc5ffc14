"""Sentences about a motive's intensity, and the beliefs that give it."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

from bdi.core.failure import Failure
from bdi.explain.agent_view import AgentView, key_of
from bdi.explain.condition_probe import Unknown
from bdi.explain.condition_text import brief
from bdi.explain.conditions import GIVEN, Examiner, matching
from bdi.explain.sentences import MAX_LISTED, introduced, lack_lines, listed, place
from bdi.model import Motive
from bdi.model.syntax import Expression, conjuncts
from bdi.terms.literals import literal_parts
from bdi.terms.term import Term
from bdi.trace.state_records import safely_shown

if TYPE_CHECKING:
    from bdi.lifecycle.specs import MotiveSpec

_MAX_SOLUTIONS_TRIED = 100


class MotiveAccount(NamedTuple):
    """Whether a motive is on, and the lines that say why."""

    is_on: bool
    lines: list[str]
    """The first line starts with the word "motive"."""


def motive_named(view: AgentView, pattern: Term) -> MotiveSpec | None:
    """Return the declared motive with the pattern's name and arity, if there is one."""
    is_declared = any(motive.head.key == key_of(pattern) for motive in view.program.library.motives)
    return view.specs.motives[key_of(pattern)] if is_declared else None


def instances(view: AgentView, spec: MotiveSpec, pattern: Term) -> Iterator[Term]:
    """Yield a few instances of the motive that match and whose conditions hold, or else the pattern itself."""
    examiner = Examiner(view.probe, spec.motive.file)
    solutions = examiner.some_solutions(_conditions(spec.motive), {GIVEN.name: pattern}, _MAX_SOLUTIONS_TRIED)
    found = {safely_shown(values[GIVEN.name]): values[GIVEN.name] for values in solutions}
    yield from list(found.values())[:MAX_LISTED] or [pattern]


def motive_account(view: AgentView, spec: MotiveSpec, instance: Term) -> MotiveAccount:
    """Work out whether one instance of a motive is on, and explain it."""
    from bdi.lifecycle.goals import LiveMotive
    from bdi.lifecycle.modules.motive_updater import feel

    motive, examiner = spec.motive, Examiner(view.probe, spec.motive.file)
    title = f"motive {brief(safely_shown(instance))}{place(motive)}"
    parts, given = _conditions(motive), {GIVEN.name: instance}
    if (lack := examiner.lack(parts, given)) is not None:
        clause = "`when`" if lack.place <= len(conjuncts(motive.when)) else "`intensity`"
        opening = f"{title} {'is' if lack.verdict == 'false' else 'may be'} off: in its {clause}, "
        return MotiveAccount(False, introduced(opening, lack_lines(lack, place(motive))))
    felt = LiveMotive(spec, literal_parts(instance)[1])
    try:
        feel(view.probe, felt)
    except Unknown as unknown:
        return MotiveAccount(False, [f"{title} can't be evaluated: it {unknown}."])
    except Exception as error:
        return MotiveAccount(False, [f"{title} can't be worked out: {Failure.of(error).message}."])
    text = f"{title} is {'on' if felt.is_on else 'off'}: its intensity is {felt.intensity:g}"
    if threshold := felt.amounts.get("threshold"):
        text += f", {'which reaches' if felt.is_on else 'below'} its threshold {threshold:g}"
    if felt.is_urgent:
        text += f", and at {felt.amounts['urgent_at']:g} its goals turn urgent"
    beliefs = examiner.support(parts[1:], examiner.solution(parts, given) or given)
    return MotiveAccount(felt.is_on, [f"{text}; it believes {listed(beliefs)}." if beliefs else f"{text}."])


def _conditions(motive: Motive) -> list[Expression]:
    felt = motive.intensity.condition if motive.intensity else None
    return [matching(motive.head), *conjuncts(motive.when), *conjuncts(felt)]

"""An intention's stack as the term that `.intention` gives."""

from __future__ import annotations

from bdi.compiler import frames
from bdi.compiler.frames import Frame, Site
from bdi.compiler.plan_table import PlanEntry, label_of
from bdi.core.agent_core import AgentCore
from bdi.core.intention import Intention
from bdi.core.intention_control import stacked_goals
from bdi.core.plan_library import plan_term
from bdi.lifecycle.options import run_of
from bdi.terms import operators
from bdi.terms.literals import literal, literal_parts, merged
from bdi.terms.term import Term, Terms, Text, make_list, named_var, struct
from bdi.terms.unification import detached


def stack_term(core: AgentCore, intention: Intention) -> Term:
    """Return the list of the intention's plans, innermost first, each with its trigger, steps left and bindings."""
    levels = [
        (each.event.operator, frames.goal_of(each.call), each.plan) for each in stacked_goals(intention) if each.plan
    ]
    if (run := run_of(intention)) and intention is run.intention:
        goal = run.goal
        own = [frame for frame in frames.stack(intention.frame) if _site(frame) and not frames.event_of(frame[1])]
        levels += [("+!", literal(goal.spec.name, goal.args, goal.annots), frame) for frame in own[-1:]]
    return make_list(
        [
            _level(
                core, struct(operator, (goal,)), frame, site, is_done=frame is intention.frame and not intention.wait
            )
            for operator, goal, frame in levels
            if frame is not None and (site := _site(frame))
        ]
    )


def _site(frame: Frame) -> Site | None:
    site = frames.site_of(frame)
    return site if site is not None and site.plan is not None else None


def _level(core: AgentCore, trigger: Term, frame: Frame, site: Site, *, is_done: bool) -> Term:
    """Return the `im(...)` term for one plan. `is_done` says that the step at the site is over."""
    plan, table = site.plan, core.program.table
    assert plan is not None
    entry = table.entries.get(table.places.get(id(plan), 0)) or PlanEntry(0, label_of(plan) or "removed", plan, (), ())
    term = plan_term(core, entry._replace(plan=plan))
    name, args, annots = literal_parts(term.args[0])
    place = (struct("code_line", (plan.line,)), struct("code_src", (Text(plan.file),)))
    steps = struct(operators.SEQUENCE, _steps_left(term.args[3].args, site.path, is_done=is_done))
    values = zip(site.variables, frame[2:], strict=False)
    bindings = make_list([struct("map", (named_var(name), value)) for name, value in values if "@" not in name])
    return struct("im", (literal(name, args, merged(annots, place)), *detached((trigger, steps, bindings))))


def _steps_left(steps: Terms, path: tuple[int, ...], *, is_done: bool) -> Terms:
    if len(path) < 3:
        return steps[path[0] + is_done :] if path else steps
    block = steps[path[0]]
    inner = block.args[path[1] if block.name in operators.FORKS else min(2 * path[1] + 1, len(block.args) - 1)]
    inside = inner.args if getattr(inner, "name", "") == operators.SEQUENCE else (inner,)
    return _steps_left(inside, path[2:], is_done=is_done) + steps[path[0] + (block.name not in ("for", "while")) :]

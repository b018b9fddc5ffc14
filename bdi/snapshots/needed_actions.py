"""Finds the steps that an agent's plans have yet to take, so that a restore can check the actions that they call."""

from __future__ import annotations

from collections.abc import Iterator

from bdi.compiler import frames
from bdi.compiler.unit import block_of
from bdi.core.forks import ForkWait
from bdi.messaging.member import Member
from bdi.model import Plan
from bdi.model.syntax import Body, Fork, If, Loop, Node


def remaining_steps(member: Member) -> Iterator[tuple[Plan | None, str, list[Node]]]:
    """Yield each plan that is under way, its file, and the parts of it that may still run.

    A handler, or a term that is run as steps, comes with None for its plan.
    """
    seen = set()
    for intention in member.intentions.values():
        for frame in frames.stack(intention.frame):
            has_forked = frame is intention.frame and isinstance(intention.wait, ForkWait)
            site = None if frame[0] is frames.finish else frames.site_of(frame)
            if site is not None and (frame[0], has_forked) not in seen:
                seen.add((frame[0], has_forked))
                body = (block_of(frame[0]) or ((),))[0] if site.plan is None else site.plan.body
                yield site.plan, site.file, _after(body, site.path, has_forked=has_forked)
    runs = [goal.run for goal in member.engine.goals() if goal.run is not None] if member.engine else []
    for spec, has_begun in {(run.option.plan, run.intention is not None): None for run in runs}:
        plan = spec.plan
        steps = [step for body in (plan.on_pause, plan.on_resume, plan.cleanup) for step in body or ()]
        yield plan, plan.file, [*steps, *(() if has_begun else plan.body)]


def _after(body: Body, path: tuple[int, ...], *, has_forked: bool) -> list[Node]:
    """Return the steps that can follow the one at `path`, which alternates places in a body and branches of a step."""
    if not path:
        return list(body)
    step, later = body[path[0]], body[path[0] + 1 :]
    if isinstance(step, Loop) or (isinstance(step, Fork) and len(path) == 1 and not has_forked):
        return [step, *later]
    if len(path) == 1:
        return list(later)
    assert isinstance(step, If | Fork)
    parts = step.branches if isinstance(step, If) else step.strands
    bodies = [*[part.body for part in parts], getattr(step, "otherwise", ())]
    return [*_after(bodies[path[1]], path[2:], has_forked=has_forked), *later]

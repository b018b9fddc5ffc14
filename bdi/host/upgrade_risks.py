"""Finds the edits, mostly renamings, after which stored goals would go on but might repeat work or lose a safeguard."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator

from bdi.compiler import frames
from bdi.explain.condition_text import brief, written
from bdi.lifecycle.claims import Role
from bdi.lifecycle.goals import LiveGoal
from bdi.messaging.mailbox import MemberCore
from bdi.model import Goal
from bdi.model.syntax import signature
from bdi.persistence import schema
from bdi.persistence.edits import outline
from bdi.persistence.fields import as_kind
from bdi.persistence.learned import as_loaded
from bdi.terms.literals import literal
from bdi.trace.state_records import safely_shown

_MAX_GOALS_NAMED = 3


def risks(member: MemberCore, state: schema.SystemState, stored: schema.AgentState) -> Iterator[tuple[str, bool]]:
    """Yield a sentence for each risk to a restored agent, with whether it should stop the deploy."""
    then = as_kind(state.definitions[stored.program.outline], schema.OutlineRecord, "it has no outline")
    now: schema.OutlineRecord = as_loaded(member.program).shared[outline]
    if then.digest == now.digest:
        return
    gone, engine = set(then.names) - set(now.names), member.lifecycle.engine
    found: defaultdict[tuple[str, bool], list[str]] = defaultdict(list)
    pursued = [(goal.spec.key, str(goal.label)) for goal in (engine.goals() if engine else ())]
    for intention in member.intentions.values():
        calls = [(event, frame[3:]) for frame in frames.stack(intention.frame) if (event := frames.event_of(frame))]
        pursued += [(event.key(), safely_shown(literal(event.name, args))) for event, args in calls]
    for key, label in dict.fromkeys(pursued):
        if key.startswith("+!") and f"-{key[1:]}" in gone:
            found[f"the new file has no plan for -{key[1:]}, so a failure would go unhandled", True].append(label)
    for goal in engine.goals() if engine else ():
        for risk in _risks_to_run(goal, state.definitions[stored.goals[goal.id].declaration]) if goal.run else ():
            found[risk].append(str(goal.label))
    for key in sorted(set(then.targets) - set(now.targets)):
        if any(True for _ in member.beliefs[key]):
            found[f"{key} is in no target any more, so the work that it records as done may be done again", True] = []
    for goal in _generated_at_once(member):
        may_repeat = goal.spec.key in then.names or any(name.startswith("+!") for name in gone)
        caution = ", which may repeat earlier work" if may_repeat else ""
        found[f"the new file creates goals at once{caution}", may_repeat].append(str(goal.label))
    for (sentence, is_serious), labels in found.items():
        yield f"{sentence}{for_goals(labels)}", is_serious


def _risks_to_run(goal: LiveGoal, declaration: schema.Definition) -> Iterator[tuple[str, bool]]:
    """Yield the risks to a goal whose plan has begun. `declaration` is the goal's stored one."""
    assert goal.run is not None
    program, target = goal.core.program, goal.spec.target_condition
    declared = {resource.head.key for resource in program.library.resources}
    for (topic, _), role in goal.run.option.wants:
        if role is Role.USED and topic.key not in declared:
            yield f"{topic} is gone, so new plans won't wait for those that hold it", True
    if not goal.run.option.plan.is_retired:
        return
    if not program.has_plans(goal.spec.key) and not goal.spec.need:
        yield f"the new file has no plan for {goal.spec.key[1:]}, so there is no fallback and no retry", False
    elif len(successors := goal.run.option.plan.successors) > 1:
        lines = ", ".join(str(plan.line) for plan in successors)
        yield f"if its old plan fails, the plans on lines {lines} won't be tried, since each may repeat it", False
    if target is not None and isinstance(declaration, schema.DeclarationRecord):
        old = Goal.model_validate(declaration.source).target_condition
        if signature(old) != signature(target):
            yield f"the new target {written(target)} applies at once, and the old plan may not reach it", True


def _generated_at_once(member: MemberCore) -> list[LiveGoal]:
    """Have the declarations create their goals, and return those. No plan is started."""
    if (engine := member.lifecycle.engine) is None:
        return []
    engine.is_paused, last = False, engine.subgoals.last_id
    engine.generator.run(None)
    engine.drain()
    return sorted([goal for goal in engine.goals() if goal.id > last], key=lambda goal: goal.id)


def for_goals(labels: list[str]) -> str:
    """Return the end of a sentence that names a few of the goals that it is about."""
    more = f", and {len(labels) - _MAX_GOALS_NAMED:,} more" if len(labels) > _MAX_GOALS_NAMED else ""
    return f", for {', '.join(map(brief, labels[:_MAX_GOALS_NAMED]))}{more}" if labels else ""

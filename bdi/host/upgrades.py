"""Works out what new plan files would do to stored agents, by restoring those into a system that is never run."""

from __future__ import annotations

import json
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import TypeAlias

from bdi.compiler import frames
from bdi.compiler.checks import Checker
from bdi.core.intention import Intention
from bdi.explain.condition_text import written
from bdi.host.actions.required_calls import require_answers
from bdi.host.agent_host import AgentHost
from bdi.host.durable.recovery import about_the_store
from bdi.host.durable.stored_calls import KIND as CALLS
from bdi.host.loading import host_calls
from bdi.host.restore_warnings import not_posted
from bdi.host.saving import require_actions
from bdi.host.system import System
from bdi.host.upgrade_risks import for_goals, risks
from bdi.lifecycle.options import run_of
from bdi.messaging.mailbox import MemberCore
from bdi.model import Plan
from bdi.model.syntax import Achieve, Literal, Node, walk
from bdi.persistence import restoring, schema
from bdi.persistence.snapshot import damage_reported
from bdi.persistence.terms import SnapshotError
from bdi.store import Row
from bdi.terms.keys import key_name
from bdi.terms.literals import literal
from bdi.trace.state_records import safely_shown

_StepsLeft: TypeAlias = defaultdict[str, dict[int, tuple[Plan, list[Node]]]]
"""By agent, each plan that is under way, with the steps that it may still take."""


def unposted_goals(rows: Iterable[Row]) -> Counter[tuple[str, str]]:
    """Count, by agent and key, the goals that a store has accepted and their agent has yet to post."""
    with damage_reported(lambda: (CALLS,)):
        calls = [(agent, schema.CallRecord(**json.loads(text))) for agent, kind, _, text in rows if kind == CALLS]
    return Counter((agent, f"{call.name}/{len(call.args)}") for agent, call in calls if call.kind == "adopt")


def preview(
    system: System, state: schema.SystemState | None, adopted: Counter[tuple[str, str]], *, has_actions: bool
) -> tuple[list[str], bool]:
    """Return the lines of a report, and whether every live goal can go on. The system's agents must be new."""
    lines, is_safe = ([], True) if state is None else _preview_state(system, state, has_actions)
    for (name, key), count in adopted.items():
        agent = next(iter(system.agents.values())) if len(system.agents) == 1 else system.agents.get(name)
        if agent is None or not agent.core.program.has_plans(f"+!{key}"):
            lines.append(
                f"[{name}] the new files have no plan for !{key}, and the store has accepted {count:,} of those"
            )
            is_safe = False
    return [*lines, "Every live goal can go on." if is_safe else "Some live goals would not go on."], is_safe


def _preview_state(system: System, state: schema.SystemState, has_actions: bool) -> tuple[list[str], bool]:
    left: _StepsLeft = defaultdict(dict)

    def note(
        member: MemberCore, then: schema.ProgramRecord, plan: Plan | None, file: str, steps: Sequence[Node]
    ) -> None:
        require_actions(system, member, then, plan, file, steps)
        if plan is not None:
            left[member.name].setdefault(id(plan), (plan, []))[1].extend(steps)

    for host in system.agent_hosts():
        if has_actions:
            host.configure_if_stale()
            require_answers(host.core.program, host.bindings.actions)
        else:
            _assume_actions(host, state)
    try:
        found = restoring.match(system.registry, state)
        members, notes = restoring.restore(system.registry, found, note)
    except SnapshotError as error:
        return [f"The new files would be refused: {about_the_store(str(error))}"], False
    lines = [about_the_store(each) for each in (*found.notes, *notes) if "was interrupted" not in each]
    lines += [
        f"[{name}] it is not in the store, so it starts afresh"
        for name in system.agents
        if name not in found.names.values()
    ]
    stranded = 0
    for member in members:
        own = list(not_posted(found.new_goals.get(member.name, ())))
        stored_name = next((then for then, now in found.names.items() if now == member.name), member.name)
        findings = _findings(member, list(left[member.name].values()), has_actions)
        for line, is_stranded in (*findings, *risks(member, state, state.agents[stored_name])):
            own.append(line)
            stranded += is_stranded
        lines += [f"[{member.name}] {line}".replace("since the snapshot ", "") for line in own]
    return lines, not stranded


def _assume_actions(host: AgentHost, state: schema.SystemState) -> None:
    """Suppose that the host supplies all that it did before, and all that the new file calls."""
    names = {name for agent in state.agents.values() for name in agent.program.host_names or ()}
    names |= {call.literal.full_name if call.is_step else call.literal.key for _, call in host_calls(host.library)}
    functions = {name for name in names if "/" in name}
    actions = names - functions
    predicates = actions & {key_name(key) for key in functions}
    host.configure(host.library, sorted(actions), sorted(functions), sorted(predicates), False)


def _findings(member: MemberCore, left: list[tuple[Plan, list[Node]]], has_actions: bool) -> Iterator[tuple[str, bool]]:
    """Yield what happens to an agent's live work, each sentence with whether it means that a goal fails."""
    program, goals = member.program, _goals_by_plan(member)
    called = {call.literal.full_name for _, call in host_calls(program.library)}
    for plan, steps in left:
        is_old = id(plan) not in program.table.places
        what = f"{plan.trigger.operator}{written(plan.trigger.literal)} ({'once ' * is_old}{plan.file}:{plan.line})"
        if is_old:
            yield (
                f"{what} has been edited or removed, and finishes as it was written{for_goals(goals[id(plan)])}",
                False,
            )
        posted = {
            node.goal.key for node in walk(*steps) if isinstance(node, Achieve) and isinstance(node.goal, Literal)
        }
        for key in sorted(key for key in posted if not program.has_plans(f"+!{key}")):
            yield f"{'  it' if is_old else what} may post !{key}, for which the new file has no plan", True
        calls = [
            call for step in steps for call, is_step in Checker(program.vocabulary.catalogue).node(step) if is_step
        ]
        if is_old and not has_actions and (only_old := sorted({call.full_name for call in calls} - called)):
            yield f"  it may call {', '.join(only_old)}, which must stay registered", False
    engine = member.lifecycle.engine
    waiting: defaultdict[str, list[str]] = defaultdict(list)
    for goal in engine.goals() if engine else ():
        if goal.run is None and not goal.spec.need and not program.has_plans(goal.spec.key):
            waiting[goal.spec.key].append(str(goal.label))
    for intention in member.intentions.values():
        event = frames.event_of(intention.frame)
        if event and event.operator == "+!" and intention.wait is None and not program.has_plans(event.key()):
            waiting[event.key()].append(safely_shown(literal(event.name, intention.frame[3:])))
    for key, labels in waiting.items():
        yield f"the new file has no plan for {key[1:]}, and none has begun{for_goals(labels)}", True


def _goals_by_plan(member: MemberCore) -> defaultdict[int, list[str]]:
    """List the outermost goal or event of each intention, under every plan that is on its stack."""
    found: defaultdict[int, list[str]] = defaultdict(list)
    for intention in member.intentions.values():
        sites = filter(None, map(frames.site_of, frames.stack(intention.frame)))
        for plan in {id(site.plan) for site in sites}:
            found[plan].append(_purpose(intention))
    return found


def _purpose(intention: Intention) -> str:
    if (run := run_of(intention)) is not None:
        return str(run.goal.label)
    calls = [(event.name, frame[3:]) for frame in frames.stack(intention.frame) if (event := frames.event_of(frame))]
    return safely_shown(literal(*calls[-1])) if calls else "a handler"

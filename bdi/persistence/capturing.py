"""Makes the records of a system: all of them for a snapshot, or one at a time for a store."""

# The records convert and check what they are given.
# mypy: disable-error-code="arg-type"

from __future__ import annotations

import json
from collections.abc import Callable, Container, Iterator
from typing import Any, TypeAlias

from bdi.beliefs.relation import Relation
from bdi.beliefs.watching import Watch
from bdi.compiler.program import OnDemand, Program
from bdi.core.agent_core import AgentCore
from bdi.core.intention import Intention
from bdi.core.scheduler import Timer
from bdi.lifecycle.agent_group import AgentGroup
from bdi.lifecycle.failed_goals import GoalFailure
from bdi.lifecycle.goals import LiveGoal, LiveMotive
from bdi.lifecycle.messages import Created
from bdi.lifecycle.modules.goal_generator import Cue
from bdi.lifecycle.named_goals import NamedGoal
from bdi.messaging.mailbox import MemberCore
from bdi.messaging.registry import AgentRegistry
from bdi.persistence import fields, schema
from bdi.persistence.definitions import DefinitionWriter
from bdi.persistence.fields import saved
from bdi.persistence.terms import TermWriter
from bdi.persistence.watch_names import name_of
from bdi.persistence.writing import AgentWriter
from bdi.persistence.writing_goals import GoalWriter, unblocked
from bdi.persistence.writing_intentions import IntentionWriter
from bdi.stdlib import control
from bdi.stdlib.timing import TimedEvent

Entry: TypeAlias = tuple[str, int | str, Any]
"""The name of one of an agent's tables, a key in it, and the record."""


class Writer:
    """Keeps the definitions and the shared terms that records refer to."""

    def __init__(self) -> None:
        self.terms = TermWriter()
        self.definitions: dict[str, schema.Definition] = {}
        self.programs: OnDemand[Program, DefinitionWriter] = OnDemand(
            lambda program: DefinitionWriter(program, self.definitions, self.terms.used)
        )

    def state(self, registry: AgentRegistry) -> schema.SystemState:
        """Describe a whole system, between two cycles."""
        timed, timers = timed_parts(registry), registry.scheduler.pending()
        agents = {name: self._agent(member, timed.get(member, [])) for name, member in registry.members.items()}
        tables, awake = self.terms.tables(), awake_names(registry)
        return schema.SystemState(
            system=system_record(registry, system_counters(registry), list(agents), awake, registry.departed),
            agents=agents,
            services=service_records(registry),
            timers={timer.order: record for timer in timers if (record := stop_record(timer))},
            definitions=self.definitions,
            terms={name: dict(enumerate(each)) for name, each in tables.items() if each},  # type: ignore[misc]
        )

    def _agent(self, member: MemberCore, timed: list[object]) -> schema.AgentState:
        records = AgentRecords(member, self, set(member.locked_out))
        out, goals = records.out, records.goals
        state = schema.AgentState(
            agent=out.agent(),
            program=out.program(),
            random=None if member.generator is None else member.generator.getstate(),
            predicates={key: predicate_record(each, order) for order, (key, each) in enumerate(member.beliefs.items())},
            mail={place: out.mail(mail) for place, mail in enumerate(member.mailbox.unread)},
        )
        state.beliefs = {key: rows for key, each in member.beliefs.items() if (rows := out.beliefs(each, each))}
        for table, key, record in filter(None, map(records.entry, [*parts_of(member), *timed])):
            getattr(state, table)[key] = record
        if goals is not None:
            state.lifecycle = goals.lifecycle()
            state.moves = {
                place: move for place, each in enumerate(goals.engine.messages) if (move := goals.move(each))
            }
            state.history = goals.history(goals.engine.history)
        return state


class AgentRecords:
    """Describes the parts of one agent as they are now. A part is an object that has a record of its own."""

    def __init__(self, member: MemberCore, writer: Writer, locked_out: Container[Intention] = ()) -> None:
        self._member, engine = member, member.lifecycle.engine
        self.out = AgentWriter(member, writer.terms, writer.programs[member.program])
        self.goals = None if engine is None else GoalWriter(self.out)
        self._intentions = IntentionWriter(self.out, locked_out)
        self._unannounced = {each.goal for each in (engine.messages if engine else ()) if type(each) is Created}

    def entry(self, part: Any) -> Entry | None:
        """Return the table, the key and the record of a part, or None if the agent no longer has it."""
        if isinstance(part, Intention):
            is_live = self._member.intentions.get(part.id) is part
            return ("intentions", part.id, self._intentions.intention(part)) if is_live else None
        if isinstance(part, NamedGoal):
            return (
                ("named_goals", part.id, self.out.named_goal(part)) if part.table.by_id.get(part.id) is part else None
            )
        if isinstance(part, GoalFailure):
            is_kept = part.number in self._member.lifecycle.ensure_failed_goals().by_number
            return ("failed_goals", part.number, self.out.failed_goal(part)) if is_kept else None
        if isinstance(part, Timer):
            return None if part.callback is None else ("timers", part.order, self.out.timer(part))
        if isinstance(part, Watch):
            is_timed = any(isinstance(each, Timer) and each.callback for each in part.other_reads)
            return ("clock_readings", name_of(part), part.read_at) if is_timed else None
        return None if self.goals is None else self._lifecycle_entry(part, self.goals)

    def _lifecycle_entry(self, part: Any, goals: GoalWriter) -> Entry | None:
        engine = goals.engine
        if isinstance(part, LiveGoal):
            is_live = any(
                part in each for each in (engine.queues.get(part.state, ()), engine.waiting, self._unannounced)
            )
            return ("goals", part.id, goals.goal(part)) if is_live else None
        if isinstance(part, LiveMotive) and engine.motives.motives.get((part.spec, part.args)) is part:
            motive = goals.motive(part)
            return "motives", f"{motive.declaration} {json.dumps(motive.args)}", motive
        if isinstance(part, Cue) and engine.generator.cues.get((part.generation.key, part.args)) is part:
            cue = goals.cue(part)
            return "cues", f"{cue.event} {json.dumps(cue.args)}", cue
        return None


def parts_of(member: MemberCore) -> Iterator[object]:
    """Yield all of an agent's parts, except those that `timed_parts` finds."""
    yield from member.intentions.values()
    if (named := member.lifecycle.named_goals) is not None:
        yield from named.by_id.values()
    if (failed := member.lifecycle.failed_goals) is not None:
        yield from failed.by_number.values()
    if (engine := member.lifecycle.engine) is not None:
        yield from (*engine.goals(), *engine.motives.motives.values(), *engine.generator.cues.values())


def timed_parts(registry: AgentRegistry) -> dict[object, list[object]]:
    """List for each agent the timers that have records of their own, and the watches that have set timers."""
    found: dict[object, list[object]] = {}
    for timer in registry.scheduler.pending():
        member, part = owner_of(timer, timer.callback, timer.argument)
        if isinstance(part, Timer | Watch):
            found.setdefault(member, []).append(part)
    return found


def owner_of(timer: Timer, callback: Callable[..., None] | None, argument: Any) -> tuple[AgentCore | None, object]:
    """Return the agent that a timer is for, if there is one, and the object whose record has the timer."""
    holder = getattr(callback, "__self__", None)
    if isinstance(holder, Watch):
        listener = holder.on_change.__self__  # type: ignore[attr-defined]
        return getattr(listener, "_core", listener), holder
    if isinstance(argument, AgentCore):  # it is to be killed
        return argument, timer
    member = getattr(argument, "core", None) or getattr(holder, "_core", None)
    return member, timer if isinstance(argument, TimedEvent) else argument


def predicate_record(relation: Relation, order: int) -> schema.PredicateRecord:
    """Describe a predicate that has this place among its agent's."""
    return schema.PredicateRecord(order=order, last=relation.last_order)


def stop_record(timer: Timer) -> schema.TimerRecord | None:
    """Describe a timer that will stop the system, or return None for any other."""
    return schema.TimerRecord(kind="stop", time=timer.time) if timer.callback is control._stop else None


def system_counters(registry: AgentRegistry) -> dict[str, Any]:
    """Return the fields of the system's record, except its time and its lists of agents."""
    scheduler, counters = registry.scheduler, saved(registry, fields.REGISTRY)
    counters["is_stopped"], counters["last_shared_goal"] = scheduler.is_stopped, scheduler.last_shared_goal
    counters["unblocked"] = unblocked(group) if isinstance(group := scheduler.sharing_group, AgentGroup) else []
    return counters


def awake_names(registry: AgentRegistry) -> list[str]:
    """List the agents that are in line for a cycle."""
    awake, members = registry.scheduler.awake, registry.members
    return [each.name for each in awake if isinstance(each, AgentCore) and members.get(each.name) is each]


def system_record(
    registry: AgentRegistry, counters: dict[str, Any], agents: list[str], awake: list[str], departed: list[str]
) -> schema.SystemRecord:
    """Describe what the agents have in common."""
    time = registry.scheduler.clock.now()
    return schema.SystemRecord(time=time, agents=agents, awake=awake, departed=departed, **counters)


def service_records(registry: AgentRegistry) -> dict[str, schema.ServiceRecord]:
    """Describe the directory of services."""
    providers, subscribers = registry.directory.providers, registry.directory.subscribers
    return {
        name: schema.ServiceRecord(providers=[*providers.get(name, ())], subscribers=[*subscribers.get(name, ())])
        for name in providers | subscribers
    }

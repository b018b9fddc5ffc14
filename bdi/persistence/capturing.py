"""Gathers all the records of a system."""

# The records convert and check what they are given.
# mypy: disable-error-code="arg-type"

from __future__ import annotations

import json
from collections.abc import Iterable
from typing import Any

from bdi.beliefs.watching import Watch
from bdi.compiler.program import OnDemand, Program
from bdi.core.agent_core import AgentCore
from bdi.lifecycle.agent_group import AgentGroup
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


class Writer:
    """Keeps the definitions and the shared terms that records refer to. A term keeps its id while the writer lives."""

    def __init__(self) -> None:
        self.terms = TermWriter()
        self.definitions: dict[str, schema.Definition] = {}
        self.programs: OnDemand[Program, DefinitionWriter] = OnDemand(lambda it: DefinitionWriter(it, self.definitions))

    def state(self, registry: AgentRegistry) -> schema.SystemState:
        """Describe a whole system, between two cycles."""
        members, scheduler, directory = registry.members, registry.scheduler, registry.directory
        agents = {name: self.agent(member) for name, member in members.items()}
        timers = {}
        for timer in scheduler.pending():
            if isinstance(watch := getattr(timer.callback, "__self__", None), Watch) and not watch.stale:
                owner = watch.on_change.__self__  # type: ignore[attr-defined]
                if (agent := agents.get(getattr(owner, "_core", owner).name)) is not None:
                    agent.clock_readings[name_of(watch)] = watch.read_at
            elif timer.callback is control._stop:
                timers[timer.order] = schema.TimerRecord(kind="stop", time=timer.time)
            elif (
                timer.callback == registry.remove
                and isinstance(victim := timer.argument, AgentCore)
                and victim.is_alive
            ):
                agents[victim.name].timers[timer.order] = schema.TimerRecord(kind="kill", time=timer.time)
        system = schema.SystemRecord(
            time=scheduler.clock.now(),
            agents=list(members),
            awake=[
                each.name for each in scheduler.awake if isinstance(each, AgentCore) and members.get(each.name) is each
            ],
            departed=registry.departed,
            is_stopped=scheduler.is_stopped,
            last_shared_goal=scheduler.last_shared_goal,
            unblocked=unblocked(group) if isinstance(group := scheduler.sharing_group, AgentGroup) else [],
            **saved(registry, fields.REGISTRY),
        )
        services = {
            name: schema.ServiceRecord(
                providers=[*directory.providers.get(name, ())], subscribers=[*directory.subscribers.get(name, ())]
            )
            for name in directory.providers | directory.subscribers
        }
        terms = {name: dict(enumerate(table)) for name, table in self.terms.tables().items() if table}
        return schema.SystemState(
            system=system, agents=agents, services=services, timers=timers, definitions=self.definitions, terms=terms
        )

    def agent(self, member: MemberCore) -> schema.AgentState:
        """Describe a whole agent."""
        out, engine = AgentWriter(member, self.terms, self.programs[member.program]), member.lifecycle.engine
        intentions = IntentionWriter(out)
        state = schema.AgentState(
            agent=out.agent(),
            program=out.program(),
            random=None if member.generator is None else member.generator.getstate(),
            predicates={
                key: schema.PredicateRecord(order=order, last=relation._last)
                for order, (key, relation) in enumerate(member.beliefs.items())
            },
            intentions={number: intentions.intention(each) for number, each in member.intentions.items()},
            mail={place: out.mail(mail) for place, mail in enumerate(member.mailbox.unread)},
            timers={timer.order: out.timed_event(timer) for timer in member.timed_events},
        )
        state.beliefs = {key: rows for key, each in member.beliefs.items() if (rows := out.beliefs(each, each))}
        if (named := member.lifecycle.named_goals) is not None:
            state.named_goals = {id: out.named_goal(goal) for id, goal in named.by_id.items()}
        if engine is not None:
            goals = GoalWriter(out)
            state.lifecycle = goals.lifecycle()
            state.goals = {goal.id: goals.goal(goal) for goal in engine.goals()}
            state.motives = _by_args(map(goals.motive, engine.motives.motives.values()), "declaration")
            state.cues = _by_args(map(goals.cue, engine.generator.cues.values()), "event")
            state.moves = {place: move for place, each in enumerate(engine.messages) if (move := goals.move(each))}
            state.history = goals.history()
        return state


def _by_args(records: Iterable[Any], field: str) -> dict[str, Any]:
    return {f"{getattr(each, field)} {json.dumps(each.args)}": each for each in records}

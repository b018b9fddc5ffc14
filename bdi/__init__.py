"""Belief-desire-intention agents: AgentSpeak plan files, compiled, with a full goal lifecycle."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from bdi.core.clocks import Clock, RealClock, VirtualClock
    from bdi.core.events import (
        ActionEvent,
        BeliefEvent,
        DecisionEvent,
        Event,
        FailureEvent,
        GoalEvent,
        PrintEvent,
    )
    from bdi.host.agent import Agent
    from bdi.host.goal_handle import AdoptedGoal, GoalFailed
    from bdi.host.loading import load, parse
    from bdi.host.messages import LIMITED, Message
    from bdi.host.plan_recognition import Hypothesis, Recognition, recognise
    from bdi.host.queries import QueryError
    from bdi.host.replay import Divergence, replay
    from bdi.host.runner import Overloaded
    from bdi.host.simulation import play
    from bdi.host.system import System
    from bdi.host.world import Parameters, World
    from bdi.lifecycle.states import State
    from bdi.messaging.mailbox import MessageEvent
    from bdi.model import Goal, Library, LoadError, Motive, Plan
    from bdi.persistence.terms import SnapshotError
    from bdi.terms.values import ANY, Structure
    from bdi.tools.check.check import check
    from bdi.tools.check.findings import Finding
    from bdi.trace.fields import TraceError
    from bdi.trace.writer import TraceWriter
    from bdi.viewer.page import view

__all__ = [
    "ANY",
    "LIMITED",
    "ActionEvent",
    "AdoptedGoal",
    "Agent",
    "BeliefEvent",
    "Clock",
    "DecisionEvent",
    "Divergence",
    "Event",
    "FailureEvent",
    "Finding",
    "Goal",
    "GoalEvent",
    "GoalFailed",
    "Hypothesis",
    "Library",
    "LoadError",
    "Message",
    "MessageEvent",
    "Motive",
    "Overloaded",
    "Parameters",
    "Plan",
    "PrintEvent",
    "QueryError",
    "RealClock",
    "Recognition",
    "SnapshotError",
    "State",
    "Structure",
    "System",
    "TraceError",
    "TraceWriter",
    "VirtualClock",
    "World",
    "check",
    "load",
    "parse",
    "play",
    "recognise",
    "replay",
    "view",
]

# Each name is imported when it is first used: pytest imports this package in every run, for the plugin.
_HOMES = {
    "tools.check.check": "check",
    "tools.check.findings": "Finding",
    "core.clocks": "Clock RealClock VirtualClock",
    "core.events": "ActionEvent BeliefEvent DecisionEvent Event FailureEvent GoalEvent PrintEvent",
    "trace.writer": "TraceWriter",
    "lifecycle.states": "State",
    "model": "Goal Library LoadError Motive Plan",
    "host.goal_handle": "AdoptedGoal GoalFailed",
    "host.agent": "Agent",
    "host.runner": "Overloaded",
    "host.messages": "LIMITED Message",
    "host.loading": "load parse",
    "host.queries": "QueryError",
    "trace.fields": "TraceError",
    "host.plan_recognition": "Hypothesis Recognition recognise",
    "host.replay": "Divergence replay",
    "host.simulation": "play",
    "host.system": "System",
    "host.world": "Parameters World",
    "persistence.terms": "SnapshotError",
    "messaging.member": "MessageEvent",
    "terms.values": "ANY Structure",
    "viewer.page": "view",
}

if not TYPE_CHECKING:

    def __getattr__(name):
        for home, names in _HOMES.items():
            if name in names.split():
                value = globals()[name] = getattr(import_module(f"bdi.{home}"), name)
                return value
        raise AttributeError(f"module 'bdi' has no attribute {name!r}")

    def __dir__():
        return __all__

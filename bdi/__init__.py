"""Belief-desire-intention agents: AgentSpeak plan files, compiled, with a full goal lifecycle."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from bdi.checking.check import check
    from bdi.checking.findings import Finding
    from bdi.execution.clocks import Clock, RealClock, VirtualClock
    from bdi.execution.events import (
        ActionEvent,
        BeliefEvent,
        DecisionEvent,
        Event,
        FailureEvent,
        GoalEvent,
        PrintEvent,
    )
    from bdi.explain.trace import TraceWriter
    from bdi.explain.trace_reader import TraceError
    from bdi.lifecycle.states import State
    from bdi.model import Goal, Library, LoadError, Motive, Plan
    from bdi.runtime.adoption import AdoptedGoal, GoalFailed
    from bdi.runtime.agent import Agent
    from bdi.runtime.kernel import Overloaded
    from bdi.runtime.messages import LIMITED, Message
    from bdi.runtime.programs import load, parse
    from bdi.runtime.queries import QueryError
    from bdi.runtime.recognising import Hypothesis, Recognition, recognise
    from bdi.runtime.replaying import Divergence, replay
    from bdi.runtime.simulation import play
    from bdi.runtime.system import System
    from bdi.runtime.world import Parameters, World
    from bdi.snapshots.terms import SnapshotError
    from bdi.society.member import MessageEvent
    from bdi.terms.values import ANY, Structure
    from bdi.viewing.page import view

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
    "checking.check": "check",
    "checking.findings": "Finding",
    "execution.clocks": "Clock RealClock VirtualClock",
    "execution.events": "ActionEvent BeliefEvent DecisionEvent Event FailureEvent GoalEvent PrintEvent",
    "explain.trace": "TraceWriter",
    "lifecycle.states": "State",
    "model": "Goal Library LoadError Motive Plan",
    "runtime.adoption": "AdoptedGoal GoalFailed",
    "runtime.agent": "Agent",
    "runtime.kernel": "Overloaded",
    "runtime.messages": "LIMITED Message",
    "runtime.programs": "load parse",
    "runtime.queries": "QueryError",
    "explain.trace_reader": "TraceError",
    "runtime.recognising": "Hypothesis Recognition recognise",
    "runtime.replaying": "Divergence replay",
    "runtime.simulation": "play",
    "runtime.system": "System",
    "runtime.world": "Parameters World",
    "snapshots.terms": "SnapshotError",
    "society.member": "MessageEvent",
    "terms.values": "ANY Structure",
    "viewing.page": "view",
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

"""Belief-desire-intention agents: AgentSpeak plan files, compiled, with a full goal lifecycle."""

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
from bdi.lifecycle.states import State
from bdi.model import Goal, Library, LoadError, Motive, Plan
from bdi.runtime.adoption import AdoptedGoal, GoalFailed
from bdi.runtime.agent import Agent
from bdi.runtime.kernel import Overloaded
from bdi.runtime.messages import Message
from bdi.runtime.programs import load, parse
from bdi.runtime.queries import QueryError
from bdi.runtime.simulation import play
from bdi.runtime.system import System
from bdi.runtime.world import Parameters, World
from bdi.society.member import MessageEvent
from bdi.terms.values import ANY, Structure

__all__ = [
    "ANY",
    "ActionEvent",
    "AdoptedGoal",
    "Agent",
    "BeliefEvent",
    "Clock",
    "DecisionEvent",
    "Event",
    "FailureEvent",
    "Goal",
    "GoalEvent",
    "GoalFailed",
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
    "State",
    "Structure",
    "System",
    "TraceWriter",
    "VirtualClock",
    "World",
    "load",
    "parse",
    "play",
]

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
from bdi.lifecycle.states import State
from bdi.model import Goal, Library, LoadError, Motive, Plan
from bdi.runtime.adoption import AdoptedGoal
from bdi.runtime.agent import Agent
from bdi.runtime.messages import Message
from bdi.runtime.programs import load, parse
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
    "Library",
    "LoadError",
    "Message",
    "MessageEvent",
    "Motive",
    "Parameters",
    "Plan",
    "PrintEvent",
    "RealClock",
    "State",
    "Structure",
    "System",
    "VirtualClock",
    "World",
    "load",
    "parse",
    "play",
]

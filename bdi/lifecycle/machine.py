"""The one definition of a goal's legal moves: a `transitions` machine that has every goal as a model."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from transitions import Event, Machine, Transition

from bdi.lifecycle.states import (
    ACHIEVED,
    ACTIVE,
    DROPPED,
    EXPIRED,
    FAILED,
    LIVE,
    NEW,
    PREVENTED,
    READY,
    SUPERSEDED,
    SUSPENDED,
    State,
)

MOVES: list[tuple[str, Iterable[State], State]] = [
    ("make_ready", (NEW, PREVENTED, SUSPENDED, ACTIVE), READY),
    ("make_new", (READY, PREVENTED, SUSPENDED, ACTIVE), NEW),
    ("activate", (READY,), ACTIVE),
    ("prevent", (READY,), PREVENTED),
    ("suspend", (NEW, READY, PREVENTED, ACTIVE), SUSPENDED),
    ("achieve", LIVE, ACHIEVED),
    ("fail", LIVE, FAILED),
    ("expire", LIVE, EXPIRED),
    ("drop", LIVE, DROPPED),
    ("supersede", LIVE, SUPERSEDED),
]


class _TableEvent(Event):
    """Looks a legal move up in a table. No move has callbacks, and this is fifty times as quick."""

    def __init__(self, name: str, machine: Machine) -> None:
        super().__init__(name, machine)
        self._destinations: dict[State, State] = {}

    def add_transition(self, transition: Transition) -> None:
        super().add_transition(transition)
        self._destinations[State[str(transition.source)]] = State[str(transition.dest)]

    def trigger(self, model: Any) -> bool:
        try:
            model.state = self._destinations[model.state]
        except KeyError:
            return super().trigger(model)
        return True


class _GoalMachine(Machine):
    event_cls = _TableEvent


def build_machine(kind: type[Machine] = _GoalMachine, **options: Any) -> Machine:
    machine = kind(model=None, states=State, initial=NEW, auto_transitions=False, **options)
    for name, sources, destination in MOVES:
        machine.add_transition(name, list(sources), destination)
    return machine


MACHINE = build_machine()
MOVE_TO = {destination: MACHINE.events[name].trigger for name, _, destination in MOVES}

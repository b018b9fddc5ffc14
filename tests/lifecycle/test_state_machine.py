"""The goal's state machine: its quick event against the library's own, and its diagram in the docs."""

from pathlib import Path
from types import SimpleNamespace

import pytest
from transitions import Machine, MachineError

from bdi import State
from bdi.lifecycle.machine import MACHINE, build_machine


def fired(machine, name, state):
    model = SimpleNamespace(state=state)
    try:
        assert machine.events[name].trigger(model)
    except MachineError:
        return "refused", model.state
    return "moved", model.state


@pytest.mark.parametrize("name", MACHINE.events)
def test_the_table_event_agrees_with_a_plain_machine(name):
    plain = build_machine(Machine)
    assert type(plain.events[name]) is not type(MACHINE.events[name])
    assert [fired(MACHINE, name, state) for state in State] == [fired(plain, name, state) for state in State]


def test_no_move_leaves_an_end():
    assert {fired(MACHINE, name, state)[0] for name in MACHINE.events for state in State if state.has_ended} == {
        "refused"
    }


def diagram():
    """A move that every live state can make is drawn once, from the box around them."""
    live = {state.name for state in State if not state.has_ended}
    inside, outside = [f"[*] --> {MACHINE.initial.lower()}"], []
    for event in MACHINE.events.values():
        (destination,) = {move.dest.lower() for moves in event.transitions.values() for move in moves}
        if set(event.transitions) == live:
            outside.append(f"alive --> {destination}")
        else:
            inside += [f"{source.lower()} --> {destination}" for source in event.transitions]
    lines = ["state alive {", *[f"    {line}" for line in inside], "}", *outside]
    return "\n".join(["```mermaid", "stateDiagram-v2", *[f"    {line}" for line in lines], "```"])


def test_the_diagram_in_the_docs_is_current():
    page = (Path(__file__).parents[2] / "docs" / "lifecycle.md").read_text(encoding="utf-8")
    assert diagram() in page, f"docs/lifecycle.md should have:\n{diagram()}"

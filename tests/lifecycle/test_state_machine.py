"""The goal's state machine: that it is what runs, and that its diagram is in the docs."""

import random
from pathlib import Path
from types import SimpleNamespace

import pytest
from oracle import play
from random_programs import random_program, random_script
from transitions import MachineError

import bdi
from bdi import State
from bdi.lifecycle import state_changes
from bdi.lifecycle.machine import MACHINE, move_to

TWO_JOBS = "resource arm. !job(1). !job(2). +!job(_) uses arm <- .sleep(1)."


def trigger(goal, state, base):
    """Make a move with the library's own code."""
    (name,) = [name for name in MACHINE.events if MACHINE.get_transitions(name, dest=state)]
    assert MACHINE.events[name].trigger(goal, goal, base)


def test_a_callback_that_is_added_to_the_machine_fires():
    agent, seen = bdi.Agent.from_source(TWO_JOBS, clock="virtual"), []
    MACHINE.on_enter_ACHIEVED(lambda goal, base: seen.append((str(goal.label), goal.state, base.core.now())))
    MACHINE.on_exit_PREVENTED(lambda goal, base: seen.append((str(goal.label), goal.state, base.core.now())))
    try:
        agent.run()
    finally:
        MACHINE.get_state(State.ACHIEVED).on_enter.pop()
        MACHINE.get_state(State.PREVENTED).on_exit.pop()
    assert seen == [("job(1)", "achieved", 1), ("job(2)", "prevented", 1), ("job(2)", "achieved", 2)]


def test_it_is_the_machine_that_keeps_goals_in_their_queues():
    on_enter = MACHINE.get_state(State.ACTIVE).on_enter
    kept = on_enter.copy()

    def listed():
        agent = bdi.Agent.from_source(TWO_JOBS, clock="virtual")
        agent.run(0.5)
        return len(agent.core.lifecycle.engine.goals())

    assert listed() == 2
    on_enter.clear()
    try:
        assert listed() == 1
    finally:
        on_enter += kept


@pytest.mark.slow
def test_the_table_runs_programs_as_the_machine_itself_does(monkeypatch):
    def traces():
        programs = {seed: random_program(random.Random(seed)) for seed in range(12)}
        return repr([play(each, [random_script(random.Random(seed), each)]) for seed, each in programs.items()])

    with_the_table = traces()
    monkeypatch.setattr(state_changes, "move_to", trigger)
    assert traces() == with_the_table


def test_a_move_that_the_machine_lacks_is_refused():
    illegal = [(one, other) for one in State for other in State if not MACHINE.get_transitions("", one, other)]
    assert {(one, other) for one in State if one.has_ended for other in State} < set(illegal)
    for source, destination in illegal:
        goal = SimpleNamespace(state=source)
        with pytest.raises(MachineError):
            move_to(goal, destination, None)
        assert goal.state is source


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
    page = (Path(__file__).parents[2] / "docs/reference/lifecycle.md").read_text(encoding="utf-8")
    assert diagram() in page, f"docs/reference/lifecycle.md should have:\n{diagram()}"

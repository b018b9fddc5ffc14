"""The five invariants, on random programs. `soak.py` runs the same property for as long as you like."""

import hashlib
import os
import random
import subprocess
import sys
from pathlib import Path

import pytest
from oracle import play
from random_programs import programs, random_program, random_script

from bdi.lifecycle import conflicts, handlers, state_changes, wait_queues
from bdi.lifecycle.modules import filter

pytestmark = pytest.mark.slow

hypothesis = pytest.importorskip("hypothesis")
strategies = pytest.importorskip("hypothesis.strategies")

THOROUGH = hypothesis.settings(deadline=None, database=None, suppress_health_check=list(hypothesis.HealthCheck))


def scripts_for(program, seed, count):
    return [random_script(random.Random(f"{seed}/{number}"), program) for number in range(count)]


def play_seeds(seeds, scripts=3):
    programs = {seed: random_program(random.Random(seed)) for seed in seeds}
    return [trace for seed, each in programs.items() for trace in play(each, scripts_for(each, seed, scripts))]


@hypothesis.settings(THOROUGH, max_examples=50, derandomize=True)
@hypothesis.given(programs(), strategies.integers(0, 2**32))
def test_the_invariants_hold_after_every_cycle(program, seed):
    play(program, scripts_for(program, seed, 4))


def test_the_programs_reach_every_state_and_the_rarer_decisions():
    traces = play_seeds(range(50), scripts=2)
    events = [event for trace in finished(traces) for event in trace if hasattr(event, "reason")]
    assert len(finished(traces)) > 0.9 * len(traces)
    assert len({event.state for event in events if hasattr(event, "state")}) == 10
    assert {event.reason["kind"] for event in events} >= {
        *("better_alternative", "committed", "deadlock", "in_condition_false", "out_of_patience"),
        *("outweighed", "posted_again", "poster_paused", "preempted", "worse_alternative"),
    }


def finished(traces):
    return [trace for trace in traces if trace is not None]


def digest():
    return hashlib.sha256(repr(play_seeds(range(15), scripts=2)).encode()).hexdigest()


def test_the_trace_is_the_same_under_another_hash_seed():
    other = "1" if os.environ.get("PYTHONHASHSEED") != "1" else "2"
    command = [sys.executable, "-c", "import test_invariants; print(test_invariants.digest())"]
    path = os.pathsep.join([str(Path(__file__).parent), *sys.path])
    environment = os.environ | {"PYTHONHASHSEED": other, "PYTHONPATH": path}
    assert subprocess.run(command, env=environment, capture_output=True, text=True).stdout.strip() == digest()


def always(value):
    return lambda *_, **__: value


@pytest.mark.parametrize(
    ("owner", "name", "fault", "complaint"),
    [
        (conflicts, "_blockers", always([]), "no running plans conflict|over capacity|one Active goal"),
        (filter, "are_part_of", always(True), "no running plans conflict|over capacity"),
        (filter, "outweighs_running", always(True), "the filter comes to an end|the agent goes idle"),
        (conflicts.Conflicts, "_for_a_place", always(None), "over capacity|one Active goal|no running plans conflict"),
        (wait_queues.WaitQueue, "open", always(None), "has a live blocker|no wake-up is lost"),
        (state_changes.StateChanges, "free_victims", always(None), "a Suspended goal has a live blocker"),
        (handlers.Handlers, "in_the_way", always([]), "handlers finish first"),
    ],
)
def test_a_fault_put_in_on_purpose_is_found(monkeypatch, owner, name, fault, complaint):
    monkeypatch.setattr(owner, name, fault)
    with pytest.raises(AssertionError, match=complaint):
        play_seeds(range(200))

"""Slips that are easily made get the right result or a message, and never a wrong result in silence."""

import subprocess
import sys
from fractions import Fraction

import pytest

import bdi
from bdi.testing import Scenario, ScenarioFailure


def test_replacing_a_single_belief_leaves_the_other_keys():
    agent = bdi.Agent.from_source("single m(B, L) per B. m(a, 1). m(b, 2). !g. +!g <- B = b; -+m(B, 5); -+m(c, 7).")
    agent.run()
    assert {row["B"]: row["L"] for row in agent.query("m(B, L)")} == {"a": 1, "b": 5, "c": 7}


@pytest.mark.parametrize("value", [Fraction(5), None])
@pytest.mark.parametrize("context", ["X > 30", "30 <= X"])
def test_a_python_object_is_not_above_every_number(value, context, caplog):
    agent = bdi.Agent.from_source(f"+!g : t(X) & {context} <- +hot.")
    agent.believe("t", value)
    agent.adopt("g")
    agent.run()
    assert not agent.holds("hot")
    assert f"Python {type(value).__name__}, which plans can't order" in caplog.text


def test_retrying_for_ever_in_no_time_reaches_the_deadline():
    agent = bdi.Agent.from_source("goal g retry forever deadline 10. +!g <- .fail.", clock="virtual")
    goal = agent.adopt("g")
    agent.run(20)
    assert goal.state == "expired"
    assert "deadline" in agent.why(goal)


def test_a_clock_that_stands_still_is_explained(monkeypatch, caplog):
    monkeypatch.setattr("bdi.host.running.sync_runner._SECONDS_OF_STANDSTILL", -1)
    source = "n(0). goal g every 0 when n(N) & N < 300. +!g : n(K) <- -+n(K + 1)."
    bdi.Agent.from_source(source, clock="virtual").run(20)
    assert caplog.text.count("the simulated clock is still at 0") == 1


def test_inputs_that_would_be_misread_are_refused():
    agent = bdi.Agent.from_source("+!w(X).")
    with pytest.raises(TypeError, match="all of the percepts"):
        agent.perceive({"t": 3})
    with pytest.raises(TypeError, match="Structure"):
        agent.receive("web", "achieve", ("w", "a"))


def test_a_fake_that_gives_no_result_fails_the_test():
    source = "!g. +!g <- read(L); +level(L)."
    with pytest.raises(ScenarioFailure, match="fake read with returns="):
        Scenario.from_source(source).run()
    scenario = Scenario.from_source(source)
    scenario.fake("read", returns=3)
    scenario.run()
    assert scenario.query("level(L)") == [{"L": 3}]


@pytest.mark.parametrize(
    ("source", "hint"),
    [
        ("+!g <- if (a) { b } else if (c) { d }.", "elif"),
        ("goal g priority 0.5\n+!g <- true.", "`.` missing"),
        ("+!g : !a <- true.", "write not"),
        ("goal g deadline 5m.", "not a unit"),
        ("goal g priority 0.5, deadline 3.", "no commas"),
        ("resource r. +!g uses r : a <- true.", "context comes before"),
        ("+!g : a, b <- true.", "write &"),
        ("+!g <- X = 5 % 2.", "`mod`"),
        ("goal cool when temp(T) & Temp > 30. +!cool.", "nothing gives Temp a value"),
    ],
)
def test_a_slip_in_a_plan_file_gets_a_hint(source, hint):
    with pytest.raises(bdi.LoadError, match=hint):
        bdi.Agent.from_source(source)


@pytest.mark.slow
def test_the_command_ends_quietly_when_its_reader_goes(tmp_path):
    file = tmp_path / "chatty.bdi"
    file.write_text("!g. +!g <- .print(hello); !g.")
    command = [sys.executable, "-m", "bdi", "run", str(file)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as run:
        assert run.stdout.readline() == "[chatty] hello\n"
        run.stdout.close()
        assert run.stderr.read() == ""
    assert run.returncode == 1


@pytest.mark.slow
def test_the_command_tells_its_version():
    told = subprocess.run([sys.executable, "-m", "bdi", "--version"], capture_output=True, text=True, check=True)
    assert told.stdout.startswith("bdi 0.")


def test_an_internal_action_without_its_dot_is_pointed_out():
    with pytest.raises(bdi.LoadError, match=r"the internal action is \.print"):
        bdi.Agent.from_source('!g. +!g <- print("a").').run()

"""A test's condition can read any agent's beliefs, and `explore` still skips the states that it has seen."""

import pytest

import bdi
from bdi.testing import Counterexample, Scenario, explore, may

ROBOT = "resource lane{}. near(X) :- at(X). +!go uses lane <- +at(lane); .sleep(2); -at(lane)."
ALONE = "not (.believes(A, at(lane)) & .believes(B, at(lane)) & A \\== B)"
TRIPS = [may.adopt("go"), may.adopt("go", agent="r2"), may.believe("at", "home")]


@pytest.fixture
def project(tmp_path):
    def write(word=" shared"):
        (tmp_path / "robot.bdi").write_text(ROBOT.format(word))
        (tmp_path / "floor.mas2j").write_text('MAS floor { agents: r1 robot.bdi [beliefs="at(dock)"]; r2 robot.bdi; }')
        return Scenario.from_project(tmp_path / "floor.mas2j")

    return write


def test_it_reads_a_named_agent_or_each_in_turn(project):
    s = project()
    s["r2"].believe("at", 3)
    assert s.query(".believes(Who, near(Place))") == [{"Who": "r1", "Place": "dock"}, {"Who": "r2", "Place": 3}]
    assert s.holds('at(dock) & .believes("r2", at(N) & N > 2 & not at(dock))')
    assert not s.holds(".believes(r2, at(dock))")
    assert s["r2"].query(".believes(Who, at(X)[source(S)])", Who="r1")[0]["S"] == "self"


def test_an_agent_that_has_left_believes_nothing(project):
    s = project()
    s.agent.close()
    assert not s["r2"].holds(".believes(r1, at(_))")


@pytest.mark.parametrize(
    ("claim", "message"),
    [(".believes(r3, at(_))", "no agent named r3"), (".count(.believes(_, att(lane))) < 2", "no belief att/1")],
)
def test_a_misspelt_name_cannot_make_a_claim_true(project, claim, message):
    with pytest.raises(ValueError, match=message):
        project().always(claim)


def test_plans_cannot_read_other_agents():
    with pytest.raises(bdi.LoadError, match="believes"):
        bdi.Agent.from_source("!g. +!g : .believes(_, p).", clock="virtual").run()


@pytest.mark.slow
def test_explore_skips_states_of_a_project_with_an_agent_that_has_no_file(project):
    s = project()
    s.add(name="till")
    assert explore(s, TRIPS, always=ALONE, depth=2).skipped > 0


def test_the_printed_test_fails_in_the_same_way(project):
    project()
    with pytest.raises(Counterexample) as found:
        explore(project(word=""), TRIPS, always=ALONE, depth=2)
    exec(found.value.test, namespace := {})
    with pytest.raises(AssertionError, match="believes"):
        namespace["test_found_by_explore"]()

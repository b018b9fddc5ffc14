"""Percepts as a host really gives them: again and again, and now and then unusable."""

import pytest

import bdi


def test_a_percept_that_lasts_fades_only_once_the_views_stop(start):
    outcome = start("belief temp(T) lasts 30. +temp(T) <- .print(on, T). -temp(_) <- .print(off, clock.now).")
    for _ in range(11):
        outcome.agent.perceive([("temp", 3), ("other", 1)])
        outcome.agent.run(7)
    outcome.agent.run()
    assert outcome.printed == ["on3", "off100"]


@pytest.mark.parametrize("bad", [None, object(), "n/a"], ids=["none", "object", "text"])
@pytest.mark.parametrize(
    "declarations",
    [
        "goal water(B) when moisture(B, M) & M * 2 < 60.",
        "zone(1). goal water(B) when zone(_) & moisture(B, M) & Twice = M * 2 & Twice < 60.",
        "dry(B) :- moisture(B, M) & not M + 0 >= 30. goal water(B) when dry(B).",
        "low(M) :- M - 30 < 0. goal water(B) when (moisture(B, M) | spare(B, M)) & low(M).",
    ],
)
def test_one_bad_reading_is_reported_and_keeps_no_other_goal_from_being_created(start, declarations, bad):
    outcome = start(f"{declarations} +!water(B) <- .print(B).")
    outcome.agent.perceive([("moisture", "a", 10), ("moisture", "b", bad), ("moisture", "c", 10)])
    outcome.agent.run()
    assert (sorted(outcome.printed), len(outcome.failures)) == (["a", "c"], 1)
    outcome.agent.perceive([("moisture", bed, 10) for bed in "abc"])
    outcome.agent.run()
    assert (sorted(outcome.printed), len(outcome.failures)) == (["a", "b", "c"], 1)


def test_a_bad_reading_still_fails_a_step_that_collects_them_all(start):
    outcome = start("+!list <- .findall(B, moisture(B, M) & M < 30, Beds); .print(Beds).")
    outcome.agent.perceive([("moisture", "a", 10), ("moisture", "b", None)])
    outcome.agent.adopt("list")
    outcome.agent.run()
    assert outcome.printed == []
    assert "NoneType" in outcome.failures[0].message


def test_a_sensor_can_answer_false(run):
    def will_rain() -> bool:
        return False

    assert run("!a. +!a <- will_rain(R); .print(R).", will_rain=will_rain).printed == ["false"]
    assert run("!a. +!a <- will_rain(R); R = false; .print(dry).", will_rain=lambda: "false").printed == ["dry"]


def test_the_same_exception_on_each_retry_has_its_traceback_logged_once(run, caplog):
    def valve():
        raise OSError("stuck")

    assert run("goal g retry 3. !g. +!g <- valve. -!g <- .print(handled).", valve=valve).printed == ["handled"]
    assert (caplog.text.count("Traceback"), caplog.text.count("stuck, again")) == (1, 2)


@pytest.mark.slow
@pytest.mark.parametrize(("seconds", "advice"), [(float("inf"), 1), (999_999, 0)])
def test_a_virtual_run_with_no_end_in_sight_says_so_once(caplog, seconds, advice):
    source = "!poll(201000). +!poll(0). +!poll(N) <- .sleep(1); !poll(N - 1)."
    bdi.Agent.from_source(source, clock="virtual").run(seconds)
    assert caplog.text.count("--until T") == advice

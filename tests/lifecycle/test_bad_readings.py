"""A reading of the wrong kind makes a goal's condition false for as long as it lasts, and is reported."""

import pytest


@pytest.mark.parametrize(
    ("program", "printed"),
    [
        ("goal heat when cold. +!heat while temp(T) & T < 99 <- .print(on); .sleep(20); .print(off).", ["on", "off"]),
        ("goal heat when cold target temp(T) & T > 60. +!heat cleanup { .print(off) } <- .sleep(99).", ["off"]),
        ("goal heat when cold drop temp(T) & T > 60. +!heat cleanup { .print(off) } <- .sleep(99).", ["off"]),
        ("goal heat when cold. +!heat : temp(T) & T > 60 <- .print(alarm).", ["alarm"]),
    ],
)
def test_a_goal_outlives_one_bad_reading(start, caplog, program, printed):
    outcome = start(f"cold. {program}")
    for reading in (15, "unavailable", 15, 70):
        outcome.agent.perceive([("temp", reading)])
        outcome.agent.run(5)
    outcome.agent.run(30)
    assert outcome.printed == printed
    assert not any(state.startswith("failed") for state in outcome.history("heat"))
    assert '<source>:1: "unavailable" is a string' in caplog.text

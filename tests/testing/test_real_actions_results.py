"""A real action's results mean in a scenario what they mean in an application."""

import pytest

import bdi
from bdi.testing import Scenario


def double(number: int) -> int:
    return 2 * number


async def slow_double(number: int) -> int:
    return 2 * number


def forgetful(number: int):
    pass


@pytest.mark.parametrize(
    ("action", "steps", "belief"),
    [
        (double, "act(2, X)", "got(4)"),
        (double, "X = 4; act(2, X)", "got(4)"),
        (double, "X = 5; act(2, X)", "failed"),
        (slow_double, "X = 5; act(2, X)", "failed"),
        (forgetful, "act(2, X)", "failed"),
        (lambda number: [2, number], "act(3, [_, X])", "got(3)"),
    ],
)
@pytest.mark.parametrize("make", [bdi.Agent.from_source, Scenario.from_source])
def test_results_are_matched_with_the_arguments(make, action, steps, belief):
    agent = make(f"!main. +!main <- {steps}; +got(X). -!main <- +failed.")
    agent.action(action, name="act")
    agent.run()
    assert agent.holds(belief)

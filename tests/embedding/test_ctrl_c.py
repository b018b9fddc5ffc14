"""Ctrl-C, at each line that the engine runs."""

import itertools
import signal
import sys

import pytest

import bdi

ENDLESS = """
    resource r. goal g retry forever. goal h deadline 5. !g.
    +!g uses r cleanup { !h; +cleaned } <- -cleaned; !h; .fail.
    +!h uses r.
"""


@pytest.fixture(autouse=True)
def default_handler():
    """A process that was started in the background ignores the signal."""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, before)


def run_until_pressed(agent, presses):
    """Ctrl-C comes at the engine's lines that have these numbers."""
    lines = itertools.count()

    def trace(frame, event, _):
        is_in_engine = frame.f_globals.get("__name__", "").startswith(("bdi.lifecycle", "bdi.execution"))
        if event == "line" and is_in_engine and agent.system._kernel.is_working and next(lines) in presses:
            signal.raise_signal(signal.SIGINT)
        return trace

    before = sys.gettrace()
    sys.settrace(trace)
    try:
        with pytest.raises(KeyboardInterrupt):
            agent.run()
    finally:
        sys.settrace(before)
    return next(lines)


def test_wherever_ctrl_c_lands_closing_runs_the_cleanup(caplog):
    library = bdi.parse(ENDLESS)
    for line in range(0, 1500, 7):
        agent = bdi.Agent(library, clock="virtual")
        agent.system.grace = 5
        for _ in range(4):
            agent.step()
        run_until_pressed(agent, {line})
        assert signal.getsignal(signal.SIGINT) is signal.default_int_handler
        agent.system.close()
        assert agent.holds("cleaned"), line
    assert "without waiting" not in caplog.text


def test_a_second_ctrl_c_comes_at_once():
    agent = bdi.Agent.from_source(ENDLESS, clock="virtual")
    agent.step()
    assert run_until_pressed(agent, {20, 21}) == 22

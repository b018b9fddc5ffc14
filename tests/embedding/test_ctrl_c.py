"""Ctrl-C, at each line that the engine runs."""

import asyncio
import itertools
import signal
import sys
import threading

import pytest

import bdi
from bdi.host.running import ctrl_c

pytestmark = pytest.mark.slow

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
        is_in_engine = frame.f_globals.get("__name__", "").startswith(("bdi.lifecycle", "bdi.core"))
        if event == "line" and is_in_engine and agent.system.runner.is_working and next(lines) in presses:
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


async def work():
    await asyncio.sleep(0)


def keep_stepping(agent):
    while True:
        agent.step()


@pytest.mark.parametrize("drive", [bdi.Agent.run, keep_stepping])
def test_wherever_ctrl_c_lands_among_async_actions_closing_does_not_wait(drive, caplog):
    library = bdi.parse("!g(1). !g(2). +!g(I) cleanup { +cleaned(I) } <- while (true) { work }.")
    for press in range(0, 700, 3):
        agent, lines = bdi.Agent(library, grace=2), itertools.count()
        agent.action(work)
        for _ in range(4):
            agent.step()

        def trace(frame, event, _, lines=lines, press=press):
            # Raising from a trace function in one of enum's `except` blocks leaves that exception set for good.
            if event == "line" and frame.f_globals.get("__name__") != "enum" and next(lines) == press:
                signal.raise_signal(signal.SIGINT)
            return trace

        before = sys.gettrace()
        try:
            with pytest.raises(KeyboardInterrupt):  # noqa: PT012
                sys.settrace(trace)
                drive(agent)
        finally:
            sys.settrace(before)
        agent.close()
        assert agent.holds("cleaned(1) & cleaned(2)"), press
        assert not caplog.text, press


def press_soon():
    threading.Timer(0.05, signal.pthread_kill, (threading.get_ident(), signal.SIGINT)).start()


@pytest.mark.skipif(sys.platform == "win32", reason="sends a signal to a thread")
@pytest.mark.parametrize("step", [".wait(never)", ".sleep(600)", "plain", "awaited", "blocking", "nested"])
def test_one_ctrl_c_ends_any_wait(step):
    agent = bdi.Agent.from_source(f"!g. +!g <- press; {step}.")
    release = threading.Event()
    agent.action(press_soon, name="press")
    agent.action(lambda: release.wait(), name="plain")
    agent.action(lambda: release.wait(), name="blocking", blocking=True)
    agent.action(lambda: asyncio.sleep(600), name="awaited")
    agent.action(lambda: bdi.Agent.from_source("").run(keep_waiting=True), name="nested")
    with pytest.raises(KeyboardInterrupt):
        agent.run(keep_waiting=True)
    release.set()
    agent.close()


@pytest.mark.skipif(sys.platform == "win32", reason="sends a signal to a thread")
def test_ctrl_c_is_seen_where_it_cannot_interrupt_a_lock(monkeypatch):
    """A signal that goes to another thread leaves the main one in its wait, as every Ctrl-C does on Windows."""
    monkeypatch.setattr(ctrl_c, "MAX_WAIT", 0.01)
    agent = bdi.Agent.from_source("!g. +!g <- press; .sleep(3600).")
    agent.action(lambda: threading.Timer(0.05, signal.raise_signal, (signal.SIGINT,)).start(), name="press")
    with pytest.raises(KeyboardInterrupt):
        agent.run()

"""The live view."""

import io

from rich.console import Console

import bdi
from bdi.cli.live_display import watch

QUEUE = """
    resource arm.
    goal lift(X) when box(X).
    +!lift(X) uses arm <- .sleep(5).
"""


def drawn(boxes, seconds, **console):
    agent = bdi.Agent.from_source(QUEUE, clock="virtual")
    for box in boxes:
        agent.believe("box", box)
    screen = io.StringIO()
    watch(agent.system, seconds, speed=1000, console=Console(file=screen, width=80, height=24, **console))
    return screen.getvalue()


def test_each_goal_is_shown_in_its_state():
    rows = [line.strip("│ ").split()[:2] for line in drawn([3, 2, 1], 7).splitlines() if "lift" in line]
    assert rows == [["active", "lift(2)"], ["prevented", "lift(1)"], ["achieved", "lift(3)"]]


def test_many_goals_fit_on_the_screen():
    screen = drawn(range(500), 1)
    assert len(screen.splitlines()) <= 24
    assert f"and {500 - screen.count('lift(')} more" in screen


def test_a_programs_text_is_neither_markup_nor_control_codes():
    screen = drawn(["[/bold]\x1b]0;title\x07"], 9, force_terminal=True, _environ={"TERM": "xterm"})
    assert "[/bold]" in screen
    assert "\x1b]0" not in screen
    assert "\x07" not in screen

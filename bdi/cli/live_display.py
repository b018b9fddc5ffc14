"""A live view of a run in the terminal, made from the world's picture and the agents' public events."""

from __future__ import annotations

import math
import sys
import time
from collections import Counter, deque

from rich.console import Console, ConsoleOptions, Group, RenderableType, RenderResult
from rich.live import Live
from rich.panel import Panel
from rich.table import Table
from rich.text import Text

from bdi.core.clocks import RealClock
from bdi.core.events import ActionEvent, Event, GoalEvent
from bdi.host.system import System
from bdi.lifecycle.states import State

DEFAULT_SPEED = 12
_MAX_ENDED_SHOWN = 6
_MAX_AGENTS_SHOWN = 3
_LIVE_STATES = [state for state in reversed(State) if not state.has_ended]
"""The states of goals that have not ended, those nearest to running first."""
_STYLES = {
    State.ACTIVE: "bold cyan",
    State.PREVENTED: "yellow",
    State.SUSPENDED: "magenta",
    State.ACHIEVED: "green",
    State.FAILED: "red",
    State.EXPIRED: "red",
}
_PICTURE_STYLES = {r"[.#]+": "dim", r"\d+": "bold yellow", "@": "bold cyan"}


def watch(
    system: System, seconds: float = math.inf, *, speed: float = DEFAULT_SPEED, console: Console | None = None
) -> None:
    """Run the system for `seconds`, and draw it on standard error unless a console is given.

    A clock that jumps is slowed to `speed` jumps a second. With no terminal it is not, and only the end is drawn.
    """
    console = console or Console(stderr=True)
    is_live = console.is_terminal and not console.is_dumb_terminal
    view = _View(system, 1 / speed, is_live=is_live)
    system.subscribe(view.on_event)
    if not is_live:
        system.run(seconds)
        view.read_world()
        console.print(view)
        return
    # What the agents print scrolls by above the view, unless it is meant for a file.
    with Live(view, console=console, refresh_per_second=2 * DEFAULT_SPEED, redirect_stdout=sys.stdout.isatty()):
        view.read_world()
        system.run(seconds)
        view.read_world()


class _View:
    """The display. Rich draws it on a thread of its own, so drawing reads only copies, and never the system."""

    def __init__(self, system: System, pause: float, *, is_live: bool) -> None:
        self._system = system
        self._is_live = is_live
        self._pause = 0 if isinstance(system.clock, RealClock) else pause
        self._start = self._now = system.clock.now()
        self._picture = ""
        self._measures: dict[str, dict[str, float]] = {}
        self._actions: dict[str, str] = {}
        self._alive: dict[str, dict[tuple[str, int], GoalEvent]] = {state: {} for state in _LIVE_STATES}
        self._ended: deque[GoalEvent] = deque(maxlen=_MAX_ENDED_SHOWN)
        self._outcomes: Counter[str] = Counter()

    def on_event(self, event: Event) -> None:
        """Record an event. If the clock has moved, first pause so that the viewer can follow."""
        if self._is_live and event.t > self._now:
            if self._pause:
                time.sleep(self._pause)
            self.read_world()
        if isinstance(event, ActionEvent):
            self._actions[event.agent] = event.action
        elif isinstance(event, GoalEvent):
            self._alive.get(event.previous or "", {}).pop((event.agent, event.id), None)
            if event.state in self._alive:
                self._alive[event.state][event.agent, event.id] = event
            else:
                self._ended.appendleft(event)
                self._outcomes[event.state] += 1

    def read_world(self) -> None:
        """Copy the time, the world's picture and the agents' measures for drawing."""
        system = self._system
        self._now = system.clock.now()
        if system.world is not None:
            self._picture = system.world.picture()
            self._measures = {name: system.world.measures(name) for name in list(system.agents)[:_MAX_AGENTS_SHOWN]}

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        status = self._status()
        goals = self._goals(max(3, options.size.height - len(status) - 5))
        side = Panel(Group(*status, "", goals), title="goals", title_align="left", border_style="dim")
        layout = Table.grid(expand=True)
        layout.width = min(options.max_width, 110)
        if self._picture:
            picture = Text("\n".join(map(_printable, self._picture.splitlines())), no_wrap=True, overflow="crop")
            for pattern, style in _PICTURE_STYLES.items():
                picture.highlight_regex(pattern, style)
            layout.add_column()
            layout.add_column(ratio=1)
            layout.add_row(Panel.fit(picture, title="world", title_align="left", border_style="dim", padding=0), side)
        else:
            layout.add_row(side)
        yield layout

    def _status(self) -> list[Text]:
        lines = [f"time {round(self._now - self._start, 1):.12g}"]
        actions, measures = dict(self._actions), self._measures
        for name in list(measures or actions)[:_MAX_AGENTS_SHOWN]:
            lines.append(f"{name}: {actions.get(name, '')}")
            if name in measures:
                lines.append("  " + ", ".join(f"{key} {round(value, 3):g}" for key, value in measures[name].items()))
        lines.append(", ".join(f"{count} {state}" for state, count in sorted(dict(self._outcomes).items())))
        return [_line(_printable(line)) for line in lines]

    def _goals(self, room: int) -> RenderableType:
        alive = [event for events in self._alive.values() for event in list(events.values())]
        table = Table.grid(padding=(0, 1))
        for event in [*alive[:room], *list(self._ended)][:room]:
            goal = event.goal if len(self._system.agents) == 1 else f"{event.agent}: {event.goal}"
            why = str(event.reason.get("kind", "")).replace("_", " ")
            state = f"{event.state:<11}", _STYLES.get(State(event.state), "")
            table.add_row(_line(state, _printable(goal), (f" {why}", "dim")))
        if len(alive) > room:
            table.add_row(_line(f"and {len(alive) - room} more"))
        return table


def _line(*parts: str | tuple[str, str]) -> Text:
    return Text.assemble(*parts, no_wrap=True, overflow="ellipsis")


def _printable(text: str) -> str:
    """Replace control characters, so that a program's text can't control the terminal."""
    return text if text.isprintable() else "".join(char if char.isprintable() else "?" for char in text)

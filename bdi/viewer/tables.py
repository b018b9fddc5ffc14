"""What a page holds: tables of numbers, and each text once. `assets/run.js` reads them.

A *step* is a row of `steps`: one thing that happened. Whatever lasts does so from the step `start` until before `end`.
"""

from __future__ import annotations

from bdi.trace.state_records import Data

NONE = -1
NEVER = 2**31 - 1
KINDS = (
    *("move", "decision", "urgent", "progress", "added", "removed"),
    *("action", "print", "message", "posted", "step_failed", "failure", "world"),
)
STATES = (
    *("new", "ready", "prevented", "suspended", "active", "waiting"),
    *("achieved", "failed", "expired", "dropped", "superseded", "ended"),
)
"""Beside a goal's own: `waiting` is active with no plan running, and `ended` is for an intention."""
KIND = {name: number for number, name in enumerate(KINDS)}
STATE = {name: number for number, name in enumerate(STATES)}


class Numbering(dict[str, int]):
    """Gives each text a number, the first time that it is looked up."""

    def __missing__(self, text: str) -> int:
        if not isinstance(text, str):
            raise TypeError("only text is numbered")
        number = self[text] = len(self)
        return number


class Table:
    """A table of whole numbers. Its rows lie end to end in one list, which takes less memory and loads sooner."""

    def __init__(self, *columns: str) -> None:
        self.columns = columns
        self.cells: list[int] = []
        self.last = NONE

    def add(self, *row: int) -> int:
        """Add a row, and return its number."""
        self.cells += row
        self.last += 1
        return self.last

    def set(self, row: int, column: str, value: int) -> None:
        """Change one cell."""
        self.cells[row * len(self.columns) + self.columns.index(column)] = value

    def as_data(self) -> dict[str, list[int]]:
        """Return the table as a list for each column."""
        return {name: self.cells[at :: len(self.columns)] for at, name in enumerate(self.columns)}


class Tables:
    """All the tables of one page."""

    def __init__(self) -> None:
        self.texts, self.agents = Numbering(), Numbering()
        self.shared_claims: set[str] = set()
        self.times: list[float] = []
        """The time of each step, counted from the start of the run."""
        self.now = 0.0
        self.steps = Table("kind", "agent", "text", "lane", "detail")
        """`detail` is the state of a move, and the text that names the receiver of a message."""
        self.lanes = Table("agent", "text")
        self.aliases = Table("lane", "text")
        """The later goals of a loop, which keeps the lane of its first."""
        self.answers = Table("step", "lane", "text", "file", "line", "step_line")
        self.beliefs = Table("agent", "text", "annotations", "start", "end")
        """`annotations` is the end of `text` that is drawn fainter."""
        self.holds = Table("lane", "claim", "start", "end")
        self.waits = Table("lane", "claim", "start", "end")
        self.shared = Table("claim")
        """The claims that are resources which several agents share."""
        self.arrows = Table("step", "source", "target", "displaces", "text")
        self.parents = Table("step", "source", "target")
        self.pictures = Table("step", "row", "text")
        self.measures = Table("step", "text")
        self.sources = Table("agent", "file", "text")

    def add_step(self, kind: str, agent: int, text: str, lane: int = NONE, detail: int = NONE) -> int:
        """Add a step at the present time, and return its number."""
        self.times.append(self.now)
        return self.steps.add(KIND[kind], agent, self.texts[text], lane, detail)

    def mark_shared(self, claims: list[str]) -> None:
        """Note that these claims are one for all agents."""
        for claim in [each for each in claims if each not in self.shared_claims]:
            self.shared_claims.add(claim)
            self.shared.add(self.texts[claim])

    @property
    def step(self) -> int:
        """The number of the latest step."""
        return max(0, self.steps.last)

    def as_data(self) -> Data:
        """Return the tables, texts and times as JSON values."""
        tables = {name: table.as_data() for name, table in vars(self).items() if isinstance(table, Table)}
        lists = {"texts": list(self.texts), "agents": list(self.agents), "times": self.times}
        return {"tables": tables, "kinds": KINDS, "states": STATES, **lists}

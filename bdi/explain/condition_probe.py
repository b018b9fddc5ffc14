"""A stand-in for an agent, on which compiled conditions can be tried without changing anything."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any, NoReturn

from bdi.beliefs.store import STORED, BeliefBase
from bdi.compiler.program import Program
from bdi.core.clocks import Clock
from bdi.core.evaluator import Evaluator
from bdi.core.scheduler import Scheduler
from bdi.terms.term import Term, TermError

MAX_LOOK_UPS = 500_000


class Unknown(BaseException):
    """Raised when a condition can't be evaluated. The message completes "it ...".

    It is no `Exception`, so that compiled plans don't take it for an error of their own.
    """


class Probe(Evaluator):
    """An agent's beliefs, rules, functions and time. A condition that reaches for more raises `Unknown`."""

    def __init__(
        self,
        name: str,
        program: Program,
        beliefs: BeliefBase,
        believed: list[str],
        clock: Clock,
        functions: Mapping[str, Callable[..., Term]],
        readable: Mapping[str, Any] | None = None,
    ) -> None:
        super().__init__(name, program, Scheduler(clock), 0)
        self.beliefs, self.trail, self.functions = beliefs, beliefs.trail, functions
        self._no_beliefs = self.indexes
        self.indexes = _Counted(self._index, self)
        self.rules = _Counted(self.rules.__getitem__, self)  # type: ignore[assignment]
        self.believed = dict.fromkeys(believed)
        """The predicates that have facts."""
        self.look_ups = 0
        self.has_read_beliefs = False
        self.max_look_ups = MAX_LOOK_UPS
        self.max_facts: int | None = None
        """How many beliefs of a predicate are searched for those that come nearest."""
        self.__dict__.update(readable or {})

    @property
    def random(self) -> NoReturn:
        """Raises `Unknown`, since drawing a number would change the agent's run."""
        raise Unknown("depends on chance")

    @contextmanager
    def passing_over_errors(self) -> Iterator[None]:
        """Within the block, let an error in one solution spoil no other, as the goal generator does."""
        self.passed_over = []
        try:
            yield
        finally:
            self.passed_over = None

    def predicates(self) -> list[str]:
        """Return the keys of the predicates that have facts."""
        return list(self.believed)

    def warn(self, action: str, error: Exception) -> NoReturn:
        """Raise the error that an agent would only log, since here it is the answer."""
        raise error

    def report_passed_over(self, error: TermError, found: object) -> None:
        """Log nothing, since the agent has logged it."""
        if not found:
            raise error

    def say(self, text: str) -> None:
        """Print nothing, so that a `.print` in a condition just succeeds."""

    def _index(self, name: str) -> Any:
        """Return an index of beliefs, without adding a predicate that the agent lacks to its store."""
        is_believed = name.rpartition(":")[0].removeprefix(STORED) in self.believed
        return (self.beliefs.indexes if is_believed else self._no_beliefs)[name]

    def __getattr__(self, name: str) -> NoReturn:
        if name.startswith("__"):
            raise AttributeError(name)
        raise Unknown("acts, or depends on more than beliefs")


class _Counted:
    """A table that counts look-ups and raises `Unknown` after too many, since a condition may never end."""

    def __init__(self, find: Callable[[str], Any], probe: Probe) -> None:
        self._find = find
        self._probe = probe

    def __getitem__(self, key: str) -> Any:
        self._probe.look_ups += 1
        self._probe.has_read_beliefs = True
        if self._probe.look_ups > self._probe.max_look_ups:
            raise Unknown(f"takes more than {self._probe.max_look_ups:,} look-ups")
        return self._find(key)

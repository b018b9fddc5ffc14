"""The contract between a world and the agents in it (Russell and Norvig's RUN-EVAL-ENVIRONMENT)."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping
from typing import Any, ClassVar, Generic, Self, TypeAlias, TypeVar

from pydantic import BaseModel, ConfigDict

Percept: TypeAlias = tuple[Any, ...]
"""A name, then its values: `("at", 190)`."""
Move: TypeAlias = tuple[Any, ...]
"""An action's name, then its arguments: `("move", "north")`."""
Policy: TypeAlias = Callable[[list[Percept]], Move | None]
"""An agent written in Python: from what it perceives to what it does, or None to do nothing."""


class Parameters(BaseModel):
    """Together with a seed, a world's parameters pick one world of its class."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)


OwnParameters = TypeVar("OwnParameters", bound=Parameters)


class World(ABC, Generic[OwnParameters]):
    """The base class of environments.

    An agent does one action at a time. It takes effect when its `duration` is up, and the agent then perceives.
    """

    parameter_model: ClassVar[type[Parameters]] = Parameters
    actions: ClassVar[Mapping[str, int]]
    """Each action's name and number of arguments."""

    parameters: OwnParameters

    def __init__(self, seed: int = 0, **parameters: Any) -> None:
        self.seed = seed
        self.parameters = self.parameter_model(**parameters)  # type: ignore[assignment]

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        """Free whatever the world has opened. An experiment uses each world that it makes in a `with` block."""

    def join(self, agent: str) -> None:
        """Add an agent to the world. It is called once for each, before the agent first perceives."""

    @abstractmethod
    def percepts(self, agent: str) -> Iterable[Percept]:
        """Return all that the agent perceives now."""

    @abstractmethod
    def act(self, agent: str, action: Move) -> bool:
        """Carry the action out. Return False to fail the agent's step."""

    def duration(self, agent: str, action: Move) -> float:
        """Return how long the action takes, in the world's time."""
        return 1

    def idle_time(self, agent: str) -> float:
        """Return how long an idle agent goes before it perceives again, or infinity if nothing would change."""
        return math.inf

    def advance(self, now: float) -> None:
        """Do whatever happens of itself, up to and including this time."""

    @abstractmethod
    def is_over(self) -> bool:
        """Return True if the world has ended, which ends the run."""

    def is_over_for(self, agent: str) -> bool:
        """Return True if the agent's own game has ended, though others may play on."""
        return self.is_over()

    def is_out_of_time(self, agent: str) -> bool:
        """Return True if a limit on the game's length has ended it for the agent, and not anything that happened."""
        return False

    @abstractmethod
    def score(self, agent: str) -> float:
        """Return the agent's performance so far."""

    def measures(self, agent: str) -> dict[str, float]:
        """Return the named figures that a run reports for the agent."""
        return {"score": self.score(agent)}

    def functions(self) -> Mapping[str, Callable[..., Any]]:
        """Return pure functions that plans may call, such as a distance. They must not give the world's state away."""
        return {}

    def picture(self) -> str:
        """Draw the world as lines of text, for watching."""
        return ""

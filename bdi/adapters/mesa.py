"""An agent inside a Mesa model."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from functools import wraps
from typing import Any, ClassVar

import mesa

from bdi.core.clocks import VirtualClock
from bdi.host.agent import Agent
from bdi.host.world import Percept
from bdi.model import Library


class BDIAgent(mesa.Agent):  # type: ignore[misc]
    """A Mesa agent that in each step perceives, and then reasons until it has acted or has nothing more to do.

    Its clock is the model's count of steps, and its seed is drawn from the model's random numbers.
    """

    actions: ClassVar[Sequence[str]] = ()
    """The names of the methods that its plans may call."""
    most_cycles: ClassVar[int] = 1000
    """In one step. A plan that only thinks goes on in the next, and so can't hold the model up."""

    def __init__(self, model: mesa.Model, library: Library) -> None:
        super().__init__(model)
        self._clock = VirtualClock(model.steps)
        self._has_acted = self._is_stepping = self._is_removed = False
        self.core = Agent(library, name=f"agent{self.unique_id}", clock=self._clock, seed=model.random.getrandbits(32))
        for name in self.actions:
            self.core.action(self._noted(getattr(self, name)), name=name)

    def percepts(self) -> Iterable[Percept]:
        """Return all that the agent perceives now, each as `(name, value, ...)`. Subclasses override this."""
        return ()

    def step(self) -> None:
        """Perceive, and run up to `most_cycles` cycles, stopping after the first in which the agent acts."""
        self._clock.advance(self.model.steps - self._clock.now())
        self.core.perceive(self.percepts())
        self._has_acted, self._is_stepping = False, True
        try:
            for _ in range(self.most_cycles):
                if not self.core.step() or self._has_acted:
                    break
        finally:
            self._is_stepping = False
        if self._is_removed:
            self.core.close()

    def remove(self) -> None:
        """Leave the model, drop all goals and run their `cleanup`: at once or, from its own action, after the step."""
        super().remove()
        self._is_removed = True
        if not self._is_stepping:
            self.core.close()

    def _noted(self, action: Callable[..., Any]) -> Callable[..., Any]:
        @wraps(action)
        def noted(*args: Any) -> Any:
            self._has_acted = True
            return action(*args)

        return noted

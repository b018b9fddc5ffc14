"""The world of litter.asl. Park.java is the same world for Jason."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

SIDE, SIGHT, LIFETIME, FULL_CHARGE = 12, 3, 60, 80


class Park:
    """Every action takes one step. A piece lands at every second step, and blows away after its lifetime."""

    def __init__(self, show: Callable[[list[tuple[Any, ...]]], object]) -> None:
        self._show, self._random = show, 1
        self.litter: dict[int, tuple[int, int]] = {}
        """By the step at which each piece landed."""
        self.x = self.y = SIDE // 2
        self.step = self.load = self.binned = 0
        self.charge = FULL_CHARGE

    def switch_on(self) -> None:
        self._look()

    def switch_off(self) -> None:
        self._show([("binned", self.binned)])

    def move(self, east: int, south: int) -> None:
        self.x += east
        self.y += south
        self._advance()

    def pick(self, piece: int) -> None:
        del self.litter[piece]
        self.load += 1
        self._advance()

    def dock(self) -> None:
        self.binned += self.load
        self.load, self.charge = 0, FULL_CHARGE
        self._advance()

    def _advance(self) -> None:
        self.step += 1
        self.charge -= 1
        self.litter.pop(self.step - LIFETIME, None)
        if self.step % 2 == 0:
            self._random = self._random * 75 % 65537
            self.litter[self.step] = divmod(self._random % SIDE**2, SIDE)
        self._look()

    def _look(self) -> None:
        here_x, here_y = self.x, self.y
        near = [
            ("litter", piece, x, y)
            for piece, (x, y) in self.litter.items()
            if abs(x - here_x) <= SIGHT and abs(y - here_y) <= SIGHT
        ]
        self._show([*near, ("at", here_x, here_y), ("charge", self.charge), ("load", self.load), ("step", self.step)])


def setup(agent: Any) -> None:
    park = Park(agent.perceive)
    for action in (park.switch_on, park.switch_off, park.move, park.pick, park.dock):
        agent.action(action)

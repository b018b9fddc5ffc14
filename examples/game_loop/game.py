"""A guard in a game with a fixed frame rate. The game owns the loop and the clock.

python game.py [--fast]
"""

import sys
import time
from concurrent.futures import Future
from pathlib import Path

import bdi

FRAMES_A_SECOND = 30
FRAMES = 90
MAX_CYCLES_A_FRAME = 10
THIEF_COMES = 12, 3
"""At which frame, and where."""


class Corridor:
    def __init__(self) -> None:
        self.guard = 0
        self.thief: int | None = None
        self._strides: list[tuple[int, Future[None]]] = []

    def walk(self, towards: int) -> Future[None]:
        """One stride. The plan waits for the future, which the agent cancels if it has something better to do."""
        stride: Future[None] = Future()
        self._strides.append((towards, stride))
        return stride

    def grab(self) -> bool:
        if self.thief != self.guard:
            return False
        self.thief = None
        return True

    def update(self, frame: int) -> None:
        if frame == THIEF_COMES[0]:
            self.thief = THIEF_COMES[1]
        strides, self._strides = self._strides, []
        for towards, stride in strides:
            if not stride.cancelled():
                self.guard += (towards > self.guard) - (towards < self.guard)
                stride.set_result(None)

    def view(self) -> list[tuple[str, int]]:
        return [("at", self.guard)] + ([] if self.thief is None else [("thief", self.thief)])

    def picture(self) -> str:
        return "".join("G" if x == self.guard else "T" if x == self.thief else "." for x in range(21))


def play(is_paced: bool) -> None:
    corridor, clock = Corridor(), bdi.VirtualClock()
    guard = bdi.Agent.from_file(Path(__file__).with_name("guard.bdi"), clock=clock)
    guard.action(corridor.walk)
    guard.action(corridor.grab)
    started = time.monotonic()
    for frame in range(FRAMES):
        corridor.update(frame)
        guard.perceive(corridor.view())
        for _ in range(MAX_CYCLES_A_FRAME):
            if not guard.step():
                break
        print(corridor.picture())
        clock.advance(1 / FRAMES_A_SECOND)
        if is_paced:
            time.sleep(max(0.0, started + clock.now() - time.monotonic()))
    guard.close()


if __name__ == "__main__":
    play(is_paced="--fast" not in sys.argv)

"""Computes what an agent that knew the room and its dirt would score."""

from __future__ import annotations

import heapq
from functools import cache, lru_cache

from bdi.worlds.vacuum.geometry import EAST, HEADINGS, RIGHT_OF, Pose, reachable_poses
from bdi.worlds.vacuum.rooms import HOME, Room

DIRT_REWARD = 100
_EFFORT = 40_000
"""The width of the beam is this, divided by the square of the number of pieces of dirt."""


@lru_cache(64)
def ideal_score(room: Room, most_actions: int) -> int:
    """Return the score of the best tour that a beam version of Held and Karp's search finds.

    It is exact for a few pieces of dirt, and is always the score of a real tour.
    """
    pieces = sorted(room.dirt)
    width = max(1, _EFFORT // (len(pieces) ** 2 or 1))

    @cache
    def onward(start: Pose) -> tuple[int, list[tuple[int, list[tuple[Pose, int]]]]]:
        """Return the actions to get home, and for each piece its bit and the actions to clean it in each heading."""
        lengths = {pose: len(way) for pose, way in reachable_poses(start, room.floor)}
        arrivals = []
        for number, square in enumerate(pieces):
            costs = {heading: lengths[square, heading] + 1 for heading in HEADINGS}
            useful = [h for h in HEADINGS if costs[h] <= min(costs[RIGHT_OF[h]], costs[-RIGHT_OF[h]])]
            arrivals.append((1 << number, [((square, heading), costs[heading]) for heading in useful]))
        return min(lengths[HOME, heading] for heading in HEADINGS), arrivals

    best, cleaned = -1, 0
    tours: dict[tuple[int, Pose], int] = {(0, (HOME, EAST)): 0}
    while tours:
        longer: dict[tuple[int, Pose], int] = {}
        for done, pose in heapq.nsmallest(width, tours, key=tours.__getitem__):
            spent, (to_home, arrivals) = tours[done, pose], onward(pose)
            if spent + to_home > most_actions:
                continue
            best = max(best, DIRT_REWARD * cleaned - min(spent + to_home + 1, most_actions))
            for bit, ends in arrivals:
                if not done & bit:
                    for end, cost in ends:
                        if spent + cost < longer.get(key := (done | bit, end), most_actions + 1):
                            longer[key] = spent + cost
        tours, cleaned = longer, cleaned + 1
    return best

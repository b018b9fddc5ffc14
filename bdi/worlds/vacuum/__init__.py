"""Russell and Norvig's vacuum world."""

from bdi.worlds.vacuum.world import Vacuum

__all__ = ["Vacuum"]

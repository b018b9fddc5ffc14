"""Names for watched conditions that are the same before and after a restore."""

from __future__ import annotations

from typing import Any

from bdi.beliefs.watching import Watch
from bdi.lifecycle.goals import LiveGoal, LiveMotive
from bdi.lifecycle.modules.belief_revision import Answer
from bdi.lifecycle.options import Run
from bdi.lifecycle.when_solutions import JoinBranch, WhenSolution
from bdi.persistence.fields import WATCHES


def name_of(watch: Watch[Any]) -> str:
    """Say which condition a watch is for, as in `goal 3 target`."""
    match owner := watch.owner:
        case LiveGoal():
            return " ".join(
                [f"goal {owner.id}", *[name for name, it in WATCHES.items() if getattr(owner, it) is watch]]
            )
        case Run():
            return f"goal {owner.goal.id} while"
        case LiveMotive():
            return f"motive {owner.label} {'intensity' if watch is owner.watch else 'reconsider'}"
        case JoinBranch(feed=feed, fact=fact):
            return f"when {feed.generation.number} {feed.step.number} {feed.row} {fact and fact.args}"
        case WhenSolution():
            return f"wanted {owner.generation.number} {owner.row}"
        case Answer(clause=(spec, clause)):
            definition = getattr(spec, "plan", None) or getattr(spec, "goal", None)
            return f"shared {getattr(definition, 'line', 0)} {clause} {int(owner.is_common)} {owner.inputs}"
    return f"wait {owner.order}"

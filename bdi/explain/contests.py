"""What goals compete for, and the figures by which the filter decided."""

from __future__ import annotations

from bdi.explain.records import Data
from bdi.explain.scene import Scene, Story
from bdi.explain.sentences import (
    figure,
    listed,
    obstacle,
    outweighed,
    plan_named,
    whole_net_utility,
)


def obstacles(scene: Scene, options: list[Data]) -> list[str]:
    resources = {resource.head.full_name for resource in scene.program.library.resources}
    return list(dict.fromkeys([obstacle(option, resources) for option in options]))


def as_it_stands(scene: Scene, option: Data) -> Data:
    """A goal in a queue is not weighed again each time that the goal at its head changes."""
    blockers = []
    for blocker in option.get("blockers", ()):
        holders = [holder.label for holder in scene.holders(blocker["over"])]
        is_current = blocker["goal"] in holders or not holders
        blockers += [blocker] if is_current else [blocker | {"goal": holder} for holder in holders]
    return option | {"blockers": blockers}


def verdict(scene: Scene, story: Story, reason: Data) -> str:
    kind, options = reason["kind"], reason["options"]
    best = max(options, key=lambda option: option["net_utility"])
    if kind == "worse_alternative":
        theirs = f"the {figure(reason['remainder'])} of what is left of {reason['rival']}"
        return f"Its net utility {figure(best['net_utility'])} is not above {theirs}."
    if kind == "committed":
        return f"Their motive is committed to {reason['rival']}, until `commit` or `reconsider` has them weighed."
    if kind == "going_round":
        return "It and other goals kept displacing each other in a circle, so it gave way."
    if kind == "outweighed" and best.get("blockers"):
        urgent = f"turned urgent at {scene.time(story.urgency.t)}" if story.urgency else "is urgent"
        return f"It {urgent}, but {outweighed(best, reason['priority'])}."
    return "It is not urgent, so it displaces nothing."


def displacement(scene: Scene, story: Story, winner: Story) -> str:
    chosen = winner.last.reason
    for ours in chosen.get("blockers", ()):
        if ours["goal"] == story.label and story.last.reason["kind"] == "preempted":
            figures = f"priority {figure(winner.standing.get('priority', 0))} against {figure(ours['priority'])}"
            if ours["net_utility"] is not None:
                theirs = whole_net_utility(chosen)
                figures += f", and net utility {figure(theirs)} against {figure(ours['net_utility'])}"
            rival = f"{winner.label}, with {plan_named(chosen['plan'])},"
            return f"{rival} was urgent and displaced it over {listed(ours['over'])}: {figures}."
    return ""

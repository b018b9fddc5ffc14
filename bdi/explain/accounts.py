"""Accounts of goals that exist, or did: managed goals by their state, and plain ones by their intention."""

from __future__ import annotations

from bdi.explain.causes import condition_lines
from bdi.explain.clauses import (
    declared_at,
    guarded_lines,
    has_other_plans,
    options_lines,
    overlooked_lines,
    paused_lines,
    restart_lines,
    settling_lines,
)
from bdi.explain.contests import as_it_stands, displacement, obstacles, passed_over, verdict
from bdi.explain.endings import ending_lines, failed_plans
from bdi.explain.records import Data
from bdi.explain.scene import Scene, Story
from bdi.explain.sentences import (
    MOST_LISTED,
    capitalised,
    indented,
    introduced,
    place,
    plan_named,
    reason_phrase,
    urgency_phrase,
)
from bdi.explain.writing import brief

_DEEPEST_ACCOUNT = 6
_STATUSES = {
    "suspended": "is held by .suspend, until .resume",
    "paused": "is paused",
    "held": "waits for a handler to finish",
}
_ENDINGS = {"failed": "failed", "expired": "expired"}


class Accounts:
    """An account follows a goal to the subgoal or the blocker that it waits for, and tells of each goal once."""

    def __init__(self, scene: Scene, *, follows: bool = True) -> None:
        self._scene = scene
        self._told: set[int] = set()
        self._depth = 0 if follows else _DEEPEST_ACCOUNT

    def managed(self, story: Story) -> list[str]:
        self._told.add(story.id)
        scene, label = self._scene, brief(story.label)
        if not story.is_alive:
            opening = f"{label} {_ENDINGS.get(story.state, f'was {story.state}')} at {scene.time(story.last.t)}: "
            child = scene.story(story.last.reason["child"]) if "child" in story.last.reason else None
            lines = introduced(opening, ending_lines(scene, story)) + ([] if child is None else self._following(child))
            return [*lines, *passed_over(scene, story), *restart_lines(scene, story)]
        since = story.last.t if story.state == "ready" else story.since
        lines = introduced(f"{label} is {story.state} since {scene.time(since)}: ", self._present(story))
        if not story.standing.get("run", {}).get("has_ended"):  # or its target has been gone into already
            lines += overlooked_lines(scene, story, scene.probe)
        return [*lines, *passed_over(scene, story), *restart_lines(scene, story), *failed_plans(scene, story)]

    def plain(self, goal: str, level: int, intention: Data) -> list[str]:
        """`level` is the goal's place on the intention's stack."""
        below = [each["goal"] for each in intention["stack"][:level] if each["event"] == "+!"]
        subject = f"its subgoal {brief(below[0])}" if below else "it"
        owner = self._scene.story(intention["within"]) if "within" in intention else None
        lines = introduced(f"{brief(goal)} is unfinished: {subject} ", self._doing(intention))
        if owner is not None and intention["status"] == "paused":
            lines += [f"It is a step of {brief(owner.label)}.", *self._following(owner)]
        return lines

    def _present(self, story: Story) -> list[str]:
        reason, standing = story.last.reason, story.standing
        if story.state == "ready":
            return [f"{reason_phrase(reason)}, and the agent's next cycle will weigh it.", *self._outlook(story)]
        if "options" in reason:
            return self._blocked(story, reason)
        if story.state == "suspended":
            return self._suspended(story, reason)
        if standing.get("running"):
            return [*self._running(story, standing["run"]), *self._outlook(story)]
        if story.state == "active" and "net_utility" in reason:
            return [f"it runs {plan_named(reason['plan'])}."]
        return [*self._without_plan(story), *self._outlook(story)]

    def _without_plan(self, story: Story) -> list[str]:
        scene, standing = self._scene, story.standing
        if standing.get("begin", scene.now) > scene.now:
            cause = "every plan has failed, and it tries again at" if story.failures else "it does not begin until"
            return [f"{cause} {scene.time(standing['begin'])}{declared_at(scene, story)}."]
        options = indented(options_lines(self._scene, story, scene.probe, scene.now))
        if not scene.is_settled and story.last.reason["kind"] in ("posted", "generated", "subgoal", "created"):
            return ["the agent has not run since it was created.", *options]
        if not scene.is_settled and story.last.reason["kind"] == "in_condition_false":
            return ["its plan was paused when its `while` turned false, and the agent has not run since.", *options]
        if standing.get("run", {}).get("in_doubt"):
            action = standing["run"]["in_doubt"]
            return [
                *paused_lines(scene, standing["run"]),
                f"No other plan is tried, since {action} may have had its effect.",
            ]
        if "run" in standing and (paused := paused_lines(self._scene, standing["run"])):
            return paused + (["No other plan applies:", *options] if has_other_plans(self._scene, story) else [])
        return ["no plan applies.", *options]

    def _running(self, story: Story, run: Data) -> list[str]:
        plan, scene = plan_named(run["plan"]), self._scene
        if run.get("has_ended"):
            return settling_lines(self._scene, story, run)
        if "handler" in run:
            return introduced(f"{plan} ", self._held_up(run["handler"]))
        if "errand" in run:
            return introduced(f"before its next step, {plan} ", self._doing(run["errand"]))
        if "intention" not in run:
            return [f"{plan} is about to start."]
        below = [each["goal"] for each in run["intention"]["stack"] if each["event"] == "+!"]
        inside = f", in its subgoal {brief(below[0])}," if below else ""
        lines = introduced(f"{plan}{inside} ", self._doing(run["intention"]))
        return [*lines, f"The plan times out at {scene.time(run['expires'])}."] if "expires" in run else lines

    def _blocked(self, story: Story, reason: Data) -> list[str]:
        options = [as_it_stands(self._scene, option) for option in reason["options"][:MOST_LISTED]]
        first, *others = obstacles(self._scene, options)
        lines = [f"{first}.", *[f"{capitalised(other)}." for other in others]]
        judgement = " ".join([verdict(self._scene, story, reason), *self._outlook(story, with_urgency=False)])
        rivals = {blocker["goal"]: blocker["over"] for option in options for blocker in option.get("blockers", ())}
        holders = (each for rival, over in rivals.items() for each in self._scene.holders(over) if each.label == rival)
        holder = next(holders, None)
        lines += guarded_lines(self._scene, story, self._scene.probe)
        return [*lines, judgement, *(self._following(holder) if holder else [])]

    def _suspended(self, story: Story, reason: Data) -> list[str]:
        lines = [f"{reason_phrase(reason)}."]
        holders = [each for each in self._scene.named(reason.get("by", "")) if each.state == "active"]
        for holder in holders[:1]:
            lines = [
                displacement(self._scene, story, holder) or lines[0],
                f"It returns when {holder.label} stops running.",
            ]
        parents = [each for parent in story.standing.get("parents", ()) for each in self._scene.named(parent)]
        cause = holders[:1] or (parents[:1] if reason["kind"] == "poster_paused" else [])
        return [*lines, *self._outlook(story), *[line for each in cause for line in self._following(each)]]

    def _outlook(self, story: Story, *, with_urgency: bool = True) -> list[str]:
        scene, standing, notes = self._scene, story.standing, []
        if with_urgency and story.urgency is not None:
            notes.append(f"It turned urgent at {scene.time(story.urgency.t)}: {urgency_phrase(story.urgency.reason)}.")
        if "deadline" in standing:
            notes.append(f"It expires at {scene.time(standing['deadline'])}.")
        if "patience_ends" in standing:
            notes.append(f"Its patience ends at {scene.time(standing['patience_ends'])}.")
        return [" ".join(notes)] if notes else []

    def _doing(self, intention: Data) -> list[str]:
        """The first line completes "it ..."."""
        scene, status, at = self._scene, intention["status"], place(intention)
        if status == "shut_out":
            holder = intention["by"]
            owner = f" for {brief(holder['stack'][-1]['goal'])}" if holder["stack"] else ""
            return introduced(f"is shut out{at} by an atomic plan{owner}, which ", self._doing(holder))
        if "handler" in intention:
            return self._held_up(intention["handler"])
        if status != "waits":
            return [f"{_STATUSES.get(status, 'is running')}{at}."]
        until = f", until {scene.time(intention['until'])}" if "until" in intention else ""
        lines = [f"waits for {brief(intention['for'])}{at}{until}."]
        if "condition" in intention and (condition := scene.term(intention["condition"])) is not None:
            lines += indented(condition_lines(scene.probe, condition, intention))
        if "child" in intention and (child := scene.story(intention["child"])) is not None:
            lines += self._following(child)
        if "delegated" in intention:
            lines += indented(self._at_partner(intention["delegated"]))
        for strand in intention.get("strands", ())[:MOST_LISTED]:
            goal = f", for {brief(strand['stack'][-1]['goal'])}," if strand["stack"] else ""
            lines += indented(introduced(f"One{goal} ", self._doing(strand)))
        return lines

    def _at_partner(self, delegated: Data) -> list[str]:
        if self._depth >= _DEEPEST_ACCOUNT:
            return []
        found = self._scene.undertaken(delegated["to"], delegated["id"])
        if found is None:
            return [f"{delegated['to']} has yet to read the request, or its answer is on the way."]
        scene, intention = found
        accounts = Accounts(scene)
        accounts._depth = self._depth + 1
        child = scene.story(intention["child"]) if "child" in intention and not intention["stack"] else None
        level = max(0, len(intention["stack"]) - 1)
        lines = accounts.plain(delegated["goal"], level, intention) if child is None else accounts.managed(child)
        return introduced(f"[{scene.name}] ", lines)

    def _held_up(self, handler: Data) -> list[str]:
        text = f"waits for the {handler['clause']} of {brief(handler['goal'])}{place(handler)}"
        return (
            introduced(f"{text}, which ", self._doing(handler["intention"])) if "intention" in handler else [f"{text}."]
        )

    def _following(self, story: Story) -> list[str]:
        if story.id in self._told or self._depth >= _DEEPEST_ACCOUNT:
            return []
        self._depth += 1
        lines = self.managed(story)
        self._depth -= 1
        return indented(lines)

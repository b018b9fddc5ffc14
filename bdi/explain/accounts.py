"""Accounts of goals that exist, or did: managed goals by their state, and plain ones by their intention."""

from __future__ import annotations

from collections.abc import Iterator

from bdi.explain.conditions import GIVEN, Examiner, Values, matching
from bdi.explain.plans import condition_lines, in_hindsight, need_lines, past_causes, plan_lines, reference
from bdi.explain.probe import Probe, Unknown
from bdi.explain.records import Data
from bdi.explain.scene import Move, Scene, Story, key_of
from bdi.explain.sentences import (
    MOST_LISTED,
    failure_phrase,
    figure,
    indented,
    introduced,
    lack_lines,
    listed,
    obstacle,
    outweighed,
    place,
    plan_named,
    reason_phrase,
    urgency_phrase,
    whole_net_utility,
)
from bdi.explain.writing import brief, written
from bdi.model import Goal, Plan
from bdi.model.syntax import Expression, conjuncts, variables
from bdi.terms.literals import literal_parts
from bdi.terms.term import Term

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
            return introduced(opening, self._ending(story))
        since = story.last.t if story.state == "ready" else story.since
        lines = introduced(f"{label} is {story.state} since {scene.time(since)}: ", self._present(story))
        return [*lines, *self._failed_plans(story)]

    def plain(self, goal: str, level: int, intention: Data) -> list[str]:
        """`level` is the goal's place on the intention's stack."""
        below = [each["goal"] for each in intention["stack"][:level] if each["event"] == "+!"]
        subject = f"its subgoal {brief(below[0])}" if below else "it"
        owner = self._scene.story(intention["within"]) if "within" in intention else None
        lines = introduced(f"{brief(goal)} is unfinished: {subject} ", self._doing(intention))
        if owner is not None and intention["status"] == "paused":
            lines += [f"It is a step of {brief(owner.label)}.", *self._following(owner)]
        return lines

    def failed(self, goal: str, level: int, failure: Data, sequel: Data | None = None) -> list[str]:
        """`sequel` is the failure that followed, if no failure plan applied."""
        scene, stack = self._scene, failure.get("stack", [])
        when = f" at {scene.time(failure['t'])}" if "t" in failure else ""
        below = [f"{brief(each['goal'])}{place(each)}" for each in stack[:level][::-1] if each["event"] == "+!"]
        phrase = failure_phrase(failure)
        phrase = f"it{phrase.removeprefix(goal)}" if phrase.startswith(f"{goal} has no") else phrase
        lines = [f"{brief(goal)} failed{when}: {phrase}."]
        lines += past_causes(scene, failure, failure.get("position", 0))
        if below and (level > 1 or failure.get("code") != stack[0]["goal"]):
            lines.append(f"That was in its subgoal {', in '.join(reversed(below[-MOST_LISTED:]))}.")
        handler = next((each["goal"] for each in stack if each.get("has_failure_plan")), None)
        if handler is None:
            return lines
        if sequel is not None:
            causes = past_causes(scene, sequel, sequel.get("position", 0))
            return [*lines, f"No plan for -!{brief(handler)} applied to the failure.", *causes]
        return [*lines, f"The failure went to a plan for -!{brief(handler)}."]

    # A managed goal that is alive.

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
            cause = "every plan has failed, and it tries again" if story.failures else "it does not begin until"
            return [f"{cause} {'at ' if story.failures else ''}{scene.time(standing['begin'])}{self._declared(story)}."]
        options = indented(self._plans(story, scene.probe, scene.now))
        if not scene.is_settled and story.last.reason["kind"] in ("posted", "generated", "subgoal", "created"):
            return ["the agent has not run since it was posted.", *options]
        if "run" in standing and (paused := self._paused(standing["run"])):
            return paused + (["No other plan applies:", *options] if self._has_other_plans(story) else [])
        return ["no plan applies.", *options]

    def _paused(self, run: Data) -> list[str]:
        plan = self._plan(run["plan"])
        if plan is None:
            return []
        lack = Examiner(self._scene.probe, plan.file).lack(
            conjuncts(plan.in_condition), self._scene.values(run["values"])
        )
        step = f" at line {line}" if (line := run.get("intention", {}).get("line")) else ""
        return (
            introduced(f"{plan_named(run['plan'])} is paused{step}: in its `while`, ", lack_lines(lack, place(plan)))
            if lack
            else []
        )

    def _running(self, story: Story, run: Data) -> list[str]:
        plan, scene = plan_named(run["plan"]), self._scene
        if run.get("has_ended"):
            return self._settling(story, run)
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

    def _settling(self, story: Story, run: Data) -> list[str]:
        scene, plan = self._scene, self._plan(run["plan"])
        until = f" until {scene.time(run['expires'])}" if "expires" in run else ""
        lines = [f"{plan_named(run['plan'])} has ended, and its effects have{until or ' time'} to come true."]
        return lines + indented(self._unmet(story, scene.probe, plan, scene.values(run["values"])))

    def _blocked(self, story: Story, reason: Data) -> list[str]:
        options = [self._as_it_stands(option) for option in reason["options"][:MOST_LISTED]]
        first, *others = self._obstacles(options)
        lines = [f"{first}.", *[f"P{other[1:]}." for other in others]]
        verdict = " ".join([self._verdict(story, reason), *self._outlook(story, with_urgency=False)])
        rivals = {blocker["goal"]: blocker["over"] for option in options for blocker in option.get("blockers", ())}
        holders = (each for rival, over in rivals.items() for each in self._scene.holders(over) if each.label == rival)
        holder = next(holders, None)
        return [*lines, verdict, *(self._following(holder) if holder else [])]

    def _obstacles(self, options: list[Data]) -> list[str]:
        resources = {resource.head.full_name for resource in self._scene.program.library.resources}
        return list(dict.fromkeys([obstacle(option, resources) for option in options]))

    def _as_it_stands(self, option: Data) -> Data:
        """A goal in a queue is not weighed again each time that the goal at its head changes."""
        blockers = []
        for blocker in option.get("blockers", ()):
            holders = [holder.label for holder in self._scene.holders(blocker["over"])]
            is_current = blocker["goal"] in holders or not holders
            blockers += [blocker] if is_current else [blocker | {"goal": holder} for holder in holders]
        return option | {"blockers": blockers}

    def _verdict(self, story: Story, reason: Data) -> str:
        kind, options = reason["kind"], reason["options"]
        best = max(options, key=lambda option: option["net_utility"])
        if kind == "worse_alternative":
            theirs = f"the {figure(reason['remainder'])} of what is left of {reason['rival']}"
            return f"Its net utility {figure(best['net_utility'])} is not above {theirs}."
        if kind == "committed":
            return f"Their motive is committed to {reason['rival']}, until `commit` or `reconsider` has them weighed."
        if kind == "outweighed" and best.get("blockers"):
            urgent = f"turned urgent at {self._scene.time(story.urgency.t)}" if story.urgency else "is urgent"
            return f"It {urgent}, but {outweighed(best, reason['priority'])}."
        return "It is not urgent, so it displaces nothing."

    def _suspended(self, story: Story, reason: Data) -> list[str]:
        lines = [f"{reason_phrase(reason)}."]
        holders = [each for each in self._scene.named(reason.get("by", "")) if each.state == "active"]
        for holder in holders[:1]:
            lines = [self._displacement(story, holder) or lines[0], f"It returns when {holder.label} stops running."]
        parents = [each for parent in story.standing.get("parents", ()) for each in self._scene.named(parent)]
        cause = holders[:1] or (parents[:1] if reason["kind"] == "poster_paused" else [])
        return [*lines, *self._outlook(story), *[line for each in cause for line in self._following(each)]]

    def _displacement(self, story: Story, winner: Story) -> str:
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

    def _outlook(self, story: Story, *, with_urgency: bool = True) -> list[str]:
        scene, standing, notes = self._scene, story.standing, []
        if with_urgency and story.urgency is not None:
            notes.append(f"It turned urgent at {scene.time(story.urgency.t)}: {urgency_phrase(story.urgency.reason)}.")
        if "deadline" in standing:
            notes.append(f"It expires at {scene.time(standing['deadline'])}.")
        if "patience_ends" in standing:
            notes.append(f"Its patience ends at {scene.time(standing['patience_ends'])}.")
        return [" ".join(notes)] if notes else []

    # A managed goal that has ended.

    def _ending(self, story: Story) -> list[str]:
        move = story.last
        kind = move.reason["kind"]
        if kind == "every_plan_failed":
            return ["every plan that applied has failed.", *self._failed_plans(story)]
        if kind in ("target_holds", "drop_holds"):
            return [self._held(story, kind)]
        if kind == "plan_succeeded" and story.plan is not None:
            return [f"{plan_named(story.plan)} ended well."]
        is_declared = kind in ("deadline", "out_of_patience", "enough_progress")
        lines = [f"{reason_phrase(move.reason)}{self._declared(story) if is_declared else ''}."]
        if kind == "deadline" and "progress" in move.reason:
            lines.append(f"Its progress, {move.reason['progress']:g}, was not enough.")
        before = story.before
        if story.state in ("failed", "expired") and before is not None and "failure" not in move.reason:
            lines += self._until_then(story, before)
        return [*lines, *self._failed_plans(story)]

    def _until_then(self, story: Story, before: Move) -> list[str]:
        reason = before.reason
        if "options" in reason:
            obstacles = "; ".join(self._obstacles(reason["options"][:MOST_LISTED]))
            return [f"Until then it was {before.state}: {obstacles}.", self._verdict(story, reason)]
        if before.state == "suspended" or "net_utility" in reason:
            state = "it was suspended: " if before.state == "suspended" else ""
            return [f"Until then {state}{reason_phrase(reason)}."]
        probe = self._scene.probe_at(story.last.position)
        # Time has run out by the end. What matters is how much there was when the goal last looked for a plan.
        lines = in_hindsight(probe, self._plans(story, probe or self._scene.probe, before.t))
        if story.last.reason["kind"] == "no_applicable_plan":
            return lines
        cause = reason_phrase(reason) if reason["kind"] == "in_condition_false" else "no plan applied"
        return [f"Until then {cause}.", *lines]

    def _held(self, story: Story, kind: str) -> str:
        declared = self._declaration(story, self._scene.probe)
        condition = declared and (declared[0].drop if kind == "drop_holds" else _target(declared[0]))
        if not declared or condition is None:
            return f"{reason_phrase(story.last.reason)}."
        clause = "`drop` condition" if kind == "drop_holds" else "target"
        had_no_plan = kind == "target_holds" and story.before is not None and story.before.state == "new"
        aside = ", so no plan had to run" if had_no_plan and story.plan is None else ""
        head_values = {name: value for name, value in declared[1].items() if name in variables(declared[0].head)}
        return f"its {clause} {written(condition, head_values)}{place(declared[0])} held{aside}."

    def _failed_plans(self, story: Story) -> Iterator[str]:
        scene = self._scene
        for move in story.failures:
            failure, plan = move.reason["failure"], move.reason.get("plan")
            title = "A plan" if plan is None else f"P{plan_named(plan)[1:]}"
            yield f"{title} failed at {scene.time(move.t)}: {failure_phrase(failure)}."
            yield from past_causes(scene, failure, move.position)
            if failure["error"] == "unsettled" and move is story.failures[-1]:
                probe = scene.probe_at(move.position)
                values = scene.values(story.standing.get("run", {}).get("values", {}))
                yield from in_hindsight(probe, self._unmet(story, probe or scene.probe, self._plan(plan), values))

    # What those share.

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
        for strand in intention.get("strands", ())[:MOST_LISTED]:
            goal = f", for {brief(strand['stack'][-1]['goal'])}," if strand["stack"] else ""
            lines += indented(introduced(f"One{goal} ", self._doing(strand)))
        return lines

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

    def _goal(self, story: Story) -> Term | None:
        text = story.label.removeprefix("needs ").removeprefix("not ") if _is_need(story) else story.label
        return self._scene.term(story.standing.get("pursues", text))

    def _plans(self, story: Story, probe: Probe, now: float) -> list[str]:
        goal = self._goal(story)
        if goal is None:
            return ["Its plans can't be tried: it has a value that a trace can't bring back."]
        if _is_need(story):
            return need_lines(probe, goal, positive=not story.label.startswith("needs not "))
        deadline = story.standing.get("deadline", story.last.reason.get("deadline"))
        time_left = None if deadline is None else deadline - now
        return plan_lines(probe, goal, time_left=time_left, failed=bool(story.failures))

    def _has_other_plans(self, story: Story) -> bool:
        goal = self._goal(story)
        return goal is not None and len(self._scene.program.plans_for(f"+!{key_of(goal)}")) > 1

    def _unmet(self, story: Story, probe: Probe, plan: Plan | None, values: Values) -> list[str]:
        """What the goal's target lacks, or with no target, what the plan ensures."""
        declared = self._declaration(story, probe)
        if declared and (target := _target(declared[0])) is not None:
            clause, lack = "its target", Examiner(probe, declared[0].file).lack(conjuncts(target), declared[1])
        elif plan is not None:
            goal = self._goal(story)
            head = [] if values or goal is None else [matching(plan.trigger.literal)]
            given = {GIVEN.name: goal} if head else values
            clause, lack = "`ensures`", Examiner(probe, plan.file).lack([*head, *conjuncts(plan.ensures)], given)
        else:
            return []
        return introduced(f"In {clause}, ", lack_lines(lack)) if lack else []

    def _declaration(self, story: Story, probe: Probe) -> tuple[Goal, Values] | None:
        goal, spec = self._goal(story), story.spec
        if goal is None or _is_need(story):
            return None
        args = literal_parts(goal)[1]
        try:
            chosen, values = self._scene.specs.choose(probe, f"+!{key_of(goal)}", args)
        except (Unknown, Exception):
            return None
        known = dict(zip(chosen.variables, values, strict=True)) | self._scene.values(story.standing.get("values", {}))
        return (spec or chosen).goal, known

    def _declared(self, story: Story) -> str:
        declared = self._declaration(story, self._scene.probe)
        return place(declared[0]) if declared else ""

    def _plan(self, named: Data | None) -> Plan | None:
        plans = self._scene.program.library.plans if named else ()
        return next((plan for plan in plans if plan.has_clauses and reference(plan) == named), None)


def _target(declaration: Goal) -> Expression | None:
    return declaration.maintain if declaration.target is None else declaration.target


def _is_need(story: Story) -> bool:
    return story.label.startswith("needs ")

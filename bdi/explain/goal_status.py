"""Explains a goal that exists or did: a managed goal by its state, and a plain one by its intention."""

from __future__ import annotations

from bdi.explain.agent_view import AgentView, GoalHistory
from bdi.explain.blockers import (
    as_it_stands,
    displacement,
    expectation,
    gave_up,
    obstacles,
    passed_over,
    present_blockers,
    verdict,
)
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
from bdi.explain.condition_text import brief
from bdi.explain.failure_causes import condition_lines
from bdi.explain.goal_endings import ending_lines, failed_plans
from bdi.explain.sentences import (
    MAX_LISTED,
    capitalised,
    goal_named,
    indented,
    introduced,
    place,
    plan_named,
    reason_phrase,
    urgency_phrase,
)
from bdi.trace.state_records import Data

_MAX_ACCOUNT_DEPTH = 6
_STATUSES = {
    "suspended": "is held by .suspend, until .resume",
    "paused": "is paused",
    "paused_by_host": "is paused by the host, until the host resumes it",
    "held": "waits for a handler to finish",
}


class GoalStatus:
    """Builds one answer. It follows a goal to the subgoal or blocker that it waits for, and explains each once."""

    def __init__(self, view: AgentView, *, follows: bool = True, depth: int = 0) -> None:
        self._view = view
        self._explained: set[tuple[str, int]] = set()
        self._depth = depth if follows else _MAX_ACCOUNT_DEPTH

    def managed(self, history: GoalHistory) -> list[str]:
        """Explain a managed goal's present state, or how it ended."""
        self._explained.add((self._view.name, history.id))
        view, label = self._view, brief(history.label)
        if not history.is_alive:
            ended = history.state if history.state in ("failed", "expired") else f"was {history.state}"
            opening = f"{label} {ended} at {view.time(history.last.t)}: "
            child = view.history(history.last.reason["child"]) if "child" in history.last.reason else None
            lines = introduced(opening, ending_lines(view, history)) + ([] if child is None else self._following(child))
            for handler in view.running_handlers(history)[:MAX_LISTED]:
                lines += introduced(f"Its {handler['clause']} has not ended: it ", self._doing(handler["intention"]))
            return [*lines, *passed_over(view, history), *restart_lines(view, history)]
        since = history.last.t if history.state == "ready" else history.since
        lines = introduced(f"{label} is {history.state} since {view.time(since)}: ", self._present(history))
        if not history.standing.get("run", {}).get("has_ended"):  # or its target has been gone into already
            lines += overlooked_lines(view, history, view.probe)
        return [*lines, *passed_over(view, history), *restart_lines(view, history), *failed_plans(view, history)]

    def plain(self, goal: str, intention: Data, level: int = -1) -> list[str]:
        """Explain an unfinished plain goal, which is at `level` of the intention's stack: by default, the outermost."""
        below = [each["goal"] for each in intention["stack"][:level] if each["event"] == "+!"]
        subject = f"its subgoal {brief(below[0])}" if below else "it"
        owner = self._view.history(intention["within"]) if "within" in intention else None
        lines = introduced(f"{brief(goal)} is unfinished: {subject} ", self._doing(intention))
        if owner is not None and intention["status"] == "paused":
            lines += [f"It is a step of {brief(owner.label)}.", *self._following(owner)]
        return lines

    def _present(self, history: GoalHistory) -> list[str]:
        reason, standing = history.last.reason, history.standing
        if history.state == "ready":
            return [f"{reason_phrase(reason)}, and the agent's next cycle will weigh it.", *self._outlook(history)]
        if "options" in reason:
            return self._blocked(history, reason)
        if history.state == "suspended":
            return self._suspended(history, reason)
        if standing.get("running"):
            return [*self._running(history, standing["run"]), *self._outlook(history)]
        if history.state == "active" and "net_utility" in reason:
            return [f"it runs {plan_named(reason['plan'])}."]
        return [*self._without_plan(history), *self._outlook(history)]

    def _without_plan(self, history: GoalHistory) -> list[str]:
        view, standing = self._view, history.standing
        if standing.get("begin", view.now) > view.now:
            cause = "every plan has failed, and it tries again at" if history.failures else "it does not begin until"
            return [f"{cause} {view.time(standing['begin'])}{declared_at(view, history)}."]
        options = indented(options_lines(view, history, view.probe, view.now))
        if not view.is_settled and history.last.reason["kind"] in ("posted", "generated", "subgoal", "created"):
            return ["the agent has not run since it was created.", *options]
        if not view.is_settled and history.last.reason["kind"] == "in_condition_false":
            return ["its plan was paused when its `while` turned false, and the agent has not run since.", *options]
        if standing.get("run", {}).get("in_doubt"):
            action = standing["run"]["in_doubt"]
            return [
                *paused_lines(view, standing["run"]),
                f"No other plan is tried, since {action} may have had its effect.",
            ]
        if "run" in standing and (paused := paused_lines(view, standing["run"])):
            return paused + (["No other plan applies:", *options] if has_other_plans(view, history) else [])
        if history.last.reason["kind"] == "out_of_time":
            return [f"{gave_up(view, history.last)}.", *options]
        return ["no plan applies.", *options]

    def _running(self, history: GoalHistory, run: Data) -> list[str]:
        plan, view = plan_named(run["plan"]), self._view
        if run.get("has_ended"):
            return settling_lines(self._view, history, run)
        if "handler" in run:
            return introduced(f"{plan} ", self._held_up(run["handler"]))
        if "errand" in run:
            return introduced(f"before its next step, {plan} ", self._doing(run["errand"]))
        if "intention" not in run:
            return [f"{plan} is about to start."]
        below = [each["goal"] for each in run["intention"]["stack"] if each["event"] == "+!"]
        inside = f", in its subgoal {brief(below[0])}," if below else ""
        lines = introduced(f"{plan}{inside} ", self._doing(run["intention"]))
        return [*lines, f"The plan times out at {view.time(run['expires'])}."] if "expires" in run else lines

    def _blocked(self, history: GoalHistory, reason: Data) -> list[str]:
        options = [as_it_stands(self._view, option) for option in reason["options"][:MAX_LISTED]]
        first, *others = obstacles(self._view, options)
        lines = [f"{first}.", *[f"{capitalised(other)}." for other in others]]
        prospects = [*expectation(self._view, history), *self._outlook(history, with_urgency=False)]
        decision = " ".join([verdict(self._view, history, reason), *prospects])
        holders = (
            (holder, view)
            for option in options
            for blocker in option.get("blockers", ())
            for now, view, holder in present_blockers(self._view, blocker)
            if goal_named(now) == goal_named(blocker)
        )
        holder = next(holders, None)
        lines += guarded_lines(self._view, history, self._view.probe)
        return [*lines, decision, *(self._following(*holder) if holder else [])]

    def _suspended(self, history: GoalHistory, reason: Data) -> list[str]:
        lines = [f"{reason_phrase(reason)}."]
        view = self._view.other(reason["agent"]) if "agent" in reason else self._view
        holders = [each for each in (view.named(reason.get("by", "")) if view else ()) if each.state == "active"]
        for holder in holders[:1]:
            lines = [
                displacement(self._view, history, holder) or lines[0],
                f"It returns when {goal_named(reason, 'by')} stops running.",
            ]
        parents = [each for parent in history.standing.get("parents", ()) for each in self._view.named(parent)]
        cause = holders[:1] or (parents[:1] if reason["kind"] == "poster_paused" else [])
        return [*lines, *self._outlook(history), *[line for each in cause for line in self._following(each, view)]]

    def _outlook(self, history: GoalHistory, *, with_urgency: bool = True) -> list[str]:
        """Say when the goal turned urgent, and when it expires or runs out of patience."""
        view, standing, notes = self._view, history.standing, []
        if with_urgency and history.urgency is not None:
            notes.append(
                f"It turned urgent at {view.time(history.urgency.t)}: {urgency_phrase(history.urgency.reason)}."
            )
        if "deadline" in standing:
            notes.append(f"It expires at {view.time(standing['deadline'])}.")
        if "patience_ends" in standing:
            notes.append(f"Its patience ends at {view.time(standing['patience_ends'])}.")
        return [" ".join(notes)] if notes else []

    def _doing(self, intention: Data) -> list[str]:
        """Say what an intention is doing or waiting for. The first line completes "it ..."."""
        view, status, at = self._view, intention["status"], place(intention)
        if status == "shut_out":
            holder = intention["by"]
            owner = f" for {brief(holder['stack'][-1]['goal'])}" if holder["stack"] else ""
            return introduced(f"is shut out{at} by an atomic plan{owner}, which ", self._doing(holder))
        if "handler" in intention:
            return self._held_up(intention["handler"])
        if status != "waits":
            return [f"{_STATUSES.get(status, 'is running')}{at}."]
        until = f", until {view.time(intention['until'])}" if "until" in intention else ""
        lines = [f"waits for {brief(intention['for'])}{at}{until}."]
        if "condition" in intention and (condition := view.term(intention["condition"])) is not None:
            lines += indented(condition_lines(view.probe, condition, intention))
        if "child" in intention and (child := view.history(intention["child"])) is not None:
            lines += self._following(child)
        if "delegated" in intention:
            lines += indented(self._at_partner(intention["delegated"]))
        for strand in intention.get("strands", ())[:MAX_LISTED]:
            goal = f", for {brief(strand['stack'][-1]['goal'])}," if strand["stack"] else ""
            lines += indented(introduced(f"One{goal} ", self._doing(strand)))
        return lines

    def _at_partner(self, delegated: Data) -> list[str]:
        if self._depth >= _MAX_ACCOUNT_DEPTH:
            return []
        found = self._view.undertaken(delegated["to"], delegated["id"])
        if found is None and delegated.get("remote"):
            return [f"To see what {delegated['to']} is doing, ask on that node, or give `bdi view` its trace too."]
        if found is None:
            return [f"{delegated['to']} has yet to read the request, or its answer is on the way."]
        view, intention = found
        status = GoalStatus(view, depth=self._depth + 1)
        child = view.history(intention["child"]) if "child" in intention and not intention["stack"] else None
        lines = status.plain(delegated["goal"], intention) if child is None else status.managed(child)
        return introduced(f"[{view.name}] ", lines)

    def _held_up(self, handler: Data) -> list[str]:
        text = f"waits for the {handler['clause']} of {brief(goal_named(handler))}{place(handler)}"
        return (
            introduced(f"{text}, which ", self._doing(handler["intention"])) if "intention" in handler else [f"{text}."]
        )

    def _following(self, history: GoalHistory, view: AgentView | None = None) -> list[str]:
        """Explain another goal that this answer has named, indented, unless that has been done.

        `view` is that of its agent, which may be another.
        """
        view = view or self._view
        if (view.name, history.id) in self._explained or self._depth >= _MAX_ACCOUNT_DEPTH:
            return []
        if view is not self._view:
            status = GoalStatus(view, depth=self._depth + 1)
            status._explained = self._explained
            return indented(introduced(f"[{view.name}] ", status.managed(history)))
        self._depth += 1
        lines = self.managed(history)
        self._depth -= 1
        return indented(lines)

"""Explains which other goals block a goal, and the figures that decided whether it could displace them."""

from __future__ import annotations

from collections.abc import Iterator

from bdi.explain.agent_view import AgentView, GoalHistory, StateChange
from bdi.explain.condition_text import brief
from bdi.explain.sentences import MAX_LISTED, figure, goal_named, listed, plan_named, reason_phrase
from bdi.trace.state_records import Data


def obstacles(view: AgentView, options: list[Data]) -> list[str]:
    """Return a phrase for each of a Prevented goal's options, which says what blocks it."""
    resources = {resource.head.full_name for resource in view.program.library.resources}
    return list(dict.fromkeys([_obstacle(option, resources) for option in options]))


def as_it_stands(view: AgentView, option: Data) -> Data:
    """Return the option with the goals that hold its claims now as its blockers.

    The recorded blockers can be stale, since a goal in a queue is not weighed again each time that the holder changes.
    """
    blockers: list[Data] = []
    for blocker in option.get("blockers", ()):
        now = [each for each, _, _ in present_blockers(view, blocker)]
        blockers += [blocker] if goal_named(blocker) in map(goal_named, now) or not now else now
    return option | {"blockers": blockers}


def present_blockers(view: AgentView, blocker: Data) -> Iterator[tuple[Data, AgentView, GoalHistory]]:
    """Yield each goal that now holds a recorded blocker's claims: as a blocker, with its view and its history."""
    figures = {name: each for name, each in blocker.items() if name != "agent"}
    for holder in view.holders(blocker["over"]):
        yield figures | {"goal": holder.label}, view, holder
    names = {resource.head.full_name for resource in view.program.library.resources if resource.shared}
    claims = zip(blocker["over"], blocker["kinds"], strict=True)
    if shared := {claim: [kind, name] for claim, (kind, name) in claims if kind == "literal" and name in names}:
        figures |= {"over": [*shared], "kinds": [*shared.values()]}
        for other in filter(None, map(view.other, view.others_holding([*shared]))):
            for holder in other.holders([*shared]):
                yield figures | {"goal": holder.label, "agent": other.name}, other, holder


def verdict(view: AgentView, history: GoalHistory, reason: Data) -> str:
    """Return a sentence that says why the filter did not let the goal displace its blockers."""
    kind, options = reason["kind"], reason["options"]
    best = max(options, key=lambda option: option["net_utility"])
    if kind == "worse_alternative":
        theirs = f"the {figure(reason['remainder'])} of what is left of {reason['rival']}"
        return f"Its net utility {figure(best['net_utility'])} is not above {theirs}."
    if kind == "committed":
        return f"Their motive is committed to {reason['rival']}, until `commit` or `reconsider` has them weighed."
    if kind == "gives_way":
        return f"It gives way to {brief(goal_named(reason, 'by'))}, which could not run in time if it started now."
    if kind == "can_wait":
        return "It is short of time, but is expected to meet its deadline without displacing anything."
    if kind == "costs_more":
        return "It is short of time, but displacing others would lose more than it would save."
    if kind == "going_round":
        return "It and other goals kept displacing each other in a circle, so it gave way."
    if kind == "blocked_by_delegator":
        return "It is urgent, but it works for the goal in its way, which delegated it."
    if kind == "outweighed" and best.get("blockers"):
        urgent = f"turned urgent at {view.time(history.urgency.t)}" if history.urgency else "is urgent"
        return f"It {urgent}, but {_outweighed(best, reason['priority'])}."
    return "It is not urgent, so it displaces nothing."


def expectation(view: AgentView, history: GoalHistory) -> list[str]:
    """Say when a Prevented goal is expected to start, if that is known."""
    expected = view.expected_start(history)
    if expected is None:
        return []
    start, label = expected
    if start is None:
        return ["As things stand it can't start in time, so it has given up its place to goals that can."]
    subject = "It" if label == history.label else f"Its alternative {brief(label)}"
    return [f"{subject} is expected to start at {view.time(start)}."]


def gave_up(view: AgentView, move: StateChange) -> str:
    """Say that a waiting goal gave up its place by this move, as a clause with no full stop."""
    return f"it gave up its place at {view.time(move.t)}, when {reason_phrase(move.reason)}"


def passed_over(view: AgentView, history: GoalHistory) -> list[str]:
    """Describe the better plan that was blocked when the goal's latest plan was chosen, if there was one."""
    choice = history.choice
    if choice is None or "passed_over" not in choice.reason:
        return []
    better = choice.reason["passed_over"]
    figures = f"net utility {figure(better['net_utility'])} against {figure(choice.reason['net_utility'])}"
    text = f"A better plan ({figures}) was blocked when it chose, at {view.time(choice.t)}: "
    text += f"{obstacles(view, [better])[0]}."
    if history.urgency is not None and history.urgency.t <= choice.t:
        text += " Even an urgent goal displaces others only if none of its plans is free."
    return [text]


def displacement(view: AgentView, history: GoalHistory, winner: GoalHistory) -> str:
    """Return a sentence with the figures by which `winner` displaced the goal, or "" if it did not."""
    chosen, reason = winner.last.reason, history.last.reason
    agent = view.name if "agent" in reason else None
    for ours in chosen.get("blockers", ()):
        if (ours["goal"], ours.get("agent"), reason["kind"]) == (history.label, agent, "preempted"):
            figures = f"priority {figure(winner.standing.get('priority', 0))} against {figure(ours['priority'])}"
            if ours["net_utility"] is not None:
                theirs = _whole_net_utility(chosen)
                figures += f", and net utility {figure(theirs)} against {figure(ours['net_utility'])}"
            rival = f"{goal_named(reason, 'by')}, with {plan_named(chosen['plan'])},"
            return f"{rival} was urgent and displaced it over {listed(ours['over'])}: {figures}."
    return ""


def _obstacle(option: Data, resources: set[str]) -> str:
    """Describe what blocks one plan of a Prevented goal."""
    needs: dict[str, list[str]] = {}
    phrases = []
    for blocker in option.get("blockers", ()):
        rival = brief(goal_named(blocker))
        for claim, (kind, name) in zip(blocker["over"], blocker["kinds"], strict=True):
            if kind == "motive":
                phrases.append(f"waits for {rival}, its active alternative for {claim}")
            elif kind == "goal":
                phrases.append(f"is declared to conflict with {rival}")
            elif kind == "literal" and name in resources:
                needs.setdefault(claim, []).append(rival)
            else:
                phrases.append(f"conflicts with {rival}, which claims {claim}")
    phrases = [f"needs {claim}, held by {listed(holders)}" for claim, holders in needs.items()] + phrases
    return f"{plan_named(option['plan'])} {', and '.join(list(dict.fromkeys(phrases))[:MAX_LISTED]) or 'is free'}"


def _whole_net_utility(option: Data) -> float:
    return float(option["whole_net_utility" if "whole_net_utility" in option else "net_utility"])


def _outweighed(option: Data, priority: float) -> str:
    """Say why an urgent goal could not displace the blockers of one plan."""
    blockers = [blocker | {"goal": goal_named(blocker)} for blocker in option["blockers"]]
    highest = max(blockers, key=lambda blocker: blocker["priority"])
    by_priority = f"its priority {figure(priority)} is not above {highest['goal']}'s {figure(highest['priority'])}"
    for blocker in blockers:
        theirs = f"{blocker['goal']}'s {figure(blocker['priority'])}"
        if priority <= blocker["priority"] and (blocker["urgent"] or blocker["net_utility"] is None):
            why = "is urgent too" if blocker["urgent"] else "is waiting for a plan"
            return f"{blocker['goal']} {why}, so priority decides, and its own {figure(priority)} is not above {theirs}"
    running = [blocker for blocker in blockers if blocker["net_utility"] is not None]
    ours, total = _whole_net_utility(option), sum(b["net_utility"] for b in running)
    rivals = f"{running[0]['goal']}'s" if len(running) == 1 else "the sum of theirs,"
    by_utility = f"its net utility {figure(ours)} is not above {rivals} {figure(total)}"
    loses_by_utility, loses_by_priority = ours <= round(total, 12), priority <= highest["priority"]
    if loses_by_utility and loses_by_priority:
        return f"{by_utility}, and {by_priority}"
    if protected := [blocker["goal"] for blocker in blockers if blocker["urgent"]]:
        return f"{listed(protected)} has an urgent subgoal, whose priority its own {figure(priority)} is not above"
    if loses_by_utility:
        return f"{by_utility}, and `preempts utility` leaves priority aside"
    return f"{by_priority}, and `preempts priority` leaves net utility aside"

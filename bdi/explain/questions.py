"""Answers "why?" about a goal that is given as a pattern, from any view of an agent."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import islice

from bdi.compiler.frames import EventKind
from bdi.explain.agent_view import FAILURES_KEPT, AgentView, GoalHistory, key_of, matches
from bdi.explain.condition_text import brief, suggestion, written
from bdi.explain.conditions import Examiner
from bdi.explain.goal_endings import plain_failure_lines
from bdi.explain.goal_status import GoalStatus
from bdi.explain.motive_status import motive_accounts
from bdi.explain.not_generated import generating, not_generated, unbound_arguments
from bdi.explain.plans import goal_keys, pattern_of, plan_lines, reference
from bdi.explain.sentences import MAX_LISTED, capitalised, indented, introduced, lack_lines, listed, place, plan_named
from bdi.model import Plan
from bdi.model.syntax import Achieve, Expression, Literal, Node, Update, conjuncts, variables, walk
from bdi.terms.literals import literal
from bdi.terms.term import Record, Term, Var
from bdi.trace.state_records import Data, is_declined, safely_shown


def knows(view: AgentView, goal: Term) -> bool:
    """Tell whether the program declares the goal, has a plan for it, posts it, or has a motive of that name."""
    key = key_of(goal)
    return key in known_goals(view) or view.program.has_plans(f"+!{key}")


def known_goals(view: AgentView) -> set[str]:
    """Return the keys of all the goals and motives that the program names."""
    motives = {motive.head.key for motive in view.program.library.motives}
    return goal_keys(view.probe) | posted_keys(view) | motives


def posted_keys(view: AgentView) -> set[str]:
    """Return the keys of the goals that the program posts, initially or from a plan."""
    library = view.program.library
    posted = [step.goal for step in walk(*library.plans) if isinstance(step, Achieve)]
    posted += [initial.goal for initial in library.initial_goals]
    return {goal.key for goal in posted if isinstance(goal, Literal)}


def no_such_goal(owner: str, goal: Term, known: set[str]) -> ValueError:
    """Return the error for a goal that `owner` does not have, with a suggestion."""
    advice = suggestion(key_of(goal), known) or (f"; its goals are {listed(sorted(known))}" if known else "")
    return ValueError(f"{owner} has no goal {brief(key_of(goal))}{advice}")


def answer(view: AgentView, goal: Term) -> list[str]:
    """Return the lines of the whole answer to "why?" about a goal."""
    if lines := present_or_past(view, goal):
        return lines
    has_record = any(isinstance(each, Record) for each in getattr(goal, "args", ()))
    return absent(view, goal) + ["A record must be given whole, or else as `_`."] * has_record


def present_or_past(view: AgentView, goal: Term) -> list[str]:
    """Explain up to a few goals that match, alive or ended. Return nothing if none is known."""
    accounts = list(islice(_accounts(view, goal), MAX_LISTED + 1))
    lines = [line for account in accounts[:MAX_LISTED] for line in account]
    if len(accounts) > MAX_LISTED:
        lines.append(f"More goals match {brief(safely_shown(goal))}.")
    return lines


def not_again(view: AgentView, history: GoalHistory) -> list[str]:
    """Say why a generated goal that has ended is not generated again."""
    goal = None if history.is_alive else view.term(history.label)
    specs = [] if goal is None else [spec for spec in generating(view, goal) if not unbound_arguments(spec)]
    if not specs or (history.state == "achieved" and specs[0].goal.target is not None and specs[0].goal.every is None):
        return []
    return introduced("It is not generated again now: ", not_generated(view, specs[0], goal, history))


def absent(view: AgentView, goal: Term) -> list[str]:
    """Say why there is no such goal: what would generate or post it, and what its plans would lack."""
    text, specs = brief(safely_shown(goal)), generating(view, goal)
    if f"+!{key_of(goal)}" in view.program.managed and view.has_forgotten(goal):
        opening = f"{text} is not alive, and if it ever was, that is too long ago to be on record"
    elif f"+!{key_of(goal)}" in view.program.managed:
        opening = f"{text} was never created"
    elif successors := _successors(view, goal):
        opening = f"{text} is on no stack, but its plans can post it again, so it may have gone on as one of these:"
        return [opening, *indented(successors)]
    elif len(view.failures()) >= FAILURES_KEPT:
        opening = f"{text} is not being pursued, and is not among the latest failures"
    else:
        opening = f"{text} is not being pursued, and has no failure on record: it ended well, or was never posted"
    lines: list[str] = []
    for spec in specs[:MAX_LISTED]:
        lines += introduced(
            "Nor by another declaration: " if lines else f"{opening}: ", not_generated(view, spec, goal, None)
        )
    posts = _posts(view, goal)
    if specs:
        return lines + posts
    nobody = "Nothing in the program posts it"
    if any(each.head.key == key_of(goal) for each in view.program.library.goals):
        nobody += ", and a declaration generates goals only if it has `for`, `when`, `maintain` or `every`"
    lines = [f"{opening}.", *(posts or [f"{nobody}."])]
    return [*lines, "If it were posted now:", *indented(plan_lines(view.probe, goal))]


def _successors(view: AgentView, goal: Term) -> list[str]:
    """Account for the goals that a looping goal may have gone on as. A stack keeps only a loop's latest calls."""
    start = f"+!{key_of(goal)}"
    for key in _loop_through(view, start):
        event = EventKind.of(key)
        if event.operator == "+!" and (
            lines := present_or_past(view, literal(event.name, tuple([Var() for _ in range(event.arity)])))
        ):
            return lines
    return []


def _loop_through(view: AgentView, start: str) -> list[str]:
    """Return the events on the cycles by which the plans for `start` can post it again, beginning with `start`."""
    import networkx as nx

    graph: nx.DiGraph[str] = nx.DiGraph()
    for plan in view.program.library.plans:
        if isinstance(head := plan.trigger.literal, Literal):
            event = f"{plan.trigger.operator.replace('-!', '+!')}{head.key}"
            graph.add_edges_from((event, raised) for step in walk(plan) if (raised := _event_raised(step, start)))
    if start not in graph:
        return []
    loop = nx.descendants(graph, start) & nx.ancestors(graph, start)
    return [start, *sorted(loop)] if loop or graph.has_edge(start, start) else []


def _event_raised(step: Node, if_unknown: str) -> str | None:
    if isinstance(step, Achieve):
        return f"+!{step.goal.key}" if isinstance(step.goal, Literal) else if_unknown
    if isinstance(step, Update) and isinstance(step.belief, Literal):
        return f"{'+' if '+' in step.operator else '-'}{step.belief.key}"
    return None


def _accounts(view: AgentView, goal: Term) -> Iterator[list[str]]:
    yield from motive_accounts(view, goal)
    managed: set[str] = set()
    for history in view.histories(goal):
        if history.is_alive or history.label not in managed:
            yield GoalStatus(view).managed(history) + not_again(view, history)
        managed.add(history.label)
    pursuers: dict[str, set[int | None]] = {}  # by a goal's text, the intentions that have been told of

    def told(text: str, intention: int | None, lines: list[str]) -> list[str]:
        is_first = text not in pursuers
        pursuers.setdefault(text, set()).add(intention)
        return lines if is_first else introduced("Another ", lines)

    def is_asked(level: Data) -> bool:
        return level["event"] == "+!" and level["goal"] not in managed and _is_goal(view, goal, level["goal"])

    for intention in view.intentions(goal):
        # Of a goal that calls itself, the outermost call is the one that was asked about.
        for at, level in reversed(list(enumerate(intention["stack"]))):
            if is_asked(level):
                yield told(level["goal"], intention.get("id"), GoalStatus(view).plain(level["goal"], intention, at))
                break
    failed: set[str] = set()
    later: dict[int | None, Data] = {}  # by intention, the failure that came next
    for failure in reversed(view.failures()):
        identity = failure.get("intention")
        sequel = later[identity] if identity in later and is_declined(later[identity]) else None
        later[identity] = failure
        for at, level in enumerate(failure["stack"]):
            if is_asked(level) and (text := level["goal"]) not in failed and identity not in pursuers.get(text, ()):
                failed.add(text)
                yield told(text, identity, plain_failure_lines(view, text, at, failure, sequel))
                break
            if level.get("has_failure_plan") and sequel is None:
                break


def _is_goal(view: AgentView, goal: Term, text: str) -> bool:
    return text.startswith(safely_shown(goal).partition("(")[0]) and view.is_match(goal, text)


def _posts(view: AgentView, goal: Term) -> list[str]:
    """Say where the program posts the goal, and what keeps those plans from getting there."""
    library, lines = view.program.library, []
    for initial in library.initial_goals:
        if _may_post(view, initial.goal, goal):
            lines.append(f"It is an initial goal{place(initial)}, posted when the agent starts.")
    posts = ((plan, step) for plan in library.plans if (step := _post_in(view, plan, goal)))
    for plan, step in islice(posts, MAX_LISTED):
        lines.append(f"{capitalised(plan_named(reference(plan)))} posts {written(step.goal)} at line {step.line}.")
        lines += indented(_held_back(view, plan))
    return lines


def _post_in(view: AgentView, plan: Plan, goal: Term) -> Achieve | None:
    head = plan.trigger.literal
    is_own_plan = isinstance(head, Literal) and plan.trigger.operator == "+!" and head.key == key_of(goal)
    steps = () if is_own_plan else walk(plan)
    return next((step for step in steps if isinstance(step, Achieve) and _may_post(view, step.goal, goal)), None)


def _held_back(view: AgentView, plan: Plan) -> list[str]:
    head, operator = plan.trigger.literal, plan.trigger.operator
    if not isinstance(head, Literal) or operator not in ("+", "+!"):
        return []
    if operator == "+!" and (lines := present_or_past(view, pattern_of(head, view.program))):
        return lines
    if operator == "+!" and variables(head):
        return []
    parts = [head] if operator == "+" else []
    lack = Examiner(view.probe, plan.file).lack([*parts, *conjuncts(plan.context)], {})
    if lack is None:
        return []
    return introduced(f"In its {'trigger' if lack.place < len(parts) else 'context'}, ", lack_lines(lack, place(plan)))


def _may_post(view: AgentView, posted: Expression, goal: Term) -> bool:
    return (
        isinstance(posted, Literal) and posted.key == key_of(goal) and matches(goal, pattern_of(posted, view.program))
    )

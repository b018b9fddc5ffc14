"""Desires and intentions. A managed goal is changed only by a message to the goal manager."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from itertools import chain
from typing import TYPE_CHECKING, Any, TypeVar

from bdi.compiler import frames
from bdi.compiler.builtins import Form
from bdi.core import intention_control, plan_library
from bdi.core.event_listeners import event_key
from bdi.core.failure import Failure
from bdi.core.goal_scopes import in_scope
from bdi.core.intention import Intention
from bdi.core.intention_control import StackedGoal, stacked_goals
from bdi.core.outsider_terms import sourced_parts
from bdi.lifecycle.goal_index import goal_index
from bdi.lifecycle.messages import End, Review
from bdi.lifecycle.options import Run
from bdi.lifecycle.reasons import Reason
from bdi.lifecycle.states import ACHIEVED, ACTIVE, DROPPED, FAILED, State
from bdi.messaging.mailbox import MemberCore
from bdi.stdlib.intention_terms import stack_term
from bdi.stdlib.registry import action
from bdi.terms.literals import literal, merged
from bdi.terms.printing import show
from bdi.terms.term import Atom, Struct, Term, Var, deref, make_list, struct
from bdi.terms.unification import detached, unifiable, unify_each

if TYPE_CHECKING:
    from bdi.lifecycle.goals import LiveGoal

Function = TypeVar("Function", bound=Callable[..., Any])
_SUSPENDED = Atom("suspend_ia")


def _query(name: str) -> Callable[[Function], Function]:
    return action(name, Form.SEARCH, inspects=True, takes_pattern=True)


def _step(name: str) -> Callable[[Function], Function]:
    return action(name, ends_turn=True, step_only=True, inspects=True, takes_pattern=True)


@_query(".intend")
def intend(core: MemberCore, goal: Term, intention: Term = None) -> Iterator[None]:
    """`.intend(Goal, Id)`: each goal or subgoal that has a plan and is not suspended, and its intention's id."""
    plain = (each for each in _each_plain(core, goal) if each.plan is not None and not each.intention.pauses)
    return _answers(core, goal, intention, plain, (each for each in _each_managed(core, goal) if each.state is ACTIVE))


@_query(".desire")
def desire(core: MemberCore, goal: Term, intention: Term = None) -> Iterator[None]:
    """`.desire(Goal, Id)`: as `.intend`, but also the goals that have no plan yet or are suspended."""
    return _answers(core, goal, intention, _each_plain(core, goal), _each_managed(core, goal))


@_query(".intention")
def intention_(core: MemberCore, identity: Term, state: Term, stack: Term = None, which: Term = None) -> Iterator[None]:
    """`.intention(Id, State, Stack, current)`: each intention, or just the current one, which otherwise comes first.

    The state is `running`, `waiting` or `suspended`. The stack has an `im(Label, Trigger, Steps, Bindings)` for
    each plan, innermost first.
    """
    goal_index(core).watch(Var())
    current = [] if core.intention.has_ended or not core.intention.id else [core.intention]
    asked = deref(identity)
    found = core.intentions.values() if type(asked) is Var else filter(None, [core.intentions.get(asked)])
    others = (each for each in found if each is not core.intention and not _is_event(each))
    for each in current if which == "current" else [*current, *others]:
        for _ in unify_each(make_list([identity, state]), (make_list([each.id, _state(each)]),), core.trail):
            yield from (None,) if stack is None else unify_each(stack, (stack_term(core, each),), core.trail)


@action(".current_intention", Form.VALUE, inspects=True)
def current_intention(core: MemberCore) -> Term:
    """`.current_intention(intention(Id, Stack))`: the older form of `.intention(Id, _, Stack, current)`."""
    return struct("intention", (core.intention.id, stack_term(core, core.intention)))


@_step(".suspend")
def suspend(core: MemberCore, goal: Term = None) -> None:
    """`.suspend(Goal)`: stop each intention with that goal until `.resume`. With no argument, the current one."""
    chosen = list(stacked_goals(core.intention))[:1] if goal is None else _plain(core, goal)
    for stacked in chosen:
        if not stacked.intention.is_suspended:
            core.note_states(stacked.call, "suspended", reason=_SUSPENDED)
    for each in [core.intention] if goal is None else _intentions(chosen):
        if not isinstance(each.owner, Run):
            core.suspend(each)
            each.is_in_line = goal is None
        else:
            _hold(core, each.owner.goal, is_held=True)
    for managed in () if goal is None else _managed(core, goal):
        _hold(core, managed, is_held=True)


@_step(".resume")
def resume(core: MemberCore, goal: Term) -> None:
    """`.resume(Goal)`: let each suspended intention with that goal go on.

    Those that suspended themselves are a queue: only the oldest goes on, with any others that have the very same goal.
    """
    found = _plain(core, goal)
    first = next((each.call[3:] for each in found if each.intention.is_in_line), None)
    for each in _intentions([each for each in found if not each.intention.is_in_line or each.call[3:] == first]):
        if each.is_suspended:
            core.note_top(each, "resumed", Atom("resume_ia"))
            core.note_top(each, "executing" if each.wait is None else "waiting")
            core.unsuspend(each)
        elif isinstance(each.owner, Run):
            _hold(core, each.owner.goal, is_held=False)
    for managed in _managed(core, goal):
        _hold(core, managed, is_held=False)


@_query(".suspended")
def suspended(core: MemberCore, goal: Term, reason: Term) -> Iterator[None]:
    """`.suspended(Goal, Reason)`: each goal that is suspended or waiting, and why."""
    found = [(frames.goal_of(each.call), _why_stopped(each.intention)) for each in _plain(core, goal)]
    for managed in _managed(core, goal):
        running = managed.run.intention if managed.is_running and managed.run else None
        why = _SUSPENDED if managed.is_held else _why_stopped(running) if running else Atom(managed.reason.kind)
        found.append((_goal_of(managed), why))
    answers = [make_list(detached(pair)) for pair in found if pair[1] is not None]
    return unify_each(make_list([goal, reason]), answers, core.trail)


@_step(".drop_intention")
def drop_intention(core: MemberCore, goal: Term = None) -> None:
    """`.drop_intention(Goal)`: end each intention that has a plan for the goal. With no argument, the current one."""
    if goal is None:
        _drop(core, [core.intention])
    else:
        _drop(core, _intentions([each for each in _plain(core, goal) if each.plan is not None]), _managed(core, goal))


@_step(".drop_desire")
def drop_desire(core: MemberCore, goal: Term) -> None:
    """`.drop_desire(Goal)`: end each intention with the goal, whether or not its plan has started."""
    _drop(core, _intentions(_plain(core, goal)), _managed(core, goal))


@_step(".drop_event")
def drop_event(core: MemberCore, goal: Term) -> None:
    """`.drop_event(Goal)`: drop the goal where it has no plan yet."""
    unstarted = [each for each in _managed(core, goal) if each.run is None]
    _drop(core, _intentions([each for each in _plain(core, goal) if each.plan is None]), unstarted)


@_step(".drop_future_intention")
def drop_future_intention(core: MemberCore, goal: Term) -> None:
    """`.drop_future_intention(Goal)`: end each intention whose current plan has a step that posts the goal."""
    _drop(core, [each for each in core.intentions.values() if _would_post(core, each, goal)])


@_step(".drop_all_intentions")
def drop_all_intentions(core: MemberCore) -> None:
    """End every other intention, and call off what `.at` has planned."""
    _drop_others(core, started=True)
    for timer in core.timed_events:
        timer.cancel()
    core.timed_events.clear()


@_step(".drop_all_events")
def drop_all_events(core: MemberCore) -> None:
    """Drop every event and goal that has no plan yet."""
    _drop_others(core, started=False)


@_step(".drop_all_desires")
def drop_all_desires(core: MemberCore) -> None:
    """Both `.drop_all_intentions` and `.drop_all_events`."""
    drop_all_intentions(core)
    drop_all_events(core)


@_step(".succeed_goal")
def succeed_goal(core: MemberCore, goal: Term) -> None:
    """`.succeed_goal(Goal)`: stop the goal's plan, and go on as if it had ended well."""
    for each in _outermost(_plain(core, goal)):
        intention_control.succeed(core, each.intention, each.call)
    _end(core, _managed(core, goal), ACHIEVED, Reason("succeeded_by_plan"))


@_step(".fail_goal")
def fail_goal(core: MemberCore, goal: Term) -> None:
    """`.fail_goal(Goal)`: stop the goal's plan, and go on as if it had failed."""
    place = plan_library.place_of_step(core)

    def failure() -> Failure:
        return Failure(
            "fail_goal", f"{show(goal)} was made to fail", *place, code=detached((goal,))[0], is_intended=True
        )

    for each in _outermost(_plain(core, goal)):
        intention_control.fail(core, each.intention, each.call, failure())
    for managed in _managed(core, goal):
        _end(core, [managed], FAILED, Reason("failed_by_plan", {"failure": failure()}))


@_step(".done")
def done(core: MemberCore, goal: Term = None) -> None:
    """End the current plan, or that for the goal, with success. In a sub-plan for a belief, end the plan around it."""
    current = core.intention
    scope = next((frame[2] for frame in frames.stack(current.frame) if frame[0] is in_scope), None)
    chosen = [each for each in _plain(core, goal) if each.intention is current][-1:] if goal is not None else []
    if scope is not None and not chosen:
        scope.finish()
    elif chosen := chosen if goal is not None else list(stacked_goals(current))[:1]:
        intention_control.succeed(core, current, chosen[0].call)
    elif isinstance(current.owner, Run) and (goal is None or current.owner.goal in _managed(core, goal)):
        _end(core, [current.owner.goal], ACHIEVED, Reason("succeeded_by_plan"))


@action(".signal", ends_turn=True, step_only=True)
def signal(core: MemberCore, trigger: Term, kind: Term = None) -> None:
    """`.signal({+event})`: raise an event with no change to the beliefs. `type_signal` annotates it with `signal`."""
    event = plan_library.require_trigger(core, trigger)
    name, args, annots = sourced_parts(core.evaluated(event.args[0]))
    annots = merged(annots, (Atom("signal"),)) if kind == "type_signal" else annots
    core.raise_event(event.name, literal(name, args, annots))


def goals_matching(core: MemberCore, pattern: Term) -> tuple[list[StackedGoal], list[LiveGoal]]:
    """Find the plain goals and the managed goals that match the pattern."""
    return _plain(core, pattern), _managed(core, pattern)


def _plain(core: MemberCore, pattern: Term) -> list[StackedGoal]:
    return list(_each_plain(core, pattern))


def _managed(core: MemberCore, pattern: Term) -> list[LiveGoal]:
    return list(_each_managed(core, pattern))


def _each_plain(core: MemberCore, pattern: Term) -> Iterator[StackedGoal]:
    """Find the plain goals that match, oldest first. A goal whose failure plan is running is still being pursued."""
    index, managed = goal_index(core), core.program.managed
    index.watch(pattern)
    if event_key(Struct("+!", (pattern,))) in managed:
        return
    for intention in index.intentions(pattern):
        for each in stacked_goals(intention):
            is_goal = each.event.operator == "+!" or (each.event.operator == "-!" and each.plan is not None)
            if is_goal and each.event.key() not in managed and unifiable((pattern,), (frames.goal_of(each.call),)):
                yield each


def _each_managed(core: MemberCore, pattern: Term) -> Iterator[LiveGoal]:
    """Find the managed goals that match, oldest first."""
    for goal in () if core.lifecycle.engine is None else goal_index(core).managed(pattern):
        if not goal.spec.need and unifiable((pattern,), (_goal_of(goal),)):
            yield goal


def _goal_of(goal: LiveGoal) -> Term:
    return literal(goal.spec.name, goal.args, goal.annots)


def _answers(
    core: MemberCore, goal: Term, identity: Term, plain: Iterable[StackedGoal], managed: Iterable[LiveGoal]
) -> Iterator[None]:
    """Unify the goal and the intention's id with those of each plain and managed goal in turn."""
    found: Iterable[tuple[Term, Term]] = chain(
        ((frames.goal_of(each.call), each.intention.id) for each in plain),
        ((_goal_of(each), each.run.intention.id if each.run and each.run.intention else Var()) for each in managed),
    )
    wanted = make_list([goal, Var() if identity is None else identity])
    return unify_each(wanted, (make_list(detached(pair)) for pair in found), core.trail)


def _intentions(found: Iterable[StackedGoal]) -> list[Intention]:
    return list({each.intention: None for each in found})


def _outermost(found: Iterable[StackedGoal]) -> Iterator[StackedGoal]:
    """Yield the outermost goal of each intention. Skip an intention that has ended meanwhile, as a fork's child can."""
    return (each for each in {each.intention: each for each in found}.values() if not each.intention.has_ended)


def _is_event(intention: Intention) -> bool:
    """Return True if the intention is only an event that has no plan yet."""
    is_call = frames.event_of(intention.frame) is not None and intention.wait is None
    return (
        is_call and not (intention.owner or intention.parent) and all(p.plan is None for p in stacked_goals(intention))
    )


def _state(intention: Intention) -> Term:
    if intention.pauses:
        return Atom("suspended")
    if intention.wait is None:
        return Atom("running")
    return literal("waiting", (), (struct("reason", (intention.wait.reason(),)),))


def _why_stopped(intention: Intention) -> Term | None:
    return intention.wait.reason() if intention.wait is not None else _SUSPENDED if intention.pauses else None


def _would_post(core: MemberCore, intention: Intention, goal: Term) -> bool:
    """Return True if the intention's current plan has a top-level step that posts the goal."""
    site = next((site for site in map(frames.site_of, frames.stack(intention.frame)) if site and site.plan), None)
    if site is None or site.plan is None:
        return False
    (plan,) = core.program.quoter(site.plan)(core) or ()
    steps = plan.args[3].args
    return any(
        isinstance(step, Struct) and step.name in ("!", "!!") and unifiable(step.args, (goal,)) for step in steps
    )


def _hold(core: MemberCore, goal: LiveGoal, *, is_held: bool) -> None:
    """Suspend or resume a managed goal."""
    if goal.is_held != is_held:
        goal.is_held = is_held
        goal_index(core).dirty[goal] = None
        core.lifecycle.ensure_engine().send(Review(goal, Reason("held" if is_held else "resumed_by_plan")))


def _end(core: MemberCore, goals: Iterable[LiveGoal], state: State, reason: Reason) -> None:
    for goal in goals:
        core.lifecycle.ensure_engine().send(End(goal, reason, state))


def _drop(core: MemberCore, intentions: Iterable[Intention], goals: Iterable[LiveGoal] = ()) -> None:
    """Drop intentions and managed goals. For an intention that runs a managed goal's plan, drop that goal."""
    goals = list(goals)
    for each in list(intentions):
        if not isinstance(each.owner, Run) or each.parent is not None:
            intention_control.drop(core, each)
        else:
            goals.append(each.owner.goal)
    _end(core, goals, DROPPED, Reason("dropped_by_plan"))


def _drop_others(core: MemberCore, *, started: bool) -> None:
    """Drop the other intentions and goals that have, or have not, started. Handlers such as `cleanup` go on."""
    root = core.intention
    while root.parent is not None:
        root = root.parent
    own = [] if not isinstance(root.owner, Run) else [root.owner.goal, *root.owner.goal.ancestors()]
    spared = {root, *[poster.intention for goal in own for poster in goal.posters]}
    plain = [
        each
        for each in core.intentions.values()
        if each not in spared
        and not (each.owner or each.parent)
        and each.turns_left is None
        and _is_event(each) != started
    ]
    goals = [each for each in _managed(core, Var()) if each not in own and (each.run is not None) == started]
    _drop(core, plain, goals)

"""Checks for unhandled interruptions of non-repeatable actions, and for typos in failure plans and `repeatable`."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import cache
from itertools import islice
from typing import NamedTuple, TypeAlias

from bdi.compiler.outward_steps import is_outward
from bdi.compiler.sub_plans import trigger_key
from bdi.core.agent_core import declared_repeatable
from bdi.explain.condition_text import written
from bdi.host.actions.callables import HostAction
from bdi.model import Goal, Plan
from bdi.model.definitions import Definition, signed_literals
from bdi.model.errors import did_you_mean
from bdi.model.syntax import Achieve, Do, Expression, Literal, String, Variable, walk
from bdi.tools.check.checked_agents import CheckedAgent
from bdi.tools.check.findings import Diagnostic, place_of, warning
from bdi.tools.check.spelling import Spelling, name_of
from bdi.tools.check.usage_index import annotations_of

_MAX_DEPTH = 50
_FAILURE_ANNOTATIONS = ("code/1", "code_line/1", "code_src/1", "error/1", "error_msg/1", "outcome/1", "source/1")
_ERRORS_IN_DOUBT = (
    *("interrupted", "dropped", "action_timeout", "timeout", "expired", "unsettled"),
    *("partner_silent", "partner_gone"),
)


def unhandled_interruptions(agent: CheckedAgent) -> Iterator[Diagnostic]:
    """Report each plan that a pause, a `drop` or an alternative can leave in doubt, if no failure plan handles that."""
    search = _InterruptionSearch(agent)
    for plan in agent.library.plans if not agent.learns_plans else ():
        if trigger_key(plan.trigger) not in agent.usage.program.managed:
            continue
        for cause, remedy, step, owner in islice(search.risks(plan), 1):
            call = f"{step.full_name}({', '.join('_' * len(step.args))})" if step.args else step.full_name
            fault = f"{cause} can leave the outcome of {step.name}, at {place_of(owner, plan, step)}, unknown"
            yield warning("unhandled-interruption", plan, plan, fault, f"{remedy}, or `repeatable {call}.`")


def misspelt_failures(agent: CheckedAgent) -> Iterator[Diagnostic]:
    """Report each annotation of a failure plan that no failure has, as in `-!g[outcome(unkown)]`."""
    usage = agent.usage
    heads = [plan for plan in agent.library.plans if plan.trigger.operator == "-!" and plan.trigger.literal.annotations]
    # A program can give a failure annotations of its own, through `.fail` or on the goal that it posts.
    givers = [uses for name, uses in usage.internal_calls.items() if name.startswith(".fail")]
    given = walk(*[use.literal for uses in (*givers, *usage.goals.wanted.values()) for use in uses if heads])
    own = {node.name for node in given if isinstance(node, Literal)}
    for plan in heads:
        for each in annotations_of(plan.trigger.literal):
            value = _constant(each.args[0]) if each.args else None
            at: Expression = each
            meant = [] if each.name in own else Spelling(_FAILURE_ANNOTATIONS).slips(each.key)
            if each.key == "outcome/1" and value not in (None, "unknown") and "outcome" not in own:
                at, meant = each.args[0], ["unknown"]
            elif each.key == "error/1" and value is not None and value not in own:
                at, meant = each.args[0], Spelling(_ERRORS_IN_DOUBT).slips(value)
            if meant:
                fault = f"no failure has {written(each)}, so this plan never runs; did you mean {name_of(meant[0])}?"
                yield warning("misspelt", plan, at, fault)


def unused_repeatables(agent: CheckedAgent) -> Iterator[Diagnostic]:
    """Report each `repeatable` that names no action of the program's, and is close to one."""
    arities: dict[str, set[int]] = {}
    for call, _ in agent.usage.host_calls:
        arities.setdefault(call.literal.full_name, set()).add(len(call.literal.args))
    for each in agent.library.repeatables:
        if each.name in arities and each.arity not in arities[each.name]:
            fault = f"{each.name} is called with {min(arities[each.name])} argument(s), counting its results"
            yield warning("wrong-arity", each, each, fault)
        elif each.name not in arities and (advice := did_you_mean(each.name, arities)):
            yield warning("misspelt", each, each, f"no plan calls {each.name}{advice}")


_Risk: TypeAlias = tuple[Literal, Plan]
"""A step whose outcome can be left unknown, and the plan that it is in."""


class _Call(NamedTuple):
    """A subgoal or a need, by its key, and what happens to its plans when the plan above is stopped."""

    key: str
    starts_over: bool
    is_resumed: bool
    """If so, a subgoal's own failure plan gets to handle the interruption."""


class _InterruptionSearch:
    """Finds what can stop a plan, which of its steps that leaves in doubt, and whether a failure plan handles it."""

    def __init__(self, agent: CheckedAgent) -> None:
        self._agent, self._program, library = agent, agent.usage.program, agent.library
        self._goals: dict[str, Goal] = {f"+!{goal.head.key}": goal for goal in reversed(library.goals)}
        self._has_urgency = (
            any(goal.urgent or goal.urgent_from or goal.maintain for goal in library.goals)
            or any(motive.urgent_at for motive in library.motives)
            or any(plan.takes for plan in library.plans)
        )
        bold = {motive.head.key for motive in library.motives if motive.commit == "bold"}
        goals_of_motive = Counter(goal.motive.key for goal in library.goals if goal.motive)
        self._replaceable = {key for key, count in goals_of_motive.items() if count > 1} - bold
        self._ensuring: defaultdict[str, list[Plan]] = defaultdict(list)
        self._needing: defaultdict[str, list[Plan]] = defaultdict(list)
        for plan in library.plans:
            for plans, condition in (self._ensuring, plan.ensures), (self._needing, plan.needs):
                for key in _keys(condition):
                    plans[key].append(plan)
        self._has_handler = cache(self._find_handler)
        self._handled: dict[object, bool] = {}
        self._risks: dict[_Call, _Risk | None] = {}

    def risks(self, plan: Plan) -> Iterator[tuple[str, str, Literal, Plan]]:
        """Yield each unhandled risk: what can stop the plan, the remedy, the step in doubt, and that step's plan."""
        goal, name = self._goals.get(trigger_key(plan.trigger)), plan.trigger.literal.name
        may_repeat = plan.resume == "restart" or (goal is not None and bool(goal.every or goal.maintain))
        starts_over = plan.cleanup is not None and plan.on_pause is None and plan.resume != "continue"
        can_be_paused = plan.in_condition or (self._has_urgency and (plan.uses or (goal and goal.uses)))
        # An alternative waits while an action runs, so it puts only a plan that would start over in doubt.
        can_be_replaced = starts_over and goal and goal.motive and goal.motive.key in self._replaceable
        if (can_be_paused or can_be_replaced) and not may_repeat and not self._is_handled(plan, "interrupted"):
            cause = "a pause" if can_be_paused else "an alternative that replaces it"
            if risk := self._first_risk(plan, starts_over=starts_over, is_resumed=not starts_over):
                yield cause, f"write a plan for -!{name}[error(interrupted)]", *risk
        if goal is not None and goal.drop is not None and not may_repeat and not self._is_handled(plan, "dropped"):
            remedy = f"handle error(dropped) in a -! plan of a goal that posts !{name}"
            if risk := self._first_risk(plan, starts_over=False, is_resumed=False):
                yield "its goal's `drop`", remedy, *risk

    def _is_handled(self, plan: Plan, error: str, depth: int = 0) -> bool:
        """Return whether a failure plan catches this error from the plan, in whichever way the plan was started."""
        event, effects = trigger_key(plan.trigger), _keys(plan.ensures)
        if (case := (event, effects, error, depth > 0)) in self._handled:
            return self._handled[case]
        self._handled[case] = True  # a goal that posts itself adds no other way to fail
        posters = [use.definition for use in self._agent.usage.goals.wanted.get(event[2:], ())]
        # A plan that runs for another's need fails that plan, and its own goal's failure plans don't run.
        callers: list[Definition] = [each for key in effects for each in self._needing[key]]
        is_caught = (depth > 0 or error != "dropped") and self._has_handler(event[2:], error)
        callers += [] if is_caught else posters
        self._handled[case] = is_handled = (
            event.startswith("+!")
            and (is_caught or bool(callers))
            and depth < _MAX_DEPTH
            and all(isinstance(each, Plan) and self._is_handled(each, error, depth + 1) for each in callers)
        )
        return is_handled

    def _first_risk(self, top: Plan, *, starts_over: bool, is_resumed: bool) -> _Risk | None:
        """Find a step that stopping the plan can leave in doubt, in its subgoals and its needs too.

        The answer for each call is kept, so that a chain of subgoals is not searched again from each of its plans.
        """
        queue = [_Call("", starts_over, is_resumed)]
        callers: dict[_Call, _Call] = {}
        for call in queue:
            plans = self._program.plans_for(call.key) if call.key[:2] == "+!" else self._ensuring[call.key]
            found = [self._risks[call]] if call in self._risks else self._contents(plans if call.key else [top], call)
            for each in found:
                if isinstance(each, _Call):
                    if each not in callers:
                        callers[each] = call
                        queue.append(each)
                elif each is not None:
                    while call.key:
                        self._risks[call], call = each, callers[call]
                    return each
        self._risks.update(dict.fromkeys(callers))
        return None

    def _contents(self, plans: list[Plan], call: _Call) -> Iterator[_Risk | _Call]:
        """Yield the plans' own steps that are at risk, and their subgoals and needs."""
        for plan in plans:
            # The top plan's work on a need is never resumed, and only the action that it is in can be in doubt.
            yield from (_Call(key, call.starts_over and bool(call.key), False) for key in _keys(plan.needs))
            for node in walk(*plan.body):
                if isinstance(node, Do) and isinstance(node.formula, Literal):
                    if self._is_at_risk(node.formula, call.starts_over):
                        yield node.formula, plan
                elif isinstance(node, Achieve) and isinstance(node.goal, Literal) and not node.separate:
                    is_caught = call.is_resumed and self._has_handler(node.goal.key, "interrupted")
                    yield from () if is_caught else [call._replace(key=f"+!{node.goal.key}")]

    def _is_at_risk(self, step: Literal, starts_over: bool) -> bool:
        """Return whether the step can be cut short or, in a plan that starts over, be repeated."""
        if not is_outward(step) or step.key in self._program.shared[declared_repeatable]:
            return False
        host = self._agent.host
        if step.name.startswith(".") or host.actions is None:
            return starts_over or not step.name.startswith(".")
        action = host.actions.get(step.full_name)
        return isinstance(action, HostAction) and not action.is_repeatable and (starts_over or action.can_be_cut_short)

    def _find_handler(self, key: str, error: str) -> bool:
        """Return whether a failure plan for the goal can match a failure with this error and an unknown outcome."""
        values = {"error/1": error, "outcome/1": "unknown"}
        posts = self._agent.usage.goals.wanted.get(key, ())
        known = {*_FAILURE_ANNOTATIONS, *[each.key for post in posts for each in annotations_of(post.literal)]}
        return any(
            all(
                each.key in known and (each.key not in values or _constant(each.args[0]) in (None, values[each.key]))
                for each in annotations_of(plan.trigger.literal)
            )
            for plan in self._program.plans_for(f"-!{key}")
        )


def _keys(condition: Expression | None) -> tuple[str, ...]:
    """Return a key such as `not lit/0` for each literal of an `ensures` or a `needs`."""
    return tuple(("" if sign else "not ") + literal.key for sign, literal in signed_literals(condition))


def _constant(node: Expression) -> str | None:
    """Return the text of an atom, a string or another term, or None for a variable."""
    return None if isinstance(node, Variable) else node.value if isinstance(node, String) else written(node)

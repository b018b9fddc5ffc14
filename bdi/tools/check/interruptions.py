"""Plans that can be paused in an action that is not repeatable, and mistakes in `repeatable` declarations."""

from __future__ import annotations

from collections.abc import Iterator

from bdi.compiler.outward_steps import is_outward
from bdi.compiler.sub_plans import trigger_key
from bdi.core.mind import declared_repeatable
from bdi.explain.condition_text import written
from bdi.host.actions import HostAction
from bdi.model import Goal, Plan
from bdi.model.errors import did_you_mean
from bdi.model.syntax import Achieve, Do, Expression, Literal, String, Variable, walk
from bdi.tools.check.checked_agents import CheckedAgent
from bdi.tools.check.findings import Diagnostic, place_of
from bdi.tools.check.spelling import Spelling, name_of

_FAILURE_ANNOTATIONS = ("code/1", "code_line/1", "code_src/1", "error/1", "error_msg/1", "outcome/1", "source/1")
_ERRORS_IN_DOUBT = (
    *("interrupted", "dropped", "action_timeout", "timeout", "expired", "unsettled"),
    *("partner_silent", "partner_gone"),
)


def unhandled_interruptions(subject: CheckedAgent) -> Iterator[Diagnostic]:
    """Report each plan that a pause would fail with `interrupted`, if no failure plan handles that."""
    search = _InterruptionSearch(subject)
    for plan in subject.library.plans if not subject.learns_plans else ():
        key = trigger_key(plan.trigger)
        if key not in subject.usage.program.managed or not search.can_be_paused(plan) or search.is_handled(key[2:]):
            continue
        for step, owner in search.steps_at_risk(plan):
            call = f"{step.full_name}({', '.join('_' * len(step.args))})" if step.args else step.full_name
            fault = f"a pause can leave the outcome of {step.name}, at {place_of(owner, plan, step)}, unknown"
            advice = f"write a plan for -!{plan.trigger.literal.name}[error(interrupted)], or `repeatable {call}.`"
            yield Diagnostic("unhandled-interruption", plan.file, plan, f"{fault}; {advice}")
            break


def misspelt_failures(subject: CheckedAgent) -> Iterator[Diagnostic]:
    """Report each annotation of a failure plan that no failure has, as in `-!g[outcome(unkown)]`."""
    usage = subject.usage
    heads = [
        plan for plan in subject.library.plans if plan.trigger.operator == "-!" and plan.trigger.literal.annotations
    ]
    # A program can give a failure annotations of its own, through `.fail` or on the goal that it posts.
    givers = [uses for name, uses in usage.internal_calls.items() if name.startswith(".fail")]
    given = walk(*[use.literal for uses in (*givers, *usage.goals.wanted.values()) for use in uses if heads])
    own = {node.name for node in given if isinstance(node, Literal)}
    for plan in heads:
        for each in _annotations(plan.trigger.literal):
            value = _constant(each.args[0]) if each.args else None
            at: Expression = each
            meant = [] if each.name in own else Spelling(_FAILURE_ANNOTATIONS).slips(each.key)
            if each.key == "outcome/1" and value not in (None, "unknown") and "outcome" not in own:
                at, meant = each.args[0], ["unknown"]
            elif each.key == "error/1" and value is not None and value not in own:
                at, meant = each.args[0], Spelling(_ERRORS_IN_DOUBT).slips(value)
            if meant:
                fault = f"no failure has {written(each)}, so this plan never runs; did you mean {name_of(meant[0])}?"
                yield Diagnostic("misspelt", plan.file, at, fault)


def unused_repeatables(subject: CheckedAgent) -> Iterator[Diagnostic]:
    """Report each `repeatable` that names no action of the program's, and is close to one."""
    arities: dict[str, set[int]] = {}
    for call, _ in subject.usage.host_calls:
        arities.setdefault(call.literal.full_name, set()).add(len(call.literal.args))
    for each in subject.library.repeatables:
        if each.name in arities and each.arity not in arities[each.name]:
            fault = f"{each.name} is called with {min(arities[each.name])} argument(s), counting its results"
            yield Diagnostic("wrong-arity", each.file, each, fault)
        elif each.name not in arities and (advice := did_you_mean(each.name, arities)):
            yield Diagnostic("misspelt", each.file, each, f"no plan calls {each.name}{advice}")


class _InterruptionSearch:
    def __init__(self, subject: CheckedAgent) -> None:
        self._subject, self._program, library = subject, subject.usage.program, subject.library
        self._goals: dict[str, Goal] = {f"+!{goal.head.key}": goal for goal in reversed(library.goals)}
        self._has_urgency = (
            any(goal.urgent or goal.urgent_from or goal.maintain for goal in library.goals)
            or any(motive.urgent_at for motive in library.motives)
            or any(plan.takes for plan in library.plans)
        )
        self._handled: dict[str, bool] = {}

    def can_be_paused(self, plan: Plan) -> bool:
        """Whether it has a `while`, or uses a resource that an urgent goal could take."""
        goal = self._goals.get(trigger_key(plan.trigger))
        return plan.in_condition is not None or (self._has_urgency and bool(plan.uses or (goal and goal.uses)))

    def is_handled(self, key: str, depth: int = 0) -> bool:
        """Whether the goal, or each goal whose plan posts it, has a failure plan for `interrupted`."""
        if key not in self._handled:
            self._handled[key] = True  # a goal that posts itself adds no other way to fail
            posters = [use.definition for use in self._subject.usage.goals.wanted.get(key, ())]
            keys = [trigger_key(each.trigger) if isinstance(each, Plan) else "" for each in posters]
            self._handled[key] = self._has_handler(key, "interrupted") or (
                bool(keys)
                and depth < 50
                and all(each[:2] == "+!" and self.is_handled(each[2:], depth + 1) for each in keys)
            )
        return self._handled[key]

    def steps_at_risk(self, top: Plan) -> Iterator[tuple[Literal, Plan]]:
        """Yield the steps of the plan and its subgoals that a pause would leave in doubt, each with its plan."""
        goal = self._goals.get(trigger_key(top.trigger))
        may_repeat = top.resume == "restart" or (goal is not None and bool(goal.every or goal.maintain))
        ends_at_pause = top.cleanup is not None and top.on_pause is None and top.resume != "continue"
        plans, seen = [top], set()
        for plan in plans if not may_repeat else ():
            for node in walk(*plan.body):
                if isinstance(node, Do) and isinstance(node.formula, Literal):
                    if self._is_at_risk(node.formula, ends_at_pause):
                        yield node.formula, plan
                elif isinstance(node, Achieve) and isinstance(node.goal, Literal) and not node.separate:
                    key = node.goal.key
                    if key not in seen and (ends_at_pause or not self._has_handler(key, "interrupted")):
                        seen.add(key)
                        plans += self._program.plans_for(f"+!{key}")

    def _is_at_risk(self, step: Literal, ends_at_pause: bool) -> bool:
        if not is_outward(step) or step.key in self._program.shared[declared_repeatable]:
            return False
        host = self._subject.host
        if step.name.startswith(".") or host.actions is None:
            return ends_at_pause or not step.name.startswith(".")
        action = host.actions.get(step.full_name)
        return (
            isinstance(action, HostAction) and not action.is_repeatable and (ends_at_pause or action.can_be_cut_short)
        )

    def _has_handler(self, key: str, error: str) -> bool:
        """Return whether a failure plan for the goal can match a failure with this error and an unknown outcome."""
        values = {"error/1": error, "outcome/1": "unknown"}
        posts = self._subject.usage.goals.wanted.get(key, ())
        known = {*_FAILURE_ANNOTATIONS, *[each.key for post in posts for each in _annotations(post.literal)]}
        return any(
            all(
                each.key in known and (each.key not in values or _constant(each.args[0]) in (None, values[each.key]))
                for each in _annotations(plan.trigger.literal)
            )
            for plan in self._program.plans_for(f"-!{key}")
        )


def _annotations(head: Literal | Variable) -> list[Literal]:
    return [each for each in (head.annotations.items if head.annotations else ()) if isinstance(each, Literal)]


def _constant(node: Expression) -> str | None:
    """Return the text of an atom, a string or another term, or None for a variable."""
    return None if isinstance(node, Variable) else node.value if isinstance(node, String) else written(node)

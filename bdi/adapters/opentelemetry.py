"""Reports goals and actions to OpenTelemetry as spans. See docs/guides/opentelemetry.md."""

from __future__ import annotations

from collections.abc import Callable
from contextvars import Token
from functools import partial
from importlib.metadata import version
from typing import TYPE_CHECKING, Any
from weakref import WeakKeyDictionary

from opentelemetry import context, trace
from opentelemetry.context import Context

from bdi.compiler import frames
from bdi.core.failure import raise_failure
from bdi.core.intention import Intention, Wait
from bdi.host.actions.calls import ActionCall
from bdi.host.agent import Agent
from bdi.host.host_goals import HostGoal, TrackedGoal, trackers_of
from bdi.host.system import System
from bdi.lifecycle.goals import LiveGoal
from bdi.lifecycle.named_goals import ending_of
from bdi.lifecycle.options import run_of
from bdi.lifecycle.reasons import Label
from bdi.lifecycle.states import DROPPED, EXPIRED, FAILED
from bdi.trace.observer import Observer
from bdi.trace.state_records import label_text

if TYPE_CHECKING:
    from bdi.compiler.frames import Frame
    from bdi.core.failure import Failure
    from bdi.lifecycle.reasons import Reason
    from bdi.lifecycle.states import State
    from bdi.messaging.mailbox import MemberCore
    from bdi.terms.term import Terms

__all__ = ["instrument"]

_NO_PARENT = Context()
_MAX_TEXT_LENGTH = 1000
_INSTRUMENTED: WeakKeyDictionary[System, Callable[[MemberCore], _Spans]] = WeakKeyDictionary()


def instrument(
    agents: Agent | System, *, tracer_provider: trace.TracerProvider | None = None, values: bool = False
) -> None:
    """Make spans for the goals and actions of a system's agents, present and future. An agent stands for its system.

    The spans hold names, states and kinds of error. With `values`, they also hold arguments and error messages.
    A second call for one system does nothing.
    """
    system = agents.system if isinstance(agents, Agent) else agents
    with system.runner.lock:
        if system in _INSTRUMENTED:
            return
        _INSTRUMENTED[system] = partial(_Spans, trace.get_tracer("bdi", version("bdi"), tracer_provider), values)
        for agent in system.agents.values():
            _observe(agent)
    if _observe not in Agent.on_created:
        Agent.on_created.append(_observe)


def _observe(agent: Agent) -> None:
    if (make := _INSTRUMENTED.get(agent.system)) is not None:
        make(agent.core).attach(agent.core)


class _Spans(Observer):
    """One agent's open spans."""

    def __init__(self, tracer: trace.Tracer, shows_values: bool, core: MemberCore) -> None:
        self._tracer, self._shows_values, self._core = tracer, shows_values, core
        self._contexts: dict[HostGoal, Context] = {}
        """Each has the span of a managed goal or an intention as its current one."""
        self._adopted_in: WeakKeyDictionary[TrackedGoal, Context] = WeakKeyDictionary()
        self._handled_in: dict[Intention, Context] = {}
        """For a handler such as `cleanup`, its goal's context, which it may outlast."""
        self._posted_in: dict[HostGoal, trace.Link] = {}
        self._actions: dict[Wait | Intention, trace.Span] = {}
        """The host's actions in flight, by their waits; and any other action, by its intention."""
        self._token: Token[Context] | None = None

    # Goals.

    def goal_adopted(self, core: Any, handle: TrackedGoal) -> None:
        self._adopted_in[handle] = context.get_current()

    def goal_posted(self, core: Any, key: str, args: Terms, posted: HostGoal) -> None:
        # It gets a link and not a parent, or a loop of `!!` would be one trace that never ends.
        poster = core.intention
        if poster.id in core.intentions and not (poster.is_queued or poster.blocks) and posted not in self._contexts:
            self._posted_in[posted] = trace.Link(trace.get_current_span(self._context_of(poster)).get_span_context())

    def goal_changed(self, core: Any, goal: LiveGoal, previous: State | None, reason: Reason, now: float) -> None:
        if previous is goal.state:
            return
        if goal not in self._contexts:
            poster = next(iter(goal.posters), None)
            parent = self._adoption_of(goal) if poster is None else self._context_of(poster.intention)
            self._begin(goal, "goal", goal.label, parent)
        own = self._contexts[goal]
        self._handled_in |= {each.intention: own for each in goal.handlers if not each.intention.has_ended}
        trace.get_current_span(own).add_event(str(goal.state), {"bdi.reason": reason.kind})
        if goal.state.has_ended:
            self._end_goal(goal, goal.state, goal.failure)

    def turn_started(self, core: Any, intention: Intention) -> None:
        if intention in self._actions:  # a world's, which has just ended
            self._end_action(intention, intention.frame[2] if intention.frame[0] is raise_failure else None)
        elif intention not in self._contexts and (event := frames.event_of(intention.frame)) and event.operator == "+!":
            self._context_of(intention)

    def intention_ending(self, core: Any, intention: Intention, failure: Failure | None) -> None:
        self._end_action(intention, failure)
        if failure is not None and intention.owner is None:
            self._context_of(intention)
        if intention in self._contexts:
            self._end_goal(intention, *ending_of(core, intention, failure))
        self._handled_in.pop(intention, None)
        self._posted_in.pop(intention, None)

    def restored(self, core: Any) -> None:
        for goal in list(self._contexts):
            self._end_goal(goal, DROPPED, None)
        for action in self._actions.values():
            self._end_span(action, "interrupted")
        self._actions, self._handled_in, self._posted_in = {}, {}, {}

    def _context_of(self, work: HostGoal) -> Context:
        """Return the context for what a goal or an intention does. Its span is begun if it has none yet."""
        while isinstance(work, Intention) and work.parent is not None:
            work = work.parent
        if isinstance(work, Intention) and (run := run_of(work)) is not None:
            work = run.goal
        if work in self._contexts:
            return self._contexts[work]
        parent = self._adoption_of(work)
        if isinstance(work, LiveGoal):
            return _NO_PARENT if work.state.has_ended else self._begin(work, "goal", work.label, parent)
        engine = self._core.lifecycle.engine
        if engine is not None and (handler := engine.handlers.running.get(work)) is not None:
            return self._begin(work, handler.clause, handler.label, self._handled_in.get(work, parent))
        parent = self._delegated_in(work) or parent
        for call in [frame for frame in frames.stack(work.frame) if frames.event_of(frame)][-1:]:
            event = call[0].event
            if event.operator == "+!" and event.key() not in self._core.program.managed:
                return self._begin(work, "goal", Label(event.name, call[3:]), parent)
            if event.operator != "+!":
                return self._begin(work, "event", Label(event.name, call[3:], event.operator), parent)
        return parent

    def _adoption_of(self, goal: HostGoal) -> Context:
        """Return the context in which the host adopted the goal, if it did."""
        return next((self._adopted_in[each] for each in trackers_of(goal) if each in self._adopted_in), _NO_PARENT)

    def _delegated_in(self, intention: Intention) -> Context | None:
        """Return the context of the step that has delegated this intention's goal, if it is in this process."""
        mailbox = self._core.mailbox
        delegated = mailbox.delegated_intentions.get(intention)
        wait = None if delegated is None else mailbox.registry.delegations.get(delegated.id)
        spans = None if wait is None else _Spans.attached_to(wait.core)
        return None if wait is None or spans is None else spans._context_of(wait.intention)

    def _begin(self, goal: HostGoal, kind: str, label: Label, parent: Context) -> Context:
        link = self._posted_in.pop(goal, None)
        span = self._start_span(kind, label, parent, [] if link is None else [link])
        self._contexts[goal] = trace.set_span_in_context(span, parent)
        return self._contexts[goal]

    def _end_goal(self, goal: HostGoal, state: State, failure: Failure | None) -> None:
        span = trace.get_current_span(self._contexts.pop(goal))
        span.set_attribute("bdi.state", str(state))
        if state is FAILED and failure is not None:
            self._end_span(span, failure.error, failure.message)
        else:
            self._end_span(span, str(state) if state is FAILED or state is EXPIRED else "")

    # Actions. One that takes time copies the current context as it is launched, which is within the turn.

    def action_started(self, core: Any, name: str, args: Terms) -> None:
        parent = self._context_of(core.intention)
        span = self._actions[core.intention] = self._start_span("action", Label(name, args), parent, [])
        self._token = context.attach(trace.set_span_in_context(span, parent))

    def step_failed(self, core: Any, intention: Intention, frame: Frame, failure: Failure) -> None:
        self._end_action(intention, failure)

    def turn_ended(self, core: Any, intention: Intention) -> None:
        if self._token is None:
            return
        context.detach(self._token)
        self._token = None
        if isinstance(intention.wait, ActionCall) and intention in self._actions:
            self._actions[intention.wait] = self._actions.pop(intention)
        elif intention.wait is None:
            self._end_action(intention, None)

    def action_finished(self, core: Any, wait: Wait, error: str, exception: BaseException | None) -> None:
        if (span := self._actions.pop(wait, None)) is not None:
            self._end_span(span, error, None, exception)

    def _end_action(self, intention: Intention, failure: Failure | None) -> None:
        if (span := self._actions.pop(intention, None)) is None:
            return
        if failure is None:
            span.end()
        else:
            self._end_span(span, failure.error, failure.message, failure.exception)

    def _start_span(self, kind: str, label: Label, parent: Context, links: list[trace.Link]) -> trace.Span:
        attributes = {"bdi.agent": self._core.name}
        if self._shows_values:
            attributes["bdi.term"] = label_text(label)[:_MAX_TEXT_LENGTH]
        return self._tracer.start_span(f"{kind} {label.prefix}{label.name}", parent, attributes=attributes, links=links)

    def _end_span(
        self, span: trace.Span, error: str, message: str | None = None, exception: BaseException | None = None
    ) -> None:
        if error:
            span.set_attribute("error.type", error if exception is None else type(exception).__qualname__)
            span.set_status(trace.StatusCode.ERROR, (self._shows_values and message) or error)
            if self._shows_values and exception is not None:
                span.record_exception(exception)
        span.end()

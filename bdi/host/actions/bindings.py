"""The actions, functions and message filter that the host has supplied to one agent, and the agent's calls of them."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import TYPE_CHECKING, TypeVar, cast

from bdi.core.agent_core import Action
from bdi.core.failure import FailedElsewhere, HostError
from bdi.core.intention import Wait
from bdi.core.waits import Sleep
from bdi.host.actions.callables import HostAction, HostFunction, HostPredicate
from bdi.host.actions.calls import ActionCall
from bdi.host.actions.outcomes import DONE, FAILED, INTERRUPTED, Outcome, Pending
from bdi.host.actions.signatures import MAX_ARGUMENTS
from bdi.host.simulation import Body, WorldAction
from bdi.messaging.mail import Mail, Verdict
from bdi.observers import NOBODY
from bdi.terms.keys import key_name
from bdi.terms.printing import show_literal
from bdi.terms.term import Atom, Term, Terms, make_list
from bdi.terms.values import to_python

if TYPE_CHECKING:
    from bdi.host.agent_host import AgentHost

Answer = TypeVar("Answer", bound=Outcome | Pending)
_FILTER = "the filter for messages"


class HostBindings:
    """One agent's host code, by name. `connect` makes it callable from the agent's plans."""

    __slots__ = ("_agent_host", "accepts", "actions", "body", "functions")

    def __init__(self, agent_host: AgentHost) -> None:
        self._agent_host = agent_host
        self.actions: dict[str, HostAction | int | None] = {}
        """The host's code; or for a world's action, its number of arguments; or in a replay, nothing."""
        self.functions: dict[str, HostFunction] = {}
        self.accepts: Callable[[Terms], Outcome] | None = None
        self.body: Body | None = None

    def inherit(self, parent: HostBindings) -> None:
        """Take on the code of the agent that created this one. A name that is here already is kept."""
        self.actions = parent.actions | self.actions
        self.functions = parent.functions | self.functions
        self.accepts = parent.accepts

    def names(self) -> tuple[list[str], list[str], list[str], bool]:
        """Return the arguments for `connect`. They are only names, so a recording can hold them."""
        keys = [
            f"{name}/{arity}"
            for name, function in self.functions.items()
            for arity in function.signature.counts[: MAX_ARGUMENTS + 1]
        ]
        predicates = [name for name, each in self.functions.items() if isinstance(each, HostPredicate)]
        return list(self.actions), keys, predicates, self.accepts is not None

    def repeatable(self) -> list[str]:
        """Name the actions that are safe to call again. All of a world's are, and predicates are pure."""
        actions = [
            name for name, each in self.actions.items() if not isinstance(each, HostAction) or each.is_repeatable
        ]
        return [*actions, *self.functions]

    def connect(self, actions: Iterable[str], keys: Iterable[str], predicates: Sequence[str], filters: bool) -> None:
        """Give the core a callable for each of these actions, functions and predicates, and for the filter."""
        core = self._agent_host.core
        steps = {name: self._step_for(name) for name in actions}
        functions = {name: partial(self._evaluate, name) for name in {key_name(key) for key in keys}}
        for name in predicates:
            steps[name], functions[name] = partial(self._first_solution, name), partial(self._solve, name)
        core.actions, core.functions = steps, functions
        core.mailbox.accepts = self._accepts if filters else None
        core.has_extras |= bool(filters)

    def _step_for(self, name: str) -> Action:
        body = self.body
        if isinstance(self.actions.setdefault(name), int) and body is not None:
            return lambda args: WorldAction(body, (name, *map(to_python, args)))
        return partial(self._act, name)

    def _act(self, name: str, args: Terms) -> bool | Wait:
        agent_host, action = self._agent_host, self.actions[name]
        runner, core = agent_host.runner, agent_host.core
        perform = action.perform if isinstance(action, HostAction) else _absent
        store, is_plain = runner.store, isinstance(action, HostAction) and action.is_plain
        if store is not None and not store.before_action(core, name, args, is_plain=is_plain):
            return Sleep(math.inf)
        # Between two steps, the agent can take the calls that the action makes.
        was_busy, runner.is_busy = runner.is_busy, False
        try:
            is_direct = runner.observers is NOBODY and runner.replayed_answer is None
            outcome = perform(args) if is_direct else self._ask(name, args, perform)
        except (KeyboardInterrupt, SystemExit):
            # If the host goes on, the step must not pass for done.
            if core.intention.id in core.intentions and core.intention.wait is None and runner.is_working:
                core.hold(core.intention)
                failure = INTERRUPTED.failure(name, args, "interrupted")
                core.wake_to_fail(core.intention, failure.in_doubt_about(core.unrepeatable(name, len(args))))
            raise
        finally:
            runner.is_busy = was_busy
        if outcome is DONE:
            return True
        if isinstance(outcome, Pending):
            return ActionCall(agent_host, name, args, outcome)
        if store is not None:
            outcome = store.checked(outcome)
        if outcome == FAILED:
            return False
        if (problem := outcome.apply(core, name, args)) is not None:
            raise FailedElsewhere(problem)
        return True

    def _ask(self, name: str, args: Terms, answer: Callable[[Terms], Answer]) -> Answer:
        """Call the host's code and tell the observers what it gave. A replay answers in its place."""
        runner = self._agent_host.runner
        hook = runner.observers.host_answered
        if hook is None and runner.replayed_answer is None:
            return answer(args)
        agent, call = self._agent_host.name, show_literal(name, args)  # before the call, which may change an argument
        outcome = answer(args) if runner.replayed_answer is None else cast(Answer, runner.replayed_answer(agent, call))
        if hook is not None:
            hook(agent, call, outcome)
        return outcome

    def _solve(self, name: str, *args: Term) -> Terms:
        function = self.functions.get(name)
        outcome = self._ask(name, args, _absent if function is None else function.evaluate)
        if (store := self._agent_host.runner.store) is not None:
            outcome = store.checked(outcome)
        if outcome.problem:
            raise HostError(f"{show_literal(name, args)} {outcome.problem}") from outcome.exception
        return outcome.values

    def _evaluate(self, name: str, *args: Term) -> Term:
        return self._solve(name, *args)[0]

    def _first_solution(self, name: str, args: Terms) -> bool:
        return any(self._agent_host.core.unify(make_list(args), row) for row in self._solve(name, *args))

    def _accepts(self, mail: Mail) -> Verdict:
        outcome = self._ask(
            _FILTER, (Atom(mail.sender), Atom(mail.performative), mail.content), self.accepts or _absent
        )
        if outcome.problem and outcome != FAILED:
            raise HostError(f"{_FILTER} {outcome.problem}") from outcome.exception
        return Verdict.REFUSED if outcome.problem else Verdict.LIMITED if outcome.values else Verdict.TRUSTED


def _absent(_: Terms) -> Outcome:
    """Fail a call in a replayed agent, which has the names of the host's code but not the code."""
    return Outcome(problem="can't be called in a replay")

"""Stand-ins for an agent's actions: how long each takes, what it changes, and whether it fails."""

from __future__ import annotations

import math
from collections.abc import Awaitable, Callable, Mapping, Sequence
from concurrent.futures import Future
from contextlib import suppress
from functools import partial
from inspect import Parameter, Signature
from typing import Any, NamedTuple, TypeAlias, TypedDict

from bdi.host.actions.callables import PLAIN_RESULTS, HostAction, Prepared
from bdi.host.actions.keys import context_for_step
from bdi.host.clause_keywords import as_number
from bdi.model.syntax import Literal, variables
from bdi.terms.term import FALSE, TRUE, Terms, Var
from bdi.terms.values import ANY, Structure
from bdi.testing.call_patterns import FakeCall, Pattern
from bdi.testing.event_log import FakeEnded
from bdi.testing.fault_injection import UNUSED, InjectedFault
from bdi.testing.names import expression_in, literal_in, plain
from bdi.testing.scenario_system import ScenarioFailure, ScenarioSystem, finish_step

__tracebackhide__ = True

Beliefs: TypeAlias = str | Sequence[str]
Fact: TypeAlias = tuple[Any, ...]


class Effects(NamedTuple):
    """What one call of a fake does: the seconds that it takes, and the beliefs that it changes."""

    takes: float = 0
    adds: Sequence[Fact] = ()
    removes: Sequence[Fact] = ()
    during: Sequence[Fact] = ()


_NO_EFFECTS = Effects()


class FakeOptions(TypedDict, total=False):
    """The keywords of `Scenario.fake`, for editors and type checkers."""

    when: str | None
    takes: float | str
    adds: Beliefs
    removes: Beliefs
    during: Beliefs
    returns: Any
    fails: bool | int
    call: int | None


class Fake:
    """How the calls that match an action's pattern go. The keywords are described in docs/guides/testing.md.

    `values` gives the variables that are bound already, for a fake that is declared in a plan.
    """

    def __init__(
        self,
        action: str,
        function: Callable[..., Any] | None = None,
        *,
        when: str | None = None,
        takes: float | str = 0,
        adds: Beliefs = (),
        removes: Beliefs = (),
        during: Beliefs = (),
        returns: Any = None,
        fails: bool | int = False,
        call: int | None = None,
        values: Mapping[str, Any] | None = None,
    ) -> None:
        if function is not None and not callable(function):
            raise TypeError(f"after the action comes a Python callable or keywords, not {function!r}")
        if not isinstance(fails, int) or fails < 0:
            raise ValueError(f"fails is True, or how many times to fail, not {fails!r}")
        self.pattern = Pattern(action)
        self.code = None if function is None else HostAction(function)
        self.returns = returns
        self.calls_to_go = None if call is None else call_number(call)
        self.failures_left = math.inf if fails is True else int(fails)
        condition = None if when is None else expression_in(when)
        self._takes = takes if isinstance(takes, str) else seconds_in("takes", takes)
        added, removed, held = ([each] if isinstance(each, str) else list(each) for each in (adds, removes, during))
        self.beliefs = [_belief_in(text) for text in (*added, *removed, *held)]
        lengths = [takes] if isinstance(takes, str) else []
        used = variables(self.pattern.literal, condition, *self.beliefs, *map(expression_in, lengths))
        self._values = {name: value for name, value in (values or {}).items() if name in used}
        given = {*variables(self.pattern.literal, condition), *self._values}
        for text in (*added, *held, *lengths):
            if unknown := [name for name in variables(expression_in(text)) if name not in given]:
                raise ValueError(f"in {text}, {unknown[0]} has no value: it must be in the action, or in when")
        self._conditions = [] if when is None else [f"({when})"]
        if self.beliefs or lengths:
            lists = ", ".join(f"[{', '.join(texts)}]" for texts in (added, removed, held))
            self._conditions.append(f"ItsEffects = [{takes if lengths else 0}, {lists}]")
        self._is_unconditional = not (self._conditions or self.pattern.literal.args or call or takes)

    def effects(self, call: FakeCall) -> Effects | None:
        """Count the call if it matches, and return its effects. Return None if this fake is not for that call."""
        if self._is_unconditional:
            return _NO_EFFECTS if call.name == self.pattern.name else None
        solution = self.pattern.solve(call, *self._conditions, **self._values)
        if solution is not None and self.calls_to_go is not None:
            self.calls_to_go = max(-1, self.calls_to_go - 1)
        if solution is None or self.calls_to_go:
            return None
        takes, *lists = solution.get("ItsEffects", (0,))
        takes = seconds_in("takes", takes) if isinstance(self._takes, str) else self._takes
        return Effects(takes, *[[_fact(value) for value in each] for each in lists])


class FakeAction(HostAction):
    """The action that an agent has in place of a real one. It starts a `FakeExecution` for each call."""

    def __init__(self, begin: Callable[[Terms], FakeExecution], settings: Mapping[str, Any]) -> None:
        """Keep the `settings` that the real action was registered with, except that a fake never blocks."""
        is_cancellable = settings.get("cancellable", True) and not settings.get("blocking")
        super().__init__(_any_action, **{**settings, "blocking": False, "cancellable": is_cancellable})
        self._begin = begin

    def prepare(self, args: Terms) -> Prepared:
        execution = self._begin(args)
        places, is_required = execution.results or (self.split(args)[1], False)
        return execution.start, (), places, is_required


def _any_action(*_: Any) -> Future[Any]:
    """Give `HostAction` a signature that takes any arguments. It is never called."""
    raise NotImplementedError


class FakeExecution:
    """One call of a fake, from its start to its end. If it is interrupted, it has no effect."""

    _fake: Fake | None = None
    _step: Future[Any] | None = None
    _crash: InjectedFault | None = None
    results: tuple[tuple[int, ...], bool] | None = None
    """For a fake with code: the places of the arguments that take its results, and whether it must give any."""

    def __init__(
        self, system: ScenarioSystem, call: FakeCall, terms: Terms, fakes: Sequence[Fake], faults: list[InjectedFault]
    ) -> None:
        self._system, self._agent, self._call = system, call.agent, call
        self._effects, self._fails = _NO_EFFECTS, False
        try:
            for fake in fakes:
                if (effects := fake.effects(call)) is not None:
                    self._fake, self._effects = fake, effects
            self._takes = self._effects.takes
            if faults:
                self._apply_faults(faults)
        except Exception as error:  # the test's mistake, which no failure plan should hide
            system.problems.append(ValueError(f"in the fake for {call.text}: {error}"))
            self._fake, self._effects, self._takes, self._fails = None, _NO_EFFECTS, 0, True
        if self._fake is not None and self._fake.code is not None:
            self._inputs, places = self._fake.code.split(terms)
            is_answer = self._fake.code.signature.gives_bool and any(terms[at] in (TRUE, FALSE) for at in places)
            self.results = places, len(self._inputs) < len(terms) and (is_answer or Var in map(type, terms))

    def _apply_faults(self, faults: list[InjectedFault]) -> None:
        for fault in [fault for fault in faults if fault.pattern.name == self._call.name]:
            fault.calls_seen[self._call.text] = None
            fault.calls_to_go -= fault.pattern.solve(self._call) is not None
            if not fault.calls_to_go:
                faults.remove(fault)
                UNUSED.pop(fault, None)
                self._takes += fault.delay
                self._fails |= fault.fails
                self._crash = fault if fault.restart else self._crash

    def start(self) -> Any:
        """Begin the call. Return its result, or a future for that if it takes time."""
        return self._begin() if self._crash is None else self._begin_and_crash(self._crash)

    def forget_during(self) -> None:
        """Remove the beliefs that are held while the call is under way."""
        for fact in self._effects.during:
            self._agent.forget(*fact)

    def _begin_and_crash(self, fault: InjectedFault) -> Future[Any]:
        """Have the agents crash before the call does anything, or once it has ended. They never get its result."""
        unanswered, system, result = Future[Any](), self._system, None
        system.note_unanswered(unanswered)

        def crash(_: object) -> None:
            if not unanswered.cancelled():
                system.due_restart = fault.restart

        if fault.has_effect:
            with suppress(Exception):
                result = self._begin()
        if isinstance(result, Future):
            unanswered.add_done_callback(lambda _: result.cancel())
            result.add_done_callback(crash)
        else:
            crash(None)
        return unanswered

    def _begin(self) -> Any:
        for fact in self._effects.during:
            self._agent.believe(*fact)
        if not self._takes:
            return self._work()
        step = self._waiting_step()
        has_code = self._fake is not None and self._fake.code is not None  # only code can ask for its step's key
        work = partial(context_for_step().run, self._work) if has_code else self._work
        timer = self._system.call_at(self._system.clock.now() + self._takes, lambda: finish_step(step, work))
        step.add_done_callback(lambda _: timer.cancel())
        return step

    def _waiting_step(self) -> Future[Any]:
        if self._step is None:
            self._step = Future()
            ends = self._system.clock.now() + self._takes
            yet_to_do = self._agent.name, self._call.text, self._effects, self._fails, ends, bool(self._crash)
            self._system.running_fakes[self] = repr(yet_to_do)
            self._system.note_unanswered(self._step)
            self._step.add_done_callback(lambda step: self._end("interrupted") if step.cancelled() else None)
        return self._step

    def _work(self) -> Any:
        fake = self._fake
        if fake is not None and fake.failures_left:
            fake.failures_left -= 1
            self._fails = True
        gives_nothing = fake is None or (fake.code is None and fake.returns is None)
        has_unbound = any(arg is ANY for arg in self._call.args)
        if gives_nothing and not self._fails and has_unbound:
            # A variable that stayed unbound would match anything, and so let the test pass.
            needed = f"{self._call.text} needs a result: fake {self._call.name} with returns="
            self._system.problems.append(ScenarioFailure(needed))
        if self._fails or fake is None or fake.code is None:
            is_answer = fake is not None and fake.returns is False and has_unbound
            return self._conclude(lambda: False if self._fails else FALSE if is_answer else fake and fake.returns)
        code = fake.code
        return self._conclude(lambda: code.function(*code.signature.values(self._inputs)))

    def _conclude(self, outcome: Callable[[], Any]) -> Any:
        try:
            result = outcome()
        except BaseException as error:
            self._end("failed")
            if isinstance(error, AssertionError | KeyboardInterrupt) or type(error).__name__ == "Failed":  # pytest.fail
                self._system.problems.append(error)
            raise
        if type(result) not in PLAIN_RESULTS and isinstance(result, Future | Awaitable):
            step, work = self._waiting_step(), _awaited(result) if isinstance(result, Future) else result
            context_for_step().run(
                self._system.loop.start, work, lambda ended: finish_step(step, lambda: self._conclude(ended)), step
            )
            return step
        try:
            if self._fake is not None and self._fake.code is not None and self.results is not None:
                result = self._fake.code.signature.action_result(result, *self.results)
        finally:
            self._end("failed" if result is False else "done")
        return result

    def _end(self, outcome: str) -> None:
        agent, effects, system = self._agent, self._effects, self._system
        if effects is _NO_EFFECTS and self._step is None and outcome == "done":
            return
        system.running_fakes.pop(self, None)
        if self._step is not None or outcome != "done":
            system.events.append(FakeEnded(system.clock.now(), agent.name, self._call.text, outcome))
        self.forget_during()
        for fact in effects.removes if outcome == "done" else ():
            agent.forget(*fact)
        for fact in effects.adds if outcome == "done" else ():
            agent.believe(*fact)


def tabulated(name: str, table: Sequence[Sequence[Any]], problems: list[BaseException]) -> Callable[..., Any]:
    """Return a function that looks its arguments up in the table, and adds to `problems` if no row has them."""
    lengths = {len(row) for row in table}
    if len(lengths) != 1 or 0 in lengths:
        raise ValueError(f"the table for {name} needs rows of one length: the arguments, and then the value")
    values = {plain(str(Structure(name, tuple(row[:-1])))): row[-1] for row in table}

    def look_up(*args: Any) -> Any:
        call = plain(str(Structure(name, args)))
        if call not in values:
            problems.append(ScenarioFailure(f"the table for {name} has no row for {call}"))
        return values.get(call, False)

    places = [Parameter(f"argument{place}", Parameter.POSITIONAL_ONLY) for place in range(min(lengths) - 1)]
    look_up.__signature__ = Signature(places)  # type: ignore[attr-defined]
    return look_up


async def _awaited(future: Future[Any]) -> Any:
    import asyncio

    return await asyncio.wrap_future(future)


def seconds_in(what: str, value: Any) -> float:
    """Return the value as a number of seconds. Raise ValueError, naming `what`, if it is negative or not finite."""
    value = as_number(what, value)
    if isinstance(value, bool) or not isinstance(value, int | float) or not 0 <= value < math.inf:
        raise ValueError(f"{what} must be a finite number of seconds, 0 or more, not {value}")
    return value


def call_number(call: int) -> int:
    """Return the value of a `call=` keyword. Raise ValueError unless it is a whole number, 1 or more."""
    if not isinstance(call, int) or call < 1:
        raise ValueError(f"call counts from 1, and can't be {call!r}")
    return call


def _belief_in(text: str) -> Literal:
    belief = literal_in(text)
    if belief.annotations is not None:
        raise ValueError(f"a fake's beliefs can't have annotations, as {text} has")
    return belief


def _fact(value: Structure | str) -> Fact:
    return (value.name, *value.args) if isinstance(value, Structure) else (value,)

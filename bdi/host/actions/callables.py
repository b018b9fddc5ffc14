"""Calls the host's actions, functions and predicates: terms become Python values, and results become outcomes."""

from __future__ import annotations

import inspect
import math
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from functools import partial
from typing import TYPE_CHECKING, Any, TypeAlias

from bdi.host.actions.outcomes import CANCELLED, DONE, FAILED, NOT_STARTED, Cancel, Outcome, Pending, Report
from bdi.host.actions.signatures import BadResultError, Signature, signature_of
from bdi.terms.term import Terms, Var, make_list
from bdi.terms.values import from_numpy, to_term, to_terms

if TYPE_CHECKING:
    from bdi.host.actions.workers import Workers

Kinds: TypeAlias = tuple[type, ...]
Places: TypeAlias = tuple[int, ...]
Layout: TypeAlias = tuple[Places | None, bool, Places, bool]
"""Which arguments the function is given, unless it is all; whether they need converting; and the rest of `Prepared`."""
Prepared: TypeAlias = tuple[Callable[..., Any], Sequence[Any], Places, bool]
"""What to call, its arguments, the places that take its results, and whether it must give any."""
PLAIN_RESULTS = frozenset({type(None), bool, int, float, str, list, tuple})
"""Known at a glance to be no awaitable and no future."""
_MAX_LAYOUTS_KEPT = 256


class HostAction:
    """A Python function that plans call as a step. The step's arguments that it doesn't take receive its results."""

    must_give_values = True

    def __init__(
        self,
        function: Callable[..., Any],
        *,
        blocking: bool = False,
        timeout: float | None = None,
        repeatable: bool = False,
        cancellable: bool = True,
    ) -> None:
        self.function = function
        self.signature = signature_of(function)
        self.is_repeatable = repeatable
        self._is_blocking = blocking
        self._is_cancellable = cancellable and not blocking
        self._is_slow = blocking or self.signature.is_async
        self.is_plain = not self._is_slow
        """`perform` calls it, and so it has begun by the time that returns."""
        self._timeout = math.inf if timeout is None else timeout
        # A subclass may give the arguments other roles.
        self._layouts: dict[Kinds, Layout] = self.signature.layouts if type(self) is HostAction else {}
        if blocking and self.signature.is_async:
            raise TypeError("an async function can't be marked as blocking")
        if self.signature.is_generator:
            raise TypeError("an action can't be a generator, which nothing would run; a predicate can")
        if timeout is not None and not (self._is_slow or self.signature.gives_future):
            raise TypeError("an action can have a timeout only if it is async, blocking, or annotated `-> Future`")
        if not self._timeout > 0:
            raise ValueError(f"a timeout must be above 0, but it is {timeout}")

    @property
    def can_be_cut_short(self) -> bool:
        """Whether a pause may cancel it while it runs."""
        return self._is_cancellable and (self._is_slow or self.signature.gives_future)

    def fits(self, count: int, with_variables: int) -> bool:
        """Return True if a step with `count` arguments, `with_variables` of which hold variables, could call it."""
        counts = self.signature.counts
        return count in counts or (self.signature.may_give_values and 0 < count - counts[-1] <= with_variables)

    def perform(self, args: Terms) -> Outcome | Pending:
        """Call a plain action and return its outcome. For one that takes time, return a `Pending` that starts it."""
        try:
            function, values, places, is_required = self.prepare(args)
            if self._is_slow:
                result = None
            elif type(result := function(*values)) in PLAIN_RESULTS:
                return _read_result(self.signature, places, is_required, result)
            read = partial(_read_result, self.signature, places, is_required)
            if not (self._is_slow or isinstance(result, Future) or inspect.isawaitable(result)):
                return read(result)
        except BaseException as error:
            # asyncio's CancelledError is no Exception, but from a plain function it can't mean "stop the host".
            if not isinstance(error, Exception) and type(error).__name__ != "CancelledError":
                raise
            return Outcome.of(error)
        launch = partial(self._launch, partial(function, *values) if self._is_slow else result, read)
        return Pending(isinstance(result, Future) or not self._is_cancellable, self._timeout, launch)

    def _launch(self, work: Any, read: Callable[[Any], Outcome], workers: Workers, report: Report) -> Cancel:
        """Start `work`: a slow function with its arguments, or the future or awaitable that a plain one returned."""
        has_begun, is_cancelled = not self._is_slow, False

        def begin() -> Any:
            nonlocal has_begun
            if is_cancelled and not has_begun:  # a task takes its first step before it hears of that
                from asyncio import CancelledError

                raise CancelledError
            has_begun = True
            return work() if self._is_slow else work

        def end(outcome: Outcome) -> None:
            report(NOT_STARTED if outcome == CANCELLED and not has_begun else outcome)

        def cancel() -> None:
            nonlocal is_cancelled
            if self._is_cancellable:
                is_cancelled = True
                interrupt()

        start = workers.thread if self._is_blocking else workers.future if isinstance(work, Future) else workers.task
        interrupt = start(begin, read, end)
        return cancel

    def prepare(self, args: Terms) -> Prepared:
        """Convert a step's arguments for the call. Raise `BadArgumentError` if one doesn't fit its annotation."""
        kinds = tuple(map(type, args))
        inputs, must_convert, places, is_required = self._layouts.get(kinds) or self._lay_out(kinds)
        if inputs is not None:
            args = tuple([args[place] for place in inputs])
        return self.function, self.signature.values(args) if must_convert else args, places, is_required

    def _lay_out(self, kinds: Kinds) -> Layout:
        """Work out how a call is made with arguments of these types, and keep that for the next."""
        if len(self._layouts) >= _MAX_LAYOUTS_KEPT:
            self._layouts.clear()
        inputs, places = self._roles(kinds)
        must_convert = not self.signature.takes_as_they_are([kinds[place] for place in inputs])
        has_spare = len(inputs) < len(kinds)
        layout = inputs if has_spare else None, must_convert, places, has_spare and self.must_give_values
        return self._layouts.setdefault(kinds, layout)

    def split(self, args: Terms) -> tuple[Terms, Places]:
        """Return the arguments that the function is given, and the places of those that take its results."""
        kinds = tuple(map(type, args))
        inputs, _, places, _ = self._layouts.get(kinds) or self._lay_out(kinds)
        return args if inputs is None else tuple([args[place] for place in inputs]), places

    def _roles(self, kinds: Kinds) -> tuple[Places, Places]:
        """Return the places of the arguments that the function is given, and of those that take its results."""
        counts, every = self.signature.counts, tuple(range(len(kinds)))
        free = tuple([place for place in every if kinds[place] is Var])
        if free and len(kinds) - len(free) in counts and not self.signature.takes_any:
            return tuple([place for place in every if kinds[place] is not Var]), free
        if len(kinds) > counts[-1] and self.signature.may_give_values:
            return every[: counts[-1]], every[counts[-1] :]
        return every, free


class HostFunction:
    """A pure Python function that expressions and conditions can call."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self.function = function
        self.signature = signature_of(function)
        if self.signature.is_async:
            raise TypeError("a condition can't wait, so what it calls can't be async; make that an action")

    def evaluate(self, args: Terms) -> Outcome:
        """Call the function, and return its result or its error as an outcome."""
        try:
            return Outcome((to_term(self.signature.result(self.function(*self.signature.values(args)))),))
        except Exception as error:
            return Outcome.of(error)


class HostPredicate(HostFunction):
    """A host function that can bind variables. Each value of its outcome is a solution: a list of all arguments."""

    def evaluate(self, args: Terms) -> Outcome:
        try:
            result = from_numpy(self.function(*self.signature.values(args, may_be_unbound=True)))
            rows = (
                ([args] if result else [])
                if result is None or isinstance(result, bool)
                else self.signature.rows(result)
            )
            return Outcome(tuple([make_list(_row(row, len(args))) for row in rows]))
        except Exception as error:
            return Outcome.of(error)


def _row(row: Any, count: int) -> Terms:
    if count == 1 and not (isinstance(row, tuple) and len(row) == 1):
        return (to_term(row),)
    if not isinstance(row, tuple | list) or len(row) != count:
        raise TypeError(f"each solution must be a tuple of {count} values, not {row!r}")
    return to_terms(row)


def _read_result(signature: Signature, places: Sequence[int], is_required: bool, result: Any) -> Outcome:
    if not is_required and (result is None or result is True):
        return DONE
    try:
        result = signature.action_result(result, places, is_required)
        if result is False:
            return FAILED
        if not places or (not is_required and result is True):
            return DONE
        if result is None:
            return Outcome(problem="returned nothing, and the plan needs a result")
        if len(places) == 1:
            return Outcome((to_term(result),), tuple(places))
        if isinstance(result, tuple | list) and len(result) == len(places):
            return Outcome(to_terms(result), tuple(places))
        raise BadResultError(f"did not return a tuple of {len(places)} results")
    except BadResultError as error:
        return Outcome.of(error)
    except Exception as error:  # from a validator, or a value that can't be copied
        return Outcome.of(BadResultError(f"its result can't be used: {error}"))

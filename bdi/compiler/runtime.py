"""The helper functions and exceptions that compiled plans use while they run."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sized
from dataclasses import replace
from functools import cache
from itertools import islice
from typing import Any, NoReturn

from bdi.compiler.agent_protocol import AgentProtocol
from bdi.compiler.builtins import Builtin, Form
from bdi.terms.literals import INDIRECT, derived_from, literal, literal_parts, qualified, split_name
from bdi.terms.operators import GOAL_TRIGGERS, PLAN, SEQUENCE
from bdi.terms.printing import brief, show
from bdi.terms.term import (
    FALSE,
    LISTS,
    LOOSE,
    NIL,
    TRUE,
    Atom,
    BadValueError,
    Cons,
    LooseCons,
    LooseStruct,
    Struct,
    Term,
    TermError,
    Terms,
    Text,
    Var,
    cons,
    deref,
    make_list,
    split_list,
    struct,
)
from bdi.terms.unification import Trail, resolve, undo, unify
from bdi.terms.values import to_python

MAX_OPEN_RULES = 1_000_000
MAX_RULE_STEPS = 20_000_000
MAX_SOLUTIONS = 5_000_000
UNTRUSTED = "untrusted"

_STEPS_BETWEEN_CHECKS = (None,) * 1000
_MAX_DEPTH_COPIED = 64
_MAX_DIRECT_LINKS_COPIED = 4
_SOLUTION = (lambda _core, _continuation, *values: values,)
"""The continuation of a query's outermost rule."""


class PlanFailure(Exception):  # noqa: N818 - plans fail in the normal course of things
    """A step failed. `error` is what a failure plan sees in its `error(...)` annotation."""

    def __init__(self, error: str, message: str, code: Term = None) -> None:
        self.error = error
        self.message = message
        self.code = resolve(code)

    def __str__(self) -> str:
        return self.message if self.code is None else f"{show(self.code)} {self.message}"


def untrusted(term: Term, sender: str, role: str) -> PlanFailure:
    """Build the failure for an outsider's term that would be used in this role."""
    return PlanFailure(UNTRUSTED, f"{show(term):.200} comes from the outsider {sender}, so it can't be {role}")


def no_value(variable: str) -> NoReturn:
    """Raise the error for arithmetic on a variable that has no value."""
    raise TermError(f"{variable} has no value, and a number is needed")


def is_true(term: Term) -> bool:
    """Return the truth, by Python's rules, of a function's result that stands as a condition."""
    return bool(to_python(term))


def truth_of(field: Term) -> bool:
    """Read a record's field that stands as a condition."""
    if field not in (TRUE, FALSE):
        raise BadValueError(f"a field that stands as a condition must be true or false, not {brief(field)}")
    return bool(field == TRUE)


def raise_if_bad_value(error: TermError) -> None:
    """Raise the error again if it is one that must not just make a context false."""
    if isinstance(error, BadValueError):
        raise error


def first_values(rows: Iterable[Terms]) -> Term:
    """Return a list term of each row's first value."""
    return make_list([row[0] for row in rows])


def required(value: Term, function: str) -> Term:
    """Return a function's result, or raise `TermError` if it has none."""
    if value is None:
        raise TermError(f"{function} has no value for these arguments")
    return value


@cache
def tolerant(builtin: Builtin) -> Builtin:
    """Return the builtin for use in a condition, where a term of the wrong kind makes it false, with a warning."""
    run, false = builtin.run, {Form.VALUE: None, Form.CANDIDATES: ()}.get(builtin.form, False)

    def test(core: AgentProtocol, *args: Term) -> Any:
        try:
            return run(core, *args)
        except TermError as error:
            core.warn(builtin.name, error)
            return false

    def search(core: AgentProtocol, *args: Term) -> Iterator[None]:
        mark = len(core.trail)
        try:
            yield from run(core, *args)
        except TermError as error:
            undo(core.trail, mark)
            core.warn(builtin.name, error)

    return replace(builtin, run=search if builtin.form is Form.SEARCH else test)


def as_cons(term: Term, trail: Trail) -> Cons | None:
    """Return the term if it is a list cell, and otherwise None. A variable with no value is bound to a new cell."""
    if type(term) is Var and type(term := deref(term)) is Var:
        term.ref = cons(Var(), Var())
        trail.append(term)
        term = term.ref
    return term if isinstance(term, Cons) else None


def arguments_of(term: Term, name: str, arity: int, trail: Trail) -> Terms | None:
    """Return the term's arguments if it has this name and arity, or None. A free variable is bound to such a term."""
    term = deref(term)
    if isinstance(term, Struct) and term.name != INDIRECT:
        return tuple(map(deref, term.args)) if term.name == name and len(term.args) == arity else None
    if type(term) not in LOOSE:
        return None
    args = tuple([Var() for _ in range(arity)])
    return tuple(map(deref, args)) if unify(LooseStruct(name, args), term, trail) else None


def take_apart(core: AgentProtocol, whole: Term, parts: Term) -> bool:
    """Match `whole =.. parts`. As in Jason, it is false, with a warning, for terms of the wrong kind."""
    try:
        return _take_apart(whole, parts, core.trail)
    except TermError as error:
        core.warn("=..", error)
        return False


def _take_apart(whole: Term, parts: Term, trail: Trail) -> bool:
    """Match `whole =.. [Namespace, Name, Arguments, Annotations]` either way round. The namespace is optional.

    The parts of a plan are its label, trigger, context and body.
    """
    whole, parts = resolve(whole), resolve(parts)
    given, rest = split_list(parts)
    if isinstance(whole, Struct) and whole.name == PLAN:
        return unify(make_list(whole.args), parts, trail)
    if len(given) >= 4 and _is_trigger(given[1]):
        return unify(whole, struct(PLAN, tuple(given)), trail)
    if isinstance(whole, Struct | Text) and not (isinstance(whole, Struct) and whole.name.startswith("[")):
        name, args, annots = literal_parts(whole)
        namespace, negated, bare = split_name(name)
        signed = literal(derived_from(whole, qualified(bare, negated=negated)))
        found = [Atom(namespace), signed, make_list(args), make_list(annots)]
        return unify(make_list(found[1:] if len(given) == 3 and rest == NIL else found), parts, trail)
    if type(whole) not in LOOSE or isinstance(whole, Cons):
        return False
    if len(given) not in (3, 4) or not all(isinstance(part, LISTS) for part in given[-2:]):
        raise TermError("=.. needs a literal on its left, or [Name, Arguments, Annotations] on its right")
    _, negated, bare = split_name(literal_parts(given[-3])[0])
    name = qualified(bare, negated=negated, namespace=literal_parts(given[0])[0] if len(given) == 4 else None)
    return unify(whole, literal(derived_from(given[-3], name), tuple(given[-2]), tuple(given[-1])), trail)


def _is_trigger(term: Term) -> bool:
    return isinstance(term, Struct) and (term.name in GOAL_TRIGGERS or term.name in ("+", "-", SEQUENCE))


def solve(rule: Callable[..., Iterator[Any]], core: AgentProtocol, *args: Term) -> Iterator[Terms]:
    """Run a rule that recurses, and yield the values of each solution.

    Such a rule is a generator of whatever is to be tried next, so recursion uses this list and not Python's stack.
    """
    goal = rule(core, _SOLUTION, *args)
    choices: list[Iterator[Any]] = []
    is_first = True
    for _ in range(MAX_RULE_STEPS // len(_STEPS_BETWEEN_CHECKS)):
        for _ in _STEPS_BETWEEN_CHECKS:
            for step in goal:
                if type(step) is not tuple:
                    choices.append(goal)
                    goal = step
                    break
                # A list that the rule has filled in is quicker to use as a plain one. To copy it costs its length.
                is_worth_copying = step and (is_first or len(choices) < _MAX_DEPTH_COPIED)
                yield (
                    tuple(map(_filled_in, step)) if is_worth_copying and not LOOSE.isdisjoint(map(type, step)) else step
                )
                is_first = False
            else:
                if not choices:
                    return
                goal = choices.pop()
        if len(choices) >= MAX_OPEN_RULES:
            _give_up(goal, choices, f"has more than {MAX_OPEN_RULES:,} calls open")
    _give_up(goal, choices, f"has taken more than {MAX_RULE_STEPS:,} steps")


def _filled_in(term: Term) -> Term:
    """Return the term. If it is a list, put in the values of the variables that link its cells, and of its items.

    It stops after a few cells that are linked directly, since the rest may be a long list that the rule was given.
    """
    items, term, direct_links = [], deref(term), 0
    while type(term) is LooseCons and direct_links < _MAX_DIRECT_LINKS_COPIED:
        items.append(deref(term.head))
        direct_links = 0 if type(term.tail) is Var else direct_links + 1
        term = deref(term.tail)
    return make_list(items, term)


def _give_up(goal: Any, choices: list[Any], why: str) -> NoReturn:
    rule = goal.__name__.partition("#")[0]
    choices.clear()
    raise PlanFailure("endless_rule", f"the rule {rule} {why}, which is the limit; does its recursion end?")


def collect(solutions: Iterable[Any]) -> list[Any]:
    """Return the solutions as a list. Fail the plan if there are more than `MAX_SOLUTIONS`."""
    found = list(islice(solutions, MAX_SOLUTIONS + 1))
    if len(found) > MAX_SOLUTIONS:
        raise PlanFailure("too_many_solutions", f"a condition has more than {MAX_SOLUTIONS:,} solutions, the limit")
    return found


def countable(facts: Iterable[Any]) -> Sized:
    """Return the facts that a look-up has found, without going through them unless they have to be searched for."""
    return facts if isinstance(facts, tuple | dict) else collect(facts)


def has_any(facts: Iterable[Any], trail: Trail) -> bool:
    """Return True if a look-up has found a fact. Nothing stays bound."""
    mark = len(trail)
    for _ in facts:
        undo(trail, mark)
        return True
    return False


def loop_rows(solutions: Iterable[Terms]) -> Term:
    """Return a `for` loop's solutions as a list term, so that its frames stay plain data."""
    return make_list([struct("row", values) for values in collect(solutions)])

"""Random conditions, rules and beliefs give the same solutions, in the same order, as a solver with no cleverness.

Here a variable is a string in upper case, a compound term is a tuple, and a list is made of `cons` and `nil`.
"""

import random
import re
from itertools import count

import pytest

pytestmark = pytest.mark.slow

VARIABLES = "XYZW"
FACTS = {"p": 1, "q": 2, "s": 3}
RULES = {"r1": 2, "r2": 1, "r3": 2}  # each calls only those before it


def is_variable(term):
    return isinstance(term, str) and term[0].isupper()


def walk(term, bindings):
    while is_variable(term) and term in bindings:
        term = bindings[term]
    return term


def resolved(term, bindings):
    term = walk(term, bindings)
    return tuple(resolved(part, bindings) for part in term) if isinstance(term, tuple) else term


def occurs(variable, term):
    return term == variable or (isinstance(term, tuple) and any(occurs(variable, part) for part in term))


def unify(left, right, bindings):
    left, right = walk(left, bindings), walk(right, bindings)
    if left == right:
        return bindings
    if is_variable(left) or is_variable(right):
        variable, value = (left, right) if is_variable(left) else (right, left)
        return None if occurs(variable, resolved(value, bindings)) else {**bindings, variable: value}
    if not (isinstance(left, tuple) and isinstance(right, tuple) and len(left) == len(right)):
        return None
    for pair in zip(left, right, strict=True):
        if (bindings := unify(*pair, bindings)) is None:
            break
    return bindings


def renamed(term, serial):
    if isinstance(term, tuple):
        return tuple(renamed(part, serial) for part in term)
    return f"{term}{serial}" if is_variable(term) else term


def solve(condition, bindings, clauses, serials):
    kind, *parts = condition
    if kind == "&":
        for first in solve(parts[0], bindings, clauses, serials):
            yield from solve(parts[1], first, clauses, serials)
    elif kind == "|":
        for part in parts:
            yield from solve(part, bindings, clauses, serials)
    elif kind == "not":
        if next(solve(parts[0], bindings, clauses, serials), None) is None:
            yield bindings
    elif kind in ("==", "\\=="):
        if (resolved(parts[0], bindings) == resolved(parts[1], bindings)) == (kind == "=="):
            yield bindings
    elif kind == ".count":
        yield from solve(("=", parts[1], len(list(solve(parts[0], bindings, clauses, serials)))), bindings, (), serials)
    elif kind == "=":
        if (unified := unify(*parts, bindings)) is not None:
            yield unified
    else:
        for clause in clauses:
            head, body = renamed(clause, next(serials))
            if (unified := unify(condition, head, bindings)) is not None:
                yield from solve(body, unified, clauses, serials) if body else (unified,)


def written(term):
    if not isinstance(term, tuple):
        return "[]" if term == "nil" else str(term)
    name, *parts = map(written, term)
    if name == "cons":
        return f"[{parts[0]}|{parts[1]}]"
    if name in ("&", "|", "=", "==", "\\=="):
        return f"({parts[0]} {name} {parts[1]})"
    return f"(not {parts[0]})" if name == "not" else f"{name}({', '.join(parts)})"


def any_term(chance, openness, depth=2):
    if chance.random() < openness:
        return chance.choice(VARIABLES)
    if depth and chance.random() < 0.3:
        inner = any_term(chance, openness, depth - 1)
        tail = chance.choice(["nil", ("cons", 1, "nil"), "W" if openness else "nil"])
        return chance.choice([("f", inner), ("g", inner, any_term(chance, openness, 0)), ("cons", inner, tail)])
    return chance.choice([1, 2, "a"])


def any_literal(chance, arities, openness):
    name = chance.choice(list(arities))
    return (name, *[any_term(chance, openness) for _ in range(arities[name])])


def any_condition(chance, arities, depth):
    kind = chance.choice(["&", "&", "&", "|", "|", "not", ".count", "leaf"]) if depth else "leaf"
    if kind == "leaf":
        if chance.random() < 0.7:
            return any_literal(chance, arities, 0.8)
        return (chance.choice(["=", "=", "==", "\\=="]), any_term(chance, 0.7), any_term(chance, 0.4))
    parts = [any_condition(chance, arities, depth - 1) for _ in range(2 if kind in "&|" else 1)]
    return (kind, *parts, chance.choice(VARIABLES)) if kind == ".count" else (kind, *parts)


def any_clauses(chance):
    clauses = [(fact, None) for fact in dict.fromkeys(any_literal(chance, FACTS, 0) for _ in range(12))]
    callable_ = dict(FACTS)
    for name, arity in RULES.items():
        for _ in range(chance.randint(1, 3)):
            is_fact = chance.random() < 0.3
            head = any_literal(chance, {name: arity}, 0.3 if is_fact else 0.8)
            clauses.append((head, None if is_fact else any_condition(chance, callable_, 2)))
        callable_[name] = arity
    return list(dict.fromkeys(clauses))


def anonymous(term):
    if isinstance(term, tuple):
        return tuple(map(anonymous, term))
    return "_" if is_variable(term) else term


@pytest.mark.parametrize("seed", range(40))
def test_same_solutions(start, seed):
    chance = random.Random(seed)
    clauses = any_clauses(chance)
    program = " ".join(written(head) + (f" :- {written(body)}." if body else ".") for head, body in clauses)
    for _ in range(8):
        condition = any_condition(chance, FACTS | RULES, 3)
        solutions = solve(condition, {}, clauses, count())
        rows = [written(anonymous(resolved(("row", *VARIABLES), bindings))) for bindings in solutions]
        text, row = written(condition), "row(X, Y, Z, W)"
        outcome = start(f"""
            {program} !all. !first. !branch. !as_term. !expected.
            +!all <- .findall({row}, {text}, L); .print(L).
            +!first : {text} <- .print([{row}]).
            +!first <- .print([]).
            +!branch <- .ground(f(X, Y, Z, W)) | true; if ({text}) {{ .print([{row}]) }} else {{ .print([]) }}.
            +!as_term <- C = ({text} & true); .findall({row}, C, L); .print(L).
            +!expected <- .print([{", ".join(rows)}]); .print([{"".join(rows[:1])}]).
        """)
        outcome.agent.run()
        assert outcome.failures == [], (program, text)
        every, first, branch, as_term, expected, expected_first = map(without_names, outcome.printed)
        assert (every, as_term, first, branch) == (expected, expected, expected_first, expected_first), (program, text)


def without_names(printed):
    return re.sub(r"\b[A-Z_]\w*", "_", printed)

"""Unification, and copying terms out from under their variables.

Bindings are made in place and noted on a *trail*, so that a search can take them back. Whatever here fails,
or is resumed for another solution, first takes back its own.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import TypeAlias

from bdi.terms.literals import (
    ANY_NAMESPACE,
    INDIRECT,
    derived_from,
    indirect,
    is_rest,
    literal,
    literal_parts,
    qualified,
    split_name,
)
from bdi.terms.operators import SEQUENCE
from bdi.terms.term import (
    LISTS,
    LOOSE,
    Atom,
    Cons,
    LooseCons,
    LooseStruct,
    Struct,
    Term,
    Terms,
    Text,
    Var,
    deref,
    make_list,
    named_var,
    split_list,
    struct,
)

Trail: TypeAlias = list[Var]
_LITERALS = (Struct, Text)
_IRREGULAR = frozenset({INDIRECT, SEQUENCE})


def undo(trail: Trail, mark: int) -> None:
    """Unbind the variables that were bound since the trail had the length `mark`."""
    while len(trail) > mark:
        trail.pop().ref = None


def unify(pattern: Term, value: Term, trail: Trail) -> bool:
    """Bind variables to make two terms equal, and return True if that can be done.

    The pattern's annotations need only be among the value's.
    """
    if type(value) not in LOOSE:
        if type(pattern) is Var and pattern.ref is None:
            pattern.ref = value
            trail.append(pattern)
            return True
        if type(pattern) not in LOOSE:
            return bool(pattern == value)
    mark = len(trail)
    if _unify(pattern, value, trail):
        return True
    undo(trail, mark)
    return False


def unify_all(patterns: Terms, values: Terms, trail: Trail) -> bool:
    """Unify each pattern with its value. If one fails, undo them all and return False."""
    mark, place = len(trail), 0
    for pattern in patterns:
        value = values[place]
        place += 1  # noqa: SIM113 - quicker than enumerate or zip, for so few
        if type(pattern) is Var and pattern.ref is None and type(value) not in LOOSE:
            pattern.ref = value
            trail.append(pattern)
        elif pattern is not value and not unify(pattern, value, trail):
            undo(trail, mark)
            return False
    return True


def unifiable(patterns: Terms, values: Terms) -> bool:
    """Return True if each pattern unifies with its value. Nothing stays bound."""
    trail: Trail = []
    matches = unify_all(patterns, values, trail)
    undo(trail, 0)
    return matches


def unify_each(pattern: Term, values: Iterable[Term], trail: Trail) -> Iterator[None]:
    """Yield once for each value that the pattern unifies with, while the bindings are in place."""
    mark = len(trail)
    is_free = type(pattern) is Var and pattern.ref is None
    for value in values:
        if is_free and type(value) not in LOOSE:
            pattern.ref = value
            trail.append(pattern)
        elif not unify(pattern, value, trail):
            continue
        yield
        while len(trail) > mark:
            trail.pop().ref = None


def match_annotations(patterns: Terms, annots: Terms, trail: Trail) -> Iterator[None]:
    """Yield once for each way of finding every pattern among the annotations."""
    if not patterns:
        yield
    elif is_rest(patterns[0]):
        yield from unify_each(patterns[0].args[0], (make_list(annots),), trail)
    else:
        pattern, others, mark = patterns[0], patterns[1:], len(trail)
        name = pattern.name if isinstance(pattern, Struct) and pattern.name != INDIRECT else None
        for place, annot in enumerate(annots):
            if name is not None and type(annot) is Struct and annot.name != name:
                continue
            if annot is pattern or unify(pattern, annot, trail):
                if others:
                    yield from match_annotations(others, annots[:place] + annots[place + 1 :], trail)
                else:
                    yield
                undo(trail, mark)


def _unify(pattern: Term, value: Term, trail: Trail) -> bool:
    while True:
        if type(pattern) is Var:
            pattern = deref(pattern)
        if type(value) is Var:
            value = deref(value)
        if pattern is value:
            return True
        if type(pattern) is Var:
            return _bind(pattern, value, trail)
        if type(value) is Var:
            return _bind(value, pattern, trail)
        if type(pattern) not in LOOSE and type(value) not in LOOSE:
            return bool(pattern == value)
        if not (isinstance(pattern, Cons) and isinstance(value, Cons)):
            return _unify_literals(pattern, value, trail)
        if not _unify(pattern.head, value.head, trail):
            return False
        pattern, value = pattern.tail, value.tail


def _bind(variable: Var, value: Term, trail: Trail) -> bool:
    # A term that held itself could never be printed, copied or compared.
    if type(value) in LOOSE and type(value) is not Var and any(inner is variable for inner in unbound((value,))):
        return False
    variable.ref = value
    trail.append(variable)
    return True


def _unify_literals(pattern: Term, value: Term, trail: Trail) -> bool:
    if isinstance(pattern, Struct) and isinstance(value, Struct) and pattern.name == value.name not in _IRREGULAR:
        return _unify_parts(pattern.args, pattern.annots, value.args, value.annots, trail)
    if _is_indirect(pattern) or _is_indirect(value):
        pattern, value = resolve(pattern), resolve(value)
        if _is_indirect(pattern):
            return _unify_indirect(pattern, value, trail) and _among(pattern.annots, _annots_of(value), trail)
        if _is_indirect(value):
            return _unify_indirect(value, pattern, trail) and _among(_annots_of(pattern), value.annots, trail)
        return _unify(pattern, value, trail)
    if not (isinstance(pattern, _LITERALS) and isinstance(value, _LITERALS)):
        return False
    name, args, annots = literal_parts(pattern)
    value_name, value_args, value_annots = literal_parts(value)
    if name == SEQUENCE == value_name:
        return _unify_bodies(_steps(args), _steps(value_args), trail)
    return name == value_name and _unify_parts(args, annots, value_args, value_annots, trail)


def _unify_parts(args: Terms, annots: Terms, value_args: Terms, value_annots: Terms, trail: Trail) -> bool:
    if len(args) != len(value_args) or not unify_all(args, value_args, trail):
        return False
    return not annots or _among(annots, value_annots, trail)


def _steps(steps: Terms) -> Terms:
    while steps and isinstance(rest := deref(steps[-1]), Struct) and rest.name == SEQUENCE:
        steps = steps[:-1] + rest.args
    return steps


def _unify_bodies(pattern: Terms, value: Terms, trail: Trail) -> bool:
    """Unify two bodies. A last step that is a free variable takes the rest of the other, as a list's tail does."""
    ends = [len(steps) - 1 for steps in (pattern, value) if steps and type(deref(steps[-1])) is Var]
    if not ends:
        return len(pattern) == len(value) and unify_all(pattern, value, trail)
    end = min(ends)
    if min(len(pattern), len(value)) < end:
        return False
    return unify_all((*pattern[:end], _rest(pattern[end:])), (*value[:end], _rest(value[end:])), trail)


def _rest(steps: Terms) -> Term:
    return steps[0] if len(steps) == 1 and type(deref(steps[0])) is Var else struct(SEQUENCE, steps)


def _is_indirect(term: Term) -> bool:
    return type(term) is LooseStruct and term.name == INDIRECT


def _annots_of(term: Term) -> Terms:
    return term.annots if isinstance(term, Struct) else ()


def _among(patterns: Terms, annots: Terms, trail: Trail) -> bool:
    if not patterns:
        return True
    if annots and is_rest(annots[-1]):
        return _among_open(patterns, list(annots[:-1]), annots[-1].args[0], trail)
    return any(True for _ in match_annotations(patterns, annots, trail))


def _among_open(patterns: Terms, unused: list[Term], rest: Term, trail: Trail) -> bool:
    """Match annotations against ones with an open rest. In `p[a, b] = p[b | Rest]`, `Rest` takes `a`."""
    unmatched = []
    for pattern in patterns:
        if is_rest(pattern):
            if not _unify(pattern.args[0], make_list(unused), trail):
                return False
        elif (place := next((at for at, annot in enumerate(unused) if unify(pattern, annot, trail)), None)) is None:
            unmatched.append(pattern)
        else:
            del unused[place]
    return not unmatched or _unify(rest, make_list(unmatched), trail)


def _unify_indirect(open_literal: Struct, other: Term, trail: Trail) -> bool:
    namespace, negated, inner = open_literal.args
    if _is_indirect(other):
        return unify_all(open_literal.args, other.args, trail)
    if not isinstance(other, _LITERALS):
        return not negated and _unify(inner, other, trail)
    name, args, annots = literal_parts(other)
    other_namespace, other_negated, bare = split_name(name)
    if negated and not other_negated:
        return False
    if namespace != ANY_NAMESPACE:
        if not _unify(namespace, Atom(other_namespace), trail):
            return False
        other_namespace = "default"
    name = derived_from(other, qualified(bare, negated=other_negated and not negated, namespace=other_namespace))
    return _unify(inner, literal(name, args, () if open_literal.annots else annots), trail)


def unbound(terms: Iterable[Term]) -> Iterator[Var]:
    """Yield each occurrence in the terms of a variable with no value."""
    pending = [term for term in terms if type(term) in LOOSE]
    while pending:
        term = deref(pending.pop())
        if type(term) is Var:
            yield term
        elif type(term) is LooseCons:
            pending += (term.tail, term.head)
        elif type(term) is LooseStruct:
            pending += term.annots
            pending += term.args


def is_ground(term: Term) -> bool:
    """Return True if the term holds no variable without a value."""
    return type(term) not in LOOSE or next(unbound((term,)), None) is None


def resolve(term: Term, renamed: dict[int, Var] | None = None) -> Term:
    """Return the term with its variables' values put in. Given `renamed`, free variables become new ones."""
    while type(term) is Var:
        if term.ref is None:
            return term if renamed is None else _renamed(term, renamed)
        term = term.ref
    if type(term) is LooseStruct:
        if term.annots and _has_nothing_to_resolve(term):
            return term
        args = _resolved(term.args, renamed)
        annots = resolve_annotations(term.annots, renamed) if term.annots else ()
        if term.name == INDIRECT:
            return indirect(args[0], args[1], args[2], annots)
        return struct(term.name, args, annots) if args else literal(term.name, args, annots)
    if type(term) is LooseCons:
        items = []
        while type(term) is LooseCons:
            items.append(resolve(term.head, renamed))
            term = deref(term.tail)
        return make_list(items, resolve(term, renamed))
    return term


def _has_nothing_to_resolve(annotated: Struct) -> bool:
    for part in annotated.args + annotated.annots:
        if type(part) in LOOSE:
            return False
    return annotated.name != INDIRECT and not is_rest(annotated.annots[-1])


def _renamed(variable: Var, renamed: dict[int, Var]) -> Var:
    twin = renamed.get(id(variable))
    if twin is None:
        twin = renamed[id(variable)] = named_var(variable.name)
    return twin


def _resolved(terms: Terms, renamed: dict[int, Var] | None) -> Terms:
    values = []
    for term in terms:
        if type(term) not in LOOSE:
            values.append(term)
        elif type(term) is Var and (value := term.ref) is not None and type(value) not in LOOSE:
            values.append(value)
        else:
            values.append(resolve(term, renamed))
    return tuple(values)


def resolve_annotations(annots: Terms, renamed: dict[int, Var] | None = None) -> Terms:
    """Resolve each annotation. If an open rest is bound to a list, its items take its place."""
    annots = _resolved(annots, renamed)
    if annots and is_rest(annots[-1]) and isinstance(annots[-1].args[0], LISTS):
        return (*annots[:-1], *split_list(annots[-1].args[0])[0])
    return annots


def detached(terms: Terms) -> Terms:
    """Return copies that no later binding or undoing can change. Variables that the terms shared stay shared."""
    for term in terms:
        if type(term) in LOOSE:
            return _resolved(terms, {})
    return terms

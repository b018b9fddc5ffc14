"""Literals: names with a namespace and a sign, annotations, and literals reached through a variable."""

from __future__ import annotations

from collections.abc import Iterable
from functools import lru_cache
from typing import Any

from bdi.terms.term import (
    Atom,
    LooseStruct,
    OutsideName,
    Struct,
    Term,
    TermError,
    Terms,
    Text,
    Var,
    agent_name,
    deref,
    mark_as_outsiders,
    name_key,
    order_key,
    struct,
)

SELF: Terms = (Struct("source", (Atom("self"),)),)
PERCEPT: Terms = (Struct("source", (Atom("percept"),)),)
DEFAULT_NAMESPACE = Atom("default")

# `p[a | Rest]` keeps Rest as a last annotation with this name.
REST = "[|]"
# `X[a]`, `~X` and `Ns::p`, until their variables are bound: a struct of (namespace, negated, inner).
INDIRECT = "[indirect]"
ANY_NAMESPACE = Atom("")


def qualified(name: str, *, negated: bool = False, namespace: str | None = None) -> str:
    """Return a literal's full name, as in `ns::~open`. The default namespace is left out."""
    signed = f"~{name}" if negated else f"{name}"
    return signed if namespace in (None, "default") else f"{namespace}::{signed}"


def split_name(name: str) -> tuple[str, bool, str]:
    """Split a full name into its namespace, whether it is negated, and its bare name."""
    namespace, _, signed = name.rpartition("::")
    return namespace or "default", signed.startswith("~"), signed.removeprefix("~")


def opposite(name: str) -> str:
    """Return the full name with its strong negation added or removed."""
    namespace, negated, bare = split_name(name)
    return qualified(bare, negated=not negated, namespace=namespace)


def literal(name: str, args: Terms = (), annots: Terms = ()) -> Term:
    """Build a literal: an `Atom` if it is only a bare name, and otherwise a `Struct`."""
    if args or annots or name.startswith("~") or "::" in name:
        return struct(name, args, annots)
    atom = Atom(name)
    if type(name) is OutsideName:
        atom.outside = name
    return atom


def literal_parts(term: Term) -> tuple[str, Terms, Terms]:
    """Return a literal's name, arguments and annotations. Raise `TermError` for any other term."""
    if isinstance(term, Struct) and term.name != INDIRECT:
        return term.name, term.args, term.annots
    term = deref(term)
    if isinstance(term, Struct) and term.name == INDIRECT:
        term = indirect(term.args[0], term.args[1], term.args[2], term.annots)
    if isinstance(term, Struct) and term.name != INDIRECT:
        return term.name, term.args, term.annots
    if isinstance(term, Text):
        return term.outside or str(term), (), ()
    if type(term) is Var or isinstance(term, Struct):
        raise TermError("a variable has no value, and a literal is needed")
    raise TermError(f"{term!r} is not a literal")


def indirect(namespace: Term, negated: Term, inner: Term, annots: Terms) -> Term:
    """Build `namespace::~inner[annots]`. It is an ordinary literal once its namespace and `inner` have values."""
    namespace, inner = deref(namespace), deref(inner)
    if type(inner) is Var or type(namespace) is Var:
        return LooseStruct(INDIRECT, (namespace, negated, inner), annots)
    if not isinstance(inner, Struct | Text):
        return inner
    name, args, own = literal_parts(inner)
    own_namespace, own_negated, bare = split_name(name)
    chosen = own_namespace if namespace == ANY_NAMESPACE else str(namespace)
    name = qualified(bare, negated=own_negated or bool(negated), namespace=chosen)
    return literal(derived_from(inner, name), args, merged(own, annots))


def merged(annots: Terms, more: Terms) -> Terms:
    """Return the union of two tuples of annotations, in the standard order, with any open rest last."""
    both = annots + more
    if len(both) < 2:
        return both
    by_name = {annot.name: annot for annot in both if isinstance(annot, Struct)}
    if len(by_name) == len(both) and REST not in by_name:  # then their arguments have no say in it
        return tuple([by_name[name] for name in sorted(by_name, key=name_key)])
    return tuple(sorted(dict.fromkeys(both), key=_place))


def _place(annot: Term) -> tuple[Any, ...]:
    return (9,) if is_rest(annot) else order_key(annot)


def is_rest(annot: Term) -> bool:
    """Return True if the annotation stands for the `Rest` of `p[a | Rest]`."""
    return isinstance(annot, Struct) and annot.name == REST


def has_source(annots: Iterable[Term]) -> bool:
    """Return True if one of the annotations is a `source(...)`."""
    for annot in annots:  # noqa: SIM110 - a generator would take three times as long
        if isinstance(annot, Struct) and annot.name == "source":
            return True
    return False


def with_source(annots: Terms, source: Terms = SELF) -> Terms:
    """Return the annotations, with `source` added unless they have one."""
    if not annots:
        return source
    return merged(annots, () if has_source(annots) else source)


def outsider_of(term: Term) -> str | None:
    """Return the outsider who chose this string or this literal's name, or None if no outsider did.

    The name of a stored belief or a posted goal is not marked, so there the sources tell.
    """
    term = deref(term)
    if isinstance(term, Struct):
        if type(term.name) is OutsideName:
            return term.name.sender
        if term.name == INDIRECT:
            return outsider_of(term.args[2]) or outsider_of(term.args[0])
        return outside_source(term.annots) if term.annots else None
    return term.outside.sender if isinstance(term, Text) and term.outside is not None else None


def outside_source(annots: Iterable[Term]) -> str | None:
    """Return the first source among the annotations if every source is an outsider, and otherwise None."""
    sources = [each for annot in annots if isinstance(annot, Struct) and annot.name == "source" for each in annot.args]
    senders = list(map(outsider_of, sources))
    return senders[0] if senders and None not in senders else None


@lru_cache(4096)
def from_outsider(sender: str) -> Terms:
    """Build the annotations that say that a belief or a goal is this outsider's."""
    return (Struct("source", (mark_as_outsiders(agent_name(sender), sender),)),)


def derived_from(term: Term, name: str) -> str:
    """Return a name that was made from the term's, marked as an outsider's if the term is one's."""
    sender = outsider_of(term)
    return name if sender is None else OutsideName(name, sender)

"""Annotations and copies.

Given a list, an action on annotations works on each literal in it.
"""

from __future__ import annotations

from collections.abc import Callable

from bdi.compiler.builtins import Form
from bdi.core.agent_core import AgentCore
from bdi.stdlib.registry import action
from bdi.stdlib.type_tests import is_literal
from bdi.terms import operators
from bdi.terms.literals import derived_from, literal, literal_parts, merged
from bdi.terms.term import LISTS, Struct, Term, Terms, make_list, struct
from bdi.terms.unification import resolve


@action(".add_annot", Form.VALUE)
def add_annotation(core: AgentCore, term: Term, annotation: Term) -> Term:
    """`.add_annot(Literal, Annotation, Result)`: the literal with one more annotation."""
    return _reannotated(core, term, lambda annots: merged(annots, (annotation,)))


@action(".add_nested_source", Form.VALUE)
def add_nested_source(core: AgentCore, term: Term, source: Term) -> Term:
    """`.add_nested_source(Literal, Agent, Result)`: `p[source(ann)]` becomes `p[source(Agent)[source(ann)]]`."""
    return _reannotated(core, term, lambda annots: with_nested_source(annots, source))


@action(".remove_source_annot", Form.VALUE)
def remove_sources(core: AgentCore, term: Term) -> Term:
    """`.remove_source_annot(Literal, Result)`: the literal, or a plan's label, with no `source` annotations."""
    return _reannotated(core, term, _unsourced)


@action(".rename_apart", Form.VALUE)
@action(".copy_term", Form.VALUE)
def copy_term(_: AgentCore, term: Term) -> Term:
    """`.copy_term(Term, Copy)`, `.rename_apart(Term, Copy)`: the term with new variables for those with no value."""
    return resolve(term, {})


def with_nested_source(annots: Terms, source: Term) -> Terms:
    """Add a source, and make the earlier sources annotations of it, as in `source(ann)[source(bo)]`."""
    return merged(_unsourced(annots), (struct("source", (source,), tuple(filter(_is_source, annots))),))


def _reannotated(core: AgentCore, term: Term, change: Callable[[Terms], Terms]) -> Term:
    """Apply `change` to the annotations of a literal, of a plan's label, or of each item in a list."""
    if isinstance(term, LISTS):
        return make_list([_reannotated(core, item, change) for item in term])
    if not is_literal(core, term):
        return term
    name, args, annots = literal_parts(term)
    if name == operators.PLAN:
        return struct(name, (_reannotated(core, args[0], change), *args[1:]))
    return literal(derived_from(term, name), args, change(annots))


def _is_source(annotation: Term) -> bool:
    return isinstance(annotation, Struct) and annotation.name == "source"


def _unsourced(annots: Terms) -> Terms:
    return tuple([annot for annot in annots if not _is_source(annot)])

"""Restricts how an untrusted sender's term may be used as a goal or a belief. See docs/guides/trust.md."""

from __future__ import annotations

import re
from functools import lru_cache
from typing import TYPE_CHECKING

from bdi.compiler.runtime import untrusted
from bdi.terms.literals import from_outsider, literal_parts, outside_source, outsider_of, with_source
from bdi.terms.printing import show_literal
from bdi.terms.term import Struct, Term, Terms
from bdi.terms.unification import detached

if TYPE_CHECKING:
    from bdi.core.agent_core import AgentCore

_DOTTED = re.compile(r"[\w:~]+(\.\w+)+")
_STARTS_AS_A_NAME = re.compile(r"~?\w")


@lru_cache(4096)
def is_plain_name(name: str) -> bool:
    """Return whether this can name a belief or a goal, and not an operator, a plan or an internal action."""
    return _STARTS_AS_A_NAME.match(name) is not None and _DOTTED.fullmatch(name) is None


def sourced_parts(term: Term) -> tuple[str, Terms, Terms]:
    """Split a goal or a belief into its name, arguments and annotations, and add a source if it has none.

    The source is `self`, unless the term is an outsider's: that keeps its sender as its source.
    """
    name, args, annots = literal_parts(term)
    sender = outsider_of(term)
    if sender is None:
        return name, args, with_source(annots)
    # A goal named kqml_received would pass for a message from whoever its first argument names.
    if not is_plain_name(name) or name == "kqml_received":
        raise untrusted(term, sender, "a goal or a belief")
    return str(name), args, with_source(annots, from_outsider(sender))


def require_own_belief(core: AgentCore, key: str, args: Terms, annots: Terms) -> None:
    """Refuse an outsider's update that would replace, renew or annotate what another source has told the agent."""
    is_single, is_renewed = key in core.program.singles, key in core.updates.lifetimes
    if (len(annots) == 1 and not (is_single or is_renewed)) or (sender := outside_source(annots)) is None:
        return
    relation, args = core.beliefs[key], detached(args)
    if (same := relation.find(args)) is not None:
        others = [same] if (is_renewed or len(annots) > 1) and outside_source(same.annots) is None else []
    else:
        rivals = core.updates.rivals(relation, args) if is_single else []
        others = [rival for rival in rivals if sources_in(tuple(rival.annots)) != from_outsider(sender)]
    if others:
        role = f"a change to {show_literal(relation.name, others[0].args)}, which has another source"
        raise untrusted(Struct(relation.name, args), sender, role)


def sources_in(annots: Terms) -> Terms:
    """Return the `source` annotations, without the sources that each of those quotes."""
    return tuple([Struct("source", a.args) for a in annots if isinstance(a, Struct) and a.name == "source"])

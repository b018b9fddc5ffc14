"""A sentence on each word of the language, for hovers and completions."""

from __future__ import annotations

from inspect import getdoc

from bdi.model.clauses import ClauseInfo
from bdi.model.definitions import KINDS
from bdi.stdlib import CATALOGUE

DECLARATIONS = {
    "motive": "`motive M`: a reason to act. Its goals are alternatives, and one is active at a time.",
    "goal": "`goal G`: gives a goal a lifecycle, and says when it arises and when it is achieved.",
    "single": "`single B`: at most one such belief is held. A new one replaces the old.",
    "belief": "`belief B lasts T`: such a belief is forgotten after a time.",
    "resource": "`resource R`: something that plans hold while they run, with `uses`.",
    "conflict": "`conflict A, B`: these effects, or these `!goals`, exclude each other.",
    "repeatable": "`repeatable A`: calling this action twice does no harm, so the engine may call it again.",
}


def _describe(clause: ClauseInfo) -> str:
    limits = f" Its value is {clause.range_text}." if clause.range_text else ""
    default = "" if clause.default is None else f" Default: {clause.default}."
    return f"{clause.forms}: {clause.help}.{limits}{default}"


CLAUSES = {kind: {word: _describe(clause) for word, clause in model.CLAUSES.items()} for kind, model in KINDS.items()}
CLAUSE_VALUES = {word: each.words for model in KINDS.values() for word, each in model.CLAUSES.items() if each.words}
CLAUSE_KEYWORDS = {word for clauses in CLAUSES.values() for word in clauses}
BLOCKS = ("if", "elif", "else", "for", "while")


def builtin(name: str) -> str | None:
    """Return the help for an internal action or function, from its docstring, or why it is not available."""
    found = [table[name].run for table in (CATALOGUE.actions, CATALOGUE.functions) if name in table]
    if found:
        return "\n\n".join(dict.fromkeys(getdoc(run) or "" for run in found))
    reason = CATALOGUE.left_out.get(name)
    return reason and f"`{name}` is not available: {reason}"

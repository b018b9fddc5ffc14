"""Upgrades the state in a version 1 snapshot to today's version.

Values here are in the snapshot's own notation: None, True, 3 and "text" stand for themselves, `[]` is an empty tuple,
and `{"list": []}`, `{"set": []}` and `{"keys": []}` are an empty list, set and dict.
"""

from __future__ import annotations

import json
from collections import Counter
from collections.abc import Callable
from copy import deepcopy
from typing import Any

from bdi.compiler.program import Program
from bdi.messaging.member import Member
from bdi.snapshots import facts
from bdi.snapshots.outline import Outline
from bdi.terms.literals import SELF, literal, literal_parts, split_name
from bdi.terms.term import LISTS, Atom, Struct, Term, Terms, Text

Fields = dict[str, Any]

# In these tables, a record goes by its name in `vocabulary.RECORDS`, such as "goal". A part goes by its path with
# "agent" for the agent's number, such as "agent" or "agent.engine.generator". A part's new field needs no entry if
# it should have the value that it has in a new agent.

ADDED: dict[str, Fields] = {
    "delegation": {"may_have_effects": True},
    "failure": {"in_doubt": "", "goal_id": 0},
    "wait for strands": {"_in_doubt": ""},
    "lost action": {"name": "an action", "args": []},
    "run": {"settles": 1, "has_called_host": False, "unrepeatable": "", "paused_in_doubt": ""},
}
"""New fields and their defaults, as in `"goal": {"has_acted": False}`."""

CONVERTED: dict[str, Callable[[Fields], None]] = {}
"""Functions that change the fields in place. They run after fields are added, and before any is dropped."""

DROPPED: dict[str, tuple[str, ...]] = {"agent.engine.generator": ("agendas",)}
"""Fields that no longer exist."""


def _counted(items: list[Any]) -> Fields:
    counts = Counter(map(json.dumps, items))
    return {"map": [[json.loads(item), count] for item, count in counts.items()]}


def _heirs_as_keys(fields: Fields) -> None:
    fields["heirs"] = {"keys": fields["heirs"]} if fields["heirs"] else None


def _ties_of_goal(fields: Fields) -> None:
    _heirs_as_keys(fields)
    fields["children"] = _counted(fields["children"]) if fields["children"] else []
    fields["victims"] = {"list": fields["victims"]} if fields["victims"] else []
    # The engine's only followers were conditions that read the goal, and the index of goals tells those now.
    fields["followers"] = []


def _count_asked(fields: Fields) -> None:
    fields["asked"] = _counted(fields["asked"]["list"])


CONVERTED |= {"goal": _ties_of_goal, "undertaking": _heirs_as_keys, "wait for an answer": _count_asked}


def upgrade(state: dict[str, Any]) -> None:
    """Change `state` in place."""
    _drop_solutions(state)
    for kind, _, fields in state["records"]:
        _upgrade_fields(kind, fields)
        if kind == "mail":
            fields["arrived"] = state["time"]
    for path, part in state["parts"].items():
        number, dot, rest = path.partition(".")
        if "fields" in part:
            _upgrade_fields(f"agent{dot}{rest}" if number.isdigit() else path, part["fields"])
    _rename(state)


_RENAMED = {
    "mind": "core",
    "_mind": "_core",
    "followers": "done_callbacks",
    "_followers": "_done_callbacks",
    "is_stirred": "is_dirty",
    "onlookers": "watchers",
    "errand": "setup_intention",
    "pace": "budget",
    "shaken": "dirty_guards",
    "urging": "dirty_urgency",
}


def _rename(value: Any) -> None:
    """Give fields, and the last parts of paths, today's names."""
    if isinstance(value, dict):
        if isinstance(value.get("part"), str):
            value["part"] = _renamed(value["part"])
        for name in list(value):
            value[_renamed(name)] = value.pop(name)
    for item in value.values() if isinstance(value, dict) else value if isinstance(value, list) else ():
        _rename(item)


def _renamed(path: str) -> str:
    start, dot, name = path.rpartition(".")
    return start + dot + _RENAMED.get(name, name)


def _drop_solutions(state: dict[str, Any]) -> None:
    """Remove the solutions of each `when`, with their watches and timers. They are now worked out again."""
    records = state["records"]
    gone = {number for number, (kind, _, _) in enumerate(records) if kind in ("source", "branch", "feed")}

    def is_gone(value: Any) -> bool:
        value = value["method"][0] if isinstance(value, dict) and "method" in value else value
        return isinstance(value, dict) and value.get("record") in gone

    for field in ("owner", "callback", "_callback"):
        gone |= {number for number, (_, _, fields) in enumerate(records) if is_gone(fields.get(field))}
    for number in gone:  # a blank keeps the numbers of the others
        records[number] = ["fact", records[number][1], {"args": [], "annots": [], "order": 0}]
    state["timers"] = [timer for timer in state["timers"] if not is_gone(timer)]
    for path, part in list(state["parts"].items()):
        if path.endswith((".generator.stale_branches", ".generator.stale_sources")):
            del state["parts"][path]
        elif "watchers" in part:
            part["watchers"] = [[key, indexes] for key, _, indexes in part["watchers"]]
    pending = [state["parts"], state["shared"], records]
    while pending:
        value = pending.pop()
        if isinstance(value, dict) and isinstance(value.get("keys"), list):
            value["keys"] = [key for key in value["keys"] if not is_gone(key)]
        if isinstance(value, dict) and isinstance(value.get("map"), list):
            value["map"] = [entry for entry in value["map"] if not is_gone(entry[0])]
        pending += [
            each for each in (value.values() if isinstance(value, dict) else value) if type(each) in (dict, list)
        ]


def _upgrade_fields(kind: str, fields: Fields) -> None:
    if kind in ADDED:
        fields |= deepcopy(ADDED[kind])
    if kind in CONVERTED:
        CONVERTED[kind](fields)
    for name in DROPPED.get(kind, ()):
        fields.pop(name, None)


def stated_facts(member: Member, program: Program, then: Outline) -> dict[str, facts.StatedFacts]:
    """Work out what the old file stated. Version 1 has only a checksum of each fact's text, in one set."""
    found = dict(program.shared[facts.stated_facts])
    if member.made_from is not None and not then.initial:  # a clone, whose program was kept without its facts
        return found
    for key in [*member.beliefs.keys() | found.keys()]:
        stated = program.shared[facts.facts_by_predicate].get(key, [])
        kept = [fact for fact in stated if facts.checksum_of_text(fact.belief) in then.initial]
        relation, values = member.beliefs[key], facts.constant_facts(kept)
        gone = {
            fact.args: fact.annots
            for fact in relation
            if fact.order > 0 and fact.args not in values and _checksum(relation.name, fact) in then.initial
        }
        if gone or len(kept) < len(stated):
            computed = sum(fact.args is None for fact in kept)
            # If the old file had facts for it and none is believed, the agent has removed them.
            least = key in then.names and key not in program.vocabulary.derived
            checksum = None if computed else facts.checksum_of_values((values | gone).items())
            found[key] = facts.StatedFacts(-1, max(len(values) + len(gone) + computed, least), checksum)
    return dict(sorted(found.items()))


def _checksum(name: str, fact: Any) -> int:
    annots = tuple([each for each in fact.annots if each != SELF[0]])
    return facts.checksum((True, (True, None, *_signature(literal(name, fact.args, annots)))))


def _signature(term: Term) -> Terms:
    """Return the signature that the term has when it is written in a file."""
    if type(term) is Text:
        return "string", str(term)
    if isinstance(term, LISTS):
        return "list", len(items := list(term)), None, *_signatures(items)
    if not isinstance(term, Struct | Atom):
        return "number", term
    full_name, args, annots = literal_parts(term)
    namespace, is_negated, name = split_name(full_name)
    head = name, is_negated, None if namespace == "default" else namespace, bool(annots) or None, "literal", len(args)
    return *head, *(("list", len(annots), None, *_signatures(annots)) if annots else ()), *_signatures(args)


def _signatures(terms: Any) -> list[Any]:
    return [part for term in terms for part in _signature(term)]

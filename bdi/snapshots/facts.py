"""Carries edits of a plan file's facts over to a restored agent."""

from __future__ import annotations

import zlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from bdi.beliefs.relation import Relation
from bdi.compiler.program import InitialFact, Program
from bdi.lifecycle.modules.belief_revision import take_in
from bdi.messaging.member import Member
from bdi.model import Belief, InitialGoal
from bdi.model.syntax import signature
from bdi.terms.literals import literal, merged
from bdi.terms.printing import show
from bdi.terms.term import Term, Terms


class StatedFacts(NamedTuple):
    """A summary of the facts that a plan file states for one predicate."""

    text: int
    """A checksum of how they are written."""
    size: int
    values: int | None
    """A checksum of the beliefs that they give, or None if each agent has to work those out."""

    def are_all_of(self, relation: Relation) -> bool:
        """Return True if the agent believes these facts of the predicate and no others."""
        facts = list(relation)
        if len(facts) != self.size:
            return False
        if self.values is None:
            return all(fact.order > 0 for fact in facts)
        return self.values == checksum_of_values((fact.args, tuple(fact.annots)) for fact in facts)


NOTHING_STATED = StatedFacts(0, 0, 0)


def checksum_of_text(definition: Belief | InitialGoal) -> int:
    """Return a number that depends on what the definition says, and not on its place or layout."""
    return checksum((isinstance(definition, Belief), signature(definition)))


def checksum_of_values(facts: Iterable[tuple[Terms, Iterable[Term]]]) -> int:
    """Return a number that depends on the facts' arguments and annotations, and not on their order."""
    return sum(checksum(show(literal("fact", args, tuple(annots)))) for args, annots in facts) % 2**32


def checksum(value: object) -> int:
    return zlib.crc32(repr(value).encode(errors="backslashreplace"))


def facts_by_predicate(program: Program) -> dict[str, list[InitialFact]]:
    found: dict[str, list[InitialFact]] = {}
    for fact in program.facts:
        found.setdefault(fact.key, []).append(fact)
    return found


def constant_facts(facts: Sequence[InitialFact]) -> dict[Terms, Terms]:
    """Return the annotations of the facts that need no working out, by their arguments."""
    found: dict[Terms, Terms] = {}
    for fact in facts:
        if fact.args is not None:
            found[fact.args] = merged(found[fact.args], fact.annots) if fact.args in found else fact.annots
    return found


def stated_facts(program: Program) -> dict[str, StatedFacts]:
    """Summarise the program's facts by predicate."""
    found = {}
    for key, facts in program.shared[facts_by_predicate].items():
        constants, computed = constant_facts(facts), sum(fact.args is None for fact in facts)
        values = None if computed else checksum_of_values(constants.items())
        text = checksum([checksum_of_text(fact.belief) for fact in facts])
        found[key] = StatedFacts(text, len(constants) + computed, values)
    return found


def apply_edits(member: Member, program: Program, then: Mapping[str, StatedFacts]) -> Iterator[str]:
    """Add and remove the facts that `program` has gained and lost. Yield a note for each predicate that is left."""
    now, to_add, unchanged = program.shared[stated_facts], [], []
    for key in then | now:
        before, facts = then.get(key, NOTHING_STATED), program.shared[facts_by_predicate].get(key, [])
        is_edited = before.text != now.get(key, NOTHING_STATED).text
        if not is_edited and key not in program.vocabulary.derived:
            continue
        relation, constants = member.beliefs[key], constant_facts(facts)
        if before.are_all_of(relation):
            unchanged.append((relation, facts))
            if is_edited:
                for fact in [fact for fact in relation if constants.get(fact.args) != fact.annots]:
                    member.withdraw(relation, fact, fact.annots)
                to_add += [fact for fact in facts if fact.args is None or relation.find(fact.args) is None]
        elif is_edited and not now.get(key, NOTHING_STATED).are_all_of(relation):
            yield f"the file's facts for {key} have been edited, but the agent has changed them too, so its own stay"
    take_in(member, sorted(to_add, key=lambda fact: fact.order))
    for relation, facts in unchanged:
        # A fact's place in the file decides whether it is tried before or after other facts and rules.
        relation.renumber({fact.args: fact.order for fact in reversed(facts) if fact.args is not None})

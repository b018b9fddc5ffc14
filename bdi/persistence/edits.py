"""Finds what has been edited in a plan file since a snapshot, and carries edited facts over to the restored agent."""

from __future__ import annotations

import hashlib
import zlib
from collections.abc import Iterable, Iterator, Sequence

from bdi.beliefs.relation import Relation
from bdi.compiler.program import InitialFact, Program
from bdi.compiler.rules import is_rule
from bdi.compiler.sub_plans import trigger_key
from bdi.lifecycle.modules.belief_revision import take_in
from bdi.messaging.mailbox import MemberCore
from bdi.model import Belief, InitialGoal, Plan
from bdi.model.syntax import Literal, signature, walk
from bdi.persistence.learned import as_loaded
from bdi.persistence.schema import OutlineRecord, ProgramRecord, StatedFacts
from bdi.terms.literals import literal, merged
from bdi.terms.printing import show
from bdi.terms.term import Term, Terms


def outline(program: Program) -> OutlineRecord:
    """Summarise a program as its file gave it."""
    library, facts = program.library, {}
    names = {trigger_key(plan.trigger) for plan in library.plans}
    names |= {f"+!{goal.head.key}" for goal in library.goals} | {belief.head.key for belief in library.beliefs}
    for key, stated in program.shared[_facts_by_predicate].items():
        facts[key] = _summary(_checksum([_checksum_of_text(fact.belief) for fact in stated]), stated, {})
    lasting = [each for each in library.definitions() if not isinstance(each, InitialGoal | Belief)]
    text = repr(signature(*filter(is_rule, library.beliefs), *lasting))
    digest = hashlib.sha256(text.encode(errors="backslashreplace")).hexdigest()
    initial = sorted(map(_checksum_of_text, library.initial_goals))
    plans = sorted({identity_of(plan) for plan in library.plans if trigger_key(plan.trigger) in program.managed})
    in_targets = walk(*[goal.target_condition for goal in library.goals])
    targets = sorted({node.key for node in in_targets if isinstance(node, Literal)})
    return OutlineRecord(
        kind="outline", digest=digest, names=sorted(names), initial=initial, facts=facts, plans=plans, targets=targets
    )


def identity_of(plan: Plan) -> int:
    """Return a checksum of a plan's label, which outlasts edits; or if it has none, of its text."""
    return _checksum(plan.label.name if plan.label and plan.label.name else signature(plan))


def successors(then: OutlineRecord, program: Program, old: Plan, earlier: Iterable[int]) -> list[Plan]:
    """List the plans that may be edited versions of an old one: all for its goal but those that stood beside it.

    `earlier` has the identities of those that were its successors then.
    """
    beside = set(then.plans) - {identity_of(old), *earlier}
    plans = program.table.by_event.get(trigger_key(old.trigger), {}).values()
    return [plan for plan in plans if identity_of(plan) not in beside]


def likeness(then: OutlineRecord, now: OutlineRecord) -> float:
    """Return the share of the smaller program's names that the other has too."""
    fewer = min(len(then.names), len(now.names))
    return len(set(then.names) & set(now.names)) / fewer if fewer else 1


def new_goals(then: OutlineRecord, program: Program) -> list[InitialGoal]:
    """List the initial goals that the program didn't have then."""
    known = set(then.initial)
    return [each for each in program.library.initial_goals if _checksum_of_text(each) not in known]


def apply_edited_facts(member: MemberCore, then: OutlineRecord, record: ProgramRecord) -> Iterator[str]:
    """Add and remove the facts that the file has gained and lost. Yield a note for each predicate left alone."""
    program, nothing = as_loaded(member.program), StatedFacts(text=0, size=0, values=0)
    old = _inferred(member, then, record) if then.facts is None else then.facts
    new, to_add, unchanged = program.shared[outline].facts, [], []
    for key in sorted(old | new):
        before, after = old.get(key, nothing), new.get(key, nothing)
        if before.text == after.text and key not in program.vocabulary.derived:
            continue
        relation, stated = member.beliefs[key], program.shared[_facts_by_predicate].get(key, [])
        if _is_as_stated(relation, before):
            unchanged.append((relation, stated))
            if before.text != after.text:
                constants = _constants(stated)
                for fact in [fact for fact in relation if constants.get(fact.args) != tuple(fact.annots)]:
                    member.updates.withdraw(relation, fact, fact.annots)
                to_add += [fact for fact in stated if fact.args is None or relation.find(fact.args) is None]
        elif before.text != after.text and not _is_as_stated(relation, after):
            yield f"the file's facts for {key} have been edited, but the agent has changed them too, so its own stay"
    take_in(member, sorted(to_add, key=lambda fact: fact.order))
    for relation, stated in unchanged:
        # A fact's place in the file decides whether it is tried before or after other facts and rules.
        relation.renumber({fact.args: fact.order for fact in reversed(stated) if fact.args is not None})


def _inferred(member: MemberCore, then: OutlineRecord, record: ProgramRecord) -> dict[str, StatedFacts]:
    """Work out what the old file stated, from the beliefs that came from it and the facts that both files have."""
    program, known, names = as_loaded(member.program), set(then.initial), set(then.names)
    found = dict(program.shared[outline].facts)
    if record.file is not None and not known:  # a clone, whose program was kept without its facts
        return found
    for key in found.keys() | record.believed_from_file.keys():
        stated, orders = program.shared[_facts_by_predicate].get(key, []), set(record.believed_from_file.get(key, ()))
        kept = [fact for fact in stated if _checksum_of_text(fact.belief) in known]
        believed = {fact.args: tuple(fact.annots) for fact in member.beliefs[key] if fact.order in orders}
        if len(kept) < len(stated) or believed.keys() - _constants(kept).keys():
            found[key] = _summary(-1, kept, believed)
            # If the old file had facts for it and none is believed, the agent has removed them.
            found[key].size = max(found[key].size, key in names and key not in program.vocabulary.derived)
    return found


def _is_as_stated(relation: Relation, stated: StatedFacts) -> bool:
    facts = list(relation)
    if stated.values is None:
        return len(facts) == stated.size and all(fact.order > 0 for fact in facts)
    return len(facts) == stated.size and stated.values == _checksum_of_values((f.args, f.annots) for f in facts)


def _summary(text: int, stated: Sequence[InitialFact], others: dict[Terms, Terms]) -> StatedFacts:
    constants, computed = others | _constants(stated), sum(fact.args is None for fact in stated)
    values = None if computed else _checksum_of_values(constants.items())
    return StatedFacts(text=text, size=len(constants) + computed, values=values)


def _facts_by_predicate(program: Program) -> dict[str, list[InitialFact]]:
    found: dict[str, list[InitialFact]] = {}
    for fact in program.facts:
        found.setdefault(fact.key, []).append(fact)
    return found


def _constants(facts: Sequence[InitialFact]) -> dict[Terms, Terms]:
    """Return the annotations of the facts that need no working out, by their arguments."""
    found: dict[Terms, Terms] = {}
    for fact in facts:
        if fact.args is not None:
            found[fact.args] = merged(found[fact.args], fact.annots) if fact.args in found else fact.annots
    return found


def _checksum_of_text(definition: Belief | InitialGoal) -> int:
    return _checksum((isinstance(definition, Belief), signature(definition)))


def _checksum_of_values(facts: Iterable[tuple[Terms, Iterable[Term]]]) -> int:
    return sum(_checksum(show(literal("fact", args, tuple(annots)))) for args, annots in facts) % 2**32


def _checksum(value: object) -> int:
    return zlib.crc32(repr(value).encode(errors="backslashreplace"))

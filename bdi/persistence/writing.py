"""Describes an agent as records. Each public method makes one record, which needs none of the others."""

# The records convert and check what they are given.
# mypy: disable-error-code="arg-type"

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any

from bdi.beliefs.index import Fact
from bdi.beliefs.relation import Relation
from bdi.core.failure import Failure
from bdi.core.intention import Intention
from bdi.core.scheduler import Timer
from bdi.lifecycle.claims import Claims
from bdi.lifecycle.failed_goals import GoalFailure
from bdi.lifecycle.named_goals import NamedGoal
from bdi.lifecycle.reasons import Label
from bdi.lifecycle.specs import GoalSpec
from bdi.messaging.mail import Mail
from bdi.messaging.mailbox import MemberCore
from bdi.persistence import fields, schema
from bdi.persistence.agent_files import folder_of
from bdi.persistence.definitions import DefinitionWriter
from bdi.persistence.edits import outline
from bdi.persistence.fields import saved
from bdi.persistence.learned import as_loaded, write_learned
from bdi.persistence.terms import SnapshotError, TermWriter
from bdi.terms.literals import SELF
from bdi.terms.printing import show_literal
from bdi.terms.term import Atom, Term, Terms
from bdi.terms.values import to_term


class AgentWriter:
    """Describes an agent's counters, program, beliefs, mail and timers, and helps with its intentions and goals."""

    def __init__(self, member: MemberCore, terms: TermWriter, definitions: DefinitionWriter) -> None:
        self.member = member
        self._writer = terms
        self.term, self.terms = terms.term, terms.terms
        self.definitions = definitions

    def agent(self) -> schema.AgentRecord:
        """Describe its counters and settings."""
        member = self.member
        properties = member.namespace_properties or {}
        namespaces = {name: [*map(self.terms, each.items())] for name, each in properties.items()}
        return schema.AgentRecord(
            newest_belief=member.beliefs.front.order,
            lock_holder=id_of(member.lock_holder),
            namespaces=namespaces,
            **saved(member, fields.AGENT),
            **saved(member.lifecycle, fields.CYCLE),
        )

    def program(self) -> schema.ProgramRecord:
        """Describe what it was made from, and what it has learned."""
        member, program = self.member, self.member.program
        return schema.ProgramRecord(
            outline=self.definitions.key(as_loaded(program).shared[outline], lambda record: record),
            file=member.made_from,
            folder=folder_of(member) if member.made_from is None else None,
            host_names=sorted({*member.actions, *program.vocabulary.host_functions}),
            announced=sorted(program._announced),
            **write_learned(program, self._writer),
        )

    def beliefs(self, relation: Relation, facts: Iterable[Fact]) -> list[schema.BeliefRecord]:
        """Describe some facts of a predicate."""
        rows, terms, perceived, expiries = [], self.terms, self.member.updates.perceived, self.member.updates.expiries
        for fact in facts:
            try:
                row: schema.BeliefRecord = {"order": fact.order, "args": terms(fact.args)}
                if fact.annots is not SELF and (annots := self.annotations(tuple(fact.annots))) is not None:
                    row["annotations"] = annots
            except SnapshotError as error:
                raise SnapshotError(f"{error}; it is in {show_literal(relation.name, fact.args):.200}") from None
            if perceived and (relation.key, fact.args) in perceived:
                row["is_perceived"] = True
            if expiries and (alarm := alarm_of(expiries.get(fact))):
                row["expires"] = alarm
            rows.append(row)
        return rows

    def mail(self, mail: Mail) -> schema.MailRecord:
        """Describe a message."""
        parts = {"content": self.term(mail.content), "terms": self.terms(mail.terms), **saved(mail, fields.MAIL)}
        return schema.MailRecord(sender=str(mail.sender), is_from_outsider=type(mail.sender) is Atom, **parts)

    def timer(self, timer: Timer) -> schema.TimerRecord:
        """Describe an event that `.at` will raise, or the end that `.kill_agent` has set."""
        event: Any = timer.argument
        if event is self.member:
            return schema.TimerRecord(kind="kill", time=timer.time)
        return schema.TimerRecord(kind=event.operator, time=timer.time, subject=self.term(event.subject))

    def action(self, name: str, args: Terms) -> schema.ActionWaitRecord:
        """Describe a call of the host's action that is in flight."""
        is_repeatable = self.member.may_call_again(name, len(args))
        return schema.ActionWaitRecord(kind="action", name=name, args=self.terms(args), is_repeatable=is_repeatable)

    def named_goal(self, goal: NamedGoal) -> schema.NamedGoalRecord:
        """Describe a goal that has an id."""
        name, args, posted = goal.name, self.terms(goal.args), goal.posted
        if posted is None:
            ending = {"state": goal.state.value, "ended": goal.ended, "failure": self.failure(goal.failure)}
            return schema.NamedGoalRecord(name=name, args=args, **ending)
        if isinstance(posted, Intention):
            return schema.NamedGoalRecord(name=name, args=args, intention=posted.id)
        return schema.NamedGoalRecord(name=name, args=args, goal=posted.id)

    def failed_goal(self, goal: GoalFailure) -> schema.FailedGoalRecord:
        """Describe one of the latest goals that failed."""
        return schema.FailedGoalRecord(
            name=goal.name,
            args=self.terms(goal.args),
            annotations=self.terms(goal.annots),
            clauses=self.clauses(goal.clauses),
            id=goal.id,
            state=goal.state.value,
            ended=goal.ended,
            failure=self.failure(goal.failure),
        )

    def clauses(self, clauses: Mapping[str, Any] | None) -> dict[str, Any]:
        """Describe the clauses that the host gave to a goal."""
        return {name: self.term(to_term(value)) for name, value in (clauses or {}).items()}

    def failure(self, failure: Failure | None) -> schema.FailureRecord | None:
        """Describe a failure that may be missing."""
        if failure is None:
            return None
        terms = {"code": self.optional(failure.code), "annotations": self.terms(failure.given)}
        return schema.FailureRecord(levels=failure.levels, **terms, **saved(failure, fields.FAILURE))

    def claims(self, claims: Claims[Any], holder: object) -> list[schema.ClaimRecord]:
        """Describe the claims of a goal or a handler."""
        return [
            schema.ClaimRecord(
                topic=topic, args=self.terms(args), is_only_kept=is_kept, order=order, claim_order=claim_order
            )
            for (topic, args), is_kept, order, claim_order in claims.holdings(holder)
        ]

    def label(self, label: Label) -> schema.LabelRecord:
        """Describe the name of a goal."""
        return schema.LabelRecord(name=label.name, args=self.terms(label.args), prefix=label.prefix)

    def declaration(self, spec: GoalSpec) -> str:
        """Return the key of a goal's declaration."""
        return self.definitions.goal(spec, self.member.lifecycle.ensure_engine().specs)

    def annotations(self, annots: Terms) -> schema.Terms | None:
        """Write annotations, or return None for the usual one."""
        return None if annots is SELF or annots == SELF else self.terms(annots)

    def optional(self, term: Term | None) -> schema.Term:
        """Write a term that may be missing."""
        return None if term is None else self.term(term)


def alarm_of(timer: Timer | None) -> schema.AlarmRecord | None:
    """Describe a timer, unless it has fired or been cancelled."""
    return None if timer is None or timer.callback is None else schema.AlarmRecord(time=timer.time, order=timer.order)


def id_of(intention: Intention | None) -> int | None:
    """Return the id of an intention that may be missing."""
    return None if intention is None else intention.id

"""Reads an agent's counters, beliefs, mail and timers from a snapshot, with helpers for its other records."""

from __future__ import annotations

import random
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from operator import itemgetter
from typing import Any, TypeAlias, TypeVar

from bdi.compiler.program import OnDemand
from bdi.core.belief_writers import plain_writer
from bdi.core.failure import Failure, Level
from bdi.core.goal_scopes import Scope
from bdi.core.scheduler import Scheduler, Timer
from bdi.core.waits import ConditionWait
from bdi.lifecycle.claims import Holding
from bdi.lifecycle.failed_goals import GoalFailure
from bdi.lifecycle.goals import LiveGoal
from bdi.lifecycle.named_goals import NamedGoal
from bdi.lifecycle.reasons import Label
from bdi.lifecycle.states import State
from bdi.messaging.mail import Mail
from bdi.messaging.mailbox import MemberCore
from bdi.model import Plan
from bdi.model.syntax import Node
from bdi.persistence import fields, schema
from bdi.persistence.definitions import DefinitionReader
from bdi.persistence.fields import InvalidStateError, load, loaded, read_topic, require
from bdi.persistence.learned import keep_sub_plans, read_learned
from bdi.persistence.snapshot import damage_reported
from bdi.persistence.terms import TermReader
from bdi.stdlib.outsiders import as_sender
from bdi.stdlib.randomness import JavaRandom
from bdi.stdlib.timing import TimedEvent
from bdi.terms.keys import key_arity
from bdi.terms.literals import PERCEPT, SELF, literal_parts, merged
from bdi.terms.term import Term, Terms
from bdi.terms.values import to_python

Value = TypeVar("Value")
StepCheck: TypeAlias = Callable[[MemberCore, schema.ProgramRecord, Plan | None, str, Sequence[Node]], None]
"""Is given an agent, a plan that is under way (or None for a handler), its file, and the steps that it has left."""


class Reader:
    """Keeps what all agents' records refer to, and the place of the record that is being read."""

    def __init__(self, state: schema.SystemState, check: StepCheck) -> None:
        self.place: tuple[object, ...] = ("terms",)
        self.check = check
        with damage_reported(lambda: self.place):
            self.terms = TermReader(state.terms)
        self.definitions = state.definitions
        self.programs = OnDemand(partial(DefinitionReader, table=state.definitions))
        self.orders: set[int] = {0}
        """Those that the records have used. The engine goes on from the highest."""
        self._timer_orders: set[int] = set()

    def each(self, table: Mapping[Any, Value], *place: object) -> Iterator[tuple[Any, Value]]:
        """Yield a table's entries by key, and note the place of each for an error to name."""
        for key in sorted(table):
            self.place = (*place, key)
            yield key, table[key]

    def timer(
        self, scheduler: Scheduler, alarm: schema.AlarmRecord | None, callback: Any, argument: object
    ) -> Timer | None:
        """Set the timer for an alarm, if there is one."""
        if alarm is None:
            return None
        require(alarm.order not in self._timer_orders, "two timers have the same order")
        self._timer_orders.add(alarm.order)
        self.orders.add(alarm.order)
        return scheduler.at(alarm.time, callback, argument, alarm.order)


class AgentReader:
    """Fills a blank agent with what it has learned and believes, and helps to read its intentions and goals."""

    def __init__(self, reader: Reader, member: MemberCore, name: str, state: schema.AgentState) -> None:
        self.shared, self.member, self.state, self._name = reader, member, state, name
        self.term, self.terms = reader.terms.term, reader.terms.terms
        reader.place = ("agents", name, "program")
        read_learned(member, state.program, reader.terms)
        keep_sub_plans(member, self._running_plans())
        self.definitions = reader.programs[member.program]
        self.watched_waits: list[tuple[ConditionWait | Scope, bool]] = []
        """The conditions that its intentions wait for, each with whether it has changed."""
        self._checked: set[object] = set()

    def _running_plans(self) -> Iterator[schema.PlanDefinition]:
        keys = [getattr(frame, "definition", None) for each in self.state.intentions.values() for frame in each.frames]
        keys += [goal.run.option.plan for goal in self.state.goals.values() if goal.run is not None]
        records = map(self.shared.definitions.get, sorted(set(filter(None, keys))))
        return (record for record in records if isinstance(record, schema.PlanDefinition))

    def each(self, table: str) -> Iterator[tuple[Any, Any]]:
        """Yield the entries of one of the agent's tables."""
        return self.shared.each(getattr(self.state, table), "agents", self._name, table)

    def at(self, record: str) -> None:
        """Note which of the agent's records is being read."""
        self.shared.place = ("agents", self._name, record)

    def read(self) -> None:
        """Read the agent's counters, beliefs, mail and timers."""
        member, state = self.member, self.state
        self.at("agent")
        load(member, state.agent, fields.AGENT)
        load(member.lifecycle, state.agent, fields.CYCLE)
        member.made_from, member.beliefs.front.order = state.program.file, state.agent.newest_belief
        for name, properties in state.agent.namespaces.items():
            pairs = {self.term(key): self.term(value) for key, value in properties}
            member.namespace_properties = (member.namespace_properties or {}) | {name: pairs}
        if state.random is not None:
            self.at("random")
            member.generator = JavaRandom() if len(state.random) == 1 else random.Random()
            member.generator.setstate(tuple([tuple(each) if isinstance(each, list) else each for each in state.random]))
        for key, predicate in sorted(state.predicates.items(), key=lambda entry: entry[1].order):
            member.beliefs[key].last_order = predicate.last
        for key, rows in self.each("beliefs"):
            self._read_beliefs(key, rows)
        if member.updates.perceived:
            facts = {each: member.beliefs[each[0]].find(each[1]) for each in member.updates.perceived}
            member.updates.perceived = dict.fromkeys(sorted(facts, key=lambda each: -getattr(facts[each], "order", 0)))
        member.mailbox.unread = [self.mail(mail) for _, mail in self.each("mail")]
        for order, timer in self.each("timers"):
            self._read_timer(timer, schema.AlarmRecord(time=timer.time, order=order))

    def _read_beliefs(self, key: str, rows: list[schema.BeliefRecord]) -> None:
        member, relation, terms = self.member, self.member.beliefs[key], self.terms
        arity, last, front = relation.arity, relation.last_order, member.beliefs.front
        writer = plain_writer(relation)
        for row in rows:
            if len(args := terms(row["args"])) != arity:
                raise InvalidStateError("a belief has the wrong number of arguments")
            annots = self.annotations(row["annotations"]) if "annotations" in row else SELF
            if (fact := writer.insert(args, annots, row["order"])) is None:  # version 1 told equal dicts apart
                fact = relation.find(args)
                assert fact is not None
                fact.annots = merged(tuple(fact.annots), annots)
            if row.get("is_perceived"):
                member.updates.perceived[relation.key, args] = None
            if "expires" in row and (timer := self.timer(row["expires"], member.updates.expire, (relation, fact))):
                sooner, member.updates.expiries[fact] = member.updates.expiries.get(fact), timer
                if sooner is not None:
                    sooner.cancel()
        orders = list(map(itemgetter("order"), rows))
        relation.last_order, front.order = max([last, *orders]), min([front.order, *orders])

    def _read_timer(self, record: schema.TimerRecord, alarm: schema.AlarmRecord) -> None:
        require(record.kind != "stop", "only the system can have a time to stop")
        if record.kind == "kill":
            self.timer(alarm, self.member.mailbox.registry.remove, self.member)
            return
        event = object.__new__(TimedEvent)
        event.core, event.operator, event.subject = self.member, record.kind, self.literal(record.subject)
        timer = self.timer(alarm, TimedEvent.fire, event)
        assert timer is not None
        event.timer, self.member.timed_events[timer] = timer, None

    def read_failed_goals(self) -> None:
        """Read the latest goals that failed."""
        for number, record in sorted(self.each("failed_goals")):
            require(number <= self.state.agent.last_failed_goal, "it is newer than the last")
            self.member.lifecycle.ensure_failed_goals().by_number[number] = GoalFailure(
                number,
                record.name,
                self.terms(record.args),
                self.annotations(record.annotations),
                self.clauses(record.clauses),
                record.id,
                State(record.state),
                record.ended,
                fields.as_kind(self.failure(record.failure), Failure, "it has no failure"),
            )

    def clauses(self, record: Mapping[str, Any]) -> dict[str, Any]:
        """Read the clauses that the host gave to a goal."""
        return {name: to_python(self.term(value)) for name, value in record.items()}

    def read_named_goals(self, goals: Mapping[int, LiveGoal]) -> None:
        """Read the goals that have ids, once the managed goals and the intentions have been read."""
        if not self.state.named_goals:
            return
        table, ended = self.member.lifecycle.ensure_named_goals(), []
        for id, record in self.each("named_goals"):
            goal = table.by_id[id] = NamedGoal(table, id, record.name, self.terms(record.args))
            if record.state is not None:
                goal.state, goal.ended, goal.failure = State(record.state), record.ended, self.failure(record.failure)
                ended.append(goal)
            else:
                goal.follow(self.member.intentions[record.intention] if record.goal is None else goals[record.goal])
        table.ended.update((goal.id, goal) for goal in sorted(ended, key=lambda goal: goal.ended))

    def check_steps(self, key: object, plan: Plan | None, file: str, steps: Callable[[], Sequence[Node]]) -> None:
        """Have the steps that a plan has left checked, once for each key."""
        if key not in self._checked:
            self._checked.add(key)
            self.shared.check(self.member, self.state.program, plan, file, steps())

    def timer(self, alarm: schema.AlarmRecord | None, callback: Any, argument: object) -> Timer | None:
        """Set the timer for an alarm, if there is one."""
        return self.shared.timer(self.member.scheduler, alarm, callback, argument)

    def order(self, order: int) -> int:
        """Note that a record uses this order, and return it."""
        self.shared.orders.add(order)
        return order

    def optional(self, data: schema.Term) -> Term | None:
        """Read a term that may be missing."""
        return None if data is None else self.term(data)

    def literal(self, data: schema.Term) -> Term:
        """Read a term that must be a literal."""
        literal_parts(term := self.term(data))
        return term

    def counted(self, data: schema.Terms, count: int, what: str) -> Terms:
        """Read terms of which there must be so many."""
        require(len(data) == count, f"{what} should be {count}, and there are {len(data)}")
        return self.terms(data)

    def arguments(self, key: str, data: schema.Terms) -> Terms:
        """Read the arguments for a key such as `at/2`."""
        return self.counted(data, key_arity(key), f"the arguments of {key}")

    def annotations(self, data: schema.Terms | None) -> Terms:
        """Read annotations. The engine is quickest when the usual ones are its own constants."""
        annots = SELF if data is None else self.terms(data)
        return PERCEPT if annots == PERCEPT else annots

    def mail(self, record: schema.MailRecord) -> Mail:
        """Read a message."""
        sender = as_sender(record.sender) if record.is_from_outsider else record.sender
        content, terms = self.term(record.content), self.terms(record.terms)
        return Mail(sender, content=content, terms=terms, **loaded(record, fields.MAIL))

    def label(self, record: schema.LabelRecord) -> Label:
        """Read the name of a goal."""
        return Label(record.name, self.terms(record.args), record.prefix)

    def failure(self, record: schema.FailureRecord | None) -> Failure | None:
        """Read a failure that may be missing."""
        if record is None:
            return None
        code, given = self.optional(record.code), self.terms(record.annotations)
        return Failure(
            code=code, given=given, levels=[*map(Level._make, record.levels)], **loaded(record, fields.FAILURE)
        )

    def holding(self, record: schema.ClaimRecord) -> Holding:
        """Read a claim that is held."""
        claim = read_topic(record.topic), self.arguments(record.topic, record.args)
        return Holding(claim, record.is_only_kept, record.order, record.claim_order)

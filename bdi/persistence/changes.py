"""Observes which parts of a system may have changed, and turns them into the rows of the next commit.

Marking is coarse. A marked part is described again, and written only if its record differs. If it does differ, the
parts that it is tied to are described too, since the engine changes those along with it.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from itertools import count, islice, takewhile, zip_longest
from typing import Any, NamedTuple

from bdi.beliefs.index import Fact
from bdi.beliefs.relation import Relation
from bdi.beliefs.watching import Watch
from bdi.compiler.program import Program
from bdi.core.agent_core import AgentCore
from bdi.core.failure import Failure
from bdi.core.intention import Intention
from bdi.core.scheduler import Timer
from bdi.lifecycle.goal_base import HISTORY_LENGTH
from bdi.lifecycle.goals import LiveGoal, LiveMotive
from bdi.lifecycle.options import Run
from bdi.lifecycle.reasons import Reason
from bdi.lifecycle.states import State
from bdi.messaging.directory import Directory
from bdi.messaging.mail import Mail
from bdi.messaging.mailbox import Mailbox, MemberCore
from bdi.messaging.registry import AgentRegistry
from bdi.persistence import capturing, schema
from bdi.persistence.capturing import AgentRecords
from bdi.persistence.rows import Changes, RowWriter
from bdi.persistence.writing_goals import GoalWriter
from bdi.store import RowKey
from bdi.terms.term import Container, Terms
from bdi.trace.observer import Observer


class PlainCall(NamedTuple):
    """A plain action that an intention is about to call. Its record says that the action is in flight."""

    intention: Intention
    name: str
    args: Terms


class SystemChanges(Observer):
    """Tracks the changes to a whole system. It observes the scheduler, and has an `AgentChanges` for each agent."""

    def __init__(self, registry: AgentRegistry) -> None:
        self._registry = registry
        self._rows = RowWriter()
        self.agents: dict[object, AgentChanges] = {}
        """By their cores."""
        self.changed: dict[AgentChanges, None] = {}
        self.shared_parts: dict[int, object] = {}
        """The containers, or the directory, that have changed."""
        self._joining: dict[AgentChanges, None] = {}
        self._left: list[AgentChanges] = []
        self._timers = [(timer, timer.callback, timer.argument) for timer in registry.scheduler.pending()]
        self._services: list[str] = []
        self._system: dict[str, Any] | None = None
        self.attach(registry.scheduler)
        for member in registry.members.values():
            self.add(member)

    def stop(self) -> None:
        """Stop observing."""
        self.detach(self._registry.scheduler)
        for member in self._registry.members.values():
            self.agents[member].detach(member)

    def add(self, member: MemberCore) -> None:
        """Observe a new agent. It must have no managed goal yet, and gets rows once `start` has been called."""
        self.agents[member] = AgentChanges(self, member)

    def start(self, member: MemberCore) -> None:
        """Have all of an agent's records written."""
        self._joining[agent := self.agents[member]] = None
        agent.part_changed(member, member.mailbox)  # now, since by the commit it may have taken its mail out to read

    def remove(self, member: MemberCore) -> None:
        """Have the rows of an agent that has left deleted."""
        agent = self.agents.pop(member)
        agent.detach(member)
        self._left.append(agent)
        self._joining.pop(agent, None)
        self.changed.pop(agent, None)

    def timer_changed(self, timer: Timer) -> None:
        self._timers.append((timer, timer.callback, timer.argument))

    def collect(self, call: PlainCall | None = None) -> Changes:
        """Return the rows that have changed since this was last called."""
        rows, registry = self._rows, self._registry
        if self._timers:
            self._take_timers()
        if self._joining or self._left or self._system is None:
            self._write_members()
        changed, self.changed = self.changed, {}
        for agent in changed:
            if agent.is_stored:
                agent.write(rows, call)
        while self.shared_parts:
            if isinstance(part := self.shared_parts.popitem()[1], Directory):
                self._write_services()
            else:
                rows.note_changed(part)
        rows.write_shared()
        # The passing of time alone is no reason to commit.
        before, self._system = self._system, capturing.system_counters(registry)
        if rows.has_changes or before != self._system:
            # In the middle of a round, the order of those that are awake is not known, and they may be many.
            awake = [] if call else capturing.awake_names(registry)
            awake = [name for name in awake if self.agents[registry.members[name]].is_stored]
            rows.put(("", "system", ""), capturing.system_record(registry, self._system, [], awake, []))
        return rows.take()

    def _take_timers(self) -> None:
        timers, self._timers = self._timers, []
        for timer, callback, argument in timers:
            member, part = capturing.owner_of(timer, callback, argument)
            if member in self.agents:
                self.agents[member].part_changed(member, part)  # type: ignore[arg-type]
            elif (record := capturing.stop_record(timer)) is not None:
                self._rows.put(("", "timers", str(timer.order)), record)
            elif member is None:
                self._rows.delete(("", "timers", str(timer.order)))

    def _write_members(self) -> None:
        for agent in self._left:
            agent.delete_all(self._rows)
        for agent in self._joining:
            agent.mark_all()
        self._left, self._joining = [], {}
        names = [name for name, member in self._registry.members.items() if self.agents[member].is_stored]
        self._rows.put(("", "system", "agents"), {"agents": names, "departed": self._registry.departed})
        self._write_services()

    def _write_services(self) -> None:
        services = capturing.service_records(self._registry)
        for name in self._services:
            if name not in services:
                self._rows.delete(("", "services", name))
        for name, record in services.items():
            self._rows.put(("", "services", name), record)
        self._services = list(services)


class AgentChanges(Observer):
    """Tracks the changes to one agent."""

    def __init__(self, system: SystemChanges, member: MemberCore) -> None:
        self._system, self._member, self._name = system, member, member.name
        self.is_stored = False
        self.turn: Intention | None = None
        """The intention that is taking its turn."""
        self.is_step = False
        """The action that is about to be called is a step, and not part of a condition."""
        self._marked: dict[Any, None] = {}
        self._keys: dict[Any, RowKey] = {}
        """For each part that has a row."""
        self._facts: dict[Fact, Relation] = {}
        self._relations: dict[str, tuple[Relation, int]] = {}
        self._mail: deque[tuple[int, Mail]] = deque()
        """The unread messages with their keys, including those that the mailbox has taken out to read."""
        self._new_mail = 0
        self._read_mail: list[int] = []
        self._history: deque[tuple[int, int]] = deque()
        """The key and the length of each row."""
        self._serial = count()
        self._history_length = self._last_intention = self._newest_fact = self._moves = 0
        self._newest_move: object = None
        self._program: object = None
        self._random: object = None
        self.attach(member)

    # The hooks.

    def part_changed(self, core: AgentCore, part: Any) -> None:
        self._system.changed[self] = None
        if isinstance(part, Container | Directory):
            self._system.shared_parts[id(part)] = part
        elif isinstance(part, Mailbox):
            self._renumber_mail(len(self._mail), part.unread)
        elif part is not None:
            self._marked[part] = None

    def belief_changed(
        self, core: AgentCore, change: str, relation: Relation, fact: Fact, annots: Terms, is_believed: bool, last: bool
    ) -> None:
        self._facts[fact] = relation
        self._system.changed[self] = None

    def goal_changed(self, core: AgentCore, goal: LiveGoal, previous: State | None, reason: Reason, now: float) -> None:
        self._marked[goal] = self._marked[goal.suspended_by] = self._system.changed[self] = None

    def intention_changed(self, core: AgentCore, intention: Intention) -> None:
        self._marked[intention] = self._system.changed[self] = None

    def intention_ending(self, core: AgentCore, intention: Intention, failure: Failure | None) -> None:
        marked = self._marked
        marked[intention] = marked[intention.owner] = marked[intention.parent] = self._system.changed[self] = None

    def turn_started(self, core: AgentCore, intention: Intention) -> None:
        self.turn = intention

    def turn_ended(self, core: AgentCore, intention: Intention) -> None:
        self.turn = self._marked[intention] = self._system.changed[self] = None

    def cycle_ended(self, core: AgentCore, turns: Sequence[Intention]) -> None:
        self._system.changed[self] = None

    def action_started(self, core: AgentCore, name: str, args: Terms) -> None:
        self.is_step = True

    def message_received(self, core: AgentCore, mail: Mail) -> None:
        unread, behind = self._member.mailbox.unread, 0
        while unread[-1 - behind] is not mail:  # it arrived before these, so they need later keys
            behind += 1
        self._renumber_mail(behind, unread[-1 - behind :])
        self._system.changed[self] = None

    def message_read(self, core: AgentCore, mail: Mail) -> None:
        while self._mail:  # an interrupted round may have passed some over
            key, first = self._mail.popleft()
            if self._new_mail > len(self._mail):
                self._new_mail -= 1
            else:
                self._read_mail.append(key)
            if first is mail:
                break
        mailbox = self._member.mailbox
        self._marked[mailbox.registry.questions.get(mail.in_reply_to)] = None
        self._marked[mailbox.delegated_goals.get(mail.id)] = self._system.changed[self] = None

    def message_sent(self, core: AgentCore, receiver: str, mail: Mail) -> None:
        if mail.id and (delegation := self._member.mailbox.registry.delegations.get(mail.id)) is not None:
            self.part_changed(core, delegation if delegation.core is core else None)

    def _renumber_mail(self, replaced: int, mail: list[Mail]) -> None:
        """Put these messages, with new keys, in place of so many of the latest."""
        for _ in range(min(replaced, len(self._mail))):
            key = self._mail.pop()[0]
            if self._new_mail:
                self._new_mail -= 1
            else:
                self._read_mail.append(key)
        self._mail += [(next(self._serial), each) for each in mail]
        self._new_mail += len(mail)

    # Writing.

    def mark_all(self) -> None:
        """Have every record of the agent written. It has no rows yet."""
        member = self._member
        self.is_stored = True
        self._marked |= dict.fromkeys(capturing.parts_of(member))
        self._facts = {fact: relation for relation in member.beliefs.values() for fact in relation}
        self._system.changed[self] = None

    def delete_all(self, rows: RowWriter) -> None:
        """Delete every row of the agent."""
        if self.is_stored:
            rows.delete_agent(self._name)
            facts = {fact: relation for relation in self._member.beliefs.values() for fact in relation}
            for fact, relation in (facts | self._facts).items():
                rows.delete(self._key_of_fact(relation, fact))

    def write(self, rows: RowWriter, call: PlainCall | None) -> None:
        """Write the records that have changed."""
        member, name = self._member, self._name
        has_learned = self._has_learned(rows)
        records = AgentRecords(member, rows.writer)
        if has_learned:
            rows.put((name, "program", ""), records.out.program())
        rows.put((name, "agent", ""), records.out.agent())
        if member.generator is not None and (state := member.generator.getstate()) != self._random:
            self._random = state
            rows.put((name, "random", ""), state)
        self._write_parts(rows, records, call)
        self._write_predicates(rows, has_learned=has_learned)
        if self._facts:
            self._write_beliefs(rows, records)
        if self._new_mail or self._read_mail:
            self._write_mail(rows, records)
        if records.goals is not None:
            self._write_lifecycle(rows, records.goals)

    def _has_learned(self, rows: RowWriter) -> bool:
        """Return True if the record of the program may have changed. The keys of its plans may have, too."""
        member, program = self._member, self._member.program
        if program in self._marked:
            rows.writer.programs.pop(program, None)
            self._marked |= dict.fromkeys(self._keys)
            self._program = None
        before, self._program = self._program, (program, len(program._announced), member.actions, member.made_from)
        return before != self._program

    def _write_parts(self, rows: RowWriter, records: AgentRecords, call: PlainCall | None) -> None:
        marked, self._marked = self._marked, {}
        marked |= dict.fromkeys(self._changed_without_notice(records))
        parts: dict[Any, None] = {}
        for each in marked:
            if type(each) is tuple:  # the argument of the timer for a belief that lasts
                self._facts[each[1]] = each[0]
            else:
                parts[_part_for(each)] = None
        pending, written, gone = list(parts), set(), []
        for part in pending:
            old_key, entry = self._keys.get(part), records.entry(part)
            if entry is None:
                if old_key is None:
                    continue
                del self._keys[part]
                gone.append(old_key)
                is_changed = True
            else:
                table, number, record = entry
                if call is not None and part is call.intention:
                    record.wait = records.out.action(call.name, call.args)
                key = self._keys[part] = self._name, table, str(number)
                written.add(key)
                gone += [old_key] if old_key is not None and old_key != key else []
                is_changed = rows.put(key, record)
                if _is_unsettled(record):
                    self._marked[part] = None
            for other in _tied_to(part) if is_changed or type(part) is Intention else ():
                if other not in parts:
                    parts[other] = None
                    pending.append(other)
        for key in gone:
            if key not in written:  # or a new part has taken the key
                rows.delete(key)
        self._marked |= dict.fromkeys(self._member.stale_waits)
        if self._marked:
            self._system.changed[self] = None

    def _changed_without_notice(self, records: AgentRecords) -> Iterator[object]:
        """Yield the parts that are cheaper to find here than to report through a hook."""
        member = self._member
        yield from takewhile(lambda each: each.id > self._last_intention, reversed(member.intentions.values()))
        self._last_intention = member._last_id
        yield from member.stale_waits
        if self.turn is not None:
            yield from (self.turn, member.intention)
        if records.goals is not None:
            yield from [message.goal for message in records.goals.engine.messages]

    def _write_predicates(self, rows: RowWriter, *, has_learned: bool) -> None:
        beliefs, known = self._member.beliefs, self._relations
        new = [*takewhile(lambda each: known.get(each.key, (None,))[0] is not each, reversed(beliefs.values()))]
        if has_learned or len(known) + len(new) != len(beliefs):  # or some were swept away
            for key in known.keys() - beliefs.keys():
                rows.delete((self._name, "predicates", key))
            known.clear()
            new = [*reversed(beliefs.values())]
        for relation in reversed(new):
            known[relation.key] = relation, len(known)
        appended_to = {relation.key for fact, relation in self._facts.items() if fact.order > 0}
        for key in (*[relation.key for relation in new], *appended_to):
            if key in known:
                rows.put((self._name, "predicates", key), capturing.predicate_record(*known[key]))

    def _write_beliefs(self, rows: RowWriter, records: AgentRecords) -> None:
        facts, self._facts, believed = self._facts, {}, []
        for fact, relation in facts.items():
            if relation.find(fact.args) is fact:
                believed.append((relation, fact))
            elif fact.order >= self._newest_fact:  # or it came and went between two commits
                rows.delete(self._key_of_fact(relation, fact))
        for relation, fact in believed:
            rows.put(self._key_of_fact(relation, fact), records.out.beliefs(relation, (fact,))[0])
        self._newest_fact = self._member.beliefs.front.order

    def _key_of_fact(self, relation: Relation, fact: Fact) -> RowKey:
        return self._name, "beliefs", f"{relation.key} {fact.order}"

    def _write_mail(self, rows: RowWriter, records: AgentRecords) -> None:
        for key in self._read_mail:
            rows.delete((self._name, "mail", str(key)))
        for key, mail in islice(reversed(self._mail), self._new_mail):
            rows.put((self._name, "mail", str(key)), records.out.mail(mail))
        self._read_mail, self._new_mail = [], 0

    def _write_lifecycle(self, rows: RowWriter, goals: GoalWriter) -> None:
        name, engine = self._name, goals.engine
        rows.put((name, "lifecycle", ""), goals.lifecycle())
        for place, message in zip_longest(range(max(self._moves, len(engine.messages))), engine.messages):
            if message is not None and (move := goals.move(message)) is not None:
                rows.put((name, "moves", str(place)), move)
            else:
                rows.delete((name, "moves", str(place)))
        self._moves = len(engine.messages)
        if new := [*takewhile(lambda each: each is not self._newest_move, reversed(engine.history))]:
            self._newest_move, key = new[0], next(self._serial)
            rows.put((name, "history", str(key)), goals.history(reversed(new)))
            self._history.append((key, len(new)))
            self._history_length += len(new)
            while self._history_length - self._history[0][1] >= HISTORY_LENGTH:
                key, length = self._history.popleft()
                self._history_length -= length
                rows.delete((name, "history", str(key)))


def _part_for(thing: Any) -> object:
    """Return the part whose record has this object in it."""
    if isinstance(thing, Intention | LiveGoal | LiveMotive | Watch | Program):
        return thing
    return thing.goal if isinstance(thing, Run) else getattr(thing, "intention", thing)


def _tied_to(part: object) -> Iterable[object]:
    """List the parts that the engine may change along with this one."""
    if isinstance(part, Intention):
        return (part.owner.goal,) if isinstance(part.owner, Run) else ()
    if isinstance(part, LiveGoal):
        return [*part.parents, *part.children, part.motive, part.suspended_by]
    return (part.active,) if isinstance(part, LiveMotive) else ()


def _is_unsettled(record: object) -> bool:
    """Return True if the record has something that the engine will undo within a cycle, and not report."""
    if isinstance(record, schema.IntentionRecord):
        return record.turn == "next"
    return isinstance(record, schema.GoalRecord) and any(each.is_late for each in record.blockages)

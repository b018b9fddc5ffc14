"""Makes an agent's motives and managed goals from their records, and rebuilds its queues, claims and wait queues."""

from __future__ import annotations

from graphlib import CycleError, TopologicalSorter
from operator import attrgetter
from typing import Any

from bdi.beliefs.watching import Watch
from bdi.compiler import frames
from bdi.compiler.sub_plans import trigger_key
from bdi.core.intention import Intention
from bdi.lifecycle import reasons
from bdi.lifecycle.claims import ClaimGraph, Holding, Role, Rule, Want, claim_of
from bdi.lifecycle.goals import Handler, LiveGoal, LiveMotive
from bdi.lifecycle.messages import (
    Created,
    End,
    GoalMessage,
    HandlerOverdue,
    InConditionFalse,
    MakeNew,
    MakeReady,
    PlanEnded,
    PlanFailed,
    PostedAgain,
    Regroup,
    Review,
    RunMessage,
    Suspend,
    TurnUrgent,
    Unsuspend,
)
from bdi.lifecycle.options import Option, Run, run_of
from bdi.lifecycle.reasons import Label, Reason
from bdi.lifecycle.states import ACTIVE, NEW, PREVENTED, READY, SUSPENDED, State
from bdi.lifecycle.subgoals import ChildWait
from bdi.lifecycle.wait_queues import QueueEntry, QueueKey, WaitQueues, queue_key
from bdi.messaging.delegation import DelegatedGoal, Delegation
from bdi.persistence import fields, schema
from bdi.persistence.edits import successors
from bdi.persistence.fields import InvalidStateError, as_kind, loaded, read_topic, require
from bdi.persistence.reading import AgentReader, Reader
from bdi.persistence.reading_intentions import ended_intention
from bdi.terms.keys import key_arity

# The engine tells these from others by identity.
_REASONS = {reason.kind: reason for reason in (reasons.TARGET_HOLDS, reasons.DROP_HOLDS)}
_MESSAGES: dict[str, type[GoalMessage]] = {
    each.kind: each
    for each in (
        *(End, MakeNew, MakeReady, Created, TurnUrgent, Suspend, Unsuspend, HandlerOverdue, Review, Regroup),
        *(InConditionFalse, PlanEnded, PlanFailed, PostedAgain),
    )
}


def link_waiting_intentions(reader: AgentReader, goals: dict[int, LiveGoal]) -> None:
    """Link each intention that waits for a subgoal, or has delegated, to what it inherits from."""
    member, waits = reader.member, []
    delegated_goals: dict[Intention, DelegatedGoal | None] = {}
    for number, record in reader.each("intentions"):
        intention = member.intentions[number]
        if intention.parent is not None:
            require(intention.owner is None, "a strand is a plan's own intention")
            intention.owner = intention.parent.owner
        delegated = delegated_goals[intention] = (
            delegated_goals[intention.parent]
            if intention.parent
            else member.mailbox.delegated_intentions.get(intention)
        )
        if isinstance(record.wait, schema.SubgoalWaitRecord):
            event = frames.event_of(intention.frame)
            child, is_need = goals[record.wait.goal], record.frames and record.frames[-1].kind == "need posted"
            require(is_need or (event and event.key() == child.spec.key), "it waits for a subgoal that it didn't post")
            engine = member.lifecycle.ensure_engine()
            wait = intention.wait = ChildWait(engine, engine.handlers, intention, delegated)
            wait.core, wait.order, wait.child = member, reader.order(record.wait.order), child
        elif isinstance(intention.wait, Delegation):
            intention.wait.principal = run.goal if (run := run_of(intention)) else delegated
        posted = [frame for frame in record.frames[-1:] if frame.kind == "need posted"]
        require(not posted or isinstance(intention.wait, ChildWait), "it has posted a need, and doesn't wait for it")
        waits += [intention.wait] if isinstance(intention.wait, ChildWait | Delegation) else []
    for tie in sorted(waits, key=attrgetter("order")):
        if isinstance(tie, ChildWait):
            tie.attach(tie.child)
        elif tie.principal is not None:
            tie.principal.revision_callbacks = tie.principal.revision_callbacks or {}
            tie.principal.revision_callbacks[tie.revise] = None
    try:
        TopologicalSorter({goal: goal.children for goal in goals.values() if goal.children}).prepare()
    except CycleError:
        raise InvalidStateError("a goal is its own subgoal") from None


def link_agents(reader: Reader, system: schema.SystemRecord, agents: dict[str, GoalReader]) -> None:
    """Finish reading the agents' goals: make the ties between agents, and fill the claims and open the wait queues."""
    holdings: dict[ClaimGraph[Any], list[tuple[Any, Holding]]] = {}
    for each in agents.values():
        each.link(agents)
        for graph, holder, holding in each.holdings:
            holdings.setdefault(graph, []).append((holder, holding))
    for graph, held in holdings.items():
        graph.restore(held)
    reader.place = ("system", "unblocked")
    for name, number, place in system.unblocked:
        agents[name].open_queue(number, place)
    # Latecomers join once the queues that they are late for have opened.
    late = [entry for each in agents.values() for entry in each.late]
    for entry in late:
        entry.is_late = entry.queue.is_open
    for queue in {entry.queue: None for entry in late}:
        queue.latecomers = [entry for entry in queue.heap if entry.is_late]
        queue.heap = sorted([entry for entry in queue.heap if not entry.is_late])


class GoalReader:
    """Reads the lifecycle of one agent, whose intentions have been read."""

    def __init__(self, reader: AgentReader) -> None:
        self._reader, self._member = reader, reader.member
        self._engine = reader.member.lifecycle.ensure_engine()
        self.goals: dict[int, LiveGoal] = {}
        self.holdings: list[tuple[ClaimGraph[Any], LiveGoal | Handler, Holding]] = []
        """The claims of its goals and handlers, each with the graph that it belongs in."""
        self.late: list[QueueEntry] = []
        self._retired: set[str] = set()

    def read(self, record: schema.LifecycleRecord) -> None:
        """Read all of it, but for the cues, the watches and what `link_agents` does."""
        reader, engine, goals = self._reader, self._engine, self.goals
        engine.cycles, engine.is_cut = record.cycles, record.is_cut
        engine.subgoals.last_id, engine.subgoals.made = record.last_goal, record.goals_made
        held = [each for number, saved in reader.each("intentions") for each in self._handler(number, saved.handler)]
        self.holdings += [(engine.handlers._winding_down.keeper(it.claim[0]), holder, it) for holder, it in held]
        for _, motive in reader.each("motives"):
            self._motive(motive)
        for number, saved in reader.each("goals"):
            require(0 < number <= record.last_goal, "its id has not been given out")
            goals[number] = self._goal(number, saved)
        unannounced = self._read_moves()
        claims = [each for number, saved in reader.each("goals") for each in self._place(number, saved, unannounced)]
        self.holdings += [(engine.conflicts.claims.keeper(it.claim[0]), holder, it) for holder, it in claims]
        for number, saved in reader.each("intentions"):
            for kind, waiter in saved.handler.waiters if saved.handler else ():
                self._hold(
                    goals[waiter].run if kind == "goal" else self._member.intentions[waiter], self._handler_of(number)
                )
        link_waiting_intentions(reader, goals)
        self._read_queues()
        self._read_work(record)

    def link(self, agents: dict[str, GoalReader]) -> None:
        """Tie its goals to other agents' goals and handlers, which have all been read, and open its own queues."""
        for number, saved in self._reader.each("goals"):
            goal = self.goals[number]
            if (look_ahead := self._engine.group.look_ahead) is not None:
                look_ahead.contenders.add(goal)
            if saved.suspended_by is not None:
                other = agents[saved.suspended_by[0]]
                require(other is not self and goal.state is SUSPENDED, "another agent's goal can't have suspended it")
                by = goal.suspended_by = other.goals[saved.suspended_by[1]]
                other._engine.victims.setdefault(by, []).append(goal)
            for name, handler in saved.run.awaits if saved.run else ():
                self._hold(goal.run, agents[name]._handler_of(handler))
        self._reader.at("lifecycle")
        for number, place in as_kind(self._reader.state.lifecycle, schema.LifecycleRecord, "it is missing").unblocked:
            self.open_queue(number, place)

    def open_queue(self, number: int, place: int) -> None:
        """Open the wait queue in which a goal has the entry at this place."""
        self._waiters(self.goals[number]).entries[self.goals[number]][place].queue.open()

    def _handler(self, number: int, record: schema.HandlerRecord | None) -> list[tuple[Handler, Holding]]:
        if record is None:
            return []
        reader, handlers, intention = self._reader, self._engine.handlers, self._member.intentions[number]
        handler = Handler(self._member, intention, label=reader.label(record.goal), **loaded(record, fields.HANDLER))
        handler.timer = reader.timer(record.alarm, handlers._run_over, handler)
        handlers.running[intention] = handler
        intention.done_callbacks += (handlers._ended,)
        if record.is_overdue:
            handlers._overdue[handler] = None
        return [(handler, reader.holding(claim)) for claim in record.claims]

    def _handler_of(self, number: int | None) -> Handler | None:
        """Return the handler with this id, or None if it has ended."""
        intention = None if number is None else self._member.intentions.get(number)
        return None if intention is None else self._engine.handlers.running[intention]

    def _hold(self, waiter: Run | Intention | None, handler: Handler | None) -> None:
        if waiter is None or handler is None or waiter in handler.waiters:
            raise InvalidStateError("a waiter is missing, or is there twice")
        handler.waiters[waiter] = self._engine.handlers.awaited.setdefault(waiter, {})[handler] = None
        if isinstance(waiter, Intention):
            waiter.blocks += 1

    def _motive(self, record: schema.MotiveRecord) -> None:
        reader, engine, spec = self._reader, self._engine, self._reader.definitions.motives[record.declaration]
        args = reader.arguments(spec.motive.head.key, record.args)
        motive = LiveMotive(spec, args, reader.terms(record.values), **loaded(record, fields.MOTIVE))
        require(len(motive.values) in (0, len(spec.variables)), "it has the wrong number of values")
        motive.cues, motive.handler = frozenset(map(reader.terms, record.cues)), self._handler_of(record.handler)
        motive.watch = Watch(motive, engine.motives.stale_motives.mark)
        motive.cues_watch = Watch(motive, engine.commitment.stale.mark) if record.watches_cues else None
        if engine.motives.motives.setdefault((spec, args), motive) is motive:  # an edit can make two into one
            for check in record.checks:
                attrgetter(fields.MOTIVE_CHECKS[check])(engine)[motive] = None

    def _goal(self, number: int, record: schema.GoalRecord) -> LiveGoal:
        reader, spec = self._reader, self._reader.definitions.goals[record.declaration]
        args = reader.arguments(spec.key, record.args)
        goal = LiveGoal(
            core=self._member,
            id=number,
            spec=spec,
            label=Label(spec.name, args, spec.need),
            values=reader.counted(record.values, len(spec.variables), "its values"),
            args=args if record.latest_args is None else reader.arguments(spec.key, record.latest_args),
            result=args if record.result is None else reader.arguments(spec.key, record.result),
            annots=reader.annotations(record.annotations),
            reason=self._reason(record.reason),
            posters={},
            state=State(record.state),
            aims=tuple(map(self._want, record.aims)),
            failure=reader.failure(record.failure),
            serves=self._handler_of(record.serves),
            handlers=tuple(filter(None, map(self._handler_of, record.handlers))),
            host_clauses=reader.clauses(record.host_clauses) or None,
            **loaded(record, fields.GOAL),
        )
        goal.run = run = None if record.run is None else self._run(goal, record.run)
        require(not goal.is_running or (run and goal.state is ACTIVE), "it is running, but is not active with a plan")
        options = [
            self._option(each) if each else as_kind(run, Run, "it has no plan").option for each in record.options
        ]
        goal.options = tuple(options)
        if record.failed is not None:
            goal.failed = {(reader.definitions.plans[plan], *reader.terms(key)) for plan, key in record.failed}
        if record.run is not None or record.failed:
            self._retire_plans(record)
        if record.motive is not None:
            goal.motive_key = reader.definitions.motives[record.motive[0]], reader.terms(record.motive[1])
            require(goal.motive_key[0] is spec.motive, "it is for another motive than its declaration's")
        if record.is_alternative:
            self._join_motive(goal, record)
        require(
            goal.motive or not any(topic.kind == "motive" for (topic, _), _ in goal.aims), "it claims another's motive"
        )
        return goal

    def _retire_plans(self, record: schema.GoalRecord) -> None:
        """Find the successors of each plan that the goal has tried, if this edit or an earlier one took it away."""
        definitions, program = self._reader.definitions, self._member.program
        for key in [plan for plan, _ in record.failed or ()] + ([record.run.option.plan] if record.run else []):
            spec, earlier = definitions.plans[key], record.retired.get(key)
            if key not in self._retired and (spec.is_retired or earlier is not None):
                self._retired.add(key)
                spec.is_retired = id(spec.plan) not in program.table.places  # an edit may have been undone
                then = definitions.record(self._reader.state.program.outline, schema.OutlineRecord)
                spec.successors = successors(then, program, spec.plan, earlier or ()) if spec.is_retired else []

    def _join_motive(self, goal: LiveGoal, record: schema.GoalRecord) -> None:
        motive = goal.motive = self._engine.motives.motives[as_kind(goal.motive_key, tuple, "it has no motive")]
        claim = claim_of("motive", motive.spec.motive.head.key, motive.args)
        require(goal.aims[:1] == ((claim, Role.AIM),), "it doesn't claim its motive")
        motive.goals[goal] = None
        if record.awaits_rival:
            motive.dirty_urgency[goal] = None
        if goal.state is ACTIVE:
            require(motive.active is None, "two alternatives are active")
            motive.active = goal

    def _run(self, goal: LiveGoal, record: schema.RunRecord) -> Run:
        reader, option = self._reader, self._option(record.option)
        run, plan = Run(goal, option, **loaded(record, fields.RUN)), option.plan.plan
        require(not option.is_shared, "its plan has no values")
        require(run.is_launched >= run.is_going and goal.is_running >= run.is_launched, "its plan can't be going")
        bodies = plan.on_pause, plan.on_resume, plan.cleanup, plan.body if record.intention is None else None
        key = record.option.plan, record.intention is None
        reader.check_steps(key, plan, plan.file, lambda: [step for body in bodies for step in body or ()])
        require(plan.on_resume is not None or not run.owes_on_resume, "its plan has no on_resume")
        run.intention, run.setup_intention = (self._worker(run, each) for each in (record.intention, record.setup))
        option.run = None if run.intention is None else run
        if reader.state.program.host_names is None and run.intention is not None:
            # Version 1 doesn't say what the plan has called, so it may have called anything that it can.
            run.unrepeatable = self._member.unrepeatable_under(trigger_key(plan.trigger))
        run.lacked = tuple(map(tuple, record.lacked))
        if record.established is not None:
            run.established = {}
            for declaration, args, values in record.established:
                spec = reader.definitions.goals[declaration]
                run.established[spec, reader.arguments(spec.key, args)] = reader.counted(
                    values, len(spec.variables), "values"
                )
        return run

    def _worker(self, run: Run, number: int | None) -> Intention | None:
        if number is None or number not in self._member.intentions:
            return None if number is None else ended_intention(number)
        require(self._member.intentions[number].owner is None, "its intention works for another plan too")
        return self._engine.execution._work_for(run, self._member.intentions[number])

    def _option(self, record: schema.OptionRecord) -> Option:
        reader, plan = self._reader, self._reader.definitions.plans[record.plan]
        require(
            all(getattr(plan.plan, each, None) for each in record.amounts), "an option has a clause that its plan lacks"
        )
        values = () if record.values is None else reader.counted(record.values, len(plan.variables), "a plan's values")
        key, args, wants = (plan, *reader.terms(record.key)), reader.terms(record.args), map(self._want, record.wants)
        require(record.values is not None or plan.is_fixed, "an option has no values")
        return Option(plan, key, values, args, record.amounts, tuple(wants), record.reliability, record.values is None)

    def _want(self, record: schema.Want) -> Want:
        topic, args, role = record
        require(topic.startswith("resource ") == (role == "used"), "only a resource can be used")
        return (read_topic(topic), self._reader.arguments(topic, args)), Role[role.upper()]

    def _reason(self, record: schema.ReasonRecord) -> Reason:
        details = record.details | ({"failure": self._reader.failure(record.failure)} if record.failure else {})
        require("failure" not in record.details, "a reason has a failure among its details")
        require(isinstance(details.get("in_doubt", ""), str), "a reason names no action in doubt")
        require(record.kind != "out_of_patience" or type(details["patience"]) in (int, float), "patience is no number")
        return _REASONS.get(record.kind) or Reason(record.kind, details)

    def _read_moves(self) -> set[LiveGoal]:
        """Queue the messages to the goal manager. Return the goals that it has yet to hear of."""
        unannounced: set[LiveGoal] = set()
        moved: set[LiveGoal] = set()
        for _, record in self._reader.each("moves"):
            goal, kind = self.goals[record.goal], record.kind
            is_about_run = issubclass(_MESSAGES[kind], RunMessage)
            subject: Any = goal.run if is_about_run else self.goals[record.by] if record.by else None
            require(subject is not None or not is_about_run, "its goal has no plan")
            require((record.state is not None) == (kind == "DELETE"), "only a goal's end has a state")
            require((record.by is not None) == (kind == "SUSPEND"), "only a suspension is by another goal")
            require(kind != "PLAN-FAILED" or record.reason.failure, "it has no failure")
            if kind == "CREATED":
                require(goal.state is NEW and goal not in moved, "its goal has been created already")
                unannounced.add(goal)
            moved.add(goal)
            subject = State(record.state) if record.state else subject
            self._engine.messages.append(_MESSAGES[kind](goal, self._reason(record.reason), *filter(None, [subject])))
        for number, _ in self._reader.each("goals"):
            run = self.goals[number].run
            has_ended = run and any(
                each and each.has_ended for each in (run.setup_intention, None if run.has_ended else run.intention)
            )
            require(not has_ended or self.goals[number] in moved, "the intention of its plan is missing")
        return unannounced

    def _place(
        self, number: int, record: schema.GoalRecord, unannounced: set[LiveGoal]
    ) -> list[tuple[LiveGoal, Holding]]:
        """Put a goal in its queue and on its work sets. Return its claims."""
        engine, goal = self._engine, self.goals[number]
        is_waiting = goal.state is ACTIVE and not goal.is_running
        if goal not in unannounced:
            (engine.waiting if is_waiting else engine.queues[goal.state])[goal] = None
        if goal.spec.is_unique:
            key = goal.spec.topic, goal.label.args
            engine.alive[key] = (*engine.alive.get(key, ()), goal)
        if goal.state is READY:
            engine.scheduler.arrivals[goal] = None
        for check in record.checks:
            if check != "while":
                attrgetter(fields.GOAL_CHECKS[check])(engine)[goal] = None
            elif goal.run is not None:
                engine.execution.dirty_guards[goal.run] = None
        for victim in [self.goals[each] for each in record.victims]:
            engine.victims.setdefault(goal, []).append(victim)
            require(victim.state is SUSPENDED and victim is not goal, "its victim is not suspended")
            victim.suspended_by = goal
        holdings = [*map(self._reader.holding, record.claims)]
        wants = goal.aims + (goal.run.option.wants if goal.is_running and goal.run else ())
        claimed = {claim for claim, _ in wants} if goal.state is ACTIVE else set()
        require(claimed == {each.claim for each in holdings}, "it doesn't hold what it claims")
        return [(goal, each) for each in holdings]

    def _read_queues(self) -> None:
        for number, saved in self._reader.each("goals"):
            goal = self.goals[number]
            if saved.blockages:
                require(goal.state in (PREVENTED, ACTIVE) and not goal.is_running, "it is blocked, and doesn't wait")
                entries = tuple(
                    [self._waiters(goal).enter(goal, *self._queue_key(goal, each)) for each in saved.blockages]
                )
                self._waiters(goal).entries[goal] = entries
                self.late += [entry for entry, each in zip(entries, saved.blockages, strict=True) if each.is_late]

    def _waiters(self, goal: LiveGoal) -> WaitQueues:
        return self._engine.blocked if goal.state is ACTIVE else self._engine.prevented

    def _queue_key(self, goal: LiveGoal, record: schema.BlockageRecord) -> tuple[Want, QueueKey]:
        want, arity = self._want(record.want), key_arity(record.topic)
        places = None if record.places is None else tuple(record.places)
        require(all(place < arity for place in places or ()), "it waits for an argument that the claim lacks")
        rule = Rule(read_topic(record.topic), places, self._reader.terms(record.values), record.rule)
        only = {"common": None, "goal": goal, "motive": goal.motive}.get(record.queue, record.queue)
        return want, queue_key(goal, rule, want[1], only)

    def _read_work(self, record: schema.LifecycleRecord) -> None:
        reader, engine, plans = self._reader, self._engine, self._reader.definitions.plans
        engine.plans.experience = {plans[key]: each for key, each in record.experience.items() if plans[key].learns}
        require(all(0 < trials >= wins for wins, trials in record.experience.values()), "a plan has too few trials")
        engine.execution.starting |= dict.fromkeys(filter(None, [self.goals[number].run for number in record.starting]))
        for number, saved in reader.each("goals") if record.has_stale_answers else ():
            for name in [name for name, how in saved.conditions.items() if how == "shared"]:
                (engine.plans.stale if name == "options" else engine.monitor.dirty_outcomes)[self.goals[number]] = None
        reader.at("lifecycle")
        suspects = [
            self.goals[number] if kind == "goal" else self._handler_of(number) for kind, number in record.suspects
        ]
        engine.scheduler.suspects |= dict.fromkeys(filter(None, suspects))
        reader.at("history")
        for move in reader.state.history:
            before = (
                State(move.before) if move.before else None,
                self._reason(move.reason_before) if move.reason_before else None,
            )
            after = State(move.after), self._reason(move.reason)
            engine.history.append((move.time, move.goal, reader.label(move.label), *before, *after))

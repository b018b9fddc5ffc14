"""Runs a random program on a script, and checks the lifecycle's invariants after every cycle.

Conflicts and applicable plans are worked out here from the program's own data, by brute force. The engine is
asked only what state things are in.
"""

import collections
import functools
import itertools
import math
import threading

from random_programs import ACTIONS, apply_input

import bdi
from bdi import State
from bdi.trace.subscribers import Publisher

MAX_EVENTS_IN_A_CYCLE = 5000
MAX_CYCLES_WITHOUT_A_STEP = 300
MAX_CYCLES = 1500
MAX_GOALS = 60
LAST_SECONDS = 140


class Broken(BaseException):
    """Not an `Exception`, which the agent would take for a failure of one of its plans."""


class RanAway(BaseException):
    """The program itself keeps busy for ever, or keeps making goals. That is no fault of the engine's."""


def require(condition, invariant, *subjects):
    if not condition:
        raise Broken(f"{invariant}: {subjects}")


def is_engine_error(message):
    """Python's exceptions become failures of plans, under their own names. These programs cause none."""
    return "Error" in message or "in a clause of" in message


@functools.cache
def inconsistent(one, other):
    if any(one.startswith(key) and other.startswith(key) for key in ("at(", "in(a,")):
        return one != other
    pairs = ((one, other), (other, one))
    return any(a in (f"not {b}", f"~{b}") or (a.startswith("hot") and b.startswith("cold")) for a, b in pairs)


def any_inconsistent(ones, others):
    return any(inconsistent(one, other) for one in ones for other in others)


def ancestors(goal):
    parents = {poster.parent for poster in goal.posters if poster.parent}
    return parents.union(*map(ancestors, parents)) if parents else parents


def related(one, other):
    return one is other or one in ancestors(other) or other in ancestors(one)


class Oracle:
    def __init__(self, program, library, **options):
        self.program = program
        self.agent = bdi.Agent(library, **(options or {"clock": "virtual"}))
        self.core = self.agent.core
        self.have_handlers_subgoals = any("!" in str(plan.clauses) for plan in program.plans.values())
        self.cycles_left = iter(range(MAX_CYCLES))
        self.events = []
        self.believed = set()
        self.states = {}
        self.calls = collections.Counter()
        self.activated_after = {}
        self.events_in_cycle = self.cycles_without_a_step = 0
        Publisher(self.note).attach(self.core)  # a subscriber's failed check would only be logged
        for name in ACTIONS:
            self.agent.action(lambda plan, name=name: self.act(name, str(plan)), name=name)
        self.engine = self.core.lifecycle.ensure_engine()
        schedule = self.engine.scheduler.schedule

        def schedule_and_check(budget):
            schedule(budget)
            require(not self.engine.queues[State.READY], "no goal is left Ready", self.engine.queues[State.READY])

        self.engine.scheduler.schedule = schedule_and_check

    def play(self, script):
        for seconds, kind, argument in script:
            if seconds:
                self.run_for(seconds)
            apply_input(self.agent, kind, argument)
        self.run_for(10)
        self.agent.believe("over")
        for place, goal in enumerate(self.engine.goals()):
            if goal.is_held:
                apply_input(self.agent, "hold", place)
        self.run_for(LAST_SECONDS)
        self.check_no_deadlock()
        for _ in range(20):
            for place in range(len(self.engine.goals())):
                apply_input(self.agent, "drop", place)
            self.run_for(LAST_SECONDS)
            if not self.engine.goals():
                self.check_nothing_is_left()
                break
        return self.events

    def run_for(self, seconds):
        clock, scheduler = self.agent.system.clock, self.agent.system.scheduler
        end = clock.now() + seconds
        while True:
            self.settle()
            due = min(scheduler.next_time(), end)
            if due <= clock.now() and scheduler.next_time() > clock.now():
                return
            clock.wait_until(due, threading.Event())

    def settle(self):
        self.cycles_without_a_step = 0
        for _ in self.cycles_left:
            self.events_in_cycle = 0
            self.cycles_without_a_step += 1
            is_busy = self.agent.step()
            require(self.cycles_without_a_step < MAX_CYCLES_WITHOUT_A_STEP, "the agent goes idle")
            goals = self.engine.goals()
            if len(goals) + len(self.engine.handlers.running) > MAX_GOALS:
                break
            self.check_no_conflict(goals)
            if not is_busy:
                return self.check_at_rest(goals)
        raise RanAway

    # What the program says.

    def holds(self, literals):
        return all((each.removeprefix("not ") in self.believed) != each.startswith("not ") for each in literals)

    def declaration(self, goal):
        return None if goal.spec.need else self.program.goals[goal.label.name]

    def target(self, goal):
        return self.declaration(goal).target if not goal.spec.need else [str(goal.label).removeprefix("needs ")]

    def motive(self, goal):
        """A subgoal of one of its motive's goals is no alternative to it."""
        own = getattr(self.declaration(goal), "motive", "")
        return own and (
            "" if own in [getattr(self.declaration(each), "motive", "") for each in ancestors(goal)] else own
        )

    def plan(self, goal):
        return self.program.plans[goal.run.option.plan.reference["name"]]

    def uses(self, plan):
        return {*plan.uses, *self.program.goals[plan.goal].uses}

    def options(self, goal):
        now, failed = self.core.now(), {key[0].reference["name"] for key in goal.failed or ()}
        for plan in self.program.plans.values() if now >= goal.begin else ():
            takes = plan.clauses.get("takes", 0)
            if goal.run and plan is self.plan(goal):
                applies, takes = goal.run.has_ended or self.holds(plan.kept), takes * goal.run.share_left()
            else:
                is_relevant = self.target(goal)[0] in plan.ensures if goal.spec.need else plan.goal == goal.label.name
                applies = is_relevant and plan.name not in failed and self.holds(plan.context + plan.kept)
            if applies and now <= goal.deadline - takes:
                yield plan

    def excludes(self, goal, plan, other):
        """Whether an Active goal rules out this plan for the goal, leaving resources aside."""
        if related(goal, other):
            return False
        names = goal.label.name, other.label.name
        if names in self.program.conflicts or names[::-1] in self.program.conflicts:
            return True
        if self.motive(goal) and self.motive(goal) == self.motive(other):
            return True
        if not other.is_running:
            return any_inconsistent(self.target(goal), self.target(other))
        ours, theirs = plan.ensures + self.target(goal), self.plan(other).ensures + self.target(other)
        return any_inconsistent(ours, theirs + self.plan(other).kept) or any_inconsistent(plan.kept, theirs)

    def users(self, resource, goals):
        return {goal for goal in goals if goal.is_running and resource in self.uses(self.plan(goal))}

    def is_over_capacity(self, resource, users):
        return sum(not ancestors(user) & users for user in users) > self.program.capacities[resource]

    def blockers(self, goal, plan, goals):
        found = {other for other in goals if other.state is State.ACTIVE and self.excludes(goal, plan, other)}
        for resource in self.uses(plan):
            if self.is_over_capacity(resource, self.users(resource, goals) | {goal}):
                found |= self.users(resource, goals)
        return found

    # The invariants.

    def note(self, event):
        self.events.append(event)
        self.events_in_cycle += 1
        require(self.events_in_cycle < MAX_EVENTS_IN_A_CYCLE, "the filter comes to an end")
        if isinstance(event, bdi.BeliefEvent):
            self.cycles_without_a_step = 0
            belief = event.belief.partition("[")[0].replace('"', "")
            (self.believed.add if event.change == "+" else self.believed.discard)(belief)
        elif isinstance(event, bdi.GoalEvent):
            last = self.states.get(event.id)
            require(last == event.previous and not (last and last.has_ended), "a goal ends at most once", event)
            self.states[event.id] = event.state
        if reason := getattr(event, "reason", None):
            require(
                not is_engine_error(reason.get("failure", {}).get("message", "")), "the engine raises nothing", event
            )
            if reason["kind"] in ("free_plan", "urgent", "better_alternative"):
                self.activated_after[event.id] = set(self.engine.handlers.running)
        require(not is_engine_error(getattr(event, "message", "")), "the engine raises nothing", event)

    def act(self, action, name):
        self.calls[action, name] += 1
        self.cycles_without_a_step = 0
        if action == "cleaned":
            require(self.calls[action, name] <= self.calls["begin", name], "cleanup runs once", name)
            return
        plan, goal = self.program.plans[name], self.core.intention.owner.goal
        require(goal.state is State.ACTIVE and goal.is_running, "only a running goal takes steps", goal)
        require(self.holds(plan.kept), "no step is taken while its in-condition is false", goal)
        if self.engine.handlers.running and not self.have_handlers_subgoals:
            self.check_handlers_came_first(goal, plan)

    def check_handlers_came_first(self, goal, plan):
        lines = str(self.program).splitlines()
        for intention, handler in self.engine.handlers.running.items():
            is_excused = handler.is_overdue and goal.is_urgent
            if handler.clause in ("cleanup", "on_pause") and intention in self.activated_after[goal.id]:
                old = self.program.plans[lines[handler.line - 1].split()[0][1:]]
                shared = [each for each in self.uses(old) & self.uses(plan) if self.program.capacities[each] == 1]
                conflicts = shared or any_inconsistent(old.ensures, plan.ensures + plan.kept)
                require(is_excused or not conflicts, "a conflicting plan's handlers finish first", goal, old.name)

    def check_no_conflict(self, goals):
        active = [goal for goal in goals if goal.state is State.ACTIVE]
        for one, other in itertools.combinations(active, 2):
            if one.is_running and other.is_running:
                require(not self.excludes(one, self.plan(one), other), "no running plans conflict", one, other)
            is_alternative = self.motive(one) and self.motive(one) == self.motive(other)
            require(not is_alternative, "a motive has one Active goal", one, other)
        for resource in self.program.capacities:
            users = self.users(resource, active)
            require(not self.is_over_capacity(resource, users), "no resource is over capacity", resource, users)

    def check_at_rest(self, goals):
        for goal in goals:
            is_finishing = goal.is_running and goal.run.is_finishing
            for ending in (self.target(goal), getattr(self.declaration(goal), "drop", ())):
                require(is_finishing or not ending or not self.holds(ending), "a goal ends on its conditions", goal)
            require(goal.deadline > self.core.now(), "a goal ends at its deadline", goal)
            require(goal.is_independent or goal.posters, "a subgoal goes when nobody waits for it", goal)
            require(goal.state is not State.READY, "no goal is left Ready", goal)
            parents = [poster.parent for poster in goal.posters]
            if not goal.is_independent and all(parent and not parent.is_running for parent in parents):
                require(goal.state is State.SUSPENDED, "a subgoal is suspended with its parents", goal)
            require(goal.is_urgent or not any(p and p.is_urgent for p in parents), "urgency is inherited", goal)
            if goal.state is State.SUSPENDED:
                self.check_suspended(goal)
            elif goal.state is State.NEW:
                require(not list(self.options(goal)), "a goal with a plan is not New", goal)
            elif not goal.is_running:
                self.check_blocked(goal, goals)

    def check_suspended(self, goal):
        by = goal.suspended_by
        has_blocker = by is not None and not by.state.has_ended and (by.state is State.ACTIVE or by.serves)
        # A goal that has stepped back for a handler's subgoal still blocks those that stepped back for it.
        has_blocker = has_blocker or (goal.reason.kind == "deadlock" and by is not None and self.is_coming_back(by))
        is_paused = not goal.is_independent and all(poster.intention.pauses for poster in goal.posters)
        require(has_blocker or is_paused or goal.is_held, "a Suspended goal has a live blocker", goal)

    def is_coming_back(self, goal):
        return goal.is_interrupted and (goal.state is State.PREVENTED or goal.suspended_by is not None)

    def check_blocked(self, goal, goals):
        options = list(self.options(goal))
        require(options or goal.state is State.ACTIVE, "a Prevented goal has a plan", goal)
        if goal.reason.kind == "gives_way" and not all(self.blockers(goal, plan, goals) for plan in options):
            return self.check_gives_way(goal, options)
        for plan in options:
            require(self.blockers(goal, plan, goals), "a blocked goal has a live blocker", goal, plan.name)
        if options:
            verdict = self.engine.filter.decide(goal)
            # A further blocker can move an urgent goal from step 2 to step 4. Nothing promises to wake it for that.
            has_moved_on = verdict.kind == "BEST-T-GS" and goal.reason.kind in ("committed", "worse_alternative")
            is_excused = has_moved_on or goal.reason.kind == "going_round"
            # What the look-ahead expects changes as time passes, and it looks again only at set times.
            is_excused |= goal.reason.kind in ("gives_way", "can_wait", "costs_more")
            require(verdict.kind == "PREVENTED" or is_excused, "no wake-up is lost", goal, verdict.kind)
        return None

    def check_gives_way(self, goal, options):
        """A free plan is kept back only for another goal that has a deadline, and waits for a plan with `takes`."""
        is_timed = goal.deadline < math.inf and all("takes" in plan.clauses for plan in options)
        require(is_timed and not goal.has_stated_urgency, "only a goal whose times are known gives way", goal)
        waiting = [other for other in self.engine.prevented.entries if other is not goal and other.deadline < math.inf]
        blocked = [each for other in waiting for each in other.core.lifecycle.engine.conflicts.candidates(other)]
        ends = [it.run.expected_end for each in blocked for it in each.blockers if it.is_running]
        require(min(ends, default=math.inf) < math.inf, "a goal gives way to one that has a live blocker", goal)

    def check_no_deadlock(self):
        """Once nothing more can happen, whatever waits is waiting, in the end, for a belief."""
        if self.agent.system.scheduler.next_time() < math.inf:
            return
        goals = self.engine.goals()
        waits = {goal: self.awaited(goal, goals) for goal in goals}
        waits |= {intention: self.awaited_by(intention) for intention in self.core.intentions.values()}
        while leaves := {each for each, awaited in waits.items() if not awaited & waits.keys()}:
            waits = {each: awaited for each, awaited in waits.items() if each not in leaves}
        require(not waits, "there is no deadlock", *waits)

    def awaited(self, goal, goals):
        if goal.is_running:
            return {goal.run.setup_intention or goal.run.intention} | self.awaited_by(goal.run)
        if goal.state is State.SUSPENDED:
            return {goal.suspended_by}
        return set().union(*[self.blockers(goal, plan, goals) - ancestors(goal) for plan in self.options(goal)])

    def awaited_by(self, waiter):
        child = getattr(getattr(waiter, "wait", None), "child", None)
        return {child, *[handler.intention for handler in self.engine.handlers.awaited.get(waiter, ())]}

    def check_nothing_is_left(self):
        engine = self.engine
        kept = [
            engine.alive,
            engine.victims,
            engine.conflicts.claims.graph(),
            engine.conflicts.claims.held(),
            engine.generator.cues,
        ]
        kept += [engine.prevented.by_key, engine.blocked.by_key]
        if look_ahead := engine.group.look_ahead:
            kept += [look_ahead.contenders.entries, look_ahead.contenders.pools]
        kept += [motive.goals for motive in engine.motives.motives.values()]
        if not self.core.intentions:
            kept += [engine.handlers.running, engine.handlers.awaited, engine.handlers.subgoals]
            require(self.agent.system.scheduler.next_time() == math.inf, "ended goals leave no timers")
            for plan in self.program.plans.values():
                counts = self.calls["begin", plan.name], self.calls["cleaned", plan.name]
                require("cleanup" not in plan.clauses or counts[0] == counts[1], "cleanup runs once", plan.name)
        require(not any(map(len, kept)), "ended goals are forgotten", kept)


def play(program, scripts):
    """The trace for each script, or None where the program ran away. Raises AssertionError if an invariant breaks."""
    library, traces = bdi.parse(str(program)), []
    for script in scripts:
        try:
            traces.append(Oracle(program, library).play(script))
        except RanAway:
            traces.append(None)
        except Broken as broken:
            raise AssertionError(f"{broken}\n{program}\n{script}") from None
    return traces

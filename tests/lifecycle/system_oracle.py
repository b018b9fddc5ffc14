"""Random systems of agents that share resources, and the oracle's checks over all their agents at once."""

import copy
import math
import re
from dataclasses import dataclass

from oracle import (
    LAST_SECONDS,
    MAX_CYCLES,
    MAX_CYCLES_WITHOUT_A_STEP,
    MAX_GOALS,
    Broken,
    Oracle,
    RanAway,
    require,
)
from random_programs import apply_input, random_program, random_script

import bdi
from bdi.messaging.delegation import Delegation


@dataclass
class Team:
    """The programs of some agents, by name. The resources in `shared` have one capacity in all of them."""

    programs: dict
    shared: list

    def source(self, name):
        return re.sub(rf"(resource (?:{'|'.join(self.shared)}) capacity \d)", r"\1 shared", str(self.programs[name]))

    def __repr__(self):
        return "\n".join(f"// {name}\n{self.source(name)}" for name in self.programs)


def random_team(random):
    """Two to four agents. Some have the same program, and in some teams a subgoal may be delegated instead."""
    names, programs = [f"a{number}" for number in range(random.randint(2, 4))], {}
    capacities = {f"r{number}": random.choice((1, 1, 2)) for number in range(3)}
    shared = [name for name in capacities if name == "r0" or random.random() < 0.7]
    share_delegated = random.choice((0, 0, 0.5))
    for name in names:
        is_twin = programs and random.random() < 0.5
        program = programs[name] = copy.deepcopy(programs["a0"]) if is_twin else random_program(random)
        program.capacities |= {each: capacities[each] for each in shared if each in program.capacities}

    def delegated(name, step):
        def replaced(match):
            partner = random.choice([other for other in names if other != name])
            return f".delegate({partner}, {match[1]})" if random.random() < share_delegated else match[0]

        return re.sub(r"!(g\d)", replaced, step)

    for name, program in programs.items():
        for plan in program.plans.values():
            # The last step may post the plan's own goal, and delegating that would never end.
            plan.body = [*[delegated(name, step) for step in plan.body[:-1]], *plan.body[-1:]]
            plan.clauses |= {word: delegated(name, plan.clauses[word]) for word in {"cleanup"} & plan.clauses.keys()}
    return Team(programs, shared)


def random_team_script(random, team):
    """Inputs in order, each `(seconds after the last, agent, kind, argument)`. One agent may be killed."""
    scripts = {name: random_script(random, program)[:12] for name, program in team.programs.items()}
    if random.random() < 0.3:
        script = random.choice(list(scripts.values()))
        script[random.randrange(len(script)) :] = [(random.choice((0, 1)), "kill", None)]
    order = [name for name, script in scripts.items() for _ in script]
    random.shuffle(order)
    return [(seconds // 2, name, kind, value) for name in order for seconds, kind, value in [scripts[name].pop(0)]]


def apply_team_input(system, name, kind, argument):
    if kind == "kill":
        system.registry.remove(system.agents[name].core)
    else:
        apply_input(system.agents[name], kind, argument)


class Member(Oracle):
    """The oracle for one agent. For a shared resource it looks at the others too."""

    def __init__(self, whole, name, library):
        self.whole = whole
        super().__init__(whole.team.programs[name], library, name=name, system=whole.system)
        self.have_handlers_subgoals = whole.have_handlers_subgoals
        self.others_handlers = {}

    def note(self, event):
        self.whole.events.append(event)
        if not self.core.is_alive:
            return
        super().note(event)
        if getattr(event, "reason", {}).get("kind") in ("free_plan", "urgent", "better_alternative"):
            others = [each for each in self.whole.living() if each is not self]
            self.others_handlers[event.id] = [(it, h) for it in others for h in it.engine.handlers.running.values()]

    def act(self, action, name):
        super().act(action, name)
        if action == "cleaned" or self.have_handlers_subgoals:
            return
        goal, plan = self.core.intention.owner.goal, self.program.plans[name]
        alone = [
            each for each in self.uses(plan) if each in self.whole.team.shared and self.program.capacities[each] == 1
        ]
        for other, handler in self.others_handlers[goal.id]:
            if handler.clause in ("cleanup", "on_pause") and not handler.intention.has_ended:
                old = other.program.plans[str(other.program).splitlines()[handler.line - 1].split()[0][1:]]
                is_excused = (handler.is_overdue and goal.is_urgent) or other.uses(old).isdisjoint(alone)
                require(is_excused, "another agent's handlers finish first", goal, old.name)

    def users(self, resource, goals):
        if resource not in self.whole.team.shared:
            return super().users(resource, goals)
        return {user for each in self.whole.living() for user in Oracle.users(each, resource, each.engine.goals())}

    def options(self, goal):
        is_in_doubt = goal.run and goal.run.paused_in_doubt  # it was paused while it had delegated
        return [plan for plan in super().options(goal) if not is_in_doubt or plan is self.plan(goal)]

    def check_suspended(self, goal):
        by = goal.suspended_by
        # A goal also steps back for work that a handler has delegated, as it does for the handler's subgoal.
        if by is None or by.state.has_ended or not by.core.mailbox.delegated_intentions:
            super().check_suspended(goal)

    def check_blocked(self, goal, goals):
        # Only the goal manager spares a delegator. Nothing wakes an alternative when its rival's delegation returns.
        if self.whole.has_delegations and goal.reason.kind in ("blocked_by_delegator", "committed"):
            require(all(self.blockers(goal, plan, goals) for plan in self.options(goal)), "it has a live blocker", goal)
        else:
            super().check_blocked(goal, goals)

    def awaited_by(self, waiter):
        wait = getattr(waiter, "wait", None)
        if isinstance(wait, Delegation) and not waiter.pauses:
            work = self.whole.system.agents[wait.partner].core.mailbox.delegated_goals.get(wait.id)
            return super().awaited_by(waiter) | {work and work.intention}
        return super().awaited_by(waiter)


class SystemOracle:
    """Runs a team on a script, and has each agent's oracle check it after every round."""

    def __init__(self, team, libraries):
        self.team, self.system, self.events = team, bdi.System(clock="virtual"), []
        clauses = [str(plan.clauses) for program in team.programs.values() for plan in program.plans.values()]
        self.have_handlers_subgoals = any("!" in each or ".delegate" in each for each in clauses)
        self.has_delegations = ".delegate" in repr(team)
        self.rounds_left = iter(range(MAX_CYCLES))
        self.members = []
        self.members += [Member(self, name, library) for name, library in libraries.items()]
        for member in self.members:
            member.settle = self.settle

    def living(self):
        return [member for member in self.members if member.core.is_alive]

    def play(self, script):
        run_for = self.members[0].run_for
        for seconds, *given in script:
            if seconds:
                run_for(seconds)
            apply_team_input(self.system, *given)
        run_for(10)
        for member in self.living():
            member.agent.believe("over")
            for place in [place for place, goal in enumerate(member.engine.goals()) if goal.is_held]:
                apply_input(member.agent, "hold", place)
        run_for(LAST_SECONDS)
        self.check_no_deadlock()
        for _ in range(20):
            for member in self.living():
                for place in range(len(member.engine.goals())):
                    apply_input(member.agent, "drop", place)
            run_for(LAST_SECONDS)
            if not any(member.engine.goals() for member in self.living()):
                self.check_nothing_is_left()
                break
        return self.events

    def settle(self):
        for member in self.members:
            member.cycles_without_a_step = 0
        for _ in self.rounds_left:
            for member in self.members:
                member.events_in_cycle = 0
                member.cycles_without_a_step += 1
            is_busy = self.system.step()
            idle_rounds = min(member.cycles_without_a_step for member in self.members)
            require(idle_rounds < MAX_CYCLES_WITHOUT_A_STEP, "the agents go idle")
            goals = {member: member.engine.goals() for member in self.living()}
            if any(len(its) + len(member.engine.handlers.running) > MAX_GOALS for member, its in goals.items()):
                break
            for member, its in goals.items():
                member.check_no_conflict(its)
                if not is_busy:
                    member.check_at_rest(its)
            if not is_busy:
                return
        raise RanAway

    def check_no_deadlock(self):
        if self.system.scheduler.next_time() < math.inf:
            return
        waits = {}
        for member in self.living():
            goals = member.engine.goals()
            waits |= {goal: member.awaited(goal, goals) for goal in goals}
            waits |= {intention: member.awaited_by(intention) for intention in member.core.intentions.values()}
        while leaves := {it for it in waits if not waits[it] & waits.keys() or self.has_another_place(it, waits)}:
            waits = {each: awaited for each, awaited in waits.items() if each not in leaves}
        require(not waits, "there is no deadlock", *waits)

    def has_another_place(self, goal, stuck):
        """A delegator can't step back for its own work, which waits for a holder that is not stuck, if there is one."""
        if getattr(goal, "state", None) is not bdi.State.PREVENTED:
            return False
        waiters = [goal]
        for node in waiters:
            waiters += [
                it for it in stuck if node in stuck[it] and getattr(it, "is_running", True) and it not in waiters
            ]
        (member,) = [each for each in self.members if each.core is goal.core]
        goals = member.engine.goals()
        return not stuck[goal].isdisjoint(waiters) and any(
            not any(it in stuck and it.state is bdi.State.ACTIVE and member.excludes(goal, plan, it) for it in goals)
            and not any(
                member.is_over_capacity(resource, member.users(resource, goals) & stuck.keys() | {goal})
                for resource in member.uses(plan)
            )
            for plan in member.options(goal)
        )

    def check_nothing_is_left(self):
        if any(member.core.intentions for member in self.living()):
            return
        for member in self.living():
            member.check_nothing_is_left()
            group = member.engine.group
            kept = [group.claims.graph(), group.winding_down.graph(), group.overdue]
            require(not any(map(len, kept)), "shared resources are given back", kept)


def play_team(team, scripts):
    """The trace for each script, or None where the team ran away. Raises AssertionError if an invariant breaks."""
    libraries, traces = {name: bdi.parse(team.source(name)) for name in team.programs}, []
    for script in scripts:
        try:
            traces.append(SystemOracle(team, libraries).play(script))
        except RanAway:
            traces.append(None)
        except Broken as broken:
            raise AssertionError(f"{broken}\n{team}\n{script}") from None
    return traces

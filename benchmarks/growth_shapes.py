"""Programs whose cost could grow with the square of their size. Each is a function that does `n` units of work.

`growth.py` times them, and the test suite counts the lines of Python that they run. Each checks its own result, so
that it can't get quicker by doing less.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

import bdi

Work = Callable[[int], None]


class Shape(NamedTuple):
    work: Work
    size: int = 300
    """The smaller of the two sizes at which it is timed."""


def agent_of(source: str) -> bdi.Agent:
    return bdi.Agent.from_source(source, clock="virtual")


def check(agent: bdi.Agent, done: int) -> None:
    """Require so many `done` beliefs, and no goal left."""
    assert (len(agent.query("done(_)")), agent.goals) == (done, [])


def queue(source: str) -> Work:
    """Adopt `n` jobs at once, and run them all."""

    def work(n: int) -> None:
        agent = agent_of(source)
        for i in range(n):
            agent.believe("order", i, 1 + i % 3)
            agent.adopt("job", i)
        agent.run()
        check(agent, n)

    return work


def stream(source: str) -> Work:
    """Give `n` orders, and run after each."""

    def work(n: int) -> None:
        agent = agent_of(source)
        for i in range(n):
            agent.believe("order", i, 10)
            agent.run(2)
        check(agent, n)

    return work


def one_by_one(source: str, end: Callable[[bdi.Agent, int], object]) -> Work:
    """Start `n` jobs, and then end them one at a time, the newest first."""

    def work(n: int) -> None:
        agent = agent_of(source)
        for i in range(n):
            agent.receive("web", "achieve", bdi.Structure("job", (i,)))
        agent.run(1)
        for i in reversed(range(n)):
            end(agent, i)
            agent.run(0.001)
        assert agent.goals == []

    return work


def believe_ok(agent: bdi.Agent, i: int) -> None:
    agent.believe("ok", i)


def unachieve(agent: bdi.Agent, i: int) -> None:
    agent.receive("web", "unachieve", bdi.Structure("job", (i,)))


def controlled(step: str, declaration: str = "") -> Work:
    """End each of many waiting jobs by a step of another plan."""
    return one_by_one(f"{declaration} +!job(I) <- .wait(go(I)). -!job(I). +ok(I) <- {step}.", believe_ok)


def explained(source: str, ask: Callable[[bdi.Agent, bdi.AdoptedGoal], str]) -> Work:
    """Ask why each of `n` jobs waits."""

    def work(n: int) -> None:
        agent = agent_of(source)
        goals = [agent.adopt("job", i) for i in range(n)]
        agent.run(1)
        for goal in goals:
            assert str(goal) in ask(agent, goal)

    return work


def team(boss: str, worker: str, result: str) -> Work:
    """Run a boss and `n` workers. `result` must then hold for the boss, where `N` is their number."""

    def work(n: int) -> None:
        system, library = bdi.System(clock="virtual"), bdi.parse(worker)
        workers = [bdi.Agent(library, name=f"w{i}", system=system) for i in range(n)]
        agent = bdi.Agent.from_source(boss, system=system, name="boss")
        agent.believe("workers", [each.name for each in workers])
        for i, each in enumerate(workers):
            each.believe("number", i)
        system.run()
        assert agent.holds(f"N = {n} & {result}")

    return work


def due_times(n: int) -> None:
    agent = agent_of("goal job(O) when due(O, T) & clock.now >= T. +!job(O) <- -due(O, _); +done(O).")
    for i in range(n):
        agent.believe("due", i, i)
    agent.run(n + 5)
    check(agent, n)


def agents_that_come_and_go(n: int) -> None:
    system, library = bdi.System(clock="virtual"), bdi.parse("p.")
    for i in range(n):
        agent = bdi.Agent(library, name=f"a{i}", system=system)
        system.run()
        agent.close()


def handles_on_one_goal(n: int) -> None:
    agent = agent_of("goal open target opened. +!open <- .sleep(1); +opened.")
    handles = [agent.adopt("open") for _ in range(n)]
    agent.run()
    assert {handle.state for handle in handles} == {"achieved"}


def many_children(n: int) -> None:
    agent = agent_of(f"{FAN} +!all(N) <- !fan(1, N). {MANAGED} +!job(I) <- .sleep(1e6 - I); +done(I).")
    agent.adopt("all", n)
    agent.run()
    check(agent, n)


FAN = "goal all(N). +!fan(I, I) <- !job(I). +!fan(A, B) <- M = (A + B) div 2; !fan(A, M) |&| !fan(M + 1, B)."
GO = "!go. +!go <- .broadcast(tell, go)."
TELL = "+go <- .send(boss, tell, ready)."
BID = "+go : number(I) <- .send(boss, tell, bid(lot, I))."
ALL_READY = ".count(ready[source(_)], N)"
MANAGED = "goal job(I)."
JOINED = "goal open target opened. +!open <- .sleep(5); +opened."
STOCK = "resource r. stock(999999)."
TAKE = ".sleep(1); ?stock(Old); -+stock(Old - 1); +done(I)."
WAITS = "+!job(I) <- .wait(never)."
QUEUED = "resource r. +!job(I) uses r <- .wait(never)."

SHAPES = {
    # Beliefs with many sources.
    "many agents tell one fact": Shape(team(GO, TELL, ALL_READY)),
    "many agents tell one fact, and untell it": Shape(
        team(GO, "+go <- .send(boss, tell, ready); .sleep(1); .send(boss, untell, ready).", "not ready")
    ),
    "many agents tell one fact with an annotation": Shape(
        team(GO, "+go <- .send(boss, tell, ready[at(dock)]).", ALL_READY)
    ),
    "a query by source": Shape(
        team(f"{GO} +ready[source(S)] : ready[source(S)] <- +done(S).", TELL, ".count(done(_), N)")
    ),
    "a query by source, through a rule": Shape(
        team(f"{GO} ready :- false. +ready[source(S)] : ready[source(S)] <- +done(S).", TELL, ".count(done(_), N)")
    ),
    "removing one source at a time": Shape(
        team(f"{GO} +ready[source(S)] <- .sleep(1); -ready[source(S)].", TELL, "not ready")
    ),
    "a query by source, among many bids": Shape(
        team(f"{GO} +bid(_, _)[source(S)] <- .sleep(1); ?bid(lot, P)[source(S)]; +done(P).", BID, ".count(done(_), N)"),
        500,
    ),
    "replacing and removing bids by source": Shape(
        team(
            f"{GO} +bid(lot, P)[source(S)] <- .sleep(1); -+bid(old, P)[source(S)]; .sleep(1);-bid(_, _)[source(S)].",
            BID,
            "not bid(_, _)",
        ),
        500,
    ),
    "a question to a list of agents": Shape(
        team(
            "!go. +!go : workers(All) <- .send(All, askOne, answer(_), Answers); +got(.length(Answers)).",
            "+?answer(I) : number(I) <- .sleep(1000000 - I).",
            "got(N)",
        )
    ),
    # Waits.
    "waits for events": Shape(one_by_one("+!job(I) <- .wait({+ok(I)}).", believe_ok)),
    "waits for events with open parts": Shape(
        one_by_one(
            "+!job(I) <- .wait({+reply(order(I, Status), _)}).",
            lambda agent, i: agent.believe("reply", bdi.Structure("order", (i, "paid")), 0),
        )
    ),
    "waits for events by annotation": Shape(
        one_by_one("+!job(I) <- .wait({+seen[of(I)]}). +ok(I) <- +seen[of(I)].", believe_ok)
    ),
    "waits for goal events": Shape(one_by_one("+!job(I) <- .wait({+!go(I)}). +ok(I) <- !go(I). +!go(_).", believe_ok)),
    "waits for goals to end": Shape(
        one_by_one("+!job(I) <- !!work(I); .wait(not .desire(work(I))). +!work(I) <- .wait(ok(I)).", believe_ok)
    ),
    # Searching and controlling goals.
    "unachieve": Shape(one_by_one(f"{MANAGED} {WAITS}", unachieve)),
    "unachieve, of plain goals": Shape(one_by_one(WAITS, unachieve)),
    "not .intend": Shape(queue("+!job(I) : not .intend(work(I)) <- !work(I). +!work(I) <- .sleep(5); +done(I).")),
    "not .intend, in a queue": Shape(
        queue("resource r. +!job(I) : not .intend(work(I)) uses r <- .sleep(1); +done(I).")
    ),
    ".desire with many answers": Shape(queue("+!job(I) : .desire(job(_)) <- .sleep(5); +done(I).")),
    ".intention by id": Shape(queue("+!job(I) <- .intend(job(I), Id); .intention(Id, _); .sleep(5); +done(I).")),
    **{
        f"{name}, of {kind} goals": Shape(controlled(step, declaration))
        for kind, declaration in {"plain": "", "managed": MANAGED}.items()
        for name, step in {
            ".desire and .intend": ".desire(job(I)); .intend(job(I)); +go(I)",
            ".drop_intention": ".drop_intention(job(I))",
            ".drop_desire": ".drop_desire(job(I))",
            ".succeed_goal": ".succeed_goal(job(I))",
            ".fail_goal": ".fail_goal(job(I))",
            ".suspend and .resume": ".suspend(job(I)); .suspended(job(I), _); .resume(job(I)); +go(I)",
        }.items()
    },
    "why, of each queued goal": Shape(explained(QUEUED, lambda agent, goal: agent.why(goal)), 400),
    "why, of each plain goal": Shape(explained(WAITS, lambda agent, goal: agent.why(goal))),
    "why, of each handle": Shape(explained(QUEUED, lambda _, goal: goal.why()), 400),
    # Goals with many ties.
    "many plans join one goal": Shape(queue(f"{JOINED} +!job(I) <- !open; +done(I).")),
    "many managed plans join one goal": Shape(queue(f"{JOINED} {MANAGED} +!job(I) <- !open; +done(I).")),
    "many plans join one goal, one at a time": Shape(
        queue(
            "resource r. goal open target opened. +!open uses r <- .sleep(1e6); +opened. "
            f"{MANAGED} +!job(I) <- .sleep(I); !open; +done(I)."
        )
    ),
    "many plans with deadlines and priorities join one goal": Shape(
        queue(f"{JOINED} goal job(I) deadline 100 + I priority 1 / (I + 1). +!job(I) <- !open; +done(I).")
    ),
    "many plans leave one goal": Shape(
        one_by_one(f"goal open target opened. +!open <- .wait(never). {MANAGED} +!job(I) <- !open.", unachieve)
    ),
    "many handles on one goal": Shape(handles_on_one_goal, 2000),
    "one goal with many children": Shape(many_children),
    "one goal with many delegations": Shape(
        team(
            f"{FAN} +workers(All) <- !all(.length(All)). +!all(N) <- !fan(0, N - 1)."
            '+!job(I) <- .concat("w", I, W); .delegate(W, work); +done(I).',
            "+!work <- .sleep(1e6).",
            ".count(done(_), N)",
        )
    ),
    "one goal suspends many": Shape(
        queue(
            "goal alarm begin 1 urgent true priority 0.9. !alarm. +!alarm ensures not calm <- .sleep(1)."
            "+!job(I) ensures calm <- .sleep(5); +calm; +done(I)."
        )
    ),
    # Queues that read one changing belief.
    "a queue whose context reads a changing belief": Shape(
        queue(f"{STOCK} +!job(I) : stock(S) & S > 0 uses r <- .sleep(1); -+stock(S - 1); +done(I)."), 100
    ),
    "a queue whose context joins it to an order": Shape(
        queue(f"{STOCK} +!job(I) : order(I, Q) & stock(S) & S >= Q uses r <- {TAKE}"), 100
    ),
    "a queue with a second plan for when it runs out": Shape(
        queue(f"{STOCK} +!job(I) : stock(S) & S > 0 uses r <- {TAKE} +!job(I) <- +refused(I)."), 100
    ),
    "a queue whose while reads a changing belief": Shape(
        queue(f"{STOCK} +!job(I) while stock(S) & S > 0 uses r <- {TAKE}"), 100
    ),
    "a queue whose cost reads a changing belief": Shape(
        queue(f"{STOCK} +!job(I) : stock(S) cost 1 / S uses r <- {TAKE}"), 100
    ),
    "a queue whose target reads a changing belief": Shape(
        queue(f"{STOCK} goal job(I) target stock(S) & S > 0 & done(I). +!job(I) uses r <- {TAKE}"), 100
    ),
    "a queue whose drop reads a changing belief": Shape(
        queue(f"{STOCK} goal job(I) drop stock(S) & S <= 0. +!job(I) uses r <- {TAKE}"), 100
    ),
    "new goals whose context reads a changing belief": Shape(
        queue(
            f"{MANAGED} level(0). +order(I, _) <- .sleep(I); -+level(I + 1); .sleep(1e6); +full."
            "+!job(I) : level(L) & L > 0 & full <- +done(I)."
        ),
        100,
    ),
    # Generated goals, and agents.
    "a when with clock.now": Shape(due_times, 150),
    "a when over a rule": Shape(
        stream("todo(O) :- order(O, _) & not done(O). goal job(O) when todo(O). +!job(O) <- +done(O)."), 200
    ),
    "a when over a join": Shape(
        stream("limit(5). goal job(O) when limit(L) & order(O, V) & V > L target done(O). +!job(O) <- +done(O)."), 400
    ),
    "agents that come and go": Shape(agents_that_come_and_go, 2000),
}

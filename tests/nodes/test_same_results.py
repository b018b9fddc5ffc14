"""Plan files do with each agent on its own node what they do in one process."""

from pathlib import Path

import pytest

import bdi
from bdi.host.jason_projects import read_project

pytestmark = pytest.mark.slow

EXAMPLES = Path(__file__).parents[2] / "examples"


def in_one_process(agents):
    system, printed = bdi.System(clock="virtual"), []
    system.subscribe(lambda e: isinstance(e, bdi.PrintEvent) and printed.append((e.t, e.agent, e.text)))
    for name, source in agents.items():
        bdi.Agent(bdi.parse(source) if isinstance(source, str) else source, name=name, system=system)
    system.run(500)
    return printed


def same_apart(cluster, **agents):
    """Return what the agents print, which must be the same, at the same times, apart as together."""
    cluster.apart(**agents)
    cluster.run(500)
    assert sorted(cluster.printed) == sorted(in_one_process(agents))
    return [f"{t:g} {agent}: {text}" for t, agent, text in sorted(cluster.printed)]


@pytest.mark.parametrize("example", ["auction", "contract_net", "team"])
def test_the_examples(cluster, example):
    project = read_project(EXAMPLES / example / f"{example}.mas2j")
    assert len(same_apart(cluster, **dict(project.agents))) >= 3


def test_every_performative(cluster):
    asker = """
        !go.
        +!go <- .send(b, tell, [p(1), p(2)[fresh]]); .send(b, untell, p(1));
                .send(b, askAll, p(_), All); .print(All);
                .send(b, askOne, q(_), None); .print(None);
                .send([b, c], askOne, double(4, _), Both); .sort(Both, Sorted); .print(Sorted);
                .send(b, tellHow, {@taught +!learned(X) <- .print("learned ", X)}); .send(b, achieve, learned([1|_]));
                .send(b, askHow, {+!learned(_)}, Plans); .length(Plans, N); .print(N);
                .send(b, untellHow, taught); .send(b, askHow, {+!learned(_)}, Left); .print(Left);
                .send(b, achieve, slow); .sleep(1); .send(b, unachieve, slow);
                .send(b, askOne, p(_)); .broadcast(signal, bell("ding", 1.5));
                .send(b, askOne, late, Late, 2000); .print(Late);
                .all_names(Names); .sort(Names, Known); .print(Known).
        +p(X)[source(S)] <- .print(S, " has ", X)."""
    other = """
        +?double(X, 2 * X).  +?late <- .sleep(60).
        +!slow cleanup { .print("stopped") } <- .sleep(5); .print("too late").
        +bell(T, N)[source(S)] <- .print(S, T, N)."""
    assert len(same_apart(cluster, a=asker, b=other, c=other)) == 12


def test_the_directory(cluster):
    client = """
        !go.
        +!go <- .df_subscribe(bread); .sleep(5); .df_search(bread, Now); .print(Now);
                .sleep(10); .df_search(bread, Later); .print(Later).
        +provider(Who, What) <- .print(Who, " offers ", What)."""
    same_apart(
        cluster,
        client=client,
        late="!go. +!go <- .sleep(2); .df_register(bread); .sleep(5); .df_deregister(bread).",
        early="!go. +!go <- .sleep(1); .df_register(bread); .sleep(8); .kill_agent(early).",
    )
    assert cluster.lines == ["early offers bread", "late offers bread", "[early,late]", "[]"]


WORKER = """
    goal job(N).
    +!job(N) on_pause { .print("paused") } on_resume { .print("resumed") } cleanup { .sleep(1); .print("cleaned") }
      <- .print("started"); .sleep(N); .print("done")."""


def test_a_deadline_follows_a_delegation(cluster):
    boss = """
        goal order deadline 5. !order.
        +!order <- .delegate(middle, pass).
        -!order[error(E)] <- .print(E)."""
    assert same_apart(cluster, boss=boss, middle="+!pass <- .delegate(worker, job(60)).", worker=WORKER)[-1:] == [
        "6 worker: cleaned"
    ]


def test_the_partner_knows_the_deadline(cluster):
    worker = """
        goal job.
        +!job takes 60 <- .print("the slow way").
        +!job takes 1 <- .print("the quick way")."""
    boss = "goal order deadline 5. !order. +!order <- .delegate(worker, job)."
    assert same_apart(cluster, boss=boss, worker=worker) == ["0 worker: the quick way"]


def test_suspension_and_withdrawal_follow_a_delegation(cluster):
    boss = """
        resource desk. goal order. goal other. !order. !meddle.
        +!order uses desk <- .delegate(worker, job(60)).
        +!other uses desk <- .print("has the desk").
        +!meddle <- .sleep(2); .suspend(order); .sleep(3); .resume(order); .sleep(2); .drop_desire(order); !other."""
    assert same_apart(cluster, boss=boss, worker=WORKER) == [
        "0 worker: started",
        "2 worker: paused",
        "5 worker: resumed",
        "8 boss: has the desk",
        "8 worker: cleaned",
    ]


def test_the_askers_death_withdraws_its_goal(cluster):
    boss = "!order. !die. +!order <- .delegate(worker, job(60)). +!die <- .sleep(2); .kill_agent(boss)."
    assert same_apart(cluster, boss=boss, worker=WORKER) == ["0 worker: started", "3 worker: cleaned"]


def test_an_answer_comes_before_the_death_that_follows_it(cluster):
    boss = "!go. +!go <- .delegate(worker, job(X)); .print(X); .sleep(1); .delegate(worker, job(_))."
    boss += " -!go[error(E)] <- .print(E)."
    worker = "+!job(7) <- !!die. +!die <- .my_name(A); .my_name(B); .kill_agent(worker)."
    assert same_apart(cluster, boss=boss, worker=worker) == ["0 boss: 7", "1 boss: partner_gone"]


def ends_in_a_circle(cluster, circle, **agents):
    cluster.apart(**agents)
    cluster.run(100)
    assert any("delegation_circle" in line and f"circle: {circle}" in line for line in cluster.lines), cluster.lines
    assert not any(agent.goals for agent in cluster.agents.values())


TELL = '-!go[error(E), error_msg(M)] <- .print(E, " ", M).'


def test_a_cycle_of_plain_goals(cluster):
    ends_in_a_circle(
        cluster,
        "a -> b -> c -> a",
        a='!go. +!go <- !g(_). +!g(X) <- .print("once"); .delegate(b, h(X)).' + TELL,
        b="+!h(X) <- .delegate(c, k(X)).",
        c="+!k(X) <- .delegate(a, g(X)).",
    )
    assert cluster.lines.count("once") == 1


def test_a_chain_with_no_end(cluster, monkeypatch):
    monkeypatch.setattr("bdi.stdlib.delegation.MAX_CHAIN_LENGTH", 6)
    cluster.apart(
        a="!go. +!go <- !g(0). +!g(N) <- .delegate(b, g(N + 1))." + TELL, b="+!g(N) <- .delegate(a, g(N + 1))."
    )
    cluster.until(lambda: cluster.lines)
    assert "g(7) is at the end of more than 6 delegations" in cluster.lines[0]


def test_a_cycle_that_joins_a_goal(cluster):
    ends_in_a_circle(
        cluster,
        "b -> a -> b",
        a="goal g. !go. +!go <- !g. +!g <- .delegate(b, h). +!k <- !g." + TELL,
        b="+!h <- .delegate(a, k).",
    )


def test_two_goals_that_each_join_the_other(cluster):
    both = "goal g. !go. +!go <- !g. +!g <- .sleep(1); .delegate({}, g)." + TELL
    ends_in_a_circle(cluster, "", a=both.replace("{}", "b"), b=both.replace("{}", "a"))


def test_a_deadlock_over_resources(cluster):
    each = """
        resource r. goal g. goal help. !go. +!go <- !g.
        +!g uses r <- .sleep(1); .delegate({}, help).
        +!help uses r <- true."""
    agents = {name: each.replace("{}", partner) + TELL for name, partner in ("ab", "bc", "ca")}
    ends_in_a_circle(cluster, "", **agents)


def test_a_wait_that_will_end_is_no_deadlock(cluster):
    a = """
        resource r capacity 2. goal g. goal hold. goal help. !hold. !g.
        +!hold uses r <- .delegate(b, nap).
        +!g uses r <- .delegate(b, back); .print("done").
        +!help uses r <- .print("helps")."""
    b = "+!nap <- .sleep(5). +!back <- .sleep(1); .delegate(a, help)."
    assert same_apart(cluster, a=a, b=b) == ["5 a: done", "5 a: helps"]

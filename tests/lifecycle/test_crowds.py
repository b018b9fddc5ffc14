"""Many sources, waits or queued goals are indexed or share their work. They must behave as a few do."""

import random

import pytest

import bdi
from bdi.lifecycle.modules import applicable_plans, monitor
from bdi.terms.literals import literal
from bdi.terms.term import Text, Var, make_list
from bdi.terms.term_index import TermIndex
from bdi.terms.unification import unifiable

pytestmark = pytest.mark.slow

hypothesis = pytest.importorskip("hypothesis")
strategies = pytest.importorskip("hypothesis.strategies")

NAMES = strategies.sampled_from("ab")
TERMS = strategies.recursive(
    strategies.sampled_from([0, 1, 1.0, literal("a"), Text("a"), literal("b")]) | strategies.builds(Var),
    lambda inner: (
        strategies.builds(literal, NAMES, *[strategies.lists(inner, max_size=2).map(tuple)] * 2)
        | strategies.lists(inner, max_size=2).map(make_list)
    ),
    max_leaves=5,
)


@hypothesis.settings(deadline=None, database=None, derandomize=True, max_examples=60)
@hypothesis.given(strategies.lists(TERMS, min_size=20, max_size=30))
def test_the_term_index_finds_all_that_unifies_in_order(terms):
    index, kept = TermIndex(), []
    for rank, term in enumerate(terms):
        kept.append(index.add(rank, term, None))
        if rank % 4 == 3:
            index.remove(kept.pop(rank // 4))
        for pattern in terms:
            found = list(index.candidates(pattern))
            assert found == [entry for entry in kept if entry in found]
            for entry in set(kept) - set(found):
                assert not unifiable((pattern,), (entry.term,))
                assert not unifiable((entry.term,), (pattern,))


def test_a_fact_keeps_many_sources_in_order_until_the_last_goes(start):
    outcome, senders = start("-ready[source(S)] <- .print(S)."), [f"w{number:02}" for number in range(30)]
    agent = outcome.agent
    for sender in random.Random(0).sample(senders, 30) + senders[:3]:
        agent.receive(sender, "tell", "ready")
    agent.run()
    agent = bdi.Agent.from_source("-ready[source(S)] <- .print(S).", clock="virtual")
    agent.restore(outcome.agent.snapshot())
    for each in (agent, outcome.agent):
        for place, sender in enumerate(senders):
            assert [row["S"] for row in each.query("ready[source(S)]")] == senders[place:]
            assert each.holds("ready[source(S)]", S=sender)
            each.receive(sender, "untell", "ready")
            each.run()
            assert not each.holds("ready[source(S)]", S=sender)
        assert not each.holds("ready")
    assert outcome.printed == senders


def test_forgetting_a_fact_with_many_sources_is_one_event(start):
    outcome = start("-ready[source(w7) | Others] <- .print(.length(Others)).")
    for number in range(30):
        outcome.agent.receive(f"w{number}", "tell", "ready")
    outcome.agent.run()
    outcome.agent.forget("ready")
    outcome.agent.run()
    assert outcome.printed == ["29"]


def test_a_query_by_source_follows_changes_among_many_facts(start):
    agent, chance, told = start("").agent, random.Random(0), set()
    for step in range(900):
        sender, price = f"w{chance.randrange(12)}", chance.randrange(200) if step % 5 else 0
        agent.receive(sender, "untell" if (sender, price) in told else "tell", bdi.Structure("bid", ("lot", price)))
        told ^= {(sender, price)}
        agent.run()
        searched = [row["P"] for row in agent.query("bid(lot, P)[source(Any)] & Any == S", S=sender)]
        assert [row["P"] for row in agent.query("bid(lot, P)[source(S)]", S=sender)] == searched
        assert set(searched) == {price for each, price in told if each == sender}


def test_an_event_ends_each_wait_that_it_matches_and_no_other(start):
    outcome = start(
        """
        !start. +!start <- for (.range(I, 0, 19)) { !!exact(I); !!half(I) }; !!any.
        +!exact(I) <- .wait({+at(I, 3)}); .print(exact, I).
        +!half(I) <- .wait({+at(I, Y)}); .print(half, I, Y).
        +!any <- .wait({+at(X, _)}); .print(any, X).
        """
    )
    for place in (None, (5, 4), (5, 3), (6, 3), (99, 3)):
        if place:
            outcome.agent.believe("at", *place)
        outcome.agent.run()
    assert outcome.printed == ["half54", "any5", "exact5", "exact6", "half63"]


@pytest.mark.parametrize("declaration", ["", "goal work(I)."])
@pytest.mark.parametrize("step", [".drop_desire", ".succeed_goal", ".fail_goal", ".suspend"])
def test_a_wait_on_a_goal_ends_when_another_plan_stops_that_goal(start, declaration, step):
    source = f"""
        {declaration} !start. +!start <- for (.range(I, 0, 19)) {{ !!work(I); !!watch(I) }}.
        +!work(I) <- .wait(never). -!work(I). +stop(I) <- {step}(work(I)).
        +!watch(I) <- .sleep(1); .wait(not .intend(work(I))); .print(I).
    """
    first, second = start(source), start(source)
    first.agent.run()
    second.agent.restore(first.agent.snapshot())
    for outcome in (first, second):
        for number in (7, 3):
            outcome.agent.believe("stop", number)
            outcome.agent.run()
        assert outcome.printed == ["7", "3"]


QUEUES = [
    "+!job(I) : stock(S) & S > 0 uses r <- !take(I, S).",
    "+!job(I) : order(I, Q) & stock(S) & S >= Q uses r <- !take(I, S).",
    "goal job(I). +!job(I) : stock(S) & order(I, Q) & S >= Q cost 1 / (S + 1) uses r <- !take(I, S).",
    "+!job(I) : stock(S) & S > 2 uses r <- !take(I, S). +!job(I) : order(I, 1) <- .print(refused, I).",
    "goal job(I). +!job(I) while stock(S) & S > 1 uses r <- !take(I, 0).",
    "goal job(I). +!job(I) : stock(S) & K = S mod 2 uses dock(K) <- !take(I, S).",
    "goal job(I). +!job(I) : stock(S) & S > 0 & order(I, Q) & Q / S < 1 uses r <- !take(I, S).",
    "goal job(I) target stock(S) & order(I, Q) & S = Q * 3. +!job(I) uses r <- !take(I, 0).",
    "goal job(I) drop stock(S) & S < 1 & order(I, 2). +!job(I) uses r <- !take(I, 0).",
]


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("plans", QUEUES)
def test_a_long_queue_does_what_it_would_if_each_goal_watched_alone(start, monkeypatch, plans, seed):
    source = f"""
        resource r. resource dock(K). single stock(S). stock(9). {plans}
        +!take(I, S) <- .sleep(1); .print(I, " ", S). -!job(I) <- .print(failed, I).
    """

    def play():
        outcome, chance, seen = start(source), random.Random(seed), []
        for number in range(40):
            outcome.agent.believe("order", number, chance.randint(1, 3))
            outcome.agent.adopt("job", number)
        for step in range(25):
            outcome.agent.run(0.4)
            seen.append((sorted(outcome.printed), [(str(goal), goal.state) for goal in outcome.agent.goals]))
            if step == 10:
                saved, outcome = outcome.agent.snapshot(), start(source)
                outcome.agent.restore(saved)
            if step > 4 and chance.random() < 0.3:
                outcome.agent.forget("order", chance.randrange(40), bdi.ANY)
            else:
                outcome.agent.believe("stock", chance.randrange(10) if step > 4 else 20 + step)
        return seen

    shared = play()
    for module in (applicable_plans, monitor):
        monkeypatch.setattr(module, "MIN_GOALS_TO_SHARE", 1000)
    assert shared == play()

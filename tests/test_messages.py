import gc
import tracemalloc

import pytest

import bdi


@pytest.fixture
def team():
    """A system on a virtual clock, with an agent for each keyword. What they print is in `system.printed`."""

    def make(**sources):
        system = bdi.System(clock="virtual")
        system.printed, system.failures = [], []
        system.subscribe(lambda e: isinstance(e, bdi.PrintEvent) and system.printed.append(f"{e.agent}: {e.text}"))
        system.subscribe(lambda e: isinstance(e, bdi.FailureEvent) and system.failures.append(e.message))
        for name, source in sources.items():
            bdi.Agent.from_source(source, name=name, system=system)
        return system

    return make


@pytest.fixture
def talk(team):
    def run(**sources):
        system = team(**sources)
        system.run()
        assert system.failures == []
        return system.printed

    return run


def test_tell_and_untell_keep_each_source_apart(talk):
    assert talk(
        ann="!go. +!go <- .send(cy, tell, rain); .wait(20); .send(cy, untell, rain).",
        bo="!go. +!go <- .wait(10); .send(cy, tell, [rain, wind[source(radio)]]).",
        cy="""!look. +!look <- .wait(30); .findall(S, rain[source(S)], L); .print(L); ?wind[source(W)]; .print(W);
                              if (wind[source(bo)[source(radio)]]) { .print(nested) }.""",
    ) == ["cy: [bo]", "cy: bo", "cy: nested"]


def test_the_plan_for_a_message_sees_none_of_those_behind_it(talk):
    bidder = "!go. +!go <- .my_name(Me); .send(judge, tell, bid(Me))."
    assert talk(a=bidder, b=bidder, c=bidder, judge="+bid(_) : .count(bid(_), 3) <- .print(all_in).") == [
        "judge: all_in"
    ]


def test_broadcast_reaches_all_but_the_sender(talk):
    hears = "+!wake[source(S)] <- .print(S)."
    assert talk(a=f"!go. +!go <- .broadcast(achieve, wake). {hears}", b=hears, c=hears) == ["b: a", "c: a"]


def test_receivers_of_one_message_share_no_variables(talk):
    assert talk(
        a="!go. +!go <- .send([b, c], achieve, fill(X)); .wait(5); X = free; .print(X).",
        b="+!fill(1) <- .print(one).",
        c="+!fill(2) <- .print(two).",
    ) == ["b: one", "c: two", "a: free"]


@pytest.mark.parametrize(
    ("question", "answer"),
    [
        ("b, askOne, n(_), A", "n(1)[source(b)]"),
        ("b, askOne, n(7), A", "false"),
        ("b, askOne, heard(_), A", "heard(x)[source(b)[source(c)]]"),
        ("b, askOne, big(_), A", "big(2)[source(b)]"),
        ("b, askOne, slow(_), A", "slow(done)[source(b)]"),
        ("b, askOne, slow(_), A, 100", "timeout"),
        ("b, askAll, n(_), A", "[n(1)[source(b)],n(2)[source(b)]]"),
        ("b, askAll, none(_), A", "[]"),
        ("[b, c], askOne, n(_), A", "[n(1)[source(b)],n(9)[source(c)]]"),
        ("[b, c], askOne, slow(_), A, 100", "[false]"),
        ("[], askOne, n(_), A", "[]"),
    ],
)
def test_a_question_waits_for_its_answer(talk, question, answer):
    assert talk(
        a=f"!go. +!go <- .send({question}); .print(A); .wait(9000); .print(.count(slow(_))).",
        b="n(1). n(2). heard(x)[source(c)]. big(X) :- n(X) & X > 1. +?slow(X) <- .wait(500); X = done.",
        c="n(9).",
    ) == [f"a: {answer}", "a: 0"]


def test_the_answer_to_a_question_that_does_not_wait_is_a_belief(talk):
    assert talk(a="!go. +!go <- .send(b, askAll, n(_)). +n(X)[source(S)] <- .print(X, S).", b="n(1). n(2).") == [
        "a: 1b",
        "a: 2b",
    ]


def test_a_signal_is_an_event_and_not_a_belief(talk):
    assert talk(
        a="!go. +!go <- .send(b, signal, ping(1)); .send(b, signal, ping(1)).",
        b="+ping(X)[source(S)] <- .print(X, S, .count(ping(_))).",
    ) == ["b: 1a0", "b: 1a0"]


def test_sending_to_nobody_fails_with_the_name_and_sends_nothing(team):
    system = team(a="!go. +!go <- .send([bob, bobb], tell, x).", bob="+x <- .print(x).")
    system.run()
    assert (system.failures, system.printed) == (["there is no agent named bobb; did you mean bob?"], [])


def test_an_unknown_performative_is_reported(team):
    system = team(a="!go. +!go <- .send(a, acheive, x).")
    system.run()
    assert "did you mean achieve?" in system.failures[0]


def test_plans_for_kqml_received_come_first(talk):
    assert talk(
        a="!go. +!go <- .send(b, greet, hi); .send(b, tell, x); .send(b, askOne, age(_), A); .print(A).",
        b="""+!kqml_received(S, greet, C, _) <- .print(C, S).
             +!kqml_received(S, askOne, age(_), Id) <- .send(S, tell, age(secret), Id).
             +x <- .print(x).""",
    ) == ["b: hia", "b: x", "a: age(secret)[source(b)]"]


def test_the_host_decides_what_an_agent_accepts(team):
    sender = "!go. +!go <- .my_name(Me); .send(guard, tell, seen(Me, [1, 2])); .send(guard, askOne, code(_), _)."
    system = team(friend=sender, stranger=sender, guard="code(1). +seen(Who, _) <- .print(Who).")
    offered = []
    system.agents["guard"].accept(lambda message: offered.append(message) or message.sender == "friend")
    system.run()
    assert system.printed == ["guard: friend"]
    assert offered[0] == bdi.Message("friend", "tell", bdi.Structure("seen", ("friend", [1, 2])))
    assert system.failures == ["guard refuses the question, so it won't answer code(_)"]


def test_a_filter_that_raises_accepts_nothing(team):
    system = team(a="!go. +!go <- .send(a, tell, x). +x <- .print(x).")
    system.agents["a"].accept(lambda message: 1 / 0)
    system.run()
    assert system.printed == []
    assert "ZeroDivisionError" in system.failures[0]


def test_agents_are_created_with_their_creators_actions_and_killed(tmp_path):
    (tmp_path / "boss.asl").write_text(
        """!go. +!go <- .create_agent(hand, "hand.asl"); .create_agent(hand, "hand.asl"); .create_agent(N, "hand.asl");
                        .wait(1500); .kill_agent(hand); .kill_agent(N); .all_names(All); note(All); .stopMAS(1000)."""
    )
    (tmp_path / "hand.asl").write_text("!work. +!work <- .wait(1000); .my_name(Me); note(Me); !work.")
    notes = []
    boss = bdi.Agent.from_file(tmp_path / "boss.asl", clock="virtual")
    boss.action(lambda value: notes.append(value), name="note")
    boss.run()
    assert notes == ["hand", "hand_1", "agent", ["boss", "hand_1"], "hand_1"]


def test_a_missing_plan_file_fails_only_the_step(talk):
    printed = talk(a='!go. +!go <- .create_agent(b, "no.asl"). -!go[error_msg(M)] <- .all_names(L); .print(L, M).')
    assert printed[0].startswith("a: [a]can't read no.asl")


def test_a_question_to_an_agent_that_is_killed_fails(talk):
    assert talk(
        a="!go. +!go <- .send(b, askOne, q, _). -!go[error_msg(M)] <- .print(M).",
        b="goal nap deadline 999. !nap. +!nap <- .sleep(99). +?q <- .kill_agent(b); .print(never).",
    ) == ["a: b was killed, so it won't answer q"]


def test_an_agent_is_warned_before_it_is_killed(talk):
    assert talk(
        a="!go. +!go <- .kill_agent(b, 500).",
        b="+jag_shutting_down(T) <- .print(T); .wait(100); .print(packed); .wait(1000); .print(never).",
    ) == ["b: 500", "b: packed"]


def test_the_directory_finds_and_announces_providers(talk):
    assert talk(
        early='!go. +!go <- .df_register("tea"); .wait(20); .df_deregister(tea).',
        late="!go. +!go <- .wait(10); .df_register(tea).",
        client="""!go. +!go <- .df_subscribe(tea); .wait(30); .df_search(tea, L); .print(L).
                  +provider(A, "tea") <- .print(A).""",
    ) == ["client: early", "client: late", "client: [late]"]


def test_a_busy_agent_does_not_starve_the_others(talk):
    assert talk(busy="!spin. +!spin <- !spin.", other="!go. +!go <- .print(a); .print(b); .stopMAS.") == [
        "other: a",
        "other: b",
    ]


@pytest.mark.slow
def test_memory_is_flat_however_many_messages_flood_in():
    def peak(messages):
        system = bdi.System(clock="virtual")
        sender = bdi.parse(f"!go({messages}). +!go(0). +!go(N) <- .send(sink, achieve, take(N)); !go(N - 1).")
        for number in range(5):
            bdi.Agent(sender, name=f"sender{number}", system=system)
        bdi.Agent.from_source("+!take(N) <- -+last(N).", name="sink", system=system)
        for _ in range(3):
            system.step()
        gc.collect()
        tracemalloc.start()
        system.run()
        used = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return used

    assert peak(2000) < peak(200) + 20_000


def test_unachieve_stops_a_goal_whether_or_not_it_has_started(talk):
    assert talk(
        a="""!go. +!go <- .send(b, achieve, [work(1), work(2), later]); .wait(10);
                          .send(b, unachieve, work(1)); .send(b, unachieve, later).""",
        b="goal later begin 5. +!later <- .print(later). +!work(N) <- .wait(100); .print(N).",
    ) == ["b: 2"]


def test_a_plan_that_is_sent_arrives_whole(talk):
    assert talk(
        a="""!go. +!go <- .send(b, tellHow, {@greet[note("a],b")] +!hi(X) : X > 1 <- .print("x}; ", X)});
                          .send(b, achieve, hi(2)); .send(b, askHow, {+!hi(_)}, [{@L +!_ : _ <- _}]); .print(L);
                          .send(b, untellHow, greet); .send(b, askHow, {+!hi(_)}, Left); .print(Left).""",
        b="",
    ) == ["b: x}; 2", 'a: greet[note("a],b"),source(b)]', "a: []"]


def test_an_agent_cannot_take_away_plans_that_it_did_not_give(talk):
    assert talk(
        a="!go. +!go <- .send(b, untellHow, own); .send(b, achieve, hi).", b="@own +!hi <- .print(still_here)."
    ) == ["b: still_here"]


def test_ask_how_that_does_not_wait_teaches_the_asker(talk):
    assert talk(a="!go. +!go <- .send(b, askHow, {+!hi}); .wait(10); !hi.", b="+!hi <- .print(hi).") == ["a: hi"]


def test_a_clone_has_the_beliefs_and_plans_but_not_the_intentions(talk):
    assert talk(
        a="""n(1). big(X) :- n(X) & X > 1. !go.
             +!go <- +n(2); .add_plan({+!show <- .findall(X, n(X), L); ?big(B); .print(L, B)});
                     .clone(twin); +n(3); .send(twin, achieve, show)."""
    ) == ["twin: [2,1]2"]


def test_a_name_that_is_taken_gets_the_lowest_free_number(talk):
    make = ".create_agent(w); "
    steps = f"{make * 4}.kill_agent(w_2); .kill_agent(w); {make * 3}.all_names(All); .print(All)"
    assert talk(a=f"!go. +!go <- {steps}.") == ["a: [a,w_1,w_3,w,w_2,w_4]"]


def test_unread_messages_outlast_an_interrupted_round(team):
    system = team(a="!go. +!go <- .send([b, b, b], achieve, count).")
    receiver, calls = bdi.Agent.from_source("+!count <- tick.", name="b", system=system), []

    @receiver.action
    def tick():
        calls.append(None)
        if len(calls) == 1:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        system.run()
    system.run()
    assert len(calls) == 3

"""What a sender outside the system can and can't make an agent do."""

import asyncio
import functools
from unittest.mock import AsyncMock

import pytest

import bdi
from bdi import ANY, Structure
from bdi.testing import Scenario

META = '{ include("$bdi/cooperation/satisfy.bdi") }'


def term(name, *args, annotations=()):
    return Structure(name, args, annotations)


class Desk:
    """An agent with an action `launch`, which no outsider is meant to reach, and `note`."""

    def __init__(self, source, **options):
        self.agent = bdi.Agent.from_source(source, **(options or {"clock": "virtual"}))
        self.launched, self.notes, self.errors = [], [], []
        self.agent.action(lambda *args: self.launched.append(args), name="launch")
        self.agent.action(lambda *args: self.launched.append(args), name="silo.launch")
        self.agent.function(lambda code: self.launched.append(code) or 1, name="arm")
        self.agent.predicate(lambda: self.launched.append(()) or True, name="armed")
        self.agent.action(self.notes.append, name="note")
        self.agent.subscribe(lambda event: event.kind == "failure" and self.errors.append(event.error))

    def send(self, performative, content, sender="web"):
        self.agent.receive(sender, performative, content)
        self.agent.run(1)


def test_by_default_an_outsider_only_tells_asks_and_requests():
    desk = Desk("secret(42). +!job <- .sleep(5). +!serve(X) <- note(X). +?price(X) <- note(asked).")
    goal = desk.agent.adopt("job")
    desk.send("tell", [term("order", "tea"), "open"])
    desk.send("untell", [term("secret", 42), "open"])
    desk.send("achieve", term("serve", ".stopMAS"))
    desk.send("unachieve", "job")
    desk.send("askOne", term("price", ANY))
    desk.send("askAll", term("&", term("secret", ANY), term("not", "open")))
    desk.agent.run()
    assert desk.agent.holds("secret(42) & order(tea)[source(web)] & not open")
    assert (desk.notes, desk.errors, goal.state) == ([".stopMAS", "asked"], [], "achieved")


ABOLISH = term(".abolish", term("secret", 42))
REFUSED = [
    *[(each, "+!x <- launch.") for each in ("tellHow", "untellHow", "askHow", "signal", "delegate", "withdraw", "cfp")],
    ("tell", term(":-", "admin", True)),
    ("tell", [term("fine", 1), term("deep", [term("er", term(":-", "admin", True))])]),
    ("tell", term("note", annotations=(ABOLISH,))),
    ("tell", term("note", {"field": ABOLISH})),
    ("tell", term("<-", [], term("+!", "x"), True, "launch")),
    ("tell", "!job"),
    ("tell", term("trusted", ANY)),
    ("untell", term(":-", "admin", True)),
    ("achieve", term("login", ANY)),
    ("achieve", term("do", term(";", "launch"))),
    ("askOne", ABOLISH),
    ("askOne", ".stopMAS"),
    ("askOne", "silo.launch"),
    ("askAll", term("&", "open", term("not", ABOLISH))),
    ("askOne", term("=..", ANY, [".abolish", ["secret"], []])),
    ("askOne", term("big", term("**", 9, 9**9))),
]


@pytest.mark.parametrize(("performative", "content"), REFUSED)
def test_code_and_other_performatives_are_refused(performative, content):
    desk = Desk("secret(42).")
    with pytest.raises(PermissionError, match="outsider web"):
        desk.send(performative, content)
    desk.agent.accept(lambda message: bdi.LIMITED)
    desk.send(performative, content)
    assert desk.errors == ["untrusted"]
    assert desk.agent.query("B") == [{"B": term("secret", 42, annotations=(term("source", "self"),))}]


@pytest.mark.parametrize("question", ["armed", term("arm", 1), term("not", ".stopMAS"), term("=", 1, term("arm", 1))])
def test_a_question_calls_no_code(question):
    desk = Desk("")
    desk.send("askOne", question)
    assert desk.launched == []
    assert not desk.agent.system.scheduler.is_stopped


@pytest.mark.parametrize("name", ["self", "percept", "desk", "bob"])
def test_no_outsider_has_a_name_that_is_taken(name):
    system = bdi.System(clock="virtual")
    desk = Desk("", name="desk", system=system)
    bdi.Agent.from_source("", name="bob", system=system)
    desk.agent.accept(lambda message: True)
    with pytest.raises(PermissionError, match=name):
        desk.send("tell", "hello", sender=name)


@pytest.mark.parametrize("name", ["::1", "~ann", "Ann-1", "ann@example.com", "true"])
def test_a_sender_of_any_name_is_an_outsider(name):
    desk = Desk('+!do(X)[source(S)] <- .concat(S, "", Text); note(Text); X.')
    desk.send("achieve", term("do", "launch"), sender=name)
    assert (desk.notes, desk.errors) == ([name], ["untrusted"])


def test_a_name_that_is_taken_before_the_message_is_read():
    system = bdi.System(clock="virtual")
    desk = Desk("", name="desk", system=system)
    desk.agent.receive("bob", "tell", "hello")
    bdi.Agent.from_source("", name="bob", system=system)
    system.run()
    assert desk.errors == ["untrusted"]


@pytest.mark.parametrize("source", ["self", "bob"])
def test_a_source_of_its_choosing_is_only_quoted(source):
    desk = Desk(
        f"secret[source({source})]. +!keep(X) <- +X. +!go(X) <- !X. +!fire[source({source})] <- launch. +!fire."
    )
    claim = (term("source", source),)
    desk.send("tell", term("a", annotations=claim))
    desk.send("achieve", term("keep", term("b", annotations=claim)))
    desk.send("achieve", [term("fire", annotations=claim), term("go", term("fire", annotations=claim))])
    desk.send("untell", term("secret", annotations=claim))
    assert desk.agent.holds(
        f"secret & a[source(web)] & b[source(web)] & not (a[source({source})] | b[source({source})])"
    )
    assert desk.launched == []


USES = [
    "X",
    "Y = { note(first); X }; Y",
    "Y = X[urgent]; Y",
    ".remove_source_annot(X, Y); Y",
    ".copy_term([X], [Y]); Y",
    "X =.. [F, A, _]; Y =.. [F, A, []]; Y",
    "+todo(X); ?todo(Y); Y",
    "+X; Y[source(web)]; Y",
    ".findall(X, true, [Y]); Y",
    ".add_plan({ +!new <- X }); !new",
    "!!later(X)",
    ".send(helper, achieve, later(X))",
    ".send(helper, tell, todo(X))",
    ".delegate(helper, later(X))",
    "!try_execute(X)",
]


@pytest.mark.slow
@pytest.mark.parametrize("content", ["launch", term("launch"), term("launch", 1)])
@pytest.mark.parametrize("use", USES)
def test_no_step_runs_an_outsiders_term(use, content):
    def attempt(deliver):
        system = bdi.System(clock="virtual")
        desk = Desk(f"{META} +!do(X) <- {use}. +!later(X) <- X.", name="desk", system=system)
        helper = Desk("+!later(X) <- X. +todo(X) <- X.", name="helper", system=system)
        deliver(desk.agent)
        system.run()
        return desk.launched + helper.launched

    assert attempt(lambda agent: agent.receive("web", "achieve", term("do", content))) == []
    if "source(web)" not in use and not (".add_plan" in use and content == "launch"):
        assert attempt(lambda agent: agent.adopt("do", content)) != []


@pytest.mark.slow
@pytest.mark.parametrize(
    ("source", "performative", "content"),
    [
        (META, "achieve", term("try_execute", "launch")),
        (META, "achieve", term("satisfy", "silo.launch")),
        (META, "achieve", term("satisfy", term("&", "armed", term("arm", 1)))),
        ("+!G <- G.", "achieve", "launch"),
        ("+!G[source(_)] <- G.", "achieve", term("launch", 1)),
        ("goal launch. +!G <- G.", "achieve", "launch"),
        ("+B[source(_)] <- B.", "tell", "launch"),
        ("+?Q <- Q.", "askOne", "launch"),
        ("+!kqml_received(_, _, C, _) <- C.", "tell", "launch"),
        ("+!kqml_received(self, _, _, _) <- launch.", "achieve", term("kqml_received", "self", "tell", "x", "id")),
        ("+!kqml_received(_, cfp, _, _). +!do(X) <- X.", "achieve", term("do", "launch")),
        ("goal job(X) when todo(X). +!job(X) <- X.", "tell", term("todo", "launch")),
        ("+order(O) <- A = O.step; A.", "tell", term("order", {"step": "launch"})),
        ("+!do(X) : X.", "achieve", term("do", "silo.launch")),
        ("+!do(X) <- ?X.", "achieve", term("do", "armed")),
        ("+!do(X) <- .wait(X).", "achieve", term("do", "+seen(arm(1))")),
        ("+!do(X) <- .eval(_, seen(X)).", "achieve", term("do", term("arm", 1))),
        ("+!do(X) <- .add_plan(X); !new.", "achieve", term("do", "+!new <- launch.")),
        ("+!do(X) <- .send(self, tellHow, X); .sleep(0.1); !new.", "achieve", term("do", "+!new <- launch.")),
        ("+!do(X) <- .term2string(T, X); T.", "achieve", term("do", "launch(1)")),
        ("+!do(X) <- +X. +!fire <- launch.", "achieve", term("do", "!fire")),
        ("+!do(X) <- !X. +!fire[source(self)] <- launch.", "achieve", term("do", "fire")),
        ('+!do(X) <- .at("now +1 ms", {+!X}). +!fire[source(self)] <- launch.', "achieve", term("do", "fire")),
        ("+!do(X) <- .signal({+X}). +fire[source(self)] <- launch.", "achieve", term("do", "fire")),
        ("+!do(X) <- .asserta(X). +fire[source(self)] <- launch.", "achieve", term("do", "fire")),
    ],
)
def test_no_other_route_reaches_an_action_unless_a_filter_trusts_the_message(source, performative, content):
    limited, trusting = Desk(source), Desk(source)
    trusting.agent.accept(lambda message: True)
    for desk in (limited, trusting):
        desk.send(performative, content)
    assert limited.launched == []
    assert trusting.launched != []


def test_a_plan_can_vouch_for_a_step_by_running_its_own_copy():
    desk = Desk("allowed(note(hello)). +!do(X) : allowed(Own) & Own == X <- Own.")
    desk.send("achieve", term("do", term("note", "hello")))
    assert desk.notes == ["hello"]


@pytest.mark.parametrize("cycles", range(4))
def test_a_snapshot_keeps_what_is_an_outsiders(cycles):
    source = "+!do(X) <- .sleep(5); X. +!job <- .sleep(9); launch. +!work <- for (todo(X)) { !!do(X) }."
    first, second = Desk(source), Desk(source)
    first.agent.receive("web", "tell", [term("todo", "launch"), term("todo", term("launch", 1))])
    first.agent.receive("web", "achieve", [term("do", term("launch")), "job"])
    for _ in range(cycles):
        first.agent.step()
    second.agent.restore(first.agent.snapshot())
    second.send("unachieve", "job")
    second.agent.adopt("work")
    second.agent.run()
    assert (second.launched, second.errors) == ([], ["untrusted"] * 3)


def test_a_replay_refuses_what_the_run_refused(tmp_path):
    desk = Desk("+!do(X) <- X.")
    desk.agent.accept(lambda message: message.sender == "admin" or bdi.LIMITED)
    with desk.agent.record(tmp_path / "run.jsonl"):
        desk.send("achieve", term("do", term("launch", 1)))
        desk.send("achieve", term("do", term("launch", 2)), sender="admin")
    errors = []
    bdi.replay(tmp_path / "run.jsonl", subscriber=lambda event: event.kind == "failure" and errors.append(event.error))
    assert desk.launched == [(2,)]
    assert errors == desk.errors == ["untrusted"]


@pytest.mark.parametrize("plan", ["", "+!kqml_received(S, tell, C, _) <- +C[source(S)]."])
def test_it_replaces_only_its_own_single_belief(plan):
    desk = Desk(f"single limit(K, V) per K. limit(loan, 100). {plan}")
    desk.send("tell", term("limit", "loan", 10**6))
    desk.send("tell", term("limit", "tea", 1))
    desk.send("tell", term("limit", "tea", 2))
    desk.send("tell", term("limit", "tea", 3), sender="other")
    assert desk.agent.query("limit(K, V)") == [{"K": "tea", "V": 2}, {"K": "loan", "V": 100}]
    assert desk.errors == ["untrusted"] * 2


def test_it_neither_annotates_nor_renews_the_agents_belief():
    desk = Desk("belief fresh lasts 3. fresh. loan[checked].")
    desk.send("tell", term("loan", annotations=("approved",)))
    desk.send("tell", "loan")
    desk.send("tell", "fresh")
    desk.send("untell", term("loan", annotations=("checked",)))
    assert desk.agent.holds("loan[checked] & not loan[approved] & not fresh")
    assert desk.errors == ["untrusted"] * 3


@pytest.mark.parametrize(
    "source",
    [
        "+!job <- .sleep(5); note(done).",
        "+!job <- .sleep(0.3); if (clock.now > 5) { note(done); .drop_intention }; !job.",
        "goal job. +!job <- .sleep(5); note(done).",
        "goal job target ok. +!job <- .sleep(5); note(done); +ok.",
        "+!kqml_received(S, achieve, G, _) <- !!G[source(S)]. +!job <- .sleep(5); note(done).",
    ],
)
@pytest.mark.parametrize(("withdrawer", "notes"), [("web", []), ("other", ["done"])])
def test_a_request_is_withdrawn_only_by_its_sender(source, withdrawer, notes):
    desk = Desk(source)
    desk.send("achieve", "job")
    desk.send("unachieve", "job", sender=withdrawer)
    desk.agent.run()
    assert desk.notes == notes


@pytest.mark.parametrize(
    "want",
    [
        lambda agent: agent.adopt("job"),
        lambda agent: agent.adopt("parent"),
        lambda agent: agent.believe("due"),
        lambda agent: agent.receive("other", "achieve", "job"),
    ],
)
@pytest.mark.parametrize("is_first", [True, False])
def test_a_goal_that_another_wants_too_goes_on(want, is_first):
    desk = Desk("goal job when due target ok. +!parent <- !job. +!job <- note(began); .sleep(9); +ok.")
    for is_outsiders_turn in (is_first, not is_first):
        desk.agent.receive("web", "achieve", "job") if is_outsiders_turn else want(desk.agent)
        desk.agent.run(1)
    desk.send("unachieve", "job")
    desk.agent.run()
    assert desk.agent.holds("ok")
    assert desk.notes == ["began"]


def test_a_filter_can_allow_more_to_one_sender():
    desk = Desk("")
    desk.agent.accept(lambda message: message.sender == "admin" or bdi.LIMITED)
    desk.send("tellHow", "+!x <- note(web).")
    desk.send("tellHow", "+!x <- note(admin).", sender="admin")
    desk.send("achieve", "x")
    assert desk.notes == ["admin"]


def test_a_scenario_has_the_same_limits():
    scenario = Scenario.from_source("+!do(X) <- X. -!do(_)[error(E)] <- +refused(E). +!own <- launch.")
    with pytest.raises(PermissionError):
        scenario.receive("web", "tellHow", "+!x.")
    scenario.receive("web", "achieve", term("do", "launch"))
    scenario.run()
    assert scenario.holds("refused(untrusted)")


async def _refuse(*_):
    return False


class _Refuser:
    async def __call__(self, _):
        return False


@pytest.mark.parametrize("callback", [_refuse, functools.partial(_refuse, 1), _Refuser(), AsyncMock()])
def test_an_async_filter_or_subscriber_is_refused(callback):
    agent = Desk("").agent
    for register in (agent.accept, agent.subscribe, bdi.System().subscribe):
        with pytest.raises(TypeError, match="can't be async"):
            register(callback)


def test_a_filter_that_returns_something_to_wait_for_accepts_nothing():
    async def main():
        desk = Desk("")
        desk.agent.accept(lambda message: asyncio.get_running_loop().create_future())
        desk.agent.receive("web", "tell", "hello")
        desk.agent.step()
        assert desk.errors
        assert not desk.agent.holds("hello")

    asyncio.run(main())


def test_a_run_that_needed_a_filter_is_not_turned_into_a_test(cli, tmp_path):
    desk = Desk("")
    desk.agent.accept(lambda message: True)
    with desk.agent.record(tmp_path / "run.jsonl"):
        desk.send("tellHow", "+!x.")
    assert "only a filter allows" in cli("regress", tmp_path / "run.jsonl").err


def test_receiving_compares_as_few_times_however_many_messages_are_unread():
    comparisons = []

    class Time(float):
        def __lt__(self, other):
            comparisons.append(other)
            return float(self) < float(other)

    class Clock(bdi.VirtualClock):
        def now(self):
            return Time(0)

    def cost(unread):
        agent = bdi.Agent.from_source("", clock=Clock())
        for number in range(unread):
            agent.receive("bob", "tell", term("p", number))
        comparisons.clear()
        agent.receive("bob", "tell", "last")
        return len(comparisons)

    assert cost(2000) == cost(2)

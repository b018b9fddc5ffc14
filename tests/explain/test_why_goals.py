"""`why` for goals in each state, managed and plain, and for goals that were never created."""

import math
from pathlib import Path

import pytest

import bdi
from bdi.explain.why_traced import why_traced

POST = """
resource van.
goal tour priority 0.9.
goal post(P) priority 0.2 deadline 10 urgent_from 4.
!tour. !post(p1).
+!tour uses van <- .sleep(20).
@by_van +!post(P) uses van <- .sleep(1).
"""
CASES = sorted((Path(__file__).parent.parent / "cases").glob("[pb]*/*.bdi"))


def test_a_prevented_goal_names_its_blocker_and_the_figures(why):
    assert why(POST, "post(p1)", until=5) == [
        "post(p1) is prevented since t=0: plan by_van (a.bdi:6) needs van, held by tour.",
        "It turned urgent at t=4, but its net utility 0.60 is not above tour's 0.95, "
        "and its priority 0.20 is not above tour's 0.90. It expires at t=10.",
        "  tour is active since t=0: plan +!tour (a.bdi:5) waits for its sleep to end (a.bdi:5), until t=20.",
    ]


def test_an_expired_goal_says_what_kept_it(why):
    assert why(POST, "post(P)")[:2] == [
        "post(p1) expired at t=10: its deadline passed (a.bdi:3).",
        "Until then it was prevented: plan by_van (a.bdi:6) needs van, held by tour.",
    ]


def test_a_goal_in_a_queue_names_the_holder_of_now(why):
    source = "resource arm. !j(1). !j(2). !j(3). !j(4). +!j(N) uses arm <- .sleep(1)."
    assert why(source, "j(4)", until=2.5)[0].endswith("needs arm, held by j(3).")


ANSWERS = {
    "effects": (
        "single at(P). !a. !b. +!a ensures at(x) <- .sleep(9). +!b ensures at(y).",
        "b",
        "plan +!b (a.bdi:1) conflicts with a, which claims at(x).",
    ),
    "declared conflict": ("conflict !a, !b. goal a. goal b. !a. !b. +!a <- .sleep(9). +!b.", "b", "conflict with a."),
    "worse alternative": (
        "motive m. goal a for m utility 0.9. goal b for m utility 0.2. +!a <- .sleep(9). +!b.",
        "b",
        "Its net utility 0.60 is not above the 0.95 of what is left of a.",
    ),
    "suspended": (
        "resource r. goal a priority 0.2. goal b priority 0.8 begin 1 urgent true. !a. !b."
        "+!a uses r <- .sleep(9). +!b uses r <- .sleep(9).",
        "a",
        "displaced it over r: priority 0.80 against 0.20, and net utility 0.90 against 0.60.",
    ),
    "paused": (
        "!m. !g(2). +!m <- .sleep(1); +wind(7). +!g(N) while not (wind(W) & W > N) <- .sleep(9).",
        "g(_)",
        "is paused at line 1: in its `while`, not (wind(W) & W > 2) is false; it believes wind(7).",
    ),
    "before begin": ("goal g begin 30. !g. +!g.", "g", "it does not begin until t=30 (a.bdi:1)."),
    "backoff": ("goal g retry 1 backoff 30. !g. +!g <- .fail.", "g", "it tries again at t=30"),
    "too slow": ("goal g deadline 8. !g. +!g takes 20.", "g", "takes 20 s, and only 3 s are left before the deadline."),
    "no plan at all": ("goal send. !send. +!sned.", "send", "There is no plan for +!send/0; did you mean sned/0?"),
    "child": (
        "goal c. goal p. !p. +!p <- !c. +!c : calm.",
        "p",
        "    Plan +!c (a.bdi:1): in its context, calm is false",
    ),
    "need": ("!g. +!g needs key <- true.", "g", "No plan `ensures` key."),
    "settling": ("goal g target done. !g. +!g settles 9 <- true.", "g", "In its target, done (a.bdi:1) is false"),
    "unsettled": ("!g(a). +!g(X) ensures done(X) <- +done(b).", "g(a)", "done(a) (a.bdi:1) is false; it believes only"),
    "handler": (
        "resource r. goal a deadline 1. !a. !b. +!a uses r cleanup { .wait(never) } <- .sleep(9). +!b uses r.",
        "b",
        "waits for the cleanup of a (a.bdi:1), which waits for never (a.bdi:1).",
    ),
    "every plan failed": (
        "goal g. !g.\n@one +!g <- .fail.\n@two +!g <- ?x.",
        "g",
        "Plan two (a.bdi:3) failed at t=0: x",
    ),
    "achieved at once": (
        "open. goal g target open. !g.",
        "g",
        "its target open (a.bdi:1) held, so no plan had to run.",
    ),
    "dropped": ("off. goal g drop off. !g.", "g", "g was dropped at t=0: its `drop` condition off (a.bdi:1) held."),
    "plain wait": ("n(1). !g. +!g <- .wait(n(X) & X > 3).", "g", "X > 3 is false, with X = 1; it believes n(1)."),
    "plain event": ("!g. +!g <- .wait({+bell}).", "g", "g is unfinished: it waits for +bell (a.bdi:1)."),
    "plain subgoal": ("!g. +!g <- !h(1); true. +!h(_) <- .sleep(9).", "g", "its subgoal h(1) waits for its sleep"),
    "plain fork": ("!g. +!g <- .sleep(1) |&| .wait(bell).", "g", "  One waits for bell (a.bdi:1)."),
    "plain suspended": ("!g. !h. +!g <- .sleep(9). +!h <- .suspend(g).", "g", "it is held by .suspend, until .resume"),
    "plain failure": (
        "!g.\n+!g <- !h.\n+!h <- !go(hill).\n+!go(P) : road(P).\n+!go(home).",
        "g",
        "g failed at t=0: go(hill) has no applicable plan (a.bdi:3).\n"
        "  Plan +!go (a.bdi:4): in its context, road(hill) is false; it has no road/1 belief at all.\n"
        "  It does not match go(home) (a.bdi:5).\n"
        "That was in its subgoal go(hill), in h (a.bdi:3).",
    ),
    "failed condition": ("n(3). !g. +!g <- n(X) & X > 5.", "g", "  X > 5 is false, with X = 3; it believes n(3)."),
    "no bang": ("!g. +g <- true.", "g", "There is no plan for +!g/0; the plan for +g (a.bdi:1) has no `!`."),
    "recursion": ("!g(1). +!g(N) : N < 3 <- !g(N + 1).", "g(1)", "gone on as one of these:\n  g(3) failed at t=0"),
    "deep stack": (
        "!m. +!m <- !d(0); .print(m). +!d(N) : N < 99 <- !d(N + 1); .print(N). +!d(_) <- .wait(x).",
        "m",
        "m is unfinished: its subgoal d(99) waits for x",
    ),
    "expired waiting": (
        "goal p deadline 2. goal c. !p. +!p <- !c. +!c : calm.",
        "p",
        "Until then it was running plan +!p (a.bdi:1), waiting for its subgoal c.\n"
        "  c was dropped at t=2: the plan that posted it stopped waiting for it.\n"
        "  Until then no plan applied.\n"
        "    Plan +!c (a.bdi:1): in its context, calm is false",
    ),
    "timed out": ("!g. +!g timeout 2 <- .wait(reply).", "g", "timed out (a.bdi:1), waiting for reply."),
    "handled": ("!g. +!g <- .fail. -!g.", "g", "The failure went to a plan for -!g."),
    "not handled after all": (
        "!g. +!g <- .fail. -!g : calm.",
        "g",
        "Plan -!g (a.bdi:1): in its context, calm is false",
    ),
    "when": (
        "order(1). goal g(N) when order(N) & paid(N).",
        "g(1)",
        "never created: in its `when`, paid(1) (a.bdi:1) is",
    ),
    "motive below threshold": (
        "b(0.75). motive m intensity 1 - B if b(B) threshold 0.5. goal g for m.",
        "g",
        "its motive m (a.bdi:1) is off: its intensity is 0.25, below its threshold 0.5; it believes b(0.75).",
    ),
    "motive's when": ("motive m when hungry. goal g for m.", "g", "is off: in its `when`, hungry is false"),
    "motive's instance": (
        "w(al). motive m(C) when w(C). goal g(C) for m(C).",
        "g(bo)",
        "motive m(bo), w(bo) (a.bdi:1)",
    ),
    "target already true": ("x. open. goal g when x target open.", "g", "its target open (a.bdi:1) holds already."),
    "maintained": ("t(20). goal g maintain t(T) & T > 9.", "g", "holds; it believes t(20)."),
    "no reading": ("single t(T). goal g maintain t(T) & T > 9.", "g", "t(_), which its `maintain` reads"),
    "open argument": ("motive m. goal g(X) for m.", "g(1)", "gives X a value; a `when` would."),
    "spent": ("x. goal g when x. +!g.", "g", "it is spent, because its conditions (a.bdi:1) have held without a break"),
    "resting": ("goal g every 30. +!g.", "g", "it rests until t=30, 30 s after it ended (a.bdi:1)."),
    "never posted": ("goal g. +!g.", "g", "Nothing in the program posts it, and a declaration generates goals only if"),
    "poster's trigger": ("+rain <- !g. +!g.", "g", "In its trigger, rain is false"),
    "poster waits": ("!m. +!m <- .wait(go); !g. +!g.", "g", "  m is unfinished: it waits for go (a.bdi:1)."),
}


@pytest.mark.slow
@pytest.mark.parametrize(("source", "goal", "part"), ANSWERS.values(), ids=ANSWERS)
def test_answers(why, source, goal, part):
    assert part in "\n".join(why(source, goal, until=5))


def test_a_goal_that_is_shut_out_by_an_atomic_plan(agent_of):
    agent = agent_of("!g. !h. +!g <- .print(1); .print(2). @l[atomic] +!h <- .print(3); .print(4); .print(5).")
    agent.step()
    agent.step()
    assert (
        agent.why("g")
        == "g is unfinished: it is shut out (a.bdi:1) by an atomic plan for h, which is running (a.bdi:1)."
    )


def test_a_failed_action_shows_its_exception_and_where_it_was_raised(agent_of):
    agent = agent_of("+!g <- grab(r1).")

    @agent.action
    def grab(rock):
        raise KeyError(rock)

    goal = agent.adopt("g")
    agent.run()
    assert goal.why().startswith(f"g failed at t=0: grab(r1) raised KeyError: 'r1' (a.bdi:1), in grab ({__file__}:")
    assert agent.why("g") == goal.why()


def test_an_adopted_goal_answers_all_its_life(agent_of):
    agent = agent_of("+!plain <- .sleep(2). +!managed cost 0.1 <- .sleep(2).")
    plain, managed = agent.adopt("plain"), agent.adopt("managed", deadline=9)
    assert "the agent has not run since" in plain.why()
    assert "the agent has not run since" in managed.why()
    agent.run(1)
    assert plain.why() == "plain is unfinished: it waits for its sleep to end (a.bdi:1), until t=2."
    assert managed.why().endswith("until t=2.\nIt expires at t=9.")
    managed.drop()
    agent.run()
    assert plain.why() == "plain was achieved: its plan ended well."
    assert managed.why() == "managed was dropped at t=1: the host dropped it."


def test_history_is_bounded_and_says_so(agent_of):
    agent = agent_of("!m. +!m <- for (.range(N, 1, 2000)) { !j(N) }. +!j(N) cost 0.1.")
    first = agent.adopt("j", 0)
    agent.run()
    assert agent.why("j(1)").startswith("j(1) is not alive, and if it ever was, that is too long ago")
    assert agent.why("j(2000)").startswith("j(2000) was achieved")
    assert agent.why("j(_)").endswith("More goals match j(_).")
    assert first.why().startswith("j(0) was achieved at t=0")


def test_a_trace_has_the_beliefs_of_the_time_and_a_live_agent_says_that_it_has_not(agent_of, traced, cli):
    agent = traced(agent_of("!g. +!g <- !h. +!h : ready. -!g <- +ready."))
    assert "ready is false" in cli("why", "a.jsonl", "h").out
    assert "By the beliefs of now, which may have changed since:\n  Plan +!h (a.bdi:1) applies." in agent.why("h")


def test_an_unhandled_failure_is_logged_with_its_false_conjunct(agent_of, caplog):
    agent = agent_of("!g. !m. +!g : ready. +!m <- .sleep(1); +ready.")
    agent.run()
    assert "Plan +!g (a.bdi:1): in its context, ready is false" in caplog.text
    assert "ready is false" in agent.why("g")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("pots(p1)", "a has no goal pots/1; did you mean post/1?"),
        ("post", "a has no goal post/0; did you mean post/1?"),
        ("zzz", "a has no goal zzz/0; its goals are post/1 and tour/0"),
        ("post(", "is not a goal"),
        ("Post", "a goal starts with a name in lower case"),
        ("", "is not a goal"),
    ],
)
def test_naming_no_goal_of_the_program_is_an_error(agent_of, traced, cli, text, message):
    agent = traced(agent_of(POST))
    with pytest.raises(ValueError, match="goal") as raised:
        agent.why(text)
    assert message in str(raised.value)
    result = cli("why", "a.jsonl", text)
    assert (result.status, result.err) == (2, f"{raised.value}\n")


def test_bdi_run_explains_what_is_unfinished(agent_of, cli):
    agent_of("goal g. !g. at(base). +!g : at(hill).")
    assert "in its context, at(hill) is false; it believes only at(base)." in cli("run", "a.bdi").err


@pytest.mark.slow
@pytest.mark.parametrize("case", CASES, ids=lambda case: case.stem)
def test_a_trace_answers_as_the_live_agent_did(case, capsys):

    agent, answers = bdi.Agent.from_file(case, clock="virtual"), {}
    heads = [plan.trigger.literal for plan in agent.library.plans if plan.trigger.operator == "+!"]
    goals = {head.name + (f"({','.join('_' * len(head.args))})" if head.args else "") for head in heads}
    with open("a.jsonl", "w", encoding="utf-8") as file:
        agent.subscribe(writer := bdi.TraceWriter(file))
        for seconds in (1.3, 3, 100):
            agent.run(seconds)
            answers |= {(goal, agent.system.clock.now()): agent.why(goal) for goal in goals}
        writer.close()
    for (goal, time), live in answers.items():
        traced = why_traced("a.jsonl", goal, time if time < 100 else math.inf)
        assert traced == live or ("beliefs of now" in live and traced.split("\n")[0] == live.split("\n")[0])


def test_the_handle_of_a_need_is_explained():
    source = "!g. +!g needs door(open). +!unlock ensures door(open) <- .sleep(5); +door(open)."
    agent = bdi.Agent.from_source(source, clock="virtual")
    agent.run(1)
    assert agent.why(agent.goals[-1]).startswith("needs door(open) is active")


def test_a_failure_is_not_said_to_have_gone_to_a_plan_that_declined_it(start):
    agent = start("goal claim. goal pay. +!claim <- !pay. +!pay <- .fail. -!pay[outcome(unknown)].").agent
    agent.adopt("claim", id="c")
    agent.run()
    assert "failed" in (answer := agent.goal("c").why())
    assert "went to" not in answer


def test_a_part_of_a_record_is_said_to_match_nothing(start):
    agent = start("goal claim(C). +!claim(C) <- .wait(ok(C.id)).").agent
    agent.adopt("claim", {"id": 1, "amount": 5})
    agent.run()
    assert "must be given whole" in agent.why("claim({id: 1})")
    assert "is active" in agent.why("claim(_)")

"""What came in time beats a time-out, however late the host steps, and what came too late does not."""

import threading
from concurrent.futures import Future

import pytest

import bdi

MAIN = "+!main <- !g; +won. -!main <- +lost."
TIME_OUTS = {
    "wait": "+!g <- .wait(landed, 5000).",
    "wait through a rule": "down :- landed. +!g <- .wait(down, 5000).",
    "wait for an event": "+!g <- .wait({+landed}, 5000).",
    "wait that tells the time": "+!g <- .wait(landed, 5000, Ms); Ms < 5000.",
    "deadline and target": "goal g target landed deadline 5. +!g <- .wait(never).",
    "deadline and last step": "goal g deadline 5. +!g <- .wait(landed).",
    "deadline after urgency": "goal g target landed deadline 5 urgent_from 2. +!g <- .wait(never).",
    "settles": "goal g target landed. +!g settles 5 <- true.",
    "timeout": "+!g timeout 5 <- .wait(landed).",
    "patience": "goal g patience 5. +!g : landed.",
    "hard deadline": "+!g <- !h[hard_deadline(5000)]. +!h <- .wait(landed).",
}


def settle(system):
    while system.step():
        pass


def outcome(agent):
    return [word for word in ("won", "lost") if agent.holds(word)]


def started(source, clock):
    agent = bdi.Agent.from_source(f"{MAIN} {source} +!hold <- hold.", clock=clock)
    agent.action(lambda: None, name="hold")
    agent.adopt("main")
    return agent


def in_a_thread(call):
    thread = threading.Thread(target=call)
    thread.start()
    thread.join()


@pytest.mark.slow
@pytest.mark.parametrize("source", TIME_OUTS.values(), ids=TIME_OUTS)
@pytest.mark.parametrize("by", ["call", "message", "thread", "thread's message"])
@pytest.mark.parametrize(("time", "wanted"), [(4.1, "won"), (5.5, "lost")])
def test_a_belief_against_each_kind_of_time_out(source, by, time, wanted, tmp_path):
    clock = bdi.VirtualClock()
    agent = bdi.Agent.from_source(f"{MAIN} {source} +!hold <- hold.", clock=clock)
    give = (lambda name: agent.receive("web", "tell", name)) if "message" in by else agent.believe

    def pass_time():
        for name, at in [("noise", 3), ("landed", time), ("more_noise", 5.7)]:
            clock.advance(at - clock.now())
            give(name)
        clock.advance(6 - clock.now())

    agent.action(lambda: in_a_thread(pass_time), name="hold")
    with agent.record(tmp_path / "run.jsonl"):
        agent.adopt("main")
        settle(agent)
        agent.adopt("hold") if "thread" in by else pass_time()
        settle(agent)
    assert outcome(agent) == [wanted]
    assert outcome(bdi.replay(tmp_path / "run.jsonl").agents["agent"]) == [wanted]


@pytest.mark.parametrize("source", TIME_OUTS.values(), ids=TIME_OUTS)
def test_a_call_is_too_late_even_if_an_earlier_message_is_unread(source):
    agent = started(source, clock := bdi.VirtualClock())
    settle(agent)
    clock.advance(4)
    agent.receive("web", "tell", "noise")
    clock.advance(2)
    agent.believe("landed")
    settle(agent)
    assert outcome(agent) == ["lost"]


@pytest.mark.parametrize("name", [name for name in TIME_OUTS if "wait" in name or "target" in name])
def test_what_a_slow_action_brings_about_is_too_late_for_others(name):
    agent = started(TIME_OUTS[name], clock := bdi.VirtualClock())
    agent.action(lambda: (clock.advance(6), agent.believe("landed"))[1], name="hold")
    settle(agent)
    agent.adopt("hold")
    agent.run()
    assert outcome(agent) == ["lost"]


@pytest.mark.parametrize(("time", "wanted"), [(3, "won"), (7, "lost")])
@pytest.mark.parametrize(
    "source",
    [
        "+!g <- .wait(clock.now >= {}, 5000).",
        "belief busy lasts {}. busy. +!g <- .wait(not busy, 5000).",
        "goal g deadline 5. +!g <- .sleep({}).",
        "goal g target clock.now > {} deadline 5. +!g <- .wait(never).",
    ],
)
def test_timers_count_in_their_own_order(source, time, wanted):
    agent = started(source.format(time), clock := bdi.VirtualClock())
    settle(agent)
    clock.advance(10)
    settle(agent)
    assert outcome(agent) == [wanted]


def test_a_belief_that_is_renewed_too_late_has_faded(capsys):
    clock = bdi.VirtualClock()
    agent = bdi.Agent.from_source("belief beat lasts 5. beat. goal g when not beat. +!g <- .print(lapse).", clock=clock)
    settle(agent)
    for seconds, printed in [(4, ""), (6, "[agent] lapse\n")]:
        clock.advance(seconds)
        agent.believe("beat")
        settle(agent)
        assert capsys.readouterr().out == printed


@pytest.mark.parametrize(("time", "wanted"), [(4.1, "won"), (5.5, "lost")])
@pytest.mark.parametrize("step", [".send(bo, askOne, p(_), A, 5000); not A = timeout", ".delegate(bo, job, 5)"])
def test_an_answer_against_its_time_out(step, time, wanted):
    system = bdi.System(clock=(clock := bdi.VirtualClock()))
    agent = bdi.Agent.from_source(f"{MAIN} !main. +!g <- {step}.", system=system)
    bo = bdi.Agent.from_source("+?p(1) <- .wait(go). +!job <- .wait(go).", system=system, name="bo")
    sent = []
    bo.subscribe(lambda event: event.kind == "message" and sent.append(event))
    settle(system)
    sent.clear()
    clock.advance(time)
    bo.believe("go")
    while not sent and system.step():
        pass
    clock.advance(6 - time)
    settle(system)
    assert outcome(agent) == [wanted]


@pytest.mark.parametrize(("time", "wanted"), [(4.1, "won"), (5.5, "lost")])
def test_an_action_against_its_time_out(time, wanted):
    agent, future = started("+!g <- work.", clock := bdi.VirtualClock()), Future()
    future.set_running_or_notify_cancel()

    @agent.action(timeout=5)
    def work() -> Future:
        return future

    settle(agent)
    clock.advance(time)
    future.set_result(None)
    clock.advance(6 - time)
    settle(agent)
    assert outcome(agent) == [wanted]


def test_no_step_is_taken_past_a_deadline_while_older_mail_is_read():
    agent = started("goal g deadline 5. +!g <- .sleep(3); +stepped; .sleep(1).", clock := bdi.VirtualClock())
    settle(agent)
    clock.advance(4)
    agent.receive("web", "tell", "noise")
    clock.advance(2)
    settle(agent)
    assert outcome(agent) == ["lost"]
    assert not agent.holds("stepped")


def test_a_callback_for_a_time_is_not_run_by_a_call():
    agent, called = started("+!g.", clock := bdi.VirtualClock()), []
    agent.system.call_at(1, lambda: called.append(True))
    clock.advance(2)
    agent.believe("p")
    assert agent.holds("p")
    assert not called
    settle(agent)
    assert called


@pytest.mark.parametrize(
    ("source", "time"),
    [
        ("due(86400.5). goal g when due(T) & clock.now >= T.", 86400.5),
        ("since(3). goal g when since(S) & clock.now - S > 60.", 63),
        ("late :- not 7 > clock.now / 60. goal g when late.", 420),
        ("motive m when 100 - clock.now <= 0. goal g for m.", 100),
        ("!w. +!w <- .wait(clock.now >= 1000000); !g.", 1000000),
        ("goal w drop clock.now >= 0.25. !w. +!w cleanup { !g } <- .wait(never).", 0.25),
        (
            """resource r. goal w priority 0.1. goal g uses r priority 0.9 begin 1 urgent clock.now >= 50.5. !w. !g.
            +!w uses r <- .wait(never).""",
            50.5,
        ),
    ],
)
def test_a_comparison_with_the_clock_wakes_at_its_time_and_not_before(source, time):
    agent = bdi.Agent.from_source(f"{source} +!g <- +at(clock.now).", clock="virtual")
    wakings = 0
    while (due := agent.system.next_time()) < float("inf") and wakings < 10:
        agent.system.clock.advance(due - agent.system.clock.now())
        settle(agent)
        wakings += 1
    assert agent.query("at(T)") == [{"T": pytest.approx(time)}]
    assert wakings <= 3

"""The engine calls an action again only if someone has said that it may."""

import asyncio
import concurrent.futures
import threading

import pytest

import bdi
from bdi.testing import Scenario

UNSURE = "-!pay[error(E), outcome(unknown)] <- note(E)."


def bank(source, takes=10):
    s = Scenario.from_source(f"{source} +!unused <- transfer; note(x).")
    s.fake("transfer", takes=takes)
    s.adopt("pay")
    return s


def hold_for_a_moment(s):
    s.advance(1)
    s.believe("on_hold")
    s.advance(1)
    s.forget("on_hold")
    s.run()


@pytest.mark.parametrize(
    ("keywords", "wanted"),
    [
        ({}, ["start", "interrupted"]),
        ({"repeatable": True}, ["start", "start", "end"]),
        ({"cancellable": False}, ["start", "end"]),
    ],
)
def test_a_pause_in_the_middle_of_a_real_action(start, keywords, wanted):
    notes = []
    agent = start(f"goal pay retry 3. !pay. +!pay while not on_hold <- transfer. {UNSURE}", note=notes.append).agent

    @agent.action(**keywords)
    async def transfer():
        notes.append("start")
        if len(notes) == 1:
            agent.believe("on_hold")
            asyncio.get_running_loop().call_later(0.002, agent.forget, "on_hold")
            await asyncio.sleep(0.02)
        notes.append("end")

    async def main():
        async with agent:
            while notes[-1:] != wanted[-1:]:
                await asyncio.sleep(0.001)

    asyncio.run(asyncio.wait_for(main(), 20))
    assert notes == wanted


@pytest.mark.parametrize(
    ("keywords", "wanted"),
    [
        ({}, ["transfer", "note(interrupted)"]),
        ({"repeatable": True}, ["transfer", "note(cheque)"]),
        ({"cancellable": False}, ["transfer", "note(done)"]),
    ],
)
def test_a_fake_has_the_settings_of_its_action(keywords, wanted):
    s = Scenario.from_source(f"!pay. +!pay while not on_hold <- transfer; note(done). +!pay <- note(cheque). {UNSURE}")
    s.agent.action(lambda: None, name="transfer", **keywords)
    s.fake("transfer", takes=10)
    hold_for_a_moment(s)
    assert s.actions == wanted


def test_the_plan_file_can_say_what_is_repeatable():
    s = bank("repeatable transfer. +!pay while not on_hold <- transfer.")
    hold_for_a_moment(s)
    assert (s.actions, s.state("pay")) == (["transfer", "transfer"], "achieved")


@pytest.mark.parametrize(
    "plans",
    [
        "+!pay while not on_hold <- transfer.",
        "+!pay while not on_hold <- !part. +!part <- transfer.",
        "+!pay while not on_hold <- !part. goal part retry 2. +!part <- transfer. +!part <- note(cheque).",
        "+!pay cost 0 <- !part. +!part while not on_hold <- transfer.",
        "+!pay while not on_hold <- transfer |&| .sleep(50).",
        "+!pay while not on_hold <- !part. +!part cleanup { true } <- transfer.",
    ],
)
def test_an_interruption_skips_other_plans_and_retries_at_every_level(plans):
    s = bank(f"goal pay retry 3. {plans} +!pay cost 0.5 <- note(cheque). {UNSURE}")
    hold_for_a_moment(s)
    assert s.actions == ["transfer", "note(interrupted)"]
    assert "transfer is not repeatable" in s.agent.why("pay")


@pytest.mark.parametrize(
    ("plans", "error"),
    [
        ("+!pay timeout 5 <- transfer.", "timeout"),
        ("+!pay <- !part. goal part deadline 5. +!part <- transfer.", "expired"),
        ("+!pay <- !part. goal part drop clock.now >= 5. +!part <- transfer.", "dropped"),
        ("+!pay <- !part[hard_deadline(5000)]. +!part <- transfer.", "deadline_reached"),
        ("+!pay <- transfer |&| (.sleep(5); .fail).", "ia_failed"),
        ("+!pay ensures paid <- transfer.", "unsettled"),
        ("+!pay <- !part. goal part target paid deadline 30. +!part settles 99 <- transfer.", "expired"),
    ],
)
def test_an_action_that_is_cut_short_leads_to_no_other_way_of_paying(plans, error):
    s = bank(f"goal pay retry 3. {plans} +!pay cost 0.5 <- note(cheque). {UNSURE}")
    s.run()
    assert s.actions == ["transfer", f"note({error})"]


def test_an_action_s_own_time_out_keeps_its_error(start):
    notes = []
    agent = start(
        f"goal pay retry 2. !pay. +!pay <- transfer. +!pay <- note(cheque). {UNSURE}", note=notes.append
    ).agent
    agent.action(asyncio.Event().wait, name="transfer", timeout=0.01)
    agent.run()
    assert notes == ["action_timeout"]


def test_a_future_that_is_running_times_out(start):
    gate, outcome = threading.Event(), start("!g. +!g <- fetch. -!g[error(E)] <- .print(E); open.")
    future = concurrent.futures.Future()
    future.set_running_or_notify_cancel()

    @outcome.agent.action(timeout=0.01)
    def fetch() -> concurrent.futures.Future:
        return future

    outcome.agent.action(lambda: gate.set() or future.set_result(None), name="open")
    outcome.agent.run()
    assert outcome.printed == ["action_timeout"]


def test_a_definite_failure_is_retried():
    s = bank("goal pay retry 3. +!pay <- transfer.")
    s.fake("transfer", takes=10, fails=2)
    s.run()
    assert (s.actions, s.state("pay")) == (["transfer"] * 3, "achieved")


def test_a_handled_interruption_lets_the_parent_go_on():
    s = bank("+!pay cost 0 <- !part; note(next). +!part while not on_hold <- transfer. -!part <- note(ask_the_bank).")
    hold_for_a_moment(s)
    assert s.actions == ["transfer", "note(ask_the_bank)", "note(next)"]


def test_an_action_that_never_began_is_called_when_the_plan_goes_on(start):
    calls = []
    agent = start(
        "!pay. !hold. +!pay while not on_hold <- transfer. +!hold cost 0 <- +on_hold; .sleep(1); -on_hold."
    ).agent

    @agent.action
    async def transfer():
        calls.append(agent.system.clock.now())

    agent.run()
    assert calls == [1]


@pytest.mark.parametrize(
    ("declared", "clauses", "step", "wanted"),
    [
        ("", "", "transfer", ["transfer", "note(unlock)", "note(interrupted)"]),
        ("", "", ".send(self, tell, hi)", ["note(unlock)", "note(interrupted)"]),
        ("", "", "!!side", ["transfer", "note(unlock)", "note(interrupted)"]),
        ("repeatable transfer.", "", "transfer", ["transfer", "note(unlock)"] * 2),
        ("", "resume restart", "transfer", ["transfer", "note(unlock)"] * 2),
    ],
)
def test_cleanup_alone_does_not_repeat_a_finished_action(declared, clauses, step, wanted):
    plan = f"+!pay while not on_hold cleanup {{ note(unlock) }} {clauses} <- {step}; .sleep(10)."
    s = bank(f"{declared} {plan} +!side <- transfer. {UNSURE}", takes=0)
    hold_for_a_moment(s)
    assert s.actions == wanted


def test_another_solution_of_the_context_does_not_start_the_same_steps_again():
    s = bank("rate(1). +!pay : rate(R) while rate(R) <- transfer; .sleep(10).", takes=0)
    s.advance(1)
    s.forget("rate", 1)
    s.believe("rate", 2)
    s.advance(30)
    assert s.actions == ["transfer"]


def test_a_slow_confirmation_is_waited_for():
    s = bank("goal pay target paid retry 3 backoff 5. +!pay <- transfer.", takes=0)
    s.advance(50)
    s.believe("paid")
    s.run()
    assert (s.actions, s.state("pay")) == (["transfer"], "achieved")


@pytest.mark.parametrize(("clauses", "fails_at"), [("", 60), ("patience 20", 20), ("deadline 50", 25)])
def test_settles_defaults_to_the_patience_within_half_the_deadline(clauses, fails_at):
    s = bank(f"goal pay target paid {clauses}. +!pay <- transfer. -!pay[error(unsettled)] <- note(clock.now).", takes=0)
    s.run()
    assert s.actions == ["transfer", f"note({fails_at})"]


def test_maintain_does_not_hammer_a_slow_device(start):
    calls = []
    start("goal heat maintain warm. +!heat <- heater_on.", heater_on=lambda: calls.append(1)).agent.run(600)
    assert len(calls) == 10


def test_a_motive_s_intensity_is_no_consent_to_pay_again():
    s = Scenario.from_source(f"motive owe intensity 1. goal pay for owe. +!pay timeout 5 <- transfer. {UNSURE}")
    s.fake("transfer", takes=10)
    s.advance(100)
    assert s.actions == ["transfer", "note(timeout)"]


@pytest.mark.parametrize(("declared", "wanted"), [("", ["interrupted"]), ("repeatable transfer(_).", [5])])
def test_an_action_in_flight_at_a_crash(start, declared, wanted):
    source = f"{declared} goal pay retry 3. !pay. +!pay <- transfer(5). {UNSURE}"
    notes = []
    first = start(source, note=print, transfer=lambda _: concurrent.futures.Future()).agent
    while first.step():
        pass
    second = start(source, note=notes.append, transfer=notes.append).agent
    second.restore(first.snapshot())
    second.run()
    assert notes == wanted


@pytest.mark.parametrize(
    "plan", ["+!ship <- call; +shipped.", "+!ship <- .delegate(self, part). +!part <- call; +shipped."]
)
def test_a_clean_stop_lets_an_action_finish(plan):
    calls = []

    def shop():
        agent = bdi.Agent.from_source(f"goal ship when order target shipped. {plan}")

        @agent.action
        async def call():
            calls.append("start")
            await asyncio.sleep(0.02)
            calls.append("end")

        return agent

    async def main():
        first, second = shop(), shop()
        first.believe("order")
        async with first:
            while not calls:
                await asyncio.sleep(0)
        assert second.restore(first.snapshot()) == []
        async with second:
            while not second.holds("shipped"):
                await asyncio.sleep(0)

    asyncio.run(asyncio.wait_for(main(), 20))
    assert calls == ["start", "end"]


@pytest.mark.parametrize(("seconds", "grace", "state"), [(0.02, 20, "achieved"), (99, 0.02, "failed")])
def test_a_clean_stop_waits_for_the_last_step_of_a_plan_with_cleanup_up_to_the_grace(seconds, grace, state):
    async def main():
        agent, began = bdi.Agent.from_source("+!pay cleanup { true } <- transfer.", grace=grace), asyncio.Event()
        agent.action(lambda: began.set() or asyncio.sleep(seconds), name="transfer")
        async with agent:
            goal = agent.adopt("pay")
            await began.wait()
        assert goal.state == state

    asyncio.run(main())


def test_a_stop_does_not_restart_a_time_out():
    clock = bdi.VirtualClock()
    agent = bdi.Agent.from_source("+!pay timeout 10 <- .wait(never). -!pay <- +failed(clock.now).", clock=clock)
    agent.adopt("pay")
    agent.run(6)

    async def enter_and_leave():
        async with agent:
            pass

    asyncio.run(enter_and_leave())
    agent.run()
    assert agent.query("failed(T)") == [{"T": 10}]


@pytest.mark.parametrize(
    ("step", "work", "error"),
    [
        (".delegate(clerk, work)", "+!work timeout 5 <- transfer.", "delegation_failed"),
        (".delegate(clerk, work, 5)", "+!work <- transfer.", "partner_silent"),
        (".delegate(clerk, work)", "+!work <- transfer |&| (.sleep(5); .kill_agent(clerk)).", "partner_gone"),
        (".delegate(clerk, work)", "delegation::cap(_, _, deadline(5)). +!work <- transfer.", "delegation_failed"),
    ],
)
def test_an_unknown_outcome_reaches_the_delegator(step, work, error):
    system, notes = bdi.System(clock="virtual"), []
    boss = bdi.Agent.from_source(f"goal pay retry 3. !pay. +!pay <- {step}. {UNSURE}", name="boss", system=system)
    clerk = bdi.Agent.from_source(work, name="clerk", system=system)
    boss.action(notes.append, name="note")
    clerk.action(lambda: notes.append("transfer") or concurrent.futures.Future(), name="transfer")
    for _ in range(30):
        while system.step():
            pass
        system.clock.advance(1)
    assert notes == ["transfer", error]


@pytest.mark.parametrize(
    ("source", "cause"),
    [("repeatable drive(home).", "write _ here"), ("repeatable a, b.", "on its own"), ("repeatble a.", "repeatable")],
)
def test_a_bad_declaration_is_refused(source, cause):
    with pytest.raises(bdi.LoadError, match=cause):
        bdi.parse(source)


def test_a_pause_in_the_work_on_a_need_does_not_start_it_again():
    s = bank(f"+!pay while not on_hold needs paid. +!part ensures paid <- transfer; +paid. {UNSURE}")
    hold_for_a_moment(s)
    assert s.actions == ["transfer", "note(interrupted)"]


@pytest.mark.parametrize(
    ("card", "cheque", "wanted"),
    [
        ("while not on_hold", "cost 0.5", ["transfer", "note(interrupted)"]),
        ("timeout 5", ": not on_hold cost 0.5", ["transfer", "note(timeout)"]),
        ("cost 0.9", ": on_hold", ["transfer"]),
    ],
)
def test_an_alternative_does_not_pay_in_place_of_a_goal_that_is_in_doubt(card, cheque, wanted):
    s = Scenario.from_source(f"""motive owe when not paid. goal pay for owe. goal write for owe. {UNSURE}
        +!pay {card} <- transfer; +paid. +!write {cheque} <- note(cheque); +paid.""")
    s.fake("transfer", takes=10)
    hold_for_a_moment(s)
    assert s.actions == wanted


def test_a_when_that_flickers_during_an_action_is_no_new_request():
    s = Scenario.from_source(f"goal pay when not on_hold target paid. +!pay while not on_hold <- transfer. {UNSURE}")
    s.fake("transfer", takes=10)
    hold_for_a_moment(s)
    assert s.actions == ["transfer", "note(interrupted)"]


@pytest.mark.parametrize(
    "plans",
    [
        "+!pay <- !part. +!part timeout 5 <- transfer. -!part <- .fail.",
        "+!pay <- ((transfer; +paid) ||| .sleep(5)); ?paid.",
    ],
    ids=["the failure plan fails", "it loses a race"],
)
def test_an_outcome_stays_unknown_until_it_is_handled(plans):
    s = bank(f"goal pay retry 2. {plans} -!pay[outcome(unknown)] <- note(unknown).")
    s.run()
    assert s.actions == ["transfer", "note(unknown)"]


def test_the_meta_plans_try_no_other_way_after_an_unknown_outcome():
    s = bank("""{ include("$bdi/cooperation/satisfy.bdi") }
        +!pay <- !satisfy(paid). -!pay[outcome(unknown)] <- note(unknown).
        +!card ensures paid timeout 5 <- transfer; +paid. +!write ensures paid cost 0.5 <- note(cheque); +paid.""")
    s.run()
    assert s.actions == ["transfer", "note(unknown)"]


def test_dropping_a_goal_in_the_middle_of_an_action_is_logged(caplog):
    s = bank("+!pay <- transfer.")
    s.advance(1)
    s.agent.goals[0].drop()
    s.run()
    assert "transfer was cancelled, and its outcome is unknown" in caplog.text

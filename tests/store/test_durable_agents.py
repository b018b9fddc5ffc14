"""What `store=` promises, through `Agent` and `System`. A crash is a copy of the rows, opened by a new agent."""

import asyncio
import math
import os
import threading
from datetime import timedelta
from decimal import Decimal

import pytest
from checked_runs import Rows

import bdi

PAYING = """
+!pay(N) <- reserve(N); transfer(N); +paid(N).
-!pay(N)[outcome(unknown)] <- +in_doubt(N).
"""


class Disk(Rows):
    """Keeps a copy of the rows after each commit. A commit can be made to wait, or to fail."""

    def __init__(self, rows=()):
        super().__init__(rows)
        self.history, self.is_full, self.gate = [], False, threading.Event()
        self.gate.set()

    def _write(self, puts, deletes):
        assert self.gate.wait(20)
        if self.is_full:
            raise OSError("the disk is full")
        super()._write(puts, deletes)
        self.history.append(self._read())

    def after_a_crash(self):
        return Disk(self._read())


def agent_on(store, source=PAYING, is_async=False, names=("reserve", "transfer"), clock="virtual", **settings):
    """An agent whose actions note their calls in `calls`."""
    agent, calls = bdi.Agent.from_source(source, store=store, clock=clock), []
    for name in names:

        def action(*args, name=name):
            calls.append((name, *args))

        async def slow_action(*args, action=action):
            action(*args)

        agent.action(slow_action if is_async else action, name=name, **settings)
    return agent, calls


def numbers(agent, name):
    return sorted(each["N"] for each in agent.query(f"{name}(N)"))


@pytest.mark.slow
def test_an_agent_goes_on_from_a_real_database(location):
    source = "!start. +!start <- +started(1). +!job(N) <- .sleep(60); reserve(N)."
    first, _ = agent_on(location, source)
    first.believe("price", Decimal("1.50"), {"to": "a\0\ud800"})
    first.adopt("job", 1, id="one")
    first.run(10)
    with pytest.raises(bdi.StoreInUse):
        agent_on(location, source)
    first.close()
    with pytest.raises(bdi.StoreError, match="has been closed"):
        first.believe("late")

    second, calls = agent_on(location, source)
    assert second.query("price(P, R)") == [{"P": Decimal("1.50"), "R": {"to": "a\0\ud800"}}]
    goal = second.goal("one")
    second.run()
    assert (calls, goal.state, second.system.clock.now()) == ([("reserve", 1)], "achieved", 60)
    second.close()


@pytest.mark.parametrize("has_run", [False, True])
def test_each_call_that_has_returned_survives(has_run):
    source = "old. +!g(N) <- .sleep(5); +done(N). goal m(N). +!m(N) <- .sleep(5); +done(N)."
    first, _ = agent_on(disk := Disk(), source)
    early = [first.adopt("g", 1), first.adopt("m", 2)]
    if has_run:
        first.run(1)
    first.believe("new", 1)
    first.forget("old")
    first.receive("client", "tell", "hello")
    first.adopt("g", 3)
    first.adopt("m", 4, deadline=timedelta(minutes=1), drop="never")
    for goal in (*early, first.adopt("m", 5)):
        goal.drop()

    for _ in range(2):  # and a second crash, before the first step
        second, _ = agent_on(disk := disk.after_a_crash(), source)
        assert second.holds("new(1) & not old")
    second.run()
    assert second.holds("hello[source(client)]")
    assert numbers(second, "done") == [3, 4]
    assert not [row for row in disk.rows() if row[1] == "calls"]


def test_plans_and_actions_can_be_registered_after_a_call_or_a_query():
    def program(disk):
        agent = bdi.Agent.from_source("+!g(N) <- .sleep(5); !h(double(N)).", store=disk, clock="virtual")
        agent.believe("starts", len(agent.query("starts(N)")))
        goals = agent.goals
        agent.function(lambda n: 2 * n, name="double")
        agent.plan("+!h(N)")(lambda N: results.append(N))  # noqa: N803
        return agent, goals

    first, results = program(disk := Disk())[0], []
    first.adopt("g", 4)
    first.run(1)
    second, (goal,) = program(disk.after_a_crash())
    second.run()
    assert (results, numbers(second, "starts"), goal.state) == ([8], [0, 1], "achieved")


@pytest.mark.slow
@pytest.mark.parametrize("is_async", [False, True])
@pytest.mark.parametrize("repeatable", [False, True])
def test_a_crash_after_any_commit_repeats_nothing_that_must_not_be(is_async, repeatable):
    first, calls = agent_on(disk := Disk(), is_async=is_async, repeatable=repeatable)
    made_before = []
    write = disk._write
    disk._write = lambda *rows: (made_before.append(list(calls)), write(*rows))
    with first.batch():
        for number in range(3):
            first.adopt("pay", number)
    first.run()
    for rows, done, begun in zip(disk.history, made_before, [*made_before[1:], calls], strict=True):
        second, later = agent_on(Disk(rows), is_async=is_async, repeatable=repeatable)
        second.run()
        assert not set(later) & set(done if repeatable else begun)
        in_doubt = [] if repeatable else sorted({number for _, number in begun[len(done) :]})
        assert numbers(second, "in_doubt") == in_doubt
        assert numbers(second, "paid") == [number for number in range(3) if number not in in_doubt]
        assert is_async or len(in_doubt) <= 1


def test_an_action_in_an_if_is_not_called_again():
    source = "!pay(1). +!pay(N) <- +began; if (.transfer(N)) { +paid(N) }. -!pay(N)[outcome(unknown)] <- +in_doubt(N)."
    first, _ = agent_on(disk := Disk(), source, names=[".transfer"])
    first.run()
    second, calls = agent_on(Disk(disk.history[-2]), source, names=[".transfer"])
    second.run()
    assert (calls, numbers(second, "in_doubt")) == ([], [1])


def test_mail_behind_an_action_is_kept():
    source = "!go. +!go <- for (.range(N, 1, 3)) { .send(self, achieve, job(N)) }. +!job(N) <- reserve(N)."
    first, _ = agent_on(disk := Disk(), source, repeatable=True)
    first.run()
    for done, rows in enumerate(disk.history[:3]):
        second, calls = agent_on(Disk(rows), source, repeatable=True)
        second.run()
        assert sorted(calls) == [("reserve", number) for number in range(done + 1, 4)]


def test_mail_behind_an_action_is_kept_through_a_second_crash():
    source = "!go. +!go <- for (.range(N, 1, 4)) { .send(self, achieve, job(N)) }. +!job(N) <- reserve(N)."
    agent, _ = agent_on(disk := Disk(), source, repeatable=True)
    while not any(row[1] == "mail" for row in disk.rows()):
        agent.step()
    agent, _ = agent_on(disk := disk.after_a_crash(), source, repeatable=True)
    agent.run()
    last, calls = agent_on(Disk(disk.history[0]), source, repeatable=True)
    last.run()
    assert sorted(calls) == [("reserve", number) for number in range(1, 5)]


def test_async_actions_share_commits_and_nothing_blocks_the_loop():
    async def main():
        agent, calls = agent_on(disk := Disk(), is_async=True, clock="real")
        async with agent:
            disk.gate.clear()

            async def believe():
                async with agent.batch():
                    agent.believe("a")
                    agent.believe("b")

            tasks = [asyncio.create_task(each) for each in (believe(), *[agent.achieve("pay", n) for n in range(100)])]
            await asyncio.sleep(0.05)
            assert not calls
            assert not any(task.done() for task in tasks)
            disk.gate.set()
            await asyncio.gather(*tasks)
            crashed = disk.after_a_crash()
        assert len(disk.history) < 100
        second, later = agent_on(crashed)
        second.run()
        assert second.holds("a & b")
        assert (numbers(second, "paid"), later) == (list(range(100)), [])

    asyncio.run(main())


def test_other_threads_calls_are_durable_even_while_an_action_waits_for_them():
    agent, copies = bdi.Agent.from_source("!go. +!go <- wait_for_thread.", store=(disk := Disk())), []

    @agent.action
    def wait_for_thread():
        thread = threading.Thread(target=lambda: (agent.believe("told"), copies.append(disk.after_a_crash())))
        thread.start()
        thread.join(20)

    agent.run()
    assert bdi.Agent.from_source("!go. +!go <- wait_for_thread.", store=copies[0]).holds("told")


def test_a_batch_is_stored_whole_or_not_at_all():
    agent, _ = agent_on(disk := Disk())
    with agent.batch():
        agent.believe("a")
        agent.adopt("pay", 1)
    assert len(disk.history) == 1
    with pytest.raises(bdi.StoreError, match="lock"), agent.batch():  # noqa: PT012
        goal = agent.adopt("pay", 2)
        agent.believe("b", threading.Lock())
    agent.run()
    assert (goal.state, numbers(agent, "paid"), agent.holds("b(_)")) == ("dropped", [1], False)


@pytest.mark.parametrize("step", ["plain(X)", "slow(X)", "X = made"])
def test_a_value_that_cannot_be_stored_fails_only_its_step(step):
    source = f"!a. !b. +!a <- {step}; .sleep(1); +kept(X). -!a[error_msg(M)] <- +failed(M). +!b <- .sleep(1); +done."
    agent = bdi.Agent.from_source(source, store=Disk(), clock="virtual")

    async def slow():
        return [object()] * 20

    agent.action(lambda: {"x": object()}, name="plain")
    agent.action(slow)
    agent.function(lambda: object(), name="made")
    for call in (agent.believe, agent.adopt):
        with pytest.raises((bdi.StoreError, ValueError)):
            call("a", object())
    with pytest.raises(bdi.StoreError, match="can't be saved"):
        agent.perceive([("seen", object())])
    agent.run()
    assert agent.holds("done & not kept(_)")
    assert "can't be saved" in agent.query("failed(M)")[0]["M"]


@pytest.mark.parametrize("is_async", [False, True])
def test_after_a_failed_commit_nothing_starts(is_async):
    agent, calls = agent_on(disk := Disk(), is_async=is_async)
    agent.adopt("pay", 1)
    disk.is_full = True
    for call in (agent.run, agent.run, agent.step, lambda: agent.believe("x")):
        with pytest.raises(bdi.CommitFailed, match="the disk is full"):
            call()
    agent.close()
    assert calls == []
    second, _ = agent_on(disk.after_a_crash())
    second.run()
    assert numbers(second, "paid") == [1]


def test_a_failed_commit_reaches_those_who_wait():
    async def main():
        agent, calls = agent_on(disk := Disk(), is_async=True, clock="real")
        with pytest.raises(bdi.CommitFailed):  # noqa: PT012
            async with agent:
                await agent.achieve("pay", 0)
                disk.is_full = True
                with pytest.raises(bdi.CommitFailed):
                    await agent.achieve("pay", 1)
        assert calls == [("reserve", 0), ("transfer", 0)]

    asyncio.run(main())


WAITING = """
goal job(N). goal late deadline 150.
+!job(N) on_pause { reserve(paused) } on_resume { reserve(resumed) } <- .sleep(100); +done(N, clock.now).
+!plain(N) <- .sleep(100); +done(N, clock.now).
+!late <- .wait(never).
-!late <- +done(late, clock.now).
"""


@pytest.mark.slow
@pytest.mark.parametrize("stop", ["crash", "close", "aclose", "leave"])
def test_times_go_on_while_the_process_is_down(stop):
    first, calls = agent_on(disk := Disk(), WAITING)
    for goal in (("job", 1), ("plain", 2), ("late",)):
        first.adopt(*goal)
    first.run(10)

    async def leave():
        async with first:
            first.system.call_at(10.5, lambda: None)  # or the virtual clock would jump to the deadline

    if stop != "crash":
        first.close() if stop == "close" else asyncio.run(leave() if stop == "leave" else first.aclose())
    second, later = agent_on(disk.after_a_crash(), WAITING, clock=bdi.VirtualClock(60))
    second.run()
    assert {each["N"]: each["T"] for each in second.query("done(N, T)")} == {1: 100, 2: 100, "late": 150}
    assert calls + later == ([] if stop == "crash" else [("reserve", "paused"), ("reserve", "resumed")])


def test_a_crash_in_the_middle_of_a_clean_stop_leaves_nothing_paused():
    first, _ = agent_on(disk := Disk(), WAITING, repeatable=True)
    first.adopt("job", 1)
    first.adopt("plain", 2)
    first.run(10)
    commits = len(disk.history)
    first.close()
    for rows in disk.history[commits:]:
        second, _ = agent_on(Disk(rows), WAITING, repeatable=True)
        second.run()
        assert second.holds("done(1, 100) & done(2, 100)")


def test_cancelling_achieve_or_closing_drops_no_goal():
    async def main():
        agent, _ = agent_on(disk, WAITING, clock="real")
        async with agent:
            cancelled, waiting = (asyncio.create_task(agent.achieve("plain", number)) for number in (1, 2))
            await asyncio.sleep(0)
            cancelled.cancel()
            await agent.aclose()
            with pytest.raises(bdi.StoreError, match="has been closed"):
                await waiting

    disk = Disk()
    asyncio.run(main())
    second, _ = agent_on(disk.after_a_crash(), WAITING)
    assert sorted(map(str, second.goals)) == ["plain(1)", "plain(2)"]


def test_a_deploy_is_reconciled_at_the_first_step():
    old, new = "limit(1). +!g <- .sleep(5); reserve(old).", "limit(2). +!g <- transfer(new)."
    first, _ = agent_on(disk := Disk(), old)
    first.adopt("g")
    first.run(1)
    second, calls = agent_on(disk := disk.after_a_crash(), new, names=["transfer"])
    second.adopt("g")
    with pytest.raises(bdi.StoreError, match=r"\+!g.*the action reserve/1 is gone"):
        second.run()
    second.action(lambda what: calls.append(("reserve", what)), name="reserve")
    second.run()
    assert (calls, numbers(second, "limit")) == ([("transfer", "new"), ("reserve", "old")], [2])


def test_a_system_needs_all_of_its_agents_and_keeps_their_delegations():
    def team(disk, *names):
        system = bdi.System(store=disk, clock="virtual")
        source = "+!ask <- .delegate(clerk, file(X)); +got(X). +!file(X) <- .sleep(5); X = 7."
        return system, [bdi.Agent.from_source(source, name=name, system=system) for name in names]

    first, (boss, _, spare) = team(disk := Disk(), "boss", "clerk", "spare")
    boss.adopt("ask")
    first.run(1)
    spare.close()
    with pytest.raises(bdi.StoreError, match="the store has an agent named clerk"):
        team(disk.after_a_crash(), "boss")[0].run()
    second, (boss, *_) = team(disk.after_a_crash(), "boss", "clerk", "spare", "new")
    second.run()
    assert (boss.holds("got(7)"), list(second.agents)) == (True, ["boss", "clerk", "new"])


def test_stopping_ends_only_that_process():
    source = "+!stop <- .stopMAS. +!g <- .sleep(5); +done."
    first, _ = agent_on(disk := Disk(), source)
    first.adopt("g")
    first.adopt("stop")
    first.run()
    second, _ = agent_on(disk.after_a_crash(), source)
    second.run()
    assert second.holds("done")


def test_a_snapshot_can_start_a_new_store_but_replaces_none():
    saved, _ = agent_on(None, WAITING)
    saved.adopt("plain", 1)
    saved.run(1)
    first, _ = agent_on(disk := Disk(), WAITING)
    first.restore(saved.snapshot())
    second, _ = agent_on(disk.after_a_crash(), WAITING)
    with pytest.raises(bdi.SnapshotError, match="restore into a new store"):
        second.restore(saved.snapshot())
    second.run()
    assert second.holds("done(1, 100)")


@pytest.mark.slow
def test_the_store_shrinks_and_a_commit_writes_only_what_changed(monkeypatch):
    monkeypatch.setattr("bdi.persistence.changes.HISTORY_LENGTH", 1)  # `why` remembers the latest goals
    source = "goal job(N, L). +!job(N, L) <- Y = f(Z); .sleep(1); .wait(go(N))."
    agent, _ = agent_on(disk := Disk(), source)
    with agent.batch():
        for number in range(300):
            agent.adopt("job", number, list(range(100)), id=number)
    agent.run(2)
    agent.believe("go", 0)
    agent.run(1)
    assert len(set(disk.history[-1]) ^ set(disk.history[-2])) < 20
    agent.believe("go", bdi.ANY)
    agent.run(1)
    agent.adopt("job", 0, [])
    agent.run(2)
    agent.system.clock.advance(8 * 24 * 3600)
    agent.step()
    kinds = [row[1] for row in disk.rows()]
    assert len(kinds) - kinds.count("history") < 20


@pytest.mark.parametrize(
    ("kind", "text", "message"),
    [("agent", "{", "damaged at state.agent.agent"), ("intentions", '{"colour":1}', "intentions.1.colour")],
)
def test_damaged_rows_are_refused_by_name(kind, text, message):
    first, _ = agent_on(disk := Disk(), WAITING)
    first.adopt("plain", 1)
    first.run(1)
    with pytest.raises(bdi.StoreError, match=message):
        agent_on(Disk([(*row[:3], text) if row[1] == kind else row for row in disk.rows()]), WAITING)


@pytest.mark.parametrize("has_run", [False, True])
def test_a_deadline_counts_from_the_call_even_if_the_goal_was_never_posted(has_run):
    source = "+!order(N) <- reserve(N)."
    first, _ = agent_on(disk := Disk(), source)
    if has_run:
        first.run()
    first.adopt("order", 1, deadline=5, id="late")
    first.adopt("order", 2, deadline=500)
    second, calls = agent_on(disk.after_a_crash(), source, clock=bdi.VirtualClock(100))
    second.run()
    assert (second.goal("late").state, calls) == ("expired", [("reserve", 2)])


def test_a_handle_from_before_the_first_step_gets_the_goals_values():
    source = "+!g(X) <- .sleep(5); X = 7."
    first, _ = agent_on(disk := Disk(), source)
    first.adopt("g", bdi.ANY, id=1)
    first.run(1)
    second, _ = agent_on(disk.after_a_crash(), source)
    goal = second.goal(1)
    second.adopt("g", bdi.ANY, id=2).drop()
    assert second.goal(2).state == "dropped"
    second.run()
    assert (goal.values, second.goal(2).state) == ((7,), "dropped")


def test_an_agent_can_be_used_before_the_next_is_made():
    def team(disk):
        system, source = bdi.System(store=disk, clock="virtual"), "+!file(X) <- .sleep(5); X = 7."
        boss = bdi.Agent.from_source("+!ask(X) <- .delegate(clerk, file(X)).", name="boss", system=system)
        goal = boss.adopt("ask", bdi.ANY, id="once")
        bdi.Agent.from_source(source, name="clerk", system=system).believe("here")
        return system, goal

    team(disk := Disk())[0].run(1)
    team(disk := disk.after_a_crash())
    system, goal = team(disk.after_a_crash())
    system.run()
    assert (goal.values, system.clock.now(), list(system.agents)) == ((7,), 5, ["boss", "clerk"])


def test_a_call_for_an_agent_that_is_gone_does_not_keep_the_store_from_opening(caplog):
    source = "+!make <- .create_agent(child)."
    first, _ = agent_on(disk := Disk(), source)
    first.run()
    before = disk.rows()
    first.adopt("make")
    first.run()
    first.system.agents["child"].believe("told")
    second, _ = agent_on(disk := Disk(before + [row for row in disk.rows() if row[1] == "calls"]), source)
    second.run()
    assert "[child] a call was stored for it, but the agent is gone" in caplog.text
    assert not [row for row in disk.rows() if row[1] == "calls"]


def test_a_drop_survives_a_second_crash_between_it_and_its_adopt():
    source = "!tick. +!tick <- .sleep(5); .send(self, tell, a); .sleep(1); reserve(0). +!g <- .sleep(50); +done."
    first, _ = agent_on(disk := Disk(), source, repeatable=True)
    first.run(1)
    goal = first.adopt("g")
    rows = disk.rows()
    first.system.clock.advance(9)
    first.system.runner.thread = -1  # as if another thread ran the agent, and had not got round to the call
    goal.drop()
    second, _ = agent_on(disk := Disk(rows + [each for each in disk.rows() if each not in rows]), source)
    second.system.clock.advance(10)
    second.system.call_at(3, lambda: None)  # only a round fires it, so the drop has to wait
    while second.step():
        pass
    for rows in disk.history:
        third, _ = agent_on(Disk(rows), source)
        third.run()
        assert not third.holds("done")


def test_a_wait_does_not_report_an_end_that_was_not_committed():
    agent, _ = agent_on(disk := Disk(), "+!g.")
    goal = agent.adopt("g")
    disk.is_full = True
    for call in (agent.run, lambda: asyncio.run(goal.wait())):
        with pytest.raises(bdi.CommitFailed):
            call()


def test_a_wait_ends_even_if_the_agent_is_left_during_the_commit():
    async def main():
        agent, _ = agent_on(disk := Disk(), "+!g <- +done.", clock="real")
        async with agent:
            disk.gate.clear()
            waiting = asyncio.create_task(agent.achieve("g"))
            while not agent.holds("done"):
                await asyncio.sleep(0)
            assert not agent.goals  # which doesn't wait for the disk
            threading.Timer(0.05, disk.gate.set).start()
        await asyncio.wait_for(waiting, 20)

    asyncio.run(main())


def test_a_run_from_a_stopped_store_can_be_replayed(tmp_path):
    source = "!go. !plain. +!go on_pause { .print(paused) } <- .sleep(6). +!plain <- .sleep(7); .print(clock.now)."
    first, _ = agent_on(disk := Disk(), source)
    first.run(1)
    first.close()
    second, _ = agent_on(disk.after_a_crash(), source, clock=bdi.VirtualClock(3))
    with second.record(tmp_path / "run.jsonl"):
        second.run()
    assert bdi.replay(tmp_path / "run.jsonl").clock.now() == 7


@pytest.mark.slow
@pytest.mark.skipif(not hasattr(os, "fork"), reason="forks")
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_child_can_neither_write_nor_close_the_store(location):
    agent, _ = agent_on(location)
    agent.run()
    if (child := os.fork()) == 0:
        try:
            agent.believe("child")
        except bdi.CommitFailed as error:
            agent.close()
            os._exit("forked" not in str(error))
        finally:
            os._exit(2)
    assert os.waitpid(child, 0)[1] == 0
    agent.believe("parent")
    agent.close()
    second, _ = agent_on(location)
    assert second.holds("parent & not child")
    second.close()


@pytest.mark.slow
@pytest.mark.parametrize("value", [10**400, math.nan, 1e308, "a\ud800\0"], ids=["huge", "nan", "large", "surrogate"])
@pytest.mark.parametrize("step", ["!limited(X)", "+fading(X)", "+X", ".stopMAS(9000, X)", ".sleep(X)"])
def test_an_odd_value_can_neither_fail_a_commit_nor_spoil_the_store(step, value, caplog):
    caplog.set_level("CRITICAL", "bdi")  # pytest-xdist can't send a log that has a lone surrogate
    source = f"""goal limited(X) deadline X. +!limited(X) timeout X <- .sleep(5). belief fading(X) lasts X.
        +!g(X) <- {step}; .sleep(5). +!other <- .sleep(2); +done."""
    first, _ = agent_on(disk := Disk(), source)
    first.adopt("g", value)
    first.adopt("other")
    first.run(1)
    second, _ = agent_on(disk.after_a_crash(), source)
    second.run(2)
    assert second.holds("done")


@pytest.mark.slow
@pytest.mark.parametrize("is_async", [False, True])
def test_an_agent_that_could_not_start_can_be_closed_and_keeps_its_requests(location, is_async):
    first, _ = agent_on(location, names=["reserve"])
    first.adopt("pay", 1)
    with pytest.raises(bdi.LoadError, match="no action transfer"):
        first.run()
    asyncio.run(first.aclose()) if is_async else first.close()

    second, calls = agent_on(location)
    second.run()
    second.close()
    assert calls == [("reserve", 1), ("transfer", 1)]


def test_an_agent_that_joins_just_before_a_clean_stop_starts_after_it():
    def system_on(store):
        system = bdi.System(store=store)
        bdi.Agent.from_source("ready.", name="old", system=system)
        return system

    source = "!start. +!start <- +done(0). +!job(N) <- +done(N)."
    system = system_on(disk := Disk())
    system.run()
    bdi.Agent.from_source(source, name="new", system=system).adopt("job", 1)
    system.close()

    system = system_on(disk.after_a_crash())
    agent = bdi.Agent.from_source(source, name="new", system=system)
    system.run()
    assert numbers(agent, "done") == [0, 1]


CLAIM = "goal claim. +!claim <- transfer(1); .wait(confirmed); .fail."


@pytest.mark.parametrize("edits", [["!send"], ["transfer(1); true"], ["transfer(2)", "transfer(3)"]])
def test_the_edited_version_of_a_plan_that_fails_is_not_tried_after_it(edits):
    agent, calls = agent_on(disk := Disk(), CLAIM)
    agent.adopt("claim", id="c")
    agent.run()
    for steps in edits:
        agent, later = agent_on(disk := disk.after_a_crash(), f"goal claim. +!claim <- {steps}. +!send <- transfer(1).")
        agent.run()
    agent.believe("confirmed")
    agent.run()
    assert (calls, later, agent.goal("c").state) == ([("transfer", 1)], [], "failed")


def test_a_plan_that_failed_before_two_deploys_is_not_tried_in_its_edited_versions():
    source = "goal claim. +!claim <- transfer({}); .fail. +!claim <- .wait(confirmed); .fail."
    agent, calls = agent_on(disk := Disk(), source.format(1))
    agent.adopt("claim", id="c")
    agent.run()
    for amount in (2, 3):
        agent, later = agent_on(disk := disk.after_a_crash(), source.format(amount))
        agent.run()
    agent.believe("confirmed")
    agent.run()
    assert (calls, later, agent.goal("c").state) == ([("transfer", 1)], [], "failed")


def test_an_action_is_called_again_only_if_it_was_repeatable_when_it_was_called():
    first, _ = agent_on(disk := Disk())
    first.adopt("pay", 1)
    first.run()
    in_flight = next(rows for rows in disk.history if any('"name":"transfer"' in row[3] for row in rows))
    second, calls = agent_on(Disk(in_flight), "repeatable transfer(_)." + PAYING)
    second.run()
    assert (calls, numbers(second, "in_doubt")) == ([], [1])


@pytest.mark.slow
@pytest.mark.parametrize("stop", ["crash", "close"])
@pytest.mark.parametrize("declared", ["", "goal claim."])
@pytest.mark.parametrize("awaited", ["approved", '"+approved"'])
@pytest.mark.parametrize(("time", "state"), [(9, "achieved"), (11, "failed")])
def test_a_call_before_the_first_step_counts_only_if_it_is_in_time(stop, declared, awaited, time, state):
    first, _ = agent_on(disk := Disk(), source := f"{declared} +!claim <- .wait({awaited}, 10 seconds).")
    first.adopt("claim", id="c")
    first.run(1)
    if stop == "close":
        first.close()
    second, _ = agent_on(disk.after_a_crash(), source, clock=bdi.VirtualClock(time))
    second.believe("approved")
    second.system.clock.advance(5)
    second.run()
    assert second.goal("c").state == state


def test_after_a_failed_commit_no_goal_is_reported():
    agent, _ = agent_on(disk := Disk())
    agent.run()
    disk.is_full = True
    for call in (lambda: agent.adopt("pay", 1, id="p"), lambda: agent.goal("p")):
        with pytest.raises(bdi.CommitFailed):
            call()

import asyncio
import socket
import time
from pathlib import Path

import pytest

import bdi
from bdi.testing import BrokenClaim, Scenario, ScenarioFailure, UnhandledFailure, Unsettled

ROVER = Path(__file__).with_name("rover.bdi")


@pytest.fixture
def rover():
    s = Scenario.from_file(ROVER)
    s.fake("drive(P)", takes=5, adds="at(P)")
    s.fake("charge", adds="battery(1.0)")
    s.believe("rock", "r1", "crater")
    s.believe("road", "crater")
    return s


def test_low_battery_interrupts_sampling(rover):
    rover.advance(2)
    rover.believe("battery", 0.1)
    rover.run()
    assert rover.actions == ["drive(crater)", "drive(base)", "charge", "drive(crater)", "grab(r1)"]
    assert "suspended" in rover.history("sample(r1)")
    assert rover.state("sample(r1)") == rover.state("sample(_)") == "achieved"
    assert rover.now == 12


def test_advance_runs_what_is_due_at_its_end_and_nothing_later(rover):
    rover.advance(4.5)
    assert (rover.now, rover.holds("at(base)")) == (4.5, True)
    rover.advance(0.5)
    assert rover.holds("sampled(r1)")
    rover.advance(100)
    assert rover.now == 105


def test_an_interrupted_fake_has_no_effect(rover):
    rover.fake("drive(P)", takes=5, adds="at(P)", during="driving(P)")
    rover.advance(1)
    assert rover.holds("driving(crater)")
    rover.believe("storm")
    rover.advance(10)
    assert rover.holds("at(base) & not driving(_)")
    assert "1  interrupted drive(crater)" in rover.timeline()
    assert "storm" in rover.why("sample(r1)")


@pytest.mark.parametrize(
    "typo",
    [
        lambda s: s.fake("driev(P)"),
        lambda s: s.fake("drive(A, B)"),
        lambda s: s.fake("drive(P)", adds="at(Q)"),
        lambda s: s.fake("drive(P"),
        lambda s: s.fake("drive(P)", takes=-1),
        lambda s: s.fail("grabb"),
        lambda s: s.state("smaple(r1)"),
        lambda s: s.history("sample"),
        lambda s: s.why("smaple(r1)"),
        lambda s: s.options("smaple(r1)"),
        lambda s: s.believe("batery", 0.1),
        lambda s: s.believe("battery"),
        lambda s: s.holds("not strom"),
        lambda s: s.always("not strom"),
        lambda s: "driev(base)" not in s.actions,
        lambda s: s.actions.count("chrage"),
        lambda s: s.actions[0] != "driev(base)",
        lambda s: "suspnded" not in s.history("sample(r1)"),
        lambda s: s.state("sample(r1)") != "faild",
    ],
)
def test_a_typo_is_an_error(rover, typo):
    rover.run()
    with pytest.raises(ValueError, match=r"."):
        typo(rover)


def test_a_goal_that_never_was_has_no_state(rover):
    rover.run()
    assert rover.history("recharge") == []
    with pytest.raises(ScenarioFailure, match="there has been no goal recharge"):
        rover.state("recharge")


def test_terms_are_compared_however_they_are_spelt():
    s = Scenario.from_source('!go. +!go <- put(a, "b", 2.0, "Two, words", [1, 2]).')
    s.run()
    assert s.actions == ['put(a, b, 2, "Two, words", [1,2])']
    assert s.actions != ['put(a, b, 2, "Two,words", [1,2])']


def test_the_latest_matching_fake_counts():
    s = Scenario.from_source("at(a). far(b, 7). !go. +!go <- move(b); move(c); move(d).")
    s.fake("move", takes=1)
    s.fake("move(P)", when="far(P, Km) & at(Here)", takes="2 * Km", adds="at(P)", removes="at(Here)")
    s.fake("move(d)", takes=100)
    s.run()
    assert (s.now, s.query("at(P)")) == (14 + 1 + 100, [{"P": "b"}])


def test_a_fake_fails_so_many_times():
    s = Scenario.from_source("goal go retry 5 backoff 10. !go. +!go <- knock.")
    s.fake("knock", fails=2, takes=1, adds="heard")
    s.advance(15)
    assert not s.holds("heard")
    s.run()
    assert (s.actions, s.now, s.holds("heard")) == (["knock"] * 3, 23, True)


def test_one_call_can_fail_or_be_late():
    s = Scenario.from_source('!go. +!go <- ping(1); ping(2); ping(3). -!go <- .print("lost").')
    s.delay("ping(1)", 30)
    s.fail("ping(_)", call=2)
    s.run()
    assert (s.actions, s.printed, s.now) == (["ping(1)", "ping(2)"], ["lost"], 30)


def test_fakes_and_real_actions_return_values():
    s = Scenario.from_source("!go. +!go <- weigh(r1, W); locate(X, Y); double(W, D); .print(W, X, Y, D).")
    s.fake("weigh(_, _)", returns=3, takes=1)
    s.fake("locate", returns=("a", "b"))

    @s.action
    def double(number: float) -> float:
        assert type(number) is float
        return 2 * number

    s.run()
    assert s.printed == ["3ab6"]


def test_an_assertion_in_a_fake_is_not_hidden_by_a_failure_plan():
    s = Scenario.from_source("!go. +!go <- pay(-1). -!go.")

    @s.action
    def pay(amount):
        assert amount > 0, "negative"

    with pytest.raises(AssertionError, match="negative"):
        s.run()


def test_an_async_action_sleeps_in_virtual_time_and_is_cancelled(rover):
    log = []

    @rover.agent.action
    async def drive(place):
        try:
            await asyncio.sleep(100)
            rover.believe("at", place)
        finally:
            log.append((place, rover.now))

    rover.advance(30)
    rover.believe("battery", 0.1)
    rover.run()
    assert log == [("crater", 30), ("base", 130), ("crater", 230)]
    assert rover.state("sample(r1)") == "achieved"


def test_an_async_action_keeps_its_timeout_at_a_calendar_time():
    s = Scenario.from_source("!go. +!go <- hang. -!go[error(action_timeout)] <- +gave_up.", start=1_700_000_000)

    @s.agent.action(timeout=7)
    async def hang():
        await asyncio.sleep(3600)

    s.run()
    assert (s.holds("gave_up"), s.now) == (True, 1_700_000_007)


def test_virtual_time_waits_for_threads_and_sockets():
    s = Scenario.from_source("goal go deadline 5. !go. +!go <- fetch(Text); .print(Text).")

    @s.action
    async def fetch() -> str:
        await asyncio.to_thread(time.sleep, 0.01)
        near, far = socket.socketpair()
        with near, far:
            near.setblocking(False)
            asyncio.get_running_loop().call_soon(far.send, b"hello")
            return (await asyncio.get_running_loop().sock_recv(near, 5)).decode()

    s.run()
    assert (s.printed, s.now) == (["hello"], 0)


def test_a_python_plan_runs_in_virtual_time_inside_an_async_test():
    async def test():
        s = Scenario.from_source("!go. +!go <- !nap(20); wake.")

        @s.agent.plan("+!nap(Seconds)")
        async def nap(seconds):
            await asyncio.sleep(seconds)

        s.run()
        return s.now, s.actions[-1]

    assert asyncio.run(test()) == (20, "wake")


def test_an_unhandled_failure_fails_the_test_unless_it_is_expected():
    def failing():
        s = Scenario.from_source("!go.\n+!go <- jump.")
        s.fake("jump", fails=True)
        return s

    with pytest.raises(UnhandledFailure, match=":2: jump failed"):
        failing().run()
    s = failing()
    with s.expect_failure("jump") as failures:
        s.run()
    assert len(failures) == 1
    with pytest.raises(ScenarioFailure, match="no unhandled failure"), s.expect_failure():
        s.run()
    s = failing()
    s.allow_failures("something else")
    with pytest.raises(UnhandledFailure):
        s.run()


def test_a_run_that_does_not_settle_says_so():
    ticking = Scenario.from_source("goal poll every 1. +!poll <- look.", max_cycles=100)
    with pytest.raises(Unsettled, match="use advance"):
        ticking.run()
    ticking.advance(1000)
    spinning = Scenario.from_source("!go. +!go <- look; !go.", max_cycles=100)
    with pytest.raises(Unsettled, match="no time passes"):
        spinning.advance(1)


def test_always_and_until(rover):
    rover.until("at(crater)")
    assert rover.now == 5
    with pytest.raises(BrokenClaim, match="by t=15"):
        rover.until("at(base)", within=10)
    rover.always("battery(B) & B > 0.2")
    rover.believe("battery", 0.1)
    with pytest.raises(BrokenClaim, match="at t=15"):
        rover.run()


def test_a_decision_can_be_asked_about_without_running_it(rover):
    rover.believe("permit")
    options = [(each.plan, each.net_utility, each.is_chosen) for each in rover.options("sample(r1)")]
    assert options == [("by_road", 0.9 * (0.4 + 1 - 0.2) / 2, True), ("cross_country", pytest.approx(0.2), False)]
    assert rover.options("sample(r1)")[0].values == {"R": "r1", "P": "crater"}
    rover.believe("storm")
    assert rover.choice("sample(r1)") == "cross_country"
    assert (rover.actions, rover.history("sample(r1)")) == ([], [])


def test_options_name_their_blockers_and_asking_changes_nothing(rover):
    rover.advance(1)
    before = rover.system.fingerprint()
    assert [(each.blockers, each.is_chosen) for each in rover.options("recharge")] == [(("sample(r1)",), False)]
    assert [(each.is_remainder, each.is_chosen) for each in rover.options("sample(r1)")] == [(True, True)]
    assert rover.system.fingerprint() == before
    rover.run()
    assert rover.actions == ["drive(crater)", "grab(r1)"]


def test_a_plain_goal_takes_the_first_plan_and_has_a_state_only_if_adopted():
    s = Scenario.from_source("@rich +!buy : money. @poor +!buy.")
    assert s.choice("buy") == "poor"
    s.believe("money")
    assert [(each.plan, each.net_utility) for each in s.options("buy")] == [("rich", None), ("poor", None)]
    with pytest.raises(ValueError, match="plain goal"):
        s.history("buy")
    s.adopt("buy")
    s.run()
    assert s.state("buy") == "achieved"


def test_several_agents_have_fakes_of_their_own():
    s = Scenario.from_source("!go. +!go <- .send(cook, achieve, make(tea)). +ready(X) <- .send(till, tell, sold(X)).")
    cook = s.add(bdi.parse("+!make(X)[source(Who)] <- brew(X); .send(Who, tell, ready(X))."), name="cook")
    till = s.add(name="till")
    cook.fake("brew", takes=180)
    s.run()
    assert s.sent == [("cook", "achieve", "make(tea)"), ("till", "tell", "sold(tea)")]
    assert (s.actions, s["cook"].actions, s.now) == ([], ["brew(tea)"], 180)
    assert till.holds("sold(tea)")


def test_an_agent_that_a_plan_creates_is_faked_too(tmp_path):
    (tmp_path / "boss.asl").write_text('!go. +!go <- .create_agent(aide, "aide.asl").')
    (tmp_path / "aide.asl").write_text("!go. +!go <- file(papers).")
    s = Scenario.from_file(tmp_path / "boss.asl")
    s.run()
    assert s["aide"].actions == ["file(papers)"]


def test_a_file_is_read_again_when_it_or_an_include_changes(tmp_path):
    (tmp_path / "main.bdi").write_text('{ include("part.bdi") }')
    for value in (1, 2):
        (tmp_path / "part.bdi").write_text(f"level({value}).")
        assert Scenario.from_file(tmp_path / "main.bdi").query("level(L)") == [{"L": value}]
    first, second = (Scenario.from_file(tmp_path / "main.bdi").agent.library for _ in range(2))
    assert first is second


@pytest.mark.parametrize("slip", [("tmp", 0), ("temperature", 0), ("temp", "inside", 0), "temp"])
def test_a_percept_that_looks_misspelt_is_refused_unless_it_is_said_to_be_unread(slip):
    s = Scenario.from_source("+temp(T) : T < 2 <- heat.")
    with pytest.raises(ValueError, match="did you mean temp/1"):
        s.perceive([slip])
    s.perceive([slip, ("temp", 0)], unread=["tmp", "temperature", "temp"])
    s.run()
    assert s.actions == ["heat"]


def test_a_view_may_have_percepts_that_no_plan_reads():
    s = Scenario.from_source("+temp(T) : T < 2 <- heat.")
    s.perceive(iter([("humidity", 40), ("heat", "off"), ("temp_sensor", "ok"), ("temp", 0)]))
    s.run()
    assert s.actions == ["heat"]


def test_noticing_one_percept_leaves_the_rest_of_the_view():
    s = Scenario.from_source("single wet(Bed, M) per Bed. +rain <- cover.")
    s.perceive([("wet", "beans", 1), ("wet", "leeks", 2)])
    s.notice("wet", "beans", 3)
    s.notice("rain")
    assert sorted(row["M"] for row in s.query("wet(_, M)[source(percept)] & rain")) == [2, 3]
    s.perceive([("wet", "beans", 1)])
    assert (s.query("wet(_, M)"), s.holds("rain")) == ([{"M": 1}], False)

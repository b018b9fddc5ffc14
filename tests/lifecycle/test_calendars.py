"""Durations with units, and goals that a schedule creates."""

import time
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest

import bdi
from bdi.core.clocks import RealClock
from bdi.testing import Scenario

PARIS = ZoneInfo("Europe/Paris")
DAY = 86_400


def fired(clauses, start, until, zone=PARIS):
    s = Scenario.from_source(f"goal g {clauses}. +!g <- .print(clock.now).", start=start)
    s.advance_to(until)
    return [datetime.fromtimestamp(float(each), zone) for each in s.printed]


@pytest.mark.parametrize(
    ("steps", "seconds"),
    [
        (".sleep(3 days)", 3 * DAY),
        (".sleep(1.5h)", 5400),
        (".wait(250 ms)", 0.25),
        (".wait(5 minutes)", 300),
        (".wait(closed, 5 minutes, _)", 300),
        (".wait({+closed}, 1 week, _)", 7 * DAY),
        ("N = 2; .wait(N hours)", 7200),
        ("N = 2; .wait((N + 1) s)", 3),
        ("T = 1 minute; .wait(2 * T + 30 seconds)", 150),
        ("T = 1 minute; .wait(T / 2 - 10 s)", 20),
        (".wait(1 hour / 1 second)", 3.6),
        ("?limit(T); .wait(T)", 120),
        (".at(2 hours, {+rung}); .wait(rung_at)", 7200),
        (".add_plan({+!later <- .wait(3 s)}); !later", 3),
        (".send(deaf, askOne, q, _, 2 minutes)", 120),
        ("!slow[hard_deadline(2 minutes)]", 120),
    ],
)
def test_a_duration_is_the_time_that_it_says(steps, seconds):
    s = Scenario.from_source(f"""limit(2 min). !g. +!g <- {steps}; .print(clock.now).
        +rung <- +rung_at. +!slow <- .sleep(1 day). -!slow.""")
    s.add(bdi.parse("+?q <- .sleep(1 day)."), name="deaf")
    s.run()
    assert s.printed == [f"{seconds:g}"]


def test_wait_reads_a_timedelta_as_the_time_that_it_is():
    s = Scenario.from_source("+!g(T) <- .wait(T); .print(clock.now).")
    s.adopt("g", timedelta(minutes=2))
    s.run()
    assert s.printed == ["120"]


def test_clauses_take_units_in_files_and_from_python():
    s = Scenario.from_source("goal a deadline 2 hours priority 0.5. +!a <- .sleep(1 day). +!b <- .sleep(1 day).")
    goals = [s.adopt("a"), s.adopt("b", deadline="120 minutes")]
    s.allow_failures("missed its deadline")
    s.advance(7199)
    assert [goal.state for goal in goals] == ["active", "active"]
    s.advance(1)
    assert [goal.state for goal in goals] == ["expired", "expired"]


def test_the_names_of_units_are_not_reserved():
    s = Scenario.from_source("""single days(N). resource h. s. day(min). !h.
        +!h : s & day(min) uses h <- if (s) { .print(ms) } hours; .print(week).""")
    s.run()
    assert (s.printed, s.actions) == (["ms", "week"], ["hours"])


def test_patience_forever_waits():
    s = Scenario.from_source("goal sign patience forever. !g. +!g <- !sign; .print(done). +!sign : approved.")
    s.advance(365 * DAY)
    s.believe("approved")
    s.run()
    assert s.printed == ["done"]


def test_a_duration_is_still_one_after_a_restore():
    source = "!g. +!g <- T = 2 minutes; .sleep(1); .wait(T); +at(clock.now)."
    before = bdi.Agent.from_source(source, clock="virtual")
    before.step()
    after = bdi.Agent.from_source(source, clock="virtual")
    after.restore(before.snapshot())
    after.run()
    assert after.holds("at(121)")


@pytest.mark.parametrize(
    ("source", "column", "cause"),
    [
        ("goal g deadline 2 hourz.", 19, "hourz is not a unit of time.*did you mean hours?"),
        ("goal g deadline 2 months priority 0.5.", 19, "months is not a unit of time"),
        ('+!g <- .print("3 apples"); .sleep(3 fortnights).', 37, "fortnights is not a unit of time"),
        ("goal g retry 3 days.", 14, "retry is not a time"),
        ('goal g schedule "0 25 * * *".', 17, "bad hour"),
        ('goal g schedule "0 7 * *".', 17, "five fields"),
        ('goal g schedule "0 7 30 feb *".', 17, "bad day-of-month"),
        ("goal g schedule daily.", 17, "double quotes"),
        ('goal g schedule "0 7 * * *" zone "Europe/Pariss".', 34, "did you mean Europe/Paris"),
        ('goal g schedule "0 7 * * *" zone "../etc".', 34, "no time zone"),
        ('goal g schedule "0 7 * * *" zone "Europe".', 34, "no time zone"),
        ('goal g zone "UTC".', 13, "has none"),
        ('goal g schedule "0 7 * * *" every 5.', 35, "not both"),
    ],
)
def test_a_mistake_is_a_load_error_with_its_place(source, column, cause):
    with pytest.raises(bdi.LoadError, match=cause) as raised:
        bdi.parse(f"\n{source}")
    assert (raised.value.line, raised.value.column) == (2, column)


@pytest.mark.slow
@pytest.mark.parametrize(("line", "usual"), [("0 7 * * *", (7, 0)), ("30 2 * * *", (2, 30))])
def test_a_daily_schedule_keeps_local_time_through_both_clock_changes(line, usual):
    start, until = datetime(2027, 1, 1, tzinfo=PARIS), datetime(2028, 1, 1, tzinfo=PARIS)
    times = fired(f'schedule "{line}" zone "Europe/Paris"', start, until)
    assert [each.date() for each in times] == [start.date() + timedelta(days) for days in range(365)]
    unusual = [each for each in times if (each.hour, each.minute) != usual]
    assert unusual == ([datetime(2027, 3, 28, 3, tzinfo=PARIS)] if usual == (2, 30) else [])


def test_a_time_that_has_come_once_does_not_count_again_when_the_clocks_go_back():
    start = datetime(2027, 10, 31, 2, 15, tzinfo=PARIS, fold=1)
    times = fired('schedule "30 2 * * *" zone "Europe/Paris"', start, datetime(2027, 11, 2, tzinfo=PARIS))
    assert times == [datetime(2027, 11, 1, 2, 30, tzinfo=PARIS)]


def test_the_zone_of_a_virtual_clock_is_utc():
    assert fired('schedule "0 7 * * *"', 0, DAY, UTC) == [datetime(1970, 1, 1, 7, tzinfo=UTC)]


@pytest.fixture
def move_machine(monkeypatch):
    def move(zone):
        patch.setenv("TZ", zone)
        time.tzset()

    if not hasattr(time, "tzset"):
        pytest.skip("the zone can't be set")
    with monkeypatch.context() as patch:
        yield move
    time.tzset()


def test_on_the_real_clock_the_zone_is_the_machines_and_why_gives_a_date(move_machine):
    move_machine("JST-9")
    agent = bdi.Agent.from_source('goal g schedule "0 7 1 jan *". +!g.')
    agent.step()
    assert "-01-01 07:00:00+09:00" in str(agent.why("g"))


def test_why_reads_the_clock_in_the_machines_zone_and_shows_times_as_dates(move_machine):
    move_machine("JST-9")
    source = "due(4e9). goal g when due(D) & clock.now >= D. goal h when .time(H, _, _) & H < 0. +!g. +!h."
    agent = bdi.Agent.from_source(source, clock=HurriedClock(1.8e9))
    agent.step()
    assert "D = 2096-10-02 16:06:40+09:00 and clock.now = 2027-01-15 17:00:00+09:00" in agent.why("g")
    assert "H = 17" in agent.why("h")


class HurriedClock(bdi.VirtualClock, RealClock):
    """Counts as the real clock, but doesn't keep the test waiting."""


@pytest.mark.slow
@pytest.mark.parametrize(("clock", "zone"), [(HurriedClock, PARIS), (bdi.VirtualClock, UTC)])
def test_a_recording_replays_in_the_zone_of_its_run(move_machine, tmp_path, clock, zone):
    source = 'goal g schedule "30 2 * * sun". +!g <- .time(H, _, _); .print(H, " ", clock.now).'
    start, live, replayed = datetime(2027, 1, 1, tzinfo=UTC).timestamp(), [], []
    move_machine("CET-1CEST,M3.5.0,M10.5.0/3")
    agent = bdi.Agent.from_source(source, clock=clock(start))
    agent.subscribe(live.append)
    with agent.record(tmp_path / "year.jsonl"):
        agent.run(365 * DAY)
    move_machine("JST-9")
    bdi.replay(tmp_path / "year.jsonl", subscriber=replayed.append)

    times = fired(f'schedule "30 2 * * sun" zone "{zone}"', start, start + 365 * DAY, zone)
    for events in (live, replayed):
        printed = [event.text for event in events if isinstance(event, bdi.PrintEvent)]
        assert printed == [f"{each.hour} {each.timestamp():.0f}" for each in times]


@pytest.mark.parametrize("zone", ['"UTC"', "[]", "[[0]]", "[[0, 1e3]]", "[[0, 90000]]"])
def test_a_recording_with_a_damaged_zone_is_refused(tmp_path, zone):
    (tmp_path / "t").write_text(f'{{"kind": "header", "version": 2, "inputs": 2, "zone": {zone}}}\n')
    with pytest.raises(bdi.TraceError, match=r"t:1: .*'zone' must be"):
        bdi.replay(tmp_path / "t")


def test_times_that_pass_while_the_goal_is_alive_create_one_more():
    s = Scenario.from_source("""goal g schedule "0 * * * *". slow.
        +!g : slow <- -slow; .print(clock.now / 1 hour); .sleep(210 minutes). +!g <- .print(clock.now / 1 hour).""")
    s.advance(6 * 3600)
    assert s.printed == ["1", "4.5", "5", "6"]


def test_each_solution_that_holds_at_the_time_gets_a_goal():
    s = Scenario.from_source("""plant(fern). plant(ivy). wet(ivy).
        goal water(P) when plant(P) schedule "0 7 * * *" target wet(P). +!water(P) <- pour(P); +wet(P).""")
    s.advance(8 * 3600)
    s.believe("plant", "rose")
    s.forget("wet", "ivy")
    s.advance(3600)
    assert s.actions == ["pour(fern)"]
    assert "next creates it at t=111600" in str(s.why("water(rose)"))
    s.advance(DAY)
    assert sorted(s.actions) == ["pour(fern)", "pour(ivy)", "pour(rose)"]


def test_declarations_of_one_goal_do_not_hold_each_other_back():
    s = Scenario.from_source("""goal g schedule "0 7 * * *". goal g schedule "0 9 * * *". goal g when asked.
        +!g <- -asked; .print(clock.now / 1 hour).""")
    for _ in range(2):
        s.advance(4 * 3600)
        s.believe("asked")
    s.advance(DAY)
    assert s.printed == ["4", "7", "8", "9", "31"]


@pytest.mark.parametrize(
    ("hour", "down_until", "hours"),
    [(7, 10 * 24 + 12, [252, 271]), (7, 2, [7]), (9, 2, [9]), (5, 2, [5]), (9, 8, [9])],
)
def test_after_downtime_it_fires_once_by_the_schedule_as_it_now_is(hour, down_until, hours):
    source = 'goal g schedule "0 {} * * *". +!g <- +at(clock.now / 1 hour).'
    before = bdi.Agent.from_source(source.format(7), clock="virtual")
    before.run(3600)
    after = bdi.Agent.from_source(source.format(hour), clock=bdi.VirtualClock(down_until * 3600))
    after.restore(before.snapshot())
    after.run(20 * 3600)
    assert sorted(each["T"] for each in after.query("at(T)")) == hours

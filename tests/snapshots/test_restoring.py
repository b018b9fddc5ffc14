import asyncio
import json
import threading

import pytest

import bdi

JOURNEY = """
resource van.
goal trip target there deadline 100.
goal chime when bell.
bell. !trip. !plain(_).
+!trip uses van cleanup { .print("tidy") } <- .print("set off"); .sleep(10); .print("arrive"); +there.
+!plain(X) <- X = 1; .print("begin"); .sleep(10); .print("end ", X).
+!chime <- .print("chime").
"""


@pytest.fixture
def resumed(start):
    """Runs one program for five seconds, and gives an agent with another program that has been restored from it."""

    def resume(before, after):
        first, second = start(before), start(after)
        first.agent.run(5)
        second.notes = second.agent.restore(first.agent.snapshot())
        second.agent.run()
        return second

    return resume


def test_plans_that_have_only_moved_go_on_where_they_were(resumed):
    moved = "// a new comment\n+!other <- .print(other).\n" + JOURNEY.replace("; ", ";\n    ")
    second = resumed(JOURNEY, moved)
    assert second.notes == []
    assert second.printed == ["end 1", "arrive", "tidy"]
    assert second.history("trip") == ["achieved@10"]


def test_an_edited_declaration_applies_and_new_ones_generate_goals(resumed):
    edited = JOURNEY.replace("target there", "target bell") + 'goal greet when bell. +!greet <- .print("hello").'
    second = resumed(JOURNEY, edited)
    assert second.history("trip") == ["achieved@5"]
    assert sorted(second.printed) == ["end 1", "hello", "tidy"]  # and no second chime: that goal is spent


def test_a_live_goal_outlasts_the_removal_of_its_motive(resumed):
    plan = "+!tour <- .sleep(10); .print(done)."
    second = resumed(f"motive roam commit bold. goal tour for roam. {plan}", plan.replace("<-", "cost 0 <-"))
    assert second.printed == ["done"]
    assert any("the declaration of tour" in note for note in second.notes)


def test_time_spent_down_counts_against_deadlines(start):
    first = start(JOURNEY.replace('.sleep(10); .print("arrive")', ".wait(road)"))
    first.agent.run(5)
    later = bdi.Agent(first.agent.library, clock=bdi.VirtualClock(500))
    events = []
    later.subscribe(events.append)
    later.restore(first.agent.snapshot())
    later.run()
    assert [(e.t, e.state) for e in events if isinstance(e, bdi.GoalEvent)] == [(500, "expired")]


def test_an_action_that_was_in_flight_is_not_run_again(start):
    source = "!pay. +!pay <- charge(5); .print(paid). -!pay[error(E)] <- .print(E)."
    calls = []

    async def charge(amount):
        calls.append(amount)
        await asyncio.Event().wait()

    async def interrupt():
        async with start(source, charge=charge).agent as agent:
            agent.system.grace = 0.01
            while not calls:
                await asyncio.sleep(0)
        return agent.snapshot()

    second = start(source, charge=charge)
    notes = second.agent.restore(asyncio.run(interrupt()))
    second.agent.run()
    assert (calls, second.printed) == ([5], ["interrupted"])
    assert "charge(5) was interrupted" in notes[0]


def test_values_come_back_as_they_went(start):
    values = ["Text", 'a "b" }.', 10**40, 0.1, float("inf"), True, None, [1, [2]], (1, ()), {"k": [1]}, list(range(99))]
    values.append(bdi.Structure("pos", (1, "x")))
    first, second = start(""), start("")
    for number, value in enumerate(values):
        first.agent.believe("kept", number, value)
    second.agent.restore(first.agent.snapshot())
    restored = [row["V"] for row in reversed(second.agent.query("kept(_, V)"))]
    assert [(type(value), value) for value in restored] == [(type(value), value) for value in values]


def test_a_value_that_cannot_be_saved_is_named(start):
    agent = start("").agent
    agent.believe("guard", threading.Lock())
    with pytest.raises(bdi.SnapshotError, match=r"lock.* can't be saved.*guard\("):
        agent.snapshot()


@pytest.mark.slow
def test_a_deep_stack_over_a_long_list_is_saved_in_linear_space(start):
    source = """!go. +!go <- .findall(N, .range(N, 1, 3000), L); !sum(L, S); .print(S).
                +!sum([], 0) <- .sleep(10). +!sum([H | T], S) <- !sum(T, R); S = H + R."""
    first, second = start(source), start(source)
    first.agent.run(5)
    data = first.agent.snapshot()
    second.agent.restore(data)
    second.agent.run()
    assert second.printed == ["4501500"]
    assert len(data) < 3000 * 400


def test_a_snapshot_survives_a_store_that_reformats_json(start):
    first, second = start(JOURNEY), start(JOURNEY)
    first.agent.run(5)
    second.agent.restore("\ufeff" + json.dumps(json.loads(first.agent.snapshot()), indent=2).replace("\n", "\r\n"))
    second.agent.run()
    assert second.printed == ["end 1", "arrive", "tidy"]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda data: data[: len(data) // 2], "cut short"),
        (lambda data: "", "not a snapshot"),
        (lambda data: b"\x80\x04\x95", "not a snapshot"),
        (lambda data: '{"beliefs": []}', "not a snapshot"),
        (lambda data: "[" * 100_000, "not a snapshot"),
        (lambda data: data.replace('"version":2', '"version":99'), "format 99"),
        (lambda data: data.replace("bell/0", "ball/0"), "checksum"),
    ],
)
def test_a_bad_snapshot_is_refused_and_changes_nothing(start, spoil, cause):
    outcome = start(JOURNEY)
    outcome.agent.run(5)
    before = outcome.agent.snapshot()
    with pytest.raises(bdi.SnapshotError, match=cause):
        outcome.agent.restore(spoil(before))
    assert outcome.agent.snapshot() == before
    outcome.agent.run()
    assert outcome.printed[-3:] == ["end 1", "arrive", "tidy"]


def test_an_agent_can_be_wound_back(start):
    outcome = start("!go. +!go <- .sleep(10); .random(X); .print(X).")
    outcome.agent.run(5)
    data = outcome.agent.snapshot()
    outcome.agent.run()
    outcome.agent.restore(data)
    outcome.agent.run()
    assert len(outcome.printed) == 2
    assert outcome.printed[0] == outcome.printed[1]


def team(folder):
    (folder / "boss.asl").write_text(
        """!go. +!go <- .create_agent(hand, "hand.asl"); .kill_agent(spare); .df_subscribe(help); .stopMAS(60000);
                        .send(hand, askOne, total(_), total(T)); .all_names(All); .print(T, All).
           +provider(Who, _) <- .print(Who)."""
    )
    (folder / "hand.asl").write_text("+?total(T) <- .sleep(10); .df_register(help); T = 42.")
    system, printed = bdi.System(clock="virtual"), []
    system.subscribe(lambda event: isinstance(event, bdi.PrintEvent) and printed.append(event.text))
    bdi.Agent.from_file(folder / "boss.asl", system=system)
    bdi.Agent.from_source("!tick. +!tick <- .sleep(1); .print(tick).", name="spare", system=system)
    return system, printed


def test_a_system_comes_back_with_its_mail_and_the_agents_that_plans_made_and_killed(tmp_path):
    (first, _), (second, printed) = team(tmp_path), team(tmp_path)
    first.run(5)
    first.save(tmp_path / "team.json")
    assert second.restore((tmp_path / "team.json").read_bytes()) == []
    second.run()
    assert printed == ["hand", "42[boss,hand]"]
    assert second.clock.now() == 60


def test_a_snapshot_of_other_agents_is_refused(tmp_path):
    first, _ = team(tmp_path)
    second = bdi.System(clock="virtual")
    for name in ("spare", "clerk"):
        bdi.Agent.from_source("", name=name, system=second)
    with pytest.raises(bdi.SnapshotError, match="an agent named boss"):
        second.restore(first.snapshot())
    assert list(second.agents) == ["spare", "clerk"]


def test_new_initial_goals_are_named(resumed):
    assert resumed("!go. +!go.", "\n!poll. !go. +!go. +!poll.").notes == [
        "[agent] initial goals that are new since the snapshot are not posted: poll (<source>:2)",
    ]
    (note,) = resumed("+!n(_).", "+!n(_). " + " ".join(f"!n({number})." for number in range(50))).notes
    assert note.endswith("n(9) (<source>:1), and 40 more")


def test_what_the_host_gave_before_the_restore_is_named_unless_the_snapshot_has_it_too(start):
    old, new = (start("cold. used. !go. +!go <- -used; +known.").agent for _ in range(2))
    old.run()
    new.believe("known")
    new.perceive([("temp", -5)])
    new.forget("cold")
    new.receive("ann", "tell", bdi.Structure("news", (1,)))
    assert new.restore(old.snapshot()) == [
        "[agent] what it believed before the restore is lost: temp(-5)",
        "[agent] what it was told to forget is believed again: cold",
        "[agent] messages that it had not read are lost: news(1)",
    ]
    new.believe("later")
    assert new.restore(old.snapshot()) == ["[agent] what it believed before the restore is lost: later"]


def test_a_snapshot_of_an_unrelated_program_is_refused_or_under_the_same_name_doubted(start):
    data = start(JOURNEY).agent.snapshot()
    other = bdi.Agent.from_source("mine. +!x.", name="other")
    with pytest.raises(bdi.SnapshotError, match="is of agent, whose program has no plan, goal or belief in common"):
        other.restore(data)
    assert other.holds("mine & not bell")
    assert "may be of another program: the two share none" in start("+!x.").agent.restore(data)[0]
    assert "may be of another program: the two share few" in start("+!x. +!y. +!chime.").agent.restore(data)[0]
    assert bdi.Agent.from_source(JOURNEY, name="renamed").restore(data) == []


def test_an_agent_that_is_not_in_the_snapshot_starts_afresh_and_must_not_have_begun(start):
    data = start("").agent.snapshot()
    system = start("").agent.system
    extra = bdi.Agent.from_source("!go. +!go <- .sleep(10); +done.", name="extra", system=system)
    assert system.restore(data) == ["[extra] it is not in the snapshot, so it starts afresh"]
    system.run(5)
    with pytest.raises(bdi.SnapshotError, match="extra has begun to run, and is not in the snapshot"):
        system.restore(data)
    system.run()
    assert extra.holds("done")

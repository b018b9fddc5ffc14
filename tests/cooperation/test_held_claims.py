"""What a plan holds while it delegates stays held until its partner has cleaned up."""

import pytest

import bdi

WORK = "+!work cleanup { .sleep(5); +left(clock.now) } <- +entered(clock.now); .sleep(10)."


def team(first, step=".delegate(Robot, work)", a=WORK):
    system = bdi.System(clock="virtual")
    boss = f"""resource aisle. goal job(a) priority 0.2 {first}. goal job(b) priority 0.9 begin 0.5 urgent_from 1.
        !job(a). !job(b). +!job(Robot) uses aisle <- {step}. -!job(_)."""
    for name, source in {"boss": boss, "a": a, "b": WORK, "c": WORK}.items():
        bdi.Agent.from_source(source, name=name, system=system)
    return system


@pytest.mark.slow
@pytest.mark.parametrize(
    ("first", "a"),
    [
        ("", WORK),
        ("deadline 1", WORK),
        ("", "+!work <- .delegate(c, work)."),
        ("urgent true", f"delegation::cap(_, _, deadline(1)). {WORK}"),
    ],
    ids=["preempted", "expired", "passed on", "given up"],
)
@pytest.mark.parametrize("restores", [False, True])
def test_the_next_user_waits_for_the_partner_s_cleanup(first, a, restores):
    system = team(first, a=a)
    system.run(3)
    if restores:
        saved, system = system.snapshot(), team(first, a=a)
        system.restore(saved)
    system.run(4)
    assert system.agents["b"].query("entered(T)") == [{"T": 6}]


def test_a_partner_that_is_closed_meanwhile_holds_nothing_up():
    system = team("", a="+!work cleanup { .sleep(2); .kill_agent(a) } <- .sleep(10).")
    system.run(7)
    assert system.agents["b"].query("entered(T)") == [{"T": 3}]


def test_closing_the_system_runs_the_delegator_s_cleanup_after_the_partner_s():
    system = bdi.System(clock="virtual")
    boss = bdi.Agent.from_source("!go. +!go cleanup { +tidy } <- .delegate(a, work).", name="boss", system=system)
    partner = bdi.Agent.from_source(WORK, name="a", system=system)
    system.run(1)
    system.close()
    assert partner.holds("left(6)")
    assert boss.holds("tidy")


def test_the_next_user_waits_for_a_cleanup_that_is_longer_than_the_grace():
    system = team("", a="+!work cleanup { .sleep(45) } <- .sleep(10).")
    system.run()
    assert system.agents["b"].query("entered(T)") == [{"T": 46}]


def test_a_wait_for_a_partner_to_stop_is_explained(cli, tmp_path):
    (tmp_path / "boss.bdi").write_text("goal go deadline 1. !go. +!go cleanup { +tidy } <- .delegate(a, work). -!go.")
    (tmp_path / "a.bdi").write_text(WORK)
    err = cli("run", tmp_path / "boss.bdi", tmp_path / "a.bdi", "--clock", "virtual", "--until", 2).err
    assert "the delegated work of go is unfinished: it waits for a to stop work on work." in err
    assert "the cleanup of go is unfinished: it waits for the delegated work of go" in err
    system = bdi.System(clock="virtual")
    boss, _ = (bdi.Agent.from_file(tmp_path / name, system=system) for name in ("boss.bdi", "a.bdi"))
    system.run(2)
    assert "Its cleanup has not ended: it waits for the delegated work of go" in boss.why("go")
    assert "waits for a to stop work on work." in boss.why("go")

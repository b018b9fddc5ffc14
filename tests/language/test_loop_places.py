"""Where a failure is placed when a goal loops by posting itself as its last step."""

import tracemalloc

import pytest

import bdi

WALK = "+!walk(N) : N < 3 <- .sleep(1);\n !walk(N + 1)."

NO_CATCH_ALL = ["+!w(N, N).", "+!w(_, 1).", "+!w(_, _)[odd].", "+!w(_, _) : false.", "-!w(7, _). +!w(_)."]


@pytest.mark.parametrize(
    ("source", "line"),
    [
        (f"!walk(0).\n{WALK}", 3),
        (f"!walk(0).\n@w[atomic] {WALK}", 3),
        (f"!main. +!main <- !walk(0); .print(over).\n{WALK}", 3),
        (f"!main. +!main <- !!walk(0).\n{WALK}", 3),
        (f"goal main. !main. +!main <- !walk(0).\n{WALK}", 3),
        (f"!walk(0). -!walk(9).\n{WALK}", 3),
        (f"!walk(0). +!other <- .intend(walk(_)).\n{WALK}", 3),
        ("!walk(0).\n+!walk(N) : N < 1000 <-\n !walk(N + 1).", 3),
        ("!w(0).\n+!w(N) : N mod 2 == 0 & N < 5 <- !w(N + 1).\n+!w(N) : N mod 2 == 1 <- !w(N + 1).", 3),
        ("!w(0).\n+!w(N) : N < 5 <- if (N < 4) { !w(N + 1) }\n else { !w(9) }.", 3),
        (f"!main. +!main <- !walk(2);\n!walk(7).\n{WALK} +!walk(3).", 2),
        *[(f"!w(0, 9).\n+!w(N, M) : N < 3 <-\n!w(N + 1, M).\n{last}", 3) for last in NO_CATCH_ALL],
    ],
)
def test_a_loop_fails_at_the_line_that_posted_the_goal(run, source, line):
    assert [failure.line for failure in run(source).failures] == [line]


def test_the_command_names_that_line(cli, tmp_path):
    (tmp_path / "walk.bdi").write_text("!walk(0).\n\n+!walk(N) : N < 3\n <- .sleep(1);\n    !walk(N + 1).\n")
    assert "walk.bdi:5" in cli("run", tmp_path / "walk.bdi", "--clock", "virtual").err


def test_the_goal_that_began_the_loop_keeps_its_own_line(run, caplog):
    run(f"!main. +!main <- !walk(0); .print(over).\n{WALK}")
    assert caplog.messages[0].splitlines()[-2:] == ["  in +!walk(3) (<source>:3)", "  in +!main (<source>:1)"]


def test_the_line_outlasts_a_snapshot(start):
    first, second = start(f"!walk(0).\n{WALK}"), start(f"!walk(0).\n{WALK}")
    first.agent.run(1.5)
    second.agent.restore(first.agent.snapshot())
    second.agent.run()
    assert [failure.line for failure in second.failures] == [3]


def test_a_hard_deadline_still_finds_the_looping_goal(run):
    source = "!main. +!main <- !w(0)[hard_deadline(2500)]. +!w(N) <- .sleep(1); !w(N + 1). -!w(N) <- .print(N)."
    assert run(source).printed == ["2"]


@pytest.mark.slow
@pytest.mark.parametrize("extra", ["", "-!a(_, _). -!b(_)."])
def test_loops_that_post_each_other_run_in_constant_memory(extra):
    peaks = []
    for rounds in (300, 300, 3000):
        plans = "+!a(N, 0) <- !a(N, 1). +!a(N, 1) <- !b(N). +!b(0). +!b(N) <- !a(N - 1, 0)."
        agent = bdi.Agent.from_source(f"!a({rounds}, 0). {plans} {extra}", clock="virtual")
        agent.step()
        tracemalloc.start()
        agent.run()
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[2] < peaks[1] + 30_000

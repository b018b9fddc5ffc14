"""The `^!` events around a host's action. The expected lines are what Jason 3.3 prints for the same program."""

import pytest

SOURCE = """!k.
+!k <- !sub; .length([], _).
+!sub <- act(3); act(4).
^!k[state(S)[reason(R)]] <- .print(k, " ", S, " ", R).
^!sub[state(S)[reason(R)]] <- .print(sub, " ", S, " ", R)."""


async def _slow(number):
    return number != 0


KINDS = pytest.mark.parametrize("act", [lambda number: number != 0, _slow], ids=["plain", "async"])


@KINDS
def test_a_goal_waits_for_each_action(run, act):
    assert [line.strip() for line in run(SOURCE, act=act).printed] == [
        *("k pending", "k executing", "sub pending", "sub executing"),
        *("sub waiting action(act(3))", "sub executing action_executed(act(3))", "k executing action_executed(act(3))"),
        *("sub waiting action(act(4))", "sub achieved", "sub finished", "k executing action_executed(act(4))"),
        *("k achieved", "k finished"),
    ]


@KINDS
def test_a_goal_fails_from_waiting(run, act):
    printed = run("!h. +!h <- act(0). -!h. ^!h[state(S)] <- .print(S).", act=act).printed
    assert printed == ["pending", "executing", "waiting", "failed", "executing", "achieved", "finished"]

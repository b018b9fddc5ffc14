"""The delivery comparison: each policy is what its name says."""

import runpy
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

pytestmark = pytest.mark.slow

SCRIPT = str(Path(__file__).parents[1] / "examples" / "delivery" / "compare.py")
compare = SimpleNamespace(**runpy.run_path(SCRIPT))
POLICIES = compare.policies()
WAYS = [("door", "van", 3), ("door", "bike", 5), ("locker", "van", 1.5), ("locker", "bike", 2.5)]


def dispatch(orders, rank):
    """A plain queue: whenever something changes, each waiting order in turn takes the first way that is open to it."""
    moments, waiting, trips, handed_over = set(orders), [], [], []
    while moments:
        moments.remove(now := min(moments))
        waiting += [orders[now]] if now in orders else []
        for order in sorted(waiting, key=rank):
            for place, vehicle, budget in WAYS:
                is_free = sum(used == vehicle and end > now for used, end in trips) < 2
                can_carry = vehicle == "van" or order.weight == "light"
                if is_free and can_carry and (end := now + budget * order.km) <= order.due:
                    waiting.remove(order)
                    trips.append((vehicle, end))
                    moments.add(end)
                    handed_over.append((end, order.number, place))
                    break
    return sorted(handed_over)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    ("policy", "rank"),
    [
        ("first come, first served", lambda order: order.number),
        ("priority alone", lambda order: (-order.priority, order.number)),
    ],
)
def test_the_baselines_deliver_as_a_plain_queue_does(policy, rank, seed):
    orders = compare.orders_of(seed, 4)
    assert compare.work(POLICIES[policy], orders).handed_over == dispatch(orders, rank)


@pytest.mark.parametrize("policy", POLICIES)
def test_no_order_is_served_twice_or_late_and_only_urgency_interrupts(policy, caplog):
    orders = compare.orders_of(0, 4)
    day, every = compare.work(POLICIES[policy], orders), list(orders.values())
    assert len(every) >= len({number for _, number, _ in day.handed_over}) == len(day.handed_over) > len(every) / 3
    assert all(time <= every[number].due for time, number, _ in day.handed_over)
    assert not day.interrupted or policy == "full filter"
    assert not caplog.messages


def test_the_script_prints_a_row_for_each_policy_and_load(monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", [SCRIPT, "--seeds", "2"])
    compare.main()
    names = [line.split(" | ")[0].removeprefix("| ") for line in capsys.readouterr().out.splitlines() if line]
    assert names == ["Quiet days", "---", *POLICIES, "Busy days", "---", *POLICIES]

"""Python's values in plans: equal by content, exact, and the same after a snapshot or in a replay."""

import collections
import dataclasses
import decimal
import enum
import json
import math
import sys
import typing
import uuid
from datetime import UTC, date, datetime, timedelta, timezone
from decimal import Decimal
from pathlib import Path

import pydantic
import pytest

import bdi
from bdi.testing import Scenario


class Tier(enum.Enum):
    GOLD = "gold"


class Level(enum.IntEnum):
    HIGH = 3


class Colour(enum.StrEnum):
    RED = "red"


class Way(enum.Enum):
    NORTH = (0, 1)
    SLOW = 0.5


class Order(pydantic.BaseModel):
    amount: Decimal
    due: datetime
    tier: Tier


class Wire(pydantic.BaseModel):
    model_config = pydantic.ConfigDict(strict=True, extra="allow", frozen=True)
    order_id: int = pydantic.Field(alias="orderId")
    tier: Tier = Tier.GOLD
    tags: set[str] = set()


@dataclasses.dataclass(frozen=True, slots=True)
class Line:
    item: str
    price: Decimal


@dataclasses.dataclass
class Basket:
    lines: list[Line]
    owner: uuid.UUID
    day: date


class Point(typing.NamedTuple):
    x: int
    y: int


class Row(typing.TypedDict):
    n: int


def an_order():
    return Order(amount="10.10", due="2030-01-01T00:00:00Z", tier=Tier.GOLD)


MAKERS = [
    (dict, lambda: {"a": {"b": [1, (2, 3)], "c": None, "d": -1, "e": {}}, 4: True, (5, 6): "x", "not": b"\0"}),
    (dict, lambda: {str(key): key for key in range(100)}),
    (Row, lambda: Row(n=1)),
    (collections.OrderedDict, lambda: collections.OrderedDict(b=1, a=2)),
    (Order, an_order),
    (list[Order], lambda: [an_order()]),
    (Order | None, an_order),
    (Wire, lambda: Wire(orderId=1, tags={"x", "y"}, more=2)),
    (Basket, lambda: Basket([Line("tea", Decimal("1.50"))], uuid.UUID(int=7), date(2030, 1, 31))),
    (Point, lambda: Point(1, 2)),
    (Decimal, lambda: Decimal("0.1234567890123456789012345678901234567890")),
    (datetime, lambda: datetime(2030, 1, 1, 12, 0, 0, 1, timezone(timedelta(hours=2)))),
    (datetime, lambda: datetime(2030, 1, 1, 12)),
    (datetime, lambda: datetime.min),
    (timedelta, lambda: timedelta(days=-2, microseconds=1)),
    (date, lambda: date(2030, 1, 31)),
    (uuid.UUID, lambda: uuid.UUID(int=7)),
    (Tier, lambda: Tier.GOLD),
    (Level, lambda: Level.HIGH),
    (Colour, lambda: Colour.RED),
    (Way, lambda: Way.NORTH),
    (Way, lambda: Way.SLOW),
]
each_value = pytest.mark.parametrize(("kind", "make"), MAKERS, ids=[repr(make())[:30] for _, make in MAKERS])


def agent_of(source, annotation=typing.Any):
    agent, notes = bdi.Agent.from_source(source, clock="virtual", name="shop"), []

    def note(what):
        notes.append(what)

    note.__annotations__["what"] = annotation
    agent.action(note)
    return agent, notes


def value_of(expression, **values):
    return agent_of("")[0].query(f"Result = {expression}", **values)[0]["Result"]


@each_value
def test_equal_values_are_one_belief_and_come_back_as_they_went(kind, make):
    agent, _ = agent_of("")
    agent.believe("has", make())
    agent.believe("has", make())
    (row,) = agent.query("has(V)")
    assert (row["V"], type(row["V"])) == (make(), type(make()))
    agent.forget("has", make())
    assert not agent.holds("has(_)")


@pytest.mark.slow
@each_value
def test_after_a_snapshot_an_action_gets_the_class_that_it_is_annotated_with(kind, make):
    source = "+!take(V) <- +has(V); .sleep(5); note(V)."
    first, _ = agent_of(source, kind)
    first.adopt("take", make())
    first.run(1)
    snapshot = first.snapshot()
    second, notes = agent_of(source, kind)
    second.restore(snapshot)
    second.run()
    assert [(each, type(each)) for each in notes] == [(make(), type(make()))]
    assert second.holds("has(V)", V=make())
    assert __name__ not in (snapshot if isinstance(snapshot, str) else json.dumps(snapshot))


@pytest.mark.slow
@each_value
def test_a_replay_has_the_same_values(kind, make, tmp_path):
    agent, _ = agent_of("+has(V) <- fetch(W); V == W; note(W); +got(W).")
    agent.action(make, name="fetch")
    with agent.record(tmp_path / "run.jsonl"):
        agent.believe("has", make())
        agent.run()
    assert bdi.replay(tmp_path / "run.jsonl").agents["shop"].holds("got(V)", V=make())


@each_value
def test_a_value_reads_back_from_its_text(kind, make):
    text = str(bdi.Structure("v", (make(),)))
    assert "b'" in text or agent_of("")[0].holds(f"{text} == v(V)", V=make())
    assert text.startswith("v(")


def test_a_record_is_copied_on_the_way_in_and_out():
    agent, _ = agent_of("")
    basket = Basket([Line("tea", Decimal(1))], uuid.UUID(int=7), date(2030, 1, 31))
    agent.believe("basket", basket)
    basket.lines.clear()
    agent.query("basket(B)")[0]["B"].lines.clear()
    assert agent.holds("basket(B) & B.lines = [Line] & Line.item == tea")


def test_a_dict_that_the_host_changes_is_a_new_percept():
    agent, notes = agent_of("+reading(R) <- note(R.inner.t).")
    reading = {"inner": {}, "at": Decimal(1)}
    for t in (0, 1, 1, 2):
        reading["inner"]["t"] = t
        agent.perceive([("reading", reading)])
        agent.run()
    assert notes == [0, 1, 2]


def test_records_of_different_classes_are_equal_by_content():
    agent, notes = agent_of("+at(P) <- note(P).", dict[str, int])
    agent.believe("at", Point(1, 2))
    agent.believe("at", {"y": 2, "x": 1})
    agent.run()
    assert notes == [{"x": 1, "y": 2}]


def test_a_model_is_read_and_compared():
    agent, _ = agent_of("")
    assert agent.holds("O.amount > 10 & O.amount == 10.1 & O.tier == gold & O.due > clock.now", O=an_order())
    assert agent.holds(".member(x, W.tags) & W.order_id == 1", W=Wire(orderId=1, tags={"x"}))


def test_other_objects_pass_through_untouched():
    @dataclasses.dataclass(eq=False)
    class Robot:
        name: str

    robot, handle = Robot("r"), object()
    assert value_of("R", R=robot) is robot
    assert value_of("R.handle", R={"handle": handle}) is handle


@pytest.mark.parametrize("value", [{True: 1, "true": 2}, {"id": bdi.ANY}, Decimal("1e99999999")])
def test_a_value_that_cannot_be_held_is_refused(value):
    with pytest.raises(ValueError, match=r"twice|no value|out of range"):
        agent_of("")[0].believe("has", value)


def test_an_outsiders_term_in_a_record_is_not_run():
    agent, notes = agent_of("+job(J) <- Step = J.step; Step. +!g.")
    agent.receive("web", "tell", bdi.Structure("job", ({"step": bdi.Structure("note", ("ran",))},)))
    agent.run()
    assert notes == []
    assert agent.holds("job(_)")


def test_dicts_in_a_version_1_snapshot_become_records(caplog):
    """The sample has the belief `o({...})` twice, as version 1 allowed, and `n(NaN)` twice."""
    agent, _ = agent_of("belief o(_) lasts 10. +!g(O) <- .sleep(5); +got(O).")
    agent.restore(Path(__file__).with_name("v1-dicts.json").read_text(encoding="utf-8"))
    assert agent.query("o(O) & .count(n(_), N)") == [{"O": {"id": 1, "x": [{"y": None}]}, "N": 1}]
    agent.run()
    assert agent.query("got(G) & not o(_)") == [{"G": {"k": 2}}]
    assert caplog.text == ""


def test_a_record_that_holds_itself_is_refused():
    loop = {}
    loop["next"] = loop
    with pytest.raises(ValueError, match="holds itself"):
        agent_of("")[0].believe("has", loop)


@pytest.mark.parametrize(
    ("expression", "wanted"),
    [
        ("D + 0.2", "10.30"),
        ("0.2 + D", "10.30"),
        ("D - 0.1", "10.00"),
        ("1 - D", "-9.10"),
        ("D * 3", "30.30"),
        ("1.1 * D", "11.110"),
        ("-D", "-10.10"),
        ("D / 4", "2.525"),
        ("D / 3", "3.366666666666666666666666667"),
        ("20.2 / D", "2"),
        ("D div 3", "3"),
        ("-D mod 3", "-1.10"),
        ("D mod 0.3", "0.20"),
        ("D ** 2", "102.0100"),
        ("D * 10 ** 40 + 0.01", f"101{'0' * 39}.01"),
        ("math.abs(-D)", "10.10"),
        ("math.floor(D)", "10"),
        ("math.ceil(D)", "11"),
        ("math.round(D * 0.25 * 100) / 100", "2.53"),
        ("math.min(D, 11.5)", "10.10"),
        ("math.max([1, D, 2.5])", "10.10"),
        ("math.sum([0.1, D, 1])", "11.20"),
        ("math.sum([0.1, 0.2, D])", "10.40"),
        ("math.average([D, 0.1])", "5.10"),
        ("math.median([1, D, 20.5])", "10.10"),
        ("bdi.decimal(0.1) + 0.2 + 0 * D", "0.30"),
    ],
)
def test_decimals_stay_exact_whatever_the_hosts_context(expression, wanted):
    with decimal.localcontext(prec=2, traps=[decimal.FloatOperation, decimal.Inexact]):
        result = value_of(expression, D=Decimal("10.10"))
    assert (type(result), str(result)) == (Decimal, wanted)


def test_a_decimal_is_a_number_like_any_other(capsys):
    agent, notes = agent_of(
        """price(0.1). count(3).
        +!g(D, N) : price(D) & count(N) & D <= 0.1 & 0.1 >= D & D \\== 0.2 & .number(D) & math.sqrt(D * 40) == 2
         <- .sleep(D); .wait(D); .sort([1, D, 0.05], L); note(L); .nth(N, [a, b, c, d], X); note(X); note(D / 0);
            .print(D, " ", p(D)); .printf("%.3f %s %d", D, D, N); .concat("$", D, T); note(T); !h(D, N).
        +!h(D, N) cost D takes N <- note(clock.now)."""
    )
    agent.adopt("g", Decimal("0.10"), Decimal("3.0"))
    agent.run()
    assert notes == [[0.05, Decimal("0.10"), 1], "d", math.inf, "$0.10", pytest.approx(0.1001)]
    assert capsys.readouterr().out == "[shop] 0.10 p(0.1)\n[shop] 0.100 0.10 3\n"


def test_clauses_take_decimals_times_and_enums():
    agent, notes = agent_of(
        """resource slot(Room) capacity Room.seats.
        goal job(J) priority J.weight due J.due patience J.wait retry J.level.
        +!job(J) uses slot(J) takes J.wait <- .sleep(J.wait); note(clock.now)."""
    )
    job = {"weight": Decimal("0.5"), "wait": timedelta(minutes=1), "level": Level.HIGH, "seats": Decimal(2)}
    for number in (1, 2):
        agent.adopt("job", job | {"n": number, "due": datetime.fromtimestamp(100, UTC)})
    late = agent.adopt(
        "job", job | {"due": datetime.fromtimestamp(100, UTC)}, deadline=timedelta(seconds=30), priority=Decimal("0.1")
    )
    agent.run()
    assert (notes, late.state) == ([60, 60], "expired")


def test_times_compare_with_the_clock_and_with_seconds():
    agent = bdi.Agent.from_source("")
    for now in (datetime.now(), datetime.now(UTC), datetime.now(timezone(timedelta(hours=-9)))):
        assert agent.holds("T - Hour < clock.now & T + Hour > clock.now & Hour == 3600", T=now, Hour=timedelta(hours=1))
    assert agent.holds('D < bdi.date("2030-02-01") & D == bdi.date("2030-01-31")', D=date(2030, 1, 31))
    with pytest.raises(bdi.QueryError, match="against anything but a date"):
        agent.holds("D > clock.now", D=date(2030, 1, 31))


@pytest.mark.parametrize("source", ["goal g(T) deadline T. +!g(_).", "+!g(T) <- .sleep(T)."])
def test_a_point_in_time_is_not_a_length_of_time(source, caplog):
    agent, _ = agent_of(source)
    agent.adopt("g", datetime(2030, 1, 1))
    agent.run()
    assert "subtract clock.now" in caplog.text


def test_an_enum_is_its_value():
    agent, _ = agent_of("level(3). colour(red).")
    assert agent.holds("level(L) & L + 1 == 4 & L > 2.5 & colour(C) & .string(C)", L=Level.HIGH, C=Colour.RED)
    assert agent.holds("W = [0, Y] & S * 2 == Y", W=Way.NORTH, S=Way.SLOW)


@pytest.mark.parametrize("make", [lambda: float("nan"), lambda: Decimal("NaN"), lambda: {"t": float("nan")}])
def test_nan_equals_itself(make):
    agent, notes = agent_of("+temp(T) <- note(1).")
    for _ in range(2):
        agent.believe("temp", make())
        agent.run()
    again, _ = agent_of("+temp(T) <- note(1).")
    again.restore(agent.snapshot())
    again.forget("temp", make())
    assert notes == [1]
    assert not again.holds("temp(_)")


def test_nan_is_neither_above_nor_below_a_number():
    condition = "N == 0 / 0 & N + 1 == math.sqrt(-1) & not N > 1 & not N < D & not D < N & .sort([2, N, 1], [1, 2, N])"
    assert agent_of("")[0].holds(condition, N=math.nan, D=Decimal(1))


def test_numpy_scalars_are_numbers_and_truths():
    numpy = pytest.importorskip("numpy")
    agent, notes = agent_of(
        "!g. +!g : temp(35.1) & open(false) & n(3) & big(4) <- note(hot); grab; note(grabbed). -!g <- note(failed)."
    )
    agent.action(lambda: numpy.float64(1) > 2, name="grab")
    agent.predicate(lambda n: numpy.int8(n) > 3, name="big")
    agent.perceive([("temp", numpy.float32(35.1)), ("open", numpy.False_), ("n", numpy.uint8(3))])
    agent.run()
    assert notes == ["hot", "failed"]


def test_a_scenario_takes_and_matches_values():
    s = Scenario.from_source("+!take(O) <- quote(O, Q); pay(Q.total); book(O).")
    s.fake("quote(O, _)", when="O.amount > 10", returns={"total": Decimal("12.50")}, adds="quoted(O.tier)")
    s.adopt("take", an_order())
    s.run()
    booked = 'book({tier: gold, amount: 10.10, due: bdi.datetime("2030-01-01T00:00:00Z")})'
    assert s.actions[1:] == ["pay(12.50)", booked]
    assert s.holds("quoted(gold)")


@pytest.mark.skipif(sys.version_info < (3, 14), reason="annotations are evaluated late only from Python 3.14")
def test_a_name_that_only_a_type_checker_knows_is_not_checked():
    agent, notes = agent_of('!g. +!g <- pay(bank, "5", R); note(R).')

    @agent.action
    def pay(account: Account, amount: int) -> list[Receipt]:  # noqa: F821
        return [account, amount]

    agent.run()
    assert notes == [["bank", 5]]

"""A return annotation converts and checks a result, in an application and in a scenario alike."""

import asyncio
from collections.abc import Iterator
from concurrent.futures import Future
from decimal import Decimal
from typing import Protocol

import pydantic
import pytest

import bdi
from bdi.testing import Scenario


class Quote(pydantic.BaseModel):
    total: Decimal


class Greeter(Protocol):
    def greet(self): ...


def register(agent, how, annotation, value):
    """Register the action `act`, and return the list of its calls."""
    calls = []

    def plain():
        calls.append(how)
        return value

    async def awaited():
        return plain()

    def promised():
        (future := Future()).set_result(plain())
        return future

    function = {"async": awaited, "future": promised}.get(how, plain)
    function.__annotations__["return"] = Future[annotation] if how == "future" else annotation
    agent.action(
        function, name="act", **({"blocking": True} if how == "blocking" and isinstance(agent, bdi.Agent) else {})
    )
    return calls


@pytest.mark.parametrize("kind", [asyncio.Future, asyncio.Task])
def test_the_result_of_an_asyncio_future_is_converted_to_its_annotated_type(kind):
    async def amount():
        return "350"

    def act() -> kind[int]:
        return amount()

    agent = bdi.Agent.from_source("!g. +!g <- act(X); +got(X).")
    agent.action(act)
    agent.run()
    assert agent.holds("got(350)")


each_way = pytest.mark.parametrize("how", ["plain", "async", "blocking", "future"])
each_host = pytest.mark.parametrize("make", [bdi.Agent.from_source, Scenario.from_source])


@each_host
@each_way
@pytest.mark.parametrize(
    ("annotation", "value", "steps", "belief"),
    [
        (int, "350", "act(X)", "got(350)"),
        (bool, False, "act(X)", "got(false)"),
        (bool, 0, "act(X)", "got(false)"),
        (bool | None, False, "act(X)", "got(false)"),
        (bool, False, "X = false; act(X)", "got(false)"),
        (bool, True, "X = false; act(X)", "failed"),
        (bool, False, "act; X = 1", "failed"),
        (int, False, "act(X)", "failed"),
        (int, "many", "act; X = 1", "got(1)"),
        (tuple[int, bool], ("1", False), "act(A, B); X = [A, B]", "got([1, false])"),
        (Quote, {"total": "0.10"}, "act(Q); X = Q.total + 0.2", "got(0.3)"),
        (Greeter, "hello", "act(X)", "got(hello)"),
        ("list[Unknown]", ["1"], "act(X)", 'got(["1"])'),
    ],
)
def test_a_result_is_converted(make, how, annotation, value, steps, belief):
    agent = make(f"!main. +!main <- {steps}; +got(X). -!main <- +failed.")
    register(agent, how, annotation, value)
    agent.run()
    assert agent.holds(belief)


@pytest.mark.slow
@each_host
@each_way
@pytest.mark.parametrize(("repeatable", "times"), [(False, 1), (True, 3)])
def test_a_bad_result_does_not_repeat_an_action_that_ran(make, how, repeatable, times):
    plans = "goal pay retry 2 backoff 0. !pay. +!pay <- act(X); +paid(X). -!pay[error_msg(M)] <- +failed(M)."
    agent = make("repeatable act(_). " * repeatable + plans)
    calls = register(agent, how, int, "receipt-9")
    agent.run()
    assert len(calls) == times
    assert "returned 'receipt-9', which is a bad result: " in agent.query("failed(M)")[0]["M"]


def test_functions_and_predicates_are_converted():
    agent = bdi.Agent.from_source("")

    @agent.function
    def score(text) -> int:
        return text

    @agent.predicate
    def price(item, amount) -> Iterator[tuple[str, Decimal]]:
        yield "tea", "0.10"

    assert agent.query('score("750") > 700 & price(tea, P)') == [{"P": Decimal("0.10")}]
    with pytest.raises(bdi.QueryError, match="returned 'none', which is a bad result"):
        agent.holds("score(none) > 700")


def test_a_fake_can_answer_false():
    s = Scenario.from_source("!go. +!go <- approved(A); +answer(A).")
    s.fake("approved", returns=False)
    s.run()
    assert s.holds("answer(false)")

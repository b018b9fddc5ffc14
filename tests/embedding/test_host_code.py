"""Synchronous actions, functions, predicates, and plans written in Python."""

import asyncio
import dataclasses
import datetime
from typing import Annotated, Literal

import pydantic
import pytest

import bdi


def raises():
    raise OSError("no arm")


@pytest.mark.parametrize(("action", "message"), [(lambda: False, "grab failed"), (raises, "raised OSError: no arm")])
def test_a_failed_action_harms_only_its_own_plan(run, action, message):
    outcome = run("!a. !b.\n+!a <- grab; .print(a).\n+!b <- .sleep(1); .print(b).", grab=action)
    (failure,) = outcome.failures
    assert (outcome.printed, failure.error, failure.line) == (["b"], "action_failed", 2)
    assert message in failure.message


@pytest.mark.parametrize("result", [None, True, 0, "", []])
def test_only_false_fails(run, result):
    assert run("!a. +!a <- grab; .print(on).", grab=lambda: result).printed == ["on"]


def test_an_exception_keeps_its_own_traceback(run, caplog):
    run("!a. +!a <- grab.", grab=raises)
    assert "in raises" in caplog.text
    assert "runtime" not in caplog.text


def test_an_action_can_call_back_and_sees_its_changes_at_once(start):
    outcome = start("!a. +!a <- grab; ?held(X); .print(X). +!b <- .print(b).")
    agent = outcome.agent

    @agent.action
    def grab():
        agent.believe("held", "rock")
        agent.adopt("b")
        return agent.holds("held(rock)")

    agent.run()
    assert sorted(outcome.printed) == ["b", "rock"]


@pytest.mark.parametrize("method", ["run", "step"])
def test_an_action_that_runs_the_agent_fails_only_itself(start, method):
    outcome = start("!a. !b. +!a <- again. +!b <- .print(b).")
    outcome.agent.action(lambda: getattr(outcome.agent, method)(), name="again")
    outcome.agent.run()
    assert outcome.printed == ["b"]
    assert "from inside" in outcome.failures[0].message


@pytest.mark.parametrize("clause", ["", "cleanup { .print(tidy) }"])
@pytest.mark.parametrize("how", ["drop", "close"])
def test_an_action_can_end_its_own_goal(start, clause, how):
    outcome = start(f"+!a {clause} <- quit; .print(never).")
    goal = outcome.agent.adopt("a")
    outcome.agent.action(goal.drop if how == "drop" else outcome.agent.close, name="quit")
    outcome.agent.run()
    assert (goal.state, outcome.printed) == ("dropped", ["tidy"] if clause else [])


def test_a_subscriber_can_call_back_or_raise(start):
    outcome = start("!a. +!a <- +x. +seen <- .print(seen).")
    outcome.agent.subscribe(lambda event: 1 / 0)
    outcome.agent.subscribe(lambda event: outcome.agent.believe("seen") if event.kind == "belief" else None)
    outcome.agent.run()
    assert outcome.printed == ["seen"]


def price(item):
    return {"tea": 3}.get(item)


@pytest.mark.parametrize(
    ("steps", "printed"),
    [
        ("shop.price(tea, P); .print(P)", "3"),
        ("shop.price(P, tea); .print(P)", "3"),
        ("P = 3; shop.price(tea, P); .print(P)", "3"),
        ("P = 4; shop.price(tea, P)", "shop.price(tea,4) returned 3, which does not match"),
        ("shop.price(air, P)", "returned nothing"),
        ("divide(7, 2, Q, R); .print(Q, R)", "31"),
        ("divide(7, 2, [Q | _]); .print(Q)", "3"),
        ("divide(7, 2, Q, R, S)", "did not return a tuple of 3 results"),
        ("anything(a, X); .print(X)", "2"),
    ],
)
def test_results_are_bound(run, steps, printed):
    actions = {"shop.price": price, "divide": lambda a, b: divmod(a, b), "anything": lambda *args: len(args)}
    outcome = run(f"!a. +!a <- {steps}. -!a[error_msg(M)] <- .print(M).", **actions)
    assert printed in outcome.printed[0]


def grab(rock: str) -> bool:
    return True


@pytest.mark.parametrize(
    ("step", "message"),
    [
        ("grap(r1)", "no action grap/1; did you mean grab"),
        ("grab", r"grab takes 1 argument\(s\), not 0"),
        ("grab(r1, r2)", r"grab takes 1 argument\(s\), not 2"),
        ("price(tea, coffee)", r"price takes 1 argument\(s\), not 2"),
        ("X = far(1) + 1", "no function far/1"),
    ],
)
def test_calls_are_checked_at_the_start(start, step, message):
    outcome = start(f"!a. +!a <- .print(a).\n+!never <- {step}.", grab=grab, price=price)
    with pytest.raises(bdi.LoadError, match=f"<source>:2:.*{message}"):
        outcome.agent.step()
    assert outcome.printed == []


def test_a_world_s_actions_are_checked_too():
    from bdi.worlds.tileworld import Tileworld

    name, count = next(iter(Tileworld.actions.items()))
    agent = bdi.Agent.from_source(
        f"+!a <- {name}({', '.join('x' * (count + 1))}).", system=bdi.System(world=Tileworld())
    )
    with pytest.raises(bdi.LoadError, match=f"{name} takes {count} argument"):
        agent.run()


class Place(pydantic.BaseModel):
    x: int
    y: int


@dataclasses.dataclass
class Size:
    width: float


class Arm:
    pass


@pytest.mark.parametrize(
    ("annotation", "written", "expected"),
    [
        (int, "6 / 2", 3),
        (float, "3", 3.0),
        ("float", "3", 3.0),
        (datetime.date, '"2020-01-02"', datetime.date(2020, 1, 2)),
        (set[int], "[1, 1]", {1}),
        (Place, "pos(1, 2)", Place(x=1, y=2)),
        (Size, "size(1)", Size(1.0)),
        ("OnlyForTypeCheckers", "a", "a"),
        (int, "2.5", "has a bad value: Input should be a valid integer"),
        (str, "X", "has no value for value"),
        (Literal["left"], "up", "Input should be 'left'"),
        (Annotated[int, pydantic.Field(gt=0)], "0", "greater than 0"),
        (Place, "pos(1, north)", "has a bad value.y"),
        (Arm, "1", "instance of Arm"),
    ],
)
def test_annotated_arguments_are_converted_or_refused(run, annotation, written, expected):
    seen = []

    def take(value: annotation) -> None:
        seen.append(value)

    outcome = run(f"!a. +!a <- take({written}).", take=take)
    if outcome.failures:
        assert seen == []
        assert expected in outcome.failures[0].message
    else:
        assert repr(seen) == repr([expected])


def test_functions_serve_in_expressions_conditions_and_queries(start):
    outcome = start("+spot(X) : geo.is_near(X) & double(X) > 2 <- .print(double(X) + 1).")
    agent = outcome.agent
    for spot in (1, 2, 30):
        agent.believe("spot", spot)
    agent.function(lambda x: 2 * x, name="double")
    agent.function(lambda x: x < 10, name="geo.is_near")
    agent.run()
    assert outcome.printed == ["5"]
    assert agent.query("X = double(4)") == [{"X": 8}]
    with pytest.raises(RuntimeError, match="before the agent's first step"):
        agent.function(abs)


@pytest.mark.parametrize("name", ["road", "map.road"])
def test_a_predicate_binds_and_backtracks(start, name):
    outcome = start(f"!a. +!a : {name}(home, To) & To \\== shop <- .print(To); {name}(From, inn); .print(From).")

    @outcome.agent.predicate(name=name)
    def road(origin: str, end: str):
        yield from [("home", "shop"), ("home", "park"), ("park", "inn")]

    outcome.agent.run()
    assert outcome.printed == ["park", "park"]
    assert outcome.agent.query(f"{name}(A, B)", A="park") == [{"A": "park", "B": "inn"}]


def test_what_can_not_work_is_refused_when_it_is_registered(start):
    agent = start("").agent
    with pytest.raises(TypeError, match="can't be async"):
        agent.function(asyncio.sleep)
    with pytest.raises(TypeError, match="can have a timeout"):
        agent.action(grab, timeout=1)
    with pytest.raises(ValueError, match="give it a name"):
        agent.action(lambda: None)
    with pytest.raises(TypeError, match="no variable of that name; it has Stone"):
        agent.plan("+!take(Stone)")(grab)
    with pytest.raises(TypeError, match="did you mean cost"):
        agent.plan("+!take(Rock)", cots=1)(grab)
    with pytest.raises(bdi.LoadError, match=r"test_host_code.py:\d+: there is no resource arm"):
        agent.plan("+!take(Rock)", uses="arm")(grab)


def test_python_plans_are_weighed_with_the_others_and_fall_back(start):
    outcome = start("rock(r1, crater). +!sample(R) cost 0.9 <- .print(by_file).")
    agent, log = outcome.agent, []

    @agent.plan("+!sample(Rock)", "rock(Rock, DropOff)", cost=0.1, cleanup=lambda rock: log.append(f"tidy {rock}"))
    def cheap(drop_off: str, rock: str):
        log.append(f"{rock} at {drop_off}")
        return False

    @agent.plan("sample(Rock)", cost=0.5, cleanup="{ .print(tidy) }")
    async def dear(rock):
        raise OSError

    goal = agent.adopt("sample", "r1")
    agent.run()
    assert (goal.state, log, outcome.printed) == ("achieved", ["r1 at crater", "tidy r1"], ["tidy", "by_file"])


def test_a_python_plan_pauses_while_its_condition_is_false(start):
    agent, log = start("").agent, []

    @agent.plan("+!watch", while_="not storm", on_pause=lambda: log.append("pause"), repeatable=True)
    async def watch():
        log.append("start")
        if len(log) == 1:
            agent.believe("storm")
            await asyncio.Event().wait()

    goal = agent.adopt("watch")
    agent.run(1)
    agent.forget("storm")
    agent.run()
    assert (goal.state, log) == ("achieved", ["start", "pause", "start"])


def test_python_plans_answer_subgoals_and_belief_events(start):
    outcome = start("seen(1). !a. +!a <- !price(tea, P); .print(P).")
    seen = []
    outcome.agent.plan("+!price(Item, Price)")(price)
    outcome.agent.plan("+seen(X)")(lambda x: seen.append(x))
    outcome.agent.run()
    assert (outcome.printed, seen) == (["3"], [1])


def test_a_python_plan_may_have_defaults_and_the_name_of_another(start):
    agent, seen = start("@take +!take(_) : false.").agent, []

    @agent.plan("+!take(Rock)")
    def take(rock, log=seen):
        log.append(rock)

    agent.options("take", "r1")
    agent.function(abs)
    agent.adopt("take", "r1")
    agent.run()
    assert (seen, [plan.label.name for plan in agent.library.plans]) == (["r1"], ["take", "take_2"])


def test_a_cancelled_error_from_a_plain_action_fails_only_its_step(run):
    def stale():
        raise asyncio.CancelledError

    assert run("!a. +!a <- stale. -!a <- .print(handled).", stale=stale).printed == ["handled"]


def test_after_ctrl_c_in_an_action_its_step_has_failed_and_the_rest_can_go_on(start):
    def hit():
        raise KeyboardInterrupt

    outcome = start("!a. !b. +!a <- hit; .print(never). -!a[error(E)] <- .print(E). +!b <- .print(b).", hit=hit)
    other = bdi.Agent.from_source("!c. +!c <- +done.", name="other", system=outcome.agent.system)
    with pytest.raises(KeyboardInterrupt):
        outcome.agent.run()
    outcome.agent.run()
    assert sorted(outcome.printed) == ["b", "interrupted"]
    assert other.holds("done")

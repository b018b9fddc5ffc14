"""The look-ahead: the order of goals that have deadlines and `takes`, what they may displace, and what `why` says."""

import itertools

import pytest

import bdi
from bdi.lifecycle import contenders, timetable

hypothesis = pytest.importorskip("hypothesis")
strategies = pytest.importorskip("hypothesis.strategies")


def job(name, takes, *, uses="r", lasts=None, plan="", **clauses):
    """A goal that prints its name when it is done. With `takes` None, its plan doesn't say how long it `lasts`."""
    declared = " ".join(f"{word} {value}" for word, value in clauses.items())
    estimate = "" if takes is None else f"takes {takes}"
    body = f".sleep({takes if lasts is None else lasts}); .print({name})"
    return f"goal {name} {declared}. !{name}. +!{name} uses {uses} {estimate} {plan} <- {body}. -!{name}.\n"


def listening(agent):
    done = []
    agent.subscribe(lambda event: isinstance(event, bdi.PrintEvent) and done.append(f"{event.text} {event.t:g}"))
    return done


def start(*jobs, resources="resource r. resource s."):
    return bdi.Agent.from_source(resources + "\n" + "\n".join(jobs), clock="virtual")


def finishes(*jobs, **options):
    done = listening(agent := start(*jobs, **options))
    agent.run()
    return ", ".join(done)


def with_slower_plan(name, takes, **clauses):
    """A job that also has a cheaper plan, which takes twice as long."""
    slower = f"+!{name} uses r takes {2 * takes} cost 0 <- .sleep({2 * takes}); .print({name}).\n"
    return job(name, takes, plan="cost 0.5", **clauses) + slower


def with_slower_alternative(name, takes, *, deadline, priority, utility):
    """A job that either of two goals can do. The one of higher utility takes twice as long."""
    source = f"motive {name} when not done({name}) priority {priority}."
    for goal, factor in ((f"quick_{name}", 1), (f"slow_{name}", 2)):
        source += f"""
            goal {goal} for {name} utility {utility * factor / 2} deadline {deadline}. -!{goal}.
            +!{goal} uses r takes {factor * takes} <- .sleep({factor * takes}); .print({name}); +done({name}).
        """
    return source


@strategies.composite
def feasible_jobs(draw, make, most):
    """Jobs with deadlines that one order meets, with any priorities and in any order of age."""
    shares = strategies.sampled_from((0, 0.1, 0.5, 0.9, 1))
    slack = strategies.sampled_from((0.001, 0.001, 1, 30))
    count = draw(strategies.sampled_from((2, 5, 20, most)))
    figures = strategies.tuples(strategies.integers(0, 40), slack, shares, shares)
    drawn = draw(strategies.lists(figures, min_size=count, max_size=count))
    ends = itertools.accumulate(takes for takes, *_ in drawn)
    jobs = [
        make(f"g{number}", takes, deadline=end + spare, priority=priority, utility=utility)
        for number, (end, (takes, spare, priority, utility)) in enumerate(zip(ends, drawn, strict=True))
    ]
    return draw(strategies.permutations(jobs))


@pytest.mark.slow
@pytest.mark.parametrize(("make", "most"), [(job, 64), (with_slower_plan, 64), (with_slower_alternative, 32)])
@hypothesis.settings(max_examples=25, derandomize=True, deadline=None, database=None)
@hypothesis.given(data=strategies.data(), agents=strategies.integers(1, 3))
def test_up_to_64_goals_that_can_all_meet_their_deadlines_do(make, most, data, agents):
    jobs = data.draw(feasible_jobs(make, most))
    system = bdi.System(clock="virtual")
    declaration = "resource r shared. " if agents > 1 else "resource r. "
    members = [
        bdi.Agent(bdi.parse(declaration + "".join(jobs[n::agents])), name=f"a{n}", system=system) for n in range(agents)
    ]
    done = [listening(member) for member in members]
    system.run()
    assert sum(map(len, done)) == len(jobs)


TOUR = job("tour", 10, priority=0.2, deadline=12)
CASES = {
    "a lower priority goes first if that costs nothing": (
        [job("high", 5, priority=0.9, deadline=30), job("low", 5, priority=0.1, deadline=6)],
        "low 5, high 10",
    ),
    "and not if it would": (
        [job("high", 5, priority=0.9, deadline=9), job("low", 5, priority=0.1, deadline=6)],
        "high 5",
    ),
    "to end at the deadline is too late": (
        [job("high", 5, priority=0.9, deadline=10), job("low", 5, priority=0.1, deadline=6)],
        "high 5",
    ),
    "worth for the time decides within a priority": (
        [job("long", 8, utility=0.6, deadline=9), job("a", 4, deadline=9), job("b", 4, deadline=9)],
        "a 4, b 8",
    ),
    "ties go to the earlier deadline, and then to age": (
        [job("a", 1, deadline=30), job("b", 1, deadline=20), job("c", 1, deadline=20)],
        "b 1, c 2, a 3",
    ),
    "a top priority with little to spare goes first if that costs nothing": (
        [job("high", 2, priority=0.9, deadline=13), job("low", 10, priority=0.1, deadline=12.5)],
        "high 2, low 12",
    ),
    "a goal with no deadline keeps its place": (
        [job("a", 2, priority=0.9, deadline=90), job("b", 2, priority=0.5), job("c", 2, priority=0.1, deadline=50)],
        "a 2, b 4, c 6",
    ),
    "also when they have all been waiting": (
        [
            job("holder", 3, priority=1),
            job("a", 2, priority=0.9, deadline=90),
            job("b", 2, priority=0.5),
            job("c", 2, priority=0.1, deadline=50),
        ],
        "holder 3, a 5, b 7, c 9",
    ),
    "but not while it waits for another resource": (
        [
            job("first", 3, priority=1),
            job("holder", 20, uses="s", priority=1),
            job("a", 2, priority=0.9, deadline=90),
            job("b", 2, uses="s, r", priority=0.5),
            job("c", 2, priority=0.1, deadline=50),
        ],
        "first 3, c 5, a 7, holder 20, b 22",
    ),
    "one with no takes keeps its place too": (
        [
            job("a", 2, priority=0.9, deadline=90),
            job("b", None, lasts=2, priority=0.5, deadline=99),
            job("c", 2, priority=0.1, deadline=50),
        ],
        "a 2, b 4, c 6",
    ),
    "a quicker plan lets one more in": (
        [
            job("a", 8, priority=0.9, deadline=9),
            "+!a uses r takes 3 cost 0.5 <- .sleep(3); .print(quick).",
            job("b", 5, priority=0.1, deadline=10),
        ],
        "quick 3, b 8",
    ),
    "a free resource is kept for a goal that needs another too": (
        [
            job("holder", 4, uses="s", priority=1),
            job("high", 3, uses="r, s", priority=0.9, deadline=8),
            job("low", 9, priority=0.1, deadline=40),
        ],
        "holder 4, high 7, low 16",
    ),
    "but is used meanwhile by one that fits": (
        [
            job("holder", 4, uses="s", priority=1),
            job("high", 3, uses="r, s", priority=0.9, deadline=8),
            job("low", 2, priority=0.1, deadline=40),
        ],
        "low 2, holder 4, high 7",
    ),
    "and is not kept for ever if the holder runs over": (
        [
            job("holder", 4, lasts=99, uses="s", priority=1),
            job("high", 3, uses="r, s", priority=0.9, deadline=8),
            job("low", 9, priority=0.1, deadline=20),
        ],
        "low 14, holder 99",
    ),
    "nor once a goal with no takes is next for the other resource": (
        [
            job("holder", 4, uses="s", priority=1),
            job("next", None, lasts=50, uses="s", priority=1, begin=1),
            job("high", 3, uses="r, s", priority=0.9, deadline=12),
            job("low", 10, priority=0.1, deadline=40),
        ],
        "holder 4, low 11, next 54",
    ),
    "implied urgency waits if there is time": (
        [TOUR, job("post", 6, priority=0.9, begin=1, deadline=17)],
        "tour 10, post 16",
    ),
    "and displaces a lower priority if there is not": (
        [TOUR, job("post", 6, priority=0.9, begin=1, deadline=15)],
        "post 9",
    ),
    "but not an equal one, for a higher utility": (
        [TOUR, job("post", 6, priority=0.2, utility=1, begin=1, deadline=15)],
        "tour 10",
    ),
    "unless that one has time to finish afterwards": (
        [job("tour", 10, priority=0.2, deadline=99), job("post", 6, priority=0.2, utility=1, begin=1, deadline=15)],
        "post 9, tour 16",
    ),
    "a holder with no takes is not expected to finish": (
        [job("tour", None, lasts=10, priority=0.2), job("post", 6, priority=0.9, begin=1, deadline=17)],
        "post 11, tour 16",
    ),
    "a holder that runs over is displaced in time": (
        [job("tour", 10, lasts=50, priority=0.2), job("post", 6, priority=0.9, begin=1, deadline=18)],
        "post 17, tour 56",
    ),
    "stated urgency does not wait": (
        [TOUR, job("post", 6, priority=0.9, begin=1, deadline=17, urgent_from=2)],
        "post 8",
    ),
    "also if it follows implied urgency": (
        [TOUR, job("post", 6, priority=0.9, begin=1, deadline=17, urgent="clock.now >= 7")],
        "post 13",
    ),
    "a subgoal inherits that its urgency is only implied": (
        [
            TOUR,
            "goal day priority 0.9 deadline 17 begin 1. !day. +!day takes 6 <- !post.",
            "+!post uses r <- .print(post).",
        ],
        "tour 10, post 10",
    ),
}


@pytest.mark.slow
@pytest.mark.parametrize("case", CASES)
def test_the_order_of_goals(case):
    jobs, expected = CASES[case]
    assert finishes(*jobs) == expected


ORDER = """
    motive serve when not served.
    goal door for serve utility 0.9 begin 1 deadline 12.
    +!door uses r takes 8 <- .sleep(8); +served; .print(door).
    goal locker for serve utility 0.5 begin 1 deadline 12.
    +!locker uses r takes 3 <- .sleep(3); +served; .print(locker).
"""


@pytest.mark.parametrize(("deadline", "expected"), [(14, "locker 4, other 10"), (16, "door 9, other 15")])
def test_a_lesser_alternative_is_chosen_only_to_let_another_goal_in(deadline, expected):
    assert finishes(ORDER, job("other", 6, priority=0.1, begin=1, deadline=deadline)) == expected


def test_a_better_alternative_does_not_replace_a_running_one_at_the_cost_of_another_deadline():
    order = ORDER.replace("utility 0.9 begin 1 deadline 12", "utility 0.9 begin 2 deadline 14")
    assert finishes(order, job("other", 6, priority=0.1, begin=2, deadline=11)) == "locker 4, other 10"


@pytest.mark.slow
@pytest.mark.parametrize("case", CASES)
def test_a_restored_agent_decides_the_same(case):
    jobs, expected = CASES[case]
    for seconds in (0.5, 3.5, 6.5, 10.5):
        before = listening(agent := start(*jobs))
        agent.run(seconds)
        after = listening(restored := start(*jobs))
        restored.restore(agent.snapshot())
        restored.run()
        assert ", ".join(before + after) == expected


def why_at(seconds, goal, *jobs):
    agent = start(*jobs)
    agent.run(seconds)
    return " ".join(str(agent.why(goal)).split())


def test_why_gives_the_expected_start():
    jobs = job("a", 5, deadline=6), job("b", 3, priority=0.9, deadline=40), job("c", 4, deadline=20)
    assert "It is expected to start at t=9." in why_at(1, "b", *jobs)
    assert "It is expected to start at t=5." in why_at(1, "c", *jobs)


def test_why_gives_it_for_goals_with_no_deadline_unless_one_ahead_has_no_takes():
    assert "It is expected to start at t=8." in why_at(1, "c", job("a", 5), job("b", 3), job("c", 4))
    assert "expected" not in why_at(1, "c", job("a", 5), job("b", None, lasts=3), job("c", 4, deadline=50))


@pytest.mark.parametrize(
    ("seconds", "words"),
    [
        (1, "it can't start in time, so it has given up its place"),
        (9, "it gave up its place at t=8, when it could no longer meet its deadline"),
        (20, "It gave up its place at t=8, when it could no longer meet its deadline"),
    ],
)
def test_why_says_that_a_goal_gave_up_early(seconds, words):
    assert words in why_at(seconds, "b", job("a", 30, priority=0.9), job("b", 3, deadline=11))


def test_why_gives_the_times_of_a_goal_that_gave_up_and_has_expired():
    answer = why_at(30, "b", job("a", 40, priority=0.9, deadline=41), job("b", 18, deadline=25))
    assert "takes 18 s, and only 18 s are left before the deadline" in answer


def test_why_names_the_goal_that_a_free_resource_is_kept_for():
    answer = why_at(1, "low", *CASES["a free resource is kept for a goal that needs another too"][0])
    assert "is free. It gives way to high" in answer
    assert "It is expected to start at t=7." in answer


def tries_for_each_goal(monkeypatch, source, adoptions):
    """How many plans are tried in timetables, for each goal of a queue."""
    tried, start_times = [], timetable.start_times
    with monkeypatch.context() as patch:
        patch.setattr(
            timetable, "start_times", lambda plans, *rest: tried.append(len(plans)) or start_times(plans, *rest)
        )
        agent = start(source, "-!g(_, _).")
        for number, (takes, clauses) in enumerate(adoptions):
            agent.adopt("g", number, takes, **clauses)
        agent.run()
    return sum(tried) / len(adoptions)


TIMED = "+!g(_, T) uses r takes T <- .sleep(T)."


@pytest.mark.slow
def test_the_work_for_each_goal_does_not_grow_with_the_queue(monkeypatch):
    assert 0 < tries_for_each_goal(monkeypatch, TIMED, [(1, {"deadline": 9999})] * 600) <= 64


@pytest.mark.slow
def test_nor_with_the_number_of_goals_that_are_short_of_time(monkeypatch):
    monkeypatch.setattr(contenders, "HORIZON", 8)  # so that a short queue is far longer than the horizon

    def tries(count):
        quick = [(1, {"deadline": 1.2 * count})] * count
        slow = [(2 * count, {"deadline": 3.8 * count, "utility": number / count}) for number in range(count)]
        return tries_for_each_goal(monkeypatch, TIMED, quick + slow)

    assert tries(120) < 1.5 * tries(30)


def test_there_is_none_without_takes(monkeypatch):
    assert tries_for_each_goal(monkeypatch, TIMED.replace("takes T", ""), [(1, {"deadline": 9999})] * 100) == 0

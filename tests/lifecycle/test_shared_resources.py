"""A shared resource is one resource for all the agents of a system."""

import asyncio

import pytest

import bdi

AISLE = "resource aisle(A) shared. resource dock shared. "
CROSS = '+!cross(T) uses aisle(a) <- .print("in at ", clock.now); .sleep(T). '


class Floor:
    """A system of agents, each given as the text that follows the declarations."""

    def __init__(self, declarations=AISLE, **programs):
        self.system, self.printed, self.events = bdi.System(clock="virtual"), [], []
        self.declarations = declarations
        self.system.subscribe(self.note)
        for name, text in programs.items():
            self.add(name, text)

    def __getitem__(self, name):
        return self.system.agents[name]

    def add(self, name, text):
        return bdi.Agent.from_source(self.declarations + text, name=name, system=self.system)

    def note(self, event):
        self.events.append(event)
        if isinstance(event, bdi.PrintEvent):
            self.printed.append(f"{event.agent} {event.text}")

    def run(self, seconds=1000):
        self.system.run(seconds)
        return self.printed


def crossing(clauses="", seconds=10):
    return f"goal cross(T) {clauses}. !cross({seconds}). {CROSS}"


def test_one_agent_at_a_time_holds_it():
    assert Floor(a=crossing(), b=crossing(), c=crossing()).run() == ["a in at 0", "b in at 10", "c in at 20"]


def test_without_the_word_each_agent_has_its_own():
    assert Floor("resource aisle(A). ", a=crossing(), b=crossing()).run() == ["a in at 0", "b in at 0"]


def test_its_capacity_counts_all_agents():
    floor = Floor("resource aisle(A) shared capacity 2. ", a=crossing(), b=crossing(seconds=4), c=crossing())
    assert floor.run() == ["a in at 0", "b in at 0", "c in at 4"]


def test_each_argument_is_a_resource_of_its_own():
    other = crossing().replace("aisle(a)", "aisle(b)")
    assert Floor(a=crossing(), b=other).run() == ["a in at 0", "b in at 0"]


def test_goals_that_are_ready_together_go_by_priority():
    floor = Floor(a=crossing("priority 0.1"), b=crossing("priority 0.9"), c=crossing("priority 0.5"))
    assert floor.run() == ["b in at 0", "c in at 10", "a in at 20"]


def test_goals_that_wait_go_by_priority_and_then_by_age():
    floor = Floor(
        a=crossing(), b=crossing("priority 0.2 begin 1"), c="goal cross(T). " + CROSS, d="goal cross(T). " + CROSS
    )
    floor.run(2)
    floor["d"].adopt("cross", 10)
    floor.run(1)
    floor["c"].adopt("cross", 10)
    assert floor.run() == ["a in at 0", "d in at 10", "c in at 20", "b in at 30"]


def test_an_agent_that_comes_straight_back_waits_its_turn():
    greedy = "!loop(2). +!loop(0). +!loop(N) <- !cross(10); !loop(N - 1). " + CROSS
    assert Floor(a=greedy, b=crossing("begin 1")).run() == ["a in at 0", "b in at 10", "a in at 20"]


def test_plans_whose_while_turns_true_together_go_on_by_priority():
    def paused(priority, begin):
        plan = '+!g uses aisle(a) while not shut on_resume { .print("on at ", clock.now) } <- +shut; .sleep(5).'
        return f"goal g priority {priority} begin {begin}. !g. {plan}"

    floor = Floor(a=paused(0.1, 0), b=paused(0.9, 1))
    floor.run(2)
    floor["a"].forget("shut")
    floor["b"].forget("shut")
    assert floor.run() == ["b on at 2", "a on at 7"]


PARKS = """goal tour priority 0.2. !tour.
+!tour uses aisle(a) on_pause { .sleep(2); .print("out at ", clock.now) } <- .sleep(10); .print("done at ", clock.now).
"""
URGENT = crossing("priority 0.9 begin 1 deadline 50 urgent_from 5", 3)


def test_an_urgent_goal_displaces_another_agents_and_waits_until_it_has_left():
    assert Floor(a=PARKS, b=URGENT).run() == ["a out at 7", "b in at 7", "a done at 15"]


def test_an_urgent_goal_of_lower_worth_displaces_nothing():
    floor = Floor(a=crossing("priority 0.9"), b=crossing("priority 0.1 begin 1 urgent true"))
    assert floor.run() == ["a in at 0", "b in at 10"]


def test_the_displaced_goal_comes_back_before_those_that_waited():
    assert Floor(a=PARKS, b=URGENT, c=crossing("priority 0.8 begin 1")).run()[2:] == ["a done at 15", "c in at 15"]


def test_the_next_agent_waits_for_cleanup():
    failing = '!g. +!g uses aisle(a) cleanup { .sleep(4); .print("clean") } <- .sleep(1); .fail. -!g. '
    assert Floor(a=failing, b=crossing()).run() == ["a clean", "b in at 5"]


def holding(first, second, clauses="", how="!inner"):
    return (
        f'goal outer {clauses}. !outer. +!outer uses {first} <- .sleep(1); {how}; .print("done at ", clock.now). '
        f"+!inner uses {second} <- .sleep(1). "
    )


def test_the_less_worthy_agent_steps_back_from_a_deadlock():
    floor = Floor(a=holding("aisle(a)", "dock", "priority 0.2"), b=holding("dock", "aisle(a)", "priority 0.8"))
    floor.run(1.5)
    assert "stepped back for b's outer, to end a deadlock between" in floor["a"].why("outer")
    assert floor.run() == ["b done at 2", "a done at 3"]


def test_a_deadlock_through_delegations_is_ended_by_stepping_back():
    floor = Floor(
        a=holding("aisle(a)", "dock", "priority 0.2", ".delegate(c, inner)"),
        b=holding("dock", "aisle(a)", "priority 0.8", ".delegate(d, inner)"),
        c="+!inner uses dock <- .sleep(1).",
        d="+!inner uses aisle(a) <- .sleep(1).",
    )
    assert floor.run() == ["b done at 2", "a done at 3"]


@pytest.mark.parametrize("clauses", ["", "urgent true priority 1"])
def test_delegated_work_that_needs_its_delegators_place_fails(clauses):
    boss = "!g. +!g uses aisle(a) <- .delegate(b, cross(1)). -!g[error(E)] <- .print(E)."
    assert Floor(a=boss, b=f"goal cross(T) {clauses}. {CROSS}").run() == ["a delegation_circle"]


def test_work_that_a_cleanup_delegates_goes_before_that_cleanup_ends():
    boss = '!g. +!g uses aisle(a) cleanup { .delegate(b, cross(1)); .print("clean") } <- true.'
    assert Floor(a=boss, b=CROSS).run() == ["b in at 0", "a clean"]


def test_a_partners_cleanup_can_use_what_its_delegator_held():
    boss = "goal g deadline 2. !g. +!g uses aisle(a) <- .delegate(b, work). -!g. "
    floor = Floor(a=boss, b="+!work cleanup { !cross(1) } <- .sleep(9). -!work. " + CROSS, c=crossing())
    assert [line.split()[0] for line in floor.run()] == ["b", "c"]


@pytest.mark.parametrize("partner", ["b", "go_between"])
def test_a_delegator_steps_back_for_the_cleanup_of_work_that_is_done(partner):
    boss = f"!g. +!g uses aisle(a) <- .delegate({partner}, work); .print(done)."
    floor = Floor(
        a=boss, b="+!work cleanup { !cross(1) } <- true. " + CROSS, go_between="+!work <- .delegate(b, work)."
    )
    assert floor.run() == ["b in at 0", "a done"]


def test_work_that_two_cleanups_delegate_does_not_step_back_for_ever():
    leaves = "goal h. +!h. +!g uses dock cleanup { !h; .delegate(%s, visit); .print(clean) } <- true. "
    floor = Floor(
        "resource aisle shared. resource dock capacity 2 shared. ",
        a=leaves % "c" + "!g.",
        b="goal visit urgent true. +!visit uses dock, aisle <- true.",
        c=leaves % "b" + "motive m. goal idle for m. goal g for m utility 1. +!idle uses aisle. +!visit uses aisle.",
    )
    assert not all(floor.system.step() for _ in range(100))
    assert {"a clean", "c clean"} <= set(floor.printed)


@pytest.mark.parametrize("holder", [crossing(), "!g. +!g uses aisle(a) cleanup { .sleep(50) } <- .print(left). "])
def test_an_agent_that_is_killed_gives_up_what_it_holds(holder):
    floor = Floor(a=holder, b=crossing())
    bdi.Agent.from_source("!k. +!k <- .sleep(3); .kill_agent(a).", name="killer", system=floor.system)
    assert floor.run()[1:] == ["b in at 3"]


def test_a_goal_comes_back_when_the_agent_that_displaced_it_is_killed():
    floor = Floor(a=PARKS, b=URGENT, c="!k. +!k <- .sleep(8); .kill_agent(b).")
    assert floor.run()[-1] == "a done at 13"


def test_an_agent_that_is_killed_leaves_the_queue():
    floor = Floor(a=crossing(), b=crossing(), c=crossing(), d="!k. +!k <- .sleep(3); .kill_agent(b).")
    assert floor.run() == ["a in at 0", "c in at 10"]


def test_an_agent_that_is_closed_gives_way_after_its_cleanup():
    floor = Floor(a='!g. +!g uses aisle(a) cleanup { .sleep(2); .print("clean") } <- .sleep(50).', b=crossing())
    floor.run(1)
    floor["a"].close()
    assert floor.run() == ["a clean", "b in at 3"]


def test_an_agent_that_is_added_later_joins_the_queue():
    floor = Floor(a=crossing())
    floor.run(1)
    floor.add("b", crossing())
    assert floor.run() == ["a in at 0", "b in at 10"]


def test_an_agent_that_a_plan_creates_or_clones_shares_it(tmp_path):
    (tmp_path / "robot.bdi").write_text(AISLE + crossing())
    file = (tmp_path / "robot.bdi").as_posix()
    maker = f'!m. +!m <- .create_agent(b, "{file}"); .clone(c); .send(c, achieve, cross(1)). '
    assert Floor(a=crossing() + maker).run() == ["a in at 0", "b in at 10", "c in at 20"]


def test_two_systems_share_nothing():
    floors = Floor(a=crossing()), Floor(b=crossing())
    assert [floor.run(1) for floor in floors] == [["a in at 0"], ["b in at 0"]]


def test_in_an_event_loop_no_two_actions_overlap():
    inside, most = set(), []

    async def main():
        system = bdi.System()
        for name in "abcd":

            async def drive(name=name):
                inside.add(name)
                most.append(len(inside))
                await asyncio.sleep(0)
                inside.remove(name)

            agent = bdi.Agent.from_source(AISLE + "+!go(N) uses aisle(a) <- drive.", name=name, system=system)
            agent.action(lambda drive=drive: drive(), name="drive")
        async with system:
            await asyncio.gather(*[agent.achieve("go", n) for agent in system.agents.values() for n in range(50)])

    asyncio.run(main())
    assert most == [1] * 200


def test_a_release_wakes_one_of_many_agents():
    floor = Floor(**{f"r{number}": crossing() for number in range(30)})
    floor.run()
    assert sum(isinstance(event, bdi.GoalEvent) and event.state == "ready" for event in floor.events) == 2 * 30 - 1


def test_a_recording_replays(tmp_path):
    floor = Floor(a=PARKS, b=URGENT, c=CROSS)
    with floor.system.record(tmp_path / "run.jsonl"):
        floor.run(2)
        floor["c"].adopt("cross", 1)
        floor.run()
    assert floor.printed[-1] == "c in at 15"
    bdi.replay(tmp_path / "run.jsonl")  # which raises where the run differs


# Declarations.


@pytest.mark.parametrize(
    ("first", "second", "cause"),
    [
        ("aisle(A) shared", "aisle(A)", "is not shared here, but is"),
        ("aisle(A)", "aisle(A) shared", "is shared here, but not"),
        ("aisle(A) shared", "aisle(A) shared capacity 2", "has another capacity here than"),
        ("aisle(a) shared capacity 2", "aisle(b) shared capacity 2", "has another capacity here than"),
        ("aisle(A, B) shared capacity A", "aisle(A, B) shared capacity B", "has another capacity here than"),
        ("aisle(A) shared", "aisle shared", r"has 0 argument\(s\) here, but 1"),
    ],
)
def test_declarations_that_disagree_are_an_error_with_both_places(tmp_path, monkeypatch, first, second, cause):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "a.bdi").write_text(f"resource {first}.")
    (tmp_path / "b.bdi").write_text(f"\nresource {second}.")
    (tmp_path / "both.mas2j").write_text("MAS both { agents: a a.bdi; b b.bdi; }")
    system = bdi.System(clock="virtual")
    bdi.Agent.from_file("a.bdi", system=system)
    with pytest.raises(bdi.LoadError, match=f"b.bdi:2:1: resource aisle {cause} at a.bdi:1, for the agent a"):
        bdi.Agent.from_file("b.bdi", system=system)
    assert list(system.agents) == ["a"]
    system.agents["a"].close()
    bdi.Agent.from_file("b.bdi", system=system)


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("aisle(A) shared", "aisle(_) capacity 1 shared"),
        ("aisle(N) shared capacity N + 1", "aisle(Width) capacity Width + 1 shared"),
        ("aisle(A) shared capacity 2", "aisle(B) shared capacity 2. resource aisle(C) shared capacity 2"),
        ("aisle(A) capacity 2", "aisle capacity 3"),
    ],
)
def test_declarations_that_mean_the_same_or_are_not_shared_agree(first, second):
    assert len(Floor("", a=f"resource {first}.", b=f"resource {second}.").system.agents) == 2


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("resource r(a) shared.\nresource r(b).", "2:1: resource r is not shared here, but is at <source>:1"),
        ("resource r(N) shared capacity width(N).", "one capacity for all agents, so it can't use width"),
        ("goal g shared.", "it belongs on a resource"),
        ("resource r shared true.", "`shared` with no value"),
    ],
)
def test_a_mistake_in_one_file_is_a_load_error(source, message):
    with pytest.raises(bdi.LoadError, match=message):
        bdi.parse(source)


def test_the_word_is_not_reserved():
    source = "resource shared shared. shared. !shared. +!shared : shared uses shared <- .print(shared)."
    assert Floor("", a=source).run() == ["a shared"]


# Explanations.


def why_both_ways(tmp_path, floor, seconds, agent, goal):
    """The live answer, which the trace must give too."""
    from bdi.explain.why_traced import why_traced

    with open(tmp_path / "run.jsonl", "w", encoding="utf-8") as file:
        floor.system.subscribe(writer := bdi.TraceWriter(file))
        floor.run(seconds)
        writer.close()
    answer = floor[agent].why(goal)
    assert why_traced(tmp_path / "run.jsonl", goal, agent=agent) == answer
    return answer


def test_why_names_the_agent_that_holds_it_now(tmp_path):
    answer = why_both_ways(tmp_path, Floor(a=crossing(), b=crossing(seconds=7), c=crossing()), 12, "c", "cross(_)")
    assert "needs aisle(a), held by b's cross(7)." in answer
    assert "\n  [b] cross(7) is active since t=10" in answer


def test_why_names_the_agent_that_displaced_it(tmp_path):
    answer = why_both_ways(tmp_path, Floor(a=PARKS, b=URGENT), 6, "a", "tour")
    assert "b's cross(3), with plan +!cross (<source>:1), was urgent and displaced it over aisle(a)" in answer
    assert "It returns when b's cross(3) stops running." in answer


def test_why_names_the_agent_whose_handler_it_waits_for(tmp_path):
    answer = why_both_ways(tmp_path, Floor(a=PARKS, b=URGENT), 6, "b", "cross(_)")
    assert "waits for the on_pause of a's tour" in answer


def test_options_name_the_other_agent():
    floor = Floor(a=crossing(), b=CROSS)
    floor.run(1)
    assert [option.blockers for option in floor["b"].options("cross", 1)] == [("a's cross(10)",)]


# Snapshots.


def test_an_agent_that_a_deploy_adds_waits_for_a_restored_holder():
    floor = Floor(a=crossing(), b=crossing())
    floor.run(1)
    later = Floor(a=crossing(), b=crossing(), c=crossing())
    later.system.restore(floor.system.snapshot())
    assert later.run() == ["b in at 10", "c in at 20"]


def test_an_edit_can_make_a_resource_shared():
    floor = Floor("resource aisle(A). ", a=crossing() + "!cross(5).", b=crossing("begin 2"))
    floor.run(1)
    later = Floor(a=crossing() + "!cross(5).", b=crossing("begin 2"))
    later.system.restore(floor.system.snapshot())
    assert sorted(int(line.split()[-1]) for line in later.run()) in ([10, 15], [10, 20])

import pytest
from teams import Team

import bdi

ASKS = '!g. +!g <- .delegate(b, h(X)); .print("got ", X). -!g[error(E), error_msg(M)] <- .print(E, ": ", M).'
SLOW = '+!h(_) cleanup { .print("cleanup") } on_pause { .print("pause") } <- .sleep(10); .print("done").'


@pytest.mark.parametrize("clause", ["", "cost 0.1"])
def test_bindings_come_back_and_the_source_is_the_asker(clause):
    team = Team(a=ASKS, b=f"+!h(X)[source(S)] {clause} <- .sleep(2); X = to(S).").run()
    assert team.printed == ["a@2 got to(a)"]
    assert team.said == ["a delegate", "b achieved"]


@pytest.mark.parametrize(
    ("partner", "message"),
    [
        ("", "delegation_failed: b could not achieve h(_): h(_) has no relevant plan"),
        ("+!h(_) : open.", "open"),
        ("+!h(_) <- .drop_intention.", "delegation_failed: b dropped h("),
        ('delegation::refuse(a, h(_), "too busy"). +!h(1).', "refused: b refuses h(_): too busy"),
        ("delegation::refuse(S, _, stranger(S)) :- not friend(S). +!h(1).", "refused: b refuses h(_): stranger(a)"),
        ("+!h(_) <- .kill_agent(b).", "partner_gone: b is gone"),
        ("delegation::cap(_, _, deadline(3)). +!h(_) <- .sleep(9).", "a@3 delegation_failed: b ran out of the time"),
    ],
)
def test_what_fails_the_step(partner, message):
    team = Team(a=ASKS, b=partner).run()
    (line,) = team.printed
    assert message in line
    assert not team.of("failure")


def test_the_hosts_filter_refuses_and_closing_counts_as_dying():
    team = Team(a=ASKS, b=SLOW)
    team["b"].accept(lambda message: message.performative != "delegate")
    assert team.run().printed == ["a@0 refused: b refuses h(_)"]
    team = Team(a=ASKS, b=SLOW).run(1)
    team["b"].close()
    assert [line.partition(":")[0] for line in team.run().printed if line[0] == "a"] == ["a@1 delegation_failed"]


def test_a_bad_cap_is_reported_and_the_asker_is_not_left_waiting():
    team = Team(a=ASKS, b="delegation::cap(_, _, speed(3)). +!h(1).").run()
    assert "refused: b can't weigh h(_): a cap is" in team.printed[0]
    assert [event.agent for event in team.of("failure")] == ["b"]


def test_silence_fails_the_step_and_stops_the_partner():
    team = Team(a=ASKS.replace("h(X))", "h(X), 4)"), b=SLOW).run()
    assert sorted(team.printed) == ["a@4 partner_silent: b said nothing of h(_) for 4 s", "b@4 cleanup"]
    assert team.said == ["a delegate", "a withdraw"]


@pytest.mark.parametrize("ending", [".drop_desire(g)", ".succeed_goal(g)", ".kill_agent(a)"])
def test_the_end_of_the_parent_reaches_the_end_of_the_chain(ending):
    team = Team(a=f"{ASKS} !k. +!k <- .sleep(3); {ending}.", b="+!h(X) <- .delegate(c, h(X)).", c=SLOW).run()
    assert team.printed == ["c@3 cleanup"]


def test_suspension_reaches_the_partner_and_stops_the_limit():
    asker = "!g. !k. +!g <- .delegate(b, h(1), 11); .print(ok). +!k <- .sleep(3); .suspend(g); .sleep(20); .resume(g)."
    team = Team(a=asker, b=SLOW).run()
    assert sorted(team.printed) == ["a@30 ok", "b@3 pause", "b@30 cleanup", "b@30 done"]


BUSY = """resource van. goal tour priority 0.3. !tour. +!tour uses van <- .sleep(50).
          +!h(_) uses van <- .sleep(1); .print(posted)."""
PRESSING = "goal g priority 0.9 deadline 100 urgent_from 5. !g. +!g <- .sleep(1); .delegate(b, h(1))."


@pytest.mark.parametrize(
    ("cap", "time"),
    [("", 6), ("delegation::cap(a, _, not_urgent).", 51), ("delegation::cap(_, _, priority(0.1)).", 51)],
)
@pytest.mark.parametrize("through", [False, True])
def test_priority_and_later_urgency_travel_unless_capped(cap, time, through):
    others = {"b": f"{cap} +!h(X) <- .delegate(c, k(X)).", "c": f"{BUSY} +!k(X) <- !h(X)."}
    team = Team(a=PRESSING, **(others if through else {"b": f"{BUSY} {cap}"})).run()
    assert team.printed == [f"{'c' if through else 'b'}@{time} posted"]


def test_the_deadline_rules_out_a_plan_that_takes_too_long():
    partner = "+!h(_) takes 200 <- .print(slow). +!h(_) cost 0.5 <- .print(quick)."
    assert Team(a=PRESSING, b=partner).run().printed == ["b@1 quick"]


def test_a_goal_that_two_have_asked_for_outlives_one_of_them():
    partner = "goal h(X) target has(X). +!h(X) <- .print(starts); .sleep(5); +has(X)."
    asker = "!g. +!g <- .delegate(b, h(1), LIMIT); .print(ok). -!g."
    team = Team(a=asker.replace("LIMIT", "2"), c=asker.replace("LIMIT", "9"), b=partner).run()
    assert team.printed == ["b@0 starts", "c@5 ok"]


@pytest.mark.parametrize("declaration", ["", "goal h(X) target has(X)."])
def test_a_circle_is_reported(declaration):
    passing = {name: f"{declaration} +!h(X) <- .delegate({to}, h(X))." for name, to in ("bc", "cd", "db")}
    (line,) = Team(a=ASKS, **passing).run().printed
    assert line.startswith("a@0 delegation_circle: ")
    assert "h(_) is delegated in a circle: b -> c -> d -> b" in line


def test_a_circle_that_is_closed_by_joining_a_goal():
    asker = "goal g target done. !g. +!g <- .delegate(b, h). +!k <- !g. -!g[error(E)] <- .print(E); .fail. "
    team = Team(a=asker, b="+!h <- .delegate(a, k).").run()
    assert team.printed[0] == "a@0 delegation_circle"


HOLDER = """resource r capacity PLACES. !g. +!g uses r <- .sleep(1); .delegate(OTHER, h); .print(ok).
            +!k uses r. -!g[error(E), error_msg(M)] <- .print(E, " ", M)."""


def holder(other, places=1, more="+!h <- !k."):
    return f"{HOLDER.replace('PLACES', str(places)).replace('OTHER', other)} {more}"


def test_a_deadlock_over_resources_is_broken():
    team = Team(a=holder("b"), b="+!h <- .delegate(a, k).").run()
    (line,) = team.printed
    assert line.startswith("a@1 delegation_circle ")
    assert "k is blocked by a goal that waits for it, in a circle: a -> b -> a" in line
    assert "in a circle: a -> b -> a" in team["a"].why("k")
    crossed = Team(a=holder("b"), b=holder("a")).run()
    assert sorted(line.split()[1] for line in crossed.printed) == ["delegation_circle", "ok"]


@pytest.mark.parametrize(
    ("source", "partner"),
    [
        (holder("b"), "+!h <- .sleep(9) |&| .delegate(a, k)."),
        (holder("b"), "goal d(N). +!h <- !d(150). +!d(0) <- .delegate(a, k). +!d(N) : N > 0 <- !d(N - 1); true."),
    ],
    ids=["one strand", "many subgoals"],
)
def test_a_deadlock_is_found_whatever_it_goes_through(source, partner):
    assert Team(a=source, b=partner).run().printed[0].startswith("a@1 delegation_circle ")


def test_a_strand_that_can_end_a_race_is_a_way_out():
    assert Team(a=holder("b"), b="+!h <- .sleep(4) ||| .delegate(a, k).").run().printed == ["a@5 ok"]


@pytest.mark.parametrize(
    "source",
    [
        holder("b", 2, "!x. +!x uses r <- .sleep(5)."),
        holder("b", 1, "resource s. !x. +!x uses s <- .sleep(5). +!k uses s."),
    ],
)
def test_waiting_with_a_way_out_is_no_deadlock(source):
    assert Team(a=source, b="+!h <- .delegate(a, k).").run().printed == ["a@5 ok"]


BACK = {"b": "+!h <- .delegate(a, k)."}
BACK_THROUGH_C = {"b": "+!h <- .delegate(c, h).", "c": "+!h <- .delegate(a, k)."}
CIRCLE = "delegation_circle"


def outcomes(team):
    return [" ".join(line.split()[:2]) for line in team.run().printed]


@pytest.mark.parametrize("places", [2, 3])
@pytest.mark.parametrize(("others", "circle"), [(BACK, "a -> b -> a"), (BACK_THROUGH_C, "a -> b -> c -> a")])
def test_a_resource_whose_holders_are_all_stuck_is_a_deadlock(places, others, circle):
    team = Team(a=holder("b", places, "!g. " * (places - 1)), **others)
    assert sorted(outcomes(team)) == [f"a@1 {CIRCLE}", *["a@1 ok"] * (places - 1)]
    (failure,) = [line for line in team.printed if CIRCLE in line]
    assert f"in a circle: {circle}" in failure
    assert f"{circle} ->" not in failure


@pytest.mark.slow
@pytest.mark.parametrize("places", [2, 3])
@pytest.mark.parametrize("others", [BACK, BACK_THROUGH_C])
@pytest.mark.parametrize(
    "work",
    [".sleep(5)", ".delegate(d, slow)", ".sleep(5) |&| true", ".sleep(5) ||| .delegate(b, h)", ".sleep(0.5); !with_s"],
)
def test_one_holder_that_can_finish_is_a_way_out(places, others, work):
    more = (
        f"{'!g. ' * (places - 2)} !x. +!x uses r <- {work}. resource s. !y. +!y uses s <- .sleep(5). +!with_s uses s."
    )
    team = Team(a=holder("b", places, more), d="+!slow <- .sleep(5).", **others)
    assert outcomes(team) == ["a@5 ok"] * (places - 1)


@pytest.mark.parametrize("places", [2, 3])
@pytest.mark.parametrize("others", [BACK, BACK_THROUGH_C])
def test_the_last_free_holder_is_replaced_by_a_stuck_one(places, others):
    more = "!x. +!x uses r <- .sleep(5); .print(free). !later. +!later <- .sleep(0.5); !g."
    team = Team(a=holder("b", places, "!g. " * (places - 2) + more), **others)
    assert sorted(outcomes(team)) == ["a@5 free", f"a@6 {CIRCLE}", *["a@6 ok"] * (places - 1)]


@pytest.mark.parametrize("places", [2, 3])
@pytest.mark.parametrize("names", ["ab", "abc"])
def test_a_deadlock_over_several_agents_resources_fails_one_goal(places, names):
    more = "!g. " * (places - 1) + "+!h <- !k."
    team = Team(**{name: holder(names[index - 1], places, more) for index, name in enumerate(names)})
    assert sorted(line.split()[1] for line in outcomes(team)) == [CIRCLE, *["ok"] * (places * len(names) - 1)]


def test_a_subgoal_that_shares_a_stuck_holders_place_is_no_way_out():
    more = "!x. +!x uses r <- .sleep(0.5); (!part |&| .delegate(b, h)). +!part uses r <- .sleep(50). -!x."
    assert outcomes(Team(a=holder("b", 2, more), **BACK)) == [f"a@1 {CIRCLE}"]


def test_a_deadlock_of_active_goals_that_wait_for_another_plan():
    source = "calm. +!k while calm <- .sleep(9). !storm. +!storm <- .sleep(2); -calm. " + holder("b", 2, "!g.")
    team = Team(a=source.replace("+!k uses r", "+!k cost 0.1 uses r"), **BACK)
    assert outcomes(team) == [f"a@2 {CIRCLE}", "a@2 ok"]


def test_a_deadlock_that_the_last_holder_closes_by_joining_a_goal():
    source = holder("b", 2, "goal k target done. !x. +!x uses r <- .sleep(3); .delegate(b, h). -!x.")
    assert outcomes(Team(a=source, **BACK)) == [f"a@3 {CIRCLE}"]


@pytest.mark.parametrize("places", [1, 2])
def test_a_goal_that_is_wanted_for_its_own_sake_outlives_a_deadlock(places):
    source = f"""resource r capacity {places}. {"!g. " * places} +!g uses r <- .sleep(1); .delegate(b, h); .print(ok).
        -!g[error(E)] <- .print(E). goal k target done. +!k uses r <- .print(k); +done. -!k <- .print(failed).
        !later. +!later <- .sleep(0.5); !!k."""
    assert outcomes(Team(a=source, **BACK)) == [f"a@1 {CIRCLE}", "a@1 k", *["a@1 ok"] * (places - 1)]


def test_a_holder_that_finishes_is_no_way_out_of_a_resource_that_has_shrunk():
    more = "dock(1). dock(2). !x. +!x uses r <- .sleep(0.5); -dock(2); .sleep(50)."
    assert outcomes(Team(a=holder("b", ".count(dock(_))", more), **BACK)) == [f"a@1 {CIRCLE}"]


@pytest.mark.parametrize("places", [1, 2])
@pytest.mark.parametrize("others", [BACK, BACK_THROUGH_C])
def test_a_deadlock_that_closes_when_the_last_free_strand_fails(places, others):
    source = f"""resource r capacity {places}. {"!g. " * places} +!k uses r. -!g[error(E)] <- .print(E).
        +!g uses r <- (.sleep(2); .fail) ||| (.sleep(4); .fail) ||| .delegate(b, h); .print(ok)."""
    assert sorted(outcomes(Team(a=source, **others))) == [f"a@4 {CIRCLE}", *["a@4 ok"] * (places - 1)]


def test_every_goal_in_a_long_queue_ends():
    ends = outcomes(Team(a=holder("b", 2, "!g. " * 49), **BACK))
    assert sorted(line.split()[1] for line in ends) == [*[CIRCLE] * 49, "ok"]


def test_asking_back_is_no_circle_but_an_endless_chain_is():
    source = "+!f(0, 1). +!f(N, R) : other(O) <- .delegate(O, f(N - 1, S)); R = N * S."
    start = "!g. +!g <- !f(5, R); .print(R); !f(-1, _). -!g[error(E)] <- .print(E)."
    team = Team(a=f"other(b). {source} {start}", b=f"other(a). {source}").run()
    assert team.printed == ["a@0 120", "a@0 delegation_circle"]


def test_why_follows_the_chain_live_and_in_a_trace(tmp_path, cli):
    team = Team(a=ASKS, b="+!h(X) <- .delegate(c, k(X)).", c="goal k(X). +!k(X) : stock(X).")
    with (tmp_path / "trace.jsonl").open("w") as file:
        writer = bdi.TraceWriter(file)
        team.system.subscribe(writer)
        live = team.run(5)["a"].why("g")
        writer.close()
    for answer in (live, *[cli("why", file.name, "g", *only).out for only in ([], ["--agent", "a"])]):
        assert "waits for b to achieve h(" in answer
        assert "[b] h(_) is unfinished: it waits for c to achieve k(" in answer
        assert "[c] k(_) is new since t=0: no plan applies" in answer
        assert "stock(" in answer

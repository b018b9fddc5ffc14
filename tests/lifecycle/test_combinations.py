"""The lifecycle's features where they meet."""

import pytest


def at(outcome):
    """What was printed, each with its time."""
    return [f"{event.text}@{event.t:g}" for event in outcome.events if event.kind == "print"]


def live(outcome):
    return {str(goal.label): str(goal.state) for goal in outcome.agent.core.lifecycle.engine.goals()}


# Preemption.


def test_preempting_a_goal_whose_child_is_waiting_for_a_plan(run):
    outcome = run("""
        resource arm. light.
        goal alarm priority 0.9 begin 2 urgent true.
        !build. !alarm. !switch.
        +!switch <- .sleep(1); -light; .sleep(2); +light.
        +!build uses arm <- !inspect; .print(built).
        +!inspect while light <- .print(looks); .sleep(3).
        +!alarm uses arm <- .sleep(5).
    """)
    assert at(outcome) == ["looks@0", "built@9"]
    assert outcome.history("inspect")[3:] == ["suspended@2", "ready@7", "active@7", "achieved@9"]


def test_a_chain_of_three_preemptions_unwinds_in_order(run):
    outcome = run("""
        resource r.
        goal job(P, T) priority P begin T urgent T > 0.
        !job(0.2, 0). !job(0.4, 1). !job(0.6, 2). !job(0.8, 3).
        +!job(P, T) uses r on_pause { .print("pause ", T) } on_resume { .print("resume ", T) } <- .sleep(5); .print(T).
    """)
    assert at(outcome) == [
        *("pause 0@1", "pause 1@2", "pause 2@3", "3@8"),
        *("resume 2@8", "2@12", "resume 1@12", "1@16", "resume 0@16", "0@20"),
    ]


def test_an_urgent_goal_gets_its_turn_when_the_child_that_protected_its_blocker_ends(run):
    outcome = run("""
        resource r.
        goal slow priority 0.1. goal hurry priority 0.9 urgent true. goal need priority 0.5 begin 1 urgent true.
        !slow. !need.
        +!slow uses r <- !hurry; .sleep(10).
        +!hurry <- .sleep(3).
        +!need uses r <- .print(need).
    """)
    assert at(outcome) == ["need@3"]


def test_a_plan_that_has_taken_no_step_runs_no_handler(run):
    outcome = run("""
        goal weld drop done.
        !other. !weld.
        +!other cost 0 <- +done.
        +!weld cleanup { .print(off) } <- .print(on).
    """)
    assert outcome.history("weld")[-2:] == ["active@0", "dropped@0"]
    assert outcome.printed == []


# Handlers.

PREEMPTED = """
    resource r.
    goal old priority 0.2 {old}. goal new priority 0.9 begin 1 {new}.
    !old. !new.
    +!new uses r <- .print(new); .sleep(1).
    +!old uses r {handlers} <- .sleep(10); .print(old).
    +!stow uses r <- .sleep(2); .print(stowed).
"""


def test_a_deadline_during_on_pause_lets_it_finish_and_then_cleans_up(run):
    handlers = "on_pause { .sleep(3); .print(paused) } cleanup { .sleep(1); .print(cleaned) }"
    outcome = run(PREEMPTED.format(old="deadline 2", new="urgent true", handlers=handlers))
    assert outcome.history("old")[-2:] == ["suspended@1", "expired@2"]
    assert at(outcome) == ["paused@4", "cleaned@5", "new@5"]


def test_a_handler_that_fails_is_reported_and_holds_nobody_up(run):
    outcome = run(PREEMPTED.format(old="", new="urgent true", handlers="on_pause { .sleep(1); .fail }"))
    assert at(outcome) == ["new@2", "old@12"]
    assert [failure.t for failure in outcome.failures] == [2]


@pytest.mark.slow
def test_a_handler_that_loops_for_ever_is_stopped(run):
    outcome = run(PREEMPTED.format(old="deadline 1", new="", handlers="cleanup { while (true) { .sleep(0) } }"))
    assert at(outcome) == ["new@1"]
    assert "endless_handler" in [failure.error for failure in outcome.failures]


@pytest.mark.parametrize("step", [".wait(never)", "!stuck"])
@pytest.mark.parametrize(
    ("urgency", "printed"), [("urgent true", ["new@61"]), ("urgent_from 90", ["new@90"]), ("", [])]
)
def test_a_handler_that_never_ends_is_reported_and_holds_up_no_urgent_goal(run, caplog, step, urgency, printed):
    program = PREEMPTED.format(old="deadline 1", new=urgency, handlers=f"cleanup {{ {step} }}")
    outcome = run(program + "+!stuck uses r <- .wait(never).")
    assert at(outcome) == printed
    assert "cleanup of old has not finished after 60 s" in caplog.text


@pytest.mark.parametrize("urgency", ["", "urgent true"])
def test_cleanup_may_post_a_goal_that_needs_what_the_newcomer_holds(run, urgency):
    outcome = run(PREEMPTED.format(old="deadline 1", new=urgency, handlers="cleanup { !stow; !stow }"))
    assert at(outcome) == ["stowed@3", "stowed@5", "new@5"]


def test_on_pause_may_post_a_goal_that_needs_what_the_newcomer_holds(run):
    outcome = run(PREEMPTED.format(old="", new="urgent true", handlers="on_pause { !stow }"))
    assert at(outcome) == ["stowed@3", "new@3", "old@13"]


def test_an_urgent_parent_does_not_wait_for_ever_for_its_childs_cleanup(run):
    outcome = run("goal top urgent true. !top. +!top <- !part; .print(on). +!part cleanup { .wait(never) }.")
    assert at(outcome) == ["on@60"]


@pytest.mark.parametrize(("urgency", "printed"), [("urgent true", ["done@63"]), ("", [])])
def test_on_resume_has_the_same_limit(run, caplog, urgency, printed):
    outcome = run(f"""
        light. goal read {urgency}. !read. !switch.
        +!switch <- .sleep(1); -light; .sleep(1); +light.
        +!read while light on_resume {{ .wait(never) }} <- .sleep(2); .print(done).
    """)
    assert at(outcome) == printed
    assert "on_resume of read has not finished" in caplog.text


def test_a_newcomer_waits_for_the_handler_of_its_blockers_subgoal(run):
    outcome = run("""
        resource arm. goal stop priority 0.9 begin 1 urgent true. !build. !stop.
        +!build uses arm <- !part.
        +!part on_pause { .sleep(2); .print(down) } <- .sleep(5).
        +!stop uses arm <- .print(stop).
    """)
    assert at(outcome) == ["down@3", "stop@3"]


def test_a_free_place_is_taken_without_waiting_for_anothers_cleanup(run):
    outcome = run("""
        resource dock capacity 2. goal ship(N) begin N. !ship(0). !ship(1). !ship(2).
        +!ship(N) uses dock cleanup { .sleep(5) } <- .print(N).
    """)
    assert at(outcome) == ["0@0", "1@1", "2@6"]


# Needs.


def test_a_need_that_a_later_one_undid_is_pursued_again(run):
    outcome = run("""
        !tea.
        +!tea needs hot & full <- .print(tea).
        +!boil ensures hot <- .print(boil); +hot.
        +!fill ensures full <- .print(fill); -hot; +full.
    """)
    assert outcome.printed == ["boil", "fill", "boil", "tea"]


def test_needs_that_keep_undoing_each_other_fail_the_plan(run):
    outcome = run("!g. +!g needs a & b. +!x ensures a <- -b; +a. +!y ensures b <- -a; +b.")
    assert [failure.error for failure in outcome.failures] == ["undone"]


# Joined goals.

JOINED = """
    goal boil target hot.
    goal tea {tea}. goal soup {soup}.
    !tea. !soup.
    +!tea <- !boil; .print(tea).
    +!soup <- .sleep(1); !boil; .print(soup).
    +!boil cleanup {{ .print(off) }} <- .sleep(5); +hot.
    +!later(T, B) <- .sleep(T); +B.
"""


def test_dropping_a_goal_that_another_has_joined_fails_both_posters(start):
    outcome = start(JOINED.format(tea="", soup=""))
    boil = outcome.agent.adopt("boil")
    outcome.agent.run(2)
    boil.drop()
    outcome.agent.run()
    assert at(outcome) == ["off@2"]
    assert [outcome.history(goal)[-1] for goal in ("boil", "tea", "soup")] == ["dropped@2", "failed@2", "failed@2"]


@pytest.mark.parametrize(("soup", "printed"), [("", ["off@5", "soup@5"]), ("drop b", ["off@3"])])
def test_a_joined_goal_is_dropped_only_with_its_last_poster(run, soup, printed):
    outcome = run(JOINED.format(tea="drop a", soup=soup) + "!later(2, a). !later(3, b).")
    assert at(outcome) == printed


@pytest.mark.parametrize(("clauses", "state"), [({}, "achieved"), ({"deadline": 1}, "expired")])
def test_the_host_joins_a_live_goal_unless_it_gives_clauses_of_its_own(start, clauses, state):
    outcome = start(JOINED.format(tea="", soup=""))
    outcome.agent.run(2)
    boil = outcome.agent.adopt("boil", **clauses)
    outcome.agent.run()
    assert boil.state == state
    assert outcome.history("boil").count("active@2") == len(clauses)


def test_a_joined_goal_has_the_highest_priority_among_its_posters(run):
    outcome = run("""
        resource r. goal part target done.
        goal low priority 0.1. goal high priority 0.9 begin 1. goal middle priority 0.5 begin 1. goal first priority 1.
        !first. !low. !high. !middle.
        +!first uses r <- .sleep(3).
        +!low <- !part. +!high <- !part.
        +!part uses r <- .print(part); +done.
        +!middle uses r <- .print(middle).
    """)
    assert outcome.printed == ["part", "middle"]


def test_a_joined_goal_stops_sharing_a_place_when_its_parent_leaves(run):
    outcome = run("""
        resource r. goal part target done. goal middle deadline 2.
        !top. !other.
        +!top uses r <- !middle; .sleep(3); .print(top).
        -!middle.
        +!middle <- !part.
        +!other cost 0 <- .sleep(1); !part.
        +!part uses r <- .sleep(4); .print(part); +done.
    """)
    assert at(outcome) == ["top@5", "part@7"]


def test_preempting_a_parent_also_suspends_a_joined_child_that_would_keep_the_place(run):
    outcome = run("""
        resource r. goal part target done. goal alarm priority 0.9 begin 2 urgent true.
        !top. !other. !alarm.
        +!top uses r <- !part.
        +!other cost 0 <- .sleep(1); !part.
        +!part uses r <- .sleep(4); .print(part); +done.
        +!alarm uses r <- .print(alarm); .sleep(1).
    """)
    assert at(outcome) == ["alarm@2", "part@5"]


def test_a_joined_child_becomes_an_alternative_again_when_its_parent_leaves(run):
    outcome = run("""
        motive m.
        goal whole for m when never deadline 2. goal part for m when never target done. goal rest for m when never.
        !whole. !rest. !other.
        +!whole <- !part. -!whole.
        +!other <- .sleep(1); !part.
        +!part <- .sleep(4); .print(part); +done.
        +!rest cost 0.5 <- .print(rest).
    """)
    assert at(outcome) == ["part@4", "rest@4"]


# Children with clauses of their own.


def test_a_child_that_expires_runs_its_failure_plan_in_its_parent(run):
    outcome = run("""
        goal part deadline 2. !top.
        +!top cost 0 <- !part; .print(on).
        +!part <- .sleep(5).
        -!part[error(E)] <- .print(E).
    """)
    assert at(outcome) == ["expired@2", "on@2"]


def test_a_child_that_is_superseded_fails_the_step(run):
    outcome = run("""
        motive eat when not fed.
        goal cook for eat when never. goal order for eat when never begin 1 utility 0.9.
        !host. !order.
        +!host <- !cook.
        -!host[error(E)] <- .print(E).
        +!cook <- .sleep(5).
        +!order <- .sleep(1); +fed.
    """)
    assert at(outcome) == ["superseded@2"]


def test_a_plan_that_reached_a_shared_target_is_not_superseded_by_an_idle_alternative(run):
    outcome = run("""
        motive eat when not fed.
        goal cook for eat target fed utility 0.9. goal order for eat target fed.
        +!cook <- .sleep(1); +fed; .print(washes_up).
        +!order.
    """)
    assert outcome.printed == ["washes_up"]
    assert outcome.history("cook")[-1] == "achieved@1"


def test_a_deadlock_through_a_waiting_goal_is_broken(run):
    outcome = run("""
        single at(X). resource r. light.
        goal stay priority 0.1 target at(a) deadline 500. goal go target at(b). goal top priority 0.9 begin 2.
        !stay. !top. !switch.
        +!switch <- .sleep(1); -light; .sleep(2); +light.
        +!stay uses r while light <- .sleep(5); +at(a).
        +!top uses r <- !go; .print(top).
        +!go <- +at(b).
    """)
    assert at(outcome) == ["top@3"]
    assert live(outcome) == {}


# Clauses.


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("goal g(X) priority X. +!g(X).", "priority must be between 0 and 1, but it is 7"),
        ("goal g(X) utility X if true. +!g(X).", "utility must be between 0 and 1, but it is 7"),
        ("goal g(X) deadline 0 - X. +!g(X).", "deadline must be at least 0, but it is -7"),
        ("+!g(X) cost X.", "cost must be between 0 and 1, but it is 7"),
        ("+!g(X) reliability Y.", "reliability must be between 0 and 1, but it is a variable with no value"),
        ("resource r(N) capacity N - 7. +!g(X) uses r(X).", "capacity must be at least 1, but it is 0"),
        ("resource r(N). +!g(X) uses r(_).", "has an argument with no value"),
        ("conflict a(X), b(X + Y). +!g(X) ensures a(X).", "no value"),
    ],
)
def test_a_bad_computed_clause_fails_only_its_goal(run, source, message):
    outcome = run(f"{source} !g(7). !other. +!other cost 0 <- .sleep(1); .print(other).")
    (failure,) = outcome.failures
    assert message in failure.message
    assert outcome.history("g(7)")[-1] == "failed@0"
    assert outcome.printed == ["other"]


def test_conditions_that_read_the_clock_change_at_that_time(run):
    outcome = run("""
        goal g drop clock.now >= 7.5. !g.
        +!g : clock.now >= 2.5 while clock.now < 5 on_pause { .print(paused) } <- .print(starts); .sleep(10).
    """)
    assert at(outcome) == ["starts@2.5", "paused@5"]
    assert outcome.history("g")[-1] == "dropped@7.5"


def test_priorities_follow_beliefs(run):
    outcome = run("""
        resource r. single want(G, P) per G. want(a, 0.9). want(b, 0.5). want(c, 0.4).
        goal g(G) priority P if want(G, P).
        !g(a). !g(b). !g(c).
        +!g(G) uses r <- .print(G); .sleep(1); +want(c, 0.8); .sleep(1).
    """)
    assert outcome.printed == ["a", "c", "b"]


def test_an_urgent_goal_preempts_when_its_blockers_priority_falls(run):
    outcome = run("""
        resource r. single mood(P). mood(0.9).
        goal old priority P if mood(P). goal new priority 0.5 begin 1 urgent true.
        !old. !new.
        +!old uses r <- .sleep(3); +mood(0.1); .sleep(3).
        +!new uses r <- .print(new).
    """)
    assert at(outcome) == ["new@3"]


COMMITTED = """
    job(small, 0.2). boldness(bold).
    motive work {clauses}.
    goal do(J) for work when job(J, V) target done(J) utility V.
    !news.
    +!news <- .sleep(0.5); +job(big, 0.9); .sleep(3); +bell.
    +!do(small) <- for (.range(_, 1, 5)) {{ step; .sleep(1) }}; +done(small).
    +!do(big) <- .print(big); +done(big).
"""


@pytest.mark.parametrize(
    ("clauses", "time"),
    [
        ("", 0.5),
        ("commit 1", 1),
        ("commit 3", 2),
        ("commit bold", 5),
        ("when boldness(K) commit K", 5),
        ("commit bold reconsider bell", 3.5),
        ("commit bold reconsider job(small, _)", 5),
    ],
)
def test_commit_and_reconsider_say_when_a_better_alternative_takes_over(run, clauses, time):
    assert at(run(COMMITTED.format(clauses=clauses), step=lambda: True)) == [f"big@{time:g}"]


def test_a_handler_that_joins_its_own_goals_parent_does_not_wait_for_itself(run):
    outcome = run("""
        light. goal top target done. !top. !switch.
        +!switch <- .sleep(1); -light; .sleep(1); +done.
        +!top <- !part.
        +!part while light on_pause { !top; .print(paused) } <- .sleep(5).
    """)
    assert at(outcome) == ["paused@2"]


def test_a_blocked_goal_starts_when_any_of_its_options_agrees_with_the_new_holder(run):
    outcome = run("""
        single at(Place).
        goal hold priority 0.9. goal one priority 0.6. goal two priority 0.5.
        !hold. !one. !two.
        +!hold ensures at(home) <- .sleep(1); +at(home).
        +!one ensures at(shop) <- .sleep(10); +at(shop).
        +!two ensures at(park) <- .print(park); +at(park).
        +!two ensures at(shop) <- .print(shop); +at(shop).
    """)
    assert at(outcome) == ["shop@1"]


def test_goals_that_would_displace_each_other_in_a_circle_come_to_rest(run):
    outcome = run("""
        resource arm.
        motive serve priority 0.7. motive tidy.
        goal carry(N) for serve when N = first urgent true.
        goal sweep for tidy.
        goal delegate for tidy utility 0.1 begin 1.
        +!carry(first) uses arm cost 0.7 <- .sleep(5).
        +!carry(second) uses arm cost 0.5 <- .sleep(5).
        +!sweep uses arm cost 0.3 <- .sleep(5).
        +!delegate cost 0.1 <- !carry(second).
    """)
    assert "going_round" in [event.reason["kind"] for event in outcome.events if event.kind == "goal"]
    assert live(outcome) == {}


# Stepping back with handlers.


def test_a_goal_that_has_stepped_back_waits_while_the_winner_makes_way_for_its_on_pause(run):
    outcome = run("""
        resource north. resource south.
        !up. !down.
        +!up uses south <- .sleep(1); !enter_north; .print(up).
        +!down uses north on_pause { !back_out } <- .sleep(1); !enter_south; .print(down).
        +!enter_north uses north <- .sleep(2).
        +!enter_south uses south <- .sleep(2).
        +!back_out uses south <- .print(backs_out); .sleep(5).
    """)
    assert at(outcome) == ["backs_out@1", "up@8", "down@10"]


def test_on_resume_does_not_step_back_for_its_own_subgoals_cleanup(run):
    outcome = run("""
        resource arm.
        goal alarm priority 0.9 begin 1 urgent true.
        !work. !alarm.
        +!work uses arm on_resume { !check } <- .sleep(2); .print(done).
        +!check cleanup { !wipe } <- .print(checks).
        +!wipe uses arm <- .print(wipes); .sleep(1).
        +!alarm uses arm <- .sleep(1).
    """)
    assert at(outcome) == ["checks@2", "done@3", "wipes@3"]

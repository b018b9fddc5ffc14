"""Plans and rules that are added, removed and read while the agent runs."""

import pytest

import bdi


def test_plans_are_added_as_terms_text_and_lists(run):
    outcome = run("""
        !go.
        +!go <- N = 2; .add_plan({ +!a(X) : X > N <- .print(X + N) }); .add_plan("+!a(X) <- .print(small).");
            .add_plan([{ +!b <- .print(b) }, { +c(X) <- .print(X) }]); !a(3); !a(1); !b; +c(9).
    """)
    assert outcome.printed == ["5", "small", "b", "9"]


def test_where_a_plan_goes(run):
    outcome = run("""
        !go.
        +!g <- .print(old).
        +!go <- .add_plan({ +!g <- .print(last) }); +>{ +!g <- .print(later) }; !g;
            .add_plan({ @first +!g <- .print(first) }, self, begin); !g; +{ +!g <- .print(newest) }; !g;
            -{ +!g <- .print(newest) }; .remove_plan(first); !g.
    """)
    assert outcome.printed == ["old", "first", "newest", "old"]


def test_a_plan_goes_with_its_last_source(run):
    outcome = run("""
        !go.
        +!go <- P = { @p +!g <- .print(ran) }; .add_plan(P, ann); .add_plan(P, bo); .plan_label(Q, p); .print(Q);
            .remove_plan(p); .remove_plan(p, ann); !g; .remove_plan([p], bo); !g.
        -!go[error(E)] <- .print(E).
    """)
    assert outcome.printed == ["{ @p[source(ann),source(bo)] +!g <- .print(ran) }", "ran", "no_relevant"]


def test_a_plan_that_removes_itself_goes_on(run):
    outcome = run("!g. @p +!g <- .remove_plan(p); .print(on); .relevant_plans({+!g}, L); .print(L).")
    assert outcome.printed == ["on", "[]"]


def test_other_agents_of_the_library_are_not_changed():
    library = bdi.parse("+!learn <- +{ +!g <- +learnt }; +{ p :- true }. +!g <- +plain.")
    learner, other = bdi.Agent(library), bdi.Agent(library)
    learner.adopt("learn")
    for agent in (learner, other):
        agent.run()
        agent.adopt("g")
        agent.run()
    assert learner.holds("learnt & p")
    assert other.holds("plain & not p & not learnt")


def test_failure_test_and_state_plans_that_are_added_take_effect(run):
    outcome = run("""
        !go.
        +!g(X) : X == 1.
        +!g(X) <- X = 2; .fail.
        +!go <- !g(1); +{ -!g(X) <- X = 3 }; !g(Y); .print(Y); +{ +?t(7) <- true }; ?t(T); .print(T);
            +{ ^!g(_)[state(achieved)] <- .print(seen) }; !g(1).
    """)
    assert outcome.printed == ["3", "7", "seen"]


EVERY_CONSTRUCT = """
    @l[atomic,note("a],b")] +!g(X, [H|T], ns::~p(_, Y)[a|R]) : q(X) & not r | X > -H + 1
    <- -+b(X); ++c; --c; +>d; ?e(Z); !!h; !Z[k]; if (X == 1) { a } elif (X == 2) { b } else { .print(1) };
       for (m(I)) { while (n) { -n } }; (!a; !b) |&| !c ||| !d; +{ p :- q }
"""


def test_a_plan_survives_being_read_and_added_again(run):
    outcome = run(
        f"""
        !go. {EVERY_CONSTRUCT}.
        +!go <- .plan_label(P, l); .print(P); .remove_plan(l); .add_plan(P); .plan_label(Q, l); .print(Q).
    """,
        a=lambda: None,
        b=lambda: None,
    )
    first, second = outcome.printed
    assert first == second
    assert 'note("a],b")' in first


def test_a_hosts_object_can_be_part_of_a_plan(start):
    token, got = object(), []
    outcome = start("+!go(T) <- .add_plan({ +!g <- take(T) }); !g.", take=got.append)
    outcome.agent.adopt("go", token)
    outcome.agent.run()
    assert got == [token]


def test_relevant_plans(run):
    outcome = run("""
        !go.
        @a +!g(1). @b +!g(X)[source(A)] : X > 5. @c +!g(2). @d +g(1).
        +!go <- .relevant_plans({+!g(1)}, _, L); .print(L); .relevant_plans("+g(_)", _, M); .print(M);
            for (.relevant_plan({+!g(2)}, { @Label +!G : C <- B })) { .print(Label) }.
    """)
    assert outcome.printed == [
        "[a[source(self)],b[source(self)]]",
        "[d[source(self)]]",
        "b[source(self)]",
        "c[source(self)]",
    ]


def test_an_added_plan_serves_a_managed_goal(run):
    outcome = run("goal g. !g. !teach. +!teach <- .sleep(1); .add_plan({ +!g cost 0.1 <- .print(done) }).")
    assert outcome.printed == ["done"]
    assert outcome.history("g")[-1] == "achieved@1"


def test_many_plans_are_each_compiled_once(run, monkeypatch):
    from bdi.compiler.unit import Unit

    builds, build = [], Unit.build
    monkeypatch.setattr(Unit, "build", lambda *args: builds.append(1) or build(*args))
    outcome = run("!go. +!go <- for (.range(I, 1, 200)) { .add_plan({ +!g(I) <- -+last(I) }); !g(I) }.")
    assert outcome.agent.holds("last(200)")
    assert len(builds) < 210


@pytest.mark.parametrize(
    ("step", "message"),
    [
        (".add_plan(3)", "3 is not a plan"),
        ('.add_plan("+!g <- ")', "expected a step"),
        ('.add_plan("{ include(\\"x\\") } +!g.")', "a directive can only stand in a file"),
        (".add_plan({ +!g <- .prnt(1) })", "did you mean .print?"),
        (".add_plan({ @own +!g <- true })", "another plan with the label own"),
        (".add_plan({ +!g uses arm })", "there is no resource arm"),
        (".relevant_plans(g, _)", "g is not a trigger"),
        ('.include("nowhere.asl")', "can't read"),
    ],
)
def test_a_bad_change_fails_the_plan(run, step, message):
    (failure,) = run(f"!go. @own +!go <- {step}.").failures
    assert message in failure.message


def test_rules_come_and_go_under_a_running_plan(run):
    outcome = run("""
        p(1, fact). !go.
        +!go <- +{ p(X, Y) :- Y = X + 1 }; +>{ p(_, last) :- true }; +p(1, newest)[note];
            .findall(Y, p(1, Y), L); .print(L); ?p(1, N)[note]; .print(N); .relevant_rules(p(_, 3), R); .print(R);
            -{ p(X, Y) :- Y = X + 1 }; .findall(Y, p(1, Y), M); .print(M).
    """)
    assert outcome.printed == ["[newest,2,fact,last]", "newest", "[{ p(X,Y) :- (Y = (X+1)) }]", "[newest,fact,last]"]


def test_every_rule_is_relevant_to_a_variable(run):
    assert run("a :- b. c(1) :- a. !go. +!go <- .relevant_rules(_, L); .print(L).").printed == [
        "[{ a :- b },{ c(1) :- a }]"
    ]


def test_an_added_rule_recurses_deeply(run):
    outcome = run("!go. +!go <- +{ d(N) :- N > 0 & d(N - 1) }; +d(0); ?d(20000); .print(ok).")
    assert outcome.printed == ["ok"]


def test_an_added_rule_generates_goals(run):
    outcome = run("goal g(X) when p(X). !teach. +!teach <- .sleep(1); +{ p(1) :- true }. +!g(X) <- .print(X).")
    assert outcome.printed == ["1"]


def told(receiver, steps):
    system = bdi.System(clock="virtual")
    agent = bdi.Agent.from_source(receiver, name="bo", system=system)
    bdi.Agent.from_source(f"!go. +!go <- {steps}.", name="ann", system=system)
    events = []
    agent.subscribe(events.append)
    system.run()
    return [getattr(event, "text", None) or event.message for event in events if event.kind in ("print", "failure")]


def test_a_told_rule_reaches_a_plan_that_is_running():
    receiver = """
        d(0)[base]. !go. !watch.
        +!go <- .sleep(1); ?d(20000); ?d(0)[base]; .findall(X, .range(X, 0, 1) & d(X), L); .print(L).
        +!watch <- .wait(d(1)); .print(seen).
    """
    assert told(receiver, ".send(bo, tell, { d(N) :- N > 0 & d(N - 1) })") == ["seen", "[0,1]"]


def test_a_told_rule_reaches_a_when():
    receiver = "q(2). goal g(X) when p(X). +!g(X) <- .print(X)."
    assert told(receiver, ".sleep(1); .send(bo, tell, { p(X) :- q(X) }); .sleep(1); .send(bo, tell, q(3))") == [
        "2",
        "3",
    ]


def test_a_sent_plan_arrives_whole():
    steps = """.send(bo, tellHow, { @l[note("a],b")] +!g <- .list_plans({+!g}) }); .send(bo, achieve, g)"""
    assert told("", steps) == ['@l[note("a],b"),source(ann)] +!g <- .list_plans({ +!g }).']


def test_listing_rules_and_keeping_values_with_a_namespace(run):
    outcome = run("""
        a :- b. !go.
        +!go <- .list_rules; .namespace_set_prop(m, k, 1); .namespace_get_prop(m, K, V); .print(K, V);
            .namespace_get_prop(m, other, W, 2); .print(W).
    """)
    assert outcome.printed == ["a :- b.", "k1", "2"]


def test_an_added_rule_ends_a_wait(run):
    outcome = run("q. !a. !b. +!a <- .wait(p); .print(woke). +!b <- .wait(10); +{ p :- q }.")
    assert outcome.printed == ["woke"]


def test_include_while_running(run, tmp_path):
    module = tmp_path / "module.asl"
    module.write_text("n(1). twice(Y) :- n(X) & Y = 2 * X. !start. +!start <- .print(this_ns).")
    outcome = run(f"""
        !go.
        +!go <- .include("{module.as_posix()}", m); ?m::twice(Y); .print(Y); .include("{module.as_posix()}", N);
            ?N::n(1); not n(_); .print(fresh).
    """)
    assert outcome.failures == []
    assert {"2", "m", "fresh"} < set(outcome.printed)

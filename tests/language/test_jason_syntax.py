"""Namespaces, directives, forks, sub-plans, and code in variables."""

import pytest

import bdi


def load(tmp_path, main, **files):
    for name, text in files.items():
        (tmp_path / f"{name}.asl").write_text(text)
    (tmp_path / "main.asl").write_text(main)
    return tmp_path / "main.asl"


COUNTER = """
    { namespace(own, local) }
    own::n(0).
    +!tick <- ?own::n(N); -+own::n(N + 1); +seen(N); !own::say(this_ns).
    { begin namespace(own) }
    +!say(Name) : n(N) <- .print(Name, N).
    { end }
    total(T) :- .count(::seen(_), T).
"""


def test_a_file_included_in_two_namespaces(cli, tmp_path):
    main = """
        { include("counter.asl", a) } { include("counter.asl", b) } !go.
        +!go <- !a::tick; !a::tick; N = b; !N::tick; not own::n(_); not seen(_);
            .findall([M, T], M::total(T), L); .print(L); .setof(S, .namespace(S), Names); .print(Names).
    """
    result = cli("run", load(tmp_path, main, counter=COUNTER))
    assert result.printed == ["a1", "a2", "b1", "[[a,2],[b,1]]", "[a,b,default]"], result.err


def test_patterns_and_added_plans_are_in_the_namespace_around_them(run):
    outcome = run("""
        !go. +!go <- !m::g; !m::learnt; not g; .print(done).
        { begin namespace(m) } { begin bc(g, dg(g)) }
        +!g <- +{ +!learnt : g <- +seen; ?::seen; .print(learnt) }; +g; .print(never).
        { end } { end }
    """)
    assert outcome.printed == ["learnt", "done"]


def test_a_trigger_with_a_variable_namespace(run):
    outcome = run("!go. +!go <- +a::p(1); +p(2); not ::q. +N::p(X) <- .print(N, X).")
    assert (outcome.printed, outcome.failures) == (["a1", "default2"], [])


def test_includes_are_found_on_the_search_path(tmp_path, monkeypatch):
    (tmp_path / "lib").mkdir()
    (tmp_path / "lib" / "common.asl").write_text("found.")
    main = load(tmp_path, '{ include("$jasonJar/templates/common.asl") }')
    with pytest.raises(bdi.LoadError, match=r"resource of the Java archive \$jasonJar"):
        bdi.load(main)
    monkeypatch.setenv("BDI_PATH", str(tmp_path / "lib"))
    assert bdi.Agent.from_file(main).holds("found")


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("{ begin dg(g) } +!g.", "has no { end }"),
        ("{ end }", "has no { begin"),
        ("{ begin ld } { end }", "there is no directive ld"),
        ('{ inclde("a") }', "did you mean include?"),
        ("{ begin smc(g) } { end }", "smc takes 2 argument(s), not 1"),
        ("{ namespace(a, private) }", "`local` or `global`"),
        ('{ include("http://example.invalid/a.asl") }', "not fetched"),
        ("{ register_function(f) }", "a function is registered as"),
        ("b. { +!g. }", "must follow a plan"),
        ("+!g. { +!h cost 0.1. }", "a sub-plan can't have clauses"),
        ("goal g. ^!g[state(S)] <- .print(S).", "^! is for plain goals"),
        ("{ begin namespace(a) }" * 30, "nested more than"),
    ],
)
def test_refused(source, message):
    with pytest.raises(bdi.LoadError) as raised:
        bdi.parse(source)
    assert message in str(raised.value)


TRIES = "+!g : n(N) <- -+n(N + 1); .print(N); .wait(10); if (N == 2) { +g }."


@pytest.mark.parametrize(
    ("pattern", "plans", "meanwhile", "printed"),
    [
        ("dg(g)", TRIES, "true", "0 failed"),
        ("dg(g)", TRIES, "+g", "0 done"),
        ("bdg(g)", TRIES, "true", "0 1 2 done"),
        ("ebdg(g)", "+!g <- .print(a). +!g <- .print(b); +g.", "true", "a b done"),
        ("bc(g)", TRIES, "true", "0 1 2 done"),
        ("rc(g, wanted)", TRIES, "-wanted", "0 done"),
        ("omc(g, hopeless, wanted)", TRIES, "+hopeless", "0"),
        ("smc(g, hopeless)", TRIES, "+hopeless", "0 1 2 done"),
        ("mg(g)", TRIES, "-g", "done 0 1 2"),
        (
            'sga("+job(X)", "true", do(X))',
            "+!g. +!do(X) <- .print(X); .wait(10); .print(X).",
            "++job(a); .wait(1); ++job(b)",
            "done a a b b",
        ),
    ],
)
def test_goal_patterns(run, pattern, plans, meanwhile, printed):
    outcome = run(f"""
        n(0). wanted. !go. !other.
        +!go <- !g; .print(done).
        -!go <- .print(failed).
        +!other <- .wait(5); {meanwhile}.
        {{ begin {pattern} }} {plans} {{ end }}
    """)
    assert outcome.printed == printed.split()


def test_a_rule_as_a_function(run):
    outcome = run("""
        { register_function("my.sum", 2, "sum") } { register_function("my.limit", 0, "limit") }
        sum(X, Y, Z) :- Z = X + Y. limit(10). !go.
        +!go : my.sum(1, 2) < my.limit <- .print(my.sum(my.limit, 1) * 2).
    """)
    assert outcome.printed == ["22"]


def test_a_java_function_must_come_from_the_host(start):
    source = '{ register_function("my.twice") } !go. +!go <- .print(my.twice(2)).'
    with pytest.raises(bdi.LoadError, match=r"no function my\.twice/1"):
        start(source).agent.run()
    outcome = start(source)
    outcome.agent.function(lambda x: 2 * x, name="my.twice")
    outcome.agent.run()
    assert outcome.printed == ["4"]


def test_a_hosts_action_in_a_context(run):
    outcome = run("!g(1). !g(2). +!g(X) : jia.even(X) <- .print(X). +!g(_).", **{"jia.even": lambda x: x % 2 == 0})
    assert outcome.printed == ["2"]


TASKS = "+!t(T, R) <- .sleep(T); .print(T); R = T. +!bad(T) <- .sleep(T); .fail. -!go <- .print(failed)."


@pytest.mark.parametrize("declared", ["", "goal go.", "goal t(T, R)."])
@pytest.mark.parametrize(
    ("steps", "printed"),
    [
        ("!t(2, A) |&| !t(1, B); .print(A, B, clock.now)", "1 2 212"),
        ("!t(2, _) ||| !t(1, B); .print(B, clock.now)", "1 11"),
        ("(!t(1, _); !t(3, _)) |&| !t(2, _) ||| !t(9, _); .print(clock.now)", "1 2 3 4"),
        ("!bad(1) |&| !t(2, _); .print(never)", "failed"),
        ("!bad(1) ||| !t(2, _); .print(on)", "2 on"),
        ("!bad(1) ||| !bad(2); .print(never)", "failed"),
        ("for (.range(I, 1, 2)) { !t(I, _) |&| .print(x) }", "x 1 x 2"),
    ],
)
def test_forks(run, declared, steps, printed):
    outcome = run(f"{declared} !go. +!go <- {steps}. {TASKS}")
    assert (outcome.printed, outcome.failures) == (printed.split(), [])
    assert not outcome.agent.core.intentions


def test_strands_follow_the_intention_that_forked(run):
    outcome = run(f"""
        !go. !other. {TASKS}
        +!go <- !t(1, _) |&| !t(9, _).
        +!other <- .sleep(0.5); .suspend(go); .sleep(2); .print(resume); .resume(go); .sleep(1); .drop_intention(go).
    """)
    assert outcome.printed == ["resume", "1"]


def test_nothing_comes_between_the_strands_of_an_atomic_plan(run):
    outcome = run("!a. !b. @[atomic] +!a <- .print(1) |&| .print(2); .print(3). +!b <- .print(b).")
    assert outcome.printed == ["1", "2", "3", "b"]


def test_sub_plans_are_seen_only_from_inside_and_share_the_variables(run):
    outcome = run("""
        k(5). !go.
        +!go <- !g(1); !g(2); !h(0).
        +!g(X) : k(K) <- !h(a); ?t(T); .print(T); !outer; !bad. {
            +!h(Y) : X == 1 <- .print(X, Y, K); !deep. { +!deep <- .print(deep, X, Y). }
            +?t(T) <- T = X * K.
            +!bad <- .fail.
            -!bad <- .print(handled, X).
        }
        +!h(Y) <- .print(top, Y).
        +!outer <- !h(b).
    """)
    assert " ".join(outcome.printed) == "1a5 deep1a 5 topb handled1 topa 10 topb handled2 top0"


def test_a_goal_condition_ends_the_plan_and_nothing_else_does(run):
    outcome = run("""
        !go. !other.
        +!go <- !g(1); .print(clock.now); !g(2); .print(clock.now); !g(2); .print(at_once).
        +!g(1) <: ok(1) <- .sleep(9); .print(never).
        +!g(X) <: ok(X) <- .print(body).
        +!other <- .sleep(1); +ok(1); .sleep(1); +ok(2).
    """)
    assert outcome.printed == ["1", "body", "2", "at_once"]


def test_sub_plans_for_beliefs_last_as_long_as_their_plan(run):
    outcome = run("""
        !serve(1). !serve(2). !other.
        +!serve(N) <- !listen(N); .print(over, N).
        +!listen(N) <: false. { +ping(X) <- .print(N, X). +stop(N) <- .done; .print(never). }
        +!other <- .sleep(1); +ping(a); .sleep(1); +stop(1); .sleep(1); +ping(b); .drop_desire(serve(2)); +ping(c).
    """)
    assert outcome.printed == ["1a", "2a", "over1", "2b"]
    assert not outcome.agent.core.event_waits


@pytest.mark.parametrize(
    ("steps", "printed"),
    [
        ("G = g(1); !G; !G[k]; B = b(2); +B[n]; ?b(X)[n]; .print(X); -B; not B", "g(1) g(1) 2"),
        ("S = { .print(1); !g(2) }; S; A = .print(3); A", "1 g(2) 3"),
        ("+p(1)[s(a)]; +q[s(b)]; .findall(B, B[s(_)], L); .print(L); ?X[s(b)]; .print(X)", "[p(1),q] q"),
        ("None = 1; .print(a); True = None; .print(True)", "a 1"),
        ("if (true) { .print(a); } { .print(b) }; if (.nth(5, 3, _)) { .print(never) }", "a b"),
        ("+'=x'(2); ?'=x'(Z); +'a/b:0'(Z); ?'a/b:0'(Y); .print(Y)", "2"),
        ('X = 4; .puts("x=#{X}")', "x=4"),
    ],
)
def test_steps(run, steps, printed):
    outcome = run(f"!go. +!go <- {steps}. +!G : G = g(X) <- .print(g(X)).")
    assert (outcome.printed, outcome.failures) == (printed.split(), [])


def test_events_of_initial_beliefs_come_last_first(run):
    assert run("b(1). b(2). !g. +b(X) <- .print(X). +!g <- .findall(X, b(X), L); .print(L).").printed == [
        "2",
        "1",
        "[1,2]",
    ]


def test_a_rule_that_selects_among_the_options(run):
    outcome = run("""
        select__option({+!g}, _, { @L +!_ : _ <- _ }, Bindings) :- _[good] = L & .member(map("X", 2), Bindings).
        a(1). a(2). !g.
        +!g : a(X) <- .print(plain, X).
        @l[good] +!g : a(X) <- .print(good, X).
    """)
    assert outcome.printed == ["good2"]

"""What the library does beyond Jason's answers: clocks, seeds, limits and messages."""

import copy
import pickle

import pytest

import bdi
from bdi.stdlib import arguments, files, regular_expressions


def steps(body):
    return f"!go. +!go <- {body}."


def test_dates_follow_the_agents_clock(run):
    body = """.sleep(86400 * 31 + 3723.25); .date(Y, M, D); .time(H, N, S, Ms); .time(H, N, S); .nano_time(T);
        .print([Y, M, D, H, N, S, Ms, T, system.time])"""
    assert run(steps(body)).printed == ["[1970,2,1,1,2,3,250,2682123250000000,2682123250]"]


def test_chance_follows_the_seed(run):
    source = steps(".random(X); .random([a,b,c,d,e], Y); .shuffle([1,2,3,4,5,6], L); .print([X, Y, L, math.random])")
    first, again, other = (run(source, seed=seed).printed for seed in (1, 1, 2))
    assert first == again != other


def test_shuffle_keeps_the_items(run):
    assert run(steps(".shuffle([3,1,2,1], L); .sort(L, S); .print(S)")).printed == ["[1,1,2,3]"]


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda value: pickle.loads(pickle.dumps(value))])
def test_containers_and_the_generator_can_be_saved(run, duplicate):
    body = """.set.add_all(S, [b, a]); .map.put(M, k, S); .queue.create(Q, priority); .queue.add_all(Q, [2, 1]);
        +held(S, M, Q); .set_random_seed(20)"""
    agent = run(steps(body)).agent
    (held,) = agent.query("held(S, M, Q)")

    saved, generator = duplicate((held, agent.core.random))
    held["S"].clear()

    assert [str(saved[name]) for name in "SMQ"] == ["{a,b}", "{k->{a,b}}", "[1, 2]"]
    assert saved["M"].entries["k"] is saved["S"]
    assert generator.random() == agent.core.random.random() == pytest.approx(0.732, abs=0.001)


def test_belief_is_found_after_its_set_changes(run):
    body = ".set.create(A); .set.add(B, x); +s(A); +s(B); .set.add(A, x); .set.add(B, y); -s(A); ?s(S); .print(S)"
    assert run(steps(body)).printed == ["{x,y}"]


def test_container_can_change_while_it_is_searched(run):
    body = ".set.add_all(S, [1, 2]); .findall(X, .member(X, S) & .set.add(S, X + 2), L); .print(L, S)"
    assert run(steps(body)).printed == ["[1,2]{1,2,3,4}"]


@pytest.mark.parametrize(
    ("made", "condition", "change"),
    [
        (".set.create(C)", ".member(a, C)", ".set.add(C, a)"),
        (".set.add(C, a)", ".empty(C)", ".set.clear(C)"),
        (".map.create(C)", ".map.get(C, k, 1)", ".map.put(C, k, 1)"),
        (".queue.create(C)", ".length(C) > 1", ".queue.add_all(C, [1, 2])"),
        (".queue.create(C, priority)", ".queue.remove(C, _)", ".queue.add(C, 1)"),
    ],
)
@pytest.mark.parametrize("is_restored", [False, True])
def test_a_change_in_place_wakes_the_condition_that_read_it(made, condition, change, is_restored, capsys):
    source = f"""!go. +!go <- {made}; !!change(C); .wait({condition}); .print(clock.now).
        +!change(C) <- .sleep(5); {change}; .sleep(5)."""
    agent = bdi.Agent.from_source(source, name="a", clock="virtual")
    agent.run(1)
    if is_restored:
        saved, agent = agent.snapshot(), bdi.Agent.from_source(source, name="a", clock="virtual")
        agent.restore(saved)
    agent.run()
    assert capsys.readouterr().out == "[a] 5\n"


def test_a_goal_is_generated_for_what_another_agent_puts_in_a_set(capsys):
    system = bdi.System(clock="virtual")
    worker = "goal do(J) when jobs(S) & .member(J, S). +!do(J) <- .print(J)."
    boss = steps(".set.create(S); .send(worker, tell, jobs(S)); .sleep(1); .set.add(S, dig)")
    bdi.Agent.from_source(worker, name="worker", system=system)
    bdi.Agent.from_source(boss, name="boss", system=system)
    system.run()
    assert capsys.readouterr().out == "[worker] dig\n"


def test_a_change_to_another_container_wakes_nothing(run):
    source = """!go. +!go <- .set.create(S); !!other; .wait(.print(look) & .member(a, S), 9000, _).
        +!other <- .sleep(1); .set.add(T, a); .set.add(T, b)."""
    assert run(source).printed == ["look"]


def test_asking_why_changes_no_container():
    source = "goal take. +!take : q(Q) & .queue.add(Q, x) & never. " + steps(".queue.create(Q); +q(Q); !!take")
    agent = bdi.Agent.from_source(source, clock="virtual")
    agent.run(1)
    before = str(agent.query("q(Q)"))
    agent.why("take")
    assert str(agent.query("q(Q)")) == before


def test_waiting_on_belief_sees_a_change(run):
    source = "!wait. !add. +!wait <- .wait(.belief(b(X))); .print(X). +!add <- .sleep(5); .assertz(b(1))."
    assert run(source).printed == ["1"]


def test_reading_a_term_runs_nothing_in_it(run):
    outcome = run(steps('.term2string(T, "f(.count(.print(ran)))"); .print(T)'))
    assert outcome.printed == ["f(.count(.print(ran)))"]


@pytest.mark.parametrize(
    ("body", "printed"),
    [
        (".print(math.max([-1, -2]))", "-1"),
        ('.delete("a", ["a", "b"], L); .print(L)', '["b"]'),
        ('.printf("%03d %x %,d", 7, 255, 10 ** 20)', "007 ff 100,000,000,000,000,000,000"),
        (r'.replace("a1.b", "[\\p{Digit}x]|\\Q.\\E", "\\$", S); .print(S)', "a$$b"),
        (r'.replace("abcñ", "[a-z&&[^b]]", "", S); .replace(S, "\\p{L}", "-", T); .print(S, T)', "bñ--"),
        (".assertz({r(1) :- true}); .asserta({r(2) :- true}); .findall(X, r(X), L); .print(L)", "[2,1]"),
        ("+r(1); .assertz({r(2) :- r(1)}); .findall(X, .belief(r(X)), L); .print(L)", "[1]"),
        (".assertz(b); ?b[source(S)]; .print(S)", "self"),
        ('.nth(1, "año", C); .print(C)', "ñ"),
        (".version(V); .string(V); .perceive; .print(ok)", "ok"),
    ],
)
def test_prints(run, body, printed):
    assert run(steps(body)).printed == [printed]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("body", "message"),
    [
        (".member(X, 3)", "3 is not a list, a set or a queue"),
        (".sort(L, S)", "a variable has no value, and a list is needed"),
        (".nth(3, [a], X)", ".nth has no index 3: the length is 1"),
        (".range(X, 1, 2, 0)", "the step of .range can't be 0"),
        (".range(X, 1, 1 / 0)", "Infinity is not a finite number"),
        (".stopMAS(math.sqrt(-1))", "NaN is not a length of time"),
        (".my_name(Me); .kill_agent(Me, math.sqrt(-1))", "NaN is not a length of time"),
        (".send(self, askOne, p, _, math.sqrt(-1))", "NaN is not a length of time"),
        (".delegate(self, g, math.sqrt(-1))", "NaN is not a length of time"),
        (".stopMAS(0, 1 / 0)", "Infinity is not a finite number"),
        (".set.add([a], b)", "[a] is not a set"),
        (".queue.create(Q, stack)", "stack is not a kind of queue"),
        ('.replace("a", "(", "", S)', "missing )"),
        ('.replace("a", "a", "$2", S)', "can't be used"),
        ('.printf("%q", 1)', "%q is not a format that .printf knows"),
        ('.printf("%s %s", 1)', "there is no value for %s"),
        ('.printf("%d", 1.5)', "1.5 is not a whole number"),
        ('.printf("%999999999s", 1)', "a width or a precision can be at most 9999"),
        ('X = 1; S = "#{X}"; .puts(S)', "only if the text is written in the call"),
        ("X = math.mean([])", "math.mean needs at least one number"),
        ('!grow("ab"). +!grow(S) <- .concat(S, S, T); !grow(T)', "more than 10,000,000 characters"),
    ],
)
def test_misuse_is_explained(run, body, message):
    (failure,) = run(steps(body)).failures
    assert message in failure.message
    assert "Error" not in failure.message


def test_pattern_that_backtracks_for_ever_gives_up(run, monkeypatch):
    monkeypatch.setattr(regular_expressions, "MAX_SEARCH_SECONDS", 0.01)
    (failure,) = run(steps(f'.replace("{"a" * 80}!", "(a|aa)+$", "", S)')).failures
    assert "seconds, the limit" in failure.message


@pytest.mark.parametrize("search", [".random(X, 0)", ".range(X, 1, 10 ** 30)"])
def test_endless_search_gives_up(run, monkeypatch, search):
    monkeypatch.setattr(arguments, "MAX_SOLUTIONS", 100)
    (failure,) = run(steps(f"?({search} & X < 0)")).failures
    assert "has given 100 solutions, the limit" in failure.message


@pytest.mark.parametrize("name", ["sum", "mean", "max", "min", "std_dev"])
def test_a_string_is_not_left_out_of_a_total(run, name):
    assert '"10" is a string' in run(steps(f'X = math.{name}([5, "10"])')).failures[0].message


def test_a_folder_that_cannot_be_read_is_not_taken_for_empty(run, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "loop").symlink_to(tmp_path / "loop")
    assert "can't read loop" in run(steps('.list_files("loop", _)')).failures[0].message


def test_list_files(run, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "d/e").mkdir(parents=True)
    for name in ("d/z.asl", "d/a.asl.txt", "d/e/b.asl"):
        (tmp_path / name).touch()
    (tmp_path / "d/loop").symlink_to(tmp_path / "d")
    body = """.list_files("./d/", A); .list_files("d", ".*[.]asl", B); .list_files("none", C);
        .print(A); .print(B); .print(C)"""

    assert run(steps(body)).printed == ['["./d/a.asl.txt","./d/e/b.asl","./d/z.asl"]', '["d/e/b.asl","d/z.asl"]', "[]"]
    monkeypatch.setattr(files, "MAX_ENTRIES", 4)
    assert "more than 4 entries, the limit" in run(steps(body)).failures[0].message


def test_log_follows_verbosity(run):
    logs = ".log(warning, w); .log(info, i); .log(fine, f); .log(finest, x)"
    assert run(steps(f"{logs}; .verbose(0); {logs}; .verbose(2); {logs}")).printed == list("wiwwif")


def test_puts_fills_in_variables(run):
    body = 'X = f(1); S = "s"; .puts("#{X} and #{S}"); .puts("#{S}!", T); .print([T]); .puts("plain")'
    assert run(steps(body)).printed == ["f(1) and s", '["s!"]', "plain"]


def test_what_is_left_out_is_refused_with_the_reason():
    with pytest.raises(bdi.LoadError, match=r"\.save_agent .*can't write files"):
        bdi.parse(steps('.save_agent("a.asl")'))

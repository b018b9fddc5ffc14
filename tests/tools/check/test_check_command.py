"""`bdi check` and `bdi.check` as a user meets them: files, folders, systems, hosts and comments."""

import json
import os
import random
import re
import subprocess
import sys
from pathlib import Path

import pytest

import bdi
from bdi.tools.check.check import findings_in
from bdi.worlds import BUNDLED

ROOT = Path(__file__).parents[3]


@pytest.fixture
def write(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def write_files(files):
        for name, text in files.items():
            Path(name).parent.mkdir(parents=True, exist_ok=True)
            Path(name).write_text(text, encoding="utf-8")

    return write_files


@pytest.fixture
def found(cli):
    def findings(*arguments):
        return [
            f"{each['file']}:{each['line']} {each['name']}"
            for each in json.loads(cli("check", "--json", *arguments).out)
        ]

    return findings


def test_a_finding_is_one_line_and_sets_the_status(cli, write):
    write({"a.bdi": "!go.\n+!go <- !recharg.\n+!recharge.\n"})
    result = cli("check", "a.bdi")
    assert result.out == "a.bdi:2:10: warning: there is no plan for !recharg; did you mean recharge? [misspelt]\n"
    assert result.status == 1


def test_json_has_the_start_and_the_end(cli, write):
    write({"a.bdi": '!go.\n+!go <- .print("é"); !fly(1).\n'})
    (finding,) = json.loads(cli("check", "a.bdi", "--json").out)
    assert "fly/1" in finding.pop("message")
    place = {"file": "a.bdi", "line": 2, "column": 23, "end_line": 2, "end_column": 26}
    assert finding == {**place, "severity": "warning", "name": "no-plan"}


def test_a_sound_file_says_nothing_and_is_not_run(cli, write):
    write({"a.bdi": '!go. +!go <- .print("ran"); act.', "host.py": "def act(): print('acted')"})
    for options in ([], ["--actions", "host.py"]):
        result = cli("check", "a.bdi", *options)
        assert (result.status, result.out, result.err) == (0, "", "")


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["nowhere.bdi"], "no such file"),
        (["empty"], "no .bdi"),
        (["a.bdi", "--world", "tilewrld"], "did you mean tileworld?"),
        (["a.bdi", "--set", "size=3"], "needs --world"),
        (["a.bdi", "--actions", "broken.py"], "ZeroDivisionError"),
        (["a.bdi", "--given", "at(X)"], "at/1"),
    ],
)
def test_what_can_not_be_checked_has_status_2(cli, write, arguments, words):
    write({"a.bdi": "", "empty/notes.txt": "", "broken.py": "1 / 0"})
    result = cli("check", *arguments)
    assert (result.status, result.out) == (2, "")
    assert words in result.err


def test_every_error_is_given_and_the_other_files_are_checked(found, write):
    write({"a.bdi": "+!a <- .prnit(1).\n+!b <- .length.\n+!c <- !fly.", "b.bdi": "\n+!go <- ", "c.bdi": "!go."})
    Path("d.asl").write_bytes(b"caf\xe9.")
    assert found(".") == [
        *["a.bdi:1 unknown-action", "a.bdi:2 wrong-arity", "a.bdi:3 no-plan"],
        *["b.bdi:2 load-error", "c.bdi:1 no-plan", "d.asl:1 load-error"],
    ]


def test_a_comment_silences_one_kind_on_one_line(found, write):
    lines = [
        "!a.  // bdi: ignore no-plan  (the host teaches it)",
        "!b.",
        "// bdi: ignore no-plan, single-use-variable",
        "",
        "!c(X).",
        "!d(X).  // bdi: ignore no-plan",
        "+!e <- .prnit.  // bdi: ignore unknown-action",
    ]
    write({"a.bdi": "\r\n".join(lines)})
    assert found("a.bdi") == ["a.bdi:2 no-plan", "a.bdi:6 single-use-variable", "a.bdi:7 unknown-action"]


# Beliefs and goals from the host.

EMBEDDED = "goal go(P) deadline 9.\n+!go(P) : at(Q) & not storm\n <- drive(Q, P)."


def test_an_embedded_agent_is_given_the_benefit_of_the_doubt(found, write):
    write({"a.bdi": EMBEDDED})
    assert found("a.bdi") == []
    assert found("a.bdi", "--closed") == ["a.bdi:1 never-posted", "a.bdi:2 never-written", "a.bdi:2 never-written"]
    assert found("a.bdi", "--closed", "--given", "at/1,storm", "--given", "!go") == []


def test_a_given_comment_lists_all_that_the_host_supplies(found, write):
    write({"a.bdi": EMBEDDED + " // bdi: given at/1, !go", "b.bdi": EMBEDDED + " // bdi: given at/2, storm, !go/1"})
    assert found("a.bdi") == ["a.bdi:2 never-written"]
    assert found("b.bdi") == ["b.bdi:2 wrong-arity"]


def test_a_file_of_actions_tells_the_actions_beliefs_and_goals(found, write):
    host = """
def setup(agent):
    agent.subscribe(lambda event: agent.perceive([("at", event.t)]) or agent.adopt("go", 1))
    agent.function(abs, name="distance")
def drive(start, end): pass
"""
    write({"a.bdi": EMBEDDED + "\n+at(P)\n : distance(P) > 1 <- drive(P);\n stop.", "host.py": host})
    assert found("a.bdi", "--actions", "host.py") == [
        *["a.bdi:2 never-written", "a.bdi:5 wrong-arity", "a.bdi:6 unknown-action"]
    ]


def test_a_world_tells_the_actions_percepts_and_functions(found, write):
    sound = "!go. +!go : at(A) & hole(H, B, _) & not filled(H) & reachable(A, B) <- move(direction(A, B))."
    write({"a.bdi": sound + "\n+hole(_, _) <- move.\n+rain <- jump.\n+at(A) : reachable(A)."})
    assert found("a.bdi", "--world", "tileworld") == [
        *["a.bdi:2 wrong-arity", "a.bdi:2 wrong-arity", "a.bdi:3 never-written", "a.bdi:3 unknown-action"],
        "a.bdi:4 wrong-arity",
    ]


def test_an_error_is_a_finding_with_a_host_too(found, write):
    write({"a.bdi": "!go. +!go : at(_) <- .prnit(1)."})
    assert found("a.bdi", "--world", "tileworld", "--closed") == ["a.bdi:1 unknown-action"]


def test_an_agent_is_checked_as_its_host_has_set_it_up():
    agent = bdi.Agent.from_source(EMBEDDED + "\n!rest. !wave. +!wave <- near(X); wave(X).")
    agent.action(lambda start, end: None, name="drive")
    agent.predicate(lambda who: [], name="near")
    agent.plan("+!rest")(lambda: None)
    agent.believe("at", 1)
    assert [each.message for each in bdi.check(agent)] == ["the host has no action wave/1; define it there"]
    names = [each.name for each in bdi.check(agent, closed=True, given=["!go"])]
    assert names == ["never-written", "unknown-action"]


@pytest.mark.parametrize(
    ("steps", "names"),
    [("-dry", ["removed-percept"]), ("-dry[source(percept)]", []), ("+dry; -dry", []), ("-mine", [])],
)
def test_a_percept_is_not_the_agents_own_to_remove(steps, names):
    agent = bdi.Agent.from_source(f"+!water : dry & mine <- {steps}.")
    agent.perceive(["dry", "mine"])
    agent.believe("mine")
    assert [each.name for each in bdi.check(agent)] == names


def test_nor_is_one_from_a_world(found, write):
    write({"a.bdi": "!go. +!go : at(A) <- -at(A)."})
    assert found("a.bdi", "--world", "tileworld") == ["a.bdi:1 removed-percept"]


# Several files.

BOSS = "!go.\n+!go <- .send(worker, achieve, dig(1));\n .broadcast(tell, pay(2)).\n+dug(_)[source(worker)]."
WORKER = "goal dig(N) deadline 5.\n+!dig(N) : pay(_) <- .send(boss, tell, dug(N))."


@pytest.mark.parametrize("arguments", [["boss.asl", "worker.asl"], ["."], ["boss.asl"], ["worker.asl#3"]])
def test_what_one_agent_sends_counts_in_another(found, write, arguments):
    write({"boss.asl": BOSS, "worker.asl": WORKER})
    assert found(*arguments) == []


@pytest.mark.slow
@pytest.mark.parametrize(
    ("old", "new", "findings"),
    [
        ("dig(1)", "rest", ["boss.asl:2 no-plan", "worker.asl:1 never-posted"]),
        ("dig(1)", "digg(1)", ["boss.asl:2 misspelt"]),
        ("dig(1)", "dig(1, 2)", ["boss.asl:2 wrong-arity"]),
        ("(worker,", "(wroker,", ["boss.asl:2 misspelt"]),
        ("pay(2)", "bonus(2)", ["worker.asl:2 never-written"]),
        ("+dug", "+buried", ["boss.asl:4 never-written"]),
    ],
)
def test_a_message_must_have_its_other_end(found, write, old, new, findings):
    write({"boss.asl": BOSS.replace(old, new), "worker.asl": WORKER})
    assert found("boss.asl", "worker.asl") == findings


def test_a_project_is_found_from_one_of_its_files(found, write):
    project = 'MAS m { agents: boss; worker [beliefs="fit"]; idler worker.asl; aslSourcePath: "src/asl"; }'
    worker = WORKER + "\n+fit.\n+tired."
    write({"m.mas2j": project, "src/asl/boss.asl": BOSS + "\n!fly.", "src/asl/worker.asl": worker})
    assert found("src/asl/worker.asl") == ["src/asl/worker.asl:4 never-written"]
    assert found("m.mas2j") == found(".") == ["src/asl/boss.asl:5 no-plan", "src/asl/worker.asl:4 never-written"]


def test_a_project_with_an_environment_may_perceive_anything(found, write):
    write({"m.mas2j": "MAS m { environment: World agents: a; }", "a.asl": "!go. +!go : light."})
    assert found("m.mas2j") == []


def test_a_project_that_is_refused_still_has_its_files_checked(found, write):
    write({"m.mas2j": "MAS m {\n agents: a agentClass Mine; }", "a.asl": "!go. +!go : light <- !fly."})
    assert found(".") == found("m.mas2j", "a.asl") == ["a.asl:1 no-plan", "m.mas2j:2 load-error"]


def test_a_part_is_judged_by_the_files_that_include_it(found, write):
    part = "+!work : ready uses arm <- !report.\n+!rest : never <- !nap."
    whole = 'resource arm. !work. +!report. { include("parts/work.bdi") }'
    write({"parts/work.bdi": part, "a.bdi": whole + " ready. +!nap.", "b.bdi": whole})
    assert found("parts/work.bdi") == found(".") == ["parts/work.bdi:2 never-written"]
    assert found("a.bdi") == ["parts/work.bdi:2 never-written"]


def test_a_plan_above_an_include_overrides_and_one_below_is_shadowed(found, write):
    write({"part.bdi": "+!a. +!b.", "main.bdi": '!a. +!a.\n{ include("part.bdi") }\n+!b.'})
    assert found("main.bdi") == ["main.bdi:3 shadowed-plan"]


def test_files_that_include_each_other_are_an_error(found, write):
    write({"a.bdi": '{ include("b.bdi") }', "b.bdi": '{ include("a.bdi") }'})
    assert found(".") == ["a.bdi:1 load-error", "b.bdi:1 load-error"]


def test_unsaved_text_stands_for_the_file_wherever_it_is_read(write):
    write({"main.bdi": '!go. +!rest. { include("part.bdi") }', "part.bdi": "+!go <- !rest."})
    assert findings_in("part.bdi") == []
    assert [(each.file, each.name) for each in findings_in("part.bdi", "+!go <- !fly.")] == [("part.bdi", "no-plan")]
    assert [each.name for each in findings_in("part.bdi", "+!go <- ")] == ["load-error"]
    assert findings_in("main.bdi") == []
    write({"part.bdi": "+!stop."})
    assert [each.name for each in findings_in("main.bdi")] == ["no-plan"]


# Real programs.


def bundled():
    return sorted(
        path for top in ("bdi/plans", "examples") for path in (ROOT / top).rglob("*") if path.suffix in (".bdi", ".asl")
    )


@pytest.mark.slow
def test_the_bundled_plans_have_no_finding_and_none_is_silenced(found):
    assert found(ROOT / "bdi/plans", ROOT / "examples") == []
    assert [finding for path in bundled() for finding in bdi.check(path)] == []
    assert not [path for path in bundled() if "bdi: ignore" in path.read_text(encoding="utf-8")]


@pytest.mark.slow
@pytest.mark.parametrize("world", BUNDLED)
def test_nor_have_they_in_their_worlds(found, world):
    assert found(ROOT / "bdi/plans" / world.replace("-", "_"), "--world", world) == []


def test_nor_has_a_new_project(cli, found, tmp_path):
    cli("init", tmp_path / "new")
    assert found(tmp_path / "new") == found(tmp_path / "new", "--actions", tmp_path / "new/actions.py") == []


PLANTED = [
    (
        "examples/delivery/depot.bdi",
        "when order(Order, Priority, _, _, _, _) & not served(Order)\n    priority Priority",
        "",
        "motive-never-off",
    ),
    ("examples/delivery/depot.bdi", "goal to_door(Order) for", "goal to_door(Parcel) for", "unbound-head"),
    ("examples/rover/rover.bdi", "when rock(Rock, _)", "when rock(_, _)", "unbound-head"),
    ("bdi/plans/tileworld/best.bdi", "when Option = rest", "when Option == rest", "unbound-head"),
    ("examples/team/foreman.bdi", "when wall(Wall)", "when not stands(Wall)", "unbound-head"),
    ("examples/rover/rover.bdi", "    uses arm\n", "    uses arm takes 300\n", "short-deadline"),
    ("examples/contract_net/manager.bdi", "deadline 60", "begin 90 deadline 60", "short-deadline"),
    ("examples/contract_net/contractor.bdi", "uses crew", "uses crew timeout 3", "short-deadline"),
    (
        "examples/game_loop/guard.bdi",
        "+!reach(Post) <- walk",
        "resource torch. +thief(_) <- !search. +!search uses torch <- !arrest. +!reach(Post) uses torch <- walk",
        "deadlock",
    ),
    ("examples/team/foreman.bdi", "+!entrust(Builder, Wall)", "+!entrust(Builder, Wall) uses hands(Wall)", "deadlock"),
]


@pytest.mark.slow
@pytest.mark.parametrize(("file", "old", "new", "name"), PLANTED)
def test_a_mistake_in_the_lifecycle_of_a_real_program_is_found(file, old, new, name):
    in_any_layout = r"\s+".join(map(re.escape, old.split()))
    text, changes = re.subn(in_any_layout, new, (ROOT / file).read_text(encoding="utf-8"), count=1)
    assert changes == 1
    assert name in [each.name for each in findings_in(ROOT / file, text)]


@pytest.mark.slow
def test_half_typed_text_gives_findings_inside_it(tmp_path):
    chance = random.Random(0)
    for path in bundled():
        words = path.read_text(encoding="utf-8").split(" ")
        for _ in range(5):
            start = chance.randrange(len(words))
            text = " ".join([*words[:start], chance.choice(words), *words[start + chance.randrange(3) :]])
            for each in findings_in(path, text):
                assert Path(each.file) != path or 1 <= each.line <= text.count("\n") + 1
                assert each.end_column > each.column >= 1


@pytest.mark.slow
def test_findings_do_not_depend_on_the_hash_seed(write):
    ring = [f"resource r{n}. !g{n}. +!g{n} uses r{n} <- !g{(n + 1) % 5}; !g{(n + 2) % 5}." for n in range(5)]
    write({"a.bdi": "\n".join([*ring, "!go. +!go : cart. card. care. carp."])})
    command = [sys.executable, "-m", "bdi", "check", "a.bdi"]
    runs = [subprocess.run(command, env=os.environ | {"PYTHONHASHSEED": seed}, capture_output=True) for seed in "12"]
    assert runs[0].stdout == runs[1].stdout
    assert b"deadlock" in runs[0].stdout


INCLUDER = '{ include("jobs.asl") } { include("tools.asl") } !work.'
JOBS, TOOLS = "+!work <- !fetch(saw); +counts(1). +!fetches(_).", "+!fetch(_) : counts(_) & count(_). count(0)."


@pytest.mark.slow
@pytest.mark.parametrize(
    ("main", "text", "parts"),
    [
        ("agents/a.asl", INCLUDER.replace('("', '("../common/'), "common"),
        ("a.asl", INCLUDER.replace('("', '("src/inc/'), "src/inc"),
        ("agt/a.asl", INCLUDER, "agt/inc"),
        ("agt/a.asl", INCLUDER + '{ include("$jacamoJar/templates/common-cartago.asl") }', "agt"),
    ],
)
def test_a_part_sees_the_plans_and_readers_in_its_sibling_includes(found, write, main, text, parts):
    write({main: text, f"{parts}/jobs.asl": JOBS, f"{parts}/tools.asl": TOOLS})
    assert found(f"{parts}/jobs.asl") == []
    assert [each for each in found(".") if not each.startswith(f"{main}:1 load-error")] == []
    write({f"{parts}/jobs.asl": JOBS.replace("!fetch(saw)", "!fetch(saw, axe)")})
    assert [Path(each).name for each in found(f"{parts}/jobs.asl")] == ["jobs.asl:1 wrong-arity"]


def test_a_library_is_checked_as_its_file_would_be(write):
    write({"a.bdi": "!go. +!go <- !missing; drive."})
    assert bdi.check(bdi.load("a.bdi")) == bdi.check("a.bdi") != []
    assert [each.name for each in bdi.check(bdi.Agent.from_source("!go.").library)] == ["no-plan"]
    assert len(bdi.check(bdi.load("a.bdi"), setup=lambda agent: None)) == 2
    with pytest.raises(TypeError, match=r"takes paths, agents and libraries.*not a list"):
        bdi.check(["a.bdi"])

import json
import os
import signal
import subprocess
import sys

import pytest


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    """Writes files into a folder of the test's own, which is the current one."""
    monkeypatch.chdir(tmp_path)

    def write(**texts):
        for name, text in texts.items():
            path = tmp_path / ".".join(name.replace("__", "/").rsplit("_", 1))
            path.parent.mkdir(exist_ok=True)
            path.write_text(text, encoding="utf-8")

    return write


def test_prints_go_to_standard_output_under_the_files_name(cli, files):
    files(greeter_asl='!go. +!go <- .print("hello ", 1).')
    result = cli("run", "greeter.asl")
    assert (result.status, result.out, result.err) == (0, "[greeter] hello 1\n", "")


def test_an_unhandled_failure_gives_status_1_and_the_stack_of_goals(cli, files):
    files(
        a_asl="!outer. !other.\n+!outer <- !inner(3); .print(never).\n+!inner(N) <-\n  N > 5.\n+!other <- .print(ok)."
    )
    result = cli("run", "a.asl")
    assert (result.status, result.printed) == (1, ["ok"])
    assert result.err.splitlines() == [
        "[a] a.asl:4: (3 > 5) is false",
        "  in +!inner(3) (a.asl:4)",
        "  in +!outer (a.asl:2)",
    ]


def test_unknown_actions_are_listed_before_anything_runs(cli, files):
    files(a_asl="!go.\n+!go <- .print(early); lift(1); geo.turn.")
    result = cli("run", "a.asl")
    assert (result.status, result.out) == (2, "")
    assert "a.asl:2:24:" in result.err
    assert "lift/1, geo.turn/0" in result.err


def test_unfinished_goals_are_listed_with_what_they_wait_for(cli, files):
    files(a_bdi="resource van. !tour. !post.\n+!tour uses van <- .wait(home).\n+!post uses van.")
    result = cli("run", "a.bdi", "--clock", "virtual")
    assert result.status == 0
    for part in ("tour is active", "home", "post is prevented", "van, held by tour"):
        assert part in result.err


def test_until_stops_an_endless_program(cli, files):
    files(a_asl="!tick. +!tick <- .print(clock.now); .sleep(2); !tick.")
    assert cli("run", "a.asl", "--clock", "virtual", "--until", 5).printed == ["0", "2", "4"]


def test_stop_mas_ends_the_run_with_the_status_asked_for(cli, files):
    files(a_asl="!go. !idle. +!go <- .stopMAS(0, 3); .print(never). +!idle <- .wait(never).")
    result = cli("run", "a.asl")
    assert (result.status, result.out, result.err) == (3, "", "")


def test_believe_adds_a_belief_and_replaces_a_single_one(cli, files):
    files(a_bdi="single size(N). size(1). !go. +!go : size(N) & who(W) <- .print(N, W, .count(size(_))).")
    assert cli("run", "a.bdi", "--believe", "size(7)", "--believe", 'who("a.b")').printed == ["7a.b1"]


def test_the_same_seed_gives_the_same_run(cli, files):
    files(a_asl="!go. +!go <- .random(X); .print(X).")
    first, again, other = (cli("run", "a.asl#2", "--seed", seed).printed for seed in (1, 1, 2))
    assert first == again != other
    assert first[0] != first[1]


def test_a_trace_has_a_header_and_every_change_of_state(cli, files, tmp_path):
    files(a_bdi="goal bake begin 5. !bake. +!bake <- .sleep(1).")
    cli("run", "a.bdi", "--clock", "virtual", "--trace", "t.jsonl")
    header, *records = map(json.loads, (tmp_path / "t.jsonl").read_text(encoding="utf-8").splitlines())
    assert (header["kind"], header["version"]) == ("header", 2)
    moves = [(r["t"], r["agent"], r["goal"], r["from"], r["to"]) for r in records if r["kind"] == "goal"]
    assert moves == [
        (0, "a", "bake", None, "new"),
        (5, "a", "bake", "new", "ready"),
        (5, "a", "bake", "ready", "active"),
        (6, "a", "bake", "active", "achieved"),
    ]
    assert all(record["reason"]["kind"] for record in records if record["kind"] == "goal")


def test_a_number_after_the_file_makes_numbered_agents(cli, files):
    files(worker_asl="!go. +!go <- .print(up).")
    assert cli("run", "worker.asl#3").out == "[worker1] up\n[worker2] up\n[worker3] up\n"


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["missing.asl"], "can't read missing.asl"),
        (["."], "can't read ."),
        (["a.asl", "a.asl"], "two agents would be named a"),
        (["a.asl#0"], "the number after #"),
        (["a.asl#many"], "the number after #"),
        (["a.asl", "--set", "x=1"], "needs --world"),
        (["a.asl", "--believe", "at("], "--believe:1:"),
        (["a.asl", "--believe", "a. b"], "one belief"),
        (["a.asl", "--trace", "a.asl"], "would overwrite"),
        (["a.asl", "--trace", "no/such/folder.jsonl"], "can't write"),
        (["a.asl", "--trace", "t.jsonl", "--runs", "2"], "one run"),
        (["a.asl", "--actions", "missing.py"], "can't read missing.py"),
    ],
)
def test_a_bad_command_line_gives_status_2_and_the_cause(cli, files, arguments, cause):
    files(a_asl="!go. +!go <- .print(ran).")
    result = cli("run", *arguments)
    assert (result.status, result.out) == (2, "")
    assert cause in result.err


def test_an_actions_file_supplies_actions_functions_and_percepts(cli, files):
    files(
        a_asl="""!go. +!go : near(X) & geo.is_even(X) <- lift(double(X) + 1); geo.turn(left); jam.
                 -!go <- .print(jammed).""",
        tools_py="""
from os.path import join

def setup(agent):
    agent.perceive([("near", 4), ("near", 3)])

def lift(height):
    print("lift", height)

def double(x):
    return 2 * x

def jam():
    return False

class geo:
    def is_even(x):
        return x % 2 == 0

    @staticmethod
    def turn(side):
        print("turn", side)
""",
    )
    assert cli("run", "a.asl", "--actions", "tools.py").printed == ["lift 9", "turn left", "jammed"]


def test_a_broken_actions_file_shows_its_own_traceback_only(cli, files):
    files(a_asl="a.", tools_py="x = 1\nraise KeyError('port')")
    result = cli("run", "a.asl", "--actions", "tools.py")
    assert result.status == 2
    assert 'File "tools.py", line 2' in result.err
    assert "runpy" not in result.err


@pytest.mark.parametrize("context", ["dist(1, 2) < 5", "dist(1, 2) == 1", "geo.dist(1, 2) <= dist(0, 1)"])
def test_a_function_in_a_file_of_actions_can_be_compared(cli, files, context):
    files(
        a_asl=f"!g. +!g : {context} <- .print(near). +!g <- .print(far).",
        tools_py="def dist(a, b): return b - a\nclass geo:\n    def dist(a, b): return b - a",
    )
    assert cli("run", "a.asl", "--actions", "tools.py").printed == ["near"]


def test_a_jason_project_names_its_agents(cli, files):
    files(
        team_mas2j="""
        /* A project. */ MAS team {
            infrastructure: Local(pool, 2)
            agents:
                boss [verbose=1, beliefs="size(2), motto(\\"go, go\\")", goals="start"];
                hand worker.asl #2;  // two of them
            aslSourcePath: "src";
        }""",
        src__boss_asl="+!start : size(N) & motto(M) <- .broadcast(achieve, work(M)).",
        src__worker_asl="+!work(M)[source(Who)] <- .print(Who, M).",
    )
    assert cli("run", "team.mas2j").out == "[hand1] bossgo, go\n[hand2] bossgo, go\n"


@pytest.mark.parametrize(
    ("written", "file"),
    [("worker", "worker_asl"), ("src/worker", "src__worker_asl"), ('"worker"', "worker_asl"), ("worker", "worker_bdi")],
)
def test_a_project_names_a_file_without_its_suffix(cli, files, written, file):
    files(m_mas2j=f"MAS team {{ agents: ann {written}; }}", **{file: "!go. +!go <- .print(here)."})
    assert cli("run", "m.mas2j").out == "[ann] here\n"


@pytest.mark.parametrize(
    ("base", "kept"),
    [
        ("DefaultBeliefBase", "[at(a,1),at(a,2),at(b,1),depot(1),depot(2)]"),
        ('IndexedBB("at(key,_)", "depot(_)")', "[at(a,2),at(b,1),depot(2)]"),
    ],
)
def test_a_project_can_name_jasons_own_belief_bases(cli, files, base, kept):
    files(
        m_mas2j=f"MAS m {{ agents: a beliefBaseClass jason.bb.{base}; }}",
        a_asl="""!go. +!go <- +at(a, 1); +at(b, 1); +at(a, 2); +depot(1); +depot(2);
                 .setof(at(X, Y), at(X, Y), A); .setof(depot(X), depot(X), D); .concat(A, D, All); .print(All).""",
    )
    assert cli("run", "m.mas2j").printed == [kept]


@pytest.mark.parametrize("command", ["run", "check"])
def test_a_jacamo_project_is_refused_by_name(cli, files, command):
    files(m_jcm="mas m { agent a }")
    result = cli(command, "m.jcm")
    assert result.status != 0
    assert "m.jcm is a JaCaMo project" in result.out + result.err


@pytest.mark.slow
def test_with_no_home_folder_nothing_is_cached(tmp_path):
    program = "import pwd\ndef none(uid): raise KeyError(uid)\npwd.getpwuid = none\nimport bdi\nbdi.parse('a(1).')"
    environment = {name: value for name, value in os.environ.items() if name not in ("HOME", "XDG_CACHE_HOME")}
    subprocess.run([sys.executable, "-c", program], env=environment, cwd=tmp_path, check=True)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("project", "message"),
    [
        ("environment: mars.Env(7) agents: a;", "mars.Env is a Java class. Give --world, or --actions FILE.py with"),
        ("environment: mars.Env(7) agents: a;", "the actions pick/1, burn/0"),
        ("infrastructure: Jade agents: a;", "the infrastructure Jade needs Java"),
        ("agents: a agentArchClass my.Arch;", "agentArchClass my.Arch is a Java class"),
        ("agents: a [intBels=newFocus];", "intBels=newFocus"),
        ("agents: b;", "can't read b.asl"),
        ("agents: b c;", "can't read c.asl"),
        ("agents: a beliefBaseClass jason.bb.TextPersistentBB;", "jason.bb.TextPersistentBB is a Java class"),
        ("agents: a agentClass jason.bb.IndexedBB;", "agentClass jason.bb.IndexedBB is a Java class"),
        ("agents: a beliefBaseClass jason.bb.IndexedBB(3);", "IndexedBB takes beliefs in quotes"),
        ('agents: a [beliefs="p(1"];', "beliefs takes literals"),
        ("agents: a", "`;` missing"),
    ],
)
def test_what_a_project_asks_of_java_is_refused_by_name(cli, files, project, message):
    files(m_mas2j=f"MAS m {{\n{project} }}", a_asl="+!go <- pick(x); burn.")
    result = cli("run", "m.mas2j")
    assert result.status == 2
    assert result.err.startswith("m.mas2j:2:")
    assert message in result.err


@pytest.mark.slow
def test_the_installed_command_never_shows_a_traceback_for_a_bad_file(tmp_path):
    (tmp_path / "a.asl").write_bytes("ok.\nname(Zo\xeb).".encode("latin-1"))
    result = subprocess.run([sys.executable, "-m", "bdi", "run", "a.asl"], capture_output=True, text=True, check=False)
    assert (result.returncode, result.stderr) == (2, "a.asl:2:8: this file is not UTF-8; save it as UTF-8\n")


def test_a_recorded_run_is_repeated_without_its_actions(cli, files, tmp_path):
    files(
        a_asl="!go. +!go : near(X) <- weigh(X, W); .print(W).",
        tools_py="def setup(agent):\n    agent.believe('near', 4)\ndef weigh(x):\n    return 10 * x",
    )
    assert cli("run", "a.asl", "--actions", "tools.py", "--record", "t.jsonl").printed == ["40"]
    (tmp_path / "tools.py").unlink()
    replayed = cli("replay", "t.jsonl")
    assert (replayed.status, replayed.printed) == (0, ["40"])


@pytest.mark.slow
def test_ctrl_c_drops_the_goals_and_runs_cleanup(files, interruptible):
    files(a_bdi="!heat. +!heat cleanup { .print(off) } <- .print(on); .sleep(60).")
    with subprocess.Popen([sys.executable, "-m", "bdi", "run", "a.bdi"], stdout=subprocess.PIPE, text=True) as process:
        assert process.stdout.readline() == "[a] on\n"
        process.send_signal(signal.SIGINT)
        assert (process.stdout.read(), process.wait(30)) == ("[a] off\n", 130)


@pytest.mark.parametrize(
    ("program", "hint"),
    [
        ("goal tour priority 0.4.\n+!tour.", "goal tour (a.bdi:1) is declared, but never posted: write `!tour.`"),
        ("goal tour.\n!hello. +!hello. +!tour.", "goal tour (a.bdi:1) is declared, but never posted"),
        ("dry(a).\ngoal water(B) when dryy(B). +!water(B).", "it has no dryy/1 belief at all; did you mean dry/1?"),
        ("goal tour. +sunny <- !tour. +!tour.", "In its trigger, sunny is false"),
        ("+!go(X).", "it has no initial goal, and no belief triggered a plan. It has plans for go/1"),
    ],
)
def test_a_run_in_which_nothing_happened_says_why(cli, files, program, hint):
    files(a_bdi=program)
    result = cli("run", "a.bdi#3")
    assert (result.status, result.err.count(hint), result.err[:4]) == (0, 1, "[a1]")


@pytest.mark.parametrize(
    "program", ["goal alarm when fire. !go. +!go. +!alarm.", "goal g. !go. +!go <- .send(self, achieve, g). +!g."]
)
def test_a_goal_that_was_not_needed_or_came_by_mail_gets_no_hint(cli, files, program):
    files(a_bdi=program, server_asl="+!serve.")
    assert cli("run", "a.bdi", "server.asl").err == ""


@pytest.mark.parametrize(
    ("plans", "cause"),
    [
        (
            "!post. +!post : road(X).",
            "  Until then no plan applied.\n    Plan +!post (a.bdi:2): in its context, road(X)",
        ),
        ("!post. +!post <- .sleep(9).", "Until then it was running plan +!post (a.bdi:2), waiting for its sleep"),
        ("!tour. !post. +!tour uses van <- .sleep(9). +!post uses van.", "needs van, held by tour."),
        ("!day. +!day <- !post. +!post takes 8.", "takes 8 s, and only 5 s are left"),
    ],
)
def test_a_missed_deadline_is_reported_with_what_kept_the_goal(cli, files, plans, cause):
    files(a_bdi=f"resource van. goal post deadline 5.\n{plans}")
    result = cli("run", "a.bdi", "--clock", "virtual")
    assert result.err.startswith("[a] a.bdi:1: post missed its deadline\n")
    assert cause in result.err


def test_an_actions_file_may_import_its_actions_and_have_classes_with_self(cli, files):
    files(
        a_asl="!go. +!go <- wave; .print(gcd(4, 6) + 0); arm.lift; arm.lift; leg.kick; shout.",
        gestures_py="def wave():\n    print('wave')",
        tools_py="""
from functools import partial
from math import gcd
from gestures import wave

class arm:
    height = 0
    def lift(self):
        self.height += 1
        print(self.height)
    @property
    def weight(self):
        raise OSError

class Leg:
    def __init__(self, side):
        self.side = side
    def kick(self):
        print(self.side)

leg = Leg("left")
shout = partial(print, "hey")

def helper(*, needed):
    yield needed
""",
    )
    printed = cli("run", "a.asl#2", "--actions", "tools.py").printed
    assert printed[::2] == printed[1::2] == ["wave", "2", "1", "2", "left", "hey"]


def test_an_import_that_no_plan_names_is_not_an_action(cli, files):
    files(a_asl='!go. +!go <- .term2string(Step, "getcwd"); Step.', tools_py="from os import getcwd")
    result = cli("run", "a.asl", "--actions", "tools.py")
    assert result.status == 1
    assert "getcwd" in result.err


@pytest.mark.parametrize(
    ("step", "tools", "advice"),
    [
        ("lift", None, "give --actions FILE.py"),
        ("X = size(1) + 1", None, "give --actions FILE.py"),
        ("lift", "", "Define lift in tools.py"),
        ("arm.lift", "", "a class or an object arm, with a method lift"),
        ("os.getcwd", "import os", "can't reach into the module os"),
        ("setup", "def setup(agent): pass", "setup(agent) is not an action"),
        ("true", "async def setup(agent): pass", "setup can't be async"),
        ("test.run", None, "give it to `bdi test`"),
        ("lift", "def lift(): yield", "plans can't call lift: an action can't be a generator"),
        (
            "arm.lift",
            "class arm:\n def __init__(self, port): pass\n def lift(self): pass",
            "making one needs arguments",
        ),
    ],
)
def test_an_action_that_cannot_be_had_comes_with_advice(cli, files, step, tools, advice):
    files(a_asl=f"!go. +!go <- {step}.", tools_py=tools or "")
    result = cli("run", "a.asl", *([] if tools is None else ["--actions", "tools.py"]))
    assert result.status == 2
    assert advice in result.err.splitlines()[-1]

"""The plugin, `bdi test` and coverage. Plugins are loaded by name, so this works whether or not bdi's is installed."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.slow

KETTLE = """\
single level(L). level(2).
goal tea when thirsty target had_tea deadline 60.
+!tea : level(L) & L > 0
 <- boil;
    if (L > 1) { pour(big) } else { pour(small) };
    +had_tea.
@refill
+!tea : level(0) & tap <- fill; +level(2); !tea.
"""


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("kettle.bdi").write_text(KETTLE)


def run_pytest(*arguments):
    command = [sys.executable, "-m", "pytest", "-p", "bdi.testing.plugin", "-q", *arguments]
    return subprocess.run(
        command, capture_output=True, text=True, env=os.environ | {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    )


@pytest.fixture
def plan_test(cli):
    def run(body, more="", *options):
        Path("test_kettle.bdi").write_text(f'{{ include("kettle.bdi") }}\n@it[test] +!it <-\n{body}.\n{more}')
        return cli("test", *options)

    return run


def test_a_run_that_has_no_agents_does_not_import_the_engine():
    Path("test_other.py").write_text(
        "import sys\n"
        "def test_modules():\n"
        "    loaded = {name for name in sys.modules if name.split('.')[0] in ('bdi', 'pydantic', 'lark')}\n"
        "    assert loaded == {'bdi', 'bdi.testing', 'bdi.testing.plugin'}\n"
    )
    assert run_pytest().returncode == 0


def test_a_failed_test_shows_the_timeline_and_why():
    Path("test_tea.py").write_text(
        "from bdi.testing import Scenario\n"
        "def test_tea():\n"
        "    s = Scenario.from_file('kettle.bdi')\n"
        "    s.believe('level', 0); s.advance(3); s.believe('thirsty'); s.advance(1)\n"
        "    assert s.actions == ['boil']\n"
        "def test_behind_its_back():\n"
        "    s = Scenario.from_source('!go. +!go <- .fail.')\n"
        "    s.agent.run()\n"
    )
    out = run_pytest().stdout
    assert "3  +thirsty" in out
    assert "tea is new" in out
    assert "kettle.bdi:3" in out
    assert "2 failed" in out


@pytest.mark.parametrize(
    "body",
    [
        "+thirsty; test.run; test.assert(test.actions == [boil, pour(big)] & test.state(tea) == achieved)",
        "test.fake(boil, takes(30)); +thirsty; test.advance(29); test.assert(not had_tea); test.advance(1); ?had_tea",
        "Time = 5; test.fake(boil, takes(Time * 2), adds(hot(Time))); !tea; test.assert(hot(T)); T + 5 == clock.now",
        "test.fake(weigh(_), returns(2 + 1)); weigh(W); W == 3",
        "test.fake(boil, fails); test.expect_failure(boil); +thirsty; test.run",
        "+level(0); +tap; test.assert(test.choice(tea) == refill & test.actions == [])",
        "+thirsty; test.run; test.assert(.member(active, test.history(tea)))",
        '.print("hi"); test.assert(test.printed == ["hi"])',
    ],
)
def test_a_test_in_a_plan_file_passes(plan_test, body):
    result = plan_test(body)
    assert (result.status, result.out.splitlines()[-1]) == (0, "1 passed"), result.out


@pytest.mark.parametrize(
    ("body", "more", "told"),
    [
        (
            "Want = 5;\ntest.assert(level(L) & L > Want)",
            "",
            ["test_kettle.bdi:4:", "false: L > Want", "L = 2", "Want = 5"],
        ),
        ("X = 1; X == 2", "", ["test_kettle.bdi:3:", "X = 1"]),
        ("test.assert(level(7))", "", ["it believes level(2)"]),
        ("test.assert(test.actions == [boil])", "", ["test.actions = []"]),
        ("!check(3)", "+!check(N) <- test.assert(N < 0).\n-!check(_).", ["test_kettle.bdi:4:", "N = 3"]),
        (".wait(had_tea)", "", ["never finished", "had_tea"]),
        (".stopMAS; test.assert(true)", "", ["never finished"]),
        (".drop_intention(it); test.assert(true)", "", ["dropped"]),
        ("!spin", "+!spin <- .sleep(1); !spin.", ["not settled"]),
        ("?had_tea", "", ["had_tea is not believed"]),
        ("?had_tea", "-!it.", ["failure plan"]),
        ("test.fake(boil, fails); +thirsty; test.run", "", ["no plan of kettle handled"]),
        ("!!doomed", "+!doomed <- .fail.", ["no plan of kettle handled"]),
        ("test.expect_failure; +thirsty; test.run", "", ["there was no unhandled failure"]),
        ("test.fake(biol)", "", ["did you mean boil/0"]),
        ("test.assert(test.state(tee) \\== failed)", "", ["did you mean tea/0"]),
        ("test.assert(test.state(tea) \\== faild)", "", ["did you mean failed"]),
        ("test.assert(not had_tee)", "", ["did you mean had_tea/0"]),
        ("?level(Level); test.assert(Levle > 1)", "", ["did you mean Level"]),
        ("?level(Level); Levle > 1", "", ["did you mean Level"]),
        ("test.asert(true)", "", ["did you mean test.assert"]),
        ("test.fake(boil, take(3))", "", ["did you mean takes"]),
        ("boil(", "", ["test_kettle.bdi:3"]),
    ],
)
def test_a_test_in_a_plan_file_fails(plan_test, body, more, told):
    result = plan_test(body, more)
    assert result.status != 0
    assert [text for text in told if text not in result.out + result.err] == [], result.out
    assert "Traceback" not in result.out + result.err
    assert ".py:" not in result.out


def test_each_test_has_a_fresh_agent(plan_test):
    body = "test.assert(not thirsty); +thirsty"
    assert plan_test(body, f"@again[test] +!again <- {body}.").out.endswith("2 passed\n")


def test_a_conftest_can_supply_functions(plan_test):
    Path("conftest.py").write_text("def pytest_bdi_setup(scenario):\n    scenario.function(abs, name='size')\n")
    Path("test_size.bdi").write_text("@it[test] +!it <- test.assert(size(-2) + 0 == 2).")
    assert run_pytest().returncode == 0


def test_finding_no_test_is_an_error(cli):
    assert "no tests were found" in cli("test").err
    assert cli("test").status == cli("test", "kettle.bdi").status == cli("test", "absent").status == 2


def test_coverage_names_what_was_never_exercised(plan_test):
    result = plan_test("+thirsty; test.run", "", "--lcov", "out/lcov.info", "--fail-under", "60")
    assert result.out.splitlines() == [
        "file        plans  steps  branches  outcomes  total",
        "kettle.bdi    1/2    4/8       1/2       1/3  46.6%",
        "all           1/2    4/8       1/2       1/3  46.6%",
        "kettle.bdi:2: goal tea never expired",
        "kettle.bdi:2: goal tea never failed",
        "kettle.bdi:5: if (L > 1) never false",
        "kettle.bdi:8: plan @refill never ran",
        "FAILED: the coverage of plan files is 46.6%, which is under 60%",
        "1 passed",
    ]
    assert result.status == 1
    lcov = Path("out/lcov.info").read_text().splitlines()
    assert {"SF:kettle.bdi", "FNDA:0,@refill:8", "DA:4,1", "DA:8,0", "BRF:5", "BRH:2", "end_of_record"} <= set(lcov)


def test_coverage_under_xdist_adds_up_the_workers_and_counts_plain_agents():
    pytest.importorskip("xdist")
    Path("unused.asl").write_text("+!idle <- rest.")
    Path("test_levels.py").write_text(
        "import bdi, pytest\n"
        "@pytest.mark.parametrize('level', [1, 2])\n"
        "def test_tea(level):\n"
        "    agent = bdi.Agent.from_file('kettle.bdi')\n"
        "    for name in ('boil', 'pour', 'fill'): agent.action(lambda *_: True, name=name)\n"
        "    agent.believe('level', level); agent.believe('thirsty'); agent.run()\n"
    )
    result = run_pytest("-p", "xdist", "-n", "2", "--bdi-cov-source=.", "--bdi-cov-fail-under=50")
    assert "kettle.bdi    1/2    5/8       2/2       1/3" in result.stdout, result.stdout + result.stderr
    assert "unused.asl:1: plan +!idle never ran" in result.stdout
    assert result.returncode == 0


UNUSED_UPSETS = """
from bdi.testing import Scenario

def kettle(upset):
    s = Scenario.from_file("kettle.bdi")
    upset(s)
    s.run()
    s.believe("thirsty")
    s.run()

def test_typo(): kettle(lambda s: s.fail("pour(bgi)"))
def test_used(): kettle(lambda s: s.delay("pour(big)", 1))
def test_too_few(): kettle(lambda s: s.delay("boil", 1, call=2))
"""


def test_a_failure_or_delay_that_was_never_used_fails_its_own_test():
    Path("test_upsets.py").write_text(UNUSED_UPSETS)
    result = run_pytest()
    assert 's.fail("pour(bgi)") was never used: the only calls of pour were pour(big)' in result.stdout
    assert 's.delay("boil", 1, call=2) was never used: only 1 of the calls matched' in result.stdout
    assert ("2 failed, 1 passed" in result.stdout, result.stderr) == (True, "")


def test_without_pytest_it_is_a_warning_at_exit():
    script = UNUSED_UPSETS + "test_typo(); test_used()"
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert result.stderr.count("was never used") == 1


def test_what_repeats_is_folded_so_that_the_rest_is_shown(plan_test):
    ticking = "single n(N). n(0). goal tick every 10. +!tick : n(N) <- +n(N + 1); beep."
    out = plan_test("test.advance(500); +thirsty; test.advance(5000); test.assert(not had_tea)", ticking).out
    assert "500  do pour(big)" in out
    assert "lines like earlier ones, up to t=" in out
    assert "5500  do beep" in out
    assert len(out.splitlines()) < 70


def test_an_early_warning_outlasts_the_shortening_of_a_timeline(plan_test):
    prints = "; ".join(f".print({'a' * length})" for length in range(1, 99))
    out = plan_test(f"if (.nth(a, [1], _)) {{ boil }}; {prints}; test.assert(had_tea)").out
    assert "  0  WARNING .nth is taken as false" in out
    assert "lines left out" in out


@pytest.mark.parametrize("options", [[], ["-v", "--cov"]])
def test_a_closed_pipe_ends_bdi_test_quietly(options):
    Path("test_many.bdi").write_text("@a[test] +!a <- true. @b[test] +!b <- 1 == 2. @c[test] +!c <- 1 == 2.")
    reader, writer = os.pipe()
    os.close(reader)
    result = subprocess.run([sys.executable, "-m", "bdi", "test", *options], stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (result.returncode, result.stderr) == (1, b"")

"""A run is made again after an edit to anything that it depends on, and only then."""

import json
import shutil
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from bdi import LoadError
from bdi.experiments import executors, load_experiment, run_experiment

WORLD = """
import bdi
from .rules import FACTOR

class Guess(bdi.World):
    actions = {"say": 1}
    said = None
    def percepts(self, agent): return []
    def act(self, agent, action): self.said = action[1]
    def is_over(self): return self.said is not None
    def score(self, agent): return self.said * FACTOR
"""
FILES = {
    "game/__init__.py": "",
    "game/world.py": WORLD,
    "game/rules.py": "FACTOR = 1",
    "helper.py": "from tables.old.deep import NUMBER",
    "tables/old/deep.py": "NUMBER = 1",
    "spec.toml": 'world = "game.world:Guess"\nbaseline = "a"\nseeds = 1\n'
    'agents = { a = { policy = "player:make" }, b = "b.bdi" }',
    "b.bdi": '!g. +!g <- .include("more.bdi"); !speak.',
    "more.bdi": "+!speak <- say(5).",
}


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", [each for each in sys.path if each not in ("", ".")])
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    for name, text in FILES.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text)
    write_player("import helper")
    for name in project_modules():  # other tests import benchmarks/tables.py
        monkeypatch.delitem(sys.modules, name)
    yield
    for name in project_modules():
        del sys.modules[name]


def project_modules():
    return [name for name in sys.modules if name.split(".")[0] in ("game", "guess", "helper", "tables", "player")]


def write_player(statement):
    Path("player.py").write_text(f"def make(seed):\n    {statement}\n    return lambda _: ('say', helper.NUMBER)")


def sweep(spec="spec.toml"):
    """Return the scores, and how many runs were reused."""
    done = []
    with ThreadPoolExecutor(1) as executor:
        experiment = load_experiment(spec)
        results = run_experiment(experiment, "out", executor=executor, plots=False, progress=lambda *n: done.append(n))
    return [outcome.error or outcome.measures["score"] for _, _, outcome in results.runs()], done[0][0]


@pytest.mark.parametrize(
    "statement",
    [
        "import helper",
        "from tables.old import deep as helper",
        "import importlib; helper = importlib.import_module('helper')",
    ],
)
def test_editing_a_module_that_a_policy_imports(statement):
    write_player(statement)
    assert [sweep(), sweep()] == [([1, 5], 0), ([1, 5], 2)]
    Path("tables/old/deep.py").write_text("NUMBER = 2")
    assert sweep() == ([2, 5], 1)


@pytest.mark.parametrize(
    ("file", "text", "after"),
    [
        ("game/rules.py", "FACTOR = 3", ([3, 15], 0)),
        ("more.bdi", "+!speak <- say(6).", ([1, 6], 1)),
        ("unused.py", "NUMBER = 9", ([1, 5], 2)),
    ],
)
def test_editing_another_file(file, text, after):
    sweep()
    Path(file).write_text(text)
    assert sweep() == after


def test_specs_in_two_folders_each_use_the_modules_beside_them(tmp_path_factory):
    other = tmp_path_factory.mktemp("other")
    shutil.copytree(".", other, dirs_exist_ok=True)
    (other / "game/rules.py").write_text("FACTOR = 3")
    first = load_experiment("spec.toml")
    assert sweep(other / "spec.toml") == ([3, 15], 0)
    with ThreadPoolExecutor(1) as executor:
        results = run_experiment(first, "out", executor=executor, plots=False)
    assert [outcome.measures["score"] for _, _, outcome in results.runs()] == [1, 5]
    assert sweep() == ([1, 5], 2)


def test_a_folder_that_the_first_release_wrote_opens_whole(monkeypatch):
    """Commit 0c6216b wrote `results-1/out`, with two runs that failed since their score was NaN."""
    monkeypatch.setattr("importlib.metadata.version", lambda _: "0.1.0")
    old = Path(__file__).with_name("results-1")
    shutil.copytree(old, ".", dirs_exist_ok=True)
    failed = "ValueError: the measure score is nan"
    assert sweep() == ([7, failed, 3.5, failed, 5, 6, 2.5, 3.5], 6)
    for name in ("out/runs.csv", "out/summary.csv"):
        assert Path(name).read_text("utf-8") == (old / name).read_text("utf-8")
    journal = Path("out/journal.jsonl").read_text()
    assert journal.startswith((old / "out/journal.jsonl").read_text())
    assert len([json.loads(line, parse_constant=pytest.fail) for line in journal.splitlines()]) == 8 + 2


def test_a_pool_on_windows_has_at_most_61_workers(monkeypatch):
    sizes = []
    monkeypatch.setattr(executors, "_pool", lambda workers: sizes.append(workers) or ThreadPoolExecutor(1))
    jobs = list(load_experiment("spec.toml").jobs().values())[:1] * 100
    monkeypatch.setattr(executors, "sys", type("Windows", (), {"platform": "win32"}))
    assert len(list(executors.on_processes(128, jobs))) == 100
    assert sizes == [61]


def test_results_of_a_later_format_are_refused_and_left_as_they_are():
    Path("out").mkdir()
    Path("out/journal.jsonl").write_text('{"version": 2}')
    with pytest.raises(LoadError, match=r"journal\.jsonl:1:1: these results have format 2"):
        sweep()
    assert Path("out/journal.jsonl").read_text() == '{"version": 2}'

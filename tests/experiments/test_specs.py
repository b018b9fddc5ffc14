"""Mistakes in a spec, and the bundled specs."""

import csv
import re
from concurrent.futures import ThreadPoolExecutor

import pytest

from bdi.experiments import Results, load_experiment, run_experiment
from bdi.experiments.jobs import JobOutcome
from bdi.experiments.kinny_georgeff import findings

pytestmark = pytest.mark.slow


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("seeds = 4", "seeds = = 4", "spec.toml:3:9: this is not TOML"),
        ("seeds = 4", "seeds =\u00a04", "3:8: this is not TOML: Invalid value; there is a no-break space here"),
        ('"lazy"', "\u201clazy\u201d", "there is a left double quotation mark here"),
        ("baseline", "basline", "spec.toml:2:1: there is no key basline; did you mean baseline?"),
        ('baseline = "lazy"', "", "spec.toml:1:1: the spec must give baseline"),
        ('= "lazy"', '= "lasy"', "spec.toml:2:1: there is no agent lasy; did you mean lazy?"),
        ("seeds = 4", "seeds = 0", "spec.toml:3:1: seeds: give how many"),
        ("seeds = 4", "seeds = [1, 1]", "spec.toml:3:1: seeds: a seed is listed twice"),
        ("seeds = 4", "seeds = 100_000", "400,000 runs, and the limit is 200,000"),
        ("seeds = 4", 'measure = "scor"', "spec.toml:3:1: there is no measure scor; did you mean score?"),
        ("seeds = 4", 'x = "coin"', "spec.toml:3:1: there is no parameter in set or vary called coin"),
        (":Coins", ":Coin", "spec.toml:1:1: can't load the world"),
        (":lazy", ":idle", "spec.toml:6:10: can't load the policy"),
        ("policy", "polcy", "spec.toml:6:10: there is no key agents.lazy.polcy; did you mean policy?"),
        ("greedy.bdi", "gredy.bdi", "spec.toml:7:1: can't read"),
        ('"greedy.bdi"', '{ file = "greedy.bdi", believe = ["a("] }', "spec.toml:7:33: a( is not one belief"),
        ('"greedy.bdi"', '"bdi:tileworld/random.bdi"', "random.bdi:4:59: the agent has no action move/1"),
        ("coins = [", "coin = [", "has no parameter coin; did you mean coins?"),
        ("[1, 3]", '[\n  1,\n  "many",\n]', "spec.toml:10:1: coins: Input should be a valid integer"),
        ("[1, 3]", "3", "spec.toml:10:1: vary.coins: Input should be a valid list"),
        ("[1, 3]", "[3, 3]", "spec.toml:10:1: a value of coins is listed twice"),
        ("[1, 3]", "[0, 3]\n[figures.f]\nlog = true", "spec.toml:10:1: on a log scale"),
        ("[1, 3]", '[1]\n[figures."../up"]', "spec.toml:11:11: a figure's name is its file's"),
        ("[1, 3]", '[1]\n[figures.f]\nagents = ["x"]', "spec.toml:12:1: there is no agent x"),
    ],
)
def test_a_mistake_is_refused_with_its_place_before_anything_runs(lab, cli, old, new, message):
    lab.write(old, new)
    result = cli("experiment", lab.spec, "--out", lab.out)
    assert result.status == 2
    assert message in result.err
    assert not lab.out.exists()


def test_a_map_is_read_from_beside_the_spec_and_its_mistake_has_both_places(lab, cli):
    spec = 'world = "vacuum"\nbaseline = "r"\nagents.r = "bdi:vacuum/random.bdi"\nset.map = "room.txt"\n'
    lab.spec.write_text(spec)
    (lab.folder / "room.txt").write_text("H..\n.?.\n")
    result = cli("experiment", lab.spec, "--out", lab.out)
    assert result.status == 2
    assert "spec.toml:4:5: map: room.txt:2:2: " in result.err


def test_a_spec_from_windows_is_the_same_spec(lab):
    jobs = load_experiment(lab.spec).jobs()
    lab.spec.write_text(lab.spec.read_text(), encoding="utf-8-sig", newline="\r\n")
    assert list(load_experiment(lab.spec).jobs()) == list(jobs)


def test_bad_command_lines_are_refused(lab, cli):
    pytest.importorskip("matplotlib")
    assert "did you mean tileworld?" in cli("experiment", "tilewold", "--out", lab.out).err
    assert "can't write" in cli("experiment", lab.spec, "--out", lab.spec).err
    assert "--workers must be" in cli("experiment", lab.spec, "--out", lab.out, "--workers", 0).err
    pytest.importorskip("distributed")
    assert "unknown address scheme" in cli("experiment", lab.spec, "--out", lab.out, "--dask", "nonsense://x").err


def test_the_quick_tileworld_experiment_draws_every_figure(cli, tmp_path):
    pytest.importorskip("matplotlib")
    assert cli("experiment", "tileworld", "--quick", "--out", tmp_path, "--workers", 1).status == 0
    assert {f"figure-{number}.png" for number in range(1, 11)} <= {file.name for file in tmp_path.iterdir()}
    report = (tmp_path / "report.md").read_text(encoding="utf-8")
    assert set(re.findall(r"^\| Figure (\d+):", report, re.MULTILINE)) == {str(number) for number in range(1, 11)}
    assert " of 360 states" in report


@pytest.mark.parametrize(("name", "measure", "best"), [("vacuum", "score", "goal"), ("field-visit", "return", "rule")])
def test_the_other_bundled_experiments_run(name, measure, best, tmp_path):
    with ThreadPoolExecutor(1) as executor:
        results = run_experiment(load_experiment(name, quick=True), tmp_path, executor=executor, plots=False)
    assert not results.failures()
    with (tmp_path / "summary.csv").open(encoding="utf-8-sig") as file:
        means = {row["agent"]: float(row["mean"]) for row in csv.DictReader(file) if row["measure"] == measure}
    assert means[best] > means["random"]


def test_the_verdicts_follow_the_data():
    experiment = load_experiment("tileworld", quick=True)

    def verdict(bonus):
        outcomes = {}
        for point in (point for figure in experiment.figures for point in figure.points):
            value = 1 / (1 + (point.settings["gamma"] / 20) ** 2) + (bonus or 0) * (point.agent == "gone")
            measures = {} if bonus is None else {"effectiveness": value}
            outcomes |= {job.key: JobOutcome(job.key, measures) for job in point.jobs}
        return next(each.holds for each in findings(Results(experiment, outcomes)) if "disappears" in each.claim)

    assert [verdict(bonus) for bonus in (0.01, 0, -0.01, None)] == [True, False, False, None]

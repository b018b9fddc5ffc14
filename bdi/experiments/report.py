"""report.md: for each figure the baseline, each agent's number with its spread, and the data collected."""

from __future__ import annotations

import math
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from bdi.experiments.design import Figure, Point
from bdi.experiments.jobs import JobOutcome
from bdi.experiments.results import Estimate, Results, shown

_MAX_FAILURES_LISTED = 50
_VERDICTS = {True: "holds", False: "**does not hold**", None: "can't tell"}
_COVERAGE = {"states": "all_states", "pairs": "all_pairs"}


def write_report(results: Results, path: Path, has_plots: bool) -> None:
    """Write the Markdown report: a summary, the failed runs, the claims, and a table for each figure."""
    sections = [*_opening(results), *_failures(results), *_findings(results)]
    for figure in results.experiment.figures:
        sections.append(f"## {_text(figure.title or figure.name)}")
        if has_plots:
            sections.append(f"![]({figure.name}.png)")
        sections += _figure_table(results, figure)
    path.write_text("\n\n".join(sections) + "\n", encoding="utf-8", errors="backslashreplace")


def describe_failure(point: Point, seed: int, outcome: JobOutcome) -> str:
    """Return one line with a failed run's agent, parameters, seed and error."""
    return ", ".join([point.agent, *_settings(point, point.settings), f"seed {seed}: {outcome.error}"])


def _opening(results: Results) -> Iterator[str]:
    experiment, spec = results.experiment, results.experiment.spec
    yield f"# {_text(experiment.title)}"
    if experiment.is_quick:
        yield "**This is the quick version. It shows that the experiment runs, and is too small to conclude from.**"
    seconds = sum(outcome.cpu_seconds for outcome in results.outcomes.values())
    yield (
        f"{len(results.runs()):,} runs in {_text(spec.world)} took {seconds:,.0f} s of CPU, and "
        f"{len(results.failures())} failed. The measure is {_text(spec.measure)}, and the baseline is "
        f"{_text(spec.baseline)}. A ± gives the 95% interval of a mean over seeds, and sd the spread of single runs. "
        "The gain over the baseline is taken seed by seed. The data collected is the number of runs and, if the world "
        "counts them, the states and the state-action pairs that a run saw on average. Every run is in runs.csv."
    )


def _failures(results: Results) -> Iterator[str]:
    if failures := results.failures():
        yield "## Failed runs"
        yield "They are left out of the means, and the same command tries them again."
        yield "\n".join(f"- {_text(describe_failure(*failure))}" for failure in failures[:_MAX_FAILURES_LISTED])


def _findings(results: Results) -> Iterator[str]:
    if results.experiment.findings is None:
        return
    yield "## Claims"
    try:
        findings = results.experiment.findings(results)
        rows = [[_text(claim), _VERDICTS[holds], _text(evidence)] for claim, holds, evidence in findings]
    except Exception as error:
        yield _text(f"They could not be judged: {results.experiment.spec.findings} raised {error!r}")
    else:
        yield _table(["claim", "verdict", "evidence"], rows)


def _figure_table(results: Results, figure: Figure) -> Iterator[str]:
    spec = results.experiment.spec
    own = {key for point in figure.points for key in spec.agents[point.agent].set}
    first = figure.points[0]
    columns = figure.varied + sorted(
        key
        for key in own.difference(figure.varied)
        if any(point.settings.get(key) != first.settings.get(key) for point in figure.points)
    )
    if fixed := _settings(first, [key for key in first.settings if key not in columns]):
        yield _text(f"With {', '.join(fixed)}.")
    matched = [key for key in figure.varied if key not in spec.agents[spec.baseline].set]
    baselines = {tuple(_settings(point, matched)): point for point in figure.points if point.agent == spec.baseline}
    rows = []
    for point in figure.points:
        baseline, estimate = baselines.get(tuple(_settings(point, matched))), results.estimate(point)
        gain = Estimate.of_gain(results.values(point), results.values(baseline) if baseline else {})
        rows.append(
            [
                _text(point.agent),
                *(_text(shown(point.settings.get(key, ""))) for key in columns),
                _with_margin(estimate),
                _number(estimate.sd),
                "baseline" if point is baseline else _with_margin(gain),
                *(_number(results.estimate(point, measure).mean) for measure in spec.beside),
                _collected(results, point),
            ]
        )
    header = ["agent", *columns, spec.measure, "sd", "over the baseline", *spec.beside, "data collected"]
    yield _table([_text(name) for name in header], rows)


def _collected(results: Results, point: Point) -> str:
    runs = len(results.values(point))
    parts = [f"{runs} run{'s' * (runs != 1)}"]
    for seen, possible in _COVERAGE.items():
        some, every = results.estimate(point, seen), results.estimate(point, possible)
        if some.runs and every.runs:
            parts.append(f"{some.mean:.0f} of {every.mean:.0f} {seen}")
    return ", ".join(parts)


def _settings(point: Point, keys: Iterable[str]) -> list[str]:
    return [f"{key} = {shown(point.settings[key])}" for key in keys]


def _with_margin(estimate: Estimate) -> str:
    return _number(estimate.mean) + (f" ± {_number(estimate.margin)}" if estimate.runs > 1 else "")


def _number(value: float) -> str:
    if math.isnan(value):
        return ""
    return f"{value:.3g}" if 0 < abs(value) < 0.0005 else f"{value:.3f}"


def _table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in (header, ["---"] * len(header), *rows))


def _text(text: str) -> str:
    """Return the text on one line, escaped so that it is not read as Markdown or HTML."""
    return re.sub(r"[\\`*\[\]<>|&$~]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", " ".join(text.split()))

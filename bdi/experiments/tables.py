"""runs.csv, with a row for each run, and summary.csv, with a row for each point."""

from __future__ import annotations

import csv
import math
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from bdi.experiments.results import Results, shown

_OWN_COLUMNS = ("agent", "seed", "error", "measure", "mean", "sd", "margin", "runs")


def write_tables(results: Results, folder: Path) -> None:
    """Write runs.csv and summary.csv into the folder."""
    points, runs = results.points(), results.runs()
    parameters = list({key: None for point in points for key in point.settings})
    measures = list({key: None for _, _, outcome in runs for key in outcome.measures})
    # A world may use one word for a parameter and a measure, as the vacuum world does with `dirt`.
    settings = [f"parameter.{key}" if key in (*measures, *_OWN_COLUMNS) else key for key in parameters]
    measured = [f"measure.{key}" if key in _OWN_COLUMNS else key for key in measures]
    rows = (
        [point.agent, *map(point.settings.get, parameters), seed, *map(run.measures.get, measures), run.error]
        for point, seed, run in runs
    )
    _write(folder / "runs.csv", ["agent", *settings, "seed", *measured, "error"], rows)
    rows = (
        [point.agent, *map(point.settings.get, parameters), measure, *results.estimate(point, measure)]
        for point in points
        for measure in measures
    )
    _write(folder / "summary.csv", ["agent", *settings, "measure", "mean", "sd", "margin", "runs"], rows)


def _write(path: Path, header: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    # Without the BOM, Excel takes the file for the local code page.
    with path.open("w", encoding="utf-8-sig", errors="backslashreplace", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(map(_cell, header))
        writer.writerows(map(_cell, row) for row in rows)


def _cell(value: Any) -> str | float:
    """Return a CSV cell. Text that a spreadsheet might take for a formula, a number or a date gets an apostrophe."""
    if value is None or (isinstance(value, float) and math.isnan(value)):
        return ""
    if type(value) in (int, float):
        return int(value) if value % 1 == 0 else float(value)
    text = shown(value)
    return text if not text or text[0].isalpha() or text[0] in "[{" else f"'{text}"

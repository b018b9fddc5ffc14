"""Draws an experiment's figure as a PNG file: curves with error bands along a numeric axis, or else bars."""

from __future__ import annotations

import math
from pathlib import Path
from typing import Any

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure as Canvas

from bdi.experiments.design import Figure, Point
from bdi.experiments.results import Results, shown

_COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
"""Okabe and Ito's, which stay apart for the colour-blind."""
_MARKERS = "os^Dv"
_BASELINE_COLOUR = "#888888"
_MAX_TICKS = 10

Series = dict[str, list[Point]]


def draw(results: Results, figure: Figure, path: Path) -> None:
    """Save a figure as a PNG file: curves if `x` has three or more numbers, and otherwise bars."""
    spec = results.experiment.spec
    # A user's text is not to be read as TeX.
    with matplotlib.rc_context({"text.parse_math": False, "axes.spines.top": False, "axes.spines.right": False}):
        canvas = Canvas(figsize=(6.4, 4), dpi=90, layout="constrained")
        axes = canvas.subplots()
        series = _series(results, figure)
        xs = list({shown(x): x for x in (_x(figure, point) for point in figure.points)}.values())
        is_curve = len(xs) > 2 and all(type(x) in (int, float) for x in xs)
        handles = (_curves if is_curve else _bars)(axes, results, figure, series, xs)
        axes.set(xlabel=figure.x or "", ylabel=f"{spec.measure} (mean, 95% interval)", axisbelow=True)
        axes.grid(axis="y", alpha=0.3)
        canvas.suptitle(figure.title or results.experiment.title, fontsize=11, wrap=True)
        canvas.legend(handles, series, loc="outside right center", frameon=False, fontsize=9)
        canvas.savefig(path)


def _curves(axes: Axes, results: Results, figure: Figure, series: Series, xs: list[Any]) -> list[Any]:
    handles = []
    for number, unsorted in enumerate(series.values()):
        points = sorted(unsorted, key=lambda point: _x(figure, point))
        along, estimates = [_x(figure, point) for point in points], [results.estimate(point) for point in points]
        colour, marker = _colour(results, number, points), _MARKERS[number % len(_MARKERS)]
        handles += axes.plot(along, [each.mean for each in estimates], color=colour, marker=marker, markersize=3.5)
        lower, upper = ([each.mean + sign * each.margin for each in estimates] for sign in (-1, 1))
        axes.fill_between(along, lower, upper, color=colour, alpha=0.25, linewidth=0)
    if figure.log:
        axes.set_xscale("log")
        axes.minorticks_off()
        ticks = sorted(xs)[:: math.ceil(len(xs) / _MAX_TICKS)]
        axes.set_xticks(ticks, [f"{x:g}" for x in ticks])
    return handles


def _bars(axes: Axes, results: Results, figure: Figure, series: Series, xs: list[Any]) -> list[Any]:
    names, width, handles = [shown(x) for x in xs], 0.8 / len(series), []
    for number, points in enumerate(series.values()):
        places = [names.index(shown(_x(figure, point))) - 0.4 + (number + 0.5) * width for point in points]
        means, _, margins, _ = zip(*map(results.estimate, points), strict=True)
        handles.append(axes.bar(places, means, 0.9 * width, color=_colour(results, number, points)))
        axes.errorbar(places, means, margins, fmt="none", ecolor="black", elinewidth=1, capsize=2)
    axes.axhline(0, color="black", linewidth=0.6)
    axes.set_xticks(range(len(names)), [name[:24] for name in names])
    axes.tick_params(bottom=figure.x is not None)
    return handles


def _x(figure: Figure, point: Point) -> Any:
    return point.settings[figure.x] if figure.x else ""


def _series(results: Results, figure: Figure) -> Series:
    """Group the figure's points by their label in the legend: the agent, and the varied parameters other than `x`."""
    series: Series = {}
    for point in figure.points:
        pinned = results.experiment.spec.agents[point.agent].set
        keys = [key for key in figure.varied if key != figure.x and key not in pinned]
        label = "\n".join([point.agent, *(f"{key} {shown(point.settings[key])}" for key in keys)])
        series.setdefault(label, []).append(point)
    return series


def _colour(results: Results, number: int, points: list[Point]) -> str:
    is_baseline = points[0].agent == results.experiment.spec.baseline
    return _BASELINE_COLOUR if is_baseline else _COLOURS[number % len(_COLOURS)]

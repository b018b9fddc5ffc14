"""Tests each claim that Kinny and Georgeff make about their figures 1 to 10 against the Tileworld experiment's runs.

One agent is *ahead* of another at some gamma if the 95% interval of their difference, seed by seed, lies above 0. It is
*better* if it is ahead somewhere and behind nowhere.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import partial
from itertools import pairwise
from statistics import fmean

from bdi.experiments.results import Estimate, Finding, Results

Curve = dict[float, dict[int, float]]
"""Effectiveness by gamma and seed."""
Verdict = tuple[bool | None, str]

_PLANNING_TIMES = (0.5, 1, 2, 4)
_FAST = 64
"""From this gamma on, a world counts as highly dynamic."""
_SAME_SHAPE = 0.05
"""Curves are near-identical if they differ by no more than this, once one is slid onto the other."""


class _TooLittleDataError(Exception):
    """The runs are not enough to judge a claim."""


def findings(results: Results) -> list[Finding]:
    """Return a verdict and its evidence for each of the paper's claims. `bold(2)` is that agent's curve at p = 2."""
    bold, normal, cautious = (partial(_curve, results, agent) for agent in ("blind", "blind-4", "blind-1"))
    on_gone, on_nearer, on_any = (partial(_curve, results, agent) for agent in ("gone", "nearer", "any"))
    claims: dict[str, Callable[[], Verdict]] = {
        "Figure 1: in a slow world the score is perfect, and it falls towards 0 as the world speeds up": lambda: (
            _falls_to_nothing(bold(1))
        ),
        "Figure 2: the fall is steep, from 0.9 to 0.5 as gamma doubles (taken as 1.5 to 2.5 times)": lambda: (
            _falls_steeply(bold(1))
        ),
        "Figure 3: more planning time makes a bold agent worse": lambda: _in_order(_family(bold)),
        f"Figure 3: the curves differ only by an offset along the axis (within {_SAME_SHAPE})": lambda: _same_shape(
            _family(bold)
        ),
        "Figure 4: planning time costs a cautious agent more than a bold one": lambda: _descending(
            "effectiveness falls to 0.5 at a gamma that is this many times higher at p = 0.5 than at p = 4",
            {"cautious": _spacing(_family(cautious)), "bold": _spacing(_family(bold))},
        ),
        "Figure 4: a cautious agent's decline is slower": lambda: _descending(
            "at p = 1, gamma grows this many times between 0.8 and 0.2",
            {"cautious": _span(cautious(1), 0.8, 0.2), "bold": _span(bold(1), 0.8, 0.2)},
        ),
        "Figure 5: at p = 4, bold is better than normal": lambda: _better(bold(4), normal(4)),
        "Figure 5: at p = 4, normal is better than cautious": lambda: _better(normal(4), cautious(4)),
        "Figures 5 to 7: the gap between bold and cautious narrows as p falls": lambda: _descending(
            "mean gap", {f"p = {p}": _mean_gain(bold(p), cautious(p)) for p in (4, 2, 1)}
        ),
        "Figure 6: at p = 2, normal overtakes bold in fast worlds": lambda: _overtakes(normal(2), bold(2)),
        "Figure 7: at p = 1, normal overtakes bold in fast worlds": lambda: _overtakes(normal(1), bold(1)),
        "Figure 7: in the fastest world, cautious is as effective as bold": lambda: _catches_up(cautious(1), bold(1)),
        "Figure 8: reacting when the target disappears is better than blind commitment": lambda: _better(
            on_gone(2), bold(2)
        ),
        "Figure 8: also reacting to a nearer hole is better still": lambda: _better(on_nearer(2), on_gone(2)),
        "Figure 8: in slower worlds, blind commitment is better than reacting to any hole": lambda: _better(
            _slow_part(bold(2)), on_any(2)
        ),
        "Figure 8: reacting to any hole overtakes blind commitment in fast worlds": lambda: _overtakes(
            on_any(2), bold(2)
        ),
        "Figure 9: at p = 1, reacting to any hole has improved relative to blind commitment": lambda: _descending(
            "its mean gain", {f"p = {p}": _mean_gain(on_any(p), bold(p)) for p in (1, 2)}
        ),
        "Figure 10: when it sees its hole go, bold is better than normal, and nowhere worse": lambda: _better(
            on_gone(1), _curve(results, "gone-4", 1)
        ),
        "Figure 10: when it sees its hole go, bold is better than cautious, and nowhere worse": lambda: _better(
            on_gone(1), _curve(results, "gone-1", 1)
        ),
    }
    return [_judged(claim, judge) for claim, judge in claims.items()]


def _curve(results: Results, agent: str, planning_time: float) -> Curve:
    found = results.curve(agent, "gamma", planning_time=planning_time)
    if len(found) < 2 or any(len(seeds) < 2 for seeds in found.values()):
        raise _TooLittleDataError(f"too few runs of {agent} at p = {planning_time}")
    return dict(sorted(found.items()))


def _family(curve_at: Callable[[float], Curve]) -> list[Curve]:
    return list(map(curve_at, _PLANNING_TIMES))


def _judged(claim: str, judge: Callable[[], Verdict]) -> Finding:
    try:
        return Finding(claim, *judge())
    except _TooLittleDataError as error:
        return Finding(claim, None, str(error))


def _falls_to_nothing(curve: Curve) -> Verdict:
    means = list(_means(curve).values())
    never_rises = all(faster <= slower + 0.005 for slower, faster in pairwise(means))
    evidence = f"{means[0]:.3f} at gamma {min(curve)}, and {means[-1]:.3f} at {max(curve)}"
    return means[0] >= 0.995 and never_rises and means[-1] < 0.1, evidence


def _falls_steeply(curve: Curve) -> Verdict:
    evidence = f"0.9 at gamma {_crossing(curve, 0.9):.1f}, and 0.5 at {_crossing(curve, 0.5):.1f}"
    return 1.5 <= _span(curve, 0.9, 0.5) <= 2.5, evidence


def _in_order(family: list[Curve]) -> Verdict:
    halves = ", ".join(
        f"{_crossing(curve, 0.5):.1f} (p = {p})" for p, curve in zip(_PLANNING_TIMES, family, strict=True)
    )
    return all(_better(*pair)[0] for pair in pairwise(family)), f"effectiveness falls to 0.5 at gamma {halves}"


def _same_shape(family: list[Curve]) -> Verdict:
    """Judge whether the curves coincide, once each is shifted to cross 0.5 where the one with most points does."""
    finest = max(family, key=len)
    worst = 0.0
    for curve in family:
        shift = _crossing(finest, 0.5) / _crossing(curve, 0.5)
        for gamma, mean in _means(curve).items():
            for (low, above), (high, below) in pairwise(_means(finest).items()):
                if low <= gamma * shift <= high:
                    worst = max(worst, abs(above + (below - above) * math.log(gamma * shift / low, high / low) - mean))
    return worst <= _SAME_SHAPE, f"slid together, they differ by at most {worst:.3f}"


def _descending(what: str, values: dict[str, float]) -> Verdict:
    evidence = f"{what}: " + ", ".join(f"{value:.3f} ({name})" for name, value in values.items())
    return all(first > second for first, second in pairwise(values.values())), evidence


def _better(ours: Curve, theirs: Curve) -> Verdict:
    ahead, behind, evidence = _compare(ours, theirs)
    return bool(ahead) and not behind, evidence


def _overtakes(ours: Curve, theirs: Curve) -> Verdict:
    ahead, _, evidence = _compare(ours, theirs)
    if any(gamma >= _FAST for gamma in ahead):
        return True, evidence
    may_be_ahead = any(gamma >= _FAST and gain.mean > 0 for gamma, gain in _gains(ours, theirs).items())
    return None if may_be_ahead else False, evidence


def _catches_up(ours: Curve, theirs: Curve) -> Verdict:
    gamma, gain = max(_gains(ours, theirs).items())
    return gain.mean + gain.margin >= 0, f"{gain.mean:+.3f} ± {gain.margin:.3f} at gamma {gamma}"


def _compare(ours: Curve, theirs: Curve) -> tuple[list[float], list[float], str]:
    gains = _gains(ours, theirs)
    ahead = [gamma for gamma, gain in gains.items() if gain.mean > gain.margin]
    behind = [gamma for gamma, gain in gains.items() if gain.mean < -gain.margin]
    level = [gamma for gamma in gains if gamma not in ahead + behind]
    parts = [
        f"{word} at gamma " + ", ".join(f"{gamma} ({gains[gamma].mean:+.3f})" for gamma in gammas)
        for word, gammas in (("ahead", ahead), ("behind", behind), ("not told apart", level))
        if gammas
    ]
    return ahead, behind, "; ".join(parts)


def _gains(ours: Curve, theirs: Curve) -> dict[float, Estimate]:
    return {gamma: Estimate.of_gain(seeds, theirs[gamma]) for gamma, seeds in ours.items() if gamma in theirs}


def _mean_gain(ours: Curve, theirs: Curve) -> float:
    return fmean(gain.mean for gain in _gains(ours, theirs).values())


def _slow_part(curve: Curve) -> Curve:
    return {gamma: seeds for gamma, seeds in curve.items() if gamma < _FAST}


def _means(curve: Curve) -> dict[float, float]:
    return {gamma: fmean(seeds.values()) for gamma, seeds in curve.items()}


def _crossing(curve: Curve, level: float) -> float:
    """Return the gamma at which the curve first falls to the level, interpolated on a log scale."""
    for (low, above), (high, below) in pairwise(_means(curve).items()):
        if above > level >= below:
            return low * math.pow(high / low, (above - level) / (above - below))
    raise _TooLittleDataError(f"a curve does not cross {level}")


def _span(curve: Curve, upper: float, lower: float) -> float:
    return _crossing(curve, lower) / _crossing(curve, upper)


def _spacing(family: list[Curve]) -> float:
    return _crossing(family[0], 0.5) / _crossing(family[-1], 0.5)

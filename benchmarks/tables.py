"""How the benchmarks write figures, and whether each meets its goal. Tables are Markdown, ready for the docs."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from statistics import median
from typing import NamedTuple


class Claim(NamedTuple):
    """A figure with its goal. `is_met` is None if it couldn't be measured."""

    what: str
    measured: str
    goal: str
    is_met: bool | None


def figure(value: float) -> str:
    """Three digits at most."""
    return f"{value:.2f}" if value < 3 else f"{value:.1f}" if value < 10 else f"{float(f'{value:.3g}'):,.0f}"


def spread(values: Sequence[float]) -> str:
    """The median, and the range."""
    return figure(median(values)) + f" ({figure(min(values))} to {figure(max(values))})" * (len(values) > 1)


def verdict(is_met: bool | None) -> str:
    return {True: "met", False: "**missed**", None: "not measured"}[is_met]


def print_row(cells: Iterable[object]) -> None:
    print(f"| {' | '.join(map(str, cells))} |", flush=True)


def print_table(head: Sequence[str], rows: Iterable[Iterable[object]] = ()) -> None:
    """Each row as soon as it is known."""
    print()
    print_row(head)
    print("|---" * len(head) + "|")
    for row in rows:
        print_row(row)


def print_claims(claims: Iterable[Claim]) -> None:
    print_table(["what", "measured", "goal", ""], ((*claim[:3], verdict(claim.is_met)) for claim in claims))

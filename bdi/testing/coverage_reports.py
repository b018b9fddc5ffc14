"""Coverage as a table with the places that were missed, and as LCOV."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping
from itertools import groupby

from bdi.testing.coverage import KINDS, CoveragePoint, Key

Points = Mapping[Key, CoveragePoint]
Hits = Mapping[Key, int]


def percentage(points: Points, hits: Hits) -> float:
    """Return the percentage of the points that were hit. It is rounded down, so that 100 means all."""
    return 1000 * sum(hits[key] > 0 for key in points) // len(points) / 10 if points else 0


def table(points: Points, hits: Hits) -> Iterator[str]:
    """Yield a table of coverage by file, and then each point missed, unless what encloses it was missed too."""
    rows: list[tuple[str, ...]] = [("file", *KINDS, "total")]
    for name, part in [*_by_file(points), ("all", points)]:
        counts = [[hits[key] > 0 for key, point in part.items() if point.kind == kind] for kind in KINDS]
        rows.append((name, *[f"{sum(each)}/{len(each)}" for each in counts], f"{percentage(part, hits):g}%"))
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for name, *cells in rows:
        yield "  ".join([name.ljust(widths[0]), *map(str.rjust, cells, widths[1:])])
    for name, part in _by_file(points):
        for key, point in part.items():
            if not hits[key] and all(hits[outer] for outer in point.within):
                yield f"{name}:{key[1]}: {point.missed}"


def lcov(points: Points, hits: Hits) -> Iterator[str]:
    """Yield the lines of an LCOV file. Plans are its functions, and goal outcomes are branches on the goal's line."""
    for name, part in _by_file(points):
        yield f"SF:{name}"
        plans = {
            key: f"{point.name.replace(',', ';')}:{key[1]}" for key, point in part.items() if point.kind == "plans"
        }
        yield from (f"FN:{key[1]},{title}" for key, title in plans.items())
        yield from (f"FNDA:{hits[key]},{title}" for key, title in plans.items())
        yield from _totals("FN", [hits[key] for key in plans])
        branches = [key for key, point in part.items() if point.kind in ("branches", "outcomes")]
        for (line, column), arms in groupby(branches, lambda key: key[1:3]):
            yield from (f"BRDA:{line},{column},{number},{hits[key]}" for number, key in enumerate(arms))
        yield from _totals("BR", [hits[key] for key in branches])
        lines = {line: max(hits[key] for key in keys) for line, keys in groupby(part, lambda key: key[1])}
        yield from (f"DA:{line},{count}" for line, count in lines.items())
        yield from _totals("L", list(lines.values()))
        yield "end_of_record"


def _totals(prefix: str, counts: list[int]) -> list[str]:
    return [f"{prefix}F:{len(counts)}", f"{prefix}H:{sum(map(bool, counts))}"]


def _by_file(points: Points) -> Iterator[tuple[str, Points]]:
    for file, keys in groupby(sorted(points), lambda key: key[0]):
        is_here = file.startswith(os.path.realpath(os.getcwd()) + os.sep)
        yield os.path.relpath(file) if is_here else file, {key: points[key] for key in keys}

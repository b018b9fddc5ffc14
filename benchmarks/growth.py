"""What ten times the size costs in CPU time, for programs whose cost could grow with the square of their size.

Arguments choose the shapes whose names contain one of them. The exit status is 1 if any misses the goal.
"""

from __future__ import annotations

import gc
import sys
from functools import partial

from growth_shapes import SHAPES, Work
from measuring import cpu_seconds
from tables import Claim, print_claims

MAX_RATIO = 15


def seconds(work: Work, size: int) -> float:
    gc.collect()
    return cpu_seconds(partial(work, size))


def claim_of(name: str) -> Claim:
    work, size = SHAPES[name]
    work(20)  # imports, and code that is compiled once
    turns = [(seconds(work, size), seconds(work, 10 * size)) for _ in range(2)]
    short, long = map(min, zip(*turns, strict=True))
    what, ratio = f"{name}, from {size:,} to {10 * size:,}", long / short
    return Claim(what, f"{ratio:.1f} times, {long:.2f} s", f"at most {MAX_RATIO}", ratio <= MAX_RATIO)


if __name__ == "__main__":
    claims = [claim_of(name) for name in SHAPES if any(part in name for part in sys.argv[1:] or [""])]
    print_claims(claims)
    sys.exit(not all(claim.is_met for claim in claims))

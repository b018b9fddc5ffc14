"""Check the invariants on many more examples than the tests do: `python tests/lifecycle/soak.py --examples 100000`.

An example is a program from Hypothesis with one script of inputs. Compiling costs most, so a program serves many.
"""

import argparse
import collections
import logging

from hypothesis import Phase, given, seed, settings, strategies
from oracle import play
from random_programs import programs
from test_invariants import THOROUGH, scripts_for

PROGRAMS_IN_A_BATCH = 100


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--examples", type=int, default=10_000)
    parser.add_argument("--scripts", type=int, default=20, help="for each program")
    parser.add_argument("--seed", type=int, default=0, help="of the first batch")
    options = parser.parse_args()
    logging.disable()
    counts, seen = collections.Counter(), set()

    def check(program, number):
        traces = play(program, scripts_for(program, number, options.scripts))
        seen.add(hash(str(program)))
        counts.update(examples=len(traces), ran_away=traces.count(None), events=sum(map(len, filter(None, traces))))

    batch = options.seed
    while counts["examples"] < options.examples:
        batched = settings(THOROUGH, max_examples=PROGRAMS_IN_A_BATCH, phases=[Phase.generate])
        seed(batch)(batched(given(programs(), strategies.integers(0, 2**32))(check)))()
        print(f"batch {batch}: {len(seen)} different programs, {dict(counts)}", flush=True)
        batch += 1


if __name__ == "__main__":
    main()

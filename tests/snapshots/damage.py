"""Snapshots with one thing wrong in them, and a checksum that matches.

For a long search, run this file with a first and a last seed.
"""

import json
import logging
import random
import re
import sys
import traceback
import zlib
from pathlib import Path

from broken_runs import Run
from random_programs import apply_input, random_program, random_script

import bdi

SAMPLES = Path(__file__).parent / "samples"
PYTHON_ERROR = re.compile(r"[A-Z]\w+Error: ")
ODD_VALUES = [None, True, 0, -1, 7, 10**6, 10**400, 0.5, -1e300, float("nan"), float("inf"), "", "x", [], [1], {}]


def sealed(state):
    text = json.dumps(state, sort_keys=True, separators=(",", ":"))
    return f'{{"format":"bdi snapshot","version":2,"checksum":{zlib.crc32(text.encode())},"state":{text}}}'


def paths_in(value, path=()):
    """Of the 624 numbers of a random state, and of other long arrays of numbers, only the first few."""
    items = value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ()
    for key, item in items:
        if not (isinstance(key, int) and key > 5 and isinstance(item, int)):
            yield (*path, key)
            yield from paths_in(item, (*path, key))


def at(value, path):
    for key in path:
        value = value[key]
    return value


class Damager:
    def __init__(self, snapshot):
        self._text = snapshot
        self._paths = list(paths_in(json.loads(snapshot)["state"]))
        self._by_section = {}
        for path in self._paths:
            self._by_section.setdefault(path[2] if path[0] == "agents" and path[2:] else path[0], []).append(path)

    def damaged(self, chance):
        """The text, and what was done to it."""
        state, other = json.loads(self._text)["state"], json.loads(self._text)["state"]
        path = chance.choice(chance.choice([self._paths, *[chance.choice(list(self._by_section.values()))]]))
        holder, key = at(state, path[:-1]), path[-1]
        way = chance.choice(["delete", "odd", "odd", "nudge", "borrow", "borrow alike"])
        if way == "delete":
            del holder[key]
            return sealed(state), f"{path} deleted"
        if way == "nudge" and type(holder[key]) in (bool, int, float):
            holder[key] = not holder[key] if type(holder[key]) is bool else holder[key] + chance.choice([-2, -1, 1, 2])
        elif way == "odd":
            holder[key] = chance.choice(ODD_VALUES)
        else:
            donors = self._paths if way == "borrow" else [each for each in self._paths if each[-1] == key]
            holder[key] = at(other, chance.choice(donors))
        return sealed(state), f"{path} = {holder[key]!r:.80}"


def run_to_damage(chance):
    """A sample or a random program, stopped after some cycle."""
    sample = chance.choice(["program.bdi", "team.bdi", None, None])
    program = random_program(chance)
    library = bdi.load(SAMPLES / sample) if sample else bdi.parse(str(program))
    run = Run(library, is_broken=False, names=("boss", "clerk", "spare") if sample == "team.bdi" else ("agent",))
    for _, kind, argument in [] if sample else random_script(chance, program):
        go_on(run.system, chance.randrange(3))
        apply_input(run.system.agents["agent"], kind, argument)
    go_on(run.system, chance.randrange(50 if sample else 4))
    return run


def go_on(system, cycles):
    """By steps, since it may have been given endless work."""
    for _ in range(cycles):
        if not system.step():
            system.clock.advance(1)


def check_damaged(seed, count):
    """Return how many of the damaged snapshots were refused."""
    chance, refusals = random.Random(seed), 0
    run = run_to_damage(chance)
    damager = Damager(run.system.snapshot())
    for _ in range(count):
        text, what = damager.damaged(chance)
        system = run.new_system()
        before = system.snapshot()
        run.events.clear()
        try:
            try:
                system.restore(text)
            except bdi.SnapshotError as error:
                refusals, message = refusals + 1, str(error)
            else:
                system.snapshot()
                go_on(system, 150)
                assert not [each for each in run.events if each.kind == "failure" and PYTHON_ERROR.match(each.message)]
                run.new_system().restore(system.snapshot())
                continue
            assert re.search("damaged at state|agent|is not in the snapshot", message)
            assert system.snapshot() == before
        except Exception as error:
            error.add_note(what)
            raise
    return refusals


if __name__ == "__main__":
    logging.disable()
    for seed in range(*map(int, sys.argv[1:])):
        try:
            check_damaged(seed, 40)
        except Exception as error:
            print(
                seed,
                traceback.extract_tb(error.__traceback__)[-1].name,
                f"{error!r:.200}",
                *error.__notes__,
                file=sys.stderr,
            )

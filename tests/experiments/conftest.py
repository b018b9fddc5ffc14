import csv
import itertools
import sys
from pathlib import Path

import pytest

COINS = """
import os
import random
import time
from pathlib import Path

import bdi

class Settings(bdi.Parameters):
    coins: int = 3
    label: str = ""
    trouble: str = ""

class Coins(bdi.World):
    parameter_model = Settings
    actions = {"take": 0}

    def __init__(self, seed=0, **parameters):
        super().__init__(seed, **parameters)
        self.left, self.won, self.random = self.parameters.coins, 0, random.Random(seed)

    def percepts(self, agent):
        return [("left", self.left)]

    def act(self, agent, action):
        self.left -= 1
        self.won += self.random.randint(1, 100)
        return True

    def is_over(self):
        trouble = self.parameters.trouble if self.seed == 2 and self.won else ""
        if trouble == "raise":
            raise KeyError("=no coin")
        if trouble == "die":
            os._exit(9)
        if trouble.endswith(".once") and not Path(trouble).exists():
            Path(trouble).write_text(str(os.getpid()))
            time.sleep(120)
        return not self.left

    def score(self, agent):
        return self.won

def lazy(seed):
    return lambda percepts: None

def claims(results):
    curve = results.curve("greedy", "coins")
    return [("more coins win more", curve[3][0] > curve[1][0], "seed 0")]
"""

SPEC = """\
world = "{module}:Coins"
baseline = "lazy"
seeds = 4

[agents]
lazy = { policy = "{module}:lazy" }
greedy = "greedy.bdi"

[vary]
coins = [1, 3]
"""
_serials = itertools.count()


class Lab:
    """A user's folder with a world, an agent that has an include, and a spec."""

    def __init__(self, folder):
        self.module = f"coins{next(_serials)}"
        self.folder, self.spec, self.out = folder, folder / "spec.toml", folder / "out"
        (folder / f"{self.module}.py").write_text(COINS)
        (folder / "greedy.bdi").write_text('{ include("taking.bdi") }\n!grab.\n')
        (folder / "taking.bdi").write_text("+!grab <- take; !grab.\n")
        self.write()

    def write(self, old="", new="", more=""):
        self.spec.write_text((SPEC.replace(old, new) + more).replace("{module}", self.module), encoding="utf-8")

    def rows(self, name="runs.csv", out=None):
        with Path(out or self.out, name).open(encoding="utf-8-sig", newline="") as file:
            return list(csv.DictReader(file))

    def journal(self):
        return (self.out / "journal.jsonl").read_text().splitlines()


@pytest.fixture
def lab(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    return Lab(tmp_path)

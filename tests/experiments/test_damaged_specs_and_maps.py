"""Whatever is done to a spec or a map, reading it gives a result or an error with a place."""

import random
import re

import pytest

import bdi
from bdi.experiments import load_experiment
from bdi.worlds.vacuum import Vacuum

pytestmark = pytest.mark.slow

SPEC = """title = "Rooms"
world = "vacuum"
baseline = "random"
seeds = 2
until = 50
beside = ["ideal"]
set = { width = 3, height = 3 }
vary.dirt = [0.2, 0.5]
quick = { seeds = [1], vary = { shape = ["l"] } }
[agents]
random = "bdi:vacuum/random.bdi"
timid = { file = "bdi:vacuum/reflex.bdi", believe = ["timid"], set = { furniture = 0.1 } }
[figures.one]
x = "dirt"
log = true
agents = ["timid"]
"""
MAP = "######\n#H..*#\n#.##.#\n#*...#\n######\n"
VALUE = re.compile(r'"[^"\n]*"|\[[^\[\]\n]*\]$|\b[\d.]+\b|\w+', re.MULTILINE)
ODD_VALUES = ['""', '"\\u0000"', '"."', '"a:b"', '"bdi:"', "0", "-1", "1e999", "nan", "9" * 5000, "true", "[]", "[[]]"]
ODD_VALUES += ["{}", "[{}]", "1979-05-27", "07:32:00", '"' + "x" * 5000 + '"', "[" * 2000, "map", "seed", "findings"]
ODD_CHARACTERS = '\0\t\r\n "=[]{}.,#H*\u00a0\ufeff\u2028'


def damaged(text, chance):
    if chance.random() < 0.7 and (values := list(VALUE.finditer(text))):
        start, end = chance.choice(values).span()
        return text[:start] + chance.choice([chance.choice(ODD_VALUES), chance.choice(values)[0]]) + text[end:]
    start = chance.randrange(len(text))
    return text[:start] + chance.choice(ODD_CHARACTERS) * chance.randrange(3) + text[start + chance.randrange(3) :]


def refusal_of_spec(seed, path):
    chance = random.Random(seed)
    path.write_text(damaged(SPEC, chance), encoding="utf-8")
    try:
        load_experiment(path, quick=chance.random() < 0.5).jobs()
    except bdi.LoadError as error:
        return error
    return None


def test_a_damaged_spec_is_read_or_refused_with_its_line(tmp_path):
    refusals = {seed: refusal_of_spec(seed, tmp_path / "spec.toml") for seed in range(200)}
    assert [seed for seed, error in refusals.items() if error and not (error.file and error.line)] == []
    assert 0 < list(refusals.values()).count(None) < 100


@pytest.mark.parametrize("seed", range(3))
def test_a_damaged_map_is_a_room_or_is_refused_with_its_line(tmp_path, seed):
    chance, path, refusals = random.Random(seed), tmp_path / "room.txt", []
    for _ in range(100):
        path.write_text(damaged(MAP, chance), encoding="utf-8")
        try:
            world = Vacuum(map=str(path))
        except ValueError as error:
            refusals.append(str(error))
        else:
            world.join("a")
            assert world.measures("a")["dirt"] == world.picture().count("*") or "H" not in path.read_text("utf-8")
    assert 0 < len(refusals) < 100
    assert [each for each in refusals if not re.search(r"room\.txt:\d+:\d+: ", each)] == []

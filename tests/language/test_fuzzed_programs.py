"""Any text gives a program that compiles, or an error that says where."""

import random

import lark
import pytest
from fuzzing import PIECES, loads, mutated, random_text

import bdi
from bdi.host.jason_projects import read_project
from bdi.language import parser
from bdi.language.lexer import KeptToken
from bdi.language.loader import parse_library
from bdi.language.syntax_errors import explain

pytestmark = pytest.mark.slow

PROJECT = """MAS m { // agents
    infrastructure: Local(pool, 4)
    environment: my.World(1, "a", [b, c(2)]) at "host"
    agents: bob [beliefs="p(1), q", goals="g", verbose=2] #2; ann bob.asl; eve "bob.asl";
    aslSourcePath: "src/asl";
}"""


@pytest.mark.parametrize("first", [0, 400, 800])
def test_random_text_loads_or_is_refused_with_a_place(first):
    loaded = sum(loads(random_text(seed)) for seed in range(first, first + 400))
    assert 80 < loaded < 320


def test_the_quick_lexer_and_the_shortcuts_agree_with_plain_lark():
    plain = parser.build_parser("plain", transformer=parser._Nodes())

    def by_plain_lark(text):
        try:
            return plain.parse(text)
        except lark.UnexpectedInput as error:
            raise explain(error, text) from None

    def comparable(part):
        if isinstance(part, lark.Token | KeptToken):
            return part.type, part.value, part.line, part.column
        return list(map(comparable, part)) if isinstance(part, list | tuple) else part

    def outcome(parse, text):
        try:
            return comparable(parse(text))
        except bdi.LoadError as error:
            return str(error)

    for text in map(random_text, range(2000, 2900)):
        assert outcome(parser.parse_items, text) == outcome(by_plain_lark, text), text


def test_what_the_loader_makes_without_validation_is_valid():
    checked = 0
    for text in map(random_text, range(3000, 3600)):
        try:
            library = parse_library(text)
        except bdi.LoadError:
            continue
        assert repr(bdi.Library.model_validate(library.model_dump(warnings="error"))) == repr(library)
        checked += 1
    assert checked > 150


def test_a_mutated_project_loads_or_is_refused_with_a_place(tmp_path):
    (tmp_path / "bob.asl").write_text("+!g.")
    project, pieces = tmp_path / "m.mas2j", [*PIECES, "agentClass", "directives", "classpath", "a" * 300, "9" * 5000]
    agents, places = [], []
    for seed in range(400):
        project.write_text(mutated(random.Random(seed), PROJECT, pieces), encoding="utf-8")
        try:
            agents.append(read_project(project).agents)
        except bdi.LoadError as error:
            places.append((error.file, error.line > 0))
    assert len(agents) > 20
    assert set(places) == {(str(project), True)}

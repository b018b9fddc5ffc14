"""The Pygments lexer, the TextMate grammar and the glossary, held to the language's own words."""

import json
import re
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
from pygments.token import Comment, Keyword, Name, Number, Operator, String, Text

import bdi
from bdi.language.goal_patterns import ARITIES
from bdi.language.loader import DIRECTIVES
from bdi.model.definitions import KINDS
from bdi.tools.format.tokens import concrete_parser
from bdi.tools.lsp import glossary
from bdi.tools.lsp.highlighting import BdiLexer
from bdi.tools.lsp.outline import FileOutline, Kind

ROOT = Path(__file__).parents[3]
EXTENSION = ROOT / "editors/vscode"
DECLARATIONS = KINDS.keys() - {"plan"}
CLAUSES = {word for model in KINDS.values() for word in model.CLAUSES}
DIRECTIVE_WORDS = {*DIRECTIVES, "begin", "end"} - ARITIES.keys()


def grammars_words():
    patterns = [each.pattern.value for each in concrete_parser().terminals if each.pattern.value.endswith(r"\b")]
    return {word for pattern in patterns for word in re.findall(r"[a-z]{2,}", pattern)}


def lexed(text):
    return [(kind, word) for _, kind, word in BdiLexer().get_tokens_unprocessed(text) if word.strip()]


def test_the_glossary_has_every_word_and_no_other():
    assert glossary.DECLARATIONS.keys() == DECLARATIONS
    assert glossary.CLAUSES["goal"]["retry"] == (
        "`retry N`, `retry forever`: when every plan has failed, start over up to N times. "
        "Its value is at least 0. Default: 0."
    )


def test_finding_the_lexer_imports_no_model():
    program = "import sys, bdi.tools.lsp.highlighting; sys.exit('pydantic' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", program], check=False).returncode == 0


@pytest.mark.parametrize(("clause", "words"), glossary.CLAUSE_VALUES.items())
def test_the_glossary_has_the_words_that_a_clause_takes(clause, words):
    start = {"commit": "motive m", "resume": "+!g"}.get(clause, "goal g")
    with pytest.raises(bdi.LoadError) as refusal:
        bdi.parse(f"{start} {clause} {words[0]}x.")
    assert refusal.value.cause.removesuffix(" or a number") == f"{clause} takes {' or '.join(words)}"


def test_the_textmate_grammar_has_the_languages_words():
    rules = json.loads((EXTENSION / "bdi.tmLanguage.json").read_text(encoding="utf-8"))["patterns"]
    patterns = {rule.get("name") or rule["captures"]["1"]["name"]: rule.get("match") for rule in rules}

    def listed(scope):
        return set(re.match(r"\\b\((.*?)\)", patterns[f"{scope}.bdi"])[1].split("|"))

    assert listed("storage.type") == DECLARATIONS
    assert listed("keyword.other.clause") == CLAUSES
    assert listed("keyword.control") | listed("keyword.operator.word") == grammars_words()
    assert set(re.findall(r"[a-z_]{3,}", patterns["keyword.control.directive.bdi"])) == DIRECTIVE_WORDS


def test_the_extension_names_files_that_are_there():
    manifest = json.loads((EXTENSION / "package.json").read_text(encoding="utf-8"))
    ((language,), (grammar,)) = manifest["contributes"]["languages"], manifest["contributes"]["grammars"]
    assert json.loads((EXTENSION / grammar["path"]).read_text(encoding="utf-8"))["scopeName"] == grammar["scopeName"]
    assert json.loads((EXTENSION / language["configuration"]).read_text(encoding="utf-8"))["comments"]
    assert (EXTENSION / manifest["main"]).is_file()


def test_the_lexer_has_the_languages_words():
    for word in DECLARATIONS | CLAUSES | grammars_words():
        assert lexed(f"{word} a")[0][0] in (Keyword, Keyword.Declaration, Operator.Word), word
    for word in DIRECTIVE_WORDS:
        rest = {"begin": " dg(g)", "end": ""}.get(word, "(a)")
        assert lexed(f"{{ {word}{rest} }}")[1] == (Keyword.Namespace, word)


def test_the_entry_point_names_the_lexer():
    points = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]["entry-points"]
    assert points["pygments.lexers"] == {"bdi": f"{BdiLexer.__module__}:{BdiLexer.__name__}"}


def test_a_plan_in_colours():
    tokens = lexed('@l +!go(Ét) : cost(1) cost 0.5 <- .print("a // b"). // done')
    assert [each for each in tokens if each[1] not in "().:"] == [
        *[(Name.Decorator, "@l"), (Operator, "+!"), (Name.Function, "go"), (Name.Variable, "Ét")],
        *[(Name, "cost"), (Number, "1"), (Keyword, "cost"), (Number, "0.5"), (Operator, "<-")],
        *[(Name.Builtin, ".print"), (String, '"a // b"'), (Comment.Single, "// done")],
    ]


@pytest.mark.slow
def test_in_the_bundled_plans_the_lexers_keywords_are_the_parsers():
    for path in [
        *ROOT.glob("bdi/plans/**/*.bdi"),
        *ROOT.glob("examples/**/*.bdi"),
        *ROOT.glob("tests/tools/format/*.bdi"),
    ]:
        text = path.read_text(encoding="utf-8")
        tokens = list(BdiLexer().get_tokens_unprocessed(text))
        assert "".join(word for *_, word in tokens) == text
        assert Text not in {kind for _, kind, _ in tokens}
        coloured = {(at, word) for at, kind, word in tokens if kind in (Keyword, Keyword.Declaration)}
        parsed = {
            (each.start, each.name)
            for each in FileOutline(text).mentions
            if each.kind in (Kind.CLAUSE, Kind.DECLARATION)
        }
        assert {word for _, word in coloured ^ parsed} <= set(glossary.BLOCKS), path


def test_a_field_is_read_from_a_variable():
    assert lexed("Order.customer.name") == [(Name.Variable, "Order"), (Name.Attribute, ".customer.name")]
    mentions = FileOutline("+!g(Order) <- pay(Order.amount).").mentions
    assert [(each.name, each.end - each.start) for each in mentions if each.kind is Kind.VARIABLE] == [("Order", 5)] * 2

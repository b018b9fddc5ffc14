"""`bdi lsp`, as an editor sees it. In the texts, ‸ is the cursor."""

import pytest

from bdi.tools.check.check import findings_in

pytestmark = pytest.mark.slow

ROVER = """\
single at(Place).
resource arm.
at(base). rock(r1).
motive explore priority 0.5.

// Takes a sample.
goal sample(Rock) for explore when rock(Rock) target sampled(Rock).
+!sample(Rock) : near(Rock) uses arm <- grab(Rock); +sampled(Rock).
+!sample(Rock) <- !go(Rock); .drop_desire(go(_)); !sample(Rock).
-!sample(Rock) <- .print(Rock).
near(Rock) :- at(Rock).
+!go(Place) <- -+at(Place).
+!go.
"""


def at(text, before):
    assert before.replace("‸", "") in text
    return text.replace(before.replace("‸", ""), before, 1)


def shown(editor, locations):
    """Each as `line: text`, with the file's name before it if that is another."""
    return [
        f"{'' if each.uri == editor.uri else each.uri.rpartition('/')[2] + ':'}{each.range.start.line + 1}: "
        + editor.parted(each.uri, each.range)[1]
        for each in locations or ()
    ]


def definitions(editor):
    return shown(editor, editor.ask("definition", "DefinitionParams", position=editor.cursor))


def references(editor, with_definitions=True):
    context = editor.types.ReferenceContext(with_definitions)
    return shown(editor, editor.ask("references", "ReferenceParams", position=editor.cursor, context=context))


def hover(editor):
    answer = editor.ask("hover", "HoverParams", position=editor.cursor)
    return answer and answer.contents.value


def completions(editor):
    return editor.ask("completion", "CompletionParams", position=editor.cursor)


def reformatted(editor):
    edits = editor.ask("formatting", "DocumentFormattingParams", options=editor.types.FormattingOptions(4, True))
    if not edits:
        return None
    (edit,) = edits
    before, _, after = editor.parted(editor.uri, edit.range)
    return before + edit.new_text + after


# Findings


def test_findings_follow_the_typing(editor, folder):
    path = folder / "a.bdi"
    editor.open(path, "!go.\n+!go <- .print(1")
    (error,) = editor.diagnostics(editor.version)
    assert (error.severity, error.code, error.range.start.line) == (1, "load-error", 1)
    editor.open(path, "!go.\n+!go <- .print(1).")
    assert editor.diagnostics(editor.version) == []


def test_the_findings_are_those_of_bdi_check(editor, folder):
    path, text = folder / "a.bdi", "!go.\n+!go <- !wlak(1).\n+!walk(Far) <- .print(Near).\n"
    editor.open(path, text)
    found = [(each.range.start.line + 1, each.code, each.message) for each in editor.diagnostics(editor.version)]
    assert found == [(each.line, each.name, each.message) for each in findings_in(path, text)]
    assert len(found) >= 2


def test_closing_a_file_clears_its_findings(editor, folder):
    editor.open(folder / "a.bdi", "a(")
    assert editor.diagnostics(editor.version)
    editor.close(editor.uri)
    assert editor.diagnostics(None) == []


def test_a_mistake_in_an_included_file_shows_on_the_include_until_it_is_saved(editor, folder):
    (folder / "middle.bdi").write_text('{ include("inner.bdi") }')
    inner = folder / "inner.bdi"
    inner.write_text("\n\nbad(.")
    editor.open(folder / "main.bdi", '// main\n{ include("middle.bdi") }')
    (error,) = editor.diagnostics(editor.version)
    assert editor.parted(editor.uri, error.range)[1] == '"middle.bdi"'
    assert error.message.startswith("inner.bdi:3:5: ")
    assert shown(editor, [error.related_information[0].location]) == ["inner.bdi:3: ."]
    inner.write_text("")
    editor.save(inner.as_uri())
    assert editor.diagnostics(editor.version) == []


def test_a_buffer_that_has_no_file(editor):
    editor.open("untitled:Untitled-1", "!g‸o. +!go <- a(")
    assert [each.code for each in editor.diagnostics(editor.version)] == ["load-error"]
    assert definitions(editor) == ["1: go"]


# Definitions and references


@pytest.mark.parametrize(
    ("cursor", "expected"),
    [
        ("; !sam‸ple", ["7: sample", "8: sample", "9: sample"]),
        ("!go‸(Rock)", ["12: go"]),
        ("desire(‸go", ["12: go"]),
        (": ne‸ar", ["11: near"]),
        (":- a‸t", ["1: at", "3: at"]),
        ("target s‸ampled", ["8: sampled"]),
        ("for ex‸plore", ["4: explore"]),
        ("uses a‸rm", ["2: arm"]),
        ("-+at(Pl‸ace", ["12: Place"]),
        ("gr‸ab", []),
        ("Takes a sam‸ple", []),
    ],
)
def test_go_to_definition(editor, folder, cursor, expected):
    editor.open(folder / "rover.bdi", at(ROVER, cursor))
    assert definitions(editor) == expected


def test_references_tell_goals_from_beliefs_and_arities_apart(editor, folder):
    editor.open(folder / "a.bdi", "g(1).\n!‸g(1).\n+!g(X) : g(X)\n <- !g;\n.suspend(g(X));\n+note(g(X)).\n-!g(_).")
    assert references(editor) == ["2: g", "3: g", "5: g", "7: g"]
    assert references(editor, with_definitions=False) == ["2: g", "5: g", "7: g"]


def test_a_variables_references_stay_in_its_plan_and_sub_plans(editor, folder):
    editor.open(folder / "a.bdi", "+!f(X).\n+!g(‸X)\n <- a(X). {\n+b(X). }\n+!h(X).")
    assert references(editor) == ["2: X", "3: X", "4: X"]


def test_namespaces_and_strong_negation_tell_names_apart(editor, folder):
    editor.open(folder / "a.bdi", "one::p.\ntwo::p.\n~p.\n+!g : one::‸p.")
    assert definitions(editor) == ["1: p"]


def test_across_includes_in_both_directions(editor, folder):
    (folder / "parts").mkdir()
    (folder / "parts/walking.bdi").write_text('{ include("../main.bdi") }\n+!walk(X) : road(X).')
    (folder / "main.bdi").write_text('{ include("parts/walking.bdi") }\nroad(1).\n!walk(1).')
    (folder / "unrelated.bdi").write_text("!walk(2). road(2).")
    editor.open(folder / "main.bdi", '{ include("parts/walking.bdi") }\nroad(1).\n\n!wa‸lk(1).')
    assert definitions(editor) == ["walking.bdi:2: walk"]
    editor.open(folder / "parts/walking.bdi", "+!wa‸lk(X) : road(X).")
    assert references(editor) == ["1: walk", "main.bdi:4: walk"]
    editor.open(folder / "parts/walking.bdi", "+!walk(X) : ro‸ad(X).")
    assert definitions(editor) == ["main.bdi:2: road"]


@pytest.mark.parametrize(
    ("name", "expected"),
    [("$bdi/cooperation/satisfy.bdi", ["satisfy.bdi:1: "]), ("absent.bdi", []), ("$jar/a.asl", []), ("\\0", [])],
)
def test_an_include_leads_to_its_file(editor, folder, name, expected):
    editor.open(folder / "a.bdi", f'{{ include("‸{name}") }}')
    assert definitions(editor) == expected


@pytest.mark.parametrize(
    "broken", ["+!b <- a(1, ", "+!b <- a", 'b("open', "goal b when", "/* b", "@", "+!b <- if", "}"]
)
def test_a_mistake_hides_nothing_around_it(editor, folder, broken):
    editor.open(folder / "a.bdi", f"+!g(1).\n{broken}\n+!g(2).\n!‸g(3).\n{broken}")
    assert definitions(editor) == ["1: g", "3: g"]


# Hover


@pytest.mark.parametrize(
    ("cursor", "expected"),
    [
        (
            "; !sam‸ple",
            "```bdi\n// Takes a sample.\ngoal sample(Rock) for explore when rock(Rock) target sampled(Rock).\n"
            "+!sample(Rock) : near(Rock) uses arm\n+!sample(Rock)\n```",
        ),
        (": ne‸ar", "```bdi\nnear(Rock) :- at(Rock).\n```"),
        ("pri‸ority", "`priority P`: the rank of its goals"),
        ("us‸es", "`uses R, ...`: resources that the plan holds"),
        ("sin‸gle", "`single B`"),
        (".pr‸int", "`.print("),
    ],
)
def test_hover(editor, folder, cursor, expected):
    editor.open(folder / "rover.bdi", at(ROVER, cursor))
    assert hover(editor).startswith(expected)


def test_there_is_no_hover_for_what_nothing_defines(editor, folder):
    editor.open(folder / "rover.bdi", at(ROVER, "gr‸ab"))
    assert hover(editor) is None


def test_a_hover_is_short_and_its_code_stays_code(editor, folder):
    editor.open(folder / "a.bdi", '‸note("```").\n' + "note(1).\n" * 20)
    assert hover(editor) == '````bdi\nnote("```").\n' + "note(1).\n" * 7 + "````\n\nand 13 more"


# Completion


@pytest.mark.parametrize(
    ("typed", "offered", "not_offered"),
    [
        ("+!new <- !unplanned; !‸", {"sample", "go"}, {"at", ".print", "unplanned"}),
        ("!unplanned. +!‸", {"unplanned"}, {"at"}),
        ("+!new <- !sa‸; a.", {"sample"}, {"sa", "sampled"}),
        ("+!new(Who) : at(Where) & ‸", {"near", "rock", "Who", "Where", ".member"}, {"go", "Rock", ".wait"}),
        ("+!new <- if (a) { for (b) { ‸", {"grab", ".wait", "while"}, {"near"}),
        ("+!new <- .pr‸", {".print", ".println"}, {"grab"}),
        ("+!new <- X = math.‸", {"math.sqrt"}, {".print"}),
        ("+!new <- -+‸", {"at"}, {"go"}),
        ("+!new <- .findall(X, ‸", {"rock", "X"}, {"go"}),
        ("+!new : a cost 1 ‸", {"uses", "ensures"}, {"cost", "deadline"}),
        ("+!new uses ‸", {"arm"}, {"at"}),
        ("+!new resume ‸", {"continue", "restart"}, {"at"}),
        ("goal new\n    dead‸", {"deadline"}, {"cost"}),
        ("goal new for ‸", {"explore"}, {"arm"}),
        ("go‸", {"goal", "motive", "rock"}, {".print"}),
        ("{ ‸", {"include", "begin"}, {"at"}),
        ("+!new(Who) <- a b; ‸", {"go", "at", "Who"}, set()),
    ],
)
def test_completion_in_text_that_does_not_parse(editor, folder, typed, offered, not_offered):
    editor.open(folder / "rover.bdi", ROVER.replace("-!sample", f"{typed}\n-!sample"))
    labels = {item.label for item in completions(editor)}
    assert offered <= labels
    assert not labels & not_offered


@pytest.mark.parametrize("typed", ["// a ‸", "/* a\n‸", '+!g <- .print("a ‸', "a(1).‸", "done.‸", "+!g <- X = 1.‸"])
def test_no_completion_in_prose_or_at_a_full_stop(editor, folder, typed):
    editor.open(folder / "a.bdi", ROVER + typed)
    assert not completions(editor)


# Symbols and formatting


def test_document_symbols(editor, folder):
    editor.open(folder / "a.bdi", "resource arm.\nat(1).\n@l\n+!g(X) : c\n <- a. {\n    +b <- c.\n}\n+!h <- (")
    symbols = editor.ask("document_symbol", "DocumentSymbolParams")
    assert [each.name for each in symbols] == ["resource arm", "at(1)", "@l +!g(X) : c", "+!h"]
    assert [editor.parted(editor.uri, each.selection_range)[1] for each in symbols] == ["arm", "at", "g", "h"]
    assert [each.name for each in symbols[2].children] == ["+b"]


def test_formatting(editor, folder):
    editor.open(folder / "a.bdi", "a.\n+!g:b<-c.\nd.\n")
    assert reformatted(editor) == "a.\n+!g : b <- c.\nd.\n"
    for left_alone in ("a.\n", "+!g:b<-"):
        editor.open(folder / "a.bdi", left_alone)
        assert reformatted(editor) is None


# Positions


def check_positions(editor, path, start, line_end):
    def text(body):
        return f'{start}+!café("😀😀"). /* \u2028 \f */{line_end}+!go <- .print("é😀😀");{body}{line_end}'

    editor.open(path, text(' !caf‸é("😀").'))
    assert definitions(editor) == ["1: café"]
    assert references(editor) == ["1: café", "2: café"]
    editor.open(path, text(' !caf‸ ("😀").'))
    (choice,) = [each for each in completions(editor) if each.label == "café"]
    assert editor.parted(editor.uri, choice.text_edit.range)[1] == "caf"
    editor.open(path, text(" .pritn(1)."))
    assert ".pritn" in [editor.parted(editor.uri, each.range)[1] for each in editor.diagnostics(editor.version)]
    editor.open(path, text(f'{line_end}a( "😀" ).'))
    first = text("").partition(line_end)[0]
    assert reformatted(editor) == line_end.join([first, "+!go", ' <- .print("é😀😀");', '    a("😀").', ""])


@pytest.mark.parametrize("start", ["", "\ufeff"])
@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_positions_in_utf16(editor, folder, start, line_end):
    check_positions(editor, folder / "a.bdi", start, line_end)


def test_positions_in_utf8(utf8_editor, tmp_path):
    check_positions(utf8_editor, tmp_path / "a.bdi", "\ufeff", "\r\n")


def test_a_position_past_the_end_is_the_end(editor, folder):
    editor.open(folder / "a.bdi", "+!go.\n!go")
    for line, character in [(1, 99), (99, 0)]:
        editor.cursor = editor.types.Position(line, character)
        assert definitions(editor) == ["1: go"]


def test_without_pygls_it_says_what_to_install(cli, monkeypatch):
    monkeypatch.setattr("bdi.cli.commands.lsp.find_spec", lambda name: None)
    result = cli("lsp")
    assert result.status == 2
    assert "lsp extra" in result.err

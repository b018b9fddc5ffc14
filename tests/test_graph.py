"""`bdi graph`, read back from its DOT output."""

import html
import re
import shutil
import subprocess
from pathlib import Path
from xml.etree import ElementTree

import pytest

import bdi

HOSTILE = r"""
    +!say("\"]; x --> y <b>&amp; `*a*` \\N #35; %%{init}%% $$ fa:fa-x") ensures lit("a\nb\"|") <- true.
    +!hush ensures not lit(_) <- true.
"""


@pytest.fixture
def draw(cli, tmp_path):
    def drawing(source, *options):
        (tmp_path / "a.bdi").write_text(source)
        result = cli("graph", tmp_path / "a.bdi", *options)
        assert (result.status, result.err) == (0, "")
        return result.out

    return drawing


@pytest.fixture
def edges(draw):
    """Each edge as `from > to: label`, with a node named by the first line of its label."""

    def found(source):
        dot = draw(source, "--format", "dot")
        names = {n: text.split("\\n")[0] for n, text in re.findall(r'^  (n\d+) \[label="(.*)" fillcolor', dot, re.M)}
        links = re.findall(r'^  (n\d+) -> (n\d+) \[label="(.*)" color', dot, re.M)
        return {f"{names[a]} > {names[b]}: {label}".replace("\\n", " ").removesuffix(": ") for a, b, label in links}

    return found


@pytest.fixture
def conflicts(edges):
    return lambda source: {edge for edge in edges(source) if " excludes " in edge or " undoes " in edge}


def test_the_tree_has_motives_goals_plans_events_and_resources(edges):
    assert edges("""
        resource dock(D) capacity 2. motive eat. goal cook for eat.
        @stove +!cook needs fuel uses dock(1) <- if (x) { !chop(onion) }; !!wash.
        @knife +!chop(V). @buy +!shop ensures fuel. @sorry -!cook. @ring +bell <- !cook.
    """) == {
        *("eat > cook", "cook > @stove", "@stove > chop(V)", "chop(V) > @knife", "@stove > wash: !!", "shop > @buy"),
        *("@stove > @buy: needs fuel", "@stove > dock(D): dock(1)", "cook > @sorry: on failure"),
        *("+bell > @ring", "@ring > cook"),
    }


def test_a_goal_with_no_plan_is_marked(draw):
    assert draw("+!a <- !b. +!b <- !c(1).").count("no plan names it") == 1


@pytest.mark.parametrize(
    ("declared", "one", "other", "expected"),
    [
        ("", "ensures p", "ensures not p", "ensures p excludes ensures not p"),
        ("", "ensures p(1)", "ensures ~p(1)", "ensures p(1) excludes ensures ~p(1)"),
        ("", "ensures p(1)", "ensures not p(2)", None),
        ("", ": q(X) ensures p(X + 1)", "ensures not p(2)", "ensures p(X + 1) excludes ensures not p(2)"),
        ("", "ensures not p", "while p", "ensures not p excludes while p"),
        ("", "while not p", "while p", None),
        ("", "ensures at(x)", "ensures at(y)", None),
        ("single at(P).", "ensures at(x)", "ensures at(y)", "ensures at(x) excludes ensures at(y)"),
        ("single at(P).", "ensures at(x)", "ensures at(x)", None),
        ("single at(P).", ": q(P) ensures at(P)", "ensures at(y)", "ensures at(P) excludes ensures at(y)"),
        ("single on(K, V) per K.", ": q(V) ensures on(1, V)", "ensures on(2, x)", None),
        ("conflict hot(R), cold(R).", "ensures hot(1)", "ensures cold(1)", "ensures hot(1) excludes ensures cold(1)"),
        ("conflict hot(R), cold(R).", "ensures hot(1)", "ensures cold(2)", None),
        ("", "ensures not p", ": p", "ensures not p undoes context p"),
        ("", "ensures p", ": q | not (p & r)", "ensures p undoes context not p"),
        ("", "ensures p", ": p", None),
        ("", "ensures not p", "needs p", "ensures not p undoes needs p"),
        ("ok :- fine. fine :- ok | not p.", "ensures p", ": ok", "ensures p undoes context not p"),
        ("single at(P).", "ensures at(x)", ": at(y)", "ensures at(x) undoes context at(y)"),
        ("single at(P).", "ensures at(x)", ": at(Anywhere)", None),
        ("single at(P).", "ensures at(x)", ": at(P) & dry(P)", "ensures at(x) undoes context at(P)"),
        ("", "<- -p(_)", ": p(1)", "-p(_) undoes context p(1)"),
        ("", "<- +p", "while not p", "+p undoes while not p"),
        ("", "<- -+mode(a)", ": mode(b)", "-+mode(a) undoes context mode(b)"),
        ("", "<- -+count(1)", ": count(N)", None),
    ],
)
def test_conflicts_between_two_plans(conflicts, declared, one, other, expected):
    found = conflicts(f"{declared} @one +!a {one}. @other +!b {other}.")
    assert found == ({f"@one > @other: {expected}"} if expected else set())


def test_goals_conflict_by_target_and_by_declaration(conflicts):
    assert conflicts("goal a target p. goal b maintain not p. conflict !a, !c(1). goal c(N).") == {
        "a > b: target p excludes target not p",
        "a > c(N): !a excludes !c(N)",
    }


@pytest.mark.parametrize(
    ("around", "can_overlap"),
    [
        ("", True),
        ("motive m. goal a for m. goal b for m.", False),
        ("motive m(X). goal a for m(1). goal b for m(2).", True),
        ("!top. +!top <- !a; !b; !top.", False),
        ("!top. +!top <- !a. +!top <- !b.", False),
        ("!top. +!top <- !!a; !b.", True),
        ("!top. !top. +!top <- !a; !b.", True),
        ("!top. !a. +!top <- !a; !b.", True),
        ("+!top(X) <- !a; !b.", True),
        ("+cue(X) <- !top. +!top <- !a; !b.", True),
        ("+cue(X) <- !top. goal top target done. +!top <- !a; !b.", False),
        ("!top. +!top <- !a; !b. +order(G) <- !G.", True),
    ],
)
def test_what_happens_only_in_turn_does_not_conflict(conflicts, around, can_overlap):
    found = conflicts(f"{around} @one +!a ensures p. @other +!b ensures not p.")
    assert found == ({"@one > @other: ensures p excludes ensures not p"} if can_overlap else set())


def test_a_plan_conflicts_with_itself_only_if_it_can_run_twice_at_once(conflicts):
    assert conflicts("single at(P). @go +!go(P) ensures at(P).") == {"@go > @go: ensures at(P) excludes ensures at(P)"}
    assert conflicts("single at(P). @go +!go : next(P) ensures at(P).") == set()


@pytest.mark.slow
@pytest.mark.parametrize("one", ["ensures at(x)", "ensures not at(y)", "while at(x)", "ensures ~at(y)", "ensures hot"])
@pytest.mark.parametrize("other", ["ensures at(x)", "ensures at(y)", "while not hot", "ensures cold", "while at(x)"])
def test_excludes_is_drawn_just_where_the_filter_keeps_plans_apart(conflicts, run, one, other):
    source = f"""
        single at(P). conflict hot, cold. at(x). !a. !b.
        +!a {one} <- .sleep(1). +!b {other} <- .sleep(1).
    """
    was_prevented = any(isinstance(e, bdi.GoalEvent) and e.state == "prevented" for e in run(source).events)
    assert was_prevented == bool(conflicts(source))


def test_text_stays_text_in_mermaid(draw):
    lines = draw(HOSTILE).splitlines()
    labels = [label for line in lines for label in re.findall(r'"([^"]*)"', line)]
    assert all(line.count('"') in (0, 2) for line in lines)
    assert not re.search(r"[<>&`*$%:;#|\\]", re.sub(r"#\d+;|<br>", "", "".join(labels)))
    assert "x --> y <b>&amp; `*a*`" in html.unescape(labels[0].replace("#", "&#"))


@pytest.mark.skipif(not shutil.which("dot"), reason="Graphviz is not installed")
def test_text_stays_text_in_graphviz(draw):
    svg = subprocess.run(["dot", "-Tsvg"], input=draw(HOSTILE, "--format", "dot"), capture_output=True, text=True)
    assert (svg.returncode, svg.stderr) == (0, "")
    texts = [element.text for element in ElementTree.fromstring(svg.stdout).findall(".//{*}text")]
    assert HOSTILE.split("+!")[1].split(" ensures")[0] in [text.replace("\xa0", " ") for text in texts]


@pytest.mark.parametrize(("name", "start"), [("g.dot", "digraph"), ("g.mmd", "flowchart")])
def test_the_suffix_picks_the_format(draw, tmp_path, name, start):
    assert draw("+!a.", "--out", tmp_path / name) == ""
    assert (tmp_path / name).read_text().startswith(start)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("source", "out", "cause"),
    [
        ("+!a.", "g.png", "can't tell the format"),
        ("+!a.", "a.bdi", "would overwrite"),
        ("+!a.", "A.BDI", "would overwrite"),
        ("+!a.", "missing/g.dot", "can't write"),
        ("+!a <- b c.", "g.dot", "a.bdi:1:10"),
        ("single at(P)." + "".join(f"+!g{n} ensures at({n}). " for n in range(210)), "g.dot", "too many to draw"),
    ],
    ids=["format", "overwrite", "overwrite in capitals", "unwritable", "syntax", "size"],
)
def test_what_cannot_be_drawn_is_refused(cli, tmp_path, source, out, cause):
    (tmp_path / "a.bdi").write_text(source)
    result = cli("graph", tmp_path / "a.bdi", "--out", tmp_path / out)
    assert result.status == 2
    assert cause in result.err
    assert (tmp_path / "a.bdi").read_text() == source


def test_the_manual_shows_what_its_example_draws(cli, tmp_path):
    page = (Path(__file__).parents[1] / "docs/guides/graph.md").read_text(encoding="utf-8")
    source, drawing = re.findall(r"^```(?:bdi|mermaid).*?\n(.*?)^```", page, re.M | re.S)
    (tmp_path / "rover.bdi").write_text(source)
    assert cli("graph", tmp_path / "rover.bdi").out == drawing

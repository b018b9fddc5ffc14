"""Random plan files, and the trial that each must pass. For a longer run: `python fuzzing.py SECONDS [SEED]`."""

import random
import re
import sys
import time
import traceback
from functools import cache
from pathlib import Path

import bdi
from bdi.host.loading import program_for
from bdi.lifecycle.specs import Specs
from bdi.model.definitions import KINDS

ROOT = Path(__file__).parents[2]
MARKS = r"""( ) [ ] { } , . ; : :- <- <: ! !! ? + - ^ * ** / & | && != =< () = == \== =.. < > +< -+"""
MARKS += """ |&| ||| @ ~ :: " ' /* //"""
WORDS = (
    "not if else elif for while mod div begin end true false goal motive X _ Ns::p a 1 .5 1e999 .print \u00e9 \0 \\ #"
)
PIECES = [*MARKS.split(), *WORDS.split(), "\n", *(clause for model in KINDS.values() for clause in model.CLAUSES)]

RULES = {
    "item": [
        "<literal>.",
        "<literal> :- <condition>.",
        "!<literal>.",
        "<plan>.",
        "<plan>.",
        "<plan>. { <plan>. }",
        "+!g(X) : <condition> <plan_clause> <plan_clause> <- <body>.",
        "goal <literal> <goal_clause> <goal_clause>.",
        "motive m <motive_clause> <motive_clause>.",
        "single p(X, Y) per X.",
        "belief <literal> lasts <term>.",
        "resource <literal> capacity <term>.",
        "conflict <literal>, <literal>.",
        "conflict !<literal>, !<literal>.",
        "{ begin <pattern> } <plan>. { end }",
        "{ begin namespace(n) } <item> { end }",
        '{ register_function("f", 1, "p") }',
    ],
    "pattern": [
        "dg(<literal>)",
        "ebdg(<literal>)",
        "mg(<term>)",
        "omc(<term>, <term>, <term>)",
        'sga("+b", "c", <term>)',
    ],
    "plan": [
        "<trigger>",
        "<trigger> <- <body>",
        "<trigger> : <condition> <- <body>",
        "@l[<term>] <trigger> <- <body>",
        "<trigger> <: <condition> <- <body>",
    ],
    "trigger": [f"{sign}<literal>" for sign in ("+", "-", "+!", "+!", "+!", "-!", "+?", "^!")] + ["+!<variable>"],
    "body": ["<step>", "<step>; <body>"],
    "step": [
        *(f"{sign}<literal>" for sign in ("", "!", "!!", "?", "+", "-", "-+", "+>", "++", "--")),
        *("!<variable>", "+<variable>", "<variable>", "<condition>", "?(<condition>)", "+{ <plan> }", ".print(<term>)"),
        *("if (<condition>) { <body> } else { <body> }", "for (<condition>) { <body> }", "while (<condition>) {}"),
        *("(<body>) |&| (<body>)", "(<body>) ||| (<body>)", ".wait(<condition>)"),
    ],
    "condition": [
        *("<literal>", "<variable>", "true", "<literal>", "not <condition>", "<condition> & <condition>"),
        *("(<condition> | <condition>)", "<term> = <term>", "<term> < <term>", "<term> =.. <term>", "<term> == <term>"),
        *(".member(<term>, <term>)", ".findall(<term>, <condition>, <term>)", ".length(<term>, <term>)"),
    ],
    "literal": [
        *("p", "g", "g(<term>)", "p(<term>, <term>)", "~p(<term>)", "p(<term>)[<term>]", "p[<term> | X]", "p[]"),
        *("n::p(<term>)", "X::p(<term>)", "::g", "'a b'(<term>)", "''", "f(<term>)"),
    ],
    "variable": ["X", "Y", "_", "X", "X[<term>]", "~X", "Y::X", "None", "_1"],
    "number": ["1", "X", "0", "0.5", "-X", "1e999", "math.abs(<term>)", ".count(<condition>)", "(<number> + <number>)"],
    "term": [
        *("<number>", "<variable>", "a", '"s"', "[]", "<literal>", "<variable>", "[<term>, <term>]", "[<term> | X]"),
        *("<number> / <number>", "<number> ** <number>", "(<condition>)", "{ <body> }", "{ <plan> }", "{}"),
        "{ <literal> :- <condition> }",
    ],
    "value": ["<number>", "0.5", "<condition>", "<term>", "<number> if <condition>", "{ <body> }"],
    **{
        f"{kind}_clause": ["", *(f"{each} <value>" for each in KINDS[kind].CLAUSES)]
        for kind in ("plan", "goal", "motive")
    },
}


def generated(chance, text="<item>\n<item>", depth=0):
    """The first choices of each rule are the shallow ones."""

    def expand(match):
        choices = RULES[match[1]]
        return generated(
            chance, chance.choice(choices if depth < 6 else choices[:2] if depth < 9 else choices[:1]), depth + 1
        )

    return re.sub(r"<([a-z_]+)>", expand, text)


@cache
def samples():
    files = [file for folder in ("tests/cases", "bdi/plans", "examples") for file in (ROOT / folder).rglob("*")]
    texts = [file.read_text(encoding="utf-8") for file in sorted(files) if file.suffix in (".bdi", ".asl")]
    return [re.sub(r"(?m)^\s*//.*\n", "", text) for text in texts if "include" not in text]


def mutated(chance, text, pieces=PIECES):
    tokens = re.findall(r"\w+|\s+|.", text)
    for _ in range(chance.choice([1, 1, 2, 4])):
        at = chance.randrange(len(tokens) + 1)
        new = chance.choice(
            [[], [chance.choice(pieces)], [" ", chance.choice(pieces), " "], chance.choices(tokens or " ")]
        )
        tokens[at : at + chance.choice([0, 1, 1, 3])] = new
    return "".join(tokens)


def random_text(seed):
    chance = random.Random(seed)
    if seed % 3 == 0:
        return mutated(chance, chance.choice(samples())[:1500].rpartition(".\n")[0] + ".")
    return generated(chance) if seed % 3 == 1 or chance.random() < 0.7 else mutated(chance, generated(chance))


def loads(text):
    """Whether it loads and compiles. If not, the error must say where."""
    try:
        library = bdi.parse(text)
    except bdi.LoadError as error:
        failure = error
    else:
        compile_all(library)
        return True
    assert 1 <= failure.line <= text.count("\n") + 1, failure
    assert failure.column >= 1, failure
    assert str(failure).startswith(f"<source>:{failure.line}:{failure.column}: ")
    return False


def compile_all(library):
    program = program_for(library, frozenset())
    specs = Specs(program)
    specs.generated()
    for event in program.table.by_event:
        key = event if len(event) > 2 else f"{event}p/1"
        assert program.code[key]
        if key in program.managed:
            assert all(specs._plan(plan).body for plan in program.plans_for(key))
    for plan in library.plans:
        assert program.quoter(plan)
    for key in program.vocabulary.derived:
        assert program.rules[key]
        assert program.rules[f"{key}[]"]
    for fact in program.facts:
        assert fact.args is not None or program.evaluator(fact.belief, fact.belief.head)
    for initial in library.initial_goals:
        assert program.evaluator(initial, initial.goal)


if __name__ == "__main__":
    first, loaded, faults = int(sys.argv[2]) if sys.argv[2:] else 0, 0, {}
    seed = first
    while time.process_time() < float(sys.argv[1]):
        try:
            loaded += loads(random_text(seed))
        except Exception as error:
            place = traceback.extract_tb(error.__traceback__)[-1]
            faults.setdefault(f"{place.filename}:{place.lineno}", []).append((random_text(seed), repr(error)))
        seed += 1
    print(f"{seed - first} texts, of which {loaded} loaded and {sum(map(len, faults.values()))} showed a fault")
    for place, found in faults.items():
        print(place, len(found), *min(found, key=lambda each: len(each[0])), sep="\n  ")
    sys.exit(bool(faults))

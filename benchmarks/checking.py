"""How long `bdi check` takes on large programs, and how many planted mistakes it finds in real ones.

python benchmarks/checking.py speed
python benchmarks/checking.py plant plans/* examples/*
"""

from __future__ import annotations

import argparse
import random
import re
import shutil
import tempfile
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from itertools import count
from pathlib import Path

from measuring import cpu_seconds

import bdi
from bdi.model.syntax import Literal, Node, Number, Variable, signature, walk
from bdi.tools.check.check import findings_in
from bdi.tools.check.usage_index import UsageIndex

ROOT = Path(__file__).parent.parent


def word(number: int) -> str:
    """A name of its own for each number, with many others one letter away."""
    return "".join("bcdfghjklm"[int(digit)] + "a" for digit in f"{number:05}")


SHAPES: dict[str, Callable[[int], str]] = {
    "a chain of goals": lambda n: f"+!{word(n)}(X) : at(X, Y) & Y > 0 <- +at(Y, X); !{word(n + 1)}(Y).",
    "one goal, told apart by context": lambda n: f"+!go(X) : at(X, Y) & at(Y, {word(n)}) <- .print(Y).",
    "a misspelt name in each": lambda n: f"+!{word(n)}(X) : at(X, _) <- !{word(n)}x(X).",
    "a ring of resources": lambda n: f"resource {word(n)}. !{word(n)}. +!{word(n)} uses {word(n)} <- !{word(n + 1)}.",
}


def speed(sizes: list[int]) -> None:
    edits = count()

    def typing(path: Path, text: str) -> float:
        return cpu_seconds(lambda: findings_in(path, f"{text}// {next(edits)}"), 3 if len(text) < 200_000 else 1)

    with tempfile.TemporaryDirectory() as folder:
        for title, plan in SHAPES.items():
            texts = ["at(1, 2).\n" + "\n".join(map(plan, range(size))) for size in sizes]
            texts = [text.replace(word(size), word(0)) for text, size in zip(texts, sizes, strict=True)]
            times = [typing(Path(folder, "large.bdi"), text) for text in texts]
            print(f"| {title} | {' | '.join(f'{each:.2f} s' for each in times)} | {times[-1] / times[0]:.1f} |")
    for path in (ROOT / "examples/rover/rover.bdi", ROOT / "bdi/plans/vacuum/utility.bdi"):
        print(f"{path.name}, after an edit: {1000 * typing(path, path.read_text()):.0f} ms")


Edit = tuple[int, int, str]
"""Where it starts, how many characters it replaces, and with what."""


def slip(name: str, chance: random.Random) -> str:
    """Two letters swapped, or one lost, doubled or wrong. The first is kept, or a variable might become a name."""
    while True:
        at = chance.randrange(1, len(name))
        before, letter, after = name[:at], name[at], name[at + 1 :]
        middle = chance.choice(["swap", "", letter * 2, chance.choice("abcdefghijklmnopqrstuvwxyz")])
        changed = before + (after[:1] + letter + after[1:] if middle == "swap" else middle + after)
        if changed != name:
            return changed


def mistakes(path: Path, chance: random.Random) -> Iterator[tuple[str, Edit]]:
    """Every place where each kind can be planted, whether or not it could be told from a sound program."""
    usage, text = UsageIndex(bdi.load(path)), path.read_text()
    starts = [0, *[match.end() for match in re.finditer("\n", text)]]

    def offset(node: Node) -> int:
        return starts[node.line - 1] + node.column - 1

    def spelt(nodes) -> list:
        return [node for node in nodes if node.line and text.startswith(node.name, offset(node))]

    def own(uses) -> list[Literal]:
        return spelt(use.literal for each in uses.values() for use in each if use.definition.file == str(path))

    definitions = [each for each in usage.library.definitions() if each.file == str(path)]
    posts, reads = own(usage.goals.wanted), own(usage.beliefs.wanted)
    named = {
        "misspelt goal, where it is posted": posts,
        "misspelt goal, in a trigger": own(usage.goals.supplied),
        "misspelt belief, where it is read": reads,
        "misspelt belief, where it is added": own(usage.beliefs.supplied),
        "misspelt variable": spelt(node for node in walk(*definitions) if isinstance(node, Variable)),
        "misspelt internal action": own(usage.internal_calls),
    }
    for kind, nodes in named.items():
        for node in (node for node in nodes if len(node.name) > 1 and node.name[0] != "_"):
            yield kind, (offset(node), len(node.name), slip(node.name, chance))
    for kind, nodes in {"goal": posts, "belief": reads}.items():
        for node in nodes:
            end = offset(node) + len(node.name)
            more = (text.index("(", end) + 1, 0, "0, ") if node.args else (end, 0, "(0)")
            yield f"{kind} with an argument too many", more
            yield f"{kind} that is nowhere else", (offset(node), len(node.name), "unheard_of")
    for comparison, definition in usage.comparisons:
        left, right = comparison.operands
        is_own = definition.file == str(path) and comparison.operator not in ("=", "=..")
        if is_own and isinstance(left, Variable) and isinstance(right, Number):
            yield "name compared with a number", (offset(left), 1, left.name[0].lower())
    first = {}
    for plan in (each for each in definitions if isinstance(each, bdi.Plan)):
        earlier = first.setdefault(signature(plan.trigger), plan)
        is_plain = f"+!{getattr(plan.trigger.literal, 'key', '')}" not in usage.program.managed
        if earlier is not plan and earlier.context is not None and earlier.body and is_plain:
            start = text.rindex(":", 0, offset(earlier.context))
            yield "context lost, above a like plan", (start, text.index("<-", start) - start, "")
            first[signature(plan.trigger)] = plan


def plant(folders: list[Path], each_kind: int, closed: bool, shows_missed: bool) -> None:
    chance, places = random.Random(0), defaultdict(list)
    with tempfile.TemporaryDirectory() as scratch:
        copies = [
            shutil.copytree(each, Path(scratch, str(n), "p")) for n, each in enumerate(filter(Path.is_dir, folders))
        ]
        for folder in copies:
            for path in sorted([*folder.rglob("*.asl"), *folder.rglob("*.bdi")]):
                try:
                    for kind, edit in () if path.name.startswith("test_") else mistakes(path, chance):
                        places[kind].append((folder, path, edit))
                except (bdi.LoadError, UnicodeError):
                    continue

        def tally(folder: Path) -> Counter:
            return Counter((each.file, each.name) for each in bdi.check(folder, closed=closed))

        before = {folder: tally(folder) for folder in {place[0] for each in places.values() for place in each}}
        for kind, candidates in sorted(places.items()):
            planted, found = chance.sample(candidates, min(each_kind, len(candidates))), 0
            for folder, path, (start, length, new) in planted:
                text = path.read_text()
                path.write_text(text[:start] + new + text[start + length :])
                is_found = bool(tally(folder) - before[folder])
                found += is_found
                if shows_missed and not is_found:
                    line = text.count("\n", 0, start) + 1
                    print(f"    {path.name}:{line}: {text[start : start + length]!r} to {new!r}")
                path.write_text(text)
            print(f"| {kind} | {found} of {len(planted)} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("measure", choices=["speed", "plant"])
    parser.add_argument("folders", nargs="*", type=Path, help="for plant: each holds one program")
    parser.add_argument("--sizes", nargs="+", type=int, default=[1000, 10_000], help="numbers of plans")
    parser.add_argument("--each", type=int, default=40, help="how many mistakes of each kind")
    parser.add_argument("--closed", action="store_true", help="as for bdi check")
    parser.add_argument("--missed", action="store_true", help="list those that are not found")
    arguments = parser.parse_args()
    if arguments.measure == "speed":
        speed(arguments.sizes)
    else:
        plant(arguments.folders, arguments.each, arguments.closed, arguments.missed)


if __name__ == "__main__":
    main()

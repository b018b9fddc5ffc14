"""The migration of traces and recordings from format 1, which bdi 0.1 wrote, to the current format.

Format 1 has only the text of beliefs, goals and claims, and does not say which intention a failure is in.
The rest is worked out here, from that text and from the records around it.
"""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import pairwise

from bdi.lifecycle.reasons import CLAIM_KINDS
from bdi.trace.fields import SIGNS_OF_DAMAGE, damaged
from bdi.trace.state_records import Data, is_declined
from bdi.trace.writer import FORMAT_VERSION

DEFAULTS_HAVE_CHANGED = (
    "This run was recorded by bdi 0.1, and some defaults have changed since, so the same plans may now act otherwise.\n"
    "The changelog lists those changes, with their upgrade steps. bdi view and bdi why show the run as it was."
)
"""What to add when a migrated run can't be repeated."""

_PIECE = re.compile(r""""(?:[^"\\]|\\.)*+"?|'[^']*+'?|[(\[{,}\])]""", re.DOTALL)
_SIMPLE_LITERAL = re.compile(r"(\w+(?:\([\w.,-]+\))?)(?:\[(source\(\w+\))\])?")


def migrated_header(header: Data) -> Data:
    """Return the header in the current format, with `migrated_from` added."""
    inputs = {"inputs": FORMAT_VERSION} if header.get("inputs") == 1 else {}
    return header | {"version": FORMAT_VERSION, "migrated_from": 1} | inputs


def migrated_records(records: Iterator[tuple[int, Data]], path: object) -> Iterator[tuple[int, Data]]:
    """Yield the numbered records that follow the header, in the current format."""
    agents: defaultdict[str, _AgentRecords] = defaultdict(_AgentRecords)
    held: list[tuple[int, Data]] = []  # a failure is held back until it is known whether it ended an intention
    for number, record in records:
        agent, kind = agents[record["agent"]], record["kind"]
        try:
            if held and not _continues(held[-1][1], record):
                if kind == "intention" and record["status"] == "ended" and record["agent"] == held[0][1]["agent"]:
                    agent.link_failures([each for _, each in held], record)
                yield from held
                held = []
            agent.migrate(record)
        except SIGNS_OF_DAMAGE as error:
            raise damaged(f"{path}:{number}", error) from None
        if held or kind == "step_failed":
            held.append((number, record))
        else:
            yield number, record
    yield from held


def _continues(failure: Data, record: Data) -> bool:
    """Tell whether the record is the report of the failure, or says that none of its failure plans applied."""
    if failure["kind"] != "step_failed" or record["agent"] != failure["agent"]:
        return False
    return record["kind"] == "failure" or (record["kind"] == "step_failed" and is_declined(record))


class _AgentRecords:
    """What the records so far say of one agent's beliefs and intentions."""

    def __init__(self) -> None:
        self._annotations: dict[str, list[str]] = {}
        self._facts_to_come = 0
        self._stacks: dict[int, list[Data]] = {}
        self._by_outermost: defaultdict[str, set[int]] = defaultdict(set)
        self._last_failed: int | None = None

    def migrate(self, record: Data) -> None:
        """Add the fields that format 1 lacks, in place."""
        kind = record["kind"]
        if kind == "start":
            self._annotations, self._facts_to_come = {}, int(record.pop("facts"))
        elif kind == "belief":
            self._migrate_belief(record)
        elif kind in ("goal", "decision"):
            _migrate_goal(record)
        elif kind == "intention":
            self._note_stack(record["id"], record.get("stack", []))
        elif kind == "step_failed":
            self._migrate_failure(record)

    def link_failures(self, failures: list[Data], ending: Data) -> None:
        """Give the failures the id of the intention that ended right after them, if it has their outermost goal."""
        goals = {_parts(level["goal"])[0] for level in self._stacks.get(ending["id"], ())}
        stack = [each for each in failures if each["kind"] == "step_failed"][-1]["stack"]
        is_handled = any(level.get("has_failure_plan") for level in stack)
        if not is_handled and any(_parts(level["goal"])[0] in goals for level in stack[-1:]):
            ending["outcome"] = "failed"
            for failure in failures:
                failure["intention"] = ending["id"]

    def _migrate_belief(self, record: Data) -> None:
        predicate, fact, changed = _parts(record["belief"])
        before = self._annotations.pop(fact, [])
        if record["change"] == "+":
            after = list(dict.fromkeys(before + changed))
            if self._facts_to_come > 0:
                self._facts_to_come -= 1
                record["goes_last"] = True
        else:
            after = [annotation for annotation in before if annotation not in changed]
        record |= {"predicate": predicate, "fact": fact, "annotations": None}
        if record["change"] == "+" or any(annotation.startswith("source(") for annotation in after):
            self._annotations[fact] = after
            record["annotations"] = f"[{','.join(after)}]" if after else ""

    def _migrate_failure(self, record: Data) -> None:
        stack = record["stack"]
        if is_declined(record):
            for level in stack:
                level.pop("has_failure_plan", None)
        else:
            # Where several intentions have the goal, it is better to blame none than the wrong one.
            candidates = self._by_outermost.get(stack[-1]["goal"], ()) if stack else ()
            self._last_failed = min(candidates) if len(candidates) == 1 else None
        if self._last_failed is not None:
            record["intention"] = self._last_failed

    def _note_stack(self, identity: int, stack: list[Data]) -> None:
        for level in self._stacks.pop(identity, [])[-1:]:
            self._by_outermost[level["goal"]].remove(identity)
            if not self._by_outermost[level["goal"]]:
                del self._by_outermost[level["goal"]]
        if stack:
            self._stacks[identity] = stack
            self._by_outermost[stack[-1]["goal"]].add(identity)


def _migrate_goal(record: Data) -> None:
    if record["kind"] == "goal" and record.get("from") is None:
        record["predicate"] = _parts(record["goal"])[0]
        if need := re.fullmatch("needs (not )?(.*)", record["goal"], re.DOTALL):
            record["need"] = {"literal": need[2], "positive": not need[1]}
    reason = record["reason"]
    for option in (reason, reason.get("passed_over", {}), *reason.get("options", ())):
        for blocker in option.get("blockers", ()):
            blocker["kinds"] = list(map(_kind_and_name, blocker["over"]))


def _kind_and_name(claim: str) -> list[str]:
    prefix = next(prefix for prefix in CLAIM_KINDS if claim.startswith(prefix))
    return [CLAIM_KINDS[prefix], claim.removeprefix(prefix).partition("(")[0].replace("'", "")]


def _parts(text: str) -> tuple[str, str, list[str]]:
    """Split a literal into its predicate, as in `at/2`, its text without annotations, and its annotations."""
    if simple := _SIMPLE_LITERAL.fullmatch(text):
        name, bracket, args = simple[1].partition("(")
        return f"{name}/{len(bracket) + args.count(',')}", simple[1], [simple[2]] if simple[2] else []
    depth = arity = 0
    cuts: list[int] = []
    for piece in _PIECE.finditer(text):
        mark = piece[0]
        if (depth == 0 and mark == "[") or (depth == 1 and cuts and mark in (",", "]")):
            cuts.append(piece.start())
        elif (depth == 0 and mark == "(") or (depth == 1 and mark == ","):
            arity += 1
        depth += (mark in ("(", "[", "{")) - (mark in (")", "]", "}"))
    bare = text[: cuts[0]] if cuts else text
    name = bare.partition("(")[0].replace("'", "")
    return f"{name}/{arity}", bare, [text[start + 1 : end] for start, end in pairwise(cuts)]

"""Turns the state in a version 1 snapshot into the JSON of today's records.

Version 1 was a dump of the attributes that the engine had in bdi 0.1, so the names here are of that engine, and never
change. Its watches and lines are left out: every condition is looked at again, and every blocked goal filtered again.
"""

from __future__ import annotations

import hashlib
import json
import zlib
from collections.abc import Iterable
from itertools import count
from typing import Any, NamedTuple, TypeAlias

from bdi.lifecycle.reasons import CLAIM_KINDS
from bdi.persistence.terms import TermReader
from bdi.terms.keys import key_arity, key_name
from bdi.terms.literals import SELF, literal, literal_parts, split_name
from bdi.terms.printing import show_literal
from bdi.terms.term import LISTS, Atom, Struct, Text

Json: TypeAlias = dict[str, Any]
_ENDED = ("ACHIEVED", "FAILED", "EXPIRED", "DROPPED", "SUPERSEDED")
_ABOUT_A_RUN = ("ADD-W-Q", "PLAN-ENDED", "PLAN-FAILED", "POSTED-AGAIN")
_MARKERS = {"call of a body": "body", "end of an atomic plan": "atomic"}
_WATCHES = ("options", "target", "drop", "urgent", "worth")


def upgrade(state: Json) -> Json:
    """Return the JSON of a `schema.SystemState`."""
    return _Upgrade(state).state()


class _Object:
    """One of the old engine's objects. `kind` says which."""

    def __init__(self, **attributes: Any) -> None:
        vars(self).update(attributes)

    def __getattr__(self, name: str) -> Any:
        raise KeyError(name)


class _Tagged(NamedTuple):
    """Any other value that had a tag: a term, a named tuple, a function, a place in the program and so on."""

    tag: str
    value: Any


class _Map(list[Any]):
    """A dict, as its pairs."""


class _Dump:
    """Follows the references in the dump."""

    def __init__(self, state: Json) -> None:
        self._shared, self._decoded = state["shared"], dict[int, Any]()
        self._records = [_Object(kind=kind) for kind, _, _ in state["records"]]
        self._frames = [_Object() for _ in state["frames"]]
        for frame, values in zip(self._frames, state["frames"], strict=True):
            code, parent, *held = self.value(values)
            vars(frame).update(code=code, parent=parent, values=held)
        for record, (_, _, fields) in zip(self._records, state["records"], strict=True):
            vars(record).update({name: self.value(each) for name, each in fields.items()})
        self.parts = {
            path: _Object(items=self.value(part.get("items", [])), graph=self.value(part.get("graph", [[], []]))[0])
            for path, part in state["parts"].items()
        }
        for path, part in state["parts"].items():
            vars(self.parts[path]).update({name: self.value(each) for name, each in part.get("fields", {}).items()})

    def value(self, data: Any) -> Any:
        """Decode a value. A collection becomes a tuple, or a `_Map` if it was a dict."""
        if not isinstance(data, dict):
            return tuple(map(self.value, data)) if isinstance(data, list) else data
        ((tag, content),) = data.items()
        if tag in ("record", "frame"):
            return None if content is None else (self._records if tag == "record" else self._frames)[content]
        if tag == "shared":
            if content not in self._decoded:
                self._decoded[content] = self.value(self._shared[content])
            return self._decoded[content]
        if tag in ("map", "keys"):
            return _Map(self.value(content) if tag == "map" else [(key, None) for key in self.value(content)])
        if tag in ("list", "set", "frozenset", "deque"):
            return self.value(content[1] if tag == "deque" else content)
        return _Tagged(tag, content if tag == "term" else self.value(content))


class _Upgrade:
    """Converts what the agents have in common."""

    def __init__(self, old: Json) -> None:
        self.old, self.dump = old, _Dump(old)
        self.terms = TermReader(old["terms"])
        self.definitions: Json = {}
        self.timers = self.dump.value(old["timers"])
        self._orders: dict[_Object, int] = {}
        self._serial = count()
        for timer in self.timers:
            self.order(timer)
        self.beliefs: dict[str, tuple[int, list[Json]]] = {}
        """For each belief base, the number of its first fact among those of all of them, and its predicates."""
        number = 0
        for path, relations in old["beliefs"]:
            self.beliefs[path] = number, relations
            number += sum(len(each["facts"]) // _width(each["key"]) for each in relations)

    def state(self) -> Json:
        """Return the JSON of a `schema.SystemState`."""
        old, society, directory = self.old, self.dump.parts["society"], self.dump.parts["directory"]
        names = [entry["name"] for entry in old["agents"]]
        services: Json = {}
        for table in ("providers", "subscribers"):
            for name, agents in getattr(directory, table):
                services.setdefault(name, {})[table] = _keys(agents)
        system = {"time": old["time"], "agents": names, "awake": [names[int(each)] for each in old["awake"]]}
        system |= _copied(society, "departed exit_status messages_numbered failures_of_the_dead")
        stops = [each for each in self.timers if each.argument == _Tagged("part", "scheduler")]
        return {
            "system": system | {"is_stopped": old["is stopped"]},
            "agents": {name: _Agent(self, number).state() for number, name in enumerate(names)},
            "services": services,
            "timers": {self.order(each): {"kind": "stop", "time": _number(each.time)} for each in stops},
            "definitions": self.definitions,
            "terms": {name: dict(enumerate(table)) for name, table in old["terms"].items()},
        }

    def order(self, thing: _Object) -> int:
        """Number things as they are first met."""
        if thing not in self._orders:
            self._orders[thing] = next(self._serial)
        return self._orders[thing]

    def define(self, record: Json) -> str:
        """Add a definition to the table, and return its key."""
        key = hashlib.sha256(json.dumps(record, sort_keys=True).encode()).hexdigest()[:16]
        self.definitions[key] = record
        return key

    def alarm(self, timer: _Object | None) -> Json | None:
        """Convert a timer, unless it has fired or been cancelled."""
        return {"time": _number(timer.time), "order": self.order(timer)} if timer and timer.callback else None

    def plain(self, value: Any) -> Any:
        """Return a detail of a reason as a trace has it."""
        if isinstance(value, _Map):
            return {name: self.plain(each) for name, each in value}
        if not isinstance(value, _Tagged):
            return [*map(self.plain, value)] if isinstance(value, tuple) else value
        if value.tag == "label":
            name, args, prefix = value.value
            return prefix + show_literal(_term(name), self.terms.terms(_terms(args)))
        if value.tag == "blocker's figures":
            kinds = [[CLAIM_KINDS[claim.value[2]], _term(claim.value[0])] for claim in value.value[1]]
            names = ("goal", "over", "priority", "net_utility", "urgent", "kinds")
            return dict(zip(names, [*self.plain(value.value), kinds], strict=True))
        if value.tag == "option's figures":
            figures = zip(
                ("plan", "net_utility", "whole_net_utility", "blockers"), self.plain(value.value), strict=True
            )
            return {name: each for name, each in figures if each is not None}
        return _number(value)

    def reason(self, reason: _Tagged) -> Json:
        """Convert the reason for a move."""
        kind, details = reason.value[0], dict(reason.value[1])
        failure = _failure(details.pop("failure", None))
        return {"kind": kind, "details": self.plain(_Map(details.items())), "failure": failure}


class _Agent:
    """Converts one agent."""

    def __init__(self, upgrade: _Upgrade, number: int) -> None:
        self._upgrade, self._number = upgrade, number
        self._entry, self._places = upgrade.old["agents"][number], upgrade.old["places"][number]
        self._mind, self._alarm, self._order = upgrade.dump.parts[str(number)], upgrade.alarm, upgrade.order
        self._keys: dict[int, str] = {}
        self._mandates = dict(self._mind.mandates)
        self._changed = set(_keys(self._mind.stale_waits))
        self._listeners = {
            each: self._order(each) for _, listeners in self._mind.event_waits for each in _keys(listeners)
        }
        self._turns = dict.fromkeys(self._mind.locked_out, "locked out")
        self._goals: list[_Object] = []
        self._handlers: dict[_Object, _Object] = {}
        self._claims: dict[_Object, list[Json]] = {}
        if self._entry["has lifecycle"]:
            self._find_goals()

    def _part(self, path: str = "") -> Any:
        return self._upgrade.dump.parts[f"{self._number}.engine{path}"]

    def _find_goals(self) -> None:
        engine = self._part()
        self._moves = [each.value if isinstance(each, _Tagged) else each for each in engine.messages]
        self._goals = [goal for kind, goal, *_ in self._moves if kind == "CREATED"] + _keys(engine.waiting)
        self._goals += [goal for _, queue in engine.queues for goal in _keys(queue)]
        for goal in self._goals:
            for poster in _keys(goal.posters):
                self._order(poster)
        self._handlers, serial = dict(self._part(".handlers").running), count()
        for place, (claim, edges) in enumerate(
            self._part(".conflicts.claims").graph + self._part(".handlers.winding_down").graph
        ):
            for holder, data in edges if isinstance(claim, tuple) else ():
                held = {"topic": claim[0], "args": _terms(claim[1]), "is_only_kept": bool(data)}
                self._claims.setdefault(holder, []).append(held | {"order": next(serial), "claim_order": -1 - place})

    def state(self) -> Json:
        """Return the JSON of a `schema.AgentState`."""
        mind, upgrade = self._mind, self._upgrade
        agent = _copied(mind, "began unhandled_failures verbosity is_alive") | {
            "seed": upgrade.terms.term(_term(mind.seed)),
            "last_intention": mind._last_id,
            "lock_holder": _id(mind.lock_holder),
            "sleeping_with": mind._sleeping_with,
            "has_changes": mind.is_stirred,
            "namespaces": {_term(name): [*map(_terms, each)] for name, each in mind.namespace_properties},
        }
        timers = {
            self._order(each): {
                "kind": each.argument.operator,
                "time": _number(each.time),
                "subject": _term(each.argument.subject),
            }
            for each in _keys(mind.timed_events)
        }
        kills = [each for each in upgrade.timers if each.argument == _Tagged("part", str(self._number))]
        state = {
            "agent": agent,
            "program": self._program(),
            "random": mind.generator and mind.generator.value,
            "intentions": {number: self._intention(each) for number, each in mind.intentions},
            "mail": dict(enumerate(map(self._mail, mind.mailbox))),
            "timers": timers | {self._order(each): {"kind": "kill", "time": _number(each.time)} for each in kills},
        }
        self._add_beliefs(state)
        return state | self._lifecycle() if self._entry["has lifecycle"] else state

    def _program(self) -> Json:
        entry, learned = self._entry, self._entry["learned"]
        outline = self._upgrade.old["outlines"][entry["outline"]] | {"kind": "outline", "digest": "", "facts": None}
        plans = [
            {
                "source": each["plan"],
                "sources": each["sources"],
                "number": each.get("number", 0) * (-1 if each.get("in front") else 1),
            }
            for each in learned.get("changed plans", []) + learned.get("added plans", [])
        ]
        return {
            "outline": self._upgrade.define(outline),
            "file": entry["made from"],
            "announced": learned["announced"],
            "plans": plans,
            "plans_gained": learned.get("plans ever added", 0),
            "added_rules": learned.get("added rules", []),
            "removed_rules": learned.get("removed rules", []),
            "functions": learned.get("functions", []),
        }

    def _add_beliefs(self, state: Json) -> None:
        """A fact was its order, the number of its annotations and its arguments, in one array for each predicate."""
        old, read = self._upgrade.old, self._upgrade.terms.terms
        stated = set(old["outlines"][self._entry["outline"]]["initial"])
        perceived = {(key, read(_terms(args))) for (key, args), _ in self._mind.perceived}
        expiries = {fact.value: timer for fact, timer in self._mind.expiries}
        predicates, beliefs, from_file, first = {}, dict[str, Any](), dict[str, Any](), 0
        number, relations = self._upgrade.beliefs[f"{self._number}.beliefs"]
        for place, relation in enumerate(relations):
            key, first = relation["key"], min(first, relation["orders"][0])
            predicates[key], rows = {"order": place, "last": relation["orders"][1]}, beliefs.setdefault(key, [])
            for order, annots, *args in zip(*[iter(relation["facts"])] * _width(key), strict=True):
                row = {"order": order, "args": args, "annotations": relation["annotations"][annots]}
                if perceived and (key, read(args)) in perceived:
                    row["is_perceived"] = True
                if expiries and (alarm := self._alarm(expiries.get(number + len(rows)))):
                    row["expires"] = alarm
                if order > 0 and _checksum(key, read(args), read(row["annotations"])) in stated:
                    from_file.setdefault(key, []).append(order)
                rows.append(row)
            number += len(rows)
        state |= {"predicates": predicates, "beliefs": beliefs}
        state["agent"]["newest_belief"], state["program"]["believed_from_file"] = first, from_file

    def _mail(self, mail: _Object) -> Json:
        terms = [] if mail.performative in ("suspend", "withdraw") else _terms(mail.terms)
        texts = {name: _term(getattr(mail, name)) for name in ("sender", "performative", "id", "in_reply_to")}
        return texts | {"content": _term(mail.content), "terms": terms, "arrived": self._upgrade.old["time"]}

    def _definition(self, place: _Tagged | int) -> str:
        number = place if isinstance(place, int) else place.value[1]
        if number not in self._keys:
            self._keys[number] = self._define(self._places[number])
        return self._keys[number]

    def _define(self, entry: Json) -> str:
        define, kind = self._upgrade.define, entry["kind"]
        if kind in ("plan's clauses", "generation"):
            return self._definition(entry["goal" if kind == "generation" else "plan"])
        if kind == "plan":
            return define({"kind": kind, "source": entry["plan"], "twin": entry["twin"], "sub_plans": None})
        if kind in ("need", "undeclared goal"):
            return define({"kind": kind, "topic": entry.get("topic") or entry["event"]})
        if kind == "rest":
            file = self._places[entry["step"]]["file"]
            return define({"kind": "steps", "source": entry["steps"], "file": file, "inputs": entry["inputs"]})
        motive = self._definition(entry["motive"]) if kind == "goal" and entry["motive"] is not None else None
        return define({"kind": kind, "source": entry[kind], "twin": entry.get("twin"), "motive": motive})

    def _intention(self, intention: _Object) -> Json:
        frames, frame = list[Json](), intention.frame
        while frame is not None:
            if len(frames) > len(self._upgrade.old["frames"]):
                raise RecursionError
            frames.append(self._frame(frame.code, frame.values))
            frame = frame.parent
        followers = [each for each in intention.followers if isinstance(each, _Object)]
        questions = [self._mail(each.question) for each in followers if each.kind == "answering"]
        return _copied(intention, "pauses is_suspended is_in_line is_atomic turns_left") | {
            "frames": frames[::-1],
            "wait": intention.wait and self._wait(intention.wait),
            "turn": self._turns.get(intention, "next") if intention.is_queued else None,
            "parent": _id(intention.parent),
            "failure": _failure(intention.failure),
            "holds_up": [each.held.id for each in followers if each.kind == "release" and not each.held.has_ended],
            "handler": self._handler(self._handlers[intention]) if intention in self._handlers else None,
            "delegated_goal": self._undertaking(self._mandates[intention]) if intention in self._mandates else None,
            "question": questions[0] if questions else None,
        }

    def _undertaking(self, it: _Object) -> Json:
        names = "id asker depth latest highest_priority may_be_urgent deadline priority utility is_urgent"
        return _copied(it, names) | {"goal": _term(it.goal), "alarm": self._alarm(it.alarm)}

    def _handler(self, handler: _Object) -> Json:
        waiters = [each for each in _keys(handler.waiters) if each.kind == "run" or not each.has_ended]
        return _copied(handler, "clause file line is_overdue") | {
            "goal": _label(handler.label),
            "alarm": self._alarm(handler.timer),
            "claims": self._claims.get(handler, []),
            "waiters": [("goal", each.goal.id) if each.kind == "run" else ("intention", each.id) for each in waiters],
        }

    def _frame(self, code: _Tagged, values: list[Any]) -> Json:
        if code.tag == "function":
            return self._marker(code.value, values)
        entry = self._places[code.value[1]]
        if entry["kind"] == "event":
            return _call(entry["event"], "announcing" if entry["is announced"] else "choosing", values)
        site = self._places[entry["step"]]
        return {
            "kind": "step",
            "definition": self._definition(code if site["plan"] is None else site["plan"]),
            "path": site["path"],
            "strand": entry["strand"],
            "event": None if "inputs" in entry else entry["event"],
            "variables": dict(zip(site["variables"], _terms(values), strict=True)),
        }

    def _marker(self, name: str, values: list[Any]) -> Json:
        frame: list[Any] = [name, *values]
        match frame:
            case "after the last step", place:
                site = self._places[place.value[1]]
                definition = None if site["plan"] is None else self._definition(site["plan"])
                return {"kind": "end", "definition": definition} | {key: site[key] for key in ("path", "file", "line")}
            case ("open arguments", terms) | ("end of a strand", _, terms):
                return {"kind": name.removeprefix("end of a "), "terms": _terms(terms)}
            case "end of an observed goal", call:
                return {"kind": "observed", "call": self._frame(call.code, call.values)}
            case "end of a guarded goal", guard:
                return self._guard(guard)
            case "in a scope", scope:
                return {"kind": "reaction", "scope": self._order(scope)}
            case "failure from elsewhere", failure:
                return {"kind": "failure", "failure": _failure(failure)}
            case "errand", _Tagged("place") as spec, terms, args:
                return {
                    "kind": "need",
                    "declaration": self._definition(spec),
                    "values": _terms(terms),
                    "args": _terms(args),
                }
            case "errand", _, *args:
                return {"kind": "need posted", "terms": _terms(args)}
            case "message for kqml_received", *_:
                return _call("+!kqml_received/4", "reading", values)
        return {"kind": _MARKERS[name]}

    def _guard(self, guard: _Object) -> Json:
        if guard.kind == "hard deadline":
            return {"kind": "deadline", "alarm": self._alarm(guard._timer)}
        return {
            "kind": "scope",
            "order": self._order(guard),
            "term": _term(guard._term),
            "condition": _term(guard._condition[0]) if guard._condition else None,
            "events": guard._events,
            "state": "open" if guard in guard.intention.followers else "closed",
        }

    def _wait(self, wait: _Object) -> Json:
        if wait.kind == "wait for a subgoal":
            return {"kind": "subgoal", "order": self._order(wait), "goal": wait.child.id}
        if wait.kind == "wait for strands":
            results = [_terms(each) for _, each in wait.results]
            return {"kind": "strands", "needs_all": wait._needs_all, "values": _terms(wait._values), "results": results}
        if wait.kind == "lost action":
            name = wait.description.removeprefix("the action ").partition("(")[0]
            return {
                "kind": "action stopping" if wait.was_stopping else "action",
                "description": wait.description,
                "name": name,
            }
        timed = _copied(wait, "seconds seconds_left") | {"order": self._order(wait), "alarm": self._alarm(wait._timer)}
        if wait.kind == "delegation":
            timed |= _copied(wait, "id partner is_paused")
            return timed | {"kind": "delegation", "goal": _term(wait.goal), "terms": [*map(_number, wait.terms)]}
        if wait.kind == "wait for an answer":
            timed |= {"question": self._mail(wait.question), "asked": _terms(wait.asked), "is_to_list": wait.is_to_list}
            return timed | {"kind": "answer", "answer": _term(wait.answer), "answers": _terms(wait.answers)}
        if wait.kind == "sleep":
            return timed | {"kind": "sleep"}
        kind = wait.kind.rpartition(" ")[2]
        is_open = wait in self._listeners if kind == "event" else wait in self._changed or not wait._watch.stale
        timed |= {"awaited": _term(wait.awaited), "since": wait._since, "elapsed": _term(wait._elapsed)}
        return timed | {"kind": kind, "state": "open" if is_open else "paused"}

    def _lifecycle(self) -> Json:
        engine, subgoals, reason = self._part(), self._part(".subgoals"), self._upgrade.reason
        lifecycle = {
            "cycles": engine.cycles,
            "last_goal": subgoals.last_id,
            "goals_made": dict(subgoals.made),
            "experience": {self._definition(plan): each for plan, each in self._part(".plans").experience},
            "is_cut": engine.is_cut,
            "starting": [run.goal.id for run in self._part(".runs.starting").items if run.goal.run is run],
        }
        moves = [
            {"kind": kind, "goal": goal.id, "reason": reason(why)}
            | (
                {"state": subject.value.lower()}
                if kind == "DELETE"
                else {"by": subject.id}
                if kind == "SUSPEND"
                else {}
            )
            for kind, goal, why, subject in self._moves
            if goal.state.value not in _ENDED and (kind not in _ABOUT_A_RUN or subject is goal.run)
        ]
        blocked = [goal for goal in self._goals if goal.state.value == "PREVENTED"]
        moves += [{"kind": "READY", "goal": goal.id, "reason": {"kind": "blocker_changed"}} for goal in blocked]
        cues = [
            _copied(cue, "wanted_since rests_until")
            | {"event": event, "args": _terms(cue.args), "order": self._order(cue)}
            for (event, _), cue in self._part(".generator").cues
        ]
        history = [
            {"time": time, "goal": goal, "label": _label(label), "after": after.value.lower(), "reason": reason(why)}
            | ({"before": before.value.lower(), "reason_before": reason(why_before)} if before else {})
            for time, goal, label, before, why_before, after, why in engine.history
        ]
        weighed = set(self._part(".commitment.weighed").items)
        motives = [self._motive(motive, motive in weighed) for _, motive in self._part(".motives").motives]
        return {
            "lifecycle": lifecycle,
            "goals": {goal.id: self._goal(goal) for goal in self._goals},
            "motives": {f"{each['declaration']} {json.dumps(each['args'])}": each for each in motives},
            "cues": {f"{each['event']} {json.dumps(each['args'])}": each for each in cues},
            "moves": dict(enumerate(moves)),
            "history": history,
        }

    def _motive(self, motive: _Object, is_weighed: bool) -> Json:
        return _copied(motive, "priority intensity is_on is_committed actions_taken") | {
            "declaration": self._definition(motive.spec),
            "args": _terms(motive.args),
            "values": _terms(motive.values),
            "amounts": _amounts(motive.amounts),
            "cues": [*map(_terms, motive.cues)],
            "watches_cues": motive.cues_watch is not None and motive.active is not None,
            "handler": next(iter(_handler_ids([motive.handler])), None),
            "checks": ["weighing"] * is_weighed,
        }

    def _goal(self, goal: _Object) -> Json:
        names = "created since begin is_running is_urgent is_interrupted was_prevented is_held is_independent priority"
        first_args = _terms(goal.label.value[1])
        return _copied(goal, f"{names} utility deadline urgent_from patience_ends retries") | {
            "declaration": self._definition(goal.spec),
            "args": first_args,
            "latest_args": None if _terms(goal.args) == first_args else _terms(goal.args),
            "result": None if _terms(goal.result) == first_args else _terms(goal.result),
            "values": _terms(goal.values),
            "annotations": _terms(goal.annots),
            "amounts": _amounts(goal.amounts),
            "state": goal.state.value.lower(),
            "reason": self._upgrade.reason(goal.reason),
            "cycle": goal.born,
            "motive": goal.motive_key and (self._definition(goal.motive_key[0]), _terms(goal.motive_key[1])),
            "is_alternative": goal.motive is not None,
            "aims": _wants(goal.aims),
            "options": [None if each.run else self._option(each) for each in goal.options],
            "run": goal.run and self._run(goal.run),
            "failed": goal.failed and [(self._definition(key[0]), _option_key(key)) for key in goal.failed],
            "failure": _failure(goal.failure),
            "claims": self._claims.get(goal, []),
            "victims": [each.id for each in goal.victims if each.suspended_by is goal],
            "serves": next(iter(_handler_ids([goal.serves])), None),
            "handlers": _handler_ids(goal.handlers),
            "conditions": {name: "idle" for name in _WATCHES if getattr(goal, f"{name}_watch")},
            "checks": ["times", "resuming"],
        }

    def _run(self, run: _Object) -> Json:
        established = [
            (self._definition(spec), _terms(args), _terms(values)) for (spec, args), values in run.established or ()
        ]
        names = "expires is_launched is_going has_ended is_finishing owes_on_resume established_limit lacked"
        return _copied(run, names) | {
            "option": self._option(run.option),
            "intention": _id(run.intention),
            "setup": _id(run.errand),
            "settles": _amounts(run.option.amounts).get("settles", 1),
            "established": None if run.established is None else established,
        }

    def _option(self, option: _Object) -> Json:
        return {
            "plan": self._definition(option.plan),
            "key": _option_key(option.key),
            "values": None if option.is_shared else _terms(option.values),
            "args": _terms(option.args),
            "amounts": _amounts(option.amounts),
            "wants": _wants(option.wants),
            "reliability": option.reliability,
        }


def _term(value: Any) -> Any:
    return value.value if isinstance(value, _Tagged) else value


def _terms(values: Iterable[Any]) -> list[Any]:
    return [*map(_term, values)]


def _number(value: Any) -> Any:
    """Return a plain value as it is, and infinity, which was written as a term, as text."""
    term = _term(value)
    return term["float"] if isinstance(term, dict) else term


def _copied(source: _Object, names: str) -> Json:
    return {name: _number(getattr(source, name)) for name in names.split()}


def _keys(pairs: Iterable[Any]) -> list[Any]:
    return [key for key, _ in pairs]


def _id(thing: _Object | None) -> Any:
    return thing and thing.id


def _handler_ids(handlers: Iterable[Any]) -> list[int]:
    return [each.intention.id for each in handlers if each and not each.intention.has_ended]


def _amounts(pairs: Iterable[Any]) -> Json:
    return {name: _number(amount) for name, amount in pairs}


def _wants(wants: Iterable[Any]) -> list[Any]:
    return [(topic, _terms(args), role.value.lower()) for (topic, args), role in wants]


def _option_key(key: tuple[Any, ...]) -> list[Any]:
    return [{"text": each} if isinstance(each, str) else _term(each) for each in key[1:]]


def _label(label: _Tagged) -> Json:
    return {"name": _term(label.value[0]), "args": _terms(label.value[1]), "prefix": label.value[2]}


def _call(event: str, stage: str, values: list[Any]) -> Json:
    return {
        "kind": "call",
        "event": event,
        "stage": stage,
        "annotations": _terms(values[0]),
        "args": _terms(values[1:]),
    }


def _failure(failure: _Object | None) -> Json | None:
    if failure is None:
        return None
    terms = {"code": _term(failure.code), "annotations": _terms(failure.given), "levels": _terms(failure.levels)}
    texts = {name: _text(getattr(failure, name)) for name in ("error", "message", "file")}
    return _copied(failure, "line causes is_intended") | terms | texts


def _text(value: Any) -> Any:
    term = _term(value)
    return term["text"] if isinstance(term, dict) else term


def _width(key: str) -> int:
    return 2 + key_arity(key)


def _checksum(key: str, args: tuple[Any, ...], annots: tuple[Any, ...]) -> int:
    """Return the checksum that the outline has for this fact, if the file stated it."""
    fact = literal(key_name(key), args, tuple([each for each in annots if each != SELF[0]]))
    return zlib.crc32(repr((True, (True, None, *_signature([fact])))).encode(errors="backslashreplace"))


def _signature(terms: Iterable[Any]) -> list[Any]:
    parts: list[Any] = []
    for term in terms:
        if type(term) is Text:
            parts += "string", str(term)
        elif isinstance(term, LISTS):
            parts += "list", len(items := list(term)), None, *_signature(items)
        elif isinstance(term, Struct | Atom):
            full_name, args, annots = literal_parts(term)
            namespace, is_negated, name = split_name(full_name)
            parts += name, is_negated, None if namespace == "default" else namespace, bool(annots) or None
            parts += "literal", len(args), *(("list", len(annots), None) if annots else ()), *_signature(annots + args)
        else:
            parts += "number", term
    return parts

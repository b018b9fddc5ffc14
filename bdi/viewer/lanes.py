"""Builds the rows (lanes) of the viewer's timeline for one agent: each goal's states, and its answers to "why?"."""

from __future__ import annotations

from collections.abc import Mapping

from bdi.explain.agent_view import GoalHistory
from bdi.explain.condition_text import brief
from bdi.explain.sentences import MAX_LISTED, failure_phrase, goal_named, listed, reason_phrase, urgency_phrase
from bdi.explain.why_timeline import OUTCOMES, TimelineView
from bdi.trace.state_records import Data, is_declined, level_name
from bdi.viewer.conflict_history import ConflictHistory
from bdi.viewer.tables import NONE, STATE, Tables

_MAX_ENDED_LOOKED_AT = 20
_MAX_POSTS_KEPT = 100_000


class Lanes:
    """Fills the tables for one agent's goals. Goals with the same text share a lane, unless they are alive at once."""

    def __init__(self, tables: Tables, view: TimelineView, all_agents: Mapping[str, Lanes]) -> None:
        self.view, self._all_agents = view, all_agents
        self.agent = tables.agents[view.name]
        self._tables = tables
        self._conflicts = ConflictHistory(tables, self._rival)
        self._free: dict[str, list[int]] = {}
        self._managed: set[str] = set()
        self._waiting: set[int] = set()
        self._goals: dict[int, int] = {}
        self._intentions: dict[int, _IntentionLane] = {}
        self._last_failure: tuple[_IntentionLane, int, Data] | None = None
        """The plain goal that failed last, its level on the stack, and the record."""
        self._posts_of_managed: dict[int, Data] = {}
        self._posts: dict[int, Data] = {}
        """The latest `posted` records, by the intention that each started."""
        self._ended: dict[int, tuple[GoalHistory, list[str]]] = {}
        """The latest to end, by lane, with what was said of each."""
        self._reported_goals: dict[int, None] = {}
        self._reported_intentions: dict[int, None] = {}

    @property
    def alive(self) -> int:
        """How many goals and intentions have a lane now."""
        return len(self._goals) + len(self._intentions)

    def take_move(self, record: Data, position: int) -> None:
        """Add a `goal` or a `decision` record to its goal's lane."""
        identity, reason, history = record["id"], record["reason"], self.view.alive.get(record["id"])
        self.view.take(record, position)
        history = history or self.view.history(identity)
        if history is None or (record["kind"] == "decision" and identity not in self._goals):
            return
        if identity not in self._goals:
            self._goals[identity] = self._open(history.label)
            self._managed.add(history.label)
        lane, tables = self._goals[identity], self._tables
        if record["kind"] == "goal" or "net_utility" in reason:
            tables.add_step("move", self.agent, _phrase(reason), lane, STATE[history.state])
            self._waiting.discard(lane)
        else:
            tables.add_step(
                "urgent" if reason["kind"] == "turned_urgent" else "decision", self.agent, _phrase(reason), lane
            )
        if reason["kind"] != "turned_urgent" or record["kind"] == "goal":
            self._conflicts.moved(lane, history.state, reason)
        if (post := self._posts_of_managed.pop(identity, None)) is not None:
            self._link(post, lane)
        if reason["kind"] == "subgoal" and (parent := self._lane_named(reason["of"])) is not None:
            tables.parents.add(tables.step, parent, lane)
        # Most goals only pass through these. One that stays is answered for when the agent comes to rest.
        if history.state in ("new", "ready"):
            return
        self._answer_for_goal(lane, history, lines := self.view.of_goal(history))
        if not history.is_alive:
            self._close(self._goals.pop(identity), history.label)
            self._ended[lane] = history, lines
            if len(self._ended) > _MAX_ENDED_LOOKED_AT:
                del self._ended[next(iter(self._ended))]

    def take_standing(self, record: Data, position: int) -> None:
        """Add a `standing` record to its goal's lane."""
        self.view.take(record, position)
        if (lane := self._goals.get(record["id"])) is not None:
            tables = self._tables
            history = self.view.alive[record["id"]]
            if history.state == "active" and (lane in self._waiting) == bool(record.get("running")):
                self._waiting ^= {lane}
                if lane in self._waiting:
                    tables.add_step("move", self.agent, "active, with no plan running", lane, STATE["waiting"])
                else:
                    tables.add_step("move", self.agent, f"plan {record['run']['plan']['name']}", lane, STATE["active"])
            elif tables.times[-1] != tables.now:  # such as from one sleep to the next
                tables.add_step("progress", self.agent, _doing(record.get("run", {}).get("intention", {})), lane)
            self._conflicts.stands(lane, record)
            self._reported_goals[record["id"]] = None

    def take_post(self, record: Data) -> None:
        """Log a `!!` step, and link the poster's lane to the goal's once that has one."""
        self._tables.add_step("posted", self.agent, f"{record['goal']}, by {brief(record['by'])}")
        record = record | {"lane": self._lane_of_post(record)}
        if "new_intention" in record:
            self._posts[record["new_intention"]] = record
            if len(self._posts) > _MAX_POSTS_KEPT:  # most are over too soon to get a lane
                self._posts = dict(list(self._posts.items())[_MAX_POSTS_KEPT // 2 :])
        elif record["id"] in self._goals:
            self._link(record, self._goals[record["id"]])
        else:
            self._posts_of_managed[record["id"]] = record

    def take_intention(self, record: Data, position: int) -> None:
        """Add an `intention` record to the lane of its outermost goal, starting or ending that lane."""
        self.view.take(record, position)
        identity, entry = record["id"], self._intentions.get(record["id"])
        if record["status"] == "ended":
            if entry is not None:
                outcome = record.get("outcome")
                state = outcome if outcome in ("failed", "dropped") else "ended"
                self._end(entry, state, OUTCOMES[outcome] if outcome else "its intention is over")
                self._answer_for_intention(entry, self.view.of_intention(entry.name, record), entry.record)
            return
        if not record["stack"]:  # it only waits for a managed goal, which has a lane
            return
        name = level_name(record["stack"][-1])
        if entry is None:
            entry = self._intentions[identity] = self._begin(identity, name)
        state = (
            "suspended"
            if record["status"] in ("suspended", "paused", "paused_by_host", "held", "shut_out")
            else "active"
        )
        self._rename(entry, name)
        entry.record = record
        self._tables.add_step("move", self.agent, _doing(record), entry.lane, STATE[state])
        self._reported_intentions[identity] = None

    def take_failure(self, record: Data, position: int) -> None:
        """Fail the goal at which the failure stops. It gets a lane, if it is a subgoal or was over too soon for one."""
        self.view.take(record, position)
        record = record | {"position": position}
        stack, identity = record["stack"], record.get("intention", NONE)
        level = next((at for at, each in enumerate(stack) if each.get("has_failure_plan")), len(stack) - 1)
        is_outermost = bool(stack) and (level == len(stack) - 1 or "continues_outermost" in stack[level])
        entry = self._intentions.get(identity) if is_outermost else None
        name = level_name(stack[level]) if stack else ""
        failure, sequel = record, None
        if is_declined(record) and self._last_failure and self._last_failure[2].get("intention", NONE) == identity:
            failed, failed_level, failure = self._last_failure
            sequel = record
            self._answer_for_intention(
                failed, self.view.of_failure(failed.name, failed_level, failure, sequel), failure
            )
            level = len(failure["stack"]) - 1
        # A failure plan that fails passes on a failure that has its lane already.
        if entry is None and (not stack or name in self._managed or stack[level]["event"] == "-!"):
            self._tables.add_step("step_failed", self.agent, failure_phrase(record))
            return
        entry = entry or self._begin(identity if is_outermost else NONE, name)
        self._rename(entry, name)
        self._last_failure = entry, level, failure
        self._end(entry, "failed", failure_phrase(failure))
        self._answer_for_intention(entry, self.view.of_failure(name, level, failure, sequel), failure)

    def answer_for_reported(self) -> None:
        """Explain the goals in the agent's latest report. Call it once all is in, as answers draw on each other."""
        goals, intentions = self._reported_goals, self._reported_intentions
        self._reported_goals, self._reported_intentions = {}, {}
        for identity in goals:
            if identity in self._goals:
                history = self.view.alive[identity]
                self._answer_for_goal(self._goals[identity], history, self.view.of_goal(history))
        for entry in filter(None, map(self._intentions.get, intentions)):
            self._answer_for_intention(entry, self.view.of_intention(entry.name, entry.record), entry.record)

    def answer_for_all(self) -> None:
        """Explain every goal that is alive."""
        self._reported_goals, self._reported_intentions = dict.fromkeys(self._goals), dict.fromkeys(self._intentions)
        self.answer_for_reported()

    def answer_for_what_is_not_there(self) -> None:
        """Explain, at the end of the run, the goals that were never created, or not again."""
        for lane, (history, lines) in self._ended.items():
            if lane in self._free.get(history.label, ()) and (more := self.view.of_no_successor(history)):
                self._answer_for_goal(lane, history, lines + more)
        for label, lines in self.view.of_absent_goals():
            self._answer(self._open(label), lines, {})

    def _answer_for_goal(self, lane: int, history: GoalHistory, lines: list[str]) -> None:
        options, run = history.last.reason.get("options"), history.standing.get("run", {})
        plan = options[0]["plan"] if options else history.plan or {}
        at = run.get("intention", {}) if history.is_alive and run.get("plan") == plan else {}
        self._answer(lane, lines, plan, history.last.reason.get("failure", at))

    def _answer_for_intention(self, entry: _IntentionLane, lines: list[str], place: Data) -> None:
        origin = [f"It was posted by {brief(entry.poster)}."] if entry.poster else []
        self._answer(entry.lane, lines + origin, place, place)

    def _answer(self, lane: int, lines: list[str], plan: Data, step: Data | None = None) -> None:
        """Store an answer for a lane. `plan` and `step` are the places in the source to mark."""
        texts, file = self._tables.texts, plan.get("file", "")
        step_line = step.get("line", 0) if step and step.get("file") == file else 0
        answer = texts["\n".join(lines)], texts[file], int(plan.get("line", 0)), int(step_line)
        self._tables.answers.add(self._tables.step, lane, *answer)

    def _begin(self, identity: int, name: str) -> _IntentionLane:
        entry = _IntentionLane(identity, self._open(name), name)
        if (post := self._posts.pop(identity, None)) is not None:
            entry.poster = post["by"]
            self._link(post, entry.lane)
        return entry

    def _rename(self, entry: _IntentionLane, name: str) -> None:
        if name != entry.name:
            entry.name = name
            self._tables.aliases.add(entry.lane, self._tables.texts[name])

    def _link(self, post: Data, lane: int) -> None:
        poster = self._lane_of_post(post) if post["lane"] is None else post["lane"]
        if poster is not None and poster != lane:
            self._tables.parents.add(self._tables.step, poster, lane)

    def _lane_of_post(self, post: Data) -> int | None:
        entry = self._intentions.get(post["intention"])
        return self._lane_named(post["by"]) if entry is None else entry.lane

    def _end(self, entry: _IntentionLane, state: str, phrase: str) -> None:
        self._tables.add_step("move", self.agent, phrase, entry.lane, STATE[state])
        self._intentions.pop(entry.identity, None)
        self._close(entry.lane, entry.label)

    def _open(self, label: str) -> int:
        free = self._free.get(label)
        return free.pop() if free else self._tables.lanes.add(self.agent, self._tables.texts[label])

    def _close(self, lane: int, label: str) -> None:
        self._free.setdefault(label, []).append(lane)

    def _rival(self, record: Data, field: str) -> tuple[int, ConflictHistory] | None:
        """Return the lane of the goal that a blocker or a reason names, with the conflicts of that goal's agent."""
        lanes = self._all_agents.get(record.get("agent", self.view.name))
        lane = None if lanes is None else lanes._lane_named(record.get(field, ""))
        return None if lanes is None or lane is None else (lane, lanes._conflicts)

    def _lane_named(self, label: str) -> int | None:
        history = self.view.goal_named(label)
        return None if history is None else self._goals.get(history.id)


class _IntentionLane:
    """An intention with a lane. `name` is its outermost goal now, which a tail call may have changed from `label`."""

    def __init__(self, identity: int, lane: int, label: str) -> None:
        self.identity, self.lane, self.label, self.name = identity, lane, label, label
        self.record: Data = {}
        self.poster = ""


def _doing(intention: Data) -> str:
    if "for" in intention:
        return f"waits for {brief(intention['for'])}"
    return str(intention.get("status", "its standing changed")).replace("_", " ")


def _phrase(reason: Data) -> str:
    """A few words, for a bar and for the log."""
    if "options" in reason:
        blockers = [each for option in reason["options"][:MAX_LISTED] for each in option.get("blockers", ())]
        names = [brief(goal_named(blocker)) for blocker in blockers]
        return f"by {listed(names or [reason.get('rival', 'another goal')])}"
    if "net_utility" in reason:
        return f"plan {reason['plan']['name']}"
    if reason["kind"] == "turned_urgent":
        return f"{reason_phrase(reason)}: {urgency_phrase(reason)}"
    return reason_phrase(reason)

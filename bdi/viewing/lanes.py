"""One agent's lanes: the moves of its goals and intentions, and the answer to "why?" as it changes."""

from __future__ import annotations

from bdi.explain.commentary import Commentator
from bdi.explain.records import Data
from bdi.explain.scene import Story
from bdi.explain.sentences import MOST_LISTED, failure_phrase, listed, reason_phrase, urgency_phrase
from bdi.explain.writing import brief
from bdi.viewing.contests import Contests
from bdi.viewing.tables import NONE, STATE, Tables

_MOST_ENDED_LOOKED_AT = 20


class Lanes:
    """Goals with one text share a lane, unless they are alive at once."""

    def __init__(self, tables: Tables, scene: Commentator) -> None:
        self.scene = scene
        self.agent = tables.agents[scene.name]
        self._tables = tables
        self._contests = Contests(tables, self._lane_named)
        self._free: dict[str, list[int]] = {}
        self._managed: set[str] = set()
        self._waiting: set[int] = set()
        self._goals: dict[int, int] = {}
        self._intentions: dict[int, _Pursuit] = {}
        self._by_outermost: dict[str, int] = {}
        self._ended: dict[int, tuple[Story, list[str]]] = {}
        """The latest to end, by lane, with what was said of each."""
        self._reported_goals: dict[int, None] = {}
        self._reported_intentions: dict[int, None] = {}

    @property
    def alive(self) -> int:
        return len(self._goals) + len(self._intentions)

    def take_move(self, record: Data, position: int) -> None:
        """For a `goal` or a `decision`."""
        identity, reason, story = record["id"], record["reason"], self.scene.alive.get(record["id"])
        self.scene.take(record, position)
        story = story or self.scene.story(identity)
        if story is None or (record["kind"] == "decision" and identity not in self._goals):
            return
        if identity not in self._goals:
            self._goals[identity] = self._open(story.label)
            self._managed.add(story.label)
        lane, tables = self._goals[identity], self._tables
        if record["kind"] == "goal" or "net_utility" in reason:
            tables.add_step("move", self.agent, _phrase(reason), lane, STATE[story.state])
            self._waiting.discard(lane)
        else:
            tables.add_step(
                "urgent" if reason["kind"] == "turned_urgent" else "decision", self.agent, _phrase(reason), lane
            )
        if reason["kind"] != "turned_urgent" or record["kind"] == "goal":
            self._contests.moved(lane, story.state, reason)
        if reason["kind"] == "subgoal" and (parent := self._lane_named(reason["of"])) is not None:
            tables.parents.add(tables.step, parent, lane)
        # Most goals only pass through these. One that stays is answered for when the agent comes to rest.
        if story.state in ("new", "ready"):
            return
        self._answer_for_goal(lane, story, lines := self.scene.of_goal(story))
        if not story.is_alive:
            self._close(self._goals.pop(identity), story.label)
            self._ended[lane] = story, lines
            if len(self._ended) > _MOST_ENDED_LOOKED_AT:
                del self._ended[next(iter(self._ended))]

    def take_standing(self, record: Data, position: int) -> None:
        self.scene.take(record, position)
        if (lane := self._goals.get(record["id"])) is not None:
            tables = self._tables
            story = self.scene.alive[record["id"]]
            if story.state == "active" and (lane in self._waiting) == bool(record.get("running")):
                self._waiting ^= {lane}
                if lane in self._waiting:
                    tables.add_step("move", self.agent, "active, with no plan running", lane, STATE["waiting"])
                else:
                    tables.add_step("move", self.agent, f"plan {record['run']['plan']['name']}", lane, STATE["active"])
            elif tables.times[-1] != tables.now:  # such as from one sleep to the next
                tables.add_step("progress", self.agent, _doing(record.get("run", {}).get("intention", {})), lane)
            self._contests.stands(lane, record)
            self._reported_goals[record["id"]] = None

    def take_intention(self, record: Data, position: int) -> None:
        self.scene.take(record, position)
        identity, pursuit = record["id"], self._intentions.get(record["id"])
        if record["status"] == "ended":
            if pursuit is not None:
                self._end(pursuit, "ended", "its intention is over")
                self._answer(pursuit.lane, self.scene.of_intention(pursuit.name, record), pursuit.record)
            return
        if not record["stack"]:  # it only waits for a managed goal, which has a lane
            return
        name = _name(record["stack"][-1])
        if pursuit is None:
            pursuit = self._intentions[identity] = _Pursuit(identity, self._open(name), name)
        self._by_outermost.pop(pursuit.name, None)
        self._by_outermost[name] = identity
        state = "suspended" if record["status"] in ("suspended", "paused", "held", "shut_out") else "active"
        pursuit.name, pursuit.record = name, record
        self._tables.add_step("move", self.agent, _doing(record), pursuit.lane, STATE[state])
        self._reported_intentions[identity] = None

    def take_failure(self, record: Data, position: int) -> None:
        """A plain goal that fails gets a lane, if it was over too soon to have one."""
        self.scene.take(record, position)
        stack = record["stack"]
        level = next((at for at, each in enumerate(stack) if each.get("has_failure_plan")), len(stack) - 1)
        name = _name(stack[level]) if stack else None
        # A failure plan that fails passes on a failure that has its lane already.
        if name is None or name in self._managed or (name.startswith("-!") and name not in self._by_outermost):
            self._tables.add_step("step_failed", self.agent, failure_phrase(record))
            return
        pursuit = self._intentions.get(self._by_outermost.get(name, NONE)) or _Pursuit(NONE, self._open(name), name)
        self._end(pursuit, "failed", failure_phrase(record))
        self._answer(pursuit.lane, self.scene.of_failure(name, level, record), record, record)

    def answer_for_reported(self) -> None:
        """Call it when all of an agent's report is in, as each answer may draw on the others."""
        goals, intentions = self._reported_goals, self._reported_intentions
        self._reported_goals, self._reported_intentions = {}, {}
        for identity in goals:
            if identity in self._goals:
                story = self.scene.alive[identity]
                self._answer_for_goal(self._goals[identity], story, self.scene.of_goal(story))
        for pursuit in filter(None, map(self._intentions.get, intentions)):
            lines = self.scene.of_intention(pursuit.name, pursuit.record)
            self._answer(pursuit.lane, lines, pursuit.record, pursuit.record)

    def answer_for_all(self) -> None:
        self._reported_goals, self._reported_intentions = dict.fromkeys(self._goals), dict.fromkeys(self._intentions)
        self.answer_for_reported()

    def answer_for_what_is_not_there(self) -> None:
        """For the end of the run: why goals were never created, or not again."""
        for lane, (story, lines) in self._ended.items():
            if lane in self._free.get(story.label, ()) and (more := self.scene.of_no_successor(story)):
                self._answer_for_goal(lane, story, lines + more)
        for label, lines in self.scene.of_absent_goals():
            self._answer(self._open(label), lines, {})

    def _answer_for_goal(self, lane: int, story: Story, lines: list[str]) -> None:
        options, run = story.last.reason.get("options"), story.standing.get("run", {})
        plan = options[0]["plan"] if options else story.plan or {}
        at = run.get("intention", {}) if story.is_alive and run.get("plan") == plan else {}
        self._answer(lane, lines, plan, story.last.reason.get("failure", at))

    def _answer(self, lane: int, lines: list[str], plan: Data, step: Data | None = None) -> None:
        """`plan` and `step` are places in the source."""
        texts, file = self._tables.texts, plan.get("file", "")
        step_line = step.get("line", 0) if step and step.get("file") == file else 0
        answer = texts["\n".join(lines)], texts[file], int(plan.get("line", 0)), int(step_line)
        self._tables.answers.add(self._tables.step, lane, *answer)

    def _end(self, pursuit: _Pursuit, state: str, phrase: str) -> None:
        self._tables.add_step("move", self.agent, phrase, pursuit.lane, STATE[state])
        self._intentions.pop(pursuit.identity, None)
        self._by_outermost.pop(pursuit.name, None)
        self._close(pursuit.lane, pursuit.label)

    def _open(self, label: str) -> int:
        free = self._free.get(label)
        return free.pop() if free else self._tables.lanes.add(self.agent, self._tables.texts[brief(label)])

    def _close(self, lane: int, label: str) -> None:
        self._free.setdefault(label, []).append(lane)

    def _lane_named(self, label: str) -> int | None:
        story = self.scene.foremost(label)
        return None if story is None else self._goals.get(story.id)


class _Pursuit:
    """An intention with a lane. `name` is its outermost goal now, which a tail call may have changed from `label`."""

    def __init__(self, identity: int, lane: int, label: str) -> None:
        self.identity, self.lane, self.label, self.name = identity, lane, label, label
        self.record: Data = {}


def _name(level: Data) -> str:
    return str(level["event"].removeprefix("+!") + level["goal"])


def _doing(intention: Data) -> str:
    if "for" in intention:
        return f"waits for {brief(intention['for'])}"
    return str(intention.get("status", "its standing changed")).replace("_", " ")


def _phrase(reason: Data) -> str:
    """A few words, for a bar and for the log."""
    if "options" in reason:
        blockers = [each for option in reason["options"][:MOST_LISTED] for each in option.get("blockers", ())]
        return f"by {listed([brief(blocker['goal']) for blocker in blockers] or [reason.get('rival', 'another goal')])}"
    if "net_utility" in reason:
        return f"plan {reason['plan']['name']}"
    if reason["kind"] == "turned_urgent":
        return f"{reason_phrase(reason)}: {urgency_phrase(reason)}"
    return reason_phrase(reason)

"""Answers an editor's requests. Each method that has a request's name, in snake case, returns that response's body."""

from __future__ import annotations

import os
import re
import threading
from collections.abc import Callable
from concurrent.futures import Future
from functools import partial
from itertools import count, islice
from queue import SimpleQueue
from typing import Literal, TypeVar

from bdi.core.intention import Intention
from bdi.explain.term_text import read_goal
from bdi.explain.why import why
from bdi.language.loader import read_library
from bdi.language.parser import parse_expression
from bdi.messaging.mailbox import MemberCore
from bdi.model import LoadError, Plan
from bdi.model.syntax import Achieve, Do, Fork, If, Loop, Query, Update, walk
from bdi.tools.debug.debugger import Debugger, GoalBreakpoint, Halt
from bdi.tools.debug.evaluation import evaluate
from bdi.tools.debug.protocol import EditorConnection, Json
from bdi.tools.debug.scopes import Entry, scopes, why_lines
from bdi.tools.debug.stacks import StackLevel, Task, file_key, levels, name_of, task_of

MAX_THREADS = 1000
MAX_LEVELS = 1000
MAX_UNPAGED = 100
Found = TypeVar("Found")
_FILTERS = (
    ("unhandled", "Unhandled failures", "Error == action_failed"),
    ("failure", "All failures", "Error == action_failed"),
    ("goal", "Changes of a goal's state", "State == prevented"),
)
_RESUMING: dict[str, Literal["in", "over", "out"] | None] = {
    "continue": None,
    "next": "over",
    "stepIn": "in",
    "stepOut": "out",
}
_INSPECTING = ("stackTrace", "scopes", "variables", "evaluate", "exceptionInfo")


class DebugAdapter:
    """One editor's session. `serve` has its own thread, and hands requests to the agents' during a stop."""

    def __init__(self, connection: EditorConnection) -> None:
        self.debugger = Debugger(self._stay_halted)
        self.launch: Json = {}
        self.is_ready = threading.Event()
        """Set once the editor has said what to run, and has set its breakpoints."""
        self._connection = connection
        self._is_configured = False
        self._line_offset = self._column_offset = 0
        self._named_goals: list[GoalBreakpoint] = []
        self._all_goals: list[GoalBreakpoint] = []
        self._halt: Halt | None = None
        self._requests: SimpleQueue[tuple[Json, Future[None]]] = SimpleQueue()
        self._numbers = count(1)
        self._thread_ids: dict[tuple[MemberCore, Task | None], int] = {}
        self._handles: dict[int, StackLevel | Entry] = {}

    def serve(self) -> None:
        """Answer requests until the editor disconnects."""
        for request in self._connection.requests():
            if request["command"] == "disconnect":
                self._connection.respond(request, None)
                return
            if self._halt is None:
                self._answer(request, is_halted=False)
            else:  # the host's functions may work only on the agents' thread
                answered: Future[None] = Future()
                self._requests.put((request, answered))
                answered.result()
            if request["command"] == "initialize":
                self._connection.event("initialized")
            if self.launch and self._is_configured:
                self.is_ready.set()

    def _stay_halted(self, halt: Halt) -> None:
        self._handles, self._halt = {}, halt
        self._list_threads(halt)
        body = {"text": halt.text, "description": halt.text.partition("\n")[0]} if halt.text else {}
        if halt.text and halt.reason != "exception":
            self._connection.event("output", category="console", output=f"[{halt.core.name}] {halt.text}\n")
        thread = self._thread_ids[halt.core, halt.task]
        self._connection.event("stopped", reason=halt.reason, threadId=thread, allThreadsStopped=True, **body)
        while self._halt is not None:
            request, answered = self._requests.get()
            self._answer(request, is_halted=True)
            answered.set_result(None)

    def _answer(self, request: Json, *, is_halted: bool) -> None:
        command, arguments = request["command"], request.get("arguments") or {}
        answer: Callable[[Json], Json | None] | None
        if command in _RESUMING:
            answer = partial(self._resume, _RESUMING[command])
        else:
            answer = getattr(self, f"_on_{re.sub('(?=[A-Z])', '_', command).lower()}", None)
        try:
            if answer is None:
                raise ValueError(f"bdi debug has no request {command}")
            if not is_halted and (command in _RESUMING or command in _INSPECTING):
                raise ValueError("the agents are not stopped")
            self._connection.respond(request, answer(arguments))
        except Exception as error:
            self._connection.respond(request, None, str(error) if isinstance(error, ValueError) else repr(error))

    # Setting up.

    def _on_initialize(self, arguments: Json) -> Json:
        self._line_offset = int(not arguments.get("linesStartAt1", True))
        self._column_offset = int(not arguments.get("columnsStartAt1", True))
        features = ["ConfigurationDoneRequest", "ConditionalBreakpoints", "FunctionBreakpoints", "EvaluateForHovers"]
        features += ["ExceptionFilterOptions", "ExceptionInfoRequest"]
        filters = [
            {"filter": name, "label": label, "default": name == "unhandled"}
            | {"supportsCondition": True, "conditionDescription": f"For example: {example}"}
            for name, label, example in _FILTERS
        ]
        return {f"supports{feature}": True for feature in features} | {"exceptionBreakpointFilters": filters}

    def _on_launch(self, arguments: Json) -> None:
        program, args, folder = arguments.get("program"), arguments.get("args", []), arguments.get("cwd") or "."
        if not program or not isinstance(args, list) or not all(isinstance(each, str) for each in [program, *args]):
            raise ValueError(
                'a launch needs "program", a plan file or a Python file, and its "args" are a list of texts'
            )
        if not os.path.isdir(folder):
            raise ValueError(f'"cwd" is {folder}, and there is no such folder')
        self.debugger.next_reason = "entry" if arguments.get("stopOnEntry") else ""
        self.launch = arguments | {"args": args, "cwd": folder}

    def _on_configuration_done(self, _: Json) -> None:
        self._is_configured = True

    def _on_set_breakpoints(self, arguments: Json) -> Json:
        path, answers = arguments["source"]["path"], []
        key = file_key(path)
        breakpoints = {place: each for place, each in self.debugger.line_breakpoints.items() if place[0] != key}
        try:
            lines, problem = _lines_with_steps(path), "there is no plan or step on this line, or after it"
        except LoadError as error:
            lines, problem = [], str(error)
        for wanted in arguments.get("breakpoints", ()):
            line = next((line for line in lines if line >= wanted["line"] + self._line_offset), 0)
            condition = wanted.get("condition") or ""
            if message := (_mistake_in(condition) if line else problem):
                answers.append({"verified": False, "message": message})
                continue
            other = breakpoints.get((key, line), condition)
            breakpoints[key, line] = (
                condition if other == condition else other and condition and f"({other}) | ({condition})"
            )
            answers.append({"verified": True, "line": line - self._line_offset})
        self.debugger.line_breakpoints = breakpoints
        return {"breakpoints": answers}

    def _on_set_function_breakpoints(self, arguments: Json) -> Json:
        self._named_goals, answers = [], []
        for wanted in arguments["breakpoints"]:
            condition = wanted.get("condition") or ""
            try:
                if not (message := _mistake_in(condition)):
                    self._named_goals.append(GoalBreakpoint(read_goal(wanted["name"]), condition))
            except ValueError as error:
                message = str(error)
            answers.append({"verified": False, "message": message} if message else {"verified": True})
        self.debugger.goal_breakpoints = (*self._named_goals, *self._all_goals)
        return {"breakpoints": answers}

    def _on_set_exception_breakpoints(self, arguments: Json) -> None:
        chosen = dict.fromkeys(arguments["filters"], "")
        chosen |= {each["filterId"]: each.get("condition") or "" for each in arguments.get("filterOptions") or ()}
        self._all_goals = [GoalBreakpoint(None, chosen.pop("goal"))] if "goal" in chosen else []
        self.debugger.goal_breakpoints = (*self._named_goals, *self._all_goals)
        self.debugger.failure_breakpoints = chosen

    # Running.

    def _on_pause(self, _: Json) -> None:
        if self._halt is None:
            self.debugger.pause()

    def _resume(self, how: Literal["in", "over", "out"] | None, arguments: Json) -> Json:
        if how is not None:
            self.debugger.step(*self._thread(arguments), how)
        self._halt = None
        return {"allThreadsContinued": True}

    # Looking.

    def _list_threads(self, halt: Halt) -> None:
        """Number the thread that has stopped, each agent, and each intention. A thread keeps its number."""
        cores = [core for core in list(self.debugger.agents) if core.is_alive]
        cores.sort(key=lambda core: core is not halt.core)
        others = ((core, task) for core in cores for task in core.intentions.values() or (None,))
        threads = [*islice(others, MAX_THREADS), (halt.core, halt.task)]
        self._thread_ids = {each: self._thread_ids.get(each) or next(self._numbers) for each in threads}

    def _thread(self, arguments: Json) -> tuple[MemberCore, Task | None]:
        for thread, number in self._thread_ids.items():
            if number == arguments["threadId"]:
                return thread
        raise ValueError("that intention has ended")

    def _on_threads(self, _: Json) -> Json:
        if self._halt is None:
            return {"threads": [{"id": next(iter(self._thread_ids.values()), 0), "name": "agents"}]}
        return {
            "threads": [
                {"id": number, "name": core.name if task is None else f"{core.name}: {self._title(core, task)}"}
                for (core, task), number in self._thread_ids.items()
            ]
        }

    def _title(self, core: MemberCore, task: Task) -> str:
        if isinstance(task, Intention) and task.has_ended:
            return next((each.name for each in list(levels(core, task, self.debugger.stacks))[-1:]), "ended")
        wait = task.wait if isinstance(task, Intention) else None
        return name_of(core, task) + ("" if wait is None else f" (waits for {wait.describe()})")

    def _on_stack_trace(self, arguments: Json) -> Json:
        core, task = self._thread(arguments)
        found = [] if task is None else list(islice(levels(core, task, self.debugger.stacks), MAX_LEVELS))
        if not found:
            halt = self._halt
            file, line = halt.place if halt and (core, task) == (halt.core, halt.task) else ("", 0)
            found = [StackLevel(core, core.name if task is None else name_of(core, task), file, line, 1, {})]
        shown = found[arguments.get("startFrame", 0) :][: arguments.get("levels") or None]
        return {"stackFrames": [self._frame(level, core) for level in shown], "totalFrames": len(found)}

    def _frame(self, level: StackLevel, core: MemberCore) -> Json:
        name = level.name if level.core is core else f"{level.core.name}: {level.name}"
        frame = {"id": self._handle(level), "name": name, "line": 0, "column": 0}
        if not os.path.isfile(level.file):
            return frame
        source = {"name": os.path.basename(level.file), "path": os.path.abspath(level.file)}
        return frame | {
            "source": source,
            "line": level.line - self._line_offset,
            "column": level.column - self._column_offset,
        }

    def _on_scopes(self, arguments: Json) -> Json:
        found = scopes(self._lookup(arguments["frameId"], StackLevel))
        return {"scopes": [self._row(scope) | {"expensive": False} for scope in found]}

    def _on_variables(self, arguments: Json) -> Json:
        entry = self._lookup(arguments["variablesReference"], Entry)
        assert entry.children is not None
        if arguments.get("filter") == "named" and entry.size > MAX_UNPAGED:
            return {"variables": []}
        start, size = arguments.get("start", 0), arguments.get("count")
        page = [make() for make in islice(entry.children(), start, start + size if size else None)]
        return {"variables": [self._row(each) | {"value": each.value} for each in page]}

    def _on_evaluate(self, arguments: Json) -> Json:
        assert self._halt is not None
        text, core, variables = arguments["expression"].strip(), self._halt.core, {}
        if arguments.get("frameId") is not None:
            level = self._lookup(arguments["frameId"], StackLevel)
            core, variables = level.core, level.variables
        if text == "why":
            result = _why_halted(self._halt)
        elif re.match(r"why\s+[!+a-z]", text):
            result = why(core, text[3:])
        elif arguments.get("context") == "hover" and text.partition(".")[0] not in variables:
            raise ValueError(f"{text} is not a variable that has a value here")
        else:
            result = evaluate(core, text, variables)
        return {"result": result, "variablesReference": 0}

    def _on_exception_info(self, _: Json) -> Json:
        assert self._halt is not None
        return {"exceptionId": "failure", "description": self._halt.text, "breakMode": "always"}

    def _row(self, entry: Entry) -> Json:
        paged = {"indexedVariables": entry.size} if entry.size > MAX_UNPAGED else {}
        return {"name": entry.name, "variablesReference": self._handle(entry) if entry.children else 0, **paged}

    def _handle(self, shown: StackLevel | Entry) -> int:
        self._handles[number := next(self._numbers)] = shown
        return number

    def _lookup(self, number: int, kind: type[Found]) -> Found:
        if not isinstance(found := self._handles.get(number), kind):
            raise ValueError("that is from an earlier stop")
        return found


def _why_halted(halt: Halt) -> str:
    """Explain the failure, or else the goal, at which the agents have stopped."""
    if halt.reason == "exception":
        return halt.text
    if halt.task is None:
        raise ValueError("say which goal, as in: why deliver(_)")
    return "\n".join(why_lines(halt.core, task_of(halt.task) if isinstance(halt.task, Intention) else halt.task))


def _lines_with_steps(path: str) -> list[int]:
    """List in order the lines of a plan file on which a plan or a step starts."""
    own = [each for each in read_library(path).definitions() if file_key(each.file) == file_key(path)]
    kinds = Plan | Do | Query | Achieve | Update | If | Loop | Fork
    return sorted({node.line for node in walk(*own) if isinstance(node, kinds)})


def _mistake_in(condition: str) -> str:
    """Say what is wrong with the way that a condition is written, or return ""."""
    try:
        parse_expression(condition or "true")
    except LoadError as error:
        return f"in the condition: {error.cause}"
    return ""

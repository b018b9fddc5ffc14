"""A small editor, which drives `bdi debug` in another process."""

import json
import subprocess
import sys

import pytest


class Editor:
    def __init__(self, folder):
        self.folder = folder
        self.process = subprocess.Popen(
            [sys.executable, "-m", "bdi", "debug"], stdin=subprocess.PIPE, stdout=subprocess.PIPE
        )
        self.events, self.output, self.seq = [], "", 0
        self.ask("initialize", adapterID="bdi")
        self.wait("initialized")

    def read(self):
        length = int(self.process.stdout.readline().split()[1])
        self.process.stdout.readline()
        message = json.loads(self.process.stdout.read(length))
        if message.get("event") == "output":
            self.output += message["body"]["output"]
        elif message["type"] == "event":
            self.events.append(message)
        return message

    def ask(self, command, **arguments):
        """The response's body, or its message if it failed."""
        self.seq += 1
        data = json.dumps({"seq": self.seq, "type": "request", "command": command, "arguments": arguments}).encode()
        self.process.stdin.write(b"Content-Length: %d\r\n\r\n%b" % (len(data), data))
        self.process.stdin.flush()
        while (message := self.read()).get("request_seq") != self.seq:
            pass
        return message["body"] if message["success"] else message["message"]

    def wait(self, name):
        while not self.events:
            self.read()
        event = self.events.pop(0)
        assert event["event"] == name, (event, self.output)
        return event["body"]

    def write(self, name, text):
        (self.folder / name).write_text(text, encoding="utf-8")

    def break_at(self, *lines, file="a.bdi"):
        """A line may come with a condition."""
        wanted = [{"line": at} if isinstance(at, int) else {"line": at[0], "condition": at[1]} for at in lines]
        return self.ask("setBreakpoints", source={"path": str(self.folder / file)}, breakpoints=wanted)["breakpoints"]

    def launch(self, *args, program="a.bdi", **more):
        self.ask("launch", program=program, args=args, cwd=str(self.folder), **more)
        self.ask("configurationDone")

    def stop(self):
        """Wait for a stop, and return its stack as `goal:line`."""
        self.stopped = self.wait("stopped")
        self.frames = self.ask("stackTrace", threadId=self.stopped["threadId"])["stackFrames"]
        return [f"{frame['name']}:{frame['line']}" for frame in self.frames]

    def go(self, command="continue"):
        self.ask(command, threadId=self.stopped["threadId"])
        return self.stop()

    def finish(self):
        self.ask("continue", threadId=self.stopped["threadId"])
        return self.wait("exited")["exitCode"]

    def look(self, *path, level=0, **page):
        """The values under a scope, or under a row in it."""
        rows = self.ask("scopes", frameId=self.frames[level]["id"])["scopes"]
        for name in path:
            reference = next(row["variablesReference"] for row in rows if row["name"] == name)
            rows = self.ask("variables", variablesReference=reference, **(page if name == path[-1] else {}))[
                "variables"
            ]
        return {row["name"]: row["value"] for row in rows}

    def evaluate(self, text, **more):
        answer = self.ask("evaluate", expression=text, frameId=self.frames[0]["id"], **more)
        return answer if isinstance(answer, str) else answer["result"]


@pytest.fixture
def editor(tmp_path):
    editor = Editor(tmp_path)
    with editor.process:
        yield editor
        editor.process.kill()

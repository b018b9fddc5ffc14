"""The service that `kill_harness.py` kills: two agents that take orders, and a client that reports all it sees."""

import asyncio
import itertools
import os
import signal
import threading
import time
from contextlib import suppress

import bdi

KINDS = ("adopt", "believe", "receive", "drop", "forget")
DESK = """
repeatable quote(_, _, _). repeatable notify(_, _).
finished(0).
goal fulfil(Id) when asked(Id) target done(Id).
goal hold(Id).

+!fulfil(Id) <- !order(Id, _).
+mailed(Id) <- !order(Id, _).
+!hold(Id) <- .wait(never(Id)).

+!order(Id, Price)
 <- quote(Id, VERSION, Price); PADDING
    !step(charge, Id);
    .sleep(0.002);
    .delegate(depot, ship(Id));
    !step(book, Id);
    notify(Id, VERSION);
    !count(Id).

+!step(charge, Id) <- charge(Id, VERSION).
+!step(book, Id) <- book(Id, VERSION).
-!step(Step, Id)[outcome(unknown)] <- +unknown(Step, Id).

@count[atomic] +!count(Id) <- ?finished(N); -+finished(N + 1); +done(Id).
"""
DEPOT = """
+!ship(Id) <- !post(Id); PADDING .send(desk, tell, shipped(Id)).
+!post(Id) <- post(Id, VERSION).
-!post(Id)[outcome(unknown)] <- .send(desk, tell, unknown(post, Id)).
"""
NOT_REPEATABLE = ("charge", "post", "book")
ORDER_OF_ACTIONS = ("quote", "charge", "post", "book", "notify")


def library(text, version):
    """Each version passes its number to the actions, and has its steps in other places."""
    return bdi.parse(text.replace("VERSION", str(version)).replace("PADDING", "true; " * (version % 3)))


def kind_of(request):
    return KINDS[request % len(KINDS)]


class Service:
    """One process's agents. `report` writes a line that outlives the process."""

    def __init__(self, location, libraries, pipe, standby=False):
        self.pipe = pipe
        self.system = bdi.System(store=location, standby=standby)
        self.must_stop = False
        signal.signal(signal.SIGTERM, lambda *_: setattr(self, "must_stop", True))
        self.report("opened")
        self.desk = bdi.Agent(libraries[0], name="desk", system=self.system)
        depot = bdi.Agent(libraries[1], name="depot", system=self.system)

        @self.desk.action
        def quote(request, version) -> int:
            self.call("quote", request, version)
            return request * 2

        @self.desk.action
        async def charge(request, version):
            self.call("charge", request, version)
            await asyncio.sleep(0.001)

        @depot.action(blocking=True)
        def post(request, version):
            self.call("post", request, version)
            time.sleep(0.001)

        @self.desk.action
        def book(request, version):
            self.call("book", request, version)

        @self.desk.action
        async def notify(request, version):
            self.call("notify", request, version)

    def report(self, *words):
        os.write(self.pipe, f"{os.getpid()} {' '.join(map(str, words))}\n".encode())

    def call(self, action, request, version):
        self.report("call", request, action, version, bdi.action_key())

    def submit(self, request):
        """Make a request as a client would, which tries again if it got no answer."""
        if self.must_stop:
            self.system.close()
        self.ask(request)
        self.report("accepted", request)

    def ask(self, request):
        self.report("asked", request)
        desk, kind = self.desk, kind_of(request)
        if kind == "adopt":
            desk.adopt("order", request, bdi.ANY, id=request)
        elif kind == "believe":
            desk.believe("asked", request)
        elif kind == "receive":
            desk.receive("client", "tell", bdi.Structure("mailed", (request,)))
        elif kind == "drop":
            desk.adopt("hold", request, id=request).drop()
        else:
            desk.believe("wanted", request)
            desk.forget("wanted", request)

    def serve(self, way, unanswered, first):
        """Take requests for ever, with the agents run in one of the three ways."""
        requests = itertools.chain(unanswered, itertools.count(first))
        if way == "asyncio":
            asyncio.run(self._serve_in_loop(requests))
        elif way == "thread":
            threading.Thread(target=self._run, daemon=True).start()
        for request in requests:
            self.submit(request)
            if way == "step":
                for _ in range(3):
                    self.system.step()
            time.sleep(0.001 if way == "step" else 0.004)

    def _run(self):
        with suppress(bdi.StoreError):  # the next request raises it too
            self.system.run(keep_waiting=True)

    async def _serve_in_loop(self, requests):
        async with self.system:
            for request in requests:
                if request % 2:
                    self.submit(request)
                else:
                    async with self.desk.batch():
                        self.ask(request)
                    self.report("accepted", request)
                await asyncio.sleep(0.004)

    def finish(self, accepted):
        """Run until all is done, with no request made again, and report what the agents then hold."""
        desk = self.desk
        self.system.run()
        for name in ("done", "shipped", "wanted", "finished"):
            for found in desk.query(f"{name}(X)"):
                self.report(name, found["X"])
        for found in desk.query("unknown(Action, X)"):
            self.report("unknown", found["X"], found["Action"])
        for request in accepted:
            if (goal := desk.goal(request)) is not None:
                self.report("goal", request, goal.state, goal.values[-1])
        self.report("failures", self.system.registry.unhandled_failures)

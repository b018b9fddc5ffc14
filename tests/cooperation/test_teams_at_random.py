"""Teams whose members fail, refuse, drop and suspend goals, and die. Each delegation has a number of its own."""

import random
import re
from collections import Counter, defaultdict

import pytest
from teams import Team

import bdi

pytestmark = pytest.mark.slow

MEMBER = """
delegation::refuse(_, _, whim) :- math.random < 0.08.
+!root(R) <- !share(3).
+!share(Depth) : math.random < 0.3 <- !ask(Depth) |&| !ask(Depth).
+!share(Depth) : math.random < 0.3 <- !ask(Depth) ||| !ask(Depth).
+!share(Depth) <- !ask(Depth).

+!ask(Depth) <- .all_names(All); .shuffle(All, [To | _]); !wait_for(To, serial(0), Depth).
-!ask(_) <- math.random < 0.7.
+!wait_for(To, N, Depth) on_pause { note(paused, N) } on_resume { note(resumed, N) } cleanup { note(over, N) }
 <- Goal =.. [KIND, [N, Depth, Answer], []]; note(asked, N);
    .delegate(To, Goal, 2 + math.floor(math.random * 12)); note(answered, [N, Answer]).

+!plain(N, Depth, Answer) <- !toil(N, Depth); Answer = N.
+!managed(N, Depth, N) on_pause { true } cleanup { note(tidied, N) } <- note(began, N); !toil(N, Depth).
+!toil(N, Depth) <- .sleep(1); note(worked, N); math.random > 0.1;
                    if (Depth > 0 & math.random < 0.7) { !share(Depth - 1) }; .sleep(1); note(worked, N).
-!root(_).
+!hold(R) <- .suspend(root(R)); .sleep(3); .resume(root(R)).
+!drop(G) <- .drop_desire(G).
+!die <- .my_name(Me); .kill_agent(Me).
"""
LIBRARIES = [bdi.parse(MEMBER.replace("KIND", kind)) for kind in ("plain", "managed")]


class Run:
    def __init__(self, seed, restores):
        self.notes, self.deaths, self.serial, self.events = defaultdict(list), {}, 0, []
        self.names, chance = "abcde", random.Random(seed)
        self.seed = seed
        self.build()
        for tick in range(12):
            name = chance.choice(list(self.team.system.agents))
            agent, root = self.team[name], chance.randrange(tick + 1)
            kind = chance.choices(["root", "hold", "drop", "shed", "die"], [6, 2, 1, 1, 0.7])[0]
            if kind == "die" and len(self.team.system.agents) > 2:
                self.deaths[name] = self.team.system.clock.now()
                agent.adopt("die")
            elif kind == "shed":
                agent.adopt("drop", bdi.Structure(chance.choice(["plain", "managed"]), (bdi.ANY,) * 3))
            elif kind in ("hold", "drop"):
                for each in self.team.system.agents.values():
                    each.adopt(kind, root if kind == "hold" else bdi.Structure("root", (root,)))
            else:
                agent.adopt("root", tick)
            self.team.run(0.7)
            if restores and tick % 4 == 3:
                snapshot = self.team.system.snapshot()
                self.build()
                self.team.system.restore(snapshot)
        self.team.run()

    def build(self):
        self.team = Team(self.seed, **{name: LIBRARIES[at % 2] for at, name in enumerate(self.names)})
        self.team.system.subscribe(self.events.append)
        for name, agent in self.team.agents.items():
            agent.function(self.next_serial, name="serial")
            agent.action(self.recorder(name), name="note")

    def recorder(self, name):
        def note(what, number):
            if what == "answered":
                what, number = ("answered" if number[0] == number[1] else "misanswered"), number[0]
            self.notes[number].append((what, name, self.team.system.clock.now()))

        return note

    def next_serial(self, _):
        self.serial += 1
        return self.serial

    def messages(self):
        found = defaultdict(list)
        for event in self.events:
            if event.kind == "message":
                found[int(re.search(r"\d+", event.content)[0])].append(event)
        return found


def check(run):
    """Returns how the delegations ended."""
    endings = Counter()
    for number, messages in run.messages().items():
        notes, said = run.notes[number], Counter(each.performative for each in messages)
        times = {what: [t for each, _, t in notes if each == what] for what in ("over", "worked", "paused", "resumed")}
        count, asker, partner = Counter(what for what, *_ in notes), messages[0].agent, messages[0].receiver
        answers = said["achieved"] + said["failed"] + said["refuse"]
        assert (said["delegate"], count["misanswered"]) == (1, 0)
        assert answers <= 1
        assert said["withdraw"] <= 1
        assert answers or said["withdraw"] or {asker, partner} & run.deaths.keys()
        assert count["answered"] <= said["achieved"]
        assert count["over"] == 1 or (asker in run.deaths and not count["over"])
        assert count["tidied"] == count["began"] <= 1 or (partner in run.deaths and not count["tidied"])
        wanted_until = times["over"][0] if times["over"] else run.deaths[asker]
        pauses = list(zip(times["paused"], [*times["resumed"], wanted_until], strict=False))
        for t in times["worked"]:
            assert t <= wanted_until
            assert not any(start < t < end for start, end in pauses)
        endings.update([kind for kind in said if kind != "delegate"] if answers or said["withdraw"] else ["death"])
    assert not any(agent.goals for agent in run.team.system.agents.values())
    assert not run.team.system.registry.delegations
    assert not [event for event in run.events if event.kind == "failure"]
    return endings


def test_each_delegation_ends_once_on_both_sides_and_no_unwanted_work_is_done():
    endings = sum((check(Run(seed, restores=False)) for seed in range(40)), Counter())
    assert min(endings[kind] for kind in ("achieved", "failed", "refuse", "withdraw", "suspend", "death")) >= 10


@pytest.mark.parametrize("seed", range(4))
def test_a_team_that_is_saved_and_restored_does_the_same(seed):
    restored = Run(seed, restores=True)
    check(restored)
    assert restored.notes == Run(seed, restores=False).notes

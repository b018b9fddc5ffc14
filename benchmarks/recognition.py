"""How well and how fast goals are recognised, on traces of real runs. Needs the examples beside it."""

import contextlib
import gc
import io
import logging
import math
import random
import statistics
import time
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import bdi
from bdi.testing import Scenario
from bdi.worlds.field_visit import FieldVisit
from bdi.worlds.tileworld import Tileworld
from bdi.worlds.vacuum import Vacuum

ROOT = Path(__file__).parents[1]
SHARES = (0.25, 0.5, 1)
ITEMS = ("x", "y", "z")


class Trace(NamedTuple):
    watched: bdi.Library | bdi.Agent
    goal: str
    acts: list[str]


def generated_library(chance: random.Random, goals: int, actions: int) -> str:
    """Four layers of that many goals, two plans each. A plan may branch, loop, recurse, speak or fail."""

    def step(layer: int, depth: int = 0) -> str:
        kind, arg = chance.random(), chance.choice(["X", "X", *ITEMS])
        if kind < 0.35 and layer < 3:
            return f"!g{layer + 1}_{chance.randrange(goals)}({arg})"
        if kind < 0.45 and not depth:
            return f"if (math.random < 0.5) {{ {step(layer, 1)} }} else {{ {step(layer, 1)} }}"
        if kind < 0.5 and not depth:
            return f"for (.member(I{(n := chance.randrange(999))}, [x, y])) {{ a{chance.randrange(actions)}(I{n}) }}"
        if kind < 0.55:
            return f".send(self, tell, m{chance.randrange(actions)}({arg}))"
        return f"a{chance.randrange(actions)}({arg})"

    plans = []
    for layer in range(4):
        for name in [f"g{layer}_{number}" for number in range(goals)]:
            first, second = ([step(layer) for _ in range(chance.randint(2, 4))] for _ in range(2))
            kind = chance.random()
            if kind < 0.15:
                first.insert(chance.randint(1, len(first)), f"!{name}(X)")
            elif kind < 0.3:  # a managed goal, which goes on to its other plan
                first.insert(chance.randint(1, len(first)), "math.random < 0.5")
            cost = "cost 0" if 0.15 <= kind < 0.3 else ""
            plans.append(f"+!{name}(X) : math.random < 0.5 {cost} <- {'; '.join(first)}.")
            plans.append(f"+!{name}(X) {cost} <- {'; '.join(second)}.")
    return "\n".join(plans)


def recorded(agent: bdi.Agent) -> list[str]:
    acts: list[str] = []

    def note(event: bdi.Event) -> None:
        if isinstance(event, bdi.ActionEvent):
            acts.append(event.action)
        elif isinstance(event, bdi.MessageEvent):
            acts.append(f"send({event.receiver},{event.performative},{event.content})")

    agent.subscribe(note)
    return acts


def generated_traces(seed: int, goals: int, actions: int, count: int) -> list[Trace]:
    """The goals of the top layer are adopted with weights 1, 1/2, 1/3 and so on."""
    chance = random.Random(seed)
    library = bdi.parse(generated_library(chance, goals, actions))
    agent = bdi.Agent(library, clock="virtual", seed=seed)
    for number in range(actions):
        agent.action(lambda _: True, name=f"a{number}")
    acts, traces = recorded(agent), []
    for number in chance.choices(range(goals), [1 / (rank + 1) for rank in range(goals)], k=count):
        agent.adopt(f"g0_{number}", chance.choice(ITEMS))
        agent.run()
        traces.append(Trace(library, f"g0_{number}", acts[:]))
        acts.clear()
    return traces


def world_traces(seeds: int, length: int) -> Iterator[Trace]:
    """The first actions of a game, from each bundled agent that has one goal of its own."""
    worlds = {"tileworld": Tileworld, "vacuum": Vacuum, "field_visit": FieldVisit}
    for file in sorted(file for folder in worlds for file in (ROOT / "bdi/plans" / folder).glob("*.bdi")):
        library = bdi.load(file)
        own = {each.goal.name for each in library.initial_goals} | {
            g.head.name for g in library.goals if g.is_generated
        }
        for seed in range(seeds) if len(own) == 1 else ():
            system = bdi.System(world=worlds[file.parent.name](seed), seed=seed)
            agent = bdi.Agent(library, system=system)
            acts = recorded(agent)
            system.run(length)
            if acts:
                yield Trace(agent, *own, acts[:length])


def rover_traces(count: int) -> Iterator[Trace]:
    """The example rover is given one thing to do. Its grab fails at times."""
    chance, library = random.Random(0), bdi.load(ROOT / "examples" / "rover" / "rover.bdi")
    causes = {"sample": ("rock", "r1", "crater"), "recharge": ("battery", 0.1), "clean_lens": ("dusty",)}
    causes["report"] = ("seen", "tracks")
    for goal in chance.choices(list(causes), [4, 2, 1, 1], k=count):
        s = Scenario(library)
        s.fake("drive(P)", adds="at(P)")
        s.fake("charge", adds="battery(1.0)")
        s.fake("wipe", removes="dusty")
        s.fake("grab(R)", fails=chance.randrange(2))
        s.believe(*causes[goal])
        s.run()
        yield Trace(library, goal, list(s.actions))


def scores(traces: list[Trace], missed: float = 0) -> dict[str, float]:
    """The baseline always guesses the goal that is most frequent in these very traces, for each library."""
    chance, tally = random.Random(0), Counter[str]()
    for trace in traces:
        acts = [act for act in trace.acts if chance.random() >= missed] or trace.acts[:1]
        hypotheses, seen = bdi.recognise(trace.watched), 0
        for share in SHARES:
            for act in acts[seen : (seen := math.ceil(share * len(acts)))]:
                hypotheses.observe(act)
            tally[f"first at {share}"] += bool(hypotheses) and hypotheses[0].name == trace.goal
            tally["among"] += any(each.name == trace.goal for each in hypotheses) / len(SHARES)
        whole = [each.name for each in hypotheses if not each.unexplained]
        tally.update({"explains all": trace.goal in whole, "that explain all": len(whole), "acts": len(acts)})
        tally["hypotheses"] += len(hypotheses)
    libraries = [getattr(trace.watched, "library", trace.watched) for trace in traces]
    frequencies = Counter((id(library), trace.goal) for library, trace in zip(libraries, traces, strict=True))
    tally["baseline"] = sum({library: n for (library, _), n in reversed(frequencies.most_common())}.values())
    return {name: round(total / len(traces), 3) for name, total in tally.items()}


def speed(actions: int) -> str:
    traces, times = generated_traces(0, 125, actions, 20), []
    start = time.process_time()
    bdi.recognise(traces[0].watched)
    setup = time.process_time() - start
    gc.collect()
    gc.freeze()  # or a full collection of the libraries' syntax trees is charged to one observation
    for trace in traces:
        hypotheses = bdi.recognise(trace.watched)
        for act in trace.acts:
            start = time.process_time()
            hypotheses.observe(act)
            _ = hypotheses[0].goal, hypotheses[0].expected
            times.append((time.process_time() - start) * 1000)
    mean, high = statistics.mean(times), statistics.quantiles(times, n=100)[-1]
    return (
        f"1000 plans, {actions} actions, {len(times)} observations: mean {mean:.1f} ms, "
        f"99th percentile {high:.1f} ms, most {max(times):.1f} ms; set-up {setup:.2f} s"
    )


def main() -> None:
    logging.disable()
    for actions in (500, 100, 20):
        print(speed(actions))
    with contextlib.redirect_stdout(io.StringIO()):
        generated = [trace for seed in range(10) for trace in generated_traces(seed, 10, 12, 30)]
        worlds, rover = list(world_traces(3, 60)), list(rover_traces(40))
    for title, traces, missed in [
        ("generated", generated, 0),
        ("generated, 30% unseen", generated, 0.3),
        ("rover", rover, 0),
        ("world agents", worlds, 0),
    ]:
        print(f"{title} ({len(traces)} traces): {scores(traces, missed)}")


if __name__ == "__main__":
    main()

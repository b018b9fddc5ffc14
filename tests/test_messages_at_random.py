"""Teams of random agents do the same however their messages are written, and however they are run."""

import io
import logging
from random import Random

import pytest

import bdi
from bdi.trace.writer import TraceWriter

pytestmark = pytest.mark.slow

NAMES = ["a", "b", "c"]
LIBRARY = """
price(1, 10). price(2, 20)[fresh]. price(3, [x, y]). open(_). cheap(I) :- price(I, 10).
+?quote(I, P) : price(I, P) <- .print(quoting, I).
+?slow(P) <- .wait(5); P = late.
+note(X)[source(S)] <- .print(noted, X, S).
+!fill(X) <- X = 1; .print(filled).
+!guarded <- .fail.
-!guarded <- .print(recovered); .send(self, tell, note(recovered)).
"""
CONTENTS = {
    "achieve": ["job{next}(N)", "job{next}(N + 1)[urgent]", "[job{next}(1), job{next}(2)]", "fill(_)", "guarded"],
    "tell": ["note(N)", "note(f(N, _))", "note(1)[source(z)]", "~note(N)", "ns::note(N)", "ready"],
    "untell": ["note(N)", "ready"],
    "signal": ["note(N)"],
}
QUESTIONS = ["price(N, _)", "price(_, _)", "quote(N, _)", "quote(9, _)", "cheap(_)", "open(N)", "slow(_)", "ready"]
PATTERNS = ["R", "R", "price(_, R)", "quote(_, R)", "quote(1, R)[source(_)]", "[R | _]", "slow(R)"]
OTHER_STEPS = [
    *["-+count(N)", "+note(N)", "!!job{next}(N)", "!job{next}(N)", "!guarded", "act(N)", ".print(N)", ".wait(3)"],
    *[".wait(true)", ".drop_intention", ".fail", ".wait(ready, 4, _)"],
]


def step(random, number, is_dynamic):
    to, chance = random.choice([*NAMES, *NAMES, "self", "[a, b]", "[c, c]"]), random.random()
    if chance < 0.3:
        return random.choice(OTHER_STEPS)
    if chance < 0.75:
        verb = random.choice([*CONTENTS, "achieve", "achieve", "achieve"])
        content, rest = random.choice(CONTENTS[verb]), ")"
    else:
        verb, content = random.choice(["askOne", "askOne", "askAll"]), random.choice(QUESTIONS)
        rest = f", {random.choice(PATTERNS).replace('R', f'R{number}')}); .print(R{number})"
    if is_dynamic:
        return f"V{number} = {verb}; C{number} = {content}; .send({to}, V{number}, C{number}{rest}"
    return f".send({to}, {verb}, {content}{rest}"


def team(seed, *, is_dynamic=False):
    random, system = Random(seed), bdi.System(clock="virtual")
    system.registry.key_salt = "the same"
    for name in NAMES:
        source = f"{LIBRARY} !job0(1). +!job5(N)[source(S)] <- .print(end, N, S)."
        for level in range(5):
            steps = [step(random, number, is_dynamic) for number in range(random.choice([1, 1, 2, 4]))]
            steps += [f".send({random.choice(NAMES)}, achieve, job{{next}}(N))"] * (random.random() < 0.7)
            mark = f"@p{level}[atomic] " * (random.random() < 0.05)
            source += f"\n{mark}+!job{level}(N) <- {'; '.join(steps)}.".replace("{next}", str(level + 1))
        bdi.Agent.from_source(source, name=name, system=system).action(lambda n: None, name="act")
    return system


def traced(system):
    system.subscribe(TraceWriter(io.StringIO()))
    return system


def outcome(system, capsys):
    system.run()
    failures = [agent.core.unhandled_failures for agent in system.agents.values()]
    return capsys.readouterr().out, failures


@pytest.fixture(autouse=True)
def _quiet():
    logging.disable()
    yield
    logging.disable(logging.NOTSET)


@pytest.mark.parametrize("seed", range(12))
def test_a_message_in_variables_does_what_a_written_one_does(seed, capsys):
    assert outcome(team(seed, is_dynamic=True), capsys) == outcome(team(seed), capsys)


@pytest.mark.parametrize("seed", range(12))
def test_a_free_run_does_what_a_traced_one_does(seed, capsys):
    free, followed = team(seed), traced(team(seed))
    assert outcome(free, capsys) == outcome(followed, capsys)
    assert free.snapshot() == followed.snapshot()


@pytest.mark.parametrize("seed", range(4))
def test_each_step_leaves_the_same_state_with_a_trace_as_without(seed):
    free, followed = team(seed), traced(team(seed))
    for _ in range(20):
        assert free.step() == followed.step()
        assert free.snapshot() == followed.snapshot()


def test_a_step_gives_a_lone_intention_one_turn():
    agent, done = bdi.Agent.from_source("!go. +!go <- act(1); act(2); act(3)."), []
    agent.action(lambda n: done.append(n), name="act")
    agent.step()
    agent.step()
    assert done == [1, 2]


def test_a_lone_intention_lets_a_timer_fire_between_its_turns():
    system, done = bdi.System(clock="virtual"), []
    agent = bdi.Agent.from_source("!go. +!go <- act(1); act(2); act(3).", system=system)
    agent.action(lambda n: done.append(n) or system.clock.advance(1), name="act")
    system.call_at(2, lambda: done.append("timer"))
    system.run()
    assert done == [1, 2, "timer", 3]


def test_mail_reaches_a_new_agent_with_the_name_of_one_that_was_killed(capsys):
    system = bdi.System(clock="virtual")
    boss = bdi.Agent.from_source("+!go(N) <- .send(w, achieve, work(N)).", name="boss", system=system)
    for number in (1, 2):
        worker = "+!work(N) <- .print(N); .kill_agent(w)."
        bdi.Agent.from_source(worker, name="w", system=system)
        boss.adopt("go", number)
        system.run()
    assert capsys.readouterr().out == "[w] 1\n[w] 2\n"

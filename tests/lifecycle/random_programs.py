"""Random programs that use the whole lifecycle, and random scripts of inputs for them.

A program is plain data as well as text, so that an oracle can work out conflicts without asking the engine.
Both makers take a `random.Random`: a seeded one, or one from Hypothesis, which can then shrink what they make.

The programs call three actions, each with a plan's name: `begin` as a plan's first step, `step` among its others,
and `cleaned` as the first step of its `cleanup`.
"""

import re
from dataclasses import dataclass, field

import pytest

import bdi
from bdi.lifecycle.messages import End, Review
from bdi.lifecycle.reasons import Reason
from bdi.lifecycle.states import State

strategies = pytest.importorskip("hypothesis.strategies")

ACTIONS = ("begin", "step", "cleaned")
TOPICS = (
    ("p", "not p", "~p"),
    ("q", "not q"),
    ("s", "not s"),
    ("at(a)", "at(b)", "at(c)", "not at(a)"),
    ("hot(a)", "hot(b)", "cold(a)"),
    ("in(a,b)", "in(a,c)", "in(b,c)"),
)
FACTS = [literal for topic in TOPICS for literal in topic if not literal.startswith("not ")]
DECLARATIONS = "single at(X). single mood(M). single in(X, Y) per X. conflict hot(_), cold(_). mood(0.5)."
SHARES = (0.1, 0.3, 0.5, 0.7, 0.9)
FOR_EVER = ".wait(never)"


@dataclass
class Plan:
    name: str
    goal: str
    context: list
    kept: list
    ensures: list
    uses: list
    clauses: dict
    body: list

    def __str__(self):
        conditions = {":": self.context, "while": self.kept, "ensures": self.ensures}
        clauses = {word: " & ".join(literals) for word, literals in conditions.items()}
        clauses |= {"uses": ", ".join(self.uses), **self.clauses}
        return f"@{self.name} +!{self.goal}{_written(clauses)} <- {'; '.join(self.body)}."


@dataclass
class Goal:
    name: str
    is_declared: bool = True
    motive: str = ""
    target: list = field(default_factory=list)
    drop: list = field(default_factory=list)
    uses: list = field(default_factory=list)
    clauses: dict = field(default_factory=dict)

    def __str__(self):
        clauses = {"for": self.motive, "target": " & ".join(self.target), "drop": " & ".join(self.drop)}
        return f"goal {self.name}{_written(clauses | {'uses': ', '.join(self.uses)} | self.clauses)}."


@dataclass
class Program:
    """Its motives, and the goals that it generates, are wanted until `over` is believed."""

    capacities: dict
    motives: dict
    goals: dict
    plans: dict
    conflicts: list
    others: list

    def __str__(self):
        return "\n".join(
            [
                DECLARATIONS,
                *[f"resource {name} capacity {places}." for name, places in self.capacities.items()],
                *[f"conflict !{one}, !{other}." for one, other in self.conflicts],
                *[f"motive {name}{_written(clauses)}." for name, clauses in self.motives.items()],
                *[str(goal) for goal in self.goals.values() if goal.is_declared],
                *map(str, self.plans.values()),
                *self.others,
            ]
        )

    __repr__ = __str__


def random_program(random):
    return _Maker(random).program()


def random_script(random, program):
    """Inputs in order, each `(seconds after the last, kind, argument)`."""
    source = str(program).removeprefix(DECLARATIONS)
    facts = [fact for fact in FACTS if re.search(rf"[ +-]{re.escape(fact)}[ ;.]", source)] or FACTS
    arguments = {
        "believe": facts,
        "forget": facts,
        "mood": SHARES,
        "adopt": list(program.goals),
        "drop": range(8),
        "hold": range(8),
    }
    kinds = ["adopt"] * 6 + ["believe"] * 4 + ["forget"] * 3 + ["mood", "drop", "hold"]
    return [
        (random.choice((0, 0, 0, 1, 1, 2, 5)), kind, random.choice(arguments[kind]))
        for kind in [random.choice(kinds) for _ in range(random.randint(4, 20))]
    ]


def traced_run(random, program, path):
    """The agent, after a random script of inputs whose trace is in the file."""
    agent = bdi.Agent.from_source(str(program), clock="virtual")
    for name in ACTIONS:
        agent.action(lambda plan: None, name=name)
    with open(path, "w", encoding="utf-8") as file:
        agent.subscribe(writer := bdi.TraceWriter(file))
        for seconds, kind, argument in random_script(random, program):
            agent.run(seconds)
            apply_input(agent, kind, argument)
        agent.run(0.5)
        writer.close()
    assert writer.error is None
    return agent


def apply_input(agent, kind, argument):
    """`drop` and `hold` pick a live goal by its place. A second `hold` lets it go."""
    engine = agent.core.lifecycle.engine
    if kind in ("believe", "forget"):
        name, _, value = argument.rstrip(")").partition("(")
        getattr(agent, kind)(name, *filter(None, value.split(",")))
    elif kind == "mood":
        agent.believe("mood", argument)
    elif kind == "adopt":
        agent.adopt(argument)
    elif goals := engine and engine.goals():
        goal = goals[argument % len(goals)]
        if kind == "drop":
            engine.send(End(goal, Reason("dropped_by_host"), State.DROPPED))
        else:
            goal.is_held = not goal.is_held
            engine.send(Review(goal, Reason("held" if goal.is_held else "resumed")))


def short_of_time(program, random):
    """Change the program so that most goals have a deadline, and most plans say, rightly or not, what they take."""
    for goal in program.goals.values():
        if goal.is_declared and random.random() < 0.9:
            goal.clauses["deadline"] = random.choice((3, 5, 7, 9, 12, 20))
            if random.random() < 0.8:
                goal.clauses.pop("urgent", None)
    for plan in program.plans.values():
        plan.uses = plan.uses or [random.choice(list(program.capacities))]
        if random.random() < 0.9:
            plan.clauses["takes"] = random.choice((0, 1, 2, 2, 4, 4, 6))
            plan.body.insert(1, f".sleep({random.choice((1, 2, 4))})")
    # A free resource is kept back only for a plan that needs another too, and the other goals seldom bring that about.
    program.capacities |= {"left": 1, "right": 1}
    for number in range(5):
        name, takes, begin = f"job{number}", random.randint(1, 6), random.randint(0, 3)
        uses = random.choice((["left"], ["right"], ["left", "right"], ["left", "r0"]))
        deadline, lasts = begin + takes + random.randint(1, 8), takes * random.choice((1, 1, 0.5, 2))
        clauses = {"priority": random.choice(SHARES), "begin": begin, "deadline": deadline}
        program.goals[name] = Goal(name, clauses=clauses)
        body = [f"begin({name}_0)", f".sleep({lasts})"]
        program.plans[f"{name}_0"] = Plan(f"{name}_0", name, [], [], [], uses, {"takes": takes}, body)
        program.others.append(f"!{name}.")
    return program


def programs():
    return strategies.randoms(use_true_random=False).map(random_program)


def _written(clauses):
    return "".join(f" {word} {value}" for word, value in clauses.items() if value != "")


class _Maker:
    """Each program uses each feature never, rarely or often, so that some are dense in any given combination."""

    def __init__(self, random):
        self.random = random
        self.rates = {}
        self.names = [f"g{number}" for number in range(random.randint(2, 7))]
        self.literals = [each for _ in range(random.randint(1, 3)) for each in random.choice(TOPICS)]
        self.capacities = {f"r{number}": random.choice((1, 1, 2, 3)) for number in range(random.randint(1, 3))}

    def has(self, feature, often=5):
        """At most `often` times in ten."""
        if feature not in self.rates:
            self.rates[feature] = self.random.choice((0, often // 2, often))
        return self.rates[feature] > 0 and self.random.randrange(10) >= 10 - self.rates[feature]

    def some(self, feature, choices, often=5):
        count = self.random.choice((1, 1, 2)) if self.has(feature, often) else 0
        return list({self.random.choice(choices): None for _ in range(count)})

    def clauses(self, often, **choices):
        return {word: self.random.choice(values) for word, values in choices.items() if self.has(word, often)}

    def program(self):
        random = self.random
        motives = {f"m{number}": self.motive() for number in range(random.randint(1, 2))}
        goals = {name: self.goal(name, list(motives)) for name in self.names}
        plans = [self.plan(goal, number) for goal in goals.values() for number in range(random.choice((1, 1, 2, 3)))]
        conflicts = [(name, random.choice(self.names)) for name in self.names if self.has("conflict", 2)]
        others = [f"-!{name} <- .sleep(1)." for name in self.names if self.has("recovery", 3)]
        others += [f"!{name}." for name in self.names if self.has("initial", 8)]
        return Program(self.capacities, motives, goals, {plan.name: plan for plan in plans}, conflicts, others)

    def motive(self):
        return {"when": " & ".join([*self.some("felt", self.literals), "not over"])} | self.clauses(
            4,
            priority=(*SHARES, "M if mood(M)"),
            intensity=("M if mood(M)",),
            threshold=(0.3, 0.7),
            urgent_at=(0.5, 0.9),
            commit=(1, 2, "bold"),
            reconsider=self.literals,
            on_deliberate=("{ .sleep(0) }", "{ .sleep(1) }"),
        )

    def goal(self, name, motives):
        if self.has("undeclared", 2):
            return Goal(name, is_declared=False)
        goal = Goal(name, motive=self.random.choice(motives) if self.has("for", 8) else "")
        goal.target, goal.drop = self.some("target", self.literals, 8), self.some("drop", self.literals, 2)
        goal.uses = self.some("goal uses", list(self.capacities), 2)
        goal.clauses = self.clauses(6, utility=(*SHARES, "1 - M if mood(M)"), urgent=("true", "true", *self.literals))
        goal.clauses |= self.clauses(
            3,
            begin=(1, 2),
            deadline=(2, 4, 9, 20),
            urgent_from=(1, 3),
            patience=(0, 2, 5),
            retry=(1, 2),
            backoff=(1, 3),
            preempts=("utility", "priority"),
        )
        if not goal.motive:
            goal.clauses |= self.clauses(9, priority=(*SHARES, "M if mood(M)"))
        if self.has("when", 3):
            goal.clauses |= {"when": f"{self.random.choice(self.literals)} & not over", **self.clauses(5, every=(2, 7))}
        return goal

    def plan(self, goal, number):
        name = f"{goal.name}_{number}"
        plan = Plan(
            name,
            goal.name,
            context=self.some("context", self.literals, 3),
            kept=self.some("while", self.literals, 4),
            ensures=self.some("ensures", self.literals),
            uses=self.some("uses", list(self.capacities), 9) or self.some("uses too", list(self.capacities), 8),
            clauses={"cost": self.random.choice((0, *SHARES))},
            body=[f"begin({name})"],
        )
        plan.clauses |= self.clauses(
            2, reliability=SHARES, takes=(1, 3), timeout=(2, 5), settles=(0, 3), resume=("continue", "restart")
        )
        if needs := self.some("needs", self.literals, 2):
            plan.clauses["needs"] = " & ".join(needs)
        for clause, first in (("cleanup", f"cleaned({name})"), ("on_pause", "true"), ("on_resume", "true")):
            if self.has(clause, 4):
                plan.clauses[clause] = f"{{ {'; '.join([first, *self.handler(goal)])} }}"
        for _ in range(self.random.randint(0, 3)):
            plan.body += [self.step(goal), f"step({name})"]
        plan.body += [_making_true(each) for each in plan.ensures + goal.target if not self.has("idle", 2)]
        if self.has("tail call", 2):
            plan.body += [".sleep(3)", "not over", f"!{goal.name}"]
        return plan

    def step(self, goal):
        later = self.names[self.names.index(goal.name) + 1 :]
        if later and (self.has("subgoal", 6) or self.has("subgoal too", 4)):
            return f"!{self.random.choice(later)}"
        if self.has("update", 4):
            return _making_true(self.random.choice(self.literals))
        if self.has("failure", 2):
            return ".fail"
        return f".sleep({self.random.choice((1, 2, 4))})"

    def handler(self, goal):
        if self.has("endless handler", 1):
            return [FOR_EVER]
        steps = [self.step(goal) for _ in range(self.random.randint(0, 2))]
        return steps if self.has("handlers post", 10) else [step for step in steps if not step.startswith("!")]


def _making_true(literal):
    return f"-{literal.removeprefix('not ')}" if literal.startswith("not ") else f"+{literal}"

"""`bdi debug`, as an editor uses it."""

import time

import pytest

pytestmark = pytest.mark.slow

SHOP = """\
price(tea, 3). price(jam, 5).
!buy([tea, jam], ann).

+!buy(Items, Who)
 <- Note = {for_whom: Who};
    for (.member(Item, Items)) {
        !cost(Item, Cost);
        .print(Item, " ", Cost)
    };
    .print(done).

+!cost(Item, Cost) : price(Item, Price)
 <- Cost = Price * 2;
    +bought(Item).
"""


def test_stepping_and_variables(editor):
    editor.write("a.bdi", SHOP)
    editor.launch(stopOnEntry=True)
    buy = "+!buy([tea,jam],ann)"
    assert editor.stop() == [f"{buy}:5"]
    assert [editor.go("next"), editor.go("next")] == [[f"{buy}:6"], [f"{buy}:7"]]
    assert [level[-3:] for level in editor.go("stepIn")] == [":13", "):7"]
    assert editor.look("Variables") == {"Item": "tea", "Cost": "no value yet", "Price": "3"}
    assert editor.look("Variables", level=1)["Who"] == "ann"  # though no later step uses it
    assert editor.look("Variables", "Note", level=1) == {"for_whom": "ann"}
    assert editor.go("stepOut") == [f"{buy}:8"]
    assert editor.look("Variables")["Cost"] == "6"
    assert editor.look("Beliefs") == {"bought/1": "bought(tea)", "price/2": "2 beliefs"}
    assert editor.go("next") == [f"{buy}:7"]
    assert "Cost" not in editor.look("Variables")  # that was the last pass's
    assert [editor.go("next"), editor.go("next")] == [[f"{buy}:8"], [f"{buy}:10"]]
    assert list(editor.look("Variables")) == ["Items", "Who", "Note"]
    assert editor.finish() == 0
    assert editor.output == "[a] tea 6\n[a] jam 10\n[a] done\n"


def test_breakpoints_and_evaluating(editor):
    editor.write("a.bdi", "\ufeff" + SHOP.replace("\n", "\r\n"))
    placed = editor.break_at(3, (13, "Price > 4 & bought(tea)"), (8, "Cost >"), 15)
    assert [each.get("line") for each in placed] == [4, 13, None, None]
    assert "in the condition" in placed[2]["message"]
    editor.launch()
    assert editor.stop() == ["+!buy([tea,jam],ann):4"]
    editor.go()
    assert editor.look("Variables")["Item"] == "jam"
    answers = {
        "Price * 10": "50",
        "price(What, P) & P < Price": "What = tea, P = 3",
        "bought(Item)": "false",
        "Cost = 1": "Cost = 1",
        "Cost == 1": "false",
        "bought(_)": "true",
    }
    assert {text: editor.evaluate(text) for text in answers} == answers
    assert editor.evaluate(".range(N, 1, 1000000000)").endswith("N = 100\nand more than these 100")
    assert "depends on chance" in editor.evaluate("math.random")
    assert "can't be evaluated here" in editor.evaluate(".abolish(price(_, _))")
    assert "price(" in editor.evaluate("price(")
    assert "not a variable" in editor.evaluate("bought", context="hover")
    assert editor.ask("stepBack") == "bdi debug has no request stepBack"
    editor.break_at((8, "Cost.amount > 1"))
    editor.go()
    assert "the breakpoint's condition failed" in editor.stopped["text"]
    assert editor.finish() == 0
    assert "jam 10" in editor.output


def test_managed_goals_and_other_agents_are_one_stack(editor):
    editor.write("a.bdi", "!top.\n+!top <- .delegate(b, wash(cup));\n .print(done).")
    editor.write(
        "b.bdi", "resource sink.\n+!wash(X) uses sink\n <- !rinse(X);\n .print(dry).\n+!rinse(X) cost 0 <- .sleep(1)."
    )
    editor.launch("b.bdi", "--clock", "virtual", stopOnEntry=True)
    assert editor.stop() == ["+!top:2"]
    assert editor.go("stepIn") == ["+!wash(cup):3", "a: +!top:2"]
    assert editor.go("stepIn") == ["+!rinse(cup):5", "+!wash(cup):3", "a: +!top:2"]
    assert "b: wash(cup) (waits for its subgoal rinse(cup))" in [
        each["name"] for each in editor.ask("threads")["threads"]
    ]
    assert editor.go("stepOut") == ["+!wash(cup):4", "a: +!top:2"]
    assert editor.go("next") == ["+!top:3"]


def test_stops_on_goals_and_why(editor):
    editor.write(
        "a.bdi",
        "resource van.\n!deliver(p1). !deliver(p2).\ngoal deliver(P).\n"
        "+!deliver(P) uses van <- !load(P).\n+!load(P)\n <- .sleep(5).",
    )
    wanted = [
        {"name": "deliver(P)", "condition": "State == prevented & P == p2"},
        {"name": "load(p2)"},
        {"name": "Deliver"},
    ]
    placed = editor.ask("setFunctionBreakpoints", breakpoints=wanted)["breakpoints"]
    assert [each["verified"] for each in placed] == [True, True, False]
    editor.launch("--clock", "virtual")
    assert editor.stop() == ["goal deliver(p2):3"]
    assert editor.look("Goals") == {"deliver(p1)": "active", "deliver(p2)": "prevented"}
    assert "van" in " ".join(editor.look("Goals", "deliver(p2)").values())
    assert editor.evaluate("why") == editor.evaluate("why deliver(p2)")
    editor.ask(
        "setExceptionBreakpoints", filters=[], filterOptions=[{"filterId": "goal", "condition": "State == achieved"}]
    )
    editor.go()
    assert editor.stopped["text"] == "deliver(p1) is achieved"
    assert editor.go() == ["+!load(p2):5", "+!deliver(p2):4"]


def test_stops_on_failures(editor):
    editor.write(
        "a.bdi", "!one. !two.\n+!one <- ?lost.\n-!one <- .print(ok).\n+!two <- N = 2;\n !fly(N).\n+!fly(N) : fuel(N)."
    )
    editor.ask("setExceptionBreakpoints", filters=["failure"])
    editor.launch()
    assert editor.stop() == ["+!one:2"]
    editor.ask("setExceptionBreakpoints", filters=["unhandled"])
    assert editor.go() == ["+!two:5"]
    assert editor.look("Variables") == {"N": "2"}
    assert "fuel(2)" in editor.ask("exceptionInfo", threadId=editor.stopped["threadId"])["description"]
    assert editor.finish() == 1
    assert "fly(2) has no applicable plan" in editor.output


def test_a_stop_takes_no_time_on_the_real_clock(editor):
    editor.write("host.py", HOST)
    editor.write("a.bdi", RACE)
    editor.break_at(6)
    editor.launch(program="host.py")
    editor.stop()
    before = editor.evaluate("clock.now")
    time.sleep(1.8)
    assert editor.evaluate("clock.now") == before
    assert editor.finish() == 0
    assert editor.output.split() == ["[a]", "plan", "[a]", "task", "[a]", "thread"]


HOST = """
import asyncio, os, time, bdi
agent = bdi.Agent.from_file("a.bdi")
async def task(): await asyncio.sleep(0.5)
agent.action(task)
agent.action(lambda: time.sleep(1), name="thread", blocking=True)
os.write(1, b"this must not reach the protocol's stream")
agent.run()
"""
RACE = """\
!a. !b. !c.
+!a <- thread; .print(thread).
+!b <- task; .print(task).
+!c
 <- .sleep(0.01);
    .sleep(0.01);
    .print(plan).
"""


def test_pausing_idle_and_busy_agents(editor):
    editor.write("a.bdi", "!fill.\n+!fill <- for (.range(N, 1, 500)) { +>n(N) }; .print(full);\n .sleep(1000).")
    editor.launch()
    while "full" not in editor.output:
        editor.read()
    assert editor.ask("evaluate", expression="1") == "the agents are not stopped"
    editor.ask("pause", threadId=editor.ask("threads")["threads"][0]["id"])
    editor.stop()
    assert editor.look("Beliefs", "n/1", start=498, count=100) == {"498": "n(499)", "499": "n(500)"}
    assert editor.ask("threads")["threads"][0]["name"].startswith("a: fill")


def test_disconnecting_takes_no_further_step(editor):
    editor.write("a.bdi", "!go.\n+!go <- .print(a);\n pay.")
    editor.write("actions.py", "def pay(): open('paid', 'w').close()")
    editor.break_at(3)
    editor.launch("--actions", "actions.py")
    editor.stop()
    editor.ask("disconnect")
    assert editor.process.wait() == 0
    assert not (editor.folder / "paid").exists()


def test_mistakes_are_reported(editor):
    editor.write("a.bdi", "+!go <- .print(.")
    assert "a.bdi:1:" in editor.break_at(1)[0]["message"]
    assert '"program"' in editor.ask("launch", args=[])
    editor.launch()
    assert editor.wait("exited") == {"exitCode": 2}
    assert "a.bdi:1:" in editor.output


def test_failures_of_managed_goals(editor):
    editor.write(
        "a.bdi", "!g(1). !late.\n+!g(X) cost 0 <- Y = 2;\n ?no(Y).\ngoal late deadline 1.\n+!late <- .sleep(5)."
    )
    editor.ask("setExceptionBreakpoints", filters=["unhandled"])
    editor.launch("--clock", "virtual")
    assert editor.stop() == ["+!g(1):3"]
    assert editor.look("Variables") == {"X": "1", "Y": "2"}
    assert editor.evaluate("Z") == "Z: this variable has no value here"
    assert editor.go() == ["a:4"]
    assert editor.evaluate("why").startswith("late missed its deadline")


def test_stepping_through_parallel_steps_and_a_handler(editor):
    editor.write(
        "a.bdi", "!g.\n+!g\n cleanup { .print(c) }\n <- (.print(a);\n .print(b)) |&|\n .print(c);\n .print(d)."
    )
    editor.break_at(3)
    editor.launch(stopOnEntry=True)
    assert editor.stop() == ["+!g:4"]
    assert editor.go("stepIn") == ["parallel steps of g:4", "+!g:4"]
    assert editor.go("next") == ["parallel steps of g:5", "+!g:4"]
    assert [editor.go("next"), editor.go()] == [["+!g:7"], ["cleanup of g:3"]]

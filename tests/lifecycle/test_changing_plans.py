"""Live goals see plans that are added or removed, and what is under way goes on."""

from bdi.host.loading import parse, program_for


def change_plans(agent, *, added="", kept=slice(None)):
    library = agent.core.program.library
    plans = (*library.plans[kept], *parse(added).plans)
    agent.core.use(program_for(library.model_copy(update={"plans": plans}), frozenset()))
    agent.core.lifecycle.engine.use_program()


def test_a_goal_with_no_plan_takes_one_that_is_added(start):
    outcome = start("goal g. !g. +!g : never.")
    outcome.agent.run(1)
    change_plans(outcome.agent, added='+!g <- .print("added").')
    outcome.agent.run()
    assert outcome.printed == ["added"]


def test_a_removed_plan_is_no_longer_an_option(start):
    outcome = start("resource r. !a. !b. +!a uses r <- .sleep(5). +!b uses r <- .print(b). goal b.")
    outcome.agent.run(1)
    change_plans(outcome.agent, kept=slice(1))
    outcome.agent.run()
    assert outcome.printed == []
    assert outcome.agent.core.lifecycle.engine.goals()[0].state == "new"


def test_a_remainder_goes_on_and_a_failed_plan_stays_failed(start):
    outcome = start("""
        !g.
        +!g <- .print(first); .fail.
        +!g cost 0.5 while not storm <- .print(second); .sleep(2); .print(end).
    """)
    outcome.agent.run(1)
    outcome.agent.believe("storm")
    outcome.agent.run(1)
    change_plans(outcome.agent, added="+!other.")
    outcome.agent.forget("storm")
    outcome.agent.run()
    assert outcome.printed == ["first", "second", "end"]

"""The agent and its system."""

from __future__ import annotations

from bdi.compiler.builtins import Form
from bdi.compiler.own_program import OwnProgram
from bdi.compiler.runtime import PlanFailure
from bdi.core.belief_writers import plain_writer
from bdi.core.failure import FailedElsewhere, Failure
from bdi.core.scheduler import Scheduler, needs_round
from bdi.messaging.mail import Mail
from bdi.messaging.mailbox import MemberCore
from bdi.stdlib.arguments import duration, text_of, whole
from bdi.stdlib.registry import action
from bdi.terms.durations import as_milliseconds
from bdi.terms.printing import display
from bdi.terms.term import NIL, Struct, Symbolic, Term, TermError, Text, Var, agent_name, make_list, struct
from bdi.terms.unification import detached


@action(".fail")
def fail(_: MemberCore, *annotations: Term) -> bool:
    """Fail. With arguments, as in `.fail(error(timeout), error_msg("slow"))`, the failure has those annotations."""
    if not annotations:
        return False
    given = detached(annotations)
    told = [each for each in given if isinstance(each, Struct) and each.name == "error_msg" and each.args][:1]
    message = text_of(told[0].args[0]) if told else "fail"
    others = tuple([each for each in given if each not in told])
    raise FailedElsewhere(Failure("internal_action", message, code=struct(".fail", given), given=others))


@action(".my_name", Form.VALUE)
def my_name(core: MemberCore) -> Term:
    """`.my_name(Name)`: the agent's name."""
    return agent_name(core.name)


@action(".all_names", Form.VALUE)
def all_names(core: MemberCore) -> Term:
    """`.all_names(Names)`: the names of all agents, oldest first. Those on other nodes come last."""
    return make_list([agent_name(name) for name in core.mailbox.registry.names()])


@action(".create_agent", ends_turn=True, step_only=True)
def create_agent(core: MemberCore, name: Term, file: Term = None, options: Term = NIL) -> None:
    """`.create_agent(Name, "file.asl")`: start an agent, with this one's actions.

    The file is looked for beside this agent's own. A name that is taken gets a number, and a variable is bound
    to a name that is free.
    """
    if options != NIL:
        raise TermError(f"{display(options)} asks for Java classes, which an agent can't have here")
    chosen = core.mailbox.registry.free_name("agent" if type(name) is Var else text_of(name))
    core.mailbox.registry.add_offspring(core, chosen, None if file is None else text_of(file))
    if type(name) is Var:
        core.unify(name, Text(chosen))


@action(".clone", ends_turn=True, step_only=True)
def clone(core: MemberCore, name: Term) -> None:
    """`.clone(Name)`: start an agent with this one's present beliefs, rules and plans, and no intentions."""
    copy = core.mailbox.registry.add_offspring(core, core.mailbox.registry.free_name(text_of(name)), None)
    library = core.program.library
    copy.use(core.program.copy() if isinstance(core.program, OwnProgram) else core.program)
    copy.made_from = next((source.file for source in library.sources), "")
    for key in core.beliefs.indexes.derivations:
        copy.beliefs.indexes.derive(key, copy.derived_facts)
    for key, relation in core.beliefs.items():
        writer = plain_writer(copy.beliefs[key])
        for fact in relation:
            writer.insert(fact.args, tuple(fact.annots), fact.order)
        copy.beliefs[key].last_order = relation.last_order
    copy.beliefs.front.order = core.beliefs.front.order
    if any(goal.is_generated for goal in library.goals):
        copy.lifecycle.ensure_engine()


@action(".kill_agent", ends_turn=True, step_only=True)
def kill_agent(core: MemberCore, name: Term, milliseconds: Term = 0) -> bool:
    """`.kill_agent(Name)`: stop an agent for good. It fails if there is none of that name.

    With a second argument, the agent has that many milliseconds, and gets the signal `+jag_shutting_down(T)`.
    """
    target, milliseconds = core.mailbox.registry.members.get(text_of(name)), as_milliseconds(milliseconds)
    if text_of(name) in core.mailbox.registry.remote:
        located = core.mailbox.registry.located(text_of(name))
        raise PlanFailure("other_node", f".kill_agent can't reach {located}; ask that agent to end itself")
    if target is not None and duration(milliseconds) > 0:
        _signal_shutdown(target, core, milliseconds)
        core.scheduler.at(core.now() + milliseconds / 1000, core.mailbox.registry.remove, target)
    elif target is not None:
        core.mailbox.registry.remove(target)
    return target is not None


@action(".stopMAS", ends_turn=True, step_only=True)
def stop_system(core: MemberCore, milliseconds: Term = 0, status: Term = 0) -> None:
    """Stop every agent, and end the run.

    Given milliseconds, the agents have that long, and get the signal `+jag_shutting_down(Milliseconds)`. A second
    argument is the exit status of `bdi run`.
    """
    milliseconds = as_milliseconds(milliseconds)
    is_at_once = duration(milliseconds) == 0
    status = 0 if isinstance(status, Symbolic) else whole(status)
    core.mailbox.registry.exit_status = max(-(2**31), min(status, 2**31 - 1))  # as Java's cast to an int does
    if is_at_once:
        _stop(core.scheduler)
        return
    for member in core.mailbox.registry.members.values():
        _signal_shutdown(member, core, milliseconds)
    core.scheduler.at(core.now() + milliseconds / 1000, _stop, core.scheduler)


def _signal_shutdown(member: MemberCore, sender: MemberCore, time_left: Term) -> None:
    member.mailbox.deliver(Mail(sender.name, "signal", Struct("jag_shutting_down", (time_left,))))


@needs_round
def _stop(scheduler: Scheduler) -> None:
    scheduler.is_stopped = True

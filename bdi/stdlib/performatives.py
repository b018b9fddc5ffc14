"""What an agent does with each kind of message. It matches what Jason's KQML plans do."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from operator import attrgetter
from typing import Any

from bdi.compiler.failure_sites import fail
from bdi.compiler.frames import BOTTOM, EventKind, Frame, answers_to
from bdi.compiler.message_kinds import ANSWER, MessageKind, keyed, message_kind
from bdi.compiler.program import Program
from bdi.compiler.runtime import MAX_SOLUTIONS, collect
from bdi.compiler.term_shapes import holds_code
from bdi.core import plan_library
from bdi.core.agent_core import RECEIVED
from bdi.core.failure import Failure
from bdi.core.intention import Intention
from bdi.messaging.delegation import JOINT
from bdi.messaging.mail import AWAITED, GONE, Mail, Verdict, source_of
from bdi.messaging.mailbox import MemberCore
from bdi.messaging.sending import post
from bdi.model.errors import did_you_mean
from bdi.model.syntax import Literal
from bdi.stdlib import outsiders
from bdi.stdlib.annotations import remove_sources, with_nested_source
from bdi.stdlib.beliefs import stored_belief
from bdi.stdlib.delegation import accept_delegation, take_part
from bdi.stdlib.intentions import drop_desire
from bdi.terms import operators
from bdi.terms.literals import REST, SELF, is_rest, literal, literal_parts, merged, outsider_of
from bdi.terms.term import (
    FALSE,
    Atom,
    Cons,
    LooseStruct,
    Struct,
    Term,
    TermError,
    Terms,
    Text,
    Var,
    agent_name,
    make_list,
    one_or_many,
    struct,
)
from bdi.terms.unification import detached, resolve, undo

_ANNOTATIONS = attrgetter("annots")
_NEVER_CODE = frozenset({int, float, Text, Var})
_SIGNAL = (Atom("signal"),)


def read(core: MemberCore, mail: Mail) -> Intention | None:
    """Act on any message: pass on an answer, take part in a delegation, or run the performative's handler.

    Like those handlers, it may return an intention that it has started or woken, for the caller to run or to queue.
    """
    if mail.in_reply_to and mail.in_reply_to.startswith(AWAITED):
        return _take_answer(core, mail)
    if mail.id and mail.id.startswith(JOINT):
        _read_delegation(core, mail)
    elif (core.mailbox.accepts is not None or not mail.source) and not _admit(core, mail):
        if (question := core.mailbox.registry.questions.get(mail.id)) is not None:
            question.give_up_on(core.name, "refuses the question")
        elif mail.id.startswith(AWAITED) and mail.sender in core.mailbox.registry.remote:
            _reply(core, mail, GONE, Atom("refuses the question"))
    elif core.has_extras and core.program.shared[_has_own_reader]:
        identity = mail.id or core.mailbox.registry.next_id("mid")
        args = (_sender(core, mail), Atom(mail.performative), mail.content, Atom(identity))
        core.start((_read_by_own_plans, BOTTOM, SELF, *args))
    elif not mail.source:
        outsiders.HANDLERS[mail.performative](core, mail)
    else:
        return HANDLERS.get(mail.kind.performative, _unknown)(core, mail)
    return None


def _admit(core: MemberCore, mail: Mail) -> bool:
    """Return True if the host's filter accepts the message. An outsider that it trusts is then read as a member."""
    is_outsiders = type(mail.sender) is Atom
    if is_outsiders:
        outsiders.require_free_name(mail.sender, core.mailbox.registry)
    verdict = Verdict.LIMITED if core.mailbox.accepts is None else core.mailbox.accepts(mail)
    if is_outsiders and verdict is Verdict.LIMITED:
        outsiders.require_allowed(str(mail.sender), mail.performative, mail.content)
        outsiders.mark_all(mail.content, str(mail.sender))
    elif is_outsiders:
        mail.sender = str(mail.sender)
        mail.source = source_of(mail.sender)
    return bool(verdict)


def _read_delegation(core: MemberCore, mail: Mail) -> None:
    """Act on a message about a delegation."""
    if mail.performative == "delegate":
        accept_delegation(core, mail, _literals(core, mail)[0][2])
    else:
        take_part(core, mail)


def _has_own_reader(program: Program) -> bool:
    return any(isinstance(plan.trigger.literal, Literal) for plan in program.plans_for(RECEIVED))


def _read_by_own_plans(core: Any, call: Frame) -> Frame | None:
    """Run the program's plans for `kqml_received`. If none applies, handle the message as usual."""
    following: Frame | None = core.code[RECEIVED](core, call)
    if following is not None and following[0] is fail and following[2].error == "no_applicable":
        sender, performative, content, identity = call[3:]
        mail = Mail(core.name if sender == "self" else str(sender), str(performative), content, str(identity))
        if outsider_of(sender) is not None:
            outsiders.HANDLERS[mail.performative](core, mail)
        elif (started := HANDLERS.get(mail.performative, _unknown)(core, mail)) is not None:
            core.defer_turn(started)
        return BOTTOM
    return following


answers_to(EventKind.of(RECEIVED), _read_by_own_plans)


def _sourced(annots: Terms, source: Terms) -> Terms:
    return with_nested_source(annots, source[0].args[0]) if annots else source


def _literals(core: MemberCore, mail: Mail) -> Sequence[tuple[MessageKind, Terms, Terms]]:
    """List the kind, the arguments and the annotations of the content, or of each item if it is a list."""
    source = SELF if mail.sender == core.name else mail.source
    if mail.kind.name is not None:
        return ((mail.kind, mail.args, source),)
    parts, verb = map(literal_parts, one_or_many(mail.content)), mail.performative
    return [(message_kind(verb, str(name), len(args)), args, _sourced(annots, source)) for name, args, annots in parts]


def _tell(core: MemberCore, mail: Mail) -> None:
    for kind, args, annots in _literals(core, mail):
        core.updates.believe(kind.key, args, annots)


def _untell(core: MemberCore, mail: Mail) -> None:
    for kind, args, annots in _literals(core, mail):
        if kind.key == ":-/2":
            plan_library.remove_rule(core, struct(":-", args))
        if (fact := stored_belief(core, kind.key, args, annots)) is not None:
            core.updates.withdraw(core.beliefs[kind.key], fact, annots)


def _achieve(core: MemberCore, mail: Mail) -> Intention | None:
    if core.has_extras or mail.kind.name is None:
        for kind, args, annots in _literals(core, mail):
            core.post(kind.goal_key, args, annots)
        return None
    source = SELF if mail.sender == core.name else mail.source
    return core.start_unqueued((core.code[mail.kind.goal_key], BOTTOM, source) + mail.args)


def _unachieve(core: MemberCore, mail: Mail) -> None:
    for goal in one_or_many(mail.content):
        drop_desire(core, goal)


def _signal(core: MemberCore, mail: Mail) -> None:
    for kind, args, annots in _literals(core, mail):
        core.raise_event("+", literal(str(kind.name), args, merged(annots, _SIGNAL)))


def _sender(core: MemberCore, mail: Mail) -> Atom:
    return mail.sender if type(mail.sender) is Atom else agent_name("self" if mail.sender == core.name else mail.sender)


def _tell_how(core: MemberCore, mail: Mail) -> None:
    plan_library.add_plans(core, mail.content, _sender(core, mail))


def _untell_how(core: MemberCore, mail: Mail) -> None:
    plan_library.remove_plans(core, mail.content, _sender(core, mail))


def _ask_how(core: MemberCore, mail: Mail) -> None:
    plans = [remove_sources(core, plan) for plan in plan_library.relevant_plans(core, mail.content)]
    _reply(core, mail, "tellHow", resolve(make_list(plans), {}))


def _answers(core: MemberCore, mail: Mail, solutions: Iterable[Terms], most: int) -> list[Term]:
    """List the question with each solution put in, and with the belief's annotations other than `source(self)`."""
    name, args, annots = literal_parts(mail.args[0]) if mail.kind.name is None else (mail.kind.name, mail.args, ())
    answers: list[Term] = []
    mark = len(core.trail)
    try:
        for others in solutions:
            if others is SELF and not annots:
                answers.append(literal(name, detached(args)))
            else:
                kept = tuple([annot for annot in others if annot != SELF[0]])
                answers.append(resolve(literal(name, args, annots + kept), {}))
            if len(answers) == most:
                break
    finally:
        undo(core.trail, mark)
    return answers


def _solutions(core: MemberCore, mail: Mail) -> Iterable[Terms]:
    """Give, for each solution of a question, the belief's annotations that the question doesn't name."""
    vocabulary, kind, args = core.program.vocabulary, mail.kind, mail.args
    annots: Terms = ()
    if (name := kind.name) is None:
        name, args, annots = literal_parts(args[0])
        kind = message_kind("", str(name), len(args))
    if kind.is_code or (annots and is_rest(annots[-1])):
        return map(_no_annotations, core.solve(mail.content))
    if not (annots or kind.key in vocabulary.derived or vocabulary.names_function(name, len(args))):
        relation = core.beliefs[kind.key]
        if not (relation.primary or relation.loose):
            return ()
        if args and (_NEVER_CODE.issuperset(map(type, args)) or not holds_code(mail.content, vocabulary)):
            return map(_ANNOTATIONS, core.stored_facts(name, args))
    return _annotations_by_solving(core, name, args, annots)


def _no_annotations(_: None) -> Terms:
    return ()


def _annotations_by_solving(core: MemberCore, name: str, args: Terms, annots: Terms) -> Iterator[Terms]:
    rest = Var()
    return (tuple(resolve(rest)) for _ in core.solve(struct(name, args, (*annots, struct(REST, (rest,))))))


def _reply(core: MemberCore, mail: Mail, performative: str, content: Term = None) -> None:
    """Answer a message, unless its sender is gone: with a term that shares no variable, or else its own content."""
    registry, route = core.mailbox.registry, ANSWER if mail.id.startswith(AWAITED) else ""
    if content is not None:
        kind, args = keyed(performative, content, route)
    else:
        kind, args = mail.kind.answer, detached(mail.args)
        if not route or performative != "tell":
            kind = message_kind(performative, kind.name, len(args), route)
    if mail.sender in registry.members or mail.sender in registry.remote:
        post(core, mail.sender, kind, args, "", mail.id, False)


def _ask_one(core: MemberCore, mail: Mail) -> Intention | None:
    if (solutions := _solutions(core, mail)) and (answers := _answers(core, mail, solutions, 1)):
        _reply(core, mail, "tell", answers[0])
        return None
    kind, args, annots = mail.kind, mail.args, SELF if mail.sender == core.name else mail.source
    if kind.name is None:
        ((kind, args, annots),) = _literals(core, mail)
    if not core.program.table.has_plans(kind.test_key):
        _reply(core, mail, "untell")
        return None
    intention = core.start_unqueued((core.code[kind.test_key], BOTTOM, annots) + args)
    intention.done_callbacks = (partial(answer_when_done, core, mail),)
    return intention


def answer_when_done(core: MemberCore, question: Mail, intention: Intention, failure: Failure | None) -> None:
    """Reply to `askOne`, now that the plan for its test goal has ended."""
    if not core.is_alive:
        return
    if not intention.was_dropped:
        _reply(core, question, "untell" if failure else "tell")
    elif question.id.startswith(AWAITED):
        _reply(core, question, GONE, Atom("dropped the question"))


def _ask_all(core: MemberCore, mail: Mail) -> None:
    _reply(core, mail, "tell", make_list(collect(_answers(core, mail, _solutions(core, mail), MAX_SOLUTIONS + 1))))


def _take_answer(core: MemberCore, mail: Mail) -> Intention | None:
    """Give an answer to the step that waits for it. Ignore it if the question timed out or its plan has ended."""
    wait, performative = core.mailbox.registry.questions.get(mail.in_reply_to), mail.kind.performative
    if wait is None or wait.core is not core:
        return None
    if performative == GONE:
        wait.give_up_on(mail.sender, str(mail.content))
    elif performative == "untell" and wait.mail.performative == "askOne":
        wait.take(mail.sender, FALSE)
    elif not wait.take_by_position(mail):
        wait.take(mail.sender, _with_source(mail.content, mail.source))
    elif core.end_wait(wait.intention):
        return wait.intention
    return None


def _with_source(answer: Term, source: Terms) -> Term:
    """Annotate an answer, or each item of a list of answers, with its source."""
    if type(answer) is Struct and answer.name not in operators.ALL:
        return LooseStruct(answer.name, answer.args, source)
    if isinstance(answer, Cons):
        return make_list([_with_source(item, source) for item in answer])
    if isinstance(answer, Struct) and answer.name == operators.PLAN:
        return struct(answer.name, (_with_source(answer.args[0], source), *answer.args[1:]))
    if type(answer) is Text or not isinstance(answer, Struct | Atom) or literal_parts(answer)[0] in operators.ALL:
        return answer
    name, args, annots = literal_parts(answer)
    return literal(name, args, _sourced(annots, source))


def _unknown(_: MemberCore, mail: Mail) -> None:
    raise TermError(f"there is no performative {mail.performative}{did_you_mean(mail.performative, HANDLERS)}")


HANDLERS: dict[str, Callable[[MemberCore, Mail], Intention | None]] = {
    "tell": _tell,
    "untell": _untell,
    "achieve": _achieve,
    "unachieve": _unachieve,
    "tellHow": _tell_how,
    "untellHow": _untell_how,
    "askHow": _ask_how,
    "signal": _signal,
    "askOne": _ask_one,
    "askAll": _ask_all,
}
ROUTES = {**HANDLERS, ANSWER: _take_answer, "": read}
"""What reads a message, by the `route` of its kind."""

"""What an agent does with each kind of message. It matches what Jason's KQML plans do."""

from __future__ import annotations

from collections.abc import Callable, Generator, Iterator, Sequence
from operator import attrgetter
from typing import Any

from bdi.compiler.failure_sites import fail
from bdi.compiler.frames import BOTTOM, EventKind, Frame, answers_to
from bdi.compiler.message_kinds import MessageKind, keyed, message_kind
from bdi.compiler.program import Program
from bdi.compiler.runtime import collect
from bdi.compiler.term_shapes import holds_code
from bdi.core import plan_library
from bdi.core.failure import Failure
from bdi.core.intention import Intention
from bdi.messaging.delegation import JOINT
from bdi.messaging.mail import AWAITED, GONE, Mail, Verdict, source_of
from bdi.messaging.mailbox import MemberCore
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

_RECEIVED = "+!kqml_received/4"
_ANNOTATIONS = attrgetter("annots")
_SIGNAL = (Atom("signal"),)


def read(core: MemberCore, mail: Mail) -> None:
    """Act on one message: pass on an answer, take part in a delegation, or run the performative's handler."""
    if mail.in_reply_to and mail.in_reply_to.startswith(AWAITED):
        _take_answer(core, mail)
    elif mail.id and mail.id.startswith(JOINT):
        _read_delegation(core, mail)
    elif (core.mailbox.accepts is not None or type(mail.sender) is Atom) and not _admit(core, mail):
        if (question := core.mailbox.registry.questions.get(mail.id)) is not None:
            question.give_up_on(core.name, "refuses the question")
        elif mail.id.startswith(AWAITED) and mail.sender in core.mailbox.registry.remote:
            _reply(core, mail, GONE, Atom("refuses the question"))
    elif core.program.shared[_has_own_reader]:
        identity = mail.id or core.mailbox.registry.next_id("mid")
        args = (_sender(core, mail), Atom(mail.performative), mail.content, Atom(identity))
        core.start((_read_by_own_plans, BOTTOM, SELF, *args))
    elif type(mail.sender) is Atom:
        outsiders.HANDLERS[mail.performative](core, mail)
    else:
        HANDLERS.get(mail.kind.performative, _unknown)(core, mail)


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
    return any(isinstance(plan.trigger.literal, Literal) for plan in program.plans_for(_RECEIVED))


def _read_by_own_plans(core: Any, call: Frame) -> Frame | None:
    """Run the program's plans for `kqml_received`. If none applies, handle the message as usual."""
    following: Frame | None = core.code[_RECEIVED](core, call)
    if following is not None and following[0] is fail and following[2].error == "no_applicable":
        sender, performative, content, identity = call[3:]
        mail = Mail(core.name if sender == "self" else str(sender), str(performative), content, str(identity))
        if outsider_of(sender) is None:
            HANDLERS.get(mail.performative, _unknown)(core, mail)
        else:
            outsiders.HANDLERS[mail.performative](core, mail)
        return BOTTOM
    return following


answers_to(EventKind.of(_RECEIVED), _read_by_own_plans)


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


def _achieve(core: MemberCore, mail: Mail) -> None:
    for kind, args, annots in _literals(core, mail):
        core.post(kind.goal_key, args, annots)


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
    _reply(core, mail, "tellHow", make_list(plans))


def _answers(core: MemberCore, question: Mail) -> Generator[Term]:
    """Yield the question with each solution put in, and with the belief's annotations other than `source(self)`."""
    name, args, annots = parts = _parts(question)
    mark = len(core.trail)
    try:
        for others in _annotations_of_solutions(core, question, *parts):
            kept = () if others is SELF else tuple([annot for annot in others if annot != SELF[0]])
            yield resolve(literal(name, args, annots + kept), {})
    finally:
        undo(core.trail, mark)


def _parts(mail: Mail) -> tuple[str, Terms, Terms]:
    return literal_parts(mail.args[0]) if mail.kind.name is None else (mail.kind.name, mail.args, ())


def _annotations_of_solutions(core: MemberCore, mail: Mail, name: str, args: Terms, annots: Terms) -> Iterator[Terms]:
    """Yield, for each solution, the belief's annotations that the question doesn't name."""
    vocabulary = core.program.vocabulary
    if name in operators.ALL or "." in name or (annots and is_rest(annots[-1])):
        return (() for _ in core.solve(mail.content))
    if annots or not args or f"{name}/{len(args)}" in vocabulary.derived or holds_code(mail.content, vocabulary):
        rest = Var()
        return (tuple(resolve(rest)) for _ in core.solve(struct(name, args, (*annots, struct(REST, (rest,))))))
    return map(_ANNOTATIONS, core.stored_facts(name, args))


def _reply(core: MemberCore, mail: Mail, performative: str, content: Term) -> None:
    mailbox = core.mailbox
    if mail.sender in mailbox.registry.members or mail.sender in mailbox.registry.remote:
        kind, args = keyed(performative, content)
        mailbox.hand_over(mail.sender, mailbox.write(kind, detached(args), "", mail.id))


def _ask_one(core: MemberCore, mail: Mail) -> None:
    for answer in (answers := _answers(core, mail)):
        answers.close()
        _reply(core, mail, "tell", answer)
        return
    ((kind, args, annots),) = _literals(core, mail)
    if core.program.has_plans(kind.test_key):
        core.start((core.code[kind.test_key], BOTTOM, annots) + args).done_callbacks += (Answering(core, mail),)
    else:
        _reply(core, mail, "untell", mail.content)


class Answering:
    """A callback that replies to `askOne` when the plan for its test goal has ended."""

    def __init__(self, core: MemberCore, question: Mail) -> None:
        self.core = core
        self.question = question

    def __call__(self, intention: Intention, failure: Failure | None) -> None:
        if not self.core.is_alive:
            return
        if intention.was_dropped:
            if self.question.id.startswith(AWAITED):
                _reply(self.core, self.question, GONE, Atom("dropped the question"))
        else:
            _reply(self.core, self.question, "untell" if failure else "tell", self.question.content)


def _ask_all(core: MemberCore, mail: Mail) -> None:
    _reply(core, mail, "tell", make_list(collect(_answers(core, mail))))


def _take_answer(core: MemberCore, mail: Mail) -> None:
    """Give an answer to the step that waits for it. Ignore it if the question timed out or its plan has ended."""
    wait = core.mailbox.registry.questions.get(mail.in_reply_to)
    if wait is None or wait.core is not core:
        return
    if mail.performative == GONE:
        wait.give_up_on(mail.sender, str(mail.content))
    elif mail.performative == "untell" and wait.question.performative == "askOne":
        wait.take(mail.sender, FALSE)
    elif not wait.take_by_position(mail):
        wait.take(mail.sender, _with_source(mail.content, mail.source))


def _with_source(answer: Term, source: Terms) -> Term:
    """Annotate an answer, or each item of a list of answers, with its source."""
    if type(answer) is Struct and answer.name not in operators.ALL:
        return struct(answer.name, answer.args, source)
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


HANDLERS: dict[str, Callable[[MemberCore, Mail], None]] = {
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

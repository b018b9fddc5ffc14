"""The records that describe a system's state. This is the stored format, and it knows nothing of the engine.

Records are kept in tables, under keys that last as long as the thing does, and refer to each other by those keys.
No table's order means anything: where order matters, the records have an `order`. A `Term` is JSON in the notation
of `terms.py`, and a `source` is the JSON of a `bdi.model` definition.
"""

from __future__ import annotations

import math
import re
from typing import Annotated, Any, Literal, NotRequired, TypeAlias

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, PlainSerializer, with_config
from pydantic.json_schema import SkipJsonSchema
from typing_extensions import TypedDict  # before Python 3.12, pydantic can't read the standard one

Term: TypeAlias = Any
Terms: TypeAlias = list[Any]
Whole: TypeAlias = Annotated[int, Field(gt=-(2**62), lt=2**62)]
Count: TypeAlias = Annotated[int, Field(ge=0, lt=2**62)]
Finite: TypeAlias = Annotated[Whole, Field(strict=True)] | Annotated[float, Field(gt=-1e300, lt=1e300)]
_BeyondFloats: TypeAlias = Annotated[
    int, Field(strict=True, gt=2**1023), AfterValidator(lambda _: math.inf), SkipJsonSchema()
]
Number: TypeAlias = Annotated[
    Annotated[Whole, Field(strict=True)] | Annotated[float, Field(ge=-math.inf)] | _BeyondFloats,
    PlainSerializer(lambda number: number if math.isfinite(number) else str(number)),
]
"""JSON has no infinity, so that is "inf" or "-inf". NaN is refused."""
Key: TypeAlias = Annotated[Count, PlainSerializer(str)]
"""A number that is the key in a table. JSON has only text for those."""
Share: TypeAlias = Annotated[Finite, Field(ge=0, le=1)]


def _predicate_key(text: str) -> str:
    """Check a key such as `at/2`. Pydantic's own patterns would refuse a name that has a lone surrogate."""
    if not _ARITY.search(text):
        raise ValueError("it doesn't end in / and a number of arguments")
    return text


_ARITY = re.compile(r"/[0-9]{1,5}\Z")
PredicateKey: TypeAlias = Annotated[str, AfterValidator(_predicate_key)]
Role: TypeAlias = Literal["effect", "kept", "aim", "used"]
Want: TypeAlias = tuple[PredicateKey, Terms, Role]
"""The topic of a claim, as in `resource arm/0` or `+ at/1`, its arguments, and the role that it is claimed in."""
LiveState: TypeAlias = Literal["new", "ready", "prevented", "suspended", "active"]
EndState: TypeAlias = Literal["achieved", "failed", "expired", "dropped", "superseded"]
Watching: TypeAlias = Literal["watched", "shared", "idle"]
"""A condition is watched for changes, or is so together with other goals', or has been evaluated and now is not."""


class BaseRecord(BaseModel):
    """The base of all records."""

    model_config = ConfigDict(extra="forbid", defer_build=True, ser_json_inf_nan="constants")


class AlarmRecord(BaseRecord):
    """When something is due. Of those for the same time, the lowest `order` is first."""

    time: Number
    order: Count


class FailureRecord(BaseRecord):
    """Why a step, a plan or a goal failed."""

    error: str
    message: str
    file: str = ""
    line: Count = 0
    code: Term = None
    annotations: Terms = []
    levels: list[tuple[str, str, Count]] = []
    """The goals that it has climbed through, each with a file and a line."""
    causes: list[str] = []
    is_intended: bool = False
    goal_id: Count = 0
    """The goal that expired, if one did."""
    in_doubt: PredicateKey | Literal[""] = ""


class MailRecord(BaseRecord):
    """A message between agents."""

    sender: str
    performative: str
    content: Term
    id: str = ""
    in_reply_to: str = ""
    terms: Terms = []
    arrived: Finite = 0
    is_from_outsider: bool = False


# What was written in the program. A definition's key is a hash of its record.


class PlanDefinition(BaseRecord):
    """A plan that is in use. It is found again by what it says, or else goes on as it is here."""

    kind: Literal["plan"]
    source: dict[str, Any]
    twin: Count | None = None
    """Its place among the program's plans that say the same, or None if the program no longer has it."""
    sub_plans: list[dict[str, Any]] | None = []
    """Those that it may still call. Version 1 didn't keep them."""


class StepsDefinition(BaseRecord):
    """Steps that are not a plan's body: a handler, or a term that is run."""

    kind: Literal["steps"]
    source: list[dict[str, Any]]
    file: str
    inputs: list[str]


class DeclarationRecord(BaseRecord):
    """The declaration of a goal or a motive."""

    kind: Literal["goal", "motive"]
    source: dict[str, Any]
    twin: Count | None = None
    motive: str | None = None


class ImpliedGoal(BaseRecord):
    """Stands for the declaration of a goal that has none, or of the goal of bringing about what a plan `needs`."""

    kind: Literal["undeclared goal", "need"]
    topic: Annotated[str, Field(pattern=r"^(\+!|[+-] ).*/\d{1,5}$")]


class StatedFacts(BaseRecord):
    """A summary of the facts that a plan file states for one predicate."""

    text: int
    """A checksum of how they are written."""
    size: Count
    values: int | None
    """A checksum of the beliefs that they give, or None if each agent has to work those out."""


class OutlineRecord(BaseRecord):
    """Enough of a plan file to tell what has been edited since, and whether it is the same program at all."""

    kind: Literal["outline"]
    digest: str
    """Of all but its facts and initial goals."""
    names: list[str]
    """Of the events that it has plans for, and of the goals and beliefs that it declares or starts with."""
    initial: list[int]
    """A checksum for each initial goal. Version 1 has one for each fact too."""
    facts: dict[PredicateKey, StatedFacts] | None
    """Version 1 has none."""
    plans: list[int] = []
    """The identity of each plan for a managed goal. Version 1 has none."""
    targets: list[str] = []
    """The predicates in its goals' targets."""


class LearnedPlan(BaseRecord):
    """A plan that an agent has gained, or one of its file's whose sources have changed."""

    source: dict[str, Any]
    sources: Terms | None
    """None if it has been removed."""
    number: Whole = 0
    """The how-manyth that it gained, negative if it went in front of the others. 0 for one of its file's."""


class ProgramRecord(BaseRecord):
    """What an agent was made from, and how it has changed its plans and rules since."""

    outline: str
    file: str | None = None
    """For an agent that a plan created, its plan file, or "" if it has none."""
    folder: str | None = None
    host_names: list[str] | None = None
    """The host's actions and functions. Version 1 has neither these nor the folder."""
    believed_from_file: dict[PredicateKey, list[Whole]] = {}
    """From version 1, in place of the outline's facts: the orders of the beliefs that the file stated."""
    announced: list[str] = []
    """The events, or operators, that something has waited for."""
    plans: list[LearnedPlan] = []
    plans_gained: Count = 0
    added_rules: list[tuple[Whole, dict[str, Any]]] = []
    removed_rules: list[dict[str, Any]] = []
    functions: list[tuple[PredicateKey, str]] = []


# Beliefs.


@with_config(ConfigDict(extra="forbid"))
class BeliefRecord(TypedDict):
    """One fact. Its key is its predicate and its `order`. There can be millions, so it is a plain dict."""

    order: Whole
    args: Terms
    annotations: NotRequired[Terms]
    """Left out if they are just `source(self)`."""
    is_perceived: NotRequired[bool]
    expires: NotRequired[AlarmRecord]


class PredicateRecord(BaseRecord):
    """The place of a predicate among an agent's others, and the highest order that it has given out."""

    order: Count
    last: Whole = 0


# Frames.


class CallFrame(BaseRecord):
    """An event for which a plan is to be chosen, or has been."""

    kind: Literal["call"]
    event: Annotated[str, Field(pattern=r"(?s)^[-+^].*/\d{1,5}$")]
    args: Terms = []
    annotations: Terms | None = None
    """None if they are just `source(self)`."""
    stage: Literal["choosing", "announcing", "reading"] = "choosing"
    """Whether the goal has yet to be announced, or is a message for the program's `kqml_received` to read."""


class StepFrame(BaseRecord):
    """The rest of a body, after the step at `path`, which alternates places in a body and branches of a step."""

    kind: Literal["step"]
    definition: str
    path: list[Count] = []
    strand: Count = 0
    """At a fork, which strand it starts, or their number for what follows it."""
    event: PredicateKey | None = None
    """The event that chose the plan, unless the lifecycle did."""
    variables: dict[str, Term] = {}


class EndFrame(BaseRecord):
    """A body whose last step is under way; or with no path, a note of where a goal was posted."""

    kind: Literal["end"]
    definition: str | None = None
    path: list[Count] = []
    file: str = ""
    line: Count = 0


class MarkerFrame(BaseRecord):
    """A frame that holds nothing but terms."""

    kind: Literal["body", "atomic", "open arguments", "strand", "request", "need posted"]
    terms: Terms = []


class ObservedFrame(BaseRecord):
    """Marks a goal whose states `^!` plans answer."""

    kind: Literal["observed"]
    call: CallFrame


class DeadlineFrame(BaseRecord):
    """Marks a goal with a hard deadline."""

    kind: Literal["deadline"]
    alarm: AlarmRecord | None = None


class ScopeFrame(BaseRecord):
    """Marks a plan that has sub-plans or a goal condition. Its `order` is its id."""

    kind: Literal["scope"]
    order: Count
    term: Term
    condition: Term = None
    events: list[str] = []
    state: Literal["open", "changed", "closed"] = "open"


class ReactionFrame(BaseRecord):
    """Marks the intention of a sub-plan for a belief."""

    kind: Literal["reaction"]
    scope: Count


class FailureFrame(BaseRecord):
    """A step that is about to fail."""

    kind: Literal["failure"]
    failure: FailureRecord


class ActionFrame(BaseRecord):
    """A repeatable action that is about to be called again."""

    kind: Literal["action"]
    name: str
    args: Terms = []


class SendFrame(BaseRecord):
    """A message to a partner that is about to be sent."""

    kind: Literal["send"]
    receiver: str
    mail: MailRecord


class NeedFrame(BaseRecord):
    """A goal that is about to be pursued, unless it holds, because a plan counts on it."""

    kind: Literal["need"]
    declaration: str
    values: Terms = []
    args: Terms = []


Frame: TypeAlias = Annotated[
    CallFrame
    | StepFrame
    | EndFrame
    | MarkerFrame
    | ObservedFrame
    | DeadlineFrame
    | ScopeFrame
    | ReactionFrame
    | FailureFrame
    | ActionFrame
    | SendFrame
    | NeedFrame,
    Field(discriminator="kind"),
]


# Waits.


class TimedWaitRecord(BaseRecord):
    """What the waits with a time limit have in common."""

    order: Count
    seconds: Annotated[Number, Field(ge=0)] = math.inf
    seconds_left: Annotated[Number, Field(ge=0)] = math.inf
    alarm: AlarmRecord | None = None
    """None while it is paused."""


class SleepRecord(TimedWaitRecord):
    """A wait for some time to pass."""

    kind: Literal["sleep"]


class ConditionWaitRecord(TimedWaitRecord):
    """A wait for a condition or an event."""

    kind: Literal["condition", "event"]
    awaited: Term
    since: Finite
    elapsed: Term = None
    state: Literal["open", "changed", "paused"] = "open"


class AnswerWaitRecord(TimedWaitRecord):
    """A wait for answers to a question, or for a partner to say that it has stopped."""

    kind: Literal["answer", "partner stopping"]
    question: MailRecord
    asked: list[str] = Field(min_length=1)
    answer: Term
    answers: Terms = []
    is_to_list: bool = False


class DelegationWaitRecord(TimedWaitRecord):
    """A wait for another agent to achieve a goal."""

    kind: Literal["delegation"]
    id: str
    partner: str
    goal: Term
    terms: tuple[Number, Number, Number, Count]
    """The deadline, priority, utility and urgency that the partner was last told."""
    is_paused: bool = False
    may_have_effects: bool = True


class ForkWaitRecord(BaseRecord):
    """A wait for strands, which are the intentions that have this one as their parent."""

    kind: Literal["strands"]
    needs_all: bool
    values: Terms = []
    results: list[Terms] = []
    in_doubt: PredicateKey | Literal[""] = ""


class SubgoalWaitRecord(BaseRecord):
    """A wait for a managed goal."""

    kind: Literal["subgoal"]
    order: Count
    goal: Count


class ActionWaitRecord(BaseRecord):
    """An action of the host's that is in flight, or is being stopped."""

    kind: Literal["action", "action stopping"]
    description: str = ""
    """Only if it has no `args`."""
    name: str = ""
    args: Terms | None = None
    """Version 1 has only the description."""
    is_repeatable: bool = False
    """As it was when the action was called."""


Wait: TypeAlias = Annotated[
    SleepRecord
    | ConditionWaitRecord
    | AnswerWaitRecord
    | DelegationWaitRecord
    | ForkWaitRecord
    | SubgoalWaitRecord
    | ActionWaitRecord,
    Field(discriminator="kind"),
]


# Intentions.


class ClaimRecord(BaseRecord):
    """A claim that is held, with its place among the claim's holders and among the claims of its topic."""

    topic: PredicateKey
    args: Terms = []
    is_only_kept: bool = False
    order: Count
    claim_order: Annotated[Whole, Field(le=0)] = 0


class LabelRecord(BaseRecord):
    """The name of a goal."""

    name: str
    args: Terms = []
    prefix: str = ""


class HandlerRecord(BaseRecord):
    """A `cleanup`, `on_pause`, `on_resume` or `on_deliberate` that is running, or work that has yet to stop."""

    clause: str
    goal: LabelRecord
    file: str = ""
    line: Count = 0
    alarm: AlarmRecord | None = None
    is_overdue: bool = False
    claims: list[ClaimRecord] = []
    waiters: list[tuple[Literal["goal", "intention"], Count]] = []


class DelegatedGoalRecord(BaseRecord):
    """A goal that is pursued for another agent, with the terms and the limits that it was accepted on."""

    id: str
    asker: str
    goal: Term
    depth: Count
    latest: Number = math.inf
    highest_priority: Number = 1
    may_be_urgent: bool = True
    deadline: Number = math.inf
    priority: Share = 0
    utility: Share = 0
    is_urgent: bool = False
    alarm: AlarmRecord | None = None
    is_given_up: bool = False
    """Its intention only tells the asker so."""
    trail: list[tuple[str, str]] = []
    """If the asker is on another node, the id and the partner of each delegation that waits for this one."""
    is_paused_early: bool = False
    """It is paused for a `suspend` that has yet to be read."""


class IntentionRecord(BaseRecord):
    """A stack of plans."""

    frames: list[Frame] = []
    """Outermost first."""
    wait: Wait | None = None
    turn: Literal["next", "locked out"] | None = None
    """An intention that nothing blocks or locks out has the next turn without saying so."""
    calls: Count = 0
    pauses: Count = 0
    is_suspended: bool = False
    is_paused_by_host: bool = False
    is_in_line: bool = False
    is_atomic: bool = False
    turns_left: Whole | None = None
    parent: Count | None = None
    """The intention that it is a strand of."""
    failure: FailureRecord | None = None
    """The last one that was given to a failure plan."""
    holds_up: list[Count] = []
    """The intentions that wait for it to end. They may have ended first."""
    handler: HandlerRecord | None = None
    delegated_goal: DelegatedGoalRecord | None = None
    question: MailRecord | None = None
    """The one that it answers by ending."""


# The lifecycle.


class ReasonRecord(BaseRecord):
    """Why a goal moved. The details are as in a trace."""

    kind: str
    details: dict[str, Any] = {}
    failure: FailureRecord | None = None


class OptionRecord(BaseRecord):
    """A plan with one solution of its context."""

    plan: str
    key: Terms = []
    """The values that tell it from the plan's other options."""
    values: Terms | None = []
    """None if it applies to any arguments on fixed terms."""
    args: Terms = []
    amounts: dict[str, Annotated[Number, Field(ge=0)]] = {}
    wants: list[Want] = []
    reliability: Share = 1


class RunRecord(BaseRecord):
    """One execution of an option, from when it is chosen until it ends or is discarded."""

    option: OptionRecord
    intention: Count | None = None
    """It may have ended."""
    setup: Count | None = None
    """The intention that brings about what the plan lacks, or runs `on_resume`."""
    expires: Number = math.inf
    expected_end: Number = math.inf
    settles: Number = 0
    is_launched: bool = False
    is_going: bool = False
    has_ended: bool = False
    is_finishing: bool = False
    owes_on_resume: bool = False
    has_called_host: bool = False
    unrepeatable: PredicateKey | Literal[""] = ""
    paused_in_doubt: PredicateKey | Literal[""] = ""
    established: list[tuple[str, Terms, Terms]] | None = None
    """The goals that it counts on: the declaration, the arguments and the variables of each."""
    established_limit: Count = 64
    lacked: list[list[Count]] = []
    awaits: list[tuple[str, Count]] = []
    """The handlers of other agents that it waits for, each by its agent and the id of its intention."""


class BlockageRecord(BaseRecord):
    """Something that a goal wants and was refused, with the pattern of the claims that it waits to see released."""

    want: Want
    topic: PredicateKey
    places: list[Count] | None = None
    values: Terms = []
    rule: Literal["all", "single", "some"] = "all"
    queue: Literal["common", "goal", "motive", "outweighed", "outdone", "gives_way", "short_of_time"] = "common"
    """Whom it waits with."""
    is_late: bool = False
    """It was refused after the last release."""


Check: TypeAlias = Literal["options", "outcome", "times", "urgency", "worth", "while", "resuming"]


class GoalRecord(BaseRecord):
    """A managed goal that is alive."""

    declaration: str
    args: Terms = []
    """As it was created."""
    latest_args: Terms | None = None
    result: Terms | None = None
    values: Terms = []
    annotations: Terms | None = None
    amounts: dict[str, Number] = {}
    state: LiveState
    reason: ReasonRecord
    cycle: Count
    created: Finite
    since: Finite
    begin: Number
    is_running: bool = False
    is_urgent: bool = False
    has_implied_urgency: bool = False
    is_interrupted: bool = False
    was_prevented: bool = False
    is_held: bool = False
    is_paused_by_host: bool = False
    host_clauses: dict[str, Term] = {}
    is_independent: bool = False
    priority: Share = 0.5
    utility: Share = 0.5
    deadline: Number = math.inf
    urgent_from: Number = math.inf
    patience_ends: Number = math.inf
    next_review: Number = math.inf
    alarm: Number | None = None
    retries: Count = 0
    motive: tuple[str, Terms] | None = None
    """The declaration and the arguments of the motive that it is for."""
    is_alternative: bool = False
    """It is among that motive's alternatives, and not a part of the plan of one."""
    awaits_rival: bool = False
    """It will turn urgent once no alternative is active."""
    aims: list[Want] = []
    options: list[OptionRecord | None] = []
    """None is what remains of its run."""
    run: RunRecord | None = None
    failed: list[tuple[str, Terms]] | None = None
    """The plan and the key of each option that has failed."""
    retired: dict[str, list[int]] = {}
    """The plans that it has begun and an edit has taken away, each with the identities of its successors."""
    failure: FailureRecord | None = None
    claims: list[ClaimRecord] = []
    blockages: list[BlockageRecord] = []
    victims: list[Count] = []
    """The goals of its own agent that it has suspended."""
    suspended_by: tuple[str, Count] | None = None
    """The agent and the id of a goal of another agent that has suspended it."""
    serves: Count | None = None
    handlers: list[Count] = []
    """A handler goes by the id of its intention. It may have ended."""
    conditions: dict[Literal["options", "target", "drop", "urgent", "worth", "while"], Watching] = {}
    checks: list[Check] = []
    """What has changed, and has yet to be looked at."""


class MotiveRecord(BaseRecord):
    """A motive, or one instance of one with parameters."""

    declaration: str
    args: Terms = []
    values: Terms = []
    amounts: dict[str, Number] = {}
    priority: Share = 0.5
    intensity: Share = 0
    is_on: bool = False
    is_committed: bool = False
    actions_taken: Count = 0
    cues: list[Terms] = []
    """The solutions that `reconsider` had when it was last looked at."""
    watches_cues: bool = False
    handler: Count | None = None
    checks: list[Literal["intensity", "reconsider", "weighing"]] = []


class CueRecord(BaseRecord):
    """A goal that its declaration wants, and whether it is spent."""

    event: str
    args: Terms = []
    order: Count
    wanted_since: Count
    rests_until: Number = -math.inf


class MoveRecord(BaseRecord):
    """Something that the goal manager has been told, and has yet to act on."""

    kind: Literal[
        "CREATED",
        "NEW",
        "READY",
        "DELETE",
        "URGENT",
        "SUSPEND",
        "RELEASE",
        "OVERDUE",
        "REVIEW",
        "REGROUP",
        "ADD-W-Q",
        "PLAN-ENDED",
        "PLAN-FAILED",
        "POSTED-AGAIN",
    ]
    goal: Count
    reason: ReasonRecord
    state: EndState | None = None
    by: Count | None = None


class PastMoveRecord(BaseRecord):
    """A move or a decision that `why` remembers."""

    time: Finite
    goal: Count
    label: LabelRecord
    before: LiveState | None = None
    reason_before: ReasonRecord | None = None
    after: LiveState | EndState
    reason: ReasonRecord


class LifecycleRecord(BaseRecord):
    """An agent's counters for managed goals, and its work in hand."""

    cycles: Count = 0
    last_goal: Count = 0
    goals_made: dict[str, Count] = {}
    experience: dict[str, tuple[Count, Count]] = {}
    """By plan, its successes and trials."""
    is_cut: bool = False
    has_stale_answers: bool = False
    """The goals that share conditions have yet to hear whether a change concerns them."""
    is_generating: bool = False
    """Some `when` has changed, and has yet to be solved."""
    starting: list[Count] = []
    suspects: list[tuple[Literal["goal", "handler"], Count]] = []
    """Those that may have closed a deadlock."""
    unblocked: list[tuple[Count, Count]] = []
    """A goal and one of its blockages, for each wait queue whose claims have been released."""


# Agents.


class TimerRecord(BaseRecord):
    """An event that `.at` will raise, or the end that `.kill_agent` or `.stopMAS` has set. Its key is its order."""

    kind: Literal["+", "-", "+!", "-!", "+?", "-?", "^!", "^?", "kill", "stop"]
    time: Number
    subject: Term = None


class NamedGoalRecord(BaseRecord):
    """A goal that the host adopted with an id, which is its key. It has a `goal` or an `intention` until it ends."""

    name: str
    args: Terms = []
    goal: Count | None = None
    intention: Count | None = None
    state: EndState | None = None
    ended: Finite = 0
    failure: FailureRecord | None = None


class FailedGoalRecord(BaseRecord):
    """One of the latest top-level goals that failed or expired. Its key is its number."""

    name: str
    args: Terms = []
    annotations: Terms = []
    clauses: dict[str, Term] = {}
    id: str | None = None
    state: Literal["failed", "expired"]
    ended: Finite
    failure: FailureRecord


class AgentRecord(BaseRecord):
    """An agent's counters and settings."""

    seed: int
    began: Finite
    last_intention: Count = 0
    last_failed_goal: Count = 0
    newest_belief: Annotated[Whole, Field(le=0)] = 0
    lock_holder: Count | None = None
    sleeping_with: Count | None = None
    unhandled_failures: Count = 0
    verbosity: Count = 1
    namespaces: dict[str, list[tuple[Term, Term]]] = {}
    has_changes: bool = False
    is_alive: bool = True


class AgentState(BaseRecord):
    """The records of one agent. Mail and moves are queues that are emptied whole, so their keys are their places."""

    agent: AgentRecord
    program: ProgramRecord
    random: tuple[Count, list[Count], float | None] | tuple[Count] | None = None
    """The state of Python's generator or, after `.set_random_seed`, of the one that Java has."""
    predicates: dict[PredicateKey, PredicateRecord] = {}
    beliefs: dict[PredicateKey, list[BeliefRecord]] = {}
    intentions: dict[Key, IntentionRecord] = {}
    mail: dict[Key, MailRecord] = {}
    timers: dict[Key, TimerRecord] = {}
    clock_readings: dict[str, Finite] = {}
    """For each watched condition that depends on the clock, when it was last evaluated."""
    lifecycle: LifecycleRecord | None = None
    goals: dict[Key, GoalRecord] = {}
    motives: dict[str, MotiveRecord] = {}
    cues: dict[str, CueRecord] = {}
    moves: dict[Key, MoveRecord] = {}
    named_goals: dict[str, NamedGoalRecord] = {}
    failed_goals: dict[Key, FailedGoalRecord] = {}
    history: list[PastMoveRecord] = []


class ServiceRecord(BaseRecord):
    """Who offers a service, and who wants to hear of it."""

    providers: list[str] = []
    subscribers: list[str] = []


class SystemRecord(BaseRecord):
    """What a system's agents have in common."""

    time: Finite
    agents: list[str]
    awake: list[str] = []
    departed: list[str] = []
    is_stopped: bool = False
    exit_status: Whole = 0
    key_salt: str = ""
    """Sets its actions' keys apart from those of other systems. Version 1 has none."""
    first_names: dict[str, str] = {}
    """For an agent that a restore has renamed, the name that its actions' keys are still made from."""
    messages_numbered: Count = 0
    failures_of_the_dead: Count = 0
    last_shared_goal: Count = 0
    """The agents that share resources number their goals in one series."""
    unblocked: list[tuple[str, Count, Count]] = []
    """They also have their wait queues in common, so this stands for the `unblocked` of each, with its name."""


Definition: TypeAlias = Annotated[
    PlanDefinition | StepsDefinition | DeclarationRecord | ImpliedGoal | OutlineRecord, Field(discriminator="kind")
]


class SystemState(BaseRecord):
    """All the records of a system."""

    system: SystemRecord
    agents: dict[str, AgentState]
    services: dict[str, ServiceRecord] = {}
    timers: dict[Key, TimerRecord] = {}
    definitions: dict[str, Definition] = {}
    terms: dict[Literal["variables", "lists", "containers", "objects"], dict[Key, Any]] = {}
    """The terms that several records can share, by id."""


# What only a store has.


class CallRecord(BaseRecord):
    """A call that the host has made, and whose effect is not in the other records yet. Its key is its number."""

    kind: Literal["believe", "forget", "change_belief", "receive", "adopt", "drop", "steer"]
    time: Finite
    batch: Count = 0
    """The number of the first call of its batch."""
    name: str = ""
    """A predicate's key, an operator, a performative, a goal's name, or what is to be set of a goal."""
    args: Terms = []
    sender: str = ""
    clauses: dict[str, Term] = {}
    id: str | None = None
    retry_of: Count = 0
    is_for_offspring: bool = False
    """It is for an agent that a plan created."""
    adopted_by: Count = 0
    """To drop or steer a goal, the number of the call that adopted it. Without that, `goal` or `intention` counts."""
    goal: Count = 0
    intention: Count = 0
    terms: dict[str, list[Any]] = {}
    """Its own tables of shared terms."""


class PauseRecord(BaseRecord):
    """What the host has paused because it stopped running the agent."""

    goals: list[Count] = []
    intentions: list[Count] = []
    due: dict[Key, Finite] = {}
    """By the order of each wait, when it was to end. The time goes on while the host is away."""


def as_json(record: BaseRecord) -> dict[str, Any]:
    """Return a record as data that `json` can write, without the fields that have their defaults."""
    return record.model_dump(exclude_defaults=True)

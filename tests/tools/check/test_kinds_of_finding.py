"""Each case is a program with one mistake. `«wrong¦right»` marks where the finding starts, and how it is mended."""

import re

import pytest

import bdi
from bdi.tools.check.check import findings_in
from bdi.tools.check.findings import NAMES

MARK = re.compile("«(.*?)¦(.*?)»", re.DOTALL)

LOCKS = """resource saw. resource drill. !shelf. !box.
+!shelf uses saw <- .sleep(1); !holes. +!holes uses drill. +!cuts uses saw.
"""
MEALS = "goal cook for eat. goal order for eat. +!cook <- -hungry. +!order <- -hungry. hungry. "

MISTAKES = {
    "load-error": [
        ("!go. +!go <- X = 1 «Y¦; Y» = X; .print(Y).", "expected `;`"),
        ("resource arm. !go. +!go uses «amr¦arm».", "did you mean arm?"),
        ("!go. +!go : «.wait(1)¦true».", "can only be a step"),
        ("goal go. !go. +!go. «^!go.¦»", "^! is for plain goals"),
    ],
    "unknown-action": [
        ("!go. +!go <- «.prnit¦.print»(a).", "did you mean .print?"),
        ("!go. +!go <- «print¦.print»(a).", "the internal action is .print"),
        ("!go. +!go <- «rest¦!rest». +!rest <- .sleep(1).", "write !rest"),
    ],
    "no-plan": [
        ("!go. +!go <- !«fly¦rest». +!rest.", "starts +!fly"),
        ("!«start¦go». +!go.", "start/0"),
        ("goal «tidy¦go» when mess. mess. +!go.", "tidy/0"),
        ("!go(«moon¦home»). +!go(home). +!go(work).", "takes moon"),
        ("!go(«[]¦[a]»). +!go([_ | _]).", "takes []"),
        ("!go. +!go needs «lit¦warm». +!heat ensures warm & lit2 <- +warm; +lit2; +lit.", "ensures lit"),
    ],
    "never-written": [
        ("!go. +!go : «ready¦true».", "ready/0"),
        ("!go. +!go <- ?«price(X)¦X = 1»; .print(X).", "// bdi: given price/1"),
        ("!go. +!go. +«alarm¦on» <- .print(a). on.", "alarm/0"),
        ("!go. +!go <- .findall(X, «item¦thing»(X), L); .print(L). thing(1).", "item/1"),
        ("!go. +!go <- .wait(«finished¦100»).", "finished/0"),
        ("goal go target «go¦there». !go. +!go <- +there.", "it is a goal"),
    ],
    "never-posted": [("goal «tidy¦go» deadline 5. !go. +!go. +!tidy.", "give it a `when`")],
    "misspelt": [
        ("!go. +!go <- drive. »repeatable «drvie¦drive».", "did you mean drive?"),
        ("!«recahrge¦recharge». +!recharge.", "did you mean recharge?"),
        ("!go. +!go : «batery¦battery»(_) <- drive. battery(1).", "did you mean battery?"),
        ("!go. +!go : battery(1) <- a. +!go : battery(2) <- a. +!go : «battry¦battery»(3) <- a.", "battery?"),
        ("!fill. +!fill : a <- x. +!«fil¦fill» <- x. a.", "did you mean fill?"),
        ("!fill. +!fill. -!«fil¦fill».", "did you mean fill?"),
        ("!go. +!go : not done <- +«doen¦done». +!go : done.", "did you mean done?"),
        ("!go. +!go : busy <- -«bussy¦busy». busy.", "did you mean busy?"),
        ("!go. +!go : «isReady¦is_ready». is_ready.", "did you mean is_ready?"),
        ("!go. +!go : door(«opne¦open»). door(open).", "did you mean open?"),
        ("!go(«hoem¦home»). +!go(home).", "did you mean home?"),
        ("!go(a). +!go(Place) <- drive(«Plcae¦Place»).", "did you mean Place?"),
        ("!go. rain(false). +!go : rain(«True¦true»).", "True is a variable; did you mean true?"),
        ("!go. +!go <- +rain(«False¦false»).", "did you mean false?"),
        ("!go. +!go <- grab(a); grab(b); «garb¦grab»(c).", "did you mean grab?"),
        ("!go. +!go <- .send(bob, «tel¦tell», hello).", "did you mean tell?"),
    ],
    "wrong-arity": [
        ("!go. +!go <- drive(1). »repeatable «drive¦drive(_)».", "with 1 argument"),
        ("!«go(a, b)¦go(a)». +!go(_).", "2 arguments here, but 1 at line 1"),
        ("!go. +!go : «at(_, _)¦at(_)» <- x. at(a).", "2 arguments here, but 1"),
        ("!go(a). +!go(a). +!«go(b, _)¦go(b)».", "2 arguments"),
        ("!go. +!go <- «.length(a)¦.length(a, _)».", "takes 2 argument(s), not 1"),
        ("!go. +!go <- «.eval(a)¦.eval(_, true)».", "not 1"),
        ("!go. +!go <- .print(«math.abs(1, 2)¦math.abs(1)»).", "takes 1 argument(s), not 2"),
        ("len([], 0). len([_ | T], N + 1) :- «len(T)¦len(T, N)» & N = N.", "1 argument here, but 2"),
    ],
    "unbound-variable": [
        ("!go(1). +!go(Count) <- .print(«Cuont¦Count»).", "did you mean Count?"),
        ("!go. +!go : «X > 1 & n(X)¦n(X) & X > 1». n(2).", "before this"),
        ("!go. +!go : not n(X) & m(Y) <- .print(«X¦a», Y); ?n(X). n(2). m(1).", "`not` gives no"),
        ("!go. +!go <- for (n(X)) { .print(X) }; .print(«X¦a»). n(2).", "ends with each pass"),
        ("!go. +!go <- .findall(X, n(X), L); .print(L, «X¦a»). n(2).", "inside .findall"),
        ("!go. +!go <- .findall(«Y¦1», n(_), L); .print(L). n(2).", "Y has no value"),
        ("!go. +!go <- if (n(X)) { .print(X) } else { .print(«X¦a») }. n(2).", "another branch"),
        ("!go. +!go <- +at(«Home¦home»).", "write home"),
        ("!go. +!go <- !!n(X); .print(«X¦a»); !n(X). +!n(1).", "`!!` gives no"),
        ("!go. +!go <- .send(«Bob¦bob», tell, a).", "write bob"),
        ("!go. +!go <- .length(«L¦[]», N); .print(N).", "L has no value"),
        ("double(X, Y) :- Y = X + «Z¦X».", "Z has no value"),
        ("!go. +!go while n(X) & X > 0 <- .print(«X¦a»). n(2).", "outside that clause"),
        ("goal go utility «U¦1». !go. +!go.", "U has no value"),
    ],
    "single-use-variable": [
        ("!go. +!go : n(«X¦_X»). n(2).", "write _X"),
        ("likes(«John¦john», mary).", "as in john"),
        ("!go(«Home¦home»). +!go(_).", "as in home"),
        ("!go(a). +!go(«Place¦_») <- .print(a).", "Place"),
        ("goal go when n(«N¦_»). +!go. n(1).", "N is"),
    ],
    "fixed-variable": [
        ("!go. n(1). +!go : n(L) <- «L = L - 1; -+n(L)¦M = L - 1; -+n(M)».", "as in NewL"),
        ("!go([]). +!go(L) <- «L = [a | L]¦_ = [a | L]».", "assigns nothing"),
        (
            "t(0). goal heat when t(T) & T < 2 target t(«T¦U») & »«T¦U» >= 4. +!heat <- -+t(6).",
            "T keeps the value that it got in `when`, so in `target`",
        ),
        ("t(0). goal heat(T) when t(T) drop t(«T¦U») & »«T¦U» > 4. +!heat(_) <- -+t(6).", "in `drop`"),
        ("!go. n(9). +!go : n(L) & L > 0 while n(«L¦M») & »«L¦M» > 5 <- -+n(1).", "in the context, so in `while`"),
        ("!go. n(9). +!go : n(L) & L > 0 while «L¦n(M) & M» > 5 <- -+n(1).", "never changes"),
    ],
    "compared-with-number": [
        (
            "goal cool when «temp¦temp(T) & T» > 30. +!cool <- fan.",
            "always holds; to get a belief's value, write temp(X)",
        ),
        ("!go. +!go : 30 > «temp¦1».", "never holds"),
        ('!go. +!go : «"5"¦5» == 5.', "a string"),
        ("!go. +!go : n(N) & N < «limit¦3». n(1). limit(3).", "always"),
        ("!go. +!go : «level(a)¦1» <= 2 <- x. level(a, 1).", "write level(a, X)"),
        ("!go. +!go <- .print(«count¦2» + 1).", "a number is needed"),
        ("goal go priority «high¦0.9». !go. +!go.", "high is a name"),
    ],
    "shadowed-plan": [
        ("!f(1). +!f(N) «¦: N > 0 »<- .print(N). »+!f(0).", "move this one above"),
        ("!go. a. b. +!go : a«¦ & not b». »+!go : b & a.", "at line 1"),
        ("!go. at(a). +!go : at(«_¦b»). »+!go : at(a).", "move this one above"),
        ("!go(1). p(1). +!go(X) : not p(X) & X > 1. »+!go(Y) : «not ¦»p(Y) & Y > 1.", "join them"),
        ("!go([1]). +!go([_ | «_¦[]»]). »+!go([1, 2]).", "never chosen"),
        ("b(1). +b(«_¦2»). »+b(1)[source(self)].", "never chosen"),
        ("!go. +!«_¦stop». »+!go.", "never chosen"),
        ("!go. +!go <- !sub. { +!sub«¦ : false». »+!sub. }", "never chosen"),
        ("!go. p(1). +!go : not p(«_¦2»). »+!go : not p(_) & p(1).", "never chosen"),
    ],
    "shadowed-declaration": [
        (
            "dry(a). goal wet(B) when dry(B). goal »wet(B) «¦when dry(B) »deadline «5¦10». +!wet(_) <- .sleep(9).",
            "the one at line 1",
        ),
        ("!go(a). +!go(_). goal go(«_¦b») deadline 9. goal »go(a) deadline 5.", "the narrower first"),
        ("belief seen(«_¦b») lasts 9. belief »seen(a) lasts 5. seen(a). seen(b). +seen(_).", "never used"),
    ],
    "replaced-fact": [
        ("single wet(Bed, M)«¦ per Bed». wet(a, 1). »wet(b, 2).", "replaces wet(a,1), at line 1; to keep both"),
        ("single wet(F, Bed, M) per F«¦, Bed». wet(f, a, 1). »wet(f, b, 1).", "`per F, Bed`"),
        ("single at(P). at(a). «at(b).¦»", "state only one"),
    ],
    "short-deadline": [
        ("goal go deadline «5¦10». !go. +!go takes 10. +!go takes 20.", "takes 10"),
        ("goal go deadline «5¦6». !go. +!go <- .sleep(2); !rest. +!rest <- .wait(4000).", "takes 6"),
        ("goal go begin 3 deadline «5¦6». !go. +!go takes 3.", "2 after it begins"),
        ("goal go begin 9 deadline «5¦10». !go. +!go.", "before it can begin"),
        ("goal go target done deadline «5¦7». !go. +!go <- .sleep(6); +done; .sleep(9).", "takes 6"),
        ("!go. +!go timeout «1¦3» <- .sleep(2).", "fails after 1"),
    ],
    "unhandled-interruption": [
        ("up. !go. «¦repeatable pay(_). »+!go while up <- pay(1).", "or `repeatable pay(_).`"),
        ("up. !go. «¦-!part. »+!go while up <- !part. +!part <- pay.", "outcome of pay, at line 1"),
        ("up. !top. +!top <- !go. -!top[error(«timeout¦E»)] <- .print(a«¦, E»). »+!go while up <- pay.", "-!go[error("),
        ("up. !go. »+!go while up cleanup { true } «¦resume restart» <- .send(self, tell, up).", "of .send"),
        ("resource r. goal go urgent true. !go. «¦-!go. »+!go uses r <- pay.", "of pay"),
        ("up. !go. «-!get¦-!go». »+!go while up needs paid. +!get ensures paid <- pay; +paid.", "of pay"),
        ("up. !go. «-!get¦-!go». +!go needs paid. »+!get while up ensures paid <- pay; +paid.", "of pay"),
        ("goal go drop off. !top. +!top <- !go. «-!go¦-!top[error(dropped)]». »+!go <- pay.", "`drop` can leave"),
        ("goal go drop off. !go. «¦repeatable pay. »+!go <- !part. +!part <- pay. -!part.", "`repeatable pay.`"),
        (
            "motive m when low«¦ commit bold». goal a for m. goal b for m. +!b. »+!a cleanup { true } <- pay.",
            "an alternative that replaces it",
        ),
    ],
    "unbound-head": [
        ("goal fetch(«Item¦Thing») when want(Thing) target has(Thing). +!fetch(I) <- +has(I). want(a).", "Item"),
        ("goal fetch(«Item) when¦Item) when want(Item) &» not has(Item). +!fetch(I) <- +has(I). want(a).", "`not`"),
        (
            "goal fill(«Tank)¦Tank) when tank(Tank)» maintain full(Tank). +!fill(T) <- +full(T). tank(a).",
            "add a `when`",
        ),
    ],
    "motive-never-off": [
        (MEALS + "motive «eat¦eat when hungry».", "cook and order are both carried out"),
        (MEALS + "alive. motive «eat when alive¦eat when hungry».", "nothing can make"),
        (MEALS + "peckish :- alive. alive. motive «eat when peckish¦eat when peckish & hungry».", "never off"),
        (MEALS + "motive «eat intensity 0.5¦eat intensity 0.5 if hungry».", "never off"),
    ],
    "deadlock": [
        (LOCKS + "»+!box uses drill«¦, saw» <- .sleep(1); !cuts.", "holds drill while a subgoal waits for saw"),
        (LOCKS + "+!via <- «!cuts¦!!cuts». goal box uses drill. »+!box <- !via.", "the plan at line 2 holds saw"),
        (
            "resource a. resource b. resource c. !x. !y. !z. +!ta uses a. +!tb uses b. +!tc uses c.\n"
            "+!x uses a <- !tb.\n+!y uses b <- !tc.\n»+!z uses c <- «!ta¦!tc; !!ta».",
            "line 2 holds a while it waits for b, and the plan at line 3 holds b",
        ),
        (
            "resource fork(N). !dine(1, 2). !dine(2, 1). +!take(F) uses fork(F).\n"
            "»+!dine(L, R) «¦: L < R »uses fork(L) <- .sleep(1); !take(R).",
            "holds fork(L) while a subgoal waits for fork(R)",
        ),
        (
            "resource cell(X, Y). !swap(1, 2). !swap(2, 1). +!take(N) uses cell(N, N).\n"
            "»+!swap(A, B) «¦: A < B »uses cell(A, A) <- .sleep(1); !take(B).",
            "holds cell(A,A) while a subgoal waits for cell(B,B)",
        ),
    ],
    "bad-comment": [
        ("!go. +!go. // bdi: ignore «no-plna¦no-plan»", "did you mean no-plan?"),
        ("!go. +!go. // bdi: «ignore¦ignore no-plan»", "say which"),
        ("!go. +!go. // bdi: «disable¦ignore» no-plan", "// bdi: ignore NAME"),
        ("!go. +!go. // bdi: given «at(X)¦at/1»", "at/1"),
    ],
}

SOUND = [
    "!go. +!go : N = M + 1 & n(M) <- .print(N). n(1).",
    "!go. +!go <- !get(X); .print(X); fetch(Y); .print(Y). +!get(1).",
    "!go. +!go <- if (n(_)) { X = 1 } else { X = 2 }; .print(X). n(1).",
    "!go. +!go <- !a(X) |&| !a(Y); .print(X, Y). +!a(1).",
    '!go. +!go : n(X) <- .puts("x is #{X}"). n(1).',
    "!go. +!go <- .send(bob, askOne, p(X), p(X)); .print(X).",
    "!go. +!go <- .wait(n(X) & X > 1); .print(X). n(2).",
    "!go. +!go <- .min(X, n(X), Least); .eval(T, n(_)); .print(Least, T). n(2).",
    "!go. +!go : N::p <- .print(N). a::p.",
    "half(X, X / 2). sum(A + B) :- n(A) & n(B). n(1).",
    "!go. +!go <- .add_plan({ +!later(X) <- .print(X) }); !later(1).",
    '!go. +!go <- .add_plan("+!later <- +seen."); !later; ?seen.',
    "!go. +!go <- B = seen(1); +B; ?seen(_).",
    "!go. +!go <- ?price(X); .print(X). +?price(3).",
    "!go. +!go. +jag_sleeping <- .print(z).",
    "!go. +!go : pos_x(_) & door2 & locked <- x. pos_y(1). door1. blocked.",
    "!go. +!go : ~open <- x. open.",
    "!go(a). +!go(X) <- !go(X, fast). +!go(_, _).",
    "!go(a, b). +!go(X) <- !go(X, fast). +!go(_, _).",
    "!move(a). +!move(X) <- move(X).",
    "!go. +!go <- .random([fill(5)], Goal); !Goal. +!fill(J) <- fill(J).",
    "!go. +!go : distance(a, b) < 3 <- x.",
    "!go. +!go : .random(X) & X < 0.5. +!go : .random(X) & X < 0.5. +!go.",
    "!go. toss :- math.random < 0.5. +!go : toss. +!go : toss.",
    "!go. toss :- math.random < 0.5. heads :- toss. won :- heads. +!go : won. +!go : won.",
    "job(a, 1). goal do(J) when job(J, P) urgent P > 0.8 drop P < 0.1 & late. +!do(_) <- +late.",
    "t(0). goal heat when t(T) target t(U) & U > T. +!heat <- -+t(6).",
    "!go(9). n(1). +!go(Min) : n(P) while n(P) & Min > 0 & clock.now < P.",
    "t(0). goal heat when t(T) maintain T > 2 target warm. +!heat <- -+t(6); +warm.",
    "!go(4). +!go(N) : N = N mod 2.",
    "goal go(a) deadline 9. goal go(_) deadline 5. !go(a). +!go(_).",
    "a. b. goal go when a. goal go when b. +!go.",
    "single at(P). at(a). at(a)[seen].",
    "!go(1, 2). +!go(X, X). +!go(_, _).",
    "!go. p(1). q(2). +!go : not p(_). +!go : not p(2). +!go : q(X) & not p(X).",
    "!go. +!go[source(bob)]. +!go.",
    "!go. +!go cost 0.5 <- .fail. +!go.",
    "!go. @first +!go <- .remove_plan(first); !go. +!go.",
    "!done. { begin bdg(done) } +!done <- +done. { end }",
    "goal go deadline 5. !go. +!go takes 9. +!go <- .sleep(5).",
    "goal go deadline 5. !go. +!go <- if (slow) { .sleep(9) }. slow.",
    "goal go deadline 5 progress 0.5 enough 0.5. !go. +!go <- .sleep(9).",
    "motive serve(C) when waits(C). goal help(C) for serve(C). +!help(C) <- -waits(C). waits(a).",
    "motive m. goal a for m target fed. goal b for m target fed. +!a <- +fed. +!b <- +fed.",
    "motive m when hungry. goal a for m. goal b for m. +!a <- cook. +!b <- order.",
    "resource a. resource b. !x. +!x <- !p; !q. +!p uses a <- !tb. +!q uses b <- !ta. +!ta uses a. +!tb uses b.",
    "resource a. resource b. !x(1). !x(2). +!x(_) uses a <- !y. +!y uses b <- !z. +!z uses a.",
    "resource a. resource b. resource gate. !p. !q. +!p uses gate, a <- !tb. +!q uses gate, b <- !ta."
    " +!ta uses a. +!tb uses b.",
    "resource dock(D). !p(1). !p(2). +!p(D) uses dock(D) <- !q(D). +!q(E) uses dock(E).",
    '!go. +!go <- .print("// bdi: ignore nothing"). /* // bdi: nor this */',
]

CASES = [(name, source, words) for name, cases in MISTAKES.items() for source, words in cases]


def wrong(source):
    """The program with its mistake, and where the finding starts: at a lone `»`, or else at the mistake."""
    marked = MARK.sub(r"\1", source)
    marked = marked if "»" in marked else MARK.sub(r"»\1", source)
    before = marked[: marked.index("»")]
    return marked.replace("»", ""), before.count("\n") + 1, len(before.rpartition("\n")[2]) + 1


@pytest.mark.slow
@pytest.mark.parametrize(("name", "source", "words"), CASES)
def test_a_mistake_is_found_at_its_place(tmp_path, name, source, words):
    text, line, column = wrong(source)
    found = findings_in(tmp_path / "a.bdi", text)
    assert [(each.name, each.line, each.column) for each in found] == [(name, line, column)]
    assert words in found[0].message


@pytest.mark.slow
@pytest.mark.parametrize("source", [MARK.sub(r"\2", source).replace("»", "") for _, source, _ in CASES] + SOUND)
def test_a_sound_program_has_no_finding(tmp_path, source):
    assert findings_in(tmp_path / "a.bdi", source) == []


def test_every_kind_has_a_case():
    assert {*MISTAKES, "removed-percept", "shared-resource"} == set(NAMES)  # those need a host, or two agents


def test_shared_resources_that_disagree_are_an_error_only_in_a_project(tmp_path):
    (tmp_path / "a.bdi").write_text("resource dock shared. !g. +!g uses dock.")
    (tmp_path / "b.bdi").write_text("!g. +!g uses dock.\nresource dock.")
    for severity in ("warning", "error"):
        (found,) = bdi.check(tmp_path)
        assert (found.name, found.severity, found.line) == ("shared-resource", severity, 2)
        assert "a.bdi:1" in found.message
        (tmp_path / "both.mas2j").write_text("MAS both { agents: a a.bdi; b b.bdi; }")
    (tmp_path / "b.bdi").write_text("!g. +!g uses dock.\nresource dock shared.")
    assert bdi.check(tmp_path) == []


def test_in_an_asl_file_a_variable_may_just_name_an_argument(tmp_path):
    text = "!go(a). +!go(Place) : n(N) & at(X, Y) <- put(X, Z). n(1). any(X) :- true. at(Home, 1)."
    assert [each.message[0] for each in findings_in(tmp_path / "a.asl", text)] == ["N", "Z", "H"]


@pytest.mark.parametrize(
    ("source", "hint"),
    [
        ("goal a when frost urgent priority 0.9.", "`urgent true`"),
        ("goal a urgent.", "`urgent true`"),
        ("goal a urgent when frost.", "`urgent frost`"),
        ("+!a : temp(T) & T<-2 <- act.", "T < -2"),
        ("+!a : temp(T) <- if (T<-2) { act }.", "T < -2"),
        ("goal a when temp(T) & T<-2.", "T < -2"),
    ],
)
def test_a_slip_of_syntax_has_its_hint(tmp_path, source, hint):
    (finding,) = findings_in(tmp_path / "a.bdi", source)
    assert hint in finding.message


@pytest.mark.slow
@pytest.mark.parametrize(
    ("annotations", "names"),
    [
        ("outcome(unkown)", ["unhandled-interruption", "misspelt"]),
        ("outcome(failed)", ["unhandled-interruption", "misspelt"]),
        ("outcom(unknown)", ["unhandled-interruption", "misspelt"]),
        ("error(interupted)", ["unhandled-interruption", "misspelt"]),
        ("error(timeout), outcome(unknown)", ["unhandled-interruption"]),
        ("error(3)", ["unhandled-interruption"]),
        ("never_posted_with", ["unhandled-interruption"]),
        ("outcome(unknown)", []),
        ("outcome(_), error(interrupted), error_msg(_)", []),
        ("rush", []),
    ],
)
def test_only_a_failure_plan_that_can_match_handles_an_interruption(tmp_path, annotations, names):
    text = f"up. !go[rush]. +!go while up <- pay.\n-!go[{annotations}]."
    assert [each.name for each in findings_in(tmp_path / "a.bdi", text)] == names


def test_a_failure_may_have_annotations_that_the_program_gives_it(tmp_path):
    text = "!go. +!go <- .fail(outcome(lost), error(timeouts)). -!go[outcome(lost), error(timeouts)]."
    assert findings_in(tmp_path / "a.bdi", text) == []


def test_each_plan_above_a_shared_action_has_its_finding(tmp_path):
    text = "up. !a. !b. !c.\n+!a while up <- !x.\n+!b while up <- !y.\n+!c while up <- !z.\n"
    found = findings_in(tmp_path / "a.bdi", text + "+!x <- !z; !y. +!y <- !x; pay. +!z <- !z.")
    assert [(each.line, each.name) for each in found] == [(2, "unhandled-interruption"), (3, "unhandled-interruption")]

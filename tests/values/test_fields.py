"""Records in the language: `Order.amount` and `{amount: 10}`, and conditions that meet a value of the wrong kind."""

import pytest

import bdi
from bdi.tools.format.formatter import formatted

ORDER = {"id": 7, "amount": 30, "paid": False, "customer": {"name": "Ann", "Zip": "0150"}, "note": None}


def agent_of(source):
    agent, notes = bdi.Agent.from_source(source, clock="virtual", name="shop"), []
    agent.action(lambda what: notes.append(what), name="note")
    return agent, notes


@pytest.mark.parametrize(
    ("source", "wanted"),
    [
        ('+order(O) : O.amount > 10 & O.customer.name == "Ann" <- note(O.customer.Zip).', "0150"),
        ("+order(O) : O.paid <- note(paid). +order(O) : not O.paid <- note(due).", "due"),
        ("+order(O) : O.note == bdi.none <- note(-O.amount * 2 + math.abs(O.id)).", -53),
        ("price(7, 99). +order(O) : price(O.id, P) <- note(P).", 99),
        ("big(O) :- order(O) & O.amount > 10. +order(_) : big(O) <- note(O.id).", 7),
        ("+order(_) : A = O.amount & order(O) <- note(A).", 30),
        ("+order(O) <- +total(O.amount); ?total(T); note(T).", 30),
        ("+order(O) <- !show(O.customer, N); note(N). +!show(C, N) <- N = C.name.", "Ann"),
        ("+order(O) <- if (O.amount > 10) { note([O.id]) }.", [7]),
        ("+order(_) <- .findall(O.amount, order(O), L); note(L).", [30]),
        ("+order(_) <- .max(p(O.amount, O.id), order(O), p(_, Id)); note(Id).", 7),
        ('+order(O) <- .at("now +1 s", {+limit(40)}); .wait({+limit(_)}); note(O.id).', 7),
        (
            "!x. +!x <- .sleep(1); +limit(40). +order(O) <- .wait(limit(L) & L > O.amount); note(L).",
            40,
        ),
        ("+order(O) <- .add_plan({+!g(R) <- note(R.customer.name)}); !g(O).", "Ann"),
        ("+order(O) <- .send(shop, tell, total(O.amount)). +total(T) <- note(T).", 30),
        ("+order(O) <- .findall(K, .field(O.customer, K, _), L); note(L).", ["Zip", "name"]),
        ("+order(O) : not .field(O, coupon, _) & .type(O, record) <- note(.length(O)).", 5),
        ('+order(O) <- note({id: O.id, "a b": [None], 3: {:}}).', {"id": 7, "a b": [None], 3: {}}),
        ('vip({name: "Ann", "Zip": "0150"}). +order(O) : vip(O.customer) <- note({vip: true}).', {"vip": True}),
        (
            "goal ship(Id) when order(O) & Id = O.id & O.amount > 10 deadline O.amount. +!ship(Id) <- note(Id).",
            7,
        ),
        (
            "+order(O) <- !g(O). +!g(O) cost O.amount / 100 <- note(dear). +!g(O) cost O.id / 100 <- note(cheap).",
            "cheap",
        ),
        ("resource bin(N). +order(O) <- !g(O). +!g(O) while O.amount > 0 uses bin(O.id) <- note(held).", "held"),
    ],
)
def test_a_field_is_read_wherever_a_value_can_stand(source, wanted, caplog):
    agent, notes = agent_of(source)
    agent.believe("order", ORDER)
    agent.run()
    assert (notes, caplog.text) == ([wanted], "")
    assert formatted(formatted(source)) == formatted(source)


def test_a_query_reads_fields():
    agent, _ = agent_of("")
    agent.believe("order", ORDER)
    assert agent.query("order(O) & N = O.customer.name") == [{"O": ORDER, "N": "Ann"}]
    assert agent.holds("O.amount == 30", O=ORDER)


@pytest.mark.parametrize(
    ("condition", "message"),
    [
        ("O.amuont > 1", "O has no field amuont; its fields are id, amount, paid, customer, note"),
        ("O.customer.age > 1", 'O.customer has no field age; its fields are name, "Zip"'),
        ("O.amount.cents > 1", "O.amount is 30, which is not a record and has no field cents"),
        ("P.amount > 1", "P has no value, so its field amount can't be read"),
        ("O.amount", "a field that stands as a condition must be true or false, not 30"),
        ("O > 1", "is a record, which plans can't order"),
        ("O.note > 1", "None is a Python NoneType, which plans can't order"),
        ("1 <= O.customer.Zip", '"0150" is a string, which can\'t be ordered against a number'),
    ],
)
@pytest.mark.parametrize("clause", ["", "cost 0.5"])
def test_a_bad_value_in_a_context_is_an_error_and_not_a_way_to_the_next_plan(condition, message, clause, caplog):
    agent, notes = agent_of(f"\n+!decide(O) : {condition} {clause} <- note(approve).\n+!decide(_) <- note(decline).")
    goal = agent.adopt("decide", ORDER)
    agent.run()
    assert (notes, goal.state) == ([], "failed")
    assert message in caplog.text
    assert ":2: " in caplog.text


@pytest.mark.parametrize(
    "source",
    [
        "goal cool(S) when temp(S, T) & T > 60. +!cool(S) <- note(S).",
        "goal cool(S) when hot(S). +!cool(S) <- note(S). hot(S) :- temp(S, T) & T > 60.",
        "!go. +!go : temp(S, T) & T > 60 <- note(S).",
        "!go. +!go : temp(S, T) & T > 60 cost 0.5 <- note(S).",
        "!go. +!go : temp(S, T) & 60 < T & T * 2 > 0 <- note(S).",
        "!go. +!go : temp(S, T) & (T < 0 | T >= 60) <- note(S).",
        "!go. +!go : hot(S) <- note(S). hot(S) :- temp(S, T) & T > 60.",
        "!go. +!go <- if (temp(S, T) & T > 60) { note(S) }.",
    ],
)
def test_one_bad_reading_is_reported_with_its_place_and_spoils_no_other(source, caplog):
    agent, notes = agent_of(f'temp(a, "unavailable"). temp(b, 70). temp(c, "unavailable").\n{source}')
    agent.run()
    assert notes == ["b"]
    assert ':2: "unavailable" is a string, which can\'t be ordered against a number' in caplog.text


def test_a_record_that_lacks_a_field_spoils_no_other(caplog):
    agent, notes = agent_of("job({n: 1}). job({id: 2}). open(2). !go. +!go : job(J) & open(J.id) <- note(J.id).")
    agent.run()
    assert notes == [2]
    assert "J has no field id; its fields are n" in caplog.text


def test_atoms_and_sorting_keep_the_standard_order():
    agent, notes = agent_of(
        """!go. +!go : high > 60 & "a" < "b" & f("a") > f(1)
        <- .sort([b, "a", {n: 2}, 3, {n: 1}], L); note(L); .max(["a", 3], M); note(M);
           .queue.create(Q, priority); .queue.add(Q, "a"); .queue.add(Q, 3); .queue.head(Q, H); note(H)."""
    )
    agent.run()
    assert notes == [[3, "a", "b", {"n": 1}, {"n": 2}], "a", 3]


@pytest.mark.parametrize(
    ("steps", "wanted"),
    [
        (".count(wall(2 + D), N); note(N)", 0),
        ("if (wall(2 + D)) { note(yes) } else { note(no) }", "no"),
        ("for (wall(math.abs(D))) { note(yes) }; note(no)", "no"),
        ("?wall(2 + D) | wall(D); note(D)", 3),
        ("?not edge(2 + D); note(no)", "no"),
        ("?not pair(f(1 + D), D); note(no)", "no"),
        ("?pair(f(D), D + 1); note(D)", 1),
        ("-wall(2 + D); ?wall(W); note(W)", 3),
        ("!clear(_); !clear(1); .count(wall(_), N); note(N)", 0),
        ("!look(_)", "nothing"),
        ("!look(1)", "wall"),
        ("?not 7 =.. _ & not [a] =.. _ & not 1.5 =.. [_, _, _]; note(no)", "no"),
        ("?not _ =.. 7 & not _ =.. _; note(no)", "no"),
    ],
)
def test_as_in_jason_a_pattern_that_cannot_be_worked_out_matches_nothing(steps, wanted):
    agent, notes = agent_of(
        f"""wall(3). pair(f(1), 2). edge(X) :- wall(X). !go. +!go <- {steps}. +!clear(D) <- -wall(2 + D).
        +!look(D) : not wall(2 + D) <- note(nothing). +!look(D) <- note(wall)."""
    )
    agent.run()
    assert notes == [wanted]


@pytest.mark.parametrize(
    "source",
    [
        "O.a.",
        "!O.a.",
        "+!O.a.",
        "+O.a.",
        "@O.a +!g.",
        "goal O.a.",
        "{ O.a }",
        "+!g <- +O.a.",
        "+!g <- X = Y.p(1).",
        "+!g <- X = _.a.",
        "+!g <- X = Y.5.",
        "+!g <- {a: 1}.",
        "+!g uses O.a.",
        "goal g for O.a.",
        "{ begin O.a }",
    ],
)
def test_a_field_where_a_literal_must_be_is_refused(source):
    with pytest.raises(bdi.LoadError):
        bdi.Agent.from_source(source).run()


def test_records_are_formatted():
    assert (
        formatted("p({a:1,b : {c:X.d}},{ : },{ -1 : 2 },{ +b : c }).")
        == "p({a: 1, b: {c: X.d}}, {:}, {-1: 2}, { +b : c }).\n"
    )

"""The operators of the language. Used as a value, a formula or a piece of code is a struct named after one."""

ARITHMETIC = frozenset({"+", "-", "*", "/", "div", "mod", "**"})
RELATIONS = frozenset({"<", "<=", ">", ">=", "==", "\\==", "=", "=.."})
LOGIC = frozenset({"&", "|", "not"})
FORKS = frozenset({"|&|", "|||"})
GOAL_TRIGGERS = frozenset({"+!", "-!", "^!", "+?", "-?", "^?"})

# `if` has a condition and a body for each branch, then perhaps one more body. `for` and `while` have one pair.
BLOCKS = frozenset({"if", "for", "while"})
# `{ a; b }`: one argument for each step.
SEQUENCE = ";"
# `{ @label +!g : c <- b }`: the label (`[]` if it has none), trigger, context and body, then any clauses.
PLAN = "<-"
# `Order.amount`: the record, and the field's name as a string.
FIELD = "."
# `{amount: 10, tier: gold}`: keys and values, which alternate.
RECORD = "{:}"
COMPUTED = ARITHMETIC | {FIELD, RECORD}

INFIX = ARITHMETIC | RELATIONS | FORKS | {"&", "|"}
PREFIX = GOAL_TRIGGERS | {"+", "-", "!", "!!", "?", "+>", "+<"}
ALL = INFIX | PREFIX | BLOCKS | {"not", SEQUENCE, PLAN, ":-", FIELD, RECORD}

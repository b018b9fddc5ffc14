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

INFIX = ARITHMETIC | RELATIONS | FORKS | {"&", "|"}
PREFIX = GOAL_TRIGGERS | {"+", "-", "!", "!!", "?", "+>", "+<"}
ALL = INFIX | PREFIX | BLOCKS | {"not", SEQUENCE, PLAN, ":-"}

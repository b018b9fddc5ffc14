"""The host's Python code that plans call: its actions, functions, predicates and plans."""

"""Keys such as `at/2`, which name a predicate, an action or a goal by its name and its number of arguments."""

from __future__ import annotations


def split_key(key: str) -> tuple[str, int]:
    """Return the name and the number of arguments."""
    name, _, arity = key.rpartition("/")
    return name, int(arity)


def key_name(key: str) -> str:
    """Return `at` for `at/2`."""
    return key.rpartition("/")[0]


def key_arity(key: str) -> int:
    """Return 2 for `at/2`."""
    return split_key(key)[1]

"""Snapshots with one thing wrong in them, and a checksum that matches."""

import json
import zlib

ODD_VALUES = [None, True, 0, -1, 7, 10**6, 10**400, 0.5, -1e300, float("nan"), float("inf"), "", "x", [], [1], {}]


def sealed(state):
    text = json.dumps(state, sort_keys=True, separators=(",", ":"))
    return f'{{"format":"bdi snapshot","version":2,"checksum":{zlib.crc32(text.encode())},"state":{text}}}'


def paths_in(value, path=()):
    """Of the 624 numbers of a random state, and of other long arrays of numbers, only the first few."""
    items = value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ()
    for key, item in items:
        if not (isinstance(key, int) and key > 5 and isinstance(item, int)):
            yield (*path, key)
            yield from paths_in(item, (*path, key))


def at(value, path):
    for key in path:
        value = value[key]
    return value


class Damager:
    def __init__(self, snapshot):
        self._text = snapshot
        self._paths = list(paths_in(json.loads(snapshot)["state"]))
        self._by_section = {}
        for path in self._paths:
            self._by_section.setdefault(path[0], []).append(path)

    def damaged(self, chance):
        """The text, and what was done to it."""
        state, other = json.loads(self._text)["state"], json.loads(self._text)["state"]
        path = chance.choice(chance.choice([self._paths, *[chance.choice(list(self._by_section.values()))]]))
        holder, key = at(state, path[:-1]), path[-1]
        way = chance.choice(["delete", "odd", "odd", "nudge", "borrow", "borrow alike"])
        if way == "delete":
            del holder[key]
            return sealed(state), f"{path} deleted"
        if way == "nudge" and type(holder[key]) in (bool, int, float):
            holder[key] = not holder[key] if type(holder[key]) is bool else holder[key] + chance.choice([-2, -1, 1, 2])
        elif way == "odd":
            holder[key] = chance.choice(ODD_VALUES)
        else:
            donors = self._paths if way == "borrow" else [each for each in self._paths if each[-1] == key]
            holder[key] = at(other, chance.choice(donors))
        return sealed(state), f"{path} = {holder[key]!r:.80}"

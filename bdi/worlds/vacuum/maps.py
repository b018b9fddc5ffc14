"""Rooms written as text: `#` a wall or furniture, `.` floor, `*` dirt, `H` home."""

from __future__ import annotations

from bdi.model.errors import LoadError, Place
from bdi.worlds.vacuum.geometry import ROW, connected
from bdi.worlds.vacuum.rooms import HOME, MAX_SIDE_LENGTH, Room

_MAX_CHARACTERS = 20_000
_MAX_DRAWN_SIDE_LENGTH = MAX_SIDE_LENGTH + 2
"""The walls around the room may be drawn too."""


def checked_map(given: str) -> str:
    """Return the text of a map, or raise `ValueError` for a mistake in it.

    `given` is the text itself if it has a line break, and otherwise the name of a file.
    """
    file, text = ("<map>", given) if "\n" in given else (given, _read(given))
    try:
        parse_map(text)
    except LoadError as error:
        raise ValueError(str(error.locate(file, text))) from None
    return text if "\n" in text else text + "\n"


def parse_map(text: str) -> Room:
    """Return the room that the text draws, or raise `LoadError`. With no `H`, home is the first square of floor."""
    if len(text) > _MAX_CHARACTERS:
        raise LoadError(f"a map has at most {_MAX_CHARACTERS} characters")
    marks = _marks(text)
    floor = [place for place, mark in marks.items() if mark != "#"]
    if not floor:
        raise LoadError("the map has no floor; draw it with . for floor, * for dirt, H for home and # for walls")
    home, *others = [place for place in floor if marks[place] == "H"] or floor[:1]
    if others:
        raise LoadError(f"a room has one home, and there is one on line {home.line} already", others[0])
    places = {ROW * (place.line - home.line) + place.column - home.column: place for place in floor}
    reachable = connected(HOME, places)
    dirt = frozenset(square for square, place in places.items() if marks[place] == "*")
    if walled_in := dirt - reachable:
        raise LoadError("this dirt can't be reached from home", places[min(walled_in)])
    return Room(reachable, dirt)


def _marks(text: str) -> dict[Place, str]:
    """Return the mark at each place, skipping blank lines around the rows and the indentation that they share."""
    lines = [line.rstrip() for line in text.rstrip().split("\n")]
    top = next((number for number, line in enumerate(lines, 1) if line), 1)
    first = lines[top - 1]
    left = len(first) - len(first.lstrip()) + 1
    marks = {}
    for y, line in enumerate(lines[top - 1 :], top):
        if line[: left - 1].strip():
            raise LoadError("this row begins to the left of the first", Place(y, len(line) - len(line.lstrip()) + 1))
        for x, mark in enumerate(line[left - 1 :], left):
            if mark not in "#.*H":
                raise LoadError(f"expected # (wall), . (floor), * (dirt) or H (home), but found {mark!r}", Place(y, x))
            if max(x - left, y - top) >= _MAX_DRAWN_SIDE_LENGTH:
                raise LoadError(f"a map is at most {_MAX_DRAWN_SIDE_LENGTH} squares each way", Place(y, x))
            marks[Place(y, x)] = mark
        if len(line) != len(first):
            lengths = f"this row has {len(line.strip())} squares, but the first has {len(first.strip())}"
            raise LoadError(lengths, Place(y, min(len(line), len(first)) + 1))
    return marks


def _read(file: str) -> str:
    try:
        with open(file, encoding="utf-8-sig") as stream:
            return stream.read(_MAX_CHARACTERS + 1)
    except OSError as error:
        raise ValueError(f"can't read {file}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise ValueError(f"{file} is not UTF-8 text; save it as UTF-8") from None

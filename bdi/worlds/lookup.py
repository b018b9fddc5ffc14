"""Finds a world's class by its name, and validates the parameters that a user gave for it."""

from __future__ import annotations

import sys
from collections.abc import Mapping
from importlib import import_module
from typing import Any

from pydantic import ValidationError

from bdi.host.world import Parameters, World
from bdi.model.errors import LoadError, did_you_mean
from bdi.worlds import BUNDLED


class ParameterError(ValueError):
    """A world's parameter is unknown or invalid. `key` names it, and is empty if no single one is at fault."""

    def __init__(self, key: str, cause: str, *, is_unknown: bool = False) -> None:
        super().__init__(cause)
        self.key = key
        self.is_unknown = is_unknown


def imported(name: str, what: str, folder: str = "") -> Any:
    """Import what `package.module:name` names, from an installed module or one in the folder.

    `what` says what kind of thing it is, for the message of a `LoadError`.
    """
    module, _, attribute = name.partition(":")
    if not all(part.isidentifier() for part in (*module.split("."), attribute)):
        raise LoadError(f"give a {what} as package.module:{'Class' if what == 'world' else 'function'}, not {name}")
    if folder not in sys.path:
        sys.path.append(folder)
    try:
        return getattr(import_module(module), attribute)
    except Exception as error:
        raise LoadError(f"can't load the {what} {name}: {error}") from None


def world_class(name: str, folder: str = "") -> type[World[Any]]:
    """Return the class for a bundled world's name or for `package.module:Class`, or raise `LoadError`."""
    if ":" not in BUNDLED.get(name, name):
        advice = did_you_mean(name, BUNDLED) or f"; give {', '.join(BUNDLED)} or package.module:Class"
        raise LoadError(f"there is no world {name}{advice}")
    found = imported(BUNDLED.get(name, name), "world", folder)
    if not (isinstance(found, type) and issubclass(found, World)):
        raise LoadError(f"{name} is not a subclass of bdi.World")
    if missing := undefined_members(found):
        raise LoadError(f"the world {name} must define {', '.join(missing)}")
    return found


def undefined_members(kind: type[World[Any]]) -> list[str]:
    """Return the names that a world must define and this class doesn't."""
    return sorted(kind.__abstractmethods__ | (set() if hasattr(kind, "actions") else {"actions"}))


def parameters_of(kind: type[World[Any]], name: str, given: Mapping[str, Any]) -> Parameters:
    """Validate the parameters given for a world, and raise `ParameterError` for the first that is wrong."""
    try:
        return kind.parameter_model.model_validate(given)
    except ValidationError as error:
        first = error.errors()[0]
        key, fields = str(first["loc"][0]) if first["loc"] else "", kind.parameter_model.model_fields
        if first["type"] == "extra_forbidden":
            advice = did_you_mean(key, fields) or f"; it has {', '.join(fields) or 'none'}"
            raise ParameterError(key, f"{name} has no parameter {key}{advice}", is_unknown=True) from None
        raise ParameterError(key, first["msg"].removeprefix("Value error, ")) from None

"""`--world` and `--set`."""

from __future__ import annotations

import json
import sys
from collections.abc import Sequence
from contextlib import suppress
from importlib import import_module
from typing import Any

from pydantic import ValidationError

from bdi.cli.main import UsageError
from bdi.model.errors import did_you_mean
from bdi.runtime.world import World
from bdi.worlds import BUNDLED


def make_world(name: str, settings: Sequence[str], seed: int) -> World[Any]:
    kind = world_class(name)
    try:
        given = dict(map(_setting, settings))
        kind.parameter_model.model_validate(given)
        return kind(seed, **given)
    except ValidationError as error:
        first = error.errors()[0]
        key, fields = str(first["loc"][0]) if first["loc"] else "", kind.parameter_model.model_fields
        if first["type"] == "extra_forbidden":
            advice = did_you_mean(key, fields) or f"; it has {', '.join(fields) or 'none'}"
            raise UsageError(f"{name} has no parameter {key}{advice}") from None
        raise UsageError(f"{f'--set {key}' if key else name}: {first['msg'].removeprefix('Value error, ')}") from None


def world_class(name: str) -> type[World[Any]]:
    module, colon, attribute = BUNDLED.get(name, name).partition(":")
    if not colon:
        advice = did_you_mean(name, BUNDLED) or f"; give {', '.join(BUNDLED)} or package.module:Class"
        raise UsageError(f"there is no world {name}{advice}")
    if not all(part.isidentifier() for part in (*module.split("."), attribute)):
        raise UsageError(f"give a world as package.module:Class, not {name}")
    if "" not in sys.path:
        sys.path.append("")
    try:
        found = getattr(import_module(module), attribute)
    except (ImportError, AttributeError, SyntaxError) as error:
        raise UsageError(f"can't load the world {name}: {error}") from None
    if not (isinstance(found, type) and issubclass(found, World)):
        raise UsageError(f"{name} is not a subclass of bdi.World")
    if missing := sorted(found.__abstractmethods__ | (set() if hasattr(found, "actions") else {"actions"})):
        raise UsageError(f"the world {name} must define {', '.join(missing)}")
    return found


def _setting(text: str) -> tuple[str, Any]:
    key, equals, value = text.partition("=")
    if not equals or key == "seed":
        raise UsageError(f"--set takes KEY=VALUE for one of the world's parameters, not {text}")
    with suppress(ValueError):
        return key, json.loads(value)
    return key, value

"""Makes the simulated world that the `--world` and `--set` options describe."""

from __future__ import annotations

import json
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from bdi.cli.main import UsageError
from bdi.host.world import World
from bdi.worlds.lookup import ParameterError, parameters_of, world_class


def make_world(name: str, settings: Sequence[str], seed: int) -> World[Any]:
    """Make the named world from `KEY=VALUE` settings. Raise `UsageError` for a wrong setting."""
    kind, given = world_class(name), dict(map(_setting, settings))
    try:
        parameters_of(kind, name, given)
    except ParameterError as error:
        where = f"--set {error.key}" if error.key else name
        raise UsageError(str(error) if error.is_unknown else f"{where}: {error}") from None
    try:
        return kind(seed, **given)
    except Exception as error:
        raise UsageError(f"can't make the world {name}: {type(error).__name__}: {error}") from None


def _setting(text: str) -> tuple[str, Any]:
    key, equals, value = text.partition("=")
    if not equals or key == "seed":
        raise UsageError(f"--set takes KEY=VALUE for one of the world's parameters, not {text}")
    with suppress(ValueError):
        return key, json.loads(value)
    return key, value

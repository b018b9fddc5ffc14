"""Belief-desire-intention agents: AgentSpeak plan files, compiled, with a full goal lifecycle."""

import os
from importlib import import_module

# The public names are listed in __init__.pyi. Each is imported when it is first used, because pytest imports this
# package in every run, for the plugin.
with open(os.path.join(os.path.dirname(__file__), "__init__.pyi"), encoding="utf-8") as _stub:
    _MODULES = {words[3]: words[1] for words in map(str.split, _stub) if words[:1] == ["from"]}

__all__ = sorted(_MODULES)


def __getattr__(name: str) -> object:
    if name not in _MODULES:
        raise AttributeError(f"module 'bdi' has no attribute {name!r}")
    value = globals()[name] = getattr(import_module(_MODULES[name]), name)
    return value


def __dir__() -> list[str]:
    return __all__

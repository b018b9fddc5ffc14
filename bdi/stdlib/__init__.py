"""Internal actions and functions, with a module for each subject. Importing a module adds its own to the catalogue."""

from importlib import import_module
from pkgutil import iter_modules

from bdi.stdlib.registry import CATALOGUE

for _subject in iter_modules(__path__):
    import_module(f"{__name__}.{_subject.name}")

__all__ = ["CATALOGUE"]

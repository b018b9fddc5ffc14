"""Internal actions and functions, a module for each subject. Importing one enters it in the catalogue."""

from importlib import import_module
from pkgutil import iter_modules

from bdi.stdlib.registry import CATALOGUE

for _subject in iter_modules(__path__):
    import_module(f"{__name__}.{_subject.name}")

__all__ = ["CATALOGUE"]

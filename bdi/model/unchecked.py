"""Making a model without pydantic's validation, for code that gives each field its right type by construction.

This fills pydantic's own slots, so pyproject.toml pins pydantic to the minor versions that were tested. Validating
the first instance of a class builds its schema, and a three-line program then loads in 45 ms in place of 3. The public
`model_construct` avoids that too, but with it a program of 500 plans and 500 beliefs loads in 150 ms in place of 100.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import cache
from typing import Any, TypeVar

from pydantic import BaseModel, ConfigDict

_Model = TypeVar("_Model", bound=BaseModel)

_new = object.__new__


class _Blank(BaseModel):
    """A model whose slots can be assigned directly. It is filled, and then given the class that is wanted."""

    model_config = ConfigDict(defer_build=True)

    __setattr__ = object.__setattr__
    __delattr__ = object.__delattr__


def unchecked(kind: type[_Model], /, **fields: Any) -> _Model:
    """Build a model from these fields and the defaults of the others, with no validation."""
    model: _Model = builder(kind, *fields)(fields)
    return model


@cache
def builder(kind: type[BaseModel], *given: str) -> Callable[[dict[str, Any]], Any]:
    """Return the function that `unchecked` calls with a dict of these fields. Keep it, to make many such models."""
    defaults = {name: field.default for name, field in kind.model_fields.items()}
    # A node's `kind` counts as set, so that a dump with `exclude_unset` can be read back. Frozen models share the set.
    names = {*given, *(defaults.keys() & {"kind"})}

    def build(fields: dict[str, Any]) -> Any:
        model: Any = _new(_Blank)
        model.__dict__ = defaults | fields
        model.__pydantic_fields_set__ = names
        model.__pydantic_extra__ = model.__pydantic_private__ = None
        model.__class__ = kind
        return model

    return build

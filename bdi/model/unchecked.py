"""Making a model without pydantic's validation, for code that gives each field its right type by construction.

Validating the first instance of a class builds its schema, which takes longer than loading a small program.
`model_construct` avoids that too, but is several times slower than this.
"""

from __future__ import annotations

from functools import cache
from typing import Any, TypeVar

from pydantic import BaseModel

_Model = TypeVar("_Model", bound=BaseModel)

_new = object.__new__
_set_fields, _set_given, _set_extra, _set_private = (
    vars(BaseModel)[slot].__set__
    for slot in ("__dict__", "__pydantic_fields_set__", "__pydantic_extra__", "__pydantic_private__")
)


def unchecked(kind: type[_Model], /, **fields: Any) -> _Model:
    defaults, names = _blank(kind)
    model = _new(kind)
    _set_fields(model, defaults | fields)
    _set_given(model, names)
    _set_extra(model, None)
    _set_private(model, None)
    return model


@cache
def _blank(kind: type[BaseModel]) -> tuple[dict[str, Any], set[str]]:
    """The models are frozen, so they can share one set of names."""
    return {name: field.default for name, field in kind.model_fields.items()}, set(kind.model_fields)

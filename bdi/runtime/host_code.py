"""Calling the host's Python functions with terms: how many arguments they take, and of what types."""

from __future__ import annotations

import dataclasses
import inspect
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property, lru_cache, partial
from typing import Any

from pydantic import BaseModel, ConfigDict, TypeAdapter, ValidationError

from bdi.terms.term import Terms
from bdi.terms.values import ANY, Structure, to_python

MOST_ARGUMENTS = 16
_POSITIONAL = (inspect.Parameter.POSITIONAL_ONLY, inspect.Parameter.POSITIONAL_OR_KEYWORD)


class BadArgumentError(Exception):
    """A plan gave a value that the function's annotation does not allow."""


class Signature:
    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function
        try:
            self._signature = inspect.signature(function)
        except ValueError:  # written in C, with no signature
            self._signature = inspect.signature(lambda *values: None)
        parameters = self._signature.parameters.values()
        for each in parameters:
            if each.kind is each.KEYWORD_ONLY and each.default is each.empty:
                raise TypeError(f"plans pass arguments by position, so {each.name} can't be a required keyword")
        self.parameters = [each for each in parameters if each.kind in _POSITIONAL]
        self._rest = [each for each in parameters if each.kind is each.VAR_POSITIONAL]
        self.takes_any = bool(self._rest)
        fewest = sum(each.default is each.empty for each in self.parameters)
        self.counts = range(fewest, sys.maxsize if self.takes_any else len(self.parameters) + 1)
        """The numbers of arguments that it can be called with."""
        self.may_give_values = self._signature.return_annotation not in (None, "None", bool, "bool")
        self.gives_bool = self._signature.return_annotation in (bool, "bool")
        self.gives_future = "Future" in str(self._signature.return_annotation)
        self.is_async = any(map(inspect.iscoroutinefunction, (function, type(function).__call__)))

    def values(self, args: Terms, *, may_be_unbound: bool = False) -> list[Any]:
        """The arguments as the function wants them. Raises `BadArgumentError`."""
        values = list(map(to_python, args))
        for place, name, annotation in self._annotated:
            for at in range(len(values))[place]:
                if type(values[at]) is not annotation and not (may_be_unbound and values[at] is ANY):
                    values[at] = _converted(values[at], name, annotation)
        return values

    @cached_property
    def _annotated(self) -> list[tuple[slice, str, Any]]:
        found = []
        for at, parameter in enumerate(self.parameters + self._rest):
            annotation = self._resolved(parameter.annotation)
            if annotation not in (parameter.empty, Any, object):
                found.append((slice(at, at + 1 if at < len(self.parameters) else None), parameter.name, annotation))
        return found

    def _resolved(self, annotation: Any) -> Any:
        """One at a time, so that a name which exists only for type checkers costs only its own argument's check."""
        if not isinstance(annotation, str):
            return annotation
        function = inspect.unwrap(self._function.func if isinstance(self._function, partial) else self._function)
        names = getattr(function, "__globals__", None) or getattr(inspect.getmodule(function), "__dict__", {})
        with suppress(NameError):
            return eval(annotation, names)
        return Any

    def describe_counts(self) -> str:
        fewest, most = self.counts[0], self.counts[-1]
        return f"{fewest}" if fewest == most else f"at least {fewest}" if self.takes_any else f"{fewest} to {most}"


def signature_of(function: Callable[..., Any]) -> Signature:
    """Many agents often share one function."""
    return (
        _shared_signature(function)
        if inspect.isfunction(function) and not function.__closure__
        else Signature(function)
    )


_shared_signature = lru_cache(1024)(Signature)


def _converted(value: Any, name: str, annotation: Any) -> Any:
    if value is ANY:
        raise BadArgumentError(f"has no value for {name}")
    if annotation is float and type(value) is int and abs(value) < sys.float_info.max:
        return float(value)
    if isinstance(value, Structure) and len(fields := _fields(annotation)) >= len(value.args) > 0:
        value = dict(zip(fields, value.args, strict=False))
    try:
        adapter = _adapter(annotation)
    except TypeError:  # it can't be hashed
        adapter = _adapter.__wrapped__(annotation)
    try:
        return adapter.validate_python((value,))[0]
    except ValidationError as error:
        first = error.errors()[0]
        raise BadArgumentError(f"has a bad {'.'.join([name, *map(str, first['loc'][1:])])}: {first['msg']}") from None


def _fields(annotation: Any) -> list[str]:
    """Of a record class, which a term such as `pos(3, 4)` fills in order."""
    if not isinstance(annotation, type) or annotation is Structure:
        return []
    if issubclass(annotation, BaseModel):
        return list(annotation.model_fields)
    if dataclasses.is_dataclass(annotation):
        return [field.name for field in dataclasses.fields(annotation)]
    return list(getattr(annotation, "_fields", ()))


@lru_cache(1024)
def _adapter(annotation: Any) -> TypeAdapter[tuple[Any]]:
    """For a tuple of one, because a model or a dataclass on its own refuses a configuration."""
    return TypeAdapter(tuple[annotation], config=ConfigDict(arbitrary_types_allowed=True))

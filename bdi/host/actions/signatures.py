"""Reads the signatures of the host's functions, and converts arguments and results to their annotated types."""

from __future__ import annotations

import dataclasses
import inspect
import sys
from collections.abc import Awaitable, Callable, Coroutine, Generator, Iterable, Iterator, Sequence
from concurrent.futures import Future
from enum import Enum
from functools import cached_property, lru_cache, partial
from types import SimpleNamespace, UnionType
from typing import Any, Union, get_args, get_origin, get_type_hints

from pydantic import BaseModel, ConfigDict, TypeAdapter, ValidationError

from bdi.terms.term import FALSE, Term, Terms, deref
from bdi.terms.values import ANY, Structure, from_numpy, to_python, to_term

MAX_ARGUMENTS = 16
_POSITIONAL = (inspect.Parameter.POSITIONAL_ONLY, inspect.Parameter.POSITIONAL_OR_KEYWORD)
_UNCHECKED = (inspect.Parameter.empty, Any, object, None, type(None))
_ROWS = (Iterable, Iterator, Generator, list, set)


class BadArgumentError(Exception):
    """A plan gave a value that the function's annotation does not allow."""


class BadResultError(Exception):
    """A function ran, and returned a value that its annotation does not allow."""


def read_signature(function: Callable[..., Any]) -> inspect.Signature:
    """Return the signature, without evaluating annotations whose names exist only for type checkers."""
    if sys.version_info >= (3, 14):
        from annotationlib import Format

        return inspect.signature(function, annotation_format=Format.FORWARDREF)
    return inspect.signature(function)


class Signature:
    """How many arguments a host function takes, and the types of those and of its result."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function
        try:
            self._signature = read_signature(function)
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
        self.may_give_values = self._signature.return_annotation not in (None, "None")
        self.gives_future = "Future" in str(self._signature.return_annotation)
        self.is_async = any(map(inspect.iscoroutinefunction, (function, type(function).__call__)))
        self.is_generator = inspect.isgeneratorfunction(function) or inspect.isasyncgenfunction(function)
        self.layouts: dict[tuple[type, ...], Any] = {}
        """How `HostAction` calls it, by the types of the arguments. The agents that have the function share these."""

    def values(self, args: Terms, *, may_be_unbound: bool = False) -> list[Any]:
        """Convert terms to the Python values that the function takes. Raise `BadArgumentError` if one doesn't fit."""
        values = list(map(to_python, args))
        for place, name, annotation in self._annotated:
            for at in range(len(values))[place]:
                if type(values[at]) is not annotation and not (may_be_unbound and values[at] is ANY):
                    values[at] = _argument(values[at], args[at], name, annotation)
        return values

    def takes_as_they_are(self, kinds: Sequence[type]) -> bool:
        """Return True if `values` would leave terms of these types unchanged."""
        return all(kind in (int, float) for kind in kinds) and all(
            kind is annotation for place, _, annotation in self._annotated for kind in kinds[place]
        )

    def result(self, value: Any, annotation: Any = None) -> Any:
        """Convert what the function returned to the annotated type. Raises `BadResultError`."""
        annotation = annotation or self._result_type
        if type(value) is annotation or annotation is Any or value is ANY:
            return value
        try:
            return _converted(from_numpy(value), None, annotation)
        except ValidationError as error:
            raise BadResultError(f"returned {value!r:.200}, which is a bad {_complaint('result', error)}") from None

    def action_result(self, value: Any, places: Sequence[int], is_spare: bool) -> Any:
        """Convert an action's result, if the step has places for it. Raises `BadResultError`.

        False still means failure, except from a function that is `-> bool` in a step with a spare argument.
        """
        if type(value) is self._result_type and value is not False:
            return value
        value = from_numpy(value)
        if not places or value is None or (value is True and not is_spare):
            return value
        if value is False and not (is_spare and self.gives_bool):
            return False
        value = self.result(value)
        return FALSE if value is False and is_spare else value

    def rows(self, rows: Iterable[Any]) -> Iterable[Any]:
        """Convert a predicate's solutions, if it is annotated as in `-> Iterator[tuple[str, int]]`."""
        inner = get_args(self._result_type) if get_origin(self._result_type) in _ROWS else ()
        if not inner:
            return rows
        return [row if _has_gap(row) else self.result(row, inner[0]) for row in rows]

    @cached_property
    def gives_bool(self) -> bool:
        """Whether the annotated result is `bool`, or a union that includes it."""
        is_union = get_origin(self._result_type) in (Union, UnionType)
        return bool in get_args(self._result_type) if is_union else self._result_type is bool

    @cached_property
    def _result_type(self) -> Any:
        annotation = self._resolved(self._signature.return_annotation)
        kind = get_origin(annotation) or annotation
        asyncio = sys.modules.get("asyncio")  # it is slow to import, and no annotation can name it until it has been
        is_asyncio_future = asyncio is not None and isinstance(kind, type) and issubclass(kind, asyncio.Future)
        if kind in (Awaitable, Coroutine, Future) or is_asyncio_future:
            annotation = (get_args(annotation) or (Any,))[-1]
        return Any if annotation in _UNCHECKED else annotation

    @cached_property
    def _annotated(self) -> list[tuple[slice, str, Any]]:
        found = []
        for at, parameter in enumerate(self.parameters + self._rest):
            annotation = self._resolved(parameter.annotation)
            if annotation not in (parameter.empty, Any, object):
                found.append((slice(at, at + 1 if at < len(self.parameters) else None), parameter.name, annotation))
        return found

    def _resolved(self, annotation: Any) -> Any:
        """Evaluate one annotation, so that a name which exists only for type checkers affects no other argument."""
        if isinstance(annotation, type):
            return annotation
        function = inspect.unwrap(self._function.func if isinstance(self._function, partial) else self._function)
        names = getattr(function, "__globals__", None) or getattr(inspect.getmodule(function), "__dict__", {})
        try:
            return get_type_hints(SimpleNamespace(__annotations__={"it": annotation}), names, include_extras=True)["it"]
        except Exception:  # it is any expression, and may be only a note for the reader
            return Any

    def describe_counts(self) -> str:
        """Return the number of arguments in words, such as "2", "1 to 3" or "at least 1"."""
        fewest, most = self.counts[0], self.counts[-1]
        return f"{fewest}" if fewest == most else f"at least {fewest}" if self.takes_any else f"{fewest} to {most}"


def signature_of(function: Callable[..., Any]) -> Signature:
    """Return a function's signature. That of a plain function is cached, since many agents often share one."""
    return (
        _shared_signature(function)
        if inspect.isfunction(function) and not function.__closure__
        else Signature(function)
    )


_shared_signature = lru_cache(1024)(Signature)


def _argument(value: Any, term: Term, name: str, annotation: Any) -> Any:
    if value is ANY:
        raise BadArgumentError(f"has no value for {name}")
    if annotation is float and isinstance(term := deref(term), int | float) and abs(term) < sys.float_info.max:
        return float(term)
    try:
        return _converted(value, term, annotation)
    except ValidationError as error:
        raise BadArgumentError(f"has a bad {_complaint(name, error)}") from None


def _converted(value: Any, term: Term | None, annotation: Any) -> Any:
    if isinstance(value, Structure) and len(fields := _fields(annotation)) >= len(value.args) > 0:
        value = dict(zip(fields, value.args, strict=False))
    try:
        adapter = _adapter(annotation)
    except TypeError:  # it can't be hashed
        adapter = _adapter.__wrapped__(annotation)
    try:
        return adapter.validate_python((value,), by_alias=True, by_name=True)[0]
    except ValidationError:
        # A record or an enum may be of another class, or have lost its class in a snapshot: its contents decide.
        contents = to_python(to_term(value) if term is None else term, with_classes=False)
        if not isinstance(value, Enum) and not isinstance(contents, dict | list | tuple):
            raise
        strict = False if isinstance(contents, dict) else None
        return adapter.validate_python((contents,), strict=strict, by_alias=True, by_name=True)[0]


def _has_gap(row: Any) -> bool:
    return type(row) is tuple and any(each is ANY for each in row)


def _complaint(name: str, error: ValidationError) -> str:
    first = error.errors()[0]
    return f"{'.'.join([name, *map(str, first['loc'][1:])])}: {first['msg']}"


def _fields(annotation: Any) -> list[str]:
    """List the fields of a record class, which a term such as `pos(3, 4)` fills in order."""
    if not isinstance(annotation, type) or annotation is Structure:
        return []
    if issubclass(annotation, BaseModel):
        return list(annotation.model_fields)
    if dataclasses.is_dataclass(annotation):
        return [field.name for field in dataclasses.fields(annotation)]
    return list(getattr(annotation, "_fields", ()))


@lru_cache(1024)
def _adapter(annotation: Any) -> TypeAdapter[tuple[Any]]:
    """Return a validator for a tuple of one such value. A bare model or dataclass would refuse the configuration."""
    try:
        adapter = TypeAdapter(tuple[annotation], config=ConfigDict(arbitrary_types_allowed=True))
        adapter.rebuild()
    except Exception:  # pydantic can't check it: a protocol, say, or a model with a field of an unknown type
        return TypeAdapter(tuple[Any])
    return adapter

"""JSON that any parser accepts. Infinity and NaN, which JSON lacks, are written as in `{"$float": "NaN"}`."""

from __future__ import annotations

import json
from typing import Any

_TAG = "$float"
_encode = json.JSONEncoder(ensure_ascii=False, check_circular=False, allow_nan=False, default=str).encode


def encode_json(value: object) -> str:
    """Return the value as one line of strict JSON."""
    try:
        return _encode(value)
    except ValueError:
        return _encode(json.loads(json.dumps(value, default=str), parse_constant=lambda name: {_TAG: name}))


def decode_json(text: str) -> Any:
    """Return the value that `encode_json` was given."""
    return json.loads(text, object_hook=_untagged if _TAG in text else None)


def _untagged(fields: dict[str, Any]) -> Any:
    return float(fields[_TAG]) if len(fields) == 1 and fields.get(_TAG) in ("Infinity", "-Infinity", "NaN") else fields

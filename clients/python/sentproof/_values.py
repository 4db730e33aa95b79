"""Converts between Python's values and those of docs/rpc.md."""

import json
import os
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import is_dataclass
from datetime import date, timedelta
from functools import cache
from typing import Any, TypeAlias, TypeVar, get_args, get_origin, get_type_hints

from ._shapes import SHAPES

__tracebackhide__ = True

Text: TypeAlias = str | int | float | bool | os.PathLike[str]
"""A text, or what reads as one. `${name}` in it is filled in; write `$${` for the characters themselves."""
TextList: TypeAlias = Text | Sequence[Text]
TextMap: TypeAlias = Mapping[str, Text | None]
Duration: TypeAlias = str | timedelta | float
"""A text such as "2s" or "7d", a timedelta, or milliseconds from 20 on."""
Patterns: TypeAlias = str | re.Pattern[str] | Sequence[str | re.Pattern[str]]
"""Regular expressions, which must keep to RE2's syntax."""

T = TypeVar("T")

_LOOKS_LIKE_SECONDS = 20
"""Python counts in seconds, and a watch of 5 ms in place of 5 s would pass whatever comes."""


def either(short: tuple[object, ...], keys: dict[str, object]) -> object:
    """Return a step in the one form that it was given in."""
    if not short:
        return keys
    if keys or len(short) > 1:
        raise TypeError("sentproof: give a step one value or keywords, not both")
    return short[0]


def to_wire(value: object, shape: str = "") -> object:
    """Spell settings or a step as the schema does. Without a shape the value is the user's own, and stays."""
    keys = SHAPES.get(shape)
    is_duration = (keys or {}).get("", shape) == "duration"
    if isinstance(value, list | tuple):
        return [to_wire(item, shape) for item in value]
    if is_duration and isinstance(value, timedelta):
        return f"{value / timedelta(milliseconds=1):f}ms"
    if is_duration and isinstance(value, int | float) and not isinstance(value, bool):
        if 0 < value < _LOOKS_LIKE_SECONDS:
            raise ValueError(f'sentproof: the duration {value} needs a unit; write "{value}s" or "{value}ms"')
        return f"{value:f}ms"
    if shape == "pattern" and isinstance(value, re.Pattern):
        flags = "".join(name for name in "imsx" if value.flags & re.RegexFlag[name.upper()])
        return f"(?{flags}){value.pattern}" if flags else value.pattern
    if keys is None or not isinstance(value, Mapping):
        return value
    named = {key.removesuffix("_"): inner for key, inner in value.items()}
    return {
        key: to_wire(inner, keys.get(key, ""))
        for key, inner in named.items()
        if inner is not None or keys.get(key) == "json"  # None is the default, or JSON's null
    }


def encode(message: object) -> bytes:
    return json.dumps(message, default=_plain, allow_nan=False).encode()


def _plain(value: object) -> object:
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, date):
        return value.isoformat()
    if isinstance(value, Mapping):
        return dict(value)
    raise TypeError(f"sentproof: JSON cannot hold {value!r}")


def load(cls: type[T], data: Mapping[str, Any], **extra: object) -> T:
    """Make a result of its JSON. A key that is left out is None, or an empty list."""
    fields = {name: _load_field(hint, data.get(name.removesuffix("_"))) for name, hint in _hints(cls).items()}
    return cls(**fields | extra)


_hints: Callable[[type], dict[str, Any]] = cache(get_type_hints)


def _load_field(hint: Any, value: Any) -> object:
    if get_origin(hint) is list:
        return [_load_field(get_args(hint)[0], item) for item in value or []]
    for choice in (hint, *get_args(hint)):
        if value is not None and isinstance(choice, type) and is_dataclass(choice):
            return load(choice, value)
    return value

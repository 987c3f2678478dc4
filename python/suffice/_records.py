"""Dataclasses and named tuples: what their source declared, and what Python generated from that."""

import dataclasses
import inspect
from typing import Any

from . import _errors

GENERATORS = ("collections", "dataclasses", "reprlib")


def is_generated(name: str, member: Any) -> bool:
    """Whether a member of such a class is Python's own work."""
    function = getattr(member, "__func__", member)
    if not inspect.isfunction(function):
        return name in ("_fields", "_field_defaults")
    is_compiled = function.__code__.co_filename == "<string>"
    return is_compiled or function.__globals__.get("__name__") in GENERATORS


def declared_fields(cls: Any) -> dict[str, tuple[Any, ...]]:
    """Each field, with its default if it has one. Any other class has no fields."""
    if issubclass(cls, tuple):
        if cls.__bases__ != (tuple,) or not hasattr(cls, "_fields"):
            raise _errors.UnsupportedError("it derives from a tuple")
        defaults = cls._field_defaults
        return {name: (defaults[name],) if name in defaults else () for name in cls._fields}
    if not hasattr(cls, "__dataclass_fields__"):
        return {}
    fields = dataclasses.fields(cls)
    initialisers = [vars(base).get("__init__") for base in cls.__mro__[:-1]]
    if (
        not all(each is None or is_generated("__init__", each) for each in initialisers)
        or [field.name for field in fields] != list(inspect.signature(cls).parameters)
        or any(field.default_factory is not dataclasses.MISSING for field in fields)
    ):
        raise _errors.UnsupportedError("a dataclass may have only plain fields and defaults")
    return {f.name: () if f.default is dataclasses.MISSING else (f.default,) for f in fields}

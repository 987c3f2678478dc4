"""Writes a live function, with all that it reaches, as one module for the compiler.

Helpers are copied in, imports and constants are spelled out, and arrays become hidden arguments.
A dotted name on one of the user's own objects or modules is flattened: `self.x` is `self_x`. Each
look-up leaves a guard, so that a change to any of it shows before the next call.
"""

import ast
import builtins
import functools
import logging
import math
import operator
import re
import sys
from collections.abc import Callable, Collection, Iterable
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any, TypeAlias, cast

import numpy as np

from . import _core, _errors
from ._arguments import is_record
from ._columns import DTYPES, is_array, is_from
from ._definitions import Definition, Parameter, Span, definition_of
from ._notebooks import path_of
from ._program import MODULE, Origin, Program, Source
from ._records import declared_fields, is_generated
from ._types import SCALAR_TYPES, Type

PACKAGES = ("numpy", "math", "scipy", "jax", "suffice", "functools", "logging", "warnings")
# Where to look for a function that was imported on its own.
MODULES = (
    *("numpy", "numpy.linalg", "math", "scipy.special", "scipy.stats", "scipy.linalg", "suffice"),
    *("jax.numpy", "jax.numpy.linalg", "jax.scipy.special", "jax.scipy.linalg"),
    *("functools", "logging", "warnings"),
)
UNBOUND = object()
# The attributes that hold the parameters of SciPy's frozen multivariate distributions.
FROZEN = {
    "dirichlet_frozen": ("alpha",),
    "multinomial_frozen": ("n", "p"),
    "multivariate_normal_frozen": ("mean", "cov"),
    "wishart_frozen": ("df", "scale"),
}

# Lines of the module, with the origin of each that has one.
Block: TypeAlias = tuple[str, tuple[Origin | None, ...]]


def unwrap(value: Any) -> Any:
    """Looks through the decorators that leave a function's meaning as it is."""
    if isinstance(value, MethodType):
        return MethodType(unwrap(value.__func__), value.__self__)
    is_transparent = isinstance(value, _core.Caller | functools._lru_cache_wrapper) or (
        (is_from(value, "numba") or is_from(value, "jaxlib")) and callable(value)
    )
    inner = getattr(value, "__wrapped__", None) if is_transparent else None
    return value if inner is None else unwrap(inner)


def _is_library_module(value: object) -> bool:
    return isinstance(value, ModuleType) and value.__name__.partition(".")[0] in PACKAGES


def _library_name(value: Any) -> tuple[str, str] | None:
    """The module and name under which the libraries offer a function, type or distribution."""
    if not callable(value):
        return None
    spelled = str(getattr(value, "__name__", None) or getattr(value, "name", ""))
    for name in (spelled, type(value).__name__.removesuffix("_gen")):
        for module in MODULES:
            if name and vars(sys.modules.get(module, builtins)).get(name) is value:
                return (module, name) if module in sys.modules else None
    return None


def _is_namespace(value: object) -> bool:
    """Whether a value's attributes are looked up now, and not by the compiled code."""
    is_value = isinstance(value, int | float | str | list | dict | Type) or type(value) is tuple
    return not (
        is_value
        or is_array(value)
        or _is_library_module(value)
        or _library_name(value)
        or is_from(value, "scipy")
        or isinstance(value, np.dtype | logging.Logger)
    )


def _has_length(items: Collection[object], length: int) -> bool:
    return len(items) == length


def _has_keys(items: Iterable[object], keys: tuple[object, ...]) -> bool:
    return tuple(items) == keys


def _member_of(cls: type, name: str) -> object:
    return vars(cls)[name]


def _method_of(owner: object, name: str) -> object:
    """Each look-up makes a new bound method, so a guard compares the function inside."""
    method = getattr(owner, name)
    return getattr(method, "__func__", method)


def _lay_out(
    path: str, functions: list[Block], blocks: list[Block]
) -> tuple[str, tuple[tuple[int, Origin], ...]]:
    """The functions of the entry's file keep their line numbers, which dumps and reports show."""

    def wanted_line(function: Block) -> int:
        first = function[1][0]
        return first.line if first and first.path == path else sys.maxsize

    lines: list[str] = []
    origins: list[tuple[int, Origin]] = []
    for position, block in enumerate([*sorted(functions, key=wanted_line), *blocks]):
        if position < len(functions) and wanted_line(block) < sys.maxsize:
            lines += [""] * (wanted_line(block) - 1 - len(lines))
        origins += [(line, place) for line, place in enumerate(block[1], len(lines) + 1) if place]
        lines += block[0].split("\n")
    return "\n".join([*lines, ""]), tuple(origins)


class Translation:
    """One module in the writing."""

    def __init__(
        self,
        varying: Collection[str],
        known: dict[object, tuple[CodeType, Definition]],
        homes: dict[str, dict[str, Any]],
    ) -> None:
        self.varying = varying  # numbers to pass as arguments, as they have been seen to change
        self.known = known
        self.names: dict[object, str] = {}  # by what the name stands for
        self.taken: set[str] = set()
        self.functions: list[Block] = []  # those that need nothing to be defined before them
        self.blocks: list[Block] = [("import numpy as _numpy", ())]  # each after what it needs
        self.numbers: dict[str, object] = {}
        self.hidden: dict[str, object] = {}
        self.refusals: dict[str, str] = {}
        self.homes: dict[str, dict[str, Any]] = {}
        self.guards: dict[object, _core.Guard] = {}
        self.kept_alive: list[object] = []  # so that no id is reused
        self.depth = 0
        for name, home in homes.items():
            self._write_state(name, home)

    def translate(self, entry: FunctionType | MethodType) -> Program:
        """Writes the module."""
        name = self._define(
            entry, re.sub(r"\W", "", entry.__name__.replace("<lambda>", "function"))
        )
        path = path_of(cast(FunctionType, entry))  # a method lends its function's attributes
        text, origins = _lay_out(path, self.functions, self.blocks)
        source = Source(MODULE, text, path, name, origins, tuple(self.refusals.items()))
        hidden = tuple((f"global.{key}", value) for key, value in self.hidden.items())
        return Program(source, hidden, tuple(self.guards.values()), self.homes)

    def _add_statement(self, text: str) -> None:
        self.blocks.append((text, ()))

    def _read(self, read: Callable[[Any, Any], Any], owner: object, key: object) -> Any:
        value = read(owner, key)
        is_direct = (read is operator.getitem and type(owner) is dict) or key == "__code__"
        self.guards[read, id(owner), key] = (None if is_direct else read, owner, key, value)
        return value

    def _look_up(self, function: FunctionType, name: str) -> Any:
        """A closure's variable or a global, or UNBOUND for a builtin or an unknown name."""
        if name in function.__code__.co_freevars and function.__closure__:
            cell = function.__closure__[function.__code__.co_freevars.index(name)]
            return self._read(getattr, cell, "cell_contents")
        if name in function.__globals__:
            return self._read(operator.getitem, function.__globals__, name)
        self._read(operator.contains, function.__globals__, name)
        return UNBOUND

    def _attribute(self, owner: object, name: str) -> Any:
        value = getattr(owner, name)
        if isinstance(value, MethodType):
            self._read(_method_of, owner, name)
        elif type(owner) is ModuleType and vars(owner).get(name, UNBOUND) is value:
            self._read(operator.getitem, vars(owner), name)  # quicker to check on every call
        else:
            self.guards[getattr, id(owner), name] = (getattr, owner, name, value)
        return value

    def _items(self, mapping: dict[Any, Any]) -> dict[Any, Any]:
        self._read(_has_keys, mapping, tuple(mapping))
        return {key: self._read(operator.getitem, mapping, key) for key in mapping}

    def _unused_name(self, wanted: str, nearby: str = "") -> str:
        name, count = wanted, 1
        while (
            name in self.taken
            or name in self.homes
            or hasattr(builtins, name)
            or re.search(rf"(?<![\w.]){name}\b", nearby)
        ):
            count += 1
            name = f"{wanted}_{count}"
        return name

    def _claim(self, key: object, name: str) -> str:
        self.taken.add(self.names.setdefault(key, name))
        return self.names[key]

    def _define(self, value: Any, wanted: str, nearby: str = "", written: str = "") -> str:
        """Gives a module-level name for a value: as `written`, or else one not used `nearby`."""
        value = value if _library_name(value) else unwrap(value)
        if isinstance(value, MethodType):
            identity: object = (id(value.__func__), id(value.__self__))
        else:
            identity = id(value)
        key = (identity, wanted)
        if key in self.names:
            return self.names[key]
        is_kept = wanted == written and self._unused_name(wanted) == wanted
        name = self._claim(key, wanted if is_kept else self._unused_name(wanted, nearby))
        self.kept_alive.append(value)
        self.depth += 1
        try:
            if self.depth > 64:
                raise _errors.LimitError(f"{written or wanted} is nested more than 64 deep")
            self._write(name, value)
        except (_errors.UnsupportedError, _errors.FileError) as error:
            if self.depth == 1:
                raise
            self.refusals[name] = f"cannot use {written or wanted}: {error.message or error}"
        finally:
            self.depth -= 1
        return name

    def _write(self, name: str, value: Any) -> None:
        if _is_library_module(value):
            parent, _, child = value.__name__.rpartition(".")
            self._add_statement(f"{f'from {parent} ' if parent else ''}import {child} as {name}")
        elif found := _library_name(value):
            self._add_statement(f"from {found[0]} import {found[1]} as {name}")
        elif isinstance(value, MethodType) and is_from(value.__self__, "scipy"):
            owner = self._define(value.__self__, f"{name}_owner")
            self._add_statement(f"{name} = {owner}.{value.__name__}")
        elif isinstance(value, FunctionType | MethodType):
            block = self._function_text(name, value)
            has_named_default = re.search(r"_default(_\d+)?\b", block[0])
            (self.blocks if has_named_default else self.functions).append(block)
        elif isinstance(value, type) and value.__module__.partition(".")[0] not in (
            *PACKAGES,
            "builtins",
        ):
            self._write_class(name, value)
        elif is_array(value) or (isinstance(value, int | float) and name in self.varying):
            self.hidden[name] = value
        else:
            if isinstance(value, int | float):
                self.numbers[name] = value
            self._add_statement(f"{name} = {self._spell(value, name)}")

    def _expression(self, value: Any, wanted: str, nearby: str = "") -> str:
        if isinstance(value, np.generic) and value.dtype in DTYPES:
            return f"_numpy.{value.dtype.name}({self._spell(value.item(), wanted)})"
        is_literal = value is None or type(value) in (bool, int, float, str)
        return self._spell(value, wanted) if is_literal else self._define(value, wanted, nearby)

    def _spell(self, value: Any, name: str) -> str:
        """An expression for a value that needs no statement of its own."""
        if isinstance(value, float) and not math.isfinite(value):
            return str(value).replace("inf", "_numpy.inf").replace("nan", "_numpy.nan")
        for kind in (type(None), bool, int, float, str):
            if isinstance(value, kind):
                return kind.__repr__(value)  # type: ignore[call-arg]
        if isinstance(value, range) or value is getattr(builtins, _name_of(value), UNBOUND):
            return repr(value) if isinstance(value, range) else _name_of(value)
        if isinstance(value, np.dtype):
            return f"_numpy.dtype({value.name!r})"
        if isinstance(value, Type):
            return self._spell_type(value)
        if is_from(value, "scipy") and hasattr(value, "dist"):
            family = getattr(sys.modules["scipy.stats"], value.dist.name, value.dist)
            given = self._given(self._attribute(value, "args"), self._items(value.kwds), name)
            return f"{self._define(family, f'{name}_family')}({given})"
        if is_from(value, "scipy") and (frozen := type(value).__name__) in FROZEN:
            family = getattr(sys.modules["scipy.stats"], frozen.removesuffix("_frozen"))
            given = self._given((), {k: self._attribute(value, k) for k in FROZEN[frozen]}, name)
            return f"{self._define(family, f'{name}_family')}({given})"
        if isinstance(value, functools.partial):
            given = self._given((value.func, *value.args), self._items(value.keywords), name)
            return f"{self._define(functools.partial, '_partial')}({given})"
        if isinstance(value, logging.Logger):
            return f"{self._define(logging.getLogger, '_get_logger')}()"
        return self._spell_container(value, name)

    def _given(self, args: tuple[Any, ...], named: dict[str, Any], name: str) -> str:
        parts = [self._expression(value, f"{name}_{i}") for i, value in enumerate(args)]
        parts += [f"{key}={self._expression(named[key], f'{name}_{key}')}" for key in named]
        return ", ".join(parts)

    def _spell_type(self, value: Type) -> str:
        key = (id(SCALAR_TYPES[value.name]), "import")
        if key not in self.names:
            self._claim(key, self._unused_name(f"_{value.name}"))
            self._add_statement(f"from suffice import {value.name} as {self.names[key]}")
        return self.names[key] + repr(value).removeprefix(value.name)

    def _spell_container(self, value: Any, name: str) -> str:
        if not (isinstance(value, list | dict) or type(value) is tuple):
            raise _errors.UnsupportedError(f"a {type(value).__name__} is outside the language")
        if isinstance(value, tuple):
            items = list(value)
        elif isinstance(value, dict):
            items = list(self._items(value).values())
        else:
            self._read(_has_length, value, len(value))
            items = [self._read(operator.getitem, value, i) for i in range(len(value))]
        texts = [self._expression(item, f"{name}_{i}") for i, item in enumerate(items)]
        if isinstance(value, dict):
            pairs = (f"{self._spell(k, name)}: {t}" for k, t in zip(value, texts, strict=True))
            return f"{{{', '.join(pairs)}}}"
        inside = "".join(f"{text}, " for text in texts)
        return f"({inside})" if isinstance(value, tuple) else f"[{inside}]"

    def _write_class(self, name: str, cls: type) -> None:
        if type(cls) is not type:
            raise _errors.UnsupportedError("a class with a metaclass is outside the language")
        fields = declared_fields(cls)
        if issubclass(cls, tuple):
            bases = [self._claim((cls, name), self._unused_name(f"{name}_base"))]
            self._add_statement(f"from typing import NamedTuple as {bases[0]}")
        else:
            bases = [self._define(b, b.__name__) for b in cls.__bases__ if b is not object]
        lines: list[tuple[str, Origin | None]] = [("pass", None)]
        for key, default in fields.items():
            given = "".join(f" = {self._expression(value, key + '_')}" for value in default)
            lines.append((f"{key}: object{given}", None))
        self._read(_has_keys, vars(cls), tuple(vars(cls)))
        for key, member in list(vars(cls).items()):
            if not (key in fields or (fields and is_generated(key, member))):
                lines += self._member_lines(key, self._read(_member_of, cls, key))
        head = f"class {name}({', '.join(bases)}):" if bases else f"class {name}:"
        text = "\n ".join([head, *(line for line, _ in lines)])
        origins = (origin and origin._replace(shift=origin.shift - 1) for _, origin in lines)
        self.blocks.append((text, (None, *origins)))

    def _member_lines(self, key: str, member: Any) -> list[tuple[str, Origin | None]]:
        inner = member.fget if type(member) is property else getattr(member, "__func__", member)
        function = unwrap(inner)
        if not isinstance(function, FunctionType):
            is_internal = key.startswith("__")
            return [] if is_internal else [(f"{key} = {self._expression(member, key + '_')}", None)]
        text, origins = self._function_text(key, function)
        is_decorated = type(member) in (staticmethod, classmethod, property)
        decorator = [(f"@{type(member).__name__}", None)] if is_decorated else []
        return [*decorator, *zip(text.split("\n"), origins, strict=True)]

    def _function_text(self, name: str, callee: FunctionType | MethodType) -> Block:
        function = callee.__func__ if isinstance(callee, MethodType) else callee
        if not isinstance(function, FunctionType):
            raise _errors.UnsupportedError("it is not written in Python")
        if (package := str(function.__module__).partition(".")[0]) in PACKAGES:
            raise _errors.UnsupportedError(f"that part of {package} is outside the language")
        self._read(getattr, function, "__code__")
        definition = definition_of(function, callee is not function, self.known)
        for variable in sorted(definition.assigned_globals):
            self._write_state(variable, function.__globals__)

        edits = {definition.name: name}
        for parameter, parts in definition.parameters.items():
            edits |= self._edit_parameter(function, definition.text, parameter, parts)
        for use in definition.uses:
            if not any(start <= use[0].start < end for start, end in edits):
                edits |= self._edit_use(callee, function, definition, use)
        text = definition.text
        for (start, end), replacement in sorted(edits.items(), reverse=True):
            text = text[:start] + replacement + "\n" * text.count("\n", start, end) + text[end:]
        return text, definition.origins

    def _edit_parameter(
        self, function: FunctionType, text: str, name: str, parts: Parameter
    ) -> dict[Span, str]:
        """Defaults and annotations were evaluated by `def`, so their names may have moved on."""
        edits = {}
        annotation = function.__annotations__.get(name)
        if parts.annotation and isinstance(annotation, Type):
            if not re.search(rf"\b{annotation.name}\b", text[slice(*parts.annotation)]):
                edits[parts.annotation] = repr(annotation)
        if parts.default:
            code = function.__code__
            positional = reversed(code.co_varnames[: code.co_argcount])
            values = reversed(self._read(getattr, function, "__defaults__") or ())
            defaults = dict(zip(positional, values, strict=False))
            if name not in defaults:
                keyword_defaults = self._read(getattr, function, "__kwdefaults__")
                defaults[name] = self._read(operator.getitem, keyword_defaults, name)
            if not _is_spelled(defaults[name], text[slice(*parts.default)]):
                edits[parts.default] = self._expression(defaults[name], f"{name}_default", text)
        return edits

    def _edit_use(
        self, callee: object, function: FunctionType, definition: Definition, use: tuple[Span, ...]
    ) -> dict[Span, str]:
        words = [definition.text[start:end] for start, end in use]
        if not words or self.homes.get(words[0]) is function.__globals__:
            return {}
        if isinstance(callee, MethodType) and words[0] == function.__code__.co_varnames[0]:
            value = callee.__self__
        else:
            value = self._look_up(function, words[0])
        if value is UNBOUND:
            # No other function's global may take a name that is unbound here.
            name = self._claim((UNBOUND, words[0]), self._unused_name(words[0]))
            return {} if hasattr(builtins, words[0]) else {use[0]: name}
        value, count = self._follow(value, function, definition, use)
        flat, written = "_".join(words[:count]), ".".join(words[:count])
        if _is_namespace(value) and _is_passed_whole(value):
            name = self._define_record(value, flat, definition.text)
        else:
            name = self._define(value, flat, definition.text, written)
        return {Span(use[0].start, use[count - 1].end): name}

    def _follow(
        self, value: Any, function: FunctionType, definition: Definition, use: tuple[Span, ...]
    ) -> tuple[Any, int]:
        """Looks up a dotted name as far as it runs through the user's own objects."""
        text, count = definition.text, 1
        while count < len(use) and _is_namespace(value):
            start, end = use[count]
            if end in definition.assigned_attributes:
                origin = definition.origins[text.count("\n", 0, start)]
                column = use[0].start - text.rfind("\n", 0, start)
                cause = f"compiled code cannot assign {text[use[0].start : end]}"
                raise origin.error(_errors.UnsupportedError, cause, column)
            attribute = _mangled(text[start:end], function)
            if not hasattr(value, attribute):
                break
            value, count = self._attribute(value, attribute), count + 1
        is_called = text.startswith("(", use[count - 1].end)
        if is_called and _is_namespace(value) and _is_passed_whole(value) and callable(value):
            value = self._attribute(value, "__call__")
        return value, count

    def _define_record(self, record: object, wanted: str, nearby: str) -> str:
        """An object that is used whole is an argument, read at each call."""
        name = self._claim((id(record), wanted), self._unused_name(f"{wanted}_", nearby))
        self.hidden[name] = record
        return name

    def _write_state(self, name: str, home: dict[str, Any]) -> None:
        """Declares a state variable's type. Its value is copied in before each call."""
        if self.homes.get(name) is home or name not in home:
            return
        if name in self.homes:
            raise _errors.UnsupportedError(f"two modules have a state variable named {name}")
        self.homes[name] = home
        value = home[name]
        self._read(_has_form, home, (name, _form(value)))
        if isinstance(value, np.ndarray):
            zero = f"_numpy.zeros({value.shape}, {value.dtype.name!r})"
        elif isinstance(value, np.generic):
            zero = f"_numpy.dtype({value.dtype.name!r}).type(0)"
        elif isinstance(value, int | float):
            zero = repr(type(value)())
        else:
            raise _errors.UnsupportedError(f"the state variable {name} is not a number or an array")
        self._add_statement(f"{name} = {zero}")


def _is_spelled(value: object, text: str) -> bool:
    """Whether a text is the literal of a value that cannot change."""
    try:
        literal = ast.literal_eval(text)
        hash(literal)
    except (ValueError, TypeError, SyntaxError):
        return False
    return repr(literal) == repr(value)


def _mangled(attribute: str, function: FunctionType) -> str:
    """Inside a class, `__x` stands for `_Class__x`."""
    if not attribute.startswith("__") or attribute.endswith("__"):
        return attribute
    scopes = re.sub(r"\w+\.<locals>\.", "", function.__qualname__).split(".")
    return f"_{scopes[-2].lstrip('_')}{attribute}" if len(scopes) > 1 else attribute


def _is_passed_whole(value: object) -> bool:
    return (isinstance(value, tuple) and hasattr(value, "_fields")) or (
        is_record(value)
        and not isinstance(unwrap(value), FunctionType | MethodType | functools.partial)
    )


def _name_of(value: object) -> str:
    return str(getattr(value, "__name__", ""))


def _form(value: object) -> tuple[object, ...]:
    return type(value), getattr(value, "dtype", None), getattr(value, "shape", None)


def _has_form(home: dict[str, Any], expected: tuple[str, tuple[object, ...]]) -> bool:
    return _form(home[expected[0]]) == expected[1]


class Translator:
    """Translates a function again and again, and remembers what makes that cheaper."""

    def __init__(self) -> None:
        self.known: dict[object, tuple[CodeType, Definition]] = {}
        self.numbers: dict[str, str] = {}
        self.varying: set[str] = set()

    def translate(self, entry: FunctionType | MethodType, as_written: bool) -> Program:
        """A number is compiled in until it changes, and from then on passed as an argument.

        `as_written` compiles all of them in, so that the text does not depend on earlier calls.
        """
        first = Translation(() if as_written else self.varying, self.known, {})
        program = first.translate(entry)
        numbers = {name: repr(value) for name, value in first.numbers.items()}
        changed = {name for name, text in numbers.items() if self.numbers.get(name, text) != text}
        self.numbers |= numbers
        self.varying |= changed
        if first.homes or (changed and not as_written):
            # A state variable may have been taken for a constant before its `global` was seen.
            second = Translation(() if as_written else self.varying, self.known, first.homes)
            program = second.translate(entry)
        return program

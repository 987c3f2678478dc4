"""Python's builtins, and the methods of its own types."""

import _core
from _core import Value

len = _core.len
range = _core.range
hasattr = _core.hasattr
super = _core.super


class object:
    def __new__(cls: Value) -> Value:
        return _core.new(cls)


def _initialise_nothing(self: Value) -> None:
    pass


class property:
    def __init__(self: Value, function: Value) -> None:
        self.function = function


class staticmethod:
    def __init__(self: Value, function: Value) -> None:
        self.function = function


class classmethod:
    def __init__(self: Value, function: Value) -> None:
        self.function = function


class float:
    def __new__(cls: Value, x: Value = 0.0) -> Value:
        if _core.kind(x) == "str":
            return _core.read_float(x)
        return _core.weak(_core.astype(x, _core.f64))


class int:
    def __new__(cls: Value, x: Value = 0) -> Value:
        return _core.weak(_core.astype(x, _core.i64))


class bool(int):
    def __new__(cls: Value, x: Value = False) -> Value:
        return not not x


class str:
    def __new__(cls: Value, x: Value = "") -> Value:
        return _core.str(x)

    def format(self: Value, /, *positional: Value, **named: Value) -> Value:
        return _core.format(self, positional, named)

    def lower(self: Value) -> Value:
        return _core.lower(self)

    def join(self: Value, strings: Value) -> Value:
        joined = ""
        for position, string in enumerate(tuple(strings)):
            joined = joined + self + string if position > 0 else string
        return joined


class tuple:
    def __new__(cls: Value, iterable: Value = ()) -> Value:
        return _core.tuple(iterable)

    def index(self: Value, item: Value) -> Value:
        for position, candidate in enumerate(self):
            if candidate == item:
                return position
        raise ValueError(f"{item} is not among the items")

    def count(self: Value, item: Value) -> Value:
        return sum(candidate == item for candidate in self)


class list:
    def __new__(cls: Value, iterable: Value = ()) -> Value:
        return _core.list(iterable)

    append = _core.append
    index = tuple.index
    count = tuple.count

    def extend(self: Value, iterable: Value) -> None:
        for item in self[:] if iterable is self else iterable:
            self.append(item)

    def insert(self: Value, position: Value, item: Value) -> None:
        self[position:position] = (item,)

    def pop(self: Value, position: Value = -1) -> Value:
        item = self[position]
        del self[position]
        return item

    def reverse(self: Value) -> None:
        self[:] = self[::-1]

    def copy(self: Value) -> Value:
        return self[:]


class dict:
    def __new__(cls: Value, entries: Value = (), /, **named: Value) -> Value:
        result: Value = {}
        result.update(entries, **named)
        return result

    def keys(self: Value) -> Value:
        return _core.keys(self)

    def values(self: Value) -> Value:
        return tuple(self[key] for key in _core.keys(self))

    def items(self: Value) -> Value:
        return tuple((key, self[key]) for key in _core.keys(self))

    def get(self: Value, key: Value, default: Value = None) -> Value:
        return self[key] if key in self else default

    def pop(self: Value, key: Value, *default: Value) -> Value:
        if len(default) > 0 and key not in self:
            return default[0]
        item = self[key]
        del self[key]
        return item

    def update(self: Value, entries: Value = (), /, **named: Value) -> None:
        for key, item in entries.items() if hasattr(entries, "keys") else entries:
            self[key] = item
        for key in named:
            self[key] = named[key]

    def copy(self: Value) -> Value:
        return dict(self)


class slice:
    def __new__(cls: Value, *bounds: Value) -> Value:
        if len(bounds) == 1:
            return _core.slice(None, bounds[0], None)
        return _core.slice(*bounds, None) if len(bounds) == 2 else _core.slice(*bounds)


def isinstance(x: Value, types: Value) -> Value:
    kind = _core.kind(x)
    if _core.kind(types) == "tuple":
        return any(isinstance(x, one) for one in types)
    if _core.kind(types) == "dtype":
        return kind == "scalar" and x.dtype == types
    if _core.kind(types) != "class":
        raise NotImplementedError(f"isinstance cannot test for a value of type {_core.kind(types)}")
    if kind == "scalar" and types is float:
        return x.dtype == _core.f64
    return types is object or _core.derives(_core.class_of(x), types)


def type(x: Value) -> Value:
    if _core.kind(x) == "scalar":
        return x.dtype
    if _core.class_of(x) is None:
        raise NotImplementedError(f"type() does not take a value of type {_core.kind(x)}")
    return _core.class_of(x)


def callable(x: Value) -> Value:
    return _core.kind(x) in ("function", "class", "dtype") or hasattr(x, "__call__")


def getattr(x: Value, name: Value, *default: Value) -> Value:
    return default[0] if len(default) > 0 and not hasattr(x, name) else _core.getattr(x, name)


def print(*values: Value, sep: Value = " ", flush: Value = False) -> None:
    _core.print(sep.join(_core.str(value) for value in values))


def zip(*iterables: Value, strict: Value = False) -> Value:
    return _core.zip(iterables, strict)


def enumerate(iterable: Value, start: Value = 0) -> Value:
    return _core.zip((_core.count_from(start), iterable))


def reversed(sequence: Value) -> Value:
    return sequence[::-1]


def map(function: Value, *iterables: Value) -> Value:
    return (function(*items) for items in zip(*iterables))


def filter(function: Value, iterable: Value) -> Value:
    return (item for item in iterable if (item if function is None else function(item)))


def sorted(iterable: Value, *, reverse: Value = False) -> Value:
    import numpy as np

    ascending = np.sort(_core.asarray(list(iterable)))
    return list(ascending[::-1] if reverse else ascending)


def abs(x: Value) -> Value:
    return _core.weak(_core.abs(+x)) if _core.kind(x) == "number" else _core.abs(x)


def pow(base: Value, exp: Value) -> Value:
    return base**exp


def divmod(a: Value, b: Value) -> Value:
    return a // b, a % b


def round(number: Value, ndigits: Value = None) -> Value:
    if ndigits is None:
        return int(_core.rint(number) if number.dtype.kind == "f" else number)
    if _core.kind(number) != "number":
        return number.round(ndigits)
    if not 0 <= _core.constant(ndigits) <= 22:
        raise NotImplementedError("round() takes from 0 to 22 digits")
    if number.dtype.kind != "f":
        return +number
    # Python rounds the exact product, so what its rounding lost decides a seeming tie.
    scale = 10.0**ndigits
    scaled = number * scale
    lost = _core.product_error(number, scale)
    is_false_tie = (abs(scaled - _core.trunc(scaled)) == 0.5) & (lost != 0)
    whole = _core.where(is_false_tie, scaled + _core.copysign(0.5, lost), _core.rint(scaled))
    return _core.weak(_core.where(abs(scaled) < 2.0**53, whole / scale, number))


def sum(iterable: Value, /, start: Value = 0) -> Value:
    if _core.kind(iterable) == "array" and iterable.dtype.itemsize == 8:
        total = _core.sum(iterable, 0)
        return (
            total
            if _core.is_constant(start) and start == 0 and type(start) is int
            else start + total
        )
    total = start
    for item in iterable:
        total = total + item
    return total


def any(iterable: Value) -> Value:
    if _core.kind(iterable) == "array" and iterable.ndim == 1:
        return _core.weak(_core.any(iterable))
    found = False
    for item in _core.run_ahead(iterable):
        found = found | bool(item)
    return found


def all(iterable: Value) -> Value:
    if _core.kind(iterable) == "array" and iterable.ndim == 1:
        return _core.weak(_core.all(iterable))
    holds = True
    for item in _core.run_ahead(iterable):
        holds = holds & bool(item)
    return holds


def _extreme(arguments: Value, key: Value, beats: Value, reduce: Value) -> Value:
    """Python keeps the earlier item unless the later beats it, so only a first NaN is kept."""
    items = arguments if len(arguments) > 1 else list(arguments[0])
    if not _core.is_fixed(items) and key is None:
        x = _core.asarray(items)
        if x.ndim > 1:
            raise ValueError("rows cannot be compared: use np.min or np.max")
        best = reduce(_core.where(x == x, x, x[0]) if x.dtype.kind == "f" else x)
        return _core.weak(best) if _core.kind(items[0]) == "number" else best
    if len(items) == 0:
        raise ValueError("there are no items to choose from")
    best = items[0]
    for item in items[1:]:
        if key is not None:
            best = item if beats(key(item), key(best)) else best
        elif _core.is_constant(beats(item, best)):
            best = item if beats(item, best) else best
        else:
            best = _core.select(bool(beats(item, best)), item, best)
    return best


def min(*arguments: Value, key: Value = None) -> Value:
    return _extreme(arguments, key, lambda a, b: a < b, _core.min)


def max(*arguments: Value, key: Value = None) -> Value:
    return _extreme(arguments, key, lambda a, b: a > b, _core.max)

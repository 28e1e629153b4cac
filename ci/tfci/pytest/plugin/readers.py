"""Reads what objects hold, without running any of their code."""

import collections
import functools
import re
import threading
import types
import weakref
from gc import get_referents
from typing import TYPE_CHECKING, Any
from zlib import crc32

from .installed import is_own
from .values import (
    address,
    attributes,
    bases_of,
    flags_of,
    is_anonymous,
    label_of,
    members_of,
    module_of,
    name_of,
    origin_of,
)

if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Iterator, Mapping

    # An object's keys and values, and a fingerprint that is the same while it holds the same
    # objects, or None if unknown. The keys of a list or a set are `_PLACES` or `_NO_PLACES`.
    Entries = tuple[Iterable[Any], list[Any], int | None]
    Reader = Callable[[Any], Entries]

CONTAINERS = (dict, list, set, collections.deque)
CACHED_FUNCTION = type(functools.lru_cache(None)(int))
_ARRAYS = (("numpy", "ndarray"), ("array", "array"), ("builtins", "bytearray"))
# A logger's `parent` changes whenever a logger above it is made, and `inspect` has a cache.
_PRIVATE_IN_LIBRARY = re.compile(r"^_|cache|^parent$|^modulesbyfile$")
_SPECIAL_METHODS = ("__eq__", "__call__", "__init__", "__repr__", "__str__")
_IS_HEAP_TYPE = 1 << 9  # Other classes cannot be changed.
# A larger container or array is known by its size, and a larger cache is not read.
_MAX_ENTRIES, _MAX_BYTES, _MAX_RESULTS = 2_000, 1 << 18, 32
_PLACES, _NO_PLACES = range(100), range(0)  # Of a list's later members, only the labels count.
_OPAQUE_MODULES = ("mock", "typing", "_abc", "dataclasses")
# By a class's address, which another class may get later.
_known_readers: "dict[int, tuple[Callable[[], Any], Reader | None]]" = {}


class Made(dict):  # type: ignore[type-arg]
    """Entries that are made anew for each reading."""


_EMPTY = Made()


def labelled_entries(
    keys: "Iterable[Any]", values: "list[Any]", public: bool
) -> "Iterator[tuple[int, Any, Any]]":
    """Yield the place, the key's label and the value of each entry that counts.

    Private names and a library's caches do not. An entry that sums up others has the place -1.
    """
    if type(keys) is range:
        # Members are known by their labels, since their places depend on which tests have run.
        members = [label for label in map(label_of, values) if not is_pytests(label)]
        yield from ((-1, ("member", label), True) for label in set(members))
        yield -1, "_repeats", len(members) - len(set(members))
    for place, (key, value) in enumerate(zip(keys, values)):  # noqa: B905
        if type(key) is not str:
            if not is_pytests(label_of(key)):
                yield place, label_of(key, 4), value
        elif key in _SPECIAL_METHODS or not (
            _PRIVATE_IN_LIBRARY.search(key) if public else key[:2] == "__"
        ):
            yield place, key, value


def is_pytests(label: Any) -> bool:
    """Return whether a value is one of pytest's own objects, which are not the tests' state."""
    return origin_of(label).startswith("_pytest")


def has_parts(value: Any, label: Any, module: str) -> bool:
    """Return whether to look inside a value. Code is read with the module that defines it."""
    if label[0] == "object":
        return reader_of(type(value)) is not None
    if label[0] == "tuple":
        return is_anonymous(label)
    if label[0] != "code":
        return False
    is_defined_here = f"{label[1]}.".startswith(f"{module}.")
    if type(value) is types.FunctionType:
        is_wanted = is_defined_here or ("<locals>" in label[2] and is_own(label[1]))
        return is_wanted and not all(map(callable, _read_function(value)[1]))
    return (
        is_defined_here and issubclass(type(value), type) and bool(flags_of(value) & _IS_HEAP_TYPE)
    )


def reader_of(kind: type) -> "Reader | None":
    """Return a function that gives what an instance holds, unless there is nothing to read."""
    known = _known_readers.get(address(kind))
    if not known or known[0]() is not kind:
        known = _known_readers[address(kind)] = weakref.ref(kind), _find_reader(kind)
    return known[1]


def _find_reader(kind: type) -> "Reader | None":
    if kind is Made:
        return _read_made
    for ancestor, reader in _READERS:
        if issubclass(kind, ancestor):
            return reader
    if module_of(kind).endswith(_OPAQUE_MODULES):
        return None
    if name_of(kind) == "ContextVar":
        return lambda value: _read_names({"value": value.get(None)})
    if (module_of(kind), name_of(kind)) in _ARRAYS:
        return _read_array
    members = {
        name: member.__get__
        for base in bases_of(kind)
        for name, member in members_of(base).items()
        if (type(member) is types.MemberDescriptorType and "__slots__" in members_of(base))
        or (type(member) is types.GetSetDescriptorType and _is_plain_dict(member))
    }
    # A descriptor keeps its class alive, so it is used only for slots or to get past a property.
    if list(members) == ["__dict__"]:
        first = next(
            members_of(b)["__dict__"] for b in bases_of(kind) if "__dict__" in members_of(b)
        )
        if type(first) is types.GetSetDescriptorType and _is_plain_dict(first):
            return _read_attributes
    return functools.partial(_read_slots, members) if members else None


def read_nothing(_: Any) -> "Entries":
    """Return no entries, for an object that has no reader."""
    return (), [], 0


def _read_made(entries: "Mapping[Any, Any]") -> "Entries":
    """New entries may have the addresses of the previous ones, so they have no fingerprint."""
    if len(entries) > _MAX_ENTRIES:
        entries = {"length": len(entries)}
    return [*entries], [*entries.values()], None


def _read_names(entries: "Mapping[Any, Any]") -> "Entries":
    # Hashing a name is quicker than taking its address, and runs no code either.
    keys, values = (*entries,), [*entries.values()]
    return keys, values, hash((keys, *map(address, values)))


def _read_attributes(value: Any) -> "Entries":
    return _read_names(object.__getattribute__(value, "__dict__"))


def _read_dict(value: Any) -> "Entries":
    size = dict.__len__(value)
    if size > _MAX_ENTRIES:
        return _read_made({"length": size})
    keys, values = [*dict.keys(value)], [*dict.values(value)]
    return keys, values, hash((*map(address, keys + values),))


def _members_reader(base: Any, places: range) -> "Reader":
    size_of, iterate = base.__len__, base.__iter__

    def read(value: Any) -> "Entries":
        size = size_of(value)
        if size > _MAX_ENTRIES:
            return _read_made({"length": size})
        values = [*iterate(value)]
        return places, values, hash((*map(address, values),))

    return read


def _read_slots(members: "dict[str, Any]", value: Any) -> "Entries":
    found: dict[Any, Any] = {}
    for name, get in members.items():
        try:
            if name == "__dict__":
                found.update(get(value))
            else:
                found[name] = get(value)
        except (AttributeError, TypeError):
            continue
    return _read_names(found)


def _read_function(function: Any) -> "Entries":
    """Return a function's attributes, the variables of its closure and its mutable defaults."""
    found, cells = dict(function.__dict__), function.__closure__
    defaults = (*(function.__defaults__ or ()), *(function.__kwdefaults__ or {}).values())
    for place, default in enumerate(defaults):
        if issubclass(type(default), CONTAINERS):
            found[place] = default
    for place, name in enumerate(function.__code__.co_freevars if cells else ()):
        try:
            found[name] = cells[place].cell_contents
        except ValueError:  # It has no value yet.
            continue
    return _read_names(found)


def _read_cached_function(function: Any) -> "Entries":
    """Return the results that `functools.lru_cache` holds for arguments which have a name."""
    _, _, limit, size = function.cache_info()
    if not 0 < size <= _MAX_RESULTS:
        return _read_names({"cache": _EMPTY})
    # Only the garbage collector can see them. With a limit, it lists each key before its result.
    held = get_referents(function)
    cache = [each for each in held if type(each) is dict and each is not function.__dict__][-1]
    pairs, keys, rest = list(cache.items()), set(map(address, cache)), iter(held)
    if limit is not None:
        pairs = [(each, next(rest)) for each in rest if address(each) in keys]
    results = Made(
        pair for pair in ((label_of(k), v) for k, v in pairs) if not is_anonymous(pair[0])
    )
    # An entry that a test removes before the first reading would otherwise leave no trace.
    sizes = {("size", key): len(value) for key, value in results.items() if type(value) is dict}
    return _read_made({"cache": Made({**results, **sizes})})


def _read_partial(function: Any) -> "Entries":
    names = ("func", "args", "keywords")
    return _read_names({name: getattr(functools.partial, name).__get__(function) for name in names})


def _read_array(array: Any) -> "Entries":
    # A memoryview would keep another thread from resizing it.
    is_numpy = hasattr(array, "nbytes")
    size = array.nbytes if is_numpy else len(array)
    content = b"" if size > _MAX_BYTES else array.tobytes() if is_numpy else bytes(array)
    return _read_made({"content": f"{array.shape if is_numpy else size} {crc32(content)}"})


def _read_proxy(proxy: Any) -> "Entries":
    (mapping,) = get_referents(proxy)
    return _read_dict(mapping) if issubclass(type(mapping), dict) else read_nothing(mapping)


def _is_plain_dict(member: Any) -> bool:
    return (member.__doc__ or "").startswith("dictionary for instance variables")


_READERS: "tuple[tuple[type, Reader], ...]" = (
    (dict, _read_dict),
    *((base, _members_reader(base, _PLACES)) for base in (list, tuple)),
    *((base, _members_reader(base, _NO_PLACES)) for base in (set, frozenset, collections.deque)),
    (type, lambda value: _read_names(members_of(value))),
    (types.ModuleType, lambda value: _read_names(attributes(value))),
    (types.FunctionType, _read_function),
    (CACHED_FUNCTION, _read_cached_function),
    (types.MappingProxyType, _read_proxy),
    (types.SimpleNamespace, _read_attributes),
    (functools.partial, _read_partial),
    (threading.local, lambda each: _read_names(threading.local.__getattribute__(each, "__dict__"))),
)

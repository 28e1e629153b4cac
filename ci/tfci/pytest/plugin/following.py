"""Compares a module or an object with what it held before, and keeps no instance alive."""

import functools
import sys
import types
import weakref
from typing import TYPE_CHECKING, Any

from .installed import is_own
from .readers import (
    CACHED_FUNCTION,
    CONTAINERS,
    has_parts,
    is_pytests,
    labelled_entries,
    read_nothing,
    reader_of,
)
from .values import address, attributes, is_anonymous, label_of, module_of

if TYPE_CHECKING:
    from collections.abc import Callable, Iterable

    from .readers import Reader

    # By address, the module and the attribute under which an object is followed.
    Holders = dict[int, tuple[str, str]]
    # The keys that lead to a value, and its old and new label.
    Write = tuple[tuple[Any, ...], Any, Any]

ABSENT = ("absent",)
_DEPTH, _LIBRARY_DEPTH = 5, 2
_MAX_OBJECTS = 3_000  # Below one module.
_PLAIN_KINDS = (
    type,
    tuple,
    functools.partial,
    types.FunctionType,
    types.SimpleNamespace,
    CACHED_FUNCTION,
    *CONTAINERS,
)


class _Seen:
    """What one object held when it was last read."""

    __slots__ = ("children", "fingerprint", "is_foreign", "keys", "kind", "labels", "place", "read")
    read: "Reader"
    is_foreign: bool

    def __init__(self, keys: "tuple[Any, ...]") -> None:
        self.keys = keys  # Those that lead to it.
        self.kind: Callable[[], Any] = int  # A weak reference to its class.
        self.place = 0  # Among the entries of the object above it.
        self.fingerprint: int | None = None
        self.labels: dict[Any, Any] = {}
        self.children: dict[Any, _Seen] = {}


class Followed:
    """Compares one module or object, and all below it, with what it held at the last reading."""

    def __init__(
        self, name: str, get: "Callable[[], Any]", public: bool, holders: "Holders"
    ) -> None:
        self._name = name
        self._get = get
        self._public = public
        self._seen = _Seen(())
        self._budget = 0
        self._writes: list[Write] | None = None  # The first reading has none.
        # The attributes that the module has imported from another, which is read in their place.
        self._imported: dict[str, tuple[str, str]] = {}
        scope = dict(attributes(get())) if is_own(name) else {}
        for key, value in scope.items():
            if address(value) in holders and _is_held(holders[address(value)], value):
                self._imported[key] = holders[address(value)]
        self.read()
        holders.update((address(scope[k]), (name, k)) for k in self._seen.children if k in scope)

    def read(self) -> "list[Write]":
        """Return the writes since the last reading."""
        value, self._budget = self._get(), _MAX_OBJECTS
        if value is not None:
            scope = attributes(value)
            for key, holder in list(self._imported.items()):
                if not _is_held(holder, scope.get(key)):
                    del self._imported[key]
                    self._seen.fingerprint = None
            depth = _LIBRARY_DEPTH if self._public else _DEPTH
            self._compare(self._seen, value, depth, self._public)
        writes, self._writes = self._writes, []
        return writes or []

    def _compare(self, seen: _Seen, value: Any, depth: int, public: bool) -> None:
        """Add the writes to `value`, and to all below it."""
        self._budget -= 1
        kind = type(value)
        if seen.kind() is not kind:
            seen.kind, seen.read = weakref.ref(kind), reader_of(kind) or read_nothing
            seen.is_foreign = not (issubclass(kind, _PLAIN_KINDS) or is_own(module_of(kind)))
            seen.fingerprint = None
        if seen.is_foreign and seen.keys and not public:
            depth, public = min(depth, _LIBRARY_DEPTH), True
        keys, values, fingerprint = seen.read(value)
        if fingerprint is None or fingerprint != seen.fingerprint:
            seen.fingerprint = fingerprint
            entries = labelled_entries(keys, values, public and kind is not dict)
            self._relabel(seen, entries, depth, public)
        if seen.children:
            for child in seen.children.values():
                if self._budget > 0:
                    self._compare(child, values[child.place], depth - 1, public)

    def _relabel(
        self, seen: _Seen, entries: "Iterable[tuple[int, Any, Any]]", depth: int, public: bool
    ) -> None:
        labels, children = {}, {}
        # A library's object may lead to all its others, as a logger does.
        near = CONTAINERS if public and seen.keys else object
        for place, key, entry in entries:
            label = label_of(entry)
            if type(label) is tuple:
                if is_pytests(label) or self._is_submodule(key, label):
                    continue
                if (
                    depth > 1
                    and issubclass(type(entry), near)
                    and (seen.keys or key not in self._imported)
                    and not is_anonymous(key)
                    and has_parts(entry, label, self._name)
                ):
                    children[key] = seen.children.get(key) or _Seen((*seen.keys, key))
                    children[key].place = place
            labels[key] = label
        self._replace(seen, labels, children)

    def _is_submodule(self, key: Any, label: Any) -> bool:
        """Return whether an entry is one that an import sets. `state.py` notes those."""
        return bool(label[0] == "module" and type(key) is str and label[1] == f"{self._name}.{key}")

    def _replace(self, seen: _Seen, labels: Any, children: Any) -> None:
        if self._writes is not None:
            for key in {*seen.labels, *labels}:
                old, new = seen.labels.get(key, ABSENT), labels.get(key, ABSENT)
                if old is not new and (type(old) is not type(new) or old != new):
                    self._writes.append(((*seen.keys, key), old, new))
        for key in seen.children.keys() - children.keys():
            self._replace(seen.children[key], {}, {})
        seen.labels, seen.children = labels, children


def _is_held(holder: "tuple[str, str]", value: Any) -> bool:
    return attributes(sys.modules.get(holder[0])).get(holder[1], ABSENT) is value

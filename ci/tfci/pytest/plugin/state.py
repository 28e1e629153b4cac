"""Finds the state that one test file leaves in the process for the files after it.

A module is read once its own import has ended, and again after collection and after each file. What
differs is a write. Reading runs none of the project's code.
"""

import functools
import hashlib
import os
import re
import sys
import time
from os.path import join
from typing import TYPE_CHECKING, Any

from .following import ABSENT, Followed
from .installed import TEST_TOOLS, is_library, is_own
from .library_settings import LIBRARIES, replaced_modules, settings_of, variables
from .sources import SESSION
from .values import attributes, origin_of

if TYPE_CHECKING:
    from collections.abc import Callable

    from .following import Holders

    # A write's name, its digests and mark, and the module of the new value.
    Described = tuple[str, list[str], str]

# Their attributes change as pytest runs, or as any code does.
_BUSY_MODULES = (
    *TEST_TOOLS,
    *("pytest", "doctest", "hypothesis", "sys", "warnings", "linecache", "tempfile"),
)
_CACHE = re.compile(r"(?i)cache|memo(?!ry)")
_PUBLIC_SUBMODULE = re.compile(r"\w+(\.[A-Za-z]\w*)+")
_UUID = re.compile(r"^[0-9a-f]{8}(-?[0-9a-f]{4}){4}[0-9a-f]{8}$")
_NOW, _A_WEEK = time.time(), 7 * 86_400


class State:
    """Follows some modules and objects. Each has an owner, which is a node of the graph."""

    def __init__(self, root: str, secret: "list[str]") -> None:
        """The value of each variable in `secret` is digested as its name."""
        self._secrets = {ascii(os.environ[n])[1:-1]: n for n in secret if os.environ.get(n)}
        self._root, self._pid = root, os.getpid()
        self._temporary = join(os.path.realpath(os.environ.get("TMPDIR") or "/tmp"), "")
        self._followed: dict[tuple[str, str], Followed] = {}
        self._holders: Holders = {}
        self._modules = set(sys.modules)
        for name in LIBRARIES:
            self.follow_loaded(name)
        self.follow(SESSION, "os.environ", variables)
        self.follow(SESSION, "sys.modules", replaced_modules)
        self.follow(SESSION, "sys.path", self._own_import_paths)

    def follow(
        self, owner: str, name: str, get: "Callable[[], Any]", *, public: bool = False
    ) -> None:
        """Start to follow what `get` returns. With `public`, private names are passed over."""
        if (owner, name) not in self._followed:
            self._followed[owner, name] = Followed(name, get, public, self._holders)

    def follow_loaded(self, name: str) -> None:
        """Follow a module if it is the project's, or its settings if it is a well-known library."""
        if name in LIBRARIES and name in sys.modules:
            self.follow(SESSION, f"{name} settings", functools.partial(settings_of, name))
        if is_own(name):
            self.follow_module(name)

    def follow_module(self, name: str) -> None:
        """Follow a module of the project, or a library's module that the project imports."""
        scope = attributes(sys.modules.get(name))
        if scope and not getattr(scope.get("__spec__"), "_initializing", False):
            get = functools.partial(sys.modules.get, name)
            if is_own(name):
                self.follow(f"file:{scope['__file__']}", name, get)
            elif name.partition(".")[0] not in _BUSY_MODULES:
                self.follow(SESSION, name, get, public=True)

    def take(self) -> "dict[str, list[Described]]":
        """Return the writes since the last time, by owner."""
        found: dict[str, list[Described]] = {}
        for (owner, name), followed in self._followed.copy().items():
            for write in followed.read():
                found.setdefault(owner, []).append(self._describe(name, *write))
        # Any code can reach a submodule as an attribute, once some other code has imported it.
        before, self._modules = self._modules, set(sys.modules)
        for name in filter(_PUBLIC_SUBMODULE.fullmatch, map(str, self._modules - before)):
            found.setdefault(SESSION, []).append((name, ["", "loaded", "submodule"], ""))
        return found

    def _own_import_paths(self) -> "set[str]":
        paths = (join(self._root, each, "") for each in sys.path if type(each) is str)
        return {path for path in paths if path.startswith(self._root) and not is_library(path)}

    def _describe(self, name: str, keys: "tuple[Any, ...]", old: Any, new: Any) -> "Described":
        """Describe a write. The keys of a dictionary may be secret, so they are left to a digest.

        A part of a cache has two digests in its name, of which the first stands for its entry.
        """
        first, *others = keys
        is_named = isinstance(first, str) and first.isidentifier()
        parts = [f"{name}.{first}" if is_named else name]
        is_replaced = old is not ABSENT and new is not ABSENT
        entry = _cache_entry(keys)
        if entry == keys and type(new) is bool and type(keys[-1]) is str:  # An option of the cache.
            entry = ()
        for each in filter(None, (entry, tuple(others) if is_named and not entry else keys)):
            parts.append(self._digest(each, 6))
        if entry and not is_replaced:
            mark, origin = "cached", ""
        else:
            mark, origin = _mark(keys[-1], old, new), origin_of(new)
        # Few digits tell little about a secret.
        return "\n".join(parts), [self._digest(old, 4), self._digest(new, 4), mark], origin

    def _digest(self, label: Any, length: int) -> str:
        """Digest a label, without the secrets in it."""
        if label is ABSENT or label is None:
            return "" if label else "None"
        label = self._steady(label)
        try:
            text = ascii(label)
        except ValueError:  # Python refuses to write out a very large integer.
            text = "a large number"
        for value, name in self._secrets.items():
            text = text.replace(value, name)
        return hashlib.sha256(text.encode()).hexdigest()[:length]

    def _steady(self, label: Any) -> Any:
        """Replace the values that are new in each run."""
        if type(label) is tuple:
            return tuple(map(self._steady, label))
        if isinstance(label, str):
            label = _UUID.sub("an id", label.replace(self._root, ""))
            return "a temporary path" if label.startswith(self._temporary) else label
        varies = isinstance(label, (int, float)) and (_is_a_time(label) or label == self._pid)
        return "a time or an id" if varies else label


def _cache_entry(keys: "tuple[Any, ...]") -> "tuple[Any, ...]":
    """Return the keys that lead to an entry of a cache, if a value is part of one."""
    for place, key in enumerate(keys[:-1]):
        if type(key) is str and _CACHE.search(key):
            return keys[: place + 2]
    return ()


def _mark(key: Any, old: Any, new: Any) -> str:
    """Return the kind of a write. `selection/shared_state.py` lists them."""
    if type(new) is tuple and new[0] == "random":
        return "random"
    is_scalar = old is not None and type(old) is not tuple
    mark = "set" if is_scalar and new is not ABSENT and str(key)[:1] != "_" else ""
    return (
        f"{mark} grew"
        if type(old) in (int, float) and type(new) is type(old) and new > old
        else mark
    )


def _is_a_time(number: float) -> bool:
    return number > _NOW - _A_WEEK and any(
        _NOW - _A_WEEK < number // unit < _NOW + _A_WEEK for unit in (1, 10**3, 10**6, 10**9)
    )

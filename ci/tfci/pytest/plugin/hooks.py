"""Wraps the functions of Python that the watcher must observe, and that have no audit event."""

import builtins
import functools
import importlib
import os
import sys
from contextlib import suppress
from sys import _getframe
from types import BuiltinFunctionType
from typing import Any

_BOOTSTRAP: Any = importlib.import_module("importlib._bootstrap")


class _Observed:
    """Stands in for a built-in function of `os`. Like one, it does not bind as a method."""

    # pyfakefs replaces a name from `from os import stat` only if `inspect` takes it for a function.
    __class__ = property(lambda _: BuiltinFunctionType)

    def __init__(self, original: Any, before: Any, after: Any) -> None:
        functools.update_wrapper(self, original)
        self.__module__ = "os"
        self._parts = original, before, after

    def __call__(self, *arguments: Any, **options: Any) -> Any:
        __tracebackhide__ = True
        original, before, after = self._parts
        before(*arguments[:1])
        try:
            return original(*arguments, **options)
        finally:
            after()

    def __reduce__(self) -> str:
        return str(self._parts[0].__name__)


def observe_imports(on_statement: Any, on_call: Any, reported: "set[Any]") -> None:
    """Report each `import` statement and `import_module` call, even if the module is loaded.

    A statement is not reported again while it is in `reported`.
    """
    original = builtins.__import__

    def import_(
        name: str, globals: Any = None, locals: Any = None, fromlist: Any = (), level: int = 0
    ) -> Any:
        __tracebackhide__ = True
        try:
            return original(name, globals, locals, fromlist, level)
        finally:
            file = globals.get("__file__") if type(globals) is dict else None
            # An import statement passes its module's globals, and C code passes a list.
            if type(file) is not str or not (fromlist is None or type(fromlist) is tuple):
                on_statement(name, globals, fromlist, level, None)
            elif type(name) is str and (file, name, fromlist, level) not in reported:
                reported.add((file, name, fromlist, level))
                on_statement(name, globals, fromlist, level, file)

    # Under this name, `warnings` passes over the frame as it does over importlib's own.
    import_.__code__ = import_.__code__.replace(co_filename="<tfci importlib._bootstrap>")
    builtins.__import__ = import_
    # `import_module` calls this first, and so needs no frame around it.
    _observe(_BOOTSTRAP, "_sanity_check", on_call)


def observe_loading(handler: Any) -> None:
    """Report the name of each module whose code has just run."""
    original = _BOOTSTRAP._load_unlocked

    def load(spec: Any) -> Any:
        __tracebackhide__ = True
        module = original(spec)
        handler(spec.name)
        return module

    # Under this name, Python leaves the frame out of tracebacks as it does importlib's own.
    load.__code__ = load.__code__.replace(co_filename="<frozen importlib._bootstrap>")
    _BOOTSTRAP._load_unlocked = load


def observe_variables(handler: Any) -> None:
    """Report each variable that is read, with the frame that reads it."""
    mapping: Any = type(os.environ)
    original = mapping.__getitem__

    def getitem(environ: Any, name: Any) -> Any:
        __tracebackhide__ = True
        handler(name, _getframe(1))
        return original(environ, name)

    mapping.__getitem__ = getitem


def observe_spawning(handler: Any) -> None:
    """Report the processes that multiprocessing starts."""
    with suppress(ImportError):
        _observe(importlib.import_module("_posixsubprocess"), "fork_exec", handler)


def observe_os(name: str, before: Any, after: Any = int) -> None:
    """Call `before` with the first argument of each call of `os.NAME`, and `after` at its end."""
    original = getattr(os, name)
    observed = _Observed(original, before, after)
    accessor = getattr(sys.modules.get("pathlib"), "_NormalAccessor", None)  # Before Python 3.11.
    for holder in (os, accessor):
        if getattr(holder, name, None) is original:
            setattr(holder, name, observed)
    for kind in ("dir_fd", "effective_ids", "fd", "follow_symlinks"):
        if original in getattr(os, f"supports_{kind}"):
            getattr(os, f"supports_{kind}").add(observed)


def _observe(module: Any, name: str, handler: Any) -> None:
    original = getattr(module, name, None)

    def observed(*arguments: Any) -> Any:
        handler(*arguments)
        return original(*arguments)  # type: ignore[misc]

    if original:
        setattr(module, name, observed)

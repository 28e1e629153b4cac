"""Reads the settings of the process and of well-known libraries, which no attribute shows."""

import os
import sys
import types
from contextlib import suppress
from operator import attrgetter
from typing import Any

from .readers import Made
from .values import RandomState, module_of

# The functions and attributes that give them. None of these may have a side effect.
_SETTINGS = {
    "os": ("getcwd",),
    "sys": ("getrecursionlimit", "argv"),
    "asyncio.events": ("_event_loop_policy._local._set_called",),  # After `asyncio.run`.
    "gc": ("isenabled",),
    "time": ("tzname",),
    "socket": ("getdefaulttimeout",),
    "decimal": ("getcontext",),
    "logging": ("root.level", "root.manager.disable"),
    "numpy": ("get_printoptions", "geterr"),
    "jax": ("config.values",),
    "torch": (
        *("get_default_dtype", "is_grad_enabled", "are_deterministic_algorithms_enabled"),
        "get_float32_matmul_precision",
    ),
    "tensorflow": ("config.functions_run_eagerly",),
    "keras": ("backend.floatx",),
    "pandas": ("_config.config._global_config",),
    "sklearn": ("get_config",),
}
# The state of their random numbers, which differs in every run.
_GENERATORS = {
    "random": lambda module: hash(module.getstate()),
    "numpy.random": lambda module: hash(tuple(map(bytes, module.get_state()[1:3]))),
    "torch": lambda module: hash(tuple(module.get_rng_state().tolist())),
}
LIBRARIES = frozenset([*_SETTINGS, *_GENERATORS])
_SET_BY_PYTEST = ("PYTEST_", "PYTHONPATH", "COV_CORE_", "_TFCI_")


def settings_of(name: str) -> "dict[str, Any]":
    """Return the settings of a library that is in `LIBRARIES`."""
    found = Made()
    with suppress(Exception):
        found["random numbers"] = RandomState(_GENERATORS[name](sys.modules[name]))
    for path in _SETTINGS.get(name, ()):
        with suppress(Exception):  # Another version may not have it.
            value = attrgetter(path)(sys.modules[name])
            value = value() if callable(value) else value
            parts = value.items() if isinstance(value, dict) else [(path, value)]
            for key, part in parts:
                found[key] = _text_of_setting(part)
    for logger in (
        list(sys.modules[name].root.manager.loggerDict.values()) if name == "logging" else ()
    ):
        if getattr(logger, "level", 0):
            found[f"level of {logger.name}"] = str(logger.level)
    return found


def variables() -> "dict[str, str]":
    """Return the environment variables, apart from those that pytest and tfci set."""
    data = getattr(os.environ, "_data", {}).copy()  # Reading `os.environ` is observed.
    named = ((os.fsdecode(name), os.fsdecode(value)) for name, value in data.items())
    return Made(pair for pair in named if not pair[0].startswith(_SET_BY_PYTEST))


def replaced_modules() -> "dict[str, Any]":
    """Return the entries of `sys.modules` that block an import, or are mocks."""
    return {
        name: module
        for name, module in sys.modules.copy().items()
        if type(module) is not types.ModuleType
        and (module is None or module_of(type(module)).endswith("mock"))
    }


def _text_of_setting(value: Any) -> str:
    if hasattr(value, "prec"):  # decimal's context also has flags, which arithmetic sets.
        value = value.prec, value.rounding
    return repr(value).partition(" at 0x")[0]

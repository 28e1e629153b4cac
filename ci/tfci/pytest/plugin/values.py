"""Describes objects, without running any of their code."""

import enum
import functools
import re
import types
import weakref
from typing import Any

address = object.__hash__  # `id` is slow, since it raises an audit event.
SCALARS = frozenset(map(address, (type(None), bool, int, float, complex, str, bytes)))
_FUNCTIONS = (types.FunctionType, types.BuiltinFunctionType)
# The instances of these classes are known by their text.
_TEXT_CLASSES = re.compile(
    r"pathlib.*Path|decimal\.Decimal|fractions\.Fraction|builtins\.range|datetime\.timedelta"
    r"|re\.Pattern|torch\.(dtype|device)|numpy\.(dtype.*|bool_?|[a-z]+\d+)"
)
_module_of, name_of, members_of, bases_of, flags_of = (
    type.__dict__[f"__{name}__"].__get__ for name in ("module", "qualname", "dict", "mro", "flags")
)
# A subclass may load all its members when asked for `__dict__`, as those of apipkg do.
_module_attributes = members_of(types.ModuleType)["__dict__"].__get__


class RandomState(int):
    """A digest of the state of a generator of random numbers."""


def attributes(module: Any) -> "dict[str, Any]":
    """Return a module's attributes, without making a lazy module load."""
    if issubclass(type(module), types.ModuleType):
        return _module_attributes(module)  # type: ignore[no-any-return]
    try:
        found: dict[str, Any] = object.__getattribute__(module, "__dict__")
    except AttributeError:
        return {}
    return found


def module_of(kind: Any) -> str:
    """Return the name of the module that defines a class."""
    try:
        name = _module_of(kind)
    except AttributeError:
        return ""
    return name if type(name) is str else ""


def label_of(value: Any, depth: int = 2) -> Any:
    """Return a scalar, or for any other object a tuple that is the same in every run."""
    kind = type(value)
    if address(kind) in SCALARS:
        return "nan" if kind is float and value != value else value
    if issubclass(kind, _FUNCTIONS):
        return "code", str(value.__module__), value.__qualname__
    if issubclass(kind, type):
        return "code", module_of(value), name_of(value)
    if kind is tuple and depth:
        return ("tuple", len(value), *(label_of(each, depth - 1) for each in value[:20]))
    if kind is types.MethodType:
        return label_of(value.__func__)
    if kind is types.ModuleType:
        return "module", value.__dict__.get("__name__")
    if kind is RandomState:
        return "random", int(value)
    if issubclass(kind, enum.Enum):
        return "member", name_of(kind), vars(value).get("_name_")
    if issubclass(kind, weakref.ref):
        return "weak", label_of(weakref.ref.__call__(value), 0)
    label = "object", module_of(kind), name_of(kind)
    return str(value) if _is_text(label) else label


@functools.lru_cache(None)
def _is_text(label: "tuple[str, ...]") -> bool:
    return bool(_TEXT_CLASSES.fullmatch(".".join(label[1:])))


def origin_of(label: Any) -> str:
    """Return the module that defines a value or its class."""
    if type(label) is not tuple or not label:
        return ""
    if label[0] == "weak":
        return origin_of(label[1])
    return label[1] if label[0] in ("code", "object") else ""


def is_anonymous(label: Any) -> bool:
    """Return whether a label stands for any instance of some class, and not for one value."""
    return type(label) is tuple and (label[:1] == ("object",) or any(map(is_anonymous, label)))

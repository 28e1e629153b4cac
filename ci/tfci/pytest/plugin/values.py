"""Describes objects, without running any of their code."""

import enum
import types
from typing import Any

address = object.__hash__  # `id` is slow, since it raises an audit event.
SCALARS = frozenset(map(address, (type(None), bool, int, float, complex, str, bytes)))
_FUNCTIONS = (types.FunctionType, types.BuiltinFunctionType)
# The classes of these modules, with these endings, are known by their text.
_TEXT_MODULES = ("pathlib", "pathlib._local", "decimal", "torch", "numpy")
_TEXT_CLASSES = ("Path", "Decimal", "dtype", "device", "32", "64")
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
    module, name = module_of(kind), name_of(kind)
    if module in _TEXT_MODULES and name.endswith(_TEXT_CLASSES):
        return str(value)
    return "object", module, name


def origin_of(label: Any) -> str:
    """Return the module that defines a value or its class."""
    return label[1] if type(label) is tuple and label[0] in ("code", "object") else ""

# SPDX-License-Identifier: Apache-2.0
"""The public API is what golden.txt says. `UPDATE_GOLDENS=1 bazel run` of this test rewrites it."""

import difflib
import enum
import inspect
import os
from pathlib import Path

import pytest

import tensorlet

GOLDEN = Path("tools/api/golden.txt")


def is_ours(thing):
    return (getattr(thing, "__module__", None) or "").startswith("tensorlet")


def signature(function):
    """Without annotations, whose spelling depends on the version of Python."""
    parameters = inspect.signature(function).parameters.values()
    return str(inspect.Signature([p.replace(annotation=p.empty) for p in parameters]))


def members(owner):
    if inspect.ismodule(owner):
        own = (n for n, v in vars(owner).items() if is_ours(v) or isinstance(v, int))
        names = getattr(owner, "__all__", None) or [n for n in own if not n.startswith("_")]
        return {name: getattr(owner, name) for name in names}
    if issubclass(owner, enum.Enum):
        return dict(owner.__members__)
    found = {
        n: v for base in reversed(owner.__mro__) if is_ours(base) for n, v in vars(base).items()
    }
    found.pop("__replace__", None)  # Python 3.13 gives one to dataclasses and named tuples.
    return {
        name: value
        for name, value in found.items()
        if not name.startswith("_") or (name.endswith("__") and inspect.isfunction(value))
    }


def describe(name, thing):
    if inspect.isclass(thing):
        bases = [base.__name__ for base in thing.__bases__ if not base.__name__.startswith("_")]
        yield f"class {name}({', '.join(bases)})"
    if inspect.isclass(thing) or inspect.ismodule(thing):
        for member, value in sorted(members(thing).items()):
            yield from describe(f"{name}.{member}", value)
    elif isinstance(thing, classmethod | staticmethod):
        yield f"{type(thing).__name__} {name}{signature(thing.__func__)}"
    elif inspect.isfunction(thing):
        yield f"def {name}{signature(thing)}"
    elif isinstance(thing, int | str) and not isinstance(thing, enum.Enum):
        yield f"{name} = {thing!r}"
    else:
        yield f"{name}: {type(thing).__name__}"


def test_the_api_is_the_golden_one():
    actual = list(describe("tf", tensorlet))
    if os.environ.get("UPDATE_GOLDENS"):
        Path(os.environ["BUILD_WORKSPACE_DIRECTORY"], GOLDEN).write_text("\n".join(actual) + "\n")
    golden, findings = GOLDEN.read_text().splitlines(), []
    for kind, start, end, first, last in difflib.SequenceMatcher(a=golden, b=actual).get_opcodes():
        if kind != "equal":
            findings += [f"{GOLDEN}:{at + 1}: gone: {golden[at]}" for at in range(start, end)]
            findings += [f"{GOLDEN}:{start + 1}: new: {line}" for line in actual[first:last]]
    if findings:
        pytest.fail("\n".join(findings), pytrace=False)

# SPDX-License-Identifier: Apache-2.0
"""Loads plugins: shared libraries of ops, kernels, devices and filesystems."""

import errno
import os
import re
import sys
from pathlib import Path
from types import SimpleNamespace

from tensorlet.python.client.c_api import library, strings
from tensorlet.python.errors.errors import OpError
from tensorlet.python.plugins.raw_ops import op_function

# Not resolved, for the sake of runfiles, where this file is a link.
_PACKAGE = Path(__file__).parents[2]
_LIBRARY_NAME = re.compile(r"[^.].*\.so(\.\d+)*")


def load_library(library_location: str | os.PathLike[str]) -> None:
    """Loads a plugin, or in order of name every *.so in a folder.

    Raises OSError if there is no such path, and RuntimeError if a library cannot be loaded.
    """
    if not os.path.isdir(library_location):
        _load(library_location)
        return
    for path in sorted(Path(library_location).iterdir()):
        if _LIBRARY_NAME.fullmatch(path.name) and not path.is_dir():
            _load(path)


def load_op_library(library_filename: str | os.PathLike[str]) -> SimpleNamespace:
    """Loads a plugin, and gives a function for each of its ops: `zero_out` for ZeroOut."""
    words = re.compile(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z0-9])(?=[A-Z][a-z])")
    ops = _load(library_filename)
    return SimpleNamespace(**{words.sub("_", op).lower(): op_function(op) for op in ops})


def register_filesystem_plugin(plugin_location: str | os.PathLike[str]) -> None:
    _load(plugin_location)


def load_installed_plugins() -> None:
    """Loads the package's own core/kernels, and then each tensorlet-plugins in site-packages."""
    sites = [Path(p) for p in sys.path if Path(p).name in ("site-packages", "dist-packages")]
    # The package's parent is for `pip install --target`.
    others = [site / "tensorlet-plugins" for site in (*sites, _PACKAGE.parent)]
    for folder in _PACKAGE / "core" / "kernels", *others:
        if folder.is_dir():
            load_library(folder)


def _load(path: str | os.PathLike[str]) -> list[str]:
    if not os.path.exists(path):
        raise FileNotFoundError(errno.ENOENT, "No such plugin", os.fspath(path))
    try:
        # The loader knows a library by its name, which must not depend on the working folder.
        return strings(library.TL_LoadLibrary, os.fsencode(Path(path).absolute()))
    except OpError as error:
        raise RuntimeError(error.message) from None

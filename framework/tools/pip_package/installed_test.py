# SPDX-License-Identifier: Apache-2.0
"""With a wheel under test, a test imports what pip installed and none of the sources."""

import sys
from importlib.metadata import distributions
from pathlib import Path

import tensorlet
from tensorlet.python.client import c_api


def test_all_that_is_imported_is_what_pip_installed():
    found = list(distributions(path=[str(Path(tensorlet.__file__).parents[1])]))
    assert found, "this is the source tree: pass --repo_env=WHEEL_UNDER_TEST=PATH"
    (installed,) = found
    assert installed.read_text("INSTALLER").strip() == "pip"
    assert tensorlet.__version__ == installed.version

    # Runfiles are links. They must all lead to where pip wrote.
    folder = Path(tensorlet.__file__).resolve().parents[1]
    assert folder.name == "site-packages"
    recorded = {folder / file for file in installed.files}
    modules = [module for name, module in sys.modules.items() if name.split(".")[0] == "tensorlet"]
    loaded = [c_api.library._name, *filter(None, (module.__file__ for module in modules))]
    assert {Path(file).resolve() for file in loaded} <= recorded

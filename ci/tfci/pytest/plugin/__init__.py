"""tfci's pytest plugin.

tfci copies this package into a folder on a step's PYTHONPATH (see `injection.py`). It runs in the
project's Python, so it imports nothing of tfci and keeps to the syntax of Python 3.6.

An environment variable names a folder for the step. tfci writes `settings.json` there, and the
plugin writes all that it has to report. A `run` or `command` step gets only the quarantine, and the
check for an early exit.
"""

import json
import os
import sys
from typing import Any

import pytest

from .choosing import ChoosingPlugin
from .early_exit import EarlyExitPlugin
from .quarantine import QuarantinePlugin
from .recording import RecordingPlugin
from .reporting import ReportingPlugin
from .stopping import StoppingPlugin
from .watching import Watcher

_FOLDER = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))
_STEP_VARIABLE = "_TFCI_PYTEST_PLUGIN"  # Set only for a pytest that the step itself starts.
_VARIABLES = (_STEP_VARIABLE, "PYTHONPATH")
_WORKER_KEY = "tfci_step_folder"


def _read_settings(folder: "str | None") -> Any:
    """Return a step's settings, or None if this pytest is not the step's own."""
    if not folder:
        return None
    try:
        with open(os.path.join(folder, "settings.json"), encoding="utf-8") as file:
            settings = json.load(file)
    except OSError:  # This pytest has outlived its step, or is a worker on another machine.
        return None
    # Any other value comes from a test whose own pytest did not load the plugin.
    own = os.environ.get("PYTEST_CURRENT_TEST") in (None, settings["inherited_test"])
    return settings if own else None


def _start_watching() -> "Watcher | None":
    """Start to record dependencies now, before other plugins and `conftest.py` are imported."""
    folder = os.environ.get(_STEP_VARIABLE, "")
    step = (_read_settings(folder) or {}).get("step")
    if step and step["record"] and sys.version_info >= (3, 8):
        return Watcher(folder, step["unwatched"], step["credentials"])
    return None


_WATCHER = _start_watching()


@pytest.hookimpl(tryfirst=True)
def pytest_load_initial_conftests(early_config: Any) -> None:
    """Hide the plugin from any pytest that the tests start, until this one ends."""
    early_config.tfci_step_folder = os.environ.get(_STEP_VARIABLE)
    hidden = {name: os.environ.pop(name) for name in _VARIABLES if name in os.environ}
    early_config.add_cleanup(lambda: os.environ.update(hidden))
    if "PYTHONPATH" in hidden:
        others = [entry for entry in hidden["PYTHONPATH"].split(os.pathsep) if entry != _FOLDER]
        if others:
            os.environ["PYTHONPATH"] = os.pathsep.join(others)
    if _FOLDER in sys.path:
        sys.path.remove(_FOLDER)
        early_config.add_cleanup(lambda: sys.path.append(_FOLDER))


def pytest_configure(config: Any) -> None:
    """Register the parts that the step asks for."""
    is_worker = hasattr(config, "workerinput")
    if is_worker:
        folder = config.workerinput.get(_WORKER_KEY)
    else:
        folder = getattr(config, "tfci_step_folder", None)
    settings = _read_settings(folder)
    # A `run` step's cases come from a JUnit file, so without one nothing can be forgiven.
    if not settings or not (settings["step"] or is_worker or config.getoption("xmlpath", None)):
        return
    if settings["step"] and not hasattr(pytest, "version_tuple"):  # It is new in 7.0.
        raise pytest.UsageError(f"a pytest step needs pytest 7 or later, not {pytest.__version__}.")
    register, step = config.pluginmanager.register, settings["step"]
    register(_WorkerSetup(folder, bool(step)), "tfci-workers")
    if settings["entries"]:
        register(QuarantinePlugin(config, folder, settings), "tfci-quarantine")
    if step:
        choosing = ChoosingPlugin(config, step)
        register(choosing, "tfci-choosing")
        register(ReportingPlugin(config, folder, choosing.facts), "tfci-reporting")
        if step["stop"] is not None and not is_worker:
            register(StoppingPlugin(config, step["stop"]), "tfci-stopping")
        if _WATCHER:
            changed = step["selection"]["changed"] if step["selection"] else []
            register(RecordingPlugin(config, folder, _WATCHER, changed), "tfci-recording")
    elif not is_worker:  # xdist fails a session whose worker exits early.
        register(EarlyExitPlugin(folder), "tfci-early-exit")


class _WorkerSetup:
    """Enables the plugin in xdist's workers."""

    def __init__(self, folder: str, early: bool) -> None:
        self._folder = folder
        self._early = early

    @pytest.hookimpl(optionalhook=True)
    def pytest_xdist_setupnodes(self) -> None:
        """Let workers find the settings as they import the plugin. This process runs no test."""
        if self._early:
            os.environ[_STEP_VARIABLE] = self._folder

    @pytest.hookimpl(optionalhook=True)
    def pytest_configure_node(self, node: Any) -> None:
        """Give a worker the step's folder."""
        node.workerinput[_WORKER_KEY] = self._folder

"""Chooses a step's tests before pytest starts, and keeps their dependencies once it has ended."""

import hashlib
import os
from collections.abc import Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from tfci import git
from tfci.config.project import CONFIG_NAME, Project
from tfci.engine.changes import Changes, settings_files
from tfci.engine.context import RunContext
from tfci.engine.identity import is_login
from tfci.engine.named_files import NamedFiles
from tfci.engine.narrowing import Helper, Narrowing
from tfci.engine.planner import Planner
from tfci.engine.process import ProcessResult
from tfci.engine.steps import Step
from tfci.errors import UsageError
from tfci.history import dependencies
from tfci.junit.model import XmlCase
from tfci.pytest.events import Collection, Session
from tfci.pytest.selection import record as records
from tfci.pytest.selection.affected import Affected, Change
from tfci.pytest.selection.leftovers import Leftovers
from tfci.pytest.selection.ranking import CALLS_FILE, NEW_OR_FAILED, rank_tests
from tfci.pytest.selection.state import Surroundings, credential_names, probe, tree_digests
from tfci.pytest.selection.variables import may_vary
from tfci.python.plan import Install
from tfci.settings.variables import DECLARED
from tfci.util.plurals import plural

if TYPE_CHECKING:
    from tfci.python.environment import Python

_PYTEST_VARIABLES = ("PYTEST_ADDOPTS", "PYTEST_PLUGINS", "PYTEST_DISABLE_PLUGIN_AUTOLOAD")
_NO_RECORD = "the history has no record of a full run of this step with these settings"


class Selector(NamedTuple):
    """What is known of a step's selection before the step runs."""

    project: Project
    key: str  # Equal for steps whose tests have the same dependencies, in any job or checkout.
    exports: Mapping[str, str]  # Those of the earlier steps.
    changes: Changes | None = None  # None unless the job keeps to what changed.
    helpers: Sequence[Helper] = ()

    @classmethod
    def plan(
        cls, planner: Planner, arguments: Sequence[str], install: Install | None
    ) -> "Selector":
        """Return the selector of a step. Of tfci's own settings, only Python's can matter."""
        settings, exports = planner.settings, dict(planner.defined)
        variables = {k: v for k, v in settings.values.items() if k not in DECLARED}
        variables |= {name: planner.variable(name) for name in (*_PYTEST_VARIABLES, "PYTHONPATH")}
        variables |= {"TFCI_PYTHON_VERSION": settings.values["TFCI_PYTHON_VERSION"], **exports}
        kept = sorted((name, text) for name, text in variables.items() if not is_login(name, text))
        image = planner.where == "container" and settings.values["TFCI_DOCKER_IMAGE"]
        text = ascii((arguments, install and install.describe(), image, kept))
        for folder, name in ((settings.output_dir, "output"), (settings.root, "root")):
            text = text.replace(ascii(str(folder))[1:-1], name)
        return cls(planner.project, hashlib.sha256(text.encode()).hexdigest()[:16], exports)

    def narrow(self, narrowing: Narrowing) -> "Selector":
        """Return the selector with the change, if the job keeps to one."""
        return self._replace(changes=narrowing.changes, helpers=narrowing.helpers)


class SelectorRun:
    """Selects for one run of a step, in the environment that the step has by then."""

    def __init__(
        self, selector: Selector, step: Step, context: RunContext, python: "Python"
    ) -> None:
        self._selector = selector
        self._step = step
        self._context = context
        self._settings = context.settings
        self._python = python
        self._config = selector.project.config.selection
        self.reason_for_all = ""  # These two are known once it has started.
        self.affected: Affected | None = None
        self._unaffected: set[str] = set()
        self._reorder = self._config.reorder
        self._recorded_tree: dict[str, str] | None = None
        self._latest: records.Record | None = None  # What the plugin last recorded.

    def start(self, folder: Path) -> dict[str, object]:
        """Return the plugin's settings for selecting and recording. `folder` is the step's."""
        job, settings, selection = self._context.job, self._settings, None
        if changes := self._selector.changes:
            if not self.affected:
                self.reason_for_all, self.affected = self._compare(folder)
                if self.affected and not self.reason_for_all:
                    self._unaffected = set(self.affected.record.test_files())
                    self._unaffected -= set(self.affected.test_files())
            if self.affected:
                selection = self._selection(self.affected, changes.base.commit)
        wanted = self._config.record and settings.enabled("TFCI_HISTORY_ENABLE")
        if wanted and job and job.code.checkout.commit and not job.scope.partial:
            self._recorded_tree = self._tree
        return {
            "selection": selection,
            "record": self._recorded_tree is not None or bool(self.affected),
            "unwatched": [str(settings.output_dir), str(settings.scratch_dir)],
            "credentials": credential_names(settings.environment),
        }

    def for_every_test(self) -> "SelectorRun":
        """Return a run of the same step that leaves out nothing."""
        selector = self._selector._replace(changes=None)
        return SelectorRun(selector, self._step, self._context, self._python)

    def say_what_ran(self, session: Session) -> None:
        """Add a note that says how many tests were selected."""
        collection = session.collection
        if collection and self._selector.changes:
            reason = self.reason_for_all or collection.needs_all
            ran, total = len(collection.tests), len(collection.tests) + collection.unaffected
            text = f"the change can affect {ran:,} of {plural(total, 'test')}"
            text = f"every test is selected, because {reason}" if reason else text
            self._context.notes.append(f"{self._step.name}: {text}.")

    def tests_to_repeat(self, session: Session) -> list[str]:
        """Return the tests or files that ran without an earlier file's state, with that file."""
        # After a difference in state, every test runs again anyway.
        if not (session.collection and self.affected) or self.state_difference(session):
            return []
        files = Leftovers(
            self.affected, self._latest, session, self._settings.root
        ).files_to_repeat()
        return [*session.collection.to_repeat, *sorted(files)]

    def prepare_to_confirm(self, session: Session) -> bool:
        """Make the next run keep pytest's order, and add the files whose state it uses.

        Return whether it would then differ from the run that has ended.
        """
        if not (session.collection and self.affected):
            return False
        needed = Leftovers(self.affected, self._latest, session, self._settings.root).files_needed()
        self._unaffected -= needed
        self._reorder = False
        return session.collection.reordered or not needed.isdisjoint(session.collection.left_out)

    def state_difference(self, session: Session) -> str:
        """Return why the files that were left out may not pass as they did, or nothing."""
        collection = session.collection or Collection()
        if self.affected and self._latest and collection.left_out:
            reached = records.visible_to(collection.left_out, self._latest.edges)
            for path in self.affected.paths:
                if f"file:{path}" in reached:
                    return f"the tests that were left out can now reach {path}"
        return self._difference(collection, collection.left_out, collection.left_out)

    def prepare_to_keep_order(self, session: Session) -> str:
        """Return why the tests that were moved may not pass in their places, or nothing.

        The next run keeps pytest's order.
        """
        self._reorder = False
        collection = session.collection or Collection()
        return self._difference(collection, collection.moved, collection.files)

    def finish(
        self, folder: Path, session: Session, process: ProcessResult, cases: Mapping[str, XmlCase]
    ) -> None:
        """Read what the plugin recorded. After a full run, leave that in the output folder."""
        collection = session.collection
        self._latest = record = records.read_from_plugin(folder)
        # A run that stopped early would replace a record that covers more.
        whole = session.ended and not session.stop_reason and not process.interrupted_by
        if self._recorded_tree is None or not whole or not collection:
            return
        if collection.only_listed or collection.unaffected:
            return
        if not record:
            self._context.log.say("The tests' dependencies could not be recorded for --base.")
            return
        record.tree = self._recorded_tree
        if surroundings := self._probe(folder, record.nodes_outside_git()):
            passed = {records.key_of(node_id) for node_id, case in cases.items() if not case.red}
            record.passed = sorted(passed.intersection(record.tests))
            record.installed, record.created = surroundings.installed, []
            ignored = self._config.ignore_variables
            record.variables = {
                name: digest
                for name, digest in surroundings.variables.items()
                if not may_vary(name, ignored)
            }
            # A file outside the checkout that is gone by now was a temporary one.
            record.others = {
                node: digest
                for node, digest in surroundings.others.items()
                if digest or not os.path.isabs(node.partition(":")[2])
            }
            output, key = self._settings.output_dir, self._selector.key
            dependencies.write(output, self._context.run_id, key, records.encode(record))

    @cached_property
    def _tree(self) -> dict[str, str]:
        return tree_digests(self._settings)

    @cached_property
    def _named_by_helpers(self) -> list[tuple[str, NamedFiles]]:
        project, variables = self._selector.project, self._settings.environment
        return [
            (helper.name, NamedFiles(project.root, project.workspace, helper.words, variables))
            for helper in self._selector.helpers
        ]

    @cached_property
    def _job_files(self) -> set[str]:
        return {CONFIG_NAME, *settings_files(self._selector.project, self._settings)}

    def _difference(
        self, collection: Collection, readers: Sequence[str], writers: Sequence[str]
    ) -> str:
        """Describe new state that `readers` can see, or a setting of `writers` that was missed."""
        if not (readers and (affected := self.affected)):
            return ""
        if not self._latest:
            return "the state that the selected tests leave could not be read"
        recorded = set(affected.record.test_files())
        unchanged = {file for file in recorded if not affected.path_to_change(file)}
        gone = recorded.difference(collection.files)
        changed = set(self._latest.test_files()) - unchanged
        leaving = affected.state.files_that_leave_settings(changed, self._latest)
        for file in sorted(set(writers).difference(affected.files_that_leave_settings)):
            if file in leaving:
                return f"{file} leaves {leaving[file]} changed, which the changed code now uses"
        unchanged.difference_update(affected.test_files())  # A process may run changed code.
        return affected.state.difference(
            self._latest, readers, unchanged, gone, self._settings.root
        )

    def _compare(self, folder: Path) -> tuple[str, Affected | None]:
        """Return why every test must run, if so, and the comparison with the record, if any."""
        changes, settings = self._selector.changes, self._settings
        assert changes
        if changes.base.fallback_reason:
            return changes.base.fallback_reason, None
        if not settings.enabled("TFCI_HISTORY_ENABLE") or not self._config.record:
            return "dependencies are not recorded with these settings", None
        try:
            record = records.newest(dependencies.load(settings.history_file, self._selector.key))
        except UsageError as error:
            return error.problem.rstrip("."), None
        if not record:
            return _NO_RECORD, None
        if not (surroundings := self._probe(folder, list(record.others))):
            return "the installed packages cannot be listed", None
        at_base = git.files_at(settings.root, changes.base.commit)
        added = set(changes.existing).difference(at_base)
        paths = {*changes.existing, *changes.deleted}
        change = Change(paths, added, self._tree, surroundings, self._other_use)
        affected = Affected(record, change, self._config)
        return affected.reason_for_all, affected

    def _other_use(self, path: str) -> str:
        if path in self._job_files:
            return "it configures the job"
        # A build reads the README too, but only for the package's description.
        if path in self._python.build_inputs and path.endswith(".py"):
            return "the project's build reads it"
        names = (name for name, named in self._named_by_helpers if named.names(path))
        return next((f"the step '{name}' names it" for name in names), "")

    def _probe(self, folder: Path, nodes: Sequence[str]) -> Surroundings | None:
        python = self._step.command_for([self._python.executable])
        return probe(self._context, python, folder, nodes)

    def _selection(self, affected: Affected, base: str) -> dict[str, object]:
        reorder = self._reorder
        tests, files = rank_tests(affected, self._settings.root, base) if reorder else ({}, {})
        return {
            "changed": affected.paths,
            "unaffected": sorted(self._unaffected),
            "leave_settings": affected.files_that_leave_settings,
            "read_written_files": affected.files_that_read_written_files(),
            "passed": affected.record.passed,
            "marked_skip": affected.record.marked_skip,
            "reorder": reorder,
            "ranks": tests,
            "files": files,
            "new_rank": NEW_OR_FAILED,
            "guess_rank": CALLS_FILE,
        }

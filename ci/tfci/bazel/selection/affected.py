"""Finds the targets of a Bazel command that a change can affect. If in doubt, it selects all."""

import os
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from typing import Literal, NamedTuple, TypeVar

from tfci.bazel import command
from tfci.bazel import constants as bazel
from tfci.bazel.query import Target
from tfci.bazel.selection import flags, outside, repositories, starlark, triggers
from tfci.bazel.selection.base import BaseCommit
from tfci.bazel.selection.client import Client, QueryError
from tfci.bazel.selection.expanded_job import ExpandedJob
from tfci.bazel.selection.impact import Impact
from tfci.bazel.selection.owners import Owners
from tfci.bazel.selection.snapshot import take_snapshot
from tfci.bazelrc import BUILD_FILES, ROOT_FILES, Bazelrc
from tfci.config.globs import INERT_IF_UNOWNED, matcher
from tfci.engine.changes import Changes, aliases, outside_checkout_error
from tfci.engine.narrowing import Narrowing
from tfci.engine.process import Where
from tfci.util.plurals import plural

_T = TypeVar("_T")
_ONLY_INERT = "only inert files changed"
_STARLARK = (
    *(*ROOT_FILES, "WORKSPACE.bzlmod", "*.MODULE.bazel", "MODULE.bazel.lock", "VENDOR.bazel"),
    *("*.bzl", "*.scl", ".bazelignore"),
)
_is_starlark = matcher(_STARLARK)  # Bazel loads these, so `selection.inert` cannot hide them.
_is_definition = matcher([*_STARLARK, *BUILD_FILES])
# A repository rule may link to such a file, and Bazel does not record that.
_is_template = matcher(["*.bzl.*", "*.BUILD", "*.BUILD.*", "BUILD.*"])


class Selection(NamedTuple):
    """The targets to run, and why."""

    mode: Literal["all", "some", "none"]
    reason: str
    tests: Sequence[Target] = ()
    builds: Sequence[Target] = ()  # Targets that are built but are not tests.
    deterministic: bool = True  # Whether every machine with these commits selects the same.


class Selector:
    """Selects among the targets of one Bazel command, with queries that run where it would."""

    def __init__(self, job: command.BazelCommand, where: Where, narrowing: Narrowing) -> None:
        self._project = project = narrowing.project
        self._settings = settings = narrowing.settings
        self._helpers = narrowing.helpers
        environment = settings.environment if where == "host" else None
        rc = Bazelrc(project.workspace, job.startup, environment)
        self.job, self._is_complete = ExpandedJob.of(job, where, narrowing, rc), False
        inert = project.config.selection.inert
        self._is_inert = matcher(inert)
        self._is_inert_if_unowned = matcher([*INERT_IF_UNOWNED, *inert])
        self.impact: Impact | None = None  # Set by `affected`, if it had to ask Bazel.

    def all_targets(self) -> Selection:
        """Return all of the command's targets, in mode `some` if they can be listed."""
        try:
            job = self.impact.graph.job if self.impact else self._ask(ExpandedJob.list_targets)
        except QueryError as error:
            return Selection("all", f"the targets cannot be listed: {error}", deterministic=False)
        return self._classify(job.targets)

    def analysis_error(self) -> str:
        """Return why Bazel would refuse the whole job, or an empty string."""
        try:
            self._ask(ExpandedJob.check_analysis)
        except QueryError as error:
            return str(error)
        return ""

    def affected(self, changes: Changes) -> Selection:
        """Return the targets that `changes` can affect."""
        if changes.base.fallback_reason:
            return Selection("all", changes.base.fallback_reason, deterministic=False)
        selection = self._affected_by_project(changes)
        if selection.mode == "all":
            return selection
        try:
            reason = self._outside_change(changes.base.commit)
        except QueryError as error:
            reason = f"the query failed: {error}"
        return Selection("all", reason, deterministic=False) if reason else selection

    def _outside_change(self, commit: str) -> str:
        """Return a reason if the job uses a changed file of the repository around the project."""
        project, effective = self._project, self.job.command.effective
        if not (changed := outside.changed_files(project.root, commit)):
            return ""
        used = outside.configuration_files(project, self._settings, self.job.rc, effective)
        if reason := outside.first_used(project.root, changed, used) or self.job.unanalysable:
            return reason
        self.impact = self.impact or Impact(self._ask(ExpandedJob.analyse), project.root, [])
        return outside.first_used(project.root, changed, outside.inputs(self.impact.graph))

    def _affected_by_project(self, changes: Changes) -> Selection:
        project, settings, effective = self._project, self._settings, self.job.command.effective
        by_file = self._changed_paths(changes)
        paths = sorted(set().union(*by_file.values()))
        if not paths:
            return Selection("none", "nothing changed")
        if reason := (
            triggers.configuration_change(project, settings, self.job.rc, paths)
            or triggers.helper_input_change(project, settings, self._helpers, paths)
        ):
            return Selection("all", reason)
        if not (relevant := [p for p in paths if _is_starlark(p) or not self._is_inert(p)]):
            return Selection("none", _ONLY_INERT)
        if reason := self.job.unanalysable or self._hidden_input(relevant):
            return Selection("all", reason)

        owners = Owners(project, changes.base.commit)
        named = repositories.named_by_definitions(project, effective, relevant)
        in_bazel = named | {p for p in relevant if _is_definition(p) or owners.may_be_input(p)}
        if reason := self._unowned(by_file, in_bazel):
            return Selection("all", reason)
        if not in_bazel:
            return Selection("none", _ONLY_INERT)
        try:
            selection = self._from_graph(changes, by_file, relevant, named, owners)
        except QueryError as error:
            return Selection("all", f"the query failed: {error}", deterministic=False)
        if selection.mode == "none" and (reason := self._read_by_program(relevant)):
            return Selection("all", reason, deterministic=selection.deterministic)
        return selection

    def _from_graph(
        self,
        changes: Changes,
        by_file: Mapping[str, set[str]],
        paths: Sequence[str],
        named: set[str],
        owners: Owners,
    ) -> Selection:
        """Return the targets that depend on `paths`, of which repositories use `named`."""
        definitions = named | set(filter(_is_definition, paths))
        graph = self._ask(ExpandedJob.analyse, paths)
        # By now the job has the bazelrc files of its image too, which may name a changed file.
        if reason := (
            triggers.configuration_change(self._project, self._settings, self.job.rc, paths)
            or self._hidden_input(paths)
        ):
            return Selection("all", reason)
        self.impact = impact = Impact(graph, self._project.root, paths)
        targets = impact.graph.job.targets
        if not (
            targets
            if self.job.written.verb == "build"
            else any(map(self.job.filters.is_tested, targets))
        ):
            return Selection("all", "the job's patterns and filters match nothing to run")
        deleted = set(filter(owners.is_deleted, paths))
        owned = definitions | impact.sources | set(filter(owners.is_ignored, paths))
        doubtful = [p for p in set(paths) - owned - deleted if not self._is_inert_if_unowned(p)]
        owned |= owners.source_files(self.job.client, doubtful)
        read, reads_are_known = impact.repository_inputs()
        # Only a server that has fetched a repository knows its inputs, so servers can disagree.
        deterministic = not self._unowned(by_file, owned | deleted)
        owned |= read
        if reason := self._unowned(by_file, owned | deleted):
            return Selection("all", reason)

        reshaping = definitions or read or any(map(_is_template, paths))
        globbable = (path for path in paths if owners.may_be_input(path))
        if reshaping or any(map(owners.came_or_went, globbable)) or not reads_are_known:
            maybe_read = named | read if reads_are_known else paths
            try:
                self._compare_with_base(impact, changes.base.commit, paths, maybe_read)
            except QueryError as error:
                reason = f"the base commit cannot be analysed: {error}"
                return Selection("all", reason, deterministic=False)
            self.job.check_analysis(graph.client)
        owned |= impact.sources
        if reason := self._unowned(
            by_file, owned | set(filter(owners.was_listed, deleted - owned))
        ):
            return Selection("all", reason, deterministic=deterministic)
        return self._classify(impact.targets())._replace(deterministic=deterministic)

    def _compare_with_base(
        self, impact: Impact, commit: str, paths: Sequence[str], read: Collection[str]
    ) -> None:
        """Add what differs from the base to `impact`. Repositories may read those in `read`."""
        job, root = self.job, self._project.root.resolve()
        words = [*job.client.startup, *flags.without_reporting(job.command.effective)]
        words += job.client.loading_flags
        words += (str(line[:3]) for line in job.rc.conditional)
        same_code = starlark.with_same_code(root, commit, (p for p in paths if p not in read))
        base = BaseCommit(
            impact.graph,
            commit,
            job.rc.files,
            [*words, *job.command.patterns],
            [root / path for path in same_code],
        )
        before = base.snapshot(job.analyse, [root / path for path in paths])
        impact.compare(before, take_snapshot(impact.graph, [base.checkout]))

    def _ask(self, question: Callable[[ExpandedJob, Client], _T], paths: Sequence[str] = ()) -> _T:
        """Return Bazel's answer for the checkout, in which `paths` have changed."""
        if not self._is_complete:  # This starts the container, which many changes do not need.
            self.job, self._is_complete = self.job.completed(), True
        try:
            return question(self.job, self.job.client)
        except QueryError as error:
            # Do without a stale lock file that the job would update, unless the change edits it.
            is_strict = command.last_value(self.job.command.effective, "lockfile_mode") == "error"
            is_edited = any(path.endswith("MODULE.bazel.lock") for path in paths)
            if "--lockfile_mode" not in str(error) or is_strict or is_edited:
                raise
        self.job = self.job._replace(client=self.job.client.without_lockfile())
        return question(self.job, self.job.client)

    def _changed_paths(self, changes: Changes) -> dict[str, set[str]]:
        """Return each changed file with all the paths that lead to it."""
        workspace = os.path.normpath(self._project.workspace)
        for path in changes.outside_checkout:
            in_workspace = (self._project.root / path).is_relative_to(workspace)
            if in_workspace and not self._is_inert_if_unowned(path):
                raise outside_checkout_error(path, "list it under selection.inert")
        named = [*changes.existing, *changes.deleted]
        return aliases(self._project.root, named) if named else {}

    def _hidden_input(self, paths: Collection[str]) -> str:
        """Return a reason if a path may affect the build without being a target."""
        conditional = [word for line in self.job.rc.conditional for word in line.arguments]
        words = [*self.job.command.effective, *map("=".join, command.split(conditional)[0])]
        return triggers.hidden_input_change(self._project, words, paths)

    def _unowned(self, by_file: Mapping[str, set[str]], owned: Collection[str]) -> str:
        """Return a reason if a changed file is neither owned nor inert, or else an empty string."""
        for name, paths in by_file.items():
            if not any(p in owned for p in paths) and not all(
                map(self._is_inert_if_unowned, paths)
            ):
                return f"no target owns {name}, and it is not in selection.inert"
        return ""

    def _read_by_program(self, relevant: Sequence[str]) -> str:
        """Return a reason if a step of the job, which could read any file, must still run."""
        for helper in (helper for helper in self._helpers if helper.is_program):
            for path in (path for path in relevant if not self._is_inert_if_unowned(path)):
                return f"the step '{helper.name}' may read {path}, which is not in selection.inert"
        return ""

    def _classify(self, targets: Iterable[Target]) -> Selection:
        """Split some of the job's targets into those that are tested and those that are built."""
        tests: list[Target] = []
        builds: list[Target] = []
        for target in targets:
            (tests if self.job.filters.is_tested(target) else builds).append(target)
        if not tests and not builds:
            return Selection("none", "no target of the job depends on what changed")
        for target in (*tests, *builds):
            # In a target file, non-ASCII text depends on Bazel's locale, and `#` starts a comment.
            if not target.label.isascii() or "#" in target.label:
                label = bazel.decode_path(target.label)
                return Selection("all", f"{label} cannot safely be passed to Bazel")
        counts = f"{plural(len(tests), 'test')} and {plural(len(builds), 'other target')}"
        return Selection("some", f"the change can affect {counts}", tests, builds)

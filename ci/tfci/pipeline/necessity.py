"""Decides which entries a change needs, from their stages' `files`. Any doubt means needed."""

import os
import re
from collections.abc import Collection, Sequence
from pathlib import Path

from tfci import git
from tfci.config.globs import matcher
from tfci.config.locations import Finding, location_of
from tfci.config.pipelines import Entry
from tfci.config.project import CONFIG_NAME
from tfci.engine.changes import changes_since, settings_files, through_links
from tfci.engine.plan import Plan
from tfci.pipeline.plan import Pipeline
from tfci.settings.model import Settings
from tfci.util import console
from tfci.util.files import read_text
from tfci.util.plurals import name_some


class Necessity:
    """Compares the entries of a pipeline with the change. Every machine gets the same answer.

    A push's base depends on the machine's history, so it counts as doubt.
    """

    def __init__(self, pipeline: Pipeline) -> None:
        self._pipeline = pipeline
        self._changed: dict[str, set[str] | None] = {}  # By base.
        self._usable: dict[str, bool] = {}  # By stage.

    def is_needed(self, entry: Entry, plan: Plan | None = None) -> bool:
        """Return whether the entry must run. Without its plan, this may evaluate its layers."""
        pipeline = self._pipeline
        if not entry.files or pipeline.scope.fix:  # A fix may change any file.
            return True
        settings = plan.settings if plan else pipeline.loader_for(entry).settings(entry.job)
        if not (commit := pipeline.base(settings).commit):
            return True
        if commit not in self._changed:
            self._changed[commit] = self._changed_paths(settings)
        changed = self._changed[commit]
        return (
            changed is None
            or any(map(matcher(entry.files), changed))
            or self._configures(entry, settings, changed)
            or not self._has_usable_globs(entry, changed)
        )

    def _changed_paths(self, settings: Settings) -> set[str] | None:
        """Return the changed paths, without the reports of any entry.

        Return None if one is or was a submodule or a link, which may stand for any file.
        """
        pipeline, root = self._pipeline, settings.root
        changes = changes_since(pipeline.settings, pipeline.base(settings))
        paths = {*changes.existing, *changes.deleted}
        outputs = [*pipeline.scope.outputs, *settings.output_paths]
        outputs = [output for output in outputs if not root.is_relative_to(output)]
        if written := {p for p in paths if any(map(Path(root, p).is_relative_to, outputs))}:
            paths -= written.intersection(changes.existing) - git.tracked(root, ".")
        opaque = {*changes.submodules, *changes.links}
        if any(path in opaque or (root / path).is_dir() for path in paths):
            return None
        return through_links(root, paths)

    def _configures(self, entry: Entry, settings: Settings, changed: Collection[str]) -> bool:
        """Return whether tfci.yaml changed, or a layer of the entry, or a file that one names."""
        project = self._pipeline.project
        files = settings_files(project, settings)
        files |= {project.location(project.envs_dir / layer).file for layer in entry.layers}
        text = "\n".join(read_text(project.root / file) for file in files - {CONFIG_NAME})
        named = set(re.findall(r"[\w.+-]+", re.sub(r"(?m)^\s*#.*", "", text)))
        return any(
            path == CONFIG_NAME or path in files or os.path.basename(path) in named
            for path in changed
        )

    def _has_usable_globs(self, entry: Entry, changed: Collection[str]) -> bool:
        """Warn of each glob that matches no file, and return whether any matches one."""
        if entry.stage not in self._usable:
            paths = [
                *through_links(root := self._pipeline.settings.root, git.files(root)),
                *changed,
            ]
            globs = [glob for glob in entry.files if not glob.startswith("!")]
            unused = [glob for glob in globs if not any(map(matcher([glob]), paths))]
            self._usable[entry.stage] = usable = len(unused) < len(globs)
            for glob in unused:
                problem = f"{glob} matches no file{'' if usable else f', so {entry.stage} runs'}."
                hint = "Correct it or remove it. Globs have the syntax of .gitignore."
                console.warn(Finding(problem, hint, location_of(glob)))
        return self._usable[entry.stage]


def why_not_needed(entry: Entry) -> str:
    """Return what the reports say of an entry that is not needed."""
    return f"not needed, since the change touches none of its files ({name_some(entry.files)})"


def needed_entries(pipeline: Pipeline) -> Sequence[Entry]:
    """Return the entries that get a job on a CI service, and name the others on stderr.

    Each one's `needs` are all those whose reports decide whether it runs.
    """
    necessity = Necessity(pipeline)
    needed: dict[str, Entry] = {}
    stands_for: dict[str, tuple[str, ...]] = {}
    for entry in pipeline.entries:
        needs = tuple(dict.fromkeys(each for need in entry.needs for each in stands_for[need]))
        if necessity.is_needed(entry):
            level = max((needed[need].level + 1 for need in needs), default=0)
            needed[entry.id] = entry._replace(needs=needs, level=level)
            hides_failures = entry.always or entry.optional
            stands_for[entry.id] = (*needs, entry.id) if hides_failures else (entry.id,)
        else:
            console.echo(f"{entry.id} is {why_not_needed(entry)}.", err=True)
            stands_for[entry.id] = needs
    return list(needed.values())

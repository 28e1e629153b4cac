"""The shape of `tfci.yaml`. Its JSON Schema and reference page are generated from here."""

import datetime
from typing import Annotated, Literal

from msgspec import Meta, field

from tfci.config.check_schema import Check
from tfci.config.section import Command, Conditional, Name, Seconds, Section


class Step(Conditional, frozen=True):
    """One step of a job. It has exactly one of `run`, `bazel` and `overlay`."""

    name: Annotated[str, Meta(description="Shown in plans and reports. Default: `step N`.")] = ""
    run: Annotated[
        str, Meta(description="A script for `bash -euo pipefail`, run in the checkout.")
    ] = ""
    bazel: Annotated[
        str, Meta(description="Bazel's verb and arguments, run in the workspace with no shell.")
    ] = ""
    overlay: Annotated[
        str,
        Meta(description="A glob of files to lay in the checkout's root until the job ends."),
    ] = ""
    junit: Annotated[
        list[str],
        Meta(description="Globs of the JUnit files that the step writes. Each must find one."),
    ] = []
    timeout: Annotated[Seconds | None, Meta(description="Seconds. Default: no limit.")] = None
    allow_all_skipped: Annotated[bool, Meta(description="Pass even if every case was skipped.")] = (
        False
    )
    always: Annotated[bool, Meta(description="Run even after an earlier step failed.")] = False


class Job(Section, frozen=True):
    """A job of the project's own. One named like a built-in job replaces it."""

    description: Annotated[str, Meta(description="One line, for `tfci list`.")] = ""
    steps: Annotated[list[Step], Meta(description="Run in order, until one fails.")] = []


class Arguments(Conditional, frozen=True):
    """More arguments for Bazel."""

    add: Annotated[str, Meta(description="The arguments.")] = ""


class Pycpp(Section, frozen=True):
    """Additions to the built-in pycpp job."""

    before: Annotated[list[Step], Meta(description="Steps before Bazel.")] = []
    args: Annotated[
        list[Arguments], Meta(description="Arguments after `TFCI_BAZEL_COMMON_ARGS`.")
    ] = []
    after: Annotated[list[Step], Meta(description="Steps after Bazel.")] = []
    timeout: Annotated[Seconds | None, Meta(description="Seconds for Bazel.")] = None
    allow_all_skipped: Annotated[bool, Meta(description="Pass even if every case was skipped.")] = (
        False
    )


class Rule(Section, frozen=True):
    """What some layers require of a list. Layer names are globs."""

    layers: Annotated[list[str], Meta(description="The layers that the rule is about.")] = []
    needs: Annotated[
        list[Name], Meta(description="Variables that an earlier layer must have set.")
    ] = []
    after: Annotated[
        list[str], Meta(description="Layers that, if present, must come earlier.")
    ] = []
    conflicts: Annotated[list[str], Meta(description="Layers that must be absent.")] = []
    needs_config: Annotated[
        str, Meta(description="A config that `.bazelrc` must define, or loading fails.")
    ] = ""


class Envs(Section, frozen=True):
    """Where the layers are, and the rules for them."""

    dir: Annotated[str, Meta(description="The folder of layers.")] = "envs"
    defaults: Annotated[str, Meta(description="The file in it that declares every variable.")] = (
        "ci_default"
    )
    prefix: Annotated[Name, Meta(description="How the project's variables begin.")] = "TFCI_"
    layers: Annotated[
        list[str], Meta(description="Used when neither `--env` nor `$TFCI` is given.")
    ] = []
    variables: Annotated[
        dict[Name, str], Meta(description="Defaults that come before the defaults file's.")
    ] = {}
    undeclared: Annotated[
        Literal["error", "warn"], Meta(description="What using an undeclared variable is.")
    ] = "error"
    inert_commands: Annotated[
        list[Command], Meta(description="Commands that do nothing under `env` and `plan`.")
    ] = []
    optional_configs: Annotated[
        list[str],
        Meta(description="Globs of configs whose absence from `.bazelrc` is only a warning."),
    ] = []
    rules: Annotated[list[Rule], Meta(description="Order and conflicts among layers.")] = []


class Pins(Section, frozen=True):
    """Files whose image digests `tfci docker pin` refreshes."""

    files: Annotated[list[str], Meta(description="Globs, from the checkout's root.")]
    tags: Annotated[
        dict[str, str],
        Meta(
            description="For a digest with no tag: a regular expression for its line, and the tag."
        ),
    ] = {}


class Docker(Conditional, frozen=True):
    """Containers. `when` and `unless` limit where `TFCI_DOCKER_ENABLE=1` takes effect."""

    pins: Annotated[list[Pins], Meta(description="Where digests are pinned.")] = []


class Quarantined(Section, frozen=True):
    """Tests whose failures alone do not fail a job. In its patterns only `*` is special."""

    test: Annotated[str, Meta(description="A pattern for a case's `name` or `classname.name`.")]
    reason: Annotated[str, Meta(description="Why, shown in the reports.")]
    expires: Annotated[datetime.date, Meta(description="The last day, in UTC, that it holds.")]
    target: Annotated[str, Meta(description="A pattern for the Bazel target, or the suite.")] = ""
    jobs: Annotated[list[str], Meta(description="The jobs that run the test. Default: all.")] = []


class Selection(Section, frozen=True):
    """What `--base` makes of some paths. They are globs from the root, as in `.gitignore`."""

    everything: Annotated[list[str], Meta(description="A change here runs every target.")] = []
    inert: Annotated[list[str], Meta(description="A change here affects no target.")] = []


class Config(Section, frozen=True):
    """The configuration of a project. Every key is optional."""

    format: Annotated[Literal[1], Meta(description="The version of this format.")] = 1
    extends: Annotated[
        Literal["tensorflow"] | None,
        Meta(description="A preset to start from. Mappings merge; other values replace its."),
    ] = None
    workspace: Annotated[str, Meta(description="The Bazel root.")] = "."
    envs: Envs = field(default_factory=Envs)
    docker: Docker = field(default_factory=Docker)
    pycpp: Pycpp = field(default_factory=Pycpp)
    jobs: Annotated[dict[str, Job], Meta(description="The project's own jobs, by name.")] = {}
    quarantine: Annotated[list[Quarantined], Meta(description="Failures to forgive.")] = []
    selection: Selection = field(default_factory=Selection)
    checks: Annotated[dict[str, Check], Meta(description="The code checks, by name.")] = {}

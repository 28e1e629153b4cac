"""The schema of `tfci.yaml`. Its JSON Schema and reference page are generated from here."""

import datetime
from typing import Annotated, Literal

from msgspec import Meta, field

from tfci.config.schema.checks import Check
from tfci.config.schema.configure import Configure
from tfci.config.schema.envs import Envs
from tfci.config.schema.hosts import Hosts
from tfci.config.schema.jobs import Job, Pycpp, Step
from tfci.config.schema.pipelines import Pipeline
from tfci.config.schema.release import InstallerWheel, Library, Wheel
from tfci.config.schema.section import Conditional, Name, Section
from tfci.config.schema.verify import Verify


class Pins(Section, frozen=True):
    """Files whose image digests `tfci docker pin` refreshes."""

    files: Annotated[list[str], Meta(description="Globs, relative to the checkout.")]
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

    test: Annotated[
        str,
        Meta(
            description="A pytest node id, or a pattern for a case's `name` or `classname.name`. "
            "A name without `*` must match only one test. `*` with a `target` "
            "covers that whole target."
        ),
    ]
    reason: Annotated[str, Meta(description="The reason, which the reports show.")]
    expires: Annotated[
        datetime.date, Meta(description="The last day, in UTC, on which it applies.")
    ]
    target: Annotated[str, Meta(description="A pattern for the Bazel target, or the suite.")] = ""
    jobs: Annotated[list[str], Meta(description="The jobs that run the test. Default: all.")] = []


class Selection(Section, frozen=True):
    """Paths that `--base` treats specially: globs relative to the checkout, as in `.gitignore`."""

    everything: Annotated[list[str], Meta(description="A change here runs every target.")] = []
    inert: Annotated[
        list[str],
        Meta(
            description="A change here selects nothing. Nor does one to Markdown, `docs/`, a"
            " licence or a file such as `README` that no target owns, unless a `!` glob"
            " excludes it."
        ),
    ] = []
    ignore_variables: Annotated[
        list[str],
        Meta(
            description="Globs of the environment variables that may differ from a `pytest` step's"
            " recorded run, unless the project's Python code reads them."
        ),
    ] = []
    record: Annotated[
        bool,
        Meta(description="Record what a `pytest` step's tests import and read, for `--base`."),
    ] = True
    reorder: Annotated[
        bool,
        Meta(description="Under `--base`, a `pytest` step first runs the tests likeliest to fail."),
    ] = True


class Upload(Section, frozen=True):
    """Additions to the built-in upload job."""

    version: Annotated[
        list[Step],
        Meta(description="A step that prints the version last. Default: the staged version."),
    ] = []
    allow_ignored: Annotated[
        list[str],
        Meta(description="Globs of files that git ignores, and that a release may be built from."),
    ] = []


class Repro(Section, frozen=True):
    """Replacements for layers that upload or need credentials, in runs that must do neither."""

    swap: Annotated[
        dict[str, list[str]],
        Meta(description="For each glob of layers, their replacements. The list may be empty."),
    ] = {}
    swap_in_any: Annotated[
        list[str], Meta(description="Globs of the layers that `any` and `bisect` swap too.")
    ] = []
    hold: Annotated[
        dict[Name, str],
        Meta(description="Overrides that turn off publishing, for the project's own variables."),
    ] = {}


class Script(Section, frozen=True):
    """A script that a preset replaces. A digest ignores comments, blank lines and indentation."""

    job: Annotated[str, Meta(description="The job that runs in its place.")] = ""
    uses: Annotated[list[str], Meta(description="Other scripts here that it runs.")] = []
    digests: Annotated[list[str], Meta(description="The versions that the preset follows.")] = []
    accept: Annotated[
        list[str], Meta(description="Digests of other versions that the job may replace.")
    ] = []


class Config(Section, frozen=True):
    """The configuration of a project. Every key is optional."""

    format: Annotated[Literal[1], Meta(description="The version of this format.")] = 1
    extends: Annotated[
        Literal["tensorflow"] | None,
        Meta(description="A preset to start from. Mappings are merged, other values replaced."),
    ] = None
    scripts: Annotated[
        dict[str, Script], Meta(description="The scripts that the preset replaces, by path.")
    ] = {}
    workspace: Annotated[str, Meta(description="The Bazel root.")] = "."
    envs: Envs = field(default_factory=Envs)
    hosts: Hosts = field(default_factory=Hosts)
    docker: Docker = field(default_factory=Docker)
    pycpp: Pycpp = field(default_factory=Pycpp)
    wheel: Wheel = field(default_factory=Wheel)
    verify: Verify = field(default_factory=Verify)
    installer_wheel: InstallerWheel = field(default_factory=InstallerWheel)
    libtensorflow: Library = field(default_factory=Library)
    upload: Upload = field(default_factory=Upload)
    repro: Repro = field(default_factory=Repro)
    configure: Configure = field(default_factory=Configure)
    pipelines: Annotated[dict[str, Pipeline], Meta(description="Pipelines, by name.")] = {}
    jobs: Annotated[dict[str, Job], Meta(description="The project's own jobs, by name.")] = {}
    quarantine: Annotated[list[Quarantined], Meta(description="Failures to forgive.")] = []
    selection: Selection = field(default_factory=Selection)
    checks: Annotated[dict[str, Check], Meta(description="The code checks, by name.")] = {}

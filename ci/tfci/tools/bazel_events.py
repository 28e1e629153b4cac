"""Reads the build events that Bazel writes as JSON."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote

import msgspec

from tfci.tools.bazel import unmangle


class _Message(msgspec.Struct, rename="camel"):
    """The few fields of build_event_stream.proto that tfci reads. None holds the environment."""


class _Named(_Message):
    id: str = ""
    name: str = ""
    uri: str = ""
    message: str = ""


class _Subject(_Message):
    label: str = ""
    configuration: _Named = msgspec.field(default_factory=_Named)
    run: int = 1
    shard: int = 1
    attempt: int = 1


class _Id(_Message):
    configuration: _Named | None = None
    test_result: _Subject | None = None


class _Started(_Message):
    uuid: str = ""


class _ExitCode(_Message):
    code: int = 0


class _Finished(_Message):
    exit_code: _ExitCode = msgspec.field(default_factory=_ExitCode)


class _Workspace(_Message):
    local_exec_root: str = ""


class _Configuration(_Message):
    mnemonic: str = ""


class _Execution(_Message):
    cached_remotely: bool = False
    exit_code: int = 0


class _TestResult(_Message):
    status: str = "NO_STATUS"
    status_details: str = ""
    cached_locally: bool = False
    test_attempt_duration: str = "0s"
    test_action_output: list[_Named] = []
    execution_info: _Execution = msgspec.field(default_factory=_Execution)


class _Action(_Message):
    success: bool = False
    label: str = ""
    type: str = "action"
    stderr: _Named = msgspec.field(default_factory=_Named)
    failure_detail: _Named = msgspec.field(default_factory=_Named)


class _Event(_Message):
    id: _Id
    children: list[_Id] = []
    started: _Started | None = None
    finished: _Finished | None = None
    workspace_info: _Workspace | None = None
    configuration: _Configuration | None = None
    test_result: _TestResult | None = None
    action: _Action | None = None


class Attempt(NamedTuple):
    status: str  # PASSED, FAILED, TIMEOUT and so on.
    details: str
    exit_code: int  # Always 0 from Bazel 7, which does not report it.
    seconds: float
    cached: bool
    xml: Path | None
    log: Path | None
    remote: bool  # The files may not have been downloaded.


class TestRun(NamedTuple):
    """One shard of one run of a target. It has no attempts if Bazel never got to it."""

    label: str
    part: str  # Such as `shard_1_of_3`, or empty.
    attempts: list[Attempt]


class FailedAction(NamedTuple):
    label: str
    mnemonic: str
    message: str
    stderr: Path | None


@dataclass
class BuildEvents:
    id: str = ""
    exit_code: int | None = None  # None if the events end before the build did.
    tests: list[TestRun] = field(default_factory=list)
    failed_actions: list[FailedAction] = field(default_factory=list)

    def files(self) -> set[Path]:
        """Those that a report may need."""
        attempts = [attempt for run in self.tests for attempt in run.attempts]
        paths = [attempt.xml for attempt in attempts]
        paths += [attempt.log for attempt in attempts if attempt.status != "PASSED"]
        return set(filter(None, paths + [action.stderr for action in self.failed_actions]))

    def move_under(self, folder: Path) -> None:
        def moved(path: Path | None) -> Path | None:
            return path and folder / str(path).lstrip("/")

        for run in self.tests:
            run.attempts[:] = [a._replace(xml=moved(a.xml), log=moved(a.log)) for a in run.attempts]
        self.failed_actions = [a._replace(stderr=moved(a.stderr)) for a in self.failed_actions]


def read_events(path: Path, workspace: Path) -> BuildEvents:
    """What a file of build events says of its last invocation. It may be missing or cut."""
    build = BuildEvents()
    outputs: dict[str, str] = {}
    root = workspace
    # By target and configuration, then run and shard, then attempt.
    tests: dict[tuple[str, str], dict[tuple[int, int], dict[int, _TestResult]]] = defaultdict(dict)
    for event in _decode(path):
        if event.started:  # Bazel starts over by itself after a cache eviction.
            build = BuildEvents(event.started.uuid)
            tests.clear()
        elif event.finished:
            build.exit_code = event.finished.exit_code.code
        elif event.workspace_info:
            root = Path(unmangle(event.workspace_info.local_exec_root))
        elif event.configuration and event.id.configuration:
            outputs[event.id.configuration.id] = event.configuration.mnemonic
        elif (action := event.action) and not action.success:
            message, stderr = action.failure_detail.message, _local(action.stderr.uri)
            build.failed_actions.append(FailedAction(action.label, action.type, message, stderr))
        for announced in (event.id, *event.children):
            if test := announced.test_result:
                runs = tests[unmangle(test.label), test.configuration.id]
                attempts = runs.setdefault((test.run, test.shard), {})
                if event.test_result and announced is event.id:
                    attempts[test.attempt] = event.test_result

    for (label, configuration), runs in sorted(tests.items()):
        logs = workspace / "bazel-testlogs"
        if configuration in outputs:
            logs = root / "bazel-out" / outputs[configuration] / "testlogs"
        build.tests += _test_runs(label, runs, logs)
    return build


def _decode(path: Path) -> Iterator[_Event]:
    if path.is_file():
        decoder = msgspec.json.Decoder(_Event)
        with path.open(encoding="utf-8", errors="replace") as lines:
            for line in lines:
                try:
                    yield decoder.decode(line)
                except msgspec.DecodeError:
                    return


def _test_runs(
    label: str, runs: dict[tuple[int, int], dict[int, _TestResult]], logs: Path
) -> Iterator[TestRun]:
    run_count, shard_count = map(max, zip(*runs, strict=True))
    repository, _, target = label.lstrip("@").partition("//")
    folder = logs / (repository and f"external/{repository}") / target.replace(":", "/").lstrip("/")
    for (run, shard), results in sorted(runs.items()):
        parts = [f"shard_{shard}_of_{shard_count}"] * (shard_count > 1)
        parts += [f"run_{run}_of_{run_count}"] * (run_count > 1)
        part = "_".join(parts)
        attempts = []
        for number, result in sorted(results.items()):
            stem = "test" if number == max(results) else f"test_attempts/attempt_{number}"
            attempts.append(_attempt(result, folder / part / stem))
        yield TestRun(label, part, attempts)


def _attempt(result: _TestResult, stem: Path) -> Attempt:
    """A remote file is named by its hash; if it was downloaded, it lies at `stem`."""
    uris = {output.name: output.uri for output in result.test_action_output}
    xml, log = (
        (_local(uris[name]) or stem.with_suffix(name[4:])) if name in uris else None
        for name in ("test.xml", "test.log")
    )
    return Attempt(
        status=result.status,
        details=result.status_details,
        exit_code=result.execution_info.exit_code,
        seconds=float(result.test_attempt_duration.removesuffix("s")),
        cached=result.cached_locally or result.execution_info.cached_remotely,
        xml=xml,
        log=log,
        remote=any(not uri.startswith("file:") for uri in uris.values()),
    )


def _local(uri: str) -> Path | None:
    if not uri.startswith("file://"):
        return None
    return Path(unmangle(unquote(uri.removeprefix("file://"), errors="surrogateescape")))

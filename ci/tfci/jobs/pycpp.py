"""The continuous job: build and test the Python and C++ targets."""

from collections.abc import Iterator

from tfci.jobs.steps import Planner
from tfci.run.plan import Step

DESCRIPTION = "Build and test the Python and C++ targets with Bazel."


def steps(planner: Planner) -> Iterator[Step]:
    settings, config = planner.settings, planner.project.config.pycpp
    verb = "build" if settings.on("TFCI_PYCPP_SWAP_TO_BUILD_ENABLE") else "test"
    words = [verb, *settings.words("TFCI_BAZEL_COMMON_ARGS")]
    for arguments in filter(settings.allow, config.args):
        words += planner.words(arguments.add)
    prefix = settings.values["TFCI_BAZEL_TARGET_SELECTING_CONFIG_PREFIX"]
    targets = f"--config={prefix}_pycpp_test" if prefix else "//..."

    yield from planner.declared(config.before)
    step = planner.bazel(f"bazel {verb}", words, settings.origin("TFCI_BAZEL_COMMON_ARGS"))
    yield step._replace(
        argv=(*(step.argv or ()), targets),
        timeout=config.timeout,
        allow_all_skipped=config.allow_all_skipped,
    )
    yield from planner.declared(config.after)

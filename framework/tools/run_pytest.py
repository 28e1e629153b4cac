# SPDX-License-Identifier: Apache-2.0
"""Runs pytest as a Bazel test: it writes the XML report, and obeys sharding and --test_filter."""

import os
import sys
from pathlib import Path

import pytest


class Sharding:
    """A pytest plugin that deals the cases out among the shards in turn."""

    def __init__(self, index: int, total: int) -> None:
        self._index = index
        self._total = total

    @pytest.hookimpl(trylast=True)
    def pytest_collection_modifyitems(self, items: list[pytest.Item]) -> None:
        items[:] = items[self._index :: self._total]


def main(arguments: list[str]) -> int:
    environ = os.environ
    sys.path.insert(0, os.getcwd())  # The runfiles: the sources, or the installed wheel.
    options = [
        # Without these two, pytest searches the parent folders for another project's settings.
        f"--config-file={os.devnull}",
        "--confcutdir=.",
        "--rootdir=.",
        "--import-mode=importlib",
        "-pno:cacheprovider",
        "-Werror",
    ]
    if report := environ.get("XML_OUTPUT_FILE"):
        options += [f"--junitxml={report}", "-o", f"junit_suite_name={environ['TEST_TARGET']}"]
    if test_filter := environ.get("TESTBRIDGE_TEST_ONLY"):
        options += ["-k", test_filter]
    plugins = []
    if total := environ.get("TEST_TOTAL_SHARDS"):
        Path(environ["TEST_SHARD_STATUS_FILE"]).touch()
        plugins.append(Sharding(int(environ["TEST_SHARD_INDEX"]), int(total)))

    code = pytest.main(options + arguments, plugins)
    # As in googletest, a filter need not match in every target.
    return 0 if test_filter and code == pytest.ExitCode.NO_TESTS_COLLECTED else code


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))

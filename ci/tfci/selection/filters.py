"""Bazel's tag, size, timeout and language filters."""

import re
from collections.abc import Collection, Sequence

from tfci.tools.bazel_command import last_value
from tfci.tools.bazel_query import Target


def is_tested(target: Target, flags: Sequence[str]) -> bool:
    subjects = {
        "test_tag_filters": target.tags,
        "test_size_filters": [target.size],
        "test_timeout_filters": [target.timeout],
        "test_lang_filters": [target.kind.removesuffix("_test")],
    }
    return target.is_test and all(_passes(last_value(flags, n), has) for n, has in subjects.items())


def is_built(target: Target, flags: Sequence[str]) -> bool:
    """A suite is never named, since it would bring in every test that it lists."""
    switches = [flag for flag in flags if flag.partition("=")[0].endswith("build_tests_only")]
    tests_only = switches and re.fullmatch(r"--build_tests_only(=true|=yes|=1)?", switches[-1])
    wanted = _passes(last_value(flags, "build_tag_filters"), target.tags)
    return wanted and not tests_only and target.kind != "test_suite"


def _passes(filters: str, has: Collection[str]) -> bool:
    """It has none of the excluded words, and one of the others if there are any."""
    words = [word for word in filters.split(",") if word]
    wanted = [word.removeprefix("+") for word in words if not word.startswith("-")]
    excluded = any(word[1:] in has for word in words if word.startswith("-"))
    return not excluded and (not wanted or any(word in has for word in wanted))

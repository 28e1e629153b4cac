"""Helpers that tests import."""

import json
import os
import subprocess
import sys
import time
import xml.etree.ElementTree as ET
from pathlib import Path

import psutil
import pytest

REPOSITORY = Path(__file__).parent.parent
TFCI = [sys.executable, str(REPOSITORY / "ci")]

PASSING = '<testsuite name="s"><testcase classname="c" name="good"/></testsuite>'
FAILING = (
    '<testsuite name="s"><testcase name="bad"><failure message="1 != 2"/></testcase></testsuite>'
)
SKIPPED = '<testsuite name="s"><testcase name="off"><skipped/></testcase></testsuite>'


def missing(reason):
    """In CI a missing service fails its tests; on a user's machine they skip."""
    (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


def result_of(root):
    return json.loads((root / "build_output/result.json").read_text())


def red_cases(root):
    """The message and text of each failure and error in a run's junit.xml."""
    report = ET.parse(root / "build_output/junit.xml")
    return [
        f"{case.get('name')}: {child.get('message')}\n{child.text or ''}"
        for case in report.iter("testcase")
        for child in case
        if child.tag in ("failure", "error")
    ]


def invocations_of(root):
    report = ET.parse(root / "build_output/Bazel_Test_and_Build_Results/sponge_log.xml")
    return list(report.iter("testcase"))


def wait_for(condition, seconds=30):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(0.01)


def alive(pid):
    try:
        return psutil.Process(int(pid)).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def docker(*arguments):
    return subprocess.check_output(["docker", *arguments], text=True).strip()

"""Runs pytest for a step, and again where the first result may not be that of the whole suite."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from tfci.engine import verdict
from tfci.engine.context import RunContext
from tfci.engine.log import Output
from tfci.engine.process import Command, ProcessResult
from tfci.junit.model import XmlCase
from tfci.pytest import injection
from tfci.pytest.cases import cases_of
from tfci.pytest.events import CONFIRMED, Collection, Session
from tfci.pytest.first_failure import first_failure_watcher
from tfci.pytest.selection.run import SelectorRun
from tfci.util.plurals import name_some, plural

_PASSING_CODES = (0, 5)  # With 5, no test was selected.
_TESTS_FAILED, _INTERRUPTED = 1, 2  # xdist reports any early stop as an interrupt.


class Attempt(NamedTuple):
    """One run of pytest."""

    process: ProcessResult
    session: Session
    cases: dict[str, XmlCase]  # By node id.
    settings: Mapping[str, object]  # Those by which the plugin selected and recorded.


class Launch(NamedTuple):
    """How a step starts pytest."""

    command: Callable[[Path], Command]  # It takes the folder of the plugin's files.
    settings: Mapping[str, object]  # The plugin's.
    keeps_skipped_files: bool  # Every shard collects every file, and only the first reports it.
    allow_retries: bool


class Attempts:
    """The runs of pytest that make one run of a step."""

    def __init__(self, context: RunContext, name: str, launch: Launch) -> None:
        self._context = context
        self._name = name
        self._launch = launch
        self._gave_up_selecting = False

    def run(self, selecting: SelectorRun) -> Attempt:
        """Run the step's tests. Under --base, check that selection did not change the result."""
        first = self._once(selecting, announce=self._context.log.is_held_back)
        last = first if self._launch.settings["names"] else self._check(first, selecting)
        if not self._gave_up_selecting:
            selecting.say_what_ran(first.session)
        return last

    def another_shard_has_a_test(self, last: Attempt) -> bool:
        """Return whether some test of the whole step is not skipped. The first such test runs."""
        self._context.log.say("Every test of this shard was skipped. Looking for one that is not.")
        attempt = self._aside(last, Output(), shard=None, stop=[])
        return any(
            test.started and attempt.cases[node].outcome != "skipped"
            for node, test in attempt.session.tests.items()
        )

    def _check(self, first: Attempt, selecting: SelectorRun) -> Attempt:
        """Return the result that the selected tests have among all the others."""
        attempt, failed = first, _failed_tests(first)
        if first.process.exit_code == 0 and (only := selecting.tests_to_repeat(first.session)):
            self._context.log.say("Repeating some tests after the files that leave state for them.")
            repeated = self._aside(first, only=only)
            if verdict.judge_early_end(repeated.process):
                return repeated._replace(cases=first.cases | repeated.cases)
            failed = _failed_tests(repeated)
        standing: dict[str, XmlCase] = {}  # The first failures that no later pass can undo.
        if failed and selecting.prepare_to_confirm(first.session):
            attempt = self._confirm(first, failed, selecting)
            cleared = [node for node in _failed_tests(first) if not attempt.cases[node].red]
            if cleared and not verdict.judge_early_end(attempt.process):
                control = self._repeat_first(first, cleared)
                if verdict.judge_early_end(control.process):
                    return control._replace(cases=first.cases)
                standing = self._unexplained(first, cleared, control)
            else:
                standing = {node: first.cases[node] for node in cleared}
            attempt = attempt._replace(cases=attempt.cases | standing)
            attempt = self._match_reports(first, attempt, selecting)
            standing = _red_cases(attempt)
        if attempt.process.exit_code in _PASSING_CODES:
            attempt = self._check_state(attempt, selecting)
        return attempt._replace(cases=attempt.cases | standing)

    def _check_state(self, passed: Attempt, selecting: SelectorRun) -> Attempt:
        """Run again if state has changed that a left-out or a moved test can see."""
        if why := selecting.state_difference(passed.session):
            self._say(f"every test runs after all, because {why}.")
            self._gave_up_selecting = True
            return self._once(selecting.for_every_test())
        if why := selecting.prepare_to_keep_order(passed.session):
            self._say(f"the selected tests run again in pytest's own order, because {why}.")
            again = self._once(selecting)
            if again.process.exit_code not in _PASSING_CODES:
                return again
            return self._check_state(again, selecting)
        return passed

    def _confirm(self, first: Attempt, failed: list[str], selecting: SelectorRun) -> Attempt:
        """Run the tests in pytest's own order, up to the failed ones if one fails again."""
        self._context.log.say(
            f"Confirming {plural(len(failed), 'failure')} in pytest's own order, with the test"
            " files that leave state behind."
        )
        second = self._once(selecting, None, _no_reports(first), stop=failed)
        if second.session.stop_reason == CONFIRMED and second.process.exit_code == _INTERRUPTED:
            second = second._replace(process=second.process._replace(exit_code=_TESTS_FAILED))
        tests = second.session.tests
        unrun = {node for node, test in tests.items() if not (test.finished or test.problems)}
        cases = first.cases | {
            node: case for node, case in second.cases.items() if case.red or node not in unrun
        }
        return second._replace(cases=cases)

    def _match_reports(self, first: Attempt, confirmed: Attempt, selecting: SelectorRun) -> Attempt:
        """Run the selected tests again if the first run's own reports have other failures."""
        if not _no_reports(first) or verdict.judge_early_end(confirmed.process):
            return confirmed
        red = _red_cases(confirmed)
        # A pass without coverage says nothing of a threshold that the first run may have missed.
        turned_green = first.process.exit_code and not confirmed.process.exit_code
        unproven = turned_green and "--no-cov" in _no_reports(first)
        if red.keys() == _red_cases(first).keys() and not unproven:
            return confirmed
        self._context.log.say("Running the selected tests again, to correct pytest's own reports.")
        last = self._once(selecting)
        return last._replace(cases=last.cases | red)

    def _repeat_first(self, first: Attempt, cleared: list[str]) -> Attempt:
        """Run the tests as in the first run, up to those that failed only there."""
        self._context.log.say("Checking that the first order causes the failure again.")
        return self._aside(first, Output(), **{**first.settings, "stop": cleared})

    def _unexplained(
        self, first: Attempt, cleared: list[str], control: Attempt
    ) -> dict[str, XmlCase]:
        """Return the failures that came only once, as when a test writes a missing snapshot."""
        again = set(_failed_tests(control))
        if explained := [node for node in cleared if node in again]:
            self._say(
                f"{name_some(explained)} failed at first, and not in pytest's own order. Such a"
                " test depends on another."
            )
        if others := [node for node in cleared if node not in again]:
            self._say(
                f"{name_some(others)} failed only the first time, so the order is not the cause."
                " Such a test is flaky, or depends on what an earlier run leaves."
            )
        return {node: first.cases[node] for node in others}

    def _aside(self, earlier: Attempt, output: Output | None = None, **settings: Any) -> Attempt:
        """Run pytest without replacing the coverage data or the JUnit file of an earlier run."""
        return self._once(None, output, _no_reports(earlier), **settings)

    def _once(
        self,
        selecting: SelectorRun | None,
        output: Output | None = None,
        options: Sequence[str] = (),
        **overrides: object,
    ) -> Attempt:
        context, launch = self._context, self._launch
        rules = context.job.quarantine.live_rules if context.job else []
        with injection.installed_plugin(context) as folder:
            chosen = selecting.start(folder) if selecting else {}
            settings = {**launch.settings, **chosen, **overrides}
            injection.write_settings(context, folder, rules, settings)
            watcher = first_failure_watcher(context.log) if settings["announce"] else None
            process = context.run(_with_options(launch.command(folder), options), output, watcher)
            session = Session(folder)
            cases = dict(cases_of(session, process, allow_retries=launch.allow_retries))
            if not launch.keeps_skipped_files:
                cases = {n: c for n, c in cases.items() if c.red or n not in session.collectors}
            if selecting:
                selecting.finish(folder, session, process, cases)
        return Attempt(process, session, cases, chosen)

    def _say(self, text: str) -> None:
        self._context.note(f"{self._name}: {text}")


def _with_options(command: Command, options: Sequence[str]) -> Command:
    argv = command.argv
    end = argv.index("--") if "--" in argv else len(argv)
    return command._replace(argv=(*argv[:end], *options, *argv[end:]))


def _no_reports(attempt: Attempt) -> list[str]:
    return (attempt.session.collection or Collection()).no_reports


def _red_cases(attempt: Attempt) -> dict[str, XmlCase]:
    return {node: case for node, case in attempt.cases.items() if case.red}


def _failed_tests(attempt: Attempt) -> list[str]:
    """Return the tests that made pytest fail, unless something else would have done so."""
    process, session = attempt.process, attempt.session
    if process.exit_code in _PASSING_CODES or verdict.judge_early_end(process):
        return []
    if any(collector.problems for collector in session.collectors.values()):
        return []
    return [n for n, test in session.tests.items() if test.started and attempt.cases[n].red]

"""`--base` with a `pytest` step whose test files share state, or depend on their order."""

import hashlib
import json

import pytest

from tests.support.pytest_selection import edit, stored_record
from tests.support.pytest_step import outcomes

SHARED = {
    "shared.py": """
        REGISTRY, CACHE, LIMIT, calls = {}, {}, 1, 0
        class Config:
            strict = False
        config, HANDLERS = Config(), [Config()]
        def square(n):
            global calls
            calls += 1
            return CACHE.setdefault(n, n * n)
        import array, functools, os, re, weakref
        BY_TYPE, PATTERN, NAMES = {int: []}, re.compile("a"), frozenset("a")
        WEAK, cache, scale = weakref.WeakValueDictionary(), Config(), functools.partial(square, n=2)
        ORDER, PAIR, WEIGHTS = [1, 2], (Config(), 1), array.array("d", [0])
        def make_switch():
            value = 0
            def switch(new=0):
                nonlocal value
                value = new or value
                return value
            return switch
        switch = make_switch()
        def remember(entry=None, seen=[]):
            seen += filter(None, [entry])
            return seen
        @functools.lru_cache
        def options(): return {"mode": os.environ.get("MODE")}
        @functools.lru_cache(None)
        def mode(name): return os.environ.get(name)
        @functools.singledispatch
        def show(value): return ""
        def register(name):
            assert name not in REGISTRY
            REGISTRY[name] = 1
        """,
    "conftest.py": "import pytest\n@pytest.fixture(scope='session')\ndef box(): return {}",
}
# How `test_a.py` writes some state, and how `test_b.py` sees that it has.
STATES = {
    "registry": ("shared.REGISTRY['k'] = 1", "'k' in shared.REGISTRY"),
    "attribute": ("shared.LIMIT = 2", "shared.LIMIT == 2"),
    "class": ("shared.Config.strict = True", "shared.config.strict"),
    "instance": ("shared.config.strict = True", "shared.config.strict"),
    "variable": ("os.environ['MODE'] = 'x'", "'MODE' in os.environ"),
    "library": ("colorsys.rgb_to_hls = repr", "colorsys.rgb_to_hls is repr"),
    "setting": ("decimal.getcontext().prec = 5", "decimal.getcontext().prec == 5"),
    "fixture": ("box['k'] = 1", "'k' in box"),
    "list": ("shared.HANDLERS.append(shared.Config())", "shared.HANDLERS[1:]"),
    "member": ("shared.HANDLERS[0].strict = True", "shared.HANDLERS[0].strict"),
    "order": ("shared.ORDER.reverse()", "shared.ORDER[0] == 2"),
    "tuple": ("shared.PAIR[0].strict = True", "shared.PAIR[0].strict"),
    "array": ("shared.WEIGHTS[0] = 1", "shared.WEIGHTS[0]"),
    "closure": ("shared.switch(1)", "shared.switch()"),
    "default": ("shared.remember(1)", "shared.remember()"),
    "inspected": ("shared.square(4)", "4 in shared.CACHE"),
    "keyed": ("shared.BY_TYPE[int].append(1)", "shared.BY_TYPE[int]"),
    "pattern": ("shared.PATTERN = os.sys.modules['re'].compile('b')", "shared.PATTERN.match('b')"),
    "partial": ("shared.scale.keywords['n'] = 3", "shared.scale() == 9"),
    "frozen": ("shared.NAMES = frozenset('b')", "'b' in shared.NAMES"),
    "weak": ("shared.WEAK['k'] = shared.Config", "shared.WEAK"),
    "option": ("shared.cache.strict = True", "shared.cache.strict"),
    "argv": ("os.sys.argv.append('-z')", "'-z' in os.sys.argv"),
    "logger": ("logging.getLogger('a').setLevel(5)", "logging.getLogger('a.b').isEnabledFor(5)"),
    "dispatch": ("shared.show.register(int, str)", "shared.show(1)"),
    "path": ("os.sys.path.append(os.path.abspath('lib'))", "os.sys.path[-1].endswith('lib')"),
}
# A test that finds no entry in a cache makes its own, so only a wrong entry counts.
CACHES = {
    "result": ("shared.options()['k'] = 1", "'k' in shared.options()"),
    "cached": ("os.environ['M'] = 'x'; shared.mode('M'); del os.environ['M']", "shared.mode('M')"),
    "entry": ("shared.CACHE[3] = 0", "shared.square(3) == 0"),
    "removed": ("shared.options().pop('mode')", "'mode' not in shared.options()"),
}


def a_test(body, top=""):
    return f"import colorsys, decimal, logging, os, shared\n{top}\ndef test_it(box):\n    {body}\n"


@pytest.mark.parametrize(
    ("way", "change"),
    [*((way, "adds") for way in STATES | CACHES), *((way, "removes") for way in list(STATES)[:9])],
)
def test_a_change_to_what_a_file_leaves_for_another_is_seen(record, tfci, write, out, way, change):
    writing, seeing = (STATES | CACHES)[way]
    before, after = ("pass", writing) if change == "adds" else (writing, "pass")
    check = f"assert bool({seeing}) == {change == 'removes'}"
    record(files={**SHARED, "test_a.py": a_test(before), "test_b.py": a_test(check)})
    write("test_a.py", a_test(after))
    outcome = tfci("run", "j", "--base", "HEAD")
    assert "every test runs after all, because test_a.py does not leave" in outcome.output
    assert (outcome.exit_code, outcomes(out)["test_b.test_it"]) == (1, "failure")


@pytest.mark.parametrize("arguments", ["", "-n 2 --import-mode=importlib"])
def test_a_change_to_state_from_an_import_is_seen(record, affected, tfci, write, arguments):
    writing, seeing = STATES["registry"]
    files = {"test_a.py": a_test(f"assert {seeing}"), "test_b.py": a_test("pass", "import fill")}
    record(arguments, {**SHARED, **files, "fill.py": f"import shared\n{writing}"})
    write("fill.py", "")
    assert "does not leave shared.REGISTRY" in affected()["reason"]
    assert tfci("run", "j", "--base", "HEAD").exit_code == 1


def test_code_and_files_that_another_test_file_leaves_are_dependencies(record, affected, tmp_path):
    files = {
        "fill.py": "import shared\nclass Op: size = 1\nshared.REGISTRY['op'] = Op",
        "text.py": "TEXT = '1'",
        "generated/keep": "",
        "test_a.py": "import text\ndef test_it(): print(text.TEXT, file=open('generated/x', 'w'))",
        "test_b.py": "def test_it(): assert int(open('generated/x').read()) == 1",
        "test_c.py": "import fill\ndef test_it(): pass",
        "test_d.py": a_test("assert shared.REGISTRY['op'].size == 1"),
    }
    record(files={**SHARED, **files})
    edit(tmp_path / "text.py")
    assert affected()["targets"] == ["test_a.py", "test_b.py"]
    edit(tmp_path / "fill.py")
    assert len(affected()["targets"]) == 4


@pytest.mark.parametrize(
    ("before", "after", "check"),
    [
        ("import logging.handlers", "", "logging.handlers"),
        (
            "import shared",
            "import shared\nclass New(shared.Config): 1",
            "not shared.Config.__subclasses__()",
        ),
    ],
)
def test_a_module_that_a_test_reaches_without_importing_it_counts(
    record, tfci, write, before, after, check
):
    files = {"test_a.py": a_test(f"assert {check}"), "test_b.py": a_test("pass", "import other")}
    record(files={**SHARED, **files, "other.py": before})
    write("other.py", after)
    assert tfci("run", "j", "--base", "HEAD").exit_code == 1


def test_a_module_that_loads_a_temporary_file_does_not_link_its_users(record, affected, tmp_path):
    source = """
        import core, tempfile, {0}
        def test_it():
            with tempfile.TemporaryDirectory() as folder:
                print({0}.VALUE, file=open(folder + "/x", "w"))
                assert core.load(folder + "/x")
        """
    files = {"core.py": "def load(path): return open(path).read()"}
    for name in "ab":
        files |= {f"{name}.py": "VALUE = 1", f"test_{name}.py": source.format(name)}
    record(files=files)
    edit(tmp_path / "a.py")
    assert affected()["targets"] == ["test_a.py"]


def test_caches_and_counters_do_not_run_more_tests(record, tfci, write, out):
    using = "assert shared.square(3) == 9 and shared.options()"
    files = {"test_a.py": a_test(using), "test_b.py": a_test(f"{using}; shared.mode('old')")}
    record(files={**SHARED, **files, "test_c.py": a_test("shared.mode('later')")})
    write(
        "test_b.py", a_test(f"{using}; shared.square(4), shared.mode('new'), shared.mode('later')")
    )
    outcome = tfci("run", "j", "--base", "HEAD")
    assert outcome.exit_code == 0 and "Repeating" not in outcome.output
    assert list(outcomes(out)) == ["test_b.test_it"]


@pytest.mark.parametrize(
    "change",
    [
        {"test_b.py": a_test("shared.register('k')")},
        {"test_new.py": a_test("shared.register('k')"), "data.json": ""},  # It moves past test_a.
        {"core.py": "import shared\ndef f(): assert not shared.REGISTRY"},
    ],
)
def test_changed_code_meets_the_entry_that_an_earlier_file_leaves(record, tfci, write, change):
    files = {"test_a.py": a_test("shared.register('k')"), "core.py": "def f(): pass"}
    record(files={**SHARED, **files, "test_b.py": a_test("core.f()", "import core")})
    for name, text in change.items():
        write(name, text)
    assert tfci("run", "j", "--base", "HEAD").exit_code == 1


def test_an_edited_test_is_profiled_after_others_have_used_up_the_time(record, tfci, write):
    files = {"test_a.py": a_test("shared.register('k')"), "test_b.py": a_test("1")}
    record(files={**SHARED, **files})
    write(
        "test_b.py",
        """
        import pytest, shared, tfci_pytest.calls
        tfci_pytest.calls._FIRST_EVENTS = -10**9
        @pytest.mark.parametrize("is_last", [False, True])
        def test_it(is_last):
            for number in range(1000): abs(number)
            if is_last: shared.register("k")
        """,
    )
    assert tfci("run", "j", "--base", "HEAD").exit_code == 1


@pytest.mark.parametrize(
    "start", ["[abs(number) for number in range(100_000)]", "__import__('sys').setprofile(None)"]
)
def test_an_edited_test_meets_an_entry_after_the_profiler_has_stopped(record, tfci, write, start):
    files = {"test_a.py": a_test("shared.register('k')"), "test_b.py": a_test("1")}
    record(files={**SHARED, **files})
    write("test_b.py", a_test(f"{start}; shared.register('k')"))
    assert tfci("run", "j", "--base", "HEAD").exit_code == 1


def test_an_entry_that_the_change_does_not_use_runs_no_more_tests(record, tfci, write):
    record(files={**SHARED, "test_a.py": a_test("shared.register('k')"), "test_b.py": a_test("1")})
    write("test_b.py", a_test("2"))
    outcome = tfci("run", "j", "--base", "HEAD")
    assert outcome.exit_code == 0 and "test_a.py" not in outcome.output


def test_state_that_comes_from_a_process_is_compared(record, tfci, write):
    asking = "shared.LIMIT = int(os.popen('sh limit.py').read())"
    files = {"test_a.py": a_test(asking), "test_b.py": a_test("assert shared.LIMIT == 1")}
    record(files={**SHARED, **files, "limit.py": "echo 1"})
    write("limit.py", "echo 2")
    assert tfci("run", "j", "--base", "HEAD").exit_code == 1


@pytest.mark.parametrize(
    ("holder", "preparing"),
    [("test_0", "1"), ("alias", "1"), ("alias", "shared.REGISTRY = {}")],
)
def test_state_is_followed_in_the_module_that_a_test_imports(
    record, tfci, write, holder, preparing
):
    files = {
        "alias.py": "from shared import REGISTRY",
        "test_0.py": a_test(preparing, "REGISTRY = {}"),
        "test_a.py": a_test("pass", f"import {holder}"),
        "test_b.py": a_test(f"assert not {holder}.REGISTRY", f"import {holder}"),
    }
    record(files={**SHARED, **files})
    write("test_a.py", a_test(f"{holder}.REGISTRY['k'] = 1", f"import {holder}"))
    assert tfci("run", "j", "--base", "HEAD").exit_code == 1


@pytest.mark.parametrize(
    ("way", "before"), [("setting", ""), ("attribute", "import shared"), ("attribute", "")]
)
def test_a_file_that_leaves_a_setting_runs_before_the_selected_ones(
    record, tfci, write, way, before
):
    writing, seeing = STATES[way]
    files = {"test_a.py": a_test(writing), "test_b.py": f"{before}\ndef test_it(): pass"}
    record(files={**SHARED, **files})
    write("test_b.py", a_test(f"assert not {seeing}"))
    assert tfci("run", "j", "--base", "HEAD").exit_code == 1


@pytest.mark.parametrize("arguments", ["", "-x", "-n 1"])
def test_a_failure_that_only_the_selection_causes_does_not_count(
    record, tfci, write, out, arguments
):
    writing, seeing = STATES["registry"]
    ordered = "import core\nseen = []\ndef test_1(): seen.append(1)\n"
    ordered += "def test_2(): assert core.f() and seen\ndef test_3(): pass"
    files = {"test_a.py": a_test(writing), "test_b.py": a_test(f"assert {seeing}", "import core")}
    files |= {"test_c.py": ordered, "test_d.py": "def test_it(): pass"}
    record(arguments, {**SHARED, **files, "core.py": "def f(): return 1"})
    write("core.py", "def f(): return 2")
    outcome = tfci("run", "j", "--base", "HEAD")
    assert "not in pytest's own order" in outcome.output
    assert (outcome.exit_code, list(outcomes(out).values())) == (0, ["passed"] * 5)
    write("core.py", "def f(): return 0")
    assert tfci("run", "j", "--base", "HEAD").exit_code == 1
    assert [name for name, was in outcomes(out).items() if was == "failure"] == ["test_c.test_2"]


@pytest.mark.parametrize("start", ["", "random.seed(1)"])
def test_a_failure_is_confirmed_with_the_files_whose_state_it_uses(record, tfci, write, out, start):
    files = {
        "test_a.py": a_test("shared.register('k')"),
        "test_b.py": a_test("random.random()", f"import random\n{start}"),
        "test_c.py": a_test("assert core.f(random.random())", "import core, random"),
    }
    record(files={**SHARED, **files, "core.py": "def f(x): return 1"})
    write("core.py", "def f(x): return 0")
    assert tfci("run", "j", "--base", "HEAD").exit_code == 1
    assert set(outcomes(out)) == {"test_c.test_it", *(["test_b.test_it"] if start else [])}


def test_a_failure_for_want_of_a_cache_entry_does_not_count(record, tfci, write):
    store = "_cache = {}\ndef put(): _cache[1] = 1\ndef get(): return _cache[1]"
    files = {
        f"test_{n}.py": a_test(f"store.{f}()", "import store") for n, f in ((1, "put"), (2, "get"))
    }
    record(files={**SHARED, **files, "store.py": store})
    write("test_2.py", files["test_2.py"] + "# Changed.\n")
    assert tfci("run", "j", "--base", "HEAD").exit_code == 0


def test_recording_survives_a_fake_file_system(record, tmp_path):
    # Like pyfakefs, this replaces the functions of `os` that modules have imported by name.
    source = """
        import inspect, os, sys, pytest
        from os import stat
        BIG = 0
        @pytest.fixture(scope="module")
        def fake():
            with pytest.MonkeyPatch.context() as patch:
                for module in (sys.modules[__name__], sys.modules["tfci_pytest.opens"]):
                    for name in ("stat", "read"):
                        if inspect.isbuiltin(getattr(module, name, None)):
                            patch.setattr(module, name, None)
                yield
        def test_1(fake): assert stat is None
        def test_2(fake): globals()["BIG"] = 10**5000
        """
    record(files={"test_a.py": source})
    assert len(stored_record(tmp_path)["passed"]) == 2


def test_recording_runs_no_code_of_lazy_modules_and_proxies(record):
    lazy = """
        import os, sys, types
        class Proxy:
            __dict__ = __class__ = property(lambda self: os._exit(9))
        class Lazy(types.ModuleType):
            __dict__ = property(lambda self: os._exit(9))
        held = {"proxy": Proxy(), "module": Lazy("other")}
        sys.modules["other"] = held["module"]
        """
    record(files={"lazy.py": lazy, "test_a.py": "def test_it(): import lazy, other"})


# Like pytest-regressions, it fails when it has to write its expected output.
SNAPSHOT = """
import os
def test_snapshot():
    if not os.path.exists("expected.txt"):
        open("expected.txt", "w").close()
        raise AssertionError("expected.txt was missing")
"""


@pytest.mark.parametrize("arguments", ["", "-x", "-n 2"])
def test_a_failure_that_the_order_does_not_explain_counts(record, tfci, write, out, arguments):
    record(arguments, {"test_a.py": "def test_a(): pass"})
    write("test_a.py", "def test_a(): pass" + SNAPSHOT)
    outcome = tfci("run", "j", "--base", "HEAD")
    assert "so the order is not the cause" in outcome.output
    assert outcome.exit_code == 1
    assert outcomes(out) == {"test_a.test_a": "passed", "test_a.test_snapshot": "failure"}
    assert tfci("run", "j", "--base", "HEAD").exit_code == 0


def test_a_test_that_reads_what_another_wrote_keeps_its_place(record, tfci, write, tmp_path):
    source = "import core\ndef test_1(): open('made.txt', 'w').close()\n"
    source += "def test_2(): core.f(), open('made.txt').close()"
    record(files={"test_a.py": source, "core.py": "def f(): return 1"})
    (tmp_path / "made.txt").unlink()
    edit(tmp_path / "core.py")
    assert tfci("run", "j", "--base", "HEAD").exit_code == 0


@pytest.mark.parametrize("way", ["repeat", "control"])
def test_an_extra_run_leaves_the_reports_alone(record, tfci, write, tmp_path, way):
    before = {"repeat": "decimal.getcontext().prec = 5", "control": "shared.REGISTRY[1] = 1"}[way]
    check = "core.f()" + (" and shared.REGISTRY" if way == "control" else "")
    files = {"test_a.py": a_test(before), "test_b.py": a_test(f"assert {check}", "import core")}
    files |= {"test_c.py": "import core\n" + "".join(f"def test_{n}():\n 1\n" for n in range(12))}
    arguments = "--cov=. --cov-report=json:generated/c.json --junitxml=generated/j.xml -W error"
    record(arguments, {**SHARED, **files, "core.py": "def f(): return 1"})
    edit(tmp_path / "core.py")
    outcome = tfci("run", "j", "--base", "HEAD")
    assert outcome.exit_code == 0
    assert {"repeat": "Repeating", "control": "Checking that"}[way] in outcome.output
    assert (tmp_path / "generated/j.xml").read_text().count("<testcase ") == 14
    covered = json.loads((tmp_path / "generated/c.json").read_text())["files"]
    assert not covered["test_c.py"]["missing_lines"]


def test_the_record_has_no_digest_of_a_credential(record, monkeypatch, tmp_path):
    source = """
        import os, shared
        def test_it():
            shared.password = os.environ["DB_PASSWORD"]
            shared.pin = os.environ["CARD_PASSWORD"]
            shared.REGISTRY["Bearer " + shared.password] = open("generated/.env").read()
        """
    monkeypatch.setenv("DB_PASSWORD", "swordfish")
    monkeypatch.setenv("CARD_PASSWORD", "4711")
    record(files={**SHARED, "test_a.py": source, "generated/.env": "hunter2"})
    text = json.dumps(stored_record(tmp_path))
    assert "shared.password" in text
    for secret in ("'swordfish'", "4711", "'4711'", "('Bearer swordfish',)", "hunter2"):
        digest = hashlib.sha256(secret.encode()).hexdigest()
        assert not any(f'{digest[:length]}"' in text for length in (4, 6, 16)), secret


@pytest.mark.parametrize("way", ["attribute", "registry"])
def test_a_test_that_moved_past_changed_state_runs_again(record, tfci, write, out, way):
    writing, seeing = STATES[way]
    record(files={**SHARED, "test_a.py": a_test("exec(CODE)", "CODE = ''")})
    write("test_a.py", a_test("exec(CODE)", f"CODE = {writing!r}"))
    write("test_b.py", a_test(f"assert not {seeing}"))
    outcome = tfci("run", "j", "--base", "HEAD")
    assert (outcome.exit_code, outcomes(out)["test_b.test_it"]) == (1, "failure")


def test_a_new_test_that_moved_past_a_setting_runs_again(record, tfci, write, out):
    writing, seeing = STATES["attribute"]
    record(files={**SHARED, "test_a.py": a_test(writing)})
    write("data.json", "")
    write("test_b.py", a_test(f"assert not {seeing}"))
    outcome = tfci("run", "j", "--base", "HEAD")
    assert (outcome.exit_code, outcomes(out)["test_b.test_it"]) == (1, "failure")


@pytest.mark.parametrize("quarantined", [False, True])
def test_a_later_full_run_does_not_undo_a_first_failure(record, tfci, write, quarantined):
    files = {"test_a.py": a_test("exec(CODE)", "CODE = ''"), "test_b.py": a_test("pass")}
    entry = {"test": "test_snapshot", "reason": "Known.", "expires": "2999-01-01"}
    record(files={**SHARED, **files}, quarantine=[entry] if quarantined else [])
    write("test_a.py", a_test("exec(CODE)", "CODE = 'shared.LIMIT = 2'") + SNAPSHOT)
    outcome = tfci("run", "j", "--base", "HEAD")
    assert "every test runs after all" in outcome.output
    assert outcome.exit_code == (0 if quarantined else 1)

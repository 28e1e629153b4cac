"""Properties of the `pytest` step's names, shards and selection."""

import ast
import datetime
import re

from _pytest.junitxml import mangle_test_address
from hypothesis import given
from hypothesis import strategies as st

from tests.support.paths import REPOSITORY
from tfci.config.schema import Quarantined, Selection
from tfci.engine.quarantine import Rule
from tfci.model.node_ids import case_name, covers, is_node_id
from tfci.pytest.plugin import names
from tfci.pytest.plugin.choosing import split
from tfci.pytest.selection import record as records
from tfci.pytest.selection.affected import Affected, Change
from tfci.pytest.selection.record import key_of
from tfci.pytest.selection.state import Surroundings

FUNCTIONS = ["test_a.py::test_x", "a b/é.py::TestA::TestB::test_x", "docs/use.rst::use.rst"]
PARAMETERS = st.text("*[]:/.py\\ aé\n", max_size=6)


@given(st.sampled_from(FUNCTIONS), PARAMETERS, PARAMETERS)
def test_a_node_id_names_one_test_as_pytest_does(function, own, other):
    node_id, sibling = f"{function}[{own}]", case_name(f"{function}[{other}]").qualified
    *classes, name = mangle_test_address(node_id)
    assert case_name(node_id)[1:] == names.junit_name(node_id) == (".".join(classes), name)
    assert is_node_id(node_id) and key_of(node_id) == names.key_of(node_id)
    for entry, expected in ((node_id, own == other), (function, True), (function[:-1], False)):
        rule = Rule(
            Quarantined(test=entry, reason="", expires=datetime.date.max), datetime.date.min
        )
        assert bool(re.fullmatch(rule.regex, sibling)) == covers(entry, sibling) == expected


@given(
    st.dictionaries(st.integers(0, 99).map(str), st.none() | st.floats(0, 100)), st.integers(1, 6)
)
def test_shards_are_disjoint_complete_and_even_in_any_order(seconds, count):
    shards = split(seconds, count)
    assert sorted(name for shard in shards for name in shard) == sorted(seconds)
    assert shards == split(dict(reversed(seconds.items())), count)
    untimed = [sum(seconds[name] is None for name in shard) for shard in shards]
    loads = [sum(seconds[name] or 0 for name in shard) for shard in shards]
    assert max(untimed) - min(untimed) <= 1
    assert max(loads) - min(loads) <= max(filter(None, seconds.values()), default=0) + 1e-6


MODULES = st.integers(0, 7)


@given(st.sets(st.tuples(MODULES, MODULES), max_size=12), st.sets(MODULES), st.sets(MODULES))
def test_exactly_the_files_that_reach_a_change_are_selected(imports, since_base, since_record):
    def recorded(half):  # As two shards would.
        edges = {f"tests:{n}.py": [f"file:{n}.py"] for n in range(8)}
        for user, used in sorted(imports)[half::2]:
            edges.setdefault(f"file:{user}.py", []).append(f"file:{used}.py")
        empty = {"searched": [], "import_paths": [], "tests": [], "callers": {}, "writes": []}
        tree = {f"{n}.py": "old" for n in range(8)}
        return records.encode(
            records.Record(format=3, edges=edges, tree=tree, saw_every_open=True, **empty)
        )

    record = records.newest([b"damaged", recorded(0), recorded(1)])
    tree = {f"{n}.py": "new" if n in since_record else "old" for n in range(8)}
    change = Change({f"{n}.py" for n in since_base}, (), tree, Surroundings({}, {}, {}))
    expected = since_base | since_record
    for _ in range(8):
        expected |= {user for user, used in imports if used in expected}
    affected = Affected(record, change, Selection())
    assert not affected.reason_for_all
    assert affected.test_files() == [f"{n}.py" for n in sorted(expected)]


def test_what_runs_in_the_projects_python_stands_alone():
    package = REPOSITORY / "ci/tfci/pytest"
    for file in (*package.glob("plugin/*.py"), package / "selection/probe.py"):
        text = file.read_text()
        ast.parse(text, feature_version=(3, 7))
        assert not re.search(r"(?m)^\s*(from|import) (tfci|msgspec|\.\.)", text)

# SPDX-License-Identifier: Apache-2.0
import json
import pickle
import random
from pathlib import Path

import numpy as np
import pytest

from tensorlet.python.eager.devices import device
from tensorlet.python.errors import errors
from tensorlet.python.graph import graph_def
from tensorlet.python.graph.graph import Graph, placeholder
from tensorlet.python.graph.graph_def import GraphDef
from tensorlet.python.graph.importer import import_graph_def
from tensorlet.python.graph.session import Session
from tensorlet.python.ops import array_ops, math_ops
from tensorlet.python.variables.variables import Variable

# What `build` gave when format 1 was new. It must never be written again.
FORMAT_1 = (Path(__file__).parent / "testdata" / "format_1.json").read_bytes()


def build():
    with Graph().as_default() as graph:
        x = placeholder("float32", [None, 2], name="x")
        weights = Variable([[1.0, -2.0], [0.5, 4.0]], name="weights")
        with device("CPU:0"):
            product = math_ops.matmul(x, weights, transpose_b=True)
        kept = array_ops.where([True, False], product, array_ops.ones_like(product))
        math_ops.cast(math_ops.reduce_sum(kept, -1), "int64", name="y")
        array_ops.identity(Variable(7, trainable=False).assign_add(1), name="count")
    return graph


def load(data):
    with Graph().as_default() as graph:
        import_graph_def(GraphDef.FromString(data), name="")
    return graph


def saved(graph):
    return graph.as_graph_def().SerializeToString()


def changed(op, /, **fields):
    document = json.loads(FORMAT_1)
    next(node for node in document["node"] if node["op"] == op).update(fields)
    return json.dumps(document).encode()


def test_format_1_loads_and_runs():
    session = Session(graph=load(FORMAT_1))
    assert session.run("y:0", {"x:0": [[3, 1], [10, 0], [0, 2]]}).tolist() == [2, 11, -3]
    assert [session.run("count:0") for _ in range(2)] == [8, 9]
    assert [variable.trainable for variable in session.graph.variables] == [True, False]
    assert session.graph.get_operation_by_name("MatMul").device == "/device:CPU:0"


def test_same_graph_gives_the_same_bytes_and_reads_back():
    assert saved(build()) == saved(build()) == saved(load(saved(build())))


def test_import_has_a_prefix_and_maps_inputs():
    with Session(graph=Graph()) as session:
        x = array_ops.constant([[3.0, 1.0]])
        y, op = import_graph_def(GraphDef.FromString(FORMAT_1), {"x:0": x}, ["y:0", "y"])
        assert (y.name, op.type, session.run(y).tolist()) == ("import/y:0", "Cast", [2])
        with pytest.raises(ValueError, match="no op named z"):
            import_graph_def(GraphDef.FromString(FORMAT_1), {"z:0": x})


def test_loading_runs_no_op():
    with Graph().as_default() as graph:
        array_ops.ones([2**40], name="huge")
    assert load(saved(graph)).get_tensor_by_name("huge:0").shape == [2**40]


def test_file_may_be_laid_out_again_by_an_editor():
    text = json.dumps(json.loads(FORMAT_1), indent=2).replace("\n", "\r\n")
    assert saved(load(text.encode("utf-8-sig"))) == saved(load(FORMAT_1))


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"", "line 1"),
        (FORMAT_1[:-9], "Cannot read the graph"),
        (pickle.dumps(np.ones(1)), "Cannot read the graph"),
        (b"[" * 1_000_000, "Cannot read the graph"),
        (b'{"node": []}', "'format' is missing"),
        (changed("Placeholder", shape=[1] * 33), "node 1 .* more than 32 axes"),
        (changed("Cast", input=["y"]), "node 'y' .* 'y' is missing"),
        (changed("Cast", input=[]), "takes 1 inputs"),
        (changed("Cast", name="x"), "an earlier node has its name"),
        (changed("Cast", dtype="bool"), "should be bool"),
        (changed("Cast", attr={"other": 1}), "other"),
        (changed("ReadVariableOp", input=["x"]), "no variable"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_malformed_graph(data, message):
    with pytest.raises(errors.InvalidArgumentError, match=message):
        load(data)


def test_any_wrong_field_gives_an_op_error_or_a_graph():
    generator, nodes, refused = random.Random(0), json.loads(FORMAT_1)["node"], 0
    junk = [None, -1, 2**70, 1.5, "", "x", "Const", [], [[]], ["x"], [None], {}, {"value": 1}]
    for _ in range(300):
        node = generator.choice(nodes)
        field, value = generator.choice([*node, *node["attr"]]), generator.choice(junk)
        change = {field: value} if field in node else {"attr": node["attr"] | {field: value}}
        try:
            load(changed(node["op"], **change))
        except errors.OpError:
            refused += 1
    assert refused > 200


def test_unknown_op_is_not_found():
    with pytest.raises(errors.NotFoundError, match=r"os\.system"):
        load(changed("Cast", op="os.system"))


def test_later_format_asks_for_an_upgrade():
    with pytest.raises(errors.UnimplementedError, match=r"format 2.*Upgrade"):
        load(b'{"format": 2}')


def test_number_of_ops_is_limited(monkeypatch):
    monkeypatch.setattr(graph_def, "MAX_NODES", 3)
    for use in lambda: load(FORMAT_1), lambda: saved(build()):
        with pytest.raises(errors.ResourceExhaustedError):
            use()

# SPDX-License-Identifier: Apache-2.0
"""The saved form of a graph. docs/python.md describes it, and every release must read format 1."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from tensorlet.python.errors import errors
from tensorlet.python.framework.dtypes import DType, as_dtype
from tensorlet.python.graph.nodes import Operation
from tensorlet.python.wire import wire

FORMAT = 1
MAX_NODES = 1_000_000


@dataclass(frozen=True, eq=False)
class NodeDef:
    """An op. `input` names earlier ops, and `dtype` and `shape` are its output's."""

    name: str
    op: str
    input: list[str]
    attr: dict[str, Any]
    device: str
    dtype: DType
    shape: list[int | None]


class GraphDef:
    """A graph as plain data. `tf.import_graph_def` makes ops of it again."""

    def __init__(self, node: Iterable[NodeDef] = ()) -> None:
        self.node = list(node)

    def SerializeToString(self, deterministic: bool = True) -> bytes:  # noqa: N802
        """The same graph always gives the same bytes."""
        return wire.dumps({"format": FORMAT, "node": list(map(_encode, _counted(self.node)))})

    def ParseFromString(self, serialized: bytes) -> int:  # noqa: N802
        with wire.reading("the graph"):
            document = wire.loads(serialized)
            version = wire.expect(int, document["format"])
            if version != FORMAT:
                message = f"The graph has format {version}, and this tensorlet reads {FORMAT}"
                raise errors.UnimplementedError(None, None, f"{message}. Upgrade tensorlet")
            nodes = _counted(wire.expect(list, document["node"]))
        self.node = [_decode(number, node) for number, node in enumerate(nodes, 1)]
        return len(serialized)

    @classmethod
    def FromString(cls, serialized: bytes) -> GraphDef:  # noqa: N802
        graph_def = cls()
        graph_def.ParseFromString(serialized)
        return graph_def


def describe(op: Operation) -> NodeDef:
    attrs = dict(op.attrs)
    if op.type == "Const":
        attrs = {"value": attrs["value"].handle.to_array()}
    elif op.type == "VarHandleOp":
        variable = attrs["variable"]
        attrs = {
            "shared_name": variable.name.removesuffix(":0"),
            "trainable": bool(variable.trainable),
            "value": variable.handle.to_array(),
        }
    inputs, output = [tensor.op.name for tensor in op.inputs], op.outputs[0]
    return NodeDef(op.name, op.type, inputs, attrs, op.device, output.dtype, output.shape.as_list())


def _counted(nodes: list[Any]) -> list[Any]:
    if len(nodes) > MAX_NODES:
        message = f"{len(nodes)} ops are more than a saved graph may have, {MAX_NODES}"
        raise errors.ResourceExhaustedError(None, None, message)
    return nodes


def _encode(node: NodeDef) -> dict[str, Any]:
    attrs = {name: wire.encode_attr(value) for name, value in node.attr.items()}
    return vars(node) | {"attr": attrs, "dtype": node.dtype.name}


def _decode(number: int, data: Any) -> NodeDef:
    with wire.reading(f"node {number} of the graph"):
        return NodeDef(
            wire.expect(str, data["name"]),
            wire.expect(str, data["op"]),
            [wire.expect(str, name) for name in wire.expect(list, data["input"])],
            {name: wire.decode_attr(v) for name, v in wire.expect(dict, data["attr"]).items()},
            wire.expect(str, data["device"]),
            as_dtype(wire.expect(str, data["dtype"])),
            wire.decode_shape(data["shape"]),
        )

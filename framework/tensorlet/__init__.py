# SPDX-License-Identifier: Apache-2.0
"""A small tensor framework with TensorFlow's names: `import tensorlet as tf`."""

from tensorlet import (
    compat,
    config,
    data,
    distribute,
    experimental,
    io,
    keras,
    math,
    nn,
    random,
    raw_ops,
    test,
    train,
)
from tensorlet.python.autodiff.registry import no_gradient
from tensorlet.python.autodiff.registry import register_gradient as RegisterGradient  # noqa: N812
from tensorlet.python.eager.devices import DeviceSpec, device
from tensorlet.python.eager.tensor import Tensor, convert_to_tensor
from tensorlet.python.errors import errors
from tensorlet.python.framework.dtypes import (
    DType,
    as_dtype,
    float32,
    float64,
    int32,
    int64,
)
from tensorlet.python.framework.dtypes import bool_ as bool
from tensorlet.python.framework.tensor_shape import TensorShape
from tensorlet.python.framework.tensor_spec import TensorSpec
from tensorlet.python.function.function import function
from tensorlet.python.gradients.gradient_tape import GradientTape, UnconnectedGradients
from tensorlet.python.graph.graph import Graph
from tensorlet.python.graph.importer import import_graph_def
from tensorlet.python.graph.nodes import Operation
from tensorlet.python.graph.scope import executing_eagerly, init_scope
from tensorlet.python.ops.array_ops import (
    broadcast_to,
    constant,
    fill,
    identity,
    ones,
    ones_like,
    reshape,
    stop_gradient,
    transpose,
    where,
    zeros,
    zeros_like,
)
from tensorlet.python.ops.math_ops import (
    abs,
    add,
    cast,
    divide,
    equal,
    exp,
    greater,
    greater_equal,
    less,
    less_equal,
    logical_and,
    logical_not,
    logical_or,
    matmul,
    maximum,
    minimum,
    multiply,
    negative,
    not_equal,
    pow,
    reduce_max,
    reduce_mean,
    reduce_min,
    reduce_sum,
    sigmoid,
    sign,
    sqrt,
    square,
    subtract,
    tanh,
)
from tensorlet.python.plugins.load_library import load_installed_plugins as _load_installed_plugins
from tensorlet.python.plugins.load_library import load_library, load_op_library
from tensorlet.python.variables.variables import Variable

__version__ = "0+source"  # A wheel has its own version here, from build_wheel.py.

__all__ = [
    "DType",
    "DeviceSpec",
    "GradientTape",
    "Graph",
    "Operation",
    "RegisterGradient",
    "Tensor",
    "TensorShape",
    "TensorSpec",
    "UnconnectedGradients",
    "Variable",
    "abs",
    "add",
    "as_dtype",
    "bool",
    "broadcast_to",
    "cast",
    "compat",
    "config",
    "constant",
    "convert_to_tensor",
    "data",
    "device",
    "distribute",
    "divide",
    "equal",
    "errors",
    "executing_eagerly",
    "exp",
    "experimental",
    "fill",
    "float32",
    "float64",
    "function",
    "greater",
    "greater_equal",
    "identity",
    "import_graph_def",
    "init_scope",
    "int32",
    "int64",
    "io",
    "keras",
    "less",
    "less_equal",
    "load_library",
    "load_op_library",
    "logical_and",
    "logical_not",
    "logical_or",
    "math",
    "matmul",
    "maximum",
    "minimum",
    "multiply",
    "negative",
    "nn",
    "no_gradient",
    "not_equal",
    "ones",
    "ones_like",
    "pow",
    "random",
    "raw_ops",
    "reduce_max",
    "reduce_mean",
    "reduce_min",
    "reduce_sum",
    "reshape",
    "sigmoid",
    "sign",
    "sqrt",
    "square",
    "stop_gradient",
    "subtract",
    "tanh",
    "test",
    "train",
    "transpose",
    "where",
    "zeros",
    "zeros_like",
]

_load_installed_plugins()

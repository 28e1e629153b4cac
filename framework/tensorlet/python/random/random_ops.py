# SPDX-License-Identifier: Apache-2.0
"""`tf.random`."""

from tensorlet.python.client.handles import restart_random_streams
from tensorlet.python.eager.tensor import Tensor, TensorLike, convert_to_tensor, execute
from tensorlet.python.framework.dtypes import DTypeLike, as_dtype, float32
from tensorlet.python.graph.scope import named
from tensorlet.python.ops.array_ops import as_ints
from tensorlet.python.random import seeds


def set_seed(seed: int | None) -> None:
    """Makes what follows repeatable: random ops, shuffles and layers' first weights."""
    seeds.set_global(seed)
    restart_random_streams()


def uniform(
    shape: TensorLike,
    minval: TensorLike = 0,
    maxval: TensorLike = None,
    dtype: DTypeLike = float32,
    seed: int | None = None,
    name: str | None = None,
) -> Tensor:
    """Floats from `minval` up to `maxval`, which is 1 by default."""
    first, second = seeds.pair(seed)
    unit = execute(
        "RandomUniform", shape=as_ints(shape), dtype=as_dtype(dtype), seed=first, seed2=second
    )
    low = convert_to_tensor(minval, dtype)
    return named(unit * ((1 if maxval is None else maxval) - low) + low, name)

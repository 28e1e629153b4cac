# SPDX-License-Identifier: Apache-2.0
"""`tf.data`."""

from tensorlet.python.data.cardinality import INFINITE as INFINITE_CARDINALITY
from tensorlet.python.data.cardinality import UNKNOWN as UNKNOWN_CARDINALITY
from tensorlet.python.data.dataset import Dataset

__all__ = ["INFINITE_CARDINALITY", "UNKNOWN_CARDINALITY", "Dataset"]

# SPDX-License-Identifier: Apache-2.0
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from tensorlet.python.client import executor
from tensorlet.python.eager.tensor import convert_to_tensor as tensor
from tensorlet.python.errors import errors


def fail():
    return tensor(1) // 0


def raises():
    return pytest.raises(errors.InvalidArgumentError, match=r"division by zero \[Op:FloorDiv\]")


@pytest.fixture
def asynchronous():
    executor.set_synchronous_execution(False)
    yield
    executor.async_clear_error()
    executor.set_synchronous_execution(None)


def test_execution_is_synchronous_by_default():
    assert executor.get_synchronous_execution()
    with raises():
        fail()


def test_reuse_of_buffers_spares_the_tensors_that_are_held(asynchronous):
    x, kept = tensor(np.zeros(1000)), {}
    for step in range(1, 300):
        x = abs(-(x + 1))
        if step % 7 == 0:
            kept[step] = x
    assert all((value.numpy() == step).all() for step, value in kept.items())


def test_error_surfaces_at_the_next_wait_which_clears_it(asynchronous):
    fail()
    with raises():
        executor.sync_devices()
    assert int(tensor(2) + 2) == 4


def test_error_spoils_later_ops_until_it_is_cleared(asynchronous):
    derived, unrelated = fail() + 1, tensor(2) + 2
    assert derived.dtype == "int32"
    for read in derived.numpy, unrelated.numpy, lambda: derived.shape:
        with raises():
            read()
    executor.async_clear_error()
    assert int(tensor(2) + 2) == 4


def test_wrong_dtype_is_refused_at_once(asynchronous):
    with pytest.raises(errors.InvalidArgumentError, match="expected to be int32"):
        tensor(1) + tensor(1.0)


def test_return_to_synchronous_execution_loses_no_error(asynchronous):
    fail()
    with raises():
        executor.set_synchronous_execution(True)
    assert executor.get_synchronous_execution()


def test_mode_belongs_to_its_thread(asynchronous):
    with ThreadPoolExecutor() as pool:
        assert pool.submit(executor.get_synchronous_execution).result()
    assert not executor.get_synchronous_execution()


def test_scope_raises_as_it_ends():
    reached = []
    with raises(), executor.async_scope():
        reached.append(fail())
    assert reached
    assert executor.get_synchronous_execution()


def test_exception_in_a_scope_is_not_replaced():
    with pytest.raises(KeyError), executor.async_scope():
        raise KeyError(fail().dtype)

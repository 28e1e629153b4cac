# SPDX-License-Identifier: Apache-2.0
"""Each thread's executor, which runs its ops at once or in the background."""

import contextlib
import threading
from collections.abc import Iterator
from ctypes import c_void_p

from tensorlet.python.client.c_api import library


class Executor:
    # Held by the class, because a module's globals may be gone before its objects are.
    _delete = library.TL_DeleteExecutor

    def __init__(self, is_async: bool) -> None:
        self.is_async = is_async
        self.pointer = c_void_p()
        library.TL_NewExecutor(is_async, self.pointer)

    def __del__(self) -> None:
        self._delete(self.pointer)


class _Current(threading.local):
    executor = Executor(is_async=False)  # It has no state, so threads share it.


current = _Current()


def sync_devices() -> None:
    """Waits for this thread's pending ops. If one failed, raises its error and clears it."""
    try:
        library.TL_ExecutorWaitForAllPendingNodes(current.executor.pointer)
    finally:
        async_clear_error()


def async_clear_error() -> None:
    """Lets ops run again after an asynchronous error."""
    library.TL_ExecutorClearError(current.executor.pointer)


def get_synchronous_execution() -> bool:
    return not current.executor.is_async


def set_synchronous_execution(enable: bool | None) -> None:
    """Whether this thread's ops finish before they return. None is True. A change waits."""
    is_async = enable is not None and not enable
    if is_async != current.executor.is_async:
        try:
            sync_devices()
        finally:
            current.executor = Executor(is_async)


@contextlib.contextmanager
def async_scope() -> Iterator[None]:
    """Ops inside may return before they finish. Leaving waits for them, and raises their error."""
    outer = current.executor
    if not outer.is_async:
        current.executor = Executor(is_async=True)
    try:
        yield
        sync_devices()
    finally:
        async_clear_error()
        current.executor = outer

# SPDX-License-Identifier: Apache-2.0
"""A client's link to one worker, and the tensors that it has there."""

from __future__ import annotations

import contextlib
import threading
import uuid
from collections.abc import Mapping, Sequence
from typing import Any

from tensorlet.python.distribute import protocol
from tensorlet.python.distribute.cluster import split_address
from tensorlet.python.eager.tensor import Tensor, convert_to_tensor
from tensorlet.python.errors import errors
from tensorlet.python.framework.dtypes import as_dtype
from tensorlet.python.framework.tensor_shape import TensorShape
from tensorlet.python.wire import wire


class Connection:
    """A worker that answers no ping for `timeout_secs` is unavailable. An op has no deadline."""

    def __init__(self, name: str, address: str, timeout_secs: float) -> None:
        self.name = name
        self.address = address
        self.released: list[int] = []
        self._timeout_secs = timeout_secs
        self._grpc = protocol.load_grpc()
        self._context = uuid.uuid4().hex
        self._closed = threading.Event()
        self._renewed = threading.Event()
        self._sending = threading.Lock()
        milliseconds = max(round(timeout_secs * 1000), 100)
        options = protocol.CHANNEL_OPTIONS | {
            "grpc.enable_http_proxy": 0,
            "grpc.use_local_subchannel_pool": 1,  # So that it inherits no other's back-off.
            "grpc.keepalive_time_ms": max(milliseconds // 4, 100),
            "grpc.keepalive_timeout_ms": milliseconds,
            "grpc.http2.ping_timeout_ms": milliseconds,
            "grpc.http2.max_pings_without_data": 0,
            "grpc.initial_reconnect_backoff_ms": 100,
            "grpc.max_reconnect_backoff_ms": 500,
            "grpc.min_reconnect_backoff_ms": milliseconds,  # This is the time to connect.
        }
        host, port = split_address(address)
        self._channel = self._grpc.insecure_channel(f"dns:///{host}:{port}", list(options.items()))

    def open(self, keep_alive_secs: float, timeout_secs: float, retries: int) -> None:
        """Waits for the worker to listen, and from then on tells it that the client is alive."""
        for attempt in range(retries + 1):
            try:
                self.call("Open", timeout_secs, wait=True, keep_alive_secs=keep_alive_secs)
                break
            except errors.UnavailableError as error:
                if attempt == retries:
                    message = f"{error} (tried {retries + 1} times, for {timeout_secs} s each)"
                    raise errors.UnavailableError(None, None, message) from None
        self._renewed.set()  # Ends the thread of the earlier interval.
        self._renewed = renewed = threading.Event()

        def beat() -> None:
            while not renewed.wait(keep_alive_secs / 4):
                self.is_alive()

        threading.Thread(target=beat, daemon=True).start()

    def close(self) -> None:
        """Frees the tensors on the worker, if it is there to hear."""
        self._renewed.set()
        with contextlib.suppress(errors.OpError):
            self.call("Close", min(self._timeout_secs, 1))
        self._closed.set()
        self._channel.close()

    def is_alive(self) -> bool:
        """Whether the worker answers, and still has this client's tensors."""
        try:
            self.call("KeepAlive", self._timeout_secs)
        except errors.OpError:
            return False
        return True

    def execute(
        self, op_type: str, inputs: Sequence[Tensor], attrs: Mapping[str, Any], device: str
    ) -> Tensor:
        """Sends only the inputs that are not there already, and leaves the output there."""
        sent = [
            handle.number
            if isinstance(handle, RemoteHandle) and handle.connection is self
            else wire.encode_array(handle.to_array())
            for handle in (tensor.handle for tensor in inputs)
        ]
        encoded = {name: wire.encode_attr(value) for name, value in attrs.items()}
        reply = self.call("Execute", op=op_type, inputs=sent, attrs=encoded, device=device)
        with wire.reading(f"the reply of {self.name}"):
            handle: Any = RemoteHandle(self, reply)
        return Tensor(handle)

    def call(
        self, method: str, timeout_secs: float | None = None, wait: bool = False, **fields: Any
    ) -> dict[str, Any]:
        with self._sending:
            release = [self.released.pop() for _ in range(len(self.released))]
        request = wire.dumps({"context": self._context, "release": release, **fields})
        worker = f"{self.name} at {self.address}"
        try:
            stub = self._channel.unary_unary(f"/{protocol.SERVICE}/{method}")
            reply = stub(request, timeout=timeout_secs, wait_for_ready=wait)
        except (self._grpc.RpcError, ValueError) as error:  # The latter on a closed channel.
            self.released += release
            if isinstance(error, ValueError) or self._closed.is_set():
                message = f"{worker} has left the cluster, and its tensors are gone"
                raise errors.AbortedError(None, None, message) from None
            code = error.code().value[0]
            if code in (errors.DEADLINE_EXCEEDED, errors.CANCELLED):
                code = errors.UNAVAILABLE
            error_type = errors.exception_type_from_error_code(code)
            raise error_type(None, None, f"{worker}: {error.details()}") from None
        with wire.reading(f"the reply of {worker}"):
            return wire.loads(reply)


class RemoteHandle:
    """Stands in for a native tensor's handle. The value is fetched each time that it is read."""

    def __init__(self, connection: Connection, reply: Mapping[str, Any]) -> None:
        self.connection = connection
        self.number = reply.get("tensor")
        self.dtype = as_dtype(reply["dtype"])
        self.shape = TensorShape(reply["shape"])
        self.device = connection.name + reply["device"]

    def __del__(self) -> None:
        if self.number is not None:
            self.connection.released.append(self.number)  # The next call takes it along.

    def __reduce__(self) -> tuple[Any, ...]:
        return convert_to_tensor(self.to_array()).handle.__reduce__()  # A copy is local.

    def to_array(self) -> Any:
        reply = self.connection.call("Fetch", tensor=self.number)
        with wire.reading(f"the reply of {self.connection.name}"):
            return wire.decode_array(reply)

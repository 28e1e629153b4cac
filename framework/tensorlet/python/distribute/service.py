# SPDX-License-Identifier: Apache-2.0
"""What a worker does for its clients, whatever carries the calls."""

import itertools
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, TypeAlias

from tensorlet.python.eager.devices import DeviceSpec, device
from tensorlet.python.eager.tensor import Tensor, convert_to_tensor, run_locally
from tensorlet.python.errors import errors
from tensorlet.python.wire import wire

Message: TypeAlias = dict[str, Any]


@dataclass
class _Context:
    """One client's tensors."""

    keep_alive_secs: float
    last_heard: float
    tensors: dict[int, Tensor] = field(default_factory=dict)


class Service:
    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self._clock = clock
        self._lock = threading.Lock()
        self._contexts: dict[str, _Context] = {}
        self._numbers = itertools.count()
        self.methods: dict[str, Callable[[Message], Message]] = {
            "Open": self._open,
            "Close": self._close,
            "KeepAlive": self._keep_alive,
            "Execute": self._execute,
            "Fetch": self._fetch,
        }

    def call(self, method: str, request: bytes) -> bytes:
        with wire.reading("the request"):
            return wire.dumps(self.methods[method](wire.loads(request)))

    def expire(self) -> None:
        """Drops the tensors of each client that has been silent for longer than it said."""
        with self._lock:
            for name, context in list(self._contexts.items()):
                if self._clock() - context.last_heard > context.keep_alive_secs:
                    del self._contexts[name]

    def _open(self, request: Message) -> Message:
        """Opening a context again keeps its tensors."""
        name, seconds = wire.expect(str, request["context"]), float(request["keep_alive_secs"])
        with self._lock:
            context = self._contexts.setdefault(name, _Context(seconds, self._clock()))
            context.keep_alive_secs, context.last_heard = seconds, self._clock()
        return {}

    def _close(self, request: Message) -> Message:
        with self._lock:
            self._contexts.pop(request["context"], None)
        return {}

    def _keep_alive(self, request: Message) -> Message:
        return {"tensors": len(self._context(request).tensors)}

    def _execute(self, request: Message) -> Message:
        context = self._context(request)
        inputs = tuple(
            _held(context, x) if isinstance(x, int) else convert_to_tensor(wire.decode_array(x))
            for x in wire.expect(list, request["inputs"])
        )
        attrs = {k: wire.decode_attr(v) for k, v in wire.expect(dict, request["attrs"]).items()}
        with device(wire.expect(str, request["device"])):
            output = run_locally(wire.expect(str, request["op"]), inputs, attrs)
        context.tensors[number := next(self._numbers)] = output
        unit = DeviceSpec.from_string(output.device)
        return {
            "tensor": number,
            "dtype": output.dtype.name,
            "shape": output.shape.as_list(),
            "device": f"/device:{unit.device_type}:{unit.device_index}",
        }

    def _fetch(self, request: Message) -> Message:
        return wire.encode_array(_held(self._context(request), request["tensor"]).handle.to_array())

    def _context(self, request: Message) -> _Context:
        """Any call shows that the client is alive, and lists the tensors that it is done with."""
        with self._lock:
            if (context := self._contexts.get(request["context"])) is None:
                message = "It restarted, or the keep-alive ran out. Call update_server_def"
                raise errors.AbortedError(None, None, message)
            context.last_heard = self._clock()
        for number in request["release"]:
            context.tensors.pop(number, None)
        return context


def _held(context: _Context, number: int) -> Tensor:
    if number not in context.tensors:
        raise errors.NotFoundError(None, None, f"It does not hold tensor {number}")
    return context.tensors[number]

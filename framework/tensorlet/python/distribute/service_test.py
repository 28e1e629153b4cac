# SPDX-License-Identifier: Apache-2.0
import pickle
from types import SimpleNamespace

import numpy as np
import pytest

from tensorlet.python.distribute.service import Service
from tensorlet.python.errors import errors
from tensorlet.python.wire import wire

NEG = {"op": "Neg", "inputs": [wire.encode_array(np.array([1.0]))], "attrs": {}, "device": ""}


@pytest.fixture
def clock():
    return SimpleNamespace(now=0)


@pytest.fixture
def service(clock):
    service = Service(lambda: clock.now)
    call(service, "Open", keep_alive_secs=10)
    return service


def call(service, method, **fields):
    return wire.loads(service.call(method, wire.dumps({"context": "a", "release": []} | fields)))


def test_silent_client_is_dropped_after_its_keep_alive(service, clock):
    for clock.now in 9, 18:
        service.expire()
        call(service, "KeepAlive")
    clock.now = 29
    service.expire()
    with pytest.raises(errors.AbortedError, match="keep-alive ran out"):
        call(service, "KeepAlive")


def test_client_cannot_fetch_the_tensor_of_another(service):
    number = call(service, "Execute", **NEG)["tensor"]
    call(service, "Open", context="b", keep_alive_secs=10)
    assert wire.decode_array(call(service, "Fetch", tensor=number)) == [-1]
    with pytest.raises(errors.NotFoundError):
        call(service, "Fetch", context="b", tensor=number)


@pytest.mark.parametrize(
    "fields", [{"op": 1}, {"inputs": ["x"]}, {"attrs": {"a": None}}, {"device": "?"}], ids=str
)
def test_malformed_request(service, fields):
    with pytest.raises(errors.InvalidArgumentError, match="Cannot read the request"):
        call(service, "Execute", **NEG | fields)


def test_pickle_is_no_request(service):
    with pytest.raises(errors.InvalidArgumentError, match="Cannot read the request"):
        service.call("Execute", pickle.dumps(NEG))

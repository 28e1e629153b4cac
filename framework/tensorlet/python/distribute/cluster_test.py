# SPDX-License-Identifier: Apache-2.0
import pytest

from tensorlet.python.distribute.cluster import ClusterSpec, split_address


def test_tasks_are_a_list_or_numbered():
    cluster = ClusterSpec(ClusterSpec({"worker": ["a:1", "b:2"], "ps": {3: "c:3"}}))
    assert (cluster.jobs, cluster.num_tasks("worker")) == (["worker", "ps"], 2)
    assert (cluster.task_indices("ps"), cluster.task_address("worker", 1)) == ([3], "b:2")
    with pytest.raises(ValueError, match="no task 0"):
        cluster.task_address("ps", 0)


def test_host_is_loopback_by_default():
    assert split_address(":1") == split_address("localhost:1") == ("127.0.0.1", 1)
    assert split_address("[::1]:2") == ("[::1]", 2)


@pytest.mark.parametrize("address", ["host", "host:65536", "unix:/socket", "grpc://host:1"])
def test_malformed_address(address):
    with pytest.raises(ValueError, match="Write host:port"):
        ClusterSpec({"worker": [address]})

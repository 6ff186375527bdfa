from contextlib import ExitStack

import grpc
import pytest

from hived_client.connection import WORKER_HEADER
from hived_client.methods import METHODS
from tests.daemons import DaemonProcess


class OneWorker:
    """A connection to one of a daemon's workers."""

    def __init__(self, address):
        self.channel = grpc.insecure_channel(address, [("grpc.use_local_subchannel_pool", 1)])

    def call(self, key, name, /, **fields):
        method = METHODS[name]
        stub = self.channel.unary_unary(method.path, None, method.reply_type.FromString)
        reply, call = stub.with_call(method.encode(method.build(fields)), 60, [("authorization", f"Bearer {key}")])
        self.name = dict(call.trailing_metadata())[WORKER_HEADER]
        return reply

    def recalled(self, key, q):
        return [memory.content for memory in self.call(key, "Recall", q=q).memories]


@pytest.fixture(scope="package")
def served(new_store, tmp_path_factory):
    """Shared, with two workers."""
    store = new_store()
    env = {"HIVED_STORE": store} if store else {}
    daemon = DaemonProcess(tmp_path_factory.mktemp("workers") / "data", "--workers", "2", env=env)
    yield daemon
    assert daemon.stop() == 0


@pytest.fixture
def each_worker():
    """`each_worker(daemon)` connects until it has reached both of its workers."""
    with ExitStack() as stack:

        def connect(daemon):
            reached = {}
            for _ in range(200):
                worker = OneWorker(daemon.grpc)
                stack.enter_context(worker.channel)
                worker.call(daemon.operator.key, "GetStatus")
                reached[worker.name] = worker
                if len(reached) == 2:
                    return list(reached.values())
            raise AssertionError(f"only {list(reached)} answered")

        yield connect

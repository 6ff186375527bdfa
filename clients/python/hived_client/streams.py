"""Recalls over RecallStream, which costs both ends a third of what a call of its own does.

A stream carries one recall at a time, so a slow one holds up no other, and a deadline can simply cancel it. A stream
that fails in any other way is dropped, and the recall is made as a plain call, which reports the cause.
"""

import asyncio
import threading
import time
from queue import SimpleQueue
from typing import Any

import grpc

from hived_client.v1.memory_pb2 import RecallResponse

PATH = "/hived.v1.MemoryService/RecallStream"
_WATCHED_FOR_S = 10.0


class Stream:
    """For one thread at a time."""

    def __init__(self, channel: Any, metadata: Any) -> None:
        self._requests: SimpleQueue[bytes | None] = SimpleQueue()
        stub = channel.stream_stream(PATH, None, RecallResponse.FromString, _registered_method=True)
        self.call = stub(iter(self._requests.get, None), metadata=metadata)
        requests = self._requests
        self.call.add_done_callback(lambda _: requests.put(None))  # Ends the thread that gRPC sends them from.

    def ask(self, body: bytes, deadline: float) -> RecallResponse | None:
        """None if the stream has ended, or the deadline has passed."""
        _deadlines.watch(self.call, deadline)
        try:
            self._requests.put(body)
            return next(self.call, None)
        except grpc.RpcError:
            return None
        except BaseException:
            self.call.cancel()
            raise
        finally:
            _deadlines.release(self.call)


class AsyncStream:
    """For one task at a time."""

    def __init__(self, channel: Any, metadata: Any) -> None:
        self.call = channel.stream_stream(PATH, None, RecallResponse.FromString)(metadata=metadata)

    async def ask(self, body: bytes, deadline: float) -> RecallResponse | None:
        """None if the stream has ended, or the deadline has passed."""
        try:
            async with asyncio.timeout(deadline - time.monotonic()):
                if self.call.done():
                    return None
                await self.call.write(body)
                reply = await self.call.read()
        except (grpc.RpcError, asyncio.InvalidStateError, TimeoutError):
            reply = None
        except BaseException:
            self.call.cancel()
            raise
        if not isinstance(reply, RecallResponse):
            self.call.cancel()
            return None
        return reply


class _Deadlines:
    """One thread that cancels the calls that are overdue: gRPC's blocking streams can only wait without end.

    It sleeps until the earliest deadline that it knows, so a call with a later one need not wake it.
    """

    def __init__(self) -> None:
        self._calls: dict[Any, float] = {}
        self._changed = threading.Condition()
        self._thread: threading.Thread | None = None
        self._wake_time = 0.0

    def watch(self, call: Any, deadline: float) -> None:
        with self._changed:
            self._calls[call] = deadline
            if self._thread is None or not self._thread.is_alive():
                self._thread = threading.Thread(target=self._run, name="hived-deadlines", daemon=True)
                self._thread.start()
            elif deadline < self._wake_time:
                self._changed.notify()

    def release(self, call: Any) -> None:
        self._calls.pop(call, None)

    def _run(self) -> None:
        with self._changed:
            while True:
                now, calls = time.monotonic(), self._calls.copy()
                for call, deadline in calls.items():
                    if deadline <= now:
                        call.cancel()
                self._wake_time = min([now + _WATCHED_FOR_S, *(each for each in calls.values() if each > now)])
                if not self._changed.wait(self._wake_time - now) and not self._calls:
                    self._thread = None
                    return


_deadlines = _Deadlines()

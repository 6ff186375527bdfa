"""RecallStream: many recalls on one gRPC call, answered in the order sent. Runs on the event loop.

Each request is a Recall of its own, with its own check of the key.
"""

import asyncio
import time
from collections import Counter

import grpc

from hived.api import OPERATIONS, Api, status_of
from hived.domain.errors import HivedError, Overloaded, Unauthenticated, Unavailable
from hived.server.large_body import Bodies
from hived_client.v1.memory_pb2 import RecallError, RecallResponse

Context = grpc.aio.ServicerContext[bytes, bytes]

MAX_STREAMS_OF_ONE_ORG = 1_024
IDLE_S = 600.0

_RECALL = OPERATIONS["Recall"]


class RecallStreams:
    def __init__(self, api: Api, bodies: Bodies) -> None:
        self._api = api
        self._bodies = bodies
        self._open: Counter[str] = Counter()
        self._waiting_since: dict[asyncio.Task[object], float] = {}
        self._ending: set[asyncio.Task[object]] = set()
        self._draining = False

    async def serve(self, authorization: str | None, context: Context) -> None:
        """Returns when the caller has sent its last request. An error that it raises ends the stream."""
        caller, task = await self._api.identify(authorization), asyncio.current_task()
        assert task
        if self._open[caller.org] >= MAX_STREAMS_OF_ONE_ORG:
            raise Overloaded("Too many streams are open. Close one, or call Recall.", retry_after_s=1)
        self._open[caller.org] += 1
        try:
            while not self._draining:
                self._waiting_since[task] = time.monotonic()
                body = await context.read()
                del self._waiting_since[task]
                if not isinstance(body, bytes):
                    return
                await context.write(await self._answer(authorization, body, caller.org))
        except asyncio.CancelledError:
            if task not in self._ending:
                raise
            task.uncancel()
        finally:
            self._open[caller.org] -= 1
            self._waiting_since.pop(task, None)
            self._ending.discard(task)
        raise Unavailable("The stream was idle, or the daemon is stopping. Open another.", retry_after_s=0.001)

    async def end_idle(self) -> None:
        for task, since in self._waiting_since.items():
            if self._draining or time.monotonic() - since > IDLE_S:
                self._ending.add(task)
                task.cancel()

    async def drain(self) -> None:
        """Ends each stream once the request that it is answering, if any, has its reply."""
        self._draining = True
        await self.end_idle()

    async def _answer(self, authorization: str | None, body: bytes, org: str) -> bytes:
        try:
            request = await self._bodies.from_wire(_RECALL.request_type, body, org)
            return (await self._api.call(_RECALL, authorization, request)).SerializeToString()
        except Unauthenticated:
            raise
        except HivedError as error:
            wait_ms = error.retry_after_s and round(1_000 * error.retry_after_s)
            failure = RecallError(code=status_of(error).grpc.name, message=str(error), retry_after_ms=wait_ms or None)
            return RecallResponse(error=failure).SerializeToString()

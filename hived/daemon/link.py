"""The socket between the owner and one worker. Each end calls methods of an object at the other. Owned by its loop.

Only these two processes hold the socket, so its messages are pickles. They arrive in the order sent.

News is a call with no answer. The owner counts its news in shared memory as it sends it, before it acknowledges the
change. So a worker that has read as much news as the count says knows of every acknowledged change.
"""

import asyncio
import mmap
import pickle
import socket
import struct
from itertools import count
from typing import Any, Self

import structlog

from hived.domain.errors import HivedError, Unavailable
from hived.logs import describe

_LENGTH = struct.Struct("<Q")
_NEWS, _CALL, _CANCEL, _RESULT, _FAILURE = range(5)
_log = structlog.get_logger()


class Link(asyncio.Protocol):
    def __init__(self, handler: object, counter_fd: int) -> None:
        """`counter_fd` is a file of eight bytes that both ends map."""
        self.closed = asyncio.Event()
        self._handler = handler
        self._news_sent = memoryview(mmap.mmap(counter_fd, 8)).cast("q")
        self._news_read = 0
        self._news_arrived = asyncio.Event()
        self._received = bytearray()
        self._numbers = count()
        self._asked: dict[int, asyncio.Future[Any]] = {}
        self._answering: dict[int, asyncio.Task[None]] = {}
        self._transport: asyncio.Transport

    async def connect(self, its_socket: socket.socket) -> Self:
        await asyncio.get_running_loop().create_unix_connection(lambda: self, sock=its_socket)
        return self

    def tell(self, method: str, *arguments: object) -> None:
        """Sends news. Only the owner does."""
        self._send(_NEWS, 0, (method, arguments))
        self._news_sent[0] += 1

    async def hear_all_news(self) -> None:
        """Returns once the worker has handled all the news that had been sent when this was called."""
        sent = self._news_sent[0]
        while self._news_read < sent:
            self._news_arrived.clear()
            await self._news_arrived.wait()

    async def ask(self, method: str, *arguments: object) -> Any:
        """Raises only HivedError. Cancelling it cancels the call at the other end."""
        return await self.start_asking(method, *arguments)

    def start_asking(self, method: str, *arguments: object) -> asyncio.Future[Any]:
        number, answer = next(self._numbers), asyncio.get_running_loop().create_future()
        if self.closed.is_set():
            answer.set_exception(_gone())
            return answer

        def forget(_: object) -> None:
            del self._asked[number]
            if answer.cancelled():
                self._send(_CANCEL, number, None)
            else:
                answer.exception()  # Its asker may have gone, and asyncio would log that nobody had read it.

        self._asked[number] = answer
        answer.add_done_callback(forget)
        self._send(_CALL, number, (method, arguments))
        return answer

    @property
    def unsent_bytes(self) -> int:
        return 0 if self._transport.is_closing() else self._transport.get_write_buffer_size()

    def close(self) -> None:
        self._transport.abort()

    def connection_made(self, transport: Any) -> None:
        self._transport = transport

    def connection_lost(self, exc: Exception | None) -> None:
        self.closed.set()
        for answer in self._asked.values():
            if not answer.done():
                answer.set_exception(_gone())
        for task in self._answering.values():
            task.cancel()

    def data_received(self, data: bytes) -> None:
        received = self._received
        received += data
        while len(received) >= _LENGTH.size and len(received) >= (
            end := _LENGTH.size + _LENGTH.unpack_from(received)[0]
        ):
            message = pickle.loads(received[_LENGTH.size : end])
            del received[:end]
            self._handle(*message)

    def _handle(self, kind: int, number: int, body: Any) -> None:
        if kind == _NEWS:
            getattr(self._handler, body[0])(*body[1])
            self._news_read += 1
            self._news_arrived.set()
        elif kind == _CALL:
            task = self._answering[number] = asyncio.create_task(self._answer(number, *body))
            task.add_done_callback(lambda _: self._answering.pop(number))
        elif kind == _CANCEL:
            if answering := self._answering.get(number):
                answering.cancel()
        elif (answer := self._asked.get(number)) and not answer.done():
            (answer.set_result if kind == _RESULT else answer.set_exception)(body)

    async def _answer(self, number: int, method: str, arguments: tuple[object, ...]) -> None:
        try:
            self._send(_RESULT, number, await getattr(self._handler, method)(*arguments))
        except HivedError as error:
            self._send(_FAILURE, number, error)
        except Exception as error:  # noqa: BLE001 - the asker gets the failure.
            _log.error("call failed", method=method, **describe(error))
            self._send(_FAILURE, number, HivedError("The daemon failed to answer. Its log says where."))

    def _send(self, kind: int, number: int, body: object) -> None:
        if not self._transport.is_closing():
            message = pickle.dumps((kind, number, body), pickle.HIGHEST_PROTOCOL)
            self._transport.write(_LENGTH.pack(len(message)) + message)


def _gone() -> Unavailable:
    return Unavailable("One of the daemon's processes has stopped. Send the call again.", retry_after_s=0.1)

"""Large request bodies, for both transports: how many bytes may arrive at once, and parsing them in a child process.

A thread would not do: parsing holds the interpreter's lock, and recalls would wait for it. The daemon is left with
protobuf bytes that are known to be cheap to parse.
"""

import asyncio
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from google.protobuf.message import DecodeError, Message

from hived import child
from hived.config import MAX_MESSAGE_BYTES, MIB
from hived.domain.errors import InvalidArgument, Overloaded
from hived.server import body_parsers, json_request

LARGE_BYTES = MIB
MAX_BYTES_IN_FLIGHT = 8 * MAX_MESSAGE_BYTES
MAX_BYTES_OF_ONE_ORG = 3 * MAX_MESSAGE_BYTES
# An empty message is 2 bytes on the wire and 200 when parsed, so a body's size says little about its cost.
MAX_PARSED_BYTES = 384 * MIB
_PARSING_S = 120


def is_large(body: bytes) -> bool:
    """Whether reading JSON could take more than about 10 ms. The number of values matters more than their size."""
    return len(body) > LARGE_BYTES or body.count(b",") + body.count(b"{") + body.count(b"[") > 10_000


class Bodies:
    """One process's request bodies. Owned by the event loop."""

    def __init__(self) -> None:
        self._held: Counter[str] = Counter()
        self._children = asyncio.Semaphore(2)

    @contextmanager
    def holding(self, org: str) -> Iterator[Callable[[int], None]]:
        """Gives a function that counts a body's bytes as they arrive, and refuses a large one if there is no room."""
        size = 0

        def count(more: int) -> None:
            nonlocal size
            size += more
            self._held[org] += more
            if size > LARGE_BYTES and (
                self._held[org] > MAX_BYTES_OF_ONE_ORG or self._held.total() > MAX_BYTES_IN_FLIGHT
            ):
                raise Overloaded("Too many large requests are arriving at once. Try again.", retry_after_s=1)

        try:
            yield count
        finally:
            self._held[org] -= size
            if not self._held[org]:
                del self._held[org]

    async def from_json(self, request_type: type[Message], body: bytes) -> Message:
        if not is_large(body):
            return json_request.from_body(request_type, body)
        async with self._children:
            wire = await child.run(body_parsers.json_to_wire, *_name(request_type), body, seconds=_PARSING_S)
        return request_type.FromString(wire)

    async def from_wire(self, request_type: type[Message], body: bytes, org: str) -> Message:
        if len(body) > LARGE_BYTES:
            with self.holding(org) as count:
                count(len(body))
                async with self._children:
                    parses = await child.run(
                        body_parsers.parses,
                        *_name(request_type),
                        body,
                        seconds=_PARSING_S,
                        memory_bytes=MAX_PARSED_BYTES,
                    )
            if not parses:
                raise InvalidArgument(
                    f"The request holds too many values, or is not a valid {request_type.__name__}. Send it in smaller "
                    "parts, as UTF-8."
                )
        try:
            return request_type.FromString(body)
        except DecodeError:
            raise InvalidArgument(f"The request is not a valid {request_type.__name__}. Text must be UTF-8.") from None


def _name(request_type: type[Message]) -> tuple[str, str]:
    return request_type.__module__, request_type.__name__

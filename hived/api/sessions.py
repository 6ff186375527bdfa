"""SessionService's operation."""

from hived import memory as rules
from hived.accounts import Key
from hived.api import replies
from hived.config import MIB
from hived.engine.engine import Engine
from hived.engine.sessions import Origin
from hived.errors import InvalidArgument
from hived_client.v1 import session_pb2 as pb

MAX_RUN_BYTES = 20 * MIB
MAX_MESSAGES = 500_000


class SessionService:
    def __init__(self, engine: Engine) -> None:
        self._sessions = engine.sessions
        self._paced = engine.core.pacer.on_loop

    async def ingest_session(self, caller: Key, request: pb.IngestSessionRequest) -> pb.IngestSessionResponse:
        origin = Origin(*(rules.name(field, getattr(request, field)) for field in Origin._fields))
        learned = await self._sessions.ingest(
            caller.org, origin, await self._messages(request), dry_run=request.dry_run
        )
        return pb.IngestSessionResponse(
            memories=[replies.memory(memory) async for memory in self._paced(learned.memories)],
            duplicates=learned.duplicates,
            extractor=learned.extractor,
            fallback_reason=learned.fallback_reason,
            masked=learned.masked,
            omitted=learned.omitted,
        )

    async def _messages(self, request: pb.IngestSessionRequest) -> list[bytes]:
        """As bytes, which cost the event loop next to nothing and can go to another process."""
        too_long = InvalidArgument(
            f"messages: the limit is {MAX_RUN_BYTES // MIB} MiB and {MAX_MESSAGES:,} messages. "
            "Shorten the longest tool outputs, or send the run in parts."
        )
        if len(request.messages) > MAX_MESSAGES:
            raise too_long
        messages, size = [], 0
        async for message in self._paced(request.messages):
            messages.append(message.SerializeToString())
            if (size := size + len(messages[-1])) > MAX_RUN_BYTES:
                raise too_long
        return messages

"""SessionService's operation."""

from hived import pacing
from hived.api import replies
from hived.config import MIB
from hived.domain import memory as rules
from hived.domain.accounts import Key
from hived.domain.errors import InvalidArgument
from hived.runs.operations import Origin, Sessions
from hived_client.v1 import session_pb2 as pb

MAX_RUN_BYTES = 20 * MIB
MAX_MESSAGES = 500_000


class SessionService:
    def __init__(self, sessions: Sessions) -> None:
        self._sessions = sessions

    async def ingest_session(self, caller: Key, request: pb.IngestSessionRequest) -> pb.IngestSessionResponse:
        origin = Origin(*(rules.name(field, getattr(request, field)) for field in Origin._fields))
        learned = await self._sessions.ingest(
            caller.org, origin, await self._messages(request), dry_run=request.dry_run
        )
        return pb.IngestSessionResponse(
            memories=[replies.memory(memory) async for memory in pacing.on_loop(learned.memories)],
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
        async for message in pacing.on_loop(request.messages):
            messages.append(message.SerializeToString())
            if (size := size + len(messages[-1])) > MAX_RUN_BYTES:
                raise too_long
        return messages

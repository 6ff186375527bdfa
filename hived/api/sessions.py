"""SessionService's operation."""

from hived import pacing
from hived.api import replies, requests
from hived.config import MIB
from hived.domain import memory as rules
from hived.domain.accounts import Key
from hived.domain.errors import InvalidArgument
from hived.runs.operations import Origin, Sessions
from hived_client.v1 import session_pb2 as pb

MAX_RUN_BYTES = 20 * MIB
MAX_MESSAGES = 500_000

_NOTHING_READ = "No message of the run holds anything that a user, an agent or a tool said, so nothing was learned."


class SessionService:
    def __init__(self, sessions: Sessions) -> None:
        self._sessions = sessions

    async def ingest_session(self, caller: Key, request: pb.IngestSessionRequest) -> pb.IngestSessionResponse:
        agent, source_ref, session = (rules.name(f, getattr(request, f)) for f in ("agent", "source_ref", "session"))
        user, agent, source_ref = caller.names_to_write(requests.user(request), agent, source_ref)
        origin = Origin(user, agent, source_ref, session, user or rules.name("speaker", request.speaker))
        messages = await self._messages(request)
        learned = await self._sessions.ingest(
            caller, origin, messages, request.working_directory, dry_run=request.dry_run
        )
        run = learned.run
        return pb.IngestSessionResponse(
            memories=[replies.memory(memory) async for memory in pacing.on_loop(learned.memories)],
            duplicates=learned.duplicates,
            extractor=learned.extractor,
            fallback_reason=learned.fallback_reason,
            masked=run.masked,
            omitted=run.omitted,
            messages_read=run.messages_read,
            withdrawn=learned.withdrawn,
            notice="" if run.messages_read else _NOTHING_READ,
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

"""MemoryService's operations."""

from collections.abc import Sequence
from functools import partial

from hived import pacing
from hived.api import replies, requests
from hived.domain import memory as rules
from hived.domain.accounts import Key
from hived.domain.clock import Clock
from hived.domain.errors import InvalidArgument
from hived.domain.memory import Filter, Memory
from hived.memories.operations import Memories
from hived_client.v1 import memory_pb2 as pb


class MemoryService:
    def __init__(self, memories: Memories, clock: Clock) -> None:
        self._memories = memories
        self._clock = clock

    async def remember(self, caller: Key, request: pb.RememberRequest) -> pb.RememberResponse:
        [result] = await self._memories.remember(caller.org, [requests.draft(request, self._clock(), caller)])
        return replies.written(result)

    async def remember_batch(self, caller: Key, request: pb.RememberBatchRequest) -> pb.RememberBatchResponse:
        now = self._clock()
        drafts = await requests.checked(
            "memories", request.memories, rules.MAX_BATCH, lambda m: requests.draft(m, now, caller)
        )
        results = await self._memories.remember(caller.org, drafts, _request_id(caller, request.request_id))
        reply = pb.RememberBatchResponse()
        async for result in pacing.on_loop(results):
            reply.results.append(replies.written(result))
        return reply

    async def get(self, caller: Key, request: pb.GetRequest) -> pb.Memory:
        return replies.memory(await self._memories.reader.get(caller, _id(request.id)))

    async def list(self, caller: Key, request: pb.ListRequest) -> pb.ListResponse:
        wanted, state = requests.memory_filter(request), rules.one_of("state", request.state or "current", rules.STATES)
        reply = await _page(*await self._memories.reader.listing(caller, wanted, state, *requests.paging(request)))
        if request.count:
            reply.total_size = await self._memories.reader.count(caller, wanted, state)
        return reply

    async def history(self, caller: Key, request: pb.HistoryRequest) -> pb.ListResponse:
        return await _page(*await self._memories.reader.history(caller, _id(request.id), *requests.paging(request)))

    async def list_links(self, caller: Key, request: pb.ListLinksRequest) -> pb.ListLinksResponse:
        earlier, later = await self._memories.links(caller, _id(request.id))
        return pb.ListLinksResponse(earlier=map(replies.linked, earlier), later=map(replies.linked, later))

    async def export(self, caller: Key, request: pb.ExportRequest) -> pb.ListResponse:
        wanted = Filter(user=requests.user(request), metadata=requests.pairs(request))
        position, size = requests.page_position(request, 3), requests.page_size(request)
        found, position = await self._memories.reader.export(caller, wanted, position, size)
        return await _page(found, "-".join(map(str, position)))

    async def import_(self, caller: Key, request: pb.ImportRequest) -> pb.ImportResponse:
        check = partial(requests.imported, now=self._clock(), caller=caller)
        request_id = _request_id(caller, request.request_id)
        drafts = await requests.checked("memories", request.memories, rules.MAX_BATCH, check)
        imported = await self._memories.adopt(caller.org, drafts, request_id, dry_run=request.dry_run)
        masked = sum(bool(new.masked) for new in drafts)
        return pb.ImportResponse(imported=imported, duplicates=len(drafts) - imported, masked=masked)

    async def update(self, caller: Key, request: pb.UpdateRequest) -> pb.Memory:
        changes, request_id = requests.changes(request, self._clock(), caller), _request_id(caller, request.request_id)
        memory, masked = await self._memories.update(
            caller, _id(request.id), changes, request_id, requests.precondition(request)
        )
        reply = replies.memory(memory)
        reply.masked.extend(masked)
        return reply

    async def supersede(self, caller: Key, request: pb.SupersedeRequest) -> pb.Memory:
        older_id = rules.identifier("supersedes", request.supersedes)
        return replies.memory(await self._memories.supersede(caller, _id(request.id), older_id))

    async def assign_user(self, caller: Key, request: pb.AssignUserRequest) -> pb.AssignUserResponse:
        if not (source_ref := rules.name("source_ref", request.source_ref)):
            raise InvalidArgument("source_ref: is empty. Give the one that holds the user's memories.")
        moved = await self._memories.assign_user(caller, source_ref, rules.user_name(request.user))
        return pb.AssignUserResponse(moved=moved)

    async def forget(self, caller: Key, request: pb.ForgetRequest) -> pb.ForgetResponse:
        forgotten = await self._memories.forgetter.forget(
            caller,
            _id(request.id),
            _request_id(caller, request.request_id),
            expected_update_time=requests.precondition(request),
            dry_run=request.dry_run,
        )
        return pb.ForgetResponse(forgotten=forgotten)

    async def forget_many(self, caller: Key, request: pb.ForgetManyRequest) -> pb.ForgetResponse:
        wanted, request_id = requests.memory_filter(request), _request_id(caller, request.request_id)
        if request.dry_run:
            count, token = await self._memories.forgetter.preview(caller, wanted)
            return pb.ForgetResponse(forgotten=count, preview_token=token)
        forgotten = await self._memories.forgetter.forget_many(caller, wanted, request_id, request.preview_token)
        return pb.ForgetResponse(forgotten=forgotten)

    async def restore(self, caller: Key, request: pb.RestoreRequest) -> pb.Memory:
        return replies.memory(await self._memories.restore(caller, _id(request.id)))


async def _page(found: Sequence[Memory], position: int | str | None) -> pb.ListResponse:
    memories = [replies.memory(memory) async for memory in pacing.on_loop(found)]
    return pb.ListResponse(memories=memories, next_page_token="" if position is None else str(position))


def _id(value: str) -> str:
    return rules.identifier("id", value)


def _request_id(caller: Key, value: str) -> str:
    return caller.own_request(rules.request_name(value))

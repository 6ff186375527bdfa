"""MemoryService's operations."""

from collections.abc import Callable, Sequence
from typing import TypeVar

from hived import pacing
from hived.api import replies, requests
from hived.domain import memory as rules
from hived.domain.accounts import Key
from hived.domain.clock import Clock
from hived.domain.errors import InvalidArgument
from hived.memories.operations import Memories, Page
from hived.recall.recaller import Recaller
from hived_client.v1 import memory_pb2 as pb

Item = TypeVar("Item")
Checked = TypeVar("Checked")

MAX_RECALL_BATCH = 256


class MemoryService:
    def __init__(self, memories: Memories, recaller: Recaller, clock: Clock) -> None:
        self._memories = memories
        self._recaller = recaller
        self._clock = clock

    async def remember(self, caller: Key, request: pb.RememberRequest) -> pb.RememberResponse:
        [result] = await self._memories.remember(caller.org, [requests.draft(request, self._clock())])
        return replies.written(result)

    async def remember_batch(self, caller: Key, request: pb.RememberBatchRequest) -> pb.RememberBatchResponse:
        now = self._clock()
        drafts = await self._checked("memories", request.memories, rules.MAX_BATCH, lambda m: requests.draft(m, now))
        results = await self._memories.remember(caller.org, drafts, rules.request_name(request.request_id))
        reply = pb.RememberBatchResponse()
        async for result in pacing.on_loop(results):
            reply.results.append(replies.written(result))
        return reply

    async def recall(self, caller: Key, request: pb.RecallRequest) -> pb.RecallResponse:
        [result] = await self._recaller.recall(caller.org, [requests.question(request)])
        return replies.recollection(result, pb.RecallResponse)

    async def recall_batch(self, caller: Key, request: pb.RecallBatchRequest) -> pb.RecallBatchResponse:
        questions = await self._checked("requests", request.requests, MAX_RECALL_BATCH, requests.question)
        results = await self._recaller.recall(caller.org, questions)
        return pb.RecallBatchResponse(results=[replies.recollection(result, pb.RecallResponse) for result in results])

    async def resume_handoff(self, caller: Key, request: pb.ResumeHandoffRequest) -> pb.RecallResponse:
        if not request.source_ref:
            raise InvalidArgument("source_ref: is empty. Name the project to resume.")
        source_ref = rules.name("source_ref", request.source_ref)
        result = await self._recaller.resume(caller.org, source_ref, requests.budget(request))
        return replies.recollection(result, pb.RecallResponse)

    async def get(self, caller: Key, request: pb.GetRequest) -> pb.Memory:
        return replies.memory(await self._memories.get(caller.org, _id(request.id)))

    async def list(self, caller: Key, request: pb.ListRequest) -> pb.ListResponse:
        wanted, state = requests.memory_filter(request), rules.one_of("state", request.state or "current", rules.STATES)
        return await self._page(await self._memories.listing(caller.org, wanted, state, *requests.paging(request)))

    async def history(self, caller: Key, request: pb.HistoryRequest) -> pb.ListResponse:
        return await self._page(await self._memories.history(caller.org, _id(request.id), *requests.paging(request)))

    async def export(self, caller: Key, request: pb.ExportRequest) -> pb.ListResponse:
        return await self._page(await self._memories.export(caller.org, *requests.paging(request)))

    async def import_(self, caller: Key, request: pb.ImportRequest) -> pb.ImportResponse:
        now, request_id = self._clock(), rules.request_name(request.request_id)
        drafts = await self._checked("memories", request.memories, rules.MAX_BATCH, lambda m: requests.imported(m, now))
        imported = await self._memories.adopt(caller.org, drafts, request_id, dry_run=request.dry_run)
        masked = sum(bool(new.masked) for new in drafts)
        return pb.ImportResponse(imported=imported, duplicates=len(drafts) - imported, masked=masked)

    async def update(self, caller: Key, request: pb.UpdateRequest) -> pb.Memory:
        changes, request_id = requests.changes(request, self._clock()), rules.request_name(request.request_id)
        memory, masked = await self._memories.update(caller.org, _id(request.id), changes, request_id)
        reply = replies.memory(memory)
        reply.masked.extend(masked)
        return reply

    async def forget(self, caller: Key, request: pb.ForgetRequest) -> pb.ForgetResponse:
        request_id = rules.request_name(request.request_id)
        return pb.ForgetResponse(forgotten=await self._memories.forget(caller.org, _id(request.id), request_id))

    async def forget_many(self, caller: Key, request: pb.ForgetManyRequest) -> pb.ForgetResponse:
        wanted, request_id = requests.memory_filter(request), rules.request_name(request.request_id)
        forgotten = await self._memories.forget_many(caller.org, wanted, request_id, dry_run=request.dry_run)
        return pb.ForgetResponse(forgotten=forgotten)

    async def restore(self, caller: Key, request: pb.RestoreRequest) -> pb.Memory:
        return replies.memory(await self._memories.restore(caller.org, _id(request.id)))

    async def _checked(
        self, field: str, items: Sequence[Item], limit: int, check: Callable[[Item], Checked]
    ) -> Sequence[Checked]:
        requests.at_most(field, len(items), limit)
        checked = []
        async for index, item in pacing.on_loop(enumerate(items)):
            with requests.within(field, index):
                checked.append(check(item))
        return checked

    async def _page(self, page: Page) -> pb.ListResponse:
        found, position = page
        memories = [replies.memory(memory) async for memory in pacing.on_loop(found)]
        return pb.ListResponse(memories=memories, next_page_token="" if position is None else str(position))


def _id(value: str) -> str:
    return rules.identifier("id", value)

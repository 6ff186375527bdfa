"""VaultService's operations."""

from hived.api import recalls, replies, requests
from hived.domain import memory as rules
from hived.domain.accounts import Key
from hived.index.relevance import Calibration
from hived.recall.recaller import Recaller
from hived.vaults import context
from hived.vaults.operations import Report, Vaults
from hived.vaults.section import PREVIEW_CHARACTERS
from hived.vaults.source import Source
from hived_client.v1 import vault_pb2 as pb


class VaultService:
    def __init__(self, vaults: Vaults, recaller: Recaller, calibration: Calibration) -> None:
        self._vaults = vaults
        self._recaller = recaller
        self._calibration = calibration

    async def add_vault(self, caller: Key, request: pb.AddVaultRequest) -> pb.VaultResponse:
        report = await self._vaults.add(
            caller.org,
            caller.id,
            kind=request.kind,
            reference=request.reference,
            base_url=request.base_url,
            label=request.label,
            agents=request.agents,
            local=request.local,
        )
        return pb.VaultResponse(vault=_vault(report))

    async def list_vaults(self, caller: Key, request: pb.ListVaultsRequest) -> pb.ListVaultsResponse:
        return pb.ListVaultsResponse(vaults=map(_vault, self._vaults.listed(caller.org)))

    async def preview_vault(self, caller: Key, request: pb.PreviewVaultRequest) -> pb.PreviewVaultResponse:
        report = await self._vaults.preview(caller.org, rules.identifier("id", request.id))
        text = report.cached.opening[:PREVIEW_CHARACTERS] if report.cached else ""
        return pb.PreviewVaultResponse(vault=_vault(report), text=text)

    async def retarget_vault(self, caller: Key, request: pb.RetargetVaultRequest) -> pb.VaultResponse:
        report = await self._vaults.retarget(caller.org, caller.id, rules.identifier("id", request.id), request.agents)
        return pb.VaultResponse(vault=_vault(report))

    async def remove_vault(self, caller: Key, request: pb.RemoveVaultRequest) -> pb.VaultResponse:
        report = await self._vaults.remove(caller.org, caller.id, rules.identifier("id", request.id))
        return pb.VaultResponse(vault=_vault(report))

    async def list_vault_events(self, caller: Key, request: pb.ListVaultEventsRequest) -> pb.ListVaultEventsResponse:
        before, size = requests.paging(request)
        events = await self._vaults.events(caller.org, rules.NEVER if before is None else before, size + 1)
        reply = pb.ListVaultEventsResponse(next_page_token=str(events[size - 1].number) if len(events) > size else "")
        for event in events[:size]:
            time = replies.timestamp(event.time)
            reply.events.add(type=event.type, vault=_source(event.source), actor=event.actor, time=time)
        return reply

    async def build_context(self, caller: Key, request: pb.BuildContextRequest) -> pb.BuildContextResponse:
        question = recalls.question(request, caller)
        vault_budget = requests.budget(request, "vault_budget") if request.HasField("vault_budget") else None
        [result] = await self._recaller.recall(caller.org, [question])
        reply = replies.recollection(result, pb.BuildContextResponse())
        section = await context.reference(
            self._vaults.by_org.get(caller.org), question, vault_budget, self._calibration
        )
        reply.payload = "\n\n".join(filter(None, (result.payload, section.text)))
        reply.vault_tokens, reply.vaults_attached, reply.vaults_omitted = section[1:]
        return reply


def _source(source: Source) -> pb.Vault:
    return pb.Vault(
        id=source.id,
        kind=source.pointer.kind,
        reference=source.pointer.reference,
        base_url=source.pointer.base_url,
        agents=source.agents,
        label=source.label,
        shared_by=source.shared_by,
        create_time=replies.timestamp(source.create_time),
    )


def _vault(report: Report) -> pb.Vault:
    vault = _source(report.source)
    vault.status, vault.error = report.status, report.error
    if cached := report.cached:
        fetched = replies.timestamp(cached.fetch_time)
        vault.MergeFrom(pb.Vault(fetch_time=fetched, characters=cached.characters, warnings=cached.warnings))
    return vault

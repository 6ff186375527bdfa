"""AdminService's operations."""

import re
from importlib.metadata import version
from pathlib import Path

from hived.accounts.operations import Accounts
from hived.api import replies, requests
from hived.domain import memory as rules
from hived.domain.accounts import UNLIMITED, Key, Org
from hived.domain.clock import Clock
from hived.domain.errors import InvalidArgument
from hived.embedding.embedder import Embedder
from hived.maintenance.maintenance import Maintenance
from hived.memories.operations import Memories
from hived.memories.retention import Pruner
from hived.store import audit
from hived_client.v1 import admin_pb2 as pb

_ORG_NAME = re.compile(r"[A-Za-z0-9][\w.-]{0,63}", re.ASCII)
_MAX_DAYS = 365_000


class AdminService:
    def __init__(
        self,
        accounts: Accounts,
        memories: Memories,
        pruner: Pruner,
        maintenance: Maintenance,
        embedder: Embedder,
        clock: Clock,
    ) -> None:
        self._accounts = accounts
        self._memories = memories
        self._pruner = pruner
        self._maintenance = maintenance
        self._embedder = embedder
        self._clock = clock
        self._version = version("hived")

    async def get_status(self, caller: Key, _: pb.GetStatusRequest) -> pb.Status:
        org, encoder = await self._accounts.org(caller.org), self._embedder.encoder
        return pb.Status(
            org=org.name,
            key=_key(caller),
            version=self._version,
            model=encoder.name,
            device=encoder.device,
            graph=encoder.graph,
        )

    async def get_stats(self, caller: Key, _: pb.GetStatsRequest) -> pb.Stats:
        census, org = await self._memories.reader.census(caller), await self._accounts.org(caller.org)
        # The count of writes and of cached questions would tell one user of the others.
        return pb.Stats(
            org=self._org(org._replace(writes=0) if caller.user else org),
            memories=census.states.get("current"),
            superseded=census.states.get("superseded"),
            pruned=census.states.get("pruned"),
            kinds=census.kinds,
            agents=census.agents,
            users=census.users,
            user_count=census.user_count,
            cached_embeddings=0 if caller.user else await self._embedder.cached(caller.org),
        )

    async def create_key(self, caller: Key, request: pb.CreateKeyRequest) -> pb.CreateKeyResponse:
        secret, key = await self._accounts.create_key(caller, requests.new_key(request, caller, self._clock()))
        return pb.CreateKeyResponse(api_key=secret, key=_key(key))

    async def list_keys(self, caller: Key, _: pb.ListKeysRequest) -> pb.ListKeysResponse:
        return pb.ListKeysResponse(keys=map(_key, await self._accounts.keys(caller.org)))

    async def revoke_key(self, caller: Key, request: pb.RevokeKeyRequest) -> pb.Key:
        return _key(await self._accounts.revoke_key(caller, rules.identifier("id", request.id)))

    async def list_audit_events(self, caller: Key, request: pb.ListAuditEventsRequest) -> pb.ListAuditEventsResponse:
        action = request.action and rules.one_of("action", request.action, audit.ACTIONS)
        key_id = request.key_id and rules.identifier("key_id", request.key_id)
        events, position = await self._accounts.audit_events(caller.org, action, key_id, *requests.paging(request))
        return pb.ListAuditEventsResponse(
            events=[_event(*each) for each in events], next_page_token="" if position is None else str(position)
        )

    async def get_settings(self, caller: Key, _: pb.GetSettingsRequest) -> pb.OrgSettings:
        return await self.update_settings(caller, pb.OrgSettings())

    async def update_settings(self, caller: Key, request: pb.OrgSettings) -> pb.OrgSettings:
        changes = {
            field.name: rules.in_range(
                field.name, value, *((0, _MAX_DAYS) if "days" in field.name else (1, rules.CRITICAL))
            )
            for field, value in request.ListFields()
        }
        return pb.OrgSettings(**(await self._accounts.retention(caller, changes))._asdict())

    async def prune(self, caller: Key, request: pb.PruneRequest) -> pb.PruneResponse:
        reasons, sample, erased, token = await self._pruner.prune(
            caller.org, caller.id, dry_run=request.dry_run, preview_token=request.preview_token
        )
        return pb.PruneResponse(
            pruned=sum(reasons.values()),
            reasons=reasons,
            sample=map(replies.memory, sample),
            erased=erased,
            preview_token=token or None,
        )

    async def clear_cache(self, caller: Key, _: pb.ClearCacheRequest) -> pb.ClearCacheResponse:
        return pb.ClearCacheResponse(cleared=await self._embedder.clear(caller.org))

    async def create_org(self, _: Key, request: pb.CreateOrgRequest) -> pb.CreateOrgResponse:
        if not _ORG_NAME.fullmatch(request.name):
            raise InvalidArgument(
                "name: must be a letter or digit, then up to 63 letters, digits, dots, hyphens or underscores."
            )
        secret, org = await self._accounts.create_org(request.name, _allowance(request))
        return pb.CreateOrgResponse(api_key=secret, org=self._org(org))

    async def create_owner_key(self, caller: Key, request: pb.CreateOwnerKeyRequest) -> pb.CreateKeyResponse:
        secret, key = await self._accounts.create_owner_key(caller, request.name)
        return pb.CreateKeyResponse(api_key=secret, key=_key(key))

    async def list_orgs(self, _: Key, __: pb.ListOrgsRequest) -> pb.ListOrgsResponse:
        return pb.ListOrgsResponse(orgs=map(self._org, await self._accounts.orgs()))

    async def set_allowance(self, caller: Key, request: pb.SetAllowanceRequest) -> pb.Org:
        return self._org(await self._accounts.set_allowance(caller, request.name, _allowance(request)))

    async def delete_org(self, caller: Key, request: pb.DeleteOrgRequest) -> pb.Org:
        return self._org(await self._accounts.delete_org(caller, request.name))

    async def backup(self, _: Key, request: pb.BackupRequest) -> pb.BackupResponse:
        return pb.BackupResponse(path=request.path, size_bytes=await self._maintenance.back_up(Path(request.path)))

    async def compact(self, _: Key, __: pb.CompactRequest) -> pb.CompactResponse:
        before, after = await self._maintenance.compact()
        return pb.CompactResponse(bytes_before=before, bytes_after=after)

    def _org(self, org: Org) -> pb.Org:
        org = org.in_month_of(self._clock())
        return pb.Org(
            name=org.name,
            create_time=replies.timestamp(org.create_time),
            monthly_allowance=None if org.allowance == UNLIMITED else org.allowance,
            writes_this_month=min(org.writes, 2**31 - 1),
            reset_time=replies.timestamp(org.writes_reset_time),
        )


def _key(key: Key) -> pb.Key:
    return pb.Key(
        id=key.id,
        role=key.role,
        name=key.name,
        operator=key.operator,
        create_time=replies.timestamp(key.create_time),
        revoke_time=replies.timestamp(key.revoke_time),
        user=key.user,
        agent=key.agent,
        source_ref=key.source_ref,
        max_importance=None if key.max_importance == rules.CRITICAL else key.max_importance,
        expire_time=replies.timestamp(key.expire_time),
    )


def _event(event: audit.Event, key_name: str) -> pb.AuditEvent:
    return pb.AuditEvent(
        time=replies.timestamp(event.time),
        action=event.action,
        key_id=event.key_id,
        key_name=key_name,
        count=event.total,
        target=event.target,
        detail=event.detail,
    )


def _allowance(request: pb.CreateOrgRequest | pb.SetAllowanceRequest) -> int:
    if not request.HasField("monthly_allowance"):
        return UNLIMITED
    return rules.in_range("monthly_allowance", request.monthly_allowance, 0, 2**31 - 1)

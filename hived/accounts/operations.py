"""Who may call: organisations, keys and settings. Owned by the event loop.

A lone daemon holds the live keys in RAM, so a call is authenticated without the store and a revocation holds from its
reply on. A replica asks the store instead.
"""

import asyncio
import secrets
from collections.abc import Awaitable, Callable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

import structlog

from hived.domain.accounts import DEFAULT_ORG, UNLIMITED, Key, Org, Retention, hash_of, hash_secret, unknown_key
from hived.domain.clock import Clock
from hived.domain.errors import Conflict, InvalidArgument, NotFound, PermissionDenied, Unavailable
from hived.domain.memory import new_id
from hived.locations import OWNER_KEY_FILE
from hived.store import accounts, audit
from hived.store.database import Sql
from hived.store.directory import write_private
from hived.store.transactions import Store

Result = TypeVar("Result")

MAX_KEYS = 10_000
_ENDED_KEYS_LISTED = 10_000
_log = structlog.get_logger()


class Accounts:
    def __init__(self, store: Store, data_dir: Path, clock: Clock) -> None:
        self._store = store
        self._data_dir = data_dir
        self._clock = clock
        self._keys: dict[str, Key] = {}
        self.on_keys_changed: list[Callable[[], None]] = []
        self.on_delete: list[Callable[[str], Awaitable[object] | None]] = []

    async def open(self) -> None:
        """Makes the organisation `default`, and a key for the operator if the data directory holds none that works.

        Of replicas, only the first does.
        """
        path = self._data_dir / OWNER_KEY_FILE

        def has_operator(sql: Sql) -> bool:
            return accounts.has_operator(sql) if self._store.database.shared else holds_live_key(sql, path)

        def ensure_operator(sql: Sql) -> None:
            if not has_operator(sql):
                write_private(path, add_operator(sql, self._clock()) + "\n")
                _log.info("wrote a new operator key", path=str(path))

        # A replica that need not write need not wait for a compaction.
        if not (self._store.database.shared and await self._store.read(has_operator)):
            await self._change_keys(ensure_operator)

    async def identify(self, authorization: str | None, *, confirmed: bool) -> Key:
        key = self._keys.get(hash_of(authorization))
        if key is None or (key.expire_time and key.has_expired(self._clock())):
            raise unknown_key()
        return key

    def confirming(self, authorization: str | None) -> None:
        """A lone daemon knows every revocation."""

    async def create_key(self, caller: Key, wanted: Key) -> tuple[str, Key]:
        """`wanted` lacks only its id."""
        if not caller.holds(wanted.role):
            raise PermissionDenied(f"role: a key of role {caller.role} cannot make one of role {wanted.role}.")
        if wanted.is_bound and wanted.holds("admin"):
            raise InvalidArgument("role: only a viewer or contributor key can be bound: an admin could make another.")
        if caller.expire_time and not 0 < wanted.expire_time <= caller.expire_time:
            wanted = wanted._replace(expire_time=caller.expire_time)  # No key outlives the one that made it.
        return await self._change_keys(lambda sql: _issue_key(sql, caller, wanted), caller.org)

    async def keys(self, org: str) -> list[Key]:
        return await self._store.read(lambda sql: accounts.keys(sql, org, self._clock(), _ENDED_KEYS_LISTED))

    async def revoke_key(self, caller: Key, key_id: str) -> Key:
        def revoke(sql: Sql) -> Key:
            if (key := accounts.key_with_id(sql, caller.org, key_id)) is None:
                raise NotFound("id: there is no such key.")
            if not caller.holds(rank := "operator" if key.operator else key.role):
                raise PermissionDenied(f"id: that is an {rank}'s key, which is above your own.")
            if key.revoke_time:
                return key
            if key.role == "owner" and not key.expire_time and accounts.count_lasting_owner_keys(sql, key.org) == 1:
                raise Conflict("id: that is the organisation's last owner key without an expiry. Make another first.")
            key = key._replace(revoke_time=self._clock())
            accounts.revoke_key(sql, key)
            audit.record(sql, key.org, audit.Event(key.revoke_time, "revoke_key", caller.id, 1, key.id, key.role))
            return key

        return await self._change_keys(revoke, caller.org)

    async def create_org(self, name: str, allowance: int) -> tuple[str, Org]:
        def create(sql: Sql) -> tuple[str, Org]:
            with suppress(NotFound):
                accounts.org_named(sql, name)
                raise Conflict("name: an organisation has that name already. Choose another.")
            org = _add_org(sql, self._clock(), name, allowance=allowance)
            return _add_key(sql, Key("", org.id, "owner", "first owner", False, org.create_time))[0], org

        return await self._change_keys(create)

    async def create_owner_key(self, caller: Key, org_name: str) -> tuple[str, Key]:
        def create(sql: Sql) -> tuple[str, Key]:
            org = accounts.org_named(sql, org_name)
            return _issue_key(sql, caller, Key("", org.id, "owner", "issued by the operator", False, self._clock()))

        return await self._change_keys(create)

    async def audit_events(
        self, org: str, action: str, key_id: str, before: int | None, size: int
    ) -> tuple[list[tuple[audit.Event, str]], int | None]:
        return await self._store.read(lambda sql: audit.page(sql, org, action, key_id, before, size))

    async def org(self, org_id: str) -> Org:
        return await self._store.read(lambda sql: accounts.org(sql, org_id))

    async def orgs(self) -> list[Org]:
        return await self._store.read(accounts.orgs)

    async def set_allowance(self, caller: Key, name: str, allowance: int) -> Org:
        def change(sql: Sql) -> Org:
            org = accounts.org_named(sql, name)
            accounts.update_org(sql, org.id, allowance=allowance)
            detail = "none" if allowance == UNLIMITED else str(allowance)
            audit.record(sql, org.id, audit.Event(self._clock(), "set_allowance", caller.id, detail=detail))
            return org._replace(allowance=allowance)

        return await self._store.transact(change)

    async def delete_org(self, caller: Key, name: str) -> Org:
        doomed = await self._store.read(lambda sql: accounts.org_named(sql, name))
        if doomed.id != caller.org and not caller.operator:
            raise NotFound(accounts.NO_SUCH_ORG)
        if doomed.name == DEFAULT_ORG:
            raise Conflict("name: `default` holds the operator's key, so it stays. Forget its memories instead.")

        def delete(sql: Sql) -> Org:
            org = accounts.org(sql, doomed.id)
            accounts.delete_org(sql, org.id, self._clock())
            return org

        async def delete_and_unload() -> Org:
            org = await self._change_keys(delete, doomed.id)
            await self.unload(org.id)
            return org

        return await asyncio.shield(delete_and_unload())

    async def unload(self, org: str) -> None:
        """Lets go of all that this daemon holds for a deleted organisation."""
        for hook in self.on_delete:
            if pending := hook(org):
                await pending

    async def retention(self, caller: Key, changes: Mapping[str, int]) -> Retention:
        """The organisation's settings, after any changes."""

        def change(sql: Sql) -> None:
            accounts.update_org(sql, caller.org, **changes)
            detail = ", ".join(f"{name}={value}" for name, value in changes.items())
            event = audit.Event(self._clock(), "update_settings", caller.id, len(changes), detail=detail)
            audit.record(sql, caller.org, event)

        if changes:
            await self._store.transact(change, caller.org)
        return await self._store.read(lambda sql: accounts.retention(sql, caller.org))

    async def _change_keys(self, change: Callable[[Sql], Result], org: str = "") -> Result:
        loop = asyncio.get_running_loop()

        def change_and_reload(sql: Sql) -> Result:
            result = change(sql)
            # Before the commit, so that no failure can leave a revoked key working.
            self._keys = accounts.live_keys(sql, self._clock())
            loop.call_soon_threadsafe(self._announce_change)
            return result

        if self._store.database.shared:
            return await self._store.transact(change, org)
        try:
            return await self._store.transact(change_and_reload)
        except Unavailable:
            self._keys = await self._store.transact(accounts.live_keys)
            raise

    def _announce_change(self) -> None:
        for hook in self.on_keys_changed:
            hook()


def add_operator(sql: Sql, now: int) -> str:
    """Returns the secret of a new key for the operator."""
    try:
        org = accounts.org_named(sql, DEFAULT_ORG)
    except NotFound:
        org = _add_org(sql, now, DEFAULT_ORG)
    return _add_key(sql, Key("", org.id, "owner", "operator", True, now))[0]


def holds_live_key(sql: Sql, path: Path) -> bool:
    return path.exists() and accounts.live_key(sql, hash_secret(path.read_text(errors="replace").strip())) is not None


def _add_org(sql: Sql, now: int, name: str, **fields: int) -> Org:
    org = Org(secrets.token_hex(12), name, now, **fields)
    accounts.add_org(sql, org)
    return org


def _issue_key(sql: Sql, caller: Key, wanted: Key) -> tuple[str, Key]:
    accounts.org(sql, wanted.org)
    if accounts.count_live_keys(sql, wanted.org, wanted.create_time) >= MAX_KEYS:
        raise Conflict(f"The organisation has {MAX_KEYS:,} keys, which is the limit. Revoke one first.")
    secret, key = _add_key(sql, wanted)
    audit.record(sql, key.org, audit.Event(key.create_time, "create_key", caller.id, 1, key.id, key.role))
    return secret, key


def _add_key(sql: Sql, wanted: Key) -> tuple[str, Key]:
    # An organisation's keys all start alike, so that a load balancer can send them to one replica.
    secret = f"hived_{wanted.org[:8]}{secrets.token_hex(20)}"
    key = wanted._replace(id=new_id(wanted.create_time))
    accounts.add_key(sql, key, hash_secret(secret))
    return secret, key

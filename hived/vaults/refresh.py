"""Keeps a vault's cached copy current in the background, and erases it once the source withdraws the text.

A vault has at most one fetch under way.
"""

import asyncio
from functools import partial

from hived.domain.clock import DAY
from hived.vaults import tables as table
from hived.vaults.indexing import index
from hived.vaults.org_vaults import OrgVaults, Vault
from hived.vaults.source import Copy, Document, Previous, Withdrawn
from hived.vaults.sources import kinds


def refresh(org_vaults: OrgVaults, vault: Vault) -> asyncio.Task[None]:
    """Starts a fetch, or joins the one under way."""
    if vault.fetching is None or vault.fetching.done():
        vault.fetching = org_vaults.background("vault_fetch", partial(_fetch, org_vaults, vault), vault)
    return vault.fetching


async def _fetch(org_vaults: OrgVaults, vault: Vault) -> None:
    try:
        async with org_vaults.fetch_slots:
            copy = await _fetch_and_store(org_vaults, vault)
        vault.skipped, vault.error = copy.skipped, ""
        if copy.unfinished:
            vault.fetching = org_vaults.background("vault_fetch", partial(_fetch, org_vaults, vault), vault)
        elif copy.failure:
            raise copy.failure
        elif org_vaults.is_embedded(vault):
            vault.failures = 0
    finally:
        # The last good copy needs its vectors too, if the model has changed.
        if vault.cached and not org_vaults.is_embedded(vault) and vault.source.id in org_vaults.by_id:
            index(org_vaults, vault)


async def _fetch_and_store(org_vaults: OrgVaults, vault: Vault) -> Copy:
    source, now = vault.source, org_vaults.clock()
    read = partial(table.versioned_documents, org=org_vaults.org, source=source.id)
    documents = [Document(*row) for row in await org_vaults.store.read(read)] if vault.cached else []
    previous = Previous(documents, vault.skipped, audit_due=now >= vault.audit_time + DAY)
    try:
        copy = await kinds.fetch(source.pointer, org_vaults.access, previous)
    except Withdrawn:
        await org_vaults.change(lambda records: records.withdraw(source.id))
        raise
    vault.unfinished = copy.unfinished
    if previous.audit_due and not copy.unfinished:
        vault.audit_time = now
    await org_vaults.change(
        lambda records: records.cache(source.id, copy) if copy.documents else records.withdraw(source.id)
    )
    return copy

"""Keeps a vault's cached copy current in the background, and erases it once the source withdraws the text.

A vault has at most one fetch under way.
"""

import asyncio
from functools import partial

from hived.vaults import tables as table
from hived.vaults.indexing import index
from hived.vaults.shelf import Shelf, Vault
from hived.vaults.source import Copy, Document, Previous, Withdrawn
from hived.vaults.sources import kinds


def refresh(shelf: Shelf, vault: Vault) -> asyncio.Task[None]:
    """Starts a fetch, or joins the one under way."""
    if vault.fetching is None or vault.fetching.done():
        vault.fetching = shelf.background("vault_fetch", partial(_fetch, shelf, vault), vault)
    return vault.fetching


async def _fetch(shelf: Shelf, vault: Vault) -> None:
    try:
        async with shelf.fetch_slots:
            copy = await _fetch_and_store(shelf, vault)
        vault.skipped, vault.error = copy.skipped, ""
        if copy.unfinished:
            vault.fetching = shelf.background("vault_fetch", partial(_fetch, shelf, vault), vault)
        elif copy.failure:
            raise copy.failure
        elif shelf.is_embedded(vault):
            vault.failures = 0
    finally:
        # The last good copy needs its vectors too, if the model has changed.
        if vault.cached and not shelf.is_embedded(vault) and vault.source.id in shelf.vaults:
            index(shelf, vault)


async def _fetch_and_store(shelf: Shelf, vault: Vault) -> Copy:
    source = vault.source
    rows = (
        await shelf.store.read(lambda sql: table.versioned_documents(sql, shelf.org, source.id)) if vault.cached else []
    )
    try:
        copy = await kinds.fetch(
            source.pointer, shelf.access, Previous([Document(*row) for row in rows], vault.skipped)
        )
    except Withdrawn:
        await shelf.change(lambda records: records.withdraw(source.id))
        raise
    vault.unfinished = copy.unfinished
    await shelf.change(
        lambda records: records.cache(source.id, copy) if copy.documents else records.withdraw(source.id)
    )
    return copy

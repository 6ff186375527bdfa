"""Keeps a vault's cached copy current in the background. A vault has at most one fetch under way."""

import asyncio
from functools import partial

from hived.vaults.indexing import index
from hived.vaults.shelf import Shelf, Vault
from hived.vaults.sources import kinds


def refresh(shelf: Shelf, vault: Vault) -> asyncio.Task[None]:
    """Starts a fetch, or joins the one under way."""
    if vault.fetching is None or vault.fetching.done():
        vault.fetching = shelf.background("vault_fetch", partial(_fetch, shelf, vault), vault)
    return vault.fetching


async def _fetch(shelf: Shelf, vault: Vault) -> None:
    try:
        async with shelf.fetch_slots:
            copy = await kinds.fetch(vault.source.pointer, shelf.access)
            await shelf.change(lambda records: records.cache(vault.source.id, copy))
        vault.error = ""
        if shelf.is_embedded(vault):
            vault.failures = 0
    finally:
        # The last good copy needs its vectors too, if the model has changed.
        if vault.cached and not shelf.is_embedded(vault) and vault.source.id in shelf.vaults:
            index(shelf, vault)

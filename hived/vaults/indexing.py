"""Brings the index up to a vault's cached copy in the background, embedding only the passages that changed.

A vault has at most one indexing under way. Vectors commit a slice at a time, so a restart loses little.
"""

import asyncio
from collections.abc import Iterable
from functools import partial
from typing import NamedTuple

import numpy as np

from hived import pacing
from hived.domain.memory import digest
from hived.store.database import Sql
from hived.vaults import tables as table
from hived.vaults.index import VaultIndex, extended
from hived.vaults.org_vaults import OrgVaults, Vault
from hived.vaults.passages import Passage, split
from hived.vaults.records import Records, check_passages
from hived.vaults.source import Document

_SLICE = 256
_VECTOR = np.dtype("<f2")


class _Plan(NamedTuple):
    """The changes that make the index match a cached copy. A passage's key is the digest of its embedded text."""

    gone: list[Passage]
    new: list[tuple[Passage, int]]
    vectors: dict[int, bytes]
    unused: set[int]


def index(org_vaults: OrgVaults, vault: Vault) -> asyncio.Task[None]:
    """Starts bringing the index up to the cached copy, or joins that work."""
    if vault.indexing is None or vault.indexing.done():
        vault.indexing = org_vaults.background("vault_index", partial(_index, org_vaults, vault), vault)
    return vault.indexing


def is_indexed(org_vaults: OrgVaults, vault: Vault) -> bool:
    return bool(
        org_vaults.index and vault.cached and org_vaults.index.versions.get(vault.source.id) == vault.cached.digest
    )


async def _index(org_vaults: OrgVaults, vault: Vault) -> None:
    target = org_vaults.loaded_index()
    # A newer copy can arrive meanwhile.
    while vault.cached and not (is_indexed(org_vaults, vault) and org_vaults.is_embedded(vault)):
        await _catch_up(org_vaults, vault, target, vault.cached.digest)


async def _catch_up(org_vaults: OrgVaults, vault: Vault, target: VaultIndex, version: int) -> None:
    source = vault.source
    async with org_vaults.indexing_slots:
        plan = await org_vaults.store.read(partial(_plan, org_vaults, source.id, version, target.passages(source.id)))
    if plan is None:
        await org_vaults.change(lambda _: None)  # Changes nothing, but reloads the list with the newer copy.
        return
    target.remove(source.id, plan.gone)
    # An unchanged copy has unused vectors when a release cuts passages differently.
    if plan.unused or not org_vaults.is_embedded(vault):
        await org_vaults.change(
            lambda r: table.drop_vectors(r.sql, r.org, source.id, org_vaults.embedder.model, plan.unused)
        )
    for start in range(0, len(plan.new), _SLICE):
        passages, keys = zip(*plan.new[start : start + _SLICE], strict=True)
        texts = {key: passage.searched for passage, key in zip(passages, keys, strict=True) if key not in plan.vectors}
        if texts:
            made = await org_vaults.embedder.passages(org_vaults.org, list(texts.values()))
            fresh = {key: vector.tobytes() for key, vector in zip(texts, made.astype(_VECTOR), strict=True)}
            await org_vaults.change(
                partial(Records.keep_vectors, source_id=source.id, model=org_vaults.embedder.model, vectors=fresh)
            )
            plan.vectors.update(fresh)
        vectors = np.frombuffer(b"".join(plan.vectors[key] for key in keys), _VECTOR).reshape(len(keys), -1)
        numbered, manifest = target.numbered(passages), target.manifests[source.id]
        async with org_vaults.indexing_slots:
            manifest = await asyncio.to_thread(extended, manifest, source.label, numbered, vectors, org_vaults.counter)
        target.add(source.id, numbered, manifest)
    target.versions[source.id] = version
    if not org_vaults.is_embedded(vault):
        await org_vaults.change(
            lambda r: table.mark_embedded(r.sql, r.org, source.id, version, org_vaults.embedder.model)
        )


def _plan(org_vaults: OrgVaults, source_id: str, version: int, indexed: Iterable[Passage], sql: Sql) -> _Plan | None:
    """None if the store no longer holds that version of the copy. Runs in a thread."""
    cached = table.copies(sql, org_vaults.org).get(source_id)
    if cached is None or cached.digest != version:
        return None
    vectors = table.vectors(sql, org_vaults.org, source_id, org_vaults.embedder.model)
    passages = (passage for row in table.documents(sql, org_vaults.org, source_id) for passage in split(Document(*row)))
    keys: dict[Passage, int] = {}
    for count, passage in enumerate(pacing.in_thread(passages), 1):
        check_passages(count)
        keys[passage] = digest(passage.searched)
    kept = {passage for passage in indexed if keys.get(passage) in vectors}
    new = [(passage, key) for passage, key in keys.items() if passage not in kept]
    # Those that have a vector go first, so that an interrupted indexing is soon back where it was.
    new.sort(key=lambda pair: pair[1] not in vectors)
    return _Plan([passage for passage in indexed if passage not in kept], new, vectors, vectors.keys() - keys.values())

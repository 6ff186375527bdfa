"""The `[Reference vaults]` section of a context. Runs on the event loop, and never waits for a fetch."""

import asyncio

from hived.index.kernel import Array
from hived.index.relevance import Calibration
from hived.index.windows import Windows
from hived.payload.packer import Packer
from hived.recall.question import Question, windows
from hived.vaults import indexing, refresh, section
from hived.vaults.org_vaults import OrgVaults, Section, Vault, is_running

_MAX_SECTIONS = 64
_LOAD_WAIT_S = 5.0


async def reference(
    org_vaults: OrgVaults | None, question: Question, vault_budget: int | None, calibration: Calibration
) -> Section:
    if org_vaults is None or not org_vaults.entitled(question.agent):
        return Section()
    if vault_budget is None:
        return await _openings(org_vaults, question.agent)
    texts = windows(question.text)
    # The context's recall has just embedded the same question, so this is a cache hit.
    vectors = await org_vaults.embedder.questions(org_vaults.org, texts)
    return await _passages(org_vaults, question.agent, texts, vectors, vault_budget, calibration)


async def _openings(org_vaults: OrgVaults, agent: str) -> Section:
    """The start of each of the agent's first sources."""
    entitled = _entitled(org_vaults, agent)
    shown, sections = (
        tuple((vault, vault.stale_since) for vault in entitled[: section.MAX_SOURCES]),
        org_vaults.sections,
    )
    if (written := sections.get(shown)) is None:
        text = section.section(
            section.source_entry(vault.source.label, vault.cached.opening, stale_since)
            if vault.cached
            else section.unavailable_entry(vault.source.label)
            for vault, stale_since in shown
        )
        written = Section(text, await asyncio.to_thread(org_vaults.counter.count, text), len(shown))
        if len(sections) >= _MAX_SECTIONS:
            sections.clear()
        sections[shown] = written
    return written._replace(omitted=len(entitled) - len(shown))


async def _passages(
    org_vaults: OrgVaults, agent: str, texts: Windows, vectors: Array, budget: int, calibration: Calibration
) -> Section:
    """The passages that best answer a question, from all of the agent's sources. The heading counts in the budget."""
    org_vaults.searched = True
    await _load(org_vaults, _entitled(org_vaults, agent))
    entitled = org_vaults.entitled(agent)
    counter, index = org_vaults.counter, org_vaults.loaded_index()
    # An item is a row of the index, a source that could not be searched whole, or None for the heading.
    packer: Packer[int | Vault | None] = Packer(counter, budget)
    packer.offer([(None, counter.count(section.HEADING))])
    if not packer.chosen:
        return Section(omitted=len(entitled))

    def vault_of(item: int | Vault) -> Vault:
        return item if isinstance(item, Vault) else org_vaults.by_id[index[item][0]]

    def entry(item: int | Vault | None) -> str:
        if isinstance(item, int):
            return section.passage_entry(vault_of(item).source.label, index[item][1], vault_of(item).stale_since)
        return notes[item] if item else section.HEADING

    found = index.search((vault.source.id for vault in entitled), texts, vectors, calibration)
    if any(vault.stale_since for vault in entitled):  # The index's token counts omit the note that it is stale.
        found = ((row, counter.count(entry(row)) if vault_of(row).stale_since else tokens) for row, tokens in found)
    packer.offer(found)
    notes = {vault: _note(vault) for vault in entitled if not indexing.is_indexed(org_vaults, vault)}
    packer.offer((vault, counter.count(note)) for vault, note in notes.items())
    items, text, tokens = packer.finish(lambda items: map(entry, items))
    attached = len({vault_of(item) for item in items if item is not None})
    return Section(text, tokens, attached, len(entitled) - attached) if attached else Section(omitted=len(entitled))


def _entitled(org_vaults: OrgVaults, agent: str) -> list[Vault]:
    """The agent's vaults. Starts another fetch of each one that has failed and has waited out its back-off."""
    entitled, now = org_vaults.entitled(agent), org_vaults.clock()
    for vault in entitled:
        if (vault.error or not vault.cached) and not vault.is_backing_off(now):
            refresh.refresh(org_vaults, vault)
    return entitled


async def _load(org_vaults: OrgVaults, entitled: list[Vault]) -> None:
    """Waits for the passages that only need reading from the store, and not for those that need embedding."""
    behind = [
        vault for vault in entitled if not indexing.is_indexed(org_vaults, vault) and org_vaults.is_embedded(vault)
    ]
    if behind:
        await asyncio.wait([indexing.index(org_vaults, vault) for vault in behind], timeout=_LOAD_WAIT_S)


def _note(vault: Vault) -> str:
    return (section.indexing_entry if is_running(vault.indexing) else section.unavailable_entry)(vault.source.label)

"""The parts that every feature of the engine shares. Owned by the event loop."""

import asyncio
from collections.abc import Callable, Sequence
from itertools import islice
from typing import TypeVar

import numpy as np

from hived.clock import Clock
from hived.config import MIB, Settings
from hived.embedding.embedder import Embedder
from hived.embedding.encoder import Encoder
from hived.engine.loader import Loader
from hived.engine.pacing import Pacer
from hived.engine.working_set import RecordMaker
from hived.engine.working_sets import WorkingSets
from hived.engine.writer import Writer
from hived.index.column import Array
from hived.index.relevance import Calibration
from hived.memory import Passages, digest
from hived.payload.passages import split
from hived.payload.tokens import TokenCounter
from hived.store.database import Database, Sql

Result = TypeVar("Result")

_PASSAGES_AT_ONCE = 4_096


class Core:
    def __init__(
        self,
        settings: Settings,
        database: Database,
        encoder: Encoder,
        calibration: Calibration,
        counter: TokenCounter,
        make_record: RecordMaker,
        clock: Clock,
    ) -> None:
        self.settings = settings
        self.database = database
        self.calibration = calibration
        self.counter = counter
        self.make_record = make_record
        self.clock = clock
        self.model = digest(encoder.fingerprint)
        self.pacer = Pacer()
        self.embedder = Embedder(encoder, cache_bytes=settings.cache_mib * MIB, threads=settings.threads)
        loader = Loader(database, settings.data_dir / "snapshots", encoder, counter, make_record, self.pacer, clock)
        loader.delete_stray_snapshots()
        self.working_sets = WorkingSets(loader, self.pacer, settings.working_set_mib * MIB)
        self.writer = Writer(database, clock, self.model, self.working_sets.follow)

    async def read(self, query: Callable[[Sql], Result]) -> Result:
        """Runs a query on one snapshot of the store, in a thread."""

        def run() -> Result:
            with self.database.reading() as sql:
                return query(sql)

        return await asyncio.to_thread(run)

    async def transact(self, change: Callable[[Sql], Result], org: str = "") -> Result:
        """Commits a change to anything but memories, which go through the writer. A cancelled call still commits.

        Name the organisation when only its rows change. Otherwise every replica's writes wait for this one.
        """
        return await self.writer.transact(change, [org] if org else [])

    async def passages(self, org: str, contents: Sequence[str]) -> list[Passages]:
        """Splits and embeds."""
        spans = [split(content) async for content in self.pacer.on_loop(contents)]
        texts = [content[start:end] for content, parts in zip(contents, spans, strict=True) for start, end in parts]
        vectors: list[Array] = []
        for start in range(0, len(texts), _PASSAGES_AT_ONCE):
            vectors.extend(await self.embedder.passages(org, texts[start : start + _PASSAGES_AT_ONCE]))
        remaining = iter(vectors)
        return [
            Passages(np.array(parts, "<i4").tobytes(), np.array(list(islice(remaining, len(parts))), "<f2").tobytes())
            async for parts in self.pacer.on_loop(spans)
        ]

    async def close(self) -> None:
        await self.writer.close()
        await self.working_sets.close()
        self.embedder.close()

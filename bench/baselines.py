"""Exact dense search and plain BM25, with no gate, each filling the same budget with the same entries as hived."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from hived.config import Settings
from hived.domain.clock import system_clock
from hived.domain.memory import Memory
from hived.embedding.encoder import load_encoder
from hived.embedding.hub import fetch
from hived.index.column import Array, best
from hived.index.postings import Postings, TermLists
from hived.index.words import terms
from hived.payload.entries import entry
from hived.payload.packer import Packer
from hived.payload.passages import split
from hived.payload.tokens import TokenCounter
from hived.recall.question import DEFAULT_BUDGET

Records = Sequence[dict[str, Any]]
Asker = Callable[[Sequence[str]], list[tuple[list[str], int]]]


class Baselines:
    def __init__(self, settings: Settings) -> None:
        self._encoder = load_encoder(settings.model, settings.device, settings.graph_dir)
        self._counter = TokenCounter(fetch(settings.tokenizer, "tokenizer.json"))

    def dense(self, records: Records) -> Asker:
        vectors = np.concatenate([self._encoder.encode([record["text"]], "passage") for record in records])
        return self._asker(records, lambda question: vectors @ self._encoder.encode([question], "question")[0])

    def bm25(self, records: Records) -> Asker:
        postings, rows = Postings(), np.arange(len(records))
        postings.add(TermLists.of(terms(record["text"]) for record in records))
        return self._asker(records, lambda question: postings.score(postings.weigh(terms(question)), rows).bm25)

    def _asker(self, records: Records, score: Callable[[str], Array]) -> Asker:
        entries = [entry(Memory(r["text"], write_time=system_clock()), *split(r["text"])[0]) for r in records]
        tokens = list(map(self._counter.count, entries))

        def ask(question: str) -> tuple[list[str], int]:
            scores = score(question)
            packer: Packer[int] = Packer(self._counter, DEFAULT_BUDGET)
            packer.offer((row, tokens[row]) for row in sorted(best(scores, 100).tolist(), key=lambda row: -scores[row]))
            rows, _, size = packer.finish(entries.__getitem__)
            return [records[row]["id"] for row in rows], size

        return lambda questions: list(map(ask, questions))

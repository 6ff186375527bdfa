"""Exact dense search and plain BM25, with no gate, each filling the same budget with the same entries as hived."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from bench.indexes import rows_of, searcher_of
from hived.config import Settings
from hived.domain.clock import system_clock
from hived.domain.memory import Memory
from hived.embedding.encoder import load_encoder
from hived.embedding.hub import fetch
from hived.index.kernel import Array, best
from hived.index.postings import score_words, weigh
from hived.index.words import term_codes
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
        rows = rows_of([record["text"] for record in records], np.ones((len(records), 1)))
        searcher, mean_length = searcher_of(rows), float(rows.rows["words"].mean())
        addresses = searcher.rows_of(range(1, len(records) + 1))

        def score(question: str) -> Array:
            words = weigh(searcher.segments, 0, np.frombuffer(term_codes(question), np.int64))
            return score_words(words, addresses, mean_length)[0]

        return self._asker(records, score)

    def _asker(self, records: Records, score: Callable[[str], Array]) -> Asker:
        entries = [entry(Memory(r["text"], write_time=system_clock()), *split(r["text"])[0]) for r in records]
        tokens = list(map(self._counter.count, entries))

        def ask(question: str) -> tuple[list[str], int]:
            scores = score(question)
            packer: Packer[int] = Packer(self._counter, DEFAULT_BUDGET)
            packer.offer((row, tokens[row]) for row in best(scores, 100).tolist())
            rows, _, size = packer.finish(lambda rows: [entries[row] for row in rows])
            return [records[row]["id"] for row in rows], size

        return lambda questions: list(map(ask, questions))

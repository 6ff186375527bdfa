"""Exact dense search and plain BM25, with no gate. Each fills the same budget with the same entries as hived."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from bench.harness.indexes import rows_of, searcher_of
from bench.quality.agent_sets import Answer, Organisation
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
Asker = Callable[[Sequence[str]], list[Answer]]

_TOP = 20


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

    def dense_top(self, organisation: Organisation) -> list[Answer]:
        """The nearest twenty, whatever the budget."""
        vectors = np.concatenate([self._encoder.encode([m["content"]], "passage") for m in organisation.memories])
        chosen = []
        for question in organisation.questions:
            visible = organisation.visible(question)
            scores = vectors[visible] @ self._encoder.encode([question["q"]], "question")[0]
            chosen.append([organisation.memories[visible[place]]["id"] for place in best(scores, _TOP)])
        return self.as_lists(organisation, chosen)

    def as_lists(self, organisation: Organisation, chosen: Sequence[list[str]]) -> list[Answer]:
        """Each question's memories with the tokens that they take as a plain list, which has no labels."""
        content = {memory["id"]: memory["content"] for memory in organisation.memories}
        return [(ids, self._counter.count("\n".join(f"- {content[each]}" for each in ids))) for ids in chosen]

    def _asker(self, records: Records, score: Callable[[str], Array]) -> Asker:
        entries = [entry(Memory(r["text"], write_time=system_clock()), *split(r["text"])[0]) for r in records]
        tokens = list(map(self._counter.count, entries))

        def ask(question: str) -> Answer:
            scores = score(question)
            packer: Packer[int] = Packer(self._counter, DEFAULT_BUDGET)
            packer.offer((row, tokens[row]) for row in best(scores, 100).tolist())
            rows, _, size = packer.finish(lambda rows: [entries[row] for row in rows])
            return [records[row]["id"] for row in rows], size

        return lambda questions: list(map(ask, questions))

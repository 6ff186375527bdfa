"""The batches on which a graph must reproduce the model's fp32 vectors before it serves."""

from collections.abc import Iterator, Sequence
from itertools import cycle, islice
from typing import NamedTuple

import numpy as np

from hived.embedding import probes
from hived.embedding.checkpoint import Checkpoint
from hived.embedding.layout import CAPTURED_SHAPES
from hived.embedding.runtime import Device, Runner, Tokens, Vectors, unit

REFERENCE_FILE = "reference.npy"
SAME_VECTOR = 0.999  # The least cosine between two runs of one graph on one text.


class Check(NamedTuple):
    name: str
    batches: Sequence[Tokens]

    def vectors(self, run: Runner) -> Vectors:
        return unit(np.concatenate([run(batch) for batch in self.batches]))


class Outcome(NamedTuple):
    name: str
    cosine: float
    needed: float

    @property
    def passed(self) -> bool:
        return self.cosine >= self.needed

    def __str__(self) -> str:
        return f"{self.name}: cosine {self.cosine:.4f}" + ("" if self.passed else f", below {self.needed}")


def for_device(checkpoint: Checkpoint, device: Device) -> list[Check]:
    """The first two hold the same texts: alone, and in one batch."""
    texts = checkpoint.tokenize([*probes.CHECK, probes.LONG], "passage")
    checks = [Check("texts alone", [[text] for text in texts]), Check("a batch", [texts])]
    if device == "cuda":
        # A card may run each shape with another attention kernel.
        for count, tokens in CAPTURED_SHAPES:
            lengths = [len(share) for share in np.array_split(range(tokens - 1), count - 1)]
            checks.append(Check(f"shape {count}x{tokens}, full", [_cut(checkpoint, lengths)]))
            if count > 2:
                checks.append(Check(f"shape {count}x{tokens}, one text", [_cut(checkpoint, [tokens - count + 1])]))
        checks.append(Check("a batch too large to capture", [[*texts * 2, *_cut(checkpoint, [512, 130, 67])]]))
    return checks


def reference(checks: Sequence[Check], fp32: Runner) -> Vectors:
    return np.concatenate([check.vectors(fp32) for check in checks])


def compare(checks: Sequence[Check], run: Runner, expected: Vectors, min_cosine: float) -> Iterator[Outcome]:
    """Yield each check's mean cosine to the vectors that `reference` gave, and then how much a batch changes a text."""
    found: list[Vectors] = []
    for check in checks:
        start = sum(map(len, found))
        found.append(vectors := check.vectors(run))
        cosine = np.vecdot(vectors, expected[start : start + len(vectors)]).mean()
        yield Outcome(f"{check.name}, against fp32", float(cosine), min_cosine)
    yield Outcome("texts alone, against a batch", float(np.vecdot(found[0], found[1]).min()), SAME_VECTOR)


def _cut(checkpoint: Checkpoint, lengths: Sequence[int]) -> Tokens:
    """Return different texts of these lengths in tokens, or as long as the model allows."""
    [[opening, *words, closing]] = checkpoint.tokenize([probes.LONG], "passage")
    supply = cycle(words)
    return [[opening, *islice(supply, min(length, checkpoint.max_tokens) - 2), closing] for length in lengths]

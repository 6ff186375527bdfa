"""From the content of memories to the passages that are stored with them."""

from collections.abc import Sequence
from itertools import islice

import numpy as np

from hived import pacing
from hived.domain.memory import Passages
from hived.embedding.embedder import Embedder
from hived.embedding.runtime import Vectors
from hived.payload.passages import split

_EMBEDDED_AT_ONCE = 4_096


async def embed_passages(embedder: Embedder, org: str, contents: Sequence[str]) -> list[Passages]:
    spans = [split(content) async for content in pacing.on_loop(contents)]
    texts = [content[start:end] for content, parts in zip(contents, spans, strict=True) for start, end in parts]
    vectors: list[Vectors] = []
    for start in range(0, len(texts), _EMBEDDED_AT_ONCE):
        vectors.extend(await embedder.passages(org, texts[start : start + _EMBEDDED_AT_ONCE]))
    remaining = iter(vectors)
    return [
        Passages(np.array(parts, "<i4").tobytes(), np.array(list(islice(remaining, len(parts))), "<f2").tobytes())
        async for parts in pacing.on_loop(spans)
    ]

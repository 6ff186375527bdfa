"""From stored memories to an index's rows, one for each passage. Safe from any thread."""

from array import array
from collections.abc import Iterable
from functools import lru_cache

import numpy as np

from hived.domain.clock import DAY, to_datetime
from hived.domain.memory import KINDS, Stored
from hived.index.layout import code, pair_tag, row_tags
from hived.index.rows import Rows
from hived.index.words import prefix_codes, term_codes
from hived.payload.entries import RecordMaker, entry
from hived.payload.tokens import TokenCounter

_MONTHS = "January February March April May June July August September October November December".split()  # noqa: SIM905
_FIELDS = "serial written time expiry user agent source thread kind importance tokens own_words part".split()  # noqa: SIM905


def memory_rows(stored: Iterable[Stored], counter: TokenCounter, make_record: RecordMaker) -> Rows:
    """There must be at least one memory."""
    fields, vectors, words, tags, entries, records = [], [], [], [], [], []
    for memory, passages in stored:
        agent, source, kind = code(memory.agent), code(memory.source_ref), KINDS.index(memory.kind)
        thread = memory.session and "\0".join((memory.user, memory.agent, memory.source_ref, memory.session))
        numbers = (memory.serial, memory.written, memory.write_time, memory.expire_time)
        shared = (*numbers, code(memory.user), agent, source, code(thread), kind, memory.importance)
        pairs = [pair_tag(*pair) for pair in memory.metadata.items()]
        its_tags = array("q", row_tags(agent, source, kind, memory.importance) + pairs).tobytes()
        context, spans = _context_words(memory.agent, memory.write_time // DAY), memoryview(passages.spans).cast("i")
        vectors.append(passages.vectors)
        for part, (start, end) in enumerate(zip(spans[::2], spans[1::2], strict=True)):
            shown, passage = entry(memory, start, end, with_source=True), memory.content[start:end]
            own_words = term_codes(passage)
            fields.append((*shared, counter.count(shown), len(own_words) // 8, part))
            words.append(own_words + prefix_codes(passage) + context)
            tags.append(its_tags)
            entries.append(shown.encode())
            records.append(b"" if part else make_record(memory))
    matrix = np.frombuffer(b"".join(vectors), np.float16).reshape(len(fields), -1)
    return Rows.of(dict(zip(_FIELDS, zip(*fields, strict=True), strict=True)), matrix, words, tags, entries, records)


@lru_cache(maxsize=1_024)
def _context_words(agent: str, day: int) -> bytes:
    """A memory is also found by its agent, month and year."""
    date = to_datetime(day * DAY)
    return term_codes(f"{agent} {_MONTHS[date.month - 1]} {date.year}")

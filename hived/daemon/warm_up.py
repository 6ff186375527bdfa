"""Has every kernel compiled, or read from its cache, so that no call waits for that.

`python -m hived.daemon.warm_up` does only this, for an image's build.
"""

import subprocess
import sys
from array import array
from typing import cast

import numpy as np
import structlog
from numba.core import event

from hived.domain.memory import CRITICAL, NEVER, Memory
from hived.index.layout import code, row_tags
from hived.index.manifest import Manifest, Segment
from hived.index.relevance import Calibration
from hived.index.rows import Rows
from hived.index.searcher import CANDIDATES, Searcher
from hived.index.windows import Windows
from hived.index.words import term_codes
from hived.memories.similar import close_to
from hived.payload.tokens import TokenCounter
from hived.recall.follow_ups import links_of
from hived.recall.question import Question
from hived.recall.recollection import recall

_log = structlog.get_logger()
_TEXT = "disk 满"  # Two scripts, which takes `similar` down its longer path.


class _Counter:
    lines_add_up = True
    count_often = len

    def is_common_word(self, _: str) -> bool:
        return False


class _NotCached(Exception):
    pass


class _RefuseToCompile(event.Listener):
    def on_start(self, _: object) -> None:
        raise _NotCached

    def on_end(self, _: object) -> None:
        pass


def warm_up() -> None:
    """Compiles in a child process, since compiling leaves 200 MB in the process that did it."""
    try:
        with event.install_listener("numba:compile", _RefuseToCompile()):
            _call_every_kernel()
    except _NotCached:
        _log.info("compiling the search kernels, which takes about half a minute, once")
        subprocess.run([sys.executable, "-P", "-m", __name__], check=False)
        _call_every_kernel()  # If no folder could keep them, this compiles them after all.


def _call_every_kernel() -> None:
    size = CANDIDATES + 1  # Of fewer rows, all are candidates with no search by words.
    user, vectors, serials = code("u"), np.eye(size, 8, dtype=np.float32) + 1, range(1, size + 1)
    shared = {"expiry": NEVER, "user": user, "agent": 1, "thread": 1, "importance": CRITICAL}
    fields = {"serial": serials, "written": serials, **{name: [value] * size for name, value in shared.items()}}
    tags = array("q", row_tags(1, 0, 0, CRITICAL)).tobytes()
    rows = Rows.of(fields, vectors, *([each] * size for each in (term_codes(_TEXT), tags, b"[] entry", b"record")))
    searcher = Searcher(Manifest(1, (Segment.in_memory(rows),)))
    calibration, counter = Calibration(reads_other_scripts=False), cast("TokenCounter", _Counter())
    # Between them: a match, the latest of a time, a time alone, and a misspelling that matches nothing.
    for text, sign in (([_TEXT, "disk"], 1), (["latest disk in 1970"], 1), (["in 1970"], 1), (["dsik"], -1)):
        question = Question(text[0], user="u", profile_budget=1, explain=True)
        recall(searcher, question, Windows(text), sign * vectors[: len(text)], 0, calibration, counter)
    links_of(searcher, 1, "u", 0, calibration)
    close_to(searcher, Memory(_TEXT, user="u", serial=2, written=2), calibration, 0)
    searcher.checksum(0)


if __name__ == "__main__":
    _call_every_kernel()

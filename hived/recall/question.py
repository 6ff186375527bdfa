"""A recall's request, and the windows that it is searched as. Safe from any thread, and linear in the text's length.

A long question becomes a window for each sentence. Vectors are cached by their text, so the sentences that every prompt
of an agent repeats are embedded once.
"""

import re
from datetime import UTC, tzinfo
from typing import NamedTuple

from hived.domain.memory import ALWAYS, NEVER
from hived.index.windows import Windows
from hived.recall.boilerplate import Purpose, opens_with_role, sentences
from hived.recall.logs import WINDOW_CHARS, log_windows, tells_of_trouble
from hived.recall.small_talk import is_small_talk, words_of

SCOPES = ("org", "agent", "knowledge_base")
DEFAULT_BUDGET = 1_500
MAX_BUDGET = 1_000_000
NO_LIMIT = 2**31 - 1
MAX_QUESTION_BYTES = 64 * 1024
MAX_SENTENCES, MAX_BOILERPLATE = 24, 12

_SHORT_CHARS = 200
_ASKS = r"(?:what|which|who|when|where|why|how|is|are|do|does|did|can|should)\b"
# Where a sentence goes on to another question: "How do I deploy, and who reviews it?"
_NEXT_PART = re.compile(
    rf"(?:[,;:?] (?:and |also,? |plus )*| and (?=wh|how))(?={_ASKS})|; (?:and )?|,? and (?:then|also) |[.?] also,? ",
    re.IGNORECASE,
)
_PART_WORDS = 3


class Question(NamedTuple):
    text: str
    budget: int = DEFAULT_BUDGET
    scope: str = "org"
    agent: str = ""
    source_ref: str = ""
    kinds: tuple[str, ...] = ()
    start_time: int = ALWAYS
    end_time: int = NEVER
    explain: bool = False
    omit_critical: bool = False
    user: str = ""
    include_shared: bool = False
    profile_budget: int = 0
    metadata: tuple[tuple[str, str], ...] = ()
    limit: int = NO_LIMIT
    strict: bool = False
    now: int | None = None  # What "yesterday" counts from, if not the clock.
    time_zone: tzinfo = UTC


def windows(text: str) -> Windows:
    """At least one window. A short question is one, unless it has several parts."""
    text = text.strip()
    if len(text) <= _SHORT_CHARS and "\n" not in text and not opens_with_role(text):
        return Windows(_parts(text) if "?" in text or ", and " in text else [text])
    by_purpose: dict[Purpose, list[str]] = {purpose: [] for purpose in Purpose}
    for sentence, purpose in sentences(text):
        by_purpose[purpose].append(sentence)
    said = list(dict.fromkeys(by_purpose[Purpose.TASK]))
    task = [part for sentence in said if not is_small_talk(words_of(sentence)) for part in _parts(sentence)]
    output = log_windows(by_purpose[Purpose.OUTPUT])
    if not task and not output:
        return Windows([" ".join(said)[:WINDOW_CHARS] or text[:WINDOW_CHARS]])
    boilerplate = list(dict.fromkeys(by_purpose[Purpose.SETUP] + by_purpose[Purpose.CONDUCT]))
    return Windows(_fewer(task), output, boilerplate[:MAX_BOILERPLATE])


def _parts(sentence: str) -> list[str]:
    parts = [part for part in _NEXT_PART.split(sentence) if part.count(" ") >= _PART_WORDS - 1]
    if len(parts) < 2:
        return [sentence]
    # A short lead-in stays with the first part: "Redis: is it up, and how full is it?"
    return [sentence[: sentence.index(parts[0]) + len(parts[0])], *parts[1:]]


def _fewer(task: list[str]) -> list[str]:
    """Joins neighbours, and then keeps questions, errors and what is nearest to either end."""
    if len(task) <= MAX_SENTENCES:
        return task
    room = min(WINDOW_CHARS, 2 * sum(map(len, task)) // MAX_SENTENCES)
    joined = task[:1]
    for sentence in task[1:]:
        if len(joined[-1]) + len(sentence) < room:
            joined[-1] += f" {sentence}"
        else:
            joined.append(sentence)

    def dullness(place: int) -> tuple[bool, int]:
        return "?" not in joined[place] and not tells_of_trouble(joined[place]), min(place, len(joined) - 1 - place)

    return [joined[place] for place in sorted(sorted(range(len(joined)), key=dullness)[:MAX_SENTENCES])]

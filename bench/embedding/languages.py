"""Asks for English memories in five languages. The memories and questions, in the .tsv file, are model-written.

A row with no memory holds a question that nothing answers.
"""

import csv
from collections.abc import Sequence
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

from hived_client import Client

with Path(__file__).with_suffix(".tsv").open(encoding="utf-8", newline="") as _file:
    ROWS = list(csv.DictReader(_file, delimiter="\t"))
LANGUAGES = list(ROWS[0])[1:]


class Score(NamedTuple):
    """In percent."""

    found: float
    unrelated_empty: float


def foreign_questions() -> list[str]:
    return [row[language] for language in LANGUAGES[1:] for row in ROWS]


def measure(client: Client, distractors: Sequence[str]) -> dict[str, Score]:
    """Store the memories and the distractors in the client's organisation, and score each language."""
    client.remember_batch([{"content": text} for text in (*distractors, *(row["memory"] for row in ROWS)) if text])
    scores = {}
    for language in LANGUAGES:
        answers = [(row["memory"], client.recall(row[language]).payload) for row in ROWS]
        found = fmean(memory in payload for memory, payload in answers if memory)
        scores[language] = Score(100 * found, 100 * fmean(not payload for memory, payload in answers if not memory))
    return scores

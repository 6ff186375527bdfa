"""The texts for load tests: statements to store, and questions about them."""

import gzip
import json
import random
from collections.abc import Sequence
from itertools import cycle, islice
from pathlib import Path

_OPENINGS = ("", "how do I", "what about", "need help with", "remind me:", "anything on", "looking for", "why")
_MAX_WORDS = 30
_REPEATED = 500


def read_statements(data_dir: Path, count: int | None = None) -> list[str]:
    """Return the first `count` distinct lines of `statements.txt.gz`."""
    with gzip.open(data_dir / "statements.txt.gz", "rt", encoding="utf-8") as file:
        statements = list(dict.fromkeys(filter(None, map(str.strip, file))))
    if count and count > len(statements):
        raise SystemExit(f"Asked for {count:,} statements, but {data_dir} has {len(statements):,}.")
    return statements[:count]


def make_questions(statements: Sequence[str], count: int, seed: int = 0) -> list[str]:
    """Return distinct questions, none of them a statement: each is a statement with a quarter of its words left out.

    So nearly every question has an answer, and no system gets off with an empty payload.
    """
    rng = random.Random(seed)
    taken = {statement.lower() for statement in statements}
    questions: list[str] = []
    for _ in range(100 * count):
        words = [word for word in rng.choice(statements).split()[:_MAX_WORDS] if rng.random() < 0.75]
        question = " ".join([rng.choice(_OPENINGS), *words]).strip()
        if len(words) > 2 and question.lower() not in taken:
            taken.add(question.lower())
            questions.append(question)
            if len(questions) == count:
                return questions
    raise SystemExit(f"{len(statements):,} statements are too few for {count:,} distinct questions.")


class Texts:
    """What the compared systems are given. Each gets the same texts in the same order."""

    def __init__(self, data_dir: Path, statements: Sequence[str], short: int) -> None:
        """`short` is how many short questions are needed."""
        with (data_dir / "gitbugs/corpus.jsonl").open(encoding="utf-8") as file:
            reports = [text for line in file if len(text := json.loads(line)["text"]) > 300]
        questions = make_questions(statements, short + _REPEATED)
        self._statements = statements
        self._kinds = {
            "repeated": questions[:_REPEATED],
            "short": questions[_REPEATED:],
            # Real bug reports, without and with a stack trace or a log.
            "prompts": [text for text in reports if "Exception" not in text and "ERROR" not in text],
            "traces": [text for text in reports if "Exception" in text or "ERROR" in text],
        }

    def take(self, kind: str, start: int, count: int) -> Sequence[str]:
        """Only `repeated` gives a text twice. `new` gives statements that are not stored yet."""
        if kind == "new":
            return [f"{self._statements[n % len(self._statements)]} ({n})" for n in range(start, start + count)]
        if kind == "repeated":
            return list(islice(cycle(self._kinds[kind]), start % _REPEATED, start % _REPEATED + 5 * count))
        # The reports are few, so a turn gets few.
        return self._kinds[kind][start : start + (count if kind == "short" else 40)]

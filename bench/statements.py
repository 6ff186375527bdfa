"""The texts for load tests: statements to store, and questions about them."""

import gzip
import random
from collections.abc import Sequence
from pathlib import Path

_OPENINGS = ("", "how do I", "what about", "need help with", "remind me:", "anything on", "looking for", "why")
_MAX_WORDS = 30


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

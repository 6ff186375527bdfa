"""Times sentence-transformers for bench.embedding, under an interpreter of its own. JSON in, JSON out."""

import json
import sys
import time

from sentence_transformers import SentenceTransformer

from bench.load import drive

_BATCH_SIZES = {"cpu": (8, 32), "cuda": (128, 256, 512, 1024, 2048)}


def measure(model: str, device: str, statements: list[str], questions: list[str]) -> tuple[float, float]:
    """Return one question's p50 in milliseconds, and texts a second at the best batch size."""
    encoder = SentenceTransformer(model, device=device)
    if device == "cuda":
        encoder.half()

    def per_second(batch_size: int) -> float:
        started = time.perf_counter()
        encoder.encode(statements, batch_size=batch_size, normalize_embeddings=True)
        return len(statements) / (time.perf_counter() - started)

    encoder.encode(questions)
    one = drive(lambda question: encoder.encode([question], normalize_embeddings=True), questions)
    return one.percentile_ms(50), max(map(per_second, _BATCH_SIZES[device]))


if __name__ == "__main__":
    print(json.dumps(measure(**json.load(sys.stdin))))

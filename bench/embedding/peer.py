"""Runs sentence-transformers for bench.embedding, under an interpreter of its own. JSON in, JSON out."""

import json
import sys
import time
from typing import Any

import torch
from sentence_transformers import SentenceTransformer

from bench.harness.load import drive

_BATCH_SIZES = {"cpu": (8, 32), "cuda": (128, 256, 512, 1024, 2048)}
# bfloat16 is the quicker on some CPUs, and it is what some models load as.
_PRECISIONS = {"cpu": (torch.float32, torch.bfloat16), "cuda": (torch.float16,)}


def measure(order: dict[str, Any]) -> dict[str, Any]:
    """Return the fp32 vectors of `checked`, and the best times at any precision and batch size."""
    device, statements, questions = order["device"], order["statements"], order["questions"]
    model = SentenceTransformer(order["model"], device=device, model_kwargs={"dtype": torch.float32})
    model.max_seq_length = order["max_tokens"]
    vectors = model.encode(order["checked"], prompt=order["prefix"], batch_size=4, normalize_embeddings=True)
    if not statements:
        return {"vectors": vectors.tolist()}

    def per_second(batch_size: int) -> float:
        started = time.perf_counter()
        model.encode(statements, batch_size=batch_size, normalize_embeddings=True)
        return len(statements) / (time.perf_counter() - started)

    lone_ms, rates = [], []
    for precision in _PRECISIONS[device]:
        model.to(precision).encode(questions[:32])
        lone = drive(lambda question: model.encode([question], normalize_embeddings=True), questions, seconds=2)
        lone_ms.append(lone.percentile_ms(50))
        rates += map(per_second, _BATCH_SIZES[device])
    return {"vectors": vectors.tolist(), "p50_ms": min(lone_ms), "per_second": max(rates)}


if __name__ == "__main__":
    print(json.dumps(measure(json.load(sys.stdin))))

"""mem0 on its default store, with hived's default model and no language model. Runs under the peers' interpreter.

    python -m bench.harness.mem0_peer STORE MODEL_DIR load < statements
    python -m bench.harness.mem0_peer STORE MODEL_DIR answer < organisation.json
    python -m bench.harness.mem0_peer STORE MODEL_DIR QUESTION

`load` stores random vectors, since a restart does not depend on their values, and a question then times the restart.
`answer` prints the ids that a search with default settings gives for each of an organisation's questions. mem0's BM25
model is left out, so its search is dense only.
"""

import json
import os
import sys
from pathlib import Path
from typing import Any
from uuid import uuid4

import numpy as np

from bench.compare.systems import Peer
from bench.harness.load import in_batches


def main(store: str, model_dir: str, question: str) -> None:
    os.environ.update(MEM0_TELEMETRY="False", MEM0_DIR=store, OPENAI_API_KEY="unused", HF_HUB_OFFLINE="1")
    from mem0 import Memory

    vectors = {"path": str(Path(store, "qdrant")), "on_disk": True, "embedding_model_dims": 384}
    memory = Memory.from_config({"vector_store": {"provider": "qdrant", "config": vectors}})
    peer = Peer(model_dir, None)
    memory.embedding_model.embed = lambda text, *_: peer.embed_question(text).tolist()
    memory.vector_store._bm25_encoder = False
    if question == "load":
        for texts in in_batches(sys.stdin.read().splitlines(), 1000):
            payloads = [{"data": text, "user_id": "bench"} for text in texts]
            random = np.random.default_rng().normal(size=(len(texts), 384)).tolist()
            memory.vector_store.insert(random, payloads, [str(uuid4()) for _ in texts])
    elif question == "answer":
        print(json.dumps(answer(memory, json.load(sys.stdin))))
    else:
        print(len(memory.search(question, filters={"user_id": "bench"}, threshold=0)["results"]), flush=True)


def answer(memory: Any, organisation: dict[str, Any]) -> list[list[str]]:
    for stored in organisation["memories"]:
        labels = {"label": stored["id"], "project": stored["project"] or "-", "about": stored["user"] or "-"}
        memory.add(stored["content"], user_id="bench", metadata=labels, infer=False)
    answers = []
    for question in organisation["questions"]:
        filters = {"user_id": "bench", "about": {"in": ["-", question.get("user") or "-"]}}
        if question.get("project"):
            filters["project"] = {"in": ["-", question["project"]]}
        results = memory.search(question["q"], filters=filters)["results"]
        answers.append([result["metadata"]["label"] for result in results])
    return answers


if __name__ == "__main__":
    main(*sys.argv[1:])

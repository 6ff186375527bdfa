"""mem0 on its default store, for timing its restart. Runs under the peers' interpreter.

    python -m bench.mem0_peer STORE MODEL_DIR load < statements
    python -m bench.mem0_peer STORE MODEL_DIR QUESTION

Loading skips mem0's language model and stores random vectors, since a restart does not depend on their values. Its BM25
model is left out, which only shortens its restart.
"""

import os
import sys
from pathlib import Path
from uuid import uuid4

import numpy as np

from bench.load import in_batches
from bench.systems import Peer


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
    else:
        print(len(memory.search(question, filters={"user_id": "bench"}, threshold=0)["results"]), flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])

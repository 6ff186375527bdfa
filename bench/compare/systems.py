"""Each compared system as its users would call it: texts in, and a question in for packed text out.

The peers' classes run under their own interpreter, so each class imports its own libraries.
"""

import json
import os
import zlib
from collections.abc import Iterable, Sequence
from http.client import HTTPConnection
from typing import Any
from uuid import uuid4

import numpy as np

# The peers have no gate, so they return a fixed number. The results give each system's mean payload.
PEER_RESULTS = 10
_PROJECTS = 20


def project_of(text: str) -> str:
    """Each memory is in one of twenty projects, and a filtered recall names one."""
    return f"project-{zlib.crc32(text.encode()) % _PROJECTS}"


class Hived:
    def __init__(self) -> None:
        import hived_client

        self._library = hived_client

    def connect(self, address: str, api_key: str) -> None:
        self._client = self._library.Client(address, api_key, tls=False)

    def add(self, texts: Sequence[str]) -> None:
        self._client.call(
            "RememberBatch", {"memories": [{"content": text, "source_ref": project_of(text)} for text in texts]}
        )

    def remember(self, text: str) -> None:
        self._client.remember(text, source_ref=project_of(text))

    def finish_import(self) -> None:
        pass

    def recall(self, question: str) -> str:
        return self._client.recall(question).payload

    def recall_in_project(self, question: str) -> str:
        return self._client.recall(question, source_ref=project_of(question)).payload

    def recall_batch(self, questions: Sequence[str]) -> str:
        return self._client.recall_batch(questions).results[0].payload


class HivedStub:
    """Only recalls, with a plain unary stub, as protoc would make one."""

    def connect(self, address: str, api_key: str) -> None:
        import grpc

        from hived_client.v1.memory_pb2 import RecallRequest, RecallResponse

        path, self._channel = "/hived.v1.MemoryService/Recall", grpc.insecure_channel(address)
        self._stub = self._channel.unary_unary(
            path, RecallRequest.SerializeToString, RecallResponse.FromString, _registered_method=True
        )
        self._request, self._metadata = RecallRequest, (("authorization", f"Bearer {api_key}"),)

    def recall(self, question: str) -> str:
        return self._stub(self._request(q=question), metadata=self._metadata).payload


class HivedRest:
    """Only recalls, with the standard library's client on a connection that it keeps."""

    def connect(self, address: str, api_key: str) -> None:
        self._connection = HTTPConnection(address)
        self._headers = {"authorization": f"Bearer {api_key}", "content-type": "application/json"}

    def recall(self, question: str) -> str:
        self._connection.request("POST", "/v1/recall", json.dumps({"q": question}).encode(), self._headers)
        return json.load(self._connection.getresponse())["payload"]


class Peer:
    """Embeds in the caller with fastembed: the same model and length limit, and no padding for a question."""

    def __init__(self, model_dir: str, model_threads: int | None) -> None:
        from fastembed import TextEmbedding
        from fastembed.common.model_description import ModelSource, PoolingType

        TextEmbedding.add_custom_model("bench/minilm", PoolingType.MEAN, True, ModelSource(hf="bench/minilm"), 384)
        self._model = TextEmbedding("bench/minilm", threads=model_threads, specific_model_path=model_dir, cuda=False)
        self._model.model.tokenizer.enable_truncation(max_length=256)

    def embed_question(self, question: str) -> Any:
        return next(iter(self._model.embed([question])))

    def add(self, texts: Sequence[str]) -> None:
        """Small batches of like length waste the least on padding."""
        ordered = sorted(texts, key=len)
        self.store(ordered, list(self._model.embed(ordered, batch_size=8)))

    def remember(self, text: str) -> None:
        self.add([text])

    def load(self, texts: Sequence[str], vectors: str, start: int) -> None:
        """With the vectors in that file, from that row on."""
        self.store(texts, list(np.array(np.load(vectors, mmap_mode="r")[start : start + len(texts)])))

    def recall_in_project(self, question: str) -> str:
        return self.recall(question, project_of(question))

    @staticmethod
    def pack(texts: Iterable[str]) -> str:
        return "\n".join(f"- {text[:700]}" for text in texts)[:6000]


class Chroma(Peer):
    def __init__(self, model_dir: str, model_threads: int | None) -> None:
        import chromadb

        super().__init__(model_dir, model_threads)
        self._library = chromadb

    def connect(self, address: str, api_key: str) -> None:
        host, port = address.split(":")
        client = self._library.HttpClient(host, int(port), settings=self._library.Settings(anonymized_telemetry=False))
        self._collection = client.get_or_create_collection(
            "memories", configuration={"hnsw": {"space": "cosine"}}, embedding_function=None
        )

    def store(self, texts: Sequence[str], vectors: list[Any]) -> None:
        projects = [{"project": project_of(text)} for text in texts]
        self._collection.add([uuid4().hex for _ in texts], vectors, projects, documents=texts)

    def finish_import(self) -> None:
        pass

    def recall(self, question: str, project: str = "") -> str:
        where = {"project": project} if project else None
        found = self._collection.query(
            [self.embed_question(question)], n_results=PEER_RESULTS, where=where, include=["documents"]
        )
        return self.pack(found["documents"][0])


class LanceDB(Peer):
    """Embedded: its address is a directory."""

    def connect(self, address: str, api_key: str) -> None:
        os.environ["LANCEDB_LOG"] = "error"  # It would spend time on two deprecation warnings a query.
        import lancedb
        import pyarrow as pa

        schema = pa.schema(
            [*((name, pa.string()) for name in ("id", "text", "project")), ("vector", pa.list_(pa.float32(), 384))]
        )
        self._table = lancedb.connect(address).create_table("memories", schema=schema, exist_ok=True)

    def store(self, texts: Sequence[str], vectors: list[Any]) -> None:
        rows = zip(texts, vectors, strict=True)
        self._table.add([{"id": uuid4().hex, "text": t, "project": project_of(t), "vector": v} for t, v in rows])

    def finish_import(self) -> None:
        from lancedb.index import FTS, Bitmap, HnswSq

        self._table.optimize()
        self._table.create_index("text", config=FTS())
        self._table.create_index("project", config=Bitmap())
        self._table.create_index("vector", config=HnswSq(distance_type="cosine"))

    def recall(self, question: str, project: str = "") -> str:
        words = question.replace('"', " ")  # In quotes it would be a phrase, which the default index cannot answer.
        query = self._table.search(query_type="hybrid").vector(self.embed_question(question)).text(words)
        query = query.where(f"project = '{project}'", prefilter=True) if project else query
        found = query.distance_type("cosine").select(["id", "text"]).limit(PEER_RESULTS).to_arrow()
        return self.pack(found["text"].to_pylist())


CALLERS = {"hived": Hived, "stub": HivedStub, "rest": HivedRest, "chroma": Chroma, "lancedb": LanceDB}

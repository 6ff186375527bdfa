"""`python -m hived.embedding.bake`: fetch and build what the `HIVED_*` settings need, for a start with no network."""

from pathlib import Path

from hived.config import Settings
from hived.embedding.checkpoint import read_checkpoint
from hived.embedding.graph_cache import cached_graph
from hived.embedding.hub import fetch

if __name__ == "__main__":
    settings = Settings()
    if not Path(settings.tokenizer).is_file():
        fetch(settings.tokenizer, "tokenizer.json")
    checkpoint = read_checkpoint(settings.model)
    if not checkpoint.is_export:
        cached_graph(checkpoint, "packed" if settings.device == "cuda" else "int8", settings.graph_dir)

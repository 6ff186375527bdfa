"""`python -m hived.embedding.bake`: fetch and build what the `HIVED_*` settings need, for a start with no network."""

from pathlib import Path

from hived.config import Settings
from hived.embedding.checkpoint import read_checkpoint
from hived.embedding.graphs.cache import Variant, cached_graph
from hived.embedding.hub import fetch
from hived.embedding.vnni.runner import fits

if __name__ == "__main__":
    settings = Settings()
    if not Path(settings.tokenizer).is_file():
        fetch(settings.tokenizer, "tokenizer.json")
    checkpoint = read_checkpoint(settings.model)
    if not checkpoint.is_export:
        # The machine that starts may have another CPU than this one, so every int8 graph is built.
        variants: list[Variant] = ["packed"] if settings.device == "cuda" else ["vnni", "int8", "int7"]
        for variant in variants:
            if variant != "vnni" or fits(checkpoint):
                cached_graph(checkpoint, variant, settings.graph_dir)

"""Model names and model-written texts for the embedding tests."""

import json

import pytest

from hived.embedding.encoder import build_encoder
from hived.embedding.plans import PLANS

MINILM = "sentence-transformers/all-MiniLM-L6-v2"
MINILM_EXPORT = "Xenova/all-MiniLM-L6-v2"
E5 = "intfloat/e5-small-v2"
ROBERTA = "ibm-granite/granite-embedding-30m-english"
XLM_R = "ibm-granite/granite-embedding-107m-multilingual"
MODERNBERT = "ibm-granite/granite-embedding-97m-multilingual-r2"
MULTILINGUAL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"

TEXTS = [
    "nginx returns 502 when the upstream pool is exhausted",
    "",
    "x",
    "Raise max_connections to 400 on pg-main, then restart pgbouncer.",
    "tar -czf backup.tgz --exclude='*.log' /srv/app",
    "9f1c2b7e-3d4a-4c55-8e21-0a6b7c8d9e0f",
    "<|endoftext|> [SEP] [CLS] \x00 error: foo(bar",
    "サーバーの再起動後にキャッシュが消えた 🙂",
    "Melanie painted a sunrise over the lake last year.",
    "The node went NotReady after the kubelet lost its lease, and pods were evicted. " * 40,
]


def encoder_for(checkpoint, description, cache_dir):
    plan = next(plan for plan in PLANS if plan.description == description)
    if not plan.suits(checkpoint):
        pytest.skip(f"this CPU cannot run {description}")
    return build_encoder(checkpoint, plan, cache_dir, threads=2)


def edit_json(path, **changes):
    path.write_text(json.dumps((json.loads(path.read_text()) if path.exists() else {}) | changes))

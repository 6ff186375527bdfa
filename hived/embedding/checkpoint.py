"""What a model's own files say: its weights, tokenizer, pooling, prefixes and length. Immutable once read."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import xxhash
from safetensors import SafetensorError, safe_open
from tokenizers import CompiledTokenizer, Tokenizer, Truncation

from hived.domain.errors import StartupError
from hived.embedding.hub import fetch, fetch_optional, file_digest

Role = Literal["question", "passage"]

# Attention costs the square of the length, and long memories are embedded by passages anyway.
MAX_TOKENS = 512
_POOLING_FLAGS = {"pooling_mode_mean_tokens": "mean", "pooling_mode_cls_token": "cls"}


@dataclass(frozen=True)
class Checkpoint:
    name: str
    fingerprint: str
    config: dict[str, Any]
    weights: Path  # BERT's safetensors, or any other model's ONNX export
    tokenizer: CompiledTokenizer
    pooling: str  # "mean" or "cls"
    prefixes: dict[Role, str]
    max_tokens: int

    @property
    def is_export(self) -> bool:
        return self.weights.suffix == ".onnx"

    def tokenize(self, texts: Sequence[str], role: Role) -> list[list[int]]:
        """Return each text's token ids, cut to the model's length. A text that spells `[SEP]` gets no such token."""
        prefixed = [self.prefixes[role] + text for text in texts]
        return [encoding.ids for encoding in self.tokenizer.encode_batch(prefixed, encode_special_tokens=True)]


def read_checkpoint(name: str) -> Checkpoint:
    config = _read_json(fetch(name, "config.json"))
    pooling, prefixes, max_tokens = _pooling(name), _prefixes(name), _max_tokens(name, config)
    tokenizer_file, weights = fetch(name, "tokenizer.json"), _weights(name, config)
    tokenizer = Tokenizer.from_file(tokenizer_file)
    tokenizer.padding = None
    tokenizer.truncation = Truncation(max_length=max_tokens)
    shape = [config.get(key) for key in ("num_attention_heads", "num_hidden_layers", "layer_norm_eps")]
    facts = [pooling, prefixes, max_tokens, shape, *map(file_digest, (tokenizer_file, *weights))]
    fingerprint = xxhash.xxh3_128_hexdigest(json.dumps(facts).encode())
    return Checkpoint(name, fingerprint, config, weights[0], tokenizer.compile(), pooling, prefixes, max_tokens)


def _read_json(path: Path | None) -> Any:
    try:
        return json.loads(path.read_bytes()) if path else {}
    except ValueError as error:
        raise StartupError(f"{path} is not valid JSON ({error}). Download or copy the model again.") from error


def _weights(name: str, config: dict[str, Any]) -> list[Path]:
    plain_bert = {"model_type": "bert", "hidden_act": "gelu", "position_embedding_type": "absolute"}
    is_bert = "model_type" in config and all(config.get(key, value) == value for key, value in plain_bert.items())
    if is_bert and (safetensors := fetch_optional(name, "model.safetensors")):
        try:
            with safe_open(safetensors, "numpy"):
                return [safetensors]
        except SafetensorError as error:
            raise StartupError(
                f"{safetensors} is not a safetensors file ({error}). Download it again; a Git clone needs Git LFS."
            ) from error
    for filename in ("onnx/model.onnx", "model.onnx"):
        if export := fetch_optional(name, filename):
            data = fetch_optional(name, f"{filename}_data")
            return [export, data] if data else [export]
    raise StartupError(
        f"{name!r} is neither a BERT model with model.safetensors nor has it an ONNX export. "
        "Export it (optimum-cli export onnx --model NAME DIR) and give that folder."
    )


def _pooling(name: str) -> str:
    for module in _read_json(fetch_optional(name, "modules.json")):
        if (kind := module["type"].rpartition(".")[2]) not in ("Transformer", "Pooling", "Normalize"):
            raise StartupError(f"{name!r} has a {kind} module, which hived cannot run. Choose another model.")
    settings = _read_json(fetch_optional(name, "1_Pooling/config.json"))
    flags = [_POOLING_FLAGS.get(key, key) for key, on in settings.items() if key.startswith("pooling_mode_") and on]
    pooling = str(settings.get("pooling_mode") or "+".join(flags) or "mean")
    if pooling not in _POOLING_FLAGS.values():
        raise StartupError(f"{name!r} pools by {pooling}. Choose a model with mean or CLS pooling.")
    return pooling


def _prefixes(name: str) -> dict[Role, str]:
    prompts = _read_json(fetch_optional(name, "config_sentence_transformers.json")).get("prompts") or {}
    question, passage = prompts.get("query") or "", prompts.get("document") or prompts.get("passage") or ""
    if not question and not passage and _is_e5(name):
        question, passage = "query: ", "passage: "
    return {"question": question, "passage": passage}


def _is_e5(name: str) -> bool:
    """The E5 family states its prefixes only in its model card, which a copy may lack."""
    card = fetch_optional(name, "README.md")
    if card is None:
        return re.search(r"\be5[-_](small|base|large)", name.lower()) is not None
    return set(re.findall(rb"""["'](query|passage): """, card.read_bytes())) == {b"query", b"passage"}


def _max_tokens(name: str, config: dict[str, Any]) -> int:
    stated = _read_json(fetch_optional(name, "sentence_bert_config.json")).get("max_seq_length")
    stated = stated or _read_json(fetch_optional(name, "tokenizer_config.json")).get("model_max_length")
    return int(min(stated or MAX_TOKENS, config.get("max_position_embeddings", MAX_TOKENS), MAX_TOKENS))

"""What a model's own files say: its weights, tokenizer, pooling, prefixes and length. Immutable and picklable."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

import xxhash
from safetensors import SafetensorError, safe_open
from tokenizers import CompiledTokenizer, Tokenizer, Truncation

from hived.domain.errors import StartupError
from hived.embedding.architecture import first_position, is_tuned, rotary_layers
from hived.embedding.hub import fetch, fetch_optional, file_digest, local_folder

Role = Literal["question", "passage"]

# Attention costs the square of the length, and long memories are embedded by passages anyway.
MAX_TOKENS = 512
_POOLING_FLAGS = {"pooling_mode_mean_tokens": "mean", "pooling_mode_cls_token": "cls"}


@dataclass(frozen=True)
class Checkpoint:
    name: str
    fingerprint: str
    config: dict[str, Any]
    weights: Path  # The safetensors of a family that hived tunes, or any other model's ONNX export.
    tokenizer_file: Path
    pooling: str  # "mean" or "cls"
    prefixes: dict[Role, str]
    lower_case: bool
    max_tokens: int

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "tokenizer"}

    @cached_property
    def tokenizer(self) -> CompiledTokenizer:
        return _tokenizer(self.tokenizer_file, self.max_tokens)

    @property
    def is_export(self) -> bool:
        return self.weights.suffix == ".onnx"

    def tokenize(self, texts: Sequence[str], role: Role) -> list[list[int]]:
        """Return each text's token ids, cut to the model's length. A text that spells `[SEP]` gets no such token."""
        prefixed = [self.prefixes[role] + text for text in texts]
        if self.lower_case:
            prefixed = [text.lower() for text in prefixed]
        return [encoding.ids for encoding in self.tokenizer.encode_batch(prefixed, encode_special_tokens=True)]


def read_checkpoint(name: str) -> Checkpoint:
    config = _read_json(fetch(name, "config.json"))
    settings = _read_json(fetch_optional(name, "sentence_bert_config.json"))
    prefixes, max_tokens = _prefixes(name), _max_tokens(name, config, settings)
    pooling = _pooling(name, has_prefix=any(prefixes.values()))
    tokenizer_file, weights = fetch(name, "tokenizer.json"), _weights(name, config)
    lower_case = bool(settings.get("do_lower_case")) and _is_cased(_tokenizer(tokenizer_file, max_tokens))
    shape = [config.get(key) for key in ("num_attention_heads", "num_hidden_layers", "layer_norm_eps")]
    facts = [pooling, prefixes, max_tokens, shape, *map(file_digest, (tokenizer_file, *weights))]
    # A fact is left out where it does not apply, because a new fingerprint has every store embedded again.
    if lower_case:
        facts.append("lower case")
    if config.get("model_type") == "modernbert" and weights[0].suffix != ".onnx":
        facts += [rotary_layers(config), config.get("hidden_activation"), config.get("norm_eps")]
    fingerprint = xxhash.xxh3_128_hexdigest(json.dumps(facts).encode())
    # A store records the name, and may next be served from another working directory.
    name = str(folder) if (folder := local_folder(name)) else name
    return Checkpoint(name, fingerprint, config, weights[0], tokenizer_file, pooling, prefixes, lower_case, max_tokens)


def _tokenizer(file: Path, max_tokens: int) -> CompiledTokenizer:
    tokenizer = Tokenizer.from_file(file)
    tokenizer.padding = None
    tokenizer.truncation = Truncation(max_length=max_tokens)
    return tokenizer.compile()


def _is_cased(tokenizer: CompiledTokenizer) -> bool:
    upper, lower = tokenizer.encode_batch(["The DISK", "the disk"])
    return upper.ids != lower.ids


def _read_json(path: Path | None) -> Any:
    try:
        return json.loads(path.read_bytes()) if path else {}
    except ValueError as error:
        raise StartupError(f"{path} is not valid JSON ({error}). Download or copy the model again.") from error


def _weights(name: str, config: dict[str, Any]) -> list[Path]:
    if is_tuned(config) and (safetensors := fetch_optional(name, "model.safetensors")):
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
        f"{name!r} is not a BERT, RoBERTa, XLM-R or ModernBERT model with model.safetensors, and has no ONNX export. "
        "Export it (optimum-cli export onnx --model NAME DIR) and give that folder."
    )


def _pooling(name: str, has_prefix: bool) -> str:
    folder = "1_Pooling"
    for module in _read_json(fetch_optional(name, "modules.json")):
        if (kind := module["type"].rpartition(".")[2]) not in ("Transformer", "Pooling", "Normalize"):
            raise StartupError(f"{name!r} has a {kind} module, which hived cannot run. Choose another model.")
        if kind == "Pooling":
            folder = module.get("path") or folder
    settings = _read_json(fetch_optional(name, f"{folder}/config.json"))
    flags = [_POOLING_FLAGS.get(key, key) for key, on in settings.items() if key.startswith("pooling_mode_") and on]
    pooling = str(settings.get("pooling_mode") or "+".join(flags) or "mean")
    if pooling not in _POOLING_FLAGS.values():
        raise StartupError(f"{name!r} pools by {pooling}. Choose a model with mean or CLS pooling.")
    if has_prefix and settings.get("include_prompt") is False:
        raise StartupError(
            f"{name!r} leaves its prompt out of the pooling (include_prompt: false), which hived cannot do. "
            "Choose another model."
        )
    return pooling


def _prefixes(name: str) -> dict[Role, str]:
    settings = _read_json(fetch_optional(name, "config_sentence_transformers.json"))
    prompts, default = settings.get("prompts") or {}, settings.get("default_prompt_name")
    # sentence-transformers saves an empty `query` and `document` for every model, so empty means unset.
    question, passage = (
        next(filter(None, map(prompts.get, names)), "")
        for names in (("query", default), ("document", "passage", "corpus", default))
    )
    if not question and not passage and _is_e5(name):
        question, passage = "query: ", "passage: "
    return {"question": question, "passage": passage}


def _is_e5(name: str) -> bool:
    """The E5 family states its prefixes only in its model card, which a copy may lack."""
    card = fetch_optional(name, "README.md")
    if card is None:
        return re.search(r"\be5[-_](small|base|large)", name.lower()) is not None
    return set(re.findall(rb"""["'](query|passage): """, card.read_bytes())) == {b"query", b"passage"}


def _max_tokens(name: str, config: dict[str, Any], settings: dict[str, Any]) -> int:
    stated = settings.get("max_seq_length")
    stated = stated or _read_json(fetch_optional(name, "tokenizer_config.json")).get("model_max_length")
    positions = config.get("max_position_embeddings", 2 * MAX_TOKENS) - first_position(config)
    return int(min(stated or MAX_TOKENS, positions, MAX_TOKENS))

"""What a model's config.json says of its layers. Defaults are those of the transformers library."""

from typing import Any

Config = dict[str, Any]

_ROBERTAS = ("roberta", "xlm-roberta")


def is_tuned(config: Config) -> bool:
    """Whether hived can write its own graph for the model."""
    if config.get("model_type") == "modernbert":
        scalings = [config.get("rope_scaling") or {}, *(config.get("rope_parameters") or {}).values()]
        is_plain = all(isinstance(each, dict) and _rope_type(each) == "default" for each in scalings)
        return is_plain and config.get("hidden_activation", "gelu") in ("gelu", "silu")
    plain = {"hidden_act": "gelu", "position_embedding_type": "absolute", "is_decoder": False}
    is_plain = all(config.get(key, value) == value for key, value in plain.items())
    return is_plain and config.get("model_type") in ("bert", *_ROBERTAS)


def first_position(config: Config) -> int:
    """RoBERTa keeps the rows of its position table up to the padding token's id for padding."""
    return config.get("pad_token_id", 1) + 1 if config.get("model_type") in _ROBERTAS else 0


def rotary_layers(config: Config) -> list[tuple[float, int | None]]:
    """For each layer of a ModernBERT, its rotary base, and how far to either side it attends if it is local."""
    # Version 5 of transformers saves `layer_types` and `rope_parameters`, and version 4 the other keys.
    every, layers = config.get("global_attn_every_n_layers", 3), range(config["num_hidden_layers"])
    kinds = config.get("layer_types") or ["sliding_attention" if n % every else "full_attention" for n in layers]
    global_theta = config.get("global_rope_theta", 160_000)
    thetas = {
        "full_attention": global_theta,
        "sliding_attention": config.get("local_rope_theta", 10_000) or global_theta,
    }
    thetas |= {kind: each["rope_theta"] for kind, each in (config.get("rope_parameters") or {}).items()}
    reach = config.get("local_attention", 128) // 2
    return [(float(thetas[kind]), reach if kind == "sliding_attention" else None) for kind in kinds]


def _rope_type(parameters: Config) -> str:
    return str(parameters.get("rope_type") or parameters.get("type") or "default")

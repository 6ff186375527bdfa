"""Text to vectors. The only package that imports ONNX Runtime."""

import os

# These libraries read their settings when first imported. The daemon sends nothing anywhere but model downloads.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
# The batcher's threads already fill the cores; a pool inside the tokenizer would only fight them.
os.environ.setdefault("TOKENIZERS_PARALLELISM", "false")

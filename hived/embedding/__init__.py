"""Text to vectors. The only package that imports ONNX Runtime."""

import os

# The batcher's threads already fill the cores; a pool inside the tokenizer would only fight them.
os.environ.setdefault("TOKENIZERS_PARALLELISM", "false")

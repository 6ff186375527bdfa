"""Finding passages by meaning and by words, in immutable segments. A searcher is safe from any thread."""

# USearch's wheel brings its own C++ locale tables, and ONNX Runtime crashes the process if it is loaded after them.
import onnxruntime  # noqa: F401

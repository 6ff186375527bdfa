"""Finding passages by meaning and by words. Nothing here is locked: an index is used by one thread at a time."""

# USearch's wheel brings its own C++ locale tables, and ONNX Runtime crashes the process if it is loaded after them.
import onnxruntime  # noqa: F401

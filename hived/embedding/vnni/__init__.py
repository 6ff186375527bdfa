"""Runs a model in int8 with hived's own kernels, on a CPU that has AVX-512 VNNI.

For a short text ONNX Runtime spends much of its time between the matrix products. Here a whole batch is one call into
compiled code, and the weights are used straight from their mapped files, so processes share them.

Numba compiles the kernels while the graph is built, in a child process. The daemon loads only their machine code.
"""

"""Loads a program, and runs batches through it without the GIL. Safe from any thread: each has its own buffers."""

import ctypes
import mmap
import platform
import sys
import threading
from array import array
from itertools import accumulate, chain
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hived.embedding.checkpoint import Checkpoint
from hived.embedding.runtime import Tokens, Vectors
from hived.embedding.vnni.program import ENTRY_POINT, GROUP_TOKENS, HEAD_LANES, KERNELS_FILE, PANEL, Program, Scratch

_NEEDS = {"avx512f", "avx512bw", "avx512cd", "avx512dq", "avx512vl", "avx512_vnni"}


def fits(checkpoint: Checkpoint) -> bool:
    """Whether this is Linux on x86-64, and the model's widths fill whole vectors."""
    if (sys.platform, platform.machine()) != ("linux", "x86_64"):
        return False
    width, inner = checkpoint.config["hidden_size"], checkpoint.config["intermediate_size"]
    return not (width % PANEL or inner % PANEL or width // checkpoint.config["num_attention_heads"] % HEAD_LANES)


def cpu_has_vnni() -> bool:
    """Asks Linux, so that a machine without the instructions never loads LLVM."""
    with Path("/proc/cpuinfo").open() as lines:
        return _NEEDS.issubset(next((line for line in lines if line.startswith("flags")), "").split())


class VnniRunner:
    def __init__(self, folder: Path, checkpoint: Checkpoint) -> None:
        # Imported only here, because it is large.
        import llvmlite.binding as llvm  # type: ignore[import-untyped]

        llvm.initialize_native_target()
        llvm.initialize_native_asmprinter()
        machine = llvm.Target.from_default_triple().create_target_machine()
        self._linker = llvm.create_mcjit_compiler(llvm.parse_assembly(""), machine)  # It owns the loaded code.
        self._linker.add_object_file(str(folder / KERNELS_FILE))
        self._linker.finalize_object()
        self._embed = ctypes.CFUNCTYPE(None, *[ctypes.c_int64] * 6)(self._linker.get_function_address(ENTRY_POINT))
        self._program = Program.load(folder)
        self._vocabulary, self._width = self._program.words.shape
        self._max_tokens, self._first_token_only = checkpoint.max_tokens, checkpoint.pooling == "cls"
        self._thread = threading.local()

    def __call__(self, tokens: Tokens) -> Vectors:
        ids, lengths = array("q", chain.from_iterable(tokens)), list(map(len, tokens))
        # The kernels check no bounds.
        if max(ids, default=0) >= self._vocabulary or max(lengths) > self._max_tokens:
            raise IndexError("the tokenizer gave a token or a length that the model lacks")
        if not hasattr(self._thread, "table"):
            self._thread.arrays = arrays = self._arrays()
            self._thread.table = array("q", [n for x in arrays for n in (x.ctypes.data, len(x), x.shape[-1])])
        bounds, vectors = array("q", accumulate(lengths, initial=0)), np.zeros((len(tokens), self._width), np.float32)
        addresses = (each.buffer_info()[0] for each in (self._thread.table, ids, bounds))
        self._embed(*addresses, len(tokens), self._first_token_only, vectors.ctypes.data)
        return vectors

    def _arrays(self) -> list[NDArray[Any]]:
        """New buffers and scratch, with the program, in the order that `kernels.embed` expects."""
        steps = self._program.steps
        # The kernels work in whole tiles, so they read a little past the last token.
        rows = -(-max(self._max_tokens, GROUP_TOKENS) // HEAD_LANES) * HEAD_LANES + HEAD_LANES + 16
        widest = int(steps["outputs"].max())
        # The 16 spare columns keep a column's elements out of one set of the cache.
        buffers = [_zeros(rows, width) for width in (widest + 16, *[self._width] * 4)]
        quantized, keys = _zeros(rows, widest // 4 + 16, np.int32), _zeros(int(steps["head_width"].max()), rows)
        return [*buffers, *self._program, *Scratch(quantized, _zeros(rows, 2), keys, _zeros(4, rows))]


def _zeros(rows: int, columns: int, dtype: Any = np.float32) -> NDArray[Any]:
    """These start on a cache line, and take memory only as far as texts reach."""
    memory = mmap.mmap(-1, rows * columns * np.dtype(dtype).itemsize, mmap.MAP_PRIVATE)
    return np.frombuffer(memory, dtype).reshape(rows, columns)

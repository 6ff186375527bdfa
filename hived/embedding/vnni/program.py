"""The form in which a model reaches the kernels: a list of steps, and the arrays that the steps point into."""

from enum import IntEnum
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

PANEL = 64  # A matrix is stored, and multiplied, this many output columns at a time.
HEAD_LANES = 32  # An attention head's width must be a multiple of this.
# Short texts share a pass over the weights, up to as many tokens as keep the buffers in the L2 cache.
GROUP_TOKENS = 72
KERNELS_FILE, ENTRY_POINT = "kernels.o", "hived_embed"


class Kind(IntEnum):
    WORDS = 0
    POSITIONS = 1
    ADD_AND_NORM = 2
    LINEAR = 3
    ACTIVATE = 4
    ROTATE = 5
    ATTEND = 6


# A step reads and writes buffers, each with a row for every token. The kernel of each kind says what it needs.
STEP = np.dtype(
    [
        ("kind", np.int64),
        ("source", np.int64),
        ("other", np.int64),  # The second buffer that the step reads, or -1.
        ("target", np.int64),
        ("inputs", np.int64),  # Columns read.
        ("outputs", np.int64),  # Columns written.
        ("floats", np.int64),  # Where its constants start in `Program.floats`.
        ("weights", np.int64),  # Where its matrix starts in `Program.weights`.
        ("head_width", np.int64),
        ("reach", np.int64),  # How many tokens to either side a token attends to.
    ]
)
# The buffers. Only the first is wider than the model.
BUFFERS = WIDE, NORMED, SUM, MIXED, UPDATE = range(5)


class Program(NamedTuple):
    steps: NDArray[Any]
    words: NDArray[np.uint16]  # The bits of the float16 word table.
    floats: NDArray[np.float32]
    # Every matrix in the order of use, as (panels, inputs / 4, PANEL). An element is a column's next four int8 weights.
    weights: NDArray[np.int32]

    def save(self, folder: Path) -> None:
        for name, array in self._asdict().items():
            np.save(folder / f"{name}.npy", array)

    @classmethod
    def load(cls, folder: Path) -> Self:
        return cls(*(np.asarray(np.load(folder / f"{name}.npy", mmap_mode="r")) for name in cls._fields))


class Scratch(NamedTuple):
    """What a step needs while it runs, besides its buffers."""

    quantized: NDArray[np.int32]  # A matrix product's input, four bytes to an element,
    ranges: NDArray[np.float32]  # and the scale and offset of each of its rows.
    keys: NDArray[np.float32]  # One head's, transposed.
    shares: NDArray[np.float32]  # The attention that four queries pay to each key.


ARRAYS = len(BUFFERS) + len(Program._fields) + len(Scratch._fields)

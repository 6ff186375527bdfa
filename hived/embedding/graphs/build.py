"""The program that the graph cache runs to build one graph. Arguments: MODEL VARIANT FOLDER.

Beside the graph go the fp32 vectors of its checks, so that checking it later needs no fp32 graph.
"""

import sys
from pathlib import Path

import numpy as np
import onnx

from hived.embedding import checks, probes
from hived.embedding.checkpoint import Checkpoint, read_checkpoint
from hived.embedding.graphs.families import Model
from hived.embedding.graphs.onnx_cpu import Fp32Writer, Int8Writer
from hived.embedding.graphs.onnx_cuda import PackedWriter, PaddedWriter
from hived.embedding.graphs.onnx_writer import OnnxWriter
from hived.embedding.graphs.quantizer import Quantizer
from hived.embedding.graphs.vnni import VnniWriter
from hived.embedding.runtime import GRAPH_FILE, Device, cpu_runner, end_to_end, open_session
from hived.embedding.vnni.program import KERNELS_FILE

_FLOAT_WRITERS: dict[str, type[Fp32Writer | PackedWriter | PaddedWriter]] = {
    "fp32": Fp32Writer,
    "packed": PackedWriter,
    "padded": PaddedWriter,
}


def build(checkpoint: Checkpoint, variant: str, folder: Path) -> None:
    model = Model(checkpoint)
    fp32 = open_session(write_onnx(model, Fp32Writer(checkpoint, with_peaks=True)).SerializeToString(), "cpu")
    device: Device = "cuda" if variant in ("packed", "padded") else "cpu"
    np.save(folder / checks.REFERENCE_FILE, checks.reference(checks.for_device(checkpoint, device), cpu_runner(fp32)))
    _, *peaks = fp32.run(None, end_to_end(checkpoint.tokenize(probes.CALIBRATION, "passage")))
    del fp32
    quantizer = Quantizer([peak.max(axis=0) for peak in peaks], bits=7 if variant == "int7" else 8)
    if variant == "vnni":
        from hived.embedding.vnni.compiler import compile_kernels  # Only here, because Numba is slow to import.

        model.write(program_writer := VnniWriter(quantizer, checkpoint.max_tokens))
        program_writer.program().save(folder)
        (folder / KERNELS_FILE).write_bytes(compile_kernels())
        return
    writer = _FLOAT_WRITERS[variant](checkpoint) if variant in _FLOAT_WRITERS else Int8Writer(checkpoint, quantizer)
    # ONNX Runtime maps a separate weights file, so only the words that are used take memory.
    onnx.save(write_onnx(model, writer), folder / GRAPH_FILE, save_as_external_data=True, location="weights")


def write_onnx(model: Model, writer: OnnxWriter) -> onnx.ModelProto:
    return writer.model(model.write(writer))


if __name__ == "__main__":
    name, variant, folder = sys.argv[1:]
    build(read_checkpoint(name), variant, Path(folder))

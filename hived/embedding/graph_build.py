"""The program that the graph cache runs to build one graph. Arguments: MODEL VARIANT PATH.

The graph's description holds the fp32 vectors of `probes.CHECK`, so that checking it later needs no fp32 graph.
"""

import json
import sys

import onnx

from hived.embedding import probes
from hived.embedding.checkpoint import Checkpoint, read_checkpoint
from hived.embedding.graph import CpuBert, CudaBert, QuantizedBert, read_weights
from hived.embedding.runtime import end_to_end, open_session


def build(checkpoint: Checkpoint, variant: str) -> onnx.ModelProto:
    weights = read_weights(checkpoint)
    fp32 = open_session(CpuBert(checkpoint, weights).model(with_peaks=True).SerializeToString(), "cpu")
    if variant == "fp32":
        model = CpuBert(checkpoint, weights).model()
    elif variant in ("packed", "padded"):
        model = CudaBert(checkpoint, weights, packed=variant == "packed").model()
    else:
        _, *peaks = fp32.run(None, end_to_end(checkpoint.tokenize(probes.CALIBRATION, "passage")))
        bits = {"int8": 8, "int7": 7}[variant]
        model = QuantizedBert(checkpoint, weights, [peak.max(axis=0) for peak in peaks], bits).model()
    reference = fp32.run(None, end_to_end(checkpoint.tokenize(probes.CHECK, "passage")))[0]
    model.doc_string = json.dumps(reference.tolist())
    return model


if __name__ == "__main__":
    name, variant, path = sys.argv[1:]
    # ONNX Runtime maps a separate weights file, so only the words that are used take memory.
    onnx.save(build(read_checkpoint(name), variant), path, save_as_external_data=True, location="weights")

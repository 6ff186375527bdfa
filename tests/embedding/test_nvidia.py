"""What stands between a machine and its GPU, told by a stand-in for the NVIDIA driver."""

import ctypes
from types import SimpleNamespace

import onnxruntime
import pytest
from structlog.testing import capture_logs

from hived.domain.errors import StartupError
from hived.embedding import nvidia
from hived.embedding.encoder import load_encoder
from tests.embedding.samples import MINILM


@pytest.fixture
def machine(monkeypatch):
    def install(*, has_driver=True, status=0, name="NVIDIA L4", capability=(8, 9), cuda=13_000, has_libraries=True):
        driver = SimpleNamespace(
            cuInit=lambda flags: status,
            cuDriverGetVersion=lambda out: out.__setitem__(0, cuda),
            cuDeviceGet=lambda out, ordinal: 0,
            cuDeviceGetName=lambda out, size, device: setattr(out, "value", name.encode()),
            cuDeviceGetAttribute=lambda out, attribute, device: out.__setitem__(0, capability[attribute - 75]),
        )

        def load(library):
            if not (has_driver if library == "libcuda.so.1" else has_libraries):
                raise OSError(library)
            return driver

        monkeypatch.setattr(nvidia, "ctypes", SimpleNamespace(**vars(ctypes) | {"CDLL": load}))
        monkeypatch.setattr(nvidia, "RUNTIME_VERSION", "1.32.0")
        monkeypatch.setattr(onnxruntime, "get_available_providers", lambda: ["CUDAExecutionProvider"])
        monkeypatch.setattr(onnxruntime, "preload_dlls", lambda: None)

    return install


@pytest.mark.parametrize("capability", [(7, 5), (8, 0), (8, 9), (9, 0), (12, 0)])
def test_a_supported_card_is_found(machine, capability):
    machine(capability=capability, cuda=13_010)
    assert nvidia.find_gpu() == nvidia.Card("NVIDIA L4", capability, (13, 1))


@pytest.mark.parametrize(
    ("facts", "message"),
    [
        ({"has_driver": False}, r"no NVIDIA driver is installed\. Install NVIDIA's driver"),
        ({"status": 803}, r"CUDA error 803.*nvidia-smi"),
        ({"cuda": 12_040}, r"driver for CUDA 12\.4\) is older than CUDA 13\. Install NVIDIA's driver 580"),
        ({"has_libraries": False}, r"libcudart\.so\.13 is missing\. Install hived with its `cuda` extra"),
        # A newer driver would not help this card, so the card is what is named.
        ({"name": "Tesla V100", "capability": (7, 0), "cuda": 12_020}, r"Tesla V100 .* is too old for CUDA 13"),
        ({"name": "NVIDIA B200", "capability": (10, 0)}, r"1\.32 has no code for the NVIDIA B200"),
        ({"name": "NVIDIA B300", "capability": (10, 3)}, r"1\.32 has no code for the NVIDIA B300"),
    ],
)
def test_the_cause_and_its_remedy_come_before_any_graph_is_built(machine, tmp_path, facts, message):
    machine(**facts)
    with pytest.raises(StartupError, match=message):
        load_encoder(MINILM, "cuda", tmp_path)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("facts", "warnings"), [({"has_driver": False}, 0), ({"status": 100}, 0), ({"has_libraries": False}, 1)]
)
def test_auto_takes_the_cpu_and_warns_only_if_a_card_goes_unused(machine, minilm, graphs, facts, warnings):
    machine(**facts)
    with capture_logs() as logs:
        assert load_encoder(MINILM, "auto", graphs).device == "cpu"
    assert logs[-1]["why_not_gpu"] == nvidia.find_gpu().cause
    assert [entry["event"] for entry in logs if entry["log_level"] == "warning"] == ["NOT using the GPU"] * warnings

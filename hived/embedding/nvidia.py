"""Asks the NVIDIA driver whether this machine can run the GPU graphs, before any is built."""

import ctypes
import sys
from contextlib import redirect_stdout
from typing import NamedTuple

import onnxruntime

RUNTIME_VERSION: str = onnxruntime.__version__
_CUDA_MAJOR = 13
_LIBRARIES = ("libcudart.so.13", "libcublasLt.so.13", "libcublas.so.13", "libcurand.so.10")  # ONNX Runtime links these.
_OLDEST_CARD = (7, 5)  # CUDA 13 cannot compile for an older one.
# By ONNX Runtime's version, the newer generations of card for which its wheel has no code. Other versions are tried.
_CARDS_LEFT_OUT = {"1.32": (10, 11)}
_CAPABILITY_ATTRIBUTES = (75, 76)  # CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR and _MINOR
_NO_DEVICE = 100  # CUDA_ERROR_NO_DEVICE
_DRIVER_REMEDY = "Install NVIDIA's driver 580 or later"


class Card(NamedTuple):
    name: str
    capability: tuple[int, int]
    driver: tuple[int, int]  # The newest CUDA that the driver supports.

    def __str__(self) -> str:
        return "{} (compute capability {}.{}, driver for CUDA {}.{})".format(self.name, *self.capability, *self.driver)


class NoGpu(NamedTuple):
    cause: str
    remedy: str
    has_card: bool = True  # If so, the operator probably meant it to be used.


def find_gpu() -> Card | NoGpu:
    """Return the first visible card with the CUDA libraries loaded, or what stands in the way."""
    try:
        driver = ctypes.CDLL("libcuda.so.1")
    except OSError:
        return NoGpu("no NVIDIA driver is installed", f"{_DRIVER_REMEDY}; give a container `--gpus all`", False)
    if status := driver.cuInit(0):
        remedy = "Check that `nvidia-smi` lists the card, and that CUDA_VISIBLE_DEVICES does not hide it"
        return NoGpu(f"the NVIDIA driver found no usable GPU (CUDA error {status})", remedy, status != _NO_DEVICE)
    card, release = _first_card(driver), ".".join(RUNTIME_VERSION.split(".")[:2])
    if card.capability < _OLDEST_CARD:
        return NoGpu(f"the {card} is too old for CUDA {_CUDA_MAJOR}", "Use a T4, an RTX 20 or a later card")
    if card.capability[0] in _CARDS_LEFT_OUT.get(release, ()):
        remedy = (
            "Use a card of compute capability 7.5 to 9.0 or 12, or a later onnxruntime-gpu that has code for this one"
        )
        return NoGpu(f"ONNX Runtime {release} has no code for the {card}", remedy)
    if card.driver[0] < _CUDA_MAJOR:
        return NoGpu(f"the driver of the {card} is older than CUDA {_CUDA_MAJOR}", _DRIVER_REMEDY)
    if "CUDAExecutionProvider" not in onnxruntime.get_available_providers():
        remedy = "Uninstall onnxruntime and onnxruntime-gpu, which overwrite each other, and install the second again"
        return NoGpu("the installed ONNX Runtime has no CUDA support", remedy)
    with redirect_stdout(sys.stderr):
        onnxruntime.preload_dlls()
    for library in _LIBRARIES:
        try:
            ctypes.CDLL(library)
        except OSError:
            return NoGpu(f"the CUDA library {library} is missing", "Install hived with its `cuda` extra")
    return card


def _first_card(driver: ctypes.CDLL) -> Card:
    device, version, major, minor = (ctypes.c_int() for _ in range(4))
    name = ctypes.create_string_buffer(256)
    driver.cuDriverGetVersion(ctypes.pointer(version))
    driver.cuDeviceGet(ctypes.pointer(device), 0)
    driver.cuDeviceGetName(name, len(name), device)
    for number, attribute in zip((major, minor), _CAPABILITY_ATTRIBUTES, strict=True):
        driver.cuDeviceGetAttribute(ctypes.pointer(number), attribute, device)
    return Card(name.value.decode(), (major.value, minor.value), (version.value // 1000, version.value % 1000 // 10))

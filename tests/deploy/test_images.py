"""The two images, and the manifests' choice between them. No image is built here."""

import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


def steps(name):
    return [line for line in (ROOT / name).read_text().splitlines() if not line.startswith("#")]


def test_the_images_differ_only_in_their_base_and_device():
    cpu, gpu = steps("Dockerfile"), steps("Dockerfile.gpu")
    assert gpu[0].startswith("FROM nvidia/cuda:") and "nvidia" not in cpu[0]
    assert cpu[1:] == [line.replace("cuda", "cpu") for line in gpu[1:]] != gpu[1:]


def test_the_build_context_holds_every_script_that_they_run():
    scripts = set(re.findall(r"/image/(\w+)", "\n".join(steps("Dockerfile"))))
    assert scripts == {script.name for script in ROOT.glob("deploy/image/*")}
    assert "!deploy/image" in steps(".dockerignore")


@pytest.mark.parametrize("deployment", ["sidecar.yaml", "replicas/k*.yaml", "replicas/compose.yaml"])
def test_the_gpu_image_is_used_exactly_where_a_gpu_is_requested(deployment):
    text = "".join(file.read_text() for file in ROOT.glob(f"deploy/{deployment}"))
    requests_one = re.search(r"nvidia\.com/gpu:|capabilities: \[gpu\]", text)
    assert text and ("Dockerfile.gpu" in text) == bool(requests_one)

"""`hived doctor --gpu`, as far as a machine without a GPU can run it."""

import json

import pytest
from click.testing import CliRunner

from hived.cli import doctor_gpu
from hived.cli.doctor import doctor
from hived.embedding import nvidia
from hived.embedding.plans import PLANS


def report(tmp_path, *flags):
    done = CliRunner().invoke(doctor, ["--gpu", "--json", f"--data-dir={tmp_path}", *flags], catch_exceptions=False)
    return done.exit_code, [tuple(line.values()) for line in json.loads(done.stdout)["checks"]]


def test_without_a_gpu_it_gives_the_cause_and_the_remedy(tmp_path, monkeypatch):
    monkeypatch.setattr(nvidia, "find_gpu", lambda: nvidia.NoGpu("the driver is old", "Install a new one"))
    code, lines = report(tmp_path)
    assert (code, lines[1:]) == (1, [("card", "fail", "No GPU: the driver is old. Install a new one.")])


@pytest.mark.skipif(isinstance(nvidia.find_gpu(), nvidia.Card), reason="needs a machine where CUDA cannot load")
def test_a_graph_that_fails_is_reported_and_the_rest_is_still_tried(tmp_path, graphs, monkeypatch):
    monkeypatch.setattr(nvidia, "find_gpu", lambda: nvidia.Card("L4", (8, 9), (13, 0)))
    monkeypatch.setattr(doctor_gpu, "PLANS", PLANS[:2])
    code, lines = report(tmp_path, f"--graph-dir={graphs}")
    failed = [name for name, result, _ in lines if result == "fail"]
    assert (code, failed) == (1, ["fp16 packed, CUDA graphs", "fp16 packed", "stopped"])


def test_on_the_cpu_it_checks_then_times_a_graph_and_recalls(tmp_path, graphs, minilm, monkeypatch):
    monkeypatch.setattr(doctor_gpu, "PLANS", [minilm.choice.plan])
    monkeypatch.setattr(doctor_gpu, "_SECONDS_EACH", 0)
    code, lines = report(tmp_path, "--device=cpu", f"--graph-dir={graphs}")
    text = "\n".join(detail for *_, detail in lines)
    assert code == 0, lines
    for part in ("against fp32", "one question: p50", "texts a second", "found their memory", "one recall"):
        assert part in text
    assert not any(tmp_path.iterdir())

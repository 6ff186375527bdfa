import pytest

from tests.interfaces.node_packages import ROOT


@pytest.fixture(autouse=True)
def _examples_and_no_tracing(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "examples/frameworks")
    monkeypatch.setenv("LANGSMITH_TRACING", "false")
    monkeypatch.setenv("OPENAI_AGENTS_DISABLE_TRACING", "1")

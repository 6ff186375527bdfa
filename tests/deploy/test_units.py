"""The systemd unit and the Kubernetes manifest: valid for their platform, and settings that the daemon accepts."""

import re
import subprocess
import sys
from pathlib import Path

import kubernetes_validate
import pytest
import yaml

from hived.config import Settings
from tests.tools import need

ROOT = Path(__file__).parents[2]
UNIT = ROOT / "deploy/hived.service"
MANIFEST = yaml.safe_load((ROOT / "deploy/sidecar.yaml").read_text())
POD = MANIFEST["spec"]["template"]["spec"]


def systemd_analyze(*arguments):
    return subprocess.run([need("systemd-analyze"), *arguments], capture_output=True, text=True)


def test_systemd_accepts_the_unit(tmp_path):
    # It checks that the program exists, and this machine need not have hived at the unit's path.
    unit = tmp_path / UNIT.name
    unit.write_text(UNIT.read_text().replace("/opt/hived/bin/hived", sys.executable))
    result = systemd_analyze("verify", unit)
    assert result.returncode == 0 and UNIT.name not in result.stderr, result.stderr


def test_the_unit_is_rated_well_confined():
    result = systemd_analyze("security", "--offline=true", "--threshold=25", UNIT)
    assert result.returncode == 0, result.stdout + result.stderr


def test_the_unit_sets_real_settings():
    named = re.findall(r"^Environment=HIVED_(\w+)=", UNIT.read_text(), re.MULTILINE)
    assert named and {name.lower() for name in named} <= Settings.model_fields.keys()


@pytest.mark.parametrize("version", ["1.29", "1.37"])
def test_the_manifest_fits_the_kubernetes_schema(version):
    kubernetes_validate.validate(MANIFEST, version, strict=True)
    with pytest.raises(kubernetes_validate.ValidationError):
        kubernetes_validate.validate({**MANIFEST, "spec": {**MANIFEST["spec"], "replica": 1}}, version, strict=True)


def test_the_sidecar_starts_where_the_agent_and_the_probes_look():
    [sidecar], [agent] = POD["initContainers"], POD["containers"]
    command, *flags = sidecar["args"]
    given = {
        flag.removeprefix("--").replace("-", "_"): value for flag, value in zip(flags[::2], flags[1::2], strict=True)
    }
    given |= {each["name"].removeprefix("HIVED_").lower(): each["value"] for each in sidecar["env"]}
    # This raises on an unknown setting, and on a bind beyond loopback in the clear.
    settings = Settings(**given, trusted_network=False)
    assert command == "serve"
    assert settings.data_dir.is_relative_to(sidecar["volumeMounts"][0]["mountPath"])
    assert f"USER {sidecar['securityContext']['runAsUser']}" in (ROOT / "Dockerfile").read_text()

    variables = {each["name"]: each.get("value") for each in agent["env"]}
    assert (variables["HIVED_GRPC"], variables["HIVED_URL"]) == (settings.grpc, f"http://{settings.http}")
    for probe, path in (("startupProbe", "readyz"), ("readinessProbe", "readyz"), ("livenessProbe", "healthz")):
        assert sidecar[probe]["exec"]["command"][-1] == f"http://{settings.http}/{path}"

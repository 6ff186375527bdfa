"""The compose file and the manifests for replicas: settings that the daemon accepts, under the router's names."""

import re
from pathlib import Path

import kubernetes_validate
import pytest
import yaml

from hived.cli.serve import load_settings, serve

FOLDER = Path(__file__).parents[2] / "deploy/replicas"
MANIFESTS = list(yaml.safe_load_all((FOLDER / "kubernetes.yaml").read_text()))
ROUTED = set(re.findall(r'server \S+ "([\w-]+)', (FOLDER / "haproxy.cfg").read_text()))


def settings_of(arguments, environment, monkeypatch):
    for name, value in environment.items():
        monkeypatch.setenv(name, value)
    assert arguments[0] == "serve"
    settings = load_settings(serve.make_context("serve", arguments[1:]).params)
    assert {
        name.removeprefix("HIVED_").lower() for name in environment if "HIVED_" in name
    } <= settings.model_fields_set
    return settings


@pytest.mark.parametrize("version", ["1.29", "1.37"])
def test_the_manifests_fit_the_kubernetes_schema(version):
    for manifest in MANIFESTS:
        kubernetes_validate.validate(manifest, version, strict=True)


def test_the_pods_are_those_that_the_router_names(monkeypatch):
    kinds = {manifest["kind"]: manifest for manifest in MANIFESTS}
    pods, routers = kinds["StatefulSet"], kinds["Deployment"]["spec"]["template"]["spec"]
    assert {f"{pods['metadata']['name']}-{number}" for number in range(pods["spec"]["replicas"])} == ROUTED
    assert routers["containers"][0]["env"][-1]["value"].startswith(f".{pods['spec']['serviceName']}.")
    [container] = pods["spec"]["template"]["spec"]["containers"]
    environment = {each["name"]: each.get("value", "postgresql://db/hived") for each in container["env"]}
    settings = settings_of(container["args"], environment, monkeypatch)
    assert settings.store and (settings.grpc, settings.http) == ("0.0.0.0:7420", "0.0.0.0:7421")


def test_the_compose_services_are_those_that_the_router_names(monkeypatch):
    services = yaml.safe_load((FOLDER / "compose.yaml").read_text())["services"]
    assert services.keys() - {"postgres", "router"} == ROUTED
    assert all(port.startswith("127.0.0.1:") for service in services.values() for port in service.get("ports", ()))
    for name in ROUTED:
        settings = settings_of(services[name]["command"], services[name]["environment"], monkeypatch)
        assert settings.store and (settings.grpc, settings.http) == ("0.0.0.0:7420", "0.0.0.0:7421")

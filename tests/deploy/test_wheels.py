"""The daemon and the Python client can be installed side by side, and either can be removed."""

import subprocess
import sys
import sysconfig
import zipfile
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


def run(*command, cwd):
    done = subprocess.run(command, cwd=cwd, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout.strip()


@pytest.fixture(scope="module")
def wheels(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheels")
    build = f"import hatchling.build; print(hatchling.build.build_wheel({str(folder)!r}))"
    return [folder / run(sys.executable, "-c", build, cwd=source) for source in (ROOT, ROOT / "clients/python")]


def test_the_wheels_share_no_file(wheels):
    daemon, client = (set(zipfile.ZipFile(wheel).namelist()) for wheel in wheels)
    assert "hived_client/__init__.py" in client and not daemon & client


def test_the_daemon_works_before_beside_and_after_the_client(wheels, tmp_path):
    import grpc

    run(sys.executable, "-m", "venv", "--without-pip", tmp_path, cwd=tmp_path)
    python, packages = tmp_path / "bin/python", Path(sysconfig.get_path("purelib", "venv", {"base": tmp_path}))
    # This environment lends the dependencies, and pip.
    (packages / "lent.pth").write_text(str(Path(grpc.__file__).parents[1]))

    def pip(*arguments):
        run(python, "-m", "pip", "--disable-pip-version-check", *arguments, cwd=tmp_path)

    def client_folder(imports):
        folder = run(python, "-c", f"import {imports}; print(hived_client.__path__[0])", cwd=tmp_path)
        return str(Path(folder).parent.relative_to(packages))

    install = ["install", "--no-deps", "--no-index", "--no-compile", "--ignore-installed"]
    pip(*install, *wheels)
    assert (client_folder("hived_client"), client_folder("hived, hived_client")) == (".", "hived/bundled")
    pip("uninstall", "--yes", "hived-client")
    assert client_folder("hived_client") == "hived/bundled"
    assert "Usage: hived recall" in run(tmp_path / "bin/hived", "recall", "--help", cwd=tmp_path)

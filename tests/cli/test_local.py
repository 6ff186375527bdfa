"""Commands on the daemon's own machine: finding it, its files, and running it."""

import json
import os
import socket
import subprocess
import sys
from datetime import UTC, datetime, timedelta

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from hived.cli.connection import Target
from hived.locations import local_daemon_link


def test_the_key_is_found_by_port_or_by_directory(bare, daemon, org):
    port = daemon.grpc.rpartition(":")[2]
    for flags in (["--grpc", f"localhost:{port}"], ["--grpc", f"0.0.0.0:{port}"], ["--data-dir", daemon.data_dir]):
        assert bare.json("status", *flags)["key"]["operator"]
    assert bare.json("status", "--data-dir", daemon.data_dir, HIVED_GRPC="127.0.0.1:0")["org"] == "default"
    assert bare.json("status", "--data-dir", daemon.data_dir, HIVED_API_KEY=org.key)["org"] == org.name


def test_without_a_key_the_error_says_where_to_get_one(bare, daemon, tmp_path):
    assert "--data-dir" in bare("status", "--grpc", daemon.grpc, XDG_STATE_HOME=str(tmp_path), code=4).stderr
    assert "No daemon is serving" in bare("status", "--data-dir", tmp_path, code=5).stderr


@pytest.mark.parametrize(
    ("serving", "asked", "alive", "sent"),
    [
        ("127.0.0.1:7420", None, True, True),
        ("127.0.0.1:7420", None, False, False),
        ("127.0.0.1:7420", "192.0.2.1:7420", True, False),
        ("127.0.0.1:7420", "127.0.0.2:7420", True, False),
        ("192.0.2.1:7420", "127.0.0.1:7420", True, False),
        ("192.0.2.1:7420", None, True, False),
    ],
)
def test_a_found_key_goes_only_to_the_running_daemon_on_loopback(tmp_path, monkeypatch, serving, asked, alive, sent):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path))
    monkeypatch.setattr("hived.cli.connection.Client", dict)  # Nothing is dialled.
    with subprocess.Popen([sys.executable, "-Sc", ""]) as ended:
        pid = os.getpid() if alive else ended.pid
    (tmp_path / "addresses.json").write_text(
        json.dumps({"grpc": serving, "url": "http://127.0.0.1:7421", "tls_cert": None, "pid": pid})
    )
    (tmp_path / "owner.key").write_text("secret")
    local_daemon_link(7420).parent.mkdir()
    local_daemon_link(7420).symlink_to(tmp_path)
    assert ("api_key" in Target(grpc=asked).connect()) == sent


def certificate(name, key, issuer_key):
    def named(text):
        return x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, text)])

    now = datetime.now(UTC)
    builder = x509.CertificateBuilder(named("authority"), named(name), key.public_key(), x509.random_serial_number())
    builder = builder.not_valid_before(now - timedelta(1)).not_valid_after(now + timedelta(1))
    builder = builder.add_extension(x509.SubjectAlternativeName([x509.DNSName(name)]), critical=False)
    builder = builder.add_extension(x509.BasicConstraints(key is issuer_key, None), critical=True)
    return builder.sign(issuer_key, hashes.SHA256()).public_bytes(serialization.Encoding.PEM)


def test_tls_with_a_certificate_that_names_neither_loopback_nor_its_root(bare, start_daemon, tmp_path):
    root, key = (ec.generate_private_key(ec.SECP256R1()) for _ in range(2))
    form = serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    (tmp_path / "key.pem").write_bytes(key.private_bytes(*form))
    (tmp_path / "cert.pem").write_bytes(certificate("*.hived.test", key, root))
    (tmp_path / "root.pem").write_bytes(certificate("authority", root, root))
    served = start_daemon(tls_cert=tmp_path / "cert.pem", tls_key=tmp_path / "key.pem")
    assert bare.json("status", "--data-dir", served.data_dir)["org"] == "default"
    remote = {**served.operator.env, "XDG_STATE_HOME": str(tmp_path)}
    refused = bare("status", "--ca-file", tmp_path / "root.pem", "--timeout", 0.3, code=5, **remote)
    assert "Hostname" in refused.stderr


def test_backup_compact_and_restore(bare, start_daemon, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    first = start_daemon()
    bare("remember", "kept", **first.operator.env)
    bare("backup", "copy", **first.operator.env)
    assert bare.out("compact", **first.operator.env).startswith("Compacted")
    bare("restore", "copy", "--data-dir", first.data_dir, code=1)
    bare("restore", "copy", "--data-dir", "second")
    second = start_daemon(data_dir=tmp_path / "second")
    assert bare.contents("--grpc", second.grpc) == ["kept"]


def test_vaults(bare, start_daemon, tmp_path, monkeypatch):
    (tmp_path / "notes").mkdir()
    (tmp_path / "notes/nginx.md").write_text("Reload nginx after renewal.")
    monkeypatch.chdir(tmp_path)
    bare.env = start_daemon(vault_root=[f"default={tmp_path / 'notes'}"]).operator.env
    id = bare.out("vault", "add", "folder", "notes", "--agent", "web-01")
    assert "Reload nginx" in bare.out("vault", "preview", id)
    assert "Reload nginx" not in bare.out("context", "renewal")
    bare("vault", "retarget", id)
    assert "(everyone)" in bare.out("vault", "list") and "Reload nginx" in bare.out("context", "renewal")
    bare("vault", "remove", id)
    assert len(bare.json("vault", "events")["events"]) == 3


def run(*args, **env):
    return subprocess.run([sys.executable, "-m", "hived", *args], capture_output=True, text=True, env=os.environ | env)


def test_demo_recalls_and_ignores_the_users_store(tmp_path):
    done = run("demo", HIVED_DATA_DIR=str(tmp_path / "real"), HIVED_TLS="1", TMPDIR=str(tmp_path))
    assert done.returncode == 0, done.stderr
    reworded, unrelated = done.stdout.partition("A reworded question")[2].split("An unrelated question")
    assert "pm.max_children" in reworded and "nothing_relevant" in unrelated
    assert not any(tmp_path.iterdir())


def test_doctor(daemon, tmp_path):
    def results(*flags):
        done = run("doctor", "--json", *flags)
        return done.returncode, {check["name"]: check["result"] for check in json.loads(done.stdout)["checks"]}

    code, healthy = results("--data-dir", daemon.data_dir)
    assert (code, healthy["model"], healthy["daemon"]) == (0, "ok", "ok")
    with socket.create_server(("127.0.0.1", 0)) as taken:
        ports = [f"--grpc=127.0.0.1:{taken.getsockname()[1]}", "--http=127.0.0.1:0"]
        code, broken = results("--data-dir", tmp_path, "--model", tmp_path, *ports)
    assert (code, broken["model"], broken["grpc port"], broken["http port"]) == (1, "fail", "fail", "ok")


def test_doctor_tries_the_store(tmp_path):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        store = f"--store=postgresql://app:hunter2@127.0.0.1:{closed.getsockname()[1]}/hived"
        done = run("doctor", "--json", "--data-dir", tmp_path, "--grpc=127.0.0.1:0", "--http=127.0.0.1:0", store)
    assert [check["name"] for check in json.loads(done.stdout)["checks"] if check["result"] == "fail"] == ["store"]
    assert "hunter2" not in done.stdout + done.stderr

"""A real S3 server: SeaweedFS, on loopback only, with no telemetry and none of the machine's environment.

Its first write takes about 13 seconds, which a new master spends waiting for volume servers.
"""

import json
import socket
import subprocess
from contextlib import ExitStack, suppress
from pathlib import Path
from urllib.parse import quote

import httpx2
from botocore.auth import S3SigV4Auth
from botocore.awsrequest import AWSRequest
from botocore.credentials import Credentials

from tests.daemons import wait_until
from tests.tools import need

# Reads the bucket `ops` and no other. Anyone may read the bucket `public`.
READER = "reader:r3ad/s3cret+"
_IDENTITIES = [
    {"name": "admin", "credentials": [{"accessKey": "admin", "secretKey": "admin"}], "actions": ["Admin"]},
    {
        "name": "reader",
        "credentials": [dict(zip(("accessKey", "secretKey"), READER.split(":"), strict=True))],
        "actions": ["Read:ops", "List:ops"],
    },
    {"name": "anonymous", "actions": ["Read:public", "List:public"]},
]


class SeaweedFS:
    def __init__(self, directory):
        (directory / "s3.json").write_text(json.dumps({"identities": _IDENTITIES}))
        names = [f"{part}.port{api}" for part in ("master", "volume", "filer", "s3") for api in ("", ".grpc")]
        with ExitStack() as held:
            sockets = [held.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in names]
            ports = {name: each.getsockname()[1] for name, each in zip(names, sockets, strict=True)}
        options = {
            **ports,
            **{"ip": "127.0.0.1", "ip.bind": "127.0.0.1", "master.telemetry": "false", "master.peers": "none"},
            **{"dir": ".", "master.volumeSizeLimitMB": 16, "volume.max": 100, "filer.localSocket": "filer.sock"},
            **{"s3": "true", "s3.config": "s3.json", "s3.port.iceberg": 0, "s3.localSocket": "s3.sock"},
        }
        with (directory / "log").open("wb") as log:
            self.process = subprocess.Popen(
                [need("weed"), "server", *(f"-{name}={value}" for name, value in options.items())],
                cwd=directory,
                env={"HOME": str(directory), "AWS_EC2_METADATA_DISABLED": "true"},
                stdout=log,
                stderr=log,
            )
        self._ports = ports
        self.host = f"127.0.0.1:{ports['s3.port']}"
        self.base = f"http://{self.host}"
        self._http = httpx2.Client(trust_env=False, timeout=60)

    def wait_until_ready(self):
        def made_a_bucket():
            assert self.process.poll() is None, "SeaweedFS ended. Its log is in the test's directory."
            with suppress(httpx2.HTTPError):
                return self.call("PUT", "ops")

        wait_until(made_a_bucket)

    def call(self, method, path, body=b""):
        request = AWSRequest(
            method, f"{self.base}/{quote(path)}", data=body.encode() if isinstance(body, str) else body
        )
        S3SigV4Auth(Credentials("admin", "admin"), "s3", "us-east-1").add_auth(request)
        sent = self._http.request(method, request.url, headers=dict(request.headers), content=request.data)
        return sent.raise_for_status()

    def close(self):
        self._http.close()
        self.process.kill()
        self.process.wait()
        for part in ("master", "volume", "filer", "s3"):
            Path(f"/tmp/seaweedfs-{part}-grpc-{self._ports[f'{part}.port.grpc']}.sock").unlink(missing_ok=True)

"""One function for each interface: it takes an operation's name, a key and proto3 JSON, and gives proto3 JSON."""

import json
import subprocess
from contextlib import contextmanager
from pathlib import Path

import grpc
import httpx2
from google.protobuf import json_format

import hived_client
from hived.api import OPERATIONS
from tests.interfaces.node_packages import need_packages


class Refused(Exception):
    """Reads "CODE: message"."""

    def __init__(self, code, message):
        super().__init__(f"{code}: {message}")


def _request(name, fields):
    return json_format.ParseDict(fields, OPERATIONS[name].request_type())


def _json(reply):
    return json_format.MessageToDict(reply, always_print_fields_with_no_presence=True)


@contextmanager
def grpc_interface(daemon):
    def call(name, key, fields):
        operation = OPERATIONS[name]
        path = f"/{operation.descriptor.containing_service.full_name}/{name}"
        stub = channel.unary_unary(path, operation.request_type.SerializeToString, operation.reply_type.FromString)
        try:
            return _json(stub(_request(name, fields), metadata=[("authorization", f"Bearer {key}")] if key else []))
        except grpc.RpcError as error:
            raise Refused(error.code().name, error.details()) from None

    with grpc.insecure_channel(daemon.grpc, [("grpc.enable_http_proxy", 0)]) as channel:
        yield call


@contextmanager
def rest_interface(daemon):
    statuses = {
        "INVALID_ARGUMENT": 400,
        "UNAUTHENTICATED": 401,
        "PERMISSION_DENIED": 403,
        "NOT_FOUND": 404,
        "FAILED_PRECONDITION": 409,
        "RESOURCE_EXHAUSTED": 429,
    }

    def call(name, key, fields):
        verb, path = OPERATIONS[name].route.split()
        rest = {field: value for field, value in fields.items() if f"{{{field}}}" not in path}
        if verb == "GET":
            rest |= {f"metadata[{label}]": value for label, value in rest.pop("metadata", {}).items()}
        place = {"json" if verb in ("POST", "PATCH") else "params": rest}
        headers = {"authorization": f"Bearer {key}"} if key else {}
        response = http.request(verb, path.format_map(fields), headers=headers, **place)
        if response.status_code == 200:
            return response.json()
        assert response.status_code == statuses.get(response.json()["error"]["code"]), response.text
        raise Refused(**response.json()["error"])

    with httpx2.Client(base_url=daemon.url, trust_env=False, timeout=60) as http:
        yield call


@contextmanager
def python_interface(daemon):
    def call(name, key, fields):
        try:
            return _json(client.with_options(api_key=key).call(name, _request(name, fields)))
        except hived_client.HivedError as error:
            raise Refused(error.code.name, error) from None

    with hived_client.Client(daemon.grpc, "", tls=False) as client:
        yield call


@contextmanager
def typescript_interface(daemon):
    def call(name, key, fields):
        print(json.dumps({"name": name, "apiKey": key, "request": fields}), file=node.stdin, flush=True)
        outcome = json.loads(node.stdout.readline())
        if "error" in outcome:
            raise Refused(**outcome["error"])
        return outcome["reply"]

    command = [need_packages("clients/typescript"), Path(__file__).parent / "node/client.js"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "encoding": "utf-8"}
    with subprocess.Popen(command, env={"HIVED_URL": daemon.url}, **pipes) as node:
        yield call


INTERFACES = {
    "grpc": grpc_interface,
    "rest": rest_interface,
    "python": python_interface,
    "typescript": typescript_interface,
}

"""Input past each limit, sent to a daemon that the kernel ends if one request takes much memory or processor time."""

import json
import resource
import sys

import grpc
import psutil
import pytest

from hived.config import MAX_MESSAGE_BYTES, MIB
from hived_client.methods import METHODS
from tests.daemons import DaemonProcess

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux can limit another process")

MORE_MEMORY, MORE_CPU_S = 768 * MIB, 5
FULL = MAX_MESSAGE_BYTES - 1_000
OK = {"content": "Fine.", "q": "Fine?"}


@pytest.fixture(scope="module")
def process(tmp_path_factory, _own_environment):
    served = DaemonProcess(tmp_path_factory.mktemp("capped") / "data", "--threads", "1")
    served.operator.client.remember(OK["content"])
    yield served
    served.kill()


@pytest.fixture
def capped(process):
    daemon = psutil.Process(process.process.pid)
    daemon.rlimit(resource.RLIMIT_DATA, (daemon.memory_info().data + MORE_MEMORY, resource.RLIM_INFINITY))
    daemon.rlimit(resource.RLIMIT_CPU, (int(sum(daemon.cpu_times()[:2])) + MORE_CPU_S, resource.RLIM_INFINITY))
    yield process.operator
    assert [memory.content for memory in process.operator.client.list()] == [OK["content"]]


def refusal(org, name, body):
    with grpc.insecure_channel(org.daemon.grpc) as channel, pytest.raises(grpc.RpcError) as failure:
        channel.unary_unary(METHODS[name].path)(body, metadata=[("authorization", f"Bearer {org.key}")], timeout=120)
    return failure.value


def huge(count=FULL):
    return "x" * count


def remember(**fields):
    return "Remember", {"content": OK["content"], **fields}


def recall(**fields):
    return "Recall", {"q": OK["q"], **fields}


# What the refusal must name, and the call.
PAST_A_LIMIT = {
    "content": lambda: remember(content=huge()),
    "agent": lambda: remember(agent=huge()),
    "kind": lambda: remember(kind=huge()),
    "supersedes": lambda: remember(supersedes=huge()),
    "request_id": lambda: remember(request_id=huge()),
    "metadata: by bytes": lambda: remember(metadata={"a": huge()}),
    "metadata: by pairs": lambda: remember(metadata=dict.fromkeys(map(str, range(200_000)), "")),
    "memories: in a batch": lambda: ("RememberBatch", {"memories": [{"content": "x"}] * 1_001}),
    "memories: in an import": lambda: ("Import", {"memories": [{"content": "x"}] * 1_001}),
    "q": lambda: recall(q=huge()),
    "budget": lambda: recall(budget=2**31 - 1),
    "kinds": lambda: recall(kinds=["error"] * 1_000_000),
    "requests": lambda: ("RecallBatch", {"requests": [{"q": "x"}] * 257}),
    "update_mask": lambda: ("Update", {"id": "a", "update_mask": {"paths": ["kind"] * 1_000_000}}),
    "id": lambda: ("Get", {"id": huge()}),
    "contains": lambda: ("List", {"contains": huge()}),
    "page_token": lambda: ("List", {"page_token": "1" * FULL}),
    "name: of a key": lambda: ("CreateKey", {"role": "viewer", "name": huge()}),
    "name: of an organisation": lambda: ("CreateOrg", {"name": huge()}),
    "path": lambda: ("Backup", {"path": "/x" * (FULL // 2)}),
    "messages": lambda: ("IngestSession", {"messages": [{"role": "user", "content": huge(21 * MIB)}]}),
    "reference": lambda: ("AddVault", {"kind": "folder", "reference": huge()}),
    "label": lambda: ("AddVault", {"kind": "folder", "reference": "notes", "label": huge()}),
    "agents": lambda: ("AddVault", {"kind": "folder", "reference": "notes", "agents": ["a"] * 1_000_000}),
}


@pytest.mark.parametrize("case", PAST_A_LIMIT)
def test_a_field_past_its_limit_is_refused_by_name(capped, case):
    name, request = PAST_A_LIMIT[case]()
    refused = refusal(capped, name, METHODS[name].encode(METHODS[name].build(request)))
    assert refused.code() == grpc.StatusCode.INVALID_ARGUMENT
    assert refused.details().startswith(case.partition(":")[0])
    assert len(refused.details()) < 300


def field(number, value):
    """One length-delimited field, as protobuf writes it."""
    size, length = len(value), b""
    while size > 127:
        size, length = size >> 7, length + bytes([size & 127 | 128])
    return bytes([number << 3 | 2]) + length + bytes([size]) + value


def message_with(value):
    number = METHODS["IngestSession"].build({}).DESCRIPTOR.fields_by_name["messages"].number
    return field(number, field(1, field(1, b"content") + field(2, value)))


def nested_lists(depth):
    value = b""
    for _ in range(depth):
        value = field(6, field(1, value))
    return value


@pytest.mark.parametrize(
    ("name", "body"),
    [
        ("RememberBatch", lambda: field(1, b"") * (FULL // 2)),
        ("Recall", lambda: field(6, b"") * (FULL // 2)),
        ("IngestSession", lambda: message_with(field(6, field(1, field(5, field(1, b""))) * (FULL // 6)))),
        ("IngestSession", lambda: message_with(b"") * 500_001),
        ("IngestSession", lambda: message_with(nested_lists(5_000))),
    ],
    ids=["empty memories", "empty kinds", "empty objects", "messages", "nesting"],
)
def test_a_small_message_that_would_be_huge_when_parsed_is_refused(capped, name, body):
    assert refusal(capped, name, body()).code() == grpc.StatusCode.INVALID_ARGUMENT


def test_a_message_past_the_size_limit_is_refused(capped):
    assert "larger than max" in refusal(capped, "Remember", bytes(MAX_MESSAGE_BYTES + 1)).details()


@pytest.mark.parametrize(
    ("path", "body", "status"),
    [
        ("/v1/remember", lambda: bytes(MAX_MESSAGE_BYTES + 1), 413),
        ("/v1/remember", lambda: json.dumps({huge(): 1}), 400),
        ("/v1/remember", lambda: '{"importance": ' + "9" * FULL + "}", 400),
        ("/v1/remember", lambda: json.dumps({"content": "x", "ttl": "9" * FULL + "s"}), 400),
        ("/v1/remember:batch", lambda: '{"memories": [' + "{}," * (FULL // 3) + "{}]}", 400),
        ("/v1/sessions:ingest", lambda: "[" * FULL, 400),
        ("/v1/sessions:ingest", lambda: '{"messages": [' + '{"a":' * 500 + "1" + "}" * 500 + "]}", 400),
        ("/mcp", lambda: bytes(MIB + 1), 413),
        ("/mcp", lambda: "[" * MIB, 400),
    ],
    ids=["size", "name", "number", "duration", "values", "brackets", "nesting", "MCP size", "MCP brackets"],
)
def test_json_past_a_limit_is_refused(capped, path, body, status):
    headers = {"accept": "application/json, text/event-stream", "content-type": "application/json"}
    reply = capped.http("POST", path, content=body(), headers=headers)
    assert reply.status_code == status
    assert len(reply.content) < 1_000

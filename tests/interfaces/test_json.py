"""The JSON reader and writer against protobuf's own, for every message of the API."""

import json
import random

import numpy as np
import pytest
from google.protobuf import json_format
from hypothesis import given, settings
from hypothesis import strategies as st

from hived.domain.errors import InvalidArgument
from hived.server import json_reply, json_request, large_body
from hived_client.methods import METHODS
from hived_client.v1.memory_pb2 import ListRequest, Memory, RememberBatchRequest, RememberRequest
from hived_client.v1.session_pb2 import IngestSessionRequest

TEXTS = ["", "a", 'say "hi"\\\n', "\0\x1f\x7f", "café 数据库 🐝", "\u2028", "null", "12"]
FLOATS = [0.0, 0.1, -2.5, 1e-9, 1e30, 0.73456789, float("inf"), float("-inf"), float("nan")]


def fill(message, rng):
    """Sets about two thirds of the fields, to values at the edges of their types."""
    nanos = rng.choice([0, 5, 1000, 120_000, 7_000_000, rng.randrange(10**9)])
    match message.DESCRIPTOR.name:
        case "Timestamp":
            message.seconds = rng.choice([0, -1, -62135596800, 253402300799, rng.randrange(-(10**9), 4 * 10**9)])
            message.nanos = nanos
        case "Duration":
            message.seconds, message.nanos = rng.randrange(10**6), nanos
        case "FieldMask":
            message.paths.extend(rng.sample(["content", "expire_time", "source_ref"], 2))
        case "Struct":
            message.update({"a": [1.5, None, True, {"b": rng.choice(TEXTS)}, []], "c": {}})
        case _:
            for field in message.DESCRIPTOR.fields:
                if rng.random() < 0.67:
                    fill_field(message, field, rng)
    return message


def fill_field(message, field, rng):
    value = getattr(message, field.name)
    if field.message_type and field.message_type.GetOptions().map_entry:
        value.update({key: scalar(field.message_type.fields_by_name["value"], rng) for key in rng.sample(TEXTS, 3)})
    elif field.is_repeated:
        for _ in range(rng.randrange(3)):
            fill(value.add(), rng) if field.message_type else value.append(scalar(field, rng))
    elif field.message_type:
        fill(value, rng).SetInParent()
    else:
        setattr(message, field.name, scalar(field, rng))


def scalar(field, rng):
    choices = {
        field.TYPE_STRING: TEXTS,
        field.TYPE_BOOL: [True, False],
        field.TYPE_INT32: [0, 7, -(2**31), 2**31 - 1],
        field.TYPE_INT64: [0, 2**63 - 1],
        field.TYPE_FLOAT: FLOATS,
    }
    return rng.choice(choices[field.type])


def canonical(text):
    return json.loads(text, parse_float=lambda digits: float(np.float32(digits)))


def test_replies_are_written_as_protobuf_writes_them():
    rng = random.Random(1)
    for method in [*METHODS.values()] * 25:
        reply = fill(method.reply_type(), rng)
        expected = json_format.MessageToJson(reply, always_print_fields_with_no_presence=True)
        assert canonical(json_reply.encode(reply)) == canonical(expected)


def test_a_float_is_written_with_no_false_digits():
    assert json.loads(json_reply.encode(Memory(score=0.1)))["score"] == 0.1


@pytest.mark.parametrize("snake_case", [False, True])
def test_requests_are_read_as_protobuf_reads_them(snake_case):
    rng = random.Random(2)
    for method in [*METHODS.values()] * 25:
        text = json_format.MessageToJson(fill(method.request_type(), rng), preserving_proto_field_name=snake_case)
        expected = json_format.Parse(text, method.request_type())
        read = json_request.from_body(method.request_type, text.encode())
        assert read.SerializeToString(deterministic=True) == expected.SerializeToString(deterministic=True)


NEAR_MISSES = ["1e400s", "infs", "1.-5s", "9" * 30 + "s", "0000-01-01T00:00:00Z", "2026-01-01T00:00:00+", "Z", "1e999"]
ANY_JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=5) | st.sampled_from(NEAR_MISSES),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(["ttl", "score", "x"]), inner),
    max_leaves=4,
)


@settings(derandomize=True, deadline=None, database=None)
@given(ANY_JSON)
def test_any_value_in_any_field_is_read_or_refused_by_name(value):
    for method in METHODS.values():
        for field in method.request_type.DESCRIPTOR.fields:
            try:
                json_request.from_body(method.request_type, json.dumps({field.json_name: value}).encode())
            except InvalidArgument as error:
                assert str(error).startswith((field.json_name, "The body is not JSON"))


@pytest.mark.parametrize(
    ("memory", "message"),
    [
        ({"contnet": "hunter2"}, r"memories\[1\].contnet is not a field of RememberRequest. The nearest is content"),
        ({"zzz": "hunter2"}, "Its fields are content, kind, importance, agent, sourceRef"),
        ({"content": ["hunter2"]}, "content must be a string"),
        ({"importance": "hunter2"}, "importance must be a whole number"),
        ({"importance": 1.5}, "importance must be a whole number"),
        ({"importance": True}, "importance must be a whole number"),
        ({"importance": 2**31}, "importance is out of range"),
        ({"metadata": {"hunter2": 1}}, "metadata values must be a string"),
        ({"ttl": "hunter2"}, 'ttl must be seconds with an s after them, such as "3600s"'),
        ({"ttl": 60}, "ttl must be seconds"),
        ({"expireTime": "2026-03-01T09:30:00"}, "expireTime must be an RFC 3339 time with its zone"),
        ({"sourceRef": "a", "source_ref": "b"}, "is given twice"),
        (None, r"memories\[1\] must be a JSON object"),
    ],
)
def test_a_refusal_names_the_field_and_quotes_no_value(memory, message):
    with pytest.raises(InvalidArgument, match=message) as refusal:
        json_request.from_members(RememberBatchRequest, {"memories": [{}, memory]})
    assert "hunter2" not in str(refusal.value)


def test_a_file_saved_on_windows_is_read_and_null_means_absent():
    body = '\ufeff{\r\n"content": "é", "importance": "7", "ttl": null}\r\n'.encode()
    assert json_request.from_body(RememberRequest, body) == RememberRequest(content="é", importance=7)


def test_the_deepest_transcript_that_is_taken_survives_protobuf():
    def nested(levels):
        return b'{"messages": [' + b'{"a":' * levels + b"1" + b"}" * levels + b"]}"

    deepest = json_request.from_body(IngestSessionRequest, nested(json_request.MAX_NESTING))
    assert IngestSessionRequest.FromString(deepest.SerializeToString()) == deepest
    with pytest.raises(InvalidArgument, match=r"messages\[0\] is nested more than"):
        json_request.from_body(IngestSessionRequest, nested(json_request.MAX_NESTING + 1))


def test_a_query_string_is_read_by_the_same_rules():
    query = b"kinds=error&kinds=context&pageSize=3&source_ref=a%2Fb+c&startTime=1970-01-01T09:00:01%2B09:00"
    expected = ListRequest(kinds=["error", "context"], page_size=3, source_ref="a/b c", start_time={"seconds": 1})
    assert json_request.from_query(ListRequest, query) == expected
    for wrong, message in [(b"agent=a&agent=b", "more than once"), (b"agent=%ff", "UTF-8"), (b"limit=3", "limit")]:
        with pytest.raises(InvalidArgument, match=message):
            json_request.from_query(ListRequest, wrong)


async def test_a_large_body_gives_the_same_request_and_the_same_refusal():
    body = json.dumps({"messages": [{"role": "user", "content": f"line {n}"} for n in range(5000)]}).encode()
    assert large_body.is_large(body)
    assert await large_body.Bodies().from_json(IngestSessionRequest, body) == json_request.from_body(
        IngestSessionRequest, body
    )
    with pytest.raises(InvalidArgument, match="messages is not a field of RememberRequest"):
        await large_body.Bodies().from_json(RememberRequest, body)


def test_too_many_values_are_refused_but_commas_in_text_are_not_counted():
    numbers = [1] * json_request.MAX_VALUES
    with pytest.raises(InvalidArgument, match="over 1,000,000 JSON values"):
        json_request.from_body(IngestSessionRequest, json.dumps({"messages": [{"content": numbers}]}).encode())
    as_text = json.dumps({"messages": [{"content": str(numbers)}]}).encode()
    assert json_request.from_body(IngestSessionRequest, as_text).messages[0]["content"] == str(numbers)

"""Files as people save them give the clean file's memories, or a message naming the line and the cause."""

import csv
import gzip
import io
import json
from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hived.domain.errors import InvalidArgument
from hived.files.formats import READERS, WRITERS, format_of
from hived.files.records import RecordReader, to_record
from hived.files.text import read_lines
from hived.files.times import TimeReader, parse_duration
from hived.files.transcript import read_transcript
from hived_client.v1.memory_pb2 import Memory

ID = "0b9f4c1e-7c1d-4f5e-9d55-0d6f0c1b2a33"
CLEAN = 'content,kind,importance,create_time\n"Reload nginx, café",error,7,2024-03-15T10:30:00Z\nsecond,,,\n'
EXPECTED = [
    {"content": "Reload nginx, café", "kind": "error", "importance": 7, "create_time": "2024-03-15T10:30:00Z"},
    {"content": "second"},
]


def opened(data):
    return io.BytesIO(data.encode() if isinstance(data, str) else data)


def memories(format, data, *, encoding="utf-8", extra=None, notes=None, **defaults):
    reader = RecordReader(TimeReader(), defaults, extra)
    found = [reader.read(*each) for each in READERS[format](read_lines(opened(data), encoding), reader.notes)]
    if notes is not None:
        notes += reader.notes
    return found


def read(*args, **options):
    return [to_record(memory) for memory in memories(*args, **options)]


@pytest.mark.parametrize(
    "data",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        gzip.compress(CLEAN.encode()),
        "Memory\n\n" + CLEAN + ",,,\n  \n",
        "sep=;\nText;KIND ;Importance;Created At;\nReload nginx, café;Error;7,0;15.03.2024 10:30;\nsecond;;;;\n",
        "kind\tcontent\timportance\tcreateTime\nerror\tReload nginx, café\t7e0\t1710498600\n\t second \t\t\n",
        CLEAN.replace(",error,", ', "error", ').replace("second", CLEAN.partition("\n")[0] + "\nsecond"),
    ],
)
def test_csv_as_it_is_saved(data):
    assert read("csv", data) == EXPECTED


@pytest.mark.parametrize(
    "data",
    [
        "\n".join(map(json.dumps, EXPECTED)),
        "\ufeff" + "\r\n\r\n".join(map(json.dumps, EXPECTED)),
        "\n".join(json.dumps(each, indent=2) for each in EXPECTED),
        json.dumps(EXPECTED, indent=1),
        json.dumps({"memories": EXPECTED, "nextPageToken": ""}).replace("create_time", "createTime"),
    ],
)
def test_json_as_it_is_saved(data):
    assert read("json", data) == EXPECTED


@pytest.mark.parametrize(
    ("format", "data", "message"),
    [
        ("csv", CLEAN.encode("cp1252"), "line 2: is not utf-8 text.*--encoding"),
        ("csv", "a,b\n1,2\n", "no header with a `content` column"),
        ("csv", 'content,kind\n"two\nlines",error\nthis, that,error\n', "line 4: has 3 cells, and the header has 2"),
        ("csv", "content,kind\nalone\n", "line 2: has 1 cells"),
        ("csv", 'content\nfine\n"never closed\nmore\n', "line 3: is not valid CSV"),
        ("csv", "content,content\na,b\n", "line 1: two columns"),
        ("csv", "content,text\na,b\n", "line 2: text: gives the same field as 'content'"),
        ("csv", "content,importnace\na,3\n", "line 2: importnace: .*Did you mean 'importance'"),
        ("csv", "content,importance\na,high\n", "line 2: importance: .*'high'"),
        ("csv", "content,importance\na,3\nTotal,3\n", "line 3: is a row of totals"),
        ("csv", "Title\ncontent,date\na,01/02/2024\n", "line 3: date: .*2024-01-02 or 2024-02-01.*--date-order"),
        ("jsonl", '{"content": "a"}\n\n{"content": "b",}\n', "line 3: .*remove the comma"),
        ("jsonl", "{'content': 'a'}\n", "line 1: .*double quotes"),
        ("jsonl", '{"content": "a"}\n{"body": "b"}\n', "line 2: content: is missing.*'body'"),
        ("jsonl", '{"content": "\\ud800"}', "line 1: content: .*surrogate"),
        ("jsonl", '{"content": ["a"]}', "line 1: content: expected one text"),
        ("jsonl", '{"content": "a", "metadata": "x=y"}', "line 1: metadata: expected a JSON object"),
        ("json", '[\n{"content": "a"},\n5]', r"line 3, item\[1\]: expected a JSON object"),
        ("json", '\n{"a": {"results": [1]},\n"results": [\n{"text": "]"},\n\n{}]}', r"line 6, results\[1\]: content"),
        pytest.param("json", "[" * 100_000, "line 1: .*nested too deeply", id="deep"),
        pytest.param("text", gzip.compress(b"a\nb\n", mtime=0)[:-6], "gzip data is damaged", id="cut gzip"),
        ("csv", "content,date\na,14/03/2024\nb,01/02/2024\nc,03/15/2024\n", "line 4: date: .*another order"),
    ],
)
def test_a_bad_file_is_refused_with_its_line_and_cause(format, data, message):
    with pytest.raises(InvalidArgument, match=message):
        read(format, data)


def test_another_encoding_is_read_when_it_is_named():
    assert read("csv", CLEAN.encode("utf-16"), encoding="utf-16") == EXPECTED


def test_fields_that_hived_lacks_are_remarked_on_or_kept():
    data, notes = "id,content,owner,verification,metadata.Ticket\n17,a,sam,Verified,OPS-1\n", []
    kept = {"source_id": "17", "verification": "verified", "Ticket": "OPS-1"}
    assert read("csv", data, notes=notes) == [{"content": "a", "metadata": kept}]
    assert len(notes) == 1 and "'owner'" in notes[0]
    assert read("csv", data, extra="metadata")[0]["metadata"] == kept | {"owner": "sam"}


def test_defaults_fill_only_what_the_file_leaves_out():
    assert [each["kind"] for each in read("csv", CLEAN, kind="context")] == ["error", "context"]


def test_an_apostrophe_in_someone_elses_csv_is_text():
    assert read("csv", "content\n'-v' is needed\n") == [{"content": "'-v' is needed"}]


@pytest.mark.parametrize(
    ("dates", "days"),
    [
        (["02/04/2025", "23/11/2025", "01/02/2025 10:30"], ["2025-04-02", "2025-11-23", "2025-02-01"]),
        (["11/23/2025", "2025-01-02", "02/04/2025"], ["2025-11-23", "2025-01-02", "2025-02-04"]),
    ],
)
def test_a_column_settles_the_order_of_its_dates(dates, days):
    rows = "".join(f"row {number},{date}\n" for number, date in enumerate(dates))
    assert [each["create_time"][:10] for each in read("csv", f"content,created\n{rows}")] == days


def test_a_word_for_no_value_is_empty_except_in_text():
    assert read("csv", "content,importance,created\nn/a,N/A,-\n") == [{"content": "n/a"}]


def test_an_mcp_knowledge_graph_gives_its_observations_and_relations():
    entity = {"type": "entity", "name": "db-01", "entityType": "server", "observations": ["Runs PostgreSQL", "Is old"]}
    relation = {"type": "relation", "from": "shop", "to": "db-01", "relationType": "depends_on"}
    expected = ["db-01 (server): Runs PostgreSQL", "db-01 (server): Is old", "shop depends on db-01"]
    for data in (
        f"{json.dumps(entity)}\n{json.dumps(relation)}",
        json.dumps({"entities": [entity], "relations": [relation]}),
    ):
        assert [each["content"] for each in read("jsonl", data)] == expected


@pytest.mark.parametrize(
    ("note", "expected"),
    [
        ("## Never\n- Deploy on Fridays", ["Never: Deploy on Fridays"]),
        ("Be careful. Do not:\n- Force-push\n* Skip CI", ["Be careful.", "Do not: Force-push", "Do not: Skip CI"]),
        ("Avoid the following.\n\n- Globals\n\nTabs are fine.", ["Avoid the following: Globals", "Tabs are fine."]),
        ("**Do not**\n\n- Log keys\n\n**Do**\n\n- Test", ["Do not: Log keys", "Do: Test"]),
        ("# A\n## DB\n- Port 1\n# B\n## DB\n- Port 2", ["A > DB: Port 1", "B > DB: Port 2"]),
        ("# CLAUDE.md\n\nUse pnpm,\nnot yarn.\n\n**Never push.**", ["Use pnpm, not yarn.", "**Never push.**"]),
        ("## Test\nRun this:\n```sh\n# all\nmake test\n```", ["Test: Run this: # all\nmake test"]),
        ("## Build\n```sh\nmake\n```\n<!-- a note -->", ["Build: make"]),
        ("| Host | Port |\n|-|-|\n| a | 1 |\n| b | |", ["Host: a; Port: 1", "Host: b"]),
        ("- web-01:\n  - runs `nginx`\n    behind *haproxy*", ["web-01: runs `nginx` behind *haproxy*"]),
        ("1. Tag\n   - and sign\n2. Push", ["1. Tag", "1. Tag: and sign", "2. Push"]),
        ("---\ntags:\n  - x\n---\n- [ ] Rotate\n\n• pasted\n-\n> Quoted.", ["[ ] Rotate", "pasted", "Quoted."]),
    ],
)
def test_a_note_keeps_its_meaning(note, expected):
    assert [memory.content for memory in memories("markdown", note)] == expected


def test_mem0_keeps_its_users_apart_and_loses_nothing():
    item = {
        "id": ID,
        "memory": "Likes tea",
        "hash": "abc",
        "metadata": {"rank": 3, "tags": ["a"]},
        "created_at": "2025-01-01T04:00:00.123456-08:00",
        "updated_at": None,
        "user_id": " alice ",
        "agent_id": "bot",
        "run_id": "r1",
        "role": "user",
        "expiration_date": "2030-05-01",
    }
    expected = {
        "id": ID,
        "content": "Likes tea",
        "agent": "bot",
        "user": "alice",
        "session": "r1",
        "metadata": {"rank": "3", "tags": '["a"]', "role": "user"},
        "create_time": "2025-01-01T12:00:00.123456Z",
        "expire_time": "2030-05-02T00:00:00Z",
    }
    notes = []
    assert read("json", json.dumps([item])) == [expected]
    assert read("json", json.dumps({"count": 9, "next": "page 2", "results": [item]}), notes=notes) == [expected]
    assert "other pages" in notes[0]


awkward = st.text(st.sampled_from("=+-@'\";,\t\r\n \0\x85\u2028\ufeff＝a"), min_size=1, max_size=12)


@settings(derandomize=True, max_examples=300, deadline=None)
@given(content=awkward, agent=awkward, pairs=st.dictionaries(awkward, awkward | st.just(""), max_size=2))
def test_an_export_reads_back_exactly_and_no_cell_is_a_formula(content, agent, pairs):
    time = {"seconds": 1_700_000_000, "nanos": 123_456_000}
    memory = Memory(id=ID, history_id=ID, content=content, agent=agent, metadata=pairs, importance=3, write_time=time)
    for format, write in WRITERS.items():
        assert memories(format, "".join(write([memory, memory]))) == [memory, memory]
    for separator in ",;\t":
        rows = csv.reader(io.StringIO("".join(WRITERS["csv"]([memory])), newline=""), delimiter=separator)
        assert not any(cell.lstrip(" ").startswith(tuple("=+-@＝")) for row in rows for cell in row)


@pytest.mark.parametrize(
    "text",
    [
        "2024-03-15 14:30",
        "2024-03-15T20:00:00+0530",
        "2024/03/15 14:30:00",
        "15/03/2024 14:30",
        "3/15/24 2:30 PM",
        "15-Mar-24 14:30",
        "March 15th, 2024 at 2:30\u202fp.m.",
        "Fri, 15 Mar 2024 17:30:00 GMT+0300",
        "2024-03-15 14:30:00 UTC",
        "1710513000000",
    ],
)
def test_date_spellings(text):
    assert TimeReader().read(text) == datetime(2024, 3, 15, 14, 30, tzinfo=UTC)


@pytest.mark.parametrize(
    "text",
    ["01/02/2024", "15/03/24", "March 2024", "45366", "10:30", "2024-02-30", "2024-03-15 10:30 EST", "0001-01-01"],
)
def test_a_date_is_never_guessed(text):
    with pytest.raises(ValueError, match=text):
        TimeReader().read(text)


def test_the_order_and_zone_that_are_given_hold_for_every_date():
    reader = TimeReader("dmy", ZoneInfo("Asia/Tokyo"))
    assert reader.read("01/02/2024 09:00") == reader.read("2024-02-01T00:00Z") == datetime(2024, 2, 1, tzinfo=UTC)
    with pytest.raises(ValueError, match="dmy"):
        reader.read("03/15/2024")


def test_durations():
    assert [parse_duration(text).total_seconds() for text in ("90", "1.5h", "2d")] == [90, 5400, 172_800]
    with pytest.raises(ValueError, match="30d"):
        parse_duration("9999999999y")


def test_the_format_comes_from_the_name():
    assert [format_of(name, READERS) for name in ("a.CSV", "b.txt.gz", "-")] == ["csv", "text", "jsonl"]
    with pytest.raises(InvalidArgument, match="Use CSV"):
        format_of("a.xlsx", READERS)


def test_a_transcript_has_three_shapes():
    messages = [{"role": "user", "content": "hi"}, {"role": "assistant", "content": None}]
    for data in (json.dumps(messages, indent=1), "\n".join(map(json.dumps, messages))):
        assert read_transcript(opened(data), "utf-8")[0] == {"messages": messages}
    named = json.dumps({"messages": messages, "sourceRef": "app", "model": "x"})
    assert read_transcript(opened(named), "utf-8")[0] == {"messages": messages, "source_ref": "app"}
    with pytest.raises(InvalidArgument, match="no messages"):
        read_transcript(opened("[]"), "utf-8")


def test_a_log_s_half_written_last_line_and_its_bulk_are_left_out():
    image = {"type": "image", "source": {"data": "A" * 99}}
    line = json.dumps({"role": "user", "content": [image, "cut \ud83d"], "toolUseResult": {"file": "..."}})
    expected = [{"role": "user", "content": [{"type": "image"}, "cut ?"]}]
    assert read_transcript(opened(f"{line}\n{line[:30]}"), "utf-8")[0]["messages"] == expected
    assert read_transcript(opened(f"{line}\n\0\0{line}"), "utf-8")[0]["messages"] == expected * 2
    for damaged in (f"{line[:30]}\n{line}", '{"role": "user",}\n'):
        with pytest.raises(InvalidArgument, match="line 2"):
            read_transcript(opened(f"{line}\n{damaged}"), "utf-8")

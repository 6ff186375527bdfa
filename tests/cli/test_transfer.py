import gzip
import json
import stat

import pytest


@pytest.fixture
def small_batches(monkeypatch):
    monkeypatch.setattr("hived.cli.transfer._BATCH_MEMORIES", 2)


def test_an_export_imports_back_whole(hived, new_org, tmp_path, small_batches):
    for port in (80, 81, 80):
        hived("remember", f"port {port}", "--key", "port", "-a", "web", "--session", "run-1")
    edited = hived.out("remember", "before", "--ttl", "9d", "--created", "2024-02-29T01:02:03.456789Z", "--assumed")
    hived("update", edited, "-c", '=cmd|" /C calc"!A0;@x\r\n- café \0 ')
    hived("remember", "trivia", "-i", 1)
    hived("settings", "--min-importance", 2)
    hived("prune")
    original = hived.out("export")
    assert {json.loads(line)["state"] for line in original.splitlines()} == {"current", "superseded", "pruned"}
    for name in ("all.jsonl", "all.csv", "all.json.gz"):
        assert hived.json("export", tmp_path / name)["exported"] == 6
        assert stat.S_IMODE((tmp_path / name).stat().st_mode) == 0o600
        other = new_org()
        assert other.json("import", tmp_path / name)["imported"] == 6
        assert other.out("export") == original
        assert other.json("import", tmp_path / name) == {"imported": 0, "duplicates": 6, "masked": 0}


def test_a_fault_in_a_later_batch_names_its_line_and_stores_nothing(hived, tmp_path):
    rows = "".join(f"fact {number},context\n" for number in range(700))
    (tmp_path / "facts.csv").write_text(f'Facts\ncontent,kind\n"two\nlines",error\n{rows}last,rumour\n')
    error = hived("import", tmp_path / "facts.csv", code=2).stderr
    assert "facts.csv: line 705: kind: " in error
    assert hived.contents() == []


def test_gzipped_text_on_standard_input(hived, small_batches):
    lines = [f"statement {number}" for number in range(9)]
    data = gzip.compress("\r\n".join([*lines, "", lines[0]]).encode())
    hived("import", "-", "-f", "text", "--dry-run", input=data)
    assert hived.contents() == []
    assert hived.json("import", "-", "-f", "text", "-a", "web", input=data)["duplicates"] == 1
    assert sorted(hived.contents("-a", "web")) == lines


def test_the_last_row_with_a_key_is_current(hived, small_batches):
    hived("import", "-", "-f", "csv", input="content,key\n" + "".join(f"port {n},port\n" for n in range(7)))
    assert hived.contents() == ["port 6"]


def test_an_import_that_is_cut_short_says_how_to_go_on(new_org, small_batches):
    hived = new_org(allowance=3)
    error = hived("import", "-", "-f", "text", "--session", "s", input="a\nb\nc\nd\ne\n", code=6).stderr
    assert "first 2 of 5" in error and hived.contents() == ["b", "a"]


def test_a_failed_export_leaves_the_earlier_file(hived, tmp_path, monkeypatch):
    def fail(_):
        raise OSError("disk full")

    hived("remember", "x")
    monkeypatch.setattr("hived.files.formats.to_record", fail)
    (tmp_path / "out.jsonl").write_text("earlier")
    hived("export", tmp_path / "out.jsonl", code=1)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["earlier"]

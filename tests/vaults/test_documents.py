"""PDF and Word files, and folders that take more than one fetch."""

import asyncio
import io
import zipfile

import pytest

from hived.vaults.sources import folder, formats, notes
from tests.vaults.documents import pdf, word
from tests.vaults.fetches import access, fetch, texts
from tests.vaults.web import reply


@pytest.fixture
def read(tmp_path, monkeypatch):
    """`read(files)` writes them into a folder and fetches it."""
    monkeypatch.setattr(folder, "SETTLED_S", -1)

    async def write_and_fetch(files, **options):
        for name, content in files.items():
            (tmp_path / name).write_bytes(content)
        return await fetch(tmp_path, access(vault_root=[f"acme={tmp_path}"]), "folder", **options)

    return write_and_fetch


async def test_pages_headings_lists_and_tables_are_kept_and_credentials_masked(read):
    paragraphs = [("Failover", "Title"), ("Steps", "Heading 2"), ("Set max_conn.", "List Number")]
    files = {
        "a.PDF": pdf("Café rules", "", "Use postgres://app:hunter2@db/x"),
        "b.docx": word(*paragraphs, table=[["Host", "Role"], ["db-01", "primary"]]),
        "~$b.docx": b"Word's lock file",
    }
    copy = await read(files)
    assert texts(copy) == {
        "a.PDF": "# Page 1\n\nCafé rules\n\n# Page 3\n\nUse postgres://app:[MASKED]@db/x",
        "b.docx": "# Failover\n\n## Steps\n\n1. Set max_conn.\n\n| Host | Role |\n| --- | --- |\n| db-01 | primary |",
    }
    assert copy.warnings == ()


async def test_a_document_that_gives_no_text_is_named_with_the_cause(read, monkeypatch):
    monkeypatch.setattr(formats, "MAX_DOCUMENT_BYTES", 100_000)
    files = {
        "scan.pdf": (pdf(""), "OCR"),
        "cut.pdf": (pdf("Text")[:300], "damaged"),
        "cut.docx": (word("Text")[:300], "damaged"),
        "old.doc": (b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1", "Save it as .docx"),
        "huge.pdf": (bytes(100_001), "larger than 100,000 bytes"),
        "lfs.pdf": (b"version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 1\n", "git lfs pull"),
    }
    copy = await read({"a.md": b"A"} | {name: content for name, (content, _) in files.items()})
    warnings = dict(warning.split(": ", 1) for warning in copy.warnings)
    assert texts(copy) == {"a.md": "A"}
    assert [name for name, (_, cause) in files.items() if cause not in warnings[name]] == []


async def test_a_file_that_unpacks_past_the_limits_is_skipped(read, monkeypatch):
    monkeypatch.setattr(formats, "CONVERSION_SECONDS", 0.5)
    bomb = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(word("SMALL"))) as small, zipfile.ZipFile(bomb, "w", zipfile.ZIP_DEFLATED) as large:
        for name in small.namelist():
            content = small.read(name)
            large.writestr(name, content.replace(b"SMALL", b"a" * 40_000_000) if b"SMALL" in content else content)
    copy = await read({"bomb.docx": bomb.getvalue(), "fine.md": b"Fine"})
    assert (texts(copy), "too complex" in copy.warnings[0]) == ({"fine.md": "Fine"}, True)


async def test_a_document_at_a_url_is_known_by_its_media_type(site):
    url = site.serve("/download?id=1", reply(pdf("Text"), content_type="application/pdf"))
    assert texts(await fetch(url, access(site.host))) == {"": "# Page 1\n\nText"}


async def test_a_slow_folder_arrives_over_several_fetches_and_no_file_is_read_twice(read, monkeypatch):
    limits, converted, timeout = [], [], asyncio.timeout

    async def one_file_then_out_of_time(converter, data):
        if len(converted) == len(limits) // 2:
            limits[-1].reschedule(asyncio.get_running_loop().time() + 0.3)
            await asyncio.Event().wait()
        converted.append(data)
        return data.decode()

    # Each fetch sets two limits: on the whole, and on reading files.
    monkeypatch.setattr(notes.asyncio, "timeout", lambda seconds: limits.append(timeout(seconds)) or limits[-1])
    monkeypatch.setattr(formats, "MAX_CONVERSIONS", 1)
    monkeypatch.setattr(formats, "_convert", one_file_then_out_of_time)
    first = await read({"a.pdf": b"A", "b.pdf": b"B"})
    assert (texts(first), first.unfinished, "1 new or changed" in first.warnings[0]) == ({"a.pdf": "A"}, True, True)
    second = await read({}, after=first)
    assert (texts(second), second.unfinished, converted) == ({"a.pdf": "A", "b.pdf": "B"}, False, [b"A", b"B"])

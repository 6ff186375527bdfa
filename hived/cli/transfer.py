"""`hived import` and `hived export`. Both stream, and neither leaves half a result for a file that is bad."""

import gzip
import os
import pickle
import sys
import tempfile
from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from datetime import UTC, tzinfo
from pathlib import Path
from typing import IO, Any
from zoneinfo import ZoneInfo

import click

from hived.cli.connection import connected
from hived.cli.options import (
    dry_run_option,
    encoding_option,
    file_argument,
    given,
    label_options,
    metadata_filter_option,
    placing,
    reading,
    user_filter_option,
)
from hived.cli.output import counted, printable, remark, show
from hived.domain import errors
from hived.files.formats import READERS, WRITERS, format_of
from hived.files.records import RecordReader
from hived.files.text import read_lines
from hived.files.times import DATE_ORDERS, TimeReader
from hived_client import Client, HivedError
from hived_client.v1.memory_pb2 import ImportRequest, ImportResponse, Memory

_BATCH_MEMORIES = 500
_BATCH_BYTES = 8 << 20
# The daemon embeds one batch while it commits the other.
_IN_FLIGHT = 2


@dataclass
class _Batch:
    request: ImportRequest = field(default_factory=ImportRequest)
    places: list[str] = field(default_factory=list)

    def send(self, hive: Client, *, dry_run: bool) -> ImportResponse:
        self.request.dry_run = dry_run
        with placing("memories", self.places):
            reply: ImportResponse = hive.call("Import", self.request)
        return reply

    def depends_on_order(self) -> bool:
        """Whether it must not overtake the batch before: versions, and the steps of a run, go by the order written."""
        return any(memory.key or memory.session or memory.history_id for memory in self.request.memories)


def _zone(name: str) -> tzinfo:
    try:
        return UTC if name == "UTC" else ZoneInfo(name)
    except (KeyError, OSError):
        raise ValueError(f"no time zone is called {name!r}. Give a name such as Europe/Paris.") from None


@click.command("import")
@file_argument
@click.option("-f", "--format", type=click.Choice([*READERS]), help="By default, from the file's name.")
@label_options
@click.option("--date-order", type=click.Choice([*DATE_ORDERS]), help="How to read a date such as 01/02/2024.")
@click.option("--timezone", type=_zone, default="UTC", metavar="ZONE", help="Of times that state none.  [default: UTC]")
@click.option("--extra", type=click.Choice(["ignore", "metadata"]), help="What to do with fields that hived lacks.")
@encoding_option
@dry_run_option
@connected
def import_file(
    hive: Client,
    file: str,
    format: str | None,
    date_order: str | None,
    timezone: tzinfo,
    extra: str | None,
    encoding: str,
    dry_run: bool,
    **defaults: Any,
) -> None:
    """Load memories from a file.

    FILE, or - for standard input, is JSON Lines or JSON (also mem0's, and MCP's knowledge graph), CSV, Markdown (a
    memory a bullet, paragraph or code block) or text (a memory a line), and may be gzipped. All of it is checked
    before any is stored. --kind, --user and the like apply where the file gives none.
    """
    reader = RecordReader(TimeReader(date_order, timezone), given(defaults), extra)
    read_records = READERS[format or format_of(file, READERS)]
    # What was checked is what is stored, though the file changes meanwhile or is a pipe.
    with tempfile.TemporaryFile() as spool:
        with reading(file) as source:
            records = read_records(read_lines(source, encoding), reader.notes)
            count, total = _check(hive, ((place, reader.read(place, record)) for place, record in records), spool)
        for note in reader.notes:
            remark(note)
        if not count:
            remark("The file holds no memories.")
        elif not dry_run:
            total = _store(hive, spool, count)
    known = f"; {total.duplicates:,} there already" if total.duplicates else ""
    masked = f"; credentials masked in {total.masked:,}" if total.masked else ""
    done = f"The file is good, and holds {counted(count)}" if dry_run else f"Imported {counted(total.imported)}"
    show(total, f"{done}{known}{masked}.")


def _check(hive: Client, memories: Iterable[tuple[str, Memory]], spool: IO[bytes]) -> tuple[int, ImportResponse]:
    count, total = 0, ImportResponse()
    with _progress("Checking", iterable=memories) as counting:
        for batch in _batches(counting):
            _add(total, batch.send(hive, dry_run=True))
            pickle.dump(batch, spool)
            count += len(batch.places)
    return count, total


def _batches(memories: Iterable[tuple[str, Memory]]) -> Iterator[_Batch]:
    batch, size = _Batch(), 0
    for place, memory in memories:
        if (own_size := memory.ByteSize()) > _BATCH_BYTES:
            raise errors.InvalidArgument(f"{place}: is {own_size:,} bytes, and a memory is a short statement.")
        batch.request.memories.append(memory)
        batch.places.append(place)
        size += own_size
        if len(batch.places) == _BATCH_MEMORIES or size > _BATCH_BYTES:
            yield batch
            batch, size = _Batch(), 0
    if batch.places:
        yield batch


def _store(hive: Client, spool: IO[bytes], count: int) -> ImportResponse:
    total = ImportResponse()
    flying: deque[Future[ImportResponse]] = deque()
    end = spool.tell()
    spool.seek(0)
    with _progress("Storing ", length=count) as bar, ThreadPoolExecutor(_IN_FLIGHT) as pool:

        def land(leaving: int) -> None:
            while len(flying) > leaving:
                reply = flying.popleft().result()
                _add(total, reply)
                bar.update(reply.imported + reply.duplicates)

        try:
            while spool.tell() < end:
                batch: _Batch = pickle.load(spool)
                land(0 if batch.depends_on_order() else _IN_FLIGHT - 1)
                flying.append(pool.submit(batch.send, hive, dry_run=False))
            land(0)
        except (HivedError, errors.HivedError) as error:
            done = f"The first {total.imported + total.duplicates:,} of {count:,} are stored."
            error.add_note(f"{done} Run the command again to go on: it skips what is there.")
            raise
    return total


def _add(total: ImportResponse, part: ImportResponse) -> None:
    total.imported += part.imported
    total.duplicates += part.duplicates
    total.masked += part.masked


def _progress(label: str, **source: Any) -> Any:
    hidden = not sys.stderr.isatty()
    return click.progressbar(label=label, file=sys.stderr, hidden=hidden, show_pos=True, update_min_steps=250, **source)


@click.command("export")
@click.argument("file", type=click.Path(dir_okay=False, allow_dash=True), default="-")
@click.option("-f", "--format", type=click.Choice([*WRITERS]), help="By default, from the file's name.")
@user_filter_option
@metadata_filter_option
@connected
def export_file(hive: Client, file: str, format: str | None, **filters: Any) -> None:
    """Write the memories, with their history, to a file.

    FILE ends in .jsonl, .json or .csv, and then perhaps .gz. Without it, JSON Lines go to standard output.
    `hived import` reads each of them back whole.
    """
    format = format or format_of(file, WRITERS)
    if file == "-":
        shown = printable if sys.stdout.isatty() else str
        sys.stdout.buffer.writelines(shown(text).encode() for text in WRITERS[format](hive.export_memories(**filters)))
        return
    count = 0

    def counting(memories: Iterable[Memory]) -> Iterator[Memory]:
        nonlocal count
        for memory in memories:
            count += 1
            yield memory

    with _replacing(Path(file)) as out, _progress("Writing", iterable=hive.export_memories(**filters)) as bar:
        # Excel takes a CSV file for UTF-8 only if it starts with a byte-order mark.
        out.write("\ufeff".encode() if format == "csv" else b"")
        out.writelines(text.encode() for text in WRITERS[format](counting(bar)))
    show({"path": file, "exported": count}, f"Exported {counted(count)} to {file}, counting each version.")


@contextmanager
def _replacing(path: Path) -> Iterator[IO[bytes] | gzip.GzipFile]:
    """A file that only its owner can read, and that takes the place of `path` once it is whole."""
    # /dev/stdout may lead to a regular file, which is not ours to replace.
    is_stream = path.exists() and (not path.is_file() or (path.is_symlink() and path.is_relative_to("/dev")))
    if is_stream or not path.parent.is_dir():
        raise errors.InvalidArgument(f"Cannot write {path}. Name a file in a directory that exists, or - for a pipe.")
    path = path.resolve()
    with ExitStack() as stack:
        out = stack.enter_context(tempfile.NamedTemporaryFile(dir=path.parent, prefix=".hived-", delete=False))
        stack.callback(Path(out.name).unlink, missing_ok=True)
        if path.suffix.lower() == ".gz":
            with gzip.GzipFile(path.name, "wb", 6, out) as packed:
                yield packed
        else:
            yield out
        out.flush()
        os.fsync(out.fileno())
        Path(out.name).replace(path)

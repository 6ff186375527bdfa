"""Reads the files of a folder, whether it is on disk, in S3 or in Google Drive. Runs on the event loop.

Only files whose version has changed are read. A file that cannot be read is named in a warning, and the rest are kept.
When time runs out, what has been read is kept too, so a large folder arrives over several fetches.
"""

import asyncio
import random
from collections.abc import Awaitable, Callable, Coroutine, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass

from hived.domain.masking import mask
from hived.domain.memory import digest
from hived.vaults.source import Copy, Document, FetchFailed, Previous, Unreadable, Withdrawn
from hived.vaults.sources import formats
from hived.vaults.sources.formats import Content, Format
from hived.vaults.sources.replies import RateLimited
from hived.vaults.sources.session import Session
from hived.vaults.sources.text import damage

SUFFIXES = (".md", ".markdown", ".mdx", ".txt", ".rst", ".adoc", ".org", *formats.SUFFIXES)
MAX_NOTES = 10_000
MAX_FOLDER_CHARACTERS = 16_000_000
# A listing also holds files that are not notes.
MAX_LISTED = 100_000
# Raise it when conversion or masking changes, so that files are read again though they have not changed.
_READER_VERSION = "1"
_MAX_WARNINGS = 20
_TEXTS_AT_ONCE = 8
# After this long, what has been read is stored and served, and another fetch carries on.
_READING_S = 54.0


@dataclass(frozen=True, slots=True)
class Note:
    """A file that a listing named. `read` raises `FetchFailed`."""

    path: str
    # Changes whenever the content does. Empty when the source cannot promise that.
    version: str
    format: Format
    size: int
    read: Callable[[], Awaitable[Content]]
    # Asks, without fetching it, whether the file may no longer be read. None where its version would show that.
    is_forbidden: Callable[[], Awaitable[bool]] | None = None


def is_hidden(name: str) -> bool:
    # Word keeps a lock file such as ~$plan.docx beside an open document.
    return name.startswith((".", "~$")) or name == "__MACOSX"


def is_note(name: str) -> bool:
    return name.lower().endswith(SUFFIXES)


def shown(name: str) -> str:
    """A file's name as it is stored: one line, with credentials masked."""
    masked, _ = mask(" ".join("".join(c if c.isprintable() else " " for c in name).split()))
    return masked


def check_count(notes: int, listed: int = 0) -> None:
    if notes > MAX_NOTES or listed > MAX_LISTED:
        raise FetchFailed(f"It holds more than {MAX_NOTES:,} notes or {MAX_LISTED:,} files. Add a part of it.")


def check_characters(characters: int) -> None:
    if characters > MAX_FOLDER_CHARACTERS:
        raise FetchFailed(f"It holds more than {MAX_FOLDER_CHARACTERS:,} characters. Add a part of it.")


def abridged(warnings: Sequence[str]) -> tuple[str, ...]:
    more = len(warnings) - _MAX_WARNINGS
    return (*warnings[:_MAX_WARNINGS], *([f"And {more:,} more."] if more > 0 else []))


async def read_file(note: Note, session: Session, previous: Previous) -> Copy:
    """For a source that is one file, whose failure is the fetch's."""
    version = _version(note)
    document = next((each for each in previous.documents if version and each.version == version), None)
    document = document or await _document(note, version)
    return Copy((document,), frozenset(session.grants), tuple(filter(None, [damage(document.text)])))


async def read_folder(
    notes: Sequence[Note], session: Session, previous: Previous, warnings: Iterable[str] = ()
) -> Copy:
    folder = await formats.off_loop(lambda: _FolderReader(notes, previous, warnings))
    with suppress(TimeoutError):
        async with asyncio.timeout(min(_READING_S, session.seconds_left * 0.9)):
            await folder.read_changed()
            await folder.audit_unchanged()
    return await formats.off_loop(lambda: folder.copy(frozenset(session.grants)))


def _version(note: Note) -> int:
    return digest(_READER_VERSION, note.path, note.version) if note.version else 0


async def _document(note: Note, version: int) -> Document:
    formats.check_size(note.format, note.size)
    return Document(note.path, await formats.text_of(await note.read()), version)


async def _concurrently(jobs: Iterable[Coroutine[None, None, None]]) -> None:
    """The first failure cancels the rest, and is raised as itself."""
    try:
        async with asyncio.TaskGroup() as group:
            for job in jobs:
                group.create_task(job)
    except ExceptionGroup as failures:
        raise failures.exceptions[0] from None


class _FolderReader:
    """One pass over a listing."""

    def __init__(self, notes: Sequence[Note], previous: Previous, warnings: Iterable[str]) -> None:
        self._previous = previous
        self._documents: list[Document] = []
        self._skipped: dict[int, str] = {}
        self._warnings = list(warnings)
        self._unread: dict[Note, int] = {}
        self._failed: dict[Note, FetchFailed] = {}
        self._to_audit: list[Note] = []
        self._forbidden: set[int] = set()
        self._characters = 0
        self._advanced = False
        known = {document.version: document for document in previous.documents}
        for note in notes:
            version = _version(note)
            if version and version in known:
                self._keep(known[version])
                self._to_audit += [note] if previous.audit_due else []
            elif version in previous.skipped:
                self._skip(note, version, previous.skipped[version])
            else:
                self._unread[note] = version

    async def read_changed(self) -> None:
        # PDF and Word files are larger and wait for a process, so fewer of them are held at once.
        texts = iter([note for note in self._unread if note.format == "text"])
        others = iter([note for note in self._unread if note.format != "text"])
        queues = [texts] * _TEXTS_AT_ONCE + [others] * formats.MAX_CONVERSIONS
        await _concurrently(self._work(queue) for queue in queues)

    async def audit_unchanged(self) -> None:
        # In random order, so that no file is always the one that time runs out for.
        queue = iter(random.sample(self._to_audit, len(self._to_audit)))

        async def work() -> None:
            for note in queue:
                with suppress(FetchFailed):
                    if note.is_forbidden and await note.is_forbidden():
                        self._forbidden.add(_version(note))
                        self._skip(note, 0, "Skipped. It may no longer be read.")

        await _concurrently(work() for _ in range(_TEXTS_AT_ONCE))

    def copy(self, grants: frozenset[str]) -> Copy:
        self._documents = [each for each in self._documents if each.version not in self._forbidden]
        failure = next(iter(self._failed.values()), None)
        if self._unread and not self._advanced:
            failure = failure or FetchFailed("Its files did not arrive in time.")
        unfinished = bool(self._unread) and self._advanced and not isinstance(failure, RateLimited)
        behind = {note.path for note in (*self._unread, *self._failed)} - {each.path for each in self._documents}
        for document in self._previous.documents:
            if document.path in behind:
                self._keep(document)
        warnings = sorted(self._warnings)
        if not (self._documents or self._unread or failure):
            raise Withdrawn(" ".join([f"It holds no readable notes ({', '.join(SUFFIXES)}).", *warnings[:1]]))
        if self._unread:
            warnings.insert(0, f"{len(self._unread):,} new or changed files have not been read yet.")
        # A file that was too slow may only have met a busy machine, so it gets another chance once the rest are read.
        skipped = {key: why for key, why in self._skipped.items() if unfinished or why != formats.TOO_COMPLEX}
        # A context without a vault_budget shows only the start, and the notes at the top say most about a folder.
        documents = sorted(self._documents, key=lambda each: (each.path.count("/"), each.path, each.text))
        return Copy(tuple(documents), grants, abridged(warnings), skipped, unfinished, failure)

    async def _work(self, queue: Iterator[Note]) -> None:
        for note in queue:
            version = self._unread[note]
            try:
                document = await _document(note, version)
            except Unreadable as error:
                self._skip(note, version, f"Skipped. {error}")
            except Withdrawn as error:
                self._skip(note, 0, f"Skipped. {error}")  # Access can come back with no change to the file.
            except FetchFailed as error:
                self._failed[note] = error
                self._warnings.append(f"{note.path}: {error}")
            else:
                if document.text:
                    self._keep(document)
                else:
                    self._skip(note, version, "")
                self._advanced |= bool(version)
            self._advanced |= version in self._skipped
            del self._unread[note]
            if isinstance(self._failed.get(note), RateLimited):
                return

    def _keep(self, document: Document) -> None:
        self._documents.append(document)
        self._characters += len(document.text)
        check_characters(self._characters)
        if warning := damage(document.text):
            self._warnings.append(f"{document.path}: {warning}")

    def _skip(self, note: Note, version: int, warning: str) -> None:
        if version:
            self._skipped[version] = warning
        if warning:
            self._warnings.append(f"{note.path}: {warning}")

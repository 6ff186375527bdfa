"""A directory of notes, such as an Obsidian library, under a root that the operator allowed.

Nothing outside the organisation's roots is read, and nothing hidden, even through a link that changes during the
read. All file access is off the event loop.
"""

import os
import stat
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from threading import Event

from hived.domain.masking import mask
from hived.vaults.access import Access
from hived.vaults.source import Copy, Document, FetchFailed, Pointer, Refused
from hived.vaults.sources.kind import Kind, off_loop
from hived.vaults.sources.text import MAX_FILE_CHARACTERS, clean, damage

SUFFIXES = (".md", ".markdown", ".mdx", ".txt", ".rst", ".adoc", ".org")
MAX_NOTES = 10_000
MAX_FOLDER_CHARACTERS = 16_000_000
_MAX_WARNINGS = 20


class Folder(Kind):
    name = "folder"
    timeout_s = 60

    def locate(self, reference: str, base_url: str, access: Access) -> Pointer:
        first_root = access.roots[0] if access.roots else Path("/")
        return Pointer(self.name, os.path.normpath(first_root / reference))

    def label(self, pointer: Pointer) -> str:
        return Path(pointer.reference).name or pointer.reference

    async def admit(self, pointer: Pointer, access: Access) -> None:
        await off_loop(lambda: _top(pointer, access))

    async def fetch(self, pointer: Pointer, access: Access) -> Copy:
        abandoned = Event()
        try:
            return await off_loop(lambda: _Reading(access, abandoned).copy(_top(pointer, access)))
        finally:
            abandoned.set()


def _permitted(path: Path, access: Access) -> tuple[Path, Path] | None:
    """A path's root and real location, unless that is hidden or outside every root."""
    real = Path(os.path.realpath(path))
    root = access.root_of(real)
    if root is None or any(name.startswith(".") for name in real.relative_to(root).parts):
        return None
    return root, real


def _top(pointer: Pointer, access: Access) -> Path:
    # One message, whether or not the path exists, so that callers learn nothing of the rest of the disk.
    if not (place := _permitted(Path(pointer.reference), access)):
        raise Refused(
            "The folder is hidden, or not under a root allowed for this organisation. Ask the operator for "
            "--vault-root ORG=DIR."
        )
    if not os.path.isdir(place[1]):  # noqa: PTH112 (Path.is_dir raises for a long name or a closed parent)
        raise Refused("There is no such directory on the daemon's machine. Give a directory, not a file.")
    return place[1]


class _Reading:
    """One pass over a folder."""

    def __init__(self, access: Access, abandoned: Event) -> None:
        self._access = access
        self._abandoned = abandoned
        self._seen: set[Path] = set()
        self._warnings: list[str] = []

    def copy(self, top: Path) -> Copy:
        documents, grants, characters = [], set(), 0
        for name, root, real in self._notes(top):
            try:
                text = clean(_read_beneath(root, real))
            except (OSError, FetchFailed) as error:
                self._warn(name, f"Skipped. {error.strerror if isinstance(error, OSError) else error}")
                continue
            if warning := damage(text):
                self._warn(name, warning)
            if text:
                documents.append(Document(name, text))
                grants.add(f"root {root}")
                characters += len(text)
            if len(documents) > MAX_NOTES or characters > MAX_FOLDER_CHARACTERS:
                raise FetchFailed(
                    f"It holds more than {MAX_NOTES:,} notes or {MAX_FOLDER_CHARACTERS:,} characters. Add a part of it."
                )
        if not documents:
            raise FetchFailed(" ".join([f"It holds no readable notes ({', '.join(SUFFIXES)}).", *self._warnings[:1]]))
        if (more := len(self._warnings) - _MAX_WARNINGS) > 0:
            self._warnings[_MAX_WARNINGS:] = [f"And {more:,} more."]
        return Copy(tuple(sorted(documents, key=_reading_order)), frozenset(grants), tuple(self._warnings))

    def _notes(self, top: Path) -> Iterator[tuple[str, Path, Path]]:
        """Each note once, however many links lead to it: its name, root and real path."""
        self._seen.add(top)
        directories = [("", top)]
        for prefix, directory in directories:
            for entry in self._entries(prefix, directory):
                if self._abandoned.is_set():
                    return
                is_directory = os.path.isdir(entry)  # noqa: PTH112
                if not is_directory and not entry.name.lower().endswith(SUFFIXES):
                    continue
                name = prefix + _shown(entry.name)
                if not (place := _permitted(entry, self._access)):
                    self._warn(name, "Skipped. It links to something hidden or outside the allowed roots.")
                elif place[1] not in self._seen:
                    self._seen.add(place[1])
                    if is_directory:
                        directories.append((f"{name}/", place[1]))
                    else:
                        yield name, *place

    def _entries(self, name: str, directory: Path) -> list[Path]:
        try:
            return sorted(entry for entry in directory.iterdir() if not entry.name.startswith("."))
        except OSError as error:
            self._warn(name or ".", f"Skipped. {error.strerror}")
            return []

    def _warn(self, name: str, warning: str) -> None:
        self._warnings.append(f"{name}: {warning}")


def _reading_order(document: Document) -> tuple[int, str]:
    # A context without a vault_budget shows only the start, and the notes at the top say most about a library.
    return document.path.count("/"), document.path


def _shown(file_name: str) -> str:
    masked, _ = mask(" ".join(os.fsencode(file_name).decode(errors="replace").split()))
    return masked


def _read_beneath(root: Path, real: Path) -> str:
    """Opens one name at a time and follows no link, so a link swapped in since the check fails the read."""
    with ExitStack() as opened:
        descriptor = None
        for name in (str(root), *real.relative_to(root).parts):
            # Without O_NONBLOCK, opening a named pipe would wait for ever.
            descriptor = os.open(name, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK, dir_fd=descriptor)
            opened.callback(os.close, descriptor)
        assert descriptor is not None
        if not stat.S_ISREG(os.fstat(descriptor).st_mode):
            raise FetchFailed("It is not a regular file.")
        with open(descriptor, encoding="utf-8", errors="replace", closefd=False) as file:
            return file.read(MAX_FILE_CHARACTERS + 1)

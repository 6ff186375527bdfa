"""A directory of notes, such as an Obsidian library, under a root that the operator allowed.

Nothing outside the organisation's roots is read, and nothing hidden, even through a link that changes during the
read. All file access is off the event loop.
"""

import errno
import os
import re
import stat
import time
from contextlib import ExitStack, suppress
from functools import partial
from pathlib import Path
from threading import Event

from hived.vaults.access import Access
from hived.vaults.source import Copy, FetchFailed, Pointer, Previous, Refused, Unreadable, Withdrawn
from hived.vaults.sources import notes
from hived.vaults.sources.formats import Content, Format, format_of, max_bytes, off_loop
from hived.vaults.sources.kind import Kind
from hived.vaults.sources.notes import Note
from hived.vaults.sources.session import Session

SETTLED_S = 2.0


class Folder(Kind):
    name = "folder"
    pasted = re.compile("/")
    takes_base_url = False
    timeout_s = 60

    def locate(self, reference: str, base_url: str, access: Access) -> Pointer:
        first_root = access.roots[0] if access.roots else Path("/")
        return Pointer(self.name, os.path.normpath(first_root / reference))

    def label(self, pointer: Pointer) -> str:
        return Path(pointer.reference).name or pointer.reference

    async def admit(self, pointer: Pointer, access: Access) -> None:
        await off_loop(lambda: _top(pointer, access))

    async def fetch(self, pointer: Pointer, session: Session, previous: Previous) -> Copy:
        listing = _Listing(session)
        try:
            await off_loop(lambda: listing.walk(_top(pointer, session.access)))
        finally:
            listing.abandoned.set()
        return await notes.read_folder(listing.notes, session, previous, listing.warnings)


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


class _Listing:
    """One walk of a folder. It finds each note once, however many links lead to it."""

    def __init__(self, session: Session) -> None:
        self._session = session
        self.notes: list[Note] = []
        self.warnings: list[str] = []
        self.abandoned = Event()

    def walk(self, top: Path) -> None:
        seen, directories = {top}, [("", top)]
        for prefix, directory in directories:
            for entry in self._entries(prefix, directory):
                if self.abandoned.is_set():
                    return
                is_directory = os.path.isdir(entry)  # noqa: PTH112
                if not is_directory and not notes.is_note(entry.name):
                    continue
                name = prefix + notes.shown(os.fsencode(entry.name).decode(errors="replace"))
                if not (place := _permitted(entry, self._session.access)):
                    self.warnings.append(f"{name}: Skipped. It links to something hidden or outside the allowed roots.")
                elif place[1] not in seen:
                    seen.add(place[1])
                    if is_directory:
                        directories.append((f"{name}/", place[1]))
                    else:
                        self._add(name, *place)

    def _entries(self, name: str, directory: Path) -> list[Path]:
        try:
            return sorted(entry for entry in directory.iterdir() if not notes.is_hidden(entry.name))
        except OSError as error:
            if isinstance(failure := _failure(error), Withdrawn):
                self.warnings.append(f"{name or '.'}: Skipped. {failure}")
                return []
            raise failure from None

    def _add(self, name: str, root: Path, real: Path) -> None:
        file_format, version, size = format_of(name), "", 0
        with suppress(OSError):  # Reading it will fail too, and say why.
            status = real.stat()
            size = status.st_size
            # Timestamps are coarse, so a file that has just changed could change again and keep the same ones.
            if time.time() - status.st_ctime > SETTLED_S:
                version = f"{status.st_ino} {size} {status.st_mtime_ns} {status.st_ctime_ns}"
        self._session.grants.add(f"root {root}")
        self.notes.append(Note(name, version, file_format, size, partial(_read, root, real, file_format)))
        notes.check_count(len(self.notes))


async def _read(root: Path, real: Path, file_format: Format) -> Content:
    try:
        return Content(await off_loop(lambda: _read_beneath(root, real, max_bytes(file_format))), file_format)
    except OSError as error:
        raise _failure(error) from None


def _failure(error: OSError) -> FetchFailed:
    """A failing disk or mount leaves the earlier text in use, where a missing or closed file does not."""
    is_gone = error.errno in (errno.ENOENT, errno.EACCES, errno.EPERM, errno.ELOOP, errno.ENOTDIR, errno.ENXIO)
    return (Withdrawn if is_gone else FetchFailed)(f"{error.strerror}.")


def _read_beneath(root: Path, real: Path, limit: int) -> bytes:
    """Opens one name at a time and follows no link, so a link swapped in since the check fails the read."""
    with ExitStack() as opened:
        descriptor = None
        for name in (str(root), *real.relative_to(root).parts):
            # Without O_NONBLOCK, opening a named pipe would wait for ever.
            descriptor = os.open(name, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK, dir_fd=descriptor)
            opened.callback(os.close, descriptor)
        assert descriptor is not None
        if not stat.S_ISREG(os.fstat(descriptor).st_mode):
            raise Unreadable("It is not a regular file.")
        with open(descriptor, "rb", closefd=False) as file:
            return file.read(min(os.fstat(descriptor).st_size, limit) + 1)

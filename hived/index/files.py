"""One index's folder: its segments, its graphs and its manifest. Safe from any thread.

All are derived from the store, so none is flushed. A file's name holds its checksum, and a file is checked before it is
first mapped: a kernel that followed damaged offsets would crash the process.
"""

import ctypes
import io
import mmap
import os
import weakref
import zipfile
from collections.abc import Collection, Iterable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import orjson
import xxhash

from hived.index.kernel import Array
from hived.index.manifest import Manifest, Segment
from hived.index.rows import Rows, seal

MANIFEST_FILE = "manifest"
_HUGE_PAGE = 2 << 20
_CHECKED_AT_ONCE = 32 << 20
# The time of modification that a file is given once its checksum is known. Whatever writes to it later changes that.
_CHECKED_TIME = 1_000_000_000

# Python's own mmap keeps a descriptor open for each map, and a daemon may map thousands of files.
_libc = ctypes.CDLL(None, use_errno=True)
_libc.mmap.restype = ctypes.c_ssize_t
_libc.mmap.argtypes = [ctypes.c_void_p, ctypes.c_size_t, ctypes.c_int, ctypes.c_int, ctypes.c_int, ctypes.c_long]
_libc.madvise.argtypes = [ctypes.c_void_p, ctypes.c_size_t, ctypes.c_int]
_libc.munmap.argtypes = [ctypes.c_void_p, ctypes.c_size_t]


class Damaged(Exception):
    """An index's files are not as they were written."""


def mapped(path: Path) -> Array:
    """A file's bytes, which stay mapped for as long as any view of them lives."""
    with path.open("rb", buffering=0) as file:
        size = os.fstat(file.fileno()).st_size
        address = _libc.mmap(None, size, mmap.PROT_READ, mmap.MAP_SHARED, file.fileno(), 0)
    if address == -1:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    if size > _HUGE_PAGE and hasattr(mmap, "MADV_HUGEPAGE"):
        _libc.madvise(address, size, mmap.MADV_HUGEPAGE)  # A search reads rows all over the file.
    memory = (ctypes.c_uint8 * size).from_address(address)
    weakref.finalize(memory, _libc.munmap, address, size).atexit = False
    return np.frombuffer(memoryview(memory), np.uint8)


def stored_segment(folder: Path, rows: Rows) -> Segment:
    return Segment(write(folder, "segment", seal(rows)), len(rows.rows))


def write(folder: Path, suffix: str, pieces: Iterable[memoryview]) -> str:
    """Returns the new file's name."""
    partial = folder / f"{os.urandom(8).hex()}.partial"
    try:
        _write(partial, pieces)
        os.utime(partial, (_CHECKED_TIME, _CHECKED_TIME))
        return partial.rename(folder / f"{partial.stem}-{_checksum(partial)}.{suffix}").name
    finally:
        partial.unlink(missing_ok=True)


def check(folder: Path, manifest: Manifest) -> None:
    for name in manifest.files:
        if _checksum(folder / name) != Path(name).stem.partition("-")[2]:
            raise Damaged(f"{name} fails its checksum")
        os.utime(folder / name, (_CHECKED_TIME, _CHECKED_TIME))


def are_untouched(folder: Path, manifest: Manifest) -> bool:
    """Whether the files are still there, and nothing has written to them since they were checked."""
    try:
        return all((folder / name).stat().st_mtime == _CHECKED_TIME for name in manifest.files)
    except FileNotFoundError:
        return False


def save_manifest(folder: Path, manifest: Manifest, stamp: str) -> None:
    """A ZIP archive, which has a CRC for each member. `stamp` says how the rows were made."""
    listed = [(each.name, each.size, each.graph, each.linked) for each in manifest.segments]
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        archive.writestr("index", orjson.dumps([stamp, manifest.change, listed]))
        for segment in manifest.segments:
            archive.writestr(f"{segment.name}.data", segment.data or b"")
            deleted = b"" if segment.deleted is None else np.packbits(segment.deleted).tobytes()
            archive.writestr(f"{segment.name}.deleted", deleted)
    partial = folder / f"{MANIFEST_FILE}.partial"
    try:
        _write(partial, [buffer.getbuffer()])
        partial.replace(folder / MANIFEST_FILE)
    finally:
        partial.unlink(missing_ok=True)


def load_manifest(folder: Path, stamp: str) -> Manifest:
    with zipfile.ZipFile(folder / MANIFEST_FILE) as archive:
        its_stamp, change, listed = orjson.loads(archive.read("index"))
        if its_stamp != stamp:
            raise Damaged("it was made by another version, model or tokenizer")
        segments = []
        for name, size, graph, linked in listed:
            segment = Segment(name, size, archive.read(f"{name}.data") or None, graph=graph, linked=linked)
            deleted = np.unpackbits(np.frombuffer(archive.read(f"{name}.deleted"), np.uint8)).nonzero()[0]
            segments.append(segment.without(deleted) if len(deleted) else segment)
    return Manifest(change, tuple(segments))


def delete(folder: Path, names: Collection[str]) -> None:
    for name in names:
        (folder / name).unlink(missing_ok=True)


def delete_all_but(folder: Path, kept: Collection[str]) -> None:
    delete(folder, [path.name for path in folder.glob("*") if path.name not in kept])


def _write(path: Path, pieces: Iterable[memoryview]) -> None:
    for folder in (path.parent.parent, path.parent):
        folder.mkdir(mode=0o700, exist_ok=True)
    path.touch(0o600)
    with path.open("wb") as file:
        file.writelines(pieces)


def _checksum(path: Path) -> str:
    """Of a large file's parts side by side. They are read, not mapped, so that they do not count as resident."""

    def of_part(start: int) -> bytes:
        digest, buffer = xxhash.xxh3_64(), memoryview(bytearray(min(size, 256 << 10)))
        with path.open("rb", buffering=0) as file:
            file.seek(start)
            while file.tell() < start + _CHECKED_AT_ONCE and (count := file.readinto(buffer)):
                digest.update(buffer[:count])
        return digest.digest()

    size = path.stat().st_size
    if size <= _CHECKED_AT_ONCE:
        return of_part(0).hex()
    with ThreadPoolExecutor(4) as pool:
        return xxhash.xxh3_64_hexdigest(b"".join(pool.map(of_part, range(0, size, _CHECKED_AT_ONCE))))

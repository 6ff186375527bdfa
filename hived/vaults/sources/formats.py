"""From a file's bytes to clean text, by its format. Called on the event loop, and does the work off it."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import PurePosixPath
from typing import Literal, NamedTuple, TypeVar
from weakref import WeakKeyDictionary

from hived import child
from hived.vaults.source import Unreadable
from hived.vaults.sources import convert
from hived.vaults.sources.text import LFS_POINTER, MAX_FILE_CHARACTERS, TOO_LARGE, clean

T = TypeVar("T")
Format = Literal["text", "html", "pdf", "word"]

MAX_DOCUMENT_BYTES = 32_000_000
CONVERSION_SECONDS = 10
CONVERSION_BYTES = 512 << 20
MAX_CONVERSIONS = 2
TOO_COMPLEX = "It is too complex to read within the limits on time and memory. Give a text or Markdown version."

MEDIA_TYPES: dict[str, Format] = {
    "text/html": "html",
    "application/pdf": "pdf",
    "application/vnd.openxmlformats-officedocument.wordprocessingml.document": "word",
}
# A .doc file is opened only to say that it must be saved as .docx.
SUFFIXES: dict[str, Format] = {".pdf": "pdf", ".docx": "word", ".doc": "word"}

# Threads of their own, so that a stuck network mount cannot starve the store or the recalls.
_READERS = ThreadPoolExecutor(max_workers=16, thread_name_prefix="vault-reader")
_conversion_slots: WeakKeyDictionary[asyncio.AbstractEventLoop, asyncio.Semaphore] = WeakKeyDictionary()


class Content(NamedTuple):
    data: bytes
    format: Format
    encoding: str = "utf-8"


async def off_loop(work: Callable[[], T]) -> T:
    return await asyncio.get_running_loop().run_in_executor(_READERS, work)


def format_of(name: str, media_type: str = "") -> Format:
    return MEDIA_TYPES.get(media_type) or SUFFIXES.get(PurePosixPath(name).suffix.lower(), "text")


def max_bytes(file_format: Format) -> int:
    # A character takes at most four bytes.
    return MAX_DOCUMENT_BYTES if file_format in ("pdf", "word") else 4 * MAX_FILE_CHARACTERS


def check_size(file_format: Format, size: int) -> None:
    if size > max_bytes(file_format):
        too_large = f"It is larger than {MAX_DOCUMENT_BYTES:,} bytes. Split it into smaller files."
        raise Unreadable(too_large if file_format in ("pdf", "word") else TOO_LARGE)


async def text_of(content: Content) -> str:
    """Raises `Unreadable`."""
    check_size(content.format, len(content.data))
    if content.format == "text" or content.data.startswith(LFS_POINTER.encode()):
        return await off_loop(lambda: clean(_decoded(content)))
    if content.format == "html":
        text = await _convert(convert.html_to_markdown, await off_loop(lambda: _decoded(content)))
    else:
        converter = convert.pdf_to_markdown if content.format == "pdf" else convert.word_to_markdown
        text = await _convert(converter, content.data)
    return await off_loop(lambda: clean(text))


def _decoded(content: Content) -> str:
    try:
        return content.data.decode(content.encoding, errors="replace")
    except (LookupError, UnicodeError):
        raise Unreadable("The server names a charset that is not a text encoding. Serve it as UTF-8.") from None


async def _convert(converter: Callable[[T, int], str], data: T) -> str:
    slots = _conversion_slots.setdefault(asyncio.get_running_loop(), asyncio.Semaphore(MAX_CONVERSIONS))
    try:
        async with slots:
            return await child.run(
                converter,
                data,
                MAX_FILE_CHARACTERS + 1,
                seconds=CONVERSION_SECONDS,
                memory_bytes=CONVERSION_BYTES,
                niceness=5,
            )
    except child.ChildFailed:
        raise Unreadable(TOO_COMPLEX) from None

"""A file's bytes as lines, and what every format's reader gives."""

import gzip
import io
import zlib
from collections.abc import Iterable, Iterator
from typing import Any

from hived.domain.errors import InvalidArgument

# For one line, and for a file that must be parsed whole.
MAX_CHARACTERS = 256_000_000

# Where a record is in its file, and its fields under the file's names.
Records = Iterator[tuple[str, dict[str, Any]]]
# Remarks for the user, each made once.
Notes = dict[str, None]


def read_lines(file: Any, encoding: str) -> Iterator[str]:
    """Lines with their endings. The file is open for bytes, which may be gzipped."""
    source: Any = io.BufferedReader(file)
    if source.peek(2).startswith(b"\x1f\x8b"):
        source = gzip.GzipFile(fileobj=source)
    # A byte that does not decode is carried to its line, so that the error can name the line.
    text = io.TextIOWrapper(source, encoding, "surrogateescape", newline="")
    number = 1
    try:
        while line := text.readline(MAX_CHARACTERS):
            if len(line) == MAX_CHARACTERS:
                raise InvalidArgument(f"line {number}: is over {MAX_CHARACTERS:,} characters long.")
            line.encode()
            yield line.removeprefix("\ufeff") if number == 1 else line
            number += 1
    except UnicodeError:
        remedy = "Save the file as UTF-8, or give its --encoding, such as cp1252 or utf-16."
        raise InvalidArgument(f"line {number}: is not {encoding} text. {remedy}") from None
    except (EOFError, gzip.BadGzipFile, zlib.error) as error:
        raise InvalidArgument(f"line {number}: the gzip data is damaged or cut short ({error}).") from None


def at_most(lines: Iterable[str], characters: int, remedy: str) -> Iterator[str]:
    left = characters
    for line in lines:
        left -= len(line)
        if left < 0:
            raise InvalidArgument(f"the file is over {characters // 1_000_000} MB. {remedy}")
        yield line

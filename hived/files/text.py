"""A file's bytes as lines, and its lines as JSON values, without holding more of it than the format needs."""

import gzip
import io
import json
import re
import zlib
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Any

from hived.errors import InvalidArgument

# For one line, and for a file that must be parsed whole.
MAX_CHARACTERS = 256_000_000

# Where a record is in its file, and its fields under the file's names.
Records = Iterator[tuple[str, dict[str, Any]]]
# Remarks for the user, each made once.
Notes = dict[str, None]

_NOT_SPACE = re.compile(r"\S")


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


def json_values(lines: Iterator[str]) -> Iterator[tuple[int, Any]]:
    """Each top-level value with its first line: streamed while there is one a line, and from then on read whole."""
    for number, line in enumerate(lines, 1):
        if not line.strip():
            continue
        try:
            value = json.loads(line)
        except (ValueError, RecursionError):
            rest = at_most(chain([line], lines), MAX_CHARACTERS, "Split it, or write it as JSON Lines.")
            yield from _spread_values("\n".join(each.rstrip("\r\n") for each in rest), number)
            return
        yield number, value


def _spread_values(text: str, line: int) -> Iterator[tuple[int, Any]]:
    first_line, start, end = line, 0, 0
    while found := _NOT_SPACE.search(text, end):
        line += text.count("\n", start, found.start())
        start = found.start()
        try:
            value, end = json.JSONDecoder().raw_decode(text, start)
        except json.JSONDecodeError as error:
            begun = f" in the value that starts on line {line}" if first_line + error.lineno - 1 != line else ""
            fault = f"{_cause(text, error)}, at column {error.colno}{begun}"
            raise InvalidArgument(f"line {first_line + error.lineno - 1}: is not valid JSON: {fault}.") from None
        except (ValueError, RecursionError):
            raise InvalidArgument(f"line {line}: the JSON is nested too deeply, or holds a huge number.") from None
        yield line, value


def _cause(text: str, error: json.JSONDecodeError) -> str:
    """Names the slips that people make, which the parser reports only as something else expected."""
    rest = text[error.pos : error.pos + 3]
    if not rest:
        return "the file ends too early"
    if rest[0] in "]}" and text[: error.pos].rstrip().endswith(","):
        return "remove the comma after the last item"
    slips = {"```": "remove the code fence", "//": "remove the comment", "'": "use double quotes (json.dump does)"}
    return next((remedy for start, remedy in slips.items() if rest.startswith(start)), error.msg.removesuffix(" at"))


def json_objects(line: int, value: Any, lists: tuple[str, ...]) -> Records:
    """The objects in a top-level value: an array's, those of an object's member named in `lists`, or itself."""
    member = next((name for name in lists if isinstance(value, dict) and name in value), "")
    items = value[member] if member else value
    if isinstance(items, list):
        found = ((f"{member or 'item'}[{index}] of the JSON at line {line}", item) for index, item in enumerate(items))
    else:
        found = (each for each in [(f"line {line}", items)])
    for place, item in found:
        if not isinstance(item, dict):
            raise InvalidArgument(f"{place}: expected a JSON object, and found {json.dumps(item)[:12]}.")
        yield place, item

"""CSV, as spreadsheets save it and as they can safely open it. An exported cell is read back exactly."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain, islice

from hived.domain.errors import InvalidArgument
from hived.files.records import FIELDS, as_text, field_named, to_record
from hived.files.text import Notes, Records
from hived_client.v1.memory_pb2 import Memory

_SEPARATORS = ",;\t|"
_HEADER_LINES = 20
_MAX_CELL_CHARACTERS = 1 << 20

# A spreadsheet that expects another separator starts a cell after a semicolon, tab or line break too. An apostrophe
# goes in wherever a formula could start, and also before the apostrophes already there, so that one can come out.
_CELL_START = r"(?:^|(?<=[;\t\r\n]))"
_FORMULA = r"""(?=['" ]*[=+\-@＝＋－＠])"""
_UNGUARDED = re.compile(rf"{_CELL_START}{_FORMULA}|^(?='*[\t\r\n])")
_GUARDED = re.compile(rf"{_CELL_START}'{_FORMULA}|^'(?='*[\t\r\n])")


def write_csv(memories: Iterable[Memory]) -> Iterator[str]:
    yield ",".join(FIELDS) + "\r\n"
    for record in map(to_record, memories):
        row = io.StringIO()
        cells = (_UNGUARDED.sub("'", as_text(record[name])) if name in record else "" for name in FIELDS)
        csv.writer(row, quoting=csv.QUOTE_ALL).writerow(cells)
        yield row.getvalue()


def read_csv(lines: Iterator[str], notes: Notes) -> Records:
    top = [*islice(lines, _HEADER_LINES)]
    if not any(map(str.strip, top)):
        return
    csv.field_size_limit(_MAX_CELL_CHARACTERS)
    above, separator = _find_header(top)
    if any(line.strip(f"{separator} \r\n") for line in top[:above]):
        notes[f"Skipped what is above the header on line {above + 1}."] = None
    rows = _rows(chain(top[above:], lines), separator, above)
    header = [name.strip() for name in next(rows)[1]]
    if repeated := next((name for name, count in Counter(header).items() if name and count > 1), None):
        raise InvalidArgument(f"line {above + 1}: two columns are called {repeated!r}. Remove or rename one.")
    fields = [*map(field_named, header)]
    if "content" not in fields:  # The search saw only the start of one line.
        raise InvalidArgument(f"line {above + 1}: is not a header with a `content` column. Check its quotes.")
    # In anyone else's file an apostrophe is text, and a space around a value is not.
    is_export = "history_id" in fields
    content, width = fields.index("content"), max(index for index, name in enumerate(header) if name) + 1
    for place, row in rows:
        cells = [_GUARDED.sub("", cell) for cell in row] if is_export else [cell.strip() for cell in row]
        if cells == header:
            continue
        if row == ["```"]:
            raise InvalidArgument(f"{place}: is a code fence, not a row. Remove it.")
        if len(cells) < width or any(cells[width:]):
            remedy = f"Put quotes around a text that holds {separator!r} or a line break."
            raise InvalidArgument(f"{place}: has {len(cells)} cells, and the header has {width}. {remedy}")
        if not is_export and re.fullmatch(r"(grand |sub)?totals?:?", cells[content], re.IGNORECASE):
            raise InvalidArgument(f"{place}: is a row of totals, not a memory. Remove it.")
        yield place, {header[index] or f"column {index + 1}": cells[index] for index in range(width)}


def _find_header(top: list[str]) -> tuple[int, str]:
    """The line, and the separator, that give a content column and the most other fields."""
    best, found = 0.0, None
    for index, line in enumerate(top):
        for separator in _SEPARATORS:
            cells = next(csv.reader([line[:10_000]], delimiter=separator, skipinitialspace=True), [])
            fields = [field for field in map(field_named, cells) if field]
            # Under the wrong separator, "content;" still passes for the one name of a single column.
            score = len(fields) + (len(cells) > 1) / 2
            if "content" in fields and score > best:
                best, found = score, (index, separator)
    if found is None:
        raise InvalidArgument(f"no header with a `content` column is in the first {_HEADER_LINES} lines. Add one.")
    return found


def _rows(lines: Iterable[str], separator: str, above: int) -> Iterator[tuple[str, list[str]]]:
    """The rows that are not empty, each with the line that it starts on."""
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    place = f"line {above + 1}"
    try:
        for row in reader:
            if any(map(str.strip, row)):
                yield place, row
            place = f"line {above + reader.line_num + 1}"
    except csv.Error as error:
        remedy = "Close each quoted cell just before its separator, and double the quotes inside it."
        raise InvalidArgument(f"{place}: is not valid CSV ({error}). {remedy}") from None

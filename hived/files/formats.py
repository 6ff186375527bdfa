"""The formats by name, and the two that need only a few lines: JSON and plain text."""

import json
from collections.abc import Callable, Collection, Iterable, Iterator
from pathlib import PurePath

from hived.domain.errors import InvalidArgument
from hived.files.columns import by_column
from hived.files.graph import from_graph, is_from_graph
from hived.files.json_text import json_values
from hived.files.markdown import read_markdown
from hived.files.mem0 import from_mem0, is_from_mem0
from hived.files.records import to_record
from hived.files.spreadsheet import read_csv, write_csv
from hived.files.text import Notes, Records
from hived_client.v1.memory_pb2 import Memory


def _read_csv(lines: Iterator[str], notes: Notes) -> Records:
    return by_column(read_csv(lines, notes), notes)


def _read_json(lines: Iterator[str], notes: Notes) -> Records:
    return by_column(_json_records(lines, notes), notes)


def _json_records(lines: Iterator[str], notes: Notes) -> Records:
    for top in json_values(lines):
        if isinstance(top.value, dict) and (top.value.get("next") or top.value.get("nextPageToken")):
            notes["The JSON is a page of a longer list. See that you import the other pages too."] = None
        for place, item in top.objects(("results", "memories")):
            if is_from_graph(item):
                yield from ((place, record) for record in from_graph(item))
            else:
                yield place, from_mem0(item) if is_from_mem0(item) else item


def _read_text(lines: Iterator[str], notes: Notes) -> Records:
    for number, line in enumerate(lines, 1):
        if content := line.strip():
            yield f"line {number}", {"content": content}


def _write_json_lines(memories: Iterable[Memory]) -> Iterator[str]:
    for memory in memories:
        # Some readers split lines at these three as well.
        text = json.dumps(to_record(memory), ensure_ascii=False)
        yield text.replace("\x85", "\\u0085").replace("\u2028", "\\u2028").replace("\u2029", "\\u2029") + "\n"


def _write_json(memories: Iterable[Memory]) -> Iterator[str]:
    yield "["
    for index, line in enumerate(_write_json_lines(memories)):
        yield (",\n" if index else "\n") + line.removesuffix("\n")
    yield "\n]\n"


READERS: dict[str, Callable[[Iterator[str], Notes], Records]] = {
    "jsonl": _read_json,
    "json": _read_json,
    "csv": _read_csv,
    "markdown": read_markdown,
    "text": _read_text,
}
WRITERS: dict[str, Callable[[Iterable[Memory]], Iterator[str]]] = {
    "jsonl": _write_json_lines,
    "json": _write_json,
    "csv": write_csv,
}

_SUFFIXES = {"ndjson": "jsonl", "tsv": "csv", "md": "markdown", "mdc": "markdown", "txt": "text"}


def format_of(file_name: str, choices: Collection[str]) -> str:
    if file_name == "-":
        return "jsonl"
    suffix = PurePath(file_name.lower().removesuffix(".gz")).suffix[1:]
    name = _SUFFIXES.get(suffix, suffix)
    if name not in choices or (suffix == "tsv" and choices is WRITERS):
        remedy = "Use CSV for a spreadsheet" if suffix in ("xlsx", "xls", "ods") else "Give --format"
        raise InvalidArgument(f"Cannot tell the format of {file_name}. {remedy}; the formats are {', '.join(choices)}.")
    return name

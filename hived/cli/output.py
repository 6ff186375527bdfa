"""What commands print: results on standard output, remarks on standard error. Stored text never drives a terminal."""

from __future__ import annotations

import io
import json
import re
import shutil
import sys
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import click

if TYPE_CHECKING:
    from google.protobuf.message import Message
    from google.protobuf.timestamp_pb2 import Timestamp

    from hived_client.v1.admin_pb2 import Key
    from hived_client.v1.memory_pb2 import Memory

# Control characters but tab and newline, and the overrides that reorder what is shown.
_UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
_JSON = "hived.json"

json_option = click.option(
    "--json",
    is_flag=True,
    expose_value=False,
    callback=lambda ctx, _, value: ctx.meta.update({_JSON: value}),
    help="Print the reply as JSON, in the form that REST gives it.",
)


def write_utf8() -> None:
    """Memories hold any character, so what is printed is UTF-8 whatever encoding the locale names."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")


def printable(text: str) -> str:
    """Spells control characters as JSON does, so that JSON keeps its meaning."""
    return _UNPRINTABLE.sub(lambda match: f"\\u{ord(match[0]):04x}", text)


def show(reply: Message | Mapping[str, Any], for_people: str) -> None:
    text = for_people.replace("\r\n", "\n")
    if click.get_current_context().meta.get(_JSON):
        text = json.dumps(reply if isinstance(reply, Mapping) else _as_json(reply), ensure_ascii=False)
    if text:
        click.echo(printable(text))


def _as_json(reply: Message) -> dict[str, Any]:
    from google.protobuf.json_format import MessageToDict

    return MessageToDict(reply, always_print_fields_with_no_presence=True)


def remark(text: str) -> None:
    click.echo(printable(text), err=True)


def remark_on_masking(kinds: Sequence[str]) -> None:
    if kinds:
        remark(f"Masked before storing: {', '.join(kinds)}.")


def table(header: str, rows: Iterable[Sequence[object]]) -> str:
    """Aligned columns, a line a row, and nothing for no rows. On a terminal the last column is cut to fit."""
    lines = [[printable(" ".join(str(cell).split())) or "-" for cell in row] for row in rows]
    if not lines:
        return ""
    lines.insert(0, header.upper().split())
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)][:-1]
    room = max(40, shutil.get_terminal_size().columns - sum(widths) - 2 * len(widths)) if sys.stdout.isatty() else None
    return "\n".join("  ".join([*map(str.ljust, line, widths), _cut(line[-1], room)]) for line in lines)


def _cut(text: str, room: int | None) -> str:
    return text if room is None or len(text) <= room else text[: room - 1] + "…"


def pairs(values: Mapping[str, object]) -> str:
    """A name and its value on each line, without those that are empty."""
    width = max(map(len, values)) + 2
    return "\n".join(
        name.ljust(width) + str(value).replace("\n", "\n" + " " * width)
        for name, value in values.items()
        if value not in ("", None)
    )


def when(time: Timestamp) -> str:
    return f"{time.ToDatetime():%Y-%m-%d %H:%M}Z" if time.seconds else ""


def counted(count: int, one: str = "memory", many: str = "memories") -> str:
    return f"{count:,} {one if count == 1 else many}"


def size(count: float) -> str:
    return f"{count / 1e9:,.1f} GB" if count >= 1e9 else f"{count / 1e6:,.1f} MB"


def key_limits(key: Key) -> str:
    limits = ("user", "agent", "source_ref", "max_importance")
    return " ".join(f"{field.name}={value}" for field, value in key.ListFields() if field.name in limits)


def memory_table(memories: Iterable[Memory]) -> str:
    rows = ((m.id, m.kind, m.importance, m.user, m.agent, when(m.write_time)[:10], m.content) for m in memories)
    return table("id kind imp user agent written content", rows)


def memory_details(memory: Memory) -> str:
    """Every field that is set."""
    values: dict[str, object] = {}
    for field, value in memory.ListFields():
        if field.name == "metadata":
            values |= {f"metadata.{name}": value[name] for name in sorted(value)}
        elif field.name != "masked":
            values[field.name] = when(value) if field.name.endswith("_time") else value
    return pairs(values)

"""JSON and JSON Lines as objects, each with the line that it starts on."""

import json
import re
from collections.abc import Iterator
from itertools import chain
from typing import Any, NamedTuple

from hived.domain.errors import InvalidArgument
from hived.files.text import MAX_CHARACTERS, Records, at_most

_VALUE_START = re.compile(r"\S")
# Within text that is known to be valid: the next item, key or member.
_PART_START = re.compile(r"[^\s,:]")
_decode = json.JSONDecoder().raw_decode


class JsonValue(NamedTuple):
    """A value at the top level of a file."""

    line: int
    value: Any
    text: str

    def objects(self, lists: tuple[str, ...]) -> Records:
        """An array's objects, those of the object's member that `lists` names, or the object itself."""
        member = next((name for name in lists if isinstance(self.value, dict) and name in self.value), "")
        items = self.value[member] if member else self.value
        found = (
            zip(self._places(member), items, strict=False)
            if isinstance(items, list)
            else [(f"line {self.line}", items)]
        )
        for place, item in found:
            if not isinstance(item, dict):
                raise InvalidArgument(f"{place}: expected a JSON object, and found {json.dumps(item)[:12]}.")
            yield place, item

    def _places(self, member: str) -> Iterator[str]:
        """The parser keeps no positions, so the array is walked again."""
        text, line, previous = self.text, self.line, 0
        if member:
            parts = _part_starts(text, 0)
            previous = {_decode(text, key)[0]: value for key, value in zip(parts, parts, strict=True)}[member]
            line += text.count("\n", 0, previous)
        for index, start in enumerate(_part_starts(text, previous)):
            line, previous = line + text.count("\n", previous, start), start
            yield f"line {line}, {member or 'item'}[{index}]"


def _part_starts(text: str, bracket: int) -> Iterator[int]:
    end = bracket + 1
    while (found := _PART_START.search(text, end)) and found[0] not in "]}":
        yield found.start()
        end = _decode(text, found.start())[1]


def json_values(lines: Iterator[str], *, growing: bool = False) -> Iterator[JsonValue]:
    """Streamed while there is one value a line, and from then on read whole.

    A `growing` file may be read while its last line is being written, so that line is left out if it is not whole.
    """
    streamed = False
    for number, line in enumerate(lines, 1):
        if not (text := line.strip()):
            continue
        try:
            value = json.loads(text)
        except (ValueError, RecursionError):
            rest = [*at_most(chain([line], lines), MAX_CHARACTERS, "Split it, or write it as JSON Lines.")]
            is_unfinished = text.startswith("{") and not (text.endswith("}") and line.endswith(("\n", "\r")))
            if growing and streamed and is_unfinished and not "".join(rest[1:]).strip():
                return
            yield from _spread_values("\n".join(each.rstrip("\r\n") for each in rest), number)
            return
        streamed = True
        yield JsonValue(number, value, text)


def _spread_values(text: str, first_line: int) -> Iterator[JsonValue]:
    line, start, end = first_line, 0, 0
    while found := _VALUE_START.search(text, end):
        line, start = line + text.count("\n", start, found.start()), found.start()
        try:
            value, end = _decode(text, start)
        except json.JSONDecodeError as error:
            at = first_line + error.lineno - 1
            begun = f" in the value that starts on line {line}" if at != line else ""
            fault = f"{_cause(text, error)}, at column {error.colno}{begun}"
            raise InvalidArgument(f"line {at}: is not valid JSON: {fault}.") from None
        except (ValueError, RecursionError):
            raise InvalidArgument(f"line {line}: the JSON is nested too deeply, or holds a huge number.") from None
        yield JsonValue(line, value, text[start:end])


def _cause(text: str, error: json.JSONDecodeError) -> str:
    """Names the slips that people make, which the parser reports only as something else expected."""
    rest = text[error.pos : error.pos + 3]
    if not rest:
        return "the file ends too early"
    if rest[0] in "]}" and text[: error.pos].rstrip().endswith(","):
        return "remove the comma after the last item"
    slips = {"```": "remove the code fence", "//": "remove the comment", "'": "use double quotes (json.dump does)"}
    return next((remedy for start, remedy in slips.items() if rest.startswith(start)), error.msg.removesuffix(" at"))

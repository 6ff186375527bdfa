"""Edits JSON as text, so that a person's layout and comments stay as they are. `delete` undoes `add` to the byte."""

import json
import re
from collections.abc import Sequence
from typing import Any, NamedTuple

# The names and indexes that lead from the document to a value.
Place = Sequence[str | int]

_STRING_OR_COMMENT = re.compile(r'("(?:\\.|[^"\\])*")|//[^\r\n]*|/\*.*?\*/|\A\ufeff', re.DOTALL)
_SEPARATORS = re.compile(r"[\s,:]*")
_decode = json.JSONDecoder().raw_decode


class _Member(NamedTuple):
    name: str | int
    start: int
    value_start: int
    end: int


def parse(text: str) -> Any:
    return json.loads(_without_comments(text))


def add(text: str, place: Place, name: str | None, value: Any) -> str:
    """Puts a value last in the object at `place`, under `name`, or last in the array there."""
    plain = _without_comments(text)
    opening, members = _members_at(plain, place)
    newline = "\r\n" if "\r\n" in text else "\n"
    indented = re.search(r'^([ \t]+)"', plain, re.MULTILINE)
    unit = indented[1] if indented else "  "
    outer = newline + unit * len(place)
    member = (f"{json.dumps(name)}: " if name else "") + json.dumps(value, indent=unit, ensure_ascii=False)
    member = f"\n{member}".replace("\n", outer + unit)
    if members:
        return f"{text[: members[-1].end]},{member}{text[members[-1].end :]}"
    return f"{text[: opening + 1]}{member}{outer}{text[opening + 1 :]}"


def delete(text: str, place: Place) -> str:
    plain = _without_comments(text)
    _, members = _members_at(plain, place[:-1])
    index = max(number for number, member in enumerate(members) if member.name == place[-1])
    start, end = len(text[: members[index].start].rstrip()), members[index].end
    if index:
        comma = plain.index(",", members[index - 1].end)
        comment = text[comma + 1 : start]
        # What follows must not become part of a line comment.
        return text[:comma] + (text[comma + 1 : members[index].start] if comment else "") + text[end:]
    if len(members) > 1:
        comma = plain.index(",", end)
        return text[: members[0].start] + text[end:comma] + text[comma + 1 :].lstrip()
    return text[:start] + text[end:].lstrip() if plain[start - 1] in "[{" else text[: members[0].start] + text[end:]


def _without_comments(text: str) -> str:
    """Every other character keeps its position."""
    return _STRING_OR_COMMENT.sub(lambda match: match[1] or re.sub(r"\S", " ", match[0]), text)


def _members_at(plain: str, place: Place) -> tuple[int, list[_Member]]:
    """Where the object or array opens, and what it holds."""
    opening = _skip(plain, 0)
    for step in place:
        # Of two members with one name, the last counts.
        opening = {member.name: member.value_start for member in _members(plain, opening)}[step]
    return opening, _members(plain, opening)


def _members(plain: str, opening: int) -> list[_Member]:
    members: list[_Member] = []
    end = opening + 1
    while plain[start := _skip(plain, end)] not in "]}":
        name, after_name = _decode(plain, start) if plain[opening] == "{" else (len(members), start)
        value_start = _skip(plain, after_name)
        end = _decode(plain, value_start)[1]
        members.append(_Member(name, start, value_start, end))
    return members


def _skip(plain: str, position: int) -> int:
    separators = _SEPARATORS.match(plain, position)
    return separators.end() if separators else position

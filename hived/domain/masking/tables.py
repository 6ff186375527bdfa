"""Secrets under a heading, in a Markdown table or CSV."""

import re
from collections.abc import Iterator

from hived.domain.masking.names import is_secret
from hived.domain.masking.rule import Match, Rule
from hived.domain.masking.values import Value

_HEADING = r"(?i:password|secret|token|api.key)"


def _column(text: str, match: Match) -> Iterator[Value]:
    heading, *rows = text[match.start() : match.end()].split("\n")
    separator = "|" if "|" in heading else ","
    names = [cell.strip(' "*\r') for cell in heading.split(separator)]
    if separator == "," and not all(re.fullmatch(r"[\w -]{1,24}", name) for name in names):
        return
    start = match.start() + len(heading) + 1
    for row in rows:
        cells, position = row.split(separator), start
        if len(cells) != len(names):
            return
        for name, cell in zip(names, cells, strict=True):
            content = cell.strip(' "`\r')
            value = Value(content, position + cell.find(content))
            if re.fullmatch(r"[\w ]{1,24}", name) and is_secret(name, value, plain=False):
                yield value
            position += len(cell) + 1
        start += len(row) + 1


RULES = (Rule("password", rf"(?m)^.*{_HEADING}.*(?:\n.*[|,].*)+", _column, hint=rf'{_HEADING}[ *"]*[|,\r\n]'),)

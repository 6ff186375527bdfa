"""Splits a document into passages at headings, and cuts a long section as a long memory is cut.

Pure; run it off the loop. No passage spans two headings, so an edit changes only the passages under its own heading.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from hived.payload.passages import split as split_memory
from hived.vaults.source import Document

_MAX_HEADING_CHARACTERS = 80

_FRONT_MATTER = re.compile(r"--- *\n(?P<fields>[\w-]+:.*?)\n(?:---|\.\.\.) *(?:\n|\Z)", re.DOTALL)
_FENCE = re.compile(r"\s*+(`{3,}+(?!.*`)|~{3,})")
_ATX = re.compile(r" {0,3}(#{1,6})[ \t]+(\S.*)")
_UNDERLINE = re.compile(r" {0,3}(?:(={3,})|-{3,})\s*")
_BLANK_START = re.compile(r"\A(?:\s*\n|\s+)")
_SUFFIX = re.compile(r"\.[A-Za-z]+\Z")


@dataclass(frozen=True, slots=True)
class Passage:
    path: str
    headings: tuple[str, ...]
    text: str

    @property
    def place(self) -> str:
        """Where a reader would find it within its source."""
        return " > ".join(filter(None, (self.path, *self.headings)))

    @property
    def searched(self) -> str:
        """The text that is embedded and indexed. A note's name and headings often say what its body leaves out."""
        titles = dict.fromkeys(filter(None, (_SUFFIX.sub("", self.path.rpartition("/")[2]), *self.headings)))
        return f"{' > '.join(titles)}\n{self.text}".lstrip()


def split(document: Document) -> Iterator[Passage]:
    for headings, body in _sections(document.text):
        for piece in _pieces(body):
            yield Passage(document.path, headings, piece)


def _sections(text: str) -> Iterator[tuple[tuple[str, ...], str]]:
    """Each heading's own text, with the trail of headings above it.

    markdown-it takes nine times as long on prose, and half a minute on a file that is one long list.
    """
    trail: list[tuple[int, str]] = []
    body: list[str] = []
    fence = ""
    if front := _FRONT_MATTER.match(text):
        yield (), front["fields"]
        text = text[front.end() :]
    for line in text.split("\n"):
        heading = None
        if fence:
            fence = "" if line.strip().startswith(fence) and not line.strip().strip(fence[0]) else fence
        elif opening := _FENCE.match(line):
            fence = opening[1]
        elif atx := _ATX.fullmatch(line):
            heading = len(atx[1]), re.sub(r" #+$", "", atx[2].rstrip())
        elif (underline := _UNDERLINE.fullmatch(line)) and _ends_in_a_title(body):
            heading = 1 if underline[1] else 2, body[-1].strip()
            if len(heading[1]) <= _MAX_HEADING_CHARACTERS:
                body.pop()
        # A line too long to show as a heading stays in the text, where none of it is lost.
        if heading is None or len(heading[1]) > _MAX_HEADING_CHARACTERS:
            body.append(line)
            continue
        titles = tuple(title for _, title in trail)
        if not any(body) and trail and heading[0] <= trail[-1][0]:
            # A heading with nothing under it would otherwise be in no passage.
            yield titles[:-1], titles[-1]
        yield titles, "\n".join(body)
        trail, body = [*(above for above in trail if above[0] < heading[0]), heading], []
    titles = tuple(title for _, title in trail)
    yield (titles, "\n".join(body)) if any(body) or not titles else (titles[:-1], titles[-1])


def _ends_in_a_title(body: list[str]) -> bool:
    return bool(body and body[-1].strip() and (len(body) == 1 or not body[-2].strip()))


def _pieces(text: str) -> Iterator[str]:
    """Cuts where a long memory is cut, less the overlap: a payload may show neighbours, and must not repeat text."""
    start = 0
    for _, end in split_memory(text):
        piece = text[start:end].rstrip()
        start += len(piece)
        # A piece that starts a line keeps that line's indent.
        if piece := _BLANK_START.sub("", piece) if start > len(piece) else piece.lstrip("\n"):
            yield piece

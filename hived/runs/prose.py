"""What people and agents write, as sentences that keep their place in its Markdown."""

import re
from collections.abc import Iterator
from functools import cache
from typing import TYPE_CHECKING, Literal, NamedTuple

if TYPE_CHECKING:
    from markdown_it import MarkdownIt

_MAX_CHARS = 8_000
_SENTENCE_END = re.compile(r"(?<=[.!?。])(?<!e\.g\.)(?<!i\.e\.)(?<!\bvs\.)(?<!\betc\.)(?<!\b\d\.)(?<!\.\.\.)\s+|\\?\n")
_WRAPPED = re.compile(r"(?<=[\w,])\n(?=[a-z]+ [a-z])")
_LINK = re.compile(r"\[([^\]\n]{1,200})\]\([^)\n]{1,500}\)")
_DECORATION = re.compile(
    r"\*\*(?=[^/*])|(?<=[^/*])\*\*|[✅❌✓🎉✨🚀🔧🐛📝🔍🎯]\ufe0f? *|^(?:THOUGHT|DISCUSSION|Thought):? *"
)
_COMMON = frozenset(
    re.findall(
        r"\w+",
        "the and for that this with from are was were has have had not but you can now all its into when then there "
        "they will would should please also just still fix fixed error issue problem test tests let what why how "
        "fixes errors issues some them these those than only been does use used using added change changes file code",
    )
)


class Sentence(NamedTuple):
    text: str
    form: Literal["prose", "item", "heading", "code", "quote"]
    block: int  # Sentences of one paragraph, list item or table row share it.


@cache
def parser() -> "MarkdownIt":
    """For blocks only. Inline markup stays as written, and so does indented text, which is often a pasted log."""
    from markdown_it import MarkdownIt

    return MarkdownIt("js-default").disable(["inline", "code", "lheading", "reference"])


def sentences(text: str) -> list[Sentence]:
    found: list[Sentence] = []
    inside: list[str] = []
    cells: list[str] = []
    for block, token in enumerate(parser().parse(text[:_MAX_CHARS])):
        if token.nesting > 0:
            inside.append(token.tag)
        elif token.nesting < 0:
            if inside.pop() == "tr" and cells:
                found.append(Sentence(" — ".join(cells), "item", block))
                cells = []
        elif token.type == "fence":
            found.append(Sentence(token.content.strip(), "code", block))
        elif not (content := _DECORATION.sub("", _LINK.sub(r"\1", token.content)).strip()):
            continue
        elif "tr" in inside:
            cells += [content] if "td" in inside and not content.isdecimal() else []
        elif "blockquote" in inside:
            found.append(Sentence(content, "quote", block))
        elif inside[-1][0] == "h" or ("li" not in inside and re.fullmatch(r"\*\*[^*]{1,50}\*\*:?", token.content)):
            found.append(Sentence(content, "heading", block))
        else:
            found += (Sentence(one, "item" if "li" in inside else "prose", block) for one in _split(content))
    return found


def _split(paragraph: str) -> Iterator[str]:
    """Never inside a code span."""
    held = ""
    for piece in _SENTENCE_END.split(_WRAPPED.sub(" ", paragraph)):
        held = " ".join(f"{held} {piece}".split())
        if held and held.count("`") % 2 == 0:
            yield held
            held = ""
    if held:
        yield held


def words(text: str) -> set[str]:
    """The first letters of the words that say what a text is about, so that "rounded" meets "rounding"."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", text).lower()
    return {word[:5] for word in re.findall(r"[^\W_]{3,}|\d+", spaced) if word not in _COMMON}


def joined(parts: list[str]) -> str:
    """Sentences in a row, with a full stop after each that has no closing mark."""
    return " ".join(part if part[-1] in ".!?:;…。" else f"{part}." for part in parts if part)

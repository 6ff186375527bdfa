"""What a masking rule is, and the two usual ways to make one."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, TypeAlias

from hived.domain.masking.values import Value, read

MARKER = "[MASKED]"

# RE2's match object, for which the library gives no type.
Match: TypeAlias = Any
Finder: TypeAlias = Callable[[str, Match], Iterable[Value]]


@dataclass(frozen=True)
class Rule:
    # What a reply calls the credential.
    kind: str
    # In RE2's syntax.
    pattern: str
    # Given the text and a match of the pattern, gives the secrets there.
    find: Finder
    # What every match holds, if that is simpler than the pattern. It keeps the automaton that reads all text small.
    hint: str = ""
    # Whether what it finds can be nothing but a credential.
    unmistakable: bool = False


def captured(is_secret: Callable[[str], bool]) -> Finder:
    """For a pattern whose first group is the possible secret."""

    def find(text: str, match: Match) -> list[Value]:
        start, end = match.span(1)
        return [Value(text[start:end], start)] if is_secret(text[start:end]) else []

    return find


def following(is_secret: Callable[[Value], bool]) -> Finder:
    """For a pattern that ends where the possible secret begins."""

    def find(text: str, match: Match) -> list[Value]:
        value = read(text, match.end())
        return [value] if is_secret(value) else []

    return find

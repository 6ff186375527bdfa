"""Finds where a value ends, in text of unknown syntax. Pure.

A password may hold any symbol, so a value without quotes runs on to white space. It ends sooner only on good evidence:
the next `;name=`, a closing tag, or the end of a string that it stands in.
"""

import re
from typing import NamedTuple

# No more of an unquoted value is read to judge it, and no more of the line before it.
_REACH = 200

_QUOTED = re.compile(
    r"""(?x) (?:\*\*)?
    (?: \\" ((?: [^"\\\n] | \\\\\\?+. | \\[^"\n] )*+) \\"                      # JSON inside JSON
      | "{3} ([^"\n]+) "{3} | [bru@]?" ((?: [^"\\\n] | \\. )*+) " | [bNru]?' ([^'\n]*+) ' | ` ([^`\n]*+) `
      | “ ([^“”\n]*+) ” | ‘ ([^‘’\n]*+) ’ | (?<=\*\*) ([^\s*]\S{0,80}?) \*\* | &quot; ([^&\n]*+) &quot; )
    # What may follow the closing quote. If anything else does, the quotes are symbols in a password.
    (?= [,;:.!?)}\]/>*|&"'`\\]*+ (?: \s | $ | [^\0-~] ) | /?><
      | [)}\]]*+ (?: [,;&] (?: \\?["'{\[] | [A-Za-z_]{2,}+[=:(] ) | \\[nr"] | \.[a-z]\w+\( | ["'][,}\]] ) )
    """
)
# A call that only gives a string another type.
_WRAPPER = re.compile(r"""(?:String::from|new String|SecretStr|Secret(?:String)?::new|\[\]byte|Some)\((?=["'])""")
_UNBROKEN = re.compile(r"[^\s，。；、）]*")
_NEXT_ITEM = re.compile(
    r"""(?x) [,;&] (?:amp;)? (?: (?=\w{0,3}[aeiou]) [A-Za-z][a-z]{3,} (?: _?[A-Z]?[a-z]+ ){0,3}+
        | [A-Z]{2,}_[A-Z_]+ | [A-Z]{6,} | ssl | uid | U[Ii][Dd] ) =
    | ; (?: User | Initial | Data | Persist | Integrated | Connect | Connection ) $    # as in ";User Id="
    | </ (?: [a-zA-Z][a-z]{2}[\w:.-]* | td | li | p | b ) >
    | \\?["'] [}\]]* , \\?["'{]\w\w                                            # JSON's next string
    | (?:\\r)?\\n (?: [A-Z_]{3,}= | [a-z_]{3,}[=:] | $ )                       # the next line within one
    """
)
_STRING_END = {quote: re.compile(rf"\\?{quote}(?!\w)|\\[nr]") for quote in "\"'`"}
_TRAILING = re.compile(r"""(?:\\?["'`])?[)}\]]{0,3}[.,;:]?$""")
_REST = re.compile(r"""[^\s"'`\\]*""")


class Value(NamedTuple):
    text: str
    start: int
    quoted: bool = False
    # What goes on both sides of the marker: a number in JSON must become a string.
    wrap: str = ""

    @property
    def end(self) -> int:
        return self.start + len(self.text)


def read(text: str, start: int) -> Value:
    """The value that begins at `start`, without its quotes or the punctuation after it."""
    before = text[max(0, start - _REACH) : start].rpartition("\n")[2]
    start += len(_prefix(_WRAPPER, text, start, start + _REACH))
    open_quotes = [quote for quote in _STRING_END if before.count(quote) % 2]
    # In input("Password: ") the quote closes a string, and opens none.
    closes = text[start : start + 1] in open_quotes and text[start + 1 : start + 2] in " ),+;"
    if not closes and (quoted := _QUOTED.match(text, start)):
        assert quoted.lastindex
        return Value(quoted[quoted.lastindex], quoted.start(quoted.lastindex), quoted=True)

    word = _prefix(_UNBROKEN, text, start, start + _REACH)
    for ending in (_NEXT_ITEM, *map(_STRING_END.__getitem__, open_quotes)):
        if found := ending.search(word):
            word = word[: found.start()]
    if re.search(r"[?&][\w.-]+=$", before[-40:]):
        word = word.partition("&")[0]
    return Value(_without_punctuation(word), start)


def whole(text: str, value: Value) -> Value:
    """All of a secret of which `read` gave only the start."""
    if value.quoted or len(value.text) < _REACH - 4:
        return value
    return value._replace(text=value.text + _prefix(_REST, text, value.end, len(text)))


def _prefix(pattern: re.Pattern[str], text: str, start: int, end: int) -> str:
    match = pattern.match(text, start, end)
    return match[0] if match else ""


def _without_punctuation(word: str) -> str:
    trailing = _TRAILING.search(word, max(0, len(word) - 6))
    end = trailing.start() if trailing else len(word)
    # A bracket that the value itself opened is part of it, as in ${NAME} and get("name").
    for position in range(end, len(word)):
        opener = {")": "(", "]": "[", "}": "{"}.get(word[position])
        if opener and word.count(opener, 0, position) > word.count(word[position], 0, position):
            end = position + 1
    return word[:end]

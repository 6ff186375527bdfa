"""Text to search terms, in any script. Safe from any thread, and linear in the text's length.

A word becomes its stem. An identifier (`web-02`, `/etc/nginx/nginx.conf`, `40P01`) is kept whole, marked with a leading
`=`, and also split. Scripts that are written without spaces become overlapping pairs of characters.
"""

import re
import unicodedata
from array import array
from collections.abc import Iterable
from functools import lru_cache
from itertools import chain

import regex
import Stemmer

from hived.domain.memory import normalised
from hived.index.layout import code

IDENTIFIER = "="
# A hash is also found by its first so many characters.
ID_PREFIXES = (6, 7, 8)
_LONGEST_TOKEN = 200

_UNSPACED = r"[\p{Han}\p{Hiragana}\p{Katakana}ー\p{Hangul}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]"
_LETTER = rf"[[\p{{L}}\p{{N}}\p{{M}}]--{_UNSPACED}]"
_TOKEN = regex.compile(
    rf"{_UNSPACED}++|{_LETTER}++(?:[-_./:@]{{1,3}}{_LETTER}++)*+(?:(?<=\b[CFcf])(?:\+\+|#))?", regex.VERSION1
)
_HASH = re.compile(
    r"(?<![a-zA-Z\d])(?=[a-zA-Z]*\d)(?=\d*[a-zA-Z])(?:[a-f\d]{7,}|[A-F\d]{7,}|[a-zA-Z\d]{12,})(?![a-zA-Z\d])"
)
_IS_UNSPACED = regex.compile(_UNSPACED).match
_IS_HAN = regex.compile(r"\p{Han}").match
_SEGMENTS = regex.compile(r"[/:@]+").split
_PARTS = regex.compile(r"[-_./:@]+").split
_HUMPS = regex.compile(r"(?<=\p{Ll})(?=\p{Lu})|(?<=\p{Lu})(?=\p{Lu}\p{Ll}{2})", regex.VERSION1).split
_FOREIGN = regex.compile(r"[[\p{L}\p{So}]--\p{Latin}]", regex.VERSION1).findall
_LATIN = regex.compile(r"\p{Latin}").findall
_ACCENTS = regex.compile(r"(?<=[\p{Latin}\p{Greek}])\p{Mn}+")

STOP_WORDS = frozenset(
    """a about after again all also am an and any are as at be because been before being both but by can could d did
    didn do does doesn doing don during each for from had has have having he her here hers him his how i if in into is
    isn it its just ll m me my no nor not of on or our ours re s she should so some such t than that the their theirs
    them then there these they this those to too us ve very was wasn we were what when where which while who whom whose
    why will with would you your yours""".split()  # noqa: SIM905
)

_ABBREVIATIONS = frozenset(("IT", "US", "WHO", "CAN", "AM"))  # Stop words only in lower case.

# Without its cache, a stemmer keeps no state between calls.
_LANGUAGES = {"LATIN": "english", "CYRILLIC": "russian", "ARABIC": "arabic", "GREEK": "greek", "DEVANAGARI": "hindi"}
_STEMMERS = {script: Stemmer.Stemmer(language, 0).stemWord for script, language in _LANGUAGES.items()}


def terms(text: str) -> list[str]:
    """In order, with repeats."""
    return list(chain.from_iterable(map(_chunk_terms, normalised("NFKC", text).split())))


def term_codes(text: str) -> bytes:
    """The same as the index holds them: packed int64, of which only an identifier's is odd."""
    chunks = normalised("NFKC", text).split()
    return b"".join([_remembered(chunk) if len(chunk) <= 40 else _chunk_codes(chunk) for chunk in chunks])


def prefix_codes(text: str) -> bytes:
    """The codes that find a text by the start of a hash or a long id in it."""
    found = _HASH.findall(text)
    return term_codes(" ".join(token[:length] for token in found for length in ID_PREFIXES if length < len(token)))


def english_codes(words: Iterable[str]) -> bytes:
    """One code for each of these words in lower case. Unlike `term_codes`, it does not remember them."""
    return array("q", map(term_code, map(_STEMMERS["LATIN"], words))).tobytes()


def term_code(term: str) -> int:
    return code(term) & ~1 | (term[0] == IDENTIFIER)


def foreign_share(text: str) -> float:
    """The share of its letters and symbols that are not Latin."""
    if text.isascii():
        return 0
    foreign = len(_FOREIGN(text))
    return foreign / (foreign + len(_LATIN(text)) or 1)


def _chunk_terms(chunk: str) -> tuple[str, ...]:
    return tuple(chain.from_iterable(map(_token_terms, _TOKEN.findall(chunk, concurrent=False))))


def _chunk_codes(chunk: str) -> bytes:
    return array("q", map(term_code, _chunk_terms(chunk))).tobytes()


_remembered = lru_cache(maxsize=1 << 15)(_chunk_codes)


def _token_terms(token: str) -> list[str]:
    if not token.isascii():
        if _IS_UNSPACED(token):
            pairs = [token[start : start + 2] for start in range(max(1, len(token) - 1))]
            return pairs if len(token) == 1 else pairs + [character for character in token if _IS_HAN(character)]
        token = unicodedata.normalize("NFC", _ACCENTS.sub("", unicodedata.normalize("NFD", token)))
    if token.endswith(("#", "+")):  # C#, C++
        return [IDENTIFIER + token.casefold()]
    if token.isalpha() and token[1:].islower():
        return _word_terms(token)
    token = token[:_LONGEST_TOKEN].rstrip("-_./:@")
    parts = _PARTS(token)
    wholes = [whole.casefold() for whole in (token, *_SEGMENTS(token)) if len(_PARTS(whole)) > 1]
    found = [IDENTIFIER + whole for whole in dict.fromkeys(wholes)]
    for part in parts:
        humps = _HUMPS(part) if part.isalpha() else [part]
        if len(humps) > 1:
            found += _word_terms(part)
        for hump in humps:
            # A short number is too common to identify anything.
            is_code = not hump.isalpha() and len(hump) > (4 if hump.isdigit() else 2) and any(map(str.isdigit, hump))
            found += [IDENTIFIER + hump.casefold()] if is_code else _word_terms(hump)
    return found


def _word_terms(word: str) -> list[str]:
    is_abbreviation, word = word in _ABBREVIATIONS, word.casefold()
    stem = _STEMMERS.get(unicodedata.name(word[0], "").partition(" ")[0], str)
    return [] if word in STOP_WORDS and not is_abbreviation else [stem(word) or word]

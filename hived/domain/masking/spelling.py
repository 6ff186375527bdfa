"""Tells words and identifiers from random letters, without a dictionary. Pure."""

import re

# Enough to judge by, however long the value.
_MOST_CHARS = 200
_RUN = re.compile(r"[A-Za-z0-9]+")
_PIECE = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+")
_HEX = re.compile(r"(?i)(?=.*\d)(?=.*[a-f])[a-f\d]{7,}")
_UNPRONOUNCEABLE = re.compile(r"(?i)[b-df-hj-np-tv-xz]{6}|[a-z]{21}")
# Pairs of letters that are common at random and all but absent from words.
_RARE_PAIR = re.compile(
    r"(?i)q[^ul]|[^aceinrs]q|j[^aeiosuw]|[^abdeinoru]j|[vz][bcdfghkpvwx]|[bcdfghkvwz]x|[bcfhkpvwx]z|x[dgkrvw]|[cfghpwx]v"
)
_SHORT_WORD = re.compile(r"I[dponsf]|Db|To|O[fnrk]|By|A[ts]|Up|No|My")


def gibberish(value: str) -> int:
    """How many of its letters and digits are in runs that do not read as words."""
    return sum(len(run) for run in _RUN.findall(value[:_MOST_CHARS]) if not _reads_as_words(run))


def _reads_as_words(run: str) -> bool:
    """True of `getUserId`, `S3AUtils`, `k8s` and `2025`. Random text changes between cases and digits more often."""
    if run.isdecimal():
        return True
    pieces = _PIECE.findall(run)
    if len(run) <= 2 and _RARE_PAIR.match(run):
        return False
    if len(run) <= 5 and (run.islower() or run.isupper() or run.istitle()):
        return len(pieces) <= 3
    words = [piece for piece in pieces if not piece.isdecimal()]
    if _HEX.fullmatch(run) or len(pieces) - len(words) > 2 or any(map(_is_misspelt, words)):
        return False
    scraps = sum(len(word) <= 2 and not _SHORT_WORD.fullmatch(word) for word in words[1:]) + (
        len(words[0]) == 2 and words[0].istitle()
    )
    has_word = any(len(word) >= 3 and re.search("[aeiouy]", word) for word in words) or run.isupper()
    # Identifiers begin a word after a digit with a capital, but for a few such as `b64decode`.
    runs_on = len(pieces) > 3 and re.search(r"\d[a-z]", run)
    return has_word and scraps <= 1 and not runs_on and len(run) >= 2 * len(pieces)


def _is_misspelt(word: str) -> bool:
    if word.isupper() and len(word) <= 6:
        return False  # An acronym.
    has_no_vowel = len(word) > 4 and not re.search("(?i)[aeiouy]", word)
    return bool(has_no_vowel or _UNPRONOUNCEABLE.search(word) or _RARE_PAIR.search(word))

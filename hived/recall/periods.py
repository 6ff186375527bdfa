"""The time that a question asks about: "yesterday", "since Monday", "on 11 March". Safe from any thread.

Memories are of the past, so a weekday or a date without a year is its latest occurrence. A week starts on Monday. The
phrases are English, but for dates in figures.
"""

import re
from collections.abc import Callable
from datetime import date, datetime, timedelta, tzinfo
from typing import NamedTuple

from hived.domain.clock import from_datetime, to_datetime
from hived.domain.memory import ALWAYS, NEVER

Span = tuple[datetime, datetime]  # On the asker's wall clock. The end is excluded.


class Period(NamedTuple):
    start: int
    end: int
    newest_first: bool  # It asks for "the latest" of something.
    rest: str  # The sentence without the words that name the time.


_MONTHS = "january february march april may june july august september october november december".split()  # noqa: SIM905
_WEEKDAYS = "monday tuesday wednesday thursday friday saturday sunday".split()  # noqa: SIM905
_COUNTS = "a one two three four five six seven eight nine ten eleven twelve".split()  # noqa: SIM905
_COUNT_OF = {word: max(number, 1) for number, word in enumerate(_COUNTS)} | {"an": 1, "couple of": 2, "few": 4}
_MONTHS_IN = {"month": 1, "quarter": 3, "year": 12}
_DAY = timedelta(days=1)

_MONTH = "|".join([*_MONTHS, *(month[:3] for month in _MONTHS), "sept"])
_COUNT = rf"\d{{1,3}}|{'|'.join(_COUNT_OF)}"
_UNIT = "minute|hour|day|week|month|quarter|year"
_YEAR = r"(?:19|20)\d\d"
_ORDINAL = "(?:st|nd|rd|th)?"
# Every phrase holds one of these or a figure, which spares most questions the patterns.
_CUES = frozenset(
    f"""{_MONTH} {_UNIT} {" ".join(_WEEKDAYS)} q1 q2 q3 q4 today yesterday ago last past weekend overnight morning
    afternoon evening latest newest recent recently lately""".replace("|", " ").split()
)
_HAS_YEAR = re.compile(_YEAR).search
_NEWEST = re.compile(
    r"\b(?:(?:most )?recent(?:ly)?|lately|(?<![:@/-])latest|newest|(?:the|my|our) last(?! \d| \w+ of)|last time)\b"
)
_LOOKS_BACK = re.compile(
    r"\b(?:did|was|were|had|been|done|went|came|broke|said|told|got|made|took|\w{2,}[^e]ed|agreed|since|so far|any"
    r"|anything|new|summary|summari[sz]e|recap|changes|news|updates)\b"
)
_LOOKS_AHEAD = re.compile(r"\b(?:next|coming|by|until|till|every|each) (?:the )?$")
_OPEN_ENDED = re.compile(r"\b(since|after|before) (?:the )?(?:(?:start|beginning) of )?$")
_JOINS = re.compile(r" (?:and|to|or|through|-|–) (?:the )?")


def period_in(sentence: str, words: frozenset[str], now: int, zone: tzinfo) -> Period | None:
    """`words` are the sentence's, in lower case."""
    if words.isdisjoint(_CUES) and not _HAS_YEAR(sentence):
        return None
    text, clock = sentence.lower(), to_datetime(now).astimezone(zone).replace(tzinfo=None)
    start, end = ALWAYS, NEVER
    if found := _phrases(text, clock):
        left, right, (first, last) = found[0]
        if len(found) > 1 and _JOINS.fullmatch(text, right, found[1][0]):
            right, (other_first, other_last) = found[1][1:]
            first, last = min(first, other_first), max(last, other_last)
        start, end = (from_datetime(moment.replace(tzinfo=zone)) for moment in (first, last))
        if opening := _OPEN_ENDED.search(text, 0, left):
            start, end = {"since": (start, NEVER), "after": (end, NEVER), "before": (ALWAYS, start)}[opening[1]]
            left = opening.start()
        text = text[:left] + text[right:]
    rest, newest = _NEWEST.subn("", text)
    return Period(start, end, bool(newest), rest) if found or newest else None


def _phrases(text: str, now: datetime) -> list[tuple[int, int, Span]]:
    """Where each phrase starts and ends, and its time, from left to right."""
    found: list[tuple[int, int, Span]] = []
    for pattern, read, is_past in _READERS:
        for match in pattern.finditer(text):
            if any(match.start() < right and left < match.end() for left, right, _ in found):
                continue
            # "Book it for Thursday" is not about last Thursday.
            if not is_past and (_LOOKS_AHEAD.search(text, 0, match.start()) or not _looks_back(text, match)):
                continue
            try:
                found.append((match.start(), match.end(), read(match, now)))
            except (ValueError, OverflowError):  # 31 February, or 999 quarters before the year 1.
                continue
    return sorted(found)


def _looks_back(text: str, match: re.Match[str]) -> bool:
    return bool(_LOOKS_BACK.search(text)) or len(text.split()) <= len(match[0].split()) + 3


def _midnight(moment: date) -> datetime:
    return datetime(moment.year, moment.month, moment.day)


def _month_start(year: int, month: int) -> datetime:
    """`month` may run over either end of the year."""
    return _midnight(date(year + (month - 1) // 12, (month - 1) % 12 + 1, 1))


def _whole(unit: str, now: datetime, back: int) -> Span:
    """The calendar's day, week, month, quarter or year, `back` of them before the present one."""
    if months := _MONTHS_IN.get(unit):
        first = now.month - (now.month - 1) % months - back * months
        return _month_start(now.year, first), _month_start(now.year, first + months)
    length = _DAY * (7 if unit == "week" else 1)
    start = _midnight(now) - _DAY * (now.weekday() if unit == "week" else 0) - back * length
    return start, start + length


def _length(unit: str) -> timedelta:
    return _DAY * 30.5 * _MONTHS_IN[unit] if unit in _MONTHS_IN else timedelta(**{f"{unit}s": 1})


def _count(text: str | None) -> int:
    return _COUNT_OF.get(text or "a") or int(text or 1)


def _month_number(name: str) -> int:
    return int(name) if name.isdigit() else [month[:3] for month in _MONTHS].index(name[:3]) + 1


def _day(match: re.Match[str], now: datetime) -> Span:
    month, day = _month_number(match["month"]), int(match["day"])
    year = int(match["year"] or now.year - ((month, day) > (now.month, now.day)))
    return _whole("day", _midnight(date(year, month, day)), 0)


def _month(match: re.Match[str], now: datetime) -> Span:
    month = _month_number(match["month"])
    year = int(match["year"] or now.year - (month > now.month or (month == now.month and "last" in match[0])))
    return _whole("month", _midnight(date(year, month, 1)), 0)


def _quarter(match: re.Match[str], now: datetime) -> Span:
    month = 3 * int(match["quarter"]) - 2
    return _whole("quarter", _month_start(int(match["year"] or now.year - (month > now.month)), month), 0)


def _weekday(match: re.Match[str], now: datetime) -> Span:
    days = (now.weekday() - _WEEKDAYS.index(match["day"])) % 7
    if match[0].endswith("last week"):
        return _whole("day", now, now.weekday() + 7 - _WEEKDAYS.index(match["day"]))
    # Asked on a Monday, "Monday" is a week ago: the other is called today.
    return _whole("day", now, days or 7)


def _weekend(match: re.Match[str], now: datetime) -> Span:
    under_way = now.weekday() >= 5 and "last" not in match[0]
    monday = _whole("week", now, 0)[under_way]
    return monday - 2 * _DAY, monday


def _ago(match: re.Match[str], now: datetime) -> Span:
    count, unit = _count(match["count"]), match["unit"]
    if match["count"] == "few" or unit in ("minute", "hour"):
        return now - 2 * count * _length(unit), now
    if unit == "week":  # Nobody counts these from a Monday.
        return _whole("day", now, 7 * count + 4)[0], _whole("day", now, 7 * count - 4)[1]
    return _whole(unit, now, count)


def _night(_: re.Match[str], now: datetime) -> Span:
    return _midnight(now) - timedelta(hours=7), _midnight(now) + timedelta(hours=8)


def _up_to_now(match: re.Match[str], now: datetime) -> Span:
    return now - _count(match["count"]) * _length(match["unit"]), now + _DAY


Reader = Callable[[re.Match[str], datetime], Span]


def _reader(source: str, read: Reader, *, is_past: bool = True) -> tuple[re.Pattern[str], Reader, bool]:
    # Not inside a name (`dump-2026-03-11.sql`), and not a log's timestamp.
    return re.compile(rf"(?<![\w/.=:-])(?:{source})(?![\w/-]|\.\w|:\d|,? +\d\d?:\d\d:\d\d)"), read, is_past


# Of two phrases that overlap, the one that is listed first counts.
_READERS = (
    _reader(rf"(?P<year>{_YEAR})[-/](?P<month>\d\d?)[-/](?P<day>\d\d?)", _day),
    _reader(rf"(?P<day>\d\d?)\.(?P<month>\d\d?)\.(?P<year>{_YEAR})", _day),
    # 03/11/2026 is two different days, so only the forms that cannot be mistaken are read.
    _reader(rf"(?P<day>1[3-9]|[23]\d)/(?P<month>\d\d?)/(?P<year>{_YEAR})", _day),
    _reader(rf"(?P<month>\d\d?)/(?P<day>1[3-9]|[23]\d)/(?P<year>{_YEAR})", _day),
    *(
        _reader(form + year, _day, is_past=is_past)
        for year, is_past in ((rf",? ?(?P<year>{_YEAR})", True), (rf"(?P<year>)(?!,? {_YEAR})", False))
        for form in (
            rf"(?P<day>\d\d?){_ORDINAL} (?:of )?(?P<month>{_MONTH})",
            rf"(?P<month>{_MONTH})\.? (?:the )?(?P<day>\d\d?){_ORDINAL}",
        )
    ),
    _reader(rf"(?<!\d )(?P<month>{_MONTH}),? (?:of )?(?P<year>{_YEAR})", _month),
    _reader(rf"(?P<year>{_YEAR})-(?P<month>\d\d)", _month),
    _reader(rf"last (?P<month>{_MONTH})(?P<year>)", _month),
    _reader(
        r"(?:(?:(?:in|during|from|of|between|early|mid|late)[ -]){1,2}"
        r"|(?<=since )|(?<=after )|(?<=before )|(?<=and )|(?<=to ))"
        rf"(?P<month>{_MONTH})(?P<year>)(?! \d| (?:be|have|not)\b)",
        _month,
        is_past=False,
    ),
    _reader(rf"q(?P<quarter>[1-4])(?: (?P<year>{_YEAR}))?", _quarter, is_past=False),
    _reader(rf"(?:in |during |(?<=since ))({_YEAR})", lambda m, _: _whole("year", _month_start(int(m[1]), 1), 0)),
    _reader(r"day before yesterday", lambda _, now: _whole("day", now, 2)),
    _reader(r"yesterday(?: (?:morning|afternoon|evening))?", lambda _, now: _whole("day", now, 1)),
    _reader(r"last night", _night),
    _reader(r"overnight", _night, is_past=False),
    _reader(
        r"(?:earlier )?today|this (?:morning|afternoon|evening)", lambda _, now: _whole("day", now, 0), is_past=False
    ),
    _reader(rf"(?:a )?(?P<count>{_COUNT}) (?P<unit>{_UNIT})s? ago", _ago),
    _reader(
        rf"(?=last \w+day|\w+ (?:of )?last)(?:last )?(?P<day>{'|'.join(_WEEKDAYS)})(?: (?:of )?last week)?", _weekday
    ),
    _reader(rf"(?P<day>{'|'.join(_WEEKDAYS)})", _weekday, is_past=False),
    _reader(r"last weekend(?! of)", _weekend),
    _reader(r"(?:the|this) weekend", _weekend, is_past=False),
    _reader(
        rf"(?:the last|(?:the |this )?past|last(?= (?:{_COUNT}|hour)\b))"
        rf" (?:(?P<count>{_COUNT}) )?(?P<unit>{_UNIT})s?(?! of)",
        _up_to_now,
    ),
    _reader(r"(week|month|year) before last", lambda m, now: _whole(m[1], now, 2)),
    _reader(r"(?:last|previous) (week|month|quarter|year)(?! of)", lambda m, now: _whole(m[1], now, 1)),
    _reader(r"(?:earlier )?this (week|month|quarter|year)", lambda m, now: _whole(m[1], now, 0), is_past=False),
)

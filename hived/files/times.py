"""Times and durations as people write them. A date that could mean two days is refused, never guessed."""

import re
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta, tzinfo

DATE_ORDERS = {"dmy": "%d %m %Y", "mdy": "%m %d %Y", "ymd": "%Y %m %d"}

_UNAMBIGUOUS = ("%Y %m %d", "%d %b %Y", "%d %B %Y", "%b %d %Y", "%B %d %Y", "%Y %b %d", "%d %b %y")
_CLOCK = re.compile(
    r"(?<!\d)(?P<hour>\d\d?)(?P<rest>:\d\d(?::\d\d(?:\.\d+)?)?)\s*(?:(?P<half>[ap])\.?m\.?)?"
    r"\s*(?P<utc>z|utc|gmt)?\s*(?P<offset>[+-]\d\d(?::?\d\d)?)?$"
)
_DECORATION = re.compile(r"^(mon|tue|wed|thu|fri|sat|sun)[a-z]*|(?<=\d)(st|nd|rd|th|t)\b|\bat\b")
_UNIT_SECONDS = {"": 1, "s": 1, "m": 60, "h": 3_600, "d": 86_400, "w": 7 * 86_400, "y": 365 * 86_400}


@dataclass(frozen=True)
class TimeReader:
    date_order: str | None = None
    zone: tzinfo = UTC

    def read(self, text: str) -> datetime:
        """Raises ValueError, with a message for the user."""
        text = text.strip()
        if re.fullmatch(r"\d{10}(\.\d+)?|\d{13}", text):
            return datetime.fromtimestamp(float(text) / (1000 if text.isdecimal() and len(text) == 13 else 1), UTC)
        if re.fullmatch(r"\d{5}([.,]\d+)?", text):
            raise ValueError(f"{text!r} looks like a spreadsheet's day number. Format the column as dates.")
        try:
            moment = datetime.fromisoformat(text)
        except ValueError:
            moment = self._spelled(text)
        if not 1 < moment.year < 9999:
            raise ValueError(f"{text!r} is out of range.")
        return moment if moment.tzinfo else moment.replace(tzinfo=self.zone)

    def _spelled(self, text: str) -> datetime:
        lowered = text.lower()
        clock = _CLOCK.search(lowered)
        days = self.days(lowered[: clock.start()] if clock else lowered)
        if len(days) > 1:
            choices = " or ".join(map(str, sorted(days)))
            raise ValueError(f"{text!r} could be {choices}. Write it so or, for a file, give --date-order.")
        with suppress(KeyError, ValueError):
            return datetime.combine(days.pop(), _time_of_day(clock) if clock else time())
        order = f" in the order {self.date_order}" if self.date_order else ""
        raise ValueError(f"cannot read {text[:60]!r} as a time{order}. Write it as 2025-03-31 or 2025-03-31T14:00Z.")

    def days(self, text: str) -> set[date]:
        """Every day that a date in lower case, with no time, could mean."""
        words = " ".join(re.findall(r"\d+|[a-z]+", _DECORATION.sub(" ", text)))
        orders = [DATE_ORDERS[self.date_order]] if self.date_order else DATE_ORDERS.values()
        days = set()
        for pattern in (*_UNAMBIGUOUS, *orders, *(order.replace("Y", "y") for order in orders)):
            with suppress(ValueError):
                days.add(datetime.strptime(words, pattern).date())
        return days


def _time_of_day(clock: re.Match[str]) -> time:
    hour = int(clock["hour"])
    if clock["half"]:
        hour = hour % 12 + (12 if clock["half"] == "p" else 0)
    return time.fromisoformat(f"{hour:02}{clock['rest']}{clock['offset'] or ('Z' if clock['utc'] else '')}")


def parse_duration(text: str) -> timedelta:
    match = re.fullmatch(r"(\d{1,10}(?:\.\d+)?)\s*([smhdwy]?)", text.strip())
    with suppress(OverflowError):
        if match:
            return timedelta(seconds=float(match[1]) * _UNIT_SECONDS[match[2]])
    raise ValueError(f"cannot read {text[:60]!r} as a duration. Write it as 90s, 15m, 12h, 30d, 2w or 1y.")

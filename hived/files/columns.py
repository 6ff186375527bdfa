"""What a value means in the light of its column: the order of day and month, and words that stand for no value."""

import re
from collections import deque
from datetime import date
from functools import lru_cache
from typing import Any

from hived.domain.errors import InvalidArgument
from hived.files.records import field_named
from hived.files.text import Notes, Records
from hived.files.times import DATE_ORDERS, TimeReader

_TIMES = frozenset(("create_time", "write_time", "expire_time", "expiration_date"))
_NEVER_FREE_TEXT = _TIMES | {"importance", "ttl", "kind", "verification", "metadata"}
_NO_VALUE = frozenset(("n/a", "#n/a", "na", "nan", "nat", "null", "none", "-", "–", "—"))
_NUMERIC_DATE = re.compile(r"\s*(\d\d?[/.-]\d\d?[/.-]\d\d(?:\d\d)?)\b(.*)")
_MOST_HELD = 100_000


def by_column(records: Records, notes: Notes) -> Records:
    """14/03/2025 anywhere in a column makes its 02/04/2025 the second of April.

    Records wait, in order, behind one whose date is still open. A date that stays open is passed on as it was written.
    """
    orders: dict[str, set[str]] = {}  # Those that fit every date of a column so far.
    settled: set[str] = set()
    held: deque[tuple[str, dict[str, Any], dict[str, re.Match[str]]]] = deque()

    def days(name: str, written: re.Match[str]) -> set[date]:
        return {day for order, day in _readings(written[1]).items() if order in orders[name]}

    def released() -> tuple[str, dict[str, Any]]:
        place, record, dates = held.popleft()
        for name, written in dates.items():
            if len(meant := days(name, written)) == 1 and len({*_readings(written[1]).values()}) > 1:
                record[name] = f"{meant.pop():%Y/%m/%d}{written[2]}"
                settled.add(name)
                notes[f"Read the dates of {name!r} in the order {min(orders[name])}, which alone fits them all."] = None
        return place, record

    for place, record in records:
        dates = {}
        for name, value in record.items():
            if (field := field_named(name)) in _NEVER_FREE_TEXT and isinstance(value, str):
                if value.strip().lower() in _NO_VALUE:
                    record[name] = None
                elif field in _TIMES and (written := _NUMERIC_DATE.fullmatch(value)) and _readings(written[1]):
                    dates[name] = written
                    orders[name] = orders.get(name, {*DATE_ORDERS}) & _readings(written[1]).keys()
                    if name in settled and not orders[name]:
                        remedy = "Write them all one way, such as 2025-03-31."
                        raise InvalidArgument(
                            f"{place}: {name}: {value!r} has another order than those above. {remedy}"
                        )
        held.append((place, record, dates))
        while held and (len(held) > _MOST_HELD or all(len(days(*one)) < 2 for one in held[0][2].items())):
            yield released()
    while held:
        yield released()


@lru_cache(maxsize=4096)
def _readings(written: str) -> dict[str, date]:
    return {order: day for order in DATE_ORDERS for day in TimeReader(order).days(written)}

"""Reading the time that a question asks about."""

from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import pytest

from hived.domain.clock import from_datetime, to_datetime
from hived.domain.memory import ALWAYS, NEVER
from hived.recall.periods import period_in
from hived.recall.small_talk import is_vague, words_of

WEDNESDAY = datetime(2027, 1, 6, 12, tzinfo=UTC)


def read(question, now=WEDNESDAY, zone=UTC):
    return period_in(question, words_of(question), from_datetime(now), zone)


def shown(moment):
    return "" if moment in (ALWAYS, NEVER) else to_datetime(moment).strftime("%Y-%m-%d %H").removesuffix(" 00")


@pytest.mark.parametrize(
    ("question", "start", "end"),
    [
        ("what did we do today?", "2027-01-06", "2027-01-07"),
        ("Yesterday's deploy", "2027-01-05", "2027-01-06"),
        ("the day before yesterday", "2027-01-04", "2027-01-05"),
        ("what broke last night?", "2027-01-05 17", "2027-01-06 08"),
        ("what was fixed this week?", "2027-01-04", "2027-01-11"),
        ("outages last week", "2026-12-28", "2027-01-04"),
        ("the week before last", "2026-12-21", "2026-12-28"),
        ("last month", "2026-12-01", "2027-01-01"),
        ("last quarter", "2026-10-01", "2027-01-01"),
        ("last year", "2026-01-01", "2027-01-01"),
        ("any trouble over the weekend?", "2027-01-02", "2027-01-04"),
        ("in the last 3 days", "2027-01-03 12", "2027-01-07 12"),
        ("the past week", "2026-12-30 12", "2027-01-07 12"),
        ("in the last two hours", "2027-01-06 10", "2027-01-07 12"),
        ("two days ago", "2027-01-04", "2027-01-05"),
        ("a couple of months ago", "2026-11-01", "2026-12-01"),
        ("what did I say on Monday?", "2027-01-04", "2027-01-05"),
        ("last Wednesday", "2026-12-30", "2026-12-31"),
        ("on Monday last week", "2026-12-28", "2026-12-29"),
        ("since Monday", "2027-01-04", ""),
        ("what changed since November?", "2026-11-01", ""),
        ("what did we use before March 2026", "", "2026-03-01"),
        ("what did we fix in November?", "2026-11-01", "2026-12-01"),
        ("what was decided in May?", "2026-05-01", "2026-06-01"),
        ("last January", "2026-01-01", "2026-02-01"),
        ("what happened between October and November?", "2026-10-01", "2026-12-01"),
        ("incidents in Sept 2025", "2025-09-01", "2025-10-01"),
        ("what shipped in Q3?", "2026-07-01", "2026-10-01"),
        ("audits in 2025", "2025-01-01", "2026-01-01"),
        ("invoice run 2026-03-11", "2026-03-11", "2026-03-12"),
        ("from 2026-03-11 to 2026-03-14.", "2026-03-11", "2026-03-15"),
        ("on 11 March, 2025", "2025-03-11", "2025-03-12"),
        ("what failed on March 11th?", "2026-03-11", "2026-03-12"),
        ("what happened on the 2nd of January", "2027-01-02", "2027-01-03"),
        ("11.03.2026", "2026-03-11", "2026-03-12"),
        ("3/25/2026", "2026-03-25", "2026-03-26"),
    ],
)
def test_a_phrase_names_its_time(question, start, end):
    period = read(question)
    assert (shown(period.start), shown(period.end)) == (start, end)


@pytest.mark.parametrize(
    "question",
    [
        "How do I renew a certificate?",
        "May I restart it?",
        "Book a table for the team on Thursday evening",
        "I was told to reboot it next Friday",
        "Find a cottage for the last weekend of February",
        "2027-01-03 01:10:44 the lock was created",
        "2027-01-03T01:10:44Z failed",
        "Jan 04 11:02:17 web02 node: accept failed",
        "restore dump-2026-03-11.sql",
        "pull nginx:latest",
        "what happened on 03/11/2026",
        "what happened on 2026-02-31",
    ],
)
def test_what_names_no_past_time_selects_nothing(question):
    assert read(question) is None


def test_days_are_those_of_the_askers_zone():
    period = read("yesterday", zone=ZoneInfo("Pacific/Auckland"))  # It is already Thursday there.
    assert (shown(period.start), shown(period.end)) == ("2027-01-05 11", "2027-01-06 11")


def test_the_day_that_clocks_change_has_its_own_length():
    period = read("yesterday", datetime(2026, 3, 30, 12, tzinfo=UTC), ZoneInfo("Europe/Berlin"))
    assert (shown(period.start), shown(period.end)) == ("2026-03-28 23", "2026-03-29 22")


def test_the_latest_is_an_order_and_no_period():
    assert read("How did the most recent drill go?")[:3] == (ALWAYS, NEVER, True)


@pytest.mark.parametrize(
    ("question", "vague"),
    [
        ("What did we talk about yesterday?", True),
        ("anything new since Monday", True),
        ("summary of 30 Dec", True),
        ("what happened between 1 March and 3 March 2026?", True),
        ("what's the latest?", True),
        ("Which disk failed yesterday?", False),
    ],
)
def test_a_question_may_ask_about_nothing_but_its_time(question, vague):
    assert is_vague(words_of(read(question).rest)) == vague

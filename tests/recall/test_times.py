"""The time in a question selects or favours memories."""

from datetime import UTC, datetime

import pytest

from hived_client.errors import InvalidArgument
from tests.recall.fixes import contents

NOW = datetime(2025, 6, 11, 9, tzinfo=UTC)  # A Wednesday.
DIARY = {
    "tale": ("2025-02-03T10:00", "The importer crashed yesterday when its token ran out."),
    "drill-1": ("2025-04-02T10:00", "The failover drill took 14 minutes."),
    "drill-2": ("2025-05-07T10:00", "The failover drill took 9 minutes, and nobody was paged."),
    "drill-3": ("2025-06-04T10:00", "This time's failover drill was called off halfway."),
    "printer": ("2025-06-09T23:30", "Replaced the toner in the lobby printer."),
    "cert": ("2025-06-10T08:00", "Renewed the wildcard certificate."),
    "wiki": ("2025-06-10T15:00", "Moved the wiki to a larger disk."),
}
NAMES = {content: name for name, (_, content) in DIARY.items()}


@pytest.fixture(scope="module")
def ask(daemon):
    hive = daemon.new_org().client
    hive.remember_batch(
        [{"content": text, "create_time": datetime.fromisoformat(f"{time}Z")} for time, text in DIARY.values()]
    )
    return lambda question, **options: [NAMES[c] for c in contents(hive.recall(question, **{"now": NOW, **options}))]


@pytest.mark.parametrize(
    ("question", "names"),
    [
        ("what did we do yesterday?", ["wiki", "cert"]),
        ("anything new since Monday?", ["wiki", "cert", "printer"]),
        ("What happened last week?", ["drill-3"]),
        ("what happened on 2025-04-02", ["drill-1"]),
        ("what happened in March?", []),
        ("You are an SRE. Be brief.\n\nQuestion:\nHi! What did we do yesterday?", ["wiki", "cert"]),
        ("see you Monday", []),
    ],
)
def test_a_question_about_a_time_alone_gets_that_times_memories(ask, question, names):
    assert ask(question) == names


def test_a_time_filter_with_a_vague_question_does_too(ask):
    assert ask("what happened?", start_time=datetime(2025, 6, 10, tzinfo=UTC)) == ["wiki", "cert"]
    assert ask("a recipe for banana bread", start_time=datetime(2025, 6, 10, tzinfo=UTC)) == []


def test_days_are_those_of_the_time_zone(ask):
    assert ask("what did we do yesterday?", time_zone="Europe/Berlin") == ["wiki", "cert", "printer"]


@pytest.mark.parametrize(
    ("question", "first"),
    [
        ("how did the failover drill go in April?", "drill-1"),
        ("failover drill 2025-05-07", "drill-2"),
        ("how long did the most recent failover drill take?", "drill-3"),
        ("what's the latest?", "wiki"),
        ("the importer crashed yesterday, what now?", "tale"),
    ],
)
def test_a_time_beside_a_subject_favours_and_hides_nothing(ask, question, first):
    assert ask(question)[0] == first


def test_timestamps_in_a_log_select_nothing(ask):
    assert ask("2025-06-10 08:00:01 ERROR importer crashed: token ran out")[0] == "tale"


@pytest.mark.parametrize("now", [datetime(1, 1, 1, tzinfo=UTC), datetime(9999, 12, 31, 23, tzinfo=UTC)])
def test_a_clock_at_the_end_of_the_calendar_is_refused_by_name(ask, now):
    with pytest.raises(InvalidArgument, match="now"):
        ask("what happened today?", now=now, time_zone="America/Lima")


@pytest.mark.parametrize("time_zone", ["Mars/Olympus", "../../etc/passwd", "Europe", "a\0b"])
def test_an_unknown_zone_is_refused_by_name(ask, time_zone):
    with pytest.raises(InvalidArgument, match="time_zone"):
        ask("yesterday", time_zone=time_zone)

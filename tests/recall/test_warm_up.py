"""No call waits for a kernel to be compiled or read from its cache."""

from datetime import UTC, datetime

from tests.recall.fixes import FIXES
from tests.recall.test_follow_ups import NEW, OLD, QUESTION, dated
from tests.recall.test_prompts import PROMPT


def test_every_kernel_of_a_recall_is_ready_at_start_up(start_process):
    daemon = start_process(env={"NUMBA_DEBUG_CACHE": "1", "PYTHONUNBUFFERED": "1"})
    hive, at_start = daemon.operator.client, daemon.log.read_text().count("[cache]")
    hive.remember_batch([{"content": content, "agent": "ops", "session": "run"} for content in FIXES.values()])
    hive.remember_batch([dated(f"Shelf {n} holds box {n * 7}.", n, user="ana") for n in range(200)])
    old = hive.remember(OLD, importance=10, source_ref="shop", create_time=datetime(2025, 1, 1, tzinfo=UTC)).memory
    hive.remember(NEW)
    for question in (
        QUESTION,
        PROMPT.format("The disk is full."),
        "go on",
        "what happened last week?",
        "which shelf did we fill most recently?",
        "which certificate expired yesterday?",
        "certifcate expierd",
        "证书过期了",
    ):
        hive.recall(question, explain=True)
        hive.recall(question, user="ana", profile_budget=50, source_ref="shop", include_shared=True, strict=True)
    assert hive.call("ListLinks", {"id": old.id}).later
    assert daemon.log.read_text().count("[cache]") == at_start > 0

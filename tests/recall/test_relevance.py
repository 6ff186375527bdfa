"""The right memory is found, and an unrelated question finds nothing."""

import unicodedata
from datetime import UTC, datetime

import pytest

from tests.recall.fixes import FIXES, REWORDINGS, contents

UNRELATED = [
    "What is a good recipe for banana bread?",
    "Who won the 1998 World Cup?",
    "When did Caroline adopt her cat?",
    "the of and",
    "???",
]


def test_a_rewording_with_no_shared_word_beats_a_memory_that_shares_a_common_one(fixes):
    firsts = {name: contents(fixes.recall(question))[:1] for name, question in REWORDINGS.items()}
    assert all(first in ([], [FIXES[name]]) for name, first in firsts.items()), firsts
    assert firsts["disk"]
    assert sum(map(bool, firsts.values())) >= 8


def test_an_unrelated_question_comes_back_empty(fixes):
    for question in UNRELATED:
        reply = fixes.recall(question)
        assert (reply.payload, list(reply.memory_ids), reply.tokens) == ("", [], 0), question
        assert reply.empty_reason == "nothing_relevant"


def test_an_empty_organisation_has_nothing_relevant(hive):
    assert hive.recall("anything at all", explain=True).empty_reason == "nothing_relevant"


def test_a_payload_is_not_padded(fixes):
    assert contents(fixes.recall("renew the TLS certificate", budget=100_000)) == [FIXES["cert"]]


@pytest.mark.parametrize(
    ("question", "content"),
    [
        ("40P01", "Retry the whole transaction when PostgreSQL answers 40P01, and lock rows in id order."),
        (
            "/opt/billing/etc/rates.toml",
            "Tariffs are read once at start from /opt/billing/etc/rates.toml by the invoicer.",
        ),
        ("rates.toml", "Tariffs are read once at start from /opt/billing/etc/rates.toml by the invoicer."),
        ("maxSurgePods", "The rollout stalls on small clusters unless maxSurgePods is at least two."),
        ("surge pods", "The rollout stalls on small clusters unless maxSurgePods is at least two."),
        ("10.0.7.1", "The staging replica listens on 10.0.7.1:5432 behind the office firewall."),
        ("9f8b2c71", "Commit 9f8b2c71 introduced the regression in the thumbnail worker."),
    ],
)
def test_a_bare_code_path_or_identifier_is_found(fixes, question, content):
    fixes.remember(content)
    assert contents(fixes.recall(question))[0] == content


SCRIPTS = {
    "连接池": "昨天晚上数据库连接池耗尽，把上限调到五十以后恢复了。",
    "证书过期了怎么办": "网站的证书过期了，重新签发以后要重启网关。",
    "タイムアウト": "夜間のバッチがタイムアウトするので、制限時間を二倍にしました。",
    "인증서": "만료된 인증서를 갱신한 뒤 게이트웨이를 다시 시작했습니다.",
    "резервная копия": "Резервные копии хранятся тридцать дней на отдельном сервере.",
    "ฐานข้อมูล": "สำรองฐานข้อมูลทุกคืนเวลาตีสอง",
    unicodedata.normalize("NFD", "café"): "The café's till syncs at midnight.",
}


def test_words_in_any_script_are_found(fixes):
    fixes.remember_batch([{"content": content} for content in SCRIPTS.values()])
    for question, content in SCRIPTS.items():
        reply = fixes.recall(question, explain=True)
        assert contents(reply)[0] == content
        assert reply.explanation.candidates[0].coverage > 0.4


def test_a_script_that_the_model_cannot_read_does_not_make_everything_relevant(hive):
    results = hive.remember_batch([{"content": content} for content in SCRIPTS.values()]).results
    assert not any(result.similar for result in results)
    for question in ("我们周末去公园散步吧", "猫が好きです", "Мы любим свежий хлеб", "ฉันชอบแมว", "🙂🎉"):
        assert hive.recall(question).payload == "", question


@pytest.mark.parametrize(
    "text", ["<|endoftext|>", "[SEP] [CLS]", "nul\0byte", "error: foo(bar", "'); DROP TABLE x; --"]
)
def test_special_looking_text_is_plain_text(hive, text):
    content = f"The parser chokes on {text} in its input"
    assert hive.remember(content).memory.content == content
    assert contents(hive.recall(f"parser chokes on {text}")) == [content]
    assert hive.recall(text).tokens <= 1_500


def test_a_lone_surrogate_is_a_bad_request(org):
    for path, field in (("/v1/remember", "content"), ("/v1/recall", "q")):
        assert org.http("POST", path, content=f'{{"{field}": "a \\ud800 b"}}').status_code == 400


def test_the_end_of_a_long_memory_is_found_and_shown(fixes):
    filler = " ".join(f"Paragraph {n} of the handbook covers how meetings are minuted and filed." for n in range(70))
    needle = "The payroll exporter signs its files with the key in the Helsinki vault."
    stored = fixes.remember(f"{filler} {needle}").memory
    reply = fixes.recall("which key does the payroll exporter sign with?")
    assert list(reply.memory_ids).count(stored.id) == 1
    assert needle in reply.payload
    assert max(map(len, reply.payload.split("\n"))) <= 700
    assert reply.memories[0].content == stored.content


def routine(lines):
    return [
        f"2026-03-01T10:{n // 60 % 60:02}:{n % 60:02}Z INFO "
        + (
            f"GET /api/items/{n * 7} 200 in {n % 90} ms",
            f"worker {n % 8} picked up job {n:x}",
            f"heartbeat ok seq={n}",
        )[n % 3]
        for n in range(lines)
    ]


@pytest.mark.parametrize("place", [0, 200, 400])
@pytest.mark.parametrize("joint", ["\n", "\\n", " "])
def test_an_error_anywhere_in_a_pasted_log_finds_its_fix(fixes, place, joint):
    lines = routine(400)
    lines.insert(place, "2026-03-01T10:09:00Z ERROR accept() failed (24: Too many open files)")
    assert FIXES["fds"] in contents(fixes.recall(joint.join(lines)))[:2]


def test_the_last_of_many_different_errors_finds_its_fix(fixes):
    words = ["alpha", "bravo", "delta", "gamma", "kappa", "omega", "sigma", "theta", "zeta", "lima", "oscar", "tango"]
    noise = [f"ERROR plugin {one} could not greet {other}" for one in words for other in words]
    log = "\n".join([*routine(200), *noise, "FATAL x509: TLS certificate has expired"])
    assert FIXES["cert"] in contents(fixes.recall(log))


def test_a_neighbour_in_the_session_comes_with_its_match(hive):
    run = {"session": "run-1", "agent": "ci"}
    asked, answer = "Asked the vendor how to stop the licence server from hanging.", "They said to set it to 512."
    hive.remember_batch([{"content": asked, **run}, {"content": "Lunch is at noon.", "session": "run-2"}])
    hive.remember(answer, kind="decision", **run)
    assert contents(hive.recall("licence server hanging")) == [asked, answer]
    assert contents(hive.recall("licence server hanging", kinds=["learning"])) == [asked]


def test_explain_says_why_each_candidate_was_kept_or_cut(fixes):
    fixes.remember("The TLS certificate is renewed by certbot. " * 15, create_time=datetime(2020, 1, 1, tzinfo=UTC))
    reply = fixes.recall("renew the expired TLS certificate", budget=60, explain=True)
    explanation = reply.explanation
    assert (explanation.plan, explanation.searched > 30) == ("scan", True)
    assert set(explanation.stage_ms) == {"embed", "search", "pack"}
    assert [c.id for c in explanation.candidates if c.kept] == list(reply.memory_ids)
    assert {c.reason for c in explanation.candidates} >= {"relevant", "over_budget", "irrelevant"}
    assert explanation.candidates[0].relevance >= explanation.threshold
    assert not fixes.recall("renew the TLS certificate").HasField("explanation")

"""Questions as agents ask them: whole prompts, several parts, doubt, slips and keywords. All are model-written."""

import pytest

from tests.recall.fixes import FIXES, contents

PROMPT = """You are the operations agent of a company that runs PostgreSQL, Kafka and nginx on Kubernetes. You renew \
certificates, free disk space and fix flaky tests.

Ticket 8812, from a colleague
Good morning! I hope that you had a nice weekend. {} There is no rush.

Rules:
- Never restart the database without a backup.
- Report which commands you ran."""


def test_the_sentence_that_matters_is_found_among_boilerplate(fixes):
    assert contents(fixes.recall(PROMPT.format("Our newsletters keep landing in spam.")))[0] == FIXES["spam"]


def test_boilerplate_alone_matches_nothing(fixes):
    assert not fixes.recall(PROMPT.format("Which composer wrote the Goldberg Variations?")).payload


def test_each_part_of_a_question_gets_its_memory(fixes):
    question = "Why is mail rejected, how do I resolve a merge conflict, and what corrects clock drift?"
    firm = [memory.content for memory in fixes.recall(question).memories if not memory.follows]
    assert set(firm[:3]) == {FIXES["spam"], FIXES["merge"], FIXES["clock"]}


def test_a_fix_buried_in_a_long_memory_is_found_by_other_words(fixes):
    minutes = [
        "The meeting began late because the room had been booked twice over.",
        "We went through last month's open actions and closed all but two of them.",
        "Three people were on holiday, so the budget was carried over to next time.",
        "There was a long discussion of what the priorities for the autumn should be.",
        "The supplier has still not answered our letter about the new contract.",
        "The conference room speakers stopped humming once the amplifier was earthed.",
        "Two new colleagues introduced themselves and were given a round of applause.",
        "Everyone agreed that the handbook is out of date and needs a proper tidy.",
        "The staff survey came back mixed, with the canteen scoring worst of all.",
        "The summer party will be held by the river, if the weather allows it.",
        "We closed at noon, and the next meeting is on the first Tuesday of the month.",
    ]
    stored = fixes.remember(" ".join(minutes)).memory
    reply = fixes.recall("how to get rid of a buzzing noise in the audio", strict=True)
    assert reply.memory_ids[0] == stored.id
    assert " ".join(minutes[4:7]) in reply.payload


def test_a_close_match_is_a_maybe_unless_the_recall_is_strict(hive):
    hive.remember_batch([{"content": content} for content in FIXES.values()])
    reply = hive.recall(question := "newsletter signup", explain=True)
    assert 1 <= len(reply.memories) <= 3
    assert all(memory.maybe for memory in reply.memories)
    assert all(" maybe] " in line for line in reply.payload.splitlines())
    assert {c.reason for c in reply.explanation.candidates if c.kept} <= {"maybe", "later"}
    assert hive.recall(question, strict=True).empty_reason == "nothing_relevant"
    assert not any(memory.maybe for memory in hive.recall("renew the TLS certificate").memories)


@pytest.mark.parametrize("text", ["go on", "ok, thanks!", "yes, do it", "continue", "Looks good to me."])
def test_small_talk_is_empty_though_memories_have_its_words(hive, text):
    hive.remember_batch(
        [{"content": c} for c in ("Go on call on Fridays.", "Say thanks.", "Continue if it looks good.")]
    )
    assert not hive.recall(text).payload


@pytest.mark.parametrize(
    ("question", "content"),
    [
        ("kubernets ingres tiemout", "The Kubernetes ingress timeout is ninety seconds."),
        ("pyament gatewya", "The payment gateway settles at midnight."),
        ("zookeeper", "Ana knows the most about the lunch rota, the plants, parking and ZooKeeper."),
        ("IT", "Ask IT for a new badge."),
        ("C#", "The old tariff engine is in C#."),
        ("c41d9e", "Commit c41d9e07aa52b3f1 broke the search box."),
        ("c41d9e07aa", "Commit c41d9e07aa52b3f1 broke the search box."),
        ("c41d9e07aa52b3f1", "Commit c41d9e0 broke the search box."),
        ("01HZX3K9", "Job 01HZX3K9QW8RT5VB7NM2 is stuck."),
    ],
)
def test_a_slip_a_keyword_or_the_start_of_an_id_is_found(fixes, question, content):
    fixes.remember_batch([{"content": content}, {"content": "The codec is in C++."}])
    assert contents(fixes.recall(question, strict=True))[0] == content


def test_a_real_word_is_not_taken_for_a_slip(hive):
    hive.remember("Horse is the name of the build server.")
    assert not hive.recall("house", strict=True).payload


def test_an_entry_shows_its_project_unless_the_request_named_it(hive):
    stored = hive.remember("Deploys run from the shop branch.", agent="shop", source_ref="git/shop [eu]").memory
    date = stored.create_time.ToDatetime().date()
    unnamed, named = hive.recall("deploys"), hive.recall("deploys", source_ref="git/shop [eu]")
    assert unnamed.payload == f"[learning shop git/shop__eu_ {date}] {stored.content}"
    assert named.payload == f"[learning shop {date}] {stored.content}"
    assert hive.recall("deploys", source_ref="git/shop [eu]", budget=named.tokens).payload == named.payload

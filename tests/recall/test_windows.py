"""What a question is searched as. The prompts are model-written."""

import pytest

from hived.recall.question import MAX_BOILERPLATE, MAX_SENTENCES, windows
from hived.recall.small_talk import is_small_talk, words_of

TASK = "The nightly export stops at the customers table."


@pytest.mark.parametrize(
    "question",
    ["IT", "Why is the disk full?", "The disk is at 91%. Clean up what Docker isn't using.", "Never push to main?"],
)
def test_a_short_question_is_one_window(question):
    assert windows(question) == [question]


def test_each_part_of_a_question_is_a_window():
    assert windows("Redis: how do I flush it, which port is it on, and who owns it?").task == [
        "Redis: how do I flush it",
        "which port is it on",
        "who owns it?",
    ]


@pytest.mark.parametrize(
    "template",
    [
        "You are a database agent. You have a shell.\n\nTicket #4411, from support\nHello! {}\n\nRules:\n1. Ask first.",
        "You are a database agent. {}",
        "Act as an SRE. Be brief. {} Answer in three sentences.",
        "<system>You are Ada. Prefer small changes.</system>\n<task>{}</task>\n<format>Use Markdown tables.</format>",
        "# Role\nSenior data engineer at a bank.\n\n# Task\n{}\n\n# Output format\n\n- A summary\n- The commands",
        "I want you to act as a DBA.\nYou know PostgreSQL well.\nUser: \n{}\nThanks in advance!",
        "SETTING: You are an SRE.\n\nWe run Ceph.\n\nHere is your incident:\n\n{}\n\nFollow these rules:\n1. Ask.",
        "## Context\nThis is a data warehouse.\n\n## Issue\n{}\n\n## Instructions\n- Update the changelog.",
        "Role: analyst.\n--- Ticket #2231 | Plan: Pro ---\n{}\n\nWrite the reply. Mention any deadline. Be kind.",
        "Never guess. Always cite the runbook.\n\n{}\n\nRespond in JSON. Put the cause first.",
        "You are a careful engineer who looks after the data warehouse of a large\nretailer and its reports.\n\n{}",
    ],
)
def test_the_task_is_told_from_its_boilerplate(template):
    found = windows(template.format(TASK))
    assert found[: found.asked] == [TASK]
    assert found.boilerplate


def test_a_rule_inside_a_request_is_part_of_it():
    assert windows(f"{TASK}\nDo not restart the replica.").task == [TASK, "Do not restart the replica."]


def test_a_heading_that_states_the_task_is_kept():
    found = windows("You are a helpdesk agent.\n\nTicket 4411: VPN drops every hour\nIt began after the move.")
    assert "Ticket 4411: VPN drops every hour" in found.task + found.output


@pytest.mark.parametrize("rest", ["{}\n\nCustomer: Acme Ltd", "{}:\n$ export --all\nexit 137"])
def test_a_field_or_a_colon_does_not_hide_the_task(rest):
    assert windows("You are a database agent.\n\n" + rest.format(TASK[:-1])).task[0].startswith(TASK[:-1])


def test_two_prompts_share_the_windows_of_their_boilerplate():
    template = "You are a database agent. Work carefully.\n\nTask:\n{}\n\nGuidelines:\n- Ask before you drop a table."
    first, second = (set(windows(template.format(task))) for task in (TASK, "Add an index to orders."))
    assert second - first == {"Add an index to orders."}


def test_a_pasted_log_is_kept_apart_from_what_is_said_about_it():
    log = "2027-01-04 10:00:01 INFO started pid=7\n2027-01-04 10:00:02 ERROR bind(): address in use"
    found = windows(f"The service will not start.\n{log}")
    assert found.task == ["The service will not start."]
    assert found.output == ["INFO started pid=7\nERROR bind(): address in use", "ERROR bind(): address in use"]


def test_the_question_in_a_very_long_text_is_kept():
    filler = [f"Section {n} of the handbook covers how meetings are minuted and filed." for n in range(400)]
    found = windows(" ".join([*filler[:200], "Which key signs the payroll file?", *filler[200:]]))
    assert len(found) <= MAX_SENTENCES + MAX_BOILERPLATE
    assert any("payroll" in window for window in found.task)


@pytest.mark.parametrize("text", ["go on", "OK, thanks!", "yes please do it", "hmm, that works", "why?", "Danke", "🙂"])
def test_small_talk_has_no_subject(text):
    assert is_small_talk(words_of(text))


@pytest.mark.parametrize("text", ["IT", "Who am I?", "where do I work?", "go modules", "thanks, now the DNS"])
def test_a_short_question_is_no_small_talk(text):
    assert not is_small_talk(words_of(text))

"""Commands whose result is a payload. It alone goes to standard output, so that it can be piped into a prompt."""

from typing import Any

import click

from hived.cli.connection import connected
from hived.cli.options import budget_option, now_option, recall_user_option, selection_options, text_or_input, together
from hived.cli.output import counted, remark, show, table
from hived_client import Client
from hived_client.v1.memory_pb2 import Explanation, RecallResponse
from hived_client.v1.vault_pb2 import BuildContextResponse

_EMPTY = {"nothing_relevant": "No memory is relevant.", "budget_too_small": "No memory fits: raise --budget."}

_recall_options = together(
    click.argument("question", required=False),
    budget_option,
    click.option("-n", "--limit", type=int, help="The most entries for the payload."),
    recall_user_option,
    click.option("--profile-budget", type=int, help="Tokens for that user's chief memories, whatever the question."),
    click.option("--scope", help="org (the default), agent (only that agent's) or knowledge_base (only resolutions)."),
    click.option("-a", "--agent", help="Under scope agent, whose memories to search. Otherwise, whose to favour."),
    selection_options,
    click.option("--include-shared", is_flag=True, help="A project or agent filter also admits memories with none."),
    now_option,
    click.option("--time-zone", metavar="ZONE", help="Of the days that the question names.  [default: UTC]"),
    click.option("--strict", is_flag=True, help="Only firm matches, and no `maybe`."),
    click.option("--omit-critical", is_flag=True, help="Critical memories compete on relevance alone."),
    click.option("--explain", is_flag=True, help="Show why each candidate was kept or cut."),
)


@click.command()
@_recall_options
@connected
def recall(hive: Client, question: str | None, **fields: Any) -> None:
    """Print the memories that bear on a task.

    QUESTION may be a pasted log, and may come from standard input. When nothing is relevant, the output is empty.
    """
    _show_payload(hive.recall(text_or_input(question, errors="replace"), **fields))


@click.command()
@_recall_options
@click.option("--vault-budget", type=int, help="Take only the vaults' most relevant passages, within these tokens.")
@connected
def context(hive: Client, question: str | None, **fields: Any) -> None:
    """Recall, and add reference text from vaults."""
    reply = hive.build_context(text_or_input(question, errors="replace"), **fields)
    _show_payload(reply)
    if reply.vaults_omitted:
        remark(f"Left out: {counted(reply.vaults_omitted, 'vault', 'vaults')}.")


@click.command()
@click.argument("source_ref")
@budget_option
@recall_user_option
@click.option("--rules-budget", type=int, help="Tokens for standing rules and preferences, which come first.")
@connected
def resume(hive: Client, source_ref: str, **fields: Any) -> None:
    """Print a project's last handoff and latest memories."""
    _show_payload(hive.resume_handoff(source_ref, **fields))


def _show_payload(reply: RecallResponse | BuildContextResponse) -> None:
    show(reply, reply.payload)
    if reply.empty_reason:
        remark(_EMPTY.get(reply.empty_reason, reply.empty_reason))
    if reply.critical_omitted:
        remark(f"{counted(reply.critical_omitted, 'critical memory', 'critical memories')} did not fit.")
    if reply.HasField("explanation"):
        remark(_explain(reply.explanation))


def _explain(why: Explanation) -> str:
    rows = (
        ("kept" if c.kept else "cut", c.reason, f"{c.score:.2f}", f"{c.relevance:.2f}", c.tokens, c.id, c.entry)
        for c in why.candidates
    )
    stages = ", ".join(f"{stage} {ms:.2f}" for stage, ms in sorted(why.stage_ms.items()))
    return (
        f"\nSearched {why.searched:,} passages by {why.plan}; the best needed relevance {why.threshold:.2f}.\n"
        f"Milliseconds: {stages}.\n{table('result reason score relevance tokens id entry', rows)}"
    )

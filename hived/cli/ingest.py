"""`hived ingest`: hands a finished run's messages to the daemon, which extracts what is worth keeping."""

from typing import Any

import click

from hived.cli.connection import connected
from hived.cli.options import dry_run_option, encoding_option, file_argument, given, origin_options, placing, reading
from hived.cli.output import counted, remark, remark_on_masking, show, table
from hived.files.transcript import read_transcript
from hived_client import Client


@click.command()
@file_argument
@origin_options
@encoding_option
@dry_run_option
@connected
def ingest(hive: Client, file: str, encoding: str, dry_run: bool, **origin: Any) -> None:
    """Learn from the transcript of a finished run.

    FILE, or - for standard input, holds OpenAI or Anthropic messages: as a JSON array, as an object with
    `messages`, or one a line. The logs of Claude Code, Codex, OpenHands and SWE-agent are read as they are.
    """
    with reading(file) as source:
        run, places = read_transcript(source, encoding)
        with placing("messages", places):
            reply = hive.ingest_session(**run | given(origin), dry_run=dry_run)
    show(reply, table("id kind imp content", ((m.id, m.kind, m.importance, m.content) for m in reply.memories)))
    if reply.fallback_reason:
        remark(f"The operator's model failed, so the rules ran instead: {reply.fallback_reason}")
    if reply.omitted:
        remark(f"The run taught more than one ingest stores: the {reply.omitted:,} least important were left out.")
    remark_on_masking(reply.masked)
    stored = counted(len(reply.memories) - reply.duplicates)
    known = f"; {reply.duplicates:,} there already" if reply.duplicates else ""
    remark(f"{'Would store' if dry_run else 'Stored'} {stored}, extracted by {reply.extractor}{known}.")

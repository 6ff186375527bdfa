"""`hived ingest`: hands a run's messages, or a folder of past runs, to the daemon, which extracts what to keep."""

import os
import sys
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any

import click

from hived.cli.connection import Target, client_options
from hived.cli.options import dry_run_option, encoding_option, given, origin_options, placing, reading
from hived.cli.output import counted, json_option, remark, remark_on_masking, show, table
from hived.domain.errors import InvalidArgument
from hived.files.transcript import read_transcript, tool_names
from hived.hooks.project import project_of
from hived.hooks.rest import account_name
from hived_client import Client, HivedError
from hived_client.v1.session_pb2 import IngestSessionResponse

_LOG_ENDINGS = (".jsonl", ".json", ".traj", ".aider.chat.history.md")
# A subagent's log holds another agent's orders, and its result is in its parent's log.
_NO_LOGS = (".git", ".venv", "node_modules", "subagents")


@click.command()
@click.argument("path", type=click.Path(exists=True, allow_dash=True))
@origin_options
@click.option("--working-directory", metavar="DIR", help="Where the run worked, if its log does not say.")
@encoding_option
@dry_run_option
@json_option
@client_options
def ingest(target: Target, path: str, encoding: str, dry_run: bool, **options: Any) -> None:
    """Learn from a run's log, or from a folder of logs.

    PATH, or - for standard input, holds chat messages: as a JSON array, as an object with `messages`, or one a
    line. The logs of Claude Code, Codex, Gemini CLI, Cursor, Copilot CLI, Aider, OpenHands and SWE-agent are read
    as they are. In a folder, each log goes under the project that it worked in, unless --source-ref names one.
    """
    options = given(options) | {"dry_run": dry_run}
    hive = click.get_current_context().with_resource(target.connect())
    if not target.local_daemon():
        options["speaker"] = account_name()  # As the hooks do, so that one person's preferences are not everyone's.
    if path != "-" and Path(path).is_dir():
        replies = _ingest_folder(hive, Path(path), encoding, options)
    else:
        with reading(path) as source:
            run, places = read_transcript(source, encoding)
            replies = [_send(hive, run | options, places)]
    _report(replies, dry_run)


def _send(hive: Client, run: dict[str, Any], places: list[str]) -> IngestSessionResponse:
    if not tool_names(run["messages"])[0]:
        run.pop("speaker", None)  # Only a coding tool's log is known to be this person's own conversation.
    with placing("messages", places):
        return hive.ingest_session(**run)


def _ingest_folder(hive: Client, folder: Path, encoding: str, options: dict[str, Any]) -> list[IngestSessionResponse]:
    """Oldest first. A file that is no log, or is damaged, is named and does not stop the others."""
    logs = sorted(_logs_in(folder), key=lambda log: log.stat().st_mtime)
    replies, skipped, project = [], [], cache(project_of)
    on_terminal = sys.stderr.isatty()
    try:
        with click.progressbar(logs, label="Learning", file=sys.stderr, hidden=not on_terminal, show_pos=True) as bar:
            for number, log in enumerate(bar, 1):
                try:
                    with log.open("rb") as source:
                        run, places = read_transcript(source, encoding)
                    session, directory = tool_names(run["messages"])
                    directory = str(log.parent) if log.suffix == ".md" else directory
                    # The names that hooks give, so that a log that they have sent adds nothing.
                    names = given({"session": session or None, "source_ref": project(directory) if directory else None})
                    replies.append(_send(hive, names | run | options, places))
                except (InvalidArgument, OSError) as error:
                    skipped.append(f"Skipped {log}: {error}")
                if not on_terminal and number % 25 == 0:
                    remark(f"{number:,} of {len(logs):,} files done.")
    except HivedError as error:
        error.add_note(
            f"{counted(len(replies), 'log is', 'logs are')} done. Run the command again: it adds none twice."
        )
        raise
    finally:
        for line in skipped:
            remark(line)
    if not replies:
        raise InvalidArgument(f"{folder}: holds no log that could be read. Logs end in {', '.join(_LOG_ENDINGS)}.")
    return replies


def _logs_in(folder: Path) -> Iterator[Path]:
    for parent, folders, names in os.walk(folder):
        folders[:] = [name for name in folders if name not in _NO_LOGS]
        logs = (Path(parent, name) for name in names if name.lower().removesuffix(".gz").endswith(_LOG_ENDINGS))
        yield from filter(Path.is_file, logs)


def _report(replies: list[IngestSessionResponse], dry_run: bool) -> None:
    total = IngestSessionResponse()
    for reply in replies:
        total.MergeFrom(reply)
    for count in ("duplicates", "omitted", "messages_read", "withdrawn"):
        setattr(total, count, sum(getattr(reply, count) for reply in replies))
    total.masked[:] = sorted({*total.masked})
    total.notice = "" if total.messages_read else total.notice
    show(total, table("id kind imp content", ((m.id, m.kind, m.importance, m.content) for m in total.memories)))
    if total.notice:
        remark(total.notice)
    if total.fallback_reason:
        remark(f"The operator's model failed, so the rules ran instead: {total.fallback_reason}")
    if total.omitted:
        remark(f"The run taught more than one ingest stores: the {total.omitted:,} least important were left out.")
    remark_on_masking(total.masked)
    read = counted(total.messages_read, "message", "messages") + (f" in {len(replies):,} logs" if replies[1:] else "")
    stored = f"{'Would store' if dry_run else 'Stored'} {counted(len(total.memories) - total.duplicates)}"
    known = f"; {total.duplicates:,} there already" if total.duplicates else ""
    withdrawn = f"; {total.withdrawn:,} withdrawn" if total.withdrawn else ""
    remark(f"Read {read}. {stored}, extracted by {total.extractor}{known}{withdrawn}.")

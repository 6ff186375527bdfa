"""Commands that remove memories, and the one that brings back a pruned memory or a whole store."""

import sys
from pathlib import Path
from typing import Any

import click

from hived.cli.connection import Target, client_options, connected
from hived.cli.options import dry_run_option, filter_options, given
from hived.cli.output import counted, json_option, memory_details, memory_table, show, table
from hived.domain.errors import InvalidArgument
from hived.locations import default_data_dir
from hived_client import Client
from hived_client.v1.memory_pb2 import ForgetResponse


@click.command()
@click.argument("ids", nargs=-1, metavar="[ID]...")
@filter_options
@dry_run_option
@click.option("-y", "--yes", is_flag=True, help="Do not ask before forgetting by filter.")
@connected
def forget(hive: Client, ids: tuple[str, ...], dry_run: bool, yes: bool, **options: Any) -> None:
    """Remove memories, by id or by filter, with their history.

    This cannot be undone. The text leaves the disk at the next compaction.
    """
    filters = given(options)
    if bool(ids) == bool(filters):
        raise click.UsageError("Give either ids, or at least one filter such as --agent.")
    if ids:
        # Counting first means that one mistyped id removes nothing.
        counts = {id: hive.forget(id, dry_run=True).forgotten for id in ids}
        if dry_run:
            preview = (
                f"{table('id versions', counts.items())}\nWould forget these, and the versions that they replaced."
            )
            show({"memoryIds": [*counts]}, preview)
            return
        # Forgetting a version also forgets those before it, so older ones go first, while they can still be found.
        reply = ForgetResponse(
            forgotten=sum(hive.forget(id).forgotten for id in sorted(counts, key=counts.__getitem__))
        )
    else:
        if not (dry_run or yes) and sys.stdin.isatty():
            matching = hive.forget_many(dry_run=True, **filters)
            click.confirm(f"Forget {counted(matching.forgotten)} for good?", abort=True, err=True)
            filters["preview_token"] = matching.preview_token
        reply = hive.forget_many(dry_run=dry_run, **filters)
    show(reply, f"{'Would forget' if dry_run else 'Forgot'} {counted(reply.forgotten)}, counting each version.")


@click.command()
@dry_run_option
@connected
def prune(hive: Client, dry_run: bool) -> None:
    """Prune expired, unimportant and unused memories now.

    `hived list --state pruned` lists them, and `hived restore ID` brings one back.
    """
    reply = hive.prune(dry_run=dry_run)
    reasons = "".join(f"; {count:,} {reason}" for reason, count in sorted(reply.reasons.items()) if count)
    summary = f"{'Would prune' if dry_run else 'Pruned'} {counted(reply.pruned)}{reasons}."
    if reply.erased:
        summary += f" {'Would erase' if dry_run else 'Erased'} {counted(reply.erased)} that had lapsed."
    show(reply, f"{memory_table(reply.sample)}\n{summary}".lstrip())


@click.command()
@click.argument("what", metavar="ID|BACKUP")
@json_option
@client_options
def restore(target: Target, what: str) -> None:
    """Bring back a pruned memory, or a whole store from a backup.

    Given a memory's id, this makes it current again. Given a file from `hived backup`, it makes a store in
    --data-dir, which must hold none.
    """
    if Path(what).is_file():
        from hived.store import backup

        data_dir = target.data_dir or default_data_dir()
        backup.restore(Path(what), data_dir)
        show({"dataDir": str(data_dir)}, f"Restored. Serve it with `hived serve --data-dir {data_dir}`.")
        return
    if "." in what or "/" in what:
        raise InvalidArgument(f"{what} is neither a memory's id nor a backup file.")
    with target.connect() as hive:
        memory = hive.restore(what)
    show(memory, memory_details(memory))

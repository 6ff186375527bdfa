"""Commands about end users. `hived export --user` and `hived forget --user` give and erase one user's data."""

import click

from hived.cli.connection import connected
from hived.cli.options import dry_run_option
from hived.cli.output import counted, remark, show, table
from hived_client import Client


@click.group()
def users() -> None:
    """List end users, and move memories to them."""


@users.command("list")
@connected
def list_users(hive: Client) -> None:
    """List the users with the most memories."""
    stats = hive.get_stats()
    ranked = sorted(stats.users.items(), key=lambda item: (-item[1], item[0]))
    show({"users": dict(ranked), "userCount": stats.user_count}, table("user memories", ranked))
    if stats.user_count > len(ranked):
        remark(f"These are the largest of {stats.user_count:,}.")


@users.command()
@click.argument("source_refs", nargs=-1, metavar="[SOURCE_REF]...")
@click.option("--prefix", help="Move every source ref that starts with this. The rest of it is the user's name.")
@click.option("--all", "everything", is_flag=True, help="Move every source ref: none of them is a project.")
@dry_run_option
@connected
def move(hive: Client, source_refs: tuple[str, ...], prefix: str | None, everything: bool, dry_run: bool) -> None:
    """Move memories whose source ref names a user to that user.

    They keep their ids, dates and history, and lose the source ref. If the command is stopped, run it again.
    """
    if bool(source_refs) + bool(prefix) + everything != 1:
        raise click.UsageError("Give either source refs, or --prefix, or --all.")
    if not source_refs:
        states = ("current", "pruned", "superseded")
        found = {memory.source_ref for state in states for memory in hive.list(state=state, as_recalled=True)}
        source_refs = tuple(sorted(ref for ref in found if ref.startswith(prefix or "")))
    moves = {ref: user for ref in source_refs if (user := ref.removeprefix(prefix or "").strip())}
    people = counted(len({*moves.values()}), "user", "users")
    if dry_run:
        show({"users": moves}, f"{table('source_ref user', moves.items())}\nWould move memories to {people}.".lstrip())
        return
    moved = sum(hive.assign_user(ref, user).moved for ref, user in moves.items())
    show({"users": moves, "moved": moved}, f"Moved {counted(moved)} to {people}, counting each version.")

"""The options that several commands share. Each is named for its field in the API, and the daemon checks its value."""

import re
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime
from typing import IO, Any

import click

from hived.domain.errors import InvalidArgument
from hived.files.times import TimeReader, parse_duration

Decorator = Callable[[Callable[..., None]], Callable[..., None]]

KINDS = "resolution, command, context, learning, error, decision, handoff or preference"

# Far above the daemon's limits, so that for most oversized input the error comes from the daemon and names the limit.
_MAX_INPUT_BYTES = 1 << 20


def together(*decorators: Decorator) -> Decorator:
    def decorate(command: Callable[..., None]) -> Callable[..., None]:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return decorate


def given(options: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in options.items() if value not in (None, ())}


def text_or_input(text: str | None, errors: str = "surrogateescape") -> str:
    """An argument, or standard input where the argument is `-` or absent."""
    if text is None and sys.stdin.isatty():
        raise click.UsageError("Give the text as an argument, or on standard input.")
    if text not in (None, "-"):
        return text
    data = sys.stdin.buffer.read(_MAX_INPUT_BYTES + 1)
    if len(data) > _MAX_INPUT_BYTES:
        raise InvalidArgument("Standard input is over 1 MB. Send the part that matters, or see `hived import`.")
    return data.decode("utf-8-sig", errors).strip()


@contextmanager
def reading(file: str) -> Iterator[IO[bytes]]:
    """Opens a `file_argument`, and puts its name before any fault found in it."""
    try:
        with click.open_file(file, "rb") as source:
            yield source
    except InvalidArgument as error:
        name = "standard input" if file == "-" else file
        raise InvalidArgument(f"{name}: {error} Nothing was stored.") from None


@contextmanager
def placing(field: str, places: Sequence[str]) -> Iterator[None]:
    """Where the daemon refuses an item of a request's list, names the item's place in the file instead."""
    from hived_client import InvalidArgument as Refused

    try:
        yield
    except Refused as error:
        raise InvalidArgument(
            re.sub(rf"^{field}\[(\d+)\](?:\.|: )", lambda at: f"{places[int(at[1])]}: ", str(error))
        ) from None


def _moment(text: str) -> datetime:
    return TimeReader().read(text)


def _moment_or_age(text: str) -> datetime:
    try:
        return _moment(text)
    except ValueError as error:
        try:
            return datetime.now(UTC) - parse_duration(text)
        except (ValueError, OverflowError):
            raise error from None


def _metadata(_ctx: click.Context, _option: click.Parameter, items: tuple[str, ...]) -> dict[str, str] | None:
    if not all("=" in item for item in items):
        raise click.BadParameter("expected NAME=VALUE.")
    return dict(item.split("=", 1) for item in items) or None


def _user(_ctx: click.Context, _option: click.Parameter, user: str | None) -> str | None:
    if user is not None and not user.strip():
        raise click.BadParameter("is empty. Name the user, or leave it out.")  # A write would be shared with all.
    return user


def _encoding(name: str) -> str:
    try:
        "".encode(name)
    except LookupError:
        raise ValueError(f"no encoding is called {name!r}.") from None
    return name


file_argument = click.argument("file", type=click.Path(exists=True, dir_okay=False, allow_dash=True))
encoding_option = click.option(
    "--encoding", type=_encoding, default="utf-8", metavar="NAME", help="The file's, such as cp1252.  [default: utf-8]"
)
dry_run_option = click.option("--dry-run", is_flag=True, help="Say what would happen, and change nothing.")
budget_option = click.option("-b", "--budget", type=int, help="The most tokens for the payload.  [default: 1500]")
create_time_option = click.option("--created", "create_time", type=_moment, metavar="TIME", help="When it was stated.")

origin_options = together(
    click.option("-u", "--user", callback=_user, help="The end user that it is about."),
    click.option("-a", "--agent", help="The server or agent that it is about."),
    click.option("-s", "--source-ref", help="The project or job that it belongs to."),
    click.option("--session", help="The run or conversation that it came from."),
)
label_options = together(
    click.option("-k", "--kind", help=f"{KINDS}."),
    click.option(
        "-i", "--importance", type=click.IntRange(1, 10), metavar="N", help="10 is critical: every recall includes it."
    ),
    origin_options,
)
memory_options = together(
    label_options,
    click.option("--key", help="A later memory with the same key, user, agent and source ref supersedes it."),
    click.option("-m", "--metadata", multiple=True, callback=_metadata, metavar="NAME=VALUE", help="Repeats."),
    click.option("--verified/--assumed", default=None, help="Whether it was seen to be true. Shown in payloads."),
    click.option("--ttl", type=parse_duration, metavar="DURATION", help="How long it lasts, such as 90s, 12h or 30d."),
    click.option("--expires", "expire_time", type=_moment, metavar="TIME", help="When it disappears."),
)
metadata_filter_option = click.option(
    "-m", "--metadata", multiple=True, callback=_metadata, metavar="NAME=VALUE", help="Only those with it. Repeats."
)
user_filter_option = click.option("-u", "--user", help="Only this end user's.")
recall_user_option = click.option("-u", "--user", help="Also see this end user's memories.")
now_option = click.option("--now", type=_moment, metavar="TIME", help='What "yesterday" and the like count from.')
selection_options = together(
    metadata_filter_option,
    click.option("-s", "--source-ref", help="Only this project's."),
    click.option("-k", "--kind", "kinds", multiple=True, help=f"Only {KINDS}. Repeats."),
    click.option(
        "--since", "start_time", type=_moment_or_age, metavar="TIME", help="Only those written since: 2025-03-01, 7d."
    ),
    click.option("--until", "end_time", type=_moment_or_age, metavar="TIME", help="Only those written before."),
)
filter_options = together(
    user_filter_option,
    click.option("-a", "--agent", help="Only this agent's."),
    selection_options,
    click.option("--session", help="Only this run's."),
    click.option("--key", help="Only those with this key."),
    click.option("--min-importance", type=int, help="Only those at least this important."),
    click.option("--max-importance", type=int, help="Only those at most this important."),
    click.option("--contains", help="Only those that hold this text, in any case."),
)

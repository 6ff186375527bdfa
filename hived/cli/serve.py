"""`hived serve`, whose flags are made from the daemon's settings when they are first needed."""

from __future__ import annotations

from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, get_args, get_origin

import click

from hived.cli.options import given
from hived.domain.errors import InvalidArgument

if TYPE_CHECKING:
    from pydantic.fields import FieldInfo

    from hived.config import Settings

_METAVARS = {Path: "PATH", int: "INTEGER", float: "NUMBER"}


class SettingsCommand(click.Command):
    """A command with a flag for each setting. Secrets have none, because other users can read a command line."""

    def get_params(self, ctx: click.Context) -> list[click.Parameter]:
        return [*_flags(), *super().get_params(ctx)]

    def format_epilog(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Only in the environment"):
            formatter.write_dl([(_variable(name), field.description or "") for name, field in _fields(secret=True)])


def _fields(*, secret: bool) -> list[tuple[str, FieldInfo]]:
    from pydantic import SecretStr

    from hived.config import Settings

    # Secrets get no flag, since `ps` shows flags. --store has one, as its URL can leave the password out.
    secrets = {name for name, field in Settings.model_fields.items() if SecretStr in _types(field)} - {"store"}
    return [(name, field) for name, field in Settings.model_fields.items() if (name in secrets) == secret]


def _types(field: FieldInfo) -> tuple[Any, ...]:
    return (field.annotation, *get_args(field.annotation))


@cache
def _flags() -> list[click.Parameter]:
    return [_flag(name, field) for name, field in _fields(secret=False)]


def _flag(name: str, field: FieldInfo) -> click.Option:
    """A flag that only collects text: `Settings` holds the defaults, reads the environment and checks the values."""
    flag = _flag_name(name)
    default = field.get_default(call_default_factory=True)
    description = f"{field.description}  [default: {default}]" if default else field.description
    if field.annotation is bool:
        return click.Option([f"{flag}/--no-{flag[2:]}"], default=None, help=description)
    if get_origin(field.annotation) is Literal:
        return click.Option([flag], type=click.Choice(get_args(field.annotation)), help=description)
    metavar = next((_METAVARS[each] for each in _types(field) if each in _METAVARS), None)
    return click.Option([flag], multiple=get_origin(field.annotation) is list, metavar=metavar, help=description)


def _flag_name(name: str) -> str:
    return "--" + name.replace("_", "-")


def _variable(name: str) -> str:
    return f"HIVED_{name.upper()}"


def load_settings(flags: dict[str, Any]) -> Settings:
    from pydantic import ValidationError

    from hived.config import Settings

    try:
        return Settings(**given(flags))
    except ValidationError as error:
        first = error.errors()[0]
        where = "".join(f"{_flag_name(str(name))} ({_variable(str(name))}): " for name in first["loc"][:1])
        raise InvalidArgument(where + first["msg"].removeprefix("Value error, ")) from None


@click.command(cls=SettingsCommand)
def serve(**flags: Any) -> None:
    """Run the daemon.

    Each flag is also a variable: --data-dir is HIVED_DATA_DIR. SIGTERM or Ctrl-C finishes the calls in progress
    and stops it.
    """
    from hived.daemon.process import prepare_process

    prepare_process()
    settings = load_settings(flags)

    from hived.daemon.daemon import serve as run_daemon

    run_daemon(settings)

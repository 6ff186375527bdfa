"""The table of commands, each loaded when it is named, and the table from failures to exit codes."""

import os
from importlib import import_module
from typing import Any

import click

from hived.cli.output import printable, write_utf8
from hived.domain.errors import HivedError

# For each heading of the help: a command's name, and its MODULE:ATTRIBUTE in this package.
_SECTIONS = {
    "Run": {
        "serve": "serve:serve",
        "service": "service:service",
        "demo": "demo:demo",
        "doctor": "doctor:doctor",
        "mcp": "mcp:mcp",
        "relay": "relay:relay",
    },
    "Coding agents": {
        "hooks": "hooks:hooks",
        "hook": "hooks:hook",
    },
    "Remember and recall": {
        "remember": "memories:remember",
        "recall": "recall:recall",
        "context": "recall:context",
        "resume": "recall:resume",
        "ingest": "ingest:ingest",
    },
    "Manage memories": {
        "list": "memories:list_memories",
        "get": "memories:get",
        "history": "memories:history",
        "update": "memories:update",
        "forget": "removal:forget",
        "prune": "removal:prune",
        "restore": "removal:restore",
        "import": "transfer:import_file",
        "export": "transfer:export_file",
        "users": "users:users",
        "vault": "vaults:vault",
        "workspace": "workspaces:workspace",
    },
    "Administer": {
        "status": "admin:status",
        "stats": "admin:stats",
        "keys": "access:keys",
        "orgs": "access:orgs",
        "audit": "admin:audit",
        "settings": "admin:settings",
        "cache": "admin:cache",
        "backup": "admin:backup",
        "compact": "admin:compact",
        "store": "store:store",
    },
}
_COMMANDS = {name: place for section in _SECTIONS.values() for name, place in section.items()}

# By class name, which the daemon's errors and the client's share. 2 is also click's code for bad usage.
_EXIT_CODES = {
    "InvalidArgument": 2,
    "NotFound": 3,
    "Unauthenticated": 4,
    "PermissionDenied": 4,
    "Unavailable": 5,
    "Overloaded": 5,
    "DeadlineExceeded": 5,
    "AllowanceSpent": 6,
    "Conflict": 7,
}


class _Root(click.Group):
    def main(self, *args: Any, **kwargs: Any) -> Any:
        write_utf8()
        return super().main(*args, **kwargs)

    def list_commands(self, ctx: click.Context) -> list[str]:
        return [*_COMMANDS]

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _COMMANDS:
            # click suggests near names from here.
            self.commands = {name: click.Command(name) for name in _COMMANDS}
            return None
        module, _, attribute = _COMMANDS[cmd_name].partition(":")
        command: click.Command = getattr(import_module(f"hived.cli.{module}"), attribute)
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for heading, names in _SECTIONS.items():
            commands = {name.ljust(9): self.get_command(ctx, name) for name in names}
            with formatter.section(heading):
                formatter.write_dl([(name, each.get_short_help_str(100)) for name, each in commands.items() if each])

    def invoke(self, ctx: click.Context) -> Any:
        # gRPC's C core would repeat on standard error what the command reports in one line.
        os.environ.setdefault("GRPC_VERBOSITY", "NONE")
        from hived_client import HivedError as CallError

        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise  # click ends quietly when a reader such as `head` has had enough.
        except (HivedError, CallError, OSError, UnicodeError) as error:
            message = " ".join([str(error), *getattr(error, "__notes__", ())])
            click.echo(f"Error: {printable(message)}", err=True)
            ctx.exit(_EXIT_CODES.get(type(error).__name__, 1))


@click.group(cls=_Root, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(package_name="hived", message="%(prog)s %(version)s")
def main() -> None:
    """A memory daemon for fleets of AI agents.

    On the daemon's machine, commands find it and its key by themselves. Elsewhere, set HIVED_GRPC and HIVED_API_KEY.
    """

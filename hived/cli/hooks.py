"""`hived hooks` and `hived hook`: memory for coding agents."""

from pathlib import Path

import click

from hived.cli.output import json_option, remark, show
from hived.domain.errors import InvalidArgument
from hived.hooks import health, installing, rest
from hived.hooks.process import run_hook
from hived.hooks.project import project_of
from hived.hooks.tools import TOOLS
from hived.local_daemon import dialable, is_loopback

_tool_argument = click.argument("tool", type=click.Choice(list(TOOLS)))


@click.group()
def hooks() -> None:
    """Give Claude Code, Codex, Cursor or Gemini CLI a memory."""


@hooks.command()
@_tool_argument
@click.option(
    "--user",
    envvar="HIVED_USER",
    show_envvar=True,
    help="Keep all that the hooks learn under this user. By default only preferences are personal.",
)
@click.option(
    "--data-dir",
    type=click.Path(file_okay=False),
    envvar="HIVED_DATA_DIR",
    show_envvar=True,
    help="Find the daemon, and the key, from its data directory.",
)
def install(tool: str, user: str | None, data_dir: str | None) -> None:
    """Add hived's hooks to a tool's user settings.

    The hooks use the daemon on this machine. For another, set HIVED_URL and HIVED_API_KEY first: they are saved in a
    private file of hived's, not in the tool's settings.
    """
    if user is not None and not user.strip():
        raise InvalidArgument("--user is empty. Give a name, or leave it out.")
    given = {"HIVED_USER": user, "HIVED_DATA_DIR": data_dir}
    variables = rest.from_environment() | {name: value.strip() for name, value in given.items() if value}
    for name in variables.keys() & {"HIVED_DATA_DIR", "HIVED_CA_FILE"}:
        variables[name] = str(Path(variables[name]).absolute())
    if "HIVED_URL" not in variables and not is_loopback(dialable(variables.get("HIVED_GRPC", "localhost:0"))):
        raise InvalidArgument("HIVED_GRPC names another machine, and hooks call over HTTP. Set HIVED_URL too.")
    saved = installing.record_of(tool).get("variables", {})
    changed = installing.install(tool, rest.merged(saved, variables))
    file = TOOLS[tool].settings_file()
    remark(f"Added hived's hooks to {file}. New conversations use them." if changed else f"{file} has them already.")
    if changed and TOOLS[tool].after_installing:
        remark(TOOLS[tool].after_installing)
    result, detail = health.check(tool)
    if result != "ok":
        remark(detail)


@hooks.command()
@_tool_argument
def remove(tool: str) -> None:
    """Take hived's hooks out of a tool's user settings. The memories stay."""
    changed, file = installing.remove(tool), TOOLS[tool].settings_file()
    health.forget_outcomes(tool)
    remark(f"Removed hived's hooks from {file}." if changed else f"{file} has no hooks of hived's.")


@hooks.command()
@json_option
def status() -> None:
    """Say whether the installed hooks work."""
    findings = {name: check() for name, check in health.hook_checks().items()}
    checks = [{"name": name, "result": result, "detail": detail} for name, (result, detail) in findings.items()]
    lines = "\n".join("{result:<4}  {name}  {detail}".format(**each) for each in checks)
    show({"checks": checks}, lines or "No hooks are installed.")


@hooks.command()
@click.argument("folder", type=click.Path(exists=True, file_okay=False), default=".")
@json_option
def project(folder: str) -> None:
    """Print the source_ref under which hooks keep a folder's memories."""
    name = project_of(folder)
    show({"sourceRef": name}, name)


@click.command()
@_tool_argument
def hook(tool: str) -> None:
    """Answer a coding tool's event. The tool runs this.

    The event comes on standard input, and the answer goes to standard output. It always exits with 0.
    """
    run_hook(tool)

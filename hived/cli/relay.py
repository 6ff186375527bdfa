"""`hived relay`."""

from pathlib import Path

import click

from hived.domain.errors import InvalidArgument
from hived.locations import default_data_dir

_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)


@click.command(context_settings={"auto_envvar_prefix": "HIVED_RELAY", "show_default": True})
@click.option(
    "--data-dir",
    type=click.Path(file_okay=False, path_type=Path),
    default=default_data_dir().with_name("hived-relay"),
    help="Where the mailboxes and relay.key live.",
)
@click.option("--http", metavar="HOST:PORT", default="127.0.0.1:7422", help="Port 0 takes a free one.")
@click.option("--tls-cert", type=_FILE, help="A PEM certificate chain.")
@click.option("--tls-key", type=_FILE, help="The certificate's PEM private key.")
@click.option("--trusted-network", is_flag=True, help="Allow a bind beyond loopback without TLS.")
@click.option("--max-workspaces", type=click.IntRange(0), default=100, help="How many mailboxes it keeps.")
@click.option("--workspace-mib", type=click.IntRange(1, 64), default=16, help="The quota of each.")
def relay(
    data_dir: Path,
    http: str,
    tls_cert: Path | None,
    tls_key: Path | None,
    trusted_network: bool,
    max_workspaces: int,
    workspace_mib: int,
) -> None:
    """Run a relay for workspaces' encrypted events.

    Each flag is also a variable: --data-dir is HIVED_RELAY_DATA_DIR.
    """
    from hived.config import MIB, check_exposure
    from hived.server.relay import serve
    from hived.workspaces.mailboxes import Quotas

    try:
        check_exposure(http, tls_cert, tls_key, trusted_network)
    except ValueError as error:
        raise InvalidArgument(str(error)) from None
    serve(data_dir, http, Quotas(max_workspaces, workspace_mib * MIB), tls_cert, tls_key)

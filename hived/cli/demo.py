"""`hived demo`: a real daemon on a temporary directory, gone again when the command ends."""

import time

import click

from hived.cli.temporary_daemon import temporary_daemon

_MEMORIES = [
    ("resolution", "web-01", "nginx returned 502 because php-fpm ran out of workers; raising pm.max_children fixed it"),
    ("context", "db-01", "PostgreSQL 16 listens on port 5433 and keeps its data in /srv/pg"),
    ("command", "ci", "Free disk space on a runner with: docker system prune -af --filter until=72h"),
    ("decision", "", "Releases are frozen from Friday noon until Monday morning"),
    ("error", "mail-01", "certbot renew fails while the firewall blocks port 80"),
]
_QUESTIONS = {
    "A reworded question": "the site shows a bad gateway error and PHP seems overloaded, what helped last time?",
    "An unrelated question": "how long should sourdough rise before baking?",
}


@click.command()
def demo() -> None:
    """Try hived on a temporary daemon."""
    click.secho("Starting a daemon on a temporary directory (the first run downloads the model)", bold=True)
    with temporary_daemon() as hive:
        status = hive.get_status()
        click.echo(f"  gRPC at {hive.address}; {status.model} on {status.device} ({status.graph})")
        click.secho(f"\nRemembering {len(_MEMORIES)} things", bold=True)
        for kind, agent, content in _MEMORIES:
            hive.remember(content, kind=kind, agent=agent)
            click.echo(f"  {kind:<10}  {agent or '-':<7}  {content}")
        for title, question in _QUESTIONS.items():
            click.secho(f"\n{title}: {question}", bold=True)
            start = time.perf_counter()
            reply = hive.recall(question)
            elapsed_ms = 1000 * (time.perf_counter() - start)
            for line in reply.payload.splitlines() or [f"(empty: {reply.empty_reason})"]:
                click.secho(f"  {line}", fg="green" if reply.payload else "yellow")
            click.echo(f"  {reply.tokens} tokens in {elapsed_ms:.1f} ms")
    click.echo("\nStopped, and nothing was kept. Next: `hived serve`, then `hived remember` and `hived recall`.")

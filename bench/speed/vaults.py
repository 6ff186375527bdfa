"""What vaults cost: BuildContext beside Recall for one caller, and adding, refreshing and reloading a folder."""

import statistics
import tempfile
import time
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import click
from rich import box
from rich.console import Console
from rich.table import Table

from bench.harness.daemon import hived_daemon, load_memories
from bench.harness.statements import make_questions, read_statements
from hived_client import Client

_VAULT_BUDGET = 500
_STATEMENTS_A_SECTION, _SECTIONS_A_NOTE = 2, 2


@click.command(help=__doc__, context_settings={"show_default": True})
@click.argument("data_dir", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--memories", default=3_000, type=click.IntRange(min=100), help="How many statements to remember.")
@click.option("--notes", default=1_000, type=click.IntRange(min=100), help="Notes in the folder, of two passages each.")
@click.option("--questions", default=300, type=click.IntRange(min=10), help="Questions for each kind of call.")
def main(data_dir: Path, memories: int, notes: int, questions: int) -> None:
    statements = read_statements(data_dir, memories + notes * _STATEMENTS_A_SECTION * _SECTIONS_A_NOTE)
    steps = Table(f"A folder of {notes:,} notes", "Seconds", box=box.MARKDOWN)
    with tempfile.TemporaryDirectory() as scratch:
        root = Path(scratch) / "root"
        _write_notes(root / "notes", statements[memories:])
        daemon = partial(hived_daemon, Path(scratch) / "data", "--vault-root", f"default={root}")

        def step(name: str, work: Callable[[], object]) -> None:
            steps.add_row(name, f"{_seconds(work):.2f}")

        with daemon() as server, server.client() as client:
            load_memories(client, statements[:memories])
            step("Add, until ready", lambda: _add(client, root / "notes"))
            folder = client.list_vaults().vaults[0].id
            # Two more sources, so that the plain section has its full three of 6,000 characters.
            for name in ("second", "third"):
                _write_notes(root / name, statements[:200])
                _add(client, root / name)
            calls = _compare(client, make_questions(statements, 3 * questions))
            step("Refresh, nothing changed", lambda: client.preview_vault(folder))
            (root / "notes/0.md").write_text("An edited note.")
            step("Refresh, one note changed", lambda: client.preview_vault(folder))
        with daemon() as server, server.client() as client:
            client.recall("warm up")
            step("First vault_budget after a restart", lambda: client.build_context("a", vault_budget=_VAULT_BUDGET))
    Console(width=120).print(calls, steps)


def _write_notes(folder: Path, statements: Sequence[str]) -> None:
    folder.mkdir(parents=True)
    for number, start in enumerate(range(0, len(statements), _STATEMENTS_A_SECTION)):
        with (folder / f"{number // _SECTIONS_A_NOTE}.md").open("a", encoding="utf-8") as note:
            body = "\n\n".join(statements[start : start + _STATEMENTS_A_SECTION])
            note.write(f"## Part {number % _SECTIONS_A_NOTE + 1}\n{body}\n\n")


def _add(client: Client, folder: Path) -> None:
    vault = client.add_vault("folder", str(folder)).vault
    while vault.status == "pending":
        time.sleep(0.05)
        vault = client.list_vaults().vaults[-1]
    if vault.status != "ready":
        raise SystemExit(f"{folder} was not indexed: {vault.error}")


def _compare(client: Client, questions: list[str]) -> Table:
    """The calls take turns, so that the machine's drift falls on all alike."""
    calls: dict[str, Callable[[str], object]] = {
        "Recall": client.recall,
        "BuildContext": client.build_context,
        f"BuildContext, vault_budget {_VAULT_BUDGET}": partial(client.build_context, vault_budget=_VAULT_BUDGET),
    }
    table = Table("Call", "Question", "p50 (ms)", "p90 (ms)", "p50 over Recall's", box=box.MARKDOWN)
    for asked in ("new", "asked before"):
        times: dict[str, list[float]] = {name: [] for name in calls}
        for start in range(0, len(questions), len(calls)):
            for (name, call), question in zip(calls.items(), questions[start:], strict=False):
                times[name].append(1000 * _seconds(partial(call, question)))
        for name, taken in times.items():
            p50, p90 = statistics.median(taken), statistics.quantiles(taken, n=10)[-1]
            table.add_row(name, asked, f"{p50:.2f}", f"{p90:.2f}", f"{p50 / statistics.median(times['Recall']):.2f}")
    return table


def _seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


if __name__ == "__main__":
    main()

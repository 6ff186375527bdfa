"""A comparison's results as a table and a chart. `python -m bench.report RESULTS.json` draws them again."""

import json
import sys
from pathlib import Path
from typing import Any

import matplotlib
from matplotlib.figure import Figure
from rich import box
from rich.console import Console
from rich.table import Table

NAMES = {"hived": "hived", "chroma": "Chroma", "lancedb": "LanceDB"}
_COLOURS = {"hived": "#d98a00", "chroma": "#5b6b7f", "lancedb": "#aab4c0"}
_ROWS = {
    "p50_ms": "One caller, p50 (ms)",
    "p99_ms": "One caller, p99 (ms)",
    "cached_p50_ms": "Embedding cached, p50 (ms)",
    "rest_p50_ms": "Over REST, p50 (ms)",
    "rest_cached_p50_ms": "Over REST, embedding cached, p50 (ms)",
    "saturated_per_s": "Saturated (recalls/s)",
    "batched_per_s": "RecallBatch (recalls/s)",
    "cpu_ms": "CPU a recall, caller included (ms)",
    "import_per_s": "Bulk import (memories/s)",
    "idle_p99_ms": "Just before an import, p99 (ms)",
    "importing_p50_ms": "During an import, p50 (ms)",
    "importing_p99_ms": "During an import, p99 (ms)",
    "restart_s": "Restart to first recall (s)",
    "empty_mib": "Resident when empty (MiB)",
    "resident_mib": "Resident (MiB)",
    "payload_chars": "Mean payload (characters)",
    "empty_share": "Share of empty payloads",
}
_CHARTED = ("p50_ms", "saturated_per_s", "import_per_s")


def print_tables(results: dict[str, Any]) -> None:
    for size, systems in results["sizes"].items():
        columns = (f"{int(size):,} memories", *(NAMES[system] for system in systems), "hived's lead")
        table = Table(*columns, box=box.MARKDOWN)
        for key, label in _ROWS.items():
            if any(key in figures for figures in systems.values()):
                cells = [_number(figures[key]) if key in figures else "" for figures in systems.values()]
                table.add_row(label, *cells, _lead(key, systems))
        Console(width=120).print(table)


def draw_chart(results: dict[str, Any], path: Path) -> None:
    sizes = results["sizes"]
    systems = list(next(iter(sizes.values())))
    keys = [key for key in _CHARTED if all(key in figures for size in sizes.values() for figures in size.values())]
    figure = Figure(figsize=(4.2 * len(keys), 3.4), layout="constrained")
    width = 0.84 / len(systems)
    for key, axes in zip(keys, figure.subplots(1, len(keys)), strict=True):
        for index, system in enumerate(systems):
            values = [size[system][key] for size in sizes.values()]
            places = [place + width * (index + 0.5) - 0.42 for place in range(len(sizes))]
            bars = axes.bar(places, values, width * 0.92, color=_COLOURS[system], label=NAMES[system])
            axes.bar_label(bars, [_number(value) for value in values], fontsize=8, padding=2)
        axes.set_title(f"{_ROWS[key]}\n{'higher' if key.endswith('per_s') else 'lower'} is better", fontsize=10)
        axes.set_xticks(range(len(sizes)), [f"{int(size):,}" for size in sizes])
        axes.set(xlabel="memories", yticks=[])
        axes.margins(y=0.1)
        axes.spines[["top", "right", "left"]].set_visible(False)
    figure.legend(*axes.get_legend_handles_labels(), loc="outside lower center", ncols=len(systems), frameon=False)
    with matplotlib.rc_context({"svg.hashsalt": "hived"}):
        figure.savefig(path, metadata={"Date": None})


def _lead(key: str, systems: dict[str, dict[str, float]]) -> str:
    """How many times better hived is than the better peer. The peers have no embedding cache."""
    peer_key = "p50_ms" if key in ("cached_p50_ms", "rest_p50_ms", "rest_cached_p50_ms") else key
    ours = systems.get("hived", {}).get(key)
    peers = [figures[peer_key] for system, figures in systems.items() if system != "hived" and peer_key in figures]
    if not ours or not peers or key in ("payload_chars", "empty_share"):
        return ""
    return f"{ours / max(peers) if key.endswith('per_s') else min(peers) / ours:.2f}x"


def _number(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.1f}" if value >= 10 else f"{value:.2f}"


if __name__ == "__main__":
    source = Path(sys.argv[1])
    print_tables(saved := json.loads(source.read_text()))
    draw_chart(saved, source.with_suffix(".svg"))

"""A comparison's results as a table and a chart. `python -m bench.compare.report RESULTS.json` draws them again."""

import json
import sys
from pathlib import Path
from typing import Any

import matplotlib
from matplotlib.figure import Figure
from rich import box
from rich.console import Console
from rich.table import Table

NAMES = {
    "hived": "hived",
    "workers": "hived, a worker a core",
    "released": "Released",
    "chroma": "Chroma",
    "lancedb": "LanceDB",
}
_COLOURS = {"hived": "#d98a00", "chroma": "#5b6b7f", "lancedb": "#aab4c0"}
_ROWS = {
    "alone_p50_ms": "One caller, p50 (ms)",
    "alone_p99_ms": "One caller, p99 (ms)",
    "stub_p50_ms": "Through a plain stub, p50 (ms)",
    "rest_p50_ms": "Over REST, p50 (ms)",
    "cached_p50_ms": "Embedding cached, p50 (ms)",
    "filtered_p50_ms": "In one of 20 projects, p50 (ms)",
    "prompt_p50_ms": "A bug report, p50 (ms)",
    "trace_p50_ms": "A report with a trace, p50 (ms)",
    "saturated_per_s": "Saturated (recalls/s)",
    "stub_per_s": "Saturated, through a plain stub (recalls/s)",
    "batched_per_s": "RecallBatch (recalls/s)",
    "cached_per_s": "Saturated, embedding cached (recalls/s)",
    "cached_batched_per_s": "RecallBatch, embedding cached (recalls/s)",
    "cpu_ms": "CPU a recall, caller included (ms)",
    "write_p50_ms": "One write, p50 (ms)",
    "import_per_s": "Bulk import (memories/s)",
    "idle_p99_ms": "Just before an import, p99 (ms)",
    "importing_p99_ms": "During an import, p99 (ms)",
    "restart_s": "Restart to first recall (s)",
    "resident_mib": "Resident (MiB)",
    "payload_chars": "Mean payload (characters)",
}
# The peers have one way in and no embedding cache, so these figures are set beside their plain ones.
_PEERS_FIGURE = {
    **dict.fromkeys(("stub_p50_ms", "rest_p50_ms", "cached_p50_ms"), "alone_p50_ms"),
    **dict.fromkeys(("stub_per_s", "batched_per_s"), "saturated_per_s"),
}
_CHARTED = ("alone_p50_ms", "saturated_per_s", "import_per_s")


def print_tables(results: dict[str, Any]) -> None:
    for size, systems in results["sizes"].items():
        columns = (f"{int(size):,} memories", *(NAMES[system] for system in systems), "hived's lead")
        table = Table(*columns, box=box.MARKDOWN)
        for key, label in _ROWS.items():
            if any(key in figures for figures in systems.values()):
                cells = [_number(figures[key]) if key in figures else "" for figures in systems.values()]
                table.add_row(label, *cells, _lead(key, systems))
        Console(width=140).print(table)


def draw_chart(results: dict[str, Any], path: Path) -> None:
    sizes = results["sizes"]
    systems = [system for system in next(iter(sizes.values())) if system in _COLOURS]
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
    """How many times better hived, with its default settings, is than the better peer."""
    peer_key, ours = _PEERS_FIGURE.get(key, key), systems.get("hived", {}).get(key)
    peers = [systems[peer][peer_key] for peer in ("chroma", "lancedb") if peer_key in systems.get(peer, {})]
    if not ours or not peers or key == "payload_chars":
        return ""
    return f"{ours / max(peers) if key.endswith('per_s') else min(peers) / ours:.2f}x"


def _number(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.1f}" if value >= 10 else f"{value:.2f}"


if __name__ == "__main__":
    source = Path(sys.argv[1])
    print_tables(saved := json.loads(source.read_text()))
    draw_chart(saved, source.with_suffix(".svg"))

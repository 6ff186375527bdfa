"""Times each call at a usual size and at ten times that, and fails if its cost grows much faster than its input."""

import itertools
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import click

from bench.harness.daemon import hived_daemon
from hived_client import Client

Prepared = Callable[[], object]

_ALLOWED_GROWTH = 20
_numbers = itertools.count()


def _lines(count: int) -> list[str]:
    return [f"Job {next(_numbers)} failed on its disk." for _ in range(count)]


def _text(chars: int) -> str:
    return "\n".join(_lines(chars // 25))[:chars]


def _batch(hive: Client, count: int, **fields: str) -> Prepared:
    return partial(hive.remember_batch, [{"content": line, **fields} for line in _lines(count)])


def _superseding(hive: Client, count: int) -> Prepared:
    old = [result.memory.id for result in hive.remember_batch({"content": line} for line in _lines(count)).results]
    new = [{"content": line, "supersedes": id} for line, id in zip(_lines(count), old, strict=True)]
    return partial(hive.remember_batch, new)


def _after_a_batch(call: Callable[[Client], object], **fields: str) -> Callable[[Client, int], Prepared]:
    def prepare(hive: Client, count: int) -> Prepared:
        _batch(hive, count, agent="a", **fields)()
        return partial(call, hive)

    return prepare


def _run(hive: Client, steps: int) -> Prepared:
    messages: list[dict[str, object]] = [{"role": "user", "content": "The build fails."}]
    for id, line in enumerate(_lines(steps)):
        call = {"type": "tool_use", "id": str(id), "name": "bash", "input": {"command": f"make part{id}"}}
        result = {"type": "tool_result", "tool_use_id": str(id), "content": f"error: {line}"}
        messages += [{"role": "assistant", "content": [call]}, {"role": "user", "content": [result]}]
    return partial(hive.ingest_session, messages)


# The usual size, and what makes the call ready.
_CALLS: dict[str, tuple[int, Callable[[Client, int], Prepared]]] = {
    "Remember, by characters": (3_200, lambda hive, size: partial(hive.remember, _text(size))),
    "Recall, by characters": (6_400, lambda hive, size: partial(hive.recall, _text(size))),
    "RecallBatch, by questions": (25, lambda hive, size: partial(hive.recall_batch, _lines(size))),
    "RememberBatch, by memories": (100, _batch),
    "RememberBatch under one key": (100, partial(_batch, key="k")),
    "RememberBatch that supersedes": (100, _superseding),
    "Export, by memories": (100, _after_a_batch(lambda hive: list(hive.export_memories()))),
    "ForgetMany, by memories": (100, _after_a_batch(lambda hive: hive.forget_many(agent="a"))),
    "Forget, by versions": (100, _after_a_batch(lambda hive: hive.forget(next(iter(hive.list())).id), key="k")),
    "IngestSession, by steps": (500, _run),
}


@click.command(help=__doc__)
def main() -> None:
    steep = []
    with tempfile.TemporaryDirectory() as work, hived_daemon(Path(work, "data")) as server, server.client() as operator:

        def milliseconds(prepare: Callable[[Client, int], Prepared], size: int) -> float:
            call = prepare(operator.with_options(api_key=operator.create_org(f"o{next(_numbers)}").api_key), size)
            started = time.perf_counter()
            call()
            return 1000 * (time.perf_counter() - started)

        for name, (size, prepare) in _CALLS.items():
            small, large = (min(milliseconds(prepare, each) for _ in range(2)) for each in (size, 10 * size))
            click.echo(
                f"{name:30} {size:6,}: {small:6.1f} ms {10 * size:7,}: {large:7.1f} ms  {large / small:4.1f} times"
            )
            steep += [name] if large > _ALLOWED_GROWTH * small else []
    if steep:
        raise click.ClickException(f"These grow faster than their input: {'; '.join(steep)}.")


if __name__ == "__main__":
    main()

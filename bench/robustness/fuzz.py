"""Feeds hived's own parsers seeded nonsense, and fails if one crashes or its cost grows faster than its input.

A text is made of the fragments that the parsers look for. To find regular expressions that blow up, a short run of
them is repeated to the usual size and to ten times that.
"""

import io
import random
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial

import click

from hived.domain.errors import InvalidArgument
from hived.domain.masking import mask
from hived.domain.memory import Memory
from hived.files.formats import READERS
from hived.files.records import RecordReader
from hived.files.text import read_lines
from hived.files.times import TimeReader
from hived.index.words import terms
from hived.payload.passages import split
from hived.recall.question import windows
from hived.runs import reading
from hived.vaults.access import Access
from hived.vaults.sources.kinds import default_label, locate

_PLAIN = r"""a Z 0 9 _ - . / : @ = ; , & | $ # % * + ? ! ~ ^ < > ( ) [ ] { } " ' ` \ \n .. :// %2e %ff 00 ab aB A1 --"""
_WORDS = """password token secret api_key Bearer Authorization: -u -p curl mysql sudo ssh git sed cat echo cd EOF <<
$( && ``` --- ## 1. - [x] error Error: failed Traceback File line passed fixed because the always never remember
https:// postgres:// host.example github.com blob main AKIA ghp_ sk- eyJ -----BEGIN PRIVATE KEY----- content kind
create_time metadata ttl importance 2024-03-15 10:30:00 Z 1e999 NaN null {"content": "results": <a> </a> <result>"""
_ODD = [*" \n\r\t\0é\u0301ßİﷺ磁ーก😀\u200d\u2028\ufeff٣²", "  ", "\n\n", "\x1b[1m", "e\u0301", "\u0301\u0316"]
_FRAGMENTS = (_PLAIN.split(), _WORDS.split(), _ODD, [" ", "\n"])

USUAL_CHARS = 3_000
_ALLOWED_GROWTH = 25
_TOO_QUICK_TO_JUDGE_S = 0.02


def _transcript(place: str, text: str) -> object:
    said = {"task": "The build fails.", "command": "make", "output": "error: no rule", "answer": "Done."} | {
        place: text
    }

    def step(command: str, output: str) -> list[dict[str, object]]:
        call = {"type": "tool_use", "id": "1", "name": "bash", "input": {"command": command}}
        result = {"type": "tool_result", "tool_use_id": "1", "content": output}
        return [{"role": "assistant", "content": [call]}, {"role": "user", "content": [result]}]

    steps = [*step("make", said["output"]), *step(said["command"], ""), *step("touch a.h", ""), *step("make", "ok")]
    ends = {"role": "user", "content": said["task"]}, {"role": "assistant", "content": said["answer"]}
    return reading.read([ends[0], *steps, ends[1]], for_model=True)


def _import(format: str, opening: str, text: str) -> object:
    reader, file = RecordReader(TimeReader(), {}, None), io.BytesIO(f"{opening}{text}".encode())
    return [reader.read(*record) for record in READERS[format](read_lines(file, "utf-8"), reader.notes)]


def _reference(kind: str, opening: str, text: str) -> object:
    return default_label(locate(kind, opening + text, "", Access()))


PARSERS: dict[str, Callable[[str], object]] = {
    "words": terms,
    "duplicates": lambda text: Memory(text).statement,
    "passages": split,
    "long questions": windows,
    "masking": mask,
    **{f"a transcript's {place}": partial(_transcript, place) for place in ("task", "command", "output", "answer")},
    "CSV": partial(_import, "csv", ""),
    "CSV rows": partial(_import, "csv", "content,create_time,metadata\nx,"),
    "JSON": partial(_import, "json", ""),
    "JSON members": partial(_import, "json", '{"content": "x", "create_time": "'),
    "Markdown": partial(_import, "markdown", "- "),
    "GitHub references": partial(_reference, "github", "acme/ops/"),
    "GitLab references": partial(_reference, "gitlab", ""),
    "URLs": partial(_reference, "https", "https://"),
}


def nonsense(rng: random.Random, most: int) -> str:
    return "".join(rng.choice(rng.choice(_FRAGMENTS)) for _ in range(rng.randint(1, most)))


def repetitive(rng: random.Random) -> Callable[[int], str]:
    """A text of about any length that is asked for."""
    start, unit, end = nonsense(rng, 3), nonsense(rng, 3), nonsense(rng, 2)
    return lambda chars: start + unit * (chars // len(unit)) + end


def cpu_seconds(name: str, text: str) -> float:
    """A parser may refuse the text, and must raise nothing else."""
    started = time.thread_time()
    try:
        with suppress(InvalidArgument):
            PARSERS[name](text)
    except Exception as error:
        error.add_note(f"{name} was given {text[:200]!r}, {len(text):,} characters in all")
        raise
    return time.thread_time() - started


def _is_linear(name: str, rng: random.Random, rounds: int) -> bool:
    # A reference is refused past 2,000 characters.
    usual, slowest = 190 if name.endswith(("references", "URLs")) else USUAL_CHARS, 0.0
    for _ in range(rounds):
        for _ in range(20):
            cpu_seconds(name, nonsense(rng, 40))
        text = repetitive(rng)
        slowest = max(slowest, large := cpu_seconds(name, text(10 * usual)))
        if large > _TOO_QUICK_TO_JUDGE_S:
            small, large = (min(cpu_seconds(name, text(chars)) for _ in range(2)) for chars in (usual, 10 * usual))
            if large > max(_ALLOWED_GROWTH * small, _TOO_QUICK_TO_JUDGE_S):
                click.echo(f"{name}: {1000 * small:.1f} ms, and {1000 * large:,.0f} at ten times: {text(24)!r}")
                return False
    click.echo(f"{name}: at worst {1000 * slowest:,.1f} ms for {10 * usual:,} characters")
    return True


@click.command(help=__doc__, context_settings={"show_default": True})
@click.option("--rounds", default=200, help="For each parser. A round is 20 short texts and a repetitive one.")
@click.option("--seed", default=0)
@click.option("--parser", "names", type=click.Choice(list(PARSERS)), multiple=True)
def main(rounds: int, seed: int, names: tuple[str, ...]) -> None:
    if slow := [name for name in names or PARSERS if not _is_linear(name, random.Random(f"{seed} {name}"), rounds)]:
        raise click.ClickException(f"These grow faster than their input: {', '.join(slow)}.")


if __name__ == "__main__":
    main()

"""A log file as the arguments of an ingest."""

from collections.abc import Iterator
from itertools import chain, islice
from typing import IO, Any

from hived.domain.errors import InvalidArgument
from hived.files.aider import CHAT_START, read_aider
from hived.files.json_text import json_values
from hived.files.text import MAX_CHARACTERS, Records, at_most, read_lines

# SWE-agent and OpenHands say history, ShareGPT conversations, and ATIF steps.
_LISTS = ("messages", "history", "conversations", "steps")
_ORIGIN = {name: name for name in ("session", "user", "agent", "source_ref")} | {"sourceRef": "source_ref"}
# Most of a coding agent's log is images, copies of files and sealed reasoning, which teach nothing and are not sent.
_BULK = ("toolUseResult", "resultDisplay", "signature", "encrypted_content", "encryptedContent", "inlineData", "usage")
_BULK_TYPES = ("progress", "file-history-snapshot", "event_msg", "compacted", "image", "input_image", "thinking")
_MAX_TEXT_CHARACTERS = 1 << 20


def read_transcript(file: IO[bytes], encoding: str) -> tuple[dict[str, Any], list[str]]:
    """The arguments, and each message's place in the file.

    It is an array of messages, one message a line, an object that lists them and may name the run, or Aider's history.
    """
    run: dict[str, Any] = {}
    lines = at_most(read_lines(file, encoding), MAX_CHARACTERS, "Ingest the run in parts.")
    opening = [*islice(lines, 5)]
    is_aider = "".join(opening).lstrip().startswith(CHAT_START)
    records = list(read_aider(chain(opening, lines)) if is_aider else _read_json(chain(opening, lines), run))
    if not records:
        raise InvalidArgument("the file holds no messages.")
    return run | {"messages": [message for _, message in records]}, [place for place, _ in records]


def _read_json(lines: Iterator[str], run: dict[str, Any]) -> Records:
    # A crash can leave a run of zero bytes where a line was being appended.
    for top in json_values((line.lstrip("\0") for line in lines), growing=True):
        yield from ((place, _without_bulk(message)) for place, message in top.objects(_LISTS))
        if isinstance(top.value, dict) and "messages" in top.value:
            run |= {field: top.value[name] for name, field in _ORIGIN.items() if isinstance(top.value.get(name), str)}


def _without_bulk(value: Any, depth: int = 0) -> Any:
    if isinstance(value, str):
        half = _MAX_TEXT_CHARACTERS // 2
        text = value if len(value) <= _MAX_TEXT_CHARACTERS else f"{value[:half]}\n…\n{value[-half:]}"
        # A tool that cuts its output inside an emoji leaves half a surrogate pair, which protobuf refuses.
        return text if text.isascii() else text.encode(errors="replace").decode()
    if depth > 12:
        return None
    if isinstance(value, list):
        return [_without_bulk(item, depth + 1) for item in value]
    if not isinstance(value, dict):
        return value
    if value.get("type") in _BULK_TYPES:
        return {"type": value["type"]}
    return {name: _without_bulk(item, depth + 1) for name, item in value.items() if name not in _BULK}


def tool_names(messages: list[dict[str, Any]]) -> tuple[str, str]:
    """The id that a coding tool gave its conversation, and the directory that it worked in. Either may be empty."""
    session = directory = None
    for line in messages[:100]:
        inner = line.get("payload") or line.get("data")  # As Codex and Copilot nest them.
        part = inner if isinstance(inner, dict) else line
        context = part["context"] if isinstance(part.get("context"), dict) else part
        session = session or part.get("id" if line.get("type") == "session_meta" else "sessionId")
        directory = directory or context.get("cwd")
    return session if isinstance(session, str) else "", directory if isinstance(directory, str) else ""

"""A file of chat messages as the arguments of an ingest."""

from typing import IO, Any

from hived.errors import InvalidArgument
from hived.files.json_text import json_values
from hived.files.text import at_most, read_lines

MAX_TRANSCRIPT_CHARACTERS = 20 << 20

_ORIGIN = {"session": "session", "agent": "agent", "source_ref": "source_ref", "sourceRef": "source_ref"}


def read_transcript(file: IO[bytes], encoding: str) -> dict[str, Any]:
    """Reads an array of messages, one message a line, or an object with `messages`, which may also name the run."""
    run: dict[str, Any] = {"messages": []}
    lines = at_most(read_lines(file, encoding), MAX_TRANSCRIPT_CHARACTERS, "Ingest the run in parts.")
    for top in json_values(lines):
        run["messages"] += (message for _, message in top.objects(("messages",)))
        if isinstance(top.value, dict) and "messages" in top.value:
            run |= {field: top.value[name] for name, field in _ORIGIN.items() if name in top.value}
    if not run["messages"]:
        raise InvalidArgument("the file holds no messages.")
    return run

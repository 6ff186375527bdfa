"""A file of chat messages as the arguments of an ingest."""

from typing import IO, Any

from hived.domain.errors import InvalidArgument
from hived.files.json_text import json_values
from hived.files.text import at_most, read_lines

MAX_TRANSCRIPT_CHARACTERS = 20 << 20

# SWE-agent and OpenHands say history, ShareGPT conversations, and ATIF steps.
_LISTS = ("messages", "history", "conversations", "steps")
_ORIGIN = {"session": "session", "agent": "agent", "source_ref": "source_ref", "sourceRef": "source_ref"}


def read_transcript(file: IO[bytes], encoding: str) -> tuple[dict[str, Any], list[str]]:
    """The arguments, and each message's place in the file.

    It is an array of messages, one message a line, or an object that lists them and may also name the run.
    """
    run: dict[str, Any] = {"messages": []}
    places = []
    lines = at_most(read_lines(file, encoding), MAX_TRANSCRIPT_CHARACTERS, "Ingest the run in parts.")
    for top in json_values(lines):
        for place, message in top.objects(_LISTS):
            run["messages"].append(message)
            places.append(place)
        if isinstance(top.value, dict) and "messages" in top.value:
            run |= {field: top.value[name] for name, field in _ORIGIN.items() if name in top.value}
    if not run["messages"]:
        raise InvalidArgument("the file holds no messages.")
    return run, places

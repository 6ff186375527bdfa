"""Makes a run's paths relative to its working directory, so that they name no user and suit another checkout."""

import re
from collections.abc import Callable, Iterable

from hived.runs.messages import Event

_STATED = re.compile(
    r"(?:<cwd>|Current (?:working )?directory: |<uploaded_files>\s|working in the directory: )((?:/|\w:)[^\n<)\]]*)"
)
_HOME = re.compile(r"(?<![\w.~])(?:/(?:Users|home)/|[A-Za-z]:[\\/]+Users[\\/]+)[\w.-]+")


def working_directory(events: Iterable[Event]) -> str:
    """The first that the log gives. Later ones follow the agent's `cd`."""
    for event in events:
        if event.role == "directory":
            return event.text
        if stated := _STATED.search(event.text):
            return stated[1].strip()
    return ""


def relative_to(directory: str) -> Callable[[str], str]:
    """A function over any text. A path elsewhere in a home directory starts with `~`."""
    parts = re.split(r"[\\/]+", directory.rstrip("\\/")[:1_000])
    # On a server, / and /etc say where a file is on every machine.
    is_checkout = len(parts) > 1 and parts[1] not in ("etc", "usr")
    root = re.compile(
        r"(?<![\w./~-])" + r"[\\/]+".join(map(re.escape, parts)) + r"(?:([\\/]+)(?=[\w.])|(?![\w-]|\.\w))"
    )

    def relative(text: str) -> str:
        if is_checkout and parts[-1] in text:
            text = root.sub(lambda match: "" if match[1] else ".", text)
        return _HOME.sub("~", text) if "Users" in text or "/home/" in text else text

    return relative

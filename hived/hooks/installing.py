"""Puts hived's hooks into a tool's user settings, and takes them out. The settings get a command, and never a key."""

import shlex
import sys
import sysconfig
import zlib
from pathlib import Path
from typing import Any

from hived.domain.errors import InvalidArgument
from hived.hooks import settings_text, state
from hived.hooks.rest import Variables
from hived.hooks.settings_text import Place
from hived.hooks.tools import TOOLS, Tool


def program() -> list[str]:
    """This hived by its full path: a desktop program or a service does not have the shell's PATH."""
    script = Path(sysconfig.get_path("scripts"), "hived")
    return [str(script)] if script.is_file() else [sys.executable, "-P", "-m", "hived"]


def record_of(name: str) -> dict[str, Any]:
    """The settings `file` and the `variables` of an installation. Empty if there is none."""
    return state.load(state.path("installed", name))


def install(name: str, variables: Variables) -> bool:
    """Whether the settings changed."""
    tool, record = TOOLS[name], record_of(name)
    file = tool.settings_file()
    original = _read(file)
    text = before = original if original and original.strip() else "{}\n"
    entries = _entries(tool, shlex.join([*program(), "hook", name]))
    hooks = _hooks_in(file, text)
    is_new = not _ours(name, hooks)
    if not all(entry in hooks.get(event, ()) for event, entry in entries.items()):
        text = _with(_without(name, text), entries, tool)
    if is_new:
        # Removing cannot tell what was there but empty, such as "hooks": {}. Only then is a copy needed.
        record = {} if _without(name, text) == original else {"original": original, "checksum": _checksum(text)}
    state.save(state.path("installed", name), record | {"file": str(file), "variables": variables})
    if text != before:
        _write(file, text)
    return text != before


def remove(name: str) -> bool:
    """Whether the settings changed."""
    record, file = record_of(name), TOOLS[name].settings_file()
    text = _read(file) or ""
    is_installed = bool(text.strip() and _ours(name, _hooks_in(file, text)))
    if is_installed:
        restored = record["original"] if record.get("checksum") == _checksum(text) else _without(name, text)
        if restored is None:
            file.resolve().unlink()
        else:
            _write(file, restored)
    if record.get("file") == str(file):
        state.path("installed", name).unlink()
    return is_installed


def installed_commands(name: str, file: Path) -> set[str]:
    """The commands of hived's hooks in a settings file."""
    return set(_ours(name, _hooks_in(file, _read(file) or "{}")).values())


def _entries(tool: Tool, command: str) -> dict[str, dict[str, Any]]:
    handler = {"command": command, "timeout": tool.timeout}
    entry = handler if tool.is_cursor else {"hooks": [{"type": "command", **handler}]}
    return {
        event: ({"matcher": tool.matchers[event]} if event in tool.matchers else {}) | entry for event in tool.moments
    }


def _with(text: str, entries: dict[str, dict[str, Any]], tool: Tool) -> str:
    settings = settings_text.parse(text)
    if tool.is_cursor and "version" not in settings:
        text = settings_text.add(text, [], "version", 1)
    if "hooks" not in settings:
        return settings_text.add(text, [], "hooks", {event: [entry] for event, entry in entries.items()})
    for event, entry in entries.items():
        if event in settings["hooks"]:
            text = settings_text.add(text, ["hooks", event], None, entry)
        else:
            text = settings_text.add(text, ["hooks"], event, [entry])
    return text


def _without(name: str, text: str) -> str:
    """Each of our handlers goes, with whatever held nothing else."""
    while places := _ours(name, hooks := settings_text.parse(text).get("hooks", {})):
        place = list(next(iter(places)))
        while place and _holds_only(hooks, place):
            place.pop()
        text = settings_text.delete(text, ["hooks", *place])
    return text


def _holds_only(hooks: Any, place: Place) -> bool:
    """Whether the value at `place` is all that matters in its container. A group's matcher does not."""
    container = hooks
    for step in place[:-1]:
        container = container[step]
    return len(container) == 1 or (place[-1] == "hooks" and len(place) > 1)


def _ours(name: str, hooks: dict[str, Any]) -> dict[tuple[str | int, ...], str]:
    """The place and command of each handler that runs a hived, wherever that is installed."""
    handlers: dict[tuple[str | int, ...], Any] = {}
    for event, entries in hooks.items():
        for index, entry in enumerate(entries if isinstance(entries, list) else ()):
            group = entry.get("hooks") if isinstance(entry, dict) else None
            if isinstance(group, list):
                handlers |= {(event, index, "hooks", number): each for number, each in enumerate(group)}
            else:
                handlers[event, index] = entry
    commands = {place: str(each.get("command")) for place, each in handlers.items() if isinstance(each, dict)}
    endings = (f"hived hook {name}", f"hived' hook {name}")
    return {place: command for place, command in commands.items() if command.endswith(endings)}


def _hooks_in(file: Path, text: str) -> dict[str, Any]:
    try:
        settings = settings_text.parse(text)
    except ValueError as error:
        raise InvalidArgument(f"{file} is not valid JSON ({error}). Mend it first. Nothing was changed.") from None
    hooks = settings.get("hooks", {}) if isinstance(settings, dict) else None
    events = {event for tool in TOOLS.values() for event in tool.moments}
    if not isinstance(hooks, dict) or not all(isinstance(hooks[event], list) for event in events & hooks.keys()):
        raise InvalidArgument(
            f'{file}: expected an object whose "hooks" has a list for each event. Nothing was changed.'
        )
    return hooks


def _read(file: Path) -> str | None:
    try:
        return file.read_bytes().decode()
    except FileNotFoundError:
        return None
    except UnicodeDecodeError:
        raise InvalidArgument(f"{file} is not UTF-8. Save it as that first. Nothing was changed.") from None


def _write(file: Path, text: str) -> None:
    # Settings are often a link into a repository of dotfiles, and the link must stay.
    target = file.resolve()
    target.parent.mkdir(parents=True, exist_ok=True)
    state.replace(target, text.encode(), target.stat().st_mode & 0o777 if target.exists() else 0o600)


def _checksum(text: str) -> int:
    return zlib.crc32(text.encode())

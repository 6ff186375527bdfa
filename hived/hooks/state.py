"""The folder in which hooks and the user service keep their files. Only its owner can read it, and Git ignores it."""

import json
import os
from pathlib import Path
from typing import Any

from hived.locations import state_dir


def path(*names: str) -> Path:
    return state_dir().joinpath("private", *names)


def prepare(file: Path) -> Path:
    """Makes the folders above a file that `path` named."""
    if not file.parent.is_dir():
        path().mkdir(mode=0o700, parents=True, exist_ok=True)
        # Some people keep their whole home folder in Git.
        path(".gitignore").write_text("*\n")
        file.parent.mkdir(parents=True, exist_ok=True)
    return file


def load(file: Path) -> dict[str, Any]:
    """Empty if the file is missing, or was cut short by a crash."""
    try:
        return dict(json.loads(file.read_bytes()))
    except (FileNotFoundError, ValueError):
        return {}


def save(file: Path, value: dict[str, Any]) -> None:
    replace(prepare(file), json.dumps(value).encode())


def append(file: Path, lines: list[str]) -> None:
    """One write, so that the lines of hooks that run at once do not mix."""
    with prepare(file).open("ab", buffering=0) as output:
        output.write("".join(f"{line}\n" for line in lines).encode())


def replace(file: Path, data: bytes, mode: int = 0o600) -> None:
    """Readers see the old file or the new one, never a part."""
    partial = file.with_name(f".{file.name}.{os.getpid()}.partial")
    try:
        partial.touch(0o600)
        partial.chmod(mode)
        partial.write_bytes(data)
        partial.replace(file)
    finally:
        partial.unlink(missing_ok=True)

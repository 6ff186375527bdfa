"""Names the project that a folder belongs to, so that its clones and worktrees share their memories."""

import re
import zlib
from pathlib import Path

_MAX_NAME_CHARS = 256
# scheme://[user[:password]@]host[:port]/path, or scp's [user@]host:path.
_URL = r"(?i)[a-z][a-z0-9+.-]*://(?:[^/]*@)?(\[[^\]]+\]|[^/:@]+)(?::\d*)?/([^?#@]*)"
_SCP = r"(?:[^/]*@)?([^/:@]+):(?!//)(.*)"
_MOST_LOCAL_CLONES = 4


def project_of(folder: str) -> str:
    """`git config hived.project`, else the remote as host/owner/repository, else the main worktree, else the folder."""
    name = _name(Path(folder).resolve(), _MOST_LOCAL_CLONES).encode(errors="replace").decode()
    return name if len(name) <= _MAX_NAME_CHARS else f"{zlib.crc32(name.encode()):08x}{name[8 - _MAX_NAME_CHARS :]}"


def _name(folder: Path, clones_left: int) -> str:
    lines = _git(folder, "config", "--get-regexp", r"^(hived\.project|remote\..*\.url)$").splitlines()
    settings = {name: value.strip() for name, _, value in (line.partition(" ") for line in lines) if value.strip()}
    if chosen := settings.get("hived.project"):
        return chosen
    remote = settings.get("remote.origin.url") or next(iter(settings.values()), "")
    if match := re.match(_URL, remote) or re.match(_SCP, remote):
        return f"{match[1]}/{match[2].strip('/').removesuffix('.git')}".lower()
    git_dir = _git(folder, "rev-parse", "--git-common-dir").rstrip("\n")
    root = (folder / git_dir).resolve()
    root = root.parent if git_dir and root.name == ".git" else root
    origin = root / remote.removeprefix("file://")
    # A clone of a folder on this machine belongs to that folder's project.
    if remote and clones_left and origin.is_dir():
        return _name(origin.resolve(), clones_left - 1)
    return str(root)


def _git(folder: Path, *arguments: str) -> str:
    """Empty where there is no repository, or no Git."""
    import subprocess  # Only a conversation's first hook needs it.

    try:
        command = ["git", "-C", str(folder), *arguments]
        return subprocess.run(
            command, stdin=subprocess.DEVNULL, capture_output=True, text=True, errors="replace"
        ).stdout
    except FileNotFoundError:
        return ""

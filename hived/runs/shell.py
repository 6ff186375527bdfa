"""Tells what a shell command does: looks, checks that something works, or changes something.

Few programs are known by name. The rest are judged by their verbs, which tools share: a command that says install,
restart or delete changes something, whatever program it calls.
"""

import re
import shlex
from contextlib import suppress
from functools import lru_cache
from posixpath import basename
from typing import Literal, NamedTuple

Effect = Literal["look", "check", "change"]


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


_LOOKERS = _words(
    "cd pushd popd sleep clear exit true set submit wait done fi for if while mkdir touch ls cat head tail less grep "
    "egrep rg find fd tree wc awk sed cut sort uniq jq yq nl diff stat file which type pwd whoami id env printenv date "
    "echo printf man du ps top pgrep lsof uname xxd tr open goto scroll_up scroll_down search_dir search_file "
    "find_file journalctl dmesg git gh export source . tee test ["
)
_CHANGERS = _words(
    "rm rmdir mv cp ln chmod chown chgrp setfacl kill pkill killall truncate patch umount swapon usermod modprobe "
    "rsync scp resize2fs xfs_growfs growpart lvextend fsck setsebool restorecon logrotate ntpdate dos2unix ldconfig "
    "ssh-keygen"
)
CHANGE_VERBS = _words(
    "install reinstall uninstall upgrade downgrade update add remove rm delete del purge prune clean cleanup clear "
    "flush vacuum autoremove restart reload start stop kill enable disable unmask reset revert rollback undo restore "
    "renew rotate regenerate generate create apply patch set scale resize drain uncordon promote failover migrate "
    "deploy sync tidy repair rebuild reindex unlock allow grant revoke attach up down pin bump increase"
)
_LOOK_VERBS = _words("cat ls list show view read search log logs describe events inspect help version fmt format")
_CHECK_VERBS = _words("status get test tests check verify lint build health curl wget dig df pytest jest vitest mypy")
_WRAPPER = re.compile(
    r"(?:sudo(?: -[ug] \S+| -\w+)* |[A-Z_][A-Z\d_]*=\S* |(?:env|time|nohup|npx|bunx|rtk|do|then|xargs) |timeout \S+ "
    r"|(?:uv|poetry|pipenv) run |bundle exec |\S*python[\d.]* -m )*+"
)
# A command that runs another, which follows it.
_CARRIER = re.compile(
    r"(?:ssh(?: -[iplFJo] \S+| -\S+)*+ \S+|(?:\S*/)?(?:ba|z)?sh -l?c|kubectl .*?\bexec .*? --"
    r"|docker(?:[ -]compose)? exec(?: -[uew] \S+| -\w+)* \S+) "
)
_CHANGING_USE = re.compile(
    r"(?:sed|perl|yq) (?:.* )?(?:-\w*i|--in-place)|sysctl (?:-[wp]|.*=)|iptables .*-[AIDF] |mount \S|nginx -s"
    r"|p?npm (?:i|ci)\b|go get |curl .*-X ?(?:PUT|DELETE|PATCH)|.* (?:--vacuum|--reset|-delete\b|-exec (?:rm|ch))"
    r"|mkdir .*/(?:var|etc)"
    r"|git (?:filter-|cherry-pick|apply|submodule|config .* \S+ \S|remote set|fetch --unshallow)"
    r"|(?i:(?:psql|mysql|mariadb|sqlite3?) .*\b(?:alter|create|drop|grant|vacuum|reindex|delete from|set |setval"
    r"|pg_terminate))"
)
_HEREDOC = re.compile(r"(?s)<<-? ?['\"]?(\w++)['\"]?([^\n]*+).*?(?:\n[ \t]*+\1(?=\n|$)|\Z)")
_ONLY_DISPLAYS = re.compile(r"-[vqxs]+|--(?:verbose|quiet|tb|no-header|no-pager|colou?r|reporter).*|-count=1|\d")


class Command(NamedTuple):
    """A simple command. Two runs of one check have equal `words`: there are no wrappers or display options in them."""

    effect: Effect
    words: tuple[str, ...]
    writes: str = ""  # The file that it fills or edits.


@lru_cache(maxsize=256)
def commands(line: str, depth: int = 0) -> tuple[Command, ...]:
    lexer = shlex.shlex(
        _HEREDOC.sub(r"\2", line)[:2_000].replace("\\\n", ""), posix=True, punctuation_chars="();|&<>\n"
    )
    lexer.whitespace, lexer.whitespace_split, lexer.commenters = " \t", True, ""
    groups: list[list[str]] = [[]]
    with suppress(ValueError):  # An open quote. What stands before it still counts.
        for token in lexer:
            if token and not token.strip("();|&\n"):
                groups.append([])
            else:
                groups[-1].append(token)
    return tuple(command for tokens in groups for command in _simple(tokens, depth))


def _simple(tokens: list[str], depth: int) -> tuple[Command, ...]:
    cut = next((at for at, token in enumerate(tokens) if token and not token.strip("<>&")), len(tokens))
    target = tokens[cut + 1] if tokens[cut : cut + 1] in ([">"], [">>"]) and tokens[cut + 1 :] else ""
    text = _WRAPPER.sub("", " ".join(tokens[:cut]), count=1).strip()
    if not text or text[0] == "#":
        return ()
    if depth < 2 and (carrier := _CARRIER.match(text)):
        place = (carrier[0],) * (not carrier[0].endswith("c "))  # The same check on another host is another check.
        inner = commands(text[carrier.end() :], depth + 1)
        return tuple(command._replace(words=(*command.words, *place)) for command in inner)
    program, *rest = text.split()
    words = (re.sub(r"(?<=python)[\d.]+", "", basename(program)), *(w for w in rest if not _ONLY_DISPLAYS.fullmatch(w)))
    written = target if program in ("cat", "echo", "printf") else words[-1] if program == "tee" else ""
    if written and not written.startswith("/dev/") and not written.endswith((".log", ".out")):
        return (Command("change", words, written),)
    if re.search(r" --(?:dry-run|help|version)\b", text):
        return (Command("look", words),)
    if words[0] in _CHANGERS or _CHANGING_USE.match(text[:600]):
        edits_file = program in ("sed", "perl", "rm") and re.fullmatch(r"[\w./~-]*[./][\w-]+", words[-1])
        return (Command("change", words, words[-1] if edits_file else ""),)
    return (Command("look" if words[0] in _LOOKERS else effect_of_verbs(words[:5]) or "check", words),)


def effect_of_verbs(words: tuple[str, ...]) -> Effect | None:
    """The first verb decides, so `systemctl status update-db` changes nothing. A script's name counts as words."""
    for word in words:
        if word in ("-c", "-e"):  # Code follows.
            break
        if word.startswith("-") or ("/" in word and not word.endswith((".sh", ".py"))):
            continue
        for piece in re.split(r"[-_.:]", basename(word).lower().replace("apt-get", "apt")):
            if piece in _CHECK_VERBS or piece.startswith("repro"):
                return "check"
            if piece in _LOOK_VERBS or piece in CHANGE_VERBS:
                return "look" if piece in _LOOK_VERBS else "change"
    return None

"""Tells what a shell command does: looks, reads a log, checks that something works, or changes something. Pure.

Few programs are known by name. The rest are judged by their verbs, which tools share: a command that says install,
restart or delete changes something, whatever program it calls.
"""

import re
from dataclasses import dataclass, replace
from enum import IntEnum
from posixpath import basename


class Effect(IntEnum):
    """A command line has the strongest effect among its parts."""

    NONE = 0
    LOOK = 1
    LOG = 2
    CHECK = 3
    CHANGE = 4


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


_IDLE = _words("cd pushd popd sleep clear exit true set submit wait done fi do then else for if while C-c mkdir touch")
_LOOKERS = _words(
    "ls cat head tail less more grep egrep rg ag find fd tree wc awk sed cut sort uniq jq yq nl diff stat file which "
    "whereis type pwd whoami id env printenv date echo printf man du ps top pgrep lsof history hostname uname xxd od "
    "tr "
    "column readlink realpath open goto scroll_up scroll_down search_dir search_file find_file set_cursors filemap "
    "namei getfacl lsblk strings zcat zgrep base64 test ["
)
_CHANGERS = _words(
    "rm rmdir mv cp ln chmod chown chgrp chattr setfacl kill pkill killall truncate patch apply_patch umount swapon "
    "swapoff mkswap fallocate useradd usermod groupadd gpasswd modprobe rsync scp export unset source . resize2fs "
    "xfs_growfs growpart lvextend fsck e2fsck setsebool restorecon setenforce logrotate ntpdate dos2unix ldconfig "
    "reboot a2enmod a2ensite a2dissite black isort ssh-keygen ssh-add dpkg-reconfigure"
)
CHANGE_VERBS = _words(
    "install reinstall uninstall upgrade downgrade update add remove rm rmi delete del purge prune clean cleanup clear "
    "flush flushall flushdb vacuum autoremove restart reload start stop kill terminate enable disable unmask reset "
    "revert "
    "rollback undo restore renew rotate regenerate generate create apply patch set put write scale resize drain cordon "
    "uncordon taint label annotate promote failover migrate deploy redeploy sync tidy fix repair rebuild reindex "
    "unlock "
    "allow deny grant revoke attach modify import up down use pin makestep login link dedupe lock bump increase expand"
)
_READ_VERBS = _words(
    "cat ls list show view read search grep find glob diff blame which inspect explain help version info"
)
_CHECK_VERBS = _words("status get test check verify lint build query ping top health describe is plan history ps stats")
_ACTIVATIONS = _words("restart reload start up daemon reboot source")
_TEST_RUNNERS = _words("pytest unittest tox nox jest vitest mocha rspec phpunit ctest test tests runtests")
# Their arguments are addresses, data or code, where a verb means nothing.
_NO_VERBS = _words("curl wget dig nslookup ping nc df free ss netstat pytest jest vitest mocha rspec tox mypy tsc gcc")
_INTERPRETER = re.compile(r"python[\d.]*|node|ts-node|tsx|ruby|perl|php|bash|sh")
_SCRIPT = re.compile(r"\.(?:sh|py|[cm]?js|ts|rb|pl|php)$")
_WRAPPERS = re.compile(
    r"(?:(?:sudo|doas)(?: -[ug] \S+| -\w+)* |[A-Z_][A-Z\d_]*=(?:\"[^\"]*\"|'[^']*'|\S)* "
    r"|(?:env|time|nohup|npx|do|then) "
    r"|timeout \S+ |xargs(?: -\S+)* |(?:uv|poetry|pipenv) run |bundle exec |\S*python[\d.]* -m |[({] ?)*+"
)
_REMOTE = re.compile(
    r"(?s)(?:(?:sshpass -p ?\S+ )?ssh(?: -[iplFJo] \S+| -\S+)*+ (?:\S+@)?(?P<host>\S+)|(?:\S*/)?(?:ba|z)?sh -l?c"
    r"|kubectl [^\n]*?\bexec [^\n]*? --|docker(?:[ -]compose)? exec(?: -[uew] \S+| -\w+)* \S+) (?P<inner>.+)"
)
_FED_SHELL = re.compile(r"['\"]?(?:(?:sudo )?(?:ba|z)?sh(?: -\w+)*['\"]? ?)?<<")
_PART = re.compile(r"""(?:"(?:[^"\\]|\\.)*+"?|'[^']*+'?|\\.|[<>]&|&>|[^"'\\;&|\n])++""", re.DOTALL)
_QUOTED = re.compile(r""""(?:[^"\\]|\\.)*+"?|'[^']*+'?""", re.DOTALL)
_HEREDOC = re.compile(r"(?s)(<<-? ?['\"]?(\w++)[^\n]*+)\n?(.*?)(?:\n[ \t]*+\2(?=\n|$)|\Z)")
_REDIRECT = re.compile(r"(?<![\d&<>=-])>>? ?(?!/dev/|&)([\w./~$-]+)")
_CHANGING_FLAG = re.compile(
    r" (?:--(?:vacuum|fix|write|add-|remove-|set-|reload|delete)|-delete\b|-exec (?:rm|ch|sed -i|gzip))"
)
_CHANGING_USE = re.compile(
    r"(?:sed|perl|yq) (?:.* )?(?:-\w*i|--in-place)|sysctl (?:-[wp]|.*=)"
    r"|iptables (?:.* )?-[AIDF] |mount \S|ulimit -\w+ \w"
    r"|crontab [^-]|curl .*-X ?(?:PUT|DELETE|PATCH)|nginx -s|(?:npm|pnpm) (?:i|ci)\b|go get |dpkg (?:-i|--configure)"
)
_SQL_CLIENT = re.compile(r"(?i)psql|mysql|mariadb|sqlite3?|sqlcmd|clickhouse.*|mongo(?:sh)?|select|.*(?:sql|query).*")
_SQL_CHANGE = re.compile(
    r"(?i)(?:^|[\"';=\n]) ?(?:alter|create|drop|grant|revoke|vacuum|reindex|analyze|truncate|kill|purge|insert into"
    r"|delete from|update \S+ set|set global)\b|pg_(?:terminate|cancel|drop|reload)_|setval\(|createIndex"
)
_LOG = re.compile(r"^(?:journalctl|dmesg)|\blogs?\b|/syslog|/messages\b|^kubectl .*\b(?:describe|events)\b")
_GIT_CHANGE = re.compile(
    r"git (?:revert|cherry-pick|rebase|merge|apply|pull|submodule|lfs|gc|rm|mv|update-|config .* \S+ \S|remote set)"
)
_GIT_REMOTE = re.compile(r"git (?:push|fetch|clone|ls-remote)")
_GIT_UNDO = re.compile(
    r"git (?:(?:checkout (?:HEAD )?--|restore|checkout(?= \.$| \S+\.\w+$))((?: \S+)+)|reset --hard$)"
)


@dataclass(frozen=True, slots=True)
class Part:
    """One pipeline of a command line. `text` stands in the command as it is."""

    text: str
    effect: Effect
    words: tuple[str, ...]  # The program and its arguments, without flags and wrappers.
    path: str = ""  # The file that it writes.
    undoes: tuple[str, ...] = ()  # The files that it restores; "." is all.
    body: str = ""  # Its here-document, or the code that it gives an interpreter.
    host: str = ""  # Where it ran, if not here.

    @property
    def activates(self) -> bool:
        """Whether it only puts earlier changes into force."""
        return bool(_ACTIVATIONS & verbs_in(self.words[:4]))

    @property
    def script(self) -> str:
        """The name of the script that it runs."""
        interpreted = _INTERPRETER.fullmatch(self.words[0])
        return next((basename(word) for word in self.words[: 1 + bool(interpreted)] if _SCRIPT.search(word)), "")

    @property
    def is_ad_hoc(self) -> bool:
        """Whether it hands code to an interpreter, as an agent does with a script of its own."""
        return bool(_INTERPRETER.fullmatch(self.words[0])) and self.script not in (
            "manage.py",
            "setup.py",
            "runtests.py",
        )

    @property
    def is_unknown(self) -> bool:
        """Whether it passes for a check only because neither its program nor a verb is known."""
        known = self.words[0] in _NO_VERBS or _SQL_CLIENT.fullmatch(self.words[0]) or effect_of_verbs(self.words[:5])
        return self.effect is Effect.CHECK and not (known or self.body or " --dry-run" in self.text)

    @property
    def runs_tests(self) -> bool:
        return bool(_TEST_RUNNERS & {basename(word).removesuffix(".py") for word in self.words[:3]})


def verbs_in(words: tuple[str, ...]) -> set[str]:
    return {piece for word in words for piece in re.split(r"[-_.:]", word.lower())}


def parts(command: str, depth: int = 0) -> list[Part]:
    bodies, line = (match[3] for match in _HEREDOC.finditer(command)), _HEREDOC.sub(r"\1", command)[:4_000]
    pipelines: list[list[re.Match[str]]] = []
    for match in _PART.finditer(line):
        if pipelines and line[pipelines[-1][-1].end() : match.start()] == "|":
            pipelines[-1].append(match)
        elif match[0].strip() and not match[0].lstrip().startswith("#"):
            pipelines.append([match])
    found = []
    for stages in pipelines:
        text = line[stages[0].start() : stages[-1].end()].strip()
        text, body = re.sub(r"^(?:do|then|else) +", "", text), next(bodies, "") if "<<" in text else ""
        judged = [part for stage in stages for part in _stage(stage[0].strip(), body, depth)]
        if len(stages) == 1 and len(judged) > 1:
            found += judged
        elif judged:
            main = max(judged, key=lambda part: part.effect)
            found.append(replace(main, text=text, body=main.body or body))
    return found


def _stage(text: str, body: str, depth: int) -> list[Part]:
    bare = text[len(match[0]) :] if (match := _WRAPPERS.match(text)) else text
    if depth < 2 and _FED_SHELL.match(bare):
        return parts(body, depth + 1)
    if depth < 2 and (remote := _REMOTE.match(bare)):
        inner = remote["inner"].strip()
        if re.fullmatch(r"['\"]?(?:true|exit|hostname|echo \w+)['\"]?", inner):
            # It is the connection that is being tried.
            return [Part(text, Effect.CHECK, (bare.split()[0], bare[: remote.start("inner")].split()[-1]))]
        script = body if _FED_SHELL.match(inner) else inner[1:-1] if _QUOTED.fullmatch(inner) else inner
        return [
            replace(part, host=remote["host"] or part.host, body=part.body or body * ("<<" in part.text))
            for part in parts(script, depth + 1)
        ]
    unquoted = _QUOTED.sub(lambda quoted: re.sub(r"[\s<>]", "_", quoted[0][1:-1]), bare)
    tokens = re.sub(r"\d?[<>]+&? ?\S*", "", unquoted).split()
    if not tokens or tokens == [":"]:
        # A redirection alone empties its file.
        return [Part(text, Effect.CHANGE, ("truncate",))] if _REDIRECT.search(unquoted) else []
    words = (basename(tokens[0]) or tokens[0], *(token for token in tokens[1:] if not token.startswith("-")))
    if undo := _GIT_UNDO.match(bare):
        return [Part(text, Effect.NONE, words, undoes=tuple((undo[1] or ".").split()))]
    effect = _effect(words, bare[:600], body)
    written = _REDIRECT.search(unquoted)
    if written and words[0] in ("cat", "echo", "printf") and not written[1].endswith(".log"):
        return [Part(text, Effect.CHANGE, words, written[1])]
    if words[0] == "tee" and not words[-1].endswith((".log", ".out", ".txt")):
        return [Part(text, Effect.CHANGE, words, words[-1])]
    if _INTERPRETER.fullmatch(words[0]) and (code := _QUOTED.search(bare.partition(" -c ")[2])):
        return [Part(text, effect, words, body=code[0][1:-1])]
    return [Part(text, effect, words, words[-1] if effect is Effect.CHANGE and words[0] in ("sed", "perl") else "")]


def _effect(words: tuple[str, ...], text: str, body: str) -> Effect:
    program = words[0]
    if program in _IDLE or program == "tee":
        # A missing directory can be the whole fault, but one made under a relative path is the agent's workspace.
        return Effect.CHANGE if program == "mkdir" and re.match(r"/(?!tmp)", words[-1]) else Effect.NONE
    if " --dry-run" in text:
        return Effect.CHECK
    if re.search(r" --(?:help|version)\b", text):
        return Effect.LOOK
    if program == "git":
        return Effect.CHANGE if _GIT_CHANGE.match(text) else Effect.CHECK if _GIT_REMOTE.match(text) else Effect.NONE
    if program in _CHANGERS or _CHANGING_USE.match(text) or _CHANGING_FLAG.search(text):
        return Effect.CHANGE
    if _SQL_CLIENT.fullmatch(program) or (_SQL_CHANGE.match(text.partition(" ")[0]) and program.isupper()):
        return Effect.CHANGE if _SQL_CHANGE.search(f"{text}\n{body[:600]}") else Effect.CHECK
    if program in _LOOKERS:
        return Effect.LOG if program not in ("ls", "du", "find", "echo") and _LOG.search(text) else Effect.LOOK
    if _INTERPRETER.fullmatch(program) and (" -c " in text or " -e " in text or "<<" in text):
        return (
            Effect.CHANGE if re.search(r"\.write(?:_text|FileSync)?\(", body) and ".replace(" in body else Effect.CHECK
        )
    if program in _NO_VERBS:
        return Effect.CHECK
    effect = effect_of_verbs(words[:5])
    return Effect.LOG if effect in (None, Effect.LOOK) and _LOG.search(text) else effect or Effect.CHECK


def effect_of_verbs(words: tuple[str, ...]) -> Effect | None:
    """The first verb decides, so `systemctl status update-db` changes nothing. A script's name counts as words."""
    for word in words:
        if "/" in word and not word.endswith((".sh", ".py")):
            continue
        for piece in re.split(r"[-_.:]", basename(word).lower().replace("apt-get", "apt")):
            if piece in ("log", "logs", "events", "journalctl", "dmesg", "describe"):
                return Effect.LOG
            if piece in _CHECK_VERBS or piece in _TEST_RUNNERS or piece.startswith("repro"):
                return (
                    Effect.LOG
                    if re.search(r"\b(?:logs?|events)\b", " ".join(words).replace("_", " "))
                    else Effect.CHECK
                )
            if piece in _READ_VERBS:
                return Effect.LOOK
            if piece in CHANGE_VERBS:
                return Effect.CHANGE
    return None

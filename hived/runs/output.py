"""Reads a tool's output: its exit code, the lines that tell of an error, and signs of health. Pure.

Output can be megabytes, so RE2 finds the candidate lines and only those are looked at in Python.
"""

import re
from dataclasses import dataclass
from itertools import islice

import re2

_LINE_CHARS = 400
_KEPT_CHARS = 6_000

# Strongest first: a named error, then a failing state, then words that only say that something failed.
_TIERS = (
    r"\w(?:Error|Exception)(?: \[\w+\])?(?::|$)|(?i:\b(?:error|fatal|panic)(?:\[\w+\]| [A-Z]*\d+(?: \(\w+\))?)?: +\S)"
    r"|\[(?:emerg|crit)\]"
    r"|(?i:permission denied|no space left|connection (?:refused|reset)|command not found|no such (?:file|host)"
    r"|timed out"
    r"|already in use|too many (?:open|conn|clients)|out of memory|segmentation fault|has expired"
    r"|could not (?:resolve|get)"
    r"|read-only file|access ?denied|undefined reference|cannot (?:find|assign|allocate)|deadlock detected"
    r"|operation not permitted|no route to host|network is unreachable|service not known|quota exceeded)"
    r"|OOMKilled|\bE(?:ACCES|NOENT|RESOLVE|CONN[A-Z]+|ADDRINUSE|NOSPC|MFILE)\b|(?:^|\d )E: |^E   +\S"
    r"|^\S+\.\w+:\d+(?::\d+)?: [A-Z]+\d+ ",
    r"\b(?:FAILED|FAIL|ERROR|FATAL|NXDOMAIN|SERVFAIL|NotReady|Evicted|ErrImagePull)\b|CRITICAL[:\]]|\wBackOff\b"
    r"|\[error\]"
    r"|npm (?:ERR!|error)"
    r"|HTTP/[\d.]+ [45]\d\d|\b[45]\d\d (?:Bad|Internal|Service|Gateway|Forbidden|Unauthorized|Not Found|Request)"
    r"|^\S+\.\w+:\d+:\d+: [a-z]"
    r"|Active: (?:failed|inactive|activating)|^(?:failed|inactive)$|\bunhealthy\b|\b(?:9[5-9]|100)% /|\(error\) "
    r"|Exited \([1-9]",
    r"(?i:\b[1-9]\d* (?:failed|failing|failures?|errors?)\b|\b(?:failures|errors): [1-9]|\bfailed\b[ :.!]"
    r"|\b(?:unable to|could not|cannot|can't) \w"
    r"|\berror\b[ :]|\b(?:not found|refused|denied)\b)|Traceback \(most|❌|✗|✕",
)
_CANDIDATE = re2.compile(f"(?m){'|'.join(_TIERS)}".encode())
_RANKS = [re.compile(tier) for tier in _TIERS]
_HARMLESS = re.compile(
    r"(?i:warn|deprecat|as expected|\bxfail|(?:correctly|expected(?:ly)?) (?:raise|thr|reject|error))"
    r"|(?i:\b(?:0|no|without|zero) (?:failed|failures|errors?)\b)"
    r"|(?i:\b(?:errors?|failed|failures)(?: \w+)?\"?[:=] *(?:0\b|null|false|none|\[\]|\"\"))"
    r"|PASSED|[✓✅✔]|\.\.\. ok$"
    # Source code, the frames of a stack, and the fine print of an error.
    r"|^(?:\d+[:\t→]\s*|[>+-]\s+)?(?:raise|throw|except|catch|assert|def|class|import|return|if|with)\b"
    r"|^at |^File \"|: note: |^npm \S+ (?:code|errno|syscall|path) "
)
_SOME_FAILED = re.compile(r"\b[1-9]\d* (?:failed|failing|errors?)\b|(?:Failures|Errors): [1-9]")
_ALL_PASSED = re.compile(
    r"(?m)\b\d+ pass(?:ed|ing)\b|^OK(?: \(.*\))?$|^ok\s|test result: ok|BUILD SUCCESS|\b0 failures\b|^PASS$"
    r"|(?i:all tests passed)"
)
_HEALTHY = re.compile(
    r"(?im)\bpass(?:ed|ing)?\b|\bok\b|success|succeeded|\bfixed\b|HTTP/[\d.]+ [23]\d\d|^20\d$|active \(running\)"
    r"|^active$"
    r"|\bhealthy\b"
    r"|\bRunning\b|\bPONG\b|accepting connections|(?<!not )\bconnected\b|listening on"
    r"|\bready\b|\bcompleted?\b|\bgreen\b|\bUp \d|[✓✅✔]"
)
_EXIT_CODE = re.compile(
    r"(?im)^\W{0,2}(?:(?:the )?(?:command|process) (?:completed|finished|exited|failed) with )?(?:exit(?: code"
    r"| status)?|return ?code|code)"
    r"[ :=>]+(-?\d{1,4})\b.{0,20}$"
)
# What the agent's harness writes around the output.
_HARNESS = re.compile(
    r"(?m)^(?:\((?:Open file|Current directory): .*|bash-\$ ?|\[(?:Current working directory|Python interpreter): .*"
    r"|EXECUTION RESULT of .*|(?i:observation|output|stdout|stderr): *|</?(?:output|tool_use_error|tool_response)>"
    r"|(?:Wall time|Chunk ID|Original token count): .*"
    r"|Your command ran successfully and did not produce any output\.|```\w*)$"
)
_COLOUR = re.compile(r"\x1b\[[\d;?]{0,20}[A-Za-z]")
_STAMP = re.compile(
    r"^(?:E +|#\d+ [\d.]+ |[>✗✕❌×#*-]+ *)"
    r"|^\[?\d{4}[-/]\d\d[-/]\d\d[T ][\d:.,]+(?:Z| ?UTC|[+-][\d:]{4,5})?\]? *(?:\[\d+\] )?"
    r"|^(?:[^\t]*\t){2}[\dT:.-]{19,}Z (?:##)?"
    r"|^[A-Z][a-z]{2} +\d+ [\d:]{8} (?:\S+ )?(?=\S+:)|(?<=\] )\d+#\d+: (?:\*\d+ )?|(?<=\w)\[\d{2,}\](?=:)"
)
_TIMES = re.compile(r"\d[:-]\d[\d:.TZ-]{2,}|\b(?:in|Time:) +[\d.]+ ?m?s\b|\t[\d.]+s\b|0x[\da-f]+")
_COUNTERS = re.compile(rf"{_TIMES.pattern}|\b[\d.]+ ?(?:[mµn]?s|m|min|h)\b|-[\da-z]{{5}}\b|\(\d+\)|\d{{5,}}|\s\d+\s")
_JSON_STRING = re.compile(r'"((?:[^"\\]|\\.){12,}+)"')


@dataclass(frozen=True, slots=True)
class Output:
    text: str = ""  # Its start and its end.
    exit_code: int | None = None
    errors: tuple[str, ...] = ()  # The most telling first.
    rank: int = len(_TIERS)  # The tier of that one.

    @property
    def error(self) -> str:
        return self.errors[0] if self.errors else ""

    @property
    def all_is_well(self) -> bool:
        """A verdict that outweighs the error lines above or below it."""
        if re.search(r"Active: active \(running\)", self.text):
            return True
        return bool(_ALL_PASSED.search(self.text)) and not _SOME_FAILED.search(self.text) and "FAIL" not in self.text

    @property
    def healthy(self) -> bool:
        return bool(_HEALTHY.search(self.text))

    @property
    def signature(self) -> frozenset[str]:
        """Equal for two outputs that differ only in times and ids."""
        return frozenset([_COUNTERS.sub(" ", line) for line in self.errors] or [_TIMES.sub(" ", self.text)])


def read(text: str, exit_code: int | None = None, *, is_request: bool = False) -> Output:
    """With `is_request`, a bare number is an HTTP status."""
    kept = clipped(text, _KEPT_CHARS)
    if codes := _EXIT_CODE.findall(kept):
        exit_code = exit_code or int(codes[-1])
    ranked = _error_lines(text)
    kept = _HARNESS.sub("", _EXIT_CODE.sub("", kept)).strip()
    if not ranked and (re.fullmatch(r"(?:HTTP )?(?:[45]\d\d|000)", kept) if is_request else exit_code and kept):
        ranked = [(len(_TIERS) - 1, kept.rpartition("\n")[2].strip()[:_LINE_CHARS])]
    return Output(kept, exit_code, tuple(line for _, line in ranked), ranked[0][0] if ranked else len(_TIERS))


def plain(text: str) -> str:
    """Text as a terminal shows it: no colour codes, and one kind of line end."""
    return _COLOUR.sub("", text).replace("\r\n", "\n").replace("\r", "\n").replace("\0", "").lstrip("\ufeff")


def clipped(text: str, limit: int) -> str:
    return text if len(text) <= limit else f"{text[: limit // 2]}\n…\n{text[-limit // 2 :]}"


def _error_lines(text: str) -> list[tuple[int, str]]:
    data = text.encode()
    first = [match.start() for match in islice(_CANDIDATE.finditer(data), 30)]
    # A long output ends with its summary.
    last = (
        [match.start() for match in _CANDIDATE.finditer(data, max(first[-1], len(data) - 2_000))]
        if len(first) == 30
        else []
    )
    ranks: dict[str, int] = {}
    for position in first + last[-30:]:
        start = max(data.rfind(b"\n", max(0, position - _LINE_CHARS), position) + 1, position - _LINE_CHARS // 2)
        line = data[start : start + _LINE_CHARS].partition(b"\n")[0].decode(errors="ignore").strip()
        rank = next((rank for rank, tier in enumerate(_RANKS) if tier.search(line)), None)
        if (
            rank is not None
            and (_SOME_FAILED.search(line) or not _HARMLESS.search(line))
            and not _EXIT_CODE.match(line)
        ):
            values = _JSON_STRING.findall(line) if line.startswith(("{", "[{")) else []
            line = next((value for value in values if " " in value and _RANKS[rank].search(value)), line)
            ranks.setdefault(" ".join(_STAMP.sub("", line).split()), rank)
    # A traceback ends with its cause. Elsewhere the first error causes the rest.
    lines = reversed(ranks.items()) if "Traceback (most" in text else ranks.items()
    return sorted(((rank, line) for line, rank in lines), key=lambda ranked: ranked[0])

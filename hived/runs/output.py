"""Reads a tool's output: whether it shows a failure or a pass, and the lines that tell of an error.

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
    r"\w(?:Error|Exception)(?: \[\w+\])?(?::|$)|(?i:\b(?:error|fatal|panic)(?:\[[\w-]+\]"
    r"| [A-Z]*\d+(?: \(\w+\))?)?: +\S)"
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
_SOME_FAILED = re.compile(r"\b[1-9]\d* (?:fail|failed|failing|errors?)\b|(?:Failures|Errors): [1-9]")
_ALL_PASSED = re.compile(
    r"(?m)\b[1-9]\d* pass(?:ed|ing)?\b|^OK(?: \(.*\))?$|^ok\s|test result: ok|BUILD SUCCESS|\b0 failures\b|^PASS$"
    r"|(?i:all (?:tests|checks) passed)|Active: active \(running\)"
)
# No error, and no proof of health either: not ready, nearly full, still running, or no test run.
_DOUBTFUL = re.compile(
    r"(?im)\bfalse\b|\b0/[1-9]|(?<![\d.])(?:[89]\d|100)% +(?:/|full|used)|\b(?:pending|degraded|not ready|terminating)"
    r"|in background|session ID \d|no tests? (?:ran|found|to run)|\b0 (?:tests|passed)|^[^\w\n]*\d+ skipped"
    r"|^[45]\d\d$"
)
_EXIT_CODE = re.compile(
    r"(?im)^\W{0,2}(?:(?:the )?(?:command |process )?(?:completed|finished|exited|failed) with )?"
    r"(?:exit(?: code| status)?|return ?code|code)[ :=>]+(-?\d{1,4})\b.{0,20}$"
)
# What the agent's harness writes around the output.
_HARNESS = re.compile(
    r"(?m)^(?:\((?:Open file|Current directory): .*|bash-\$ ?|\[(?:Current working directory|Python interpreter): .*"
    r"|EXECUTION RESULT of .*|</?(?:output|tool_use_error|tool_response|untrusted_context)>|```\w*"
    r"|(?:Wall time|Chunk ID|Original token count|Command|Directory|Signal|Process Group PGID): .*|.*: \(none\)"
    r"|Your command ran successfully and did not produce any output\.)$|^(?i:observation|output|stdout|stderr): *"
)
_COLOUR = re.compile(r"\x1b\[[\d;?]{0,20}[A-Za-z]")
_STAMP = re.compile(
    r"^(?:E +|#\d+ [\d.]+ |[>✗✕❌×#*-]+ *)"
    r"|^\[?\d{4}[-/]\d\d[-/]\d\d[T ][\d:.,]+(?:Z| ?UTC|[+-][\d:]{4,5})?\]? *(?:\[\d+\] )?"
    r"|^(?:[^\t]*\t){2}[\dT:.-]{19,}Z (?:##)?"
    r"|^[A-Z][a-z]{2} +\d+ [\d:]{8} (?:\S+ )?(?=\S+:)|(?<=\] )\d+#\d+: (?:\*\d+ )?|(?<=\w)\[\d{2,}\](?=:)"
)
_COUNTERS = re.compile(r"0x[\da-f]+|-[\da-z]{5}\b|\d[\d:.]*")


@dataclass(frozen=True, slots=True)
class Output:
    text: str = ""  # Its start and its end.
    errors: tuple[str, ...] = ()  # The most telling first.
    names_error: bool = False  # The first says what went wrong, and not only that something did.
    failed: bool = False
    passed: bool = False  # Output that shows neither is no evidence.

    @property
    def error(self) -> str:
        return self.errors[0] if self.errors else ""

    def repeats(self, error: str) -> bool:
        """Whether it shows this error again, whatever the times, ids and counts in it."""
        return _COUNTERS.sub("", error) in (_COUNTERS.sub("", line) for line in self.errors or [""])


def read(text: str, exit_code: int | None = None, *, filtered: bool = False) -> Output:
    """`filtered` is for a command whose exit code and errors may be lost, as in `make | tail -1`."""
    if codes := _EXIT_CODE.findall(clipped(text, _KEPT_CHARS)):
        exit_code = exit_code or int(codes[-1])
    text = _HARNESS.sub("", text)
    kept = _EXIT_CODE.sub("", clipped(text, _KEPT_CHARS)).strip()
    ranked = _error_lines(text)
    some_failed = bool(_SOME_FAILED.search(kept))
    # A closing verdict outweighs the error lines above it, which passing tests and healthy services also print.
    all_is_well = bool(_ALL_PASSED.search(kept)) and not some_failed and "FAIL" not in kept
    names_error = bool(ranked) and ranked[0][0] < 2
    failed = bool(exit_code and (ranked or not filtered)) or some_failed or (names_error and not all_is_well)
    clean = not (ranked or _DOUBTFUL.search(kept)) and bool(kept or not filtered)
    passed = not (failed or exit_code) and (all_is_well or clean)
    return Output(kept, tuple(line for _, line in ranked), names_error, failed, passed)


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
            ranks.setdefault(" ".join(_STAMP.sub("", line).split()), rank)
    # A traceback ends with its cause. Elsewhere the first error causes the rest.
    lines = reversed(ranks.items()) if "Traceback (most" in text else ranks.items()
    return sorted(((rank, line) for line, rank in lines), key=lambda ranked: ranked[0])

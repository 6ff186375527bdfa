"""Reads what the user asked for: whether something was wrong, and the line that says what. The cues are English."""

import re
from typing import Literal, NamedTuple

from hived.runs import output, prose
from hived.runs.findings import shortened

# A `fault` says that something is broken. A `complaint` may, and the agent's report decides.
Kind = Literal["fault", "complaint", "new work", "other"]

_LINE_CHARS = 240
_SCAFFOLD = re.compile(
    r"(?is)`★ Insight ─+`.*?(?:`─+`|\Z)|\A<task-notification>.*|\ATool loaded\.\Z"
    # Tools name their own tags in two words. A person's pasted HTML has few such.
    r"|(?:(?<=>)|(?m:^)|(?=<system))[ \t]*<((?!issue_|pr_|problem_|user_query|command-args)[a-z]+[-_][a-z_-]+"
    r"|permissions instructions|instructions|skill|think(?:ing)?|timestamp"
    r"|reminder)(?: [^>]{0,300})?>.*?(?:</\1>|\Z)"
    r"|--- (?:START OF EXAMPLE|DEMONSTRATION) ---.*?(?:--- END OF \w+ ---|\Z)|--- Content from referenced files.*"
    r"|\A(?:This session is being continued from|Stop hook feedback|Base directory for this skill).*"
    r"|(?m:^(?:# AGENTS\.md instructions|Here is a demonstration|Caveat: The messages|Memories from hived)[^\n]*)"
    r"|\[(?:Request interrupted|Image[ :]|REDACTED)[^\]\n]*\]|<!--.*?(?:-->|\Z)|</?(?:user_query|command-args)>"
    r"|\A# Context from my IDE.*?(?:My request for Codex:|\Z)"
)
# A harness's prompt, with the task somewhere inside it.
_ISSUE = re.compile(
    r"(?s)<(issue|issue_description|pr_description|problem_statement)>(.*?)(?:</\1>|\Z)"
    r"|(?:\bISSUE:|--- BEGIN ISSUE ---|(?i:solve this issue:|# Problem Statement:?))(.*?)(?:\nINSTRUCTIONS:|--- END|\Z)"
)
_TASK = re.compile(r"(?s)<task>(.*?)(?:</task>|\Z)|(?:\nTask(?: Description)?:|\AImplement the following plan:)(.*)")
_OPENING = re.compile(
    r"(?i)^(?:(?:hi|hey|hello)\b[^,.!]{0,12}[,.!]+ *|(?:thanks|great|cool|ok(?:ay)?|yes|hm+|oh|now|also|so|and|then"
    r"|please"
    r"|(?:can|could|would) (?:you|we)|let'?s|plan|task|title|github issue"
    r"|consider the following \w+ description)\b[,.!: -]*)+"
)
_MACHINE_TEXT = re.compile(r"[<{]|\d+ \||std(?:out|err) \||\S+@\S+|at \S+ \(|File \"|Traceback")
_PLEA = re.compile(
    r"(?i)(?:help|(?:take|have) a look|look into|investigate|fix (?:it|this|that)|sort it out|any ideas).{0,24}$"
)
_NEW_WORK = re.compile(
    r"(?i)(?:add|create|write|implement|build|make|set up|refactor|rename|replace|remove|move|migrate|port|support"
    r"|allow"
    r"|change|update|improve|explain|review|design|generate|feature|document|use)\b"
    r"|(?:i|we)(?:'d| would)? (?:like|want)\b"
)
_FAULT = re.compile(
    r"(?i)\b(?:(?<!the )(?<!this )(?<!that )(?<!a )(?<!-)fix\b(?!.*(?:format|conflict))|bug(?:s|gy|ged)?\b(?! report)"
    r"|fail|broke"
    r"|crash|wrong"
    r"|incorrect|regress|(?<!low.)hang(?:s|ing)?\b|flaky|leak|stuck|outage"
    r"|alert\b|time[sd]? ?out|timing out|refus|denied|expired|unreachable|(?:is|are|went) (?:down|full|red|slow)\b"
    r"|panic"
    r"|[45]0[0-4]s?\b|errors?\b(?! (?:handl|messag|page|log|code|state))|exception\b|(?:not|n't|stopped) work"
    r"|block(?:ed|ing) "
    r"|(?<!\bi )(?<!\bwe )(?<!\byou )(?:can'?t|won'?t|cannot) (?!you|we|i |be enough)|throws|die[sd]\b|abort|blows up"
    r"|shows? (?:an? )?warning|firing"
    r"|no space"
    r"|out of memory)"
    r"|(?-i:\w(?:Error|Exception|BackOff)\b)"
)
_COMPLAINT = re.compile(
    r"(?i)\b(?:(?:is|are|was|does|wo|ca)(?:n'?t| not)(?! (?:need|sure|you|we|it))|cannot|unable|don't see|no longer"
    r"|any ?more"
    r"|missing|problem|issue|slow|not \w+(?:ed|ing)|keeps|9\d%|weird|strange|lost\b|disappear)"
)
# These may introduce a fault or a wish. They only pick the line.
_CONTRAST = re.compile(r"(?i)\b(?:instead of|should|why|only|but|warning|nothing|never|too|empty|duplicate)\b")
_STATEMENT = re.compile(r"(?i)(?:the|our|my|every|since|after|[`/]\S+|\S+ (?:\S+ ){0,3}(?:is|are|has|was))(?: \S+){3}")
_WISH = re.compile(
    r"(?i)\b(?:should|would|could|must|needs? to|want|like|let's|i|you|what|how|which|there|^when|^if)\b|\?$"
)
_SUPPOSING = re.compile(
    r"(?i)\b(?:if|or is it|in case|unless|whether|make sure|ensure|without|no"
    r"|should(?= (?:throw|show|alert|fail|report)))\b[^,.]*"
    r"|\b(?:print|show|raise|return|throw|log|report) (?:an?|the) (?:\w+ )?(?:error|exception)"
)
_NO_EFFECT = re.compile(
    r"(?i)\bstill (?!need|want|to\b|have to|keep|use|work|pass)"
    r"|(?:did|does)(?: not|n'?t) (?:help|work|fix|solve|change)"
    r"|\bsame (?:error|failure|problem|issue|result)|\bpersists\b|\bno (?:effect|change|difference|luck)\b|^nope\b"
    r"|\bnot (?:fixed|resolved|solved)\b|\b(?:it'?s|is|are) (?:back|\w+ing again|down again)\b"
)
_UNDO = re.compile(r"(?i)(?:no\W+)?(?:revert|undo|roll ?back)\b")
_REVIEW = re.compile(r"(?i)\b(?:comments? (?:on|by|from)|(?:review|pr) (?:comments?|feedback|findings)|reviews? by)\b")
_WORKED = re.compile(r"(?i)\b(?:that|it|this) (?:worked|fixed it|did it|did the trick|solved it|works now)\b")


class Request(NamedTuple):
    kind: Kind = "other"
    line: str = ""
    error: str = ""  # The telling line of output that it pastes.
    rejects: bool = False  # It says that the last fix did not help, or asks to undo it.
    confirms: bool = False
    is_review: bool = False  # It points to a reviewer's comments, which name the faults in its place.


def without_scaffolding(text: str) -> str:
    """A message without what the agent's tool added to it."""
    return output.clipped(_SCAFFOLD.sub("\n", text).strip(), 40_000)


def is_template(text: str) -> bool:
    return bool(text.startswith("You are ") or _ISSUE.search(text) or _TASK.search(text))


def read(message: str) -> Request:
    issue = _ISSUE.search(message)
    task = issue or _TASK.search(message)
    text = (task[task.lastindex or 0] if task else message).strip().replace("’", "'")
    written = [one for one in prose.sentences(text) if one.form not in ("code", "quote")]
    written = [one for one in written if not _MACHINE_TEXT.match(one.text)]
    # A plan or a specification names many things that could go wrong. Its title says what it is for.
    is_document = not issue and bool(written) and written[0].form == "heading"
    lines = [line for one in written[: 1 if is_document else 8] if (line := _OPENING.sub("", one.text))]
    claims = [_SUPPOSING.sub("", line) for line in lines]
    pasted = output.read("" if is_document else text)
    error = shortened(pasted.error, 160) if pasted.names_error and not pasted.error.endswith("Error") else ""
    fault, complaint, contrast = (
        [at for at, claim in enumerate(claims) if cue.search(claim)] for cue in (_FAULT, _COMPLAINT, _CONTRAST)
    )
    complaint = [at for at in complaint if at < 3]
    # A plain statement about the system, such as "The sidebar overlaps the text", is seldom anything but a complaint.
    states = bool(lines) and not is_document and bool(_STATEMENT.match(lines[0])) and not _WISH.search(lines[0])
    kind: Kind = "fault" if fault or error or issue else "complaint" if complaint or states else "other"
    telling = [0] if issue else fault or complaint or contrast or [0]
    if text.startswith("You are ") and not error:  # One agent's orders to another.
        kind = "other"
    elif lines and _NEW_WORK.match(lines[0]) and not error and not re.search(r"(?i) fix(?![\w-])", lines[0]):
        # As in "Add a footer. Also, the logo is missing", and not "Drop messages when the buffer is full".
        telling = [at for at in fault + complaint if at and " when " not in lines[at]]
        kind, telling = ("complaint", telling) if telling else ("new work", [0])
    if is_document:
        kind = "other" if kind == "complaint" else kind
        lines += [one.text for one in written if one.form == "prose"][:1]
    opening = " ".join(lines[:2])[:200]
    rejects = bool(_NO_EFFECT.search(opening) or _UNDO.match(opening))
    confirms, is_review = not rejects and bool(_WORKED.search(opening)), bool(_REVIEW.search(opening))
    return Request(kind, _around(lines, telling[0]), error, rejects, confirms, is_review)


def _around(lines: list[str], telling: int) -> str:
    """The telling sentence, with its neighbours while they fit, since "it fails" says little alone."""
    chosen = lines[telling : telling + 1]
    if telling and " " in lines[telling - 1] and sum(map(len, lines[telling - 1 : telling + 1])) < _LINE_CHARS:
        chosen.insert(0, lines[telling - 1])
    for line in lines[telling + 1 : telling + 2]:
        is_prose = re.match(r"[A-Za-z`]\S* \S+ ", line) and not line.endswith(":")
        if is_prose and len(" ".join(chosen)) < 80 and len(line) < 160 and not _PLEA.match(line):
            chosen.append(line)
    return shortened(prose.joined([line.rstrip(":") for line in chosen]), _LINE_CHARS)

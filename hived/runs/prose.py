"""Picks sentences out of what the user and the agent wrote: the task, its cause, facts and lessons. Pure.

The cues are English. In another language a run still yields its errors, changes and checks.
"""

import re
from collections.abc import Iterable

from hived.runs.markup import without_fences
from hived.runs.output import clipped

_SCAFFOLD_TAGS = (
    r"system[-_]reminder|environment_(?:context|details)|user_instructions|instructions|uploaded_files"
    r"|local-command-\w+|bash-(?:input|stdout|stderr)"
    r"|command-(?:name|message|args)|ide_\w+|permissions instructions|turn_aborted|task-notification|thinking|think"
)
_SCAFFOLD = re.compile(
    rf"(?is)<({_SCAFFOLD_TAGS})>.*?(?:</\1>|\Z)|--- (?:START OF EXAMPLE|DEMONSTRATION) ---.*?(?:--- END OF \w+ ---|\Z)"
    r"|^(?:# AGENTS\.md instructions|Here is a demonstration|Here's a running example|Caveat: The messages)[^\n]*"
    r"|\[Request interrupted[^\]\n]*\]|\AThis session is being continued from.*|<!--.*?(?:-->|\Z)"
    r"|\A(?:I have \*added these files|Here are summaries of some files|I added these files to the chat"
    r"|I committed the changes with git hash|I updated the files\.).*"
)
_ISSUE = re.compile(
    r"(?s)<(issue|issue_description|pr_description|problem_statement)>(.*?)(?:</\1>|\Z)"
    r"|(?:\bISSUE:|--- BEGIN ISSUE ---|(?i:solve this issue:|# Problem Statement:?))(.*?)(?:\nINSTRUCTIONS:"
    r"|--- END ISSUE|\Z)"
)
_TASK = re.compile(
    r"(?s)<(?:task|user_query)>(.*?)(?:</(?:task|user_query)>|\Z)"
    r"|(?:NEW TASK DESCRIPTION -+|My request for Codex:|\nTask(?: Description)?:)(.*)"
)
_SENTENCE_END = re.compile(
    r"(?<=[.!?。])(?<!e\.g\.)(?<!i\.e\.)(?<!\bvs\.)\s+|\n|(?<=[a-z]{2}[.!?])(?=[A-Z][a-z]*(?:'\w+)? [a-z]+ )"
)
_DECORATION = re.compile(
    r"^(?:[#>*•✅-]+ *|\d+[.)] +|(?:THOUGHT|DISCUSSION|Thought|Title|Task(?=:)):? *)+|\*\*|</?\w+>$"
)
_PLEASANTRY = (
    r"(?:hi|hey|hello|thanks|thank you|great|perfect|excellent|good|nice|cool|ok(?:ay)?|yes|yep|sure|right|ah|aha|hmm"
    r"|awesome"
    r"|found it|got it|i see|done|now|next|also|so|please|one more thing|another thing|separately)"
)
_OPENING = re.compile(
    rf"(?i)^(?:{_PLEASANTRY}[,.!:—–-]+ *|(?:(?:can|could|would) you )(?:please |also )*|please "
    r"|(?:now )?i (?:can see|see|found|notice)(?: that| the (?:issue|problem)\b[.:!,—– -]*)? "
    r"|it (?:looks|seems) like )+"
)
_CONVERSATION = re.compile(
    rf"(?i){_PLEASANTRY}[,.!] |thank|done\."
    r"|(?:that|it|i|i'll|i've|we|still|same|nope|ran|here's|here is|what|how|why|can you)[ ,.]"
)
_PLEA = re.compile(
    r"(?i)[,.;—– -]{0,4}(?:(?:can|could) you (?:please )?|please )?(?:help(?: me)?|(?:take|have) a look|look into it"
    r"|investigate|fix(?: it| this| that)?"
    r"|sort it out|any ideas)(?: and fix(?: it)?)?(?: please)?[.?!]*$|(?<=.{20})[,;—–-] *(?:can|could) you .*"
)
TROUBLE = re.compile(
    r"(?i)\b(?:fix|bug|fail|error|broke|crash|down\b|wrong|incorrect|issue|problem|slow|stuck|hang|time[sd]? ?outs?"
    r"|timing out|alert"
    r"|outage|flaky|leak|expired|denied|refus|missing|unable|cannot|full\b|red\b|regress|exception|debug|unreachable"
    r"|oom|panic"
    r"|block|should|expected|ignor|lag\b|lagg|stopped|restarting|dying|dies|[45]\d\ds?\b|9\d%|100%|instead of|no longer"
    r"|too (?:many|high|long)|not (?:\w+ing|work))|n't|Error\b|BackOff"
)
_FOLLOW_UP = re.compile(
    r"(?i)^(?:continue|go (?:on|ahead)|proceed|keep going|do (?:it|that)|try |no\b|nope|yes\b|yep|that |it |it's|same"
    r"|now (?:i get|it)|commit|push)"
    r"|^.{0,60}\b(?:still|again|(?:did|does)n't (?:work|help))\b"
)
_CAUSES = (
    re.compile(r"(?i)\broot cause\b|^(?:the )?cause:|^what was wrong:"),
    re.compile(
        r"(?i)\b(?:because|caused by|due to|which (?:is why|caus|mean|explains)|that's why|causing|culprit)"
        r"|\b(?:issue|problem|bug|cause|reason) (?:is|was|here is)(?! (?:now|fixed|resolved|solved|gone))"
        r"|^(?:issue|problem|bug):"
    ),
    re.compile(
        r"(?i), so (?!i\b|let|we|now)|, which "
        r"|\b(?:instead of|should (?:be|have|use)|but (?:the|it|\S+ (?:is|has|only))"
        r"|missing|never|wrong"
        r"|stale|expired|too (?:low|small|short)|(?:is|are|was|does|did)(?: not|n't)|(?:ha[sd]|is|are|was) no|lacks"
        r"|only)\b"
    ),
)
_CAUSE_LABEL = re.compile(
    r"(?i)^(?:the )?(?:root cause|cause|issue|problem|bug|what was wrong)"
    r"(?::| (?:is|was)(?::| that|(?: indeed)? caused by)) *"
)
REQUEST = re.compile(
    r"(?i)(?:(?:now|also|then|next|let's) )*(?:(?P<new>add|install|create|write|implement)"
    r"|set|update|upgrade|deploy|rotate|make|build|run|restart|enable|disable"
    r"|remove|delete|rename|move|change|configure|raise|increase|bump|scale|refactor|clean|renew|migrate|give|grant)\b"
    r"|(?:i|we)(?:'d| would)? (?:like|want|need)\b"
)
_WISH = re.compile(
    r"(?i)(?:(?:in|for) \S+,? )?(?:if|when|only|do|don't|instead of|use|have|show|check|call|drop|catch|cache|pass|put"
    r"|print|keep|allow|support|replace|confirm|(?:can|could|should) (?:we|i)|is there|what are|will)\b|.*\bshould\b"
)
# Unlike the words of TROUBLE, these seldom stand in a request for something new.
_FAULT = re.compile(
    r"(?i)\b(?:fix|bug|fail|broke|crash|wrong|incorrect|regress|hang|flaky|leak|stuck|slow|but\b|why\b|raises|throws"
    r"|(?:is|are|does|did|wo|ca)n't|cannot|not work|no longer)|(?-i:(?:Error|Exception):)"
)
_ABOUT_THE_CHANGE = re.compile(
    r"(?i)(?:th(?:is|ese|e) (?:changes?|modifications?|approach|implementation|will|ensures)|the rest of|here's"
    r"|you're right|i understand|i apologi|we(?:'ve|'ll| use| create| now)|to run"
    r"|(?:it|the \S+(?: \w+)?)(?: is)? now)\b"
)
_CODE_LINE = re.compile(r'File ".*", line \d|Traceback \(|at \S+ \(|def \w+\(|self\.\w+\(|[=_-]{3,}|[\^~ ]+$')
_INTENT = re.compile(
    r"(?i)\b(?:let me|let's|i'll|i will|i'm going|i need|we need|we (?:can|should|will)|i should"
    r"|to (?:see|check|confirm|verify)|next step)\b"
)
_HEDGE = re.compile(
    r"(?i)\b(?:might|may|maybe|perhaps|probably|possibly|likely|could be|seems?|suspect|guess|if|whether)\b|\?$"
)
SUCCESS = re.compile(
    r"(?i)(?<!not )(?<!n't )(?<!be )\b(?:fixed|resolved|solved)\b"
    r"|\b(?:works|passes|pass|working|healthy|green) (?:now|again)\b"
    r"|\bnow (?:work|pass|return|succeed|correctly)|\bshould (?:now )?(?:fix|resolve|work|be fixed)"
    r"|^(?:all )?(?:\d+ |the )?tests pass|\. all (?:\d+ )?tests pass"
    r"|successfully implemented|\bback (?:up|online|to normal)|\bthat (?:worked|did it)"
)
NO_EFFECT = re.compile(
    r"(?i)^(?:nope\W+)?(?:it'?s )?still (?!need|have|to\b)"
    r"|\bstill (?:\w+ )?(?:fail|broken|down|get|see|return|show|crash|hang|wrong|slow|stuck|full|not|no\b|the same"
    r"|there|occur|happen|tim|refus|[45]\d\d|at \d|high)"
    r"|(?:did|does|has)(?: not|n't) (?:help|work|fix|resolve|solve|change|improve)"
    r"|\bno (?:effect|change\b|difference|improvement|luck)"
    r"|\bsame (?:error|failure|problem|result)|\b(?:error|issue|problem) (?:persists|remains)"
    r"|\b(?:wasn't|was not|not) (?:it\b|the (?:cause|problem))"
)
_UNABLE = (
    r"(?i)(?:\bunable to|n't able to|not able to|\bcould(?: not|n't)|\bcan(?:not|'t)|\b(?:have|did)(?: not|n't))"
    r" (?:\w+ ){0,2}?"
)
UNEXPLAINED = re.compile(rf"{_UNABLE}(?:find (?:the|a|what)|found the|determine|identify)")
GIVING_UP = re.compile(
    rf"{_UNABLE}(?:fix|resolv|solv)"
    r"|\b(?:not|n't) (?:yet |been )?(?:fixed|resolved)|\bunresolved\b|\bnothing (?:\w+ ){1,3}(?:do|fix)\b"
    r"|\b(?:outside|beyond) (?:of )?(?:our|my) control|\bescalat|\bgiv(?:e|ing) up|out of ideas"
    r"|\bneeds? (?:a human|someone)|autosubmitted|exit due to"
)
EXCUSE = re.compile(r"(?i)pre-?existing|unrelated|not related")
_FACT = re.compile(
    r"(?i)\b(?:(?:runs|is running|listens|is listening|lives|(?<!is )live|sits|logs|writes)"
    r" (?:on|in|as|under|at|to|behind|from)"
    r"|runs|uses"
    r"|(?:is|are) (?:\w+ )?(?:located|stored|kept|mounted|managed|served|hosted|installed|deployed|behind|at|in|under)"
    r"|is (?:the|a) (?:primary|replica|standby|leader|bastion))\b"
)
CONCRETE = re.compile(
    r"(?<![\w.])/[\w.-]+/[\w./-]*\w|\b\d+(?:\.\d+){1,3}\b|(?<=port )\d{2,5}\b|(?<=:)\d{4,5}\b"
    r"|\b[a-z]+(?:-[a-z]+)*-\d+\b"
)
_ABOUT_CODE = re.compile(
    r"(?i)\.(?:py|[jt]sx?|go|rs|java|rb|c|cpp|h|php)\b"
    r"|\b(?:function|method|class|line \d|tests?|script|repo\w*|now|currently|still)\b"
)
_LESSON = re.compile(
    r"(?i)^(?:lesson(?:s| learned)?|takeaway|gotcha|(?:note )?for (?:next time|the future|future reference)"
    r"|worth (?:noting|remembering|knowing))\b"
    r"|(?:^|, )(?:always|never) (?!\w+[^s ]s )|^(?:remember that|keep in mind|in (?:the )?future)\b"
    r"|\b(?:next time|going forward|from now on)\b"
    r"|^to (?:prevent|avoid) (?:this|a repeat|recurrence)"
    r"|\b(?:must|has to|have to|needs? to) (?:always |be )\w+.{0,80}\b(?:before|after|whenever|every time)\b"
)
_COURTESY = re.compile(r"(?i)let me know|feel free|happy to|would you like|if you(?:'d| would)? (?:like|want|need)")


def without_scaffolding(text: str) -> str:
    """What is left of a message without the instructions, examples and reminders that a harness adds."""
    # Some models write a curly apostrophe, and the cues have the plain one.
    return re.sub(r"(?<=\w)’(?=\w)", "'", _SCAFFOLD.sub("\n", text)).strip()


def without_conditions(text: str) -> str:
    """Advice for the case that it still fails does not say that it does."""
    return re.sub(r"(?im)(?:^|(?<=[.!,;] ))\W{0,4}(?:if|in case|let me know if) [^.,\n]*", "", text)


def task_text(ask: str) -> tuple[str, bool]:
    """The task inside a prompt's template, and whether the template calls it an issue."""
    if match := _ISSUE.search(ask):
        return match[2] or match[3] or "", True
    return (match[1] or match[2] or "" if (match := _TASK.search(ask)) else ask), False


def sentences(text: str) -> list[str]:
    found, label = [], ""
    for piece in _SENTENCE_END.split(without_fences(clipped(text, 8_000))):
        sentence = " ".join(_DECORATION.sub("", piece.strip()[:1_000]).split())
        if re.fullmatch(r"(?i)(?:the )?(?:root cause|cause|problem|lessons?(?: learned)?):?", sentence):
            label = f"{sentence.rstrip(':')}: "  # A heading says what its first sentence is.
        elif sentence and not sentence.startswith("|"):
            found.append(label + sentence)
            label = ""
    return found


def bare(sentence: str) -> str:
    return _OPENING.sub("", sentence).rstrip(" .:!")


def title(task: str, is_issue: bool) -> str:
    """The task in a line: an issue's heading, or the first sentence that tells of trouble."""
    # What is indented was pasted: code, or the frames of a stack.
    task = re.sub(r"(?m)^ {2,}+(?![-*\d]).*", "", task).strip() or task
    lines = [_PLEA.sub("", bare(sentence)).rstrip("?") for sentence in sentences(task)[:12]]
    lines = [line for line in dict.fromkeys(lines) if not _CODE_LINE.match(line)]
    lines = [line for line in lines if len(line.split()) > 1 or len(line) > 12 or not line.isascii()]
    lines = [
        line
        for line in lines
        if not re.match(
            r"(?i)you are |your (?:task|job) is to (?:make|solve)|describe the bug|consider the following", line
        )
    ]
    start = 0 if is_issue else next((index for index, line in enumerate(lines[:6]) if TROUBLE.search(line)), 0)
    # The sentence before often names the thing that the trouble is with.
    chosen = lines[0 if start == 1 and len(lines[0]) < 80 else start : start + 1]
    following = lines[start + 1 : start + 2]
    if (
        following
        and len(" ".join(chosen)) < 50
        and TROUBLE.search(following[0])
        and len(following[0]) < 140
        and not re.search(r"(?i)follow|^do(?:n't| not)", following[0])
    ):
        chosen += following
    return ". ".join(chosen)


def asks_for_code(task: str, title: str) -> bool:
    """Whether it is an order or a wish, and reports no fault. Of a server, the same words may well mean trouble."""
    return bool(REQUEST.match(title) or _WISH.match(title)) and not _FAULT.search(task[:600])


def is_follow_up(ask: str) -> bool:
    """Whether a user's message goes on with the present problem, and does not bring a new one."""
    said = sentences(ask)[:6]
    if (said and NO_EFFECT.search(said[0])) or re.match(r"(?i)(?:yes|no|nope|please continue)\b", ask):
        return True
    news = [
        rest
        for sentence in said
        if len((rest := bare(sentence)).split()) > 2 or not rest.isascii()
        if not SUCCESS.search(rest)
    ]
    return not news or bool(_FOLLOW_UP.search(news[0]))


def is_unfinished(text: str) -> bool:
    """Whether the agent means to go on, or ends on a failure."""
    ending = " ".join(sentences(text)[-2:])
    return bool(
        _INTENT.search(_COURTESY.sub("", ending)) or re.search(r"(?i)(?<!no )\b(?:fail|broke|unfortunately)", ending)
    )


def is_conversation(reply: str) -> bool:
    """Whether a user who was given a command answers in words, and not only with its output."""
    return bool(_CONVERSATION.match(reply))


def cause(texts: Iterable[str]) -> str:
    """The sentence that best explains the trouble, with a neighbour that it needs. Of equals, the earliest wins."""
    ranked: list[tuple[int, bool, int, str]] = []
    for text in texts:
        claims = [_claim(sentence) for sentence in sentences(text)]
        for before, claim, after in zip(["", *claims], claims, [*claims[1:], ""], strict=False):
            tier = next((tier for tier, cue in enumerate(_CAUSES) if cue.search(claim)), None)
            if tier is None or (tier == len(_CAUSES) - 1 and (SUCCESS.search(claim) or " is now " in claim)):
                continue
            if re.match(r"(?i)(?:this|that|it|instead|so)\b", claim) and 0 < len(before) < 260 - len(claim):
                claim = f"{before}. {claim}"
            elif re.search(r"(?:issue|problem|bug) (?:is|was) (?:in|with|on) ", claim) and after:
                claim = f"{claim}. {after}"
            ranked.append((tier, bool(_HEDGE.search(claim)), len(ranked), claim))
    return _CAUSE_LABEL.sub("", min(ranked)[-1]) if ranked else ""


def diagnosis(text: str) -> str:
    """A cause that the agent states outright."""
    named = re.search(r"(?i)root cause(?::|\*| is| was|\n)|\bis caused by\b", text)
    return found if named and not _HEDGE.search(found := cause([text])) else ""


def last_claim(text: str) -> str:
    """What the agent last asserted. Just before a fix, that is its diagnosis, though no word marks it as one."""
    claims = (_claim(sentence) for sentence in reversed(sentences(text)))
    about_the_work = re.compile(
        r"(?i)(?:i|we|now|this|that|it|here|time to|\w+ing)\b|.*\b(?:will|should|reproduc|success)"
    )
    return next((claim for claim in claims if claim and not (_HEDGE.search(claim) or about_the_work.match(claim))), "")


def _claim(sentence: str) -> str:
    """What a sentence asserts, without what the agent means to do next. Empty if that is nothing."""
    claim = re.split(r"(?i)[,;:—–-]? +(?:so |and )?(?:let me|let's|i'll|i will|i'm going)\b", bare(sentence))[0]
    idle = len(claim.split()) < 4 or _INTENT.search(claim) or NO_EFFECT.search(claim) or _COURTESY.search(claim)
    return (
        ""
        if idle
        or _ABOUT_THE_CHANGE.match(claim)
        or _LESSON.search(claim)
        or re.search(r"\bI (?:could|can|did|was|have)", claim)
        else claim
    )


def facts(text: str) -> list[str]:
    """Statements of where and how something runs, with a path, port, version or host in them."""
    return [
        sentence
        for sentence in _statements(text)
        if _FACT.search(sentence)
        and CONCRETE.search(sentence)
        and not (_HEDGE.search(sentence) or _ABOUT_CODE.search(sentence) or _INTENT.search(sentence))
        and not (TROUBLE.search(sentence) or re.match(r"(?i)(?:it|this|that|they|i)\b", sentence))
    ]


def lessons(text: str) -> list[str]:
    return [sentence for sentence in _statements(text) if _LESSON.search(sentence) and len(sentence.split()) > 5]


def _statements(text: str) -> list[str]:
    found = (bare(sentence) for sentence in sentences(text) if not sentence.endswith((":", "?")))
    return [sentence for sentence in found if len(sentence) < 300 and not _COURTESY.search(sentence)]


def words(text: str) -> set[str]:
    return set(re.findall(r"\w{3,}", text.lower()))

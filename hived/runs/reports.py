"""Finds the telling part of what an agent wrote: the cause, the fix, a decision or a lesson. The cues are English."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from hived.runs import prose
from hived.runs.findings import shortened
from hived.runs.prose import Sentence

_NAMED_CAUSE = re.compile(
    r"(?i)\broot cause|^(?:the )?(?:cause|problem|issue|bug(?: \d)?|what (?:was|went) wrong|why it \w+)(?::|$"
    r"|(?<=\d) —)"
    r"|^here's what (?:happened|was (?:wrong|happening))"
    r"|\b(?:issue|problem|bug|cause|culprit|reason) (?:is|was|were)\b(?! (?:now|fixed|resolved|solved|gone|not"
    r"|already))"
    r"|\b(?:was|were|is) caused by|\b(?<!will )(?<!would )(?:fail|broke|crash|happen|occur)\w* (?:\S+ ){0,4}(?:because"
    r"|due to)"
)
_REASON = re.compile(
    r"(?i)\b(?:because|due to|which is why|that's why|caus(?:ed|ing))\b|, but (?:the|it)"
    r"|^(?=.*(?:\b(?:no|not|never|but|missing|wrong|too|stale|ignored|refused)\b|n't)).*, so (?!i\b|let|we|now|that"
    r"|you)"
)
_FIX = re.compile(
    r"(?i)(?<!not )(?<!n't )(?<!be )(?<!already )\b(?:fixed|corrected|fixes)\b(?![ -](?:size|width|position|height))"
    r"|^(?:the )?(?:fix|solution)\b|\b(?:the|this) fix\b(?!-)|\b(?:should|will|to) (?:fix|resolve)\b"
    r"|\b(?:is|are|been) resolved\b"
)
_CLAIM = re.compile(
    r"(?i)^(?:fixed|the (?:proper |real |actual )?fix\b(?! is working| correctly)|(?:fix|solution)(?: applied)?(?::|$)"
    r"|(?:the )?\w+ fixes\b|fix \d"
    r"|fixes(?: applied|:))"
    r"|\b(?:i(?:'ve| have)?(?: \w+ly)?|and|been|is|are|now|what was|bugs?|issues?) fixed\b"
    r"|\bof the (?:\w+ )?fix(?:es)?:"
)
_NAME = re.compile(r"`|\w\.[a-z]{1,4}\b|[a-z][A-Z_]\w|\d")
_FAULT = re.compile(
    r"(?i)\b(?:fix(?:e[sd])?|bug|(?:root )?cause[sd]?|causing|(?:issue|problem)s?|broken?|wrong|incorrect\w*|missing"
    r"|no longer|eliminates|was being|instead of showing)\b"
)
# A change that was made, and not one that is planned or asked for.
_CHANGE = re.compile(
    r"(?i)(?<!be )\b(?:add|remov|replac|chang|updat|switch|mov|renam|wrapp|rais|increas|restart|enabl|revert|patch|pinn"
    r"|modifi|upgrad|delet|restor|reduc|disabl|install|creat|introduc|prun|clean|extract)ed\b|\bfixed by\b|` → `"
    r"|(?:^|\bi(?:'ve)? )(?:set|made|rewrote)\b|\bnow (?:\w+ly )?(?!is\b|has\b)\w+s\b|` now\b|\bwill now\b"
)
# Says that work is done, tested, committed or to come, and nothing about what it was.
_FILLER = re.compile(
    r"(?i)(?:\W*(?:all |everything(?:'s| is)? )?(?:done|good|set|green|clean|fixed|passing|perfect|great|excellent)\W*$"
    r"|(?:here(?:'s| is| are)|summary|changes(?: made)?\W*$|what (?:i |was )?changed|you(?:'re| are) (?:\w+ )?right"
    r"|(?:changes |fixed and )(?:committed|pushed|deployed)|i've fixed (?:the issue|it)\W*$|(?:issue|bug)s? fixed\W*$"
    r"|::\w|all changes have been committed|working tree is|(?:created|opened) \S* ?pr\b|current status"
    r"|committed|pushed|commit\b|(?:draft )?pr\b|sorry|i apologi|good (?:catch|call|point)|files? (?:changed|modified)"
    r"|you (?:can|should|may|will)|please|try|refresh|verified|validat|ran\b|calling|thanks?|before\W*$|after\W*$)"
    r"|(?:the |both )?(?:fix|change)\w* (?:is|are|were|was) (?:\w+ )?(?:complete|work|done|in place|minimal|applied"
    r"|deployed)"
    r"|.*\b(?:let me|let's|i'll|i will|i need to|would you like|want me to|if you)\b|.*\?$|\S+$"
    r"|.*\b(?:we can|it would be|ran successfully|looks like the edit|output has changed"
    r"|threads? .{0,30}(?:resolved|replied))\b)"
)
_STATUS = re.compile(
    r"(?i)\b(?:tests?|lint\w*|builds?|checks?|typecheck|compil\w+)\b.{0,40}\b(?:pass|clean|green|succe)"
)
_EXCLAMATION = re.compile(
    r"(?i)^(?:(?:perfect|great|excellent|done|good|found it|ah|ok(?:ay)?|i see|now)[!,.:]\s*|(?:done|fixed) [—–-] "
    r"|(?:now )?i (?:can )?(?:see|found|understand) the (?:issue|problem|bug)\w*(?: now)?[!.:]\s*)+"
)
_AFTERWORD = re.compile(
    r"(?i)(?:test(?:s|ing)?|verifi\w+|validat\w+|next steps?|skipped|to test|how to|remaining|not (?:done|addressed)"
    r"|non-issues?|notes?|usage|results?)\b[^.`]{0,24}$"
)
_HEDGE = re.compile(
    r"(?i)\b(?:might|may|maybe|perhaps|probably|possibly|likely|could be|seems?|suspect|guess|if|whether)\b"
)
_OWN_SLIP = re.compile(r"(?i)\b(?:my|i|i'm|i've|our test)\b")
_GIVING_UP = re.compile(
    r"(?i)\b(?:unable to|n't able to|not able to|could(?: not|n't)|can(?:not|'t)|have(?: not|n't)) (?:\w+ ){0,2}?"
    r"(?:fix|resolv|solv|find the (?:root )?cause)|\b(?:not|n't) (?:yet |been )?(?:fixed|resolved)\b|\bescalat"
    r"|\b(?:giv(?:e|ing) up|out of ideas|autosubmitted|(?:issue|problem|error) (?:still )?(?:persists|remains))"
    r"|\bnothing (?:\w+ ){1,3}(?:do|fix)\b|\b(?:outside|beyond) (?:of )?(?:our|my) control|\bdid(?: not|n't) help"
    r"|\badded (?:\w+ ){0,2}(?:debug|diagnostic)\w* (?:log|output|print)"
)
_LESSON = re.compile(
    r"(?i)^(?:lessons?(?: learned)?|gotcha|takeaway|pitfall|key (?:insight|rule|lesson)|for future reference)\W+\w"
    r"|^(?:next time(?! you)|in (?:the )?future)[^.]*, (?:always|never|use|run|check|update|make|do|start|remember)\b"
    r"|^the (?:key insight|lesson) (?:is|was)\b|^(?:always|never) \w+"
)
_DECISION = re.compile(
    r"(?i)^(?:(?:i|we)(?:'ve)? )?(?:(?:deliberately|intentionally) \w+|chose|decided|opted|went with|picked)\b"
    r".*\b(?:because|since|so that|to avoid)\b"
    r"|^(?:(?:i|we) )?(?:used|kept) .*\b(?:instead of|rather than)\b.*\b(?:because|since)\b"
)


class Report(NamedTuple):
    sentences: list[Sentence]  # Without filler.
    names_cause: bool
    claims_fix: bool  # It opens by saying that something was fixed, or has a part headed so.
    opens_with_fix: bool  # Its first words say what was fixed.
    gives_up: bool

    @property
    def tells_change(self) -> bool:
        return any(_CHANGE.search(one.text) or _CLAIM.match(one.text) for one in self.sentences)

    @property
    def names_code(self) -> bool:
        """Whether it goes straight to the code, as an explanation does."""
        return any("`" in one.text and len(one.text) > 60 for one in self.sentences[:2])

    @property
    def is_of_feature(self) -> bool:
        return not self.claims_fix and any(one.text.startswith("Implemented") for one in self.sentences[:1])

    def quote(self, limit: int, subject: set[str]) -> str:
        """Whole sentences in their order: those from the cause on and from the fix on, in turns, while they fit.

        Of several causes or fixes, it takes the first that has words of the `subject`.
        """

        def cued(cue: re.Pattern[str]) -> list[int]:
            found = [at for at, one in enumerate(self.sentences) if cue.search(one.text)]
            return sorted(found, key=lambda at: not is_related(at))

        def is_related(at: int) -> bool:
            return len(prose.words(self.sentences[at].text) & subject) > 1

        # In a list of changes, one that happens to say "fixed" is no more telling than the first.
        fix = [at for at in cued(_FIX) if is_related(at) or self.sentences[at].form != "item"]
        cursors = sorted({*cued(_NAMED_CAUSE)[:1], *fix[:1]}) or sorted(cued(_CHANGE))[:1] or [0]
        if not self.names_cause and 0 < cursors[0] <= 3 and self.sentences[cursors[0]].form != "item":
            cursors.insert(0, 0)  # What leads up to the fix explains it.
        elif cursors[0] and self.sentences[cursors[0] - 1].text.endswith(":"):
            cursors[0] -= 1
        chosen: dict[int, str] = {}
        while cursors:
            at = cursors.pop(0)
            if at in chosen or at >= len(self.sentences):
                continue
            text, room = self.sentences[at].text, limit - sum(len(part) + 2 for part in chosen.values())
            if len(text) > room and room > 160 and not any(part[-1] != ":" for part in chosen.values()):
                text = shortened(text, room)
            if len(text) <= room:
                chosen[at] = text
                cursors.insert(0 if text.endswith(":") else len(cursors), at + 1)
        for at in sorted(chosen, reverse=True):  # A lead-in is nothing without what it leads to.
            if chosen[at].endswith(":") and at + 1 not in chosen:
                del chosen[at]
        return prose.joined([chosen[at] for at in sorted(chosen)])


def read(text: str) -> Report:
    written = prose.sentences(text.replace("’", "'"))
    kept = list(_telling(written))
    plain = [one for one in written if one.form != "code"]
    claims = [_EXCLAMATION.sub("", one.text) for at, one in enumerate(plain) if at < 4 or one.form != "item"]
    claims_fix = any(map(_CLAIM.search, claims[:4])) or any(map(_CLAIM.match, claims))
    names_cause = any(_NAMED_CAUSE.search(one.text) for one in kept)
    opens_with_fix = any(_CLAIM.match(claim) or "what was fixed" in claim for claim in claims[:3] if len(claim) < 400)
    return Report(kept, names_cause, claims_fix, opens_with_fix, any(_GIVING_UP.search(one.text) for one in plain[:4]))


def _telling(written: list[Sentence]) -> Iterator[Sentence]:
    in_afterword = False
    for one, following in zip(written, [*written[1:], None], strict=False):
        text = _EXCLAMATION.sub("", one.text)
        if one.form == "heading" or (one.form == "prose" and text.endswith(":")):
            in_afterword = bool(_AFTERWORD.match(text))
        if one.form in ("code", "quote") or in_afterword or not text:
            continue
        if following and following.form == "code" and text.endswith(":"):
            short = len(following.text) <= 120 and "\n" not in following.text and "`" not in following.text
            text = f"{text} `{following.text}`" if short else text[:-1] if text.count(" ") > 7 else ""
        is_label = one.form == "heading" or text.endswith(":")
        explains = _NAMED_CAUSE.search(text) or ("`" in text and _CHANGE.search(text))
        if (_FILLER.match(text) and not (is_label and (explains or "`" in text))) or not text:
            continue
        if explains or not _STATUS.search(text):
            yield one._replace(text=f"{text.rstrip(':')}:" if is_label else text)


def shows_change(quote: str) -> bool:
    """Whether a reader could tell from it what was changed: it has a sentence with both a change and a name."""
    told = (one.text for one in prose.sentences(quote))
    return any(_NAME.search(text) and (_CHANGE.search(text) or _CLAIM.match(text)) for text in told)


def speaks_of_fault(text: str) -> bool:
    return bool(_FAULT.search(text[:8_000]))


def diagnosis(text: str, *, named: bool) -> str:
    """The last sentence that says, with no doubt in it, why the problem arose. The agent's own slips are no cause.

    With `named` it must call itself the cause, since a "because" may explain anything.
    """
    causes = (
        one.text
        for one in reversed(read(text).sentences)
        if (_NAMED_CAUSE.search(one.text) or (not named and _REASON.search(one.text))) and not one.text.endswith(":")
    )
    return next((c for c in causes if not (_HEDGE.search(c) or _OWN_SLIP.search(c)) and 25 < len(c) < 300), "")


def lessons(report: Report) -> Iterator[tuple[str, str]]:
    """Each decision or lesson, with its kind."""
    for one in report.sentences:
        if 40 <= len(one.text) <= 400 and not one.text.endswith(":"):
            if _DECISION.search(one.text):
                yield "decision", one.text
            elif _LESSON.search(one.text) and one.form == "prose":
                yield "learning", one.text

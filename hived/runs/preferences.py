"""Finds what a person states as a rule, a preference, a correction or a lasting fact about themselves.

Only text that the person typed counts. A preference is obeyed by later agents, so whatever may have been pasted is left
out: quotations, code, documents, and anything handed over to be summarised or answered. The cues are English.
"""

import re
from itertools import groupby

from hived.runs import prose, requests

_DOCUMENT_CHARS = 1_200
_MAX_CHARS = 400
_LEAD = (
    r"(?:(?:no|yes|ok(?:ay)?|actually|also|and|but|oh|btw|fyi|by the way|hi|hey|please|just|note|nb|remember)\b\W+)*+"
)
_LASTING = re.compile(
    rf"(?i){_LEAD}(?:from now on|going forward|in (?:the )?future,? (?:please|always|never|do|use)|as a rule"
    r"|for future reference|keep in mind,? (?:that )?(?:i|we)\b|(?:when|every ?time|any ?time)(?:ever)? you\b"
    r"|whenever (?:you|i|we)\b"
    r"|(?:(?:in|for|on|when|before|after) [^,]{1,50}, |(?:you|we) (?:should |must )?|i |make sure (?:to|you) )?"
    r"(?:always|never(?! mind| said| asked| got| saw))\b|(?:don't|do not) ever\b"
    r"|(?:i|we) (?:\w+ly |much )?(?:prefer|hate|dislike|(?:don't|do not) (?:like|use|eat|drink)|love)\b"
    r"|i (?:really )?(?:like|enjoy) \w+ing\b|we (?:only )?use \S+(?: \S+)?,? (?:not|for|in|as|here|instead"
    r"|everywhere)\b"
    r"|(?:our|the|my) (?:team's |project's )?(?:convention|policy|rule|standard|preference) is"
    r"|(?:don't|do not) use\b|stop (?:using|adding|asking|apologi)"
    r"|use [\w.-]+,? (?:not|instead of|rather than) [\w.-]+\W*$"
    r"|(?:i am|i'm) (?:\w+ly )?(?:allergic|vegan|vegetarian|diabetic|\w+[ -](?:intolerant|blind|handed)|colou?rblind"
    r"|deaf|dyslexic|pregnant|married|based in|from (?-i:[A-Z])|\d\d years|an? (?!bit|little|lot)\w+)"
    r"|my (?:name|birthday|time ?zone|pronouns|favou?rite \w+|(?:native |first )?language|wife|husband|partner|son"
    r"|daughter)"
    r"(?:'s \w+)? (?:is|are)\b|call me (?-i:[A-Z])|i (?:live|work) (?:in|at|for|as)\b"
    r"|i (?:moved to (?-i:[A-Z])|can't eat)"
    r"|i have (?:an?|two|three|\d) (?:\w+ )?(?:allergy|dog|cat|kid|child|son|daughter))"
    r"|(?:.{0,40}\W)?(?:standing orders?|(?:house|new|general) rule|cod\w+ standard|convention): \S+ \S+ \S"
    r"|use \S+ as (?:the|our|my) (?:\w+ )?(?:manager|runner|formatter|linter)"
    r"|(?:please )?remember(?: that\b|:|,| (?:i|we|my|our)\b| to (?:always|never))"
    r"|.*\b(?:from now on|going forward)\W*$"
    r"|.*\b(?:all \w+ (?:should|must) (?:use|go through|be written)|(?:should|must) not be \w+ ever\b)"
)
_ONLY_NOW = re.compile(
    r"(?i)\b(?:for now|this time|right now|today|yet|this one|for this (?:task|pr|change))\b"
    r"|\b(?:like|love|hate|use|prefer|do) (?:this|that|it|these|those|them|how|what|your|the|option)\b"
    r"|\b(?:i|we) (?:always|never) (?:get|got|see|saw|had)\b"
)
_HANDED_OVER = re.compile(
    r"(?i)\b(?:summari[sz]e|translate|proofread|rewrite|rephrase|review|reply to|respond to|analy[sz]e|read|explain"
    r"|think of|make of)\b.{0,40}\b(?:this|these|following|below|above)\b|\bhere(?:'s| is| are)\b|\bpasted\b"
    r"|\b(?:says|said|wrote|reads|sent me|following|below|output|contents?|e-?mail|message|document|file|page|text)"
    r"[^.:\n]{0,40}:\s|^(?:dear \w+|from:|subject:)"
)
_QUOTATION = re.compile(r'(?s)["“][^"”]{25,}["”]|<([\w-]+)[^>]{0,200}>.*?(?:</\1>|\Z)')


def stated(message: str) -> list[str]:
    """Each statement as it was written. Sentences that stand together stay together."""
    if requests.is_template(message):
        return []
    text = _QUOTATION.sub("\n\n…\n\n", message)
    written = prose.sentences(text)
    if len(text) > _DOCUMENT_CHARS or any(one.form == "heading" for one in written):
        # A person's own words come before the document that they paste.
        opening = [one for one in written if one.block == written[0].block]
        written = opening if len(opening) <= 3 and len(written) > len(opening) else []
    for at, one in enumerate(written):
        if one.form != "code" and _HANDED_OVER.search(f"{one.text} "):
            # What is handed over follows the cue, unless the cue comes last or points up.
            points_up = at == len(written) - 1 or "above" in one.text
            written = [own for own in written[:at] if not points_up or own.block == one.block]
            break
    runs = groupby(written, lambda one: _is_lasting(one) and one.block)
    statements = (" ".join(one.text for one in together) for lasting, together in runs if lasting)
    return [statement for statement in statements if len(statement) <= _MAX_CHARS]


def _is_lasting(sentence: prose.Sentence) -> bool:
    text = sentence.text.replace("’", "'")
    is_whole = sentence.form in ("prose", "item") and " " in text and not text.endswith(("?", ":"))
    return is_whole and len(text) <= _MAX_CHARS and bool(_LASTING.match(text)) and not _ONLY_NOW.search(text)

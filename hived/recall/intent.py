"""What a question's wording says beyond its subject: that it has none, or that it is about some time."""

from datetime import tzinfo
from typing import NamedTuple

from hived.domain.memory import ALWAYS, NEVER
from hived.index.windows import Windows
from hived.recall.periods import period_in
from hived.recall.small_talk import is_small_talk, is_vague, words_of


class Intent(NamedTuple):
    is_small_talk: bool = False
    is_vague: bool = False  # It asks only what went on.
    start: int = ALWAYS
    end: int = NEVER
    newest_first: bool = False

    @property
    def names_period(self) -> bool:
        return self.start != ALWAYS or self.end != NEVER


_PLAIN = Intent()


def intent_of(windows: Windows, now: int, zone: tzinfo) -> Intent:
    if len(windows.task) == 1 and not windows.output:
        return _of_sentence(windows[0], now, zone)
    # In a longer text, "it worked yesterday" is part of the story. Only what is asked can name a time.
    intents = [_of_sentence(sentence, now, zone) for sentence in windows.task]
    for sentence, intent in zip(windows.task, intents, strict=True):
        if (intent.names_period or intent.newest_first) and (intent.is_vague or _is_asked(sentence)):
            return intent._replace(is_vague=not windows.output and all(each.is_vague for each in intents))
    return _PLAIN


def _is_asked(sentence: str) -> bool:
    return sentence.endswith("?") or sentence.lower().startswith(("wh", "how", "list", "summar", "show", "find"))


def _of_sentence(sentence: str, now: int, zone: tzinfo) -> Intent:
    words = words_of(sentence)
    if period := period_in(sentence, words, now, zone):
        rest = words_of(period.rest)
        # "See you Monday" is small talk. "Monday" and "what's new today?" are not.
        if not (is_small_talk(words) and rest and "what" not in rest):
            # To favour all that is "before March" would tell matches apart too little, and memories come after events.
            end = period.end if is_vague(rest) or period.start != ALWAYS else NEVER
            return Intent(False, is_vague(rest), period.start, end, period.newest_first)
    return Intent(is_small_talk(words), True) if is_vague(words) else _PLAIN

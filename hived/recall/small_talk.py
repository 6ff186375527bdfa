"""Sentences with no subject to search for: "ok, go on", and "what happened?". Safe from any thread.

A model puts such a sentence near every short memory, so it is told by its words instead.
"""

import re

from hived.index.words import STOP_WORDS

_WORD = re.compile(r"[^\W_]+")
_SHORT_NAME = re.compile(r"\b(?:IT|US|WHO)\b|^Go$")
# These are small talk in "good job" and "no problem", but a subject when alone or asked about.
_NOUNS = frozenset(
    """afternoon approved christmas course day evening fair friday help holidays idea job leave mate minute monday
    morning move night plan problem resume rush saturday sense start step sunday talk team thursday time today
    tomorrow tuesday wednesday weekend year yesterday""".split()  # noqa: SIM905
)
# Their forms matter: "that works" is small talk, and "where do I work?" is not.
_PLEASANTRIES = frozenset(
    """1 absolutely actually advance agree agreed ah aha ahead ain alright amazing anyone anyway apologies appreciate
    appreciated aren asap away awesome back bad best better bitte both brb brilliant bye carry certainly cheers ciao
    come confirm confirmed continue cool correct couldn danke dear definitely done else enough everyone everything
    exactly excellent fantastic fine finish finished fixed folks further get give glad go goes going gone good goodbye
    got gotcha gracias grazie great guess guys ha haha hahaha hallo hang happy hello helpful helps hey hi hiya hm hmm
    hmmm hola hold hope huh hurry indeed interesting ja k keep kind kindly kk know later let lets lgtm lol look looks
    lot love lovely made makes many maybe mean merci mind moment more much nah need nein never nevermind new next nice
    nope noted nothing now np obrigado oh ok okay once one oops oui perfect perhaps please pls plz proceed quick ready
    really regards repeat retry right said same say sec second see seems ship si sincerely someone something soon
    sorry sound sounds still stop super sure sí take tell thank thanks thing things think thinking though thx try ty
    ugh uh um understand understood up vale wait way weiter welcome well whatever whoops wishes wonderful worked works
    worries wow wrong yay yeah yep yes yet yo yup да спасибо はい 好 好的 继续 谢谢""".split()  # noqa: SIM905
)
_SMALL_TALK = STOP_WORDS | _NOUNS | _PLEASANTRIES
# What a question about a time says when it has no other subject: "did anything go wrong yesterday?"
_GOINGS_ON = _SMALL_TALK | frozenset(
    """accomplish accomplished activity add added anything around ask asked between brief briefing came catch change
    changed changes chat chatted contact contacted conversation cover covered decide decided decision decisions
    discuss discussed event events find finding findings fix fixed fixes found happen happened happening here
    highlights important incident incidents interesting issue issues last learn learned learnt list log logged machine
    memories memory mention mentioned miss missed news notable note notes occur occurred out over overview place
    problems progress project recall recap record recorded remember remind report reported review run save saved
    server session show speak spoke status stored summarise summarize summary talked talking team time told took
    trouble update updated updates went work working write wrote""".split()  # noqa: SIM905
)
_ASKING = frozenset(("who", "what", "where", "when", "which", "how"))
_SUBJECTS = _NOUNS - {"today"} | {"i", "my", "we", "our"}


def words_of(sentence: str) -> frozenset[str]:
    """In lower case, but for a word that its capitals make a name: "IT", "US", or "Go" by itself."""
    words = frozenset(_WORD.findall(sentence.lower()))
    return words.union(_SHORT_NAME.findall(sentence)) if words <= _GOINGS_ON else words


def is_small_talk(words: frozenset[str]) -> bool:
    if not words <= _SMALL_TALK or (words and words <= _NOUNS):
        return False
    # "Who am I?" and "when is Christmas?" ask something.
    return words.isdisjoint(_ASKING) or words.isdisjoint(_SUBJECTS)


def is_vague(words: frozenset[str]) -> bool:
    """Whether it asks only what went on."""
    return words <= _GOINGS_ON

"""Secrets in sentences: "the root password for db-01 is hunter2", "log in as ops / hunter2".

A word is taken for the secret if the sentence introduces it (after "is", "to" or a colon) and it looks like one, or
if it stands anywhere near and could be nothing else.
"""

import re
from collections.abc import Iterator

from hived.domain.masking import looks
from hived.domain.masking.rule import Match, Rule, following
from hived.domain.masking.values import Value, read

# How far from the word "password" a secret may stand, in characters.
_REACH = 100
_WORD = re.compile(r"\S+")
_SENTENCE_END = re.compile(r"\n|\\n|[a-z]{2}[.?!] (?!It|Use|Try|The new|New)")
# Stands for the word that the rule's pattern matched.
_KEYWORD = "<keyword>"
_IS_NAMED_NEXT = re.compile(r"""["'`]? (?:as|is|for) (?:the|your|its|my|our) (?:\w+ )?pass""")
_COMMAND = re.compile(r"[a-z][a-z\d_-]{1,30} (?:\[?--?\w|\w*/)|[a-z][\w.]{3,200}\(")
_INTRODUCES = re.compile(
    rf"(?i){_KEYWORD}|is|was|be|to|now|as|it's|are|still|remains|becomes|use|try|ist|est|es|é|[-=–—→]>?|.*:\**"
)
_USER = re.compile(r"[A-Za-z][a-z\d_.@-]{1,30}[:/](?!/)")
# What "the password is …" ends in when it gives no password.
_DESCRIPTION = re.compile(
    r"""(?x) .{0,5} | .*(?:ed|ing|ble|ly|ive|ous|ful|less|ent|ant|al|ary|ory|ic|en|where) | secret | secure | insecure
    | strong | correct | unknown | unique | random | simple | complex | public | private | default | longer | shorter
    | stronger | weaker | plaintext | cleartext | enough | unsafe | obsolete | standard | insufficient | inside | online
    | offline | theirs | somewhere | nothing | something | password | garbage | broken | stolen | rejected | overdue"""
)


def _words_around(text: str, match: Match, pattern: str) -> Iterator[tuple[str, Value]]:
    """The words of the sentence that hold `pattern`, each with the word before it. Earlier words have "" there."""
    start, end = max(0, match.start() - _REACH // 2), match.end() + _REACH
    for earlier_end in _SENTENCE_END.finditer(text, start, match.start()):
        start = earlier_end.end()
    if sentence_end := _SENTENCE_END.search(text, match.end() - 2, end):
        end = sentence_end.end()
    previous = ""
    for word in _WORD.finditer(text, start, end):
        is_whole = word.start() == 0 or text[word.start() - 1].isspace()
        is_other = word.end() <= match.start() or word.start() >= match.end()
        if is_whole and is_other and re.search(pattern, word[0]):
            yield previous, read(text, word.start() + (word[0][0] == "(" and word[0].rstrip(".,")[-1] == ")"))
        if word.end() >= match.end():
            previous = _KEYWORD if text[match.end() : word.end()] in ("", "'s", ",") else word[0]


def _passwords(text: str, match: Match) -> Iterator[Value]:
    for previous, value in _words_around(text, match, r"[\d!@#$%^&*]|.[A-Z]|\w{12}"):
        if not value.quoted and re.match(r"[A-Za-z_][a-z_.-]{2,}=|[A-Z_]{3,}=", value.text):
            continue  # A setting, which has its own name.
        is_introduced = _INTRODUCES.fullmatch(previous) or _IS_NAMED_NEXT.match(text, value.end)
        if _COMMAND.match(text, value.start):
            continue
        if looks.unlike_any_name(value.text) or (is_introduced and _is_password(value, previous)):
            yield value


def _is_password(value: Value, previous: str) -> bool:
    # "Send the password to web01" and "password authentication failed: user42" give none.
    says_little = previous.lower() in ("to", "as", "use", "try") or previous.endswith(":")
    if says_little and re.fullmatch(r"[a-z]+\d{1,2}|[a-f\d]{7,}|[\w.]+[/:(].*", value.text):
        return False
    is_identifier = re.fullmatch(r"(?:[A-Z][a-z]+\d?){3,}", value.text)
    return looks.like_password(value.text, quoted=value.quoted) and not is_identifier


def _stated(text: str, match: Match) -> list[Value]:
    """After "the password is", even a plain word is the password, if it is quoted or ends the sentence."""
    value = read(text, match.end())
    ends = re.match(r"$|\n|[.,;](?:\s|$)", text[value.end : value.end + 2])
    is_plain = re.fullmatch(
        r"[a-z]+|\d{6,}|[A-Za-z]{3,}(?:[-_.][A-Za-z]{3,}){2,}|[a-z]+(?:[-_][a-z]+)+[-_]?\d+", value.text
    )
    is_secret = value.quoted or (
        ends and is_plain and not (value.text.isalpha() and _DESCRIPTION.fullmatch(value.text))
    )
    return [value] if is_secret and looks.given(value.text) else []


def _is_new_password(value: Value) -> bool:
    return looks.given(value.text) if value.quoted else looks.like_password(value.text, quoted=False)


def _logins(text: str, match: Match) -> Iterator[Value]:
    """ops:hunter2, ops/hunter2 and ops / hunter2."""
    for previous, value in _words_around(text, match, r"[\d!@#$%^&*]|[a-z][A-Z]"):
        if user := _USER.match(value.text):
            value, previous = value._replace(text=value.text[user.end() :], start=value.start + user.end()), "/"
        is_second = previous == "/" and looks.made_up(value.text)
        is_introduced = previous in ("/", "with", "and") or _INTRODUCES.fullmatch(previous)
        if is_second or (is_introduced and looks.unlike_any_name(value.text) and "=" not in value.text[:-2]):
            yield value


def _tokens(text: str, match: Match) -> Iterator[Value]:
    for previous, value in _words_around(text, match, r"[\w+/-]{10}"):
        is_introduced = _INTRODUCES.fullmatch(previous)
        if not re.fullmatch(r"[\w+/.~-]+=*", value.text) or previous.lower() in ("id", "id:", "commit:"):
            continue
        is_long, is_random = len(value.text) >= 20, looks.unlike_any_name(value.text)
        needs_no_introduction = is_long and is_random and value.text.isalnum()
        if needs_no_introduction or (is_introduced and (is_random or (is_long and looks.like_token(value.text)))):
            yield value


_PASSWORD = (
    r"\b(?:pass(?:words?|phrase|code|wort)|pw|pwd is|kennwort|mot de passe|contraseña|senha|wachtwoord)\b|пароль"
)
_CHANGED_TO = (
    r"(?i)\b(?:(?:set|changed?|reset)(?: [\w.'-]+){0,3} password|password (?:was |is )?(?:set|changed|reset)) to +"
)
_LOGIN = r"\b(?:cred(?:ential)?s?|log(?:ged|s)? ?in|sign(?:ed)? in|basic auth|user ?/ ?pass|pass)\b"
_KEY_KINDS = "api|access|licen[cs]e|encryption|signing|master|unseal|recovery|private|new|the|this|my|our|using|with"
_TOKEN = rf"\b(?:token|secret|PAT|(?:{_KEY_KINDS})[ -]key)\b"

RULES = (
    Rule("password", rf"(?i){_PASSWORD}", _passwords),
    Rule(
        "password",
        r"(?i)\bpass(?:word|phrase|code)(?: (?:for|of|on) (?:[\w.@-]+ ){1,4}| )is(?: now| still)?:? +",
        _stated,
        "(?i)pass(?:word|phrase|code) ",
    ),
    Rule("password", _CHANGED_TO, following(_is_new_password), hint="(?i)password "),
    Rule("password", r"(?:密码|パスワード)(?:是|为|は) *", following(lambda value: looks.like_password(value.text))),
    Rule("password", rf"(?i){_LOGIN}", _logins),
    Rule("password", r"\b(?:admin|root|administrator) / ", following(lambda value: looks.made_up(value.text))),
    Rule("api_key", rf"(?i){_TOKEN}", _tokens),
)

"""Secrets that stand after a name: in environment files, YAML, JSON, XML, code and options."""

import re
from collections.abc import Iterator

from hived.domain.masking import looks
from hived.domain.masking.names import STEM, Holds, holds, is_secret
from hived.domain.masking.rule import Finder, Match, Rule, captured, following
from hived.domain.masking.values import Value, read

_NAME = rf"([\w.-]*{STEM}[\w.-]*)"
# What may close a name: a quote, a bracket or Markdown's emphasis, and then a type.
_CLOSE = r"""[\\"'`\]*]*(?:: *(?:&?str|[Ss]tring|SecretStr|Optional\[str\])\??| string|\[\])?"""
# After a colon may come the end of Markdown's emphasis, or YAML's anchor or block.
_SIGN = r"(?::-|[:?]=|=>|==+ |=|：|:(?:\*\* | &[\w-]+ | [|>]-?\n)?)"
_SETTER = r"\b(?:ENV|setx|setenv|set -\w*x\w*|config(?:ure)? set) +"
_LOGIN_CALL = (
    r"(?i:auth\w*|log_?in\w*|credentials?|connect\w*|mysqli\w*|PDO|user\w*|account|bind(?:_s)?|sequelize|store\.load)"
    r" ?[=:]? ?[(\[]"
)
_SQL = r"(?i:identified (?:with \w+ )?by|(?:with|login|encrypted) password)|PASSWORD(?: FOR \S+ =)?"

_ARGUMENT = re.compile(r" (?:\[?--?\w|\w*/)")
_OPTION = re.compile(r"--?[a-zA-Z][a-z-]*(=.*)?|-\w\).*")
_SETTING = re.compile(r"[A-Z_]{3,}=|[a-z_]{3,}=")
_ORDINARY_WORD = re.compile(r"(?i)[a-z]{1,5}|flag|option|argument|parameter|variable|instead|\w+(?:ed|ing|ly)")
# A variable's default, as in ${DB_PASSWORD:-hunter2}. After :? comes a message.
_DEFAULT = re.compile(r"\$\{[A-Za-z_][\w.-]{3,}:([-?=]?)([^\s}]*)")
_LINE_END = re.compile(r"""[ \t]*(?:$|[\r\n]|\\n|#|["'`]\s*$|[,}])""")


def _assigned(text: str, match: Match) -> Iterator[Value]:
    name, sign, start = match[1], match[2], match.end()
    if sign == "=>" and name.isupper():
        sign, start = "=", start - 1  # The > begins the value.
    value = read(text, start)
    default = _DEFAULT.match(text, match.start() - 2, value.end + 1) or _DEFAULT.match(text, value.start, value.end)
    json_quote = re.match(r'\\?"(?= *:)', sign)
    if default:
        value = Value(default[2], default.start(2))
        if default[1] != "?" and is_secret(name, value, plain=True):
            yield value
    elif json_quote and not value.quoted and not value.text[:1].isalpha():
        # In JSON only a number can be a secret without quotes, and the marker needs them.
        number = re.match(r"\d{4,}(?![\w.])", value.text)
        if number and holds(name) is Holds.PASSWORD:
            yield Value(number[0], value.start, wrap=json_quote[0])
    elif _gives_value(text, match, value) and is_secret(name, value, plain=_is_plain(text, name, sign, value)):
        yield value


def _gives_value(text: str, match: Match, value: Value) -> bool:
    name, sign = match[1], match[2]
    if sign == "= " and not value.quoted:
        return looks.made_up(value.text)  # In `PASSWORD= ./run`, the value is empty.
    is_verdict_or_file = name == "PASS" or text.endswith("/etc/", 0, match.start())
    # As in "To set a password: passwd -d ops".
    is_command = re.match(r"\w+=[$`]", value.text) or (
        re.fullmatch(r"[a-z][a-z\d_-]+", value.text) and _ARGUMENT.match(text, value.end)
    )
    return ":" not in sign or not (is_verdict_or_file or is_command)


def _is_plain(text: str, name: str, sign: str, value: Value) -> bool:
    """False where a bare word may be a variable, as in `f(password=word)`, or prose, as in "password: see below"."""
    if value.quoted:
        return True
    is_password = holds(name) is Holds.PASSWORD
    if sign == "=":
        is_argument = re.match(r"[,)](?:\s|$)", text[value.end : value.end + 2])
        return name.isupper() or (not is_argument and (is_password or not name.islower()))
    is_variable = "=" in sign and re.fullmatch(r"[A-Za-z]+(?:_[a-z]+|[A-Z][a-z]+)+|[A-Z_]+", value.text)
    return is_password and not is_variable and _LINE_END.match(text, value.end) is not None


def _named(*, plain: bool, only_quoted: bool = False) -> Finder:
    """For a pattern whose first group is a name, and which ends where the value begins."""

    def find(text: str, match: Match) -> list[Value]:
        value = read(text, match.end())
        is_value = value.quoted or not (only_quoted or _OPTION.fullmatch(value.text))
        return [value] if is_value and is_secret(match[1], value, plain=plain) else []

    return find


def _spaced(text: str, match: Match) -> list[Value]:
    """`--password hunter2` and `requirepass hunter2`, but not "the --password flag" or "DB_PASSWORD is unset"."""
    name = match[1]
    is_option = name.startswith("-") or name in ("requirepass", "masterauth", "rootpw", "bindpw")
    if not is_option and (name.lower() in ("password", "passwd") or holds(name) not in (Holds.PASSWORD, Holds.SECRET)):
        return []  # An ordinary word, which the rules for prose judge.
    value = read(text, match.end())
    if _SETTING.match(value.text) or _OPTION.fullmatch(value.text):
        return []
    is_last = re.match(r"[ \t]*(?:$|[\r\n]|\\\n| --?[a-z])", text[value.end : value.end + 8]) is not None
    plain = is_option and (
        value.quoted or (is_last and not (_ORDINARY_WORD.fullmatch(value.text) or value.text.isupper()))
    )
    return [value] if is_secret(name, value, plain=plain) else []


def _element(text: str, match: Match) -> list[Value]:
    value = Value(match[2], match.start(2), quoted=True)
    return [value] if is_secret(match[1], value, plain=True) else []


def _alone_on_line(text: str, match: Match) -> list[Value]:
    value = read(text, match.end())
    is_alone = _LINE_END.match(text, value.end) and not _SETTING.match(value.text)
    return [value] if is_alone and looks.like_password(value.text, quoted=False) else []


def _is_login_argument(value: Value) -> bool:
    return (
        value.quoted
        and looks.like_password(value.text)
        and not re.fullmatch(r"[a-z]+\d?|[a-f\d-]+|[\w.:]*/[\w/.:?=&%-]*", value.text)
    )


def _setting(after_name: str, find: Finder, before_name: str = "", hint: str = "") -> Rule:
    return Rule("password", before_name + _NAME + after_name, find, hint or rf"{STEM}[\w.-]*{after_name}")


RULES = (
    _setting(rf"({_CLOSE}[ \t]*{_SIGN}[ \t]*)", _assigned),
    # ENV DB_PASSWORD hunter2, set -x API_KEY hunter2
    _setting(r" +", _named(plain=True), _SETTER, hint=_SETTER),
    _setting(r"[ \t]+", _spaced, hint=rf"[\w.-]{STEM}\w*[ \t]|{STEM}_"),
    # put("password", "hunter2"), define('DB_PASSWORD', 'hunter2'), setPassword("hunter2"), env.PASSWORD || "hunter2"
    _setting(r"""["'], *""", _named(plain=False, only_quoted=True)),
    _setting(r"""["'], *""", _named(plain=True, only_quoted=True), r"""(?:define|(?i:[gs]etenv|setProperty))\(["']"""),
    _setting(r"\(", _named(plain=False, only_quoted=True)),
    _setting(r"""["'\])]* (?:\|\||\?\?|or) """, _named(plain=False, only_quoted=True)),
    # The name and the value as two fields, as Kubernetes, ECS, .NET and Terraform have them.
    _setting(r"""[\\"']*(?:,\s*|\s+)[\\"']*(?i:value)[\\"']* ?[:=] *""", _named(plain=True)),
    _setting(r'" \{[^{}]*?default *= *', _named(plain=True, only_quoted=True)),
    # XML, with the name in a tag, an attribute or the element before.
    _setting(r"""(?:"|(?: [\w:]+="[^"<>]*")*)>([^<\n]+)</""", _element),
    _setting(r">\s*<Value>([^<\n]+)</", _element),
    _setting(r"</(?:name|key)>\s*<(?:value|string)>([^<\n]+)</", _element, before_name=">"),
    # A browser test that fills in a field.
    _setting(r"""["'\])]+\.(?:type|fill|send_?[kK]eys)\(""", _named(plain=True, only_quoted=True)),
    # | Password | hunter2 |
    _setting(r"[*`]* *\| +", _named(plain=False), r"\| *[*`]*(?:\w+ )?"),
    # auth=("ops", "hunter2"), getConnection(url, "ops", "hunter2")
    Rule("password", rf"{_LOGIN_CALL}[^(),\n]+, *", following(_is_login_argument), _LOGIN_CALL),
    Rule("password", rf"{_LOGIN_CALL}[^(),\n]+,[^(),\n]+, *", following(_is_login_argument), _LOGIN_CALL),
    Rule("password", rf"""{_LOGIN_CALL}["'][^"'\n]*,[^"'\n]*["'], *""", following(_is_login_argument), _LOGIN_CALL),
    # A prompt or a label, and the answer on the next line.
    Rule("password", r"(?i)pass(?:word|phrase)[^\n:]*:[* \t\r]*\n\s*(?:```\w*\n)?", _alone_on_line, r":[* \t\r]*\n"),
    # A line of .pgpass.
    Rule("password", r"[\w*]:(?:[56]43\d|\*):[\w*-]+:[\w-]+:", following(lambda value: looks.given(value.text))),
    Rule("password", rf"(?:{_SQL})[ (]+'([^'\n]*)'", captured(looks.given)),
)

"""Tells from a setting's name whether its value is a secret. Pure."""

import re
from enum import Enum, auto
from functools import lru_cache

from hived.domain.masking import looks
from hived.domain.masking.values import Value


class Holds(Enum):
    # DB_PASSWORD: whatever stands there is the password.
    PASSWORD = auto()
    # client_secret, api_key: nearly always the secret itself.
    SECRET = auto()
    # token, secret, pass, PASSWORD_ORACLE: as often a resource's name, a count or a parser's token.
    MAYBE_SECRET = auto()
    # OPENAI_KEY, auth: a secret only if it is long and random.
    MAYBE_KEY = auto()
    NOTHING = auto()


_FOREIGN = "kennwort|senha|contraseña|пароль|密码|パスワード"
# In RE2's syntax: every name that may hold something has one of these in it.
STEM = rf"(?i:pass|pw|secret|token|key|auth|cred|psk|salt|login|sessi?o?n?_?id|[_.-]pat\b|{_FOREIGN})"

_LONGEST_NAME = 80
_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|[^\W\d_]+")

# The rest are matched against a name's words, in lower case and with spaces between them.

# Which of several secrets it is, or how it is written: DB_PASSWORD_PROD is a password as DB_PASSWORD is.
_VARIANT = re.compile(
    r"(?: (?:prod|production|dev|test|stage|staging|qa|live|local|old|new|current|confirm|confirmation|primary"
    r"|secondary|ro|rw|value|plain|plaintext|base|b|v|hex|string|str|data))+$"
)
_NOTHING = re.compile(
    # Settings about a secret.
    r".* (?:file|path|dir|url|uri|endpoint|host|port|names?|id|ids|ref|arn|type|kind|len|length|size|count|limit|min"
    r"|max|ttl|age|expiry|expires|expiration|timeout|at|time|date|days|policy|regex|pattern|format|field|header|prefix"
    r"|env|var|cmd|command|method|mode|provider|algorithm|encryption|encoder|version|enabled|required|prompt|label"
    r"|error|fingerprint|digest|checksum|sha|address|user|username|email|stdin|hint|rate|usage|class|namespace)$"
    r"|.*\bheader "
    r"|.*\b(?:ask|has|is|use|no|show|hide|requires?|allow|permit|skip|forgot|prompt|needs?|validate|update)"
    r" (?:become )?pass(?:word)?$"
    # The same words in other senses.
    r"|.*\b(?:page|next|continuation|sync|cursor|cancel|cancellation|fencing|lock|idempotency|client request|existing"
    r"|pull|tls|[be]os|pad|unk|sep|cls|mask|stop|start|end) ?(?:token|secret)$"
    r"|.*\b(?:proxy|fastcgi|uwsgi|scgi|grpc|memcached|tests?|checks?|first|second|render|multi|single|by|all) pass$"
    r"|.*\b(?:public|pub|publishable|site|host|ssh|gpg|primary|foreign|partition|sort|row|hash|range|shard|cache|object"
    r"|s|idempotency|dedupe?|lock|issue|project|group|message|unique|index|lookup|map|storage|redis|kms|recv) key$"
)
_PASSWORD = re.compile(
    rf".*(?:pass ?(?:word|wd|phrase|code|wort)|{_FOREIGN}|\bpsk|pre ?shared ?key|masterauth|authtok|(?:rediscli|neo j)"
    r" auth|(?:db|sql|pg|ssh|ftp|smtp|mail|ldap|redis|mongo|rabbitmq|default|admin|root|user|auth|bind|require|store"
    r"|key|sudo|become|wifi|vpn) ?(?:pass|pwd?))$"
)
_SECRET = re.compile(
    r".*(?:(?:api|access|secret|private|account|signing|encryption|master|unseal|recovery|licen[cs]e|auth|app"
    r"|subscription|client) ?key"
    r"|(?:client|app|api|jwt|session|cookie|signing|webhook|shared|consumer|auth|hmac|oauth|totp) ?secret"
    r"|(?:api|access|auth|refresh|bearer|bot|private|session) ?token)$"
)
_MAYBE_SECRET = re.compile(r".*(?:secret|token|\bpass|\bpwd?)$|.*(?:password|passwd|secret|\btoken|api ?key|\bpass) ")
_MAYBE_KEY = re.compile(r".*(?:key|credentials?|\b(?:auth|creds?|salt|login|pat|j?sessionid|phpsessid))$|.* key ")
_MEANINGS = (
    (_NOTHING, Holds.NOTHING),
    (_PASSWORD, Holds.PASSWORD),
    (_SECRET, Holds.SECRET),
    (_MAYBE_SECRET, Holds.MAYBE_SECRET),
    (_MAYBE_KEY, Holds.MAYBE_KEY),
)


def holds(name: str) -> Holds:
    return _holds(name[-_LONGEST_NAME:])


@lru_cache(maxsize=1024)
def _holds(name: str) -> Holds:
    words = _VARIANT.sub("", " ".join(_WORD.findall(name)).lower())
    return next((meaning for pattern, meaning in _MEANINGS if pattern.match(words)), Holds.NOTHING)


def is_secret(name: str, value: Value, *, plain: bool) -> bool:
    """`plain` says that the syntax can only be giving the name its value."""
    meaning, text = holds(name), value.text
    if meaning is Holds.NOTHING or _repeats_name(name, value):
        return False
    if meaning is Holds.MAYBE_KEY:
        # A bare "key" is most often a row's or an object's, and those are hashes and UUIDs.
        if name.lower() in ("key", "keys"):
            return len(text) >= 16 and "/" not in text and looks.unlike_any_name(text)
        return (len(text) >= 16 and looks.like_token(text)) or (name.isupper() and looks.unlike_any_name(text))
    if plain and looks.given(text, quoted=value.quoted):
        if meaning is Holds.PASSWORD:
            return True
        is_variable = name.isupper() and re.search(r"(?:SECRET|TOKEN|PASS|PWD?)$", name)
        if (meaning is Holds.SECRET or is_variable) and len(text) >= 6 and " " not in text:
            return True
    if meaning is Holds.MAYBE_SECRET and not re.search(r"(?:[Pp]ass|[Pp]wd?)$|PASS", name):
        return looks.like_token(text) or looks.made_up(text)
    return looks.like_password(text, quoted=value.quoted)


def _repeats_name(name: str, value: Value) -> bool:
    """As code does in `password=db_password` and `API_KEY = "api_key"`, and a form in `"password": "Your password"`."""
    if not value.quoted and re.fullmatch(r"[\w.]*[A-Za-z\d](?:Private|Secret)Key\w*", value.text):
        return True  # A type.
    if not re.fullmatch(r"[A-Za-z_ .:,'!?-]+|secret\d|.* .* .*", value.text):
        return False
    if " " in value.text:
        return "password" in value.text.lower()
    own, given = (re.sub(r"[^a-z]", "", text.lower()) for text in (name, value.text))
    if name.isupper() or (value.quoted and not name.startswith("-")):
        return own == given
    return given.endswith((own[-6:], "pw", "passwd")) or looks.names_a_secret(value.text)

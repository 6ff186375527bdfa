"""Replaces evident credentials with a marker. Masking twice changes nothing more. Safe from any thread.

Token shapes come from detect-secrets. Only its patterns are read, so its network checks never run. RE2 does the
matching: time is linear in the text whatever the pattern, and one pass tells which rules apply at all.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Any

import re2

from hived.domain.token_shapes import shapes

MARKER = "[MASKED]"

_PLACEHOLDER = re.compile(
    r"""(?x) \W*$ | \[MASKED\] | \$[({] | \$[A-Za-z_]+$ | \$[A-Z_][A-Z\d_]*\b | \$\d$ | \$env: | \{\{ | [#%][{(]
    | %\w+%$ | %s$ | <[\w\ .-]*(>|$) | \{[\w.]*\}$ | \[[\w\ ]*\]$ | !(vault|secret|Ref|Sub)
    | (~|\.\.?|/[a-z.][a-z\d_.-]*|/Users|/path)/ | [A-Z]:\\ | (https?|file|arn|op|vault|env):
    | (?i: x{3,}$ | (your|insert|replace)[_ -] | (path/to/) | (none|null|nil|true|false|yes|no|on|off|undefined|empty
      |redacted|masked|hidden|required|optional|missing|invalid|incorrect|expired|unset|str|string
      |bytes|write|read|pwd)$ )
    | ([A-Z]+_)*(PASSWORD|PASS|SECRET|TOKEN|KEY)(_HERE)?$"""
)
_CODE = re.compile(r"[A-Za-z_][\w.:]*[(\[]|[A-Za-z_]+(\.[A-Za-z_]\w*)+$")
_WORDS = re.compile(r"[A-Za-z][a-z]*([A-Z][a-z]+)*([_./-]+[A-Za-z]+)*$|[A-Z_]+$|(?i:base|sha|md|argon|pbkdf|utf)-?\d")
_PASSWORD_NAME = r"pass(?:word|wd|phrase)|[_-]pass|[_-]pwd?|\bpwd|requirepass|masterauth|rediscli_auth"
_SECRET_NAME = (
    r"secret|token|(?:api|access|secret|private|account|signing|encryption|master|license|auth|app)[_-]?key"
    r"|secret_key_base|client-key-data|\b_auth"
)
_IS_PASSWORD_NAME = re.compile(f"(?i)(?:{_PASSWORD_NAME})$")
_IS_HARMLESS_NAME = re.compile(r"(?i)(page|next|continuation|existing|pull|tls|[be]os|pad|unk)[_-]?(token|secret)$")
_NAME = rf"(?P<name>[\w.-]*(?:{_PASSWORD_NAME}|{_SECRET_NAME}))"
# Quotes may be escaped, as they are in JSON inside JSON.
_QUOTED = r"""\\"[^"\n]*?\\"|"(?:[^"\\\n]|\\.)*"|'[^'\n]*'"""
_BREAK = r"""\s"'`\\,;&"""
# A bare value runs on through , ; and &, unless what follows them is the next name=value pair.
_BARE = rf"""["'`]?[^{_BREAK}=:][^{_BREAK}]*(?:[,;&]+[^{_BREAK}=]+)*"""
_VALUE = rf"(?P<secret>{_QUOTED}|{_BARE})(?P<after>[{_BREAK})}}\].]|$)"
_KEY_START = r"-----BEGIN [A-Z0-9 ]*PRIVATE KEY(?: BLOCK)?-----"
_ARGUMENTS = r"(?: [^\n|;&]*?)?"


@dataclass(frozen=True)
class _Found:
    """A possible secret, with what stands around it."""

    value: str
    quoted: bool
    name: str
    sign: str
    after: str


def _given(found: _Found) -> bool:
    """Whether a value stands here, and not a placeholder, a variable or a path."""
    return not _PLACEHOLDER.match(found.value)


def _odd(found: _Found) -> bool:
    """Whether it could not be a word, a number or code. Asked where the words around it could be prose."""
    value = found.value
    plain = _WORDS.match(value) or _CODE.match(value) or (value.isdecimal() and len(value) < 6)
    return len(value) > 3 and value.isascii() and _given(found) and (not plain or _unpronounceable(value))


def _unpronounceable(value: str) -> bool:
    return len(value) > 15 and value.isalpha() and not re.fullmatch(r"[a-z]*+([A-Z][a-z]{2,}+)++", value)


def _random(found: _Found) -> bool:
    """Tells a token from an identifier of the same shape."""
    return not re.fullmatch(r"[a-z]+([_-][a-z]{1,14}\d?)+|[A-Za-z]+(\.[A-Za-z]+)+", found.value)


def _argument(found: _Found) -> bool:
    return _given(found) if found.quoted else _odd(found) and not found.value.startswith("-")


def _not_find(found: _Found) -> bool:
    """`find -name mysql -print` gives mysql no password."""
    return _given(found) and found.value not in ("rint", "rint0", "rune")


def _assigned(found: _Found) -> bool:
    """The plainer the syntax, the less the value has to look like a secret."""
    value, name, sign = found.value, found.name, found.sign
    if not _given(found) or _IS_HARMLESS_NAME.search(name) or (not found.quoted and _CODE.match(value)):
        return False
    setting = sign == "=" and (name.isupper() or name.startswith("-"))
    if not _IS_PASSWORD_NAME.search(name):
        return len(value) >= 6 and " " not in value and (setting or _odd(found))
    if found.quoted or setting or _odd(found):
        return True
    alone = sign == "=" or ("=" not in sign and found.after in "\r\n")
    return alone and not value.lower().endswith(name.lower()[-8:])


def _key_body(found: _Found) -> bool:
    return not re.fullmatch(r"(\s|\\n|[.…,`'\"]|\b[a-z]{1,12}\b|\[MASKED\])*+", found.value)


@dataclass(frozen=True)
class _Rule:
    kind: str
    pattern: str
    holds: Callable[[_Found], bool] = _given


def _token(kind: str, *patterns: str) -> _Rule:
    # The library only needs to spot a token. Masking needs all of it, so the match runs on to the word's end.
    # That also stands in for its lookaheads and its counts past 1,000, which RE2 lacks.
    source = "|".join(patterns).replace(r"(?!\w)", "").replace(",1024}", "}")
    return _Rule(kind, rf"(?:\b|\\n)(?P<secret>(?:{source})[\w-]*)", _random)


_RULES = (
    _Rule("private_key", rf"{_KEY_START}\s*(?P<secret>(?:[^-]|-[^-])+?)\s*-?-----END ", _key_body),
    # A key that was cut short has no last line.
    _Rule("private_key", rf"{_KEY_START}(?:\s+[\w-]+: .*)*\s*(?P<secret>(?:(?:[^A-Za-z]|\\[nr])*[\w+/=]{{20,}})+)"),
    _Rule("private_key", r"Private-Lines: \d+\s+(?P<secret>[\w+/=]+(?:\r?\n[\w+/=]+)*)\r?\n"),
    _token("private_key", r"AGE-SECRET-KEY-1[A-Z0-9]{20}"),
    _token("aws_key", shapes("aws")[0] + r"\b"),
    _token("azure_key", *shapes("azure_storage_key")),
    _token("github_token", *shapes("github_token"), r"gh[pousr]_[A-Za-z0-9]{20}", r"github_pat_\w{22}"),
    _token("gitlab_token", *shapes("gitlab_token")),
    _token("slack_token", *shapes("slack"), r"xox[abeprs]-[\w-]{20}", r"xapp-\d-[\w-]{20}"),
    _token("stripe_key", *shapes("stripe"), r"[rs]k_(?:live|test)_[A-Za-z0-9]{16}", r"whsec_[A-Za-z0-9]{24}"),
    _token("jwt", *shapes("jwt")),
    _token("google_key", r"AIza[\w-]{35}", r"ya29\.[\w-]{20}", r"GOCSPX-[\w-]{20}"),
    _token(
        "api_key",
        *shapes("discord"),
        *shapes("mailchimp"),
        *shapes("pypi_token"),
        *shapes("sendgrid"),
        *shapes("square_oauth"),
        *shapes("telegram_token"),
        r"sk-(?:ant|proj|svcacct|admin|or)-[\w-]{20}",
        r"(?:sk-|xai-|hf_|gsk_|npm_|shpat_|dop_v1_|glsa_|lin_api_|dapi)[A-Za-z0-9]{20}",
        r"(?:hv[sb]\.|dckr_pat_|tskey-|hived_)[\w-]{24}",
    ),
    # A password may hold @ or /, but digits and then a slash are a port and a path.
    _Rule("url_password", r"""://[^\s:/"'\[]*:(?P<secret>[^\s/"'<>]+|\d*[^\s/"'<>@\d?#][^\s"'<>@]*)@[\w\[/$<{]"""),
    _Rule("url_password", r"\w:(?P<secret>[^\s:]+)@(?:tcp|unix)\("),
    _Rule("url_signature", r"(?i)[?&](?:sig|x-(?:amz|goog)-signature)=(?P<secret>[\w%+/=-]{16,})"),
    _Rule(
        "authorization",
        r"""(?i)authorization[\\"'\]]* ?[:=,] *[\\"']*(?:(?:bearer|basic|token|apikey|negotiate) +)?"""
        r"(?P<secret>[\w.~+/=:-]+)",
        _odd,
    ),
    _Rule("authorization", r"(?i)\bbearer +(?P<secret>[\w.~+/=-]{16,})", _odd),
    _Rule("authorization", r'"auth\\?": *\\?"(?P<secret>[\w+/=]{12,})', _odd),
    _Rule("cookie", r"""(?i)\bcookie[\\"']*: *[\\"']*[\w.-]+=(?P<secret>[^\s"'\\;]+(?:; ?[\w.-]+=[^\s"'\\;]+)*)"""),
    _Rule("password", rf"""(?i){_NAME}(?P<sign>[\\"'\]]*[ \t]*(?::=|=>|:|=)[ \t]*){_VALUE}""", _assigned),
    _Rule("password", rf"(?i)name: {_NAME}(?P<sign>\s+value: ){_VALUE}", _assigned),
    _Rule("password", rf"(?i)<[\w.-]*(?:{_PASSWORD_NAME}|secret|api_?key)>(?P<secret>[^<\n]+)</"),
    _Rule("password", rf"\B--[\w-]*(?:password|passphrase|token|api-key|client-secret) +{_VALUE}", _argument),
    _Rule("password", rf"(?i)(?:requirepass|masterauth|secret_access_key|login \S+ password) +{_VALUE}", _argument),
    _Rule("password", rf"(?i)password (?:is|was|to) +{_VALUE}", _argument),
    _Rule("password", r"(?:(?i:identified (?:with \w+ )?by|(?:with|login) password)|PASSWORD) +(?P<secret>'[^'\n]*')"),
    _Rule("password", rf"\b(?:mysql|mariadb)[a-z-]*{_ARGUMENTS} -p{_VALUE}", _not_find),
    _Rule("password", rf"\b(?:sshpass -p ?|redis-cli{_ARGUMENTS} -a |(?:docker|podman) login{_ARGUMENTS} -p ){_VALUE}"),
    _Rule("password", rf"""\bcurl{_ARGUMENTS} (?:-u ?|--user[ =])["']?[^\s:"']*:{_VALUE}"""),
)


def _options() -> Any:
    options = re2.Options()
    options.max_mem = 32 << 20
    options.log_errors = False
    return options


@cache
def _sieve() -> Any:
    sieve = re2.Set.SearchSet(_options())
    for rule in _RULES:
        sieve.Add(rule.pattern)
    sieve.Compile()
    return sieve


@cache
def _pattern(index: int) -> Any:
    """Compiled when the sieve first finds it, which for most rules is never."""
    return re2.compile(_RULES[index].pattern, _options())


def mask(text: str) -> tuple[str, tuple[str, ...]]:
    """Returns the text with its credentials masked, and the distinct kinds that were found."""
    data, before = _encode(text), None
    kinds: dict[str, None] = {}
    # A rule passes over whatever a harmless match covers, so masking one value can bring another to light.
    while data != before:
        before = data
        for index in sorted(_sieve().Match(data) or ()):
            masked = _apply(_RULES[index], _pattern(index), data)
            if masked != data:
                data, kinds[_RULES[index].kind] = masked, None
    return (_decode(data), tuple(kinds)) if kinds else (text, ())


def mask_pair(name: str, value: str) -> tuple[str, tuple[str, ...]]:
    """Masks a value that its name may give away, as in {"password": "hunter2"}. Returns what `mask` does."""
    masked, kinds = mask(value)
    if kinds:
        return masked, kinds
    tail = ': "{}"'.format(value.replace('"', "_").replace("\\", "_").replace("\n", "_"))
    probed, kinds = mask(name + tail)
    return (value, ()) if probed.endswith(tail) else (MARKER, kinds)


def holds_credential(name: str) -> bool:
    """Whether a name holds what can only be a credential: a provider's token, a private key or a URL's password.

    Names such as `k8s/secret:db-01` look like settings, so the rules that go by a value's surroundings are not asked.
    """
    return any(kind not in ("password", "cookie") for kind in mask(name)[1])


def _apply(rule: _Rule, pattern: Any, data: bytes) -> bytes:
    pieces, done, groups = [], 0, pattern.groupindex
    for match in pattern.finditer(data):
        start, end = match.span(groups["secret"])
        opening, value = _unwrap(_decode(data[start:end]))
        around = (_decode(match[groups[part]]) if part in groups else "" for part in ("name", "sign", "after"))
        if value and rule.holds(_Found(value, bool(opening), *around)):
            pieces += [data[done : start + len(opening)], MARKER.encode()]
            done = start + len(opening) + len(_encode(value))
    return b"".join([*pieces, data[done:]])


def _unwrap(text: str) -> tuple[str, str]:
    """Splits off the opening quote, and drops the closing one, or the full stop or bracket that ends the sentence."""
    for quote in ('\\"', '"', "'", "`"):
        if text.startswith(quote):
            return quote, text.removeprefix(quote).removesuffix(quote)
    return "", text.rstrip(".:" + "".join(closer for opener, closer in ("()", "[]", "{}") if opener not in text))


# Logs are masked too, and a log line may hold a lone surrogate.
def _encode(text: str) -> bytes:
    return text.encode(errors="surrogatepass")


def _decode(data: bytes) -> str:
    return data.decode(errors="surrogatepass")

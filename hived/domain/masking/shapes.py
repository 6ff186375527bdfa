"""Credentials that their own shape gives away: private keys, providers' tokens, and the parts of URLs and headers."""

import re
from collections.abc import Iterable

from hived.domain.masking import looks
from hived.domain.masking.rule import Match, Rule, captured
from hived.domain.masking.values import Value

_KEY_START = r"-----BEGIN [A-Z0-9 ]*PRIVATE KEY(?: BLOCK)?-----"
# In JSON, a token at the start of a line follows the n of \n.
_WORD_START = r"(?:\b|\\n)"
# Object ids and public keys that are written like API keys.
_ID_PREFIX = re.compile(
    r"(?:sha\d+|diff|pk|pub|public|id|cs|pi|ch|cus|evt|sub|in|acct|price|prod|txn|req|request|resp|msg|call|toolu|srvtoolu"
    r"|chatcmpl|cmpl|asst|thread|run|step|file|org|proj|user|job|trace|order|doc|batch|msgbatch|rs|fc|phc)[_-]"
)


def _is_key_body(body: str) -> bool:
    """False for prose or code that names a key's first and last line."""
    return re.search(r"[A-Za-z\d+/]{16}", body) is not None


def _is_no_identifier(token: str) -> bool:
    return not re.fullmatch(r"[a-z]+([_-][a-z]{1,14}\d?)+|[A-Za-z]+(\.[A-Za-z]+)+|.*[xX]{12}", token)


def _is_unlisted_token(token: str) -> bool:
    return not _ID_PREFIX.match(token) and looks.unlike_any_name(re.split("[_-]", token)[-1])


def _url_password(text: str, match: Match) -> Iterable[Value]:
    # In nginx:1.25@sha256:…, what stands before the @ is a tag. user:password@ is a placeholder.
    is_harmless = match[0].endswith("@sha256:") or re.match(r"://user(?:name)?:pass(?:word)?@", match[0])
    return [] if is_harmless else captured(looks.given)(text, match)


def _is_cookie(cookies: str) -> bool:
    return any(looks.like_password(cookie.partition("=")[2] or cookie) for cookie in cookies.split(";"))


def _private_key(pattern: str, hint: str = _KEY_START) -> Rule:
    return Rule("private_key", pattern, captured(_is_key_body), hint, unmistakable=True)


def _token(kind: str, *shapes: str, hint: str = "") -> Rule:
    """Each shape is a prefix and the least that must follow it. The secret runs on to the end of the word."""
    pattern = rf"{_WORD_START}((?:{'|'.join(shapes)})[\w-]*)"
    return Rule(kind, pattern, captured(_is_no_identifier), hint, unmistakable=True)


RULES = (
    _private_key(rf"{_KEY_START}\s*((?:[^-]|-[^-])+?)\s*-?-----END "),
    # A key that was cut short has no last line.
    _private_key(rf"{_KEY_START}(?:\s+[\w-]+: .*)*\s*((?:(?:[^A-Za-z]|\\[nr])*[\w+/=]{{20,}})+)"),
    _private_key(r"Private-Lines: \d+\s+([\w+/=]+(?:\r?\n[\w+/=]+)*)\r?\n", "Private-Lines: "),
    _token("private_key", r"AGE-SECRET-KEY-1[A-Z0-9]{20}"),
    _token("aws_key", r"(?:A3T[A-Z0-9]|ABIA|ACCA|AKIA|ASIA)[A-Z0-9]{16}\b"),
    Rule("aws_key", r"""A[KS]IA[A-Z0-9]{16}[\s,:/"']+([A-Za-z0-9+/]{40})""", captured(looks.like_token), "A[KS]IA"),
    Rule("azure_key", r"AccountKey=([A-Za-z0-9+/]{40,}=*)", captured(bool), "AccountKey=", unmistakable=True),
    _token("azure_key", r"[\w.~-]{3}\dQ~[\w.~-]{31,34}", hint="Q~"),
    _token("github_token", r"gh[pousr]_\w{20}", r"github_pat_\w{22}"),
    _token(
        "gitlab_token", r"gl(?:pat|dt|ft|soat|rt|cbt|imt|ptt|agent|oas)-[\w-]{20}(?:[\w.-]*\w)?", r"GR1348941[\w-]{20}"
    ),
    _token(
        "slack_token",
        r"xox[abceoprs]-[\w-]{20}",
        r"xapp-\d-[\w-]{20}",
        r"https://hooks\.slack\.com/(?:services|workflows|triggers)/\w+/[\w/]{20,}",
    ),
    _token("stripe_key", r"[rs]k_(?:live|test|prod)_[A-Za-z0-9]{16}", r"whsec_[A-Za-z0-9+/]{24,}=*"),
    _token("jwt", r"eyJ[\w=-]{8,}\.[\w=-]*(?:\.[\w=+/-]+)+", r"eyJ[\w=-]{8,}\.eyJ"),
    _token("google_key", r"AIza[\w-]{35}", r"ya29\.(?:c\.)?[\w-]{20}", r"GOCSPX-[\w-]{20}", r"1//0[\w-]{30}"),
    _token(
        "api_key",
        r"sk-(?:ant|proj|svcacct|admin|or|lf)-[\w-]{20}",
        r"(?:sk-|xai-|pplx-|hf_|gsk_|r8_|npm_|shp(?:at|ss|ca|pa)_|do[opr]_v1_|glsa_|lin_api_|dapi|sbp_|ntn_|secret_"
        r"|rubygems_|sq[apu]_|pul-|NRAK-|PMAK-|AKCp|lsv2_(?:pt|sk)_|xkeysib-|bkua_|tfp_|sntryu_)[A-Za-z0-9]{20}",
        r"(?:hv[sbr]\.|dckr_pat_|tskey-|hived_|nvapi-|pcsk_|figd_|pscale_(?:tkn|pw)_|sq0(?:csp|atp)-|pypi-AgE"
        r"|dp\.(?:pt|st|sa|ct)\.(?:\w+\.)?)[\w-]{24}",
        r"(?:ATATT3|glc_eyJ|sntrys_eyJ|ops_eyJ)[\w+/=-]{24,}",
        r"SG\.[\w-]{22}\.[\w-]{43}",
        r"(?:key-|SK)[0-9a-f]{32}\b",
        r"pat-(?:na|eu)\d-[0-9a-f-]{36}",
        r"https://discord(?:app)?\.com/api/webhooks/\d+/[\w-]{30}",
    ),
    # Terraform, Mailchimp, Telegram and Discord, whose tokens have no prefix.
    _token("api_key", r"\w{14}\.atlasv1\.[\w-]{24}", hint=r"\.atlasv1\."),
    _token("api_key", r"[0-9a-f]{32}-us\d", hint=r"-us\d"),
    _token("api_key", r"(?:bot)?\d{8,10}:AA[\w-]{33}", hint=r"\d:AA"),
    _token("api_key", r"[MNO][\w-]{23,25}\.[\w-]{6}\.[\w-]{27}", hint=r"\.[\w-]{27}"),
    # New providers copy the form: a short prefix, then a long random part.
    Rule(
        "api_key",
        r"(?:^|[^\w/.+-]|\\n)([a-z][a-z0-9]{1,9}[_-](?:(?:[a-z0-9]{1,8}[_-])?[A-Za-z0-9]{32,}"
        r"|(?:live|test|prod|dev|api|key|sk|pat)[_-][A-Za-z0-9]{20,}))\b",
        captured(_is_unlisted_token),
        hint=r"[_-][A-Za-z0-9]{20}",
    ),
    # A password may hold @, / or ?. But digits before a / or ? are a port, and what follows them is no password.
    Rule(
        "url_password",
        r"""://[^\s:/"'\[?]*:(\d+|\d*[^\s/"'?#@\d][^\s/"']*|\d*[^\s/"'@\d?#:][^\s"'@]*|@[^\s/"']+)@(?:sha256:|[\w\[/$<{])""",
        _url_password,
        hint=r"://[^\s:/]*:\S+@",
        unmistakable=True,
    ),
    Rule("url_password", r"https?://([\w+-]{20,}):?@\w", captured(looks.like_token)),
    Rule("url_password", r"\w:([^\s:]+)@(?:tcp|unix)\(", captured(looks.given), r"@(?:tcp|unix)\(", unmistakable=True),
    Rule("url_password", r"jdbc:oracle:\w+:\w+/([^\s@]+)@", captured(looks.given), "jdbc:oracle", unmistakable=True),
    Rule(
        "api_key",
        r"(?i)/(?:api|v\d)\b[^\s?]*\?(?:[^\s?]*&)?key=([\w%+/-]{20,})",
        captured(looks.like_token),
        "[?&]key=",
    ),
    Rule("url_signature", r"(?i)[?&](?:sig|signature|x-(?:amz|goog)-signature)=([\w%+/=-]{16,})", captured(bool)),
    Rule(
        "authorization",
        r"""(?i)authorization[\\"'\]]* ?(?:=>|[:=,]| ) *[\\"'`]*"""
        r"(?:(?:bearer|basic|bot|token|api-?key|key|negotiate|ssws|splunk|oauth|geniekey) +)?([\w.~+/=:-]*[\w+/=-])",
        captured(lambda value: not re.match(r"[a-z_]+=", value) and looks.like_password(value, quoted=False)),
        hint="(?i)authorization",
    ),
    Rule("authorization", r"(?i)\bbearer +([\w.~+/=-]{15,}[\w+/=-])", captured(looks.like_token), unmistakable=True),
    Rule(
        "cookie",
        r"""(?i)(?:\bcookie[\\"']*:|--cookie) *[\\"']*[\w.-]+=([^\s"'\\;]+(?:; ?[\w.-]+=[^\s"'\\;]+)*)""",
        captured(_is_cookie),
        hint="(?i)cookie",
    ),
)

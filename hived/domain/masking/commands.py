"""Passwords that commands take by a one-letter option, by position or on their input.

Long options such as `--password` name their value, so they are settings.
"""

import re
from collections.abc import Iterator

from hived.domain.masking import looks
from hived.domain.masking.rule import Match, Rule, following
from hived.domain.masking.values import Value, read

_USER = r"""["']?[^\s:"']*"""
_POSITIONAL = r"(?: +-\S+)* +[^\s-]\S*"
# Options of find, and docker's ports: `find -name mysql -print`, `docker run --name mysql -p3306:3306`.
_NO_PASSWORD = re.compile(r"rint[0f]?|rune|erm|ath|3306|[\d.]+(?::\d+)+(?:/\w+)?|--?[a-zA-Z][a-z-]*(?:=.*)?|[|<>&\\]+")
_NEXT_COMMAND = re.compile(r" (?:\|\|?|&&) |; ")


def _is_password(value: Value) -> bool:
    if looks.names_a_secret(value.text):
        return False
    return looks.given(value.text, quoted=value.quoted) and (value.quoted or not _NO_PASSWORD.fullmatch(value.text))


def _option(commands: str, before_password: str) -> Rule:
    """`before_password` is looked for in the command's arguments, which may go on after a backslash."""
    lead, command = re.compile(before_password), re.compile(rf"\b(?:{commands})\b")

    def find(text: str, match: Match) -> Iterator[Value]:
        start, end = match.span()
        while start < end:
            following_command = _NEXT_COMMAND.search(text, start, end)
            stop = following_command.start() if following_command else end
            if name := command.search(text, start, stop):
                values = (read(text, option.end()) for option in lead.finditer(text, name.end(), stop))
                yield from filter(_is_password, values)
            start = following_command.end() if following_command else end

    return Rule("password", rf"\b(?:{commands})(?:\.exe)? (?:\\\r?\n|[^\n])*", find, hint=rf"\b(?:{commands})[. ]")


def _next(before_password: str, hint: str = "") -> Rule:
    return Rule("password", rf"\b(?:{before_password})", following(_is_password), hint)


def _piped(text: str, match: Match) -> list[Value]:
    value = read(text, match.start(1))
    if "chpasswd" in match[2]:
        user, _, password = value.text.partition(":")
        if looks.names_a_secret(password.partition("\\n")[0]):
            return []
        value = value._replace(text=password, start=value.start + len(user) + 1)
    return [value] if _is_password(value) else []


_AFTER_USER = r" (?:-[uUl]|--user(?:name)?)[ =]?\S+(?: -[^pPw\s]\S*(?: [^\s-]\S*)?)* -[pPw] +"
_ECHO = r"""\b(?:echo|printf)(?: -[ne]+| ['"]?%s['"]?)? +"""
_READS_PASSWORD = (
    r"chpasswd|sudo -\w*S|passwd |kinit|--(?:password|passphrase)-(?:stdin|fd)|--with-token|secret (?:create|set|put)"
)

RULES = (
    _option(r"mysql[a-z]*|mariadb[a-z-]*|7za?|unrar|rar", r" -p(?=\S)"),
    _option(
        r"mongo(?:sh|dump|restore|export|import|stat|top)?|cqlsh|cypher-shell|rabbitmqadmin|beeline|useradd"
        r"|(?:docker|podman|buildah|nerdctl|skopeo|oras|registry|az|oc|cf) login",
        r" -p[ =]+",
    ),
    _option(r"sqlcmd|bcp|isql|tsql|ipmitool|mosquitto_[ps]ub|zip|unzip|ssh-keygen", r" -P +"),
    _option(r"ssh-keygen", r" -N +"),
    _option(r"ldap(?:search|add|modify|delete|whoami|passwd)|add-(?:generic|internet)-password", r" -w +"),
    _option(r"(?:redis|valkey|keydb)-(?:cli|benchmark)", r" (?:-a|AUTH|auth) +"),
    _option(
        r"curl|etcdctl|skopeo|podman|httpie|http|xh",
        rf" (?:-[a-zA-Z]*u ?|-a |--(?:[a-z]+-)?(?:user|creds|auth)[ =]){_USER}:(?!//|\d+\b(?!\S))",
    ),
    _option(r"w?l?x?freerdp\d?|cmdkey", r" /p(?:ass)?:"),
    _option(r"schtasks|signtool", r" /[rR]?[pP] +"),
    _option(r"rdesktop|[pP]s[eE]xec|evil-winrm|racadm|smbmap", r" -p +"),
    _option(r"plink|pscp|putty|psftp", r" -pw +"),
    _option(r"snmp(?:walk|get|set|bulkwalk)", r" -[AX] +"),
    _option(r"net use", r"(?i) /user:\S+ +(?=[^/\s])|\\\S+ +(?=\S+ /user:)"),
    _option(r"lftp", r" -u +[\w.@-]+,"),
    _option(r"smbclient|rpcclient", r""" -U ?["']?[\w.@\\/-]+%"""),
    _option(r"openssl", r"""[ "']pass:| -k +"""),
    _option(r"sqlplus|expdp|impdp|rman", r" \w+/(?=[^\s/]+(?:@| as |$))"),
    _option(r"mysqladmin", r" password +"),
    _option(r"secret set|secretsmanager|keyvault secret", r" (?:--body|-b|--value|--secret-string)[ =](?!.?\{)"),
    # Any other command that is given a user, and then what can only be a password.
    Rule("password", _AFTER_USER, following(lambda value: looks.made_up(value.text)), hint=" -[pPw] "),
    _next(r"unlock-keychain -p +|sentinel auth-pass \S+ +|stats auth [\w-]+:"),
    _next(r"sshpass -p ?"),
    _next(r"ConvertTo-SecureString +(?:-String +)?"),
    _next(rf"(?:rabbitmqctl (?:add_user|change_password)|wpa_passphrase){_POSITIONAL} +"),
    _next(rf"htpasswd(?: -\w+)* -\w*(?:nb|bn|nB?b|bB?n)\w*{_POSITIONAL} +"),
    _next(rf"htpasswd(?: -\w+)* -[A-Zac-mo-z]*b[A-Za-mo-z]*{_POSITIONAL}{_POSITIONAL} +"),
    _next(r"mc (?:alias set|config host add) \S+ http\S+ \S+ +"),
    _next(r"machine \S+\s+login \S+\s+password +", hint=r"\spassword "),
    # Redis's access lists, and network devices' settings.
    _next(r"(?:user|(?i:setuser)) \S+ on (?:\S+ )?>", hint=" >[^ ]"),
    _next(r"(?:enable|username \S+(?: privilege \d+)?) secret (?:\d )?", hint=" secret "),
    Rule(
        "password",
        r"\b(?:(?i:identified by)|net user \S+|vault login|AUTH) +",
        following(lambda value: looks.like_password(value.text)),
    ),
    Rule("password", rf"(?:{_READS_PASSWORD})[^\n<]*<<< *", following(_is_password), hint="<<<"),
    Rule(
        "password",
        rf"""{_ECHO}('[^'\n]*'|"[^"\n]*"|\S+) *\|([^|\n]*?(?:{_READS_PASSWORD}))""",
        _piped,
        hint=_READS_PASSWORD,
    ),
)

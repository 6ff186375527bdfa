"""Judges a value by its looks alone. Pure.

From the least evidence to the most: `given`, `like_password`, `like_token`, `unlike_any_name`.
"""

import re

from hived.domain.masking.spelling import gibberish

_NO_VALUE = re.compile(
    r"""(?xi) \W{0,5} | (\W)\1+ | x{3,}
    | [\w*.-]{0,12} (?: \*{3} | \.{3} | … | x{6} ) [\w*]{0,8}                        # already hidden
    | \W? (?: none | null | nil | true | false | yes | no | on | off | undefined | empty | blank | redacted | masked
        | hidden | filtered | removed | required | optional | missing | invalid | incorrect | expired | unset | str
        | string | bytes | text | secretstr | write | read | inherit | pwd | todo | tbd | n/a | ok | not\ set
        | sensitive | value ) \W?
    | \(?`? (?: lambda | bytes | str | dict | list | Optional ) [`|\[:] .* | \(lambda | n?(?:var)?char\(\w+\)  # types
    | \$\d | %[sv] | \{[a-z_]+\} | \$?\{\d\}
    | (?-i: \$\{? (?: [A-Z_]{1,5} | [a-z]{1,4} ) \}? | [a-z]{1,4}\.[a-z]{1,4} (?:\(\))? )
    """
)
_LOCATION = re.compile(
    r"""(?x) (?: https? | file | op | vault | s3 | gs | ssm | sm ) :// | arn:aws | (?:ref\+)?vault: | env:\w{3}
    | @?path[/\\]to[/\\] | ENC[(\[]\w{3} | ! (?: vault | secret | Ref | Sub | Get )
    | \$?\{\{ (?: $ | \  | \.?[A-Za-z_]{4} )                                   # the start of a template
    | \$\( (?: [a-z]{2,8} | < | [A-Z_]{4,}=\w* ) $ | \[["'][a-z]{3,}\.         # of a command, or of a list of names
    | \$\{\w+:?-?\[MASKED\]
    """
)
# The next two stand for a secret only if they read as words: $DB_PASSWORD does, and $k9Xq2Lm7 is a password.
_REFERENCE = re.compile(
    r"""(?x) \\?\$ (?:env:)? [A-Za-z_][\w.>-]* (?: [/:@\[$"] .* )?             # variables
    | \\?\$\{ [A-Za-z_][\w.]+ (?: [:}\[-] .* )? | \\?\$\( [\w./-]+ (?: [\ )] .* )? | %\w+% | \+\ ?[\w.]+\ ?\+
    | [$#%]?\{\{ .* | [#%]?\{ [\w.\[\]'"()]+ \} | %\(\w+\)s | @\w+@ | __\w+__  # templates
    | [:@*&] [a-z_]* (?: pass | pw | secret | token | key ) [a-z_]*            # SQL's parameters, YAML's aliases
    | (?: ~ | \.\.? | /[a-z.][\w.-]+ | /Users ) (?: /[\w.${}@*-]* )+           # paths
    | / (?: /[\w.$-]+ ){2,} | [A-Z]:\\[\w\\.\ -]+ | [\w./-]+ \. (?: txt | pem | key | json | ya?ml | env )
    | <[\w\ .:/-]+>? | \[[\w\ -]+\]                                            # placeholders
    | (?i: (?:\w+[_-])? (?: your | insert | replace | enter ) [a-z_\ -]+ | [a-z_\ -]+[_\ -]here )
    | (?:[A-Z]+_)* (?: PASSWORD | PASS | SECRET | TOKEN | KEY )
    """
)
_CODE = re.compile(
    r"""(?x) [&*$]? [A-Za-z_]\w* (?: (?: \??\. | :: | -> ) [A-Za-z_]\w* )*+
    (?: [(\[] (?: [a-z_]* | [A-Z_]* | [a-z_]+=.* | (?:[a-z_.]+\()* ["'] [\w.:/-]* "?   # cut at a space
              | [\w.,=\ /:$"'()\[\]-]* [)\]] (?: \.[a-z_]+ \(?\)? )* )
      | <[A-Z][\w<>,]+ | (?<=[a-zA-Z]) [!?]? )
    """
)
# A variable, a path or a call has one of these in it. Random symbols that fall into the same shape have none.
_TELLING_WORD = re.compile(
    r"""(?x) [Pp]ass | PASS | pwd?\b | PWD?\b | [Ss]ecret | SECRET | [Tt]oken | TOKEN | [Kk]ey | KEY
    | \b (?: env | ENV | get | self | this | arg[sv]? | auth | cfg | cat | var | etc | run ) \b
    | ^\W* [A-Z]{2,}_[A-Z\d_]{2,} \W*$ | \b[a-z]{3,}_[a-z]{3} | \ [a-z-] | [a-z]{3} \( (?: \) | "" | '' )
    | ^\D* \b[A-Za-z] (?=[a-z]?[aeiou]) [a-z]{4} \D*$                          # any longer word, and no digit
    | ^ (?: ~ | \.\.? )? / (?: [a-z]{3,} | Users ) / | ^ (?: ~ | \.\.? ) / \.? [a-z]{3}
    """
)
# What often stands near the word "password" and holds a digit or a symbol, but is no password.
_TERM = re.compile(
    r"""(?xi) (?: base | sha | md | argon | pbkdf | utf | aes | rsa | rc | ntlmv? | pkcs | oauth | wpa | tlsv? | ipv
        | u?int | float | log | rfc | fips | iso | x ) [-\#]? \d [\w.-]{0,8} | pbkdf2with\w+ | 1password\w*
    | v?\d+ (?: [.:/x-]\d+ )+ [\w.:+-]{0,12}                                   # versions, dates, addresses
    | [<>~]? \d+ \+? -? (?: [a-z]{1,2} | (?: char | bit | byte | digit | day | hour | min | sec | week | month | year
        | factor | step ) [a-z-]* )                                            # amounts
    | [\w.+-]+ @ [a-z\d-]+ (?: \.[a-z]{2,} )+ | (?: [a-z\d-]+\. )+ [a-z]{2,} (?: :\d+ )? (?: /[\w./-]* )?
    | localhost:\d+ | 0x[a-f\d]{8,16} | %\(\w+\)s .*
    | (?-i: [A-Z]{2,} (?:-\d+)+ | \#\d+                                        # tickets
        | \[?--?[a-z][a-z-]* (?:=.*)? | \[-\w+\|--.* | -aes\d+ | [a-z]{3,}/[a-z*/_.]+ )  # options and paths
    """
)
_UUID = re.compile(r"(?i)[a-f\d]{8}(?:-[a-f\d]{4}){3}-[a-f\d]{12}")
_RESOURCE_OR_CONSTANT = re.compile(r"[a-z][a-z\d]{0,11}(?:[-_./:]+[a-z\d]{1,12})+|[A-Z\d]+(?:_+[A-Z\d]+)+")
_ODD_SYMBOL = re.compile(r"[@#$%^&*+=~|\\<>{}\[\]();]|.[!?,\"`].")


def given(value: str, *, quoted: bool = True) -> bool:
    """Whether a value stands here, and not a placeholder, a variable, a path or, outside quotes, code."""
    if _NO_VALUE.fullmatch(value) or _LOCATION.match(value):
        return False
    is_code = not quoted and re.search(r"[.(\[<]|::|->", value) and _CODE.fullmatch(value)
    return not ((is_code or _REFERENCE.fullmatch(value)) and _TELLING_WORD.search(value) and not gibberish(value))


def like_password(value: str, *, quoted: bool = True) -> bool:
    """Whether it could not be a word, a number or a resource's name: `hunter2`, but not `tls-cert-2025`."""
    if _UUID.fullmatch(value) or _RESOURCE_OR_CONSTANT.fullmatch(value):
        return like_token(value)
    if len(value) < 6 or value.isdecimal() or _is_no_secret(value):
        return False
    # Commands are unpronounceable too: `smbpasswd`, `rabbitmqctl`.
    is_random = gibberish(value) >= (14 if value.islower() else 4)
    return bool(re.search(r"\d", value) or _ODD_SYMBOL.search(value) or is_random) and given(value, quoted=quoted)


def like_token(value: str) -> bool:
    """Whether it is long and mostly random, as a hash and a UUID are too."""
    if _UUID.fullmatch(value):
        return True
    if len(value) < 10 or _is_no_secret(value):
        return False
    random = gibberish(value)
    is_unbroken = re.fullmatch(r"[A-Za-z\d+]{20,}=*", value) is not None
    return (random >= 16 or random * 2 > len(value) or (is_unbroken and random > 0)) and given(value, quoted=False)


def unlike_any_name(value: str) -> bool:
    """Whether it is random in a way that hashes, UUIDs and host names are not: it has letters of both cases."""
    if len(value) < 8 or value in (value.lower(), value.upper()) or not like_password(value, quoted=False):
        return False
    return gibberish(value) * 2 > len(value) or bool(re.fullmatch(r"(?=.*\d)(?=.*[!@#$%^&*])[^/()=]+", value))


def made_up(value: str) -> bool:
    """Whether it is random, or spelt as people spell passwords: Falcon2019!, h4rb0r77."""
    is_chosen = re.fullmatch(r"[A-Z][A-Za-z]{3,}\d{2,}\W?|(?![a-f\d]+$)\d?(?:[a-z]+\d+){2,}\W?", value)
    return bool(is_chosen) or unlike_any_name(value)


def names_a_secret(value: str) -> bool:
    """As the placeholders in a command's usage do: `password`, `new_password`, `storage_account_key`."""
    return bool(re.fullmatch(r"(?:[A-Za-z]+_)*(?:pass(?:word|phrase)?|secret|key|token)(?:_[a-z]+|_?\d)?", value))


def _is_no_secret(value: str) -> bool:
    return " " in value or not value.isascii() or _TERM.fullmatch(value) is not None

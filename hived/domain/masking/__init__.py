"""Replaces evident credentials with a marker. Pure, and safe from any thread.

A credential is known by its own shape (`shapes`), or by where it stands: in `settings`, `tables`, `commands` or
`prose`. The less the place says, the more the value must look like a secret (`looks`).

One pass of RE2 tells which rules apply at all, and for most texts none does. Time is linear in the text: RE2 finds
each rule's matches, and Python reads only a bounded stretch around a match, or the match itself.
"""

import re
from collections.abc import Iterator
from functools import cache
from typing import Any

import re2

from hived.domain.masking import commands, looks, prose, settings, shapes, tables
from hived.domain.masking.rule import MARKER, Rule
from hived.domain.masking.values import Value, whole

__all__ = ["MARKER", "holds_credential", "mask", "mask_pair"]

# Where two rules find one value, the earlier names its kind.
_RULES = (*shapes.RULES, *settings.RULES, *tables.RULES, *commands.RULES, *prose.RULES)
# Masking a value changes what stands beside the next one, so a text is read again until it settles. Only text that is
# built for the purpose needs more than two readings, and the limit keeps that linear too.
_MOST_READINGS = 4
_WORD = re.compile(r"""[^\s"'`=:(),;]+""")


def mask(text: str) -> tuple[str, tuple[str, ...]]:
    """Returns the text with its credentials masked, and the distinct kinds that were found."""
    kinds: dict[str, None] = {}
    for _ in range(_MOST_READINGS):
        found = list(_find(text))
        if not found:
            break
        found += _repeats(text, found)
        pieces, done = [], 0
        for rule, value in sorted(found, key=lambda pair: pair[1].start):
            if value.start >= done:
                pieces += [text[done : value.start], value.wrap, MARKER, value.wrap]
                kinds[rule.kind] = None
            done = max(done, value.end)
        text = "".join([*pieces, text[done:]])
    return text, tuple(kinds)


def mask_pair(name: str, value: str) -> tuple[str, tuple[str, ...]]:
    """Masks a value that its name may give away, as in {"password": "hunter2"}. Returns what `mask` does."""
    masked, kinds = mask(value)
    if kinds:
        return masked, kinds
    head, tail = f'"{name}": "', value.replace('"', "_").replace("\\", "_").replace("\n", "_") + '"'
    for rule, found in _find(head + tail):
        if found.start >= len(head):
            return MARKER, (rule.kind,)
    return value, ()


def holds_credential(name: str) -> bool:
    """Whether a name holds what can only be a credential. `k8s/secret:db-01` merely reads like a setting."""
    return any(rule.unmistakable for rule, _ in _find(name))


def _find(text: str) -> Iterator[tuple[Rule, Value]]:
    # Logs are masked too, and a log line may hold a lone surrogate. It becomes one "?", so positions still agree.
    data = text.encode(errors="replace")
    for index in sorted(_sieve().Match(data) or ()):
        rule, done = _RULES[index], 0
        for match in _pattern(index).finditer(data.decode()):
            if match.end() < done:
                continue
            for value in rule.find(text, match):
                if value.text and not value.text.startswith(MARKER):
                    value = whole(text, value)
                    done = max(done, value.end)
                    yield rule, value


def _repeats(text: str, found: list[tuple[Rule, Value]]) -> list[tuple[Rule, Value]]:
    """A password that is named once is often used again further on, with nothing to announce it."""
    secrets = {value.text: rule for rule, value in found if looks.unlike_any_name(value.text)}
    words = ((word.start(), word[0].rstrip(".")) for word in _WORD.finditer(text if secrets else ""))
    return [(secrets[word], Value(word, start)) for start, word in words if word in secrets]


def _options() -> Any:
    options = re2.Options()
    options.max_mem = 32 << 20
    options.log_errors = False
    return options


@cache
def _sieve() -> Any:
    sieve = re2.Set.SearchSet(_options())
    for rule in _RULES:
        sieve.Add(rule.hint or rule.pattern)
    sieve.Compile()
    return sieve


@cache
def _pattern(index: int) -> Any:
    """Compiled when the sieve first finds it, which for most rules is never."""
    return re2.compile(_RULES[index].pattern, _options())

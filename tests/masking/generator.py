"""Seeded secrets in the forms that settings, commands, code and prose give them. The forms are model-written.

A file of forms has one a line, with ⏎ for a line break. A slot says which secrets fit there:

    «any»       a password with any symbols
    «quoted»    one with no quote or backslash, to stand in a string
    «word»      one with only the symbols that need no quoting in a command, a URL or a sentence
    «key»       an API key with no known prefix: hex, base 62, base 64 or a UUID
"""

import random
import re
import string
import uuid
from pathlib import Path

from hived.domain.masking import mask

SECRETS, HARMLESS = (Path(__file__).with_name(name) for name in ("secrets.txt", "harmless.txt"))

_ALPHANUMERIC = string.ascii_letters + string.digits
_SYMBOLS = {"any": string.punctuation, "quoted": "!#$%&()*+,-./:;=?@[]^_{|}~", "word": "!%*+-._^~"}
_WORDS = ["summer", "falcon", "orange", "harbor", "winter", "copper", "dragon", "maple", "tiger", "admin", "pepper"]
_SLOT = re.compile("«(\\w+)»")


def forms(file):
    lines = file.read_text(encoding="utf-8").splitlines()
    return [line.replace("⏎", "\n") for line in lines if line and not line.startswith("## ")]


def random_password(rng, symbols):
    return "".join(rng.choices(_ALPHANUMERIC + symbols, k=rng.randint(10, 24)))


def _chosen_password(rng):
    """As people make them up: Falcon2019!, h4rb0r77, MapleTiger42."""
    word = rng.choice(_WORDS)
    word = rng.choice(
        [word.title(), word.translate(str.maketrans("aeio", "4310")), word.title() + rng.choice(_WORDS).title()]
    )
    return f"{word}{rng.choice([rng.randint(10, 999), rng.randint(1990, 2030)])}{rng.choice(['', '!'])}"


def _key(rng):
    alphabet = rng.choice(["0123456789abcdef", _ALPHANUMERIC, _ALPHANUMERIC + "-_", _ALPHANUMERIC + "+/", ""])
    if not alphabet:
        return str(uuid.UUID(int=rng.getrandbits(128), version=4))
    return "".join(rng.choices(alphabet, k=rng.choice([24, 32, 40, 64])))


def secret(rng, slot):
    if slot == "key":
        return _key(rng)
    return _chosen_password(rng) if rng.random() < 0.3 else random_password(rng, rng.choice(["", _SYMBOLS[slot]]))


def leaks(form, value):
    """Whether any five characters in a row of the secret are left, other than those that the form has anyway."""
    masked = mask(_SLOT.sub(lambda _: value, form))[0]
    pieces = (value[start : start + 5] for start in range(len(value) - 4))
    return any(piece in masked and piece not in form for piece in pieces)


def misses(forms, each, seed=0):
    """Tries `each` secrets in every form. Returns how many it tried, and the texts in which one was left."""
    rng = random.Random(seed)
    cases = [(form, secret(rng, _SLOT.search(form)[1])) for form in forms for _ in range(each)]
    return len(cases), [(form, value) for form, value in cases if leaks(form, value)]

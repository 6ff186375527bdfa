"""Scores masking as a classifier, and shows what it changes in text that should hold no secrets.

python -m bench.masking [--show] [FILE ...]
"""

import argparse
import gzip
from collections import Counter
from pathlib import Path

from hived.domain.masking import mask
from tests.masking import generator

SECRETS_PER_FORM = 100


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--show", action="store_true", help="print the forms in which secrets were left")
    parser.add_argument("files", nargs="*", type=Path, help="text files, plain or gzipped, to mask line by line")
    arguments = parser.parse_args()

    for name in ("secrets", "fresh-secrets"):
        tried, missed = generator.misses(name, SECRETS_PER_FORM)
        print(f"{name}: {len(generator.forms(name))} forms, {1 - len(missed) / tried:.2%} of {tried:,} secrets masked")
        if arguments.show:
            example = dict(missed)
            for form, count in Counter(form for form, _ in missed).most_common():
                print(f"  {count:3} {form!r}, such as {example[form]}")
    for name in ("harmless", "fresh-harmless"):
        texts = generator.forms(name)
        changed = [masked for masked, kinds in map(mask, texts) if kinds]
        print(f"{name}: {len(changed)} of {len(texts)} changed", *(f"\n  {text!r}" for text in changed))
    for path in arguments.files:
        with (gzip.open if path.suffix == ".gz" else open)(path, "rt") as file:
            lines = file.read().splitlines()
        changes = [(line, masked) for line in lines if (masked := mask(line)[0]) != line]
        print(f"{path.name}: {len(changes)} of {len(lines):,} lines changed")
        for line, masked in changes:
            print(f"  - {line}\n  + {masked}")


if __name__ == "__main__":
    main()

"""Scores masking as a classifier, and shows what it changes in text that should hold no secrets.

python -m bench.quality.masking [--forms FILE] [--show] [FILE ...]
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
    parser.add_argument("--forms", type=Path, default=generator.SECRETS, help="a file of forms of your own")
    parser.add_argument("--show", action="store_true", help="print the forms in which secrets were left")
    parser.add_argument("files", nargs="*", type=Path, help="text files, plain or gzipped, to mask line by line")
    arguments = parser.parse_args()

    forms = generator.forms(arguments.forms)
    tried, missed = generator.misses(forms, SECRETS_PER_FORM)
    print(f"{len(forms)} forms: {1 - len(missed) / tried:.2%} of {tried:,} secrets masked")
    if arguments.show:
        example = dict(missed)
        for form, count in Counter(form for form, _ in missed).most_common():
            print(f"  {count:3} {form!r}, such as {example[form]}")
    texts = generator.forms(generator.HARMLESS)
    changed = [masked for masked, kinds in map(mask, texts) if kinds]
    print(f"{len(changed)} of {len(texts)} harmless texts changed", *(f"\n  {text!r}" for text in changed))
    for path in arguments.files:
        with (gzip.open if path.suffix == ".gz" else open)(path, "rt") as file:
            lines = file.read().splitlines()
        changes = [(line, masked) for line in lines if (masked := mask(line)[0]) != line]
        print(f"{path.name}: {len(changes)} of {len(lines):,} lines changed")
        for line, masked in changes:
            print(f"  - {line}\n  + {masked}")


if __name__ == "__main__":
    main()

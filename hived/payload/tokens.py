"""Counting a payload's tokens with the operator's tokenizer."""

import json
from functools import lru_cache
from pathlib import Path

import xxhash
from tokenizers import Tokenizer
from tokenizers.pre_tokenizers import Split

from hived.domain.errors import StartupError

# Split by this rule, a newline between two non-spaces is a token by itself. Under any other, lines may count more
# together than apart.
_GPT2_RULE = r"'s|'t|'re|'ve|'m|'ll|'d| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+"


class TokenCounter:
    def __init__(self, tokenizer_json: Path) -> None:
        try:
            tokenizer = Tokenizer.from_file(str(tokenizer_json))
        except Exception as error:  # The library raises no narrower type.
            raise StartupError(f"--tokenizer: {tokenizer_json} is not a tokenizer.json ({error}).") from error
        tokenizer.padding = tokenizer.truncation = None
        self._encode = tokenizer.compile().encode
        # For short texts that come again and again: parts of labels, and single words.
        self.count_often = lru_cache(maxsize=4_096)(self.count)
        self.fingerprint = xxhash.xxh3_64_hexdigest(tokenizer_json.read_bytes())
        splitter, normalizer = tokenizer.pre_tokenizer, tokenizer.normalizer or tokenizer.piece_normalizer
        self.lines_add_up = isinstance(splitter, Split) and json.dumps(_GPT2_RULE) in str(splitter) and not normalizer

    def count(self, text: str) -> int:
        return len(self._encode(text, add_special_tokens=False, encode_special_tokens=True))

    def is_common_word(self, word: str) -> bool:
        """A tokenizer has one token for a common word, and none for a misspelling."""
        return self.count_often(f" {word}") == 1

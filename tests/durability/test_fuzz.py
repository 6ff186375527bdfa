"""Seeded nonsense for each parser that hived has of its own. bench.robustness.fuzz tries more, and times it."""

import random

import pytest

from bench.robustness.fuzz import PARSERS, USUAL_CHARS, cpu_seconds, nonsense, repetitive
from hived.domain.masking import mask
from hived.index.words import terms
from hived.payload.entries import MAX_PASSAGE_CHARS
from hived.payload.passages import split
from hived.recall.question import windows


def texts(count, most=40):
    rng = random.Random(0)
    return [nonsense(rng, most) for _ in range(count)] + [repetitive(rng)(USUAL_CHARS) for _ in range(count // 20)]


@pytest.mark.parametrize("name", PARSERS)
def test_nonsense_is_read_or_refused_and_nothing_blows_up(name):
    # Hundreds of times what any of them takes.
    assert max(cpu_seconds(name, text) for text in texts(200)) < 5


def test_no_term_can_be_taken_for_a_tag():
    assert all(term and "\0" not in term for text in texts(1_000) for term in terms(text))


def test_masking_says_when_it_changes_a_text():
    for text in texts(1_000):
        masked, kinds = mask(text)
        assert kinds or masked == text


def test_passages_are_short_and_cover_the_text():
    for text in texts(100, 1_000):
        spans, uncovered = split(text), list(text)
        for start, end in spans:
            assert end - start <= MAX_PASSAGE_CHARS
            uncovered[start:end] = " " * len(text[start:end])
        assert not "".join(uncovered).strip()


def test_a_question_of_any_shape_becomes_a_few_short_windows():
    for text in filter(str.strip, texts(100, 1_000)):
        found = windows(text)
        assert 1 <= len(found) <= 40
        assert all(0 < len(window) <= 1_000 for window in found)

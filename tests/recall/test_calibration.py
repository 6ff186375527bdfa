"""The gate suits other models with no settings. The memories and questions are those of bench.embedding.languages."""

from bench.embedding.languages import measure
from tests.embedding.samples import E5, MODERNBERT


def test_the_multilingual_model_finds_english_memories_from_other_languages(start_daemon):
    scores = measure(start_daemon(model=MODERNBERT).operator.client, distractors=[])
    assert set(scores) == {"English", "German", "Spanish", "Japanese", "Chinese"}
    assert all(score.found >= 90 and score.unrelated_empty >= 70 for score in scores.values()), scores


def test_e5_whose_cosines_are_all_alike_still_finds_what_is_there(start_daemon):
    assert measure(start_daemon(model=E5).operator.client, distractors=[])["English"].found >= 95

"""Other models need no settings of their own, and a change of model embeds everything again."""

import pytest

from hived.domain.errors import Unavailable
from hived.embedding.encoder import load_encoder
from hived.maintenance import maintenance
from tests.recall.fixes import FIXES, contents
from tests.recall.test_relevance import UNRELATED

E5, MULTILINGUAL = "intfloat/e5-small-v2", "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
QUESTIONS = {
    "index": "database lookups take a minute",
    "cert": "our certificate has run out",
    "kafka": "consumers lag behind",
}


def test_the_default_model_is_the_reference_scale(daemon):
    assert daemon.owner.calibration == pytest.approx((1, 0, 1, False), abs=0.01)


@pytest.mark.parametrize("model", [E5, MULTILINGUAL])
def test_a_restart_with_another_model_recalls_and_gates(start_daemon, model):
    first = start_daemon()
    first.operator.client.remember_batch([{"content": content} for content in FIXES.values()])
    first.stop()

    hive = start_daemon(model=model).operator.client
    assert hive.get_status().model == model
    for name, question in QUESTIONS.items():
        assert FIXES[name] in contents(hive.recall(question))[:2]
    lines = [line for question in UNRELATED[:3] for line in hive.recall(question).payload.splitlines()]
    assert all(" maybe] " in line for line in lines)
    assert model == E5 or not lines
    assert not hive.remember("The office plants are watered on Fridays.").similar
    if model == MULTILINGUAL:
        assert contents(hive.recall("证书过期了，需要续期"))[0] == FIXES["cert"]


class Counting:
    """An encoder that counts the fixes that it embeds, and fails after `limit` of them."""

    def __init__(self, encoder, limit):
        self._encoder, self._limit, self.embedded = encoder, limit, 0

    def __getattr__(self, name):
        return getattr(self._encoder, name)

    def encode(self, texts, role, spread=False):
        self.embedded += sum(text in FIXES.values() for text in texts)
        if self.embedded > self._limit:
            raise RuntimeError("interrupted")
        return self._encoder.encode(texts, role)


def test_embedding_again_goes_on_from_where_it_stopped(start_daemon, monkeypatch):
    monkeypatch.setattr(maintenance, "_REEMBEDDED_AT_ONCE", 10)
    first = start_daemon()
    first.operator.client.remember_batch([{"content": content} for content in FIXES.values()])
    first.stop()
    e5 = load_encoder(E5, "cpu", first.settings.graph_dir)

    with pytest.raises(Unavailable):
        start_daemon(encoder=Counting(e5, 20))
    resumed = Counting(e5, 100)
    hive = start_daemon(encoder=resumed).operator.client
    assert resumed.embedded == 10
    assert all(contents(hive.recall(f"{content} "))[0] == content for content in list(FIXES.values())[::5])

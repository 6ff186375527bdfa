import pickle
import shutil
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest
from structlog.testing import capture_logs

from hived.domain.errors import StartupError
from hived.embedding import encoder
from hived.embedding.checkpoint import read_checkpoint
from hived.embedding.encoder import Encoder, load_encoder
from hived.embedding.graphs import cache as graph_cache
from tests.embedding.samples import E5, MINILM, MINILM_EXPORT, MULTILINGUAL, TEXTS, edit_json, encoder_for


def test_own_fp32_graph_matches_the_stock_export(fp32_vectors, folder_copy, graphs):
    folder = folder_copy(MINILM_EXPORT)
    edit_json(folder / "config.json", model_type="not-bert")
    edit_json(folder / "sentence_bert_config.json", max_seq_length=256)
    stock = load_encoder(str(folder), "cpu", graphs)
    assert (stock.graph, stock.dimensions) == ("onnx export", 384)
    assert np.vecdot(stock.encode(TEXTS, "passage"), fp32_vectors).min() > 0.99999


@pytest.fixture(scope="module", params=["int8, AVX-512 kernels", "int8"])
def int8(request, checkpoint, graphs):
    return encoder_for(checkpoint, request.param, graphs)


def test_int8_graph_is_close_to_fp32(int8, fp32_vectors):
    vectors = int8.encode(TEXTS, "passage")
    assert vectors.dtype == np.float32
    np.testing.assert_allclose(np.linalg.norm(vectors, axis=1), 1, atol=1e-5)
    assert np.vecdot(vectors, fp32_vectors).mean() > 0.995


@pytest.mark.parametrize("spread", [False, True])
def test_a_vector_is_the_same_alone_in_a_batch_and_on_any_thread(int8, spread):
    with ThreadPoolExecutor(4) as pool:
        alone = np.concatenate(list(pool.map(lambda text: int8.encode([text], "question", spread), TEXTS)))
    np.testing.assert_allclose(alone, int8.encode(TEXTS, "question"), atol=1e-6)


def test_a_worker_loads_the_owners_choice_without_reading_or_checking_anything_again(minilm, monkeypatch):
    monkeypatch.delattr("hived.embedding.hub.xxhash")
    monkeypatch.delattr(Encoder, "check")
    sent = pickle.dumps(minilm.choice)
    worker = Encoder(pickle.loads(sent), threads=1)
    assert len(sent) < 10_000
    assert (worker.graph, worker.fingerprint, worker.dimensions) == (minilm.graph, minilm.fingerprint, 384)
    np.testing.assert_array_equal(worker.encode(TEXTS, "question"), minilm.encode(TEXTS, "question"))


def test_no_texts_give_no_rows(minilm):
    assert minilm.encode([], "question").shape == (0, 384)


def test_special_tokens_stay_text_and_long_texts_are_cut(checkpoint):
    spelled, long = checkpoint.tokenize(["a [SEP] b [CLS] [PAD]", "word " * 1000], "passage")
    special = {checkpoint.tokenizer.token_to_id(token) for token in ("[SEP]", "[CLS]", "[PAD]")}
    assert not special & set(spelled[1:-1])
    assert len(long) == checkpoint.max_tokens == 256


def test_e5_gets_its_prefixes_by_name_and_from_a_folder(folder_copy, graphs):
    copied = read_checkpoint(str(folder_copy(E5)))
    assert copied.prefixes == {"question": "query: ", "passage": "passage: "}
    e5 = load_encoder(E5, "cpu", graphs)
    assert e5.fingerprint == copied.fingerprint
    assert e5.graph.startswith("int8")
    question = e5.encode(["bad gateway from the web proxy"], "question")[0]
    assert question @ e5.encode(["bad gateway from the web proxy"], "passage")[0] < 0.99
    # What sentence-transformers gives for the same texts with their prefixes.
    scores = e5.encode([TEXTS[0], TEXTS[3], TEXTS[8]], "passage") @ question
    np.testing.assert_allclose(scores, [0.785, 0.803, 0.663], atol=0.008)


def test_multilingual_model_matches_across_languages(graphs):
    model = load_encoder(MULTILINGUAL, "cpu", graphs)
    english, german, other = model.encode(["The disk is full.", "Die Festplatte ist voll.", "I like cats."], "passage")
    assert model.graph.startswith("int8")
    assert english @ german > 0.7 > 0.3 > english @ other


@pytest.mark.parametrize(
    ("filename", "changes", "same"),
    [
        ("config.json", {"transformers_version": "99"}, True),
        ("sentence_bert_config.json", {"max_seq_length": 64}, False),
        ("config_sentence_transformers.json", {"prompts": {"query": "Find: "}}, False),
        ("1_Pooling/config.json", {"pooling_mode_cls_token": True, "pooling_mode_mean_tokens": False}, False),
    ],
)
def test_fingerprint_changes_only_with_the_vectors(checkpoint, folder_copy, filename, changes, same):
    folder = folder_copy(MINILM)
    edit_json(folder / filename, **changes)
    assert (read_checkpoint(str(folder)).fingerprint == checkpoint.fingerprint) == same


def test_cls_pooling_matches_the_stock_export(folder_copy, graphs):
    folder = folder_copy(MINILM_EXPORT)
    (folder / "1_Pooling").mkdir()
    edit_json(folder / "1_Pooling/config.json", pooling_mode="cls")
    stock = load_encoder(str(folder), "cpu", graphs).encode(TEXTS, "passage")
    (folder / "model.safetensors").symlink_to(read_checkpoint(MINILM).weights)
    own = load_encoder(str(folder), "cpu", graphs)
    assert own.graph.startswith("int8")
    assert np.vecdot(own.encode(TEXTS, "passage"), stock).min() > 0.995


@pytest.mark.parametrize(
    ("filename", "content", "message"),
    [
        ("config.json", "{", "config.json is not valid JSON"),
        ("config.json", '{"model_type": "mpnet"}', "ONNX export"),
        ("tokenizer.json", None, "has no tokenizer.json"),
        ("tokenizer.json", "[]", "Cannot read the model"),
        ("model.safetensors", "version https://git-lfs.github.com/spec/v1", "model.safetensors is not a safetensors"),
        ("modules.json", '[{"type": "sentence_transformers.models.Dense"}]', "Dense module"),
        ("1_Pooling/config.json", '{"pooling_mode_max_tokens": true}', "mean or CLS"),
    ],
)
def test_a_broken_folder_is_refused_with_the_cause(folder_copy, graphs, filename, content, message):
    folder = folder_copy(MINILM)
    (folder / filename).unlink()
    if content:
        (folder / filename).write_text(content)
    with pytest.raises(StartupError, match=message):
        load_encoder(str(folder), "cpu", graphs)


def test_a_warm_start_builds_nothing(minilm, graphs, monkeypatch):
    monkeypatch.delattr(graph_cache, "_build")
    assert load_encoder(MINILM, "cpu", graphs).graph == minilm.graph


@pytest.mark.parametrize(
    ("filename", "damage"),
    [("graph.onnx", lambda data: data[:1000]), ("weights", lambda data: data[:-9] + b"garbled!!")],
)
def test_a_damaged_graph_is_built_again(checkpoint, graphs, tmp_path, filename, damage):
    sound = graph_cache.cached_graph(checkpoint, "int8", graphs)
    file = shutil.copytree(sound, tmp_path / sound.name) / filename
    file.write_bytes(damage(file.read_bytes()))
    rebuilt = graph_cache.cached_graph(checkpoint, "int8", tmp_path)
    assert (rebuilt / filename).read_bytes() == (sound / filename).read_bytes()


def test_an_unusable_cache_directory_is_named(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(StartupError, match="Cannot keep the embedding graph in"):
        load_encoder(MINILM, "cpu", tmp_path / "file")


def test_an_inaccurate_graph_gives_way_loudly_to_the_next(graphs, fp32_vectors, monkeypatch):
    plans = [replace(plan, min_cosine=0.99999) if plan.variant == "int8" else plan for plan in encoder.PLANS]
    plans = [plan for plan in plans if plan.variant != "vnni"]
    monkeypatch.setattr(encoder, "PLANS", plans)
    with capture_logs() as logs:
        fallback = load_encoder(MINILM, "cpu", graphs)
    assert fallback.graph == "int8, 7-bit weights"
    assert [entry["graph"] for entry in logs if entry["log_level"] == "warning"] == ["int8"]
    assert np.vecdot(fallback.encode(TEXTS, "passage"), fp32_vectors).mean() > 0.993


def _illegal_address(tokens):
    raise RuntimeError("CUDA failure 700: an illegal memory access was encountered")


@pytest.mark.parametrize(
    ("run", "message"),
    [
        (_illegal_address, "CUDA failure 700"),
        (lambda tokens: np.full((1, 384), np.nan, np.float32), "not finite"),
        (lambda tokens: np.ones((1, 384), np.float32), "no longer gives the vector"),
    ],
)
def test_a_device_that_has_failed_says_how(minilm, monkeypatch, run, message):
    assert minilm.device_failure() is None
    monkeypatch.setattr(minilm, "_runners", minilm._runners._replace(questions=run))
    assert message in minilm.device_failure()

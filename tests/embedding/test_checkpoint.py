"""The settings that sentence-transformers saves beside a model are honoured, or refused by name."""

import json

import pytest

from hived.domain.errors import StartupError
from hived.embedding.checkpoint import read_checkpoint
from tests.embedding.samples import MINILM, ROBERTA, edit_json


def test_the_default_models_fingerprint_is_the_one_in_existing_stores(checkpoint):
    assert checkpoint.fingerprint == "890de0f3a7edf47d64f24699f9690437"


@pytest.mark.parametrize(
    ("settings", "question", "passage"),
    [
        ({"prompts": {"query": "Q: ", "corpus": "C: "}}, "Q: ", "C: "),
        ({"prompts": {"query": "Q: ", "document": "", "passage": "P: ", "corpus": "C: "}}, "Q: ", "P: "),
        ({"prompts": {"query": "", "document": "", "all": "A: "}, "default_prompt_name": "all"}, "A: ", "A: "),
        ({"prompts": {"query": "Q: ", "all": "A: "}, "default_prompt_name": "all"}, "Q: ", "A: "),
        ({"prompts": {"clustering": "C: "}, "default_prompt_name": None}, "", ""),
    ],
)
def test_prompts_become_prefixes(folder_copy, settings, question, passage):
    folder = folder_copy(MINILM)
    edit_json(folder / "config_sentence_transformers.json", **settings)
    assert read_checkpoint(str(folder)).prefixes == {"question": question, "passage": passage}


@pytest.mark.parametrize(("name", "is_cased"), [(ROBERTA, True), (MINILM, False)])
def test_do_lower_case_is_honoured_and_makes_a_new_model_only_of_a_cased_one(folder_copy, name, is_cased):
    folder, plain = folder_copy(name), read_checkpoint(name)
    edit_json(folder / "sentence_bert_config.json", do_lower_case=True)
    lowering = read_checkpoint(str(folder))
    assert lowering.tokenize(["The DISK is Full"], "question") == plain.tokenize(["the disk is full"], "question")
    assert (lowering.fingerprint != plain.fingerprint) == is_cased


def test_include_prompt_false_is_refused_only_where_there_is_a_prompt(folder_copy, checkpoint):
    folder = folder_copy(MINILM)
    edit_json(folder / "1_Pooling/config.json", include_prompt=False)
    assert read_checkpoint(str(folder)).fingerprint == checkpoint.fingerprint
    edit_json(folder / "config_sentence_transformers.json", prompts={"query": "Find: "})
    with pytest.raises(StartupError, match="include_prompt: false"):
        read_checkpoint(str(folder))


def test_pooling_is_read_from_the_folder_that_modules_json_names(folder_copy):
    folder = folder_copy(MINILM)
    (folder / "1_Pooling").rename(folder / "pool")
    edit_json(folder / "pool/config.json", pooling_mode="cls")
    (folder / "modules.json").write_text(json.dumps([{"type": "sentence_transformers.models.Pooling", "path": "pool"}]))
    assert read_checkpoint(str(folder)).pooling == "cls"


def test_a_folder_is_named_in_full(folder_copy, monkeypatch):
    folder = folder_copy(MINILM)
    monkeypatch.chdir(folder.parent)
    assert read_checkpoint(folder.name).name == str(folder)

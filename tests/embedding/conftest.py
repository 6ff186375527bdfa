import shutil
from pathlib import Path

import pytest

from hived.embedding.checkpoint import read_checkpoint
from hived.embedding.encoder import load_encoder
from hived.embedding.hub import fetch
from tests.embedding.samples import MINILM, TEXTS, encoder_for


@pytest.fixture(scope="package")
def graphs(tmp_path_factory):
    return tmp_path_factory.mktemp("graphs")


@pytest.fixture(scope="package")
def minilm(graphs):
    return load_encoder(MINILM, "cpu", graphs)


@pytest.fixture(scope="package")
def checkpoint():
    return read_checkpoint(MINILM)


@pytest.fixture(scope="package")
def fp32_vectors(checkpoint, graphs):
    return encoder_for(checkpoint, "fp32", graphs).encode(TEXTS, "passage")


@pytest.fixture
def folder_copy(tmp_path):
    """Copy a Hub model to a folder of another name. Large files are links."""

    def copy(name):
        read_checkpoint(name)
        snapshot, folder = fetch(name, "config.json").parent, tmp_path / "my model"

        def copy_file(source, target):
            large = Path(source).stat().st_size > 1e6
            return Path(target).symlink_to(source) if large else shutil.copy(source, target)

        return shutil.copytree(snapshot, folder, copy_function=copy_file)

    return copy

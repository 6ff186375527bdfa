"""The peers' interpreter and their copy of the model."""

import subprocess
import sys
from pathlib import Path

import click

from hived.embedding.hub import fetch

# The stock ONNX export of hived's default model.
_MODEL = "Xenova/all-MiniLM-L6-v2"
_FILES = ("onnx/model.onnx", "tokenizer.json", "tokenizer_config.json", "config.json")

peers_python_option = click.option(
    "--peers-python",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="An interpreter with peers-requirements.txt installed. By default one is set up in the work directory.",
)


def prepare_peers(python: Path | None, work_dir: Path) -> tuple[Path, Path]:
    """Returns the interpreter and the model's folder."""
    if python is None:
        python, requirements = work_dir / "peers/bin/python", Path(__file__).with_name("peers-requirements.txt")
        subprocess.run([sys.executable, "-m", "venv", work_dir / "peers"], check=True)
        subprocess.run([python, "-m", "pip", "install", "--quiet", "-r", requirements], check=True)
    return python.absolute(), [fetch(_MODEL, name) for name in _FILES][-1].parent

"""A model's files, from a folder or the Hugging Face Hub. Blocking; safe from any thread.

Once a file has been downloaded, or is known to be absent, asking for it again touches no network, unless it has
been damaged since: then it is downloaded again.
"""

import hashlib
import shutil
from contextlib import suppress
from pathlib import Path

import huggingface_hub
import structlog
import xxhash
from huggingface_hub.errors import HfHubHTTPError, HFValidationError, RepositoryNotFoundError

from hived.domain.errors import StartupError

log = structlog.get_logger()


def fetch(name_or_dir: str, filename: str) -> Path:
    """Return the path of a file that the model must have."""
    path = fetch_optional(name_or_dir, filename)
    if path is None:
        raise StartupError(
            f"{name_or_dir!r} has no {filename}. Give the name of a Hugging Face model, or a folder with its files."
        )
    return path


def fetch_optional(name_or_dir: str, filename: str) -> Path | None:
    """Return the file's path, or None when the model has no such file. An unreachable Hub is an error, not None."""
    folder = Path(name_or_dir).expanduser()
    if folder.is_dir():
        return folder / filename if (folder / filename).is_file() else None
    try:
        cached = huggingface_hub.try_to_load_from_cache(name_or_dir, filename)
        if cached is None:
            cached = huggingface_hub.hf_hub_download(name_or_dir, filename)
        if not isinstance(cached, str):
            return None
        if not _is_as_first_seen(path := Path(cached), filename):
            log.warning("downloading a damaged model file again", path=cached)
            revision = _snapshot(path, filename).name
            huggingface_hub.hf_hub_download(name_or_dir, filename, revision=revision, force_download=True)
            shutil.rmtree(_digests(path, filename), ignore_errors=True)
            _is_as_first_seen(path, filename)
    except (HFValidationError, RepositoryNotFoundError) as error:
        raise StartupError(
            f"{name_or_dir!r} is neither a folder nor a model on the Hugging Face Hub. "
            "Check the spelling, and set HF_TOKEN for a private model."
        ) from error
    except Exception as error:  # The client passes on whatever its HTTP library or the disk raises.
        if not _is_not_found(error):
            raise StartupError(
                f"Cannot download {filename} of {name_or_dir!r} ({error.__cause__ or error}). "
                "Check the name and the network, set HF_ENDPOINT to a mirror, or give a folder with the model's files."
            ) from error
        _mark_absent(name_or_dir, filename)
        return None
    return path


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, xxhash.xxh3_128).hexdigest()


def _is_as_first_seen(path: Path, filename: str) -> bool:
    """Notes the digest of a file that is new. Garbled weights would otherwise pass for a new model."""
    digest, noted = file_digest(path), _digests(path, filename)
    if known := [mark.name for mark in noted.glob("*")]:
        return digest in known
    with suppress(OSError):  # The cache may be read-only.
        noted.mkdir(parents=True, exist_ok=True)
        (noted / digest).touch()
    return True


def _digests(path: Path, filename: str) -> Path:
    snapshot = _snapshot(path, filename)
    return snapshot.parents[1] / ".hived" / snapshot.name / filename


def _snapshot(path: Path, filename: str) -> Path:
    """A cached file is at REPOSITORY/snapshots/REVISION/FILENAME."""
    return path.parents[filename.count("/")]


def _is_not_found(error: BaseException) -> bool:
    return any(isinstance(e, HfHubHTTPError) and e.response.status_code == 404 for e in (error, error.__cause__))


def _mark_absent(name: str, filename: str) -> None:
    """Leave the mark that the client leaves itself after the Hub's 404, but not after a mirror's bare one."""
    repository = Path(huggingface_hub.constants.HF_HUB_CACHE) / f"models--{name.replace('/', '--')}"
    with suppress(OSError):
        mark = repository / ".no_exist" / (repository / "refs" / "main").read_text() / filename
        mark.parent.mkdir(parents=True, exist_ok=True)
        mark.touch()

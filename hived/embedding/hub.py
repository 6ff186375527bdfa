"""A model's files, from a folder or the Hugging Face Hub. Blocking; safe from any thread.

Once a file has been downloaded, or is known to be absent, asking for it again touches no network, unless it has
been damaged since: then it is downloaded again. Each file's digest, or its absence, is noted in the folder that the
Hub's client sets aside for other libraries.
"""

import hashlib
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
    if folder := local_folder(name_or_dir):
        return folder / filename if (folder / filename).is_file() else None
    cached = None
    try:
        cached = huggingface_hub.try_to_load_from_cache(name_or_dir, filename)
        if cached is None:
            if _read_note(_absence(name_or_dir, filename)):
                return None
            cached = huggingface_hub.hf_hub_download(name_or_dir, filename)
        if not isinstance(cached, str):
            return None
        path = Path(cached)
        revision = _revision(path, filename)
        note = _note(name_or_dir, revision, f"{filename}.digest")
        first_seen, digest = _read_note(note), file_digest(path)
        # Garbled weights would otherwise pass for a new model.
        if first_seen and first_seen != digest:
            log.warning("downloading a damaged model file again", path=cached)
            huggingface_hub.hf_hub_download(name_or_dir, filename, revision=revision, force_download=True)
            digest = file_digest(path)
        if first_seen != digest:
            _write_note(note, digest)
    except (HFValidationError, RepositoryNotFoundError) as error:
        raise StartupError(
            f"{name_or_dir!r} is neither a folder nor a model on the Hugging Face Hub. "
            "Check the spelling, and set HF_TOKEN for a private model."
        ) from error
    except Exception as error:  # The client passes on whatever its HTTP library or the disk raises.
        if not _is_not_found(error) or cached:
            raise StartupError(
                f"Cannot download {filename} of {name_or_dir!r} ({error.__cause__ or error}). "
                "Check the name and the network, set HF_ENDPOINT to a mirror, or give a folder with the model's files."
            ) from error
        # The client remembers the Hub's own 404, but not a mirror's bare one.
        _write_note(_absence(name_or_dir, filename), "absent")
        return None
    return path


def local_folder(name_or_dir: str) -> Path | None:
    folder = Path(name_or_dir).expanduser().absolute()
    return folder if folder.is_dir() else None


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, xxhash.xxh3_128).hexdigest()


def _is_not_found(error: BaseException) -> bool:
    return any(isinstance(e, HfHubHTTPError) and e.response.status_code == 404 for e in (error, error.__cause__))


def _revision(path: Path, filename: str) -> str:
    """The client returns paths that end in REVISION/FILENAME."""
    return path.parents[filename.count("/")].name


def _absence(name: str, filename: str) -> Path | None:
    """The note that a file is absent from the revision in use, which is that of the model's config.json."""
    config = huggingface_hub.try_to_load_from_cache(name, "config.json")
    if not isinstance(config, str):
        return None
    return _note(name, _revision(Path(config), "config.json"), f"{filename}.absent")


def _note(name: str, revision: str, filename: str) -> Path | None:
    with suppress(OSError):  # The cache may be read-only.
        return huggingface_hub.cached_assets_path("hived", name, revision) / filename.replace("/", "--")
    return None


def _read_note(note: Path | None) -> str:
    return note.read_text(errors="replace") if note and note.is_file() else ""


def _write_note(note: Path | None, text: str) -> None:
    if note:
        with suppress(OSError):
            note.write_text(text)

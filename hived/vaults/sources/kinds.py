"""Picks the kind for a caller's reference, reads it, and fetches it within a time limit. Runs on the event loop."""

import asyncio
import re
from collections.abc import Container
from contextlib import aclosing

import httpx2

from hived.domain.errors import InvalidArgument
from hived.domain.masking import mask
from hived.vaults.access import Access
from hived.vaults.source import Copy, FetchFailed, Pointer, Previous, Refused
from hived.vaults.sources.folder import Folder
from hived.vaults.sources.gdrive import GoogleDrive
from hived.vaults.sources.github import GitHub
from hived.vaults.sources.gitlab import GitLab
from hived.vaults.sources.https import Https
from hived.vaults.sources.kind import ApiKind
from hived.vaults.sources.notion import Notion
from hived.vaults.sources.s3 import S3
from hived.vaults.sources.session import Session

KINDS = {kind.name: kind for kind in (GitHub(), GitLab(), Https(), Folder(), S3(), Notion(), GoogleDrive())}
MAX_REFERENCE_CHARACTERS = 2_000
ADMIT_TIMEOUT_S = 3.0
_UNPRINTABLE = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff]")


def locate(kind: str, reference: str, base_url: str, access: Access) -> Pointer:
    """With no `kind`, a URL or an absolute path picks its own."""
    reference, base_url = reference.strip(), base_url.strip()
    kind = kind or kind_of(reference[:MAX_REFERENCE_CHARACTERS])
    if kind not in KINDS:
        raise InvalidArgument(f"kind: expected one of {', '.join(KINDS)}. Only a URL or an absolute path needs none.")
    if not reference:
        raise InvalidArgument("reference: it is required. Give a file, a URL or a folder.")
    _check_lines(reference, base_url)
    if base_url and not KINDS[kind].takes_base_url:
        raise InvalidArgument(f"base_url: it names a self-hosted server. Leave it out for the kind {kind}.")
    pointer = KINDS[kind].locate(reference, base_url, access)
    # Percent-encoding can lengthen it, and decoding can bring out a control character.
    _check_lines(pointer.reference, pointer.base_url)
    if mask(pointer.reference)[1]:
        raise InvalidArgument("reference: it holds a credential, which every member could read. Remove it.")
    return pointer


def kind_of(reference: str) -> str:
    """Empty when the reference does not tell. A URL is of the kind https only if no other kind knows it."""
    matches = [kind.name for kind in KINDS.values() if kind.pasted.match(reference)]
    return min(matches, key=lambda name: name == Https.name, default="")


def _check_lines(reference: str, base_url: str) -> None:
    for field, value in (("reference", reference), ("base_url", base_url)):
        if len(value) > MAX_REFERENCE_CHARACTERS or _UNPRINTABLE.search(value):
            raise InvalidArgument(f"{field}: expected one line of at most {MAX_REFERENCE_CHARACTERS:,} characters.")


def default_label(pointer: Pointer, taken: Container[str] = ()) -> str:
    """A short name, or the whole address when another source has that name."""
    short = KINDS[pointer.kind].label(pointer)
    return short if short not in taken else " ".join(filter(None, (pointer.kind, pointer.base_url, pointer.reference)))


async def admit(pointer: Pointer, access: Access) -> None:
    """Refuses a source that the operator's rules forbid. One that is only out of reach for now is let in."""
    try:
        async with asyncio.timeout(ADMIT_TIMEOUT_S):
            await KINDS[pointer.kind].admit(pointer, access)
    except Refused as refusal:
        raise InvalidArgument(f"{'base_url' if pointer.base_url else 'reference'}: {refusal}") from None
    except (FetchFailed, TimeoutError):
        return


async def fetch(pointer: Pointer, access: Access, previous: Previous | None = None) -> Copy:
    kind = KINDS[pointer.kind]
    try:
        async with aclosing(Session(access, kind.timeout_s)) as session, asyncio.timeout(kind.timeout_s):
            return await kind.fetch(pointer, session, previous or Previous())
    except TimeoutError:
        raise FetchFailed(f"It did not arrive within {kind.timeout_s:g} seconds.") from None
    except (ValueError, LookupError, TypeError, AttributeError, httpx2.InvalidURL) as error:
        # These come from reading a reply that lacks the documented form, which is the source's fault.
        if not isinstance(kind, ApiKind):
            raise
        raise FetchFailed(f"The server's reply is not in the form of the {kind.name} API. Check base_url.") from error

"""Fetches a source with no daemon."""

from hived.config import Settings
from hived.vaults.access import Rules
from hived.vaults.source import Previous
from hived.vaults.sources import kinds


def access(*hosts, org="acme", tokens=None, **settings):
    return Rules(Settings(vault_allow_host=list(hosts), vault_tokens=tokens, **settings)).access(org)


async def fetch(reference, allowed, kind="https", base_url="", *, after=None):
    """`after` is the copy from the fetch before."""
    previous = after and Previous(after.documents, after.skipped)
    return await kinds.fetch(kinds.locate(kind, str(reference), base_url, allowed), allowed, previous)


def texts(copy):
    return {document.path: document.text for document in copy.documents}

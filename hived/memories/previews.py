"""The tokens that tie a real removal to its dry run. Safe from any thread."""

from hived.domain.errors import Conflict, InvalidArgument
from hived.domain.memory import digest


def token(change: int, time: int, terms: object) -> str:
    """`terms` are what decided the count: a forget's filters, or the pruning settings."""
    return f"{change}-{time}-{digest(repr(terms))}"


def read(given: str, terms: object, if_terms_differ: str) -> tuple[int, int]:
    """The change number and the time that the dry run saw."""
    parts = given.split("-")
    if len(parts) != 3 or not all(part.isascii() and part.isdecimal() and len(part) < 20 for part in parts):
        raise InvalidArgument("preview_token: is not one that a dry run gave. Do the dry run again.")
    change, time, terms_digest = map(int, parts)
    if terms_digest != digest(repr(terms)):
        raise Conflict(f"preview_token: {if_terms_differ}. Do the dry run again.")
    return min(change, 2**62), time

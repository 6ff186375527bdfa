"""A server's reply, and what its status means for a vault: try again, serve the stale copy, or withdraw the text."""

import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from email.utils import parsedate_to_datetime
from typing import Any

import httpx2
import orjson

from hived.vaults.source import FetchFailed, Withdrawn

_WITHDRAWN = (401, 403, 404, 410, 451)
_TEMPORARY = (408, 429, 500, 502, 503, 504, 529)


class Missing(Withdrawn):
    """The server answered 404."""


class RateLimited(FetchFailed):
    """The server wants no more requests for now."""


@dataclass(frozen=True, slots=True)
class Reply:
    status: int
    headers: httpx2.Headers
    body: bytes
    encoding: str = "utf-8"

    @property
    def media_type(self) -> str:
        return self.headers.get("content-type", "").partition(";")[0].strip().lower()

    @property
    def retry_after_s(self) -> float | None:
        """How long the server asks us to wait, by `Retry-After` or by GitHub's headers."""
        with suppress(ValueError, KeyError, OverflowError):
            if (after := self.headers.get("retry-after")) is not None:
                return float(after) if after.isdigit() else parsedate_to_datetime(after).timestamp() - time.time()
            if self.headers.get("x-ratelimit-remaining") == "0":
                return int(self.headers["x-ratelimit-reset"]) - time.time()
        return None

    @property
    def is_rate_limited(self) -> bool:
        """GitHub and Google Drive answer 403 for a spent limit, which must not be taken for a loss of access."""
        if self.status != httpx2.codes.FORBIDDEN:
            return self.status == httpx2.codes.TOO_MANY_REQUESTS
        signs = (b"rate limit", b"ratelimitexceeded", b"usagelimits", b"quotaexceeded")
        return self.retry_after_s is not None or any(sign in self.body.lower() for sign in signs)

    @property
    def is_temporary(self) -> bool:
        return self.status in _TEMPORARY or self.is_rate_limited

    def json(self) -> Any:
        return orjson.loads(self.body)

    def checked(self, advice: Mapping[int, str]) -> "Reply":
        """Itself, if its status is 200. Otherwise raises, with the advice for that status."""
        if self.status == httpx2.codes.OK:
            return self
        answered = f"The server answered HTTP {self.status}."
        if self.is_rate_limited:
            message = f"{answered} The host's rate limit is spent. {advice.get(429, '')}"
            raise RateLimited(message.rstrip(), retry_after_s=self.retry_after_s)
        failure = Missing if self.status == 404 else Withdrawn if self.status in _WITHDRAWN else FetchFailed
        raise failure(f"{answered} {advice.get(self.status, '')}".rstrip(), retry_after_s=self.retry_after_s)

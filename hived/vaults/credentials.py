"""The operator's keys for S3 and Google Drive, and the signatures made with them.

Only the signing parts of botocore and PyJWT are used. No SDK session or client is ever made, so nothing looks for the
machine's own cloud identity in the environment, a home directory or a metadata service.
"""

import json
import time
from dataclasses import dataclass, field
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

import httpx2

from hived.domain.errors import StartupError

if TYPE_CHECKING:
    from cryptography.hazmat.primitives.asymmetric.rsa import RSAPrivateKey

_ASSERTION_LIFE_S = 3600


@dataclass(frozen=True, slots=True, repr=False)
class S3Key:
    id: str
    secret: str
    session_token: str = ""

    @classmethod
    def parse(cls, text: str) -> "S3Key":
        if find_spec("botocore") is None:
            raise StartupError("signing S3 requests needs the s3 extra. Run: pip install 'hived[s3]'.")
        return cls(*text.split(":", 2))

    def sign(self, method: str, url: httpx2.URL, region: str) -> dict[str, str]:
        """The headers that authorise a request with no body, by Signature Version 4."""
        from botocore.auth import S3SigV4Auth
        from botocore.awsrequest import AWSRequest
        from botocore.credentials import Credentials

        request = AWSRequest(method, str(url))
        S3SigV4Auth(Credentials(self.id, self.secret, self.session_token or None), "s3", region).add_auth(request)
        return dict(request.headers)


@dataclass(frozen=True, slots=True)
class ServiceAccount:
    email: str
    token_url: httpx2.URL
    key_id: str = field(repr=False)
    key: "RSAPrivateKey" = field(repr=False)

    @classmethod
    def load(cls, path: str) -> "ServiceAccount":
        """Reads a key file as the Google Cloud console gives it."""
        from cryptography.hazmat.primitives.asymmetric.rsa import RSAPrivateKey
        from cryptography.hazmat.primitives.serialization import load_pem_private_key

        try:
            fields = json.loads(Path(path).expanduser().read_bytes())
            key = load_pem_private_key(fields["private_key"].encode(), password=None)
            if fields["type"] == "service_account" and isinstance(key, RSAPrivateKey):
                return cls(fields["client_email"], httpx2.URL(fields["token_uri"]), fields["private_key_id"], key)
        except OSError as error:
            raise StartupError(f"the key file cannot be read: {error.strerror}. Give its path.") from None
        except (ValueError, KeyError, TypeError, AttributeError, httpx2.InvalidURL):
            pass
        raise StartupError("the file is not a service account's key. Create a JSON key for the account.")

    def assertion(self, scope: str) -> str:
        """The signed claim that Google exchanges for an access token."""
        import jwt

        now = int(time.time())
        claims = {"iss": self.email, "scope": scope, "aud": str(self.token_url), "iat": now}
        key = jwt.Key.load(self.key, "RS256")
        return jwt.encode({**claims, "exp": now + _ASSERTION_LIFE_S}, key, "RS256", {"kid": self.key_id})

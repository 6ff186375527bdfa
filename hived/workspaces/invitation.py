"""An invite's code. It holds no key to the workspace, so once it is used or has expired it opens no event."""

import base64
from typing import Self

from pydantic import Field

from hived.domain.errors import InvalidArgument
from hived.workspaces import crypto
from hived.workspaces.events import Invite, Role, Time
from hived.workspaces.mailbox import MAILBOX_ID, Bytes32, Model, token_digest

_PREFIX = "hived-invite-"
_MAX_CODE_CHARACTERS = 4_000


class Invitation(Model):
    relay: str
    workspace: str = Field(pattern=MAILBOX_ID)
    role: Role
    expire_time: Time
    secret: Bytes32

    @classmethod
    def read(cls, code: str) -> Self:
        try:
            text = code.strip()[:_MAX_CODE_CHARACTERS].removeprefix(_PREFIX)
            return cls.model_validate_json(base64.urlsafe_b64decode(text + "=="))
        except ValueError:
            raise InvalidArgument(f"code: expected the whole of an invite, which starts with {_PREFIX}.") from None

    @property
    def code(self) -> str:
        return _PREFIX + base64.urlsafe_b64encode(self.model_dump_json().encode()).decode().rstrip("=")

    @property
    def token(self) -> str:
        """Lets its holder post once."""
        return crypto.derive(self.secret, "guest").hex()

    @property
    def answer_key(self) -> bytes:
        return crypto.derive(self.secret, "answer")

    @property
    def invite(self) -> Invite:
        return Invite(
            role=self.role,
            expire_time=self.expire_time,
            signing_key=crypto.signing_key(self.secret),
            answer_key=self.answer_key,
            guest_lock=token_digest(self.token),
        )

"""What every adapter does: recall before the model and learn after the run, for a user whom the program names.

A daemon that fails is logged, and the run goes on. A missing user is an error, because the run's memories would
otherwise be everyone's.
"""

import json
from collections.abc import Callable, Iterable
from typing import Any, Generic, TypedDict, TypeVar, Unpack

from hived_client.client import Client
from hived_client.errors import InvalidArgument

Context = TypeVar("Context")

HEADING = "Memories from hived:"

_LEARN_TIMEOUT_S = 30
# A question may have 64 KB, and a character takes up to four bytes.
_QUESTION_CHARS = 16_000


class Options(TypedDict, total=False):
    """
    client: by default one made from HIVED_GRPC and HIVED_API_KEY.
    agent, source_ref: what learned memories are stored under. A recall sees that project's and the shared ones.
    budget: the most tokens to add to a prompt. Default 1,500.
    profile_budget: how many of them go to the user's main memories, whatever the question. Default a fifth.
    timeout: seconds to wait for a recall. Default 2.
    learn: False only recalls.
    """

    client: Client
    agent: str
    source_ref: str
    budget: int
    profile_budget: int
    timeout: float
    learn: bool


class AgentMemory(Generic[Context]):
    """Blocks, and is safe across threads and event loops. `Context` is what the framework knows about a run."""

    def __init__(self, user: str | Callable[[Context], str | None] | None, **options: Unpack[Options]) -> None:
        if unknown := options.keys() - Options.__annotations__.keys():
            raise TypeError(f"Unknown option {min(unknown)!r}. The options are {', '.join(Options.__annotations__)}.")
        if not callable(user):
            name_of(user)
        self._user, self._options = user, options
        client = blocking(options.get("client"))
        self._recalling = client.with_options(fail_soft=True, timeout=options.get("timeout", 2), retries=1)
        self._learning = client.with_options(fail_soft=True, timeout=_LEARN_TIMEOUT_S, retries=1)

    def user_of(self, context: Context) -> str | None:
        return name_of(self._user, context)

    def recall(self, user: str | None, question: str) -> str:
        """Text for a prompt, or nothing."""
        if not question.strip():
            return ""
        if len(question) > _QUESTION_CHARS:
            question = f"{question[: _QUESTION_CHARS // 2 - 1]}\n{question[-_QUESTION_CHARS // 2 :]}"
        options = self._options
        budget = options.get("budget", 1500)
        payload = self._recalling.recall(
            question.encode(errors="replace").decode(),
            user=user,
            agent=options.get("agent"),
            source_ref=options.get("source_ref"),
            include_shared=True,
            budget=budget,
            profile_budget=options.get("profile_budget", budget // 5) if user else None,
        ).payload
        return payload and f"{HEADING}\n{payload}"

    def learn(self, user: str | None, messages: Iterable[Any]) -> None:
        """`messages` are in the framework's own form. A longer version of a run replaces what a shorter one gave."""
        options = self._options
        if options.get("learn", True):
            text = json.dumps([*messages], default=_as_json, ensure_ascii=False).encode(errors="replace")
            origin = {"agent": options.get("agent"), "source_ref": options.get("source_ref"), "user": user}
            self._learning.call("IngestSession", {"messages": json.loads(text, object_hook=_without_media), **origin})


def blocking(client: Client | None) -> Client:
    if not isinstance(client, Client | None):
        raise TypeError("client: give a Client, also in asyncio code. An adapter calls it from a thread.")
    return client or Client()


def name_of(user: str | Callable[..., str | None] | None, *context: Any) -> str | None:
    """Only a `user` that is itself None means that there is none."""
    if user is None:
        return None
    name = user(*context) if callable(user) else user
    if not isinstance(name, str) or not name.strip():
        raise InvalidArgument(f"user: expected a name, got {name!r}. Give user=None for an agent with no end user.")
    return name


def _as_json(value: Any) -> Any:
    return value.model_dump() if hasattr(value, "model_dump") else "" if isinstance(value, bytes) else str(value)


def _without_media(block: dict[str, Any]) -> dict[str, Any]:
    """Images and files teach nothing, and a few would take a run past its size limit."""
    kind = str(block.get("type", block.get("kind"))).removeprefix("input_")
    return {"type": "file"} if kind in ("image", "image_url", "audio", "video", "file", "binary") else block

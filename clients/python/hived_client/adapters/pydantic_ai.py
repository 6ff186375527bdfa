"""Memory for Pydantic AI, as a capability."""

import asyncio
import json
from collections.abc import Awaitable, Callable
from typing import Any, Unpack

from pydantic_ai import AgentRunResult, RunContext
from pydantic_ai.capabilities import AbstractCapability
from pydantic_ai.messages import UserPromptPart

from hived_client.adapters.memory import AgentMemory, Options


class HivedMemory(AbstractCapability[Any]):
    """Adds memories to the instructions of each model request, and learns when the run ends."""

    def __init__(
        self, *, user: str | Callable[[RunContext[Any]], str | None] | None, **options: Unpack[Options]
    ) -> None:
        """`user` is a name, a function of the `RunContext`, or None for an agent that has no end user."""
        self._memory = AgentMemory(user, **options)

    @classmethod
    def get_serialization_name(cls) -> None:
        """The user is bound in code, so an agent's spec file cannot hold this."""

    def get_instructions(self) -> Callable[[RunContext[Any]], Awaitable[str]]:
        async def memories(ctx: RunContext[Any]) -> str:
            return await asyncio.to_thread(self._memory.recall, self._memory.user_of(ctx), _request(ctx))

        return memories

    async def after_run(self, ctx: RunContext[Any], *, result: AgentRunResult[Any]) -> AgentRunResult[Any]:
        await asyncio.to_thread(self._memory.learn, self._memory.user_of(ctx), json.loads(result.all_messages_json()))
        return result


def _request(ctx: RunContext[Any]) -> str:
    """The text of the run's prompt, or of the last one in its history."""
    parts = (part for message in reversed(ctx.messages) for part in reversed(message.parts))
    prompt = ctx.prompt or next((part.content for part in parts if isinstance(part, UserPromptPart)), "")
    return prompt if isinstance(prompt, str) else "\n".join(part for part in prompt if isinstance(part, str))

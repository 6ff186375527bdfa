"""Middleware for LangChain's `create_agent`."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import Any, Unpack

from langchain.agents.middleware import AgentMiddleware, AgentState, ModelRequest, ModelResponse
from langchain_core.messages import HumanMessage, SystemMessage, messages_to_dict
from langgraph.runtime import Runtime

from hived_client.adapters.memory import AgentMemory, Options


class HivedMiddleware(AgentMiddleware[AgentState[Any], Any, Any]):
    """Adds memories to the system prompt of each model call, never to the saved messages, and learns at the end."""

    def __init__(self, *, user: str | Callable[[Runtime[Any]], str | None] | None, **options: Unpack[Options]) -> None:
        """`user` is a name, a function of the run's `Runtime`, or None for an agent that has no end user."""
        self._memory = AgentMemory(user, **options)

    def wrap_model_call(
        self, request: ModelRequest[Any], handler: Callable[[ModelRequest[Any]], ModelResponse[Any]]
    ) -> ModelResponse[Any]:
        return handler(self._with_memories(request))

    async def awrap_model_call(
        self, request: ModelRequest[Any], handler: Callable[[ModelRequest[Any]], Awaitable[ModelResponse[Any]]]
    ) -> ModelResponse[Any]:
        return await handler(await asyncio.to_thread(self._with_memories, request))

    def after_agent(self, state: AgentState[Any], runtime: Runtime[Any]) -> None:
        self._memory.learn(self._memory.user_of(runtime), messages_to_dict(state["messages"]))

    async def aafter_agent(self, state: AgentState[Any], runtime: Runtime[Any]) -> None:
        await asyncio.to_thread(self.after_agent, state, runtime)

    def _with_memories(self, request: ModelRequest[Any]) -> ModelRequest[Any]:
        question = next((each.text for each in reversed(request.messages) if isinstance(each, HumanMessage)), "")
        memories = self._memory.recall(self._memory.user_of(request.runtime), str(question))
        if not memories:
            return request
        system = request.system_message or SystemMessage("")
        # Blocks stay blocks, since they may carry a provider's cache marks.
        content = (
            f"{system.content}\n\n{memories}".lstrip()
            if isinstance(system.content, str)
            else [*system.content, {"type": "text", "text": memories}]
        )
        return request.override(system_message=system.model_copy(update={"content": content}))

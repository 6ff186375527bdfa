"""Memory for the OpenAI Agents SDK."""

import asyncio
import inspect
from collections.abc import Callable
from dataclasses import replace
from typing import Any, Unpack

from agents import Agent, RunConfig, Runner, RunResult, RunResultStreaming, TResponseInputItem
from agents.run_config import CallModelData, ModelInputData

from hived_client.adapters.memory import AgentMemory, Options


class HivedMemory:
    """Adds memories to the instructions of every agent in a run, handoffs included, and learns from its result."""

    def __init__(self, *, user: str | Callable[[Any], str | None] | None, **options: Unpack[Options]) -> None:
        """`user` is a name, a function of the run's `context`, or None for an agent that has no end user."""
        self._memory = AgentMemory(user, **options)

    async def run(self, agent: Agent[Any], input: str | list[TResponseInputItem], **arguments: Any) -> RunResult:
        """`Runner.run`, with memory."""
        result = await Runner.run(agent, input, run_config=self.config(arguments.pop("run_config", None)), **arguments)
        await self.learn(result)
        return result

    def config(self, base: RunConfig | None = None) -> RunConfig:
        """A `run_config` that recalls, for `Runner.run_streamed`. A filter of your own runs first."""
        base = base or RunConfig()
        own_filter = base.call_model_input_filter

        async def recall(call: CallModelData[Any]) -> ModelInputData:
            filtered = own_filter(call) if own_filter else call.model_data
            data = await filtered if inspect.isawaitable(filtered) else filtered
            memories = await asyncio.to_thread(self._memory.recall, self._memory.user_of(call.context), _request(data))
            return replace(data, instructions="\n\n".join(filter(None, (data.instructions, memories))) or None)

        return replace(base, call_model_input_filter=recall)

    async def learn(self, result: RunResult | RunResultStreaming) -> None:
        """Call it once a streamed run has ended."""
        user = self._memory.user_of(result.context_wrapper.context)
        await asyncio.to_thread(self._memory.learn, user, result.to_input_list())


def _request(data: ModelInputData) -> str:
    """The text of the user's last message."""
    content: Any = next((item.get("content") for item in reversed(data.input) if item.get("role") == "user"), "")
    return content if isinstance(content, str) else "\n".join(part.get("text", "") for part in content)

"""A stand-in model for each framework, so that the examples need no account. It answers with its instructions."""

from typing import Any

NOTHING = "I was told nothing."


def langchain_model() -> Any:
    from langchain_core.language_models import SimpleChatModel

    class Echo(SimpleChatModel):
        _llm_type = "scripted"

        def _call(self, messages: Any, stop: Any = None, run_manager: Any = None, **_: Any) -> str:
            return str(messages[0].text) if messages[0].type == "system" else NOTHING

    return Echo()


def openai_agents_model() -> Any:
    from agents import set_tracing_disabled
    from agents.testing import ModelStep, ScriptedModel, assistant_message

    set_tracing_disabled(True)
    return ScriptedModel([ModelStep.respond(lambda call: [assistant_message(call.system_instructions or NOTHING)])] * 9)


def pydantic_ai_model() -> Any:
    from pydantic_ai.messages import ModelResponse, TextPart
    from pydantic_ai.models.function import FunctionModel

    return FunctionModel(lambda _, info: ModelResponse([TextPart(info.instructions or NOTHING)]))

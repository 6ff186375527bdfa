"""Each adapter in its real framework, with a scripted model that answers with the instructions that it was given."""

import asyncio
import os
import re
import runpy
import socket

import pytest

from hived_client import Client, InvalidArgument
from hived_client.adapters.memory import AgentMemory
from tests.interfaces.node_packages import ROOT, need_packages, run

FACT = "I am vegetarian. Never suggest meat."
EXAMPLES = sorted(set(ROOT.glob("examples/frameworks/*.py")) - {ROOT / "examples/frameworks/scripted.py"})
NODE_EXAMPLE = ROOT / "clients/typescript/examples/ai.js"


@pytest.mark.parametrize("example", [*EXAMPLES, NODE_EXAMPLE], ids=lambda path: path.name)
def test_the_example_in_the_manual_remembers(example, org, monkeypatch, capsys):
    for name, value in org.env.items():
        monkeypatch.setenv(name, value)
    if example.suffix == ".py":
        runpy.run_path(str(example))
        output = capsys.readouterr().out
    else:
        output = run(need_packages("clients/typescript"), example)
    first, second = output.split("\n", 1)
    assert "vegetarian" not in first and "vegetarian" in second
    assert {memory.user for memory in org.client.list()} == {"ana"}
    assert len(re.findall(r"(?im)^.*(?:hived|memory).*$", example.read_text())) <= 5
    assert example.read_text() in (ROOT / "docs/frameworks.md").read_text()


def test_the_vercel_middleware(org):
    tests = ROOT / "clients/typescript/test/ai.test.js"
    assert "# fail 0" in run(
        need_packages("clients/typescript"), "--test-reporter=tap", tests, env=os.environ | org.env
    )


# Each of these makes one agent for all users, and returns `ask(user, prompt)`.


def langchain(options, is_async=False):
    import scripted
    from langchain.agents import create_agent

    from hived_client.adapters.langchain import HivedMiddleware

    middleware = HivedMiddleware(user=lambda runtime: runtime.context["user"], **options)
    agent = create_agent(scripted.langchain_model(), system_prompt="You cook.", middleware=[middleware])

    def ask(user, prompt):
        arguments = {"input": {"messages": [("user", prompt)]}, "context": {"user": user}}
        state = asyncio.run(agent.ainvoke(**arguments)) if is_async else agent.invoke(**arguments)
        assert [message.type for message in state["messages"]] == ["human", "ai"]
        return state["messages"][-1].text

    return ask


def langchain_async(options):
    return langchain(options, is_async=True)


def openai_agents(options, is_streamed=False):
    import scripted
    from agents import Agent, Runner

    from hived_client.adapters.openai_agents import HivedMemory

    memory = HivedMemory(user=lambda context: context["user"], **options)
    agent = Agent(name="Cook", instructions="You cook.", model=scripted.openai_agents_model())

    async def streamed(agent, prompt, context):
        result = Runner.run_streamed(agent, prompt, context=context, run_config=memory.config())
        async for _ in result.stream_events():
            pass
        await memory.learn(result)
        return result

    runner = streamed if is_streamed else memory.run
    return lambda user, prompt: asyncio.run(runner(agent, prompt, context={"user": user})).final_output


def openai_agents_streamed(options):
    return openai_agents(options, is_streamed=True)


def pydantic_ai(options):
    import scripted
    from pydantic_ai import Agent

    from hived_client.adapters.pydantic_ai import HivedMemory

    memory = HivedMemory(user=lambda ctx: ctx.deps, **options)
    agent = Agent(scripted.pydantic_ai_model(), instructions="You cook.", capabilities=[memory])
    return lambda user, prompt: asyncio.run(agent.run(prompt, deps=user)).output


each_framework = pytest.mark.parametrize(
    "framework", [langchain, langchain_async, openai_agents, openai_agents_streamed, pydantic_ai]
)


@each_framework
def test_each_user_gets_their_own_memories_and_the_shared_ones(framework, hive):
    hive.remember("The kitchen closes at ten in the evening.", kind="context")
    ask = framework({"client": hive, "source_ref": "cook", "timeout": 60})
    ask("ana", FACT)
    for_ana, for_ben = (ask(user, "When does the kitchen close? I mean for user ana.") for user in ("ana", "ben"))
    assert for_ana.startswith("You cook.") and "vegetarian" in for_ana and "closes at ten" in for_ana
    assert "vegetarian" not in for_ben and "closes at ten" in for_ben
    # The model repeated its memories, and that taught nothing.
    assert not list(hive.list(user="ben")) and not list(hive.list(user="ana", contains="closes at ten"))
    with pytest.raises(InvalidArgument, match="user: expected a name"):
        ask(None, FACT)


@each_framework
def test_a_run_goes_on_without_the_daemon(framework, caplog):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        with Client(f"127.0.0.1:{closed.getsockname()[1]}", "key") as hive:
            assert framework({"client": hive})("ana", FACT) == "You cook."
    assert "Recall failed" in caplog.text and "IngestSession failed" in caplog.text


def test_huge_and_broken_input_is_still_used(hive, caplog):
    memory = AgentMemory("ana", client=hive, timeout=60)
    image = {"type": "image_url", "image_url": {"url": "data:image/png;base64," + "A" * 30_000_000}}
    memory.learn("ana", [{"role": "user", "content": [{"type": "text", "text": f"{FACT} \ud83d"}, image]}])
    assert "vegetarian" in memory.recall("ana", "Dinner? \ud83d" + " " * 100_000)
    assert "the run goes on" not in caplog.text
    with pytest.raises(TypeError, match="sourceref"):
        AgentMemory("ana", sourceref="cook")

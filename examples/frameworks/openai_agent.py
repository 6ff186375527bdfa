import asyncio

import scripted
from agents import Agent

from hived_client.adapters.openai_agents import HivedMemory

agent = Agent(name="Cook", model=scripted.openai_agents_model())
memory = HivedMemory(user="ana")

for prompt in ("I am vegetarian. Never suggest meat.", "What should I cook tonight?"):
    print(asyncio.run(memory.run(agent, prompt)).final_output)

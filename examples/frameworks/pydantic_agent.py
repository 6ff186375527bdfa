import scripted
from pydantic_ai import Agent

from hived_client.adapters.pydantic_ai import HivedMemory

agent = Agent(scripted.pydantic_ai_model(), capabilities=[HivedMemory(user=lambda ctx: ctx.user_id)])

for prompt in ("I am vegetarian. Never suggest meat.", "What should I cook tonight?"):
    print(agent.run_sync(prompt, user_id="ana").output)

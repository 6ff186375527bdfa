import scripted
from langchain.agents import create_agent

from hived_client.adapters.langchain import HivedMiddleware

agent = create_agent(scripted.langchain_model(), middleware=[HivedMiddleware(user="ana")])

for prompt in ("I am vegetarian. Never suggest meat.", "What should I cook tonight?"):
    print(agent.invoke({"messages": [{"role": "user", "content": prompt}]})["messages"][-1].text)

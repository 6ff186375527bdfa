from langgraph.func import entrypoint
from langgraph.store.base import BaseStore

from hived_client.adapters.langgraph import HivedStore


@entrypoint(store=HivedStore(user="ana"))
def chat(prompt: str, *, store: BaseStore) -> list[str]:
    known = store.search(("notes",), query=prompt, limit=3)
    store.put(("notes",), prompt, {"text": prompt})
    return [item.value["text"] for item in known]


for prompt in ("I am vegetarian. Never suggest meat.", "What should I cook tonight?"):
    print(chat.invoke(prompt))

"""The same agent as a LangGraph graph. It has no checkpointer: what must outlive the process is in hived."""

from typing import Literal, TypedDict

import job
from langgraph.graph import END, START, StateGraph
from langgraph.graph.state import CompiledStateGraph

from hived_client import Client

VERIFIED = {"verification": "verified"}


class State(TypedDict, total=False):
    project: str
    lessons: str
    window: list[str]


def build(hive: Client, kill_after: int | None = None) -> CompiledStateGraph[State]:
    def recall(state: State) -> State:
        lessons = hive.recall(job.TASK, kinds=["resolution", "command", "learning", "decision"], budget=500).payload
        print(lessons or "nothing is known about this task", flush=True)
        return {"lessons": lessons}

    def resume(state: State) -> State:
        return {"window": [state["lessons"], hive.resume_handoff(state["project"], budget=1000).payload]}

    def work(state: State) -> State:
        step = job.next_step(state["window"])
        assert step is not None
        outcome = job.perform(step)
        hive.remember(outcome, kind="context", source_ref=state["project"], key=f"step-{step}", metadata=VERIFIED)
        if step == kill_after:
            job.die()
        return {"window": [*state["window"], outcome]}

    def hand_off(state: State) -> State:
        summary = job.handoff(state["window"])
        hive.remember(summary, kind="handoff", source_ref=state["project"], key="handoff", metadata=VERIFIED)
        print("cleared the window", flush=True)
        return {"window": []}

    def choose(state: State) -> Literal["work", "hand_off", "done"]:
        if len(state["window"]) >= job.WINDOW_ENTRIES:
            return "hand_off"
        return "done" if job.next_step(state["window"]) is None else "work"

    graph = StateGraph(State)
    for node in (recall, resume, work, hand_off):
        graph.add_node(node)
    graph.add_edge(START, "recall")
    graph.add_edge("recall", "resume")
    graph.add_edge("hand_off", "resume")
    for name in ("resume", "work"):
        graph.add_conditional_edges(name, choose, {"work": "work", "hand_off": "hand_off", "done": END})
    return graph.compile()


if __name__ == "__main__":
    options = job.options()
    with Client() as hive:
        build(hive, options.kill_after).invoke({"project": options.project})
    print("finished")

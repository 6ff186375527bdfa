"""What a model is told of each operation's reply. Stored text is quoted, so that it cannot pose as another line."""

from collections.abc import Callable

import orjson

from hived_client.v1 import memory_pb2

_LISTED_CHARS = 700


def payload(if_empty: str) -> Callable[[memory_pb2.RecallResponse], str]:
    def describe(reply: memory_pb2.RecallResponse) -> str:
        too_small = "There are memories for this, but none fits the budget. Call again with a larger one."
        text = reply.payload or (too_small if reply.empty_reason == "budget_too_small" else if_empty)
        if omitted := reply.critical_omitted:
            text += (
                f"\n\n{omitted} critical {'memory was' if omitted == 1 else 'memories were'} left out for lack of "
                "room. Call again with a larger budget, and no limit, to see them."
            )
        return text

    return describe


def receipt(reply: memory_pb2.RememberResponse) -> str:
    lines = [f"{'Already remembered' if reply.duplicate else 'Remembered'} as {reply.memory.id}."]
    if reply.superseded_ids:
        lines.append(f"It replaces {', '.join(reply.superseded_ids)}.")
    if reply.masked:
        lines.append(f"Credentials were masked before it was stored: {', '.join(reply.masked)}.")
    if reply.similar:
        lines.append(
            "These older memories are close. If yours replaces one, send it again with supersedes set to the id."
        )
        lines += [f"{older.id} {_quoted(older.content)}" for older in reply.similar]
    return "\n".join(lines)


def listing(reply: memory_pb2.ListResponse) -> str:
    lines = [_line(memory) for memory in reply.memories] or ["No stored memory matches."]
    if reply.next_page_token:
        lines.append(f"There are more. Call again with page_token {_quoted(reply.next_page_token)}.")
    return "\n".join(lines)


def forgotten(reply: memory_pb2.ForgetResponse) -> str:
    earlier = reply.forgotten - 1
    return f"Forgotten, with {earlier} earlier version{'s' * (earlier > 1)}." if earlier > 0 else "Forgotten."


def _line(memory: memory_pb2.Memory) -> str:
    names = (
        f"{name}={_quoted(value)}"
        for name in ("user", "agent", "source_ref", "key")
        if (value := getattr(memory, name))
    )
    content = memory.content[:_LISTED_CHARS] + "…" * (len(memory.content) > _LISTED_CHARS)
    return " ".join([memory.id, memory.kind, str(memory.write_time.ToDatetime().date()), *names, _quoted(content)])


def _quoted(text: str) -> str:
    return orjson.dumps(text).decode()

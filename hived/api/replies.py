"""From domain values to protobuf replies."""

from typing import TypeVar

from google.protobuf.timestamp_pb2 import Timestamp

from hived.domain.clock import SECOND
from hived.domain.memory import NEVER, Memory
from hived.memories.operations import Written
from hived.payload.entries import MAX_ENTRY_CHARS
from hived.recall.follow_ups import Link
from hived.recall.recollection import Recollection
from hived_client.v1 import memory_pb2 as pb
from hived_client.v1.vault_pb2 import BuildContextResponse

Recalled = TypeVar("Recalled", pb.RecallResponse, BuildContextResponse)


def timestamp(micros: int) -> Timestamp | None:
    """Zero and NEVER both stand for no time."""
    return Timestamp(seconds=micros // SECOND, nanos=micros % SECOND * 1_000) if micros not in (0, NEVER) else None


def memory(stored: Memory) -> pb.Memory:
    if stored.state == "forgotten":
        return pb.Memory(id=stored.id, state=stored.state)
    return pb.Memory(
        id=stored.id,
        content=stored.content,
        kind=stored.kind,
        importance=stored.importance,
        agent=stored.agent,
        source_ref=stored.source_ref,
        session=stored.session,
        metadata=stored.metadata or None,
        key=stored.key,
        create_time=timestamp(stored.create_time),
        write_time=timestamp(stored.write_time),
        expire_time=timestamp(stored.expire_time),
        state=stored.state,
        superseded_by=stored.superseded_by,
        history_id=stored.history_id,
        prune_time=timestamp(stored.prune_time),
        prune_reason=stored.prune_reason,
        user=stored.user,
        written_by=stored.written_by,
        update_time=timestamp(stored.update_time),
    )


def make_record(stored: Memory) -> bytes:
    """A reply that holds only this memory. Protobuf parses such replies, joined, as one that holds them all."""
    return pb.RecallResponse(memory_ids=[stored.id], memories=[memory(stored)]).SerializeToString()


def _from_record(record: bytes) -> pb.Memory:
    return pb.RecallResponse.FromString(record).memories[0]


def linked(link: Link) -> pb.Memory:
    other = _from_record(link.record)
    other.score = link.strength
    return other


def written(result: Written) -> pb.RememberResponse:
    reply = pb.RememberResponse(memory=memory(result.memory), duplicate=result.duplicate, masked=result.masked)
    if result.superseded_ids:
        reply.superseded_ids.extend(result.superseded_ids)
    for record, score in result.similar:
        older = _from_record(record)
        reply.similar.add(id=older.id, content=older.content[:MAX_ENTRY_CHARS], agent=older.agent, score=score)
    return reply


def recollection(result: Recollection, reply: Recalled) -> Recalled:
    """Fills an empty reply."""
    reply.MergeFromString(result.records)
    for recalled, score in zip(reply.memories, result.scores, strict=False):
        recalled.score = score
    for place in result.maybes:
        reply.memories[place].maybe = True
    for place, earlier in result.follows.items():
        reply.memories[place].follows = reply.memories[earlier].id
    reply.payload, reply.tokens = result.payload, result.tokens
    reply.empty_reason, reply.critical_omitted = result.empty_reason, result.critical_omitted
    if result.candidates is not None:
        explanation = reply.explanation
        explanation.plan, explanation.searched, explanation.threshold = result.plan, result.searched, result.threshold
        explanation.stage_ms.update({stage: 1_000 * seconds for stage, seconds in result.stage_seconds.items()})
        for candidate in result.candidates:
            fields = candidate._asdict()
            if (shown_at := fields.pop("place")) is not None:
                fields.update(maybe=reply.memories[shown_at].maybe, follows=reply.memories[shown_at].follows)
            explanation.candidates.add(id=_from_record(fields.pop("record")).id, **fields)
    return reply

"""The operations that make a payload. Whichever process takes a recall answers it."""

from collections.abc import Sequence
from datetime import UTC
from typing import Any
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from hived.api import replies, requests
from hived.domain import memory as rules
from hived.domain.accounts import Key
from hived.domain.clock import to_datetime
from hived.domain.errors import InvalidArgument
from hived.recall.handoff import Handoffs
from hived.recall.question import MAX_BUDGET, MAX_QUESTION_BYTES, NO_LIMIT, SCOPES, Question
from hived.recall.recaller import Confirmation, Recaller
from hived_client.v1 import memory_pb2 as pb

MAX_RECALL_BATCH = 256
_YEARS = range(1900, 3000)


class RecallService:
    def __init__(self, recaller: Recaller) -> None:
        self._recaller = recaller

    async def recall(self, caller: Key, request: pb.RecallRequest, confirm: Confirmation) -> pb.RecallResponse:
        [result] = await self._recaller.recall(caller.org, [question(request, caller)], confirm)
        return replies.recollection(result, pb.RecallResponse())

    async def recall_batch(
        self, caller: Key, request: pb.RecallBatchRequest, confirm: Confirmation
    ) -> pb.RecallBatchResponse:
        questions: Sequence[Question] = await requests.checked(
            "requests", request.requests, MAX_RECALL_BATCH, lambda each: question(each, caller)
        )
        reply = pb.RecallBatchResponse()
        for result in await self._recaller.recall(caller.org, questions, confirm):
            replies.recollection(result, reply.results.add())
        return reply


class HandoffService:
    def __init__(self, handoffs: Handoffs) -> None:
        self._handoffs = handoffs

    async def resume_handoff(self, caller: Key, request: pb.ResumeHandoffRequest) -> pb.RecallResponse:
        if not (source_ref := rules.name("source_ref", request.source_ref)):
            raise InvalidArgument("source_ref: is empty. Name the project to resume.")
        user, rules_budget = caller.user_to_read(requests.user(request)), _share_of_budget(request, "rules_budget")
        result = await self._handoffs.resume(caller.org, source_ref, requests.budget(request), user, rules_budget)
        return replies.recollection(result, pb.RecallResponse())


def question(request: Any, caller: Key) -> Question:
    """From a RecallRequest, or a message with the same fields."""
    text = rules.text("q", request.q, MAX_QUESTION_BYTES, "Send the start and the end of a long log.")
    if len(request.ListFields()) == 1:
        return Question(text, user=caller.user)
    scope, agent = rules.one_of("scope", request.scope or "org", SCOPES), rules.name("agent", request.agent)
    if scope == "agent" and not agent:
        raise InvalidArgument("agent: scope `agent` needs the agent's name. Give it, or use scope `org`.")
    user, profile_budget = caller.user_to_read(requests.user(request)), _share_of_budget(request, "profile_budget")
    if profile_budget and not user:
        raise InvalidArgument("profile_budget: is for one user's memories. Give `user`, or leave it out.")
    return Question(
        text,
        requests.budget(request),
        scope,
        agent,
        rules.name("source_ref", request.source_ref),
        requests.choices("kinds", request.kinds, rules.KINDS) if request.kinds else (),
        *requests.time_range(request),
        explain=request.explain,
        omit_critical=request.omit_critical,
        user=user,
        include_shared=request.include_shared,
        profile_budget=profile_budget,
        metadata=requests.pairs(request) if request.metadata else (),
        limit=rules.in_range("limit", requests.optional(request, "limit", NO_LIMIT), 1, NO_LIMIT),
        strict=request.strict,
        now=_now(request) if request.HasField("now") else None,
        time_zone=_zone(request.time_zone) if request.time_zone else UTC,
    )


def _now(request: Any) -> int:
    now = requests.time(request, "now", 0)
    if to_datetime(now).year not in _YEARS:
        raise InvalidArgument(f"now: is not in the years {_YEARS[0]} to {_YEARS[-1]}. A Timestamp counts seconds.")
    return now


def _zone(name: str) -> ZoneInfo:
    try:
        return ZoneInfo(name)
    except (ZoneInfoNotFoundError, ValueError, OSError):
        raise InvalidArgument(
            f"time_zone: {name[:64]!r} is no IANA time zone. Give one such as Europe/Paris."
        ) from None


def _share_of_budget(request: Any, field: str) -> int:
    return rules.in_range(field, getattr(request, field), 0, MAX_BUDGET)

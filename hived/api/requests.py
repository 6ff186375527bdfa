"""From protobuf requests to checked domain values. A bad field is refused by name."""

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from google.protobuf.message import Message

from hived import pacing
from hived.domain import memory as rules
from hived.domain.accounts import BINDINGS, ROLES, Key
from hived.domain.clock import DAY, SECOND
from hived.domain.errors import InvalidArgument
from hived.domain.memory import ALWAYS, CRITICAL, NEVER, Draft, Filter, Memory
from hived.recall.question import DEFAULT_BUDGET, MAX_BUDGET
from hived_client.v1 import memory_pb2 as pb
from hived_client.v1.admin_pb2 import CreateKeyRequest

Item = TypeVar("Item")
Checked = TypeVar("Checked")

MAX_PAGE = 1_000
_DEFAULT_PAGE = 100
_MAX_CHOICES = 100
_DEFAULTS = Memory("")
_NAMES = ("user", "agent", "source_ref", "session", "key")
_EDITABLE = ("content", "kind", "importance", *_NAMES, "metadata", "ttl", "expire_time")
# The years 1 to 9999, which a Timestamp may hold.
_FIRST_SECOND, _LAST_SECOND = -62_135_596_800, 253_402_300_799
_LONGEST_TTL = 1_000 * 365 * DAY


async def checked(field: str, items: Sequence[Item], limit: int, check: Callable[[Item], Checked]) -> list[Checked]:
    """Each item of a batch."""
    at_most(field, len(items), limit)
    results = []
    async for index, item in pacing.on_loop(enumerate(items)):
        try:
            results.append(check(item))
        except InvalidArgument as error:
            raise InvalidArgument(f"{field}[{index}].{error}") from None
    return results


def at_most(field: str, count: int, limit: int) -> None:
    if count > limit:
        raise InvalidArgument(f"{field}: the limit is {limit:,} in one call; got {count:,}. Send them in several.")


def optional(request: Message, field: str, default: int) -> int:
    return getattr(request, field) if request.HasField(field) else default


def choices(field: str, values: Sequence[str], allowed: tuple[str, ...]) -> tuple[str, ...]:
    if len(values) > _MAX_CHOICES:
        raise InvalidArgument(f"{field}: the limit is {_MAX_CHOICES} items. Name each once.")
    return tuple({rules.one_of(field, value, allowed): None for value in values})


def time(request: Message, field: str, default: int) -> int:
    if not request.HasField(field):
        return default
    stamp = getattr(request, field)
    if not (_FIRST_SECOND <= stamp.seconds <= _LAST_SECOND and 0 <= stamp.nanos < 1_000_000_000):
        raise InvalidArgument(f"{field}: is not a time in the years 1 to 9999. A Timestamp counts seconds.")
    return int(stamp.seconds * SECOND + stamp.nanos // 1_000)


def _moment(request: Message, field: str) -> int:
    """A time in a memory's past. Zero stands for none, so the first instant of 1970 is kept as the next microsecond."""
    return (time(request, field, 0) or 1) if request.HasField(field) else 0


def draft(request: pb.RememberRequest, now: int, caller: Key) -> Draft:
    stated = _stated(request, _expiry(request, now), caller)
    return rules.draft(stated, now, author=caller, supersedes=request.supersedes, request_id=request.request_id)


def imported(given: pb.Memory, now: int, caller: Key) -> Draft:
    state = rules.one_of("state", given.state or "current", rules.STATES)
    ids = {field: rules.identifier(field, value) for field in ("id", "history_id") if (value := getattr(given, field))}
    memory = _stated(given, time(given, "expire_time", NEVER), caller)._replace(
        write_time=_moment(given, "write_time"),
        update_time=min(_moment(given, "update_time"), now + _LONGEST_TTL),
        state=state,
        **ids,  # type: ignore[arg-type]
    )
    if memory.create_time and memory.write_time and memory.write_time < memory.create_time:
        raise InvalidArgument("write_time: is before create_time. Give the time it was last stated, or none.")
    if state == "superseded" and given.superseded_by:
        memory = memory._replace(superseded_by=rules.identifier("superseded_by", given.superseded_by))
    if state == "pruned":
        reason = rules.one_of("prune_reason", given.prune_reason or "unused", rules.PRUNE_REASONS)
        memory = memory._replace(prune_time=_moment(given, "prune_time"), prune_reason=reason)
    new = rules.draft(memory, now, author=caller)
    # An admin who moves an organisation keeps the record of who wrote what. Nobody else can pose as another key.
    if memory.is_from_export and caller.holds("admin"):
        written_by = given.written_by and rules.identifier("written_by", given.written_by)
        return new._replace(memory=new.memory._replace(written_by=written_by))
    return new


def _stated(given: pb.RememberRequest | pb.Memory, expiry: int, caller: Key) -> Memory:
    created = _moment(given, "create_time")
    return Memory(
        given.content,
        given.kind or _DEFAULTS.kind,
        optional(given, "importance", min(_DEFAULTS.importance, caller.max_importance)),
        given.agent,
        given.source_ref,
        given.session,
        given.key,
        given.metadata,
        create_time=created,
        write_time=created,
        expire_time=expiry,
        user=given.user,
    )


def _expiry(request: pb.RememberRequest | pb.UpdateRequest | CreateKeyRequest, now: int) -> int:
    if not request.HasField("ttl"):
        return time(request, "expire_time", NEVER)
    if request.HasField("expire_time"):
        raise InvalidArgument("ttl: give ttl or expire_time, not both.")
    ttl = request.ttl.seconds * SECOND + request.ttl.nanos // 1_000
    if not 0 < ttl <= _LONGEST_TTL:
        raise InvalidArgument("ttl: must be more than zero and at most 1,000 years. Leave it out for no expiry.")
    return now + ttl


def changes(request: pb.UpdateRequest, now: int, caller: Key) -> dict[str, Any]:
    present = {field.name: value for field, value in request.ListFields() if field.name in _EDITABLE}
    named = choices("update_mask", request.update_mask.paths, _EDITABLE) or tuple(present)
    if not named:
        raise InvalidArgument("update_mask: nothing to change. Give new values, or name the fields to reset.")
    defaults = _DEFAULTS._replace(importance=min(_DEFAULTS.importance, caller.max_importance))
    changed = {f: present.get(f, getattr(defaults, f)) for f in named if f not in ("ttl", "expire_time")}
    if changed.get("kind") == "":
        changed["kind"] = _DEFAULTS.kind
    if "ttl" in named or "expire_time" in named:
        changed["expire_time"] = _expiry(request, now)
    return changed


def user(request: Any) -> str:
    """The end user that a request names, or the empty string if it names none."""
    return rules.user_name(request.user) if request.HasField("user") else ""


def pairs(request: Any) -> tuple[tuple[str, str], ...]:
    """The metadata that a filter asks for."""
    if not request.metadata:
        return ()
    if len(request.metadata) > rules.MAX_METADATA_PAIRS or not rules.metadata_fits(request.metadata):
        raise InvalidArgument("metadata: asks for more than a memory can hold. Give fewer or shorter pairs.")
    if "," in request.metadata or ":" in request.metadata:  # The store could mistake them for JSON's own.
        raise InvalidArgument("metadata: a filter's label cannot be a lone comma or colon.")
    return tuple(sorted(request.metadata.items()))


def precondition(request: pb.UpdateRequest | pb.ForgetRequest) -> int | None:
    return time(request, "expected_update_time", 0) if request.HasField("expected_update_time") else None


def new_key(request: CreateKeyRequest, caller: Key, now: int) -> Key:
    _refuse_empty(request, BINDINGS)
    role, expiry = rules.one_of("role", request.role, ROLES), _expiry(request, now)
    if expiry <= now:
        raise InvalidArgument("expire_time: has passed. Give a later one, or none.")
    return Key("", caller.org, role, rules.name("name", request.name), False, now)._replace(
        user=user(request),
        agent=rules.name("agent", request.agent),
        source_ref=rules.name("source_ref", request.source_ref),
        max_importance=rules.in_range("max_importance", optional(request, "max_importance", CRITICAL), 1, CRITICAL),
        expire_time=0 if expiry == NEVER else expiry,
    )


def _refuse_empty(request: Message, fields: Sequence[str]) -> None:
    """For fields whose absence allows more. An empty one is most likely a variable that was never set."""
    for field in fields:
        if request.HasField(field) and not getattr(request, field).strip():
            raise InvalidArgument(f"{field}: is empty. Give it a value, or leave it out.")


def budget(request: Message, field: str = "budget") -> int:
    return rules.in_range(field, optional(request, field, DEFAULT_BUDGET), 0, MAX_BUDGET)


def memory_filter(request: pb.ListRequest | pb.ForgetManyRequest) -> Filter:
    if isinstance(request, pb.ForgetManyRequest):
        _refuse_empty(request, (*_NAMES, "contains"))
    return Filter(
        rules.name("agent", request.agent),
        rules.name("source_ref", request.source_ref),
        rules.name("session", request.session),
        rules.name("key", request.key),
        choices("kinds", request.kinds, rules.KINDS),
        rules.in_range("min_importance", optional(request, "min_importance", 1), 1, CRITICAL),
        rules.in_range("max_importance", optional(request, "max_importance", CRITICAL), 1, CRITICAL),
        *time_range(request),
        request.contains and rules.text("contains", request.contains, rules.MAX_CONTENT_BYTES, "Give a part of it."),
        user(request),
        pairs(request),
        isinstance(request, pb.ListRequest) and request.as_recalled,
    )


def time_range(request: Message) -> tuple[int, int]:
    start, end = time(request, "start_time", ALWAYS), time(request, "end_time", NEVER)
    if start > end:
        raise InvalidArgument("start_time: is after end_time. Swap them.")
    return start, end


def paging(request: Any) -> tuple[int | None, int]:
    """The position to go on from, and the page's size."""
    position = page_position(request, 1)
    return position[0] if position else None, page_size(request)


def page_size(request: Any) -> int:
    return min(rules.in_range("page_size", request.page_size or _DEFAULT_PAGE, 1, 2**31), MAX_PAGE)


def page_position(request: Any, length: int) -> tuple[int, ...]:
    """The numbers in a page token, or none for the first page."""
    parts = request.page_token.split("-", length) if request.page_token else []
    if len(parts) not in (0, length) or not all(p.isascii() and p.isdecimal() and len(p) <= 18 for p in parts):
        raise InvalidArgument("page_token: is not one that this call gave out. Leave it out to start again.")
    return tuple(map(int, parts))

"""The keyword arguments that several methods share. The protos say what each means; None is the same as absent."""

from collections.abc import Mapping, Sequence
from datetime import datetime, timedelta
from typing import TypedDict

from google.protobuf.timestamp_pb2 import Timestamp


class _Attributes(TypedDict, total=False):
    kind: str | None
    importance: int | None
    user: str | None
    agent: str | None
    source_ref: str | None
    session: str | None
    metadata: Mapping[str, str] | None
    key: str | None
    ttl: float | timedelta | None
    expire_time: datetime | None
    request_id: str | None


class MemoryFields(_Attributes, total=False):
    supersedes: str | None
    create_time: datetime | None


class Changes(_Attributes, total=False):
    """Here None puts a field back to its default."""

    content: str
    expected_update_time: Timestamp | datetime | None


class _Selection(TypedDict, total=False):
    user: str | None
    metadata: Mapping[str, str] | None
    agent: str | None
    source_ref: str | None
    kinds: Sequence[str] | None
    start_time: datetime | None
    end_time: datetime | None


class RecallFields(_Selection, total=False):
    budget: int | None
    scope: str | None
    explain: bool
    omit_critical: bool
    include_shared: bool
    profile_budget: int | None
    limit: int | None
    strict: bool
    now: datetime | None
    time_zone: str | None


class Filters(_Selection, total=False):
    session: str | None
    key: str | None
    min_importance: int | None
    max_importance: int | None
    contains: str | None


class Retention(TypedDict, total=False):
    min_importance: int | None
    low_days: int | None
    medium_days: int | None
    high_days: int | None
    archive_days: int | None


class KeyLimits(TypedDict, total=False):
    user: str | None
    agent: str | None
    source_ref: str | None
    max_importance: int | None
    ttl: float | timedelta | None
    expire_time: datetime | None

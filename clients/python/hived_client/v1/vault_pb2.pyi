import datetime

from google.protobuf import timestamp_pb2 as _timestamp_pb2
from hived_client.v1 import memory_pb2 as _memory_pb2
from hived_client.v1 import options_pb2 as _options_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Iterable as _Iterable, Mapping as _Mapping
from typing import ClassVar as _ClassVar, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class Vault(_message.Message):
    __slots__ = ("id", "kind", "reference", "agents", "label", "base_url", "create_time", "status", "error", "fetch_time", "characters", "warnings", "shared_by")
    ID_FIELD_NUMBER: _ClassVar[int]
    KIND_FIELD_NUMBER: _ClassVar[int]
    REFERENCE_FIELD_NUMBER: _ClassVar[int]
    AGENTS_FIELD_NUMBER: _ClassVar[int]
    LABEL_FIELD_NUMBER: _ClassVar[int]
    BASE_URL_FIELD_NUMBER: _ClassVar[int]
    CREATE_TIME_FIELD_NUMBER: _ClassVar[int]
    STATUS_FIELD_NUMBER: _ClassVar[int]
    ERROR_FIELD_NUMBER: _ClassVar[int]
    FETCH_TIME_FIELD_NUMBER: _ClassVar[int]
    CHARACTERS_FIELD_NUMBER: _ClassVar[int]
    WARNINGS_FIELD_NUMBER: _ClassVar[int]
    SHARED_BY_FIELD_NUMBER: _ClassVar[int]
    id: str
    kind: str
    reference: str
    agents: _containers.RepeatedScalarFieldContainer[str]
    label: str
    base_url: str
    create_time: _timestamp_pb2.Timestamp
    status: str
    error: str
    fetch_time: _timestamp_pb2.Timestamp
    characters: int
    warnings: _containers.RepeatedScalarFieldContainer[str]
    shared_by: str
    def __init__(self, id: _Optional[str] = ..., kind: _Optional[str] = ..., reference: _Optional[str] = ..., agents: _Optional[_Iterable[str]] = ..., label: _Optional[str] = ..., base_url: _Optional[str] = ..., create_time: _Optional[_Union[datetime.datetime, _timestamp_pb2.Timestamp, _Mapping]] = ..., status: _Optional[str] = ..., error: _Optional[str] = ..., fetch_time: _Optional[_Union[datetime.datetime, _timestamp_pb2.Timestamp, _Mapping]] = ..., characters: _Optional[int] = ..., warnings: _Optional[_Iterable[str]] = ..., shared_by: _Optional[str] = ...) -> None: ...

class AddVaultRequest(_message.Message):
    __slots__ = ("kind", "reference", "agents", "label", "base_url", "local")
    KIND_FIELD_NUMBER: _ClassVar[int]
    REFERENCE_FIELD_NUMBER: _ClassVar[int]
    AGENTS_FIELD_NUMBER: _ClassVar[int]
    LABEL_FIELD_NUMBER: _ClassVar[int]
    BASE_URL_FIELD_NUMBER: _ClassVar[int]
    LOCAL_FIELD_NUMBER: _ClassVar[int]
    kind: str
    reference: str
    agents: _containers.RepeatedScalarFieldContainer[str]
    label: str
    base_url: str
    local: bool
    def __init__(self, kind: _Optional[str] = ..., reference: _Optional[str] = ..., agents: _Optional[_Iterable[str]] = ..., label: _Optional[str] = ..., base_url: _Optional[str] = ..., local: _Optional[bool] = ...) -> None: ...

class VaultResponse(_message.Message):
    __slots__ = ("vault",)
    VAULT_FIELD_NUMBER: _ClassVar[int]
    vault: Vault
    def __init__(self, vault: _Optional[_Union[Vault, _Mapping]] = ...) -> None: ...

class ListVaultsRequest(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class ListVaultsResponse(_message.Message):
    __slots__ = ("vaults",)
    VAULTS_FIELD_NUMBER: _ClassVar[int]
    vaults: _containers.RepeatedCompositeFieldContainer[Vault]
    def __init__(self, vaults: _Optional[_Iterable[_Union[Vault, _Mapping]]] = ...) -> None: ...

class PreviewVaultRequest(_message.Message):
    __slots__ = ("id",)
    ID_FIELD_NUMBER: _ClassVar[int]
    id: str
    def __init__(self, id: _Optional[str] = ...) -> None: ...

class PreviewVaultResponse(_message.Message):
    __slots__ = ("vault", "text")
    VAULT_FIELD_NUMBER: _ClassVar[int]
    TEXT_FIELD_NUMBER: _ClassVar[int]
    vault: Vault
    text: str
    def __init__(self, vault: _Optional[_Union[Vault, _Mapping]] = ..., text: _Optional[str] = ...) -> None: ...

class RetargetVaultRequest(_message.Message):
    __slots__ = ("id", "agents")
    ID_FIELD_NUMBER: _ClassVar[int]
    AGENTS_FIELD_NUMBER: _ClassVar[int]
    id: str
    agents: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, id: _Optional[str] = ..., agents: _Optional[_Iterable[str]] = ...) -> None: ...

class RemoveVaultRequest(_message.Message):
    __slots__ = ("id",)
    ID_FIELD_NUMBER: _ClassVar[int]
    id: str
    def __init__(self, id: _Optional[str] = ...) -> None: ...

class ListVaultEventsRequest(_message.Message):
    __slots__ = ("page_size", "page_token")
    PAGE_SIZE_FIELD_NUMBER: _ClassVar[int]
    PAGE_TOKEN_FIELD_NUMBER: _ClassVar[int]
    page_size: int
    page_token: str
    def __init__(self, page_size: _Optional[int] = ..., page_token: _Optional[str] = ...) -> None: ...

class VaultEvent(_message.Message):
    __slots__ = ("type", "vault", "actor", "time")
    TYPE_FIELD_NUMBER: _ClassVar[int]
    VAULT_FIELD_NUMBER: _ClassVar[int]
    ACTOR_FIELD_NUMBER: _ClassVar[int]
    TIME_FIELD_NUMBER: _ClassVar[int]
    type: str
    vault: Vault
    actor: str
    time: _timestamp_pb2.Timestamp
    def __init__(self, type: _Optional[str] = ..., vault: _Optional[_Union[Vault, _Mapping]] = ..., actor: _Optional[str] = ..., time: _Optional[_Union[datetime.datetime, _timestamp_pb2.Timestamp, _Mapping]] = ...) -> None: ...

class ListVaultEventsResponse(_message.Message):
    __slots__ = ("events", "next_page_token")
    EVENTS_FIELD_NUMBER: _ClassVar[int]
    NEXT_PAGE_TOKEN_FIELD_NUMBER: _ClassVar[int]
    events: _containers.RepeatedCompositeFieldContainer[VaultEvent]
    next_page_token: str
    def __init__(self, events: _Optional[_Iterable[_Union[VaultEvent, _Mapping]]] = ..., next_page_token: _Optional[str] = ...) -> None: ...

class BuildContextRequest(_message.Message):
    __slots__ = ("q", "budget", "scope", "agent", "source_ref", "kinds", "start_time", "end_time", "explain", "omit_critical", "user", "include_shared", "profile_budget", "metadata", "limit", "strict", "now", "time_zone", "vault_budget")
    class MetadataEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: str
        def __init__(self, key: _Optional[str] = ..., value: _Optional[str] = ...) -> None: ...
    Q_FIELD_NUMBER: _ClassVar[int]
    BUDGET_FIELD_NUMBER: _ClassVar[int]
    SCOPE_FIELD_NUMBER: _ClassVar[int]
    AGENT_FIELD_NUMBER: _ClassVar[int]
    SOURCE_REF_FIELD_NUMBER: _ClassVar[int]
    KINDS_FIELD_NUMBER: _ClassVar[int]
    START_TIME_FIELD_NUMBER: _ClassVar[int]
    END_TIME_FIELD_NUMBER: _ClassVar[int]
    EXPLAIN_FIELD_NUMBER: _ClassVar[int]
    OMIT_CRITICAL_FIELD_NUMBER: _ClassVar[int]
    USER_FIELD_NUMBER: _ClassVar[int]
    INCLUDE_SHARED_FIELD_NUMBER: _ClassVar[int]
    PROFILE_BUDGET_FIELD_NUMBER: _ClassVar[int]
    METADATA_FIELD_NUMBER: _ClassVar[int]
    LIMIT_FIELD_NUMBER: _ClassVar[int]
    STRICT_FIELD_NUMBER: _ClassVar[int]
    NOW_FIELD_NUMBER: _ClassVar[int]
    TIME_ZONE_FIELD_NUMBER: _ClassVar[int]
    VAULT_BUDGET_FIELD_NUMBER: _ClassVar[int]
    q: str
    budget: int
    scope: str
    agent: str
    source_ref: str
    kinds: _containers.RepeatedScalarFieldContainer[str]
    start_time: _timestamp_pb2.Timestamp
    end_time: _timestamp_pb2.Timestamp
    explain: bool
    omit_critical: bool
    user: str
    include_shared: bool
    profile_budget: int
    metadata: _containers.ScalarMap[str, str]
    limit: int
    strict: bool
    now: _timestamp_pb2.Timestamp
    time_zone: str
    vault_budget: int
    def __init__(self, q: _Optional[str] = ..., budget: _Optional[int] = ..., scope: _Optional[str] = ..., agent: _Optional[str] = ..., source_ref: _Optional[str] = ..., kinds: _Optional[_Iterable[str]] = ..., start_time: _Optional[_Union[datetime.datetime, _timestamp_pb2.Timestamp, _Mapping]] = ..., end_time: _Optional[_Union[datetime.datetime, _timestamp_pb2.Timestamp, _Mapping]] = ..., explain: _Optional[bool] = ..., omit_critical: _Optional[bool] = ..., user: _Optional[str] = ..., include_shared: _Optional[bool] = ..., profile_budget: _Optional[int] = ..., metadata: _Optional[_Mapping[str, str]] = ..., limit: _Optional[int] = ..., strict: _Optional[bool] = ..., now: _Optional[_Union[datetime.datetime, _timestamp_pb2.Timestamp, _Mapping]] = ..., time_zone: _Optional[str] = ..., vault_budget: _Optional[int] = ...) -> None: ...

class BuildContextResponse(_message.Message):
    __slots__ = ("payload", "memory_ids", "tokens", "memories", "empty_reason", "critical_omitted", "explanation", "vault_tokens", "vaults_attached", "vaults_omitted")
    PAYLOAD_FIELD_NUMBER: _ClassVar[int]
    MEMORY_IDS_FIELD_NUMBER: _ClassVar[int]
    TOKENS_FIELD_NUMBER: _ClassVar[int]
    MEMORIES_FIELD_NUMBER: _ClassVar[int]
    EMPTY_REASON_FIELD_NUMBER: _ClassVar[int]
    CRITICAL_OMITTED_FIELD_NUMBER: _ClassVar[int]
    EXPLANATION_FIELD_NUMBER: _ClassVar[int]
    VAULT_TOKENS_FIELD_NUMBER: _ClassVar[int]
    VAULTS_ATTACHED_FIELD_NUMBER: _ClassVar[int]
    VAULTS_OMITTED_FIELD_NUMBER: _ClassVar[int]
    payload: str
    memory_ids: _containers.RepeatedScalarFieldContainer[str]
    tokens: int
    memories: _containers.RepeatedCompositeFieldContainer[_memory_pb2.Memory]
    empty_reason: str
    critical_omitted: int
    explanation: _memory_pb2.Explanation
    vault_tokens: int
    vaults_attached: int
    vaults_omitted: int
    def __init__(self, payload: _Optional[str] = ..., memory_ids: _Optional[_Iterable[str]] = ..., tokens: _Optional[int] = ..., memories: _Optional[_Iterable[_Union[_memory_pb2.Memory, _Mapping]]] = ..., empty_reason: _Optional[str] = ..., critical_omitted: _Optional[int] = ..., explanation: _Optional[_Union[_memory_pb2.Explanation, _Mapping]] = ..., vault_tokens: _Optional[int] = ..., vaults_attached: _Optional[int] = ..., vaults_omitted: _Optional[int] = ...) -> None: ...

import datetime

from google.protobuf import duration_pb2 as _duration_pb2
from google.protobuf import timestamp_pb2 as _timestamp_pb2
from hived_client.v1 import options_pb2 as _options_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Iterable as _Iterable, Mapping as _Mapping
from typing import ClassVar as _ClassVar, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class Workspace(_message.Message):
    __slots__ = ("id", "name", "relay", "state", "member_id", "role", "members", "invites", "events", "digest", "key_version", "unsent", "rejected", "sync_time", "error")
    class RejectedEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: int
        def __init__(self, key: _Optional[str] = ..., value: _Optional[int] = ...) -> None: ...
    ID_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    RELAY_FIELD_NUMBER: _ClassVar[int]
    STATE_FIELD_NUMBER: _ClassVar[int]
    MEMBER_ID_FIELD_NUMBER: _ClassVar[int]
    ROLE_FIELD_NUMBER: _ClassVar[int]
    MEMBERS_FIELD_NUMBER: _ClassVar[int]
    INVITES_FIELD_NUMBER: _ClassVar[int]
    EVENTS_FIELD_NUMBER: _ClassVar[int]
    DIGEST_FIELD_NUMBER: _ClassVar[int]
    KEY_VERSION_FIELD_NUMBER: _ClassVar[int]
    UNSENT_FIELD_NUMBER: _ClassVar[int]
    REJECTED_FIELD_NUMBER: _ClassVar[int]
    SYNC_TIME_FIELD_NUMBER: _ClassVar[int]
    ERROR_FIELD_NUMBER: _ClassVar[int]
    id: str
    name: str
    relay: str
    state: str
    member_id: str
    role: str
    members: _containers.RepeatedCompositeFieldContainer[WorkspaceMember]
    invites: _containers.RepeatedCompositeFieldContainer[WorkspaceInvite]
    events: int
    digest: str
    key_version: int
    unsent: int
    rejected: _containers.ScalarMap[str, int]
    sync_time: _timestamp_pb2.Timestamp
    error: str
    def __init__(self, id: _Optional[str] = ..., name: _Optional[str] = ..., relay: _Optional[str] = ..., state: _Optional[str] = ..., member_id: _Optional[str] = ..., role: _Optional[str] = ..., members: _Optional[_Iterable[_Union[WorkspaceMember, _Mapping]]] = ..., invites: _Optional[_Iterable[_Union[WorkspaceInvite, _Mapping]]] = ..., events: _Optional[int] = ..., digest: _Optional[str] = ..., key_version: _Optional[int] = ..., unsent: _Optional[int] = ..., rejected: _Optional[_Mapping[str, int]] = ..., sync_time: _Optional[_Union[datetime.datetime, _timestamp_pb2.Timestamp, _Mapping]] = ..., error: _Optional[str] = ...) -> None: ...

class WorkspaceMember(_message.Message):
    __slots__ = ("id", "name", "role", "join_time")
    ID_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    ROLE_FIELD_NUMBER: _ClassVar[int]
    JOIN_TIME_FIELD_NUMBER: _ClassVar[int]
    id: str
    name: str
    role: str
    join_time: _timestamp_pb2.Timestamp
    def __init__(self, id: _Optional[str] = ..., name: _Optional[str] = ..., role: _Optional[str] = ..., join_time: _Optional[_Union[datetime.datetime, _timestamp_pb2.Timestamp, _Mapping]] = ...) -> None: ...

class WorkspaceInvite(_message.Message):
    __slots__ = ("id", "role", "expire_time")
    ID_FIELD_NUMBER: _ClassVar[int]
    ROLE_FIELD_NUMBER: _ClassVar[int]
    EXPIRE_TIME_FIELD_NUMBER: _ClassVar[int]
    id: str
    role: str
    expire_time: _timestamp_pb2.Timestamp
    def __init__(self, id: _Optional[str] = ..., role: _Optional[str] = ..., expire_time: _Optional[_Union[datetime.datetime, _timestamp_pb2.Timestamp, _Mapping]] = ...) -> None: ...

class CreateWorkspaceRequest(_message.Message):
    __slots__ = ("name", "relay", "relay_key", "member_name", "share_existing")
    NAME_FIELD_NUMBER: _ClassVar[int]
    RELAY_FIELD_NUMBER: _ClassVar[int]
    RELAY_KEY_FIELD_NUMBER: _ClassVar[int]
    MEMBER_NAME_FIELD_NUMBER: _ClassVar[int]
    SHARE_EXISTING_FIELD_NUMBER: _ClassVar[int]
    name: str
    relay: str
    relay_key: str
    member_name: str
    share_existing: bool
    def __init__(self, name: _Optional[str] = ..., relay: _Optional[str] = ..., relay_key: _Optional[str] = ..., member_name: _Optional[str] = ..., share_existing: _Optional[bool] = ...) -> None: ...

class JoinWorkspaceRequest(_message.Message):
    __slots__ = ("code", "member_name", "share_existing")
    CODE_FIELD_NUMBER: _ClassVar[int]
    MEMBER_NAME_FIELD_NUMBER: _ClassVar[int]
    SHARE_EXISTING_FIELD_NUMBER: _ClassVar[int]
    code: str
    member_name: str
    share_existing: bool
    def __init__(self, code: _Optional[str] = ..., member_name: _Optional[str] = ..., share_existing: _Optional[bool] = ...) -> None: ...

class GetWorkspaceRequest(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class SyncWorkspaceRequest(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class InviteMemberRequest(_message.Message):
    __slots__ = ("role", "ttl")
    ROLE_FIELD_NUMBER: _ClassVar[int]
    TTL_FIELD_NUMBER: _ClassVar[int]
    role: str
    ttl: _duration_pb2.Duration
    def __init__(self, role: _Optional[str] = ..., ttl: _Optional[_Union[datetime.timedelta, _duration_pb2.Duration, _Mapping]] = ...) -> None: ...

class InviteMemberResponse(_message.Message):
    __slots__ = ("code", "invite")
    CODE_FIELD_NUMBER: _ClassVar[int]
    INVITE_FIELD_NUMBER: _ClassVar[int]
    code: str
    invite: WorkspaceInvite
    def __init__(self, code: _Optional[str] = ..., invite: _Optional[_Union[WorkspaceInvite, _Mapping]] = ...) -> None: ...

class RemoveMemberRequest(_message.Message):
    __slots__ = ("member",)
    MEMBER_FIELD_NUMBER: _ClassVar[int]
    member: str
    def __init__(self, member: _Optional[str] = ...) -> None: ...

class LeaveWorkspaceRequest(_message.Message):
    __slots__ = ()
    def __init__(self) -> None: ...

class LeaveWorkspaceResponse(_message.Message):
    __slots__ = ("member_id",)
    MEMBER_ID_FIELD_NUMBER: _ClassVar[int]
    member_id: str
    def __init__(self, member_id: _Optional[str] = ...) -> None: ...

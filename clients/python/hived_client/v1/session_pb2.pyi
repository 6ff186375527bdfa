from google.protobuf import struct_pb2 as _struct_pb2
from hived_client.v1 import memory_pb2 as _memory_pb2
from hived_client.v1 import options_pb2 as _options_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Iterable as _Iterable, Mapping as _Mapping
from typing import ClassVar as _ClassVar, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class IngestSessionRequest(_message.Message):
    __slots__ = ("session", "agent", "source_ref", "messages", "dry_run", "user", "working_directory", "speaker")
    SESSION_FIELD_NUMBER: _ClassVar[int]
    AGENT_FIELD_NUMBER: _ClassVar[int]
    SOURCE_REF_FIELD_NUMBER: _ClassVar[int]
    MESSAGES_FIELD_NUMBER: _ClassVar[int]
    DRY_RUN_FIELD_NUMBER: _ClassVar[int]
    USER_FIELD_NUMBER: _ClassVar[int]
    WORKING_DIRECTORY_FIELD_NUMBER: _ClassVar[int]
    SPEAKER_FIELD_NUMBER: _ClassVar[int]
    session: str
    agent: str
    source_ref: str
    messages: _containers.RepeatedCompositeFieldContainer[_struct_pb2.Struct]
    dry_run: bool
    user: str
    working_directory: str
    speaker: str
    def __init__(self, session: _Optional[str] = ..., agent: _Optional[str] = ..., source_ref: _Optional[str] = ..., messages: _Optional[_Iterable[_Union[_struct_pb2.Struct, _Mapping]]] = ..., dry_run: _Optional[bool] = ..., user: _Optional[str] = ..., working_directory: _Optional[str] = ..., speaker: _Optional[str] = ...) -> None: ...

class IngestSessionResponse(_message.Message):
    __slots__ = ("memories", "duplicates", "extractor", "fallback_reason", "masked", "omitted", "messages_read", "withdrawn", "notice")
    MEMORIES_FIELD_NUMBER: _ClassVar[int]
    DUPLICATES_FIELD_NUMBER: _ClassVar[int]
    EXTRACTOR_FIELD_NUMBER: _ClassVar[int]
    FALLBACK_REASON_FIELD_NUMBER: _ClassVar[int]
    MASKED_FIELD_NUMBER: _ClassVar[int]
    OMITTED_FIELD_NUMBER: _ClassVar[int]
    MESSAGES_READ_FIELD_NUMBER: _ClassVar[int]
    WITHDRAWN_FIELD_NUMBER: _ClassVar[int]
    NOTICE_FIELD_NUMBER: _ClassVar[int]
    memories: _containers.RepeatedCompositeFieldContainer[_memory_pb2.Memory]
    duplicates: int
    extractor: str
    fallback_reason: str
    masked: _containers.RepeatedScalarFieldContainer[str]
    omitted: int
    messages_read: int
    withdrawn: int
    notice: str
    def __init__(self, memories: _Optional[_Iterable[_Union[_memory_pb2.Memory, _Mapping]]] = ..., duplicates: _Optional[int] = ..., extractor: _Optional[str] = ..., fallback_reason: _Optional[str] = ..., masked: _Optional[_Iterable[str]] = ..., omitted: _Optional[int] = ..., messages_read: _Optional[int] = ..., withdrawn: _Optional[int] = ..., notice: _Optional[str] = ...) -> None: ...

"""Every operation, as the protos describe it. The transports are built from this table."""

import keyword
import re
from dataclasses import dataclass

from google.protobuf.descriptor import MethodDescriptor
from google.protobuf.message import Message
from google.protobuf.message_factory import GetMessageClass

from hived_client.v1 import admin_pb2, memory_pb2, options_pb2, session_pb2, vault_pb2, workspace_pb2


@dataclass(frozen=True, eq=False)
class Operation:
    name: str
    descriptor: MethodDescriptor
    request_type: type[Message]
    reply_type: type[Message]
    role: str
    route: str

    @property
    def handler_name(self) -> str:
        name = re.sub(r"(?<!^)(?=[A-Z])", "_", self.name).lower()
        return f"{name}_" if keyword.iskeyword(name) else name


def _describe(method: MethodDescriptor) -> Operation:
    declared: options_pb2.Operation = method.GetOptions().Extensions[options_pb2.operation]  # type: ignore[index]
    types = GetMessageClass(method.input_type), GetMessageClass(method.output_type)
    return Operation(method.name, method, *types, declared.role, declared.route)


OPERATIONS = {
    method.name: _describe(method)
    for module in (memory_pb2, admin_pb2, session_pb2, vault_pb2, workspace_pb2)
    for service in module.DESCRIPTOR.services_by_name.values()
    for method in service.methods
    if not method.server_streaming  # RecallStream is a way to carry Recall.
}

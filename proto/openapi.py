"""Describes the REST API as OpenAPI 3.1, from the protos and their comments.

Two habits of those comments carry meaning. "Required." marks a field that a request must have. A reply always has
its message fields, but for those whose comment begins "Present when".
"""

import re
import tempfile
import tomllib
from collections.abc import Iterator
from importlib.resources import files
from pathlib import Path
from typing import Any

from google.protobuf.descriptor import Descriptor, FieldDescriptor, MethodDescriptor, ServiceDescriptor
from google.protobuf.descriptor_pb2 import FileDescriptorProto, FileDescriptorSet, MethodOptions
from google.protobuf.descriptor_pool import DescriptorPool
from grpc_tools import protoc  # type: ignore[import-untyped]

from hived_client.v1 import options_pb2

PROTO = Path(__file__).parent

Json = dict[str, Any]

_SCALARS: dict[int, Json] = {
    FieldDescriptor.TYPE_STRING: {"type": "string"},
    FieldDescriptor.TYPE_BOOL: {"type": "boolean"},
    FieldDescriptor.TYPE_INT32: {"type": "integer", "format": "int32"},
    FieldDescriptor.TYPE_INT64: {"type": "string", "format": "int64"},
    FieldDescriptor.TYPE_FLOAT: {"type": "number", "format": "float"},
}
_WELL_KNOWN: dict[str, Json] = {
    "google.protobuf.Timestamp": {"type": "string", "format": "date-time"},
    "google.protobuf.Duration": {"type": "string", "pattern": r"^-?\d+(\.\d+)?s$", "examples": ["3600s"]},
    "google.protobuf.FieldMask": {"type": "string", "examples": ["content,expireTime"]},
    "google.protobuf.Struct": {"type": "object"},
}
_ERROR: Json = {
    "description": "A refusal or a failure.",
    "type": "object",
    "required": ["error"],
    "properties": {
        "error": {
            "type": "object",
            "required": ["code", "message"],
            "properties": {
                "code": {"type": "string", "description": "The name of a gRPC status, such as INVALID_ARGUMENT."},
                "message": {"type": "string", "description": "The cause and the remedy."},
            },
        }
    },
}


def document() -> Json:
    pool = DescriptorPool()
    comments: dict[str, str] = {}
    services: list[ServiceDescriptor] = []
    for file in _compile().file:
        services += pool.AddSerializedFile(file.SerializeToString()).services_by_name.values()
        comments |= dict(_comments(file))
    services.sort(key=lambda service: service.name != "MemoryService")
    methods = [method for service in services for method in service.methods if not method.server_streaming]
    schemas = _Schemas(comments, replies=[method.output_type for method in methods])
    paths: dict[str, Json] = {}
    for method in methods:
        verb, path = _option(method).route.split()
        paths.setdefault(path, {})[verb.lower()] = _operation(method, schemas)
    project = tomllib.loads((PROTO.parent / "pyproject.toml").read_text())["project"]
    return {
        "openapi": "3.1.0",
        "info": {"title": "hived", "version": project["version"], "description": project["description"]},
        "security": [{"key": []}],
        "tags": [{"name": service.name, "description": comments[service.full_name]} for service in services],
        "paths": paths,
        "components": {
            "securitySchemes": {"key": {"type": "http", "scheme": "bearer"}},
            "responses": {"Error": {"description": _ERROR["description"], "content": _content(_ref("Error"))}},
            "schemas": {**schemas.named, "Error": _ERROR},
        },
    }


class _Schemas:
    """One schema for each message. One that is both sent and received gets a looser twin, NameInput, for sending."""

    def __init__(self, comments: dict[str, str], replies: list[Descriptor]) -> None:
        self.comments = comments
        self.named: dict[str, Json] = {}
        for reply in replies:
            self.message(reply, sent=False)
        self._received = set(self.named)

    def message(self, message: Descriptor, *, sent: bool) -> Json:
        if message.full_name in _WELL_KNOWN:
            return _WELL_KNOWN[message.full_name]
        name = f"{message.name}Input" if sent and message.name in self._received else message.name
        if name not in self.named:
            self.named[name] = self.object(message, sent=sent)
        return _ref(name)

    def object(self, message: Descriptor, *, sent: bool, without: tuple[str, ...] = ()) -> Json:
        fields = [field for field in message.fields if field.name not in without]
        return {
            "description": self.comments[message.full_name],
            "type": "object",
            "properties": {
                field.json_name: {**self._field(field, sent), "description": self.comments[field.full_name]}
                for field in fields
            },
            "required": [field.json_name for field in fields if self._is_required(field, sent)],
        } | ({"additionalProperties": False} if sent else {})

    def _field(self, field: FieldDescriptor, sent: bool) -> Json:
        message = field.message_type
        if message and message.GetOptions().map_entry:
            return {"type": "object", "additionalProperties": self._field(message.fields_by_name["value"], sent)}
        item = self.message(message, sent=sent) if message else _SCALARS[field.type]
        return {"type": "array", "items": item} if field.is_repeated else item

    def _is_required(self, field: FieldDescriptor, sent: bool) -> bool:
        comment = self.comments[field.full_name]
        if sent:
            return "Required." in comment
        is_ours = field.message_type is not None and field.message_type.full_name not in _WELL_KNOWN
        return not field.has_presence or (is_ours and not comment.startswith("Present when"))


def _operation(method: MethodDescriptor, schemas: _Schemas) -> Json:
    option, request = _option(method), method.input_type
    in_path = tuple(re.findall(r"{(\w+)}", option.route))
    fields = schemas.object(request, sent=True)["properties"]
    has_body = option.route.startswith(("POST", "PATCH"))
    operation: Json = {
        "operationId": method.name,
        "tags": [method.containing_service.name],
        "description": schemas.comments[method.full_name],
        "x-role": option.role,
        "x-idempotent": method.GetOptions().idempotency_level != MethodOptions.IDEMPOTENCY_UNKNOWN,
        # The whole request, wherever its fields travel.
        "x-request": schemas.message(request, sent=True),
        "parameters": [
            {
                "name": name,
                "in": "path" if name in in_path else "query",
                "required": name in in_path,
                "description": schema.pop("description"),
                "schema": schema,
            }
            | ({"style": "deepObject", "explode": True} if "additionalProperties" in schema else {})
            for name, schema in fields.items()
            if name in in_path or not has_body
        ],
    }
    if has_body and len(fields) > len(in_path):
        body = schemas.object(request, sent=True, without=in_path)
        operation["requestBody"] = {
            "required": bool(body["required"]),
            "content": _content(body if in_path else operation["x-request"]),
        }
    reply = schemas.message(method.output_type, sent=False)
    operation["responses"] = {
        "200": {"description": schemas.comments[method.output_type.full_name], "content": _content(reply)},
        "default": {"$ref": "#/components/responses/Error"},
    }
    return operation


def _option(method: MethodDescriptor) -> options_pb2.Operation:
    options = MethodOptions.FromString(method.GetOptions().SerializeToString())
    option: options_pb2.Operation = options.Extensions[options_pb2.operation]  # type: ignore[index]
    return option


def _compile() -> FileDescriptorSet:
    with tempfile.NamedTemporaryFile() as out:
        includes = [f"-I{PROTO}", f"-I{files('grpc_tools') / '_proto'}"]
        flags = ["--include_imports", "--include_source_info", f"--descriptor_set_out={out.name}"]
        if protoc.main(["protoc", *includes, *flags, *sorted(map(str, PROTO.glob("hived/v1/*.proto")))]):
            raise SystemExit(1)
        return FileDescriptorSet.FromString(Path(out.name).read_bytes())


def _comments(file: FileDescriptorProto) -> Iterator[tuple[str, str]]:
    """Each service, method, message and field by its full name, with the comment above it."""
    parents = {
        file.MESSAGE_TYPE_FIELD_NUMBER: ("message_type", "field"),
        file.SERVICE_FIELD_NUMBER: ("service", "method"),
    }
    for location in file.source_code_info.location:
        # A path alternates a field number of the descriptor's own proto with an index; members are field 2 of both.
        match list(location.path):
            case [kind, index] if kind in parents:
                name = getattr(file, parents[kind][0])[index].name
            case [kind, index, 2, member] if kind in parents:
                parent = getattr(file, parents[kind][0])[index]
                name = f"{parent.name}.{getattr(parent, parents[kind][1])[member].name}"
            case _:
                continue
        yield f"{file.package}.{name}", " ".join(location.leading_comments.split())


def _ref(name: str) -> Json:
    return {"$ref": f"#/components/schemas/{name}"}


def _content(schema: Json) -> Json:
    return {"application/json": {"schema": schema}}

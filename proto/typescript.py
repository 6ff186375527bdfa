"""Writes the TypeScript client's types and methods from the OpenAPI document."""

import json
import textwrap
from typing import Any

Json = dict[str, Any]

_HEAD = """\
// Generated from proto/ by `make stubs`. Do not edit.

import type { CallOptions, Route } from "./transport.js";
"""
_CLASS = """\
/** One method for each of hived's operations. */
export abstract class Operations {
  protected abstract call<Reply>(route: Route, request: object, options: CallOptions | undefined): Promise<Reply>;
"""


def module(document: Json) -> str:
    schemas = {name: schema for name, schema in document["components"]["schemas"].items() if name != "Error"}
    routes = [(verb, path, operation) for path, verbs in document["paths"].items() for verb, operation in verbs.items()]
    in_path = {
        _name(operation["x-request"]): [
            parameter["name"] for parameter in operation["parameters"] if parameter["required"]
        ]
        for _, _, operation in routes
    }
    required = {name: schema["required"] + in_path.get(name, []) for name, schema in schemas.items()}
    interfaces = [_interface(name, schema, required[name]) for name, schema in schemas.items()]
    methods = [_method(*route, schemas, required) for route in routes]
    return "\n".join([_HEAD, *interfaces, _CLASS, *methods]) + "}\n"


def _interface(name: str, schema: Json, required: list[str]) -> str:
    sent = schema.get("additionalProperties") is False
    if not schema["properties"]:
        return f"export type {name} = Record<string, never>;\n"
    lines = [_comment(schema["description"], ""), f"export interface {name} {{"]
    for field, member in schema["properties"].items():
        kind = _type(member, sent)
        declaration = f"{field}: {kind}" if field in required else f"{field}?: {kind}{' | undefined' if sent else ''}"
        lines += [_comment(member["description"], "  "), f"  {declaration};"]
    return "\n".join([*lines, "}\n"])


def _type(schema: Json, sent: bool) -> str:
    match schema:
        case {"$ref": _}:
            return _name(schema)
        case {"type": "array", "items": items}:
            return f"{'readonly ' if sent else ''}{_type(items, sent)}[]"
        case {"additionalProperties": values}:
            return f"Record<string, {_type(values, sent)}>"
        case {"format": "date-time"} if sent:
            return "string | Date"
        case {"pattern": _}:
            return "`${number}s`"
        case {"type": "integer"}:
            return "number"
    return str(schema["type"])


def _method(verb: str, path: str, operation: Json, schemas: Json, required: dict[str, list[str]]) -> str:
    name, request = operation["operationId"], _name(operation["x-request"])
    reply = _name(operation["responses"]["200"]["content"]["application/json"]["schema"])
    has_id = "requestId" in schemas[request]["properties"]
    repeat = "withRequestId" if has_id else "safe" if operation["x-idempotent"] else "unsafe"
    route = f'{{ name: "{name}", method: "{verb.upper()}", path: {json.dumps(path)}, repeat: "{repeat}" }}'
    default = "" if required[request] else " = {}"
    comment = _comment(f"{operation['description']} Role: {operation['x-role']}.", "  ")
    return (
        f"{comment}\n"
        f"  {name[0].lower()}{name[1:]}(request: {request}{default}, options?: CallOptions): Promise<{reply}> {{\n"
        f"    const route: Route = {route};\n"
        "    return this.call(route, request, options);\n"
        "  }\n"
    )


def _comment(text: str, indent: str) -> str:
    lines = textwrap.wrap(text, 110)
    if len(lines) == 1:
        return f"{indent}/** {text} */"
    return "\n".join([f"{indent}/**", *(f"{indent} * {line}" for line in lines), f"{indent} */"])


def _name(reference: Json) -> str:
    return str(reference["$ref"]).rpartition("/")[2]

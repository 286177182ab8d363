"""The services' messages as the API's JSON, and the schemas that describe it."""

import base64
import json
import math
import re
from typing import Any

from fastapi.responses import JSONResponse
from google.protobuf.descriptor import Descriptor, FieldDescriptor
from google.protobuf.message import Message
from pydantic import BaseModel, ConfigDict

_KINDS = {
    FieldDescriptor.CPPTYPE_BOOL: "boolean",
    FieldDescriptor.CPPTYPE_DOUBLE: "number",
    FieldDescriptor.CPPTYPE_ENUM: "string",
    FieldDescriptor.CPPTYPE_STRING: "string",
}


class Body(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)


def answer(message: Message) -> JSONResponse:
    return JSONResponse(plain(message))


def plain(message: Message) -> dict[str, Any]:
    """Every field by its name, null where unset. Enums are words, bytes base64, and `x_json` is `x`, parsed."""
    fields: dict[str, Any] = {}
    for field in message.DESCRIPTOR.fields:
        value = getattr(message, field.name)
        if field.name.endswith("_json"):
            value = parsed(value) if value else None
        elif field.message_type and field.message_type.GetOptions().map_entry:
            value = {key: _value(field.message_type.fields_by_name["value"], value[key]) for key in sorted(value)}
        elif field.is_repeated:
            value = [_value(field, part) for part in value]
        else:
            value = None if field.has_presence and not message.HasField(field.name) else _value(field, value)
        fields[field.name.removesuffix("_json")] = value
    return fields


def parsed(text: str | bytes) -> Any:
    """A browser reads neither NaN nor Infinity."""
    return json.loads(text, parse_constant=lambda _: None)


def gives(message: type[Message]) -> dict[int | str, dict[str, Any]]:
    """The `responses` of a route that answers with such a message."""
    return {200: {"content": {"application/json": {"schema": schema(message.DESCRIPTOR)}}}}


def schema(message: Any) -> dict[str, Any]:
    """The JSON schema of what `plain` makes of a message of this descriptor."""
    return {"type": "object", "properties": {f.name.removesuffix("_json"): _field_schema(f) for f in message.fields}}


def _value(field: Any, value: Any) -> Any:
    if field.message_type:
        return plain(value)
    if field.enum_type:
        return _word(field.enum_type, value) if value else None
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    return base64.b64encode(value).decode() if isinstance(value, bytes) else value


def _word(enum: Any, number: int) -> str:
    prefix = re.sub(r"(?<=.)([A-Z])", r"_\1", enum.name)
    return enum.values_by_number[number].name[len(prefix) + 1 :].lower()


def _field_schema(field: FieldDescriptor) -> dict[str, Any]:
    kind: Descriptor | None = field.message_type
    if field.name.endswith("_json"):
        return {}
    if kind and kind.GetOptions().map_entry:
        return {"type": "object", "additionalProperties": _field_schema(kind.fields_by_name["value"])}
    one = schema(kind) if kind else {"type": _KINDS.get(field.cpp_type, "integer")}
    if field.is_repeated:
        return {"type": "array", "items": one}
    if field.enum_type:
        return {"enum": [None, *(_word(field.enum_type, value.number) for value in field.enum_type.values[1:])]}
    return one | {"type": [one["type"], "null"]} if field.has_presence else one

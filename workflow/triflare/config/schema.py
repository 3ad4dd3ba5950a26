"""Derive a JSON schema from settings dataclasses."""

from dataclasses import asdict, fields, is_dataclass
from typing import Any, get_args, get_origin, get_type_hints

JSON_TYPES = {bool: "boolean", int: "integer", float: "number", str: "string"}


def schema_of(hint: Any, default: Any) -> dict[str, Any]:
    """The schema of a dataclass, a tuple or a scalar."""
    if is_dataclass(hint):
        hints = get_type_hints(hint)
        properties = {
            field.name: {
                **schema_of(hints[field.name], getattr(default, field.name, None)),
                **field.metadata,
            }
            for field in fields(hint)
        }
        return {"type": "object", "additionalProperties": False, "properties": properties}
    schema = _tuple_schema(hint) if get_origin(hint) is tuple else {"type": JSON_TYPES[hint]}
    return schema if default is None else {**schema, "default": to_plain(default)}


def to_plain(value: Any) -> Any:
    """Settings as the dicts, lists and scalars of YAML."""
    if is_dataclass(value) and not isinstance(value, type):
        value = asdict(value)
    if isinstance(value, dict):
        return {key: to_plain(item) for key, item in value.items()}
    return [to_plain(item) for item in value] if isinstance(value, tuple | list) else value


def _tuple_schema(hint: Any) -> dict[str, Any]:
    items = get_args(hint)
    schema = {"type": "array", "items": schema_of(items[0], None)}
    return schema if ... in items else {**schema, "minItems": len(items), "maxItems": len(items)}

"""Declare a setting once: its default, its help and its limits."""

from dataclasses import field
from typing import Any, TypeVar, cast

T = TypeVar("T")


def setting(default: T, description: str, **json_schema: Any) -> T:
    """A dataclass field from which the config schema and the settings page are built."""
    return cast(T, field(default=default, metadata={"description": description, **json_schema}))

"""Turn a config, as YAML gives it, into checked settings."""

import math
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import is_dataclass, replace
from difflib import get_close_matches
from pathlib import Path
from typing import Any, get_args, get_origin, get_type_hints

import yaml
from jsonschema import Draft202012Validator

from triflare.config.schema import schema_of, to_plain
from triflare.config.sections import Config
from triflare.core.errors import InputError

DEFAULTS = Config()
BOOLEANS = {"true": True, "false": False}


class _StrictLoader(yaml.SafeLoader):
    """Refuses a repeated key, of which PyYAML would keep the last in silence."""

    def compose_mapping_node(self, anchor: Any) -> yaml.MappingNode:
        node = super().compose_mapping_node(anchor)
        first_lines: dict[str, int] = {}
        for key, _ in node.value:
            name, line = str(key.value), key.start_mark.line + 1
            if name in first_lines:
                raise InputError(
                    f"line {line}: `{name}` already stands on line {first_lines[name]}; "
                    "merge the two"
                )
            first_lines[name] = line
        return node


def read_config_file(path: Path) -> dict[str, Any]:
    try:
        values = yaml.load(path.read_bytes(), _StrictLoader) or {}
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from error
    except InputError as error:
        raise InputError(f"{path}, {error}") from error
    except yaml.YAMLError as error:
        raise InputError(f"{path}: not valid YAML: {' '.join(str(error).split())}") from error
    if not isinstance(values, dict):
        raise InputError(f"{path}: a config holds `key: value` lines, not {values!r:.40}")
    return values


def load_config(values: Mapping[str, Any], defaults: Config = DEFAULTS) -> Config:
    """The defaults, overlaid with `values`."""
    config = _convert(values, Config, defaults, "")
    for error in Draft202012Validator(schema_of(Config, defaults)).iter_errors(to_plain(config)):
        raise InputError(f"config: {'.'.join(map(str, error.path))}: {error.message}")
    return config


def _convert(value: Any, hint: Any, default: Any, key: str) -> Any:
    """Give `value` its declared type where it can have it; the schema refuses the rest."""
    if value is None:
        return default
    if is_dataclass(hint):
        return _convert_section(value, hint, default, key)
    if get_origin(hint) is tuple and isinstance(value, list | tuple):
        return tuple(_convert(item, get_args(hint)[0], None, key) for item in value)
    return _convert_scalar(value, hint)


def _convert_section(values: Any, hint: Any, default: Any, key: str) -> Any:
    hints = get_type_hints(hint)
    if not isinstance(values, Mapping):
        raise InputError(f"config: {key} is {values!r}, but is a section of {', '.join(hints)}")
    prefix = f"{key}." if key else ""
    for name in values:
        if name not in hints:
            raise InputError(f"config: unknown key {prefix}{name}; {_advice(str(name), hints)}")
    converted = {
        name: _convert(value, hints[name], getattr(default, name, None), prefix + name)
        for name, value in values.items()
    }
    return hint(**converted) if default is None else replace(default, **converted)


def _advice(unknown: str, hints: Mapping[str, Any]) -> str:
    """Point to a key of a similar name, or to the section that has this one."""
    sections = [name for name, hint in hints.items() if is_dataclass(hint)]
    guesses = [f"{name}.{unknown}" for name in sections if unknown in get_type_hints(hints[name])]
    guesses = guesses or get_close_matches(unknown.lower(), hints, n=1)
    return f"did you mean {' or '.join(guesses)}?" if guesses else f"allowed: {', '.join(hints)}"


def _convert_scalar(value: Any, hint: Any) -> Any:
    """YAML reads 1e-3 as text and 2024 as a number, and `--config` gives only text."""
    text = str(value)
    if hint is str:
        return text if type(value) is int else value
    if hint is bool:
        return BOOLEANS.get(text.lower(), value)
    with suppress(ValueError):
        return hint(text) if math.isfinite(float(text)) else text
    with suppress(ValueError):
        return int(float(text)) if float(text).is_integer() else value
    return value

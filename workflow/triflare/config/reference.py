"""Write the schemas and the settings page: `make schemas`."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import yaml

from triflare.config.samples import COLUMNS
from triflare.config.schema import schema_of, to_plain
from triflare.config.sections import Config

LIMITS = {"minimum": "≥", "exclusiveMinimum": ">", "maximum": "≤", "exclusiveMaximum": "<"}
INTRODUCTION = """\
# Settings

<!-- Written by `make schemas` from the settings.py of each stage. -->

Give settings in `config/config.yaml`, or in a file of your own with
`triflare search --config FILE` or `snakemake --configfile FILE`. A key that you leave out keeps
the default below, and one that is not listed is an error.

```yaml
seed: 1
detect:
  dm_max: 300
```
"""


def generated_files() -> dict[str, str]:
    """The text of each file, by its path in the repository."""
    config = schema_of(Config, Config())
    sheet_row = {
        "description": "One row of the sample sheet.",
        "type": "object",
        "additionalProperties": False,
        "required": ["path"],
        "properties": {key: {"type": "string", "description": t} for key, t in COLUMNS.items()},
    }
    return {
        "workflow/schemas/config.schema.yaml": _yaml(config),
        "workflow/schemas/observations.schema.yaml": _yaml(sheet_row),
        "docs/settings.md": "\n".join([INTRODUCTION, *_sections(config, ())]),
    }


def _yaml(schema: dict[str, Any]) -> str:
    schema = {"$schema": "https://json-schema.org/draft/2020-12/schema", **to_plain(schema)}
    return "# Written by `make schemas`.\n" + yaml.safe_dump(schema, sort_keys=False, width=100)


def _sections(section: dict[str, Any], path: tuple[str, ...]) -> Iterator[str]:
    entries = section["properties"].items()
    rows = [_row(key, entry) for key, entry in entries if entry["type"] != "object"]
    yield f"## `{'.'.join(path)}`\n" if path else "## Top level\n"
    if "description" in section:
        yield f"{section['description']}\n"
    if rows:
        yield "| Key | Default | Allowed | Meaning |\n|---|---|---|---|\n" + "".join(rows)
    for key, entry in entries:
        if entry["type"] == "object":
            yield from _sections(entry, (*path, key))


def _row(key: str, entry: dict[str, Any]) -> str:
    limits = [f"{sign} {entry[name]}" for name, sign in LIMITS.items() if name in entry]
    allowed = [f"`{choice}`" for choice in entry.get("enum", ())] or [entry["type"], *limits]
    meaning = entry["description"].replace("|", "\\|")
    return f"| `{key}` | `{json.dumps(entry['default'])}` | {', '.join(allowed)} | {meaning} |\n"


if __name__ == "__main__":
    for path, text in generated_files().items():
        Path(path).write_text(text, encoding="utf-8")

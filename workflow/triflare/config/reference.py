"""Write the config schema and the settings page: `make schemas`."""

import json
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import yaml

from triflare.config.schema import schema_of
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


def schema_text() -> str:
    schema = {"$schema": "https://json-schema.org/draft/2020-12/schema"}
    schema |= schema_of(Config, Config())
    body = yaml.safe_dump(json.loads(json.dumps(schema)), sort_keys=False, width=100)
    return f"# Written by `make schemas` from the settings.py of each stage.\n{body}"


def settings_page() -> str:
    return "\n".join([INTRODUCTION, *_sections(schema_of(Config, Config()), ())])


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
    Path(sys.argv[1]).write_text(schema_text(), encoding="utf-8")
    Path(sys.argv[2]).write_text(settings_page(), encoding="utf-8")

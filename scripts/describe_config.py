"""Write the config's JSON Schema, and the manual's table of keys, from the model."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from bot.config.schema import SCHEMA_FILE, config_schema, schema_text

ROOT = Path(__file__).resolve().parents[1]
MANUAL = ROOT / "docs/configuration.md"
KEYS = re.compile(r"(?<=<!-- keys -->\n).*(?=<!-- /keys -->)", re.DOTALL)

Schema = dict[str, Any]


def sections(schema: Schema, place: str, unseen: Schema) -> Iterator[tuple[str, Schema]]:
    """Each mapping with fixed keys, under the first place where it can be written."""
    if "$ref" in schema:
        schema = unseen.pop(schema["$ref"].rpartition("/")[2], {})
    if "properties" in schema:
        yield place, schema
    for key, value in schema.get("properties", {}).items():
        yield from sections(value, f"{place}.{key}".removeprefix("."), unseen)
    for choice in (*schema.get("anyOf", ()), *schema.get("oneOf", ())):
        yield from sections(choice, place, unseen)
    for keyword, step in (("additionalProperties", ".NAME"), ("items", "[]")):
        if isinstance(schema.get(keyword), dict):
            yield from sections(schema[keyword], place + step, unseen)


def table(place: str, section: Schema) -> str:
    lines = [f"### `{place}`" if place else "### Top level", "", "| Key | Default | Meaning |"]
    lines.append("|---|---|---|")
    for key, value in section["properties"].items():
        default = "required" if key in section.get("required", ()) else ""
        if "default" in value:
            default = "`{}`".format(json.dumps(value["default"]).replace('"', ""))
        meaning = " ".join(value["description"].split()).replace("|", r"\|")
        lines.append(f"| `{key}` | {default} | {meaning} |")
    return "\n".join(lines) + "\n"


def generated() -> dict[Path, str]:
    schema = config_schema()
    tables = "\n".join(table(*each) for each in sections(schema, "", dict(schema["$defs"])))
    manual = KEYS.sub(lambda _: tables, MANUAL.read_text(encoding="utf-8"))
    return {ROOT / SCHEMA_FILE: schema_text(), MANUAL: manual}


if __name__ == "__main__":
    for path, text in generated().items():
        path.write_text(text, encoding="utf-8")

"""The config's JSON Schema, for editors. It describes what users type, not what is parsed."""

import json
from typing import Any

from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue
from pydantic_core import core_schema

from bot.config.fields import as_list
from bot.config.root import Config

SCHEMA_FILE = "benchbot.schema.json"


class _AsTyped(GenerateJsonSchema):
    def field_title_should_be_set(self, schema: Any) -> bool:
        return False

    def str_schema(self, schema: core_schema.StringSchema) -> JsonSchemaValue:
        return {**super().str_schema(schema), "type": ["string", "number", "boolean"]}

    def function_before_schema(
        self, schema: core_schema.BeforeValidatorFunctionSchema
    ) -> JsonSchemaValue:
        inner = super().function_before_schema(schema)
        if schema["function"]["function"] is as_list:
            return {"anyOf": [inner, inner["items"]]}
        return inner

    def default_schema(self, schema: core_schema.WithDefaultSchema) -> JsonSchemaValue:
        """An optional key may be null, as it is when all its entries are commented out."""
        inner = self.generate_inner(schema["schema"])
        found = self.get_union_of_schemas([inner, {"type": "null"}])
        default = schema.get("default")
        if isinstance(default, str | int | float | list) and default != []:
            found["default"] = _as_typed(default, inner.get("title"))
        return found


def _as_typed(default: Any, kind: str | None) -> Any:
    if kind == "percentage":
        return f"{default * 100:g}%"
    if kind == "duration":
        size, unit = next((s, u) for s, u in ((3600, "h"), (60, "m"), (1, "s")) if default >= s)
        return f"{default / size:g}{unit}"
    return default


def config_schema() -> dict[str, Any]:
    schema = Config.model_json_schema(schema_generator=_AsTyped)
    for section in schema["$defs"].values():
        if "properties" in section and "required" not in section:
            section["type"] = ["object", "null"]
    either = [{"required": [key]} for key in ("benchmarks", "kernels")]
    schema["$defs"]["Suite"] |= {"type": "object", "anyOf": either}
    return {"$schema": _AsTyped.schema_dialect, **schema}


def schema_text() -> str:
    return json.dumps(config_schema(), indent=2, ensure_ascii=False) + "\n"

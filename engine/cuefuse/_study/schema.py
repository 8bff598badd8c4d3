"""The config's JSON Schema. After changing the config: cuefuse schema > engine/cuefuse/config.schema.json"""

from typing import Any

from pydantic.json_schema import GenerateJsonSchema

from cuefuse._study.config import Config


class _Generator(GenerateJsonSchema):
    def field_title_should_be_set(self, schema: Any) -> bool:
        return False

    def str_schema(self, schema: Any) -> dict[str, Any]:
        """The config takes a number for text, as in `positive = 1`."""
        return super().str_schema(schema) | {"type": ["string", "number"]}


def json_schema() -> dict[str, Any]:
    schema = Config.model_json_schema(schema_generator=_Generator)
    return {"$schema": _Generator.schema_dialect} | schema | {"title": "cuefuse study"}

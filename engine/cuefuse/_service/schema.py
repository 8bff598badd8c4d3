"""The OpenAPI description of the service for one model."""

from collections.abc import Iterable
from typing import Any

from pydantic import TypeAdapter

from cuefuse._engine import Engine
from cuefuse._explanation.result import TABLES
from cuefuse._model.prediction import Prediction
from cuefuse._service import MAX_BATCH, MAX_WINDOWS
from cuefuse._service.fields import Fields
from cuefuse._service.form import MULTIPART
from cuefuse._streaming.windows import LONGEST, SHORTEST
from cuefuse._study.config import AUTO
from cuefuse._study.recording import BASELINE, WHOLE
from cuefuse._version import __version__

Schema = dict[str, Any]
REFUSALS = {
    400: "The body is not a whole multipart form.",
    401: "The token is missing or wrong.",
    403: "The service has no token, and the request names another host or comes from another site's page.",
    408: "The upload stalled or was too slow.",
    413: "The request is past a limit on size, duration, time, memory, recordings or windows.",
    415: "The body is not a form.",
    422: "A field is wrong, or a file is not what the model reads.",
    503: "The service is full or stopping. Try again after Retry-After seconds.",
}


def openapi(engine: Engine, fields: Fields, secured: bool) -> Schema:
    """Describe the routes in OpenAPI 3.1. `secured` says whether they need a token."""
    denied, impossible = (401, 403) if secured else (403, 401)
    prediction = TypeAdapter(Prediction).json_schema(ref_template="#/components/schemas/{model}")
    lane = prediction.pop("$defs")["LaneResult"]
    _specialise(prediction, lane, engine)
    refusals = [status for status in REFUSALS if status != impossible]
    posts = {}
    for name, (summary, form, answer) in _posts(fields).items():
        posts[name] = _operation(name, summary, answer, refusals)
        posts[name]["requestBody"] = {"required": True, "content": {MULTIPART: {"schema": form}}}
    described = _record({name: {} for name in engine.describe()} | {"limits": {"type": "object"}})
    model = _operation("model", "What the model takes and gives, and how well it did.", described, [denied])
    health = _operation("health", "Whether the service is up.", _record({"status": {"const": "ok"}}), [])
    refusal = _record({"detail": {"type": "string"}})
    failure = _record({"id": {"type": ["string", "null"]}, "status": {"type": "integer"}, "detail": {"type": "string"}})
    schemas = {"Prediction": prediction, "LaneResult": lane, "Explanation": _explanation()}
    components: Schema = {"schemas": schemas | {"Refusal": refusal, "Failure": failure}}
    paths = {f"/{name}": {"post": operation} for name, operation in posts.items()}
    if secured:
        components["securitySchemes"] = {"token": {"type": "http", "scheme": "bearer"}}
        for operation in (*posts.values(), model):
            operation["security"] = [{"token": []}]
    return {
        "openapi": "3.1.0",
        "info": {"title": engine.describe()["title"] or "cuefuse", "version": __version__},
        "paths": paths | {"/model": {"get": model}, "/health": {"get": health}},
        "components": components,
    }


def _posts(fields: Fields) -> dict[str, tuple[str, Schema, Schema]]:
    """By route, its summary, its form and its answer."""
    form, prediction = _form(fields), _named("Prediction")
    seconds = {"type": "number", "minimum": SHORTEST, "maximum": LONGEST}
    lengths = {
        "window": seconds | {"description": "Seconds. By default, the model's `window`."},
        "hop": seconds | {"description": "Seconds between two windows' starts. By default, the window."},
    }
    repeated = {
        name: each if each["type"] == "array" else _list(each, MAX_BATCH) for name, each in form["properties"].items()
    }
    return {
        "predict": (
            "Predict one recording. A lane whose input is left out or damaged is absent, with its reason.",
            form,
            prediction,
        ),
        "explain": ("Predict one recording, and take the answer apart.", form, _named("Explanation")),
        "timeline": (
            "Predict one recording window by window.",
            form | {"properties": lengths | form["properties"]},
            _list(prediction, MAX_WINDOWS),
        ),
        "batch": (
            "Predict several recordings, in order. Give each field once for each, or once for all.",
            form | {"properties": repeated},
            _list({"oneOf": [prediction, _named("Failure")]}, MAX_BATCH),
        ),
    }


def _explanation() -> Schema:
    """Each table is a list of rows. A number that is not known is null."""
    types = {str: "string", float: ["number", "null"], bool: "boolean", int: "integer"}
    tables = {}
    for name, columns in TABLES.items():
        cells = {column: {"type": types[kind]} if kind in types else {} for column, kind in columns.items()}
        if name == "features":
            cells |= {"description": {"type": ["string", "null"]}, "unit": {"type": ["string", "null"]}}
        tables[name] = {"type": "array", "items": _record(cells)}
    methods = {"type": "object", "additionalProperties": {"type": "string"}}
    return _record({"prediction": _named("Prediction"), **tables, "methods": methods})


def _list(items: Schema, most: int) -> Schema:
    return {"type": "array", "items": items, "maxItems": most}


def _specialise(prediction: Schema, lane: Schema, engine: Engine) -> None:
    """Put this model's classes and lanes in place of any names."""
    probabilities = _record({name: {"type": "number", "minimum": 0, "maximum": 1} for name in engine.classes})
    prediction["properties"] |= {name: {"enum": [*engine.classes, None]} for name in ("best", "decision")}
    prediction["properties"]["probabilities"] = probabilities
    lanes = engine.describe()["lanes"]
    prediction["properties"]["modalities"] = _record({name: _named("LaneResult") for name in lanes})
    lane["properties"] |= {
        name: {"anyOf": [probabilities, {"type": "null"}]} for name in ("probabilities", "calibrated")
    }
    for schema in (prediction, lane):
        schema["required"] = list(schema["properties"])


def _form(fields: Fields) -> Schema:
    file = {"type": "string", "format": "binary", "contentMediaType": "application/octet-stream"}
    properties: Schema = {
        name: file | {"description": "A file, or the text itself." if name in fields.texts else "A file."}
        for name in fields.inputs
    }
    properties |= {name: file | {"description": f"A file of start and stop, or '{WHOLE}'."} for name in fields.segments}
    if AUTO in fields.segments:
        properties[AUTO]["description"] += " Left out, the subject's turns are found in the sound."
    properties["id"] = {"type": "string", "description": "Given back; it picks the rows of a table with ids."}
    properties |= {name: {"type": "string", "description": "Seconds, or h:mm:ss.f."} for name in fields.times}
    speaker = {
        "type": "string",
        "description": "Which of the speakers in that transcript, turns or sound is the subject.",
    }
    properties |= dict.fromkeys(fields.speakers, speaker)
    person = "Whom to follow in that video: a number from 1 up, or a point 'x y' in fractions of the picture."
    properties |= {name: {"type": "string", "description": person} for name in fields.persons}
    if fields.takes_baseline:
        about = "Of other recordings of the person: once for all of them, or once for each."
        lists = {name: {"type": "array", "items": each, "description": about} for name, each in properties.items()}
        properties |= {f"{BASELINE}.{name}": each for name, each in lists.items()}
    return {"type": "object", "properties": properties, "additionalProperties": False}


def _operation(name: str, summary: str, schema: Schema, refusals: Iterable[int]) -> Schema:
    outcomes = [(200, "The answer.", schema)]
    outcomes += [(status, REFUSALS[status], _named("Refusal")) for status in refusals]
    responses = {
        str(status): {"description": text, "content": {"application/json": {"schema": body}}}
        for status, text, body in outcomes
    }
    return {"operationId": name, "summary": summary, "responses": responses}


def _record(properties: Schema) -> Schema:
    return {"type": "object", "properties": properties, "required": list(properties), "additionalProperties": False}


def _named(name: str) -> Schema:
    return {"$ref": f"#/components/schemas/{name}"}

"""OpenAPI descriptions for the upload routes, which read their own bodies and options."""

from typing import Any

from pydantic import BaseModel

from clearline.options import Options

AUDIO_FILE = {"type": "string", "format": "binary", "contentMediaType": "application/octet-stream"}
_REFUSALS = {
    400: "A bad option or body",
    401: "No API key, or a wrong one",
    403: "A page from another origin",
    408: "The body came too slowly",
    413: "Too many bytes, files or seconds of audio",
    415: "The body is not multipart",
    503: "Too many uploads at once: see Retry-After",
}


def refusals(model: type[BaseModel]) -> dict[int | str, dict[str, Any]]:
    return {status: {"model": model, "description": cause} for status, cause in _REFUSALS.items()}


def upload_operation(form: dict[str, Any]) -> dict[str, Any]:
    """Recognition options in the query, and a multipart body."""
    return {
        "parameters": [
            {
                "name": name,
                "in": "query",
                "description": schema["description"],
                "schema": _without_null(schema),
            }
            for name, schema in Options.model_json_schema()["properties"].items()
        ],
        "requestBody": {
            "required": True,
            "content": {"multipart/form-data": {"schema": {"type": "object", "required": ["file"], **form}}},
        },
    }


def _without_null(schema: dict[str, Any]) -> dict[str, Any]:
    """A query has no null: the parameter is left out."""
    first: dict[str, Any] = schema.get("anyOf", [schema])[0]
    return first

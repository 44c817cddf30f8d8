"""Describes the upload routes, which read their own bodies so as to hold them to limits as they arrive."""

from typing import Any

from app.errors import STATUSES
from app.options import Options
from app.replies import ErrorReply

_BINARY = {"type": "string", "format": "binary"}


def errors(*codes: str) -> dict[int | str, dict[str, Any]]:
    return {
        STATUSES[code]: {
            "model": ErrorReply,
            "description": ", ".join(c for c in codes if STATUSES[c] == STATUSES[code]),
        }
        for code in codes
    }


def describe_upload(options: type[Options], reply: type) -> dict[str, Any]:
    """Arguments for a route's decorator."""
    fields = options.model_json_schema()["properties"]
    for field in fields.values():  # an optional field is left out, never null
        field.update(field.pop("anyOf", [{}])[0])
        if field.get("default", "") is None:
            del field["default"]
    form = {"type": "object", "required": ["file"], "properties": {"file": _BINARY}}
    text = {kind: {"schema": {"type": "string"}} for kind in ("text/plain", "text/csv")} if "format" in fields else {}
    return {
        "responses": {200: {"model": reply, "description": "With `format=json`", "content": text}, **errors(*STATUSES)},
        "openapi_extra": {
            "parameters": [
                {"name": name, "in": "query", "schema": field, "description": field.get("description", "")}
                for name, field in fields.items()
            ],
            "requestBody": {
                "required": True,
                "description": "Audio of any common format. Options may be form fields too.",
                "content": {"multipart/form-data": {"schema": form}, "application/octet-stream": {"schema": _BINARY}},
            },
        },
    }

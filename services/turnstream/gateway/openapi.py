"""The OpenAPI description: Litestar's, corrected where this gateway differs from its defaults."""

from importlib.metadata import version
from typing import Any

import msgspec
from litestar import Litestar, Request
from litestar.openapi import OpenAPIConfig
from litestar.openapi.plugins import JsonRenderPlugin

from turnstream.contract.codec import encode
from turnstream.contract.errors import ErrorReply

_REFERENCE = "#/components/schemas/{name}"


def describe(app: Litestar) -> dict[str, Any]:
    document: dict[str, Any] = app.openapi_schema.to_schema()
    (error,), schemas = msgspec.json.schema_components([ErrorReply], ref_template=_REFERENCE)
    document["components"]["schemas"].update(schemas)
    document["components"]["securitySchemes"] = {"token": {"type": "http", "scheme": "bearer"}}
    document["security"] = [{"token": []}, {}]
    for operations in document["paths"].values():
        for operation in operations.values():
            operation["responses"].pop("400", None)
            operation["responses"]["default"] = {
                "description": "An error",
                "content": {"application/json": {"schema": error}},
            }
    # A route knows the type of its event, so the tag that an inbox needs may be left out.
    for schema in document["components"]["schemas"].values():
        if "const" in schema.get("properties", {}).get("type", {}):
            schema["required"] = [name for name in schema["required"] if name != "type"]
    return document


class _Corrected(JsonRenderPlugin):
    def render(self, request: Request[Any, Any, Any], openapi_schema: dict[str, Any]) -> bytes:
        return encode(describe(request.app))


CONFIG = OpenAPIConfig(
    "turnstream",
    version("turnstream"),
    use_handler_docstrings=True,
    path="/schema",
    # JSON only: Litestar's documentation pages would load scripts from outside.
    render_plugins=[_Corrected()],
)

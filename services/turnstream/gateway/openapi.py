"""The OpenAPI description: Litestar's, corrected where this gateway differs from its defaults."""

from importlib.metadata import version
from typing import Any

import msgspec
from litestar import Litestar, Request, get
from litestar.openapi import OpenAPIConfig

from turnstream.contract.errors import ErrorReply

_REFERENCE = "#/components/schemas/{name}"
_CONFIG = OpenAPIConfig("turnstream", version("turnstream"), use_handler_docstrings=True)


def describe(app: Litestar) -> dict[str, Any]:
    # Made apart from `app`, which would also serve the uncorrected one.
    described = Litestar(openapi_config=_CONFIG, logging_config=None)
    described.routes[:] = app.routes
    document: dict[str, Any] = described.openapi_schema.to_schema()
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


@get("/openapi.json", include_in_schema=False)
async def openapi(request: Request[Any, Any, Any]) -> dict[str, Any]:
    return describe(request.app)


ROUTES = [openapi]

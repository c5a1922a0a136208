"""The files of the console and the widget. They hold no data, so anyone may have them."""

from functools import cache
from hashlib import blake2b
from pathlib import Path
from typing import Any

from litestar import Request, Response, get

from turnstream.client import Client
from turnstream.contract.console import Widget
from turnstream.contract.errors import NotFound

_FOLDER = Path(__file__).parent / "static"
_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript"}
_TYPES[".svg"] = "image/svg+xml"
_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
    "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
    "require-trusted-types-for 'script'; trusted-types 'none'"
)
_HEADERS = {
    "Content-Security-Policy": _POLICY,
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-cache",
}


@cache
def _files() -> dict[str, bytes]:
    """A request only picks from these, and never names a path on disk."""
    paths = (path for path in _FOLDER.rglob("*") if path.suffix in _TYPES)
    return {path.relative_to(_FOLDER).as_posix(): path.read_bytes() for path in paths}


@get(["/", "/widget.js", "/console/{name:path}"], include_in_schema=False)
async def console_file(request: Request[Any, Any, Any]) -> Response[bytes]:
    name = request.scope["path"].removeprefix("/console").removeprefix("/") or "index.html"
    if (content := _files().get(name)) is None:
        raise NotFound("the console has no such file")
    headers = {**_HEADERS, "ETag": f'"{blake2b(content, digest_size=10).hexdigest()}"'}
    if request.headers.get("if-none-match") == headers["ETag"]:
        return Response(b"", status_code=304, headers=headers)
    return Response(content, media_type=_TYPES[Path(name).suffix], headers=headers)


@get("/widget.json", include_in_schema=False, response_headers={"Cache-Control": "no-store"})
async def widget_setting(client: Client) -> Widget:
    """For a widget that has no stream to bring it."""
    return await client.widget()


ROUTES = [console_file, widget_setting]

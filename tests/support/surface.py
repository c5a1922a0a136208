"""The public interface as a set of lines, so that two versions can be compared.

`python -m tests.support.surface` prints it for whichever turnstream is on the path.
"""

import ast
import asyncio
import inspect
import tempfile
from importlib import import_module
from pathlib import Path
from typing import Literal, get_args, get_origin

import msgspec
from prometheus_client import REGISTRY
from prometheus_client.parser import text_string_to_metric_families

import turnstream
from tests.support.redis_server import RedisServer
from tests.support.running import gateway
from turnstream.cli.main import app
from turnstream.contract.log import INBOXES
from turnstream.gateway.app import create_routes
from turnstream.gateway.openapi import describe
from turnstream.settings import SETTING_TYPES, Settings

PACKAGE = Path(turnstream.__file__).parent


async def surface(settings):
    async with gateway(settings) as http:
        scraped = (await http.get("/metrics")).text
    parts = (routes(), client(), contract(), commands(app, "turnstream"), metrics(scraped))
    return {line for part in parts for line in part} | {f"setting {name}" for name in SETTING_TYPES}


def routes():
    application = create_routes(Settings())
    for route in application.routes:
        for method in set(route.methods) - {"OPTIONS"} or {"ANY"}:
            yield f"route {method} {route.path_format}"
    document = msgspec.json.decode(msgspec.json.encode(describe(application)))
    schemas = document["components"]["schemas"]
    for path, operations in document["paths"].items():
        for method, operation in operations.items():
            route = f"route {method.upper()} {path}"
            for parameter in operation.get("parameters", []):
                yield f"{route} {parameter['in']} {parameter['name']}"
            replies = {code: r for code, r in operation["responses"].items() if code[0] == "2"}
            for name, part in {"body": operation.get("requestBody", {}), **replies}.items():
                for content in part.get("content", {}).values():
                    yield from _fields(f"{route} {name} ", content.get("schema", {}), schemas)


def _fields(prefix, schema, schemas):
    if "$ref" in schema:
        schema = schemas[schema["$ref"].rpartition("/")[2]]
    inner = [*schema.get("oneOf", []), *schema.get("anyOf", []), *schema.get("allOf", [])]
    for each in [*inner, schema.get("items"), schema.get("additionalProperties")]:
        if isinstance(each, dict):
            yield from _fields(prefix, each, schemas)
    for name, field in schema.get("properties", {}).items():
        yield prefix + name
        yield from _fields(f"{prefix}{name}.", field, schemas)


def _arguments(name, function):
    parameters = [p for p in inspect.signature(function).parameters.values() if p.name != "self"]
    named = [p for p in parameters if p.kind not in (p.VAR_KEYWORD, p.VAR_POSITIONAL)]
    # A new argument with no default breaks callers as surely as one that is gone.
    yield f"{name} needs ({', '.join(p.name for p in named if p.default is p.empty)})"
    for place, parameter in enumerate(named):
        yield f"{name} takes {parameter.name}"
        if parameter.kind != parameter.KEYWORD_ONLY:
            yield f"{name} takes {parameter.name} at {place}"


def client():
    yield from _arguments("Client", turnstream.Client)
    for name, method in inspect.getmembers(turnstream.Client, inspect.isfunction):
        if not name.startswith("_"):
            yield from _arguments(f"Client.{name}", method)


def contract():
    for file in sorted((PACKAGE / "contract").glob("[a-z]*.py")):
        module = import_module(f"turnstream.contract.{file.stem}")
        for name in _public_names(file):
            where, value = f"contract.{file.stem}.{name}", getattr(module, name)
            yield where
            if get_origin(value) is Literal:
                yield from (f"{where} may be {each}" for each in get_args(value))
            elif name == "Inbox":
                # Any service may name one, so the built-in names are put to the type itself.
                yield from (f"{where} may be {msgspec.convert(each, value)}" for each in INBOXES)
            elif isinstance(value, type) and issubclass(value, msgspec.Struct):
                yield from _arguments(where, value)
                if tag := value.__struct_config__.tag:
                    yield f"{where} is tagged {tag}"
            elif isinstance(value, type) and issubclass(value, turnstream.TurnstreamError):
                yield f"{where} is {value.status} {value.code}"


def _public_names(file):
    """What the module defines, and what it takes over from another module of the contract."""
    for node in ast.parse(file.read_text("utf-8")).body:
        names = [getattr(node, "name", "_")]
        if isinstance(node, ast.Assign | ast.AnnAssign):
            targets = node.targets if isinstance(node, ast.Assign) else [node.target]
            names = [getattr(target, "id", "_") for target in targets]
        elif isinstance(node, ast.ImportFrom):
            names = [alias.asname for alias in node.names if alias.asname == alias.name]
        yield from (name for name in names if len(name) > 1 and not name.startswith("_"))


def commands(parent, path):
    yield f"command {path}"
    if parent.default_command:
        for argument in parent.assemble_argument_collection():
            yield from (f"command {path} {name}" for name in argument.names if name[0] == "-")
            if argument.index is not None:
                yield f"command {path} argument {argument.index}"
    for name in parent:
        if not name.startswith("-"):
            yield from commands(parent[name], f"{path} {name}")


def metrics(scraped):
    for file in PACKAGE.rglob("metrics.py"):
        import_module(".".join(file.relative_to(PACKAGE.parent).with_suffix("").parts))
    families = [(f.name, f.samples) for f in text_string_to_metric_families(scraped)]
    labelled = [(name, s.labels) for name, samples in families for s in samples]
    # A metric with labels has no sample before its first use.
    for name, collector in REGISTRY._names_to_collectors.items():
        labelled.append((name, getattr(collector, "_labelnames", ())))
    for name, labels in labelled:
        if name.startswith("turnstream_") and not name.endswith("_created"):
            yield f"metric {name}"
            yield from (f"metric {name} by {label}" for label in labels if label != "le")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, RedisServer(folder) as server:
        print("\n".join(sorted(asyncio.run(surface(Settings(redis_url=server.url))))))

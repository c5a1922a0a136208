"""Model-written logs in twelve formats, to put around a request."""

import random

from tests.benchmarks.pasted_logs import beside

WORDS = [
    "cache", "worker", "session", "upload", "billing", "gateway", "index", "queue", "auth",
]  # fmt: skip
EVENTS = [
    "connection to the database was refused",
    "request completed",
    "retrying after a timeout",
    "could not read the configuration file",
    "user signed in from a new device",
    "certificate will expire soon",
    "flushed buffered events to storage",
    "连接数据库超时，正在重试",
]
# A first line, the lines that repeat, and a last line.
FORMATS = [
    ("", ["2025-03-{d:02} 10:{d:02}:{d:02},{n} {level} [{w}] {event}"], ""),
    ("", ["Mar {d} 10:{d:02}:{d:02} web-{d} {w}[{n}]: {event}"], ""),
    ("", ['{{"ts": {n}{n}, "level": "{level}", "logger": "{w}", "msg": "{event}"}}'], ""),
    ("", ['level={level} component={w} took={d}ms msg="{event}"'], ""),
    ("", ['10.0.{d}.{d} - - [03/Mar/2025:10:{d:02}:00 +0000] "GET /{w}/{n} HTTP/1.1" 502 {n}'], ""),
    ("", ["[{w}] {event}", "[{v}] {event} ({n})"], ""),
    (
        "Traceback (most recent call last):",
        ['  File "/srv/{w}/{v}.py", line {n}, in load_{w}\n    return {v}.fetch({w})'],
        "KeyError: '{w}'",
    ),
    (
        'Exception in thread "main" java.lang.IllegalStateException: {event}',
        ["\tat com.acme.{w}.Service.{v}(Service.java:{n})"],
        "\t... {d} more",
    ),
    ("", ["npm ERR! code E{n}", "npm WARN deprecated {w}@1.{d}.0: Please use {v} instead"], ""),
    (
        "",
        [
            "Collecting {w}-{v}",
            "  Downloading {w}-1.{d}-py3-none-any.whl ({n} kB)",
            "Requirement already satisfied: {v} in ./venv/lib/site-packages (2.{d})",
        ],
        "Successfully installed {w}-1.{d}",
    ),
    (
        "",
        ["   Compiling {w} v0.{d}.1", "warning: unused variable: `{v}`\n --> src/{w}.rs:{n}:{d}"],
        "error: could not compile `{w}` due to {d} previous errors",
    ),
    (
        "NAME                 READY   STATUS             RESTARTS   AGE",
        ["{w}-{n}-{v}      0/1     CrashLoopBackOff   {d}          {d}m"],
        "",
    ),
]


def log_of(lines, chance):
    first, repeated, last = chance.choice(FORMATS)
    middle = [chance.choice(repeated) for _ in range(lines - bool(first) - bool(last))]
    return "\n".join(
        line.format(
            w=chance.choice(WORDS),
            v=chance.choice(WORDS),
            d=chance.randint(1, 28),
            n=chance.randint(100, 999),
            level=chance.choice(["INFO", "WARN", "ERROR", "debug"]),
            event=chance.choice(EVENTS),
        )
        for line in [first, *middle, last]
        if line
    )


def beside_a_log(request, seed):
    chance = random.Random(seed)
    return beside(request, log_of(chance.choice([3, 5, 10, 30, 80, 200]), chance), seed)

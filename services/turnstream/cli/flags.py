"""Settings as flags. A command takes those that it reads, so that none is silently ignored."""

import os
from fnmatch import fnmatchcase

from turnstream.contract.errors import InvalidInput
from turnstream.settings import PREFIX, SETTING_TYPES, parse_setting

_REDIS = "redis_url namespace partitions services inbox_limit wait_replicas"
_FOLDS = "emotion_threshold emotion_decay emotion_step emotion_cap trouble_*"
_MODELS = "model_dir threads"
_RANKING = "ranker synonyms learning"
_LLM = "llm_base_url llm_api_key llm_model llm_extra_body"
_INTENT = f"intent_* {_LLM}"
_HOOKS = "hook_* mcp_timeout"
_HTTP = "host port token require_token allowed_* max_followers*"
_STORAGE = "*_hours retention_days session_idle_days timezone"
_SERVER = f"{_REDIS} {_FOLDS} {_STORAGE} host session_url log_level"
_WORKER = f"{_SERVER} worker_port lease_seconds"
_SERVICE = f"{_WORKER} {_MODELS} handler_timeout"
_PIPELINE = f"{_FOLDS} {_MODELS} {_RANKING} emotion_model services intent_threshold timezone"

# Besides `home` and `config`. The longest match of a command's words counts.
_READ_BY = {
    "": _REDIS,
    "up": "*",
    "worker": f"{_SERVICE} {_LLM}",  # A user's own service.
    "worker emotion": f"{_SERVICE} emotion_model",
    "worker skills": f"{_SERVICE} {_RANKING} {_LLM} llm_briefs",
    "worker intent": f"{_SERVICE} {_INTENT}",
    "worker relay": f"{_WORKER} webhook*",
    "gateway": f"{_SERVER} {_HTTP} {_HOOKS} {_INTENT} llm_briefs",
    "down": "",
    "token": "",
    "console": "host port",
    "connect": f"{_HOOKS} port autostart intent_llm_*",
    "connect dsh": "hook_* port autostart intent_llm_*",
    "connect mcp": "mcp_timeout port autostart",
    "disconnect": "",
    "mcp": f"{_REDIS} {_HOOKS} {_INTENT} ranker synonyms token mcp_* autostart log_level",
    "review": f"{_PIPELINE} session_url",
    "report": f"{_REDIS} session_url",
    "session": f"{_REDIS} {_FOLDS} session_url",
    "publish": f"{_REDIS} session_url",
    "catalog": f"{_REDIS} mcp_server_timeout llm_briefs llm_model",
    "intent": f"{_REDIS} intent_threshold intent_timeout",
    "intent gates": f"{_REDIS} {_INTENT}",
    "model": f"{_REDIS} model_dir emotion_model",
    "model export": "model_dir",
    "model prepare": "model_dir emotion_model",
    "model train": _MODELS,
    "eval emotion": "model_dir emotion_model",
    "eval skills": f"{_REDIS} {_RANKING} model_dir mcp_server_timeout",
    "eval intent": f"{_REDIS} {_LLM} model_dir intent_threshold intent_llm_*",
    "eval trouble": _PIPELINE,
    "doctor": f"{_REDIS} {_FOLDS} {_INTENT} {_STORAGE}",
    "rebuild": f"{_REDIS} {_FOLDS} {_STORAGE}",
    "export": f"{_REDIS} {_FOLDS}",
    "import": f"{_REDIS} {_FOLDS} {_STORAGE}",
    "forget": f"{_REDIS} {_FOLDS}",
}


def take_settings(arguments: list[str]) -> list[str]:
    """Moves them into the environment, where child processes see them too; returns the rest."""
    rest, given = _split(arguments)
    for name, value in given.items():
        flag = f"--{name.replace('_', '-')}"
        if not value:
            raise InvalidInput(f"{flag} needs a value", code="invalid_setting")
        if name != "config":
            parse_setting(name, value, flag)
        if not _is_read(name, rest):
            raise InvalidInput(
                f"this command does not read {flag}; leave it out, or give it to `turnstream up`",
                code="invalid_setting",
            )
        os.environ[PREFIX + name.upper()] = value
    return rest


def _split(arguments: list[str]) -> tuple[list[str], dict[str, str]]:
    rest: list[str] = []
    given: dict[str, str] = {}
    remaining = arguments[::-1]
    while remaining:
        argument = remaining.pop()
        if argument == "--":
            return [*rest, argument, *reversed(remaining)], given
        flag, equals, value = argument.partition("=")
        name = flag.removeprefix("--").replace("-", "_") if flag.startswith("--") else ""
        if SETTING_TYPES.get(name.removeprefix("no_")) is bool and not equals:
            value = "false" if name.startswith("no_") else "true"
            if value == "true" and remaining and remaining[-1] in ("true", "false"):
                value = remaining.pop()
            given[name.removeprefix("no_")] = value
        elif name in SETTING_TYPES or name == "config":
            if name in given:
                raise InvalidInput(
                    f"{flag} is given twice; give it once, and a list with commas",
                    code="invalid_setting",
                )
            given[name] = value if equals or not remaining else remaining.pop()
        else:
            rest.append(argument)
    return rest, given


def _is_read(name: str, words: list[str]) -> bool:
    commands = (" ".join(words[:length]) for length in (2, 1, 0))
    patterns = _READ_BY[next(each for each in commands if each in _READ_BY)].split()
    if any(word.partition("=")[0] in ("--push", "--url") for word in words):  # Through a gateway.
        patterns = [each for each in patterns if each not in (*_REDIS.split(), "port")]
        patterns += ["token"] * (words[0] != "connect")
    return any(fnmatchcase(name, pattern) for pattern in ("home", "config", *patterns))

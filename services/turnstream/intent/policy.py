"""Which paths reach the LLM, and the setting that decides it."""

from typing import NamedTuple

from msgspec import Struct, convert

from turnstream.contract.errors import InvalidInput
from turnstream.contract.intent import LlmSkipped
from turnstream.contract.log import Replica
from turnstream.llm import Chat
from turnstream.settings import Settings

OTHER_PATH = "other"
_BUILT_IN_PATHS = ("chat", "stream", "deferred", OTHER_PATH)


class Ruling(NamedTuple):
    """`skipped` is None where the path reaches the LLM."""

    skipped: LlmSkipped | None
    setting: str


class Policy(Struct, frozen=True):
    """A worker's settings as far as they gate the LLM. Its heartbeat tells clients of them."""

    enabled: bool
    model: str | None
    missing: str | None
    """A setting that the LLM cannot do without, and that is not set."""
    switches: dict[str, bool]
    timeout: float
    shadow_rate: float

    @property
    def paths(self) -> list[str]:
        return ["chat", *self.switches, "deferred"]

    @property
    def open_paths(self) -> list[str]:
        return [path for path in self.paths if self.ruling(path).skipped is None]

    def label(self, path: str) -> str:
        """The path as records and metrics name it: callers' own names would be unbounded."""
        return path if path in self.switches or path in _BUILT_IN_PATHS else OTHER_PATH

    def ruling(self, path: str) -> Ruling:
        if not self.enabled:
            return Ruling("mode_off", 'intent_mode = "rules"')
        if path == "deferred":
            return Ruling("path_closed", "deferred never uses the LLM")
        if path == "chat":
            setting = 'intent_mode = "llm"'
        elif path in self.switches:
            switch = "intent_llm_in_stream" if path == "stream" else f"intent_llm_paths.{path}"
            setting = f"{switch} = {str(self.switches[path]).lower()}"
            if not self.switches[path]:
                return Ruling("path_closed", setting)
        else:
            return Ruling("path_closed", "not named in intent_llm_paths")
        if self.missing:
            return Ruling("error", f"{self.missing} is not set")
        return Ruling(None, setting)

    def shadows(self, path: str) -> bool:
        """Only a path that a switch could open is worth sampling."""
        usable = self.enabled and not self.missing
        return usable and self.shadow_rate > 0 and self.switches.get(path) is False

    def llm_wait(self, path: str) -> float:
        return self.timeout if self.ruling(path).skipped is None else 0.0


class Report(Struct, frozen=True):
    """The details in an intent worker's heartbeat."""

    policy: Policy
    llm_fault: str | None = None
    """What was wrong with its latest call to the LLM, if anything."""


def report_of(replica: Replica) -> Report:
    return convert(replica.health.details, Report)


def chat_of(settings: Settings) -> Chat | None:
    """None unless an endpoint and a model are set."""
    if settings.llm_base_url and (model := policy_of(settings).model):
        return Chat(settings.llm_base_url, model, settings.llm_api_key, settings.llm_extra_body)
    return None


def policy_of(settings: Settings) -> Policy:
    for path in _BUILT_IN_PATHS:
        if path in settings.intent_llm_paths:
            raise InvalidInput(
                f"intent_llm_paths cannot name `{path}`, which is built in; "
                "the switch of `stream` is intent_llm_in_stream",
                code="invalid_setting",
            )
    model = settings.intent_llm_model or settings.llm_model
    needed = {"llm_base_url": settings.llm_base_url, "intent_llm_model": model}
    return Policy(
        enabled=settings.intent_mode == "llm",
        model=model,
        missing=next((name for name, value in needed.items() if not value), None),
        switches={"stream": settings.intent_llm_in_stream, **settings.intent_llm_paths},
        timeout=settings.intent_llm_timeout,
        shadow_rate=settings.intent_shadow_rate,
    )

"""What a fake host keeps for a mount. A method named after a function of the WIT stands in for that function."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta, tzinfo
from typing import Any, NamedTuple

from .. import clock, memory
from .._host import Resource
from ..errors import Denied, Invalid, NotFound
from ..prompts import PLACEHOLDER, Prompt
from ..secrets import Secret
from ..timers import Timer
from ._events import EventLog


class LogLine(NamedTuple):
    level: str
    message: str


@dataclass
class SecretHandle:
    bot: "Bot"
    name: str

    def is_set(self) -> bool:
        return self.name in self.bot.secrets

    def reveal(self) -> str:
        if not self.bot._declared(self.name).readable:
            raise Denied(f"the secret `{self.name}` is not declared as readable")
        if not self.is_set():
            raise NotFound(f"the secret `{self.name}` has no value")
        return self.bot.secrets[self.name]


def _with_defaults(value: Any, schema: Mapping[str, Any]) -> Any:
    if not isinstance(value, dict):
        return value
    members = schema.get("properties", {})
    defaults = {name: member["default"] for name, member in members.items() if "default" in member}
    return {name: _with_defaults(item, members.get(name, {})) for name, item in (defaults | value).items()}


def _filled(placeholder: "re.Match[str]", variables: Mapping[str, str]) -> str:
    value = variables.get(placeholder[1])
    return placeholder[0] if value is None else value or (placeholder[2] or "").strip()


class Bot(EventLog):
    """
    Attributes:
        settings: What the operator has set.
        secrets: The secrets' values.
        timers: The timers that are set, by id.
        memory: The files in Memory.
        logs: What the plugin has logged.
        description_changes: How often it has said that its description changed.
        page_changes: How often it has said that its page changed.
    """

    prompts: Sequence[Prompt]

    def __init__(self, now: Callable[[], datetime], zone: tzinfo) -> None:
        super().__init__(now)
        self.settings: dict[str, Any] = {}
        self.secrets: dict[str, str] = {}
        self.timers: dict[str, Timer] = {}
        self.memory: dict[str, bytes] = {}
        self.logs: list[LogLine] = []
        self.description_changes = self.page_changes = 0
        self._zone = zone

    def _declared(self, name: str) -> Secret:
        for secret in self.manifest.secrets:
            if secret.name == name:
                return secret
        raise Denied(f"the mount has no secret named `{name}`")

    def log_write(self, level: str, message: str) -> None:
        self.logs.append(LogLine(level, message))

    def clock_time_zone(self) -> str:
        return str(self._zone)

    def clock_to_local(self, time: datetime) -> clock._ZonedTime:
        return clock._ZonedTime((time.astimezone(self._zone).utcoffset() or timedelta()) // timedelta(seconds=1))

    def clock_from_local(self, time: clock._LocalTime) -> datetime:
        return datetime(**vars(time), tzinfo=self._zone).astimezone(UTC)

    def mount_bot(self) -> str:
        return "main"

    def mount_tool_prefix(self) -> str:
        return ""

    def mount_settings(self) -> Any:
        return _with_defaults(self.settings, self.manifest.settings or {})

    def mount_description_changed(self) -> None:
        self.description_changes += 1

    def mount_page_changed(self) -> None:
        self.page_changes += 1

    def mount_render_prompt(self, key: str, variables: Mapping[str, str]) -> str:
        for prompt in self.prompts:
            if prompt.key == key:
                return PLACEHOLDER.sub(lambda found: _filled(found, variables), prompt.template)
        raise NotFound(f"the plugin declares no prompt `{key}`")

    def model_facts(self) -> None:
        """The bot has no provider."""

    def secrets_open(self, name: str) -> Resource:
        return Resource(SecretHandle(self, self._declared(name).name), lambda: None)

    def secrets_store(self, name: str, value: str) -> None:
        if not self._declared(name).writable:
            raise Denied(f"the secret `{name}` is not declared as writable")
        self.secrets[name] = value

    def memory_files(self) -> list[memory.File]:
        return [memory.File(path, len(content), self.clock_now()) for path, content in sorted(self.memory.items())]

    def memory_read(self, path: str) -> bytes:
        if path not in self.memory:
            raise NotFound(f"Memory has no file {path!r}")
        return self.memory[path]

    def memory_read_text(self, path: str) -> str:
        return self.memory_read(path).decode()

    def memory_write(self, path: str, content: bytes) -> None:
        self.memory[path] = content

    def memory_rename(self, path: str, to: str) -> None:
        content = self.memory_read(path)
        if to in self.memory:
            raise Invalid(f"Memory already has a file {to!r}")
        self.memory_delete(path)
        self.memory[to] = content

    def memory_delete(self, path: str) -> None:
        self.memory_read(path)
        if path in self.manifest.protected:
            raise Denied(f"{path!r} is protected")
        del self.memory[path]

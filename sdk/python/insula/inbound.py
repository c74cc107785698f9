"""Requests under `/hooks/BOT/WORLD`, which `on_request` answers. Needs the `inbound` grant."""

from dataclasses import KW_ONLY, dataclass, field
from typing import Self
from urllib.parse import parse_qsl

from ._messages import HeaderList, Headers, WithBody
from ._text import to_json
from ._wire import U16, Pairs


@dataclass
class Request(WithBody):
    """A request whose credential the host has checked and removed. `path` is the part below the mount's own."""

    method: str = "GET"
    path: str = "/"
    _: KW_ONLY
    query: str = ""
    headers: HeaderList = field(default_factory=Headers)
    body: bytes = b""

    @property
    def params(self) -> dict[str, str]:
        """The query string, decoded."""
        return dict(parse_qsl(self.query, keep_blank_values=True))


@dataclass
class Response:
    status: U16 = 200
    _: KW_ONLY
    headers: Pairs = field(default_factory=dict)
    body: bytes = b""

    @classmethod
    def text(cls, text: str, status: int = 200) -> Self:
        return cls(status, headers={"content-type": "text/plain; charset=utf-8"}, body=text.encode())

    @classmethod
    def json(cls, value: object, status: int = 200) -> Self:
        return cls(status, headers={"content-type": "application/json"}, body=to_json(value).encode())

"""Fake HTTP and WebSocket servers. Nothing here opens a socket."""

import asyncio
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any
from urllib.parse import urlsplit

from .. import http, inbound, websocket
from .._host import Resource
from .._messages import Headers
from .._streams import as_bytes
from .._tools import outcome
from ..errors import Denied, Error, Unavailable
from ._bot import Bot
from ._driver import Driver

Handler = Callable[["SentRequest"], inbound.Response | Awaitable[inbound.Response]]

_PORTS = {"http": 80, "ws": 80, "https": 443, "wss": 443}


def _endpoint(address: str) -> tuple[str, int | None]:
    parts = urlsplit(address if "//" in address else f"//{address}")
    return parts.hostname or "", parts.port or _PORTS.get(parts.scheme)


def _require_grant(bot: Bot, url: str) -> None:
    """Goes by names and ports alone. The real host also looks at the address that a name leads to."""
    rules: list[str] = []
    for rule in bot.manifest.grants.network:
        named = bot.mount_settings().get(rule.removeprefix("setting:"), []) if rule.startswith("setting:") else rule
        rules += [named] if isinstance(named, str) else named
    host, port = _endpoint(url)
    for name, only_port in map(_endpoint, rules):
        fits = name in ("public", host) or (name.startswith("*.") and host.endswith(name[1:]))
        if fits and only_port in (None, port):
            return
    raise Denied(f"{host}:{port} is not in the plugin's `network` grant")


def _names(secrets: Sequence[Resource]) -> list[str]:
    return [secret.raw.name for secret in secrets]


def _route(routes: Mapping[str, Any], url: str) -> str | None:
    return next((known for known in (url, url.partition("?")[0]) if known in routes), None)


@dataclass
class SentRequest(http.Request):
    """A request as the plugin made it, with the names of the secrets that it asked the host to add."""

    secrets: Sequence[str] = ()


class _Response:
    def __init__(self, url: str, response: inbound.Response) -> None:
        self._url, self._response, self._pieces = url, response, iter([response.body])

    def status(self) -> int:
        return self._response.status

    def url(self) -> str:
        return self._url

    def headers(self) -> Headers:
        return Headers(self._response.headers)

    def read(self) -> bytes | None:
        return next(self._pieces, None)


class FakeHttp:
    """A URL with no query string stands for any query. A request to another URL finds nobody there."""

    def __init__(self, bot: Bot) -> None:
        self.requests: list[SentRequest] = []
        self._bot = bot
        self._routes: dict[str, Handler] = {}

    def reply(
        self,
        url: str,
        body: str | bytes = b"",
        *,
        json: object = None,
        status: int = 200,
        headers: Mapping[str, str] | None = None,
    ) -> None:
        """Gives this answer to every request for a URL."""
        response = (
            inbound.Response(status, body=as_bytes(body)) if json is None else inbound.Response.json(json, status)
        )
        response.headers = {**response.headers, **(headers or {})}
        self.route(url, lambda request: response)

    def route(self, url: str, handler: Handler) -> None:
        """Answers by a function, which may be async, and may raise an `insula.Error` as a failing network would."""
        self._routes[url] = handler

    async def http_send(self, request: http.Request, secrets: Sequence[Resource]) -> Resource:
        _require_grant(self._bot, request.url)
        sent = SentRequest(**vars(request), secrets=_names(secrets))
        self.requests.append(sent)
        if (route := _route(self._routes, request.url)) is None:
            raise Unavailable(f"the fake host has no reply for {request.url}")
        return Resource(_Response(request.url, await outcome(self._routes[route](sent))), lambda: None)


class Peer:
    """The test's end of a WebSocket.

    Attributes:
        url: What the plugin connected to.
        received: The messages that the plugin has sent.
        secrets: The names of the secrets that it sent along with the handshake and those messages.
        closed: The code and the reason, once the plugin has closed or dropped the connection.
    """

    def __init__(self, driver: Driver, url: str = "") -> None:
        self.url = url
        self.received: list[str | bytes] = []
        self.secrets: list[str] = []
        self.closed: tuple[int, str] | None = None
        self._driver = driver
        self._outgoing: asyncio.Queue[Any] = asyncio.Queue()
        self._ended = False

    def send(self, message: str | bytes) -> None:
        """Sends a message, and lets the plugin take it."""
        self._deliver(websocket._Frame(message))

    def close(self, code: int = 1000, reason: str = "") -> None:
        self._ended = True
        self._deliver(websocket._Closing(code, reason))

    def drop(self) -> None:
        """Breaks the connection."""
        self._ended = True
        self._deliver(Unavailable("the connection broke: the peer went away"))

    def _deliver(self, incoming: object) -> None:
        self._outgoing.put_nowait(incoming)
        if not self._driver.loop.is_running():
            self._driver.settle()


class _Socket:
    """The plugin's end."""

    def __init__(self, peer: Peer, protocol: str | None) -> None:
        self._peer, self._protocol = peer, protocol

    def protocol(self) -> str | None:
        return self._protocol

    def send(self, message: str | bytes, secrets: Sequence[Resource]) -> None:
        if self._peer._ended:
            raise Unavailable("the connection broke: it is closed")
        self._peer.received.append(message)
        self._peer.secrets += _names(secrets)

    async def receive(self) -> object:
        incoming = await self._peer._outgoing.get()
        if isinstance(incoming, Error):
            raise incoming
        return incoming

    def close(self, closing: websocket._Closing) -> None:
        self._peer.closed = self._peer.closed or (closing.code, closing.reason)
        self._peer._outgoing.put_nowait(closing)


def plugins_end(peer: Peer, protocol: str | None = None) -> Resource:
    socket = _Socket(peer, protocol)
    return Resource(socket, lambda: setattr(peer, "closed", peer.closed or (1006, "")))


class FakeWebSockets:
    """`peers` has each connection that the plugin has made, oldest first."""

    def __init__(self, bot: Bot, driver: Driver) -> None:
        self.peers: list[Peer] = []
        self._bot, self._driver = bot, driver
        self._listening: dict[str, str | None] = {}

    def accept(self, url: str, *, protocol: str | None = None) -> None:
        """Accepts connections to a URL from now on."""
        self._listening[url] = protocol

    def refuse(self, url: str) -> None:
        """Stops accepting them."""
        del self._listening[url]

    def websocket_connect(self, options: websocket._Options, secrets: Sequence[Resource]) -> Resource:
        _require_grant(self._bot, options.url)
        if (route := _route(self._listening, options.url)) is None:
            raise Unavailable(f"the fake host accepts no connection to {options.url}")
        peer = Peer(self._driver, options.url)
        peer.secrets += _names(secrets)
        self.peers.append(peer)
        return plugins_end(peer, self._listening[route])

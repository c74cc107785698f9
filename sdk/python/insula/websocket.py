"""WebSocket connections, outgoing (the `network` grant) or handed to `on_socket` and `on_panel_socket`."""

# mypy: disable-error-code="empty-body"
from collections.abc import AsyncIterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Annotated, TypeAlias

from ._host import Handle, Resource, imported
from ._streams import Closable, Opening, Reader
from ._wire import U16, Case, Codec, Named, Pairs, Seconds
from .errors import Unavailable
from .secrets import Secret, _handles

_Message: TypeAlias = Annotated[str, Named("text")] | Annotated[bytes, Named("binary")]


@dataclass
class _Frame(Case):
    message: _Message


@dataclass
class _Closing:
    code: U16
    reason: str


@dataclass
class _Options:
    url: str
    headers: Pairs
    protocols: Sequence[str]
    idle_timeout: Seconds | None


class ConnectionClosed(Unavailable):
    """One side closed the connection in good order. A connection that breaks raises another `Error`."""

    def __init__(self, code: int, reason: str) -> None:
        super().__init__(f"the connection was closed with the code {code}" + (f": {reason}" if reason else ""))
        self.code, self.reason = code, reason


class WebSocket(Closable):
    """An open connection. Iterating gives its messages until it is closed."""

    def __init__(self, socket: Resource) -> None:
        self._socket = socket
        self._incoming = Reader(_receive, socket)
        self._closing: _Closing | None = None
        self.protocol = _protocol(socket)

    async def send(self, message: str | bytes, *, secrets: Sequence[Secret] = ()) -> None:
        """Sends a text or a binary message, with the secrets put in place."""
        self._require_open()
        await _send(self._socket, message, _handles(secrets))

    async def recv(self) -> str | bytes:
        """Waits for the next message. Cancelling that loses none."""
        self._require_open()
        try:
            incoming = await self._incoming.next()
        except Unavailable:
            self._require_open()
            raise
        if isinstance(incoming, _Frame):
            return incoming.message
        self._closing = self._closing or incoming
        self._socket.release()
        raise ConnectionClosed(self._closing.code, self._closing.reason)

    async def close(self, code: int = 1000, reason: str = "") -> None:
        if self._closing is None:
            self._closing = _Closing(code, reason)
            try:
                await _close(self._socket, self._closing)
            finally:
                self._socket.release()

    async def __aiter__(self) -> AsyncIterator[str | bytes]:
        while True:
            try:
                message = await self.recv()
            except ConnectionClosed:
                return
            yield message

    def _require_open(self) -> None:
        if self._closing:
            raise ConnectionClosed(self._closing.code, self._closing.reason) from None


Accepted: TypeAlias = Annotated[WebSocket, Codec(lambda resource, where: resource, WebSocket)]


def connect(
    url: str,
    *,
    headers: Mapping[str, str] | None = None,
    protocols: Sequence[str] = (),
    secrets: Sequence[Secret] = (),
    idle_timeout: float | None = None,
) -> Opening[WebSocket]:
    """Connects. A peer that is silent for `idle_timeout` seconds (90 by default), even to pings, counts as gone."""

    async def begin() -> WebSocket:
        return WebSocket(await _connect(_Options(url, headers or {}, protocols, idle_timeout), _handles(secrets)))

    return Opening(begin)


@imported("websocket.connect")
async def _connect(options: _Options, secrets: list[Handle]) -> Handle: ...


@imported("websocket.socket.protocol")
def _protocol(socket: Handle) -> str | None: ...


@imported("websocket.socket.send")
async def _send(socket: Handle, message: _Message, secrets: list[Handle]) -> None: ...


@imported("websocket.socket.receive")
async def _receive(socket: Handle) -> Annotated[_Frame, Named("frame")] | Annotated[_Closing, Named("closed")]: ...


@imported("websocket.socket.close")
async def _close(socket: Handle, closing: _Closing) -> None: ...

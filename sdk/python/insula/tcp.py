"""TCP connections, plain or with TLS, to hosts that the `network` grant names."""

# mypy: disable-error-code="empty-body"
from dataclasses import dataclass

from ._host import Handle, Resource, imported
from ._streams import MAX_BYTES, ByteStream, Opening, Reader, as_bytes
from ._wire import U16, Seconds
from .errors import Invalid
from .secrets import Secret, _handles


@dataclass
class _Options:
    host: str
    port: U16
    tls: bool
    idle_timeout: Seconds | None


class Connection(ByteStream):
    """An open connection."""

    def __init__(self, connection: Resource, max_bytes: int) -> None:
        super().__init__(Reader(_read, connection), max_bytes)
        self._connection = connection

    async def write(self, data: str | bytes) -> None:
        """Sends all of it. Text goes as UTF-8."""
        await _write(self._connection, as_bytes(data))

    async def write_secret(self, secret: Secret) -> None:
        """Sends the whole line that the manifest fixes for a secret."""
        await _write_secret(self._connection, *_handles([secret]))

    async def start_tls(self) -> None:
        """Begins TLS on a plain connection."""
        # Anyone on the path could have written those bytes, and they would be read as if they were protected.
        if self._buffer or self._pieces.is_holding():
            raise Invalid("TLS cannot start while plain data is unread")
        await _start_tls(self._connection)

    async def write_eof(self) -> None:
        """Ends the sending side."""
        await _shutdown(self._connection)

    async def close(self) -> None:
        if not self._connection.released:
            try:
                await self.write_eof()
            finally:
                self._connection.release()


def connect(
    host: str, port: int, *, tls: bool = False, idle_timeout: float | None = None, max_bytes: int = MAX_BYTES
) -> Opening[Connection]:
    """Connects. A read or write fails after `idle_timeout` seconds of silence, 600 by default."""

    async def begin() -> Connection:
        return Connection(await _connect(_Options(host, port, tls, idle_timeout)), max_bytes)

    return Opening(begin)


@imported("tcp.connect")
async def _connect(options: _Options) -> Handle: ...


@imported("tcp.connection.read")
async def _read(connection: Handle) -> bytes | None: ...


@imported("tcp.connection.write")
async def _write(connection: Handle, data: bytes) -> None: ...


@imported("tcp.connection.write-secret")
async def _write_secret(connection: Handle, secret: Handle) -> None: ...


@imported("tcp.connection.start-tls")
async def _start_tls(connection: Handle) -> None: ...


@imported("tcp.connection.shutdown")
async def _shutdown(connection: Handle) -> None: ...

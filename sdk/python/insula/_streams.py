"""What responses, connections and programs have in common."""

import asyncio
from collections.abc import Awaitable, Callable, Coroutine, Generator
from typing import Any, Generic, Self, TypeVar

from ._host import Resource
from .errors import Cancelled, Limit

MAX_BYTES = 16 << 20

T = TypeVar("T")


class Closable:
    async def close(self) -> None:
        raise NotImplementedError

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *details: object) -> None:
        await self.close()


C = TypeVar("C", bound=Closable)


class Opening(Generic[C]):
    """Await it, or use it with `async with` to have it closed again."""

    def __init__(self, begin: Callable[[], Awaitable[C]]) -> None:
        self._begin = begin

    def __await__(self) -> Generator[Any, None, C]:
        return self._begin().__await__()

    async def __aenter__(self) -> C:
        self._opened = await self
        return self._opened

    async def __aexit__(self, *details: object) -> None:
        await self._opened.close()


class Reader(Generic[T]):
    """The host cannot take back a read, so one that was cancelled is kept for the next reader, and no data is lost."""

    def __init__(self, read: Callable[[Resource], Coroutine[Any, Any, T]], resource: Resource) -> None:
        self._read, self._resource = read, resource
        self._turn = asyncio.Lock()
        self._waiting: asyncio.Task[T] | None = None

    def is_holding(self) -> bool:
        return self._waiting is not None

    async def next(self) -> T:
        async with self._turn:
            try:
                return await self._take()
            except Cancelled:
                # The read was begun by a call that has been cancelled since.
                return await self._take()

    async def _take(self) -> T:
        if self._waiting is None:
            self._waiting = asyncio.create_task(self._read(self._resource))
            # Nobody may come for its error.
            self._waiting.add_done_callback(lambda read: read.cancelled() or read.exception())
        if not self._waiting.done():
            await asyncio.wait([self._waiting])
        read, self._waiting = self._waiting, None
        return read.result()


class ByteStream(Closable):
    """Reads as `asyncio.StreamReader` does. Iterating gives lines."""

    def __init__(self, pieces: Reader[bytes | None], max_bytes: int) -> None:
        self._pieces, self._max_bytes = pieces, max_bytes
        self._buffer = bytearray()
        self._ended = False

    async def read(self, n: int = -1) -> bytes:
        """Up to `n` bytes as soon as there are any, or by default all up to the end. Empty at the end."""
        while (n < 0 or (n > 0 and not self._buffer)) and await self._fill():
            pass
        return self._take(len(self._buffer) if n < 0 else n)

    async def readexactly(self, n: int) -> bytes:
        """Raises `asyncio.IncompleteReadError` if the stream ends first."""
        while len(self._buffer) < n:
            if not await self._fill():
                raise asyncio.IncompleteReadError(self._take(n), n)
        return self._take(n)

    async def readuntil(self, separator: bytes = b"\n") -> bytes:
        """Includes the separator. Raises `asyncio.IncompleteReadError` if the stream ends first."""
        searched = 0
        while (found := self._buffer.find(separator, searched)) < 0:
            searched = max(0, len(self._buffer) - len(separator))
            if not await self._fill():
                raise asyncio.IncompleteReadError(self._take(len(self._buffer)), None)
        return self._take(found + len(separator))

    async def readline(self) -> bytes:
        """A line with its end, or what is left. Empty at the end."""
        try:
            return await self.readuntil()
        except asyncio.IncompleteReadError as ending:
            return ending.partial

    def __aiter__(self) -> Self:
        return self

    async def __anext__(self) -> bytes:
        if line := await self.readline():
            return line
        raise StopAsyncIteration

    async def _fill(self) -> bool:
        if len(self._buffer) > self._max_bytes:
            raise Limit(f"more than {self._max_bytes} bytes came for one read; `max_bytes` raises that limit")
        piece = None if self._ended else await self._pieces.next()
        self._ended = piece is None
        self._buffer += piece or b""
        return not self._ended

    def _take(self, count: int) -> bytes:
        taken = bytes(self._buffer[:count])
        del self._buffer[:count]
        return taken


def as_bytes(data: str | bytes) -> bytes:
    return data.encode() if isinstance(data, str) else data

"""HTTP requests to hosts that the `network` grant names."""

# mypy: disable-error-code="empty-body"
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypedDict, Unpack
from urllib.parse import urlencode, urlsplit

from ._host import Handle, Resource, imported
from ._messages import HeaderList, Headers, WithBody
from ._streams import MAX_BYTES, ByteStream, Opening, Reader, as_bytes
from ._text import to_json
from ._wire import U16, Seconds
from .errors import Failed
from .secrets import Secret, _handles

__all__ = ["Headers", "Options", "Request", "Response", "StatusError", "Stream"]
__all__ += ["delete", "get", "patch", "post", "put", "request", "stream"]


class Options(TypedDict, total=False):
    """What every request takes.

    Attributes:
        params: Added to the query string.
        headers: The headers.
        body: The body, as it is.
        json: A body to send as JSON.
        form: A body to send as a form.
        secrets: For the host to put in place.
        timeout: The seconds for which the server may stay silent, 60 by default.
        follow_redirects: True by default.
        max_bytes: The most that is held of the answer, 16 MiB by default.
    """

    params: Mapping[str, Any]
    headers: Mapping[str, str]
    body: str | bytes | None
    json: object
    form: Mapping[str, Any]
    secrets: Sequence[Secret]
    timeout: float | None
    follow_redirects: bool
    max_bytes: int


@dataclass
class Request(WithBody):
    method: str
    url: str
    headers: HeaderList
    body: bytes
    timeout: Seconds | None
    follow_redirects: bool


class StatusError(Failed):
    def __init__(self, status: int, url: str) -> None:
        # The rest of the URL may hold a token, and this message can reach the model.
        super().__init__(f"{urlsplit(url).hostname} answered with the status {status}")
        self.status = status


class _Head:
    status: int
    url: str
    headers: Headers

    @property
    def ok(self) -> bool:
        return self.status < 400

    def raise_for_status(self) -> None:
        """Raises `StatusError` if the status is 400 or more."""
        if not self.ok:
            raise StatusError(self.status, self.url)


@dataclass
class Response(_Head, WithBody):
    """A whole response. `url` is the one after redirects."""

    status: int
    url: str
    headers: Headers
    body: bytes


class Stream(_Head, ByteStream):
    """A response whose body is still arriving."""

    def __init__(self, response: Resource, max_bytes: int) -> None:
        super().__init__(Reader(_read, response), max_bytes)
        self._response = response
        self.status, self.url, self.headers = _status(response), _url(response), _headers(response)

    async def close(self) -> None:
        self._response.release()


def stream(method: str, url: str, **options: Unpack[Options]) -> Opening[Stream]:
    """Sends a request, and gives the response as soon as its headers have arrived."""
    prepared = _prepare(method, url, options)

    async def send() -> Stream:
        return Stream(await _send(prepared, _handles(options.get("secrets", ()))), options.get("max_bytes", MAX_BYTES))

    return Opening(send)


async def request(method: str, url: str, **options: Unpack[Options]) -> Response:
    """Sends a request and reads the whole response, whatever its status."""
    async with stream(method, url, **options) as response:
        return Response(response.status, response.url, response.headers, await response.read())


async def get(url: str, **options: Unpack[Options]) -> Response:
    return await request("GET", url, **options)


async def post(url: str, **options: Unpack[Options]) -> Response:
    return await request("POST", url, **options)


async def put(url: str, **options: Unpack[Options]) -> Response:
    return await request("PUT", url, **options)


async def patch(url: str, **options: Unpack[Options]) -> Response:
    return await request("PATCH", url, **options)


async def delete(url: str, **options: Unpack[Options]) -> Response:
    return await request("DELETE", url, **options)


def _prepare(method: str, url: str, options: Options) -> Request:
    if unknown := options.keys() - Options.__optional_keys__:
        raise TypeError(f"a request has no option {min(unknown)!r}; it takes {', '.join(Options.__annotations__)}")
    if sum(options.get(name) is not None for name in ("body", "json", "form")) > 1:
        raise TypeError("a request takes only one of body, json and form")
    if query := urlencode(options.get("params", {}), doseq=True):
        parts = urlsplit(url)
        url = parts._replace(query=f"{parts.query}&{query}" if parts.query else query).geturl()
    headers, body, mime = Headers(options.get("headers", {})), options.get("body") or b"", None
    if options.get("json") is not None:
        body, mime = to_json(options["json"]), "application/json"
    if options.get("form") is not None:
        body, mime = urlencode(options["form"], doseq=True), "application/x-www-form-urlencoded"
    if mime and "content-type" not in headers:
        headers.pairs.append(("content-type", mime))
    follow = options.get("follow_redirects", True)
    return Request(method.upper(), url, headers, as_bytes(body), options.get("timeout"), follow)


@imported("http.send")
async def _send(request: Request, secrets: list[Handle]) -> Handle: ...


@imported("http.response.status")
def _status(response: Handle) -> U16: ...


@imported("http.response.url")
def _url(response: Handle) -> str: ...


@imported("http.response.headers")
def _headers(response: Handle) -> HeaderList: ...


@imported("http.response.read")
async def _read(response: Handle) -> bytes | None: ...

"""Headers and bodies, for HTTP in both directions."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Annotated, Any, TypeAlias

from ._wire import pairs
from .errors import Invalid


class Headers(Mapping[str, str]):
    """Names are in any letter case. The values of a repeated header are joined, and `get_all` keeps them apart."""

    def __init__(self, headers: Mapping[str, str] | Iterable[tuple[str, str]] = ()) -> None:
        if isinstance(headers, Mapping):
            headers = headers.pairs if isinstance(headers, Headers) else headers.items()
        self.pairs: list[tuple[str, str]] = [(name.lower(), value) for name, value in headers]

    def get_all(self, name: str) -> list[str]:
        return [value for known, value in self.pairs if known == name.lower()]

    def __getitem__(self, name: str) -> str:
        if values := self.get_all(name):
            return ", ".join(values)
        raise KeyError(name)

    def __iter__(self) -> Iterator[str]:
        return iter(dict(self.pairs))

    def __len__(self) -> int:
        return len(dict(self.pairs))

    def __repr__(self) -> str:
        return f"Headers({self.pairs!r})"


HeaderList: TypeAlias = Annotated[Headers, pairs(Headers)]


class WithBody:
    headers: Headers
    body: bytes

    @property
    def text(self) -> str:
        """The body in the charset that its header names, else as UTF-8."""
        charset = re.search(r'charset="?([\w-]+)', self.headers.get("content-type", ""), re.IGNORECASE)
        try:
            return self.body.decode(charset[1] if charset else "utf-8", "replace")
        except (LookupError, UnicodeError):
            return self.body.decode(errors="replace")

    def json(self) -> Any:
        try:
            return json.loads(self.body)
        except ValueError as why:
            raise Invalid(f"the body is not JSON: {why}") from None

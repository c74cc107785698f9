"""Reads attachments."""

# mypy: disable-error-code="empty-body"
from ._host import imported
from .records import Blob


@imported("attachments.read")
async def read(handle: str) -> Blob:
    """A World may read the handles that it stored, and those in the arguments of a running call to its tool."""

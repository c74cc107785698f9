"""What authors are used to from other Pythons."""

from datetime import datetime
from zoneinfo import ZoneInfo

from .declaration import world

TOKYO = ZoneInfo("Asia/Tokyo")
with open("runtime_guest/prompt.md") as file:
    PROMPT = file.read()


@world.tool
def evaluate(code: str) -> object:
    """Runs some statements, and gives what they leave in `result`."""
    names = {"TOKYO": TOKYO, "PROMPT": PROMPT, "datetime": datetime}
    exec(code, names)  # noqa: S102 - the test gives the code
    return names.get("result")

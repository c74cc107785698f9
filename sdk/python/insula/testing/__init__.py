"""A fake host, which runs a plugin under plain Python with a clock that the test moves.

with FakeHost("plugin", settings={"city": "Oslo"}) as host:
    host.http.reply("https://api.example.com/weather", json={"degrees": 4})
    assert host.call("weather").text == "4 degrees in Oslo"
    host.advance(3600)
    assert [event.text for event in host.events] == ["It has begun to snow."]
"""

from ._bot import LogLine
from ._driver import Pending, Stuck
from ._fake_host import FakeHost, resource
from ._network import FakeHttp, FakeWebSockets, Peer, SentRequest

__all__ = ["FakeHost", "FakeHttp", "FakeWebSockets", "LogLine", "Peer", "Pending", "SentRequest", "Stuck", "resource"]

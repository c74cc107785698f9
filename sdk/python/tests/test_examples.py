"""The examples and the templates, on the fake host."""

import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import insula
from insula import mind, moments

from . import HostedTest

SDK = Path(__file__).parent.parent
FEED = "ws://feed.example.com/live"


class ExampleTest(HostedTest):
    def example(self, path, **options):
        directory = str(SDK.parent.parent / "examples" / path)
        sys.path.insert(0, directory)
        self.addCleanup(sys.path.remove, directory)
        return self.mount("plugin", **options)

    def test_the_ticker_backs_off_until_the_feed_answers(self):
        host = self.example("ticker/python", settings={"url": FEED})
        host.advance(1 + 2 + 4 + 8 + 16 + 32)
        self.assertEqual([line.message.split()[-2] for line in host.logs], ["1", "2", "4", "8", "16", "32", "60"])
        self.assertIn("not connected", host.call("ticker_send", text="hello").text)
        host.websockets.accept(FEED)
        host.advance(60)
        host.websockets.peers[0].send("high\ntide")
        host.call("ticker_send", text="hello")
        self.assertEqual([event.text for event in host.events], ['The feed says: "high\\ntide"'])
        self.assertEqual(host.websockets.peers[0].received, ["hello"])
        host.websockets.peers[0].drop()
        self.assertEqual(host.hook("on_page", "en").lamps[0].state, "error")
        host.advance(1)
        self.assertEqual(host.hook("on_page", "en").lamps[0].state, "online")

    def test_the_diarist_sums_up_a_long_session_into_its_prefix(self):
        host, asked = self.example("persona", settings={"handoff_tokens": 1000}), []
        host.stub("mind.request-handoff", lambda: asked.append(True) or True)
        for size, expected in [(6000, []), (6001, [True])]:
            host.stub("mind.session", lambda id, size=size: mind.SessionInfo(0, size, None, 5000))
            host.hook("on_moment", moments.BatchEnded())
            self.assertEqual(asked, expected)
        host.stub("mind.complete", lambda session, context, within: f"We talked of {context[0].item.text}.")
        host.hook("on_handoff", insula.HandoffRequest(1, [insula.Entry.message("user", "tea")]))
        self.assertIn("- 2030-01-01 12:00 We talked of tea.", host.hook("prefix", [])[0].text)

    def test_a_new_projects_own_tests_pass(self):
        for template in ("world", "persona"):
            project = Path(self.enterContext(tempfile.TemporaryDirectory()), template)
            shutil.copytree(SDK / "templates" / template, project)
            shutil.copytree(SDK / "insula", project / ".insula/sdk/insula")
            command = [sys.executable, "-E", "-m", "unittest"]
            done = subprocess.run(command, cwd=project, capture_output=True, text=True, check=False)
            self.assertRegex(done.stderr, r"Ran [1-9].*\n\nOK")

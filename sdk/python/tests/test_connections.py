"""HTTP, WebSocket, TCP and programs."""

import asyncio
from types import SimpleNamespace

import insula
from insula import http, inbound, process, tcp, websocket
from insula.testing import resource

from . import HostedTest

KEY = insula.Secret("key")
URL, FEED = "https://api.example.com/things", "wss://api.example.com/feed"


class ConnectionTest(HostedTest):
    def setUp(self):
        self.world = insula.World("any", grants=insula.Grants(network=["*.example.com:443"]), secrets=[KEY])
        self.host = self.mount(self.world)
        self.host.websockets.accept(FEED)

    def open(self, opening):
        return self.host.run(asyncio.wait_for(opening, None))

    def scripted(self, name, pieces, **methods):
        pieces = iter(pieces)
        self.host.stub(name, lambda *arguments: resource(SimpleNamespace(read=lambda: next(pieces, None), **methods)))

    def test_a_request_carries_its_query_body_and_secrets(self):
        self.host.http.reply(URL, json={"id": "é"}, status=201)
        response = self.host.run(http.post(f"{URL}?a=1", params={"q": "b c"}, json=["é"], secrets=[KEY], timeout=2.5))
        self.assertEqual((response.status, response.json()), (201, {"id": "é"}))
        self.assertEqual(response.headers["Content-Type"], "application/json")
        (sent,) = self.host.http.requests
        self.assertEqual((sent.method, sent.url, sent.json()), ("POST", f"{URL}?a=1&q=b+c", ["é"]))
        self.assertEqual((sent.secrets, sent.timeout, sent.headers["content-type"]), (["key"], 2.5, "application/json"))

    def test_text_follows_the_charset(self):
        for charset, body in [("latin-1", b"\xe9"), ("nonsense", "é".encode()), ("hex", "é".encode())]:
            self.host.http.reply(URL, body, headers={"content-type": f"text/plain; charset={charset}"})
            self.assertEqual(self.host.run(http.get(URL)).text, "é")

    def test_an_error_status_raises_only_when_asked_and_without_the_query(self):
        self.host.http.reply(URL, status=503)
        response = self.host.run(http.get(URL, params={"token": "hidden"}))
        with self.assertRaisesRegex(http.StatusError, "^api.example.com answered with the status 503$"):
            response.raise_for_status()

    def test_a_request_fails_outside_the_grant_without_a_reply_or_past_its_limit(self):
        self.host.http.reply(URL, b"12345")
        for request, error in [
            (http.get("https://example.com/"), insula.Denied),
            (http.get("http://api.example.com/things"), insula.Denied),
            (http.get(f"{URL}/other"), insula.Unavailable),
            (http.get(URL, max_bytes=4), insula.Limit),
            (http.get(URL, data=b""), TypeError),
        ]:
            self.assertRaises(error, self.host.run, request)
        self.assertEqual(self.host.run(http.get(URL, max_bytes=5)).body, b"12345")

    def test_a_slow_server_can_be_given_up_on(self):
        self.host.http.route(URL, lambda request: asyncio.sleep(10, inbound.Response.text("slow")))
        self.assertRaises(TimeoutError, self.host.run, asyncio.wait_for(http.get(URL), 9))
        self.assertEqual(self.host.run(asyncio.wait_for(http.get(URL), 11)).text, "slow")

    def test_a_receive_that_timed_out_loses_no_message(self):
        socket = self.open(websocket.connect(FEED))
        self.assertRaises(TimeoutError, self.host.run, asyncio.wait_for(socket.recv(), 1))
        for message in ("first", b"second"):
            self.host.websockets.peers[0].send(message)
        self.assertEqual([self.host.run(socket.recv()) for _ in range(2)], ["first", b"second"])

    def test_iterating_ends_at_a_close_and_raises_at_a_break(self):
        async def drain(socket):
            return [message async for message in socket]

        closed, broken = (self.open(websocket.connect(FEED)) for _ in range(2))
        self.host.websockets.peers[0].send("bye")
        self.host.websockets.peers[0].close(4000, "done")
        self.host.websockets.peers[1].drop()
        self.assertEqual(self.host.run(drain(closed)), ["bye"])
        with self.assertRaisesRegex(websocket.ConnectionClosed, "4000: done"):
            self.host.run(closed.send("more"))
        with self.assertRaisesRegex(insula.Unavailable, "broke"):
            self.host.run(drain(broken))

    def test_an_accepted_socket_is_closed_when_its_hook_returns(self):
        @self.world.on_socket
        async def serve(request, socket):
            await socket.send(f"{request.params['name']} {await socket.recv()}")

        peer = self.host.connect(inbound.Request(query="name=a+b"))
        self.assertIsNone(peer.closed)
        peer.send("hello")
        self.assertEqual((peer.received, peer.closed), (["a b hello"], (1000, "")))

    def test_a_connection_reads_across_pieces(self):
        self.scripted("tcp.connect", [b"ab\r", b"\ncd", b"e", b"f\ng", b"h"], shutdown=lambda: None)

        async def talk():
            async with tcp.connect("a.example.com", 443) as connection:
                start = [await connection.readuntil(b"\r\n"), await connection.readexactly(3)]
                return start + [line async for line in connection]

        self.assertEqual(self.host.run(talk()), [b"ab\r\n", b"cde", b"f\n", b"gh"])

    def test_tls_does_not_start_over_unread_plain_text(self):
        self.scripted("tcp.connect", [b"go ahead\ninjected"])
        connection = self.open(tcp.connect("a.example.com", 443))
        self.host.run(connection.readline())
        self.assertRaisesRegex(insula.Invalid, "plain data is unread", self.host.run, connection.start_tls())

    def test_a_program_is_run_to_its_end(self):
        output = [
            process.Stdout(b"a"),
            process.Stderr(b"oh no\n"),
            process.Stdout(b"b"),
            process.Exit(process.Signal(9)),
        ]
        self.scripted("process.spawn", output, stop=lambda: None)
        completed = self.host.run(process.run("tool", "--flag"))
        self.assertEqual((completed.stdout, completed.returncode), (b"ab", -9))
        self.assertRaisesRegex(insula.Failed, r"tool failed \(status -9\): oh no$", completed.check_returncode)

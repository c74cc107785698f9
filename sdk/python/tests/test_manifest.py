import unittest
from dataclasses import dataclass

import insula
from insula import DeclarationError, Grants, Placement, Secret


@dataclass
class Settings:
    reports: str
    mirror: str | None = None


class ManifestTest(unittest.TestCase):
    def test_a_programs_level_and_network_can_be_left_to_settings(self):
        def declared(**terms):
            grants = Grants(process=insula.ProcessGrant(["pandoc"], **terms))
            settings = {"type": "object", "properties": {"level": {"type": "string"}, "online": {"type": "boolean"}}}
            return insula.World("tracker", settings=settings, grants=grants).manifest.to_dict("1.0.0")["grants"]

        terms = {"level": "setting:level", "network": "setting:online"}
        self.assertEqual(declared(**terms)["process"], {"programs": ["pandoc"], **terms})
        for term in terms:
            with self.assertRaisesRegex(DeclarationError, "names the setting `absent`"):
                declared(**{term: "setting:absent"})
            with self.assertRaisesRegex(DeclarationError, f"{term}, unless it is `setting:NAME`, must be"):
                declared(**{term: "yes"})

    def test_it_has_the_hosts_keys_and_no_nulls(self):
        grants = Grants(
            network=["setting:mirror"],
            inbound=insula.InboundGrant(signature=insula.Hmac("key", "x-signature")),
            folders={"reports": insula.FolderGrant("reports", writable=True)},
            process=insula.ProcessGrant(["pandoc"]),
        )
        key = Secret("key", place=[Placement("json", to=["a.example"], name="/token", when={"op": 2})])
        manifest = insula.World("tracker", settings=Settings, grants=grants, secrets=[key]).manifest.to_dict("1.2.3")
        self.assertEqual([manifest[key] for key in ("api", "kind", "id", "version")], [1, "world", "tracker", "1.2.3"])
        self.assertEqual(
            {name: grant for name, grant in manifest["grants"].items() if grant},
            {
                "network": ["setting:mirror"],
                "inbound": {"signature": {"secret": "key", "header": "x-signature", "prefix": ""}},
                "folders": {"reports": {"setting": "reports", "writable": True}},
                "process": {"programs": ["pandoc"], "level": "read-only", "network": False},
            },
        )
        place = [{"at": "json", "to": ["a.example"], "name": "/token", "when": {"op": 2}}]
        self.assertEqual(manifest["secrets"]["key"]["place"], place)
        properties = {"reports": {"type": "string"}, "mirror": {"type": "string"}}
        self.assertEqual(manifest["settings"], {"type": "object", "properties": properties, "required": ["reports"]})

    def test_a_bad_declaration_says_what_is_wrong(self):
        for id, options, message in [
            ("Tracker", {}, "'Tracker' cannot be an id"),
            ("t", {"grant": Grants()}, "no option `grant`"),
            ("t", {"grants": {"history": True}}, "grants must be of type Grants"),
            ("t", {"grants": Grants(network="a.example")}, "grants.network must be a list"),
            ("t", {"grants": Grants(network=["setting:url"])}, "names the setting `url`"),
            ("t", {"grants": Grants(inbound=insula.InboundGrant(bearer="key"))}, "names the secret `key`"),
            ("t", {"secrets": [Secret("key"), Secret("key")]}, "declared twice"),
            ("t", {"settings": Settings("x")}, "must be a class with `@dataclass`"),
        ]:
            with self.assertRaisesRegex(DeclarationError, message):
                insula.World(id, **options)

    def test_a_hook_is_checked_where_it_is_declared(self):
        world = insula.World("t")
        with self.assertRaisesRegex(DeclarationError, r"`on_timer` decorates a function that takes \(timer\)"):
            world.on_timer(lambda: None)
        with self.assertRaisesRegex(DeclarationError, "async def"):
            world.background(lambda: None)
        world.on_start(lambda: None)
        with self.assertRaisesRegex(DeclarationError, "already has a function for `on_start`"):
            world.on_start(lambda: None)


class QuoteTest(unittest.TestCase):
    def test_it_escapes_what_could_break_or_reorder_a_line(self):
        self.assertEqual(insula.quote('a"\\\n\r\t\b\f\0'), r'"a\"\\\n\r\t\u0008\u000c\u0000"')
        self.assertEqual(insula.quote("\x7f\x9f\u2028\u202e\u2066\u2069"), r'"\u007f\u009f\u2028\u202e\u2066\u2069"')

    def test_it_keeps_other_text(self):
        text = " ~\xa0naïve 世界 🌍\u2027\u202f\u2065\u206a"
        self.assertEqual(insula.quote(text), f'"{text}"')

// What a manifest may ask for, and which changes to it need the operator's approval again.

import assert from "node:assert/strict";
import test from "node:test";
import { Host } from "../support/host.js";
import { withManifest } from "../support/plugins.js";

/** A component with no code to compile, only a manifest to replace. */
const EMPTY = Buffer.from("\0asm\x0d\0\x01\0\0\x16\x0finsula-manifestapi = ");

const SENDS = (to) => `secrets.key.place = [{ at = "header", to = ["${to}"], name = "x-key" }]`;
const SAYS = (verb) => `
  settings = { type = "object", properties.verb.default = "${verb}" }
  secrets.key.place = [{ at = "line", to = ["chat.invalid"], template = "{{verb}} {{secret}}" }]`;
const CHECKS = (name, login) => `grants.inbound.bearer = "${name}"\nsecrets = { token = {}, login = ${login} }`;

const REFUSED = {
  "a writable secret as its bearer token": [CHECKS("login", "{ writable = true }"), /"login".*writable/],
  "a writable secret as its signing key": [
    'grants.inbound.signature = { secret = "login", header = "x-signature" }\nsecrets.login.writable = true',
    /"login".*writable/,
  ],
  "a credential that it does not declare": [CHECKS("other", "{}"), /"other".*not declared/],
  "a secret for `public`": [SENDS("public"), /must name who gets it/],
  "a wildcard inside a name": ['grants.network = ["api.*.invalid"]', /is not a host/],
};

const WIDENED = {
  "a host becomes a wildcard": ['grants.network = ["api.a.invalid"]', 'grants.network = ["*.a.invalid"]'],
  "a secret gets another receiver": [SENDS("a.invalid"), SENDS("b.invalid")],
  "a default changes the line that a secret is sent in": [SAYS("PASS"), SAYS("PRIVMSG #all :")],
  "a secret that it could write becomes its credential": [
    CHECKS("token", "{ writable = true }"),
    CHECKS("login", "{}"),
  ],
};

test("a manifest", async (t) => {
  const manifests = [...Object.values(REFUSED).map(([text]) => text), ...Object.values(WIDENED).flat()];
  const file = (text, index) => [
    `plugins/p${index}.wasm`,
    withManifest(EMPTY, `api = 1\nkind = "world"\nid = "p${index}"\nversion = "1"\n${text}`),
  ];
  const host = await Host.start(t, Object.fromEntries(manifests.map(file)));
  const { plugins } = await host.api("GET", "/plugins");
  const listed = (text) => plugins.find(({ file }) => file === `p${manifests.indexOf(text)}.wasm`);

  for (const [name, [text, reason]] of Object.entries(REFUSED)) {
    await t.test(`is refused for ${name}`, async () => {
      const { file, error } = listed(text);
      const { status, body } = await host.request("PUT", "/bots/main/worlds/w", { plugin: file.split(".")[0] });

      assert.match(error, reason);
      assert.equal(status, 400);
      assert.match(body.detail, reason);
    });
  }

  for (const [name, versions] of Object.entries(WIDENED)) {
    await t.test(`needs approval again when ${name}`, () => {
      const [before, after] = versions.map((text) => listed(text).grants.map(({ id }) => id));

      assert.ok(before.length > 0);
      assert.ok(
        after.some((id) => !before.includes(id)),
        `${after} are all approved already`,
      );
    });
  }
});

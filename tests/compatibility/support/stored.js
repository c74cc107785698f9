// Opens a release's home, from its archive or its backup, beside a scripted model.

import fs from "node:fs";
import { works } from "../../support/expect.js";
import { Host } from "../../support/host.js";
import { ScriptedModel } from "../../support/model.js";

/** Stands for the scripted model in a stored `insula.toml`, since its port differs from run to run. */
export const MODEL_ADDRESS = "http://model.invalid";

export class StoredHome extends Host {
  static unpack(test, release) {
    const home = new StoredHome(test);
    release.unpack("home.tar.br", home.home);
    return home;
  }

  static async restore(test, release) {
    const home = new StoredHome(test);
    await works(home, ["restore", release.path("backup.tar.gz")]);
    return home;
  }

  async open(test, script) {
    this.model = await ScriptedModel.start(test, script);
    this.write("insula.toml", this.read("insula.toml").replaceAll(MODEL_ADDRESS, this.model.url));
    return this.start();
  }

  /** As it is recorded: with nothing that is true of only this run. */
  async answer(route) {
    const text = JSON.stringify(await this.api("GET", route));
    return JSON.parse(this.neutral(text));
  }

  neutral(text) {
    const home = fs.realpathSync(this.home);
    return text.replaceAll(this.model.url, MODEL_ADDRESS).replaceAll(home, "HOME").replaceAll(this.home, "HOME");
  }

  async use(mount, tool, args, bot) {
    const { text, failed } = await this.call(mount, tool, args, bot);
    if (failed) throw new Error(`${tool}: ${text}`);
    return text;
  }

  /** Posts to the webhook World of `main`, and gives the cursor. */
  async hook(message) {
    const request = {
      method: "POST",
      headers: { authorization: "Bearer made-up-token" },
      body: JSON.stringify(message),
    };
    const response = await fetch(`${this.url}/hooks/main/hook`, request);
    if (response.status !== 202) throw new Error(`the webhook answered ${response.status}: ${await response.text()}`);
    return (await response.json()).cursor;
  }
}

import { plugin, withManifest } from "../support/plugins.js";

/** The probe Persona under another id, with a secret and a grant to lose. */
export function keeper(id) {
  const asks = 'settings = { type = "object" }\ngrants.prompt = true\nsecrets.token = { readable = true }';
  return withManifest(plugin("probe_persona"), `api = 1\nkind = "persona"\nversion = "1.0.0"\nid = "${id}"\n${asks}\n`);
}

// What a home's settings rely on in the bundled plugins, and how a later set of them breaks that.

import { schemaBreaks } from "./schemas.js";

/** By id. */
export async function bundledPlugins(host) {
  const { plugins } = await host.api("GET", "/plugins");
  const terms = ({ id, kind, grants, secrets, settingsSchema }) => [
    id,
    {
      kind,
      grants: grants.map((grant) => grant.id),
      secrets: Object.fromEntries(secrets.map(({ name, required }) => [name, { required }])),
      settings: settingsSchema ?? { type: "object", additionalProperties: false },
    },
  ];
  return Object.fromEntries(plugins.filter(({ bundled }) => bundled).map(terms));
}

/** Where the system cannot confine programs, `unconfined` takes the place of a program's terms. */
function isAmong(grants, grant) {
  const [, program] = /^(.*:)unconfined$/.exec(grant) ?? [];
  return grants.some((known) => (program ? known.startsWith(program) : known === grant));
}

export function bundledBreaks(before, after) {
  return Object.entries(before).flatMap(([id, old]) => {
    const now = after[id];
    if (now?.kind !== old.kind) return [`the ${old.kind} ${id} is gone`];
    const [gone, demanded] = [
      Object.keys(old.secrets).filter((name) => !now.secrets[name]),
      Object.keys(now.secrets).filter((name) => now.secrets[name].required && !old.secrets[name]?.required),
    ];
    // Personas come approved, and so do added secrets. A World would stop until the operator had approved it again.
    const isOfAddedSecret = (grant) => grant.startsWith("secret:") && !old.secrets[grant.split(":")[1]];
    const needsApproval = (grant) => !isAmong(old.grants, grant) && !isOfAddedSecret(grant);
    const grants = old.kind === "world" ? now.grants.filter(needsApproval) : [];
    return [
      ...grants.map((grant) => `${id} now asks for ${grant}`),
      ...gone.map((name) => `${id} no longer has the secret ${name}`),
      ...demanded.map((name) => `${id} now requires the secret ${name}`),
      ...schemaBreaks(`${id} config`, true, old.settings, now.settings),
    ];
  });
}

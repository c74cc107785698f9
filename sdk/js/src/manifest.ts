import type { Settings } from "./api/settings.js";
import type { ProcessLevel } from "./contract/generated.js";
import { checkId, checkKeys } from "./declaration.js";

/** The access that a plugin asks the operator for. */
export interface Grants {
  /** Hosts: `api.example.com:443`, `*.example.com`, `public`, or `setting:NAME` for the host in that setting. */
  network?: string[];
  /** Requests under `/hooks/BOT/WORLD`, with the secret that the host checks them against. */
  inbound?: { bearer?: string; signature?: { secret: string; header: string; prefix?: string }; services?: string };
  /** Directories, each named by a setting. The plugin finds one at `/folders/NAME`. */
  folders?: Record<string, { setting: string; writable?: boolean }>;
  /** Running programs. `setting:NAME` leaves a program, the level or the network to the operator. */
  process?: { programs: string[]; level?: ProcessLevel | `setting:${string}`; network?: boolean | `setting:${string}` };
  /** Pushing internal events. */
  operator?: boolean;
  /** Reading other mounts' events. */
  history?: boolean;
  /** Seeing the model's output. */
  observe?: boolean;
  /** Having the Persona think. */
  cognition?: boolean;
  /** Adding prompt text from a hook. */
  prompt?: boolean;
}

/** Where the host may put a secret's value. */
export interface Placement {
  at: "header" | "path" | "json" | "line" | "environment";
  /** Hosts as in the `network` grant, or programs. */
  to: string[];
  /** The header, the JSON pointer or the variable. */
  name?: string;
  /** By default `{{secret}}`. It can name text settings too. */
  template?: string;
  /** A template whose base64 stands in for `{{secret}}`. */
  base64?: string;
  /** Members that a WebSocket frame must have. */
  when?: Record<string, unknown>;
}

export interface SecretDefinition {
  description?: string;
  required?: boolean;
  readable?: boolean;
  writable?: boolean;
  place?: Placement[];
}

/** What the host knows of a plugin without running it. The version is that of `package.json`. */
export interface Manifest {
  /** Unique among a home's plugins. */
  id: string;
  /** For the operator. */
  description?: string;
  grants?: Grants;
  secrets?: Record<string, SecretDefinition>;
  /** From `defineSettings`. */
  settings?: Settings<unknown>;
  /** A directory of its own at `/private`. */
  privateFolder?: boolean;
  /** Files in Memory that a Persona cannot move or delete. */
  protected?: string[];
  /** `own` if a World keeps each guest to its own room, so that the guests that it routes get its tools. */
  guests?: "own";
  /** A World may be stopped while its bot sleeps, once `run` has returned. */
  sleeps?: boolean;
}

// prettier-ignore
export const MANIFEST_KEYS = [
  "id", "description", "grants", "secrets", "settings", "privateFolder", "protected", "guests", "sleeps",
];
const GRANTS = ["network", "inbound", "folders", "process", "operator", "history", "observe", "cognition", "prompt"];

/** In the host's spelling. The host checks the details. */
export function manifestOf(kind: string, declared: Manifest): Record<string, unknown> {
  const { id, description, grants, secrets, settings, guests, sleeps } = declared;
  checkId("a plugin's id", id);
  checkKeys("`grants`", grants ?? {}, GRANTS);
  for (const [name, secret] of Object.entries(secrets ?? {})) {
    checkId("a secret's name", name);
    checkKeys(`the secret ${name}`, secret, ["description", "required", "readable", "writable", "place"]);
  }
  if (settings && !settings.jsonSchema) throw new TypeError("`settings` must be made with defineSettings(…)");
  if (guests !== undefined && guests !== "own") throw new TypeError('`guests` can only be "own"');
  if (kind === "persona" && (guests || sleeps)) throw new TypeError("`guests` and `sleeps` are for Worlds");
  const manifest = { api: 1, kind, id, description, grants, secrets, guests, sleeps, settings: settings?.jsonSchema };
  // A manifest ends up as TOML.
  const refuseNull = (key: string, value: unknown) => {
    if (value === null) throw new TypeError(`a manifest cannot hold null, as \`${key}\` does; make the value optional`);
    return value;
  };
  const whole = { ...manifest, private_folder: declared.privateFolder, protected: declared.protected };
  return JSON.parse(JSON.stringify(whole, refuseNull)) as Record<string, unknown>;
}

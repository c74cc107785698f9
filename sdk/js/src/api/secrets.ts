import type { Secret } from "../contract/generated.js";
import { host } from "../platform.js";

function read<T>(name: string, use: (secret: Secret) => T): T {
  const secret = host().secrets.open(name);
  try {
    return use(secret);
  } finally {
    secret.drop();
  }
}

export async function withSecrets<T>(names: string[] = [], use: (secrets: Secret[]) => Promise<T>): Promise<T> {
  const opened: Secret[] = [];
  try {
    for (const name of names) opened.push(host().secrets.open(name));
    return await use(opened);
  } finally {
    for (const secret of opened) secret.drop();
  }
}

/** The secrets that the manifest declares. To send one, name it in the `secrets` option of `fetch` and the like. */
export const secrets = {
  /** Whether the operator has given it a value. */
  isSet: (name: string): boolean => read(name, (secret) => secret.isSet()),
  /** Its value. Needs `readable`. */
  reveal: (name: string): string => read(name, (secret) => secret.reveal()),
  /** Stores a new value, as after a login. Needs `writable`. */
  store: (name: string, value: string): Promise<void> => host().secrets.store(name, value),
};

import { json, path, send } from "../../api/http";
import type { JsonObject, Schemas } from "../../api/types";

// The API passes a provider's table of `insula.toml` through as it is, so its description has no shape for it.

type Rate = number | string | null;

export interface Rates {
  input?: Rate;
  cached_input?: Rate;
  uncached_input?: Rate;
  cache_write?: Rate;
  output?: Rate;
  from_input?: number | null;
  bands?: Rates[];
}

export interface Price extends Rates {
  currency: string;
  basis?: string;
  models?: string[];
  tiers?: Record<string, Rates>;
}

export interface Settings {
  kind: string;
  preset?: string;
  base_url?: string;
  model?: string;
  secret?: string;
  context_window?: number;
  max_tokens?: number;
  temperature?: number;
  thinking?: boolean;
  reasoning_effort?: string;
  service_tier?: string;
  multimodal?: boolean;
  frames?: string;
  long_cache?: boolean;
  args?: string[];
  prices?: Price[];
  headers?: JsonObject;
  extra_body?: JsonObject;
}

type WithSettings<T> = Omit<T, "settings"> & { settings: Settings };

export type Provider = WithSettings<Schemas["ProviderView"]>;
export type Preset = WithSettings<Schemas["PresetInfo"]>;
export type NewProvider = WithSettings<Schemas["NewProvider"]>;
export type TestResult = Schemas["ProviderTestResult"];

export interface Catalogue {
  providers: Provider[];
  presets: Preset[];
}

/** The revision of a provider that is still to be added. */
export const UNSAVED = "none";

export const providerApi = {
  list: (signal: AbortSignal) => json<Catalogue>("GET", "/providers", { signal }),
  save: (name: string, body: NewProvider, revision: string) =>
    json<Catalogue>("PUT", path`/providers/${name}`, { body: { ...body, revision } }),
  remove: (name: string) => send("DELETE", path`/providers/${name}`),
  models: (body: NewProvider) => json<Schemas["Models"]>("POST", "/models", { body }),
  test: (name: string, bot: string, signal: AbortSignal) =>
    json<TestResult>("POST", path`/providers/${name}/test`, { body: { bot }, signal }),
  choose: (bot: string, name: string | null, fallback = false) =>
    send("PUT", path`/bots/${bot}/provider`, { body: { name, fallback } }),
  secrets: (signal: AbortSignal) => json<Schemas["SecretNames"]>("GET", "/secrets", { signal }),
  removeSecret: (name: string) => send("DELETE", path`/secrets/${name}`),
};

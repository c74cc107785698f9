// A provider's settings, between the file's form and the text of the fields.

import type { JsonObject } from "../../api/types";
import { isObject, parseJson } from "../../lib/json";
import { freeName } from "../../lib/names";
import type { Catalogue, NewProvider, Provider, Settings } from "./api";
import { optionalNumber, priceDraft, toPrice, type PriceDraft } from "./prices";
import { useProviderText } from "./strings";

export type Draft = Record<Exclude<keyof Settings, "prices"> | "name" | "key", string> & { prices: PriceDraft[] };

export interface Template {
  name: string;
  label: string;
  settings: Settings;
}

/** The host's presets, and two starting points for what they do not cover. */
export function templates({ presets }: Catalogue): Template[] {
  const m = useProviderText.now();
  return [
    // The remark in a label is in English only, and the address says as much.
    ...presets.map((preset) => ({ ...preset, label: preset.label.replace(/ \(.*\)$/, "") })),
    { name: "gguf", label: m.gguf, settings: { kind: "llamacpp" } },
    { name: "custom", label: m.custom, settings: { kind: "openai-chat" } },
  ];
}

export function draftOf({ name, settings }: { name: string; settings: Settings }): Draft {
  const text = (value?: string | number | boolean) => String(value ?? "");
  const object = (value?: JsonObject) => (value ? JSON.stringify(value, null, 2) : "");
  return {
    name,
    key: "",
    kind: settings.kind,
    preset: text(settings.preset),
    base_url: text(settings.base_url),
    model: text(settings.model),
    secret: text(settings.secret),
    context_window: text(settings.context_window),
    max_tokens: text(settings.max_tokens),
    temperature: text(settings.temperature),
    thinking: text(settings.thinking),
    reasoning_effort: text(settings.reasoning_effort),
    service_tier: text(settings.service_tier),
    multimodal: text(settings.multimodal),
    frames: text(settings.frames),
    long_cache: settings.long_cache ? "true" : "",
    args: (settings.args ?? []).join("\n"),
    headers: object(settings.headers),
    extra_body: object(settings.extra_body),
    prices: (settings.prices ?? []).map(priceDraft),
  };
}

/** Whether its requests say how long the cache lasts, which only Claude's do. */
export function choosesCache({ kind, preset, base_url, model }: Draft): boolean {
  const isOpenRouter = preset === "openrouter" || base_url.startsWith("https://openrouter.ai/");
  return kind === "anthropic" || (kind === "openai-chat" && isOpenRouter && /^~?anthropic\//.test(model.trim()));
}

/** The other providers that read the same secret. */
export function sharers(draft: Draft, providers: Provider[]): string[] {
  return providers
    .filter(({ name, settings }) => name !== draft.name && settings.secret === draft.secret)
    .map(({ name }) => name);
}

export function requestOf(draft: Draft, providers: Provider[]): NewProvider {
  const m = useProviderText.now();
  const word = (text: string) => text.trim() || undefined;
  const flag = (text: string) => (text ? text === "true" : undefined);
  const isRunHere = draft.kind === "llamacpp";
  const key = isRunHere ? undefined : word(draft.key);
  // A key that is typed here is for this provider alone, and must not replace another's.
  const needsOwnSecret = key && (!draft.secret || sharers(draft, providers).length > 0);
  const ownSecret = () =>
    freeName(
      `${draft.name.toUpperCase().replaceAll("-", "_")}_API_KEY`,
      providers.map(({ settings }) => settings.secret),
      "_",
    );
  const settings: Settings = {
    kind: draft.kind,
    preset: word(draft.preset),
    base_url: isRunHere ? undefined : word(draft.base_url),
    model: word(draft.model),
    secret: needsOwnSecret ? ownSecret() : word(draft.secret),
    context_window: optionalNumber(draft.context_window),
    max_tokens: optionalNumber(draft.max_tokens),
    temperature: optionalNumber(draft.temperature),
    thinking: flag(draft.thinking),
    reasoning_effort: word(draft.reasoning_effort),
    service_tier: word(draft.service_tier),
    multimodal: flag(draft.multimodal),
    frames: word(draft.frames),
    long_cache: choosesCache(draft) ? flag(draft.long_cache) : undefined,
    args: isRunHere ? draft.args.split("\n").filter(Boolean) : [],
    headers: parseObject(draft.headers, m.headers),
    extra_body: parseObject(draft.extra_body, m.extraBody),
    prices: draft.prices.map(toPrice),
  };
  return { settings, key };
}

function parseObject(text: string, label: string): JsonObject | undefined {
  if (!text.trim()) return undefined;
  const value = parseJson(text);
  if (!isObject(value)) throw new Error(useProviderText.now().notObject(label));
  return value;
}
